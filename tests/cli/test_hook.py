"""The hook in real interactive shells."""

from pathlib import Path

import pytest

from support import cuda, elf, python
from support.terminal import Terminal

AWKWARD = "a 'b' \"c\" $(touch ran) `touch ran` \\n \\ ; é中\nsecond line !x %"


@pytest.fixture
def kit(box):
    root = cuda.toolkit(box.root / "kit", "12.4.127")
    box.profile(cuda_root=root, env=dict(A="1"))
    box.succeed("allow")
    return root


@pytest.fixture(params=["bash", "bash -eu", "zsh", "fish", "tcsh"])
def shell(request, box):
    name, _, flags = request.param.partition(" ")
    terminal = Terminal(box, name, flags and f"set {flags}")
    assert terminal.hook() == terminal.hook() == []
    yield terminal
    assert terminal.child.isalive()
    terminal.child.close(force=True)


def test_entering_and_leaving_say_one_line_and_undo_exactly(box, kit, shell):
    box.add_driver()
    before = shell.variables()
    assert shell.type("cd project") == ["cuenv: p is active (CUDA 12.4.127)"]
    inside = shell.variables()
    assert inside["CUDA_HOME"] == str(kit) and inside["LD_LIBRARY_PATH"].endswith("/lib64")
    assert ":" not in inside["LD_LIBRARY_PATH"], "no empty element follows the view"
    assert shell.type("mkdir below; cd below") == []
    assert shell.type("cd ../..") == ["cuenv: p is no longer active"]
    assert shell.variables() == before and not box.probes()


def test_what_was_activated_meanwhile_survives(kit, shell):
    shell.set("LD_LIBRARY_PATH", f"/opt/a:{kit}/lib64:/opt/b")
    before = shell.variables()
    shell.type("cd project")
    shell.set("PATH", "/conda/bin:$PATH")
    shell.set("LD_LIBRARY_PATH", "/conda/lib:$LD_LIBRARY_PATH")
    shell.type("cd ..")
    after = shell.variables()
    assert after["PATH"] == "/conda/bin:" + before["PATH"]
    assert after["LD_LIBRARY_PATH"] == "/conda/lib:" + before["LD_LIBRARY_PATH"]


def test_set_empty_and_unset_stay_distinct(kit, shell):
    shell.set("A", "1")
    shell.set("CUDA_HOME", "")
    shell.type("cd project")
    shell.type("cd ..")
    after = shell.variables()
    assert (after["A"], after["CUDA_HOME"], after.get("CUDA_PATH")) == ("1", "", None)


def test_switching_projects_undoes_the_first(box, kit, shell):
    other = box.write("../other/cuenv.toml", '[profiles.q]\nenv.B = "2"\n').parent
    box.succeed("allow", cwd=other)
    shell.type("cd project")
    assert shell.type("cd ../other") == ["cuenv: q is active"]
    variables = shell.variables()
    assert variables["B"] == "2" and not {"A", "CUDA_HOME"} & set(variables)


def test_a_deleted_profile_or_directory_is_undone(box, kit, shell):
    before = shell.variables()
    shell.type("cd project")
    assert shell.type(f"rm -r {box.project}") == ["cuenv: p is no longer active"]
    assert shell.variables() == before


def test_the_last_status_is_kept(kit, shell):
    shell.type("cd project; sh -c 'exit 3' && true")
    assert shell.status == 3
    shell.type("echo status=$status" if shell.shell == "fish" else "echo status=$?")
    assert "status=3" in shell.output


def test_bashs_own_prompt_command_still_sees_the_status(box):
    terminal = Terminal(box, "bash", "PROMPT_COMMAND='echo saw=$?'")
    terminal.hook()
    terminal.hook()
    terminal.type("(exit 5)")
    assert terminal.output.count("saw=5") == 1


def test_awkward_values_and_directory_names_stay_text(box, shell):
    awkward = AWKWARD.replace("\n", " ") if shell.shell == "tcsh" else AWKWARD
    directory = box.root / awkward
    box.profile(cuda_root=cuda.toolkit(directory / "kit"), env=dict(A=awkward)).rename(
        directory / "cuenv.toml"
    )
    elf.link(box.root / "way", directory)
    assert "is not allowed" in shell.type("cd way")[0]
    shell.type("cuenv allow")
    variables = shell.variables()
    assert (variables["A"], variables["CUDA_HOME"]) == (awkward, str(directory / "kit"))
    shell.type("nvcc")
    assert "release 11.8" in shell.output
    shell.type("cd /")
    assert "A" not in shell.variables() and not list(box.root.rglob("ran"))


@pytest.mark.parametrize("name", ["cuenv.toml", "cuenv.local.toml", "cuenv.lock"])
def test_any_edit_needs_a_new_allow(box, kit, shell, name):
    shell.type("cd project")
    [message] = shell.type(f"echo '# edit' >> {name}")
    assert "cuenv allow" in message and "A" not in shell.variables()
    if name != "cuenv.lock":
        assert shell.type("cuenv allow") == ["cuenv: p is active (CUDA 12.4.127)"]
        assert shell.type("cuenv lock") == [] and "A" in shell.variables()
        shell.type("cuenv deny")
        assert "A" not in shell.variables()


def test_trust_binds_to_the_real_path(box, kit, shell):
    (box.project / "cuenv.toml").rename(box.root / "real.toml")
    elf.link(box.project / "cuenv.toml", box.root / "real.toml")
    elf.link(box.root / "alias", box.project)
    elf.link(box.root / "copy/cuenv.toml", box.root / "real.toml")
    box.succeed("allow", cwd=box.root / "alias")
    assert "is active" in shell.type("cd project")[0]
    assert "not allowed" in shell.type("cd ../copy")[-1]


def test_another_python_environment_is_selected_for_and_never_mixed_with(box, kit, shell, venv):
    box.profile(cuda="12.4")
    box.succeed("allow")
    shell.set("CUDA_HOME", kit)
    shell.type("cd project")
    python.torch(venv, cuda.wheels(venv.site, "12.4.99", None), cudnn=None)
    shell.set("VIRTUAL_ENV", venv.prefix)
    assert "p is active (CUDA 12.4.99)" in shell.output
    other = python.Venv(box.root / "other")
    shell.set("VIRTUAL_ENV", other.prefix)
    assert "p is active (CUDA 12.4.127)" in shell.output
    cuda.wheels(other.site, "12.1.105")
    assert "would mix" in shell.type("true")[0]
    assert "LD_LIBRARY_PATH" not in shell.variables()


def test_activate_and_deactivate_by_hand(box, kit, shell):
    shell.set("CUDA_PATH", kit)
    before = shell.variables()
    assert shell.type("cuenv activate cuda124") == ["cuenv: cuda124 is active (CUDA 12.4.127)"]
    assert shell.type("cd project") == []
    assert "not active" in shell.type("cuenv activate tf1.8 && true")[0] and shell.status == 1
    assert shell.type("cuenv deactivate") == ["cuenv: cuda124 is no longer active"]
    assert "CUDA_HOME" not in shell.variables()
    shell.type("cd ..")
    assert shell.variables() == before
    assert "p is active" in shell.type("cd project")[0]


def test_the_hook_runs_nothing_of_the_project(box, kit, shell):
    box.write(".venv/bin/python", "#!/bin/sh\ntouch ran\n", executable=True)
    shell.type("cd project")
    assert "A" in shell.variables() and not (box.project / "ran").exists()


@pytest.mark.parametrize("order", ["deactivate; cd ..", "cd ..; deactivate"])
def test_a_virtual_environments_saved_path_does_not_bring_ours_back(box, kit, shell, venv, order):
    box.profile(cuda_root=kit, python=venv.prefix)
    box.succeed("allow")
    before = shell.variables()["PATH"]
    shell.type("cd project")
    script = "activate.fish" if shell.shell == "fish" else "activate"
    shell.set("VIRTUAL_ENV_DISABLE_PROMPT", "1")
    for line in [f"source {venv.prefix}/bin/{script}", *order.split("; ")]:
        shell.type(line)
    assert shell.variables()["PATH"] == before


def test_selecting_again_keeps_what_the_user_set_and_sees_an_edited_base(box, kit, shell):
    base = box.write(f"{box.home}/.config/cuenv/profiles/base.toml", 'env = { A = "1", B = "1" }')
    box.profile(extends="base")
    box.succeed("allow")
    shell.type("cd project")
    shell.set("A", "mine")
    base.write_text('env = { A = "1", B = "two" }')
    shell.type("true")
    assert [shell.variables()[name] for name in "AB"] == ["mine", "two"]


def test_a_toolkit_that_is_upgraded_in_place_is_followed(box, kit, shell):
    shell.type("cd project")
    for path in kit.glob("lib64/lib*"):
        path.unlink()
    assert "is not active" in shell.type("true")[0]
    cuda.cuda_libraries(lambda _: kit / "lib64", "12.6.77")
    assert shell.type("true") == ["cuenv: p is active (CUDA 12.6.77)"]
    view = Path(shell.variables()["LD_LIBRARY_PATH"])
    assert (view / "libcudart.so.12").samefile(kit / "lib64/libcudart.so.12.6.77")


def test_a_toolkit_that_was_found_and_then_replaced_is_followed(box, shell):
    old = cuda.toolkit(box.home / "cuda-12", "12.4.127")
    box.profile(cuda="12")
    box.succeed("allow")
    shell.set("CUDA_PATH", old)
    assert shell.type("cd project") == ["cuenv: p is active (CUDA 12.4.127)"]
    for path in old.glob("lib64/lib*"):
        path.unlink()
    cuda.cuda_libraries(lambda _: old / "lib64", "12.6.77")
    assert shell.type("true") == ["cuenv: p is active (CUDA 12.6.77)"]


def test_a_variable_that_the_profile_uses_is_followed(box, kit, shell):
    other = cuda.toolkit(box.root / "other", "12.6.77")
    box.profile(cuda_root="${KIT}")
    box.succeed("allow")
    assert "${KIT}, which is not set" in shell.type("cd project")[0]
    for root in (kit, other):
        shell.set("KIT", root)
        assert shell.variables()["CUDA_HOME"] == str(root)
