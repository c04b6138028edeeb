"""Real GPU packages raise no alarm while they work, and are refused where they would fail."""

import contextlib
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from support import jobs
from support.fixes import apply_fix, give_uv, is_automatic
from support.hidden import WithoutToolkit
from support.jobs import JOBS, Job
from support.sandbox import HAS_DRIVER, LD_CACHE, Sandbox
from support.stacks import NETWORK_SETTINGS, copy_of, stack, uv

UNOBTAINABLE = {
    "flash-attn": "PyPI has only its source, and no PyTorch 2.10 for the CUDA 13 of conda-forge's",
    "tensorrt-full": "PyPI has the libraries of the lean runtime only",
    "transformer-engine-torch": "PyPI has only its source",
    "llama-cpp-python": "neither PyPI nor conda-forge offers a build for CUDA",
}


def assert_works_without_a_word(box, command):
    result = box.succeed("run", "--gpu", "optional", "--", *command)
    assert [line for line in result.stderr.splitlines() if line.startswith("cuenv")] == []
    for report in (box.check("--", *command), box.check()):
        assert report.codes() == set(), report["findings"]


@pytest.mark.parametrize("machine", [Sandbox, WithoutToolkit])
@pytest.mark.parametrize(
    "name",
    [
        *JOBS,
        *(
            pytest.param(name, marks=pytest.mark.skip(f"{name}: {why}"))
            for name, why in UNOBTAINABLE.items()
        ),
    ],
)
def test_a_healthy_install_works_without_a_word(tmp_path, name, machine):
    """Not even the library path that some packages ask their users for is set."""
    box = machine(tmp_path)
    assert_works_without_a_word(box, replace(JOBS[name], library_path=None).prepare(box))


@pytest.fixture
def hidden(tmp_path):
    return WithoutToolkit(tmp_path)


@contextlib.contextmanager
def changed(box, job, change):
    """The job's command in a copy of its stack, to which `uv pip` has made the change."""
    with copy_of(stack(job.stack)) as prefix:
        uv("pip", *change.split(), "-q", "-p", prefix)
        yield job.prepare(box, [prefix])


def assert_fails(box, command, words):
    result = box.bare(*command)
    assert result.returncode != 0 and words in result.stderr, result.stderr


def refusal(box, command):
    """The one error for which the command is not started."""
    result = box.cuenv("run", "--gpu", "optional", "--", *command)
    assert (result.returncode, result.stdout) == (125, ""), result.stderr
    findings = box.check("--", *command)["findings"]
    errors = [each for each in findings if each["severity"] == "error"]
    assert len(errors) == 1, findings
    return errors[0]


OLD_TORCHVISION = "install --no-deps torchvision==0.24.1"
EARLY_NVRTC = "nvidia-cuda-nvrtc-cu12==12.1.105"

# The job, the change that breaks it, the words that it then fails with, and cuenv's code.
FAULTS = {
    "torchvision-for-another-torch-through-vllm": (
        Job("vllm", "from vllm import LLM"),
        OLD_TORCHVISION,
        "torchvision::nms does not exist",
        "framework-mismatch",
    ),
    "torchvision-for-another-torch-through-transformers": (
        JOBS["transformers"],
        OLD_TORCHVISION,
        "torchvision::nms does not exist",
        "framework-mismatch",
    ),
    "bitsandbytes-without-a-build-for-this-cuda": (
        JOBS["bitsandbytes"],
        "install --no-deps bitsandbytes==0.47.0",
        "libbitsandbytes_cuda130.so",
        "framework-mismatch",
    ),
    "faiss-without-cublas": (
        JOBS["faiss"],
        "uninstall nvidia-cublas-cu12",
        "nvidia-cublas-cu12",
        "missing-library",
    ),
    "cudf-without-nvcomp": (
        JOBS["cudf"],
        "uninstall nvidia-libnvcomp-cu13",
        "cannot open shared object file",
        "missing-library",
    ),
    "cudf-without-cufile": (
        JOBS["cudf"],
        "uninstall nvidia-cufile",
        "libcufile.so.0",
        "missing-library",
    ),
    "numba-cuda-without-nvvm": (
        JOBS["numba-cuda"],
        "uninstall nvidia-nvvm",
        "libnvvm",
        "missing-library",
    ),
    "an-extension-of-cupy-without-its-library": (
        JOBS["cuml"],
        "uninstall nvidia-cusolver",
        "cannot open shared object file",
        "missing-library",
    ),
    "an-extension-of-onnxruntime-for-another-cuda": (
        JOBS["onnxruntime-genai"],
        "install --no-deps onnxruntime-genai-cuda==0.11.4",
        "libcublasLt.so.12",
        "missing-library",
    ),
    "torch-for-numpy-1-with-numpy-2": (
        JOBS["torch"],
        "install numpy==2.2.6",
        "Numpy is not available",
        "package-conflict",
    ),
    "cupy-without-headers": (
        JOBS["cupy-13"],
        "uninstall nvidia-cuda-runtime-cu12",
        "cannot open source file",
        "missing-jit-tool",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_refused_and_its_fix_works(hidden, name):
    job, change, words, code = FAULTS[name]
    give_uv(hidden)
    with changed(hidden, job, change) as command:
        assert_fails(hidden, command, words)
        finding = refusal(hidden, command)
        assert finding["code"] == code, finding
        if is_automatic(finding):
            apply_fix(finding)
            assert_works_without_a_word(hidden, command)


def test_cupy_needs_no_headers_with_an_early_nvrtc(hidden):
    with changed(hidden, JOBS["cupy-13"], "uninstall nvidia-cuda-runtime-cu12") as command:
        uv("pip", "install", "-q", "-p", hidden.env["VIRTUAL_ENV"], EARLY_NVRTC)
        assert hidden.bare(*command).returncode == 0
        assert hidden.check("--", *command)["ok"]


def test_triton_without_a_c_compiler(box):
    command = JOBS["triton"].prepare(box)
    box.env["PATH"] = stack(JOBS["triton"].stack) / "bin"
    assert_fails(box, command, "Failed to find C compiler")
    assert refusal(box, command)["code"] == "missing-jit-tool"


def test_a_python_without_the_framework(box):
    command = Job("warp", "import tensorflow").prepare(box)
    assert_fails(box, command, "No module named 'tensorflow'")
    assert refusal(box, command)["code"] == "missing-framework"


@pytest.mark.skipif("libcudnn.so.9 " not in LD_CACHE, reason="there is no cuDNN 9 in ld.so.cache")
def test_paddle_gets_its_cudnn_wheel_in_place_of_the_machines(box):
    """The wheel brings only a part of CUDA along, and `install` fetches the rest."""
    job = Job("paddle", jobs.PADDLE)
    with changed(box, job, "install nvidia-cudnn-cu11==8.9.6.50") as command:
        version = box.bare("python", "-c", "import paddle; print(paddle.get_cudnn_version())")
        assert int(version.stdout) // 10000 == 9
        as_it_is = box.check("--ambient", "--", *command)
        assert not as_it_is["ok"]
        assert "cuenv install" in as_it_is.finding("framework-mismatch")["fix"]

        warnings = box.succeed("run", "--gpu", "optional", "--", *command).stderr
        assert "libcusolver.so would load as" in warnings and "cuenv install" in warnings

        box.env |= NETWORK_SETTINGS | {"PIP_NO_CACHE_DIR": "1"}
        box.succeed("install", PATH=f"{box.env['PATH']}:{Path(sys.executable).parent}")
        assert_works_without_a_word(box, command)
    shutil.rmtree(box.home / ".local")


@pytest.mark.skipif(HAS_DRIVER, reason="Triton would take this machine's driver")
def test_triton_links_to_a_driver_that_has_no_plain_name(hidden):
    command = Job("extensions-2.6", jobs.TRITON).prepare(hidden)
    driver = hidden.root / "driver"
    driver.mkdir()
    shutil.copy(stack("compat13") / "cuda-compat/libcuda.so.1", driver)
    hidden.env["LD_LIBRARY_PATH"] = driver
    assert_fails(hidden, command, "cannot find -lcuda")
    assert_works_without_a_word(hidden, command)
