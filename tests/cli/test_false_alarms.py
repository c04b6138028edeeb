"""Environments that look odd and work. Each really runs, and cuenv has nothing to say of it."""

import pytest

from support import cuda, elf, python

PRESENT = "_ZN3c105Error4whatEv"  # the miniature PyTorch defines this symbol
ABSENT = "_ZN3c105ErrorC2ESs"


@pytest.fixture
def torch(box, venv):
    box.add_driver()
    return python.torch(venv, cuda.wheels(venv.site), code=cuda.fatbin_code("sm_80 sm_90"))


def package(venv, name, modules, source):
    """A distribution that is built on PyTorch."""
    venv.write(f"{name}/__init__.py", f"import torch\n{source}")
    cuda.distribution(venv.site, name, "1.0", modules, ["torch"])


def assert_silent(box, venv, code, **variables):
    command = (venv.python, "-c", code)
    assert box.bare(*command).returncode == 0
    assert box.succeed("run", "--fresh", "--", *command, **variables).stderr == ""
    assert box.check("--", *command, **variables).codes() == set()


def vision(venv, torch, file, soname):
    """A package with a CUDA runtime of its own, which it asks for by the file's name."""
    stand_in = elf.library(venv.prefix / "linked" / file)
    copy = elf.library(venv.site / "vision.libs" / file, soname, code="int own_build;")
    if soname != file:
        (copy.parent / soname).unlink()
    module = python.extension(
        venv.site / "vision/image.so",
        needs=[stand_in, torch / "lib/libc10.so"],
        runpath="$ORIGIN/../vision.libs",
    )
    package(venv, "vision", [module, copy], "from . import image")
    return copy


@pytest.mark.parametrize("keys", [{}, dict(cuda="12.4"), dict(cuda="12.4", isolation="strict")])
@pytest.mark.parametrize(
    ("file", "soname"),
    [
        ("libcudart.3eda8113.so.12", "libcudart.so.12"),
        ("libcudart-d0da41ae.so.12", "libcudart-d0da41ae.so.12"),
        ("libcudart-d0da41ae-12345678.so.11.0", "libcudart.so.11.0"),
        ("libnvjpeg.02b6d700.so.12", "libnvjpeg.so.12"),
    ],
)
def test_a_private_copy_belongs_to_its_wheel(box, venv, torch, file, soname, keys):
    copy = vision(venv, torch, file, soname)
    box.profile(**keys)
    assert_silent(box, venv, "import vision")
    assert box.check("--", venv.python, "-c", "import vision").path(file) == copy


def test_a_private_copy_has_a_driver_floor(box, venv, torch):
    vision(venv, torch, "libcudart.3eda8113.so.13", "libcudart.so.13")
    assert_silent(box, venv, "import vision")
    box.add_driver("550.54.14", "older")
    finding = box.check("--", venv.python, "-c", "import vision").finding("driver-too-old")
    assert (finding["severity"], finding["package"]) == ("error", "vision")
    assert "libcudart.3eda8113.so.13" in finding["message"] and "580" in finding["message"]
    assert box.check("--", venv.python, "-c", "import torch")["ok"]


def test_a_private_copy_that_is_gone_is_its_wheels_to_restore(box, venv, torch):
    vision(venv, torch, "libcudart.3eda8113.so.12", "libcudart.so.12").unlink()
    command = (venv.python, "-c", "import vision")
    assert "libcudart.3eda8113.so.12" in box.bare(*command).stderr
    [action] = box.check("--", *command).finding("missing-library")["actions"]
    assert action["argv"][-3:] == ["--force-reinstall", "--no-deps", "vision==1.0"]


@pytest.mark.parametrize(
    ("builds", "chosen", "works"),
    [
        ({"addon_torch24": ABSENT, "addon_torch25": PRESENT, "addon_torch210": ABSENT}, 1, True),
        ({"v2_4/addon": ABSENT, "v2_5/addon": PRESENT, "v2_6/addon": ABSENT}, 1, True),
        ({"addon_pt2.5": PRESENT, "addon_pt2.6": ABSENT}, 0, True),
        ({"addon_pt25cu124": PRESENT, "addon_pt28cu128": ABSENT}, 0, True),
        ({"py311_pyt251/addon": PRESENT, "py311_pyt280/addon": ABSENT}, 0, True),
        ({"addon": "aoti_torch_abi_version"}, 0, False),
        ({"addon": "torch_library_impl"}, 0, False),
        ({"addon_torch23": ABSENT, "addon_torch24": ABSENT}, 1, False),
        ({"addon_torch24": PRESENT, "addon_torch25": ABSENT}, 1, False),
        ({"addon_fa2": ABSENT, "addon_fa3": PRESENT}, 0, False),
        ({"addon_fp16": ABSENT, "addon_fp32": PRESENT}, 0, False),
        ({"gemm_16": PRESENT, "gemm_32": ABSENT}, 1, False),
    ],
)
def test_of_a_modules_builds_one_has_to_load(box, venv, torch, builds, chosen, works):
    files = [
        elf.library(venv.site / f"addon/{name}.so", needs=[torch / "lib/libc10.so"], calls=[symbol])
        for name, symbol in builds.items()
    ]
    package(venv, "addon", files, f"import ctypes; ctypes.CDLL('{files[chosen]}')")
    if works:
        assert_silent(box, venv, "import addon")
        return
    command = (venv.python, "-c", "import addon")
    assert "undefined symbol" in box.bare(*command).stderr
    [finding] = box.check("--", *command)["findings"]
    assert (finding["code"], finding["severity"]) == ("missing-symbol", "error")


@pytest.mark.parametrize(
    ("gpu", "has_code"), [(80, True), (86, True), (89, True), (90, True), (75, False)]
)
def test_a_module_for_some_gpus_only_is_no_fault(box, venv, gpu, has_code):
    box.add_driver()
    torch = python.torch(venv, cuda.wheels(venv.site), code=cuda.fatbin_code("sm_75 sm_80 sm_90"))
    modules = [
        python.extension(
            venv.site / f"server/{name}.so",
            needs=[torch / "lib/libc10.so"],
            code=cuda.fatbin_code(*containers),
        )
        for name, containers in {
            "_attn_sm80": ["sm_80"],
            "_attn_sm90": ["sm_90a"] * 9,
            "_mla": ["sm_100f"],
        }.items()
    ]
    package(venv, "server", modules, "from . import _attn_sm80, _attn_sm90, _mla")
    if has_code:
        assert_silent(box, venv, "import server", STANDIN_GPUS=gpu)
    else:
        refused = box.cuenv("run", "--", venv.python, "-c", "import server", STANDIN_GPUS=gpu)
        assert refused.returncode == 125 and refused.stderr.count("[unsupported-gpu]") == 1


@pytest.mark.parametrize(
    "code",
    ["import torch", "import torch, onnxruntime", "import onnxruntime, trainer", "print(1)"],
)
def test_a_cpu_build_beside_a_gpu_framework_is_a_helper(box, venv, torch, code):
    python.onnxruntime_for_cpu(venv)
    venv.write("trainer.py", "import torch")
    assert_silent(box, venv, code)
    assert box.check("--", venv.python, "-c", code).codes("note") == {"cpu-only-build"}


def test_a_cpu_build_is_a_fault_where_it_is_meant_to_compute(box, venv, torch):
    python.onnxruntime_for_cpu(venv)
    command = (venv.python, "-c", "import onnxruntime")
    assert box.check("--", *command).codes("warning") == {"cpu-only-build"}
    box.profile(frameworks=["onnxruntime"])
    assert box.check("--", *command).codes("error") == {"cpu-only-build"}


@pytest.mark.parametrize(("release", "is_silent"), [("12.4.131", True), ("12.1.105", False)])
def test_a_toolkit_of_the_wheels_own_release_may_supply_what_they_lack(
    box, venv, release, is_silent
):
    """As in NVIDIA's images, where Numba takes libnvvm from /usr/local/cuda."""
    python.torch(venv, cuda.wheels(venv.site))
    nvvm = elf.library(cuda.toolkit(box.root / "kit", release) / "nvvm/lib64/libnvvm.so.4")
    module = elf.library(venv.site / "spore/_C.so", needs=[nvvm], rpath=nvvm.parent)
    venv.install("spore", "from . import _C", files=[module])
    command = ["--", venv.python, "-c", "import torch, spore"]
    assert box.check(*command).codes() == (set() if is_silent else {"foreign-library"})
    box.profile(cuda="12.4")
    assert "foreign-library" in box.check(*command).codes()
