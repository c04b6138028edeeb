"""The build takes a library from a mirror only if it is the pinned one."""

import hashlib
import sys

import pytest

from support.sandbox import SOURCE
from support.shop import conda_package, served

pytest.importorskip("rattler", reason="py-rattler is not installed")


@pytest.fixture
def archive(box):
    channel = box.root / "channel"
    conda_package(channel, "headers", "1.0", {"include/a.h": box.write("a.h", "int a;")})
    return next((channel / "noarch").rename(channel / "linux-64").glob("headers-*"))


def fetch(box, archive, checksum, mirror):
    script = SOURCE / "cmake/fetch_package.py"
    return box.bare(
        sys.executable,
        script,
        f"linux-64/{archive.name}",
        checksum,
        "libraries/headers",
        CUENV_CONDA_FORGE=mirror,
    )


def test_a_package_comes_from_a_server_or_a_directory(box, archive):
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    with served(box.root / "channel") as address:
        for mirror in (address, box.root / "channel"):
            result = fetch(box, archive, checksum, mirror)
            assert result.returncode == 0, result.stderr
            assert (box.project / "libraries/headers/include/a.h").read_text() == "int a;"
            box.bare("rm", "-r", "libraries")


def test_another_checksum_or_a_missing_file_leaves_nothing(box, archive):
    changed = fetch(box, archive, "0" * 64, box.root / "channel")
    assert changed.returncode == 1 and f"where {'0' * 64} is pinned" in changed.stderr
    with served(box.root / "tmp") as address:
        absent = fetch(box, archive, "0" * 64, address.replace("://", "://ada:secret@"))
    assert absent.returncode == 1 and "Set CUENV_CONDA_FORGE" in absent.stderr
    assert "secret" not in absent.stderr and list((box.project / "libraries").iterdir()) == []
