"""Healthy installs of the real frameworks raise no alarm, and map nothing unforeseen."""

import pytest

from support.oracles import EPILOGUE, EXERCISES, cuda_files, predicted
from support.sandbox import HAS_DRIVER
from support.stacks import stack

# The stack, its framework, and the toolkit that it needs if it brings none.
STACKS = [
    ("tf115", "tensorflow", "cuda100"),
    ("tf24", "tensorflow", "cuda110"),
    ("tf213", "tensorflow", "cuda118"),
    ("tf-new", "tensorflow", None),
    ("torch-cu11", "torch", None),
    ("torch-cu12", "torch", None),
    ("torch-cu13", "torch", None),
    ("jax", "jax", None),
    ("cupy", "cupy", None),
    ("onnxruntime", "onnxruntime", None),
    ("ctranslate2", "ctranslate2", None),
    ("conda-tf", "tensorflow", None),
    ("conda-torch", "torch", None),
]


@pytest.fixture
def driver(box):
    """NVIDIA's real libcuda, which the frameworks can load although it finds no GPU."""
    if not HAS_DRIVER:
        box.env["LD_LIBRARY_PATH"] = stack("compat13") / "cuda-compat"


@pytest.mark.parametrize(("name", "framework", "toolkit"), STACKS)
def test_a_healthy_install(box, driver, name, framework, toolkit):
    box.env["CONDA_PREFIX"] = toolkit and stack(toolkit)
    command = (stack(name) / "bin/python", box.write("job.py", EXERCISES[framework] + EPILOGUE))
    report = box.check("--", *command)
    assert report["ok"] and report.codes() <= {"missing-jit-tool"}
    mapped = cuda_files(box.succeed("run", "--gpu", "optional", "--", *command).stdout)
    foreseen = predicted(report)
    print(
        f"\n{name}: {len(mapped)} mapped, {len(foreseen)} "
        f"predicted, {report.codes() or 'no finding'}"
    )
    assert len(mapped) >= 3 and mapped <= foreseen


def test_a_foreign_toolkit_breaks_pip_torch_and_run_repairs_it(box):
    box.env.update(LD_LIBRARY_PATH=stack("cuda121") / "targets/x86_64-linux/lib")
    command = (stack("torch-cu12") / "bin/python", "-c", "import torch")
    assert "undefined symbol: __nvJitLink" in box.bare(*command).stderr
    assert (
        "__nvJitLink" in box.check("--ambient", "--", *command).finding("missing-symbol")["message"]
    )
    assert box.succeed("run", "--gpu", "optional", "--", *command).stderr == ""


@pytest.mark.parametrize(
    ("name", "runs_on", "not_on"),
    [
        ("torch-cu11", (37, 86, 89), (35, 90)),
        ("torch-cu12", (50, 89, 90), (100, 120)),
        ("torch-cu13", (75, 89, 121), (70,)),
        ("onnxruntime", (75, 90, 120), (100,)),
        ("tf-new", (60, 120), (50,)),
    ],
)
def test_real_kernels_against_each_gpu(box, name, runs_on, not_on):
    box.add_driver("620.10")
    for gpu in runs_on + not_on:
        report = box.report("doctor", STANDIN_GPUS=gpu, STANDIN_CUDA=13050, VIRTUAL_ENV=stack(name))
        kernels = [
            f
            for f in report["findings"]
            if "code unit" in f["message"] and f["severity"] == "error"
        ]
        assert bool(kernels) == (gpu in not_on), (gpu, report["findings"])


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has an NVIDIA driver")
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tf-new", "sees no GPU"),
        ("torch-cu12", "sees no GPU"),
        ("jax", "backend 'cuda'"),
        ("cupy", "cudaError"),
        ("onnxruntime", "CPU EP"),
        ("ctranslate2", "sees no GPU"),
    ],
)
def test_each_frameworks_own_test_refuses_the_cpu(box, name, words):
    box.add_driver("620.10")
    report = box.report("smoke", "--framework", VIRTUAL_ENV=stack(name))
    assert not report["tests"][-1]["ok"] and words in report["tests"][-1]["detail"]


def test_tensorflow_1_8_links_to_cuda_9_0(box):
    command = (stack("tf18") / "bin/python", "-c", "import tensorflow")
    assert "libcublas.so.9.0" in box.bare(*command).stderr
    assert (
        "libcublas.so.9.0"
        in box.check("--ambient", "--", *command).finding("missing-library")["message"]
    )
    report = box.check("tf1.8", "--", *command, CONDA_PREFIX=stack("cuda92"))
    assert "CUDA 9.2.148" in report.finding("toolchain-not-found")["message"]
    assert (report["frameworks"][0]["cuda"], report["frameworks"][0]["cudnn"]) == ("9.0", "7.0")
