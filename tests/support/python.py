"""Real virtual environments with tiny frameworks that load their libraries as the real ones do."""

import subprocess
import sys
from pathlib import Path

from .cuda import distribution, sonames
from .elf import library

PYTHON = Path(sys._base_executable)
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

TORCH = """
import ctypes, glob, os, sys
def _preload_cuda_deps():
    wanted = [("cublas", "libcublas.so.*[0-9]"), ("cuda_runtime", "libcudart.so.*[0-9]")]
    for folder, name in wanted:
        found = [f for entry in sys.path for f in glob.glob(f"{entry}/nvidia/{folder}/lib/{name}")]
        ctypes.CDLL(found[0])
path = os.path.join(os.path.dirname(__file__), "lib/libtorch_global_deps.so")
try:
    ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)
except OSError:
    _preload_cuda_deps()
    ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)
from . import _C
def cudnn_version():
    packed = ctypes.CDLL("libcudnn.so.9").cudnnGetVersion()
    return packed >> 16, packed >> 8 & 255
"""

TENSORFLOW = """
import ctypes, os
from .python import _pywrap_tensorflow_internal
_opener = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtensorflow_framework.so.2"))
def device():
    return "GPU" if all(_opener.tf_open(name.encode()) for name in NAMES) else "CPU"
def cudnn_version():
    packed = ctypes.CDLL(NAMES[-1]).cudnnGetVersion()
    return packed >> 16, packed >> 8 & 255
"""


class Venv:
    def __init__(self, prefix, *flags, base=PYTHON):
        subprocess.run([base, "-m", "venv", "--without-pip", *flags, prefix], check=True)
        self.prefix = prefix
        self.python = prefix / "bin/python"
        self.site = next(prefix.glob("lib/python*/site-packages"))

    def write(self, name, text):
        path = self.site / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def script(self, name, text):
        path = self.prefix / "bin" / name
        path.write_text(f"#!{self.python}\n{text}\n")
        path.chmod(0o755)
        return path


def extension(path, code="", **options):
    """A compiled module that Python can really import."""
    name = path.name.split(".")[0]
    init = f"""void* PyModuleDef_Init(void*);
        static struct {{ long head[5]; const char* name; long rest[7]; }}
            module = {{{{1}}, "{name}"}};
        void* PyInit_{name}(void) {{ return PyModuleDef_Init(&module); }}"""
    return library(path, code=init + code, **options)


def torch(venv, cuda_files, cuda="12.4", cudnn="9.1", code="", rpath=None):
    """A pip PyTorch: linked to `cuda_files`, with an RPATH to NVIDIA's wheels."""
    lib = venv.site / "torch/lib"
    folders = ("cuda_runtime", "cublas", "cusparse", "cudnn", "cu13")
    rpath = rpath or ":".join(["$ORIGIN", *(f"$ORIGIN/../../nvidia/{f}/lib" for f in folders)])

    def needs(*parts):
        return [cuda_files[part] for part in parts if part in cuda_files]

    core = library(lib / "libc10.so", defines=["_ZN3c105Error4whatEv"])
    library(lib / "libtorch_global_deps.so", needs=needs("cudart"), rpath=rpath)
    linked = [core, *needs("cudart", "cublas", "cusparse", "cudnn")]
    main = library(lib / "libtorch_cuda.so", needs=linked, rpath=rpath, code=code)
    extension(venv.site / "torch/_C.abi3.so", needs=[main], rpath="$ORIGIN/lib")
    venv.write("torch/__init__.py", TORCH)
    venv.write("torch/version.py", f"__version__ = '2.5.1'\ncuda: 'str | None' = {cuda!r}\n")
    requires = [f"nvidia-cudnn-cu12=={cudnn}.0.70"] if cuda and cudnn else []
    distribution(venv.site, "torch", "2.5.1", lib.iterdir(), requires)
    return venv.site / "torch"


def tensorflow(venv, version="2.13.1", cuda="11.8", cudnn=8):
    """A pip TensorFlow, which opens CUDA by name and uses the CPU if that fails."""
    package = venv.site / "tensorflow"
    opener = "#include <dlfcn.h>\nint tf_open(char* name) { return !!dlopen(name, RTLD_LAZY); }"
    core = library(package / "libtensorflow_framework.so.2", code=opener, runpath="$ORIGIN")
    module = package / "python/_pywrap_tensorflow_internal.so"
    extension(module, needs=[core], runpath="$ORIGIN/..")
    names = [f"lib{part}.so.{suffix}" for part, suffix in sonames(cuda or "11.8").items()]
    names = [name for name in names if "JitLink" not in name] + [f"libcudnn.so.{cudnn}"]
    venv.write("tensorflow/__init__.py", f"NAMES = {names}\n{TENSORFLOW}")
    built = [("cuda_version", cuda), ("cudnn_version", str(cudnn))] if cuda else []
    info = f"build_info = collections.OrderedDict({[*built, ('is_cuda_build', bool(cuda))]})\n"
    venv.write("tensorflow/python/platform/build_info.py", info)
    distribution(venv.site, "tensorflow", version, [core, module])
    return package


def onnxruntime_for_cpu(venv):
    """The ONNX Runtime that many packages bring along, which has no CUDA provider."""
    module = extension(venv.site / "onnxruntime/capi/onnxruntime_pybind11_state.so")
    venv.write("onnxruntime/__init__.py", "from .capi import onnxruntime_pybind11_state")
    distribution(venv.site, "onnxruntime", "1.32.0", [module])
