"""Ways to damage a healthy environment, enumerated by rule, and their trial by real execution.

Each NVIDIA package is removed. Each GPU package loses its largest native file and its smallest
library, and keeps its metadata. Each package in `OTHER_RELEASES` is swapped for each release there.
"""

import contextlib
import csv
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from . import jobs
from .jobs import JOBS, Job
from .stacks import copy_of, release, uv

# The large environments also hold GPU packages that their job does not use.
TORCH = jobs.TORCH + jobs.CUDNN_PARTS
ENVIRONMENTS = {
    "torch-2.6": Job(
        "extensions-2.6",
        TORCH + jobs.TORCHVISION + jobs.TORCHAUDIO + jobs.XFORMERS + jobs.BITSANDBYTES,
    ),
    "torch-2.14": Job("training", TORCH + jobs.BITSANDBYTES + jobs.TRITON),
    "transformer-engine": Job("transformer-engine-core", TORCH + jobs.TRANSFORMER_ENGINE),
    "rapids": Job("rapids", jobs.CUDF + jobs.CUML + jobs.CUPY_KERNEL + jobs.NUMBA_CUDA),
    **{
        name: JOBS[name]
        for name in (
            "jax cupy cupy-13 onnxruntime ctranslate2 numba-cuda cuda-python faiss xgboost "
            "tensorrt paddle warp llama.cpp"
        ).split()
    },
}

NVIDIA_PACKAGE = re.compile(r"nvidia|cuda|cudnn|libcu(?!rl)|lib.*-cu\d\d$")
GPU_PACKAGE = re.compile(
    r"torch|triton|xformers|bitsandbytes|ctranslate2|xgboost|warp|llama|.*-(cu\d\d|cuda|gpu)"
)

# Of NVIDIA's libraries there is an early release for each of CUDA 12 and 13, so that every
# environment gets both an older release of its own major and one of the other.
OTHER_RELEASES = [
    *("nvidia-cuda-runtime-cu12==12.1.105", "nvidia-cuda-runtime==13.0.96"),
    *("nvidia-cuda-nvrtc-cu12==12.1.105", "nvidia-cuda-nvrtc==13.0.88"),
    *("nvidia-nvjitlink-cu12==12.1.105", "nvidia-nvjitlink==13.0.88"),
    *("nvidia-cublas-cu12==12.1.3.1", "nvidia-cublas==13.1.1.3"),
    *("nvidia-cudnn-cu12==8.9.2.26", "nvidia-cudnn-cu12==9.1.0.70", "nvidia-cudnn-cu13==9.24.0.43"),
    *("nvidia-nccl-cu12==2.19.3", "nvidia-nccl-cu13==2.30.7"),
    *("torch==2.6.0", "torch==2.14.0", "torch==2.16.0"),
    *("torchvision==0.20.1", "torchvision==0.24.1", "torchvision==0.29.2"),
    *("torchaudio==2.5.1", "torchaudio==2.7.1", "torchaudio==2.11.1"),
    *("xformers==0.0.28.post3", "xformers==0.0.30"),
    *("bitsandbytes==0.47.0", "bitsandbytes==0.50.2"),
    *("cupy-cuda12x==14.3.0", "cupy-cuda13x==14.2.0"),
    *("cuda-bindings==12.9.11", "cuda-bindings==13.5.1"),
    "jax-cuda13-pjrt==0.10.2",
    "jax-cuda13-plugin==0.10.2",
    "onnxruntime-gpu==1.23.2",
    "transformer-engine-cu12==2.21.0",
    "faiss-gpu-cu11==1.14.1.post1",
]


# These take only a part of a package's GPU support, which a job may never use and which its script
# does not show it to use. So cuenv warns of them, and starts the job.
PARTIAL_LOSSES = {
    # ONNX Runtime runs the operators that need cuDNN on the CPU.
    "onnxruntime": {
        "remove nvidia-cudnn-cu13",
        "delete libcudnn_engines_precompiled.so.9 of nvidia-cudnn-cu13",
        "delete libcudnn.so.9 of nvidia-cudnn-cu13",
        "swap nvidia-cudnn-cu13 for nvidia-cudnn-cu12==8.9.2.26",
    },
}


def family(name):
    """A package's name without the CUDA that it is for."""
    return re.sub(r"-cu(da)?\d\dx?\b", "", name)


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    prefix: Path
    files: list

    def libraries_to_delete(self):
        native = [path for path in self.files if re.search(r"\.so(\.\d+)*$", path.name)]
        native = [path for path in native if path.is_file() and not path.is_symlink()]
        native.sort(key=lambda path: (path.stat().st_size, path))
        libraries = [path for path in native if path.name.startswith("lib")]
        return list(dict.fromkeys(native[-1:] + libraries[:1]))


def packages(prefix):
    """The wheels and conda packages of a prefix. The files of each include its metadata."""
    for record in sorted(prefix.glob("lib/python*/site-packages/*.dist-info/RECORD")):
        if record.parents[2].is_symlink():  # conda links `python3.1` to the real directory
            continue
        name, version = record.parent.stem.split("-")
        rows = csv.reader(record.read_text().splitlines())
        files = [Path(os.path.normpath(record.parents[1] / row[0])) for row in rows]
        yield Package(canonicalize_name(name), version, prefix, files)
    for record in sorted(prefix.glob("conda-meta/*.json")):
        fields = json.loads(record.read_text())
        files = [record, *(prefix / name for name in fields["files"])]
        yield Package(fields["name"], fields["version"], prefix, files)


@dataclass(frozen=True)
class Mutation:
    name: str
    prefix: Path
    removed: list
    installed: str | None = None

    @contextlib.contextmanager
    def applied(self):
        """Only names change, so the stack that the prefix is a copy of stays as it is."""
        added = {}
        if self.installed:
            [donor] = packages(release(self.installed))
            added = {self.prefix / path.relative_to(donor.prefix): path for path in donor.files}
        attic = Path(tempfile.mkdtemp(dir=self.prefix.parent))
        moved = [path for path in {*self.removed, *added} if os.path.lexists(path)]
        for number, path in enumerate(moved):
            path.rename(attic / str(number))
        prune(moved)
        for path, source in added.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(source, path)
        try:
            yield
        finally:
            for path in added:
                path.unlink()
            prune(added)
            for number, path in enumerate(moved):
                path.parent.mkdir(parents=True, exist_ok=True)
                (attic / str(number)).rename(path)
            attic.rmdir()


def prune(files):
    """Removes the directories that these files left empty, which Python would still import."""
    for directory in {path.parent for path in files}:
        with contextlib.suppress(OSError):
            os.removedirs(directory)


def mutations_of(package):
    if NVIDIA_PACKAGE.match(package.name):
        yield Mutation(f"remove {package.name}", package.prefix, package.files)
    if NVIDIA_PACKAGE.match(package.name) or GPU_PACKAGE.match(package.name):
        for path in package.libraries_to_delete():
            yield Mutation(f"delete {path.name} of {package.name}", package.prefix, [path])
    for other in OTHER_RELEASES:
        same_family = family(other.split("==")[0]) == family(package.name)
        if same_family and other != f"{package.name}=={package.version}":
            yield Mutation(f"swap {package.name} for {other}", package.prefix, package.files, other)


def mutations_in(prefixes):
    found = [package for prefix in prefixes for package in packages(prefix)]
    return [mutation for package in found for mutation in mutations_of(package)]


class Subject:
    """A copy of a job's environment, and the three that are asked about its present state."""

    def __init__(self, box, job, prefixes):
        self.box = box
        self.prefixes = prefixes
        self.has_wheels = not job.program
        self.command = job.prepare(box, prefixes)
        # Byte code is kept apart, since it would keep a removed package's directories alive.
        box.env["PYTHONPYCACHEPREFIX"] = box.root / "bytecode"
        # A toolchain that is installed has to outlast each job's home.
        box.env["XDG_DATA_HOME"] = box.root / "data"
        for prefix in prefixes:
            for directory in list(prefix.rglob("__pycache__")):
                shutil.rmtree(directory)

    def mutations(self):
        return mutations_in(self.prefixes)

    def failure(self, *, under_cuenv=False):
        """The job's last words if it fails. A new home keeps it from using compiled kernels."""
        with tempfile.TemporaryDirectory(dir=self.box.root) as home:
            if under_cuenv:
                arguments = ("run", "--gpu", "optional", "--", *self.command)
                result = self.box.cuenv(*arguments, HOME=home)
            else:
                result = self.box.bare(*self.command, HOME=home)
        if result.returncode == 0:
            return None
        lines = result.stderr.strip().splitlines() or [f"exit status {result.returncode}"]
        return next((line for line in reversed(lines) if re.match(r"\S+Error\b", line)), lines[-1])

    def findings(self):
        return self.box.check("--", *self.command)["findings"]

    def uv_complaints(self):
        if not self.has_wheels:
            return set()
        result = uv("pip", "check", "-p", self.prefixes[0], check=False, capture_output=True)
        complaints = set(re.findall(r"^The package .*", result.stderr.decode(), re.MULTILINE))
        assert bool(complaints) == (result.returncode != 0), result.stderr
        return complaints


@contextlib.contextmanager
def subject_of(box, job):
    with contextlib.ExitStack() as copies:
        yield Subject(box, job, [copies.enter_context(copy_of(each)) for each in job.prefixes()])


@dataclass(frozen=True)
class Outcome:
    mutation: str
    failure: str | None
    uv_refuses: bool
    findings: list
    refused: bool
    prevented: bool

    @property
    def missed(self):
        return bool(self.failure) and not self.refused and not self.prevented

    @property
    def only_warned(self):
        return self.missed and any(each["severity"] == "warning" for each in self.findings)

    @property
    def false_alarm(self):
        return self.refused and not self.failure

    def __str__(self):
        return "\n    ".join(
            [
                f"{'MISS' if self.missed else 'FALSE ALARM' if self.false_alarm else 'right'}: "
                + self.mutation,
                f"job: {self.failure or 'works'}",
                *("{severity}[{code}]: {message}".format(**each) for each in self.findings),
            ]
        )


def judge(subject, mutation, failure, uv_refuses):
    """Holds cuenv's verdict on the mutation, which is in force, against the job's `failure`."""
    findings = subject.findings()
    refused = any(each["severity"] == "error" for each in findings)
    prevented = bool(failure) and not refused and not subject.failure(under_cuenv=True)
    return Outcome(mutation.name, failure, uv_refuses, findings, refused, prevented)


COLUMNS = {
    "Mutations": lambda each: True,
    "Broken": lambda each: each.failure,
    "cuenv refuses": lambda each: each.failure and each.refused,
    "cuenv prevents": lambda each: each.prevented,
    "cuenv only warns": lambda each: each.only_warned,
    "cuenv's false alarms": lambda each: each.false_alarm,
    "uv finds": lambda each: each.failure and each.uv_refuses,
    "uv's false alarms": lambda each: each.uv_refuses and not each.failure,
}


def summary(outcomes):
    """A Markdown table of the counts, from the outcomes of each environment."""
    rows = [["Environment", *COLUMNS]]
    for name, some in {**outcomes, "All": sum(outcomes.values(), [])}.items():
        counts = (sum(bool(counted(each)) for each in some) for counted in COLUMNS.values())
        rows.append([name, *map(str, counts)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
