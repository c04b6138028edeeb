"""What a released cuenv really wrote, and the scene in which it did so.

tests/released/record.py makes a recording with a build of that release. Only the paths that differ
from one machine to the next are replaced in it, by names such as @ROOT@.
"""

import hashlib
import json
import os
import re
import sys
import zipfile
import zlib

import tomli

from . import cuda, elf, python
from .index import make_index
from .sandbox import CUENV, SOURCE, Sandbox

RECORDINGS = SOURCE / "tests/released"
ROOT_LENGTH = 160  # a shell's state holds the length of each path
BUILD_ID = re.compile(rb"(?<=\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0).{20}", re.S)


def fnv1a_128(text):
    value = 0x6C62272E07BB014262B821756295C58D
    for byte in text.encode():
        value = (value ^ byte) * (2**88 + 0x13B) % 2**128
    return f"{value:032x}"[::-1]


def with_fixed_build_id(name, content):
    """So that a lock holds whichever compiler has built the stand-ins."""
    return BUILD_ID.sub(lambda _: hashlib.sha1(name.encode()).digest(), content, count=1)


class Scene:
    """One project with PyTorch on its own wheels, and one that needs `cuenv install`."""

    def __init__(self, directory):
        directory = directory.resolve()
        root = directory / ("r" * (ROOT_LENGTH - len(str(directory)) - 1))
        root.mkdir()
        assert len(str(root)) == ROOT_LENGTH
        self.box = box = Sandbox(root)
        box.add_driver()
        self.with_wheels, self.with_store = box.project, root / "other"
        self.with_store.mkdir()
        self.fixed, self.half_fixed = root / "fixed", root / "half-fixed"
        self.venv = python.Venv(box.project / ".venv")
        python.torch(self.venv, cuda.wheels(self.venv.site))
        for path in self.venv.site.rglob("*.so*"):
            content = with_fixed_build_id(path.name, path.read_bytes())
            path.unlink()
            path.write_bytes(content)
        self.index = root / "index"
        self.index.mkdir()
        for wheel in make_index(root / "built").glob("*.whl"):
            with (
                zipfile.ZipFile(wheel) as old,
                zipfile.ZipFile(self.index / wheel.name, "w") as new,
            ):
                for entry in old.infolist():
                    new.writestr(entry, with_fixed_build_id(entry.filename, old.read(entry)))

    def placeholders(self, cuenv):
        return {
            "@CUENV@": str(cuenv),
            "@TRUST_PROJECT@": fnv1a_128(str(self.with_wheels)),
            "@TRUST_OTHER@": fnv1a_128(str(self.with_store)),
            "@FIX_OF_FIXED@": fnv1a_128(str(self.fixed / ".venv")),
            "@FIX_OF_HALF_FIXED@": fnv1a_128(str(self.half_fixed / ".venv")),
            "@TOOLS@": sys.prefix,
            "@SITE@": str(self.venv.site.relative_to(self.box.root)),
            "@ROOT@": str(self.box.root),
            "@PYTHON@": str(python.PYTHON),
            "@PYTHON_NAME@": f"python{python.VERSION}",
        }

    def replay(self, release):
        """Puts the release's files in place, as if this build had then replaced it."""
        text = (RECORDINGS / f"{release}.json").read_text()
        for name, value in self.placeholders(CUENV).items():
            text = text.replace(name, value)
        recording = json.loads(text)
        for name, entry in recording["files"].items():
            path = self.box.root / name
            if "link" in entry:
                elf.link(path, entry["link"])
            else:
                self.box.write(path, "".join(entry["lines"]), entry["executable"])
                # Equal files have equal times, as two links to one file would.
                os.utime(path, (0, zlib.crc32(path.read_bytes()) // 4))
        [self.toolchain] = self.box.home.glob(".local/share/cuenv/toolchains/[!.]*")
        manifest = tomli.loads((self.toolchain / "cuenv-toolchain.toml").read_text())
        for name in manifest["sha256"]:  # the rest of it is the work of pip
            [wheel] = self.index.glob(name.replace("-", "_") + "-*")
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.toolchain)
        for tool in self.toolchain.glob("nvidia/*/bin/*"):
            tool.chmod(0o755)
        return recording


def fields_of(value, prefix=""):
    """The name of each field in a JSON document, as in findings.code, with its type."""
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith("env."):
        return set() if value is None else {f"{prefix[:-1]}: {type(value).__name__}"}
    return {
        field for key, member in value.items() for field in fields_of(member, f"{prefix}{key}.")
    }


def interface_of(scene, cuenv):
    """The commands, options, keys, finding codes, JSON fields and exit statuses of a build."""
    box = scene.box

    def run(*arguments, **options):
        return box.bare(cuenv, *arguments, **options)

    found = set()
    for command in re.findall(r"^  ([a-z]+) ", run("--help").stdout, re.M):
        usage = run(command, "--help").stdout
        found |= {
            f"cuenv {command} {flag}"
            for flag in re.findall(r"^ +(?:-h, ?)?(--[\w-]+)", usage, re.M)
        }
        for flag, values in re.findall(r"(--\w+) (\w+\|[\w|]+)", usage):
            found |= {f"cuenv {command} {flag} {value}" for value in values.split("|")}
    wrong = box.root / "wrong/cuenv.toml"
    for kind, line in [("key", "zzz = 1"), ("finding", 'ignore = ["zzz"]')]:
        box.write(wrong, f"[profiles.p]\n{line}\n")
        names = run("check", cwd=wrong.parent).stderr.strip().split(": ")[-1].split(", ")
        found |= {f"{kind} {name}" for name in names}
    for command in ("check", "smoke", "doctor", "list", "env", "lock --check", "check cuda118"):
        document = json.loads(run(*command.split(), "--json").stdout)
        found |= {f"cuenv {command} --json: {field}" for field in fields_of(document)}
    for command in (
        *("check", "check cuda118", "check nope", "zzz", "run -- false", "run cuda118 -- true"),
        *("run -- absent", "run -- ./cuenv.toml", "smoke cuda118", "uninstall nope", "init"),
    ):
        found.add(f"cuenv {command} exits with {run(*command.split()).returncode}")
    return found
