"""The code keeps to what docs/architecture.md says of it."""

import re
import subprocess

import pytest

from support.sandbox import BUILD, SOURCE

MANUAL = (SOURCE / "docs/architecture.md").read_text()
LOOKS_AT_THE_WORLD = re.compile(
    r"(f?open|opendir|[lf]?stat|access|readlink|read|mmap|getenv|environ|getcwd|uname|fork|execve)"
    r"(at)?(64)?(_chk|_2)?"
)


def test_a_folder_includes_only_those_below_it():
    folders = re.findall(r"^\| `(\w+)/` \|", MANUAL, re.M)
    assert set(folders) == {path.name for path in (SOURCE / "src").iterdir()}
    for path in SOURCE.glob("src/**/*.[ch]pp"):
        own = path.relative_to(SOURCE).parts[1]
        allowed = [own, "protocol"] if own in ("probe", "guard") else folders[folders.index(own) :]
        included = set(re.findall(r'#include "(\w+)/', path.read_text()))
        assert included <= set(allowed), path


def files_with(pattern, *folders):
    paths = (path for folder in folders for path in SOURCE.glob(f"src/{folder}/**/*.[ch]pp"))
    return {str(each.relative_to(SOURCE)) for each in paths if re.search(pattern, each.read_text())}


def test_only_observe_writes_to_evidence():
    writers = files_with(r"(?<!const )\bEvidence&", "*")
    assert writers and all(path.startswith("src/observe/") for path in writers), writers


def test_what_gathers_evidence_looks_at_files_through_the_host():
    past_the_journal = r"\b(\w+_now|link_text|read_kernel_file|getenv|access|opendir)\("
    assert files_with(past_the_journal, "host")
    folders = ("judge", "observe", "simulate", "job", "python", "elf")
    assert files_with(past_the_journal, *folders) == set()


def test_the_page_names_only_files_that_exist():
    named = re.findall(r"\b((?:\w+/)+\w+\.[ch]pp)\b", MANUAL)
    assert len(named) > 20
    assert [
        n for n in named if not (SOURCE / n).exists() and not (SOURCE / "src" / n).exists()
    ] == []


def calls_into_the_world(program):
    listing = subprocess.check_output(["nm", "-D", "-u", "-j", program], text=True)
    names = (line.split("@")[0].lstrip("_") for line in listing.split())
    return {name for name in names if LOOKS_AT_THE_WORLD.fullmatch(name)}


@pytest.mark.skipif("sanitize" in BUILD.name, reason="the sanitizers' runtime does I/O of its own")
def test_no_rule_can_do_io():
    assert len(calls_into_the_world(BUILD / "tests/predict")) > 5
    assert calls_into_the_world(BUILD / "tests/judge-alone") == set()


def test_each_rule_is_applied_and_has_a_unit_test():
    rules = re.findall(r"^void (check_\w+)\(", (SOURCE / "src/judge/rules.hpp").read_text(), re.M)
    applied = re.findall(r"\{(check_\w+),", (SOURCE / "src/judge/judge.cpp").read_text())
    cases = subprocess.check_output(
        [BUILD / "tests/unit-tests", "--list-test-cases"],
        text=True,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert len(rules) > 20 and set(rules) == set(applied) == set(re.findall(r"check_\w+", cases))
