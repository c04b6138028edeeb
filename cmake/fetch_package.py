"""Unpacks one package of conda-forge's into a new directory, if its checksum is the pinned one.

    fetch_package.py PLATFORM/FILE_NAME SHA256 DIRECTORY
    fetch_package.py PLATFORM/NAME=VERSION listed DIRECTORY

The second form takes the newest build of that version, with the checksum in the channel's index.

It uses py-rattler, conda's client for Python, so that it needs no conda. CUENV_CONDA_FORGE may hold
the address of a mirror of the channel, or the path of a directory with the channel's layout.
"""

from __future__ import annotations

import asyncio
import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

try:
    from rattler import Channel, Client, Gateway, Platform
    from rattler.package_streaming import download_to_path, extract
except ImportError:
    sys.exit(
        f"{sys.executable} has no py-rattler. Build with scripts/install or with pip, "
        "which both bring it."
    )

MIRROR_VARIABLE = "CUENV_CONDA_FORGE"
PATIENCE_SECONDS = 300


def channel_address() -> str:
    return (os.environ.get(MIRROR_VARIABLE) or Channel("conda-forge").base_url).rstrip("/")


def give_up(source: str, error: Exception) -> NoReturn:
    problem = f"{source}: {str(error) or 'it did not answer in time'}"
    without_password = re.sub(r"://[^/@\s]+@", "://", problem)
    sys.exit(f"{without_password}. Set {MIRROR_VARIABLE} to a mirror that you can reach.")


def look_up(release: str) -> tuple[str, str]:
    """The PLATFORM/FILE_NAME and the SHA-256 that the index lists for PLATFORM/NAME=VERSION."""
    platform, spec = release.split("/")
    try:
        query = Gateway().query([channel_address()], [Platform(platform)], [spec], recursive=False)
        builds = asyncio.run(asyncio.wait_for(query, PATIENCE_SECONDS))[0]
    except Exception as error:  # py-rattler's errors have no base class of their own
        give_up(channel_address(), error)
    if not builds:
        give_up(channel_address(), LookupError(f"its index has no {release}"))
    newest = max(builds, key=lambda build: build.build_number)
    return f"{platform}/{newest.file_name}", (newest.sha256 or b"").hex()


def download(name: str, target: Path) -> None:
    source = f"{channel_address()}/{name}"
    try:
        if "://" in source:
            transfer = download_to_path(Client.default_client(), source, target)
            asyncio.run(asyncio.wait_for(transfer, PATIENCE_SECONDS))
        else:
            shutil.copy(source, target)
    except Exception as error:
        give_up(source, error)


def fetch(name: str, sha256: str, directory: Path) -> None:
    if sha256 == "listed":
        name, sha256 = look_up(name)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.parent) as work:
        archive, unpacked = Path(work, Path(name).name), Path(work, "unpacked")
        download(name, archive)
        found = hashlib.sha256(archive.read_bytes()).hexdigest()
        if found != sha256:
            sys.exit(
                f"its SHA-256 is {found}, where {sha256} is pinned. "
                f"Try again, or set {MIRROR_VARIABLE} to another mirror."
            )
        extract(archive, unpacked)
        unpacked.rename(directory)


if __name__ == "__main__":
    fetch(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
