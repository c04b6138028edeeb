"""The view, and the variables that a command gets."""

import os
from pathlib import Path

import pytest

from support import cuda, elf


@pytest.fixture
def kit(box):
    root = cuda.toolkit(box.root / "kit", "12.4.127", "9.1.0")
    box.profile(cuda_root=root)
    return root


def view_of(variables):
    return Path(variables["LD_LIBRARY_PATH"].split(":")[0])


def test_the_view_holds_cudas_files_under_every_name_and_nothing_else(box, kit):
    elf.library(kit / "lib64/libssl.so.3")
    elf.library(kit / "lib64/libnccl.so.2")
    elf.link(kit / "lib64/libcuda.so", "stubs/libcuda.so")
    view = view_of(box.variables())
    names = set(os.listdir(view))
    assert view.is_relative_to(box.home / ".local/state/cuenv")
    assert {
        "libcublas.so",
        "libcublas.so.12",
        "libcublas.so.12.4.127",
        "libcudnn_ops.so.9.1",
    } <= names
    assert not names & {"libssl.so.3", "libnccl.so.2", "libcuda.so", "libcuda.so.1", "stubs"}


def test_the_inherited_path_is_filtered_and_not_dropped(box, kit):
    other = cuda.toolkit(box.root / "other", "12.1.105")
    mpi = elf.library(box.root / "mpi/libmpi.so.40").parent
    mixed = elf.library(box.root / "mixed/libpython3.so").parent
    elf.library(mixed / "libcudart.so.12")
    box.profile(cuda_root=kit, library_path=["/opt/efa"])
    inherited = f":{other}/lib64:{mpi}::{other}/lib64/stubs:{mixed}:{mpi}:"
    variables = box.variables(LD_LIBRARY_PATH=inherited)
    assert variables["LD_LIBRARY_PATH"].split(":")[1:] == ["/opt/efa", str(mpi), str(mixed)]


def test_a_standard_toolkit_is_cuda_home_and_its_tools_run_in_place(box, kit):
    (kit / "bin/python").write_text("#!/bin/sh\n")
    variables = box.variables(XLA_FLAGS="--a=1 --xla_gpu_cuda_data_dir=/old --b")
    assert {variables[name] for name in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")} == {str(kit)}
    assert variables["XLA_FLAGS"] == f"--a=1 --b --xla_gpu_cuda_data_dir={kit}"
    assert sorted(os.listdir(variables["PATH"].split(":")[0])) == ["nvcc", "ptxas"]
    assert box.succeed("run", "--gpu", "off", "--", "nvcc").stdout.endswith(f"at {kit}/bin/nvcc\n")


def test_wheels_get_a_generated_root_and_keep_the_users_compiler(box, venv):
    cuda.wheels(venv.site)
    cuda.tools(venv.site / "nvidia/cuda_nvcc", "12.4.131", ["ptxas"])
    system = cuda.toolkit(box.root / "system", "12.1.105")
    box.profile(cuda="12.4", python=venv.prefix)
    variables = box.variables(CUDA_HOME=system)
    root = Path(variables["CUDA_HOME"])
    assert variables["PATH"].split(":") == [f"{venv.prefix}/bin", f"{root}/bin", "/usr/bin", "/bin"]
    assert (root / "nvvm/libdevice/libdevice.10.bc").resolve().is_relative_to(venv.site)
    assert (root / "lib64/libcudart.so").resolve().is_relative_to(venv.site)
    assert "V12.4.131" in box.bare(root / "bin/ptxas").stdout
    assert "V12.1.105" in box.bare(root / "bin/nvcc").stdout


def test_a_nested_launch_undoes_the_outer_one(box, kit):
    other = cuda.toolkit(box.root / "other")
    text = f'[profiles.a]\ncuda_root = "{kit}"\nenv.A = "1"\n[profiles.b]\ncuda_root = "{other}"\n'
    box.write("cuenv.toml", text)
    box.env["LD_LIBRARY_PATH"] = f"{kit}/lib64:/opt/mpi"
    outer = box.variables("a")
    assert box.variables("b", **outer) == box.variables("b")


@pytest.mark.parametrize("home", [None, "/proc/none", "with:colon"])
def test_without_a_usable_home_the_view_is_private(box, kit, home):
    view = view_of(box.variables(HOME=home and box.root / home))
    private = box.root / f"tmp/cuenv-{os.geteuid()}"
    assert view.is_relative_to(private) and private.stat().st_mode & 0o777 == 0o700
    assert (view / "libcudart.so.12").exists()


def test_a_private_directory_that_others_can_write_is_refused(box, kit):
    private = box.root / f"tmp/cuenv-{os.geteuid()}"
    private.mkdir()
    private.chmod(0o777)
    result = box.cuenv("run", "--gpu", "off", "--", "true", HOME=None)
    assert result.returncode == 125 and str(private) in result.stderr


def test_a_toolkit_whose_path_has_a_colon_works_through_the_view(box):
    root = cuda.toolkit(box.root / "a:b;c")
    box.profile(cuda_root=root, gpu="off")
    app = elf.program(box.root / "app", needs=[root / "lib64/libcublas.so.11"])
    assert (root / "lib64/libcublasLt.so.11").resolve() in elf.loaded(box.cuenv("run", "--", app))


def test_a_damaged_view_is_rebuilt(box, kit):
    for _ in range(3):
        view = view_of(box.variables())
    (view / "libcudart.so.12").unlink()
    assert view_of(box.variables()) == view and (view / "libcudart.so.12").exists()


def test_env_prints_what_run_sets(box, kit):
    script = box.succeed("env").stdout
    listing = box.bare("sh", "-c", script + "env -0").stdout
    printed = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
    assert printed.items() >= box.variables().items()
    assert box.report("env")["env"]["CUDA_HOME"] == str(kit)


def test_env_prints_nothing_without_its_toolchain(box):
    box.profile(cuda="10.1")
    result = box.cuenv("env")
    assert (result.returncode, result.stdout) == (1, "") and "cuenv install p" in result.stderr
