"""What `check` makes of programs and libraries, beyond what the differential test covers."""

import os
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from support import elf
from support.sandbox import CUENV


@pytest.fixture
def app(box):
    inner = elf.library(box.root / "inner/libinner.so.1", defines=["inner"])
    outer = elf.library(
        box.root / "lib/libouter.so.1", needs=[inner], calls=["inner"], runpath="$ORIGIN/../inner"
    )
    return elf.program(box.root / "app", needs=[outer], rpath="/absent:$ORIGIN/lib")


def test_json_lists_the_closure_in_load_order(box, app):
    report = box.check("--ambient", "--", app)
    assert [each["name"] for each in report["libraries"]][:3] == [
        "libouter.so.1",
        "libc.so.6",
        "libinner.so.1",
    ]
    assert report.library("libinner.so.1") == {
        "name": "libinner.so.1",
        "path": f"{box.root}/inner/libinner.so.1",
        "needed_by": f"{box.root}/lib/libouter.so.1",
        "via": "RUNPATH",
    }
    assert (report["profile"], report["cuda"], report["cudnn"]) == (None, None, None)


def test_the_tree_shows_the_rule_that_chose_each_file(box, app):
    tree = box.succeed("check", "--tree", "--", app).stdout
    assert f"├─ libouter.so.1 => {box.root}/lib/libouter.so.1 [RPATH]\n│  └─ libinner.so.1" in tree
    assert "[ld.so.cache]" in tree


def test_why_lists_each_place_in_order(box, app):
    (box.root / "inner/libinner.so.1").unlink()
    arguments = ("--ambient", "--why", "libinner", "--", app)
    [search] = box.check(*arguments, LD_LIBRARY_PATH=box.home)["why"]
    assert [each["via"] for each in search["tried"]][:4] == [
        "LD_LIBRARY_PATH",
        "RUNPATH",
        "ld.so.cache",
        "default",
    ]
    text = box.cuenv("check", *arguments).stdout
    assert "RUNPATH of libouter.so.1" in text and "=> not found" in text


def test_a_library_cut_at_any_length_is_a_finding_or_still_loads(box, app):
    path = box.root / "inner/libinner.so.1"
    whole = path.read_bytes()
    for length in [*range(0, 80, 7), *range(80, len(whole), 397)]:
        path.write_bytes(whole[:length])
        report = box.check("--ambient", "--", app)
        assert report.codes() == (set() if report["ok"] else {"damaged-library"})
        assert not report["ok"] or box.bare(app).returncode == 0


def test_a_malformed_table_of_sections_is_no_fault(box, app):
    path = box.root / "inner/libinner.so.1"
    content = bytearray(path.read_bytes())
    [first_section] = struct.unpack_from("<Q", content, 40)
    # With no count in the header, the first section's size is the count.
    struct.pack_into("<H", content, 60, 0)
    struct.pack_into("<Q", content, first_section + 32, 1 << 40)
    path.write_bytes(content)
    assert box.bare(app).returncode == 0
    assert box.check("--ambient", "--", app).codes() == set()


@pytest.mark.parametrize(("flags", "severity"), [([], "warning"), (["-Wl,-z,now"], "error")])
def test_a_missing_function_is_an_error_only_if_it_binds_at_load(box, flags, severity):
    library = elf.library(box.root / "libx.so", calls=["never_called"], flags=flags)
    app = elf.program(box.root / "app", needs=[library], rpath="$ORIGIN")
    assert (box.bare(app).returncode == 0) == (severity == "warning")
    assert box.check("--ambient", "--", app).finding("missing-symbol")["severity"] == severity


def test_a_python_module_may_lack_pythons_symbols(box):
    module = elf.library(
        box.root / "m.so", calls=["PyList_New", "_Py_Dealloc"], flags=["-Wl,-z,now"]
    )
    assert box.check("--ambient", "--", module).codes() == set()


def test_programs_outside_the_model_are_unverified(box):
    static = elf.build(box.root / "static", "int main() {}", flags=["-static"])
    other_loader = elf.library(box.root / "ld-musl.so.1")
    musl = elf.program(box.root / "musl", flags=[f"-Wl,--dynamic-linker={other_loader}"])
    embedded = '__attribute__((section(".nvFatBinSegment"))) int wrapper = 1;'
    runtime = elf.program(box.root / "runtime", code=embedded)
    for program, words in [
        (static, "linked statically"),
        (musl, "not glibc"),
        (runtime, "-cudart shared"),
    ]:
        report = box.check("--", program)
        assert report["ok"] and words in report.finding("unverified")["message"]


def test_no_program_that_the_loader_accepts_gets_an_error(box):
    accepted = 0
    for path in sorted({entry.resolve() for entry in Path("/usr/bin").iterdir()}):
        mode = path.stat().st_mode if path.is_file() else 0
        if (
            mode & (stat.S_ISUID | stat.S_ISGID)
            or not mode
            or not os.access(path, os.R_OK | os.X_OK)
        ):
            continue
        with open(path, "rb") as file:
            head = file.read(4096)
        if not head.startswith(b"\x7fELF") or b"/ld-linux" not in head:
            continue
        trace = box.bare(path, LD_TRACE_LOADED_OBJECTS=1, LD_WARN=1)
        if trace.returncode == 0 and not trace.stderr and "not found" not in trace.stdout:
            accepted += 1
            command = [CUENV, "check", "--ambient", "--fresh", "--", path]
            result = subprocess.run(command, env=box.environment(), capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr
    print(accepted, "programs")
    assert accepted > 100
