"""What a person sees: the layout of a finding, progress, and a report for a bug tracker."""

import re
import socket

import pexpect
import pytest

from support import cuda, elf, python
from support.sandbox import CUENV, let_files_settle


def on_terminal(box, *words, columns=80, **variables):
    child = pexpect.spawn(
        str(CUENV),
        [str(word) for word in words],
        env=box.environment(**{"TERM": "xterm", "NO_COLOR": "1", **variables}),
        cwd=box.project,
        encoding="utf-8",
        timeout=120,
        dimensions=(50, columns),
    )
    return child.read().replace("\r\n", "\n")


@pytest.fixture
def broken(box):
    """A PyTorch in the project's .venv that has lost its cuBLAS."""
    venv = python.Venv(box.project / ".venv")
    files = cuda.wheels(venv.site)
    python.torch(venv, files)
    files["cublas"].unlink()
    venv.activate(box)
    box.write("train.py", "import torch")
    return venv


def test_a_finding_is_a_cause_then_evidence_with_short_paths_then_a_fix(box, broken):
    assert "libcublas.so.12" in box.bare("python", "train.py").stderr
    cause, file, *rest = box.cuenv("run", "python", "train.py").stderr.splitlines()
    assert cause == (
        "cuenv: error[missing-library]: libtorch_cuda.so needs libcublas.so.12, which is not found"
    )
    assert file == "  file: .venv/…/torch/lib/libtorch_cuda.so"
    finding = box.check("python", "train.py").finding("missing-library")
    assert f"  fix: {finding['fix']}" in rest and str(broken.python) in finding["fix"]
    assert finding["message"].startswith(f"{broken.site}/torch/lib/libtorch_cuda.so needs")


@pytest.mark.parametrize("columns", [50, 72])
def test_a_terminal_gets_wrapped_lines_and_whole_commands(box, broken, columns):
    piped = box.cuenv("check", "python", "train.py").stdout
    let_files_settle()
    on_terminal(box, "check", "python", "train.py", columns=200)  # no other width may reuse this
    shown = on_terminal(box, "check", "python", "train.py", columns=columns)
    finding = shown[shown.index("error[") : shown.index("to repair it")]
    assert shown.split() == piped.split()
    assert [line for line in finding.splitlines() if len(line) > columns and "`" not in line] == []
    assert re.findall("`[^`]*`", shown) == re.findall("`[^`]*`", piped) != []


@pytest.mark.parametrize(
    "place, shown",
    [
        ("project/lib", "lib/libplugin.so"),
        ("project", "./libplugin.so"),
        ("home/lib", "~/lib/libplugin.so"),
        ("project-2", "{root}/project-2/libplugin.so"),
        ("home2/lib", "{root}/home2/lib/libplugin.so"),
    ],
)
def test_a_path_is_shortened_only_where_it_stays_clear(box, place, shown):
    absent = elf.library(box.root / "gone/libabsent.so.1")
    plugin = elf.library(box.root / place / "libplugin.so", needs=[absent])
    absent.unlink()
    assert f"  file: {shown.format(root=box.root)}\n" in box.cuenv("check", plugin).stdout


def test_the_drivers_status_is_evidence_below_its_meaning(box):
    box.add_driver()
    lines = box.cuenv("run", "true", STANDIN_FAULT="cuInit=803").stderr.splitlines()
    assert (
        lines[0] == "cuenv: error[driver-mismatch]: this libcuda does not match the kernel module"
    )
    assert lines[1].startswith("  cuInit returned CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803) on")
    assert lines[1].endswith("libcuda.so.580.95.05")


@pytest.mark.parametrize("command", [["run", "true"], ["smoke"], ["doctor"], ["fix"]])
def test_long_work_shows_progress_on_a_terminal_and_takes_it_away(box, command):
    box.add_driver()
    box.profile(smoke_timeout=3)
    box.env["STANDIN_FAULT"] = "cuInit=hang"
    *drawn, final = on_terminal(box, *command).split("\r\x1b[K")
    assert drawn[0] == "" and re.fullmatch(r"cuenv: [a-z, ]+ \(\d+ s\)", drawn[1])
    assert "timed out" in " ".join(final.split()) and " s)" not in final


def test_a_log_and_a_dumb_terminal_get_no_progress(box):
    box.add_driver()
    box.profile(smoke_timeout=2)
    box.env["STANDIN_FAULT"] = "cuInit=hang"
    assert box.cuenv("run", "true").stderr.startswith("cuenv: error[")
    assert on_terminal(box, "run", "true", TERM="dumb").startswith("cuenv: error[")


def test_the_thread_that_draws_leaves_the_command_nothing(box):
    box.add_driver()
    script = 'echo "$(ls /proc/$$/fd /proc/$$/task | wc -l)" "$(grep ^SigBlk /proc/$$/status)"'
    direct = pexpect.run(f"sh -c '{script}'", encoding="utf-8").split()
    shown = on_terminal(box, "run", "--fresh", "sh", "-c", script)
    assert shown.rpartition("\x1b[K")[2].split() == direct


def test_the_report_for_a_bug_tracker_names_no_user_and_no_host(box, broken):
    host = socket.gethostname().split(".")[0]
    kit = cuda.toolkit(box.root / "scratch/Lovelace2/kit", "12.4.127")
    box.env.update(
        HOME=box.root / "home",
        USER="lovelace",
        SLURMD_NODENAME="engine07.lab.example",
        CUDA_HOME=kit,
        PYTHONPATH=f"{box.home}/lib:/home/babbage/lib:/mnt/engine07/lib:/mnt/{host}/lib",
        PIP_INDEX_URL="https://mirror.lab.example/simple",
        API_TOKEN="secret",
    )
    plain = box.cuenv("doctor")
    assert "Lovelace2" in plain.stdout
    result = box.cuenv("doctor", "--markdown")
    text = result.stdout
    assert result.returncode == plain.returncode == 1
    assert text.startswith("### cuenv doctor\n") and text.count("```") == 2 * text.count("\n#### ")
    assert "error[missing-library]" in text and "PyTorch 2.5.1" in text and "glibc 2." in text
    assert "PYTHONPATH=~/lib:/home/<user>/lib:/mnt/<host>/lib:/mnt/" in text
    private = ["lovelace", "babbage", "engine07", "lab.example", "secret", str(box.home)]
    private += [f"/mnt/{host}/"] * (host not in ("localhost", "ubuntu", "debian"))
    assert [name for name in private if name.lower() in text.lower()] == []


def test_a_broken_profile_is_reported_in_markdown_too(box):
    box.write(box.home / "work/cuenv.toml", "[profiles.p]\ncdua = '12'\n")
    result = box.cuenv("doctor", "--markdown", cwd=box.home / "work")
    assert result.returncode == 2 and '~/work/cuenv.toml:2: unknown key "cdua"' in result.stdout
    assert box.cuenv("doctor", "--markdown", "--json").returncode == 2


def test_a_mistyped_script_does_not_hide_a_broken_framework(box, broken):
    assert box.check("python", "trian.py").codes("error") == {"missing-library"}


def test_fix_says_how_to_repair_what_the_command_is_not_seen_to_import(box, broken):
    box.write("late.py", "__import__('tor' + 'ch')")
    assert "libcublas.so.12" in box.bare("python", "late.py").stderr
    hint = "`cuenv fix` with no command repairs them"
    assert hint in box.cuenv("fix", "--dry-run", "python", "late.py").stdout


@pytest.mark.parametrize("command", ["list", "doctor", "check"])
def test_tables_fit_the_terminal(box, broken, command):
    """A word that no line can hold, and a command to paste, are left to the terminal."""
    shown = on_terminal(box, command, columns=50, NO_COLOR=1)
    wide = [line for line in shown.splitlines() if len(line) > 50 and "`" not in line]
    assert [line for line in wide if max(map(len, line.split())) < 40] == []


def test_mangled_names_take_little_room(box):
    names = [f"_ZN{letter * 900}Ev" for letter in "abc"]
    library = elf.library(box.root / "lib/libwork.so", defines=names)
    app = elf.program(box.root / "app", calls=names, needs=[library], rpath=library.parent)
    elf.library(library)
    assert "undefined symbol" in box.bare(app).stderr
    [finding] = box.check("--", app)["findings"]
    assert finding["code"] == "missing-symbol" and "… and 2 more" in finding["message"]
    assert len(finding["message"].replace(str(box.root), "")) < 300


def test_the_summary_counts_no_library_as_missing_above_ok(box, venv):
    driver = elf.library(box.root / "gone/libcuda.so.1")
    python.torch(venv, {"cublas": driver})
    shown = box.succeed(
        "check", "--gpu", "optional", "--", venv.python, "-c", "import torch"
    ).stdout
    assert "it comes with the driver" in shown and re.search(r"libraries +\d+ found\n", shown)
