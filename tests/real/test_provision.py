"""From an empty home with no root to a locked toolchain, with the real installers."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support import elf
from support.oracles import TRAIN_TENSORFLOW, trained
from support.stacks import NETWORK_SETTINGS, stack


@pytest.mark.skipif(sys.version_info[:2] > (3, 11), reason="TensorFlow 2.13 needs Python 3.11")
@pytest.mark.parametrize("source", ["pypi", "conda"])
def test_init_install_lock_run_and_a_second_home(user, source):
    shutil.copy(TRAIN_TENSORFLOW, user.project)
    user.do("/usr/bin/python3", "-m", "venv", ".venv")
    user.do(
        ".venv/bin/pip", "install", "-q", "--no-compile", "--no-cache-dir", "tensorflow==2.13.*"
    )
    user.env["PIP_NO_CACHE_DIR"] = "1"
    user.succeed("init")
    print(user.succeed("install", "--from", source).stdout)
    user.succeed("lock")
    result = user.succeed("run", "--gpu", "optional", "--", "python", "train.py")
    assert trained(result) and "cuenv:" not in result.stderr
    lock = (user.project / "cuenv.lock").read_text()
    assert "cuda-nvcc-cu11" in lock and "sha256" in lock and "://" not in lock

    shutil.rmtree(user.project / ".venv")
    user.do("find", user.home, "-mindepth", "1", "-delete")
    user.do("/usr/bin/python3", "-m", "venv", user.root / "tmp/pip")
    user.succeed("install", PATH=f"{user.env['PATH']}:{user.root}/tmp/pip/bin")
    user.succeed("lock", "--check")

    [runtime] = user.home.glob(".local/share/cuenv/toolchains/*/**/libcudart.so.11.0")
    other = next(stack("torch-cu11").glob("lib/*/site-packages/nvidia/cuda_runtime/lib/libcudart*"))
    elf.link(runtime, shutil.copy(other, user.root / "tmp"))
    assert (
        "libcudart.so.11.0: locked 11.8.89"
        in user.report("lock", "--check").finding("lock-drift")["message"]
    )


def test_tf24_installs_from_conda_forge(box):
    box.env |= NETWORK_SETTINGS | {"PATH": os.environ["PATH"]}
    box.env["VIRTUAL_ENV"] = stack("tf24")
    print(box.succeed("install", "tf24").stdout)
    result = box.succeed(
        "run", "tf24", "--gpu", "optional", "--", stack("tf24") / "bin/python", TRAIN_TENSORFLOW
    )
    assert trained(result) and "cuenv:" not in result.stderr
    assert box.check("tf24")["cuda"]["version"] == "11.0.221"
    shutil.rmtree(box.home)


@pytest.mark.parametrize(
    ("profile", "source"), [("cuda124", "conda"), ("cuda129", "pypi"), ("cuda130", "pypi")]
)
def test_newer_releases_come_with_ptxas_and_libdevice(box, profile, source):
    box.env |= NETWORK_SETTINGS | {"PATH": os.environ["PATH"]}
    box.write(
        "cuenv.toml",
        f'[profiles.p]\nextends = "{profile}"\nlibraries '
        '= ["libnvJitLink.so"]\ncudnn = ">=9.1,<9.15"\n',
    )
    print(box.succeed("install", "--from", source).stdout)
    root = Path(box.variables()["CUDA_HOME"])
    assert (
        f"release {profile[4:6]}.{profile[6]}" in box.bare(root / "bin/ptxas", "--version").stdout
    )
    assert (root / "nvvm/libdevice/libdevice.10.bc").exists() and box.check().codes() == set()
    shutil.rmtree(box.home)
