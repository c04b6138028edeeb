"""The build takes a library from a mirror only if it is the pinned one."""

import hashlib
import json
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


def test_a_version_may_take_its_checksum_from_the_index(box, archive):
    script = SOURCE / "cmake/fetch_package.py"
    index = archive.with_name("repodata.json")
    listed = {"name": "headers", "version": "1.0", "build": "0", "build_number": 0, "depends": []}

    def fetch_listed(checksum, version="1.0"):
        index.write_text(json.dumps({"packages": {archive.name: {**listed, "sha256": checksum}}}))
        words = (f"linux-64/headers={version}", "listed", "headers")
        return box.bare(sys.executable, script, *words, CUENV_CONDA_FORGE=box.root / "channel")

    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert "is pinned" in fetch_listed("0" * 64).stderr
    assert "has no linux-64/headers=2.0" in fetch_listed(checksum, "2.0").stderr
    assert fetch_listed(checksum).returncode == 0 and (box.project / "headers/include").is_dir()
