"""What each release wrote and offered still works in this build."""

import sys
from pathlib import Path

import pytest
import tomli

from support import python
from support.released import RECORDINGS, Scene, interface_of
from support.sandbox import CUENV
from support.terminal import Terminal

LMOD = Path("/usr/share/lmod/lmod/init/bash")
SEE_RUNTIME = "import ctypes; ctypes.CDLL('libcudart.so.12'); print(open('/proc/self/maps').read())"


@pytest.fixture(params=sorted(path.stem for path in RECORDINGS.glob("*.json")))
def scene(request, tmp_path):
    scene = Scene(tmp_path)
    scene.recording = scene.replay(request.param)
    # Each test starts after a `clean`, which must take nothing that the old files rest on.
    scene.box.succeed("clean")
    return scene


def test_every_command_option_key_code_field_and_status_is_still_there(scene):
    released = set(scene.recording["interface"])
    assert len(released) > 200 and released - interface_of(scene, CUENV) == set()


def test_the_profiles_and_locks_open_whole(scene):
    for project in (scene.with_wheels, scene.with_store):
        old = tomli.loads((project / "cuenv.lock").read_text())
        assert scene.box.report("lock", "--check", cwd=project).codes() == set()
        assert scene.box.succeed("run", "--", "true", cwd=project).stderr == ""
        scene.box.succeed("lock", cwd=project)
        assert tomli.loads((project / "cuenv.lock").read_text()) == old
    assert scene.box.succeed("run", "--", "python", "-c", "import torch").stderr == ""


def test_the_lock_still_notices_another_build(scene):
    runtime = next(scene.toolchain.rglob("libcudart.so.12"))
    runtime.write_bytes(next(scene.venv.site.rglob("libcudart.so.12")).read_bytes())
    assert "lock-drift" in scene.box.cuenv("run", "--", "true", cwd=scene.with_store).stderr


def test_the_manifest_gives_its_checksums_and_lets_the_toolchain_be_removed(scene):
    box, lock = scene.box, scene.with_store / "cuenv.lock"
    checksums = tomli.loads((scene.toolchain / "cuenv-toolchain.toml").read_text())["sha256"]
    lock.unlink()
    box.succeed("lock", cwd=scene.with_store)
    assert checksums["nvidia-cublas-cu12"] in lock.read_text()
    assert "nothing to install" in box.succeed("install", cwd=scene.with_store).stdout
    box.succeed("uninstall", scene.toolchain.name)
    assert not scene.toolchain.exists()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_hook_activates_what_the_trust_records_allow(scene, shell):
    terminal = Terminal(scene.box, shell)
    before = terminal.variables()
    assert terminal.type(f"source printed/hook.{shell}") == []
    for project in ("project", "../other"):
        assert terminal.type(f"cd {project}")[-1].startswith("cuenv: main is active (CUDA 12.4")
    assert terminal.type("cuenv deactivate") == ["cuenv: main is no longer active"]
    assert "main is active" in terminal.type("cuenv activate")[0]
    assert "no longer active" in terminal.type("echo '# changed' >> cuenv.toml")[0]
    terminal.type("cd ..")
    assert terminal.variables() == before
    terminal.child.close(force=True)


def test_a_shell_that_was_open_during_the_upgrade_is_put_back_exactly(scene):
    terminal = Terminal(scene.box, "bash", "PATH=/usr/bin:/bin")
    before = terminal.variables()
    terminal.type("cd other; source ../printed/open-shell.bash")
    assert terminal.variables()["CUENV_PROFILE"] == "main"
    assert terminal.type("source ../printed/hook.bash") == []
    assert terminal.type("cd ..") == ["cuenv: main is no longer active"]
    assert terminal.variables() == before
    terminal.child.close(force=True)


def test_the_ide_wrapper_starts_python_and_can_be_written_anew(scene):
    [wrapper] = scene.with_wheels.glob(".cuenv/*/bin/python")
    result = scene.box.bare(wrapper, "-c", SEE_RUNTIME, cwd="/")
    assert f"{scene.venv.site}/nvidia/cuda_runtime" in result.stdout
    assert scene.box.succeed("ide", "python").stdout == f"{wrapper}\n"


def test_the_kernelspec_starts_a_kernel_and_can_be_written_anew(scene):
    [spec] = scene.box.home.glob(".local/share/jupyter/kernels/*")
    client = f"""
from jupyter_client import manager
kernel, client = manager.start_new_kernel(kernel_name={spec.name!r})
client.execute_interactive({SEE_RUNTIME!r}, timeout=60)
kernel.shutdown_kernel(now=True)"""
    assert str(scene.toolchain) in scene.box.bare(sys.executable, "-c", client, cwd="/").stdout
    scene.box.succeed("ide", "jupyter", "--output", spec, cwd=scene.with_store)


@pytest.mark.skipif(not LMOD.exists(), reason="Lmod is not installed")
def test_the_modulefile_loads_the_toolchain(scene):
    script = f'. {LMOD}; module use printed/modules; module load pin; "$0" -c "$1"'
    result = scene.box.bare("bash", "-c", script, sys.executable, SEE_RUNTIME, cwd=scene.box.root)
    assert str(scene.toolchain) in result.stdout


since_fixes = pytest.mark.parametrize("scene", ["d103677"], indirect=True)


@since_fixes
@pytest.mark.parametrize("name", ["fixed", "half_fixed"])
def test_a_fix_can_still_be_undone(scene, name):
    project = getattr(scene, name)
    [site] = project.glob(".venv/lib/*/site-packages")
    scene.box.succeed("fix", "--undo", "--yes", cwd=project)
    assert sorted(path.name for path in site.glob("gear*")) == ["gear", "gear-2.0.dist-info"]
    assert sorted(path.name for path in site.glob("gear/*")) == ["__init__.py", "v2.py"]
    assert (site / "gear/__init__.py").read_text() == "version = 2.0\n"
    assert ('cuda = "11" # ours' in (project / "cuenv.toml").read_text()) == (name == "fixed")
    assert not list(project.glob(".venv/.cuenv*"))


@since_fixes
def test_a_catalog_file_is_read_whole(scene):
    scene.venv.install("spore", files=[python.extension(scene.venv.site / "spore/core.so")])
    report = scene.box.check("--", scene.venv.python, "-c", "import spore")
    assert "libhypha.so.1" in report.finding("missing-library")["message"]


@since_fixes
def test_a_machines_report_still_describes_it(scene):
    [machine] = scene.box.check("--for", "../printed/doctor.json")["machines"]
    assert [device["compute_capability"] for device in machine["devices"]] == ["7.0"]
    assert machine["name"] == "node1" and machine["driver"] == "580.95.05"
