"""The general rules, on packages that the catalog has never heard of."""

import json
import os
import shutil

import pytest

from support import cuda, elf, miniatures, python
from support.python import Job, pip_arguments
from support.sandbox import HAS_DRIVER, LD_CACHE, let_files_settle

PRESENT = "_ZN3c105Error4whatEv"  # the miniature PyTorch defines this symbol
ABSENT = "_ZN3c105ErrorC2ESs"
CUBLAS = "libcublas.so.12"
TO_CUBLAS = "$ORIGIN/../nvidia/cublas/lib"

needs_no_toolkit = pytest.mark.skipif(
    f"{CUBLAS} " in LD_CACHE or "libcublas.so.11 " in LD_CACHE,
    reason="this machine's own cuBLAS would mask the fault",
)


@pytest.fixture(autouse=True)
def machine(box, venv):
    box.add_driver()
    venv.activate(box)


@pytest.fixture
def wheels(venv):
    return cuda.wheels(venv.site)


@pytest.fixture
def c10(venv, wheels):
    """The library of an installed PyTorch that its extensions link to."""
    return python.torch(venv, wheels) / "lib/libc10.so"


def linked_package(venv, name, sonames, requires=(), runpath=None, first=""):
    """A package whose one module links to these names. Returns the module."""
    needs = miniatures.to_link_against(venv, sonames)
    module = python.extension(venv.site / name / "_core.so", needs=needs, runpath=runpath)
    venv.install(name, f"{first}\nfrom . import _core", [module], requires)
    return module


def solver(venv, requires=("nvidia-cublas-cu12",)):
    """A package that has no framework, and finds cuBLAS by its run path."""
    return linked_package(venv, "solver", [CUBLAS], requires, TO_CUBLAS)


def addon_in(directory, c10, symbol, file="_C.so"):
    """The files of an extension of PyTorch that calls `symbol`. Returns the module."""
    module = python.extension(directory / file, needs=[c10], calls=[symbol])
    (directory / "__init__.py").write_text("import torch\nfrom . import _C\n")
    return module


def addon(venv, c10, symbol, requires=("torch",), name="addon", version="1.0"):
    module = addon_in(venv.site / name, c10, symbol)
    return cuda.distribution(venv.site, name, version, [module], requires)


def says(finding, *words):
    return all(word in finding["message"] for word in words)


def test_a_lost_module_is_restored_by_its_distribution(box, venv, wheels):
    module = solver(venv)
    job = Job.of(box, "import solver")
    job.assert_healthy()
    module.unlink()
    finding = job.assert_refused("cannot import name '_core'", "missing-library")
    assert says(finding, "solver 1.0", str(module))
    assert pip_arguments(finding) == ["--force-reinstall", "--no-deps", "solver==1.0"]


@pytest.mark.parametrize("requires", [["torch"], ["torch>=2; python_version >= '3'"]])
def test_a_lost_extension_is_known_by_the_framework_that_it_requires(box, venv, c10, requires):
    addon(venv, c10, PRESENT, requires)
    (venv.site / "addon/_C.so").unlink()
    finding = Job.of(box, "import addon").assert_refused("'_C'", "missing-library")
    assert finding["package"] == "addon"


def test_a_record_is_read_as_pip_writes_it(box, venv, wheels):
    module = solver(venv)
    record = venv.site / "solver-1.0.dist-info/RECORD"
    rows = ["../../../bin/solve,sha256=x,1", '"solver/a,b.txt",,', "solver/_core.so,,"]
    record.write_bytes("".join(row + "\r\n" for row in rows).encode())
    job = Job.of(box, "import solver")
    job.assert_healthy()
    module.unlink()
    job.assert_refused("'_core'", "missing-library")


def test_a_package_that_has_nothing_to_do_with_the_gpu_is_not_judged(box, venv, c10):
    linked_package(venv, "parser", ["libyaml-absent.so.0"])
    Job.of(box, "import parser").assert_fails("libyaml-absent.so.0")
    assert box.check()["findings"] == []


@pytest.mark.parametrize("stale", ["0.9", "1.1"])
def test_the_record_that_an_upgrade_left_behind_is_no_loss(box, venv, c10, stale):
    """`pip install --target --upgrade` replaces the package's directory and keeps both records."""
    gone = python.extension(venv.site / "addon/_old.so", needs=[c10])
    cuda.distribution(venv.site, "addon", stale, [gone], ["torch"])
    gone.unlink()
    addon(venv, c10, PRESENT)
    assert Job.of(box, "import addon").assert_runs()["ok"]


@needs_no_toolkit
def test_a_lost_cuda_library_is_restored_by_its_wheel(box, venv, wheels):
    solver(venv)
    wheels["cublas"].unlink()
    finding = Job.of(box, "import solver").assert_refused(CUBLAS, "missing-library")
    assert pip_arguments(finding)[-1] == "nvidia-cublas-cu12==12.4.127"
    assert "--force-reinstall" in pip_arguments(finding)


def test_a_lost_cuda_library_that_another_copy_replaces_is_a_warning(box, venv, wheels):
    solver(venv)
    spare = box.root / "driver" / CUBLAS
    shutil.copy(wheels["cublasLt"], spare.parent)
    wheels["cublas"].rename(spare)
    job = Job.of(box, "import solver")
    assert job.bare().returncode == 0
    report = job.check("--ambient")
    assert report["ok"] and report.codes() == {"missing-library"}
    assert says(report.finding("missing-library"), str(wheels["cublas"]), str(spare))


def test_a_lost_cuda_library_that_nothing_loads_is_a_note(box, venv, wheels):
    solver(venv)
    wheels["curand"].unlink()
    note = Job.of(box, "import solver").assert_healthy().finding("missing-library")
    assert says(note, "nvidia-curand-cu12", "libcurand.so.10")


@needs_no_toolkit
@pytest.mark.parametrize(
    ("requires", "wanted"),
    [
        (["nvidia-cublas-cu12==12.4.5.8"], "nvidia-cublas-cu12==12.4.5.8"),
        (["nvidia-cublas-cu12 (>=12.1,<13)"], "nvidia-cublas-cu12>=12.1,<13"),
        (["NVIDIA_cublas.cu12~=12.4.0"], "nvidia-cublas-cu12~=12.4.0"),
        (
            [
                'nvidia-cublas-cu12==12.1.3.1; platform_system == "Windows"',
                'nvidia-cublas-cu12==12.2.5.6; python_version < "3.9"',
                "nvidia-cublas-cu12==12.4.5.8; sys_platform == 'linux' and (platform_machine"
                " == 'x86_64' or 'aarch' in platform_machine) and python_version >= '3.9'",
            ],
            "nvidia-cublas-cu12==12.4.5.8",
        ),
        (
            ['nvidia-cublas-cu11; extra == "cu11"', 'nvidia-cublas-cu12>=12.3; extra == "cu12"'],
            "nvidia-cublas-cu12>=12.3",
        ),
        (["cuda-toolkit[cublas,cudart]==12.*"], "nvidia-cublas-cu12==12.4.5.8.*"),
        (["kernels[blas]"], "nvidia-cublas-cu12>=12.2"),
    ],
)
def test_an_absent_wheel_is_named_as_the_package_requires_it(box, venv, wheels, requires, wanted):
    if "cuda-toolkit" in requires[0]:
        parts = {"cublas": "cublas-cu12==12.4.5.8.*", "npp": "npp-cu12==12.2.5.30.*"}
        bundled = [f"nvidia-{wheel}; extra == '{extra}'" for extra, wheel in parts.items()]
        cuda.distribution(venv.site, "cuda-toolkit", "12.4.1", requires=bundled)
    venv.install("kernels", requires=["nvidia-cublas-cu12>=12.2; extra == 'blas'"])
    solver(venv, requires)
    job = Job.of(box, "import solver")
    job.assert_healthy()
    venv.uninstall("nvidia-cublas-cu12")
    [argument] = pip_arguments(job.assert_refused(CUBLAS, "missing-library"))
    assert argument.lower().replace("_", "-").replace("cublas.", "cublas-") == wanted


@needs_no_toolkit
def test_one_fix_brings_every_absent_wheel(box, venv):
    requires = ["nvidia-cublas-cu12==12.4.5.8", "nvidia-curand-cu12==10.3.5.147"]
    runpath = f"{TO_CUBLAS}:$ORIGIN/../nvidia/curand/lib"
    linked_package(venv, "solver", [CUBLAS, "libcurand.so.10"], requires, runpath)
    job = Job.of(box, "import solver")
    job.assert_fails(CUBLAS)
    [error] = [each for each in job.check()["findings"] if each["severity"] == "error"]
    assert sorted(pip_arguments(error)) == requires
    cuda.wheels(venv.site)
    job.assert_healthy()


@pytest.mark.parametrize(
    ("marker", "holds"),
    [
        ('platform_system == "Linux"', True),
        ('platform_system != "Darwin" and os_name == "posix"', True),
        ('python_version >= "3.9"', True),
        ('python_full_version >= "3.9.2"', True),
        ('"3.9" <= python_version', True),
        ('implementation_name == "cpython"', True),
        ('platform_python_implementation == "PyPy"', False),
        ('sys_platform == "win32" or platform_machine == "ppc64le"', False),
        ('sys_platform == "linux" or os_name == "nt" and python_version < "3"', True),
        ('"linux" not in sys_platform', False),
        ('python_version < "3.9"', False),
        ('python_version == "2.*"', False),
        ('extra == "profiling"', False),
        ('sys_platform == "linux" and extra == "profiling"', False),
    ],
)
def test_a_requirement_counts_where_its_marker_holds(box, venv, wheels, marker, holds):
    markers = pytest.importorskip("packaging.markers", reason="it is the judge of markers")
    assert markers.Marker(marker).evaluate({"extra": ""}) == holds
    solver(venv, ["nvidia-cublas-cu12", f"nvidia-nvtx-cu12; {marker}"])
    report = Job.of(box, "import solver").check()
    assert report.codes() == set()
    assert report.codes("note") == ({"package-conflict"} if holds else set())


@pytest.mark.parametrize(
    ("requirement", "installed", "is_met"),
    [
        ("torch==2.5.1", "2.5.1+cu124", True),
        ("torch==2.5.*", "2.5.1", True),
        ("torch>=2.4", "2.10.0", True),
        ("torch>=2.5", "2.6.0.dev20241112+cu124", True),
        ("torch>=2.4", "2.5.0a0+872d972e41.nv24.8", True),
        ("torch @ https://example.invalid/torch-2.5.1.whl", "2.5.1", True),
        ("torch==2.4.0", "2.5.1", False),
        ("torch>=2.1,!=2.5.1", "2.5.1", False),
    ],
)
def test_an_unmet_requirement_that_does_no_harm_is_a_note(
    box, venv, wheels, requirement, installed, is_met
):
    c10 = python.torch(venv, wheels, version=installed) / "lib/libc10.so"
    addon(venv, c10, PRESENT, [requirement])
    notes = Job.of(box, "import addon").assert_healthy()["findings"]
    assert [each["code"] for each in notes] == ([] if is_met else ["package-conflict"])
    assert all(says(each, "addon 1.0", requirement, installed) for each in notes)


def test_an_unmet_requirement_explains_a_misfit(box, venv, c10):
    addon(venv, c10, ABSENT, ["torch==2.4.0"])
    finding = Job.of(box, "import addon").assert_refused(ABSENT, "missing-symbol")
    assert "torch==2.4.0" in json.dumps(finding)


@pytest.mark.parametrize(
    ("requirement", "module"), [("cupy-cuda12x>=13", "cupy"), ("rmm-cu12==25.2.*", "rmm")]
)
def test_an_absent_requirement_is_an_error_where_it_is_imported(
    box, venv, wheels, requirement, module
):
    requires = ["nvidia-cublas-cu12", requirement]
    job = Job.of(box, "import solver")
    guarded = f"try: import {module}\nexcept ImportError: pass"
    linked_package(venv, "solver", [CUBLAS], requires, TO_CUBLAS, guarded)
    assert job.assert_healthy().codes("note") == {"package-conflict"}
    linked_package(venv, "solver", [CUBLAS], requires, TO_CUBLAS, f"import {module}")
    finding = job.assert_refused(f"No module named '{module}'", "package-conflict")
    assert pip_arguments(finding) == [requirement]


def test_a_toolkit_that_stands_in_for_an_absent_wheel_is_a_warning(box, venv, wheels):
    solver(venv, ["nvidia-cublas-cu12==12.4.5.8"])
    venv.uninstall("nvidia-cublas-cu12")
    kit = cuda.toolkit(box.root / "kit", "12.1.105")
    job = Job.of(box, "import solver", LD_LIBRARY_PATH=f"{kit}/lib64:{box.root}/driver")
    [warning] = [each for each in job.assert_runs()["findings"] if each["severity"] == "warning"]
    assert says(warning, str(kit))
    assert pip_arguments(warning) == ["nvidia-cublas-cu12==12.4.5.8"]


def library_wheel(venv, name, below=None, defines=(), calls=()):
    """One of RAPIDS's wheels of a C++ library, which has code to load it and no run path."""
    needs = miniatures.to_link_against(venv, [f"{below}.so" if below else "libcudart.so.12"])
    file = elf.library(venv.site / f"{name}/lib64/{name}.so", None, defines, calls, needs=needs)
    runtime = venv.site / "nvidia/cuda_runtime/lib/libcudart.so.12"
    first = f"import {below}" if below else f"ctypes.CDLL('{runtime}')"
    requires = [f"{below}-cu12==25.2.*" if below else "nvidia-cuda-runtime-cu12"]
    source = f"import ctypes\n{first}\nctypes.CDLL('{file}')"
    venv.install(f"{name}-cu12", source, [file], requires, "25.2.0", module=name)
    return file


@pytest.fixture
def chain(box, venv, wheels):
    """A job whose package needs libframe, which needs libcodec, which needs libpool."""
    library_wheel(venv, "libpool", defines=["_ZN4pool6bufferC1Em"])
    library_wheel(venv, "libcodec", "libpool", calls=["_ZN4pool6bufferC1Em"])
    library_wheel(venv, "libframe", "libcodec")
    linked_package(
        venv, "frame", ["libframe.so"], ["libframe-cu12==25.2.*"], first="import libframe"
    )
    return Job.of(box, "import frame")


def test_libraries_are_found_along_a_chain_of_requirements(venv, chain):
    assert chain.assert_healthy().path("libcudart.so.12").is_relative_to(venv.site)
    assert chain.check("--ambient").codes() == set()


@pytest.mark.parametrize("name", ["libframe", "libcodec", "libpool"])
def test_a_link_of_the_chain_that_is_absent(venv, chain, name):
    venv.uninstall(f"{name}-cu12")
    chain.assert_fails(f"No module named '{name}'")
    [error] = [each for each in chain.check()["findings"] if each["severity"] == "error"]
    assert pip_arguments(error) == [f"{name}-cu12==25.2.*"]


@pytest.mark.parametrize("name", ["libframe", "libcodec", "libpool"])
def test_a_link_of_the_chain_that_has_lost_its_library(venv, chain, name):
    (venv.site / f"{name}/lib64/{name}.so").unlink()
    finding = chain.assert_refused(f"{name}.so", "missing-library")
    assert pip_arguments(finding) == ["--force-reinstall", "--no-deps", f"{name}-cu12==25.2.0"]


def test_a_link_of_the_chain_that_is_cut_off(venv, chain):
    (venv.site / "libpool/lib64/libpool.so").write_bytes(b"")
    finding = chain.assert_refused("file too short", "damaged-library")
    assert pip_arguments(finding)[-1] == "libpool-cu12==25.2.0"


def test_another_release_of_a_required_library_lacks_a_symbol(venv, chain):
    library_wheel(venv, "libpool", defines=["_ZN4pool6bufferC1Emi"])
    (venv.site / "libpool_cu12-25.2.0.dist-info").rename(
        record := venv.site / "libpool_cu12-25.8.0.dist-info"
    )
    (record / "METADATA").write_text((record / "METADATA").read_text().replace("25.2", "25.8"))
    finding = chain.assert_refused("undefined symbol: _ZN4pool6bufferC1Em", "missing-symbol")
    assert "libpool-cu12==25.2.*" in finding["fix"]


def test_a_symbol_from_a_sibling_that_the_package_loads_first_is_no_fault(box, venv, wheels):
    core = elf.library(venv.site / "solver/libzcore.so", defines=["_ZN6solver4stepEv"])
    module = python.extension(
        venv.site / "solver/_core.so",
        needs=[wheels["cublas"]],
        calls=["_ZN6solver4stepEv"],
        runpath=TO_CUBLAS,
    )
    source = f"import ctypes\nctypes.CDLL('{core}', ctypes.RTLD_GLOBAL)\nfrom . import _core"
    venv.install("solver", source, [core, module])
    Job.of(box, "import solver").assert_healthy()


@needs_no_toolkit
@pytest.mark.parametrize("first", ["", "import torch"])
def test_a_package_that_neither_preloads_nor_has_a_run_path_is_led_to_its_wheel(
    box, venv, wheels, first
):
    if first:
        python.torch(venv, wheels)
    requires = ["nvidia-cufft-cu12"]
    linked_package(venv, "spectra", ["libcufft.so.11"], requires, first=first)
    Job.of(box, "import spectra").assert_rescued("libcufft.so.11")


@needs_no_toolkit
@pytest.mark.parametrize("builds", [("cu11", "cu12"), ("cu12", "cu13"), ("cuda118", "cuda124")])
def test_with_no_framework_any_one_build_is_enough(box, venv, wheels, builds):
    files = []
    for build in builds:
        needs = miniatures.to_link_against(venv, [f"libcublas.so.{build.lstrip('cuda')[:2]}"])
        path = venv.site / f"solver/_core_{build}.so"
        files.append(python.extension(path, needs=needs, runpath=TO_CUBLAS))
    [chosen] = [build for build in builds if "12" in build]
    venv.install("solver", f"from . import _core_{chosen}", files)
    Job.of(box, "import solver").assert_healthy()


@pytest.mark.parametrize("symbol", [PRESENT, ABSENT])
def test_the_build_for_the_frameworks_cuda_is_the_one_that_counts(box, venv, c10, symbol):
    other = ABSENT if symbol == PRESENT else PRESENT
    files = [
        python.extension(venv.site / f"addon/ops_{tag}.so", needs=[c10], calls=[called])
        for tag, called in {"cuda118": other, "cuda124": symbol, "cuda128": other}.items()
    ]
    venv.install("addon", "import torch\nfrom . import ops_cuda124", files)
    job = Job.of(box, "import addon")
    if symbol == PRESENT:
        job.assert_healthy()
    else:
        assert says(job.assert_refused(ABSENT, "missing-symbol"), "ops_cuda124.so")


def test_the_loss_of_the_build_that_is_chosen_is_a_fault(box, venv, c10):
    files = [
        python.extension(venv.site / f"addon/ops_torch{tag}.so", needs=[c10])
        for tag in (24, 25, 26)
    ]
    venv.install("addon", "import torch\nfrom . import ops_torch25", files)
    job = Job.of(box, "import addon")
    files[0].unlink()
    job.assert_healthy()
    files[1].unlink()
    assert says(job.assert_refused("ops_torch25", "missing-library"), "ops_torch25.so")


@pytest.mark.parametrize(
    "file",
    ["tests/_probe.so", "test/libops.so", "ops_test.so", "lib/stubs/libops.so"]
    + ["_C.cpython-37m-x86_64-linux-gnu.so"],
)
def test_tests_stubs_and_modules_for_other_pythons_are_left_aside(box, venv, c10, file):
    module = addon_in(venv.site / "addon", c10, PRESENT)
    aside = elf.library(venv.site / "addon" / file, needs=[c10], calls=[ABSENT])
    cuda.distribution(venv.site, "addon", "1.0", [module, aside])
    job = Job.of(box, "import addon")
    job.assert_healthy()
    aside.unlink()
    job.assert_healthy()


def test_a_stub_in_a_wheel_supplies_no_driver(box, venv, wheels):
    stub = elf.library(venv.site / "solver/stubs/libcuda.so.1")
    module = python.extension(venv.site / "solver/_core.so", needs=[stub])
    venv.install("solver", "from . import _core", [stub, module])
    assert Job.of(box, "import solver").assert_healthy().path("libcuda.so.1") != stub


def test_a_module_for_an_unrelated_library_counts_where_it_is_imported(box, venv, c10):
    needs = [c10, *miniatures.to_link_against(venv, ["libavcodec.so.9"])]
    video = python.extension(venv.site / "addon/_video.so", needs=needs)
    module = addon_in(venv.site / "addon", c10, PRESENT)
    cuda.distribution(venv.site, "addon", "1.0", [module, video])
    Job.of(box, "import addon").assert_healthy()
    Job.of(box, "from addon import _video").assert_refused("libavcodec.so.9", "missing-library")


def test_a_package_that_imports_its_module_cannot_do_without_any_library_of_it(box, venv, c10):
    linked_package(venv, "addon", ["libc10.so", "libmpi.so.9"], ["torch"], first="import torch")
    Job.of(box, "import addon").assert_refused("libmpi.so.9", "missing-library")


def test_an_extension_is_known_by_what_it_links_to(box, venv, c10):
    addon(venv, c10, ABSENT, requires=[])
    finding = Job.of(box, "import addon").assert_refused(ABSENT, "missing-symbol")
    assert finding["package"] == "addon" and "PyTorch 2.5.1" in finding["fix"]


def test_an_extension_at_the_top_of_the_site_is_reached_through_its_package(box, venv, c10):
    module = python.extension(venv.site / "attn_2_cuda.so", needs=[c10], calls=[ABSENT])
    venv.install("fast-attn", "import torch, attn_2_cuda", [module], ["torch"], module="attention")
    for code in ("import attention", "import torch, attn_2_cuda"):
        assert Job.of(box, code).assert_refused(ABSENT, "missing-symbol")["package"] == "fast-attn"


def test_an_extension_whose_framework_is_not_installed(box, venv, wheels):
    linked_package(venv, "addon", ["libc10.so"], ["torch==2.5.1"], first="import torch")
    job = Job.of(box, "import addon")
    job.assert_fails("No module named 'torch'")
    [error] = [each for each in job.check()["findings"] if each["severity"] == "error"]
    assert pip_arguments(error) == ["torch==2.5.1"]


@needs_no_toolkit
def test_an_extension_of_cupy_for_another_cuda(box, venv):
    miniatures.cupy(venv, "14.3.0")
    miniatures.wheels(venv)
    first = "import cupy; cupy.device()"
    job = Job.of(box, "import filters")
    linked_package(venv, "filters", [CUBLAS], ["cupy-cuda12x"], first=first)
    job.assert_healthy()
    linked_package(venv, "filters", ["libcublas.so.11"], ["cupy-cuda12x"], first=first)
    job.assert_fails("libcublas.so.11")
    [error] = [each for each in job.check()["findings"] if each["severity"] == "error"]
    assert error["package"] == "filters" and "libcublas.so.11" in json.dumps(error)


@pytest.mark.parametrize("release", ["1.21.0", "1.20.1"])
def test_an_extension_of_onnxruntime_needs_its_release(box, venv, release):
    miniatures.onnxruntime(venv)
    miniatures.wheels(venv)

    def runtime(directory, version):
        path = directory / f"libonnxruntime.so.{version}"
        return elf.library(path, "libonnxruntime.so.1", ["OrtGetApiBase"], version=f"V{version}")

    installed = runtime(venv.site / "onnxruntime/capi", "1.21.0")
    (installed.parent / "libonnxruntime.so.1").unlink()
    with open(venv.site / "onnxruntime_gpu-1.21.0.dist-info/RECORD", "a") as record:
        record.write(f"{installed.relative_to(venv.site)},,\n")
    needs = [runtime(box.root / "sdk", release)]
    module = python.extension(venv.site / "genai/_core.so", needs=needs, calls=["OrtGetApiBase"])
    source = f"import ctypes, onnxruntime\nctypes.CDLL('{installed}')\nfrom . import _core"
    venv.install("genai", source, [module], ["onnxruntime-gpu"])
    job = Job.of(box, "import genai")
    if release == "1.21.0":
        job.assert_healthy()
    else:
        assert job.assert_refused("V1.20.1", "missing-version")["package"] == "genai"


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has a driver")
@pytest.mark.parametrize("symbol", [PRESENT, ABSENT])
def test_a_module_that_links_to_the_driver_is_judged_where_there_is_none(box, venv, c10, symbol):
    needs = [c10, box.root / "driver/libcuda.so.1"]
    module = python.extension(venv.site / "addon/_C.so", needs=needs, calls=["cuInit", symbol])
    venv.install("addon", "import torch\nfrom . import _C", [module])
    on_a_gpu_node = Job.of(box, "import addon").bare()
    assert (ABSENT in on_a_gpu_node.stderr) == (symbol == ABSENT) == bool(on_a_gpu_node.returncode)
    report = Job.of(box, "import addon", LD_LIBRARY_PATH=None).check()
    assert ("missing-symbol" in report.codes("error")) == (symbol == ABSENT), report["findings"]
    assert "cuInit" not in json.dumps(report["findings"])


@pytest.fixture
def conda(box):
    """An active conda environment that has CUDA 12.9 in its lib."""
    prefix = python.Installation(box.root / "conda")
    miniatures.conda_prefix(prefix.prefix)
    prefix.activate(box)
    box.env["CONDA_PREFIX"] = prefix.prefix
    if str(prefix.site) not in box.bare("python", "-m", "site").stdout:
        pytest.skip("this Python does not look in site-packages, as conda's does")
    return prefix


def conda_package(conda, name, files, depends=(), build="cuda129_py311_0"):
    paths = [str(path.relative_to(conda.prefix)) for path in files]
    record = dict(name=name, version="1.0", build=build, depends=list(depends), files=paths)
    (conda.prefix / f"conda-meta/{name}-1.0-{build}.json").write_text(json.dumps(record, indent=2))


@pytest.fixture
def conda_solver(conda):
    """Its RECORD and its requirements are the wheel's. Returns its module."""
    requires = ["nvidia-cublas-cu12==12.1.3.1"]
    module = linked_package(conda, "solver", [CUBLAS], requires, "$ORIGIN/../../..")
    record = conda.site / "solver-1.0.dist-info"
    (record / "INSTALLER").write_text("conda\n")
    (record / "RECORD").write_text("solver/_core.so,,\nsolver/lib/libmoved.so,,\n")
    conda_package(conda, "solver", [module, *record.iterdir()], ["cuda-version >=12.9,<13"])
    return module


def test_conda_is_believed_rather_than_the_wheels_metadata(box, conda_solver):
    assert Job.of(box, "import solver").assert_healthy()["findings"] == []


def test_a_module_that_conda_installed_is_restored_by_conda(box, conda_solver):
    conda_solver.unlink()
    finding = Job.of(box, "import solver").assert_refused("'_core'", "missing-library")
    assert says(finding, str(conda_solver))
    assert "conda" in finding["fix"].replace(str(box.root), "") and "pip" not in finding["fix"]


@needs_no_toolkit
def test_a_conda_package_without_its_cublas_is_not_sent_to_a_wheel(box, conda, conda_solver):
    for path in conda.prefix.glob("lib/libcublas.so*"):
        path.unlink()
    job = Job.of(box, "import solver")
    job.assert_fails(CUBLAS)
    report = job.check()
    assert not report["ok"] and "nvidia-cublas" not in json.dumps(report["findings"])


def test_a_wheel_that_pip_put_over_condas_package_is_known_by_its_record(box, conda, conda_solver):
    conda_solver.unlink()
    needs = miniatures.to_link_against(conda, [CUBLAS])
    module = python.extension(conda.site / "solver/_new.so", needs=needs, rpath="$ORIGIN/../../..")
    record = conda.install("solver", "from . import _new", [module])
    (record / "INSTALLER").write_text("pip\n")
    Job.of(box, "import solver").assert_healthy()


FINDER = """import sys
from importlib.util import spec_from_file_location
MAPPING: dict[str, str] = {mapping!r}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
def install():
    sys.meta_path.append(Finder)
"""


def install_editable(venv, directory, backend, name="addon"):
    """Leaves what that build backend leaves for the package in `directory`."""
    tree = directory.parent
    if backend == "develop":
        venv.write("easy-install.pth", f"{tree}\n")
        venv.write(f"{name}.egg-link", f"{tree}\n.")
        (tree / f"{name}.egg-info").mkdir()
        (tree / f"{name}.egg-info/PKG-INFO").write_text(f"Name: {name}\nVersion: 1.0\n")
        (tree / f"{name}.egg-info/top_level.txt").write_text(directory.name + "\n")
        return
    if backend == "finder":
        finder = f"__editable___{name}_1_0_finder"
        files = [
            venv.write(f"{finder}.py", FINDER.format(mapping={directory.name: str(directory)})),
            venv.write(f"__editable__.{name}-1.0.pth", f"import {finder}; {finder}.install()"),
        ]
    else:
        files = [venv.write(f"_{name}.pth", str(tree))]
    record = cuda.distribution(venv.site, name, "1.0", files, ["torch"])
    origin = dict(url=tree.as_uri(), dir_info=dict(editable=True))
    (record / "direct_url.json").write_text(json.dumps(origin))
    if backend != "hatch":
        (record / "top_level.txt").write_text(directory.name + "\n")


@pytest.mark.parametrize("name", ["addon", "lab_kernels"])
@pytest.mark.parametrize("backend", ["pth", "finder", "develop", "hatch"])
def test_an_editable_install_is_judged_by_its_source_tree(box, venv, c10, backend, name):
    directory = box.root / "my checkout/addon"
    addon_in(directory, c10, PRESENT)
    addon_in(directory.parent / "build/lib/addon", c10, ABSENT)
    install_editable(venv, directory, backend, name)
    job = Job.of(box, "import addon")
    job.assert_healthy()
    module = addon_in(directory, c10, ABSENT)
    assert says(job.assert_refused(ABSENT, "missing-symbol"), str(module))


@pytest.mark.parametrize("backend", ["pth", "finder", "develop"])
def test_the_project_itself_may_be_the_editable_install(box, venv, c10, backend):
    addon_in(box.project / "addon", c10, ABSENT)
    install_editable(venv, box.project / "addon", backend)
    box.write("train.py", "import addon")
    Job(box, "python", "train.py").assert_refused(ABSENT, "missing-symbol")


def test_an_editable_install_is_not_sent_to_an_index_for_its_repair(box, venv, c10):
    """An index may hold a stranger's package of that name, which would replace the checkout."""
    addon_in(box.root / "checkout/addon", c10, ABSENT)
    install_editable(venv, box.root / "checkout/addon", "finder")
    finding = Job.of(box, "import addon").assert_refused(ABSENT, "missing-symbol")
    assert str(box.root / "checkout") in finding["fix"], finding["fix"]


def test_an_editable_install_that_was_built_for_another_python_only(box, venv, c10):
    directory = box.root / "checkout/addon"
    addon_in(directory, c10, PRESENT, "_C.cpython-37m-x86_64-linux-gnu.so")
    install_editable(venv, directory, "pth")
    Job.of(box, "import addon").assert_refused("cannot import name '_C'", "framework-mismatch")


def test_a_checkout_that_comes_first_hides_the_installed_package(box, venv, c10):
    addon(venv, c10, ABSENT)
    addon_in(box.project / "addon", c10, PRESENT)
    Job.of(box, "import addon").assert_healthy()
    Job(box, "python", "-I", "-c", "import addon").assert_refused(ABSENT, "missing-symbol")


@pytest.fixture
def user_site(box):
    """The user's site, which the active environment reads after its own."""
    base = python.Installation(box.root / "base")
    venv = python.Venv(box.root / "open", "--system-site-packages", base=base.python)
    venv.activate(box)
    c10 = python.torch(venv, cuda.wheels(venv.site)) / "lib/libc10.so"
    site = box.home / f".local/lib/python{python.VERSION}/site-packages"
    cuda.distribution(site, "addon", "0.9", [addon_in(site / "addon", c10, ABSENT)], ["torch"])
    return base, venv, c10


def test_the_user_site_hides_the_installations_own_package(box, user_site):
    base, _, c10 = user_site
    addon(base, c10, PRESENT)
    finding = Job.of(box, "import addon").assert_refused(ABSENT, "missing-symbol")
    assert says(finding, str(box.home / ".local"))
    Job.of(box, "import addon", PYTHONNOUSERSITE=1).assert_healthy()
    Job(box, "python", "-s", "-c", "import addon").assert_healthy()


def test_a_virtual_environment_hides_the_user_sites_package(box, user_site):
    _, venv, c10 = user_site
    addon(venv, c10, PRESENT)
    Job.of(box, "import addon").assert_healthy()


@pytest.fixture
def two_cudas(box, venv):
    """A package for CUDA 11 and one for 12, and a toolkit for each that no loader would find."""
    for name, version in {"older": "11.8.89", "newer": "12.4.127"}.items():
        linked_package(venv, name, [f"libcublas.so.{version[:2]}"])
        venv.write(f"uses_{name}.py", f"import {name}")
        cuda.toolkit(box.home / f"cuda-{version[:4]}", version)
    box.env.update(CUDA_HOME=box.home / "cuda-11.8", CUDA_PATH=box.home / "cuda-12.4")


@needs_no_toolkit
@pytest.mark.parametrize("prefix", ["", "uses_"])
@pytest.mark.parametrize(("name", "release"), [("older", "11.8"), ("newer", "12.4")])
def test_the_toolchain_is_chosen_for_the_package_that_is_imported(
    box, two_cudas, name, release, prefix
):
    job = Job.of(box, f"import {prefix}{name}; print(open('/proc/self/maps').read())")
    job.assert_fails("libcublas.so")
    result = job.run()
    assert f"cuda-{release}/" in result.stdout, result.stderr


@needs_no_toolkit
def test_a_framework_that_is_not_imported_takes_no_toolchain_from_a_package(box, venv, c10):
    linked_package(venv, "older", ["libcublas.so.11"])
    kit = cuda.toolkit(box.root / "kit", "11.8.89")
    Job.of(box, "import older", LD_LIBRARY_PATH=f"{kit}/lib64:{box.root}/driver").assert_runs()


@pytest.mark.parametrize(
    ("code", "is_reached"),
    [
        ("import addon", True),
        ("import app", True),
        ("from addon import _C", True),
        ("import torch", False),
        ("import addons", False),
        ("try: import addon\nexcept ImportError: pass", False),
    ],
)
def test_a_fault_is_an_error_only_where_the_package_is_reached(box, venv, c10, code, is_reached):
    addon(venv, c10, ABSENT)
    venv.write("app.py", "import addon")
    venv.write("addons.py", "")
    job = Job.of(box, code)
    if is_reached:
        job.assert_refused(ABSENT, "missing-symbol")
    else:
        assert job.assert_runs().codes("warning") == {"missing-symbol"}


def test_one_member_of_a_namespace_does_not_reach_another(box, venv, c10):
    for name, symbol in {"good": PRESENT, "bad": ABSENT}.items():
        module = addon_in(venv.site / "lab" / name, c10, symbol)
        cuda.distribution(venv.site, f"lab-{name}", "1.0", [module])
    assert Job.of(box, "from lab import good").assert_runs().codes("warning") == {"missing-symbol"}
    Job.of(box, "from lab import bad").assert_refused(ABSENT, "missing-symbol")


def test_a_cached_verdict_ends_when_a_package_changes(box, venv, c10):
    addon(venv, c10, PRESENT)
    job = Job.of(box, "import addon")
    for _ in range(2):
        let_files_settle()
        job.assert_healthy()
    (venv.site / "addon/_C.so").unlink()
    job.assert_refused("'_C'", "missing-library")


def test_doctor_lists_each_gpu_package_with_its_cuda_and_its_verdict(box, venv, c10):
    solver(venv)
    addon(venv, c10, ABSENT)
    addon(venv, c10, PRESENT, name="sound", version="2.0")
    linked_package(venv, "parser", ["libm.so.6"])
    Job.of(box, "import solver, sound, parser").assert_runs()
    Job.of(box, "import addon").assert_fails(ABSENT)
    assert sorted(box.report("doctor")["packages"], key=lambda each: each["name"]) == [
        dict(name="addon", version="1.0", built_on="torch", cuda="12.4", verdict="warning"),
        dict(name="solver", version="1.0", built_on=None, cuda="12", verdict="ok"),
        dict(name="sound", version="2.0", built_on="torch", cuda="12.4", verdict="ok"),
        dict(name="torch", version="2.5.1", built_on=None, cuda="12.4", verdict="ok"),
    ]
    section = box.cuenv("doctor").stdout.split("GPU packages")[1].split("\n\n")[0]
    assert sorted(" ".join(line.split()) for line in section.splitlines()[1:]) == [
        "addon 1.0 CUDA 12.4, on torch warning: missing-symbol",
        "solver 1.0 CUDA 12 ok",
        "sound 2.0 CUDA 12.4, on torch ok",
        "torch 2.5.1 CUDA 12.4 ok",
    ]


def test_doctor_calls_no_package_ok_whose_framework_does_not_import(box, venv, wheels, c10):
    addon(venv, c10, PRESENT)
    wheels["cublas"].write_bytes(b"")
    Job.of(box, "import addon").assert_fails("file too short")
    verdicts = {each["name"]: each["verdict"] for each in box.report("doctor")["packages"]}
    assert verdicts["torch"] == "error" and verdicts["addon"] != "ok"


def test_doctor_marks_one_of_two_environments_that_share_their_files(box, venv, c10):
    twin = python.Venv(box.root / "twin")
    box.env["CUDA_HOME"] = twin.site / "nvidia"
    shutil.copytree(venv.site, twin.site, copy_function=os.link, dirs_exist_ok=True)
    maps = Job.of(box, "import torch; print(open('/proc/self/maps').read())").run().stdout
    assert str(venv.site) in maps and str(twin.site) not in maps
    listed = box.report("doctor")["installations"]
    assert any(str(twin.prefix) in each["root"] for each in listed), listed
    chosen = [each["root"] for each in listed if each["chosen"]]
    assert chosen and all(str(venv.prefix) in root for root in chosen)
