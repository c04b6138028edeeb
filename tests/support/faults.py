"""A miniature environment for each fix that has an action, with the fault that calls for it.

Each function breaks the customer's environment and returns the job's command. Its decorator names
the finding, and words of the failure that the job shows without cuenv, where it shows one.
"""

import os
import re
import shutil
from dataclasses import dataclass

from . import compilers, cuda, elf, miniatures, python
from .catalog import add_file
from .hidden import hide_local_cuda
from .shop import NEW_SYMBOL, conda_environment, conda_package


@dataclass(frozen=True)
class Fault:
    make: object
    code: str
    symptom: str | None
    is_left_to_user: bool


FAULTS = {}


def fault(code, symptom=None, is_left_to_user=False):
    def register(make):
        FAULTS[make.__name__] = Fault(make, code, symptom, is_left_to_user)
        return make

    return register


def job(code):
    return ("python", "-c", code)


def on_gpu(module, first=""):
    return job(f"import {module}\n{first}\nassert {module}.device() == 'GPU', 'on the CPU'")


TORCH = job("import torch.version; assert torch.version.cuda, 'no CUDA'")
VISION = job("import torch, torchvision")
CUDNN = "import torch; assert torch.cudnn_version() >= (9, 5), 'old cuDNN'"
CUBLAS = "nvidia/cublas/lib/libcublas.so.12"

# Wheels


@fault("missing-library", "libcublas.so.12")
def an_absent_wheel(customer):
    customer.install("torch==2.7.1")
    customer.uninstall("nvidia-cublas-cu12")
    return TORCH


@fault("missing-library", "Error")
def a_framework_without_its_requirements(customer):
    customer.install("--no-deps", "torch==2.7.1")
    return TORCH


@fault("missing-library", "libcublas.so.12")
def a_lost_library(customer):
    customer.install("torch==2.7.1")
    (customer.site / CUBLAS).unlink()
    return TORCH


@fault("damaged-library", "file too short")
def a_library_that_was_emptied_in_place(customer):
    customer.install("torch==2.7.1")
    os.truncate(customer.site / CUBLAS, 0)
    return TORCH


@fault("missing-library", "libc10.so")
def a_lost_file_of_a_build_from_pytorchs_index(customer):
    customer.install("torch==2.14.1+cu126")
    (customer.site / "torch/lib/libc10.so").unlink()
    return TORCH


@fault("missing-symbol", "__nvJitLinkComplete_6")
def a_wheel_older_than_its_siblings(customer):
    customer.install("torch==2.7.1")
    customer.install("nvidia-nvjitlink-cu12==12.1.105")
    return TORCH


@fault("missing-symbol", "__nvJitLinkComplete_6")
def a_wheel_that_was_locked_while_it_was_too_old(customer):
    command = a_wheel_older_than_its_siblings(customer)
    customer.box.profile(cuda="12")
    assert customer.box.report("lock").codes("warning") == {"missing-symbol"}
    return command


@fault("framework-mismatch", "old cuDNN")
def a_cudnn_older_than_the_build(customer):
    customer.install("torch==2.7.1")
    customer.install("nvidia-cudnn-cu12==9.1.0.70")
    return job(CUDNN)


@fault("mixed-libraries")
def a_cudnn_for_another_cuda(customer):
    customer.install("torch==2.7.1")
    customer.uninstall("nvidia-cudnn-cu12")
    customer.install("nvidia-cudnn-cu13")
    return job(CUDNN)


@fault("mixed-libraries")
def two_cudnns_in_one_folder(customer):
    customer.install("torch==2.7.1")
    customer.install("nvidia-cudnn-cu13")
    return job(CUDNN)


@fault("package-conflict", "no attribute")
def a_build_for_the_cpu_over_the_one_for_the_gpu(customer):
    customer.install("onnxruntime-gpu[cuda,cudnn]")
    customer.install("onnxruntime")
    return on_gpu("onnxruntime", "onnxruntime.preload_dlls()")


@fault("package-conflict")
def a_requirement_of_the_profile(customer):
    customer.install("torch==2.7.1", "numpy==2.3.0")
    customer.box.profile(requires=["numpy<2"])
    return TORCH


@fault("missing-jit-tool")
def a_ptxas_that_is_too_old_for_the_gpu(customer):
    customer.install("jax[cuda12]")
    customer.install("nvidia-cuda-nvcc-cu12==12.1.105")
    customer.box.env["STANDIN_GPUS"] = 120
    return on_gpu("jax")


def cupy_with_wheels(customer, wheel):
    parts = "cuda-runtime cuda-nvrtc cublas curand cusparse cusolver cufft nvjitlink".split()
    customer.install(wheel, *(f"nvidia-{part}-cu12==12.9.79" for part in parts))
    return on_gpu("cupy")


@fault("missing-library", "libnvrtc.so.12")
def a_wheel_that_nothing_requires(customer):
    command = cupy_with_wheels(customer, "cupy-cuda12x")
    customer.uninstall("nvidia-cuda-nvrtc-cu12")
    return command


@fault("lock-drift")
def wheels_that_left_the_lock(customer):
    customer.install("torch==2.7.1")
    customer.box.profile(cuda="12")
    customer.box.succeed("lock")
    customer.install("nvidia-cublas-cu12==12.8.90")
    return TORCH


@fault("lock-drift")
def a_companion_that_left_the_lock(customer):
    customer.install("torch==2.7.1", "nvidia-nccl-cu12==2.21.5")
    nccl = customer.site / "nvidia/nccl/lib/libnccl.so.2"
    customer.box.profile(cuda="12", libraries=[nccl.name], library_path=[nccl.parent])
    customer.box.succeed("lock")
    customer.install("nvidia-nccl-cu12==2.23.4")
    return TORCH


@fault("unverified")
def metadata_that_has_lost_its_version(customer):
    customer.install("numpy==1.26.4")
    [metadata] = customer.site.glob("numpy-*/METADATA")
    metadata.write_text("Metadata-Version: 2.1\nName: numpy\n")
    customer.box.profile(requires=["numpy<2"])
    return job("import numpy")


@fault("import-failed", "No module named 'numpy'")
def a_lost_requirement_that_is_plain_python(customer):
    customer.venv.install("reader", "import numpy", requires=["numpy"])
    return job("import reader")


@fault("missing-symbol", "iJIT_NotifyEvent")
def an_mkl_that_has_dropped_a_symbol(customer):
    customer.install("torch==2.7.1", "mkl")
    needs = [customer.site / "mkl/libmkl_core.so.2"]
    c10 = customer.site / "torch/lib/libc10.so"
    elf.library(c10, needs=needs, calls=["iJIT_NotifyEvent"], rpath="$ORIGIN/../../mkl")
    return TORCH


def package_that_compiles(customer, tool, path):
    """One that needs a file of NVIDIA's wheels as it runs, on a machine without a toolkit."""
    hide_local_cuda(customer.box)
    add_file(
        customer.box, "grid", f"builds = [{{ cuda = '12.4' }}]\nruns = [{{ tool = '{tool}' }}]"
    )
    customer.venv.install("grid", f"open('{customer.site}/nvidia/{path}')")
    return job("import grid")


@fault("missing-jit-tool", "libdevice.10.bc")
def no_libdevice(customer):
    return package_that_compiles(customer, "libdevice", "cuda_nvcc/nvvm/libdevice/libdevice.10.bc")


@fault("missing-jit-tool", "cuda_fp16.h")
def headers_that_their_wheel_has_lost(customer):
    customer.install("nvidia-cuda-runtime-cu12==12.9.79")
    shutil.rmtree(customer.site / "nvidia/cuda_runtime/include")
    return package_that_compiles(customer, "cuda-headers", "cuda_runtime/include/cuda_fp16.h")


@fault("framework-mismatch", "they do not fit")
def bindings_for_another_cuda(customer):
    limit = "[[limits]]\nsame_cuda = 'major'\nother = 'cuda-bindings'\notherwise = 'it raises'"
    add_file(customer.box, "grid", "builds = [{ cuda = '12.4' }]\n" + limit)
    customer.install("cuda-bindings")
    check = "assert version('cuda-bindings') < '13', 'they do not fit'"
    customer.venv.install("grid", f"from importlib.metadata import version\n{check}")
    return job("import grid")


# Builds


@fault("cpu-only-build", "no CUDA")
def a_framework_of_the_users_catalog_for_the_cpu(customer):
    add_file(
        customer.box,
        "spore",
        "distributions = ['spore-gpu', 'spore']\n"
        "cuda = { file = 'spore/version.py', name = 'cuda' }\n"
        "framework = { module = 'core', install = 'spore-gpu' }",
    )
    customer.install("spore", "nvidia-cuda-runtime-cu12==12.6.77")
    return job("import spore; assert spore.cuda, 'no CUDA'")


@fault("missing-library", "another CUDA")
def an_extensions_distribution_for_another_cuda(customer):
    customer.install("torch==2.16.0", "kernels-cu12")
    return job("import kernels")


@fault("missing-symbol", "undefined symbol")
def a_framework_that_an_extension_is_not_built_for(customer):
    customer.install("torch==2.7.1")
    c10 = customer.site / "torch/lib/libc10.so"
    module = python.extension(customer.site / "addon/_C.so", needs=[c10], calls=[NEW_SYMBOL])
    customer.venv.install("addon", "import torch\nfrom . import _C", [module], ["torch==2.10.0"])
    return job("import addon")


@fault("cpu-only-build", "no CUDA")
def pytorch_for_the_cpu(customer):
    customer.install("torch==2.7.1+cpu")
    return TORCH


@fault("cpu-only-build", "on the CPU")
def jax_for_the_cpu(customer):
    customer.install("jax")
    customer.box.env["STANDIN_GPUS"] = 70
    return on_gpu("jax")


@fault("cpu-only-build", "no attribute")
def onnxruntime_for_the_cpu(customer):
    customer.install("onnxruntime")
    return on_gpu("onnxruntime", "onnxruntime.preload_dlls()")


@fault("missing-library", "on the CPU")
def half_of_jaxs_plugin(customer):
    customer.install("jax[cuda12]")
    customer.uninstall("jax-cuda12-plugin")
    return on_gpu("jax")


@fault("framework-mismatch", "different CUDA versions")
def a_companion_for_another_cuda(customer):
    customer.install("torch==2.7.1")
    customer.install("--no-deps", "torchvision==0.29.2")
    return VISION


@fault("framework-mismatch", "libbitsandbytes_cuda126.so")
def an_extension_without_a_build_for_this_cuda(customer):
    customer.install("torch==2.7.1", "bitsandbytes==0.43.0")
    return job("import bitsandbytes")


@fault("framework-mismatch", "cannot import name '_C'")
def a_module_for_another_python(customer):
    customer.install("torch==2.7.1")
    (customer.site / "torch/_C.abi3.so").rename(customer.site / "torch/_C.cpython-36m-x86_64.so")
    return TORCH


@fault("driver-too-old")
def a_build_that_is_too_new_for_the_driver(customer):
    customer.install("torch==2.16.0", "torchvision==0.29.2")
    (customer.box.root / "driver/libcuda.so.1").unlink()
    customer.use_gpu(86, "570.86.10", 12080)
    return VISION


@fault("unsupported-gpu")
def a_build_without_code_for_the_gpu(customer):
    customer.install("torch==2.10.0", "torchvision==0.25.0")
    customer.box.env.update(STANDIN_GPUS=61, CUENV_TORCH_INDEX=None, PIP_NO_INDEX=1)
    customer.box.env["PIP_FIND_LINKS"] = customer.box.env["PIP_INDEX_URL"].removeprefix("file://")
    return VISION


@fault("unsupported-gpu")
def a_cudnn_that_has_dropped_the_gpu(customer):
    customer.install("jax[cuda12]", "nvidia-cudnn-cu12==9.20.0.70")
    customer.box.env["STANDIN_GPUS"] = 70
    return on_gpu("jax")


@fault("missing-framework", "No module named 'torch'")
def no_framework(customer):
    return TORCH


@fault("missing-framework", "No module named 'torchvision'")
def no_companion(customer):
    customer.install("torch==2.7.1")
    return VISION


# Profiles and toolchains


@fault("framework-mismatch")
def a_pin_for_another_cuda(customer):
    customer.install("torch==2.7.1")
    customer.box.env["CUDA_HOME"] = cuda.toolkit(customer.box.root / "kit", "11.8.89", "8.9.7")
    customer.box.profile(cuda="11", cudnn="8")
    return TORCH


@fault("framework-mismatch")
def a_build_for_another_cuda_than_the_locked_one(customer):
    customer.install("torch==2.10.0")
    customer.box.env.update(CUENV_TORCH_INDEX=None, PIP_NO_INDEX=1)
    customer.box.env["PIP_FIND_LINKS"] = customer.box.env["PIP_INDEX_URL"].removeprefix("file://")
    customer.box.profile(cuda="12")
    customer.box.succeed("lock")
    customer.install("torch==2.16.0")
    return TORCH


@fault("toolchain-not-found", "on the CPU")
def no_toolchain(customer):
    customer.install("tensorflow")
    return on_gpu("tensorflow")


def program_for(box, version, *parts, **options):
    """It is linked to the libraries of a toolkit that is gone."""
    kit = cuda.toolkit(box.root / "gone", version)
    needs = [kit / f"lib64/lib{part}.so.{cuda.sonames(version)[part]}" for part in parts]
    program = elf.program(box.project / "app", needs=needs, **options)
    shutil.rmtree(kit)
    return (program,)


@fault("toolchain-not-found", "libcublas.so.12")
def no_toolchain_for_a_program(customer):
    (customer.box.root / "driver/libcuda.so.1").unlink()
    customer.use_gpu(86, "550.54.15", 12040)
    return program_for(customer.box, "12.4.127", "cublas")


@fault("missing-library", "libcublas.so.12")
def a_pin_that_a_program_is_not_built_for(customer):
    box = customer.box
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "11.8.89")
    box.profile(cuda="11", cuda_prefer="12.4")
    return program_for(box, "12.4.127", "cublas")


@fault("missing-compiler")
def wheels_without_a_compiler(customer):
    python.torch(customer.venv, cuda.wheels(customer.site), "12.4")
    compilers.offer_on_conda_forge(customer.box)
    customer.box.profile(compiler=True)
    return ("sh", "-c", "nvcc --version")


@fault("compiler-mismatch")
def an_nvcc_of_another_major(customer):
    box = customer.box
    compilers.offer_on_conda_forge(box)
    box.env["PATH"] += f":{compilers.toolkit(box.root / 'machine', '13.0.96')}/bin"
    box.profile(cuda="12.4")
    box.succeed("install", "--from", "pypi")
    return ("nvcc", "main.cu")


@fault("compiler-mismatch", "unsupported GNU version")
def a_gxx_that_is_too_new(customer):
    box = customer.box
    compilers.offer_on_conda_forge(box)
    box.env["PATH"] += f":{compilers.toolkit(box.root / 'kit', gcc=5)}/bin"
    box.profile(cuda="12.4", compiler=True)
    return ("nvcc", "main.cu")


@fault("damaged-library")
def a_damaged_toolchain_of_the_store(customer):
    box = customer.box
    box.profile(cuda="12.4")
    box.succeed("install")
    [library] = box.home.glob(".local/share/cuenv/toolchains/*/" + CUBLAS)
    library.unlink()
    library.touch()
    return program_for(box, "12.4.127", "cublas")


@fault("unsupported-gpu")
def a_toolkits_cudnn_that_has_dropped_the_gpu(customer):
    customer.install("tensorflow")
    kit = cuda.toolkit(customer.box.root / "kit", "12.4.127", "9.20.0")
    customer.box.env.update(CUDA_HOME=kit, STANDIN_GPUS=70)
    return on_gpu("tensorflow")


@fault("missing-library", "libhelper.so.1")
def a_library_off_the_path(customer):
    helper = elf.library(customer.venv.prefix / "lib/libhelper.so.1")
    module = python.extension(
        customer.site / "solver/_core.so", needs=[helper], code=cuda.fatbin_code("sm_86")
    )
    customer.venv.install("solver", "from . import _core", [module])
    return job("import solver")


@fault("foreign-library")
def a_program_with_a_path_to_another_toolkit(customer):
    box = customer.box
    other = cuda.toolkit(box.root / "other", "12.1.105") / "lib64"
    box.profile(cuda_root=cuda.toolkit(box.root / "kit", "12.4.127"))
    return (elf.program(box.project / "app", needs=[other / "libcudart.so.12"], rpath=other),)


@fault("shadowed-library", is_left_to_user=True)
def a_toolchain_that_only_a_harmful_entry_leads_to(customer):
    box = customer.box
    prefix = miniatures.conda_prefix(box.root / "conda", "12.4.127")
    elf.library(prefix / "lib/libtinfo.so.6")
    box.env["LD_LIBRARY_PATH"] += f":{prefix}/lib"
    box.profile(cuda="12.4")
    return program_for(box, "12.4.127", "cublas")


@fault("lock-drift", is_left_to_user=True)
def a_lock_without_this_profile(customer):
    customer.install("torch==2.7.1")
    customer.box.profile(cuda="12")
    customer.box.write("cuenv.lock", "version = 1\n")
    return TORCH


@fault("static-tls", is_left_to_user=True)
def too_much_static_tls_for_strict_isolation(customer):
    box = customer.box
    kit = cuda.toolkit(box.root / "kit", "12.4.127")
    code = """__attribute__((tls_model("initial-exec"))) __thread char big[60000];
        char* first(void) { return big; }"""
    big = elf.library(box.project / "libbig.so", code=code)
    box.profile(cuda_root=kit, isolation="strict")
    needs = [big, kit / "lib64/libcudart.so.12"]
    return (elf.program(box.project / "app", needs=needs, runpath=box.project),)


# conda


def conda_program(customer):
    """A program that conda installed, on conda's CUDA. Returns the prefix."""
    box = customer.box
    channel = box.root / "channel"
    lib = cuda.toolkit(box.root / "sources", "12.4.127") / "lib64"
    for name, stems in (("cuda-cudart", ["cudart"]), ("libcublas", ["cublas", "cublasLt"])):
        files = {f"lib/lib{stem}.so.12": lib / f"lib{stem}.so.12" for stem in stems}
        conda_package(channel, name, "12.4.127", files)
    for version in ("12", "14"):
        code = f'const char version[] = "{version}";'
        runtime = elf.library(
            lib / "libstdc++.so.6", code=code, defines=["f"], version=f"GLIBCXX_{version}"
        )
        conda_package(channel, "libstdcxx", version, {"lib/libstdc++.so.6": runtime})
    needs = [lib / "libcudart.so.12", lib / "libcublas.so.12", runtime]
    app = elf.program(lib / "app", calls=["f"], needs=needs, rpath="$ORIGIN/../lib")
    conda_package(
        channel, "app", "1", {"bin/app": app}, ["cuda-cudart", "libcublas >=12,<13", "libstdcxx"]
    )
    shutil.rmtree(box.root / "sources")
    box.env["VIRTUAL_ENV"] = None
    return conda_environment(box, channel, "app")


@fault("missing-library", "libcublas.so.12")
def a_lost_file_of_condas(customer):
    (conda_program(customer) / "lib/libcublas.so.12").unlink()
    return ("app",)


@fault("damaged-library", "file too short")
def a_damaged_file_of_condas(customer):
    os.truncate(conda_program(customer) / "lib/libcublas.so.12", 0)
    return ("app",)


@fault("missing-library", "libcublas.so.12")
def an_absent_package_of_condas(customer):
    prefix = conda_program(customer)
    customer.succeed("micromamba", "remove", "--yes", "--force", "--prefix", prefix, "libcublas")
    return ("app",)


@fault("executable-stack")
def a_library_with_an_executable_stack(customer):
    """The program's loader is this machine's, with the release in its banner changed to 2.41."""
    box, prefix = customer.box, conda_program(customer)
    [original] = [path for path in elf.loaded(box.bare("app")) if path.name.startswith("ld-")]
    content = re.sub(rb"(?<=release version )2\.\d\d", b"2.41", original.read_bytes())
    loader = box.write(f"glibc/{original.name}", content, executable=True)
    box.profile(libraries=[elf.library(prefix / "lib/libplugin.so", flags=["-Wl,-z,execstack"])])
    return (elf.program(prefix / "bin/host", flags=[f"-Wl,--dynamic-linker={loader}"]),)


def publish_condas_cuda(channel, folder, build, version, cudnn):
    """A CUDA with this cuDNN and the newest. Returns the libraries to link against."""
    files = cuda.cuda_libraries(lambda _: folder / "lib", version, full_names=False)
    conda_package(channel, "cuda-version", version[:4], in_lib(files.values()))
    depends = [f"cuda-version {version[:2]}.*"]
    for release in dict.fromkeys([cudnn, "9.20.0"]):
        cuda.cudnn(folder / release, release, version[:2], full_names=False)
        conda_package(
            channel, "cudnn", release, in_lib((folder / release).iterdir()), depends, build
        )
    return {**files, "cudnn": folder / cudnn / "libcudnn.so.9"}


def in_lib(paths):
    return {f"lib/{path.name}": path for path in paths}


def conda_pytorch(customer, build):
    """conda's PyTorch in one of its builds, in a prefix that has a Python."""
    box, channel = customer.box, customer.box.root / "channel"
    for name, version, cudnn in (
        ("cpu", None, None),
        ("cuda126", "12.6.77", "9.10.2"),
        ("cuda130", "13.0.88", "9.20.0"),
    ):
        source = python.Installation(box.root / "sources" / name)
        files = publish_condas_cuda(channel, source.prefix, name, version, cudnn) if version else {}
        python.torch(
            source,
            files,
            version and version[:4],
            rpath="$ORIGIN:$ORIGIN/../../../..",
            version="2.10.0",
        )
        source.write("torch-2.10.0.dist-info/INSTALLER", "conda")
        owned = {
            str(path.relative_to(source.prefix)): path
            for path in source.site.rglob("*")
            if path.is_file()
        }
        conda_package(
            channel,
            "pytorch",
            "2.10.0",
            owned,
            [f"cuda-version {version[:4]}.*", "cudnn"] if version else [],
            name,
        )
    shutil.rmtree(box.root / "sources")
    (python.Installation(box.root / "env").prefix / "conda-meta").mkdir()
    box.env["VIRTUAL_ENV"] = None
    conda_environment(box, channel, f"pytorch=2.10.0={build}")
    return TORCH


@fault("cpu-only-build", "no CUDA")
def condas_pytorch_for_the_cpu(customer):
    return conda_pytorch(customer, "cpu")


@fault("unsupported-gpu")
def condas_pytorch_for_a_cuda_that_has_dropped_the_gpu(customer):
    customer.box.env["STANDIN_GPUS"] = 70
    return conda_pytorch(customer, "cuda130")


@fault("unsupported-gpu")
def condas_cudnn_that_has_dropped_the_gpu(customer):
    customer.box.env["STANDIN_GPUS"] = 70
    return conda_pytorch(customer, "cuda126")


@fault("missing-version", "GLIBCXX_14")
def an_old_libstdcxx_of_condas(customer):
    prefix = conda_program(customer)
    customer.succeed("micromamba", "install", "--yes", "--prefix", prefix, "libstdcxx=12")
    return ("app",)
