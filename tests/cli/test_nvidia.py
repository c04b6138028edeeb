"""The probe and the fatbin reader against NVIDIA's own headers and compiler."""

import importlib.metadata
import re
import subprocess

import pytest
import tomli

from support.sandbox import CUDA_HOME, SOURCE


def needs(*files):
    absent = [name for name in files if not (CUDA_HOME / name).exists()]
    return pytest.mark.skipif(bool(absent), reason=f"{CUDA_HOME} has no {', '.join(absent)}")


@needs("include/cuda.h", "include/cublas_v2.h", "include/cudnn.h")
def test_the_probes_prototypes_and_constants_are_nvidias():
    includes = [f"-I{SOURCE}/src", f"-isystem{CUDA_HOME}/include"]
    source = SOURCE / "tests/headers/prototypes.cpp"
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", "-w", *includes, source], check=True)


def test_the_probes_declarations_of_nvml_are_nvidias():
    [header] = [
        each for each in importlib.metadata.files("nvidia-nvml-dev") if each.name == "nvml.h"
    ]
    includes = [f"-I{SOURCE}/src", f"-isystem{header.locate().parent}"]
    source = SOURCE / "tests/headers/nvml.cpp"
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", "-w", *includes, source], check=True)


# What only features that the probe does not use, or a mistake in its own calls, could give.
OUT_OF_THE_PROBES_REACH = re.compile(
    "PROFILER|MAPPED|UNMAP|ACQUIRED|GRAPH|PEER|CAPTURE|HOST_MEMORY|CDP|COOPERATIVE|CLUSTER|TEXTURING"
    "|TENSOR_MEMORY|RESOURCE_(TYPE|CONFIG)|EXTERNAL|AFFINITY|DEVSIDE|UNSUPPORTED_LIMIT|LOSSY|ASSERT"
    "|INVALID_(CONTEXT|HANDLE|SOURCE)|CONTEXT_(ALREADY_CURRENT|ACTIVE|IS_DESTROYED)|ILLEGAL_STATE"
    "|^(FILE_)?NOT_FOUND|^NOT_READY|FUNCTION_NOT_LOADED|STREAM_DETACHED"
)


@needs("include/cuda.h")
def test_each_status_that_the_probe_can_meet_has_advice():
    names = set(re.findall(r"CUDA_ERROR_(\w+)\s*=", (CUDA_HOME / "include/cuda.h").read_text()))
    rows = tomli.loads((SOURCE / "catalog/driver_errors.toml").read_text())["error"]
    without_advice = names - {row["name"] for row in rows}
    assert len(names) > 70
    assert [name for name in without_advice if not OUT_OF_THE_PROBES_REACH.search(name)] == []


@needs("include/cuda.h")
def test_the_driver_errors_have_nvidias_numbers():
    header = (CUDA_HOME / "include/cuda.h").read_text()
    rows = tomli.loads((SOURCE / "catalog/driver_errors.toml").read_text())["error"]
    assert len(rows) > 15
    for number, name in ((row["status"], row["name"]) for row in rows):
        assert number == 35 or re.search(rf"CUDA_ERROR_{name}\s*= {number}\b", header), name


@needs("bin/ptxas")
def test_ptxas_compiles_the_kernel_for_every_architecture(tmp_path):
    ptxas = CUDA_HOME / "bin/ptxas"
    usage = subprocess.check_output([ptxas, "--help"], text=True)
    architectures = set(re.findall(r"'(sm_\d+)'", usage))
    assert len(architectures) > 5
    for name in architectures:
        kernel = SOURCE / "src/probe/kernel.ptx"
        subprocess.run([ptxas, f"-arch={name}", kernel, "-o", tmp_path / "cubin"], check=True)


@needs("bin/nvcc")
def test_nvccs_own_fatbins_are_read(box):
    box.write("k.cu", "__global__ void k(float* x) { *x = 1; }\nint main() {}\n")
    box.add_driver()
    for flags, fits in [
        (["-arch=sm_80"], {80, 90}),
        (["-gencode=arch=compute_80,code=sm_80"], {80}),
        (["-rdc=true", "-arch=sm_80"], {80, 90}),
        (["-rdc=true", "-gencode=arch=compute_80,code=sm_80"], {80}),
    ]:
        assert box.bare(CUDA_HOME / "bin/nvcc", *flags, "k.cu", "-o", "k").returncode == 0
        for gpu in (75, 80, 90):
            result = box.cuenv("run", "--fresh", "--", "./k", STANDIN_GPUS=gpu, STANDIN_CUDA=14000)
            assert result.stderr == "" if gpu in fits else "error[unsupported-gpu]" in result.stderr


@needs("bin/nvcc")
@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("k.cu", []),
        ("k.cu", ["-Xfatbin=-compress-all", "-Xlinker=--gc-sections,-s"]),
        ("k.c", ["--no-device-link"]),
    ],
)
def test_a_static_runtime_needs_the_driver_of_its_major(box, source, flags):
    """The program itself tells which runtime it has."""
    code = (
        "int main() { int version; cudaRuntimeGetVersion(&version); return CUDART_VERSION / 1000; }"
    )
    box.write(source, "#include <cuda_runtime.h>\n" + code)
    assert box.bare(CUDA_HOME / "bin/nvcc", *flags, source, "-o", "k").returncode == 0
    major = box.bare("./k").returncode
    if major != 13:
        pytest.skip(f"the drivers below are for CUDA 13, and this toolkit is {major}")
    box.add_driver("550.54.15", "old")
    finding = box.check("--", "./k").finding("driver-too-old")
    assert finding["severity"] == "error" and "CUDA 13, linked statically" in finding["message"]
    box.add_driver("580.95.05", "new")
    assert box.check("--", "./k").codes() == set()
