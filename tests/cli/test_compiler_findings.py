"""missing-compiler and compiler-mismatch: who gets an error, who a warning, and who nothing."""

import shutil

import pytest

from support import compilers, cuda, elf, python
from support.hidden import hide_local_cuda
from support.sandbox import let_files_settle

CMAKE = "project(p LANGUAGES CXX\n  CUDA)\n"
OPTIONAL_CMAKE = "project(p CXX) # or CUDA\nif(P_CUDA)\n  enable_language(CUDA)\nendif()\n"


def put_first(box, directory):
    box.env["PATH"] = f"{directory}:{box.env['PATH']}"


@pytest.fixture
def astray(box, venv):
    """The pin is 12.4 from wheels, and the nvcc on PATH is 13.0."""
    cuda.wheels(venv.site)
    put_first(box, compilers.toolkit(box.root / "machine", "13.0.96") / "bin")
    compilers.script(venv.prefix / "bin/pip", f"#!{venv.python}\n")
    box.profile(cuda="12.4", python=venv.prefix, gpu="off")
    box.write("gpu/Makefile", "app: main.cu\n\t$(NVCC) $<\n")
    box.write("gpu/CMakeLists.txt", CMAKE)
    box.write("cpu/Makefile", "# no nvcc, no .cu\napp: main.c\n")
    box.write("cpu/CMakeLists.txt", OPTIONAL_CMAKE)
    box.write("ext/setup.py", "setup(ext_modules=[CUDAExtension('e', ['e.cu'])])")
    box.write("build.sh", "#!/bin/sh\nnvcc -O2 main.cu\n", executable=True)
    box.write("job.sh", "#!/bin/sh\nnvcc --version\n", executable=True)
    return box


@pytest.mark.parametrize(
    ("command", "severity"),
    [
        ("nvcc main.cu", "error"),
        ("env A=1 nvcc main.cu", "error"),
        ("../machine/bin/nvcc main.cu", "error"),
        ("make -j 2 -C gpu", "warning"),
        ("nice make --directory=gpu", "warning"),
        ("cmake -S gpu -B out", "warning"),
        ("cmake gpu", "warning"),
        ("cmake cpu -DP_CUDA=ON", "warning"),
        ("pip install ./ext", "warning"),
        ("pip install flash_attn==2.7.0", "warning"),
        ("env CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python", "warning"),
        ("python ext/setup.py build_ext", "warning"),
        ("./build.sh", "warning"),
        ("./job.sh", None),
        ("make -C cpu", None),
        ("make -C gpu clean", None),
        ("cmake cpu -DP_CUDA=OFF -DNO_CUDA=ON", None),
        ("cmake --version", None),
        ("pip install numpy", None),
        ("pip uninstall flash-attn", None),
        ("python -c pass", None),
        ("true", None),
    ],
)
def test_an_nvcc_of_another_major(astray, command, severity):
    findings = astray.check("--", *command.split())["findings"]
    found = [(each["code"], each["severity"]) for each in findings if each["severity"] != "note"]
    assert found == ([("compiler-mismatch", severity)] if severity else [])


def test_one_cmake_commands_pass_is_not_anothers(astray):
    let_files_settle()
    for _ in range(2):
        assert astray.check("--", "cmake", "cpu").codes() == set()
    assert astray.check("--", "cmake", "gpu").codes() == {"compiler-mismatch"}


def test_under_the_key_only_an_installer_that_builds_nothing_still_starts(astray, venv):
    astray.profile(cuda="12.4", python=venv.prefix, gpu="off", compiler=True)
    for command in ("true", "make -C gpu", "pip install ./ext"):
        assert astray.check("--", *command.split()).codes("error") == {"missing-compiler"}
    assert astray.check("--", "pip", "install", "numpy").codes("error") == set()
    assert astray.report("lock").codes("error") == {"missing-compiler"}
    assert not (astray.project / "cuenv.lock").exists()


def test_another_minor_matters_only_where_the_pin_names_one(astray, venv):
    put_first(astray, compilers.toolkit(astray.root / "later", "12.8.90") / "bin")
    report = astray.check("--", "nvcc", "main.cu")
    assert report.codes("warning") == {"compiler-mismatch"} and report["ok"]
    astray.profile(cuda="12", python=venv.prefix, gpu="off")
    assert astray.check("--", "nvcc", "main.cu").codes() == set()


def test_no_nvcc_at_all(astray):
    shutil.rmtree(astray.root / "machine")
    hide_local_cuda(astray)
    assert astray.check("--", "nvcc", "main.cu").codes("error") == {"missing-compiler"}
    assert astray.check("--", "make", "-C", "gpu").codes("warning") == {"missing-compiler"}


@pytest.mark.parametrize(
    "lost", ["include/cublas_v2.h", "include/crt/host_config.h", "lib64/libcudart_static.a"]
)
def test_a_whole_toolchain_goes_before_one_that_lacks_a_part(box, lost):
    box.env["CUDA_HOME"] = partial = compilers.toolkit(box.root / "partial")
    (partial / lost).unlink()
    box.profile(cuda="12.4", compiler=True)
    assert lost.split("/", 1)[1] in box.check().finding("missing-compiler")["message"]
    whole = compilers.toolkit(box.root / "whole", "12.4.99")
    report = box.check(CUDA_PATH=whole)
    assert report.codes() == set() and report["cuda"]["root"] == str(whole)


def test_a_stored_nvcc_without_headers_does_not_hide_a_modules(box):
    compilers.offer_on_conda_forge(box)
    box.profile(cuda="12.4", gpu="off")
    box.succeed("install", "--from", "conda")
    assert "cuda_runtime.h" in box.check("--", "nvcc").finding("missing-compiler")["message"]
    put_first(box, compilers.toolkit(box.root / "module", "12.4.99") / "bin")
    for command in (["nvcc", "main.cu"], ["sh", "-c", "$CUDA_HOME/bin/nvcc"]):
        result = box.succeed("run", "--", *command)
        assert "V12.4.99" in result.stdout and result.stderr == ""


def test_cuda_11_has_no_source_and_the_way_that_is_named_works(box, venv):
    cuda.wheels(venv.site, "11.8.89", None)
    box.profile(cuda="11.8", python=venv.prefix, compiler=True)
    finding = box.check().finding("missing-compiler")
    assert finding["needs"] == ["system"] and "set CUDA_HOME" in finding["fix"]
    result = box.cuenv("install")
    assert result.returncode == 1 and "has an nvcc for CUDA 11.8" in result.stderr
    assert box.check(CUDA_HOME=compilers.toolkit(box.root / "runfile", "11.8.89"))["ok"]


def test_the_fix_for_a_missing_nvcc_beside_a_framework_and_its_removal(box, venv):
    compilers.offer_on_conda_forge(box)
    python.torch(venv, cuda.wheels(venv.site), "12.4")
    box.profile(compiler=True, python=venv.prefix, gpu="off")
    [action] = box.check("--", "nvcc").finding("missing-compiler")["actions"]
    box.succeed(*action["argv"][1:])
    assert "V12.4.131" in box.succeed("run", "--", "nvcc").stdout
    assert "-nvcc-conda" in box.succeed("uninstall", "p").stdout


def test_pypi_has_no_nvcc_12(box):
    box.profile(cuda="12.4", compiler=True)
    result = box.cuenv("install", "--from", "pypi")
    assert result.returncode == 1 and "leave out --from" in result.stderr


@pytest.mark.parametrize(
    ("command", "first_line", "codes"),
    [
        ("make", "CUDA_PATH ?= OTHER", set()),
        ("make", "CUDA_PATH := OTHER", {"compiler-mismatch"}),
        ("make", "NVCC = OTHER/bin/nvcc -O2", {"compiler-mismatch"}),
        ("make NVCC=nvcc", "NVCC = OTHER/bin/nvcc", set()),
        ("make NVCC=OTHER/bin/nvcc", "", {"compiler-mismatch"}),
        ("cmake -DCUDAToolkit_ROOT=OTHER .", "", {"compiler-mismatch"}),
        ("cmake -DCMAKE_CUDA_COMPILER=/absent/nvcc .", "", {"missing-compiler"}),
        ("sh Makefile", "OTHER/bin/nvcc main.cu", {"compiler-mismatch"}),
        ("env CUDA_HOME=OTHER true", "", {"compiler-mismatch"}),
    ],
)
def test_a_path_that_leads_past_the_pin(box, command, first_line, codes):
    kit, other = (compilers.toolkit(box.root / each, each) for each in ("12.4.127", "13.0.96"))
    box.profile(cuda_root=kit, compiler=True)
    box.write("CMakeLists.txt", CMAKE)
    box.write("Makefile", first_line.replace("OTHER", str(other)) + "\napp: a.cu\n\t$(NVCC) $<\n")
    report = box.check("--", *command.replace("OTHER", str(other)).split())
    assert report.codes() == codes
    assert report["ok"] == (not codes or "OTHER" in first_line)  # a file may yet choose another


def test_a_named_root_with_few_libraries_still_gets_a_compiler(box):
    compilers.offer_on_conda_forge(box)
    cuda.cuda_libraries(lambda _: box.root / "root/lib", "12.4.127", skip=["cufft"])
    box.profile(cuda_root=box.root / "root", compiler=True)
    assert box.check().codes() == {"missing-compiler"}
    box.succeed("install")
    assert box.check().codes() == set()


def test_a_cudnn_without_its_header(box):
    box.env["CUDA_HOME"] = compilers.toolkit(box.root / "kit")
    cuda.cudnn(box.root / "cudnn/lib", "9.1.0", 12)
    box.profile(cuda="12.4", cudnn_root=box.root / "cudnn", compiler=True)
    finding = box.check().finding("missing-compiler")
    assert f"{box.root}/cudnn lacks cudnn.h" in finding["message"]
    assert finding["needs"] == ["project"]
    compilers.script(box.root / "cudnn/include/cudnn.h", "")
    assert box.check().codes() == set()


def test_a_cmake_cache_of_another_nvcc(box):
    kit, other = (compilers.toolkit(box.root / each, each) for each in ("12.4.127", "13.0.96"))
    box.profile(cuda_root=kit, compiler=True)
    box.write("CMakeLists.txt", CMAKE)
    wrapper = box.variables()["PATH"].split(":")[0] + "/nvcc"
    for nvcc, codes in ((wrapper, set()), (other / "bin/nvcc", {"compiler-mismatch"})):
        box.write("out/CMakeCache.txt", f"# cache\nCMAKE_CUDA_COMPILER:FILEPATH={nvcc}\n")
        for command in ("cmake -B out", "cmake --build out", "cmake out", "make -sC out"):
            report = box.check("--", *command.split())
            assert report.codes() == codes and report["ok"]
    assert box.check("--", "cmake", "--fresh", "-B", "out").codes() == set()


def test_an_architecture_that_the_release_cannot_build_for(box):
    kit = compilers.toolkit(box.root / "kit")
    box.profile(cuda_root=kit, compiler=True, cuda_arch=["8.0", "12.0"])
    assert "capability 12.0," in box.check().finding("compiler-mismatch")["message"]


# The host compiler


@pytest.fixture
def too_new(box):
    """nvcc takes GCC 7 at most, which is older than any that could have built cuenv."""
    kit = compilers.toolkit(box.root / "kit", gcc=7)
    put_first(box, compilers.gcc(box.root / "gcc-14", 14))
    box.profile(cuda_root=kit, compiler=True, gpu="off")
    assert "unsupported GNU version" in box.bare(kit / "bin/nvcc").stderr
    return box


def test_the_newest_installed_gxx_that_fits_is_used(too_new):
    for major in (6, 7, 8):
        bin_ = compilers.gcc(too_new.root / f"gcc-{major}", major, f"{{}}-{major}")
        too_new.env["PATH"] += f":{bin_}"
    for command in (["nvcc", "-ccbin", "g++"], ["sh", "-c", "$CUDA_HOME/bin/nvcc"]):
        result = too_new.succeed("run", "--", *command)
        assert "with GCC 7" in result.stdout and result.stderr == ""
    variables = too_new.variables()
    assert {too_new.bare(variables[name]).stdout for name in ("CC", "CXX")} == {"7\n"}
    assert "CUDAHOSTCXX" not in variables  # CMake would let it beat a project's own choice
    assert too_new.succeed("run", "--", "gcc").stdout == "14\n"


@pytest.mark.parametrize(
    ("command", "variable", "severity"),
    [
        ("nvcc -ccbin GXX", None, "error"),
        ("nvcc --compiler-bindir=GXX", None, "error"),
        ("nvcc", "NVCC_CCBIN", "error"),
        ("cmake -DCMAKE_CUDA_HOST_COMPILER=GXX .", None, "error"),
        ("cmake .", "CUDAHOSTCXX", "error"),
        ("true", "CXX", "warning"),
        ("cmake .", "CXX", None),
        ("nvcc", "CXX", None),
        ("env CUDAFLAGS=-allow-unsupported-compiler cmake .", "CUDAHOSTCXX", None),
        ("nvcc -ccbin GXX -allow-unsupported-compiler", None, None),
    ],
)
def test_a_users_choice_is_reported_and_left(too_new, command, variable, severity):
    too_new.env["PATH"] += f":{compilers.gcc(too_new.root / 'old', 7)}"
    too_new.write("CMakeLists.txt", CMAKE)
    gxx = str(too_new.root / "gcc-14/bin/g++")
    too_new.env |= {variable: gxx} if variable else {}
    report = too_new.check("--", *command.replace("GXX", gxx).split())
    assert report.codes() == ({"compiler-mismatch"} if severity else set())
    assert not severity or report.finding("compiler-mismatch")["severity"] == severity
    assert not variable or too_new.variables("--force")[variable] == gxx


def test_clang_has_a_limit_of_its_own(too_new):
    for major, codes in ((17, set()), (18, {"compiler-mismatch"})):
        clang = compilers.script(too_new.root / f"llvm/bin/clang++-{major}", "")
        assert too_new.check("--", "nvcc", "-ccbin", clang).codes() == codes


def test_a_compiler_cache_is_seen_through(too_new):
    ccache = compilers.script(too_new.root / "ccache/ccache", "")
    for name in ("gcc", "g++"):
        elf.link(too_new.root / "ccache/bin" / name, ccache)
    put_first(too_new, too_new.root / "ccache/bin")
    assert "GCC 14" in too_new.check().finding("compiler-mismatch")["message"]


def test_a_gcc_beside_nvcc_is_the_one_that_it_takes(too_new):
    for name in ("gcc", "g++"):
        elf.link(too_new.root / "kit/bin" / name, compilers.gcc(too_new.root / "old", 7) / name)
    report = too_new.check()
    assert report.codes() == set() and report["compiler"]["host"] is None


def test_without_the_key_only_a_build_hears_of_it(too_new):
    too_new.profile(cuda_root=too_new.root / "kit")
    assert too_new.check("--", "nvcc").codes("warning") == {"compiler-mismatch"}
    assert too_new.check("--", "true").codes() == set()


# init, install and lock


def test_init_asks_for_a_compiler_where_the_project_has_cu_files(box):
    box.write("env/pyvenv.cfg", "")
    for theirs in ("env/lib/a.cu", ".git/b.cu"):
        box.write(theirs, "")
    assert "compiler =" not in box.succeed("init").stdout
    (box.project / "cuenv.toml").unlink()
    box.write("csrc/ops/add.cu", "")
    assert "\ncompiler = true" in box.succeed("init").stdout


@pytest.mark.parametrize("has_wheels", [False, True])
def test_a_locked_compiler_comes_back_and_another_is_drift(box, venv, has_wheels):
    compilers.offer_on_conda_forge(box)
    if has_wheels:
        python.torch(venv, cuda.wheels(venv.site), "12.4")
    box.profile(cuda="12.4", compiler=True, python=venv.prefix, gpu="off")
    box.succeed("install")
    box.succeed("lock")
    assert 'cuda-nvcc-impl = { source = "conda"' in (box.project / "cuenv.lock").read_text()
    shutil.rmtree(box.home / ".local/share/cuenv")
    box.env["CUDA_HOME"] = compilers.toolkit(box.root / "module", "12.4.127")
    assert "locked 12.4.131, found 12.4.127" in box.check().finding("lock-drift")["message"]
    box.succeed("install")
    assert box.report("lock", "--check").codes() == set()
    assert "V12.4.131" in box.succeed("run", "--", "nvcc").stdout


def test_a_lock_from_before_the_key_keeps_its_libraries(box):
    compilers.offer_on_conda_forge(box)
    box.env["CUDA_HOME"] = kit = cuda.toolkit(box.root / "kit", "12.4.99")
    box.profile(cuda="12.4")
    box.succeed("lock")
    box.profile(cuda="12.4", compiler=True)
    box.succeed("install")
    report = box.check()
    assert report["cuda"]["root"] == str(kit) and report.codes("warning") == {"lock-drift"}
    assert not box.report("lock", "--check")["ok"]
    box.succeed("lock")
    assert box.check().codes() == set()
