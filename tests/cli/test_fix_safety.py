"""`fix` asks first, changes only what is the user's, and can be undone whatever happens."""

import importlib.util
import os
import shlex
import shutil
import signal
import threading

import pexpect
import pytest
import tomli

from support import cuda, elf, python
from support.faults import CUBLAS, TORCH, VISION, conda_program, job, program_for
from support.sandbox import CUENV, wait_until
from support.shop import Customer, contents_of, served, shop


@pytest.fixture
def customer(box):
    """Its PyTorch lacks cuBLAS."""
    customer = Customer(box)
    customer.install("torch==2.7.1")
    customer.uninstall("nvidia-cublas-cu12")
    return customer


def record_of(box):
    [path] = box.home.glob(".local/state/cuenv/fixes/*/record.toml")
    return path


def test_a_refusal_ends_with_the_line_that_repairs_it(box, customer):
    box.profile(cuda="12")
    refusal = box.cuenv("run", "p", "--gpu", "optional", "--", *TORCH)
    line = refusal.stderr.splitlines()[-1].split("run: ")[1]
    assert shlex.split(line) == ["cuenv", "fix", "p", "--gpu", "optional", "--", *TORCH]
    result = customer.succeed("sh", "-c", line.replace(" -- ", " --yes -- "))
    assert (
        "fixed: the imports work and the check passes, but nothing was computed on a GPU here"
        in result.stdout
    )
    customer.succeed(*TORCH)
    assert "cuenv fix" not in box.cuenv("run", "--", *TORCH).stderr  # only the GPU is lacking


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--dry-run", "--yes"]])
def test_without_a_yes_it_only_shows_the_plan(box, customer, flags):
    before = contents_of(customer.venv.prefix)
    result = box.cuenv("fix", *flags, "--", *TORCH)
    assert result.returncode == 1 and "Nothing was changed" in result.stdout
    assert ["add", "nvidia-cublas-cu12", "12.6.77"] in map(str.split, result.stdout.splitlines())
    assert contents_of(customer.venv.prefix) == before
    assert not (box.home / ".local/state/cuenv/fixes").exists()


@pytest.mark.parametrize("answer, status", [("y", 0), ("", 1), ("no", 1)])
def test_on_a_terminal_it_asks(box, customer, answer, status):
    child = pexpect.spawn(str(CUENV), ["fix", "--", *TORCH], env=box.environment(), cwd=box.project)
    child.expect(r"nvidia-cublas-cu12 +12.6.77[\s\S]*Apply it\? \[y/N\]")
    child.sendline(answer)
    child.expect(pexpect.EOF)
    assert child.wait() == box.bare(*TORCH).returncode == status


def test_a_healthy_environment_has_nothing_to_fix_or_to_undo(box):
    Customer(box).install("torch==2.7.1")
    assert "nothing to fix" in box.succeed("fix", "--yes", "--", *TORCH).stdout
    assert "nothing to undo" in box.succeed("fix", "--undo", "--yes").stdout


def test_a_lost_file_is_put_back_even_where_run_makes_up_for_it(box):
    prefix = conda_program(Customer(box))
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "12.4.127")
    (prefix / "lib/libcublas.so.12").unlink()
    assert box.bare("app").returncode != 0
    box.succeed("run", "--gpu", "off", "--", "app")
    report = box.report("fix", "--yes", "--", "app")
    assert report["fixed"] and not report["needs_run"], report
    assert box.bare("app").returncode == 0


def test_it_says_so_where_a_command_works_only_under_run(box):
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "12.4.127")
    command = program_for(box, "12.4.127", "cublas")
    assert box.bare(*command).returncode != 0
    report = box.report("fix", "--yes", "--", *command)
    assert report["needs_run"] and report["plans"] == []
    assert "holds under `cuenv run`" in box.succeed("fix", "--", *command).stdout


def test_without_a_command_the_whole_environment_is_mended(box, customer):
    assert box.report("fix", "--yes", "--", *job("pass"))["plans"] == []
    assert customer.fix()["fixed"]
    customer.succeed(*TORCH)


def test_several_faults_are_cleared_by_one_plan(box, customer):
    customer.install("--no-deps", "torchvision==0.29.2", "numpy==2.3.0")
    (customer.site / "nvidia/cusparse/lib/libcusparse.so.12").unlink()
    box.profile(requires=["numpy<2"])
    [plan] = customer.fix("--", *VISION)["plans"]
    assert {each["name"]: each["to"] for each in plan["packages"]} == {
        "numpy": "1.26.4",
        "nvidia-cublas-cu12": "12.6.77",
        "nvidia-cusparse-cu12": "12.6.77",
        "torchvision": "0.22.1",
    }
    assert "numpy==1.26.4" in plan["actions"][-1]["argv"]
    customer.succeed(*VISION)


def test_it_does_not_say_fixed_while_the_gpu_computes_wrongly(box, customer):
    box.add_driver()
    result = box.cuenv("fix", "--yes", "--", *TORCH, STANDIN_FAULT="cuInit=999")
    assert result.returncode == 1 and "\nnot fixed\n" in result.stdout
    assert "To forward to the administrator:" in result.stdout


def test_a_fix_that_does_not_help_is_not_repeated(box, customer):
    (box.root / "tools/uv").unlink()
    box.write("../tools/uv", "#!/bin/sh\necho Would make no changes", executable=True)
    report = customer.fix("--", *TORCH)
    assert not report["fixed"] and not report["ok"] and len(report["plans"]) == 1


def test_a_python_of_the_systems_is_never_changed(box):
    system = python.Installation(box.root / "usr")
    python.torch(system, cuda.wheels(system.site))
    (system.site / CUBLAS).unlink()
    system.activate(box)
    before = contents_of(system.site / "nvidia")
    result = box.cuenv("fix", "--yes", "--", *TORCH)
    assert result.returncode == 1 and "is the system's" in result.stderr
    assert "python3 -m venv" in result.stderr and contents_of(system.site / "nvidia") == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory to another user")
def test_another_users_environment_is_never_changed(box, customer):
    os.chown(customer.site, 12345, 12345)
    result = box.cuenv("fix", "--yes", "--", *TORCH)
    assert result.returncode == 1 and "belongs to another user" in result.stderr
    assert "nvidia-cublas-cu12" not in customer.packages()


def test_a_package_outside_the_environment_is_never_changed(box):
    customer = Customer(box)
    other = python.Venv(box.root / "other")
    other.install("numpy", version="2.3.0")
    box.profile(requires=["numpy<2"])
    result = box.cuenv("fix", "--yes", PYTHONPATH=other.site)
    assert result.returncode == 1 and "outside the environment" in result.stderr
    assert customer.packages() == {}


@pytest.mark.parametrize("version", ["1.0 --target=x", "1.0@x", "1.0.whl", "1;x"])
def test_only_a_name_and_a_version_reach_an_installer(box, venv, version):
    python.torch(venv, cuda.wheels(venv.site))
    [record] = venv.site.glob("nvidia_cublas*")
    record.rename(venv.site / f"nvidia_cublas_cu12-{version}.dist-info")
    (venv.site / CUBLAS).unlink()
    finding = box.check("--", venv.python, "-c", "import torch").finding("missing-library")
    assert [action["kind"] for action in finding["actions"]] == ["manual"]


def test_nor_does_more_than_that_from_a_profile(box, venv):
    venv.install("numpy", version="2.3.0")
    box.profile(requires=["numpy===1 --index-url=x"])
    assert box.check("--", venv.python).finding("package-conflict")["needs"] == ["diagnosis"]


def test_a_package_that_did_not_come_from_an_index_is_not_replaced_from_one(box):
    customer = Customer(box)
    customer.install("torch==2.7.1")
    [wheel] = shop().glob("pypi/torch-2.7.1-*")
    customer.install("--force-reinstall", "--no-deps", str(wheel))
    (customer.site / "torch/lib/libc10.so").unlink()
    assert customer.fix("--", *TORCH).finding("missing-library")["needs"] == ["build"]


LAYOUTS = [
    '# ours\n[profiles.p]  # main\n  cuda   =  "11"  # old\n\n[profiles.q]\ncuda = "11"\n',
    "\ufeff[profiles.p]\r\ncuda = '11' # é\r\n",
    'profiles.p.cuda = "11"',
    '[profiles.p]\rcuda = "11"\r',
    '[profiles]\np = { env = { A = "é" }, cuda = "11" } # ours\n',
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_an_edit_changes_only_the_value(box, text):
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "old", "11.8.89")
    box.env["CUDA_PATH"] = cuda.toolkit(box.root / "new", "12.4.127")
    real = box.write("shared/cuenv.toml", text)
    real.chmod(0o640)
    elf.link(box.project / "cuenv.toml", real)
    assert box.report("fix", "p", "--yes", "--", *program_for(box, "12.4.127", "cublas"))["fixed"]
    edited = text.replace("'11'", '"11"').replace('"11"', '"12"', 1)
    assert real.read_bytes() == edited.encode() and real.stat().st_mode & 0o777 == 0o640
    box.succeed("fix", "--undo", "--yes")
    assert real.read_bytes() == text.encode() and (box.project / "cuenv.toml").is_symlink()


@pytest.fixture
def needs_helper(box, venv):
    """The command of a package that needs a library_path, and that directory."""
    helper = elf.library(venv.prefix / "lib/libhelper.so.1")
    code = cuda.fatbin_code("sm_86")
    module = python.extension(venv.site / "solver/_core.so", needs=[helper], code=code)
    venv.install("solver", "from . import _core", [module])
    return (venv.python, "-c", "import solver"), helper.parent


def test_a_list_keeps_its_entries_as_they_are_written(box, needs_helper):
    command, directory = needs_helper
    path = box.write("cuenv.toml", '[profiles.p]\nlibrary_path = [\n  "~/lib", # mine\n]\n')
    box.succeed("allow")
    assert box.report("fix", "--yes", "--", *command)["fixed"]
    assert (
        path.read_text() == f'[profiles.p]\nlibrary_path = [\n  "~/lib", "{directory}", # mine\n]\n'
    )
    assert "allow" not in box.succeed("hook", "bash", "--prompt").stderr
    box.succeed("fix", "--undo", "--yes")
    assert "allow" not in box.succeed("hook", "bash", "--prompt").stderr


def test_a_key_for_a_built_in_profile_leaves_the_default_as_it_is(box, needs_helper):
    command, directory = needs_helper
    path = box.profile(gpu="off")
    assert box.report("fix", "auto", "--yes", "--", *command)["fixed"]
    assert tomli.loads(path.read_text()) == {
        "default": "p",
        "profiles": {
            "p": {"gpu": "off"},
            "auto": dict(extends="auto", library_path=[str(directory)]),
        },
    }


def test_a_key_goes_to_the_file_that_decides_it(box, needs_helper):
    command, directory = needs_helper
    own = box.home / ".config/cuenv/profiles/mine.toml"
    own.parent.mkdir(parents=True)
    own.write_text('gpu = "off"\n[env]\nA = "1"\n')
    assert box.report("fix", "mine", "--yes", "--", *command)["fixed"]
    assert own.read_text() == f'gpu = "off"\nlibrary_path = ["{directory}"]\n[env]\nA = "1"\n'

    shared = box.profile(gpu="off").read_text()
    local = box.write("cuenv.local.toml", "[profiles.p]\nlibrary_path = []\n")
    assert box.report("fix", "--yes", "--", *command)["fixed"]
    assert (
        str(directory) in local.read_text() and (box.project / "cuenv.toml").read_text() == shared
    )


def test_a_fix_in_a_directory_whose_name_is_not_utf_8_can_be_undone(box, needs_helper):
    box.project = box.project.rename(box.root / "caf\udce9")
    path = box.profile(gpu="off")
    before = path.read_text()
    box.succeed("fix", "--yes", "--", *needs_helper[0])
    assert "library_path" in path.read_text()
    box.succeed("fix", "--undo", "--yes")
    assert path.read_text() == before


def test_undo_keeps_an_edit_that_was_made_since(box, needs_helper):
    path = box.profile(gpu="off")
    before = path.read_text()
    box.succeed("fix", "--yes", "--", *needs_helper[0])
    path.write_text(edited := path.read_text() + "# mine\n")
    assert "edited since" in box.succeed("fix", "--undo", "--yes").stdout
    assert path.read_text() == edited and path.with_suffix(".toml.before-fix").read_text() == before


def test_undo_keeps_a_package_that_was_added_since_and_refuses_to_mix_releases(box, customer):
    customer.fix("--", *TORCH)
    customer.install("numpy", "nvidia-cublas-cu12==12.8.90")
    result = box.cuenv("fix", "--undo", "--yes")
    assert result.returncode == 1 and "nvidia-cublas-cu12 has been changed" in result.stderr
    customer.install("nvidia-cublas-cu12==12.6.77")
    assert (
        box.cuenv("fix", "--undo").returncode == 1 and "nvidia-cublas-cu12" in customer.packages()
    )
    box.succeed("fix", "--undo", "--yes")
    assert "nvidia-cublas-cu12" not in customer.packages()
    customer.succeed(*job("import numpy"))


def test_undo_is_for_this_directory_or_environment(box, customer):
    customer.fix("--", *TORCH)
    elsewhere = dict(cwd=box.home, VIRTUAL_ENV=None, PATH="/usr/bin:/bin")
    assert "nothing to undo" in box.succeed("fix", "--undo", "--yes", **elsewhere).stdout
    assert "undone" in box.succeed("fix", "--undo", "--yes", cwd=box.home).stdout


def test_a_record_of_a_later_format_or_a_damaged_one_is_left_as_it_is(box, customer):
    customer.fix("--", *TORCH)
    text = record_of(box).read_text()
    assert tomli.loads(text)["version"] == 1
    for changed, words in [("version = 2", "newer"), ("version = 1\nfiles = 3", "damaged")]:
        record_of(box).write_text(text.replace("version = 1", changed))
        result = box.cuenv("fix", "--undo", "--yes")
        assert result.returncode == 2 and words in result.stderr
        customer.succeed(*TORCH)


def test_undo_says_so_if_the_kept_files_are_gone(box, customer):
    customer.fix("--", *TORCH)
    shutil.rmtree(customer.venv.prefix / ".cuenv-undo")
    result = box.cuenv("fix", "--undo", "--yes")
    assert result.returncode == 1 and "are gone" in result.stderr


@pytest.fixture
def move(box):
    """An environment that pip has to move to another PyTorch, from an index that can be cut off.

    The index stalls at the first request after the old wheels have been taken out.
    """
    customer = Customer(box, "pip")
    customer.install("torch==2.16.0", "torchvision==0.29.2")
    customer.use_gpu(70, "535.104.05", 12020)
    box.profile(cuda="13")
    customer.stalled, customer.released = threading.Event(), threading.Event()
    customer.is_cut_off = True

    def stall(request):
        if "nvidia-cudnn-cu13" in customer.packages():
            return False
        customer.stalled.set()
        customer.released.wait()
        return customer.is_cut_off

    with served(shop() / "pypi", stall) as address:
        box.env.update(PIP_INDEX_URL=address, PIP_RETRIES=0)
        customer.start = lambda: box.start(CUENV, "fix", "--yes", "--from", "pypi", "--", *VISION)
        yield customer
        customer.released.set()


@pytest.mark.parametrize("is_tried_again", [False, True])
@pytest.mark.parametrize("end", ["lost network", signal.SIGKILL, signal.SIGTERM])
@pytest.mark.slow
def test_undo_needs_no_network_after_a_fix_that_was_cut_short(box, move, end, is_tried_again):
    before = contents_of(move.venv.prefix, box.project)
    with move.start() as process:
        wait_until(move.stalled.is_set)
        if end != "lost network":
            process.send_signal(end)
            process.wait()
        move.released.set()
        out, err = process.communicate()
    assert process.returncode != 0 and "fixed:" not in out
    assert "`cuenv fix --undo` puts back" in err
    assert contents_of(move.venv.prefix, box.project) != before
    if is_tried_again:
        move.is_cut_off = False
        assert move.fix("--from", "pypi", "--", *VISION)["fixed"]
    move.is_cut_off = True
    box.succeed("fix", "--undo", "--yes")
    assert contents_of(move.venv.prefix, box.project) == before


def test_undo_clears_away_what_a_killed_installer_left(box, customer):
    before = contents_of(customer.venv.prefix)
    (box.root / "tools/uv").unlink()
    script = f"""#!/bin/sh
        echo Would install 2 packages; echo ' + torch==2.7.1'; echo ' + nvidia-cudnn-cu12==9.5.1'
        case "$*" in *--dry-run) exit ;; esac
        cd {customer.site} && mv torch '~orch' && mkdir -p torch/lib && echo half > torch/lib/x.so
        rm nvidia/cudnn/lib/libcudnn.so.9 && mkdir nvidia/cudnn/lib/libcudnn.so.9
        kill -9 $PPID"""
    elf.link(box.root / "tools/uv", box.write("../installer", script, executable=True))
    assert box.cuenv("fix", "--yes", "--", *TORCH).returncode == -signal.SIGKILL
    out = box.succeed("fix", "--undo", "--yes").stdout
    [unknown] = customer.venv.prefix.glob(".cuenv-kept/**/*.so*")
    assert "did not finish" in out and str(unknown) in out and unknown.read_text() == "half\n"
    shutil.rmtree(customer.venv.prefix / ".cuenv-kept")
    assert contents_of(customer.venv.prefix) == before


def test_two_at_once_take_turns(box, move):
    move.is_cut_off = False
    with move.start() as first:
        wait_until(move.stalled.is_set)
        with move.start() as second:
            assert "waiting for another fix" in second.stderr.readline()
            move.released.set()
            assert "fixed:" in first.communicate()[0]
            assert "nothing to fix" in second.communicate()[0]
    box.succeed("fix", "--undo", "--yes")
    assert move.packages()["torch"] == "2.16.0"


@pytest.mark.skipif(
    not importlib.util.find_spec("ensurepip"), reason="this Python has no ensurepip"
)
def test_a_profiles_environment_that_is_not_there_is_made(box):
    box.profile(python=".venv", gpu="off")
    interpreter = elf.link(box.root / "tools/python3", python.PYTHON)
    assert box.report("fix", "--yes", PATH=f"{interpreter.parent}:/usr/bin:/bin")["fixed"]
    assert box.check()["python"] == str(box.project / ".venv/bin/python")
