"""A sandbox whose commands run without root."""

import os
import shutil

from .sandbox import BUILD, Sandbox
from .stacks import NETWORK_SETTINGS


class User(Sandbox):
    """Someone who is not root, with copies of cuenv and the installers on PATH."""

    def __init__(self, root):
        super().__init__(root)
        self.env |= NETWORK_SETTINGS
        self.env["PATH"] = f"{root}/bin:/usr/bin:/bin"
        (root / "bin").mkdir()
        for program in [
            *(BUILD / name for name in ("cuenv", "cuenv-probe")),
            shutil.which("micromamba"),
        ]:
            shutil.copy(program, root / "bin")
        self.prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (
            os.geteuid() == 0
        )
        for directory in (root, self.home, self.project, root / "tmp"):
            if self.prefix:
                os.chown(directory, 65534, 65534)

    def write(self, name, text, executable=False):
        path = super().write(name, text, executable)
        if self.prefix:
            os.chown(path, 65534, 65534)
        return path

    def do(self, *command, **options):
        result = self.bare(*self.prefix, *command, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def cuenv(self, *arguments, **options):
        return self.bare(*self.prefix, "cuenv", *arguments, **options)
