"""A sandbox in which the machine's own CUDA toolkit does not exist."""

import os
import re
import stat
from pathlib import Path

import pytest

from .sandbox import CUDA_HOME, LD_CACHE, Sandbox

CACHED_LIBRARIES = re.findall(
    r"=> (\S*/lib(?:cudart|cublas|cudnn|cufft|cusparse|nccl|nvrtc|nvJitLink)\S*)", LD_CACHE
)


def toolkit_roots():
    candidates = [CUDA_HOME, *Path("/usr/local").glob("cuda*"), *Path("/opt").glob("cuda*")]
    return sorted({each.resolve() for each in candidates if each.is_dir()})


class WithoutToolkit(Sandbox):
    """Every command, cuenv too, starts with an empty file system over each toolkit."""

    def __init__(self, root):
        super().__init__(root)
        mounts = "".join(f"/bin/mount -t tmpfs none '{each}' && " for each in toolkit_roots())
        self.prefix = ["/usr/bin/unshare", "-rm", "/bin/sh", "-c", mounts + 'exec "$@"', "-"]
        if (trial := self.bare("true")).returncode != 0:
            pytest.skip(f"the machine's toolkit cannot be hidden: {trial.stderr}")
        if left := [path for path in CACHED_LIBRARIES if self.sees(path)]:
            pytest.skip(f"{left[0]} lies outside any toolkit, so it cannot be hidden")

    def start(self, *command, **options):
        return super().start(*self.prefix, *command, **options)

    def hide(self, library):
        """From now on the loader finds one of the system's libraries nowhere."""
        paths = re.findall(rf"{re.escape(library)} .*=> (\S+)", LD_CACHE)
        for number, folder in enumerate({Path(each).parent.resolve() for each in paths}):
            cover = self.root / f"cover{number}"
            cover.mkdir()
            os.mknod(cover / library, stat.S_IFCHR)  # a whiteout
            mount = f"/bin/mount -t overlay -o lowerdir={cover}:{folder} none {folder} && "
            self.prefix[-2] = mount + self.prefix[-2]
        if self.bare("true").returncode != 0 or any(map(self.sees, paths)):
            pytest.skip(f"{library} cannot be hidden without overlays in a user namespace")

    def sees(self, path):
        return self.bare("test", "-e", path).returncode == 0


def hide_local_cuda(box):
    """From now on each command of a sandbox runs where /usr/local/cuda is empty."""
    if any(Path(path).exists() for path in ("/usr/bin/nvcc", "/usr/include/vector_types.h")):
        pytest.skip("this machine has a toolkit in /usr")
    if Path("/usr/local/cuda").exists():
        hide = 'mount -t tmpfs none /usr/local/cuda && exec "$@"'
        prefix, start = ("unshare", "-rm", "sh", "-c", hide, "-"), box.start
        if box.bare(*prefix, "true").returncode != 0:
            pytest.skip("this machine's toolkit cannot be hidden without user namespaces")
        box.start = lambda *words, **rest: start(*prefix, *words, **rest)
