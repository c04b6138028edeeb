"""Faults from public bug reports, rebuilt from the real packages. Each has a healthy twin."""

import contextlib
import signal
from dataclasses import dataclass

import pytest

from support.hidden import WithoutToolkit
from support.python import Job
from support.repairs import equip_for, tree_of
from support.sandbox import LD_CACHE
from support.stacks import copy_of, stack

TORCH_2_6, TORCH_2_16 = "extensions-2.6", "torch-cu13"
DECODER = "from torchcodec.decoders import VideoDecoder"


@contextlib.contextmanager
def environment(tmp_path, name, *packages):
    """A sandbox in which a copy of a stack is active, with these packages added."""
    with copy_of(stack(name)) as prefix:
        box = WithoutToolkit(tmp_path)
        box.prefix_of_python = prefix
        equip_for(box, prefix)
        if packages:
            pip(box, "install", *packages)
        yield box


def pip(box, *arguments):
    result = box.bare("uv", "pip", *arguments)
    assert result.returncode == 0, result.stderr


def job_of(box, code):
    box.write("job.py", code)
    return Job(box, "python", "job.py")


def errors_in(report):
    found = [each for each in report["findings"] if each["severity"] == "error"]
    return [(each["code"], each.get("package")) for each in found]


def assert_works(job):
    really = job.bare()
    assert really.returncode == 0, really.stderr
    for report in (job.check(), tried := job.check("--imports")):
        assert report["ok"], report["findings"]
    assert tried["imported"] is True


def assert_fails(job, symptom, error, shows_in_files=True):
    job.assert_fails(symptom)
    assert errors_in(job.check()) == [error] * shows_in_files
    tried = job.check("--imports")
    assert (errors_in(tried), tried["imported"]) == ([error], False), tried["findings"]


def assert_gets_fixed(job, *flags, needs_cuenv=False):
    report = job.box.report("fix", "--yes", *flags, "--", *job.command)
    assert report["fixed"] and report["imported"], (report["problem"], report["findings"])
    really = job.run("--gpu", "off") if needs_cuenv else job.bare()
    assert really.returncode == 0, really.stderr
    return report


@dataclass
class Case:
    stack: str
    healthy: str  # what is installed into it
    damage: str  # the arguments of `uv pip`
    code: str
    symptom: str
    error: tuple
    shows_in_files: bool = True


CASES = {
    "faiss": Case(
        "bare-3.10",
        "faiss-gpu==1.7.2 numpy<2",
        "install numpy>=2",
        "import faiss",
        "compiled using NumPy 1.x",
        ("package-conflict", "faiss-gpu"),
    ),
    "opencv": Case(
        "bare-3.11",
        "opencv-python-headless==4.9.0.80 numpy<2",
        "install numpy>=2",
        "import cv2",
        "compiled using NumPy 1.x",
        ("package-conflict", "opencv-python-headless"),
    ),
    "diffusers": Case(
        TORCH_2_6,
        "diffusers==0.27.2 transformers<4.46 huggingface_hub<0.26",
        "install --upgrade-package huggingface_hub huggingface_hub",
        "from diffusers import StableDiffusionPipeline",
        "cached_download",
        ("import-failed", "diffusers"),
        shows_in_files=False,
    ),
    "tensorflow": Case(
        "tf-new",
        "tensorflow==2.22.1",
        "install numpy==2.6.0",
        "import tensorflow",
        "_tf_api_names",
        ("import-failed", "tensorflow"),
        shows_in_files=False,
    ),
    "absent": Case(
        "bare-3.11",
        "diffusers",
        "uninstall diffusers",
        "import diffusers",
        "No module named 'diffusers'",
        ("missing-framework", None),
    ),
    "two-requirements": Case(
        TORCH_2_6,
        "",
        "uninstall typing-extensions nvidia-cusparse-cu12",
        "import torch",
        "typing_extensions",
        None,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_damage_is_found_and_mended(tmp_path, name):
    case = CASES[name]
    with environment(tmp_path, case.stack, *case.healthy.split()) as box:
        box.write("requirements.txt", "diffusers\n" * (name == "absent"))
        job = job_of(box, case.code)
        assert_works(job)
        pip(box, *case.damage.split())
        if case.error:
            assert_fails(job, case.symptom, case.error, case.shows_in_files)
        else:
            job.assert_fails(case.symptom)
        assert_gets_fixed(job)


def test_none_of_torchcodecs_builds_loads_without_ffmpeg(tmp_path):
    if "libavutil" in LD_CACHE:
        pytest.skip("this machine has FFmpeg")
    with environment(tmp_path, TORCH_2_6, "torchcodec==0.2.1") as box:
        job = job_of(box, DECODER)
        assert_fails(job, "Could not load libtorchcodec", ("missing-library", "torchcodec"))
        assert "FFmpeg" in job.check().finding("missing-library")["fix"]
        assert not box.report("fix", "--yes", "--", *job.command)["fixed"]
        box.env["LD_LIBRARY_PATH"] = stack("ffmpeg") / "lib"
        assert_works(job)


def test_opencv_for_a_desktop_on_a_server(tmp_path):
    with environment(tmp_path, TORCH_2_6, "opencv-python==4.10.0.84") as box:
        job = job_of(box, "import torch, cv2")
        if "libGL.so.1 " in LD_CACHE:
            assert_works(job)
            box.hide("libGL.so.1")
        assert_fails(job, "libGL.so.1", ("missing-library", "opencv-python"))
        assert_gets_fixed(job)
        assert_works(job)


def test_condas_scipy_after_pypis_pytorch(tmp_path):
    with environment(tmp_path, "conda-scipy", "torch==2.11.0") as box:
        assert_works(job_of(box, "import scipy.optimize, torch"))
        job = job_of(box, "import torch, scipy.optimize")
        if job.bare().returncode == 0:
            pytest.skip("this machine's libstdc++ is new enough for conda's SciPy")
        assert_fails(job, "libstdc++.so.6: version", ("missing-version", "scipy"))

        job.variables["LD_LIBRARY_PATH"] = box.prefix_of_python / "lib"
        assert_works(job)
        assert job.check().codes() == set()

        job.variables.clear()
        assert_gets_fixed(job, needs_cuenv=True)


def test_a_plug_in_of_another_jax(tmp_path):
    with environment(tmp_path, "bare-3.11", "jax[cuda12]==0.4.34") as box:
        job = job_of(box, "import jax\njax.numpy.array(0)")
        assert_works(job)
        pip(box, "install", "jax==0.4.28", "jaxlib==0.4.28")
        assert job.bare().returncode == -signal.SIGSEGV
        assert [code for code, _ in errors_in(job.check())] == ["package-conflict"]
        job.variables["JAX_PLATFORMS"] = "cpu"  # without which this release insists on a GPU
        assert_gets_fixed(job)
        del job.variables["JAX_PLATFORMS"]
        really = job.bare()
        assert really.returncode == 0 or "No visible GPU devices" in really.stderr


def test_xformers_without_its_kernels(tmp_path):
    code = "from xformers.ops import memory_efficient_attention"
    (tmp_path / "healthy").mkdir()
    with environment(tmp_path / "healthy", TORCH_2_6) as box:
        assert_works(job_of(box, code))
    with environment(tmp_path, TORCH_2_16, "xformers==0.0.36") as box:
        job = job_of(box, code)
        assert_fails(job, "ImportError", ("package-conflict", "xformers"))
        assert_gets_fixed(job)


def test_kernels_that_were_installed_without_their_requirements(tmp_path):
    with environment(tmp_path, TORCH_2_6, "--no-deps", "autoawq-kernels==0.0.6") as box:
        job = job_of(box, "import torch, awq_ext")
        assert_fails(job, "undefined symbol", ("missing-symbol", "autoawq-kernels"))
        assert_gets_fixed(job)
        assert_works(job)


def test_faster_whisper_beside_a_pytorch_for_cuda_13(tmp_path):
    with environment(tmp_path, TORCH_2_16, "faster-whisper==1.2.1") as box:
        # CTranslate2 opens cuBLAS by this name when a model first computes.
        job = job_of(box, "import torch, faster_whisper")
        opening = Job.of(
            box, "import torch, faster_whisper, ctypes; ctypes.CDLL('libcublas.so.12')"
        )
        opening.assert_fails("libcublas.so.12: cannot open")
        assert errors_in(job.check()) == [("missing-library", "ctranslate2")]
        [plan] = assert_gets_fixed(job)["plans"]
        assert "nvidia-cublas-cu12" in {each["name"] for each in plan["packages"]}
        assert opening.run("--gpu", "off").returncode == 0


def test_mxnet_gets_a_toolchain_with_nvtx(tmp_path):
    with environment(tmp_path, "bare-3.11", "mxnet-cu112==1.9.1", "numpy<1.24") as box:
        job = job_of(box, "import mxnet")
        job.variables["LD_LIBRARY_PATH"] = stack("compat") / "cuda-compat"  # a real libcuda
        box.profile(gpu="off")
        job.assert_fails("cannot open shared object file")
        assert not job.check()["ok"]
        assert_gets_fixed(job, needs_cuenv=True)


@pytest.mark.parametrize("build", ["cu118==2.3.6", "cu120==2.3.6", "cu126==2.3.8"])
def test_spconv_compiles_with_its_own_nvrtc(tmp_path, build):
    with environment(tmp_path, TORCH_2_6, f"spconv-{build}") as box:
        code = """import spconv.pytorch
from cumm import tensorview
print(tensorview.NVRTCProgram('__global__ void k() {}').ptx())"""
        job = job_of(box, code)
        assert ".entry" in job.bare().stdout
        assert_works(job)


@pytest.mark.parametrize("has_older_torchcodec", [True, False])
def test_an_older_pytorch_takes_torchcodec_along_or_is_put_back(tmp_path, has_older_torchcodec):
    with environment(tmp_path, TORCH_2_16, "torchcodec==1.0.0") as box:
        box.env["LD_LIBRARY_PATH"] = stack("ffmpeg") / "lib"
        if not has_older_torchcodec:
            box.env["UV_CONSTRAINT"] = box.write("limits.txt", "torchcodec==1.0.0")
        neighbour = Job.of(box, DECODER)
        assert neighbour.bare().returncode == 0
        before = tree_of([box.prefix_of_python])

        job = job_of(box, "import torch")
        flags = ("--yes", "--for", "V100@535", "--from", "pypi")
        report = box.report("fix", *flags, "--", *job.command)
        assert "torchcodec" in report["plans"][0]["built_on"]
        assert report["fixed"] == has_older_torchcodec, (report["problem"], report["findings"])
        assert neighbour.bare().returncode == 0
        if not has_older_torchcodec:
            changed = tree_of([box.prefix_of_python]) ^ before
            assert [each for each in changed if ".pyc " not in each] == []
