"""`cuenv check --imports`, held against what Python does with the same job."""

import os
from pathlib import Path

import pytest

from support import cuda, elf, python
from support.python import Job
from support.sandbox import HAS_DRIVER, wait_until


@pytest.fixture(autouse=True)
def active(box, venv):
    venv.activate(box)
    box.profile(gpu="optional")


def job_of(box, code):
    box.write("job.py", code)
    return Job(box, "python", "job.py")


def only_finding(report):
    [finding] = [each for each in report["findings"] if each["severity"] != "note"]
    return finding


def test_imports_that_work_are_counted_and_a_plain_check_points_to_them(box, venv):
    mark = box.root / "imported"
    venv.install("reader", f"open({str(mark)!r}, 'w')\nname = 1")
    job = job_of(box, "import os\nfrom reader import name")
    last = box.succeed("check", "--", *job.command).stdout.splitlines()[-1]
    assert last == "ok; --imports goes further, and really imports reader"
    box.succeed("run", "--gpu", "off", "--", "python", "-c", "if 0: import reader")
    assert "imported" not in job.check() and not mark.exists()

    assert job.check("--imports")["imported"] is True and mark.exists()
    assert box.succeed("check", "--imports", "--", *job.command).stdout.splitlines()[-1] == "ok"


@pytest.mark.parametrize(
    "source, signs",
    [
        ("from hub import gone", ["cannot import name 'gone'", "does not work with hub 2.0"]),
        ("import hub\nhub.gone", ["AttributeError", "does not work with hub 2.0"]),
        ("import hub.gone", ["No module named 'hub.gone'", "does not work with hub 2.0"]),
        ("import lost", ["No module named 'lost'", "required and not installed: lost>=1"]),
        ("raise RuntimeError('wants hub<2')", ["RuntimeError", "does not work with hub 2.0"]),
        ("def (", ["SyntaxError", "reader/__init__.py, line 1"]),
        ("raise SystemExit(3)", ["SystemExit: 3"]),
        ("import ctypes\nctypes.string_at(0)", ["crashes", "SIGSEGV"]),
        ("input('Accept the terms? ')", ["waits for input"]),
        ("import getpass\ngetpass.getpass()", ["waits for input"]),
    ],
)
def test_a_failure_gives_one_finding_with_the_package_and_the_cause(box, venv, source, signs):
    venv.install("hub", version="2.0")
    venv.install("reader", source, requires=["lost>=1"] * ("lost" in source))
    venv.install("front", "import reader")
    job = job_of(box, "import front")
    assert job.bare().returncode != 0 and job.check()["ok"]

    report = job.check("--imports")
    finding = only_finding(report)
    assert (finding["code"], finding["package"]) == ("import-failed", "reader")
    assert report["imported"] is False and finding["message"].startswith("`import front` ")
    assert [sign for sign in signs if sign not in finding["message"]] == [], finding["message"]


@pytest.mark.parametrize(
    "source, sign",
    [
        ("import time\ntime.sleep(600)", "hangs for over 1 s"),
        ("import ctypes\nctypes.PyDLL(None).pause()", "hangs for over 1 s"),
        ("import os\nos._exit(0)", "ends the process"),
        ("while True:\n  print('x' * 99999)", "prints more than 16 MiB"),
    ],
)
def test_an_import_that_never_returns_is_stopped_with_all_that_it_started(box, venv, source, sign):
    pid = box.root / "pid"
    start = (
        f"import subprocess\nprint(subprocess.Popen(['sleep', '600']).pid, file=open('{pid}', 'w'))"
    )
    venv.install("reader", f"{start}\n{source}")
    box.profile(import_timeout=1 if "hangs" in sign else 600)
    finding = only_finding(job_of(box, "import reader").check("--imports"))
    assert (finding["severity"], finding["package"]) == ("error", "reader")
    assert sign in finding["message"]
    status = Path(f"/proc/{pid.read_text().strip()}/stat")
    wait_until(lambda: not status.exists() or ") Z " in status.read_text())


def test_each_failure_is_reported_and_a_guarded_one_is_no_error(box, venv):
    for name in ("first", "second", "spare"):
        venv.install(name, f"raise ImportError('{name} is broken')")
    venv.install("sound")
    code = "import first\ntry:\n  import spare\nexcept ImportError:\n  pass\nimport sound\n"
    report = job_of(box, code + "def main():\n  import second\n").check("--imports")
    weights = {each["package"]: each["severity"] for each in report["findings"]}
    assert weights == {"first": "error", "second": "error", "spare": "note"}


def test_the_package_is_named_wherever_the_path_to_python_leads(box, venv):
    venv.install("reader", "raise ImportError('broken')")
    report = box.check("--imports", "--", "../venv/bin/python", "-c", "import reader")
    assert only_finding(report)["package"] == "reader"


def test_the_order_of_the_imports_and_the_variables_before_them_are_the_jobs(box, venv):
    venv.install("early", "import sys\nassert 'late' not in sys.modules")
    venv.install("late", "import os\nos.environ['BACKEND']")
    setting = "import os\nos.environ['BACKEND'] = 'x'\n"
    for code in (setting + "import early, late", setting + "import late, early", "import late"):
        job = job_of(box, code)
        assert job.check("--imports")["ok"] == (job.bare().returncode == 0), code


def test_none_of_the_jobs_own_code_is_run(box, venv):
    touch = f"open({str(box.root / 'ran')!r}, 'w')\n"
    venv.install("broken", "raise ImportError('broken')")
    venv.install("curious", "try:\n  import settings\nexcept ImportError:\n  pass")
    for name in (
        "settings.py",
        "sitecustomize.py",
        "src/tools/__init__.py",
        "src/usercustomize.py",
    ):
        box.write(name, touch)
    box.write("helper.py", touch + "import tools, broken")
    venv.write("project.pth", f"{box.project}/src\n")
    job = job_of(box, touch + "import curious, helper")
    report = box.check("--imports", "--", *job.command, PYTHONPATH=box.project)
    assert only_finding(report)["package"] == "broken"
    box.cuenv("fix", "--yes", "--", *job.command)
    assert not (box.root / "ran").exists()


def test_a_file_of_the_job_that_hides_a_module_is_named(box, venv):
    venv.install("reader", "from colorsys import rgb_to_hsv")
    box.write("colorsys.py", "")
    job = job_of(box, "import reader")
    job.assert_fails("cannot import name 'rgb_to_hsv'")
    assert str(box.project / "colorsys.py") in only_finding(job.check("--imports"))["message"]


def test_a_native_file_whose_failure_a_package_swallows_is_reported(box, venv):
    absent = elf.library(box.root / "elsewhere/libabsent.so.1")
    module = python.extension(venv.site / "reader/_fast.so", needs=[absent])
    venv.install("reader", "try:\n  from . import _fast\nexcept ImportError:\n  pass", [module])
    job = job_of(box, "import reader")
    job.assert_healthy()
    report = job.check("--imports")
    assert report["ok"] and "libabsent.so.1" in report.finding("import-failed")["message"]

    # A note has a fix only beside a finding that weighs more.
    report = job_of(box, "import reader, lost").check("--imports")
    assert "provides libabsent.so.1" in report.finding("import-failed")["fix"]


def test_with_no_code_each_gpu_package_is_tried_but_not_a_part_of_another(box, venv):
    python.torch(venv, cuda.wheels(venv.site), "12.4")
    part = venv.write("host/parts/inner/code.py", "raise ImportError('only for its host')")
    cuda.distribution(venv.site, "host-parts", "1.0", [part], ["torch"])
    assert box.check("--imports")["imported"] is True
    record = venv.install("addon", "raise ImportError('broken')", requires=["torch"])
    with (record / "RECORD").open("a") as rows:
        rows.write("/opt/a.py,,\n")  # outside the environment, which the format allows
    assert only_finding(box.check("--imports"))["package"] == "addon"


def test_a_failure_that_a_rule_explains_is_that_rules_finding(box, venv):
    absent = elf.library(box.root / "elsewhere/libGL.so.9")
    module = python.extension(venv.site / "viewer/_draw.so", needs=[absent])
    venv.install("viewer", "from . import _draw", [module])
    job = job_of(box, "import viewer")
    assert job.assert_refused("libGL.so.9", "missing-library")["package"] == "viewer"
    assert only_finding(job.check("--imports"))["code"] == "missing-library"
    Job(box, *job.command, LD_LIBRARY_PATH=absent.parent).assert_healthy()


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has a driver")
@pytest.mark.parametrize("rest, is_ok", [("", True), ("import lost", False)])
def test_the_want_of_a_driver_is_no_fault_and_hides_none(box, venv, rest, is_ok):
    driver = elf.library(box.root / "elsewhere/libcuda.so.1", defines=["cuLaunchKernel"])
    module = python.extension(venv.site / "kern/_C.so", needs=[driver], calls=["cuLaunchKernel"])
    venv.install("kern", f"from . import _C\n{rest}", [module])
    job = job_of(box, "import kern")
    job.assert_fails("libcuda.so.1")
    report = job.check("--imports")
    assert (report["ok"], report["imported"]) == (is_ok, is_ok), report["findings"]


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has a driver")
def test_an_import_that_insists_on_a_gpu_has_no_verdict_here(box, venv):
    venv.install("kern", "raise RuntimeError('Found no NVIDIA driver on your system')")
    report = job_of(box, "import kern").check("--imports")
    assert report["ok"] and report["imported"] is None
    assert "needs the driver" in report.finding("unverified")["message"]


@pytest.mark.parametrize("built_for, installed", [(1, "1.26.4"), (1, "2.1.0"), (2, "2.1.0")])
def test_a_module_for_numpy_1_is_refused_under_numpy_2(box, venv, built_for, installed):
    """tests/real has real modules. This one has the texts that NumPy's headers put into each."""
    texts = ["module compiled against ABI version", "numpy._core" * (built_for == 2)]
    code = "".join(f'const char text{n}[] = "{text}";' for n, text in enumerate(texts))
    module = python.extension(venv.site / "index/_swig.so", code, calls=["PyCapsule_GetPointer"])
    venv.install("index", "from . import _swig", [module])
    venv.install("numpy", version=installed)
    is_misfit = (built_for, installed) == (1, "2.1.0")
    assert job_of(box, "import index").check().codes("error") == (
        {"package-conflict"} if is_misfit else set()
    )


def test_what_an_import_prints_or_raises_does_not_reach_the_terminal_as_it_is(box, venv):
    venv.install(
        "reader", "print('\\x1b[2J')\nraise ValueError('\\x1b]0;title\\x07' + 'x' * 10**6)"
    )
    result = box.cuenv("check", "--imports", "--", *job_of(box, "import reader").command)
    shown = result.stdout + result.stderr
    assert result.returncode == 1 and "\x1b" not in shown and len(shown) < 2000


def test_an_image_is_never_run(box):
    result = box.cuenv("check", "--imports", "--root", os.sep)
    assert result.returncode == 2 and "inside the container" in result.stderr
