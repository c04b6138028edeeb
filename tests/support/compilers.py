"""Stand-ins for nvcc and g++, and a conda channel that has them under their real names."""

import shutil

import pytest
import tomli

from . import cuda, elf
from .sandbox import SOURCE
from .shop import conda_package

HEADERS = "cuda.h cuda_runtime.h cublas_v2.h cufft.h curand.h cusolverDn.h cusparse.h".split()

HOST_CONFIG = """
#error -- unsupported GNU version! gcc versions later than {gcc} are not supported!
#error -- unsupported clang version! clang version must be less than 18 and greater than 3.2 .
"""

# As the real one does, it asks the gcc on PATH to compile, and refuses one that is too new.
NVCC = """#!/bin/sh
echo "Cuda compilation tools, release {release}, V{version}"
[ "$1" = --version ] && exit
[ "$(gcc -dumpversion)" -le {gcc} ] || {{ echo "unsupported GNU version" >&2; exit 1; }}
echo "with GCC $(gcc -dumpversion)"
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def add_compiler(root, version, gcc=99, target="."):
    """What a toolkit has beyond its libraries. `target` is the folder of include/ and lib/."""
    cuda.tools(root, version, ("ptxas", "cuobjdump"))
    release = version.rsplit(".", 1)[0]
    script(root / "bin/nvcc", NVCC.format(release=release, version=version, gcc=gcc))
    include = root / target / "include"
    (include / "crt").mkdir(parents=True, exist_ok=True)
    (include / "crt/host_config.h").write_text(HOST_CONFIG.format(gcc=gcc))
    for name in HEADERS:
        (include / name).write_text(f"// {version}\n")
    lib = root / ("lib64" if (root / "lib64").exists() else f"{target}/lib")
    lib.mkdir(exist_ok=True)
    (lib / "libcudart_static.a").write_text("!<arch>\n")
    return root


def toolkit(root, version="12.4.127", gcc=99, **options):
    """A whole one, in NVIDIA's layout."""
    add_compiler(cuda.toolkit(root, version, **options), version, gcc)
    for part, suffix in cuda.sonames(version).items():
        elf.link(root / f"lib64/lib{part}.so", f"lib{part}.so.{suffix}")
    return root


def gcc(prefix, major, name="{}"):
    """A GCC in a prefix of its own. Returns its bin/."""
    script(prefix / f"libexec/gcc/x86_64-linux-gnu/{major}.1.0/cc1", "")
    for program in ("gcc", "g++"):
        script(prefix / "bin" / name.format(program), f"#!/bin/sh\necho {major}\n")
    return prefix / "bin"


def files_in(root):
    return {str(each.relative_to(root)): each for each in root.rglob("*") if each.is_file()}


def offer_on_conda_forge(box, newest_gcc=99):
    """Gives the real micromamba a conda-forge of the sandbox's own, with CUDA 12.4 and GCC 5."""
    if not shutil.which("micromamba"):
        pytest.skip("there is no micromamba on PATH")
    elf.link(box.root / "conda-tools/micromamba", shutil.which("micromamba"))
    box.env["PATH"] += f":{box.root}/conda-tools"
    (box.home / ".condarc").write_text(f"channel_alias: {(box.root / 'mirror').as_uri()}\n")
    channel, parts = box.root / "mirror/conda-forge", box.root / "parts"
    target = "targets/x86_64-linux"
    cuda.cuda_libraries(lambda _: parts / "cudart" / target / "lib", "12.4.127")
    add_compiler(parts / "nvcc", "12.4.131", newest_gcc, target)
    gcc(parts / "gcc", 5, "x86_64-conda-linux-gnu-{}")
    headers = {path: file for path, file in files_in(parts / "nvcc").items() if target in path}
    tools = {path: file for path, file in files_in(parts / "nvcc").items() if path not in headers}
    conda_package(channel, "cuda-cudart", "12.4.127", files_in(parts / "cudart"))
    conda_package(channel, "cuda-nvcc-tools", "12.4.131", tools)
    conda_package(channel, "cuda-nvcc-impl", "12.4.131", headers, ["cuda-nvcc-tools"])
    conda_package(channel, "gxx_impl_linux-64", "5.1.0", files_in(parts / "gcc"))
    conda_package(channel, "sysroot_linux-64", "2.17", {})
    libraries = tomli.loads((SOURCE / "catalog/libraries.toml").read_text())["component"]
    building = tomli.loads((SOURCE / "catalog/compiler.toml").read_text())["conda"]
    names = {each["conda"] for each in libraries} | {*building["packages"], *building["libraries"]}
    for name in {*names, "cuda-version"} - {"cuda-cudart", "cuda-nvcc-impl"}:
        conda_package(channel, name, "12.4.127", {})
