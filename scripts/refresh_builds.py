"""Rewrites catalog/builds.toml from the wheels on a package index.

    python scripts/refresh_builds.py --index-url URL

URL is the simple API of PyPI or of a mirror that serves ranges of files. A wheel is read in place,
a few members of it, so little is downloaded. Rows that the file already has are kept unless
--afresh is given, since a published wheel never changes.
"""

import argparse
import email
import io
import json
import re
import struct
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli
from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

OUTPUT = Path(__file__).resolve().parents[1] / "catalog/builds.toml"
MACHINES = ("x86_64", "aarch64")
OLD_MANYLINUX = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}

HEADER = """\
# The builds on PyPI that `cuenv fix` chooses among, oldest first. scripts/refresh_builds.py writes
# this file from the wheels themselves, so do not edit it. A table is named as its package is
# imported, and has a list for each processor.
#
#   wheel       the distribution, with the extras that bring NVIDIA's libraries
#   bare_wheel  what to ask for where those come from elsewhere, if not the distribution alone
#   version     its release
#   python      the oldest Python that has a wheel, and the newest unless any later one will do
#   glibc       the oldest that the wheels run on
#   cuda        each CUDA that it has a build for; absent if it holds no code for one
#   cudnn       the oldest cuDNN that it takes; pins_cudnn says that it takes no other
#   gpus, ptx   the compute capabilities that it has machine code for, and the lowest that it has
#               PTX for; absent if it compiles its kernels at run time
#   torch       the releases of PyTorch that it requires
"""

Row = dict[str, Any]


class RemoteFile(io.RawIOBase):
    """A file on a server, read by ranges."""

    def __init__(self, url: str, size: int) -> None:
        self.url, self.size, self.position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        end = min(self.position + len(buffer), self.size)
        if end <= self.position:
            return 0
        headers = {"Range": f"bytes={self.position}-{end - 1}"}
        with urllib.request.urlopen(urllib.request.Request(self.url, headers=headers)) as answer:
            if answer.status != 206:
                raise SystemExit(f"{self.url} is not served in ranges: use another index")
            content = answer.read()
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)


class Wheel:
    def __init__(self, url: str, size: int) -> None:
        self.archive = zipfile.ZipFile(io.BufferedReader(RemoteFile(url, size), 1 << 20))
        self.metadata = email.message_from_bytes(self.read(r"[^/]*\.dist-info/METADATA"))
        self.requirements = list(map(Requirement, self.metadata.get_all("Requires-Dist", [])))

    def names(self, pattern: str) -> list[str]:
        return [name for name in self.archive.namelist() if re.fullmatch(pattern, name)]

    def read(self, pattern: str) -> bytes:
        """The first member that matches; empty if none does."""
        names = self.names(pattern)
        return self.archive.read(names[0]) if names else b""

    def find(self, member: str, pattern: str) -> str:
        found = re.search(pattern, self.read(member).decode(errors="replace"))
        return found[1] if found else ""

    def with_extras(self, *wanted: str) -> str:
        offered = map(canonicalize_name, self.metadata.get_all("Provides-Extra", []))
        extras = sorted(set(wanted) & set(offered))
        name = canonicalize_name(self.metadata["Name"])
        return f"{name}[{','.join(extras)}]" if extras else name

    def cudnn(self) -> Row:
        for requirement in self.requirements:
            for clause in requirement.specifier if "cudnn-cu" in requirement.name else ():
                if clause.operator in ("==", ">=", "~="):
                    oldest = ".".join(clause.version.split(".")[:2])
                    return {"cudnn": oldest, "pins_cudnn": clause.operator == "=="}
        return {}

    def torch(self) -> Row:
        return next(
            ({"torch": str(each.specifier)} for each in self.requirements if each.name == "torch"),
            {},
        )


def dotted(number: int) -> str:
    return f"{number // 10}.{number % 10}"


def gpu_code(machine_code: set[int], ptx: set[int]) -> Row:
    if not machine_code | ptx:
        raise ValueError("the wheel does not say which GPUs it is built for")
    return {"gpus": list(map(dotted, sorted(machine_code))), "ptx": dotted(min(ptx)) if ptx else ""}


def numbers_after(prefix: str, text: str) -> set[int]:
    return set(map(int, re.findall(prefix + r"(\d+)", text)))


def images_in(library: bytes) -> Iterator[set[tuple[bool, int]]]:
    """For each fatbin container, whether each of its images is PTX, and its architecture."""
    for container in re.finditer(rb"\x50\xed\x55\xba\x01\x00\x10\x00", library):
        at = container.start() + 16
        end = at + struct.unpack_from("<Q", library, container.end())[0]
        images = set()
        while at < end:
            kind, _, header_size, size = struct.unpack_from("<HHIQ", library, at)
            images.add((kind == 1, struct.unpack_from("<I", library, at + 28)[0]))
            at += max(header_size + size, 1)
        yield images


def code_in(library: bytes) -> Row:
    """What most of a library's containers run on. Those for a single GPU are extras."""
    containers = [each for each in images_in(library) if len({n for _, n in each}) > 1]

    def serves(image: tuple[bool, int], wanted: tuple[bool, int]) -> bool:
        is_ptx, number = wanted
        is_of_its_family = is_ptx or image[1] // 10 == number // 10
        return image[0] == is_ptx and image[1] <= number and is_of_its_family

    usual = {
        wanted
        for wanted in set().union(*containers)
        if sum(any(serves(image, wanted) for image in each) for each in containers) * 2
        > len(containers)
    }
    return gpu_code({n for is_ptx, n in usual if not is_ptx}, {n for is_ptx, n in usual if is_ptx})


# Each reader gives what is particular to a package, or nothing for a wheel without CUDA.


def read_torch(wheel: Wheel) -> Row | None:
    cuda = wheel.find("torch/version.py", r"\ncuda\b.*= '([\d.]+)'")
    if not cuda:
        return None
    # This string is what torch.cuda.get_arch_list() returns.
    flags = wheel.find(r"torch/lib/libtorch_python\.so", r"((?:(?:sm|compute)_\d+\w? ?){2,})\0")
    code = gpu_code(numbers_after("sm_", flags), numbers_after("compute_", flags))
    return {"cuda": [cuda], **wheel.cudnn(), **code}


def read_domain_library(wheel: Wheel) -> Row | None:
    tag = wheel.find(r"torch\w+/version\.py", r"__version__ = .*\+cu(\d+)")
    # torchaudio 2.11.0 names no PyTorch, and is for that of its own number and later ones.
    torch = wheel.torch() or {"torch": ">=" + wheel.metadata["Version"]}
    return {"cuda": [dotted(int(tag))], **torch} if tag else None


def read_xformers(wheel: Wheel) -> Row | None:
    tag = wheel.find(r"xformers/cpp_lib\.json", r'"cuda": (\d+)')
    cuda = [f"{int(tag) // 100}.{int(tag) % 100}"] if tag else []
    return {"cuda": cuda, **wheel.torch()}


def read_bitsandbytes(wheel: Wheel) -> Row | None:
    tags = numbers_after("_cuda", " ".join(wheel.names(r"bitsandbytes/lib.*_cuda\d+\.so")))
    return {"cuda": list(map(dotted, sorted(tags))), **wheel.torch()} if tags else None


def read_jax_plugin(wheel: Wheel) -> Row | None:
    [major] = numbers_after("cuda", wheel.metadata["Name"])
    wheels = {"wheel": f"jax[cuda{major}]", "bare_wheel": f"jax[cuda{major}-local]"}
    return {**wheels, "cuda": [str(major)], **wheel.cudnn()}


def read_tensorflow(wheel: Wheel) -> Row | None:
    facts = wheel.read(r"tensorflow/python/platform/build_info\.py").decode()
    if "('is_cuda_build', True)" not in facts:
        return None
    row = {"wheel": wheel.with_extras("and-cuda"), **wheel.cudnn()}
    if cuda := re.search(r"'cuda_version', '(\d+\.\d+)", facts):
        # TensorFlow's compute_90 stands for both the machine code and the PTX.
        code = gpu_code(numbers_after("'(?:sm|compute)_", facts), numbers_after("'compute_", facts))
        return {**row, "cuda": [cuda[1]], **code}
    [major] = numbers_after("cudnn-cu", " ".join(each.name for each in wheel.requirements))
    kernels = wheel.read(r"tensorflow/libtensorflow_cc\.so\.2")
    return {**row, "cuda": [str(major)], **code_in(kernels)}


def read_cupy(wheel: Wheel) -> Row | None:
    [major] = numbers_after("cuda", wheel.metadata["Name"])
    return {"wheel": wheel.with_extras("ctk"), "cuda": [str(major)]}


def read_onnxruntime(wheel: Wheel) -> Row | None:
    provider = wheel.read(r".*/libonnxruntime_providers_cuda\.so")
    runtime = re.search(rb"\0libcudart\.so\.(\d+)", provider)
    if not runtime:
        return None
    stated = wheel.find(r".*/build_and_package_info\.py", r"cuda_version = '(\d+\.\d+)")
    linked = re.search(rb"\0libcudnn\.so\.(\d+)", provider)
    return {
        "wheel": wheel.with_extras("cuda", "cudnn"),
        "cuda": [stated or runtime[1].decode()],
        **(wheel.cudnn() or ({"cudnn": linked[1].decode() + ".0"} if linked else {})),
        **code_in(provider),
    }


def read_cudnn(wheel: Wheel) -> Row | None:
    [major] = numbers_after("[-_]cu", wheel.metadata["Name"])
    return {"cuda": [str(major)]}


@dataclass(frozen=True)
class Family:
    projects: tuple[str, ...]
    oldest: str
    read: Callable[[Wheel], Row | None]


FAMILIES = {
    "torch": Family(("torch",), "1.13", read_torch),
    "torchvision": Family(("torchvision",), "0.14", read_domain_library),
    "torchaudio": Family(("torchaudio",), "0.13", read_domain_library),
    "xformers": Family(("xformers",), "0.0.20", read_xformers),
    "bitsandbytes": Family(("bitsandbytes",), "0.43", read_bitsandbytes),
    "jax": Family(("jax-cuda12-plugin", "jax-cuda13-plugin"), "0.4.31", read_jax_plugin),
    "tensorflow": Family(("tensorflow",), "2.8", read_tensorflow),
    "cupy": Family(("cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x"), "12", read_cupy),
    "onnxruntime": Family(("onnxruntime-gpu",), "1.16", read_onnxruntime),
    "cudnn": Family(tuple(f"nvidia-cudnn-cu{major}" for major in (11, 12, 13)), "8.5", read_cudnn),
}


@dataclass(frozen=True)
class File:
    url: str
    size: int
    tags: frozenset[Tag]


def releases_of(index: str, project: str, oldest: str) -> dict[Version, list[File]]:
    """The wheels of each final release that has not been withdrawn."""
    page = f"{index.rstrip('/')}/{project}/"
    headers = {"Accept": "application/vnd.pypi.simple.v1+json"}
    with urllib.request.urlopen(urllib.request.Request(page, headers=headers)) as answer:
        files = json.load(answer)["files"]
    releases: dict[Version, list[File]] = {}
    for each in files:
        if each["filename"].endswith(".whl") and not each.get("yanked"):
            _, version, _, tags = parse_wheel_filename(each["filename"])
            if version >= Version(oldest) and not version.is_prerelease:
                url = urllib.parse.urljoin(page, each["url"])
                releases.setdefault(version, []).append(File(url, each["size"], tags))
    return releases


def runs_on(tag: Tag, machine: str) -> bool:
    is_linux = tag.platform.startswith("manylinux") and tag.platform.endswith(machine)
    return (is_linux or tag.platform == "any") and not tag.abi.endswith("t")


def glibc_of(tag: Tag) -> Version:
    stated = re.match(r"manylinux_(\d+)_(\d+)", tag.platform)
    oldest = OLD_MANYLINUX.get(tag.platform.split("_")[0], "2.5")
    return Version(f"{stated[1]}.{stated[2]}" if stated else oldest)


def pythons_of(tags: list[Tag], wheel: Wheel) -> list[str]:
    minors = [int(tag.interpreter[3:] or 0) for tag in tags]
    stated = numbers_after(r">=\s*3\.", wheel.metadata.get("Requires-Python", ""))
    oldest = f"3.{max([min(minors), *stated])}"
    is_open_ended = any(tag.abi in ("none", "abi3") for tag in tags)
    return [oldest] if is_open_ended else [oldest, f"3.{max(minors)}"]


def row_for(family: Family, version: Version, files: list[File], machine: str) -> Row | None:
    files = [each for each in files if any(runs_on(tag, machine) for tag in each.tags)]
    if not files:
        return None
    tags = [tag for each in files for tag in each.tags if runs_on(tag, machine)]
    wheel = Wheel(files[-1].url, files[-1].size)
    try:
        facts = family.read(wheel)
    except ValueError as error:
        raise SystemExit(f"{files[-1].url}: {error}; adapt its reader") from error
    return facts and {
        "wheel": wheel.with_extras(),
        "version": str(version),
        "python": pythons_of(tags, wheel),
        "glibc": str(min(map(glibc_of, tags))),
        **facts,
    }


def rows_for(index: str, family: Family, machine: str, known: list[Row]) -> list[Row]:
    def row_of(project: str, version: Version, files: list[File]) -> Row | None:
        major = numbers_after("cu(?:da)?", project)
        for row in known:
            if row["version"] == str(version) and major == numbers_after("cu(?:da)?", row["wheel"]):
                return row
        return row_for(family, version, files, machine)

    with ThreadPoolExecutor(4) as pool:
        pending = [
            pool.submit(row_of, project, version, files)
            for project in family.projects
            for version, files in releases_of(index, project, family.oldest).items()
        ]
    rows = [row for each in pending if (row := each.result())]
    return sorted(rows, key=lambda row: (Version(row["version"]), row["wheel"]))


def as_toml(row: Row) -> str:
    members = (f"{key} = {json.dumps(value)}" for key, value in row.items() if value)
    return f"  {{ {', '.join(members)} }},\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Rewrites catalog/builds.toml.")
    parser.add_argument("--index-url", required=True, help="the simple API of PyPI or a mirror")
    parser.add_argument("--afresh", action="store_true", help="read every wheel again")
    parser.add_argument("--output", type=Path, default=OUTPUT)
    parser.add_argument("packages", nargs="*", help="refresh only these tables")
    options = parser.parse_args()
    if unknown := set(options.packages) - set(FAMILIES):
        parser.error(f"there is no table {unknown.pop()}; the tables are {', '.join(FAMILIES)}")
    tables = tomli.loads(options.output.read_text()) if options.output.exists() else {}
    text = HEADER
    for name, family in FAMILIES.items():
        text += f"\n[{name}]\n"
        for machine in MACHINES:
            rows = tables.get(name, {}).get(machine, [])
            if name in (options.packages or FAMILIES):
                rows = rows_for(options.index_url, family, machine, [] if options.afresh else rows)
                print(f"{name}: {len(rows)} builds for {machine}", flush=True)
            text += f"{machine} = [\n{''.join(map(as_toml, rows))}]\n"
    options.output.write_text(text)


if __name__ == "__main__":
    main()
