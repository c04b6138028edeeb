"""The probe against the stand-in driver, and what each failure is taken to mean."""

import pytest

from support import cuda, elf, python
from support.sandbox import HAS_DRIVER


@pytest.fixture
def kit(box):
    box.add_driver()
    root = cuda.toolkit(box.root / "kit", "12.4.127", "9.1.0")
    box.profile(cuda_root=root, cudnn="9", smoke_timeout=30)
    return root


def passed(report):
    return [(each["name"], each["device"]) for each in report["tests"] if each["ok"]]


def test_kernel_sgemm_and_convolution_run_on_the_pinned_files(box, kit):
    report = box.report("smoke")
    assert report["ok"] and passed(report)[-3:] == [("kernel", 0), ("sgemm", 0), ("convolution", 0)]
    assert str((kit / "lib64/libcublas.so.12").resolve()) in report["mapped"]
    assert report["devices"][0]["compute_capability"] == "8.6"
    assert report["driver"]["version"] == "580.95.05"
    assert "convolution  ok" in box.succeed("smoke").stdout


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has an NVIDIA driver")
def test_without_a_driver_only_optional_and_off_run(box):
    refused = box.cuenv("run", "--", "true")
    assert refused.returncode == 125 and "error[no-gpu]" in refused.stderr
    for mode in ("optional", "off"):
        assert box.succeed("run", "--gpu", mode, "--", "true").stderr == ""
    box.profile(gpu="optional")
    assert box.report("smoke").codes() == {"no-gpu"}


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("cuInit=34", "wrong-driver", "stub"),
        ("cuInit=35", "driver-too-old", "newer NVIDIA driver"),
        ("cuLaunchKernel=36", "driver-too-old", "newer than the driver"),
        ("cuInit=101", "gpu-hidden", "CUDA_VISIBLE_DEVICES"),
        ("cuModuleLoadData=209", "unsupported-gpu", "compute capability"),
        ("cuModuleLoadData=218", "smoke-failed", "reinstall"),
        ("cuModuleLoadData=222", "driver-too-old", "PTX"),
        ("cuInit=802", "smoke-failed", "nvidia-fabricmanager"),
        ("cuInit=803", "driver-mismatch", "reboot"),
        ("cuInit=804", "wrong-driver", "compat"),
        ("cuInit=999", "smoke-failed", "nvidia_uvm"),
        ("cuCtxSynchronize=4321", "smoke-failed", "4321"),
        ("cuLaunchKernel=wrong", "smoke-failed", "wrong result"),
        ("cublasSgemm=wrong", "smoke-failed", "wrong result"),
        ("cudnnConvolutionForward=wrong", "smoke-failed", "wrong result"),
        ("cublasCreate=1", "smoke-failed", "cublasCreate returned 1"),
        ("cublasSgemm=8", "unsupported-gpu", "support this GPU"),
        ("cudnnCreate=3007", "unsupported-gpu", "support this GPU"),
        ("cuInit=abort", "smoke-failed", "SIGABRT"),
        ("cudnnCreate=abort", "smoke-failed", "cudnnCreate gives up"),
    ],
)
def test_each_failure_has_a_cause_and_a_fix(box, kit, fault, code, words):
    report = box.report("smoke", STANDIN_FAULT=fault)
    finding = report.finding(code)
    assert report.codes() == {code} and words in finding["message"] + finding["fix"]
    broken = box.cuenv("run", "--gpu", "optional", "--", "true", STANDIN_FAULT=fault)
    assert broken.returncode == 125


def test_a_hang_ends_at_the_time_limit(box, kit):
    box.profile(cuda_root=kit, smoke_timeout=1)
    message = box.report("smoke", STANDIN_FAULT="cuLaunchKernel=hang").finding("smoke-failed")[
        "message"
    ]
    assert "timed out after 1 s" in message


def test_a_library_that_is_neither_pinned_nor_needed_only_warns(box, kit):
    box.profile(cuda_root=kit)
    assert (
        "warning[smoke-failed]"
        in box.succeed("run", "--", "true", STANDIN_FAULT="cudnnCreate=1").stderr
    )


def test_a_driver_that_refuses_old_ptx_gets_newer(box, kit):
    assert box.report("smoke", STANDIN_TARGET="sm_75")["ok"]


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        (dict(STANDIN_GPUS=""), "no-gpu"),
        (dict(CUDA_VISIBLE_DEVICES=""), "gpu-hidden"),
        (dict(CUDA_VISIBLE_DEVICES="-1"), "gpu-hidden"),
        (dict(CUDA_VISIBLE_DEVICES="3"), "gpu-hidden"),
    ],
)
def test_no_visible_device_is_fine_only_where_optional(box, kit, variables, code):
    assert f"error[{code}]" in box.cuenv("run", "--", "true", **variables).stderr
    assert box.succeed("run", "--gpu", "optional", "--", "true", **variables).stderr == ""


def test_the_first_free_device_is_tested_and_busy_ones_warn(box, kit):
    report = box.report("smoke", STANDIN_GPUS="86:taken,86:full,86,86")
    assert report.codes("warning") == {"gpu-busy"} and report["ok"]
    assert [each for each in passed(report) if each[0] == "kernel"] == [("kernel", 2)]
    every = passed(box.report("smoke", "--all", STANDIN_GPUS="86,90"))
    assert {("convolution", 0), ("convolution", 1)} <= set(every)
    assert "gpu-busy" in box.succeed("run", "--fresh", "--", "true", STANDIN_GPUS="86:taken").stderr


@pytest.mark.parametrize(
    ("ceiling", "severity"), [(11080, "error"), (12020, "warning"), (12040, None)]
)
def test_the_drivers_ceiling(box, kit, ceiling, severity):
    findings = box.report("smoke", STANDIN_CUDA=ceiling)["findings"]
    assert [(f["code"], f["severity"]) for f in findings] == [("driver-too-old", severity)] * bool(
        severity
    )


def test_stress_passes_on_a_sound_device_and_finds_a_leak(box):
    box.add_driver()
    box.profile(cuda_root=cuda.toolkit(box.root / "kit", "12.4.127", "9.1.0", skip=["cublas"]))
    names = [name for name, _ in passed(box.report("smoke", "--stress"))]
    assert names[-3:] == ["large-allocation", "repeated-convolutions", "leak-check"]
    leaky = box.report("smoke", "--stress", STANDIN_FAULT="cuMemFree=wrong")
    assert "did not come back" in leaky.finding("smoke-failed")["message"]


def test_a_framework_that_falls_back_fails_its_own_test(box, venv):
    box.add_driver()
    box.profile(python=venv.prefix)
    assert box.report("smoke", "--framework").codes() == {"missing-framework"}
    package = python.torch(venv, cuda.wheels(venv.site))
    with open(package / "__init__.py", "a") as source:
        source.write("class cuda: is_available = lambda: False\n")
    assert box.report("smoke")["ok"]
    assert (
        "PyTorch sees no GPU"
        in box.report("smoke", "--framework").finding("smoke-failed")["message"]
    )


@pytest.mark.parametrize(
    ("containers", "gpu", "expected"),
    [
        (["sm_80"], 86, None),
        (["sm_86"], 80, "error[unsupported-gpu]"),
        (["sm_80"], 90, "error[unsupported-gpu]"),
        (["sm_80 compute_80@7.8"], 120, None),
        (["sm_80 compute_80@9.0"], 90, "error[driver-too-old]"),
        (["sm_90a compute_90a"], 100, "error[unsupported-gpu]"),
        (["sm_100f"], 103, None),
        (["sm_80", "sm_90a", "sm_90a", "sm_90a"], 80, None),
        (["sm_70", "sm_70", "sm_70 sm_89"], 89, "error[unsupported-gpu]"),
        (["sm_89", "sm_89", "sm_70"], 89, "warning[unsupported-gpu]"),
    ],
)
def test_the_targets_own_kernels_must_fit_the_gpu(box, containers, gpu, expected):
    box.add_driver()
    app = elf.program(box.root / "app", code=cuda.fatbin_code(*containers))
    stderr = box.cuenv("run", "--", app, STANDIN_GPUS=gpu, STANDIN_CUDA=12040).stderr
    assert expected in stderr if expected else stderr == ""


def test_a_gpu_may_be_newer_than_the_toolkit_but_not_older(box, kit):
    assert box.report("smoke", STANDIN_GPUS=120).codes() == set()
    assert box.report("smoke", STANDIN_GPUS=35).codes() == {"unsupported-gpu"}


@pytest.mark.parametrize(
    "fault", ["cuDevicePrimaryCtxRetain=101", "cublasCreate=3", "cudnnCreate=4004"]
)
def test_a_busy_gpu_lets_a_job_start_but_is_no_passed_test(box, kit, fault):
    assert "warning[gpu-busy]" in box.succeed("run", "--", "true", STANDIN_FAULT=fault).stderr
    assert box.report("smoke", STANDIN_FAULT=fault).codes("error") == {"gpu-busy"}


def test_a_cpu_build_beside_a_gpu_build_is_not_asked_to_compute_on_the_gpu(box, venv):
    box.add_driver()
    box.profile(python=venv.prefix)
    python.torch(venv, cuda.wheels(venv.site))
    python.onnxruntime_for_cpu(venv)
    names = [each["name"] for each in box.report("smoke", "--framework")["tests"]]
    assert "torch" in names and "onnxruntime" not in names
