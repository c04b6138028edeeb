"""Launches that are stopped, killed, or run beside many others."""

import contextlib
import fcntl
import itertools
import os
import signal
import time

import pytest

from support import cuda
from support.sandbox import CUENV, wait_until


@pytest.fixture
def kit(box):
    box.patience = 100
    box.add_driver()
    root = cuda.toolkit(box.root / "kit", "12.4.127")
    box.profile(cuda_root=root)
    return root


@pytest.fixture
def stopped_holder(box):
    """Starts a process that takes the lock on a file, and is then stopped."""
    holders = []

    def hold(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        holders.append(box.start("flock", "--no-fork", path, "sh", "-c", "echo; kill -STOP $$"))
        holders[-1].stdout.readline()
        return holders[-1]

    yield hold
    for holder in holders:
        holder.kill()
        holder.communicate()


@pytest.mark.parametrize("command", ["true", "env"])
def test_a_launch_that_is_stopped_in_its_smoke_blocks_nobody(box, kit, command):
    with box.start(CUENV, "run", "--", "true", STANDIN_FAULT="cuInit=hang") as stopped:
        try:
            wait_until(box.probes)
            stopped.send_signal(signal.SIGSTOP)
            assert box.succeed("run", "--", command).stderr == ""
        finally:
            stopped.kill()


def test_the_time_for_which_a_launch_was_stopped_is_not_the_probes(box, kit):
    box.profile(cuda_root=kit, smoke_timeout=3)
    with box.start(CUENV, "run", "--", "true", STANDIN_FAULT="cuInit=stop") as launch:
        [probe] = wait_until(box.probes)
        launch.send_signal(signal.SIGSTOP)
        time.sleep(5)
        launch.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        os.kill(probe, signal.SIGCONT)
        assert (launch.communicate()[1], launch.returncode) == ("", 0)


def test_a_stopped_builder_of_a_view_blocks_neither_a_launch_nor_clean(box, kit, stopped_holder):
    views = box.home / ".local/state/cuenv/views"
    stopped_holder(views / ".lock")
    (views / ".new-abcdef").mkdir()
    assert box.succeed("run", "--", "true").stderr == ""
    box.succeed("clean")
    assert (views / ".new-abcdef").exists()


def test_a_stopped_install_is_named(box, kit, stopped_holder):
    box.profile(cuda="12.1")
    holder = stopped_holder(box.home / ".local/share/cuenv/toolchains/.lock")
    result = box.cuenv("install")
    assert result.returncode == 1 and f"process {holder.pid} has been stopped" in result.stderr


@pytest.mark.slow
def test_a_holder_that_cannot_be_seen_is_waited_for_only_so_long(box, kit):
    """As one on another machine is."""
    box.succeed("run", "--", "true")
    [lock] = box.home.glob(".cache/cuenv/smoke/*.lock")
    lock.with_suffix("").unlink()
    box.profile(cuda_root=kit, smoke_ttl=700)
    with open(lock) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert box.succeed("run", "--", "true").stderr == ""


def test_clean_may_run_many_times_at_once_beside_launches(box, kit):
    cleans = 'for n in $(seq 30); do "$0" clean >/dev/null || exit; done'
    launches = 'for n in $(seq 15); do "$0" run -- env A=$n-$$ true || exit; done'
    jobs = [box.start("sh", "-c", script, CUENV) for script in [cleans] * 6 + [launches] * 4]
    # Meanwhile answers arrive as fast as from hundreds of ranks.
    answers = box.home / ".cache/cuenv/launches"
    for number in itertools.count():
        with contextlib.suppress(FileNotFoundError, FileExistsError):
            box.write(answers / f"{number % 4096:03x}", "")
        if all(job.poll() is not None for job in jobs):
            break
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * len(jobs)


def kill_while_writing(box, *command):
    """At the last step of a write, as a power cut or the OOM killer may."""
    calls = "rename,renameat,renameat2,link,linkat"
    tracer = ["strace", "-o", "/dev/null", "-e", f"inject={calls}:signal=KILL"]
    if box.bare(*tracer, "true").returncode != 0:
        pytest.skip("strace is not permitted here")
    before = leftovers(box)
    assert box.bare(*tracer, CUENV, *command).returncode != 0
    assert leftovers(box) - before


def leftovers(box):
    return set(box.root.rglob(".cuenv-*"))


def test_what_a_killed_write_leaves_goes_with_clean_and_with_the_next_write(box, kit, venv):
    venv.activate(box)
    box.succeed("run", "--", "true")
    box.succeed("check")
    commands = [["lock"], ["allow"], ["ide", "python"], ["ide", "jupyter"]]
    for command in commands:
        kill_while_writing(box, *command)
    box.succeed("clean")
    assert leftovers(box) == set()
    for command in commands:
        kill_while_writing(box, *command)
        box.succeed(*command)
        assert leftovers(box) == set()


def test_clean_tells_leftovers_from_the_users_files_and_from_writes_under_way(box, kit):
    box.succeed("lock")
    lock = (box.project / "cuenv.lock").read_text()
    of_first_release = box.write(".cuenv-aB3xYz", "")
    kept = {box.write(".cuenv-A100x8", lock), box.write(".cuenv-MyNote", "notes")}
    under_way = box.write(".cuenv-unfinished-abcdef", "")
    with open(under_way) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        box.succeed("clean")
    assert leftovers(box) == {*kept, under_way} and not of_first_release.exists()


def test_many_writers_in_one_directory_do_not_take_one_anothers_files(box, kit):
    script = 'for n in $(seq 20); do "$0" allow >/dev/null || exit; done'
    jobs = [box.start("sh", "-c", script, CUENV) for _ in range(8)]
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * len(jobs)
    assert leftovers(box) == set()


def test_clean_needs_no_working_directory(box):
    assert box.bare("sh", "-c", 'mkdir g; cd g; rmdir ../g; exec "$0" clean', CUENV).returncode == 0
