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
    for path in SOURCE.glob("src/*/*.[ch]pp"):
        own = path.parent.name
        allowed = [own, "protocol"] if own in ("probe", "guard") else folders[folders.index(own) :]
        included = set(re.findall(r'#include "(\w+)/', path.read_text()))
        assert included <= set(allowed), path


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
