"""Real virtual environments with tiny frameworks that load their libraries as the real ones do."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from .cuda import distribution, sonames
from .elf import library, link
from .stacks import DEV

PYTHON = Path(sys._base_executable)
_OWN_WHEELS = Path(
    sysconfig.get_config_var("WHEEL_PKG_DIR")
    or Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled")
)
# For a Python that came without pip, scripts/setup has unpacked the distribution's wheel.
BUNDLED_WHEELS = (
    _OWN_WHEELS if any(_OWN_WHEELS.glob("pip-*")) else DEV / "pip/usr/share/python-wheels"
)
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

# What PyTorch does from 2.6 on, once the wheel's runtime has loaded.
TORCH_AFTER_SUCCESS = """
def _preload_cuda_deps(folder, name):
    for found in glob.glob(f"{os.path.dirname(__file__)}/../nvidia/{folder}/lib/{name}"):
        ctypes.CDLL(found)
with open("/proc/self/maps") as maps:
    if "nvidia/cuda_runtime/lib/libcudart.so" in maps.read():
        _preload_cuda_deps("cuda_nvrtc", "libnvrtc.so.*[0-9]")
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

    def activate(self, box):
        box.env.update(VIRTUAL_ENV=self.prefix, PATH=f"{self.prefix}/bin:/usr/bin:/bin")

    def install(self, name, source="", files=(), requires=(), version="1.0", module=None):
        """A distribution of one package, with this `__init__.py`. Returns its record."""
        front = self.write(f"{module or name.replace('-', '_')}/__init__.py", source)
        return distribution(self.site, name, version, [front, *files], requires)

    def uninstall(self, name):
        [record] = self.site.glob(name.replace("-", "_") + "-*.dist-info")
        for row in (record / "RECORD").read_text().splitlines():
            path = self.site / row.split(",")[0]
            path.unlink(missing_ok=True)
            while not any((path := path.parent).iterdir()):
                path.rmdir()
        shutil.rmtree(record)


class Installation(Venv):
    """A Python with a prefix of its own, as conda's has. It has no packages and no headers."""

    def __init__(self, prefix):
        standard = Path(sysconfig.get_path("stdlib"))
        self.prefix = prefix
        self.python = prefix / f"bin/python{VERSION}"
        self.site = prefix / f"lib/python{VERSION}/site-packages"
        self.site.mkdir(parents=True)
        link(prefix / "bin/python", self.python.name)
        shutil.copy(PYTHON, self.python)
        for path in standard.iterdir():
            if path.name != "site-packages":
                link(self.site.parent / path.name, path)
        for path in standard.parent.glob("libpython*"):
            link(prefix / "lib" / path.name, path)

    def activate(self, box):
        box.env.update(VIRTUAL_ENV=None, PATH=f"{self.prefix}/bin:/usr/bin:/bin")


class Job:
    """A command that is run without cuenv first, so that cuenv's verdict has a judge."""

    def __init__(self, box, *command, **variables):
        self.box, self.command, self.variables = box, command, variables

    @classmethod
    def of(cls, box, code, **variables):
        return cls(box, "python", "-c", code, **variables)

    def bare(self):
        return self.box.bare(*self.command, **self.variables)

    def run(self, *flags):
        return self.box.cuenv("run", *flags, "--", *self.command, **self.variables)

    def check(self, *flags):
        return self.box.check(*flags, "--", *self.command, **self.variables)

    def assert_runs(self):
        """It works, and `cuenv run` starts it. Returns the report, which may have warnings."""
        really = self.bare()
        assert really.returncode == 0, really.stderr
        result = self.run()
        assert (result.returncode, result.stdout) == (0, really.stdout), result.stderr
        return self.check()

    def assert_healthy(self):
        """It works, and gets no error and no warning. Returns the report."""
        report = self.assert_runs()
        assert report.codes() == set(), report["findings"]
        return report

    def assert_fails(self, symptom):
        really = self.bare()
        assert really.returncode != 0 and symptom in really.stderr, really

    def assert_refused(self, symptom, code):
        """It fails in this way, and one error says so. Returns that finding."""
        self.assert_fails(symptom)
        findings = self.check()["findings"]
        errors = [each for each in findings if each["severity"] == "error"]
        assert [each["code"] for each in errors] == [code], findings
        assert self.run().returncode == 125
        return errors[0]

    def assert_rescued(self, symptom):
        """It fails in this way by itself, and works under cuenv. Returns what it prints then."""
        self.assert_fails(symptom)
        result = self.run()
        assert (result.returncode, result.stderr) == (0, ""), result.stderr
        return result.stdout


def pip_arguments(finding):
    """What follows `install` in the finding's only command."""
    [command] = [action["argv"] for action in finding["actions"] if action.get("argv")]
    words = command[command.index("install") + 1 :]
    return words[2:] if words[0] == "--python" else words


def extension(path, code="", **options):
    """A compiled module that Python can really import."""
    name = path.name.split(".")[0]
    init = f"""void* PyModuleDef_Init(void*);
        static struct {{ long head[5]; const char* name; long rest[7]; }}
            module = {{{{1}}, "{name}"}};
        void* PyInit_{name}(void) {{ return PyModuleDef_Init(&module); }}"""
    return library(path, code=init + code, **options)


def torch(venv, cuda_files, cuda="12.4", cudnn="9.1", code="", rpath=None, version="2.5.1"):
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
    is_recent = [int(part) for part in version.split(".")[:2]] >= [2, 6]
    venv.write("torch/__init__.py", TORCH + TORCH_AFTER_SUCCESS * is_recent)
    venv.write("torch/version.py", f"__version__ = {version!r}\ncuda: 'str | None' = {cuda!r}\n")
    requires = [f"nvidia-cudnn-cu12=={cudnn}.0.70"] if cuda and cudnn else []
    distribution(venv.site, "torch", version, lib.iterdir(), requires)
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
