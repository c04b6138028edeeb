"""Locks that a merge, a full disk or their own size has made unreadable."""

import pytest
import tomli

from support import cuda


def git(box, *arguments):
    return box.bare("git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments)


def entries(box):
    profiles = tomli.loads((box.project / "cuenv.lock").read_text())["profiles"]
    return {
        (name, where): each["cuda"] for name in profiles for where, each in profiles[name].items()
    }


@pytest.fixture
def relock(box):
    def with_toolkit(version, other_platforms=()):
        root = box.root / version
        box.profile(cuda_root=root if root.exists() else cuda.toolkit(root, version), gpu="off")
        lock = box.project / "cuenv.lock"
        lock.unlink(missing_ok=True)
        box.succeed("lock")
        head, entry = lock.read_text().split("\n\n", 1)
        others = [entry.replace("linux-x86_64", name) for name in other_platforms]
        lock.write_text("\n".join([head + "\n", *others, entry]))

    return with_toolkit


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_update_settles_a_real_merge_and_keeps_what_each_side_added(box, relock, style):
    git(box, "init", "-b", "ours")
    relock("12.1.105", ["linux-both"])
    git(box, "add", ".")
    git(box, "commit", "-m", "base")
    git(box, "checkout", "-b", "theirs")
    relock("12.6.77", ["linux-both", "linux-theirs"])
    git(box, "commit", "-m", "theirs", "cuenv.lock")
    git(box, "checkout", "-f", "ours")
    relock("12.4.127", ["linux-both", "linux-ours"])
    git(box, "commit", "-am", "ours")
    assert "CONFLICT" in git(box, "-c", f"merge.conflictStyle={style}", "merge", "theirs").stdout

    for command in (["run", "--", "true"], ["lock"], ["lock", "--check"]):
        stderr = box.cuenv(*command).stderr
        assert "conflict markers" in stderr and "`cuenv lock --update`" in stderr
    result = box.succeed("lock", "--update")
    assert "differ on profile p for linux-both" in result.stdout and "damaged" not in result.stdout
    assert entries(box) == {
        ("p", "linux-x86_64"): "12.4.127",
        ("p", "linux-both"): "12.4.127",
        ("p", "linux-ours"): "12.4.127",
        ("p", "linux-theirs"): "12.6.77",
    }
    assert box.succeed("run", "--", "true").stderr == ""


def test_conflict_markers_in_a_profile_are_named_too(box):
    box.write(
        "cuenv.toml", '[profiles.p]\n<<<<<<< a\ncuda = "11"\n=======\ncuda = "12"\n>>>>>>> b\n'
    )
    assert "cuenv.toml:2: a merge has left git's conflict markers" in box.cuenv("check").stderr


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:-20], lambda text: "\0" * 99, lambda text: text.replace("cuda =", "x =")],
    ids=["cut", "zeros", "edited"],
)
def test_update_replaces_a_damaged_lock_and_keeps_its_text(box, relock, damage):
    relock("12.4.127")
    damaged = damage((box.project / "cuenv.lock").read_text())
    box.write("cuenv.lock", damaged)
    assert "`cuenv lock --update`" in box.cuenv("check").stderr
    assert "cuenv.lock.damaged" in box.succeed("lock", "--update").stdout
    assert (box.project / "cuenv.lock.damaged").read_text() == damaged
    box.succeed("lock", "--check")


def test_update_leaves_a_lock_of_a_later_release_alone(box, relock):
    relock("12.4.127")
    lock = box.write("cuenv.lock", "version = 2\n[profiles]\np = 1\n")
    assert "upgrade cuenv" in box.cuenv("lock", "--update").stderr
    assert lock.read_text().startswith("version = 2")


def test_a_lock_above_one_mebibyte_is_read_back(box, relock):
    relock("12.4.127", [f"linux-{number}" for number in range(1400)])
    box.succeed("lock")
    assert (box.project / "cuenv.lock").stat().st_size > 2**20
    box.succeed("lock", "--check")
    box.succeed("allow")
    assert "p is active" in box.succeed("hook", "bash", "--prompt").stderr


def test_no_lock_is_written_that_could_not_be_read(box, relock):
    relock("12.4.127")
    before = (box.project / "cuenv.lock").read_bytes()
    profile = f'cuda_root = "{box.root}/12.4.127"\n'
    box.write(box.home / ".config/cuenv/profiles/caf\udce9.toml", profile)
    assert "could not be read back" in box.cuenv("lock", "caf\udce9").stderr
    assert (box.project / "cuenv.lock").read_bytes() == before


def test_a_lock_is_mended_even_where_its_toolchain_has_to_be_installed_first(box, relock):
    relock("12.4.127")
    lock = (box.project / "cuenv.lock").read_text()
    box.write("cuenv.lock", lock + "<<<<<<< a\n=======\n>>>>>>> b\n")
    box.profile(cuda="12.1", gpu="off")
    assert "cuenv install" in box.cuenv("lock", "--update").stdout
    assert entries(box) == {("p", "linux-x86_64"): "12.4.127"}
