"""A fix uses the environment's own installer, its project's manager, and the user's mirrors."""

import base64
import shutil

import pytest
import tomli

from support import cuda, elf, python
from support.faults import CUBLAS, TORCH, VISION
from support.sandbox import CUENV
from support.shop import Customer, contents_of, served, shop


def first_command(box, *command, **variables):
    return box.check("--", *command, **variables)["findings"][0]["actions"][0]["argv"]


def without_cublas(box, installer="uv"):
    customer = Customer(box, installer)
    customer.install("torch==2.7.1")
    customer.uninstall("nvidia-cublas-cu12")
    return customer


def test_the_installer_is_the_one_that_installed_the_package(box):
    customer = Customer(box, "pip")
    customer.install("torch==2.7.1")
    elf.link(box.root / "tools/uv", shutil.which("uv"))
    (customer.site / CUBLAS).unlink()
    assert first_command(box, *TORCH)[1:3] == ["-m", "pip"]
    [record] = customer.site.glob("nvidia_cublas*")
    (record / "INSTALLER").write_text("uv")
    assert first_command(box, *TORCH)[:2] == ["uv", "pip"]
    (box.root / "tools/uv").unlink()
    assert first_command(box, *TORCH)[1:3] == ["-m", "pip"]


def test_an_environment_without_pip_is_served_by_another_pip_or_says_what_it_needs(box):
    customer = without_cublas(box)
    (box.root / "tools/uv").unlink()
    box.env["PATH"] = f"{customer.venv.prefix}/bin:{box.root}/tools"
    result = box.cuenv("fix", "--yes", "--", *TORCH)
    assert result.returncode == 1 and "needs uv, which is not on PATH" in result.stderr
    elf.link(box.root / "tools/pip", shutil.which("pip"))
    assert first_command(box, *TORCH)[:2] == ["pip", "--python"]
    assert customer.fix("--", *TORCH)["fixed"] and "pip" not in customer.packages()


def set_mirror(box, place, prefix):
    """Names the shop to pip alone, in one of the ways that pip has. uv would fail without it."""
    address = box.env.pop("PIP_INDEX_URL")
    if place == "variables":
        box.env.update(PIP_NO_INDEX="yes", PIP_FIND_LINKS=f"/nowhere {shop() / 'pypi'}")
        return
    box.env["XDG_CONFIG_DIRS"] = f"/nowhere:{box.root}/site"
    path = {
        "environment": prefix / "pip.conf",
        "site": box.root / "site/pip/pip.conf",
        "user": box.home / ".config/pip/pip.conf",
    }[place]
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ["[global]", "index-url = file:///nowhere", "[install]", f"index_url: {address}"]
    ending = {"environment": "\n", "site": "\r\n", "user": "\r"}[place]
    path.write_bytes(ending.join(lines).encode())


PLACES = ["variables", "environment", "site", "user"]


@pytest.mark.parametrize("place", PLACES)
def test_uv_is_told_of_pips_mirror_in_a_fix(box, place):
    customer = without_cublas(box)
    set_mirror(box, place, customer.venv.prefix)
    box.env["UV_OFFLINE"] = 1
    command = first_command(box, *TORCH)
    assert command[0] == "uv"
    customer.succeed(*command)
    customer.succeed(*TORCH)


@pytest.mark.parametrize("has_pip", [False, True])
@pytest.mark.parametrize("place", PLACES)
def test_pips_mirror_applies_to_install(box, place, has_pip):
    customer = Customer(box)
    box.env.update(PATH=f"{customer.venv.prefix}/bin:{box.root}/tools", UV_OFFLINE=1)
    if has_pip:
        elf.link(box.root / "tools/pip", shutil.which("pip"))
    set_mirror(box, place, customer.venv.prefix)
    box.profile(cuda="12.4", cudnn="9.20")
    assert "cudnn-9.20.0" in box.succeed("install").stdout


def test_uvs_own_mirror_goes_before_pips(box):
    customer = without_cublas(box)
    box.env.update(UV_DEFAULT_INDEX=box.env["PIP_INDEX_URL"], PIP_INDEX_URL="file:///nowhere")
    assert customer.fix("--", *TORCH)["fixed"]


def test_a_mirrors_password_is_used_and_never_shown(box):
    customer = without_cublas(box)

    def refuse_strangers(request):
        if request.headers["Authorization"] != "Basic " + base64.b64encode(b"me:s3cret").decode():
            request.send_error(401)
            return True

    with served(shop() / "pypi", refuse_strangers) as address:
        box.env["PIP_INDEX_URL"] = address.replace("//", "//me:s3cret@")
        results = [box.cuenv(*words, "--", *TORCH) for words in (["check"], ["fix", "--yes"])]
    assert [each.returncode for each in results] == [1, 0]
    assert not any("s3cret" in each.stdout + each.stderr for each in results)
    customer.succeed(*TORCH)


def uv_project(box, *dependencies, optional=()):
    customer = Customer(box, prefix=box.project / ".venv")
    box.write(
        "pyproject.toml",
        f'[project]\nname = "p"\nversion = "1"\nrequires-python = "=={python.VERSION}.*"\n'
        f"dependencies = {list(dependencies)} # ours\n"
        f"optional-dependencies.gpu = {list(optional)}\n"
        f'[[tool.uv.index]]\nurl = "{box.env.pop("PIP_INDEX_URL")}"\ndefault = true\n',
    )
    customer.succeed("uv", "sync", "--all-extras")
    return customer


@pytest.mark.parametrize("loses_only_a_file", [False, True])
def test_a_uv_project_gets_back_what_its_lock_has(box, loses_only_a_file):
    customer = uv_project(box, "torch==2.7.1")
    if loses_only_a_file:
        (customer.site / CUBLAS).unlink()
    else:
        customer.uninstall("nvidia-cublas-cu12")
    lock = (box.project / "uv.lock").read_text()
    assert first_command(box, *TORCH)[:2] == ["uv", "sync"]
    assert customer.fix("--", *TORCH)["fixed"]
    customer.succeed(*TORCH)
    assert (box.project / "uv.lock").read_text() == lock


def test_so_does_one_whose_framework_comes_with_an_extra(box):
    customer = uv_project(box, optional=["torch==2.7.1"])
    customer.uninstall("nvidia-cublas-cu12")
    assert customer.fix("--", *TORCH)["fixed"]


def test_another_build_in_a_uv_project_outlasts_the_next_sync(box):
    customer = uv_project(box, "torch>=2.7", "torchvision")
    customer.use_gpu(70, "535.104.05", 12020)
    before = contents_of(box.project)
    assert customer.fix("--from", "pypi", "--", *VISION)["fixed"]
    moved = customer.packages()
    assert "# ours" in (box.project / "pyproject.toml").read_text()
    box.succeed("fix", "--undo", "--yes")
    assert contents_of(box.project) == before

    assert customer.fix("--from", "pypi", "--", *VISION)["fixed"]
    customer.succeed("uv", "sync", "--locked")
    assert customer.packages()["torch"] == moved["torch"] == "2.10.0"
    box.succeed("run", "--", *VISION)


def test_the_lines_for_pytorchs_index_work_in_a_uv_project(box):
    customer = uv_project(box, "torch>=2.7", "torchvision")
    customer.use_gpu(70, "535.104.05", 12020)
    report = customer.fix("--", *VISION)
    assert report["plans"] == [] and not report["ok"]
    lines, *commands = report["findings"][0]["actions"]
    with (box.project / "pyproject.toml").open("a") as manifest:
        manifest.write(lines["text"].split(":\n", 1)[1])
    for command in commands:
        customer.succeed(*command["argv"])
    customer.succeed("uv", "sync", "--locked")
    assert customer.packages()["torch"] == "2.14.1+cu126"
    box.succeed("run", "--", *VISION)


@pytest.mark.parametrize(
    "prefix, files, program",
    [
        (".venv", ["pyproject.toml", "poetry.lock"], "poetry"),
        (".pixi/envs/default", ["pixi.toml", "pixi.lock"], "pixi"),
    ],
)
def test_poetry_and_pixi_are_given_their_own_commands(box, prefix, files, program):
    """The real ones run these commands in tests/real/test_fixing_projects.py."""
    venv = python.Venv(box.project / prefix)
    python.torch(venv, cuda.wheels(venv.site))
    venv.install("numpy", version="2.3.0")
    for name in files:
        box.write(name, "")
    box.profile(requires=["numpy<2"])
    command = first_command(box, venv.python, "-c", "import torch")
    assert command[0] == program and "add" in command and command[-1] == "numpy<2"
    result = box.bare(CUENV, "fix", "--yes", "--", venv.python, "-c", "import torch")
    assert result.returncode == 1 and f"needs {program}, which is not on PATH" in result.stderr
    assert tomli.loads((box.project / files[0]).read_text()) == {}
