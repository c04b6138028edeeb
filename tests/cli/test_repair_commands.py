"""A command is a repair by what it starts, and not by the words in it."""

import shlex

import pytest

REPAIRS = [
    "python3 -m venv --without-pip pipeline-env",
    "conda install -n run numpy",
    "uv pip install shell",
    "poetry -C run add run",
    "sudo -u root apt-get install x",
    "sh -c 'cd . && pip install x'",
    "sh -c 'PIP_NO_CACHE_DIR=1 pip install \"x>1; os_name == 1\"'",
    "sh -c '(cd / && pip install x) | tee log'",
    "bash -euo pipefail -c 'rm -rf build; mkdir -p b && timeout 60 pip install \"$(pwd)\"'",
    "bash --norc -c 'eval \"$(conda shell.bash hook)\"; if pip show x; then pip uninstall x; fi'",
    "pdm outdated",
    "conda run -n a pip install x",
    "sh -c 'python3 -V && pip freeze | xargs -n 1 pip uninstall -y'",
    "bash -c '. ~/.bashrc; . ./install.sh'",
    "sh install.sh",
    "./install.sh",
    "sh -c 'trap \"\" HUP; pip install x'",
    "sudo sh -c 'apt-get update && apt-get install x'",
    "sh -c 'command sh -c \"pip install x\"'",
    "conda run -n a sh install.sh",
    "sh -c 'trap \"rm -f x\" EXIT; ./install.sh'",
]
JOBS = [
    "python3 -c 'print(\"pip install x\")'",
    "pixi r train",
    "pdm train",
    "poetry -C install run train",
    "sh -c 'echo \"a; pip install x\"'",
    "sh -c 'pip install x && train'",
    "sh -c 'pip install x; echo $(python3 train.py)'",
    "sh -c 'pip install x; . ./job.sh'",
    "sh -c 'pip install x; timeout 60 python3 train.py'",
    "sh -c 'pip install x\npython3 -m venv_trainer'",
    "sh job.sh",
    "sh -c 'exec pip list | train'",
    "sh -c 'pip list; exit & train'",
    "sh -c 'pip list; command eval train'",
    "sh -c 'pip list; A=1 trap train EXIT'",
    "sh -c 'pip list; eval \"$(cat hook.sh)\"'",
    "sh -c 'pip list; cd \"$X\"; sh install.sh'",
    "sudo sh -c 'pip install x; python3 train.py'",
    "sh -c 'pip list; command sh job.sh'",
    "sh -c 'trap \"python3 train.py\" EXIT; pip list'",
    "sh -c 'A=$(train); pip list'",
    "sh -c 'pip list; . ./go.sh'",
    "sh -c 'pip list; cd sub; . ./install.sh'",
    "sh -c 'pip list; . \"$(dirname a)/go.sh\"'",
    "sh -c 'pip list; ./build/test'",
    "sh -c 'pip list; eval \"$(cat go.sh)\"'",
    "sh -c 'pip list; cat <<E\n$(python3 train.py)\nE'",
]


@pytest.fixture
def broken(box):
    """A machine whose GPU fails, with package managers that do nothing."""
    for name in ("pip", "conda", "uv", "poetry", "pixi", "pdm", "sudo"):
        box.write(box.root / "bin" / name, "#!/bin/sh\n", executable=True)
    box.write("install.sh", "#!/bin/sh\nset -e\n# then python train.py\npip install x\n", True)
    box.write("job.sh", "pip install x\npython3 train.py\n")
    box.write("go.sh", "A=1 torchrun train.py\n")
    box.add_driver()
    box.env.update(PATH=f"{box.root}/bin:/usr/bin:/bin", STANDIN_FAULT="cuInit=999")


@pytest.mark.parametrize("line", REPAIRS)
def test_a_repair_runs_on_a_broken_machine(box, broken, line):
    box.succeed("run", "--", *shlex.split(line))


@pytest.mark.parametrize("line", JOBS)
def test_anything_that_may_be_a_job_is_checked(box, broken, line):
    assert "error[smoke-failed]" in box.cuenv("run", "--", *shlex.split(line)).stderr


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("python3 -m venv --without-pip pipeline-env", True),
        ("conda create -p pipeline-env pip", True),
        ("sh -c 'python3 -m venv --without-pip pipeline-env && pip install x'", True),
        ("pip install x", False),
        ("sh -c 'cd . && pip install x'", False),
        ("sh install.sh", False),
        ("sh -c 'sudo apt-get update && pip install x'", False),
    ],
)
def test_a_missing_environment_may_be_made_but_pip_must_not_take_another(box, broken, line, runs):
    box.profile(python="pipeline-env")
    result = box.cuenv("run", "--", *shlex.split(line))
    assert result.returncode == 0 if runs else "has no bin/python" in result.stderr
