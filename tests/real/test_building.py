"""Building CUDA code on the pin, without root, on a machine whose own nvcc is another."""

import shutil
from pathlib import Path

import pytest

from support import projects
from support.sandbox import CUDA_HOME, HAS_DRIVER
from support.stacks import UV

# What `module load cuda` leaves behind, for the machine's own toolkit.
MODULE = {
    "CUDA_HOME": CUDA_HOME,
    "CUDA_PATH": CUDA_HOME,
    "CUDACXX": CUDA_HOME / "bin/nvcc",
    "CUDAToolkit_ROOT": CUDA_HOME,
    "CPATH": CUDA_HOME / "include",
    "LIBRARY_PATH": f"{CUDA_HOME}/lib64:{CUDA_HOME}/lib64/stubs",
    "CMAKE_PREFIX_PATH": CUDA_HOME,
    "LD_LIBRARY_PATH": CUDA_HOME / "lib64",
}

pytestmark = pytest.mark.skipif(
    not (CUDA_HOME / "bin/nvcc").exists(), reason=f"there is no nvcc in {CUDA_HOME} to go astray to"
)


@pytest.fixture
def builder(user):
    shutil.copy(UV, user.root / "bin")
    user.env |= MODULE | {"PATH": f"{CUDA_HOME}/bin:{user.env['PATH']}"}
    user.patience = 3600
    return user


def run(user, *command, **variables):
    """A healthy launch, of which cuenv has nothing to say."""
    result = user.succeed("run", "--", *command, **variables)
    assert "cuenv:" not in result.stderr, result.stderr
    return result.stdout


def make_venv(user, *packages):
    user.do("uv", "venv", "-q", "--python", "/usr/bin/python3", ".venv")
    user.do("uv", "pip", "install", "-q", *packages)


def build_three_ways(user, release):
    """Returns the headers that were read."""
    projects.write_program(user)
    run(user, "nvcc", "-MD", "-MF", "by-nvcc.d", "-c", "main.cu", "-o", "by-nvcc.o")
    run(user, "nvcc", "by-nvcc.o", "-lcublas", "-o", "by-nvcc")
    run(user, "make")
    run(user, "cmake", "-S", ".", "-B", "build")
    run(user, "cmake", "--build", "build")
    for program in ("./by-nvcc", "./by-make", "build/by-cmake"):
        assert run(user, program) == f"nvcc {release}, headers {release}, cuBLAS {release[:2]}\n"
    dependencies = [each for each in user.project.rglob("*.d") if "CompilerId" not in str(each)]
    assert len(dependencies) == 4
    return projects.headers_in(*dependencies)


def assert_all_from_store(user, headers):
    store = user.home / ".local/share/cuenv/toolchains"
    [cublas] = (each for each in headers if each.name == "cublas_v2.h")
    assert cublas.is_relative_to(store)
    system = ("/usr/include", "/usr/lib/gcc")
    assert not [
        each
        for each in headers
        if not str(each).startswith((str(store), *system)) and not each.is_relative_to(user.project)
    ]


@pytest.mark.parametrize(
    ("release", "source"),
    [("12.4", "conda"), ("12.9", "conda"), ("13.2", "conda"), ("13.1", "pypi"), ("13.5", "pypi")],
)
def test_nvcc_make_and_cmake_build_on_the_pin(builder, release, source):
    builder.profile(cuda=release, compiler=True, cuda_arch=["8.0", "9.0"], gpu="optional")
    print(builder.succeed("install", "--from", source).stdout)
    assert_all_from_store(builder, build_three_ways(builder, release))
    cache = (builder.project / "build/CMakeCache.txt").read_text()
    assert str(CUDA_HOME) not in cache and "CMAKE_CUDA_ARCHITECTURES:STRING=80;90" in cache
    assert "stubs" not in builder.variables()["LD_LIBRARY_PATH"]

    builder.succeed("lock")
    builder.do("rm", "-r", builder.home / ".local/share/cuenv")
    builder.succeed("install")
    assert builder.report("lock", "--check").codes() == set()
    assert f"release {release}," in run(builder, "nvcc", "--version")


def test_the_fix_for_the_machines_nvcc_leads_to_a_build(builder):
    builder.profile(cuda="12.4", gpu="optional")
    projects.write_program(builder)
    builder.succeed("install")
    command = ("nvcc", "main.cu", "-lcublas", "-o", "app")
    assert builder.check("--", *command).codes("error") == {"compiler-mismatch"}
    assert builder.check("--", "make").codes("warning") == {"compiler-mismatch"}
    assert len(builder.report("fix", "--yes", "--", *command)["plans"]) == 1
    run(builder, *command)
    assert run(builder, "./app").startswith("nvcc 12.4")


def test_a_torch_extension_builds_and_imports(builder):
    make_venv(builder, "torch==2.6.0", "numpy", "setuptools", "pip")
    projects.write_extension(builder)
    build = ("pip", "install", "--no-build-isolation", ".")
    alone = builder.bare(*builder.prefix, ".venv/bin/python", "-m", *build)
    assert "mismatches the version that was used to compile" in alone.stdout + alone.stderr

    assert "compiler = true" in builder.succeed("init").stdout
    with (builder.project / "cuenv.toml").open("a") as profile:
        profile.write('gpu = "optional"\ncuda_arch = ["8.0"]\n')
    refused = builder.cuenv("run", "--", *build)
    assert refused.returncode == 125 and "missing-compiler" in refused.stderr
    builder.succeed("install")
    builder.succeed("lock")
    run(builder, *build)
    code = "import torch, example; print(torch.ops.example.release(None))"
    assert run(builder, "python", "-c", code) == "124\n"


FLASHINFER = """
import flashinfer.jit.norm
spec = flashinfer.jit.norm.gen_norm_module()
spec.build(verbose=False)
print(spec.jit_library_path)
"""


@pytest.mark.parametrize("has_own_compiler", [False, True])
def test_flashinfer_compiles_and_links_a_kernel(builder, has_own_compiler):
    make_venv(builder, "torch==2.16.0", "flashinfer-python", "ninja")
    builder.profile(python=".venv", gpu="optional", compiler=has_own_compiler)
    builder.succeed("install")
    output = run(builder, "python", "-c", FLASHINFER, FLASHINFER_CUDA_ARCH_LIST="8.0")
    assert ".nv_fatbin" in builder.do("readelf", "-SW", output.splitlines()[-1]).stdout


def test_llama_cpp_python_builds_from_source(builder):
    make_venv(builder, "pip")
    builder.profile(cuda="12.4", compiler=True, cuda_arch=["8.0"], python=".venv", gpu="optional")
    builder.succeed("install")
    # Later releases have several times as many kernels, and take most of an hour on two cores.
    source = ("--no-binary", "llama-cpp-python", "llama-cpp-python==0.2.69")
    run(builder, "pip", "install", *source, CMAKE_ARGS="-DLLAMA_CUDA=on -DLLAVA_BUILD=off")
    [library] = builder.project.glob(".venv/lib/*/site-packages/llama_cpp/libllama.so")
    report = builder.check("--", library)
    unresolved = {each["name"] for each in report["libraries"] if not each["path"]}
    assert unresolved == (set() if HAS_DRIVER else {"libcuda.so.1"})
    assert report.path("libcublas.so.12").is_relative_to(builder.home)
    code = run(builder, "sh", "-c", f"cuobjdump -elf {library} | grep -o 'sm=.*toolkit=[0-9]*'")
    assert set(code.splitlines()) == {"sm=80, toolkit=124"}


def test_a_gxx_that_is_too_new(builder):
    gcc = builder.root / "tmp/gcc"
    builder.do("micromamba", "create", "-qy", "-p", gcc, "-c", "conda-forge", "gxx=15")
    builder.env["PATH"] = f"{gcc}/bin:{builder.env['PATH']}"
    builder.profile(cuda="12.4", compiler=True, gpu="optional")
    projects.write_program(builder)
    builder.succeed("install")
    nvcc = builder.check()["compiler"]["path"]
    alone = builder.bare(*builder.prefix, nvcc, "main.cu", "-lcublas", CPATH=None)
    assert "unsupported GNU version" in alone.stderr

    # The distribution's own is further down PATH, and fits.
    assert builder.check()["compiler"]["host"].startswith("/usr/bin/")
    build_three_ways(builder, "12.4")

    # This nvcc does not read NVCC_CCBIN, so that is no choice of a compiler.
    run(builder, "nvcc", "-E", "main.cu", NVCC_CCBIN=gcc / "bin/g++")

    refused = builder.cuenv("run", "--", "nvcc", "-ccbin", gcc / "bin/g++", "main.cu")
    assert refused.returncode == 125 and "chooses GCC 15" in refused.stderr


def test_install_brings_a_gxx_where_none_fits(builder):
    gcc = builder.root / "tmp/gcc"
    builder.do("micromamba", "create", "-qy", "-p", gcc, "-c", "conda-forge", "gxx=15")
    for program in (each for each in Path("/usr/bin").iterdir() if "g++" not in each.name):
        if not (builder.root / "bin" / program.name).exists():
            (builder.root / "bin" / program.name).symlink_to(program)
    builder.env["PATH"] = f"{gcc}/bin:{builder.root}/bin"
    make_venv(builder, "torch==2.6.0", "numpy", "setuptools", "pip")
    builder.profile(compiler=True, python=".venv", gpu="optional", cuda_arch=["8.0"])
    assert "/toolchains/gcc-" in builder.succeed("install").stdout
    build_three_ways(builder, "12.4")
    projects.write_extension(builder)
    run(builder, "pip", "install", "--no-build-isolation", ".")
    code = "import torch, example; print(torch.ops.example.release(None))"
    assert run(builder, "python", "-c", code) == "124\n"
