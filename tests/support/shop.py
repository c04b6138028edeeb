"""Package sources that hold miniatures under real names and versions, for the real installers."""

import contextlib
import functools
import hashlib
import http.server
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import threading
import zipfile
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from . import cuda, elf, miniatures, python
from .index import make_index
from .sandbox import CUENV
from .stacks import UV

_SCRATCH = tempfile.TemporaryDirectory(prefix="cuenv-shop-")

NEW_SYMBOL = "_ZN3c103NewEv"  # which only PyTorch 2.10 has
OLD_GPUS = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"
NEW_GPUS = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"

# Each PyTorch with its CUDA, its cuDNN, its GPU code and its torchvision, as the real ones are.
TORCHES = {
    "2.7.1": ("12.6.77", "9.5.1", OLD_GPUS, "0.22.1"),
    "2.10.0": ("12.8.90", "9.10.2", "sm_70 " + NEW_GPUS, "0.25.0"),
    "2.16.0": ("13.2.86", "9.28.1", NEW_GPUS, "0.29.2"),
    "2.14.1+cu126": ("12.6.77", "9.10.2", OLD_GPUS, "0.29.2+cu126"),
}


def files_by_record(site):
    """A file that no miniature records goes with the one that has the file nearest to it."""
    owned = {
        record: {site / row.split(",")[0] for row in (record / "RECORD").read_text().splitlines()}
        for record in site.glob("*.dist-info")
    }
    recorded = [(path, record) for record, paths in owned.items() for path in paths]
    for path in site.rglob("*"):
        if path.is_file() and path.parent not in owned and path not in dict(recorded):
            nearest = max(recorded, key=lambda each: len(os.path.commonpath([each[0], path])))
            owned[nearest[1]].add(path)
    return owned


def publish(folder, make, *names):
    """Makes wheels of the named distributions that `make` puts in an environment, or of all."""
    folder.mkdir(parents=True, exist_ok=True)
    venv = python.Venv(Path(tempfile.mkdtemp(dir=_SCRATCH.name)))
    make(venv)
    for record, paths in files_by_record(venv.site).items():
        if names and canonicalize_name(record.name.split("-")[0]) not in names:
            continue
        tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        (record / "WHEEL").write_text(tags)
        paths = sorted({*paths, record / "WHEEL", record / "METADATA"})
        rows = [f"{path.relative_to(venv.site)},,{path.stat().st_size}\n" for path in paths]
        with zipfile.ZipFile(folder / f"{record.stem}-py3-none-any.whl", "w") as wheel:
            for path in paths:
                wheel.write(path, path.relative_to(venv.site))
            wheel.writestr(f"{record.name}/RECORD", "".join(rows) + f"{record.name}/RECORD,,\n")


def set_requirements(venv, name, requires):
    [metadata] = venv.site.glob(name.replace("-", "_") + "-*.dist-info/METADATA")
    lines = [line for line in metadata.read_text().splitlines() if line and "Requires" not in line]
    extras = {each.split("'")[1] for each in requires if "extra ==" in each}
    lines += [f"Provides-Extra: {each}" for each in extras]
    metadata.write_text("\n".join([*lines, *(f"Requires-Dist: {each}" for each in requires), ""]))


def nvidia_wheels(venv):
    records = (each.stem.split("-") for each in sorted(venv.site.glob("nvidia_*.dist-info")))
    return [f"{canonicalize_name(name)}=={version}" for name, version in records]


def make_torch(venv, version):
    cuda_version, cudnn, gpus, vision = TORCHES[version]
    release = cuda_version.rsplit(".", 1)[0]
    files = cuda.wheels(venv.site, cuda_version, cudnn)
    python.torch(venv, files, release, code=cuda.fatbin_code(gpus), version=version)
    if version == "2.10.0":
        elf.library(venv.site / "torch/lib/libc10.so", defines=[NEW_SYMBOL])
    set_requirements(venv, "torch", nvidia_wheels(venv))
    miniatures.domain_library(venv, "torchvision", vision.split("+")[0], release)
    [record] = venv.site.glob("torchvision-*")
    shutil.rmtree(record)
    needed = "torch>=2.14.0" if vision.startswith("0.29") else f"torch=={version}"
    cuda.distribution(
        venv.site, "torchvision", vision, (venv.site / "torchvision").iterdir(), [needed]
    )


def make_jax(venv):
    miniatures.wheels(venv, "12.9.79", "9.8.0")
    miniatures.jax(venv)
    libraries = [
        each.replace("==", ">=") + "; extra == 'with-cuda'" for each in nvidia_wheels(venv)
    ]
    set_requirements(venv, "jax-cuda12-plugin", ["jax-cuda12-pjrt==0.10.2", *libraries])
    plugin = "jax-cuda12-plugin[with-cuda]==0.10.2; extra == 'cuda12'"
    set_requirements(venv, "jax", ["jaxlib==0.10.2", plugin])


def make_onnxruntime(venv):
    miniatures.onnxruntime(venv, "12.9")
    parts = ("cublas", "curand", "cufft", "cuda-runtime", "cuda-nvrtc")
    requires = [f"nvidia-{part}-cu12; extra == 'cuda'" for part in parts]
    set_requirements(
        venv, "onnxruntime-gpu", [*requires, "nvidia-cudnn-cu12~=9.0; extra == 'cudnn'"]
    )


def make_onnxruntime_for_cpu(venv):
    python.onnxruntime_for_cpu(venv)
    [record] = venv.site.glob("onnxruntime-*")
    shutil.rmtree(record)
    [module] = venv.site.rglob("*.so")
    module.write_bytes(module.read_bytes() + bytes(8))  # the two builds differ in size
    cuda.distribution(venv.site, "onnxruntime", "1.21.0", [module])


def make_spore(venv, name="spore", cuda_version=None):
    """A framework that only a user's catalog file knows."""
    core = python.extension(venv.site / "spore/core.so")
    facts = venv.write("spore/version.py", f"cuda = {cuda_version!r}\n")
    venv.install(
        name, "from . import core\nfrom .version import cuda", [core, facts], module="spore"
    )


def make_nccl(venv, version):
    code = f'const char nccl_build[] = "{version}";'
    path = elf.library(venv.site / "nvidia/nccl/lib/libnccl.so.2", code=code)
    cuda.distribution(venv.site, "nvidia-nccl-cu12", version, [path])


def make_kernels(venv, major):
    """An extension of PyTorch with a distribution for each CUDA."""
    needs = miniatures.to_link_against(venv, ["libc10.so", f"libcublas.so.{major}"])
    module = python.extension(
        venv.site / "kernels/_C.so", needs=needs, calls=["_ZN3c105Error4whatEv"]
    )
    source = f"import torch.version\nassert torch.version.cuda[:2] == '{major}', 'another CUDA'"
    venv.install(f"kernels-cu{major}", source, [module], ["torch"], module="kernels")


def make_mkl(venv, version):
    defines = ["iJIT_NotifyEvent"] * (version < "2024.1")
    path = elf.library(venv.site / "mkl/libmkl_core.so.2", defines=defines)
    cuda.distribution(venv.site, "mkl", version, [path])


def make_small_packages(venv):
    make_spore(venv, "spore-gpu", "12.6")
    make_nccl(venv, "2.23.4")
    make_kernels(venv, 13)
    make_mkl(venv, "2025.0.0")
    venv.install("cuda-bindings", version="13.0.1")


def make_old_small_packages(venv):
    make_spore(venv)
    make_nccl(venv, "2.21.5")
    make_kernels(venv, 12)
    make_mkl(venv, "2024.0.0")
    venv.install("cuda-bindings", version="12.9.4")


def as_simple_index(folder):
    """Lays a folder of wheels out as an index is, with a page for each project."""
    for wheel in list(folder.glob("*.whl")):
        page = folder / canonicalize_name(wheel.name.split("-")[0]) / "index.html"
        page.parent.mkdir(exist_ok=True)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        link = wheel.name.replace("+", "%2B")
        with page.open("a") as text:
            text.write(f'<a href="../{link}#sha256={digest}">{wheel.name}</a>\n')


@functools.cache
def shop():
    """A folder with `pypi`, and with `whl/cu126` and `whl/cpu` as PyTorch's own index has them."""
    root = Path(tempfile.mkdtemp(dir=_SCRATCH.name))
    pypi = root / "pypi"
    publish(pypi, make_jax)
    for version in TORCHES:
        make = functools.partial(make_torch, version=version)
        if "+" in version:
            publish(root / "whl/cu126", make, "torch", "torchvision")
        else:
            publish(pypi, make)
    publish(root / "whl/cpu", lambda venv: python.torch(venv, {}, None, version="2.7.1+cpu"))
    publish(pypi, lambda venv: miniatures.wheels(venv, "12.1.105", "9.1.0"))
    publish(pypi, lambda venv: cuda.wheels(venv.site, "12.9.79", "9.20.0"), "nvidia-cudnn-cu12")
    publish(pypi, lambda venv: python.tensorflow(venv, "2.18.0", "12.4", 9))
    publish(pypi, make_onnxruntime)
    publish(pypi, make_onnxruntime_for_cpu)
    for version in ("12.9", "13.0"):
        publish(pypi, functools.partial(miniatures.cupy, version="13.6.0", cuda_version=version))
    for version, tags in (("0.45.5", [124, 126]), ("0.43.0", [118, 121]), ("0.45.0", [124, 126])):
        publish(pypi, functools.partial(miniatures.bitsandbytes, version=version, tags=tags))
    for version in ("1.26.4", "2.3.0"):
        publish(pypi, lambda venv, version=version: venv.install("numpy", version=version))
    publish(pypi, lambda venv: venv.install("server", requires=["torch==2.16.0"]))
    for make in (make_small_packages, make_old_small_packages):
        publish(pypi, make)
    toolchain = make_index(Path(tempfile.mkdtemp(dir=_SCRATCH.name)))
    for wheel in toolchain.glob("*.whl"):
        shutil.copy(wheel, pypi)
    # The cuDNN that the catalog names for an old GPU.
    publish(pypi, make_last_cudnn_for_volta, "nvidia-cudnn-cu12")
    for folder in (pypi, *root.glob("whl/*")):
        as_simple_index(folder)
    return root


def make_last_cudnn_for_volta(venv):
    directory = venv.site / "nvidia/cudnn/lib"
    cuda.cudnn(directory, "9.10.2", 12, full_names=False)
    cuda.distribution(venv.site, "nvidia-cudnn-cu12", "9.10.2.21", directory.iterdir())


@contextlib.contextmanager
def served(folder, intercept=lambda request: False):
    """Serves a folder on loopback, but for the requests that `intercept` takes. Yields its URL."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not intercept(self):
                super().do_GET()

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Customer:
    """A sandbox with an active environment that a real installer fills from the shop."""

    def __init__(self, box, installer="uv", prefix=None):
        self.box, self.installer = box, installer
        self.venv = python.Venv(prefix or box.root / "venv")
        self.site = self.venv.site
        self.venv.activate(box)
        for program in (CUENV, *([UV] if installer == "uv" else [])):
            elf.link(box.root / "tools" / Path(program).name, program)
        box.env["PATH"] += f":{box.root}/tools"
        box.env["PYTHONDONTWRITEBYTECODE"] = 1
        box.env["CUENV_TORCH_INDEX"] = shop() / "whl"
        box.env["PIP_INDEX_URL"] = (shop() / "pypi").as_uri()
        if installer == "pip":
            [wheel] = python.BUNDLED_WHEELS.glob("pip-*.whl")
            self.succeed(UV, "pip", "install", "--no-index", wheel)

    def succeed(self, *command, **variables):
        result = self.box.bare(*command, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def _pip(self, *arguments):
        tool = ("uv", "pip") if self.installer == "uv" else ("python", "-m", "pip")
        return self.succeed(*tool, *arguments)

    def install(self, *arguments):
        folders = (
            [shop() / "pypi", *shop().glob("whl/*")]
            if "+" in "".join(arguments)
            else [shop() / "pypi"]
        )
        self._pip(
            "install", "--no-index", *(f"--find-links={each}" for each in folders), *arguments
        )

    def uninstall(self, *names):
        self._pip("uninstall", *(["-y"] if self.installer == "pip" else []), *names)

    def packages(self):
        records = (each.stem.split("-") for each in self.site.glob("*.dist-info"))
        return {canonicalize_name(name): version for name, version in records}

    def use_gpu(self, capability, driver, cuda_version):
        self.box.add_driver(driver)
        self.box.env.update(STANDIN_GPUS=capability, STANDIN_CUDA=cuda_version)

    def fix(self, *arguments, **variables):
        return self.box.report("fix", "--yes", *arguments, **variables)


def contents_of(*roots):
    """Every path below the roots, with a file's bytes or a link's target."""
    found = {}
    for path in (path for root in roots for path in root.rglob("*") if path.name != ".lock"):
        is_file = path.is_file() and not path.is_symlink()
        found[path] = path.read_bytes() if is_file else path.is_symlink() and path.readlink()
    return found


def conda_package(channel, name, version, files, depends=(), build="0"):
    """Adds a package to a channel in a folder. `files` maps each path in a prefix to its source."""
    index = dict(name=name, version=version, build=build, build_number=0, depends=list(depends))
    index["subdir"] = "noarch"
    archive = channel / f"noarch/{name}-{version}-{build}.tar.bz2"
    archive.parent.mkdir(parents=True, exist_ok=True)
    paths = [
        dict(
            _path=path,
            path_type="hardlink",
            size_in_bytes=source.stat().st_size,
            sha256=hashlib.sha256(source.read_bytes()).hexdigest(),
        )
        for path, source in files.items()
    ]
    with tarfile.open(archive, "w:bz2", dereference=True) as tar:
        for path, source in files.items():
            tar.add(source, path)
        for path, fields in (("index", index), ("paths", dict(paths=paths, paths_version=1))):
            member = tarfile.TarInfo(f"info/{path}.json")
            member.size = len(content := json.dumps(fields).encode())
            tar.addfile(member, io.BytesIO(content))
    listing = archive.with_name("repodata.json")
    packages = json.loads(listing.read_text())["packages"] if listing.exists() else {}
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    packages[archive.name] = dict(index, sha256=digest, size=archive.stat().st_size)
    listing.write_text(json.dumps(dict(info=dict(subdir="noarch"), packages=packages)))


def conda_environment(box, channel, *packages):
    """Has the real micromamba make an environment from that channel alone, and activates it."""
    if not shutil.which("micromamba"):
        pytest.skip("there is no micromamba on PATH")
    prefix = box.root / "env"
    (box.home / ".condarc").write_text(f"channels: [{channel.as_uri()}]\n")
    micromamba = elf.link(box.root / "tools/micromamba", shutil.which("micromamba"))
    elf.link(box.root / "tools/cuenv", CUENV)
    box.env.update(PATH=f"{prefix}/bin:/usr/bin:/bin:{micromamba.parent}", CONDA_PREFIX=prefix)
    create = [
        micromamba,
        "install" if prefix.exists() else "create",
        "--yes",
        "--prefix",
        prefix,
        *packages,
    ]
    subprocess.run(create, env=box.environment(CONDA_PREFIX=None), check=True, capture_output=True)
    return prefix
