"""Healthy machines whose versions look wrong, and drivers that cannot compile PTX."""

import pytest

from support import cuda, elf
from support.sandbox import CUENV, let_files_settle

DESKTOP = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19 2023\n"
JETPACK_5 = "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  35.3.1  Release Build\n"


def with_module(box, text):
    """A way to run cuenv on a machine whose kernel module describes itself so."""
    version = box.write("version", text)
    pretend = f"mount -t tmpfs none /proc/driver && mkdir /proc/driver/nvidia && cp {version} $_"
    start = ["unshare", "-rm", "bash", "-c", pretend + ' && exec "$@"', "-"]
    if box.bare(*start, "true").returncode != 0:
        pytest.skip("mount namespaces are not available")
    return lambda *arguments, **variables: box.bare(*start, CUENV, *arguments, **variables)


@pytest.fixture
def kit(box):
    root = cuda.toolkit(box.root / "kit", "12.4.127", "9.1.0")
    box.profile(cuda_root=root, cudnn="9", smoke_timeout=30)
    return root


@pytest.mark.parametrize("beside", [None, "libcuda.so.535.104.05", "libnvidia-ml.so.580.95.05"])
def test_a_newer_library_that_works_over_the_module_is_not_refused(box, kit, beside):
    cuenv = with_module(box, DESKTOP)
    driver = box.add_driver("580.95.05", "usr/lib/x86_64-linux-gnu")
    if beside:
        driver.with_name(beside).touch()
    result = cuenv("run", "--", "true")
    assert (result.returncode, result.stderr) == (0, "")
    assert [cuenv(command).returncode for command in ("smoke", "doctor")] == [0, 0]
    hidden = cuenv("run", "--gpu", "optional", "--", "true", CUDA_VISIBLE_DEVICES="")
    assert (hidden.returncode, hidden.stderr) == (0, "")
    if beside != "libnvidia-ml.so.580.95.05":
        other_fault = cuenv("run", "--fresh", "--", "true", STANDIN_FAULT="cuInit=999").stderr
        assert "nvidia_uvm" in other_fault and "driver-mismatch" not in other_fault
    for status in (803, 804):
        refused = cuenv("run", "--fresh", "--", "true", STANDIN_FAULT=f"cuInit={status}")
        assert refused.returncode == 125 and refused.stderr.count("error[") == 1
        assert "580.95.05, but the kernel module is 535.104.05" in refused.stderr


def test_without_the_probe_the_neighbours_tell_an_upgrade_from_forward_compatibility(box, kit):
    cuenv = with_module(box, DESKTOP)
    box.add_driver("580.95.05", "docker").with_name("libnvidia-ml.so.535.104.05").touch()
    assert cuenv("check").stdout.endswith("\nok\n")
    box.add_driver("580.95.05", "upgraded").with_name("libnvidia-ml.so.580.95.05").touch()
    assert "error[driver-mismatch]" in cuenv("check").stdout


def test_jetpack_5_counts_in_releases_of_its_own(box):
    cuenv = with_module(box, JETPACK_5)
    box.add_driver("1.1", "tegra")
    box.profile(cuda_root=cuda.toolkit(box.root / "kit", "11.4.315"))
    box.env.update(STANDIN_GPUS=87, STANDIN_CUDA=11040)
    assert cuenv("check").returncode == 0
    assert cuenv("run", "--", "true").stderr == ""
    box.profile(cuda_root=cuda.toolkit(box.root / "new", "12.4.127"))
    assert "error[driver-too-old]" in cuenv("run", "--", "true").stderr


@pytest.mark.parametrize(("ceiling", "status"), [(13000, 0), (12020, 125)])
def test_a_library_without_a_version_in_its_name_speaks_for_itself(box, ceiling, status):
    cuenv = with_module(box, DESKTOP)
    box.add_driver("1.1")
    box.profile(cuda_root=cuda.toolkit(box.root / "kit", "13.0.96"))
    assert cuenv("run", "--", "true", STANDIN_CUDA=ceiling).returncode == status


WITHOUT_JIT = {
    "missing": (dict(STANDIN_FAULT="cuModuleLoadData=221"), "libnvidia-ptxjitcompiler"),
    "disabled": (dict(CUDA_DISABLE_PTX_JIT=1), "unset CUDA_DISABLE_PTX_JIT"),
}


@pytest.mark.parametrize("way", WITHOUT_JIT)
def test_without_the_jit_only_what_has_no_machine_code_is_refused(box, kit, way):
    variables, words = WITHOUT_JIT[way]
    box.add_driver()
    native = elf.program(box.root / "native", code=cuda.fatbin_code("sm_86 compute_80@7.8"))
    result = box.cuenv("run", "--", native, **variables)
    assert (result.returncode, result.stderr) == (0, "")
    only_ptx = elf.program(box.root / "only_ptx", code=cuda.fatbin_code("sm_75 compute_75@7.8"))
    assert box.succeed("run", "--fresh", "--", only_ptx).stderr == ""
    refused = box.cuenv("run", "--fresh", "--", only_ptx, **variables)
    assert refused.returncode == 125 and "only PTX" in refused.stderr and words in refused.stderr
    assert "warning[smoke-failed]" in box.succeed("run", "--", "true", **variables).stderr


def test_without_the_jit_the_libraries_are_still_tested(box, kit):
    box.add_driver()
    box.env["CUDA_DISABLE_PTX_JIT"] = 1
    assert "convolution  ok" in box.succeed("smoke").stdout
    assert box.cuenv("run", "--fresh", "--", "true", STANDIN_FAULT="cublasSgemm=wrong").returncode
    assert "ECC" in box.cuenv("run", "auto", "--", "true", STANDIN_FAULT="cuMemAlloc=214").stderr
    assert box.cuenv("smoke", "auto").returncode == 1, "with no toolchain, nothing was computed"


@pytest.mark.parametrize("variable", ["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"])
@pytest.mark.parametrize(
    ("images", "runs"),
    [("sm_86", False), ("sm_86 compute_90@7.8", False), ("sm_86 compute_80@7.8", True)],
)
def test_a_driver_that_is_made_to_compile_needs_ptx(box, variable, images, runs):
    box.add_driver()
    app = elf.program(box.root / "app", code=cuda.fatbin_code(images))
    for value in (None, 0, 2, 1):
        let_files_settle()
        result = box.cuenv("run", "--", app, **{variable: value})
        assert result.stderr == "" if runs or value != 1 else f"unset {variable}" in result.stderr
        assert result.returncode == (0 if runs or value != 1 else 125)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("cuInit=805", "CUDA_MPS_PIPE_DIRECTORY"),
        ("cuInit=806", "nvidia-cuda-mps-control"),
        ("cuInit=808", "fewer processes"),
        ("cuDevicePrimaryCtxRetain=807", "MPS server is recovering"),
        ("cuDevicePrimaryCtxRetain=809", "CUDA_DEVICE_MAX_CONNECTIONS"),
        ("cuDevicePrimaryCtxRetain=102", "licence"),
        ("cuDevicePrimaryCtxRetain=801", "vGPU"),
        ("cuCtxSynchronize=702", "display"),
        ("cuMemAlloc=4321", "4321"),
    ],
)
def test_a_fault_of_the_set_up_is_not_blamed_on_the_hardware(box, kit, fault, words):
    box.add_driver()
    stderr = box.cuenv("run", "--", "true", STANDIN_FAULT=fault).stderr
    assert words in stderr and "xid" not in stderr


def test_a_driver_that_is_too_busy_to_start_would_leave_the_job_on_the_cpu(box, kit):
    box.add_driver()
    assert box.cuenv("run", "--", "true", STANDIN_FAULT="cuInit=808").returncode == 125
    box.succeed("run", "--gpu", "optional", "--", "true", STANDIN_FAULT="cuInit=808")


@pytest.mark.parametrize("call", ["cublasCreate", "cudnnConvolutionForward"])
def test_a_slow_library_is_not_taken_for_a_broken_one(box, kit, call):
    box.add_driver()
    box.profile(cuda_root=kit, cudnn="9", smoke_timeout=2)
    stderr = box.cuenv("run", "--", "true", STANDIN_FAULT=f"{call}=hang").stderr
    assert "raise smoke_timeout" in stderr and "another toolchain" not in stderr
