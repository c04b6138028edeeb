"""What people really install starts without a word, and a wheel that is missing is named."""

import pytest

from support.fixes import apply_fix, give_uv
from support.stacks import copy_of, stack, uv

VISION = "import torch, torchvision, torchaudio"
IMPORTS = {
    "vision-2.0": VISION,
    "vision-2.6": VISION,
    "vision-2.14": VISION,
    "vision-2.16": VISION,
    "vllm": "from vllm import LLM; import torch_c_dlpack_ext",
    "transformers": "from transformers import AutoModel; import accelerate, bitsandbytes",
}


@pytest.mark.parametrize("name", IMPORTS)
def test_it_starts_without_a_word(box, name):
    box.env.update(VIRTUAL_ENV=stack(name), PATH=f"{stack(name)}/bin:/usr/bin:/bin")
    for command in [
        ("python", "-c", IMPORTS[name]),
        ("python", "-c", "print(1)"),
        ("bash", "-c", "true"),
    ]:
        stderr = box.succeed("run", "--gpu", "optional", "--", *command).stderr
        assert [line for line in stderr.splitlines() if line.startswith("cuenv")] == []
        assert box.check("--", *command).codes() == set()
    assert box.check().codes() == set()


@pytest.mark.parametrize("gpu", [80, 86, 89, 90])
@pytest.mark.parametrize("name", IMPORTS)
def test_its_gpu_code_suits_the_common_gpus(box, name, gpu):
    box.add_driver("620.10")
    box.profile(python=stack(name))
    report = box.report("doctor", STANDIN_GPUS=gpu, STANDIN_CUDA=13050)
    assert report["devices"][0]["compute_capability"] == f"{gpu // 10}.{gpu % 10}"
    # The rest is about the stand-in, which lacks most of the driver's functions.
    signs = ("unsupported-gpu", "code unit", "GPU code")
    findings = [each for each in report["findings"] if any(sign in str(each) for sign in signs)]
    if (name, gpu) == ("vision-2.0", 90):
        # This build really has nothing for Hopper, and says so itself.
        flags = "import torch; print(torch._C._cuda_getArchFlags())"
        built_for = box.bare(stack(name) / "bin/python", "-c", flags).stdout.split()
        assert built_for[-1] == "sm_86" and not any("compute" in each for each in built_for)
        assert [(each["code"], each["package"]) for each in findings] == [
            ("unsupported-gpu", "torch")
        ]
    else:
        assert findings == []


@pytest.fixture
def copy(name):
    with copy_of(stack(name)) as prefix:
        yield prefix


@pytest.mark.parametrize(
    ("name", "wheel"),
    [
        ("vision-2.0", "nvidia-cudnn-cu11==8.5.0.96"),
        ("vision-2.6", "nvidia-cudnn-cu12==9.1.0.70"),
        ("vision-2.14", "nvidia-cudnn-cu13==9.24.0.43"),
        ("vision-2.14", "nvidia-nccl-cu13==2.30.7"),
    ],
)
def test_a_missing_wheel_gives_one_finding_whose_fix_works(box, copy, wheel):
    """Whether or not the machine has a library of that name, which would load in its place."""
    command = (copy / "bin/python", "-c", VISION)
    uv("pip", "uninstall", "-q", "-p", copy, wheel.split("=")[0])
    program = give_uv(box)

    [finding] = box.check("--", *command)["findings"]
    [action] = finding["actions"]
    assert (finding["severity"], finding["package"]) == ("error", "torch")
    assert action["argv"] == [program, "pip", "install", "--python", str(command[0]), wheel]

    apply_fix(finding)
    assert box.succeed("run", "--gpu", "optional", "--", *command).stderr == ""


@pytest.mark.parametrize("name", ["vision-2.0", "vision-2.6", "vision-2.14", "vision-2.16"])
@pytest.mark.parametrize("removed", ["nvidia_*", "nvidia_cusparse*"])
def test_one_fix_brings_back_several_wheels(box, copy, removed):
    command = (copy / "bin/python", "-c", VISION)
    wheels = [record.name.split("-")[0] for record in copy.glob(f"lib/*/site-packages/{removed}")]
    uv("pip", "uninstall", "-q", "-p", copy, *wheels)
    assert box.bare(*command).returncode != 0
    give_uv(box)

    finding, *others = box.check("--", *command)["findings"]
    assert finding["severity"] == "error" and len(finding["actions"]) == 1
    # A wheel that is required and never loaded, as NVTX is, gets only a note.
    assert {(each["severity"], each["code"]) for each in others} <= {("note", "package-conflict")}
    assert all("nvidia-nvtx" in each["message"] for each in others), others
    apply_fix(finding)
    assert box.succeed("run", "--gpu", "optional", "--", *command).stderr == ""
