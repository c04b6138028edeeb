"""Strange files, oversized input and full disks end in an answer."""

import os
import shutil

import pytest

from support import cuda, python
from support.sandbox import CUENV, let_files_settle

TRAPS = {
    "fifo": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "loop": lambda path: path.symlink_to(path.name),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_no_file_can_hang_it(box, venv, trap):
    box.add_driver()
    python.torch(
        venv,
        cuda.wheels(venv.site, cudnn_version=None, skip=["cufft", "curand", "cusolver"]),
        cudnn=None,
    )
    box.profile(python=venv.prefix)
    box.write("job.py", "import torch")
    venv.write("a.pth", "")
    for command in (["lock"], ["allow"], *[["run", "--", "python", "job.py"]] * 2):
        let_files_settle()
        box.succeed(*command)
    files = [
        path
        for top in (box.project, box.home, venv.site, box.root / "driver")
        for path in top.rglob("*")
        if path.is_file()
    ]
    assert len(files) > 40
    for path in [*files, venv.prefix / "pyvenv.cfg"]:
        kept = path.rename(box.root / "kept")
        TRAPS[trap](path)
        for command in (
            ["run", "--", "true"],
            ["check", "--", "python", "job.py"],
            ["hook", "bash", "--prompt"],
        ):
            assert box.bare("timeout", "20", CUENV, *command).returncode in (0, 1, 2, 125), (
                path,
                command,
            )
        path.unlink(missing_ok=True)
        kept.rename(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * (2**20 + 1), "larger than 1 MiB"),
        ("a = " + "[" * 9000, "nested"),
        ("a" + ".a" * 200_000 + " = 1", "more than 128 parts"),
        (
            'default = "p0"\n'
            + "".join(f'[profiles.p{n}]\nextends = "p{n + 1}"\n' for n in range(99)),
            "more than 64 deep",
        ),
    ],
    ids=["size", "arrays", "keys", "extends"],
)
def test_a_profile_past_a_limit_is_refused(box, text, words):
    box.write("cuenv.toml", text)
    result = box.cuenv("check")
    assert result.returncode == 2 and words in result.stderr


def test_a_script_that_is_its_own_interpreter(box):
    box.write("loop", f"#!{box.project}/loop\n", executable=True)
    assert "16 wrappers" in box.check("--", "./loop").finding("unverified")["message"]
    assert box.cuenv("run", "--gpu", "off", "--", "./loop").returncode == 126


@pytest.mark.parametrize("options", ["ro", "size=4k,nr_inodes=3"])
def test_a_read_only_or_full_disk(box, options):
    box.add_driver()
    box.profile(cuda_root=cuda.toolkit(box.root / "kit"))
    box.succeed("lock")
    lock = shutil.copy(box.project / "cuenv.lock", box.root)

    def within(mounts, script):
        result = box.bare("unshare", "-rm", "sh", "-c", f"{mounts} || exit 77; {script}", CUENV)
        if result.returncode == 77 or "unshare" in result.stderr:
            pytest.skip("mount namespaces are not available")
        return result

    home = within(f"mount -t tmpfs -o {options} none $HOME", '"$0" run -- true && "$0" run -- true')
    assert (home.returncode, home.stderr) == (0, "")
    fill = (
        f"cp {box.project}/* . && echo '# old' >> cuenv.lock && mount "
        f"-o remount,{'ro' if options == 'ro' else 'nr_inodes=3'} ."
    )
    project = within(
        f"mount -t tmpfs none $HOME && cd $HOME && {fill}", '"$0" lock; cat cuenv.lock'
    )
    assert "cannot write" in project.stderr and project.stdout == open(lock).read() + "# old\n"


def grow(path, size):
    """The added bytes take no room on the disk."""
    os.truncate(path, size)
    return path


@pytest.mark.parametrize(
    ("text", "size", "words"),
    [
        ("{}", 2**26 + 1, "larger than 64 MiB"),
        ('{"host": "a", "findings": ' + "[" * 257 + "]" * 257 + "}", 0, "holds something other"),
        ('{"host": "a", "findings": [' + "0," * 2_000_000 + "0]}", 0, "holds something other"),
    ],
    ids=["size", "nesting", "values"],
)
def test_a_report_past_a_limit_is_refused(box, text, size, words):
    report = grow(box.write("node.json", text), size or len(text))
    for command in (["check", "--for"], ["doctor", "--compare"]):
        result = box.cuenv(*command, report)
        assert result.returncode == 2 and words in result.stderr


def test_a_lock_past_its_limit_is_refused(box):
    box.profile()
    grow(box.write("cuenv.lock", ""), 2**25 + 1)
    assert "larger than 32 MiB" in box.cuenv("check").stderr


def test_what_is_too_large_to_read_is_said_to_be_unverified(box, venv):
    venv.activate(box)
    box.write("job.sh", "pip install x\n" + "# padding\n" * 2**17 + "python train.py\n")
    report = box.check("--", "sh", "job.sh")
    assert "only the first MiB" in str(report["findings"])
    box.add_driver()
    assert box.cuenv("run", "--", "sh", "job.sh", STANDIN_FAULT="cuInit=999").returncode == 125
    grow(box.write("big.ipynb", "{}"), 2**26 + 1)
    report = box.check("--", "python", "-m", "papermill", "big.ipynb")
    assert "larger than 64 MiB" in str(report["findings"])


def test_a_repair_that_is_nested_too_deeply_is_checked_like_a_job(box):
    box.add_driver()
    for depth, status in [(3, 0), (5000, 125)]:
        # Behind `true ||`, a line that is wrongly let through starts no shell for each level.
        line = "true || echo " + "$(echo " * depth + "a" + ")" * depth + " || pip install x"
        result = box.cuenv("run", "--", "sh", "-c", line, STANDIN_FAULT="cuInit=999")
        assert result.returncode == status
