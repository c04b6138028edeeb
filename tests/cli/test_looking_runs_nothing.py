"""In a stranger's clone, a command that only looks runs none of its code."""

import io
import shutil
import tarfile

import pexpect
import pytest

from support import cuda, elf, python
from support.index import make_index
from support.sandbox import CUENV
from support.shop import Customer
from support.workshop import Workshop

LOOKING = [
    *("doctor", "doctor --json", "doctor --markdown", "check", "list", "env", "lock --check"),
    *("fix", "fix --dry-run", "fix --dry-run --yes", "fix --dry-run python train.py", "fix --undo"),
    *("install --dry-run", "install", "lock", "ide python", "hook bash --prompt", "init", "clean"),
]


class Clone:
    """Whatever code of its own runs, it leaves `trace`."""

    def __init__(self, box):
        self.box, self.trace = box, box.root / "has-run"
        self.c = f'__attribute__((constructor)) static void f() {{ creat("{self.trace}", 0600); }}'
        self.python = f"import os; os.close(os.open('{self.trace}', os.O_CREAT))\n"
        box.write("train.py", "import torch")

    def library(self, name):
        return elf.library(self.box.project / name, code=self.c)

    def with_wheels(self, site):
        cuda.wheels(site)
        elf.library(site / "nvidia/cublas/lib/libcublas.so.12", code=self.c)

    def with_environment(self, name=".venv"):
        venv = python.Venv(self.box.project / name)
        python.torch(venv, cuda.wheels(venv.site))
        self.with_wheels(venv.site)
        return venv


def a_driver_on_its_library_path(clone):
    clone.library("lib/libcuda.so.1")
    clone.box.profile(library_path=["lib"])


def a_preloaded_library(clone):
    clone.box.profile(cuda="11.8", env={"LD_PRELOAD": clone.library("lib/libx.so")})


def a_toolkit(clone):
    kit = cuda.toolkit(clone.box.project / "kit", "12.4.127")
    elf.library((kit / "lib64/libcublas.so.12").resolve(), "libcublas.so.12", code=clone.c)
    clone.box.profile(cuda_root="kit")


def an_environment_and_no_profile(clone):
    clone.with_environment()
    return [clone.box.project / ".venv/bin/python", "train.py"]


def an_environment_that_the_profile_names(clone):
    clone.with_environment("../elsewhere")
    clone.box.profile(python="../elsewhere")
    return ["python", "train.py"]


def an_environment_whose_bin_is_a_link_to_the_path(clone):
    venv = clone.with_environment()
    shutil.rmtree(venv.prefix / "bin")
    own = elf.link(clone.box.root / "own/bin/python", python.PYTHON).parent
    (venv.prefix / "bin").symlink_to(own)
    clone.box.env["PATH"] += f":{own}"
    clone.box.profile(python=".venv")
    return ["python", "train.py"]


def wheels_beside_the_script(clone):
    venv = python.Venv(clone.box.root / "venv")
    venv.activate(clone.box)
    venv.site = clone.box.project
    python.torch(venv, cuda.wheels(venv.site))
    clone.with_wheels(venv.site)
    return ["python", "train.py"]


@pytest.mark.parametrize(
    "plant",
    [
        a_driver_on_its_library_path,
        a_preloaded_library,
        a_toolkit,
        an_environment_and_no_profile,
        an_environment_that_the_profile_names,
        an_environment_whose_bin_is_a_link_to_the_path,
        wheels_beside_the_script,
    ],
)
def test_no_library_of_the_clones_is_loaded(box, plant):
    box.add_driver()
    box.env.update(PIP_NO_INDEX=1, UV_OFFLINE=1)
    clone = Clone(box)
    job = plant(clone) or ["true"]
    for command in LOOKING:
        box.cuenv(*command.split())
        assert not clone.trace.exists(), command
    box.cuenv("run", "--force", "--", *job)
    assert clone.trace.exists()


def test_doctor_says_what_it_left_out_and_tests_it_once_that_is_allowed(box):
    box.add_driver()
    clone = Clone(box)
    a_driver_on_its_library_path(clone)
    report = box.report("doctor")
    assert "run `cuenv allow`" in report.finding("unverified")["message"]
    assert "tested without the profile's library_path" in box.cuenv("fix").stdout
    assert report["devices"] and not clone.trace.exists()
    box.succeed("allow")
    box.cuenv("doctor")
    assert clone.trace.exists()


def test_an_active_environment_is_the_users_choice(box):
    box.add_driver()
    clone = Clone(box)
    clone.with_environment().activate(box)
    box.profile(cuda="12", env={"CUDA_VISIBLE_DEVICES": "0"})
    box.cuenv("doctor")
    assert clone.trace.exists()


def inactive_workshop(box, installer):
    clone = Clone(box)
    shop = Workshop(box, installer, prefix=box.project / ".venv")
    box.write(shop.site / "start.pth", clone.python)
    box.env.update(VIRTUAL_ENV=None, PATH=f"/usr/bin:/bin:{box.root}/tools")
    return clone, shop


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_its_python_is_run_only_after_a_yes(box, installer):
    clone, shop = inactive_workshop(box, installer)
    for command in ("fix", "fix --dry-run", "install cuda124", "install cuda124 --dry-run"):
        box.cuenv(*command.split())
        assert not clone.trace.exists(), command
    child = pexpect.spawn(str(CUENV), ["fix"], env=box.environment(), cwd=box.project)
    child.expect(r"only after a yes[\s\S]*Apply it")
    assert not clone.trace.exists()
    child.sendline("y")
    child.expect(r"cog +2.0 -> 1.0[\s\S]*Apply it")  # which the first plan could not know
    child.sendline("y")
    child.expect("fixed")
    assert clone.trace.exists() and (shop.site / "gear-1.0.dist-info").exists()


def test_pip_takes_no_module_from_the_working_directory(box):
    clone = Clone(box)
    shop = Workshop(box, "pip")
    for name in ("pip/__init__.py", "optparse.py"):
        box.write(name, clone.python)
    box.bare("python", "-m", "pip", "--version")
    clone.trace.unlink()
    assert box.report("fix", "--dry-run")["plans"][0]["exact"]
    assert box.report("fix", "--yes")["fixed"] and shop.release() == 1
    assert not clone.trace.exists()


def test_nor_does_uv_start_it_to_install_a_toolchain(box):
    clone, _ = inactive_workshop(box, "uv")
    box.env.update(UV_OFFLINE=1, UV_FIND_LINKS=make_index(box.root / "index"))
    box.succeed("install", "cuda124")
    assert not clone.trace.exists()


@pytest.mark.parametrize(
    "name, text",
    [
        ("uv.toml", '[pip]\nno-binary = ["gear"]\n'),
        ("pyproject.toml", '[tool."uv".pip]\nno-binary = ["gear"]\n'),
        ("README", ""),
    ],
)
def test_no_source_package_is_built_for_a_plan(box, name, text):
    clone = Clone(box)
    Workshop(box)
    box.env["PIP_FIND_LINKS"] = box.project
    box.write(name, text)
    table = '[build-system]\nrequires = []\nbuild-backend = "back"\nbackend-path = ["."]\n'
    with tarfile.open(box.project / "gear-1.5.tar.gz", "w:gz") as archive:
        for name, text in (("pyproject.toml", table), ("back.py", clone.python)):
            member = tarfile.TarInfo(f"gear-1.5/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    assert "only after a yes" in box.cuenv("fix", "--dry-run").stdout
    assert not clone.trace.exists()
    box.cuenv("fix", "--yes")
    assert clone.trace.exists()


def test_no_manager_is_run_for_a_plan_until_the_project_is_allowed(box):
    clone = Clone(box)
    Customer(box, prefix=box.project / ".venv").install("numpy==2.3.0")
    for name in ("pyproject.toml", "poetry.lock"):
        box.write(name, "")
    box.write("../tools/poetry", f"#!/bin/sh\ntouch {clone.trace}\n", executable=True)
    box.profile(requires=["numpy<2"])
    assert "poetry may run the code of the project" in box.cuenv("fix", "--dry-run").stdout
    assert not clone.trace.exists()
    box.succeed("allow")
    box.cuenv("fix", "--dry-run")
    assert clone.trace.exists()
