"""`fix`, `init` and `install` choose the build that suits the GPU and the driver."""

import functools

import pytest
import tomli

from support import cuda, elf, python
from support.faults import TORCH, VISION, on_gpu, program_for
from support.shop import Customer, publish, served, set_requirements, shop

V100 = (70, "535.104.05", 12020)
GTX_1080 = (61, "550.54.15", 12040)


@pytest.fixture
def customer(box):
    customer = Customer(box)
    customer.install("torch==2.16.0", "torchvision==0.29.2")
    return customer


def torch_of(customer):
    packages = customer.packages()
    return packages["torch"], packages["torchvision"]


def keys_of(box, name="p"):
    return tomli.loads((box.project / "cuenv.toml").read_text())["profiles"][name]


@pytest.mark.parametrize(
    "machine, wanted", [(V100, ("2.10.0", "0.25.0")), (GTX_1080, ("2.7.1", "0.22.1"))]
)
def test_from_pypi_an_old_gpu_gets_the_last_release_for_it(box, customer, machine, wanted):
    customer.use_gpu(*machine)
    assert box.cuenv("run", "--", *VISION).returncode == 125
    report = customer.fix("--from", "pypi", "--", *VISION)
    assert report["fixed"] and report["computed"] and torch_of(customer) == wanted
    assert "nvidia-cudnn-cu13" not in customer.packages()
    box.succeed("run", "--", *VISION)


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_pytorchs_own_index_has_a_later_release_for_it(box, installer):
    customer = Customer(box, installer)
    customer.install("torch==2.16.0", "torchvision==0.29.2")
    customer.use_gpu(*V100)
    asked = []
    with served(shop(), lambda request: asked.append(request.path)) as address:
        box.env.update(CUENV_TORCH_INDEX=f"{address}/whl/", PIP_INDEX_URL=f"{address}/pypi")
        assert customer.fix("--", *VISION)["fixed"]
    assert torch_of(customer) == ("2.14.1+cu126", "0.29.2+cu126")
    assert {"/whl/cu126/torch/", "/pypi/nvidia-cublas-cu12/"} <= set(asked)
    box.succeed("run", "--", *VISION)


def test_an_index_that_does_not_answer_leaves_all_as_it_was(box, customer):
    customer.use_gpu(*V100)
    result = box.cuenv("fix", "--yes", "--", *VISION, CUENV_TORCH_INDEX=box.root / "nowhere")
    assert result.returncode == 1 and "--from pypi" in result.stderr
    assert torch_of(customer) == ("2.16.0", "0.29.2") and "--undo" not in result.stderr


@pytest.mark.parametrize(
    "version, machine, wanted",
    [
        ("2.14.1", (90, "570.86.10", 12080), "torch==2.14.1+cu126"),
        ("2.7.1", (86, "470.82.01", 11040), "torch==2.7.1+cu118"),
        ("2.7.1", (120, "580.95.05", 13000), "torch==2.7.1+cu128"),
        ("2.16.0", (37, "470.82.01", 11040), "torch==2.7.1+cu118"),
    ],
)
def test_the_version_is_kept_where_a_build_of_it_fits(box, venv, version, machine, wanted):
    release = "12.6" if version == "2.7.1" else "13.0"
    code = cuda.fatbin_code("sm_75 sm_80 sm_86 sm_90")
    python.torch(venv, cuda.wheels(venv.site, f"{release}.77"), release, code=code, version=version)
    box.add_driver(machine[1])
    box.env.update(STANDIN_GPUS=machine[0], STANDIN_CUDA=machine[2])
    refusal = box.cuenv("run", "--", venv.python, "-c", "import torch").stderr
    index = "/whl/" + wanted.split("+")[1]
    assert f"{index} {wanted}`" in refusal


def test_the_pin_and_the_lock_move_with_the_build(box, customer):
    box.write("cuenv.toml", '[profiles.p]\ncuda = "13" # ours\ncudnn = ">=9.28,<10"\n')
    box.succeed("lock")
    customer.use_gpu(*V100)
    assert customer.fix("--from", "pypi", "--", *VISION)["fixed"]
    text = (box.project / "cuenv.toml").read_text()
    assert text == '[profiles.p]\ncuda = "12" # ours\ncudnn = ">=9.10,<9.11"\n'
    box.succeed("lock", "--check")


def test_a_requirement_that_will_break_is_named(box, customer):
    customer.install("server")
    customer.use_gpu(*V100)
    plan = box.cuenv("fix", "--from", "pypi", "--", *VISION).stdout
    assert "server requires torch==2.16.0, and will have 2.10.0" in plan
    refusal = box.cuenv("run", "--", *VISION).stderr
    assert "leaves server without the torch==2.16.0 that it requires" in refusal


def test_what_a_replaced_bundle_required_is_not_said_to_break(box):
    customer = Customer(box)
    box.env["PIP_FIND_LINKS"] = folder = box.root / "bundles"

    def make_bundle(venv, version):
        venv.install("cuda-toolkit", version=version)
        wheel = f"nvidia-nvjitlink-cu12=={version}; extra == 'nvjitlink'"
        set_requirements(venv, "cuda-toolkit", [wheel])

    for version in ("12.1.105", "12.6.77"):
        publish(folder, functools.partial(make_bundle, version=version))
    customer.install("torch==2.7.1")
    customer.install(f"--find-links={folder}", "cuda-toolkit[nvjitlink]==12.1.105")
    set_requirements(customer.venv, "torch", ["cuda-toolkit[nvjitlink]==12.6.77"])
    report = customer.fix("--", *TORCH)
    assert report["fixed"] and customer.packages()["cuda-toolkit"] == "12.6.77", report
    assert [plan["breaks"] for plan in report["plans"]] == [[]]


def test_the_administrator_gets_one_sentence_beside_the_way_round(box, customer):
    customer.use_gpu(86, "535.104.05", 12020)
    report = box.report("fix", "--from", "pypi", "--", *TORCH)
    [sentence] = report["for_administrator"]
    assert "535.104.05" in sentence and sentence.endswith("install NVIDIA driver 580 or later.")
    assert "torch==2.10.0" in report["plans"][0]["actions"][-1]["argv"]
    assert sentence in box.cuenv("fix", "--from", "pypi", "--", *TORCH).stdout


def test_a_warning_about_the_driver_does_not_move_a_build_that_runs(box):
    customer = Customer(box)
    customer.install("torch==2.10.0")
    lib = customer.site / "torch/lib"
    core = elf.library(lib / "libtorch_cpu.so", runpath="$ORIGIN")
    elf.library(lib / "libcaffe2_nvrtc.so", calls=["cuNewerThanTheDriver"])
    python.extension(
        customer.site / "torch/_C.abi3.so",
        needs=[core, lib / "libtorch_cuda.so"],
        rpath="$ORIGIN/lib",
    )
    customer.use_gpu(*V100)
    report = customer.fix("--", *TORCH)
    assert (
        "cuNewerThanTheDriver" in report.finding("driver-too-old")["message"]
        and report["plans"] == []
    )


def test_where_no_build_fits_nothing_is_changed(box, customer):
    customer.use_gpu(30, "418.87.01", 10010)
    report = customer.fix("--", *TORCH)
    assert not report["ok"] and report["plans"] == [] and report["for_administrator"]


def test_cupy_becomes_the_same_release_for_the_cuda_of_the_driver(box):
    customer = Customer(box)
    parts = "cuda-runtime cuda-nvrtc cublas curand cusparse cusolver cufft nvjitlink".split()
    customer.install("cupy-cuda13x", *(f"nvidia-{part}-cu12==12.9.79" for part in parts))
    customer.use_gpu(86, "575.57.08", 12090)
    assert customer.fix("--", *on_gpu("cupy"))["fixed"]
    assert customer.packages()["cupy-cuda12x"] == "13.6.0"
    assert "cupy-cuda13x" not in customer.packages()
    box.succeed("run", "--", *on_gpu("cupy"))


def test_two_pins_do_not_advise_each_other(box, venv):
    python.torch(venv, cuda.wheels(venv.site), version="2.8.0")
    python.tensorflow(venv, "2.13.1")
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "11.8.89", "8.9.7")
    for pin in ("11", "12"):
        box.profile(cuda=pin, requires=["torch>=2.8", "tensorflow<2.14"])
        report = box.check("--", venv.python, "-c", "import torch, tensorflow")
        finding = report.finding("framework-mismatch")
        assert finding["needs"] == ["project"] and "a profile of its own" in finding["fix"]


def test_a_program_for_two_cudas_is_not_sent_from_one_pin_to_the_other(box):
    kits = [cuda.toolkit(box.root / each, each) for each in ("11.8.89", "12.4.127")]
    box.env.update(CUDA_HOME=kits[0], CUDA_PATH=kits[1])
    needs = [kits[0] / "lib64/libcublas.so.11", kits[1] / "lib64/libcudart.so.12"]
    app = cuda.library(box.project / "libapp.so", needs=needs)
    for pin in ("11", "12"):
        box.profile(cuda=pin)
        assert box.check("--", app).finding("missing-library")["needs"] == ["build"]


@pytest.mark.parametrize("keys", [{}, dict(cuda="12"), dict(cuda="7.5")])
def test_a_cuda_that_no_source_has_is_not_advised(box, keys):
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "12.4.127")
    old = cuda.library(box.root / "gone/libcudart.so.7.5")
    app = cuda.library(box.project / "libapp.so", needs=[old])
    box.profile(**keys)
    errors = [each for each in box.check("--", app)["findings"] if each["severity"] == "error"]
    assert errors and all(each["actions"][0]["kind"] == "manual" for each in errors)


@pytest.mark.parametrize("capability, newest", [(70, "9.10.2"), (61, "9.10.2"), (86, "9.20.0")])
def test_install_fetches_a_cudnn_that_runs_on_the_gpu(box, capability, newest):
    customer = Customer(box)
    customer.use_gpu(capability, "550.54.15", 12040)
    box.profile(cuda="12.4", cudnn="9")
    assert f"cudnn-{newest}" in box.succeed("install").stdout
    box.succeed("run", "--", *program_for(box, "12.4.127", "cublas"))


def test_install_takes_a_cuda_that_runs_on_the_gpu_or_says_that_the_pin_does_not(box):
    Customer(box).use_gpu(70, "580.95.05", 13000)
    box.profile(cuda=">=12", cuda_prefer="12.9", cudnn="8")
    assert "runtime-cu12==12.9" in box.succeed("install", "--dry-run").stdout
    box.profile(cuda="12.4", cudnn=">=9.12")
    assert "does not run on GPU 0" in box.succeed("install", "--dry-run").stderr


def test_init_pins_the_build_that_fix_then_moves_to(box, customer):
    customer.use_gpu(*V100)
    assert "next: `cuenv fix`" in box.succeed("init").stdout
    assert keys_of(box, "main")["cuda"] == "12"
    assert customer.fix()["fixed"] and torch_of(customer)[0] == "2.14.1+cu126"
    box.succeed("run", "--", *VISION)


def test_init_keeps_cudnn_to_what_runs_on_the_gpu(box):
    customer = Customer(box)
    customer.install("tensorflow")
    customer.use_gpu(*V100)
    assert "next: `cuenv install`" in box.succeed("init").stdout
    assert keys_of(box, "main")["cudnn"] == ">=9.3,<9.11"
