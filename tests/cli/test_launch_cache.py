"""A warm answer is the fresh one, whatever has happened in between."""

import os
import random
import shutil

import pytest

from support import cuda, elf, python
from support.sandbox import CUENV, let_files_settle


class World:
    """A project, and things that can happen to it."""

    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        self.venv = python.Venv(box.root / "venv")
        self.kits = [
            cuda.toolkit(box.root / version, version, "9.1.0")
            for version in ("12.4.127", "12.1.105")
        ]
        self.spare = cuda.cuda_libraries(lambda _: box.root / "spare", "12.6.77", full_names=False)
        python.tensorflow(self.venv, "2.17.0", "12.4", 9)
        self.places = [
            box.root / "extra",
            box.root / "app/lib",
            *(kit / "lib64" for kit in self.kits),
        ]
        self.app = elf.program(
            box.root / "app/app", needs=[self.spare["cusparse"]], rpath="$ORIGIN/lib"
        )
        box.env.update(
            CUDA_HOME=elf.link(box.root / "current", self.kits[0]),
            LD_LIBRARY_PATH=box.root / "extra",
        )
        box.env["PATH"] = f"{box.root}/early:{self.venv.prefix}/bin:/usr/bin:/bin"
        box.write("job.py", "import tensorflow")
        self.edit_profile()

    def library(self):
        place = self.random.choice(self.places)
        place.mkdir(exist_ok=True)
        spare = self.random.choice(list(self.spare.values()))
        return place / spare.name, spare

    def add_or_replace(self):
        path, spare = self.library()
        path.unlink(missing_ok=True)
        shutil.copy(spare, path)

    def overwrite_keeping_the_time(self):
        path, _ = self.library()
        if path.exists() and "spare" not in str(path.resolve()):
            before = path.stat()
            path.write_bytes(bytes(before.st_size))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def remove(self):
        self.library()[0].unlink(missing_ok=True)

    def dangle_or_revive(self):
        path, spare = self.library()
        elf.link(path, self.box.root / "later" / spare.name)
        later = self.box.root / "later"
        later.unlink() if later.is_symlink() else later.symlink_to("spare")

    def retarget(self):
        elf.link(self.box.root / "current", self.random.choice(self.kits))

    def edit_profile(self):
        options = dict(
            cuda=self.random.choice(["12", "12.4"]),
            isolation="strict",
            requires=["numpy<2"],
            env=dict(A=self.random.random()),
        )
        self.box.profile(**dict(self.random.sample(list(options.items()), 2)))

    def toggle_local_profile(self):
        path = self.box.project / "cuenv.local.toml"
        path.unlink() if path.exists() else path.write_text(
            '[profiles.p]\nlibraries = ["libabsent.so"]\n'
        )

    def change_variable(self):
        name = self.random.choice(
            ["LD_LIBRARY_PATH", "CUDA_PATH", "XLA_FLAGS", "PYTHONPATH", "CUDA_VISIBLE_DEVICES"]
        )
        self.box.env[name] = self.random.choice(
            [None, "", self.kits[1], self.kits[1] / "lib64", self.box.root / "extra"]
        )

    def pip_install(self):
        if self.random.random() < 0.5:
            cuda.distribution(self.venv.site, "numpy", self.random.choice(["1.26.0", "2.1.0"]))
        elif (self.venv.site / "nvidia").exists():
            shutil.rmtree(self.venv.site / "nvidia")
        else:
            python.torch(self.venv, cuda.wheels(self.venv.site))

    def edit_script(self):
        self.box.write("job.py", f"import {self.random.choice(['torch', 'tensorflow', 'helper'])}")
        self.box.write("helper.py", f"import {self.random.choice(['torch', 'os'])}")

    def shadow_python(self):
        path = self.box.root / "early/python"
        path.unlink() if path.exists() else elf.link(path, python.PYTHON)

    def empty_the_state(self):
        shutil.rmtree(self.box.home / ".local/state", ignore_errors=True)


CHANGES = [
    name
    for name, value in vars(World).items()
    if callable(value) and name not in ("__init__", "library")
]


def answers(box, commands, *flags):
    outcomes = []
    for words in commands:
        result = box.cuenv(words[0], *flags, *words[1:])
        outcomes.append((result.returncode, result.stdout, result.stderr))
    return outcomes


@pytest.mark.parametrize("seed", range(4))
def test_warm_equals_fresh_after_any_change(box, seed):
    world = World(box, seed)
    commands = [
        ("check", "--json", "--", "python", "job.py"),
        ("check", "--json", "--ambient", "--", world.app),
        ("run", "--gpu", "optional", "--", "env"),
    ]
    seen = set()
    for name in world.random.sample(CHANGES * 3, len(CHANGES) * 3):
        for _ in range(2):
            let_files_settle()
            answers(box, commands)
        getattr(world, name)()
        warm = answers(box, commands)
        assert warm == answers(box, commands, "--fresh"), name
        seen.add(str(warm))
    assert len(seen) > 8 and len(list(box.home.glob(".cache/cuenv/launches/*"))) >= 2


def test_an_answer_serves_other_arguments_only_where_they_do_not_matter(box, venv):
    python.tensorflow(venv, cuda=None)
    venv.write("pip/__main__.py", "")
    box.write("job.py", "import tensorflow")
    let_files_settle()
    for rate in range(3):
        box.check("--", venv.python, "job.py", f"--rate={rate}")
    assert len(list(box.home.glob(".cache/cuenv/launches/*"))) == 1
    for words, is_ok in [
        (["-m", "pip"], True),
        (["-m", "job"], False),
        (["-S", "-c", "import os"], True),
    ] * 2:
        assert box.check("--", venv.python, *words)["ok"] == is_ok


def test_a_corrupt_cache_costs_only_time(box):
    box.add_driver()
    box.profile(cuda_root=cuda.toolkit(box.root / "kit"))
    expected = box.succeed("run", "--", "env").stdout
    spoilers = [
        lambda b: b"",
        lambda b: b[: len(b) // 2],
        lambda b: b.replace(b"/kit", b"/kat"),
        lambda b: os.urandom(999),
    ]
    for spoil in spoilers:
        let_files_settle()
        box.succeed("run", "--", "env")
        for path in box.home.glob(".cache/cuenv/*/*"):
            path.write_bytes(spoil(path.read_bytes()))
        assert box.succeed("run", "--", "env").stdout == expected


def test_a_kill_during_any_write_damages_nothing(box):
    if box.bare("strace", "-o", "/dev/null", "true").returncode != 0:
        pytest.skip("strace cannot trace here")
    box.add_driver()
    profile = box.profile(
        cuda_root=cuda.toolkit(box.root / "kit", skip=["cufft", "curand", "cusolver"])
    )
    box.succeed("lock")
    text, lock = profile.read_text(), (box.project / "cuenv.lock").read_text()
    kills = 0
    for command in (["run", "--", "true"], ["lock"], ["allow"]):
        for call in (
            "write",
            "rename,renameat,renameat2",
            "symlink,symlinkat",
            "mkdir,mkdirat",
            "fchmod",
        ):
            for count in (1, 2, 5):
                for directory in box.home.iterdir():
                    shutil.rmtree(directory)
                box.write("cuenv.lock", lock + "# old\n")
                inject = f"inject={call}:signal=KILL:when={count}"
                kills += (
                    box.bare("strace", "-o", "/dev/null", "-e", inject, CUENV, *command).returncode
                    == -9
                )
                assert (box.project / "cuenv.lock").read_text() in (lock, lock + "# old\n")
                assert box.succeed("run", "--", "true").stderr == "" and profile.read_text() == text
    assert kills > 20
