"""`cuenv fix` is judged by the job's real imports, with real installers and small packages."""

import pytest

from support.python import Job
from support.sandbox import HAS_DRIVER
from support.shop import contents_of
from support.wheels import make_wheel
from support.workshop import Workshop


class Index:
    """An active environment whose installer knows only what a test publishes."""

    def __init__(self, box, installer):
        self.box, self.shop = box, Workshop(box, installer)
        self.shop.wheels = box.env["PIP_FIND_LINKS"] = box.root / "wheels"
        box.profile(gpu="off")

    def publish(self, name, version, source="", requires=()):
        make_wheel(self.shop.wheels, name, version, {f"{name}/__init__.py": source}, requires)

    def versions(self):
        return dict(each.stem.split("-") for each in self.shop.site.glob("*.dist-info"))

    def job(self, code):
        self.box.write("job.py", code)
        return Job(self.box, "python", "-B", "job.py")

    def fix(self, job):
        report = self.box.report("fix", "--yes", "--", *job.command)
        assert report["imported"] == (job.bare().returncode == 0)
        return report


@pytest.fixture
def index(box, request):
    return Index(box, getattr(request, "param", "uv"))


with_each_installer = pytest.mark.parametrize("index", ["uv", "pip"], indirect=True)


def install_a_reader_of_an_old_hub(index):
    for version in ("0.1", "0.2", "0.3"):
        index.publish("hub", version, "download = 1" * (version < "0.3"))
    index.publish("reader", "1.0", "from hub import download", ["hub"])
    index.shop.install("reader")
    job = index.job("import reader")
    job.assert_fails("cannot import name 'download'")
    return job


@with_each_installer
def test_a_release_that_imports_is_found_and_can_be_undone(index):
    job = install_a_reader_of_an_old_hub(index)
    before = contents_of(index.shop.site)
    assert index.fix(job)["fixed"] and index.versions()["hub"] == "0.2"
    assert "nothing to fix" in index.box.succeed("fix", "--", *job.command).stdout
    index.box.succeed("fix", "--undo", "--yes")
    after = contents_of(index.shop.site)
    assert {path for path in after.keys() ^ before.keys() if "pip" not in path.parts} == set()
    job.assert_fails("cannot import name 'download'")


def test_no_release_is_fetched_or_run_before_a_yes(index):
    job = install_a_reader_of_an_old_hub(index)
    index.publish("hub", "0.2", f"download = open({str(index.box.root / 'ran')!r}, 'w')")
    before = contents_of(index.shop.site)
    [plan] = index.box.report("fix", "--", *job.command)["plans"]
    assert plan["search"] and not plan["exact"]
    assert contents_of(index.shop.site) == before and not (index.box.root / "ran").exists()


def test_the_package_that_fails_moves_if_no_older_requirement_helps(index):
    index.publish("hub", "0.3")
    index.publish("reader", "1.0", "from hub import download", ["hub"])
    index.publish("reader", "2.0", "import hub", ["hub"])
    index.shop.install("reader==1.0")
    assert index.fix(index.job("import reader"))["fixed"] and index.versions()["reader"] == "2.0"


def test_a_requirement_that_the_failure_does_not_name_is_tried_too(index):
    for version in ("1.0", "2.0"):
        index.publish("colours", version)
        index.publish("numbers_of", version, f"size = {version}")
    source = "import colours, numbers_of\nassert numbers_of.size == 1"
    index.publish("reader", "1.0", source, ["colours", "numbers_of"])
    index.shop.install("reader")
    job = index.job("import reader")
    job.assert_fails("AssertionError")
    assert index.fix(job)["fixed"]
    assert {
        "reader": "1.0",
        "colours": "2.0",
        "numbers_of": "1.0",
    }.items() <= index.versions().items()


def test_a_release_that_breaks_another_import_of_the_job_is_passed_over(index):
    index.publish("hub", "0.1", "old = new = 1")
    index.publish("hub", "0.2", "old = 1")
    index.publish("hub", "0.3", "new = 1")
    index.publish("reader", "1.0", "from hub import old", ["hub"])
    index.publish("writer", "1.0", "from hub import new", ["hub"])
    index.shop.install("reader", "writer")
    assert index.fix(index.job("import writer, reader"))["fixed"]
    assert index.versions()["hub"] == "0.1"


def test_a_search_ends_and_changes_nothing_if_no_release_works(index):
    for minor in range(60):
        index.publish("hub", f"0.{minor}")
        index.publish("reader", f"1.{minor}", "from hub import download", ["hub"])
    index.shop.install("reader")
    before = contents_of(index.shop.site)
    result = index.box.cuenv("fix", "--yes", "--", *index.job("import reader").command)
    shown = result.stdout + result.stderr
    assert result.returncode == 1 and "fixed" not in shown and "nothing to fix" not in shown
    assert 0 < shown.count("apart from the environment") <= 24
    assert contents_of(index.shop.site) == before
    assert not list(index.box.home.glob(".cache/cuenv/scratch/*"))


@with_each_installer
def test_every_lost_requirement_comes_back(index):
    for name in ("left", "right"):
        index.publish(name, "1.0")
    index.publish("reader", "1.0", "import left, right", ["left", "right"])
    index.shop.install("--no-deps", "reader")
    assert index.fix(index.job("import reader"))["fixed"]


@pytest.mark.parametrize(
    "name, text",
    [
        (None, None),
        ("requirements.txt", b"# ours\nreader<2  # the next is slow\n"),
        ("requirements.txt", "reader<2\r\n".encode("utf-16")),
        ("pyproject.toml", b'[project]\nname = "p"\ndependencies = ["Reader<2"]\n'),
    ],
)
def test_a_package_is_installed_only_if_the_project_names_it(index, name, text):
    for version in ("1.0", "2.0"):
        index.publish("reader", version)
    if name:
        index.box.write(name, text)
    job = index.job("import reader")
    job.assert_refused("No module named 'reader'", "missing-framework")
    assert index.fix(job)["fixed"] == bool(name)
    assert index.versions().get("reader") == ("1.0" if name else None)


@pytest.mark.parametrize("has_older_codec", [True, False])
def test_what_is_built_on_a_changed_package_is_repaired_or_all_is_put_back(index, has_older_codec):
    index.publish("frame", "1.0")
    index.publish("frame", "2.0", "new = 1")
    index.publish("codec", "2.0", "from frame import new", ["frame"])
    if has_older_codec:
        index.publish("codec", "1.0", "import frame", ["frame"])
    index.shop.install("codec")
    index.box.profile(gpu="off", requires=["frame<2"])
    before = contents_of(index.shop.site)

    report = index.fix(index.job("import frame"))
    assert report["plans"][0]["built_on"] == ["codec"] and report["fixed"] == has_older_codec
    assert index.box.bare("python", "-B", "-c", "import codec").returncode == 0
    if not has_older_codec:
        assert "`import codec` worked before" in str(report["problem"])
        assert contents_of(index.shop.site) == before


def test_a_fix_of_the_files_is_not_called_fixed_while_an_import_fails(index):
    for version in ("1.0", "2.0"):
        index.publish("frame", version, "raise OSError('no licence file')")
    index.shop.install("frame")
    index.box.profile(gpu="off", requires=["frame<2"])
    report = index.fix(index.job("import frame"))
    assert not report["fixed"] and report.codes("error") == {"import-failed"}


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has a driver")
def test_nor_while_an_import_cannot_be_tried_to_its_end(index):
    for version in ("1.0", "2.0"):
        index.publish("frame", version, "raise RuntimeError('Found no NVIDIA driver')")
    index.shop.install("frame")
    index.box.profile(gpu="off", requires=["frame<2"])
    shown = index.box.succeed("fix", "--yes", "--", *index.job("import frame").command).stdout
    assert "the plan was applied, but `import frame` needs a driver" in shown
    assert "fixed" not in shown and index.versions()["frame"] == "1.0"
