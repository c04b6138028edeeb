"""GPU packages that were drawn by a seed, each damaged in four ways and judged by its import.

The population is the 224 of PyPI's 15000 most downloaded packages whose name or summary has one of
the words GPU, CUDA, PyTorch, torch, JAX, CuPy, Triton or TensorRT, that are not named `nvidia-*`,
and that no test or catalog file named. It was sorted, and shuffled by `random.Random(20270104)`.
"""

import contextlib
import json
import random
import tempfile
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .hidden import WithoutToolkit
from .repairs import equip_for, move_into_conda
from .stacks import copy_of, stack

TORCH, JAX = "torch", "jax[cuda12]"

# In the order of the draw, each with its module and the framework that its users have.
DRAWN = {
    "cache-dit": ("cache_dit", TORCH),
    "theano": ("theano", None),
    "librmm-cu12": ("librmm", None),
    "torchsr": ("torchsr", TORCH),
    "torchviz": ("torchviz", TORCH),
    "pytorch-crf": ("torchcrf", TORCH),
    "theano-pymc": ("theano", None),
    "kmeans-pytorch": ("kmeans_pytorch", TORCH),
    "gymnax": ("gymnax", JAX),
    "klujax": ("klujax", JAX),
    "chex": ("chex", JAX),
    "decord2": ("decord", None),
    "liger-kernel": ("liger_kernel.transformers", TORCH),
    "jax-datetime": ("jax_datetime", JAX),
    "tensorrt-cu12-libs": ("tensorrt_libs", None),
    "jax-md": ("jax_md", JAX),
    "pytensor": ("pytensor", None),
    "jmp": ("jmp", JAX),
    "kornia": ("kornia", TORCH),
    "opacus": ("opacus", TORCH),
    "triton-windows": ("triton", None),
    "brax": ("brax", JAX),
    "libcuvs-cu12": ("libcuvs", None),
    "pytorch-fid": ("pytorch_fid.fid_score", TORCH),
    "alias-free-torch": ("alias_free_torch", TORCH),
    "rotary-embedding-torch": ("rotary_embedding_torch", TORCH),
    "torchsde": ("torchsde", TORCH),
    "dsalt": ("dsalt", TORCH),
    "loralib": ("loralib", TORCH),
    "cuequivariance-ops-cu12": ("cuequivariance_ops", None),
    "torchrl": ("torchrl", TORCH),
    "bert-score": ("bert_score", TORCH),
    "pynvvideocodec": ("PyNvVideoCodec", None),
}


@dataclass(frozen=True)
class Outcome:
    package: str
    damage: str
    works: bool  # the real import does
    imported: bool | None  # by `check --imports`, which does not say if it takes a driver
    is_passed: bool  # by `check --imports`
    is_passed_by_files: bool  # by a plain `check`
    is_passed_by_uv: bool
    is_called_fixed: bool = False
    works_after_fix: bool = False
    remarks: str = ""


def requirements_in(prefix):
    """Each installed distribution, with the names of the installed ones that it requires."""
    found = distributions(path=[str(each) for each in prefix.glob("lib/python3.11/site-packages")])
    declared = {canonicalize_name(each.name): each.requires or [] for each in found}
    return {
        name: sorted(
            {
                canonicalize_name(each.name)
                for each in map(Requirement, lines)
                if not each.marker or each.marker.evaluate({"extra": ""})
            }
            & declared.keys()
        )
        for name, lines in declared.items()
    }


def damages(package, prefix):
    """The command for each, with `prefix` as the package's users would have it."""
    framework, chance = DRAWN[package][1], random.Random(package)
    required = requirements_in(prefix)
    is_numpy_1 = any(prefix.glob("lib/python3.11/site-packages/numpy-1.*"))
    numpy = "numpy>=2" if is_numpy_1 else chance.choice(["numpy==1.23.5", "numpy==1.26.4"])
    older = (
        f"{JAX}==0.4.34" if framework == JAX else chance.choice(["torch==2.2.2", "torch==2.6.0"])
    )
    lost = required[package] or required.get((framework or "").split("[")[0]) or ["numpy"]
    for_cpu = "jax jaxlib=*=cpu*" if framework == JAX else "pytorch-cpu"
    return [
        f"uv pip install {numpy}",
        f"uv pip install {older}",
        f"uv pip uninstall {chance.choice(lost)}",
        f"micromamba install -y --override-channels -c conda-forge {for_cpu}",
    ]


@contextlib.contextmanager
def sandbox_with(original, is_conda=False):
    with copy_of(original) as prefix, tempfile.TemporaryDirectory() as root:
        if is_conda:
            move_into_conda(prefix)
        box = WithoutToolkit(Path(root))
        equip_for(box, prefix)
        yield box, prefix


def judge(box, package, damage):
    command = ("python", box.write("job.py", f"import {DRAWN[package][0]}\n").name)
    really = box.bare(*command)
    report = box.check("--imports", "--", *command)
    verdicts = (
        really.returncode == 0,
        report["imported"],
        report["ok"],
        box.check("--", *command)["ok"],
        box.bare("uv", "pip", "check").returncode == 0,
    )
    errors = [each["message"] for each in report["findings"] if each["severity"] == "error"]
    remarks = f"really: {really.stderr[-400:]}\ncuenv: {errors}"
    if really.returncode == 0:
        return Outcome(package, damage, *verdicts, remarks=remarks)
    result = box.cuenv("fix", "--yes", "--json", "--", *command)
    outcome = json.loads(result.stdout)
    is_called_fixed = outcome["fixed"] or bool(outcome["ok"] and outcome["imported"])
    works = any(
        each.returncode == 0
        for each in (box.bare(*command), box.cuenv("run", "--gpu", "off", "--", *command))
    )
    remarks += f"\nfix: {result.stderr[-3000:]}"
    return Outcome(package, damage, *verdicts, is_called_fixed, works, remarks)


def outcomes_of(package):
    """That of a fresh install and, if that works, of each damage. Nothing if it cannot be had."""
    with sandbox_with(stack("bare-3.11")) as (box, healthy):
        wanted = filter(None, [package, DRAWN[package][1], "numpy"])
        if box.bare("uv", "pip", "install", *wanted).returncode != 0:
            return
        yield (fresh := judge(box, package, "none"))
        for damage in damages(package, healthy) if fresh.works else []:
            with sandbox_with(healthy, is_conda=damage.startswith("micromamba")) as (other, _):
                if "pytorch-cpu" in damage:  # micromamba will not write over a wheel's folders
                    other.bare("uv", "pip", "uninstall", "torch")
                result = other.bare(*damage.split())
                assert result.returncode == 0, result.stderr
                yield judge(other, package, damage)
