"""Real CUDA toolkits and Python GPU stacks, installed once outside the checkout.

`python stacks.py NAME...` installs them ahead of a test run.
"""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
DEV = Path(os.environ.get("CUENV_DEV_DIR") or CACHE / "cuenv-dev")
ROOT = DEV / "stacks"
UV = str(Path(sys.executable).with_name("uv"))

# What an installer in a sandbox needs to reach the mirrors that this machine uses.
NETWORK_SETTINGS = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(
        ("PIP_", "UV_", "CONDA_", "SSL_", "CURL_", "REQUESTS_", "HTTP", "NO_PROXY")
    )
}

CONDA = {
    "cuda118": ["cudatoolkit=11.8", "cudnn=8.9"],
    "cuda110": ["cudatoolkit=11.0", "cudnn=8.0"],
    "cuda92": ["cudatoolkit=9.2", "cudnn=7"],
    "cuda121": ["cuda-version=12.1", "cuda-cudart=12.1", "libcublas=12.1", "libnvjitlink=12.1"],
    "cuda129": ["cuda-version=12.9", "cuda-cudart", "libcublas", "libcusparse", "cuda-nvrtc"],
    "compat": ["cuda-compat=12.9", "cuda-driver-dev_linux-64=12.9"],
    "compat13": ["cuda-compat=13.2"],
    "cuda100": ["cudatoolkit=10.0", "cudnn=7"],
    "python3.6": ["python=3.6", "pip"],
    "conda-tf": ["python=3.11", "tensorflow=2.14.0=cuda118*", "numpy<2"],
    "conda-torch": ["python=3.13", "pytorch=2.10.0=cuda129*"],
    "llama.cpp": ["llama.cpp=7880=cuda129*"],
    **{f"glibc{each}": [f"sysroot_linux-64={each}"] for each in ("2.17", "2.28", "2.39")},
    **{f"sanitizer{each}": [f"cuda-sanitizer-api={each}"] for each in ("12.2", "12.9")},
    "profilers": ["--no-deps", "nsight-compute=2025.2", "cuda-nvprof=12.9", "cuda-cupti=12.9"],
    "managers": ["pixi", "conda"],
    "ffmpeg": ["ffmpeg=6"],
    "conda-scipy": ["python=3.11", "scipy=1.17.1"],
    "python3.8": ["python=3.8"],
    "python3.10": ["python=3.10"],
    "python3.11": ["python=3.11"],
    "python3.12": ["python=3.12"],
}

PYPI = {
    "bare-3.10": ("3.10", ["packaging"]),
    "bare-3.11": ("3.11", ["packaging"]),
    "tf18": ("3.6", ["tensorflow-gpu==1.8.0", "protobuf<3.20", "grpcio<1.40"]),
    "tf115": ("3.6", ["tensorflow-gpu==1.15.5", "protobuf<3.20", "grpcio<1.40"]),
    "tf213": ("3.11", ["tensorflow==2.13.*"]),
    "tf24": ("3.8", ["tensorflow==2.4.*", "protobuf<3.21"]),
    "tf-new": ("3.12", ["tensorflow[and-cuda]==2.22.*", "numpy<2.6"]),
    "torch-cu11": ("3.11", ["torch==2.0.1", "numpy<2"]),
    "torch-cu12": ("3.11", ["torch==2.5.1", "numpy", "bitsandbytes==0.49.2"]),
    "torch-cu13": ("3.11", ["torch==2.16.0", "numpy"]),
    "vision-2.0": ("3.11", ["torch==2.0.1", "torchvision==0.15.2", "torchaudio==2.0.2", "numpy<2"]),
    "vision-2.6": ("3.11", ["torch==2.6.0", "torchvision==0.21.0", "torchaudio==2.6.0"]),
    "vision-2.14": ("3.11", ["torch==2.14.0", "torchvision==0.29.2", "torchaudio==2.11.1"]),
    "vision-2.16": ("3.11", ["torch==2.16.0", "torchvision==0.29.2", "torchaudio==2.11.1"]),
    "vllm": ("3.11", ["vllm==0.35.0"]),
    "transformers": (
        "3.11",
        ["torch==2.16.0", "transformers==5.27.1", "accelerate==1.16.0", "bitsandbytes==0.50.2"],
    ),
    "jax": ("3.11", ["jax[cuda12]==0.10.2"]),
    "cupy": ("3.11", ["cupy-cuda12x[ctk]==14.3.0"]),
    "onnxruntime": ("3.11", ["onnxruntime-gpu[cuda,cudnn]==1.32.0", "onnx"]),
    "onnxruntime-genai": (
        "3.11",
        ["onnxruntime-gpu[cuda,cudnn]==1.32.0", "onnxruntime-genai-cuda==0.18.0"],
    ),
    "ctranslate2": ("3.11", ["ctranslate2==4.9.4", "nvidia-cublas-cu12"]),
    "torch-2.2": ("3.11", ["torch==2.2.2", "numpy<2"]),
    "training": (
        "3.11",
        ["torch==2.14.0", "xformers==0.0.36", "deepspeed==0.20.3", "bitsandbytes==0.50.2"],
    ),
    "cupy-13.3": (
        "3.11",
        [
            "cupy-cuda12x==13.3.0",
            "cuda-toolkit[cudart,nvrtc,nvjitlink,cublas,cufft,curand,cusolver,cusparse]==12.4.1",
        ],
    ),
    "numba": ("3.11", ["numba-cuda[cu13]==0.30.4"]),
    "cuda-python": ("3.11", ["cuda-python[all]==13.5.1"]),
    "rapids": ("3.11", ["cudf-cu13==26.10.2", "cuml-cu13==26.10.0"]),
    "faiss": ("3.11", ["faiss-gpu-cu12==1.14.1.post1"]),
    "xgboost": ("3.11", ["xgboost==3.2.0"]),
    "paddle": ("3.11", ["paddlepaddle-gpu==2.6.2", "setuptools"]),
    "poetry": ("3.11", ["poetry"]),
    "warp": ("3.11", ["warp-lang==1.20.1"]),
    "tensorrt": ("3.11", ["tensorrt-lean-cu13==11.4.0.106"]),
    # Transformer Engine opens cuRAND, which neither it nor this PyTorch requires.
    "transformer-engine-core": (
        "3.11",
        [
            "torch==2.16.0",
            "numpy",
            "transformer-engine[core-cu13]==2.21.0",
            "nvidia-curand==10.4.5.76",
        ],
    ),
    # This Triton imports setuptools, and this bitsandbytes packaging, without requiring it.
    "extensions-2.6": (
        "3.11",
        [
            "torch==2.6.0",
            "torchvision==0.21.0",
            "torchaudio==2.6.0",
            "xformers==0.0.29.post3",
            "bitsandbytes==0.47.0",
            "setuptools",
            "packaging",
        ],
    ),
}


def uv(*arguments, check=True, **options):
    """Runs uv with the cache that the stacks share their files with."""
    env = dict(os.environ, UV_CACHE_DIR=str(ROOT / ".uv"))
    return subprocess.run([UV, *arguments], env=env, check=check, **options)


def base_python(version):
    """The distribution's Python of that version, else conda-forge's."""
    system = Path(f"/usr/bin/python{version}")
    return system if system.exists() else stack(f"python{version}") / "bin/python"


def install(name, prefix):
    if name in CONDA:
        # conda's solver offers CUDA builds only where it sees a driver.
        env = dict(os.environ, CONDA_OVERRIDE_CUDA="12.9", MAMBA_ROOT_PREFIX=str(ROOT / ".mamba"))
        env["HOME"] = str(ROOT / ".mamba")  # keeps the prefix out of the user's environment list
        create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "-p", prefix, *CONDA[name]], env=env, check=True)
        clean = ["micromamba", "clean", "-qy", "--tarballs"]
        subprocess.run(clean, env=env, check=True, stdout=subprocess.DEVNULL)
    elif PYPI[name][0] == "3.6":  # older than uv supports
        subprocess.run([base_python("3.6"), "-m", "venv", prefix], check=True)
        pip = [prefix / "bin/python", "-m", "pip", "install", "-q", "--no-cache-dir"]
        subprocess.run([*pip, "--upgrade", "pip"], check=True)
        subprocess.run([*pip, *PYPI[name][1]], check=True)
    else:
        version, packages = PYPI[name]
        uv("venv", "-q", "-p", base_python(version), prefix)
        uv("pip", "install", "-q", "-p", prefix, *packages)


def stack(name):
    """The prefix of the named stack, installed if this is its first use."""
    prefix = ROOT / name
    done = ROOT / f".{name}.done"
    wanted = repr(CONDA.get(name) or PYPI[name])
    ROOT.mkdir(parents=True, exist_ok=True)
    with open(ROOT / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix.exists() and done.exists() and done.read_text() == wanted):
            shutil.rmtree(prefix, ignore_errors=True)
            install(name, prefix)
            done.write_text(wanted)
    return prefix


def release(requirement):
    """The prefix of a stack that holds this one wheel, without what it requires."""
    name = f"only-{requirement.replace('==', '-')}"
    PYPI[name] = ("3.11", ["--no-deps", requirement])
    return stack(name)


@contextlib.contextmanager
def copy_of(prefix):
    """A stack as hard links. Its files may be removed or replaced, but never written to."""
    with tempfile.TemporaryDirectory(dir=ROOT, prefix=".copy-") as directory:
        subprocess.run(["cp", "-al", prefix, directory], check=True)
        yield Path(directory) / prefix.name


if __name__ == "__main__":
    for each in sys.argv[1:]:
        print(stack(each), flush=True)
