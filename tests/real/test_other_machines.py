"""The newest PyTorch for machines that are not here, and a real Debian image from outside."""

import os
import shutil
import subprocess

import pytest

from support import elf
from support.hidden import WithoutToolkit
from support.images import in_chroot
from support.repairs import let_install
from support.stacks import ROOT, UV, copy_of, stack, uv

DEBIAN = "trixie"  # the first with glibc 2.41


def test_the_newest_pytorch_is_judged_and_mended_for_other_machines(tmp_path):
    box = WithoutToolkit(tmp_path)
    with copy_of(stack("vision-2.16")) as prefix:
        box.env.update(PATH=f"{prefix}/bin:/usr/bin:/bin", PYTHONDONTWRITEBYTECODE=1)
        let_install(box, UV)
        assert box.check("--for", "V100@535").codes("error") == {
            "unsupported-gpu",
            "driver-too-old",
        }
        assert box.check("--for", "H100@580")["ok"]
        box.succeed("fix", "--for", "V100@535", "--from", "pypi", "--yes")
        assert box.check("--for", "V100@535", "--for", "H100@580")["ok"]
        code = "import torch; print(torch._C._cuda_getArchFlags())"
        assert {"sm_70", "sm_90"} <= set(box.bare("python", "-c", code).stdout.split())


@pytest.fixture(scope="module")
def debian():
    """A Debian with PyTorch in /opt/venv."""
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    root = ROOT / f"debian-{DEBIAN}"
    done = ROOT / f".debian-{DEBIAN}.done"
    if not (root.exists() and done.exists()):
        shutil.rmtree(root, ignore_errors=True)
        packages = "--include=python3,python3-venv"
        subprocess.run(["debootstrap", "--variant=minbase", packages, DEBIAN, root], check=True)
        subprocess.run(["chroot", root, "/usr/bin/python3", "-m", "venv", "/opt/venv"], check=True)
        [site] = root.glob("opt/venv/lib/python3.*/site-packages")
        version = site.parent.name.removeprefix("python")
        # From outside, where the network is set up.
        install = ["pip", "install", "-q", "--python-version", version, "--target", site]
        uv(*install, "torch", "numpy")
        done.touch()
    return root


@pytest.fixture
def image(debian):
    with copy_of(debian) as copy:
        yield copy


def judge(box, image, *command):
    """The codes of the errors, once the verdict is known to be right."""
    report = box.check("--root", image, "--", *command)
    really = in_chroot(box, image, *command)
    assert report["ok"] == (really.returncode == 0), (really.stderr, report["findings"])
    return report.codes("error")


TORCH = ["/opt/venv/bin/python", "-B", "-c", "import torch"]


def test_pytorch_in_an_image_loads_what_was_predicted(box, image):
    assert judge(box, image, *TORCH) == set()
    maps = in_chroot(box, image, *TORCH[:3], "import torch; print(open('/proc/self/maps').read())")
    loaded = {word for word in maps.stdout.split() if "/nvidia/" in word or "/torch/lib/" in word}
    report = box.check("--root", image, "--", *TORCH)
    assert len(loaded) > 15 and loaded <= {each["path"] for each in report["libraries"]}
    assert box.check("--root", image, "--for", "V100@535", "--", *TORCH).codes("error") == {
        "unsupported-gpu",
        "driver-too-old",
    }


@pytest.mark.parametrize(
    "lost",
    [
        "usr/lib/*/libstdc++.so.6",
        "usr/lib/*/libgcc_s.so.1",
        "opt/venv/lib/*/site-packages/nvidia/cudnn/lib/libcudnn.so.9",
        "opt/venv/lib/*/site-packages/nvidia/*/lib/libcublas.so.*",
        "opt/venv/lib/*/site-packages/torch/lib/libc10.so",
    ],
)
def test_a_file_that_only_this_machine_has_does_not_count(box, image, lost):
    [path] = image.glob(lost)
    path.unlink()
    assert judge(box, image, *TORCH) == {"missing-library"}


def test_it_needs_no_root(user, image):
    inside = user.root / "image"
    inside.mkdir()
    script = f'mount --bind -o ro {image} {inside} && exec "$@"'
    command = [*user.prefix, "cuenv", "check", "--root", inside, "--", *TORCH]
    result = user.bare("unshare", "-m", "sh", "-c", script, "-", *command)
    assert result.returncode == 0 and "PyTorch" in result.stdout, result


@pytest.mark.parametrize(
    ("executable", "variables", "is_refused"),
    [
        (None, [], True),
        ("program", [], False),
        ("start-up", [], False),
        ("preload", ["LD_PRELOAD=/libpreload.so"], False),
        (None, ["LD_PRELOAD=/libpreload.so"], True),
        (None, ["GLIBC_TUNABLES=glibc.rtld.execstack=2"], False),
    ],
)
def test_the_rule_for_executable_stacks_agrees_with_the_loader(
    box, image, executable, variables, is_refused
):
    def stack_of(part):
        return ["-Wl,-z," + ("execstack" if part == executable else "noexecstack")]

    plugin = elf.library(image / "libplugin.so", flags=["-Wl,-z,execstack"])
    elf.library(image / "libpreload.so", flags=stack_of("preload"))
    first = elf.library(image / "libfirst.so", flags=stack_of("start-up"))
    elf.program(image / "app", needs=[first], rpath="/", flags=stack_of("program"))
    (image / "cuenv.toml").write_text(f'[profiles.p]\nlibraries = ["/{plugin.name}"]\n')
    command = ["env", *variables, "/app", "/libplugin.so"]
    assert ("executable stack" in in_chroot(box, image, *command).stderr) == is_refused
    report = box.check("--root", image, "--project", "/", "--", *command)
    assert report.codes() == ({"executable-stack"} if is_refused else set())
