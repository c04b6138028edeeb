"""A seeded run of fixes, undos, accidents and a user's own work on one environment."""

import contextlib
import random
import re
import shutil
import signal
import time
from pathlib import Path

from . import disks, elf
from .sandbox import CUENV
from .workshop import BLANK, Workshop

CHANGING_CALLS = ("rename", "unlink", "link", "mkdir", "rmdir", "write", "fsync")
PRINTED_PLACE = re.compile(r"/\S*(?:\.cuenv-kept|\.cuenv-undo|\.before-fix|cuenv/kept)[^\s;,]*")
PAUSE = (Path(__file__).parent / "pause.c").read_text()


def files_below(path):
    """With the parts of a snapshot that lie on another disk."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    below = [each for each in path.iterdir() if not each.is_symlink() or path.name == "disks"]
    return [file for each in below for file in files_below(each)]


class Sequence:
    """`box` lies on a small disk if `can_fill`, and `other_disk` is a folder elsewhere."""

    def __init__(self, box, other_disk, can_fill, installer, seed):
        self.box, self.other_disk, self.can_fill = box, other_disk, can_fill
        self.random = random.Random(seed)
        box.env["UV_LINK_MODE"] = self.random.choice(["hardlink", "copy"])
        self.shop = Workshop(box, installer)
        self.site = self.shop.site
        self.work = {}  # each mark that the user has written, and where
        self.touched = set()  # the paths that the user has written or deleted
        self.printed = set()
        self.states = []  # the packages' files before each fix
        self.is_at_rest = True  # the last fix or undo came to its end
        self.log = []

    def play(self, length=10):
        users = [self.write_new_file, self.edit, self.edit, self.delete, self.move_to_other_disk]
        for _ in range(length):
            step = self.random.choice([*users, self.fix, self.fix, self.fix, self.undo, self.undo])
            step()
            self.check()
        self.undo(accident=None)
        self.check()

    # What the user does.

    def write(self, path, how="append"):
        mark = f"# work {len(self.work):04} of the user".ljust(len(BLANK), ".")
        text = path.read_text() if path.exists() else ""
        keeps_size = how != "append" and BLANK in text
        if how == "replace":  # as most editors do
            path.unlink()
        path.write_text(text.replace(BLANK, mark) if keeps_size else f"{text}{mark}\n")
        self.work[mark] = path
        self.touched.add(path)
        self.log.append(f"{how} {mark} in {path}")

    def sources(self, *packages):
        return sorted(path for name in packages for path in self.site.glob(f"{name}/*.py"))

    def write_new_file(self):
        names = ["mine.py", "gear/mine.py", "gear/only1.py", "gear/only2.py", "bolt/mine.py"]
        paths = [self.site / name for name in names]
        paths += [record / "NOTES" for record in sorted(self.site.glob("gear-*"))]
        path = self.random.choice([*paths, self.shop.profile])
        if path.parent.is_dir():
            self.write(path)

    def edit(self):
        path = self.random.choice(self.sources("gear", "cog", "bolt"))
        self.write(path, self.random.choice(["append", "in place", "replace"]))

    def delete(self):
        path = self.random.choice(self.sources("gear", "cog", "bolt"))
        if "# work" not in path.read_text() and path != self.site / "bolt/same.py":
            path.unlink()
            self.touched.add(path)
            self.log.append(f"delete {path}")

    def move_to_other_disk(self):
        folder = self.site / self.random.choice(["gear", "cog"])
        target = self.other_disk / f"{folder.name}-{len(self.log)}"
        if folder.is_dir() and not folder.is_symlink():
            shutil.move(folder, target)
            folder.symlink_to(target)
            self.log.append(f"link {folder}")

    # What cuenv does, and what happens to it.

    def fix(self):
        wants_first = "gear<2" in self.shop.profile.read_text()
        if (self.site / f"gear-{1 if wants_first else 2}.0.dist-info").exists():
            self.shop.ask_for_the_other_release()
        self.states.append(self.package_files())
        accidents = [None, None, "kill", "full", "kill installer", "fill meanwhile", "write"]
        self.cuenv("--yes", accident=self.random.choice(accidents))

    def undo(self, accident="any"):
        if accident == "any":
            accident = self.random.choice([None, None, "kill", "full"])
        status, output = self.cuenv("--undo", "--yes", accident=accident)
        # Only a file that has to be copied from the other disk needs more room than was set aside.
        assert status == 0 or accident == "kill" or "cannot copy" in output, self.story()
        if status == 0 and "undone" in output:
            now = self.untouched(self.package_files())
            differences = min((now ^ self.untouched(each) for each in self.states), key=len)
            assert not differences, (
                f"{self.story()}\nnot as before any fix: {dict(differences).keys()}"
            )

    def cuenv(self, *arguments, accident):
        prefix, variables, pause = [], {}, self.other_disk / "paused"
        if accident == "kill":
            call = self.random.choice(CHANGING_CALLS)
            calls, number = f"?{call},?{call}at", self.random.choice([1, 2, 3, 5, 8, 13, 21])
            prefix = ["strace", "-o", "/dev/null", f"-etrace={calls}"]
            prefix.append(f"-einject={calls}:signal=KILL:when={number}")
        elif accident == "full" and self.can_fill:
            disks.fill(
                self.box.root, 0 if "--undo" in arguments else self.random.randrange(400_000)
            )
        elif accident in ("kill installer", "fill meanwhile", "write"):
            library = elf.library(self.other_disk / "libpause.so", code=PAUSE)
            variables = dict(LD_PRELOAD=library, PAUSE_FILE=pause, PAUSE_IN=self.site)
            variables["PAUSE_AT"] = self.random.randrange(1, 40)
        with self.box.start(*prefix, CUENV, "fix", *arguments, **variables) as process:
            while variables and process.poll() is None:
                if pause.exists():
                    self.interrupt(process, accident)
                    pause.unlink()
                time.sleep(0.002)
            output = "".join(process.communicate())
        (self.box.root / "filler").unlink(missing_ok=True)
        self.log.append(f"fix {arguments} with {accident} {prefix[3:]}: {process.returncode}")
        self.log.append(output)
        assert process.returncode in (0, 1, -signal.SIGKILL) and "fault in cuenv" not in output, (
            self.story()
        )
        self.printed |= {Path(path) for path in PRINTED_PLACE.findall(output)}
        if process.returncode != 0 or re.search("^(undone|fixed)", output, re.M):
            self.is_at_rest = process.returncode == 0
        return process.returncode, output

    def interrupt(self, process, accident):
        if accident == "kill installer":
            process.kill()
            process.wait()
        elif accident == "fill meanwhile" and self.can_fill:
            disks.fill(self.box.root)
        elif not (self.box.root / "filler").exists():
            paths = [self.site / "mine.py", self.site / "bolt/same.py", self.shop.profile]
            self.write(self.random.choice(paths))

    # What has to hold.

    def package_files(self):
        paths = (path for name in ("gear*", "cog*") for path in self.site.glob(name))
        return {
            path: path.read_bytes()
            for top in paths
            for path in files_below(top)
            if not re.search(r"\.cuenv-|__pycache__", str(path))
        }

    def untouched(self, files):
        # An edit in place reaches the installer's cache, and from there other files.
        marks = re.compile(rb"# work.*\n|#{24}\n")
        return {
            (path, marks.sub(b"", content))
            for path, content in files.items()
            if path not in self.touched
        }

    def check(self):
        # A user is told that the snapshots may be deleted, once a fix has come to its end.
        places = [each for each in self.printed if not self.is_at_rest or "-undo" not in str(each)]
        kept = b"".join(path.read_bytes() for place in places for path in files_below(place))
        for mark, path in self.work.items():
            is_in_place = False
            with contextlib.suppress(OSError):
                is_in_place = mark in path.read_text()
            may_make_way = re.search(r"/(gear|cog)[^/]*/[^/]*$", str(path))
            assert is_in_place or (may_make_way and mark.encode() in kept), (
                f"{mark} is lost\n{self.story()}"
            )

    def story(self):
        return "\n".join(self.log)
