"""Records what a release writes: PYTHONPATH=tests python tests/released/record.py COMMIT CUENV

CUENV is a build of that commit. A recording is made once, and never changes afterwards.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import elf
from support.released import RECORDINGS, Scene, interface_of

WRITTEN = [
    "*/cuenv.toml",
    "*/cuenv.lock",
    "project/.cuenv/**/*",
    "home/.local/share/cuenv/trust/*",
    "home/.local/share/cuenv/toolchains/*/cuenv-toolchain.toml",
    "home/.local/share/jupyter/**/*",
    "home/.local/state/cuenv/views/[!.]*/**/*",
    "printed/**/*",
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


def entry_of(path):
    if path.is_symlink():
        return {"link": os.readlink(path)}
    lines = path.read_text().splitlines(keepends=True)
    return {"executable": os.access(path, os.X_OK), "lines": lines}


def record(scene, cuenv):
    use(scene, cuenv)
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
