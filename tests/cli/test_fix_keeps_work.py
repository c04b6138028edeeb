"""Neither a fix nor its undo costs the user a file, a build or an edit."""

import base64
import hashlib
import os
import shutil
import signal
import subprocess
import sys

import pexpect
import pytest

from support import cuda, disks, elf, python
from support.sandbox import CUENV, Sandbox
from support.shop import contents_of
from support.stacks import UV
from support.wheels import make_wheel
from support.workshop import BLANK, INSTALLERS, Workshop, files_of


@pytest.fixture
def shop(box):
    return Workshop(box)


def fix(box, *arguments, **options):
    return box.report("fix", "--yes", *arguments, **options)


def undo(box, **options):
    return box.report("fix", "--undo", "--yes", **options)


def edit(path, text="# mine\n"):
    """As an editor does it, which leaves the installer's cache alone."""
    content = path.read_text() + text
    path.unlink()
    path.write_text(content)
    return content


def texts_of(paths):
    return sorted(open(path).read() for path in paths)


def on_terminal(box, *arguments):
    environment = box.environment(NO_COLOR=1)
    return pexpect.spawn(
        str(CUENV), [*arguments], env=environment, cwd=box.project, encoding="utf-8"
    )


def test_undo_after_a_kill_leaves_what_the_user_has_done_since(box, shop):
    shop.kill_fixes_after()
    assert box.cuenv("fix", "--yes").returncode == -signal.SIGKILL and shop.release() == 1
    box.write(shop.site / "mine.py", "x = 1\n")
    others = {path: edit(path) for path in (shop.site / "bolt/utils.py", shop.profile)}
    (shop.site / "bolt/same.py").unlink()
    in_the_way = edit(shop.site / "gear/utils.py")
    report = undo(box)
    assert shop.release() == 2 and (shop.site / "mine.py").read_text() == "x = 1\n"
    assert {path: path.read_text() for path in others} == others
    assert not (shop.site / "bolt/same.py").exists()
    assert texts_of(report["kept"]) == [in_the_way]


def test_undo_after_a_kill_leaves_a_package_that_was_installed_since(box, shop):
    shop.kill_fixes_after()
    box.cuenv("fix", "--yes")
    shop.wrap_uv('exec "$UV" "$@"')
    shop.install(make_wheel(box.root, "nut", "1.0", files_of("nut", 1)))
    assert {each["name"] for each in undo(box)["packages"]} == {"gear", "cog"}
    assert shop.release() == 2 and box.bare("python", "-c", "import nut").returncode == 0


@pytest.mark.parametrize("installer", INSTALLERS)
def test_the_plan_names_edited_files_and_they_outlast_the_next_fix(box, installer):
    shop = Workshop(box, installer)
    path = shop.site / "gear/utils.py"
    stamp, patched = path.stat(), path.read_text().replace(BLANK, "#" * 20 + "mine")
    path.unlink()
    path.write_text(patched)
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # so that only its hash tells
    assert str(path) in box.cuenv("fix", "--dry-run").stdout
    report = fix(box)
    assert report["plans"][0]["edited"] == [str(path)] and shop.release() == 1
    shop.ask_for_the_other_release()
    assert fix(box)["kept"] == []
    shutil.rmtree(shop.prefix / ".cuenv-undo")
    assert texts_of(report["kept"]) == [patched]


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_fix_that_meets_no_work_keeps_nothing_and_is_undone_exactly(box, installer):
    shop = Workshop(box, installer)
    before = contents_of(shop.site)
    report = fix(box)
    assert report["fixed"] and report["kept"] == report["plans"][0]["edited"] == []
    assert box.bare("python", "-c", "import gear.only1").returncode == 0  # which leaves bytecode
    assert undo(box)["kept"] == [] and contents_of(shop.site) == before
    assert not list(shop.prefix.glob(".cuenv*"))


def test_a_file_that_the_new_release_writes_over_is_kept(box, shop):
    path = box.write(shop.site / "gear/only1.py", "mine = 1\n")
    assert texts_of(fix(box)["kept"]) == ["mine = 1\n"] and "release" in path.read_text()
    undo(box)
    assert path.read_text() == "mine = 1\n" and not (shop.prefix / ".cuenv-kept").exists()


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_package_behind_a_link_to_another_disk_is_fixed_and_put_back(box, installer):
    shop = Workshop(box, installer)
    with disks.small_disk(box.root / "other", is_needed=False):
        target = shutil.move(shop.site / "gear", box.root / "other/gear")
        (shop.site / "gear").symlink_to(target)
        box.write(target / "notes.txt", "mine")
        edit(target / "utils.py")
        before = contents_of(box.root / "other")
        assert fix(box)["fixed"] and shop.release() == 1
        undo(box)
        assert shop.release() == 2 and (shop.site / "gear").readlink() == target
        assert contents_of(box.root / "other") == before


BACK_END = """
import shutil
def build_wheel(folder, *_, **__):
    return shutil.copy(WHEEL, folder).split("/")[-1]
def build_editable(folder, *_, **__):
    return shutil.copy(EDITABLE, folder).split("/")[-1]
"""


def install_own_build(box, shop, way):
    files = {**files_of("gear", 2), "gear/hours_of_compiling.txt": "mine"}
    source = box.root / "checkout"
    for name, text in files.items():
        box.write(source / name, text)
    wheel = make_wheel(box.root / "built", "gear", "2.0", files)
    editable = make_wheel(box.root / "editable", "gear", "2.0", {"gear.pth": f"{source}\n"})
    box.write(source / "back.py", f"WHEEL, EDITABLE = '{wheel}', '{editable}'\n{BACK_END}")
    table = '[build-system]\nrequires = []\nbuild-backend = "back"\nbackend-path = ["."]\n'
    box.write(source / "pyproject.toml", table)
    again = ("--force-reinstall", "--no-deps")
    if way == "git":
        commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
        subprocess.run(commit, shell=True, cwd=source, check=True)
        shop.install(*again, f"git+{source.as_uri()}")
    elif way == "source package":  # as an installer leaves one that it has compiled
        tag = f"py3-none-linux_{os.uname().machine}"
        folder = make_wheel(box.root / "compiled", "gear", "2.0.1", files, tag=tag).parent
        shop.install(*again, "-f", folder, "gear==2.0.1")
    elif way == "develop":  # as setuptools left one up to its release 79
        for path in shop.site.glob("gear*"):
            shutil.rmtree(path)
        box.write(
            source / "gear.egg-info/PKG-INFO", "Metadata-Version: 2.1\nName: gear\nVersion: 2.0\n"
        )
        box.write(shop.site / "gear.egg-link", f"{source}\n.")
        box.write(shop.site / "easy-install.pth", f"{source}\n")
    else:
        shop.install(
            *again, *{"wheel": [wheel], "folder": [source], "editable": ["-e", source]}[way]
        )
    assert shop.release() == 2


WAYS = ["wheel", "folder", "git", "editable", "source package", "develop"]


@pytest.mark.parametrize(
    "way, installer", [*((way, "uv") for way in WAYS), *((way, "pip") for way in WAYS[3:])]
)
def test_an_own_build_goes_only_with_a_yes_to_that_very_package(box, way, installer):
    shop = Workshop(box, installer)
    install_own_build(box, shop, way)
    before = contents_of(shop.site)
    printed = box.check()["findings"][0]["fix"]
    assert ("replaces your own build of gear" in printed) == (way != "source package")
    for others in ([], ["--replace", "cog"]):
        result = box.cuenv("fix", "--yes", *others)
        assert result.returncode == 1 and "--replace gear" in result.stderr
        assert contents_of(shop.site) == before
    report = fix(box, "--replace", "Gear")
    assert report["fixed"] and shop.release() == 1
    assert any("hours_of" in path for path in report["kept"]) == (
        way not in ("editable", "develop")
    )
    undo(box)
    assert contents_of(shop.site) == before and shop.release() == 2


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_published_wheel_with_the_tag_of_a_local_build_is_no_own_build(box, installer):
    shop = Workshop(box, installer)
    tags = shop.site / "gear-2.0.dist-info/WHEEL"  # as CuPy's has it
    edit(tags, f"Tag: py3-none-linux_{os.uname().machine}\n")
    assert fix(box)["plans"][0]["own_builds"] == [] and shop.release() == 1


@pytest.mark.parametrize("answer, release", [("y", 1), ("", 2)])
def test_on_a_terminal_that_is_a_question_of_its_own(box, shop, answer, release):
    install_own_build(box, shop, "wheel")
    child = on_terminal(box, "fix")
    for question, reply in [("Apply it", "y"), ("Replace your own build of gear", answer)]:
        child.expect(question)
        child.sendline(reply)
    child.expect(pexpect.EOF)
    assert shop.release() == release


def test_an_own_build_that_the_installer_had_not_named_is_put_back(box, shop):
    shop.install("--reinstall", make_wheel(box.root, "bolt", "1.0", {"bolt/mine.py": "1"}))
    before = contents_of(shop.site)
    shop.wrap_uv('case "$*" in *--dry-run) ;; *) set -- "$@" --reinstall bolt ;; esac\n"$UV" "$@"')
    result = box.cuenv("fix", "--yes", UV_FIND_LINKS=shop.wheels, UV_NO_INDEX=1, UV_OFFLINE=1)
    assert result.returncode == 1 and "own build of bolt" in result.stderr
    assert contents_of(shop.site) == before


def test_so_is_one_that_another_package_has_written_over(box, shop):
    shop.install(make_wheel(box.root, "mygear", "1.0", {"gear/only1.py": "mine = 1"}))
    before = contents_of(shop.site)
    assert "own build of mygear" in box.cuenv("fix", "--yes").stderr
    assert contents_of(shop.site) == before
    assert texts_of(fix(box, "--replace", "mygear")["kept"]) == ["mine = 1"]


def test_conda_does_not_write_over_an_own_wheel_of_the_same_name(box):
    shop = Workshop(box, "conda")
    wheel = make_wheel(box.root, "cog", "2.0", {"cog/__init__.py": "mine = 1"})
    assert box.bare(UV, "pip", "install", "--reinstall", wheel).returncode == 0
    assert "would replace your own build of cog" in box.cuenv("fix", "--yes").stderr
    assert shop.release() == 2


def test_a_file_outside_site_packages_is_kept_too(box, shop):
    for release in ("1.0", "2.0"):
        files = {f"gear-{release}.data/data/config/gear.yaml": release}
        make_wheel(box.root / "with-data", "gear", release, files)
    shop.wheels = box.env["PIP_FIND_LINKS"] = box.root / "with-data"
    shop.install("--reinstall", "gear")
    mine = edit(shop.prefix / "config/gear.yaml")
    assert texts_of(fix(box)["kept"]) == [mine]
    undo(box)
    assert (shop.prefix / "config/gear.yaml").read_text() == mine


@pytest.fixture
def needs_library_path(box):
    """The words of a fix that edits the profile."""
    venv = python.Venv(box.root / "venv")
    helper = elf.library(venv.prefix / "lib/libhelper.so.1")
    module = python.extension(
        venv.site / "solver/_core.so", needs=[helper], code=cuda.fatbin_code("sm_86")
    )
    venv.install("solver", "from . import _core", [module])
    box.profile(gpu="off")
    return "--", str(venv.python), "-c", "import solver"


def test_an_edit_made_while_the_prompt_waits_stays_and_is_not_allowed(box, needs_library_path):
    box.succeed("allow")
    child = on_terminal(box, "fix", *needs_library_path)
    child.expect("Apply it")
    edited = edit(box.project / "cuenv.toml", "smoke_ttl = 5\n")
    child.sendline("y")
    child.expect("fixed")
    text = (box.project / "cuenv.toml").read_text()
    assert set(edited.splitlines()) < set(text.splitlines()) and "library_path" in text
    assert "not allowed" in box.succeed("hook", "bash", "--prompt").stderr


def test_a_fix_allows_nothing_that_came_while_it_ran(box, shop):
    box.succeed("allow")
    local = "[profiles.p.env]\nLD_PRELOAD = 'x'"
    shop.wrap_uv(
        f'case "$*" in *--dry-run) ;; *) echo "{local}" > cuenv.local.toml ;; esac\n"$UV" "$@"'
    )
    box.cuenv("fix", "--yes")
    assert shop.release() == 1
    assert "not allowed" in box.succeed("hook", "bash", "--prompt").stderr


def test_an_earlier_copy_is_written_over_no_other_file(box, needs_library_path):
    path, other = box.project / "cuenv.toml", box.write("cuenv.toml.before-fix", "mine")
    before = path.read_text()
    fix(box, *needs_library_path)
    edit(path)
    assert texts_of(undo(box)["kept"]) == [before] and other.read_text() == "mine"


def uv_project(box):
    shop = Workshop(box, prefix=box.project / ".venv")
    lines = 'name = "p"\nversion = "1"\ndependencies = ["gear"]\n[tool.uv]\nno-index = true\n'
    path = box.write("pyproject.toml", f'[project]\n{lines}find-links = ["{shop.wheels}"]\n')
    assert box.bare("uv", "sync").returncode == 0
    return shop, path


def test_uv_does_not_make_the_environment_anew_for_another_python(box):
    shop, _ = uv_project(box)
    box.write(".python-version", str(python.Installation(box.root / "other").python))
    mine = box.write(shop.site / "mine.py", "")
    assert "Would replace" in box.bare("uv", "sync", "--dry-run").stderr
    assert fix(box)["fixed"] and mine.exists()


def test_an_edit_made_while_a_manager_ran_is_kept(box):
    shop, path = uv_project(box)
    before = path.read_text()
    shop.wrap_uv('"$UV" "$@" || exit\nif [ "$1" = add ]; then echo "# mine" >> pyproject.toml; fi')
    assert fix(box)["fixed"]
    assert any("# mine" in text for text in texts_of(undo(box)["kept"]))
    assert path.read_text() == before


def test_poetry_is_run_only_in_the_project_that_owns_the_environment(box):
    for name in ("pyproject.toml", "poetry.lock"):
        box.write(name, "")

    def installer_for(owner):
        digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(owner)).digest())[:8].decode()
        venv = python.Venv(box.home / f".cache/pypoetry/virtualenvs/p-{digest}-py{python.VERSION}")
        venv.install("numpy", version="2.3.0")
        return box.check("--", venv.python)["findings"][0]["actions"][0]["argv"][0]

    box.profile(requires=["numpy<2"])
    assert installer_for(box.project) == "poetry" and installer_for(box.root / "other") != "poetry"


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_undo_works_on_a_full_disk(tmp_path, kind, is_killed):
    with disks.small_disk(tmp_path / "disk", kind):
        box = Sandbox(tmp_path / "disk")
        shop = Workshop(box)
        before = contents_of(shop.site)
        if is_killed:
            shop.kill_fixes_after()
        box.cuenv("fix", "--yes")
        mine = edit(shop.site / "gear/utils.py")
        disks.fill(box.root)
        assert texts_of(undo(box)["kept"]) == [mine] and contents_of(shop.site) == before


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_so_it_does_where_only_the_projects_disk_is_full(box, needs_library_path, kind):
    with disks.small_disk(box.root / "disk", kind):
        box.project = box.root / "disk"
        before = box.profile(gpu="off").read_text()
        assert fix(box, *needs_library_path)["fixed"]
        disks.fill(box.project)
        assert undo(box)["undone"] and (box.project / "cuenv.toml").read_text() == before


def test_two_fixes_take_turns_whatever_their_variables(box, shop):
    os.mkfifo(gate := box.root / "gate")
    shop.wrap_uv(f'case "$*" in *--dry-run) ;; *) read line < {gate} ;; esac\n"$UV" "$@"')
    with box.start(CUENV, "fix", "--yes") as first, gate.open("w") as release:
        with box.start(CUENV, "fix", "--yes", XDG_STATE_HOME=box.root / "other") as second:
            assert "waiting for another fix" in second.stderr.readline()
            release.close()
            assert "fixed:" in first.communicate()[0]
            assert "nothing to fix" in second.communicate()[0]


def test_the_plan_names_a_job_that_has_the_environments_libraries_loaded(box, shop):
    library = elf.library(shop.site / "bolt/libbolt.so")
    code = f"import ctypes; ctypes.CDLL('{library}'); print(flush=True); input()"
    assert box.report("fix", "--dry-run")["plans"][0]["running"] == []
    with box.start(sys.executable, "-c", code) as job:
        job.stdout.readline()
        assert f"process {job.pid} (python" in box.cuenv("fix", "--yes").stdout
        assert f"process {job.pid} (python" in box.cuenv("fix", "--undo", "--dry-run").stdout


@pytest.mark.parametrize(
    "answer", ["", "Plan: change gear", "Would install 2 packages\n + gear==1.0\n * cog 1.0"]
)
def test_a_dry_run_that_cannot_be_read_stops_the_fix(box, shop, answer):
    shop.wrap_uv(f"""case "$*" in *--dry-run) echo '{answer}' ;; *) "$UV" "$@" ;; esac""")
    result = box.cuenv("fix", "--yes")
    assert result.returncode == 1 and "did not say what it would change" in result.stderr
    assert shop.release() == 2
