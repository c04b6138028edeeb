"""An environment of small real packages that a fix moves from one release to the other.

`gear` requires the `cog` of its own release, and nothing has to do with `bolt`.
"""

import functools
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from . import elf, python
from .shop import conda_environment, conda_package
from .stacks import UV
from .wheels import make_wheel

INSTALLERS = ("uv", "pip", "conda")
BLANK = "#" * 24  # which an edit can take the place of, and leave the size as it is
SITE = f"lib/python{python.VERSION}/site-packages"

_SCRATCH = tempfile.TemporaryDirectory(prefix="cuenv-workshop-")


def files_of(name, release):
    paths = ["__init__.py", "utils.py", f"only{release}.py", f"part{release}/a,b.py"]
    files = {f"{name}/{path}": f"release = {release}\n{BLANK}\n" for path in paths}
    return {**files, f"{name}/same.py": f"{BLANK}\n"}


@functools.cache
def sources():
    """A folder with `wheels`, a conda `channel` of the same packages, and a compiled `pip`."""
    root = Path(_SCRATCH.name)
    for name, release in [("gear", 1), ("gear", 2), ("cog", 1), ("cog", 2), ("bolt", 1)]:
        requires = [f"cog=={release}.0"] * (name == "gear")
        wheel = make_wheel(root / "wheels", name, f"{release}.0", files_of(name, release), requires)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(unpacked := root / wheel.stem)
        (unpacked / f"{name}-{release}.0.dist-info/INSTALLER").write_text("conda")
        files = {
            f"{SITE}/{path.relative_to(unpacked)}": path
            for path in unpacked.rglob("*")
            if path.is_file()
        }
        depends = [each.replace("==", " ") for each in requires]
        conda_package(root / "channel", name, f"{release}.0", files, depends)
    [pip] = python.BUNDLED_WHEELS.glob("pip-*.whl")
    with zipfile.ZipFile(pip) as archive:
        archive.extractall(root / "pip")
    subprocess.run([sys.executable, "-m", "compileall", "-q", root / "pip"], check=True)
    return root


class Workshop:
    """Release 2 is installed in an active environment, and the profile asks for release 1."""

    def __init__(self, box, installer="uv", prefix=None):
        self.box, self.installer = box, installer
        self.wheels = sources() / "wheels"
        box.env.update(PIP_NO_INDEX=1, PIP_FIND_LINKS=self.wheels, PIP_NO_CACHE_DIR=1)
        if installer == "conda":
            self.prefix = conda_environment(box, sources() / "channel", "gear", "bolt")
            shutil.move(self.prefix / SITE, box.root / "site")
            self.site = python.Installation(self.prefix).site
            self.site.rmdir()
            shutil.move(box.root / "site", self.site)
        else:
            venv = python.Venv(prefix or box.root / "venv")
            self.prefix, self.site = venv.prefix, venv.site
            venv.activate(box)
            box.env["PATH"] += f":{box.root}/tools"
            if installer == "uv":
                elf.link(box.root / "tools/uv", UV)
            else:
                shutil.copytree(sources() / "pip", self.site, dirs_exist_ok=True)
            self.install("gear", "bolt")
        self.profile = box.profile(requires=["gear<2"], gpu="off")

    def install(self, *arguments):
        tool = ("uv", "pip") if self.installer == "uv" else ("python", "-m", "pip")
        result = self.box.bare(*tool, "install", "--no-index", "-f", self.wheels, *arguments)
        assert result.returncode == 0, result.stderr

    def release(self):
        """That of `gear`, by a real import."""
        result = self.box.bare("python", "-B", "-c", "import gear; print(gear.release)")
        return int(result.stdout) if result.returncode == 0 else result.stderr

    def ask_for_the_other_release(self):
        text = self.profile.read_text()
        old, new = ("gear<2", "gear>=2") if "gear<2" in text else ("gear>=2", "gear<2")
        self.profile.write_text(text.replace(old, new))

    def wrap_uv(self, script):
        """Puts a shell script in uv's place. `$UV` is the real one."""
        (self.box.root / "tools/uv").unlink()
        text = f"#!/bin/sh\nUV={UV}\n{script}\n"
        self.box.write(self.box.root / "tools/uv", text, executable=True)

    def kill_fixes_after(self, script='"$UV" "$@"'):
        """The dry run is the real one."""
        self.wrap_uv(f'case "$*" in *--dry-run) exec "$UV" "$@" ;; esac\n{script}\nkill -9 $PPID')
