"""`check --root` against real execution under chroot."""

import os
import platform
import shutil
from pathlib import Path

import pytest

from support import cuda, elf, python
from support.differential import compare_start
from support.images import CAN_CHROOT, add_path, add_program, in_chroot, move_in, tiny_image
from support.layouts import BATCH, LAYOUTS, PLAIN_NAMES, Kit, Layout

pytestmark = pytest.mark.skipif(not CAN_CHROOT, reason="user namespaces are not available")


@pytest.fixture
def image(box):
    return tiny_image(box.root / "image")


def judge(box, image, *command):
    """The report, once it is known to agree with what happens inside."""
    report = box.check("--root", image, "--", *command)
    really = in_chroot(box, image, *command)
    assert report["ok"] == (really.returncode == 0), (really, report["findings"])
    return report


@pytest.mark.parametrize("first", range(0, LAYOUTS, BATCH))
def test_the_model_agrees_with_the_loader_inside(box, image, first):
    kit = Kit(box.root / "kit", PLAIN_NAMES)
    add_path(image, kit.loader)
    outcomes = []
    for seed in range(first, first + BATCH):
        layout = Layout(kit, box.root / f"seed-{seed}", seed)
        own = move_in(image, layout.root)
        # Its relative paths, and the cache of its loader, start from the working directory.
        links = [image / name for name in os.listdir(own) if not os.path.lexists(image / name)]
        for link in links:
            link.symlink_to(layout.root / link.name)
        variables = [f"{name}={value}" for name, value in layout.variables.items()]
        command = ["/usr/bin/env", *variables, layout.command]
        report = box.check("--root", image, "--", *command)
        outcomes.append(compare_start(in_chroot(box, image, *command), report, layout))
        for link in links:
            link.unlink()
        shutil.rmtree(own)
    assert BATCH / 5 < sum(outcomes) < BATCH, "the layouts should both load and fail"


def test_no_link_and_no_dots_lead_out_of_it(box, image):
    outside = elf.library(box.root / "outside/libx.so.1")
    elf.program(image / "app", needs=[outside], rpath="/opt/lib:$ORIGIN/../outside:/absent/../mine")
    elf.link(image / "opt/lib/libx.so.1", outside)
    elf.library(image / "mine/libx.so.1")
    assert box.bare(image / "app").returncode == 0
    assert judge(box, image, "/app").codes() == {"missing-library"}
    elf.link(image / "opt/lib/libx.so.1", "/../../mine/libx.so.1")
    assert judge(box, image, "/app").library("libx.so.1")["path"] == "/mine/libx.so.1"


def test_its_own_cache_is_read(box, image):
    elf.program(image / "app", needs=[elf.library(image / "opt/lib/libx.so.1")])
    assert not judge(box, image, "/app")["ok"]
    (image / "etc").mkdir(exist_ok=True)
    (image / "etc/ld.so.conf").write_text("/opt/lib\n")
    assert box.bare("unshare", "-r", "/sbin/ldconfig", "-r", image).returncode == 0
    assert judge(box, image, "/app").library("libx.so.1")["via"] == "ld.so.cache"


def test_the_driver_counts_as_mounted_and_a_stub_does_not(box, image):
    kit = cuda.toolkit(image / "usr/local/cuda-13.0", "13.0.96")
    needs = [kit / "lib64/libcudart.so.13", kit / "lib64/stubs/libcuda.so"]
    elf.program(image / "app", needs=needs, calls=["cuInit"], rpath="/usr/local/cuda-13.0/lib64")
    assert box.check("--root", image, "--", "/app").codes() == set()
    report = box.check("--root", image, "--for", "V100@535", "--", "/app")
    assert report.codes() == {"unsupported-gpu", "driver-too-old"}
    elf.link(kit / "lib64/libcuda.so.1", "stubs/libcuda.so")
    assert box.check("--root", image, "--", "/app").codes() == {"wrong-driver"}


def test_an_apptainer_sandbox_has_its_own_variables(box, image):
    needs = [elf.library(image / "opt/a/libx.so.1"), elf.library(image / "opt/b/liby.so.1")]
    elf.program(image / "opt/bin/app", needs=needs)
    scripts = image / ".singularity.d/env"
    scripts.mkdir(parents=True)
    (scripts / "10-docker2singularity.sh").write_text(
        '#!/bin/sh\nexport PATH="/opt/bin:/usr/bin"\n'
        'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-"/opt/a"}"\n'
    )
    report = box.check("--root", image, "--", "app", LD_LIBRARY_PATH="/opt/b")
    assert "liby.so.1" in report.finding("missing-library")["message"]
    (scripts / "90-environment.sh").write_text("export LD_LIBRARY_PATH=/opt/b:$LD_LIBRARY_PATH\n")
    assert box.check("--root", image, "--", "app")["findings"] == []
    (scripts / "91-environment.sh").write_text(". /opt/conda/bin/activate\n")
    assert "91-env" in box.check("--root", image, "--", "app").finding("unverified")["message"]


@pytest.mark.parametrize("isolation", ["path", "strict"])
def test_a_profile_is_applied_inside_and_nothing_is_written_there(box, image, isolation):
    kit = cuda.toolkit(image / "usr/local/cuda-12.4", "12.4.127")
    elf.program(image / "work/app", needs=[kit / "lib64/libcudart.so.12"])
    (image / "work/cuenv.toml").write_text(f'[profiles.p]\ncuda = "12"\nisolation = "{isolation}"')
    assert not judge(box, image, "/work/app")["ok"]
    before = sorted(image.rglob("*"))
    for flags in (["--project", "/work"], ["cuda124"]):
        report = box.check("--root", image, *flags, "--", "/work/app")
        assert report.codes() == set() and report["cuda"]["root"] == "/usr/local/cuda-12.4"
    assert sorted(image.rglob("*")) == before


def test_a_script_that_is_bound_in_at_the_start_reaches_the_images_framework(box, image):
    venv = python.Venv(box.root / "venv", base="/usr/bin/python3")
    files = cuda.wheels(venv.site)
    python.torch(venv, files)
    add_program(image, "/usr/bin/python3")
    for library in ("libstdc++.so.6", "libgcc_s.so.1"):
        add_path(image, next(Path("/usr/lib").glob(f"{platform.machine()}*/{library}")))
    move_in(image, venv.prefix)
    command = ["--root", image, "--", venv.python, box.write("train.py", "import torch").name]
    assert box.check(*command)["ok"]
    (image / files["cublas"].relative_to("/")).unlink()
    assert box.check(*command).codes("error") == {"missing-library"}


def test_what_is_no_image_is_refused(box):
    for directory, hint in [(box.write("image.sif", ""), "--sandbox"), (box.project, "no root")]:
        result = box.cuenv("check", "--root", directory)
        assert result.returncode == 2 and hint in result.stderr
