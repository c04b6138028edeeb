"""Whatever a file, a name or another program says, no terminal is made to obey it."""

import json
import re

import pexpect
import pytest

from support import cuda, elf, python
from support.sandbox import CUENV
from support.workshop import Workshop

# A title, cuenv's own red, an erased line, an 8-bit CSI, DEL, and text from right to left.
TRICK = "\x1b]0;x\x07\x1b[1;31mT\x1b[2K\x9b2J\x7f\u202e"
OBEYED = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\udc80-\udc9f]")
COMMANDS = [
    *("check", "check --tree", "check --json", "doctor", "doctor --markdown", "doctor --json"),
    *("list", "list --names", "smoke", "lock", "fix --dry-run", "allow", "ide python", "init"),
]


def a_soname(box):
    needed = elf.library(box.root / "gone/libx.so", soname=f"lib{TRICK}.so")
    return [elf.program(box.project / "app", needs=[needed])]


def a_folder(box):
    box.project = box.project.rename(box.root / f"{TRICK}\r\udc9b")
    box.profile()


def a_toolkits_path(box):
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / TRICK.replace(";", ""), "12.4.127")


def a_profiles_name(box):
    box.write("cuenv.toml", f"[profiles.{json.dumps(TRICK)}]\n")


def a_profiles_value(box):
    box.write("cuenv.toml", f"[profiles.p]\ncuda = {json.dumps(TRICK)}\n")


def a_line_that_is_no_toml(box):
    box.write("cuenv.toml", f"[profiles.p]\ncuda = {TRICK}\n")


def a_packages_version(box):
    venv = python.Venv(box.root / "venv")
    venv.activate(box)
    python.torch(venv, cuda.wheels(venv.site))
    venv.write("torch/version.py", f"__version__ = '2.6{TRICK}'\ncuda = '12.4'\n")


def a_variable(box):
    box.add_driver()
    box.env["CUDA_VISIBLE_DEVICES"] = TRICK


def a_job_script(box):
    return ["bash", box.write("job.sh", f"source '/{TRICK}/$X'\npython '{TRICK}.py'\n")]


def a_command(box):
    return [TRICK]


@pytest.mark.parametrize(
    "plant",
    [
        *(a_soname, a_folder, a_toolkits_path, a_profiles_name, a_profiles_value),
        *(a_line_that_is_no_toml, a_packages_version, a_variable, a_job_script, a_command),
    ],
)
def test_no_command_passes_on_a_control_character(box, plant):
    job = plant(box)
    commands = [each.split() for each in COMMANDS]
    if job:
        commands += [[name, "--", *job] for name in ("check", "check", "run", "fix")]
    results = [
        box.bare("sh", "-c", '"$@" 2>&1 | od -An -v -tx1', "sh", CUENV, *each) for each in commands
    ]
    shown = b"".join(bytes.fromhex(each.stdout) for each in results).decode(
        errors="surrogateescape"
    )
    assert "\\u001b" in shown and OBEYED.findall(shown) == []


def test_json_still_holds_the_text_itself(box):
    job = a_soname(box)
    assert box.check("--", *job).library(f"lib{TRICK}.so")["path"] is None


def test_on_a_terminal_only_cuenvs_own_colours_get_through(box):
    box.write("cuenv.toml", f"[profiles.p.env]\nA = {json.dumps(TRICK)}\n")
    for words in (["check", "--", str(*a_soname(box))], ["env"]):
        options = dict(env=box.environment(), cwd=box.project, encoding="utf-8")
        shown = pexpect.spawn(str(CUENV), words, **options).read()
        assert "\\u001b[1;31mT" in shown and ("\x1b[1;31merror" in shown) == (words != ["env"])
        assert OBEYED.findall(re.sub(r"\x1b\[[\d;]+m|\r\n", "", shown)) == []
    assert box.variables()["A"] == TRICK and TRICK in box.succeed("env").stdout


def test_nor_does_what_an_installer_or_a_traced_job_says(box):
    Workshop(box).wrap_uv(f'echo \'{TRICK}\'\nexec "$UV" "$@"')
    library = elf.library(box.root / TRICK / "libcudart.so.12")
    load = ["python", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
    for shown in (box.succeed("fix", "--yes").stderr, box.succeed("trace", "--", *load).stderr):
        assert "\\u001b" in shown and OBEYED.findall(shown) == []


def test_a_line_break_in_a_name_starts_no_line_that_could_pass_for_cuenvs(box):
    needed = elf.library(box.root / "gone/libx.so", soname="libcublas.so.12\nok\n```\n# x")
    app = elf.program(box.project / "app", needs=[needed])
    for flags in ([], ["--tree"], ["--why", "cublas"]):
        assert "ok" not in box.cuenv("check", *flags, "--", app).stdout.splitlines()
