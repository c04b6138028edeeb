"""The models of JAX, CuPy, ONNX Runtime and CTranslate2, held against miniatures that run."""

import shutil

import pytest

from support import cuda, elf, miniatures, python
from support.oracles import cuda_files, predicted
from support.sandbox import LD_CACHE


def needs_absent(name):
    return pytest.mark.skipif(f"{name} " in LD_CACHE, reason=f"this machine has {name}")


needs_no_cuda_11 = needs_absent("libcublas.so.11")
needs_no_cuda_12 = needs_absent("libcublas.so.12")


@pytest.fixture(autouse=True)
def driver(box):
    """A stand-in NCCL lies beside the driver, so that the machine's own is never loaded."""
    elf.library(box.add_driver().parent / "libnccl.so.2")


def job(venv, framework, first="pass"):
    """A command that prints the framework's device, and then what the process has mapped."""
    show = f"print({framework}.device()); print(open('/proc/self/maps').read())"
    return (venv.python, "-c", f"import {framework}; {first}; {show}")


def device(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[0]


def built_for(report):
    [framework] = report["frameworks"]
    return framework["cuda"], framework["cudnn"]


def add_to_library_path(box, directory):
    box.env["LD_LIBRARY_PATH"] = f"{directory}:{box.env['LD_LIBRARY_PATH']}"


def remove_wheel(venv, name):
    shutil.rmtree(venv.site / "nvidia" / name)
    [record] = venv.site.glob(f"nvidia_{name}_cu*.dist-info")
    shutil.rmtree(record)


def assert_healthy(report, result):
    assert report.codes() == set(), report["findings"]
    assert device(result) == "GPU"
    assert cuda_files(result.stdout) == predicted(report)
    return report


def works_under_cuenv(box, command):
    """Asserts that `cuenv run` gives the job its GPU and the files that `check` predicts."""
    return assert_healthy(box.check("--", *command), box.succeed("run", "--", *command))


def works_alone(box, command):
    """Asserts the same of the job without cuenv, and of `check --ambient`."""
    return assert_healthy(box.check("--ambient", "--", *command), box.bare(*command))


def only_finding(report, code, severity="error"):
    """Asserts that nothing else is reported, and returns the message."""
    assert report.codes() == report.codes(severity) == {code}, report["findings"]
    return report.finding(code)["message"]


@pytest.mark.parametrize("preloads", [True, False])
def test_jax_finds_its_wheels(box, venv, preloads):
    miniatures.jax(venv, preloads=preloads)
    nvidia = miniatures.wheels(venv)
    nccl = elf.library(nvidia / "nccl/lib/libnccl.so.2")
    cuda.distribution(venv.site, "nvidia-nccl-cu12", "2.27.3", [nccl])
    assert works_alone(box, job(venv, "jax")).path("libnccl.so.2").samefile(nccl)
    assert built_for(works_under_cuenv(box, job(venv, "jax"))) == ("12", "9.8")


def test_jax_preloads_a_wheel_that_its_run_path_does_not_reach(box, venv):
    miniatures.jax(venv)
    miniatures.wheels(venv)
    elsewhere = box.root / "elsewhere"
    elsewhere.mkdir()
    for path in list(venv.site.glob("nvidia*")):
        shutil.move(path, elsewhere / path.name)
    box.env.update(PYTHONPATH=elsewhere, CUDA_ROOT=elsewhere / "nvidia/cuda_nvcc")
    assert works_alone(box, job(venv, "jax")).path("libcupti.so.12").is_relative_to(elsewhere)


def test_jax_takes_a_local_toolkit(box, venv):
    miniatures.jax(venv)
    box.env["CUDA_HOME"] = miniatures.toolkit(box.root / "kit", cudnn_version="9.8.0")
    works_under_cuenv(box, job(venv, "jax"))


@needs_no_cuda_12
@pytest.mark.parametrize(
    ("wheel", "name"), [("cuda_cupti", "libcupti.so.12"), ("cufft", "libcufft.so.11")]
)
def test_jax_falls_back_to_the_cpu_when_a_version_check_fails(box, venv, wheel, name):
    miniatures.jax(venv)
    miniatures.wheels(venv)
    remove_wheel(venv, wheel)
    command = job(venv, "jax")
    assert device(box.bare(*command)) == "CPU"
    message = only_finding(box.check("--ambient", "--", *command), "missing-library")
    assert f"_versions.so needs {name}" in message and "JAX would go on without the GPU" in message
    assert box.cuenv("run", "--", *command).returncode == 125


def test_jax_refuses_a_cudnn_older_than_its_plugin_declares(box, venv):
    miniatures.jax(venv)
    miniatures.wheels(venv, cudnn_version="9.1.0")
    assert "older than the one of the build" in box.bare(*job(venv, "jax")).stderr
    message = only_finding(box.check("--", *job(venv, "jax")), "framework-mismatch")
    assert "built for cuDNN 9.8" in message and "would get 9.1" in message


@pytest.mark.parametrize(("has_ptxas", "severity"), [(False, "error"), (True, "warning")])
def test_an_old_ptxas_stops_a_jax_that_has_none_built_in(box, venv, has_ptxas, severity):
    miniatures.jax(venv, has_ptxas=has_ptxas)
    miniatures.wheels(venv)
    box.env["CUDA_ROOT"] = box.root / "old"
    cuda.tools(box.root / "old", "11.7.99")
    command = job(venv, "jax")
    assert ("ptxas is too old" in box.bare(*command).stderr) == (not has_ptxas)
    report = box.check("--ambient", "--", *command)
    assert "older than 11.8" in only_finding(report, "missing-jit-tool", severity)


@pytest.mark.parametrize("module", ["_jax", "xla_extension"])
def test_jax_without_a_plugin_is_a_cpu_build(box, venv, module):
    miniatures.jax_for_cpu(venv, module)
    assert device(box.bare(*job(venv, "jax"))) == "CPU"
    report = box.check("--", *job(venv, "jax"))
    assert "JAX 0.10.2" in only_finding(report, "cpu-only-build")
    assert "jax[cuda13]==0.10.2" in report.finding("cpu-only-build")["fix"]


@pytest.mark.parametrize(
    ("release", "cudnn", "expected"),
    [
        pytest.param("11.8.89", (8, 6), ("11.8", "8.6"), marks=needs_no_cuda_11),
        pytest.param("12.9.79", (8, 9), ("12", "8.9"), marks=needs_no_cuda_12),
    ],
)
def test_the_monolithic_jaxlib_is_led_to_the_wheels(box, venv, release, cudnn, expected):
    miniatures.jax_monolith(venv, release, cudnn)
    miniatures.wheels(venv, release, "8.9.7")
    command = job(venv, "jax")
    assert device(box.bare(*command)) == "CPU"
    finding = box.check("--ambient", "--", *command).finding("missing-library")
    assert "xla_extension.so needs libcudart" in finding["message"]
    assert built_for(works_under_cuenv(box, command)) == expected


@pytest.mark.parametrize(
    ("release", "nvrtc"),
    [
        pytest.param("11.8.89", "libnvrtc.so.11.2", marks=needs_no_cuda_11),
        pytest.param("12.9.79", "libnvrtc.so.12", marks=needs_no_cuda_12),
    ],
)
def test_cupy_13_is_led_to_the_wheels(box, venv, release, nvrtc):
    miniatures.cupy(venv, "13.3.0", release)
    miniatures.wheels(venv, release, None)
    command = job(venv, "cupy")
    assert f"{nvrtc}: cannot open" in box.bare(*command).stderr
    report = box.check("--ambient", "--", *command)
    assert report.codes("error") == {"missing-library"}
    assert nvrtc in report.finding("missing-library")["message"]
    assert built_for(works_under_cuenv(box, command)) == (release[:2], None)


def test_cupy_13_takes_the_search_path_and_not_the_wheels(box, venv):
    miniatures.cupy(venv, "13.3.0")
    miniatures.wheels(venv, cudnn_version=None)
    box.env["CUDA_PATH"] = kit = miniatures.toolkit(box.root / "kit")
    add_to_library_path(box, kit / "lib64")
    assert works_alone(box, job(venv, "cupy")).path("libnvrtc.so.12").is_relative_to(kit)


def test_cupy_without_the_wheels_facts_is_known_by_what_it_links_to(box, venv):
    miniatures.cupy(venv, "13.3.0")
    miniatures.wheels(venv, cudnn_version=None)
    shutil.rmtree(venv.site / "cupy/.data")
    assert built_for(works_under_cuenv(box, job(venv, "cupy"))) == ("12", None)


@needs_no_cuda_12
@pytest.mark.parametrize("version", ["13.3.0", "14.3.0"])
@pytest.mark.parametrize(
    ("name", "severity"), [("libnvrtc.so.12", "error"), ("libcusolver.so.11", "warning")]
)
def test_cupy_needs_nvrtc_and_only_wants_the_rest(box, venv, version, name, severity):
    miniatures.cupy(venv, version)
    box.env["CUDA_PATH"] = kit = miniatures.toolkit(box.root / "kit")
    add_to_library_path(box, kit / "lib64")
    for path in kit.glob(f"lib64/{name}*"):
        path.unlink()
    command = job(venv, "cupy")
    assert f"{name}: cannot open" in box.bare(*command).stderr
    kernel_only = box.bare(venv.python, "-c", "import cupy; cupy.compile_kernel()")
    assert (kernel_only.returncode == 0) == (severity == "warning")
    assert name in only_finding(box.check("--ambient", "--", *command), "missing-library", severity)


@pytest.mark.parametrize(
    "places",
    [
        ["wheels", "CONDA_PREFIX", "LD_LIBRARY_PATH", "CUDA_HOME"],
        ["CONDA_PREFIX", "LD_LIBRARY_PATH", "CUDA_HOME"],
        ["LD_LIBRARY_PATH", "CUDA_HOME"],
        pytest.param(["CUDA_HOME"], marks=needs_no_cuda_12),
        pytest.param(["CUDA_PATH"], marks=needs_no_cuda_12),
    ],
    ids=lambda places: places[0],
)
def test_cupy_14_takes_the_first_of_pathfinders_places(box, venv, places):
    miniatures.cupy(venv, "14.3.0")
    roots = {place: box.root / place.lower() for place in places}
    for place in places:
        if place == "wheels":
            roots[place] = miniatures.wheels(venv, cudnn_version=None)
        elif place == "CONDA_PREFIX":
            box.env[place] = miniatures.conda_prefix(roots[place])
        elif place == "LD_LIBRARY_PATH":
            add_to_library_path(box, miniatures.toolkit(roots[place]) / "lib64")
        else:
            box.env[place] = miniatures.toolkit(roots[place])
    # CUDA 13 has these two under the same names, so the machine's own would come before CUDA_HOME.
    for name in ("libcurand.so.10", "libcusparse.so.12"):
        elf.link(box.root / "driver" / name, roots[places[-1]] / "lib64" / name)
    command = job(venv, "cupy")
    report = works_alone(box, command)
    for name in ("libnvrtc.so.12", "libcublas.so.12", "libcusolver.so.11", "libcufft.so.11"):
        assert report.path(name).is_relative_to(roots[places[0]])
    works_under_cuenv(box, command)


@needs_no_cuda_12
@pytest.mark.parametrize("opens_late", [False, True])
def test_onnxruntime_without_preloads_is_led_to_the_wheels(box, venv, opens_late):
    miniatures.onnxruntime(venv, opens_late=opens_late)
    miniatures.wheels(venv)
    command = job(venv, "onnxruntime")
    assert device(box.bare(*command)) == "CPU"
    message = box.check("--ambient", "--", *command).finding("missing-library")["message"]
    assert "libonnxruntime_providers_cuda.so needs libcublasLt.so.12" in message
    assert "ONNX Runtime would go on without the GPU" in message
    assert built_for(works_under_cuenv(box, command)) == ("12.9", "9")


@pytest.mark.parametrize("opens_late", [False, True])
def test_onnxruntime_finds_the_wheels_that_it_preloads(box, venv, opens_late):
    miniatures.onnxruntime(venv, opens_late=opens_late)
    miniatures.wheels(venv)
    command = job(venv, "onnxruntime", "onnxruntime.preload_dlls()")
    works_alone(box, command)
    works_under_cuenv(box, command)


def test_onnxruntime_preloads_by_name_where_there_is_no_wheel(box, venv):
    miniatures.onnxruntime(venv)
    kit = miniatures.toolkit(box.root / "kit", cudnn_version="9.8.0")
    add_to_library_path(box, kit / "lib64")
    report = works_alone(box, job(venv, "onnxruntime", "onnxruntime.preload_dlls()"))
    assert report.path("libnvrtc.so.12").is_relative_to(kit)


@needs_no_cuda_11
def test_onnxruntime_for_cuda_11_preloads_nothing(box, venv):
    miniatures.onnxruntime(venv, "11.8", 8)
    miniatures.wheels(venv, "11.8.89", "8.9.7")
    command = job(venv, "onnxruntime", "onnxruntime.preload_dlls()")
    assert device(box.bare(*command)) == "CPU"
    finding = box.check("--ambient", "--", *command).finding("missing-library")
    assert "needs libcublasLt.so.11" in finding["message"]
    assert built_for(works_under_cuenv(box, command)) == ("11.8", "8")


@pytest.mark.parametrize(
    ("cudnn", "opens_late", "outcome", "severity"),
    [
        pytest.param(8, False, "CPU", "error", marks=needs_absent("libcudnn.so.8")),
        pytest.param(
            9, True, "GPU without convolutions", "warning", marks=needs_absent("libcudnn.so.9")
        ),
    ],
)
def test_onnxruntime_without_cudnn(box, venv, cudnn, opens_late, outcome, severity):
    miniatures.onnxruntime(venv, cudnn=cudnn, opens_late=opens_late)
    add_to_library_path(box, miniatures.toolkit(box.root / "kit") / "lib64")
    command = job(venv, "onnxruntime")
    assert device(box.bare(*command)) == outcome
    report = box.check("--ambient", "--", *command)
    assert f"libcudnn.so.{cudnn}" in only_finding(report, "missing-library", severity)


@pytest.mark.parametrize(
    "release",
    [
        pytest.param("11.8.89", marks=needs_no_cuda_11),
        pytest.param("12.9.79", marks=needs_no_cuda_12),
    ],
)
def test_ctranslate2_is_led_to_the_cublas_that_it_names(box, venv, release):
    cublas = f"libcublas.so.{release[:2]}"
    engine = miniatures.ctranslate2(venv, cublas)
    miniatures.wheels(venv, release, None)
    command = job(venv, "ctranslate2")
    assert f"{cublas}: cannot open" in box.bare(*command).stderr
    message = only_finding(box.check("--ambient", "--", *command), "missing-library")
    assert f"{engine.name} needs {cublas}" in message and "off the search path" in message
    assert built_for(works_under_cuenv(box, command)) == (release[:2], None)


def test_ctranslate2_that_names_no_cublas_is_a_cpu_build(box, venv):
    miniatures.ctranslate2(venv, cublas=None)
    command = job(venv, "ctranslate2")
    assert device(box.bare(*command)) == "CPU"
    assert "CTranslate2 4.9.4" in only_finding(box.check("--", *command), "cpu-only-build")


def test_ctranslate2_that_has_lost_its_engine(box, venv):
    engine = miniatures.ctranslate2(venv)
    engine.unlink()
    command = job(venv, "ctranslate2")
    assert f"{engine.name}: cannot open" in box.bare(*command).stderr
    report = box.check("--", *command)
    assert report.codes("error") == {"missing-library"}
    assert engine.name in report.finding("missing-library")["message"]


@pytest.mark.parametrize(
    ("module", "source", "known", "rewritten"),
    [
        ("jax", "jax_plugins/xla_cuda12/__init__.py", "_load(", "_open("),
        ("torch", "torch/__init__.py", ".so.*[0-9]", ".so.[0-9]*"),
        ("torch", "torch/__init__.py", "/proc/self/maps", "/proc/thread-self/maps"),
    ],
)
def test_preloads_that_are_written_anew_are_unverified(box, venv, module, source, known, rewritten):
    if module == "jax":
        miniatures.jax(venv)
    else:
        python.torch(venv, {}, version="2.10.0")

    def doubts():
        findings = box.check("--", venv.python, "-c", f"import {module}")["findings"]
        return [each["code"] for each in findings if "in the known way" in each["message"]]

    assert doubts() == []
    venv.write(source, (venv.site / source).read_text().replace(known, rewritten))
    assert doubts() == ["unverified"]
