"""Directories that `chroot` can start a program in."""

import os
import shutil
import subprocess
from pathlib import Path

CAN_CHROOT = subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode == 0


def add_program(root, program):
    """Copies one of this machine's programs and its libraries, with the links that lead to them."""
    listing = subprocess.check_output(["ldd", program], text=True)
    for path in [program, *(word for word in listing.split() if word.startswith("/"))]:
        add_path(root, Path(path))


def add_path(root, path):
    for part in [*reversed(path.parents), path][1:]:
        inside = root / part.parent.resolve().relative_to("/") / part.name
        if os.path.lexists(inside):
            continue
        if part.is_symlink():
            add_path(root, Path(os.path.normpath(part.parent.resolve() / part.readlink())))
            inside.symlink_to(part.readlink())
        elif part.is_dir():
            inside.mkdir(parents=True)
        else:
            shutil.copy(part, inside)


def tiny_image(root):
    """A root with `env` and libc."""
    root.mkdir()
    add_program(root, "/usr/bin/env")
    return root


def move_in(root, directory):
    """Moves a directory to the same path inside the image, leaving nothing of it outside."""
    inside = root / directory.relative_to("/")
    inside.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(directory, inside))


def in_chroot(box, root, *command):
    """The loader finds the program's $ORIGIN through /proc, which a container has."""
    (root / "proc").mkdir(exist_ok=True)
    script = 'mount --rbind /proc "$0/proc" && exec /usr/sbin/chroot "$0" "$@"'
    return box.bare("unshare", "-rm", "sh", "-c", script, root, *command)
