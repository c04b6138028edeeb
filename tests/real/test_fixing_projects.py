"""`cuenv fix` with the real Poetry, pixi and conda, and on conda's own PyTorch."""

import shutil

import pytest

from support import elf, jobs, python
from support.faults import CUBLAS, VISION, conda_program
from support.hidden import WithoutToolkit
from support.mutations import packages
from support.repairs import let_install, tree_of
from support.shop import Customer, served, shop
from support.stacks import NETWORK_SETTINGS, ROOT, copy_of, stack


@pytest.fixture
def index():
    with served(shop() / "pypi") as address:
        yield address


def poetry_project(box, index):
    customer = Customer(box, prefix=box.project / ".venv")
    elf.link(box.root / "tools/poetry", stack("poetry") / "bin/poetry")
    box.env["POETRY_KEYRING_ENABLED"] = "false"
    box.write(
        "pyproject.toml",
        f'[project]\nname = "p"\nversion = "1"\nrequires-python = "=={python.VERSION}.*"\n'
        'dependencies = ["torch", "torchvision"]\n[tool.poetry]\npackage-mode = false\n'
        f'[[tool.poetry.source]]\nname = "mirror"\nurl = "{index}"\n',
    )
    return customer, ("poetry", "sync")


def pixi_project(box, index):
    customer = Customer(box)
    elf.link(box.root / "tools/pixi", stack("managers") / "bin/pixi")
    box.env.update(NETWORK_SETTINGS, PIXI_CACHE_DIR=ROOT / ".pixi", VIRTUAL_ENV=None)
    box.write(
        "pixi.toml",
        '[workspace]\nchannels = ["conda-forge"]\nplatforms = ["linux-64"]\n'
        "conda-pypi-map = {}\n"
        f'[pypi-options]\nindex-url = "{index}"\n[dependencies]\npython = "3.11.*"\n'
        '[pypi-dependencies]\ntorch = "*"\ntorchvision = "*"\n',
    )
    prefix = box.project / ".pixi/envs/default"
    box.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin:{box.root}/tools"
    customer.site = prefix / "lib/python3.11/site-packages"
    return customer, ("pixi", "install")


@pytest.mark.parametrize("make", [poetry_project, pixi_project])
def test_a_managers_next_sync_keeps_each_fix(box, index, make):
    customer, sync = make(box, index)
    customer.succeed(*sync)
    assert customer.packages()["torch"] == "2.16.0"
    customer.use_gpu(70, "535.104.05", 12020)

    def mend():
        assert box.cuenv("run", "--", *VISION).returncode == 125
        report = customer.fix("--from", "pypi", "--", *VISION)
        assert report["fixed"], report
        customer.succeed(*sync)
        box.succeed("run", "--", *VISION)
        assert customer.packages()["torch"] == "2.10.0"

    mend()
    (customer.site / CUBLAS).unlink()
    mend()
    interpreter = customer.site.parents[2] / "bin/python"
    customer.succeed("uv", "pip", "uninstall", "--python", interpreter, "nvidia-cublas-cu12")
    mend()


def test_conda_itself_mends_an_environment(box):
    prefix = conda_program(Customer(box))
    (box.root / "tools/micromamba").unlink()
    box.env["CONDA_EXE"] = stack("managers") / "bin/conda"
    (prefix / "lib/libcublas.so.12").unlink()
    assert box.bare("app").returncode != 0
    [plan] = box.report("fix", "--yes", "--", "app")["plans"]
    assert [(each["name"], each["from"]) for each in plan["packages"]] == [
        ("libcublas", "12.4.127 0")
    ]
    assert str(box.env["CONDA_EXE"]) in plan["actions"][0]["argv"]
    assert box.bare("app").returncode == 0


@pytest.mark.parametrize(
    "package, library",
    [
        ("libcublas", None),
        ("nccl", None),
        ("libcusparse", "libcusparse.so.12"),
        ("libtorch", "libc10.so"),
    ],
)
def test_condas_pytorch(tmp_path, package, library):
    with copy_of(stack("conda-torch")) as prefix:
        box = WithoutToolkit(tmp_path)
        command = jobs.Job("conda-torch", "import torch; assert torch.version.cuda").prepare(
            box, [prefix]
        )
        box.env.update(VIRTUAL_ENV=None, CONDA_PREFIX=prefix, PYTHONDONTWRITEBYTECODE=1)
        let_install(box, shutil.which("micromamba"))
        [files] = [each.files for each in packages(prefix) if each.name == package]
        for path in files:
            if library in (None, path.name):
                path.unlink()
        assert box.bare(*command).returncode != 0
        before = tree_of([prefix])
        report = box.report("fix", "--yes", "--", *command)
        assert report["fixed"], report
        assert box.bare(*command).returncode == 0
        box.succeed("fix", "--undo", "--yes")
        assert tree_of([prefix]) == before
