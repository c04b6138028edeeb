"""Small real file systems, which can be filled."""

import contextlib
import os
import subprocess

import pytest


def mount(folder, kind):
    """Returns whether it could be done, which takes root."""
    source = ["-t", "tmpfs", "-o", "size=48m", "none"]
    if kind == "ext4":
        image = folder.with_suffix(".image")
        image.touch()
        os.truncate(image, 64 << 20)
        make = f"/sbin/mkfs.ext4 -q -m 0 -b 4096 {image}"
        subprocess.run(make, shell=True, capture_output=True)
        source = ["-o", "loop", image]
    return subprocess.run(["mount", *source, folder], capture_output=True).returncode == 0


@contextlib.contextmanager
def small_disk(folder, kind="tmpfs", is_needed=True):
    """Yields whether the new folder is a disk of its own."""
    folder.mkdir()
    is_mounted = mount(folder, kind)
    if is_needed and not is_mounted:
        pytest.skip(f"a small {kind} cannot be mounted here")
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, room=0):
    """Leaves `room` bytes free on that folder's disk. Returns the file that takes the rest."""
    path = folder / "filler"
    with path.open("ab", buffering=0) as filler:
        for size in (1 << 20, 1 << 12):
            with contextlib.suppress(OSError):
                while True:
                    os.posix_fallocate(filler.fileno(), path.stat().st_size, size)
        filler.truncate(max(0, path.stat().st_size - room))
    return path
