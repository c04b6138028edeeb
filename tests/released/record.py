"""Records what a release writes: PYTHONPATH=tests python tests/released/record.py COMMIT CUENV

CUENV is a build of that commit. A recording is made once, and never changes afterwards.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import cuda, elf, python
from support.released import RECORDINGS, Scene, interface_of
from support.stacks import UV
from support.wheels import make_wheel

CATALOG_FILE = """version = 1
title = "Spore"
distributions = ["spore"]

[[opens]]
libraries = ["libhypha.so.1"]
"""

WRITTEN = [
    "*/cuenv.toml",
    "*/cuenv.lock",
    "project/.cuenv/**/*",
    "home/.local/share/cuenv/trust/*",
    "home/.local/share/cuenv/toolchains/*/cuenv-toolchain.toml",
    "home/.local/share/jupyter/**/*",
    "home/.local/state/cuenv/views/[!.]*/**/*",
    "printed/**/*",
    "home/.config/cuenv/packages/*",
    "home/.local/state/cuenv/fixes/*/*",
    "*fixed/.venv/pyvenv.cfg",
    "*fixed/.venv/bin/*",
    "*fixed/.venv/lib/**/*",
    "*fixed/.venv/lib64",
    "*fixed/.venv/.cuenv-undo/**/*",
]


def use(scene, cuenv):
    box = scene.box

    def run(*arguments, cwd=scene.with_wheels, **variables):
        result = box.bare(cuenv, *arguments, cwd=cwd, **variables)
        assert result.returncode == 0, result
        return result.stdout

    for command in (["init"], ["lock"], ["allow"], ["ide", "python"]):
        run(*command)
    tools = elf.link(box.root / "bin/pip", shutil.which("pip")).parent
    pip = dict(PATH=f"{tools}:/usr/bin:/bin", PIP_NO_INDEX=1, PIP_FIND_LINKS=scene.index)
    for command in (["init", "cuda124"], ["install"], ["lock"], ["allow"]):
        run(*command, cwd=scene.with_store, **pip)
    run("ide", "jupyter", cwd=scene.with_store, VIRTUAL_ENV=sys.prefix)
    printed = {f"hook.{shell}": ["hook", shell] for shell in ("bash", "zsh", "fish")}
    printed["modules/pin.lua"] = ["env", "--format", "lmod"]
    printed["open-shell.bash"] = ["hook", "bash", "--prompt"]
    for name, command in printed.items():
        box.write(box.root / "printed" / name, run(*command, cwd=scene.with_store))


def describe_machine_and_package(scene, cuenv):
    box = scene.box
    report = box.bare(cuenv, "doctor", "--json", STANDIN_GPUS=70, SLURMD_NODENAME="node1").stdout
    box.write(box.root / "printed/doctor.json", report)
    box.write(box.home / ".config/cuenv/packages/spore.toml", CATALOG_FILE)


def fix(scene, cuenv):
    """One fix changes a package and the profile. Another is killed after its installer."""
    box, wheels = scene.box, scene.box.root / "small-wheels"
    for version in ("1.0", "2.0"):
        files = {"gear/__init__.py": f"version = {version}\n", f"gear/v{version[0]}.py": ""}
        make_wheel(wheels, "gear", version, files)
    killer = f'#!/bin/sh\n{UV} "$@"\ncase "$*" in *--dry-run) ;; *) kill -9 $PPID ;; esac\n'
    for project in (scene.fixed, scene.half_fixed):
        venv = python.Venv(project / ".venv")
        for path in [*venv.prefix.glob("bin/[Aa]ctivate*"), *venv.prefix.glob("bin/python3*")]:
            path.unlink()
        venv.python.unlink()
        venv.python.symlink_to(python.PYTHON)
        (venv.prefix / "pyvenv.cfg").write_text(f"version = {sys.version.split()[0]}\n")
        uv = project / "tools/uv"
        elf.link(uv, UV) if project == scene.fixed else box.write(uv, killer, executable=True)
        variables = dict(PATH=f"{uv.parent}:/usr/bin:/bin", UV_OFFLINE=1, UV_FIND_LINKS=wheels)
        assert box.bare(UV, "pip", "install", "gear", cwd=project, **variables).returncode == 0
        text = '[profiles.p]\nrequires = ["gear<2"]\ngpu = "off"\n'
        box.write(project / "cuenv.toml", text)
        if project == scene.fixed:
            python.torch(venv, cuda.wheels(venv.site))
            box.write(project / "cuenv.toml", text + 'cuda = "11" # ours\n')
        result = box.bare(cuenv, "fix", "--yes", cwd=project, **variables)
        assert result.returncode == (0 if project == scene.fixed else -9), result
        for path in [*venv.site.glob("torch*"), *venv.site.glob("nvidia*")]:
            shutil.rmtree(path)  # the fix has not touched these, which are no text


def entry_of(path):
    if path.is_symlink():
        return {"link": os.readlink(path)}
    lines = path.read_text().splitlines(keepends=True)
    return {"executable": os.access(path, os.X_OK), "lines": lines}


def record(scene, cuenv):
    use(scene, cuenv)
    describe_machine_and_package(scene, cuenv)
    fix(scene, cuenv)
    root = scene.box.root
    files = {
        str(path.relative_to(root)): entry_of(path)
        for pattern in WRITTEN
        for path in sorted(root.glob(pattern))
        if path.is_symlink() or path.is_file()
    }
    text = json.dumps({"files": files, "interface": sorted(interface_of(scene, cuenv))}, indent=1)
    for name, value in scene.placeholders(cuenv).items():
        text = text.replace(value, name)
    return text + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        recording = record(Scene(Path(scratch)), Path(sys.argv[2]).resolve())
        (RECORDINGS / f"{sys.argv[1]}.json").write_text(recording)
