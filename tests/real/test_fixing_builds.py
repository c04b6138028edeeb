"""`cuenv fix` moves real frameworks to builds whose real GPU code runs on an old GPU.

The driver is the stand-in, on which NVIDIA's real cuBLAS and cuDNN cannot compute. So the probe's
tests of those two are ignored, and the judge of the GPU code is NVIDIA's cuobjdump.
"""

import re
import shutil
import subprocess

import pytest

from support import jobs
from support.hidden import WithoutToolkit
from support.repairs import let_install, tree_of
from support.stacks import UV, copy_of, stack

V100 = (70, "535.104.05", 12020)
GTX_1080 = (61, "550.54.15", 12040)


def on_machine(tmp_path, prefix, machine, code):
    box = WithoutToolkit(tmp_path)
    box.env.update(PATH=f"{prefix}/bin:/usr/bin:/bin", PYTHONDONTWRITEBYTECODE=1)
    let_install(box, UV, shutil.which("micromamba"))
    box.add_driver(machine[1])
    box.env.update(STANDIN_GPUS=machine[0], STANDIN_CUDA=machine[2])
    box.profile(ignore=["smoke-failed"])
    return box, ("python", box.write("job.py", code).name)


def has_machine_code(site, pattern, capability):
    """By the cuobjdump that Triton brings."""
    [cuobjdump] = stack("vision-2.16").glob("lib/*/site-packages/triton/backends/*/bin/cuobjdump")
    [library] = site.glob(pattern)
    listing = subprocess.check_output([cuobjdump, "--list-elf", library], text=True)
    built = {int(number) for number in re.findall(r"\.sm_(\d+)\.cubin", listing)}
    return any(each // 10 == capability // 10 and each <= capability for each in built)


@pytest.mark.parametrize("machine, wanted", [(V100, "2.10.0"), (GTX_1080, "2.7.1")])
def test_the_newest_pytorch_becomes_the_last_for_the_gpu(tmp_path, machine, wanted):
    with copy_of(stack("vision-2.16")) as prefix:
        code = jobs.TORCHVISION + jobs.TORCHAUDIO + "print(torch.__version__)"
        box, command = on_machine(tmp_path, prefix, machine, code)
        [site] = prefix.glob("lib/python*/site-packages")
        libraries = ["torch/lib/libtorch_cuda.so", "torchvision/_C*.so"]
        assert not has_machine_code(site, libraries[0], machine[0])
        assert box.cuenv("run", "--", *command).returncode == 125
        before = tree_of([prefix])

        report = box.report("fix", "--yes", "--from", "pypi", "--", *command)
        assert report["fixed"] and len(report["plans"]) == 1, report
        assert report["plans"][0]["breaks"] == []
        assert all(has_machine_code(site, each, machine[0]) for each in libraries)
        assert box.succeed("run", "--", *command).stdout.startswith(wanted + "+")

        box.succeed("fix", "--undo", "--yes")
        assert tree_of([prefix]) == before


@pytest.mark.parametrize(
    "name, module, wanted",
    [
        ("jax", "jax", {"nvidia-cudnn-cu12": "9.10.2.21"}),
        ("tf-new", "tensorflow", {"nvidia-cudnn-cu12": "9.10.2.21"}),
        ("onnxruntime", "onnxruntime", {"onnxruntime-gpu": "1.26.0"}),
    ],
)
def test_other_frameworks_on_a_v100(tmp_path, name, module, wanted):
    with copy_of(stack(name)) as prefix:
        box, command = on_machine(tmp_path, prefix, V100, f"import {module}")
        assert box.cuenv("run", "--", *command).returncode == 125
        report = box.report("fix", "--yes", "--", *command)
        assert report["fixed"], report
        [plan] = report["plans"]
        assert wanted.items() <= {each["name"]: each["to"] for each in plan["packages"]}.items()
        box.succeed("run", "--", *command)
