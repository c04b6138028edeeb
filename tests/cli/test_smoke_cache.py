"""When a passed probe is reused, and how launches share one."""

import os

import pytest

from support import cuda
from support.sandbox import CUENV, let_files_settle, wait_until


@pytest.fixture
def driver(box):
    box.profile(cuda_root=cuda.toolkit(box.root / "kit", "12.4.127", "9.1.0"))
    return box.add_driver()


def probes_in(box, *flags, **variables):
    let_files_settle()
    before = len(box.probes())
    box.cuenv("run", *flags, "--", "true", **variables)
    return len(box.probes()) - before


def test_a_pass_is_reused_until_something_changes(box, driver):
    node = box.env["STANDIN_NODE"] = "/dev/zero"
    assert [probes_in(box) for _ in range(3)] == [1, 0, 0]
    assert node.encode() in next(box.home.glob(".cache/cuenv/smoke/*[0-9a-f]")).read_bytes()
    assert probes_in(box, "--fresh") == probes_in(box, CUDA_VISIBLE_DEVICES=0) == 1
    for path in (driver, box.root / "kit/lib64/libcublasLt.so.12"):
        os.utime(path)
        assert [probes_in(box) for _ in range(3)] == [1, 0, 0]


def test_a_pass_expires(box, driver):
    box.profile(cuda_root=box.root / "kit", smoke_ttl=0)
    assert [probes_in(box) for _ in range(3)] == [1, 1, 1]
    box.profile(cuda_root=box.root / "kit", smoke_ttl=1)
    wait_until(lambda: probes_in(box) == 0)
    wait_until(lambda: probes_in(box) == 1)


def test_a_failure_is_never_reused_and_ends_an_earlier_pass(box, driver):
    assert [probes_in(box, STANDIN_FAULT="cuInit=999") for _ in range(2)] == [1, 1]
    assert [probes_in(box) for _ in range(3)] == [1, 0, 0]
    assert not box.report("smoke", STANDIN_FAULT="cuInit=999")["ok"]
    assert box.cuenv("run", "--", "true", STANDIN_FAULT="cuInit=999").returncode == 125


def test_another_node_with_the_same_home_probes_for_itself(box, driver):
    on_other_node = ["unshare", "-ru", "sh", "-c", 'hostname other && exec "$@"', "-"]
    if box.bare(*on_other_node, "true").returncode != 0:
        pytest.skip("user namespaces are not available")
    assert [probes_in(box) for _ in range(3)] == [1, 0, 0]
    result = box.bare(*on_other_node, CUENV, "run", "--", "true", STANDIN_FAULT="cuInit=999")
    assert result.returncode == 125


def test_64_launches_share_one_view_and_one_probe(box, driver):
    jobs = [box.start("sh", "-c", 'read go; exec "$0" run -- true', CUENV) for _ in range(64)]
    for job in jobs:
        job.stdin.close()
    assert [(job.wait(), job.stderr.read()) for job in jobs] == [(0, "")] * 64
    assert len(box.probes()) == 1
    directories = [e for e in (box.home / ".local/state/cuenv/views").iterdir() if e.is_dir()]
    assert len(directories) == 2  # the libraries, and the root


def test_killing_the_launch_that_holds_the_probe_blocks_nobody(box, driver):
    holder = box.start(CUENV, "run", "--", "true", STANDIN_FAULT="cuInit=hang")
    [probe] = wait_until(box.probes)
    waiters = [box.start(CUENV, "run", "--", "true") for _ in range(4)]
    wait_until(lambda: all(f" {job.pid} " in open("/proc/locks").read() for job in waiters))
    holder.kill()
    assert [job.wait(60) for job in waiters] == [0] * 4
    wait_until(lambda: not os.path.exists(f"/proc/{probe}/exe"))
    assert len(box.probes()) == 2


def test_the_oldest_passes_go_once_there_are_too_many(box, driver):
    assert probes_in(box) == 1
    cache = box.home / ".cache/cuenv/smoke"
    for number in range(4096):
        old = box.write(cache / f"{number:032x}", "")
        os.utime(old, (number, number))
    assert probes_in(box, CUDA_VISIBLE_DEVICES=0) == 1
    assert len(list(cache.iterdir())) == 2048 and not (cache / f"{0:032x}").exists()
    assert probes_in(box) == probes_in(box, CUDA_VISIBLE_DEVICES=0) == 0
