"""Every fix that has an action clears its finding, when it is pasted and when `fix` applies it."""

import re

import pytest
import tomli

from support.faults import FAULTS
from support.sandbox import LEFT_TO_A_PERSON, SOURCE
from support.shop import Customer, contents_of

MANUAL = (SOURCE / "docs/fixing.md").read_text()
WITH_PIP = ("an_absent_wheel", "a_lost_library", "a_cudnn_for_another_cuda", "pytorch_for_the_cpu")


def broken(box, name, installer="uv"):
    """Makes the fault, sees it happen, and returns the job's command and the finding."""
    fault = FAULTS[name]
    customer = Customer(box, installer)
    customer.use_gpu(86, "580.95.05", 13020)
    command = fault.make(customer)
    if fault.symptom:
        really = box.bare(*command)
        assert really.returncode != 0 and fault.symptom in really.stderr, really
    return command, findings_of(box, command)


def findings_of(box, command):
    """As `check` gives them, with what the GPU adds."""
    return box.report("fix", "--dry-run", "--", *command)


def paste(box, action):
    if action["kind"] == "command":
        result = box.bare(*action["argv"])
        assert result.returncode == 0, result.stderr
    elif action["kind"] == "profile":
        path = box.project / "cuenv.toml"
        keys = tomli.loads(path.read_text())["profiles"]["p"] if path.exists() else {}
        box.profile(**{**keys, action["key"]: action["value"]})
    else:
        [entry] = re.findall(r"^take (\S+) off LD_LIBRARY_PATH", action["text"])
        box.env["LD_LIBRARY_PATH"] = box.env["LD_LIBRARY_PATH"].replace(f":{entry}", "")


def assert_mended(box, command, code):
    report = findings_of(box, command)
    assert report.codes("error") == set() and code not in report.codes(), report["findings"]
    if code != "executable-stack":  # its loader only has the banner of one that would refuse
        box.succeed("run", "--", *command)


@pytest.mark.parametrize("name", FAULTS)
def test_a_pasted_fix_clears_its_finding(box, name):
    command, report = broken(box, name)
    for action in report.finding(FAULTS[name].code)["actions"]:
        paste(box, action)
    assert_mended(box, command, FAULTS[name].code)


@pytest.mark.parametrize(
    "name, installer", [*((name, "uv") for name in FAULTS), *((name, "pip") for name in WITH_PIP)]
)
def test_fix_clears_it_with_one_plan_and_undo_brings_it_back(box, name, installer):
    command, report = broken(box, name, installer)
    places = [box.project, box.root / "venv", box.root / "env"]
    before = contents_of(*places)
    result = box.report("fix", "--yes", "--", *command)
    if FAULTS[name].is_left_to_user:
        assert result["plans"] == [] and contents_of(*places) == before
        return
    assert result["fixed"] and result["computed"] and len(result["plans"]) == 1, result
    assert_mended(box, command, FAULTS[name].code)
    box.succeed("fix", "--undo", "--yes")
    assert contents_of(*places) == before
    if name != "a_damaged_toolchain_of_the_store":  # nobody wants that one back
        assert findings_of(box, command).codes() == report.codes()


def test_the_manual_lists_the_findings_that_have_actions():
    table = MANUAL[MANUAL.index("## What it can do") : MANUAL.index("## The right build")]
    listed = set(re.findall(r"`([a-z-]+)`", "".join(re.findall(r"^\|[^|]*", table, re.M))))
    assert listed == {fault.code for fault in FAULTS.values()}


def test_the_manual_lists_why_a_step_is_left_to_a_person():
    section = MANUAL[MANUAL.index("## What is left to you") :].split("\n## ")[0]
    source = (SOURCE / "src/fix/fix.hpp").read_text()
    in_code = re.search(r"enum class Manual \{(.*?)\}", source)[1].replace(",", " ").split()
    assert set(re.findall(r"^\| `(\w+)` \|", section, re.M)) == set(in_code) == LEFT_TO_A_PERSON
