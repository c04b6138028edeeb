"""Performs the imports that cuenv lists on stdin, and reports on descriptor 3.

It runs in the job's own Python, from 3.6 on, and imports next to nothing itself. Each line of the
request and of the report is a word and its fields, with tabs between them. trial/child.cpp is the
other side.
"""

import sys

sys.path[:] = filter(None, sys.path)

import _imp
import faulthandler
import fcntl
import io
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

LONGEST_FIELD = 4000
PID = os.getpid()
REPORT = fcntl.fcntl(3, fcntl.F_DUPFD_CLOEXEC, 64)


def report(*fields: object) -> None:
    if os.getpid() != PID:  # an import has forked, and its child has come back here
        os._exit(0)
    texts = (str(each)[:LONGEST_FIELD].replace("\t", " ").replace("\n", "\r") for each in fields)
    os.write(REPORT, ("\t".join(texts) + "\n").encode("utf-8", "backslashreplace"))


class Keyboard(io.RawIOBase):
    """Standard input, on which the job would wait for a person."""

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: object) -> int:
        report("prompted")
        faulthandler.dump_traceback(REPORT, all_threads=False)
        os._exit(0)


class OwnCode:
    """Keeps the job's own modules from being imported, and says when one is asked for."""

    def __init__(self) -> None:
        self.files = {}  # type: dict[str, str]
        self.mapped = set()  # type: set[str]
        self.asked = set()  # type: set[str]

    def hide_entry(self, entry: str) -> None:
        sys.path[:] = [each for each in sys.path if os.path.realpath(each) != entry]
        for name in os.listdir(entry) if os.access(entry, os.R_OK) else []:
            path = os.path.join(entry, name)
            module, dot, ending = name.partition(".")
            is_package = not dot and os.path.exists(path + "/__init__.py")
            if is_package or dot + ending in (".py", *_imp.extension_suffixes()):
                self.files.setdefault(module, path)

    def hide_module(self, name: str, path: str) -> None:
        self.files[name] = path
        self.mapped.add(name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self.files and name not in sys.builtin_module_names:
            self.asked.add(name)
        if name in self.mapped:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def report(self, has_failed: bool) -> None:
        """A package that only asks whether a module is there would not have run it."""
        for name in self.asked:
            if has_failed or name in sys.modules:
                report("own", name, self.files[name])
        self.asked.clear()


def watched(load: "Callable[..., Any]") -> "Callable[..., Any]":
    """`load`, which takes a library or a module's spec, with a report of each file that fails."""

    def call(subject: object, *rest: object) -> object:
        try:
            return load(subject, *rest)
        except (ImportError, OSError) as error:
            report("refused", getattr(subject, "origin", subject), error)
            raise

    return call


def keep_new_bytecode_in(directory: str) -> None:
    """The environment's own bytecode is used, and none is added to it."""
    machinery = sys.modules["_frozen_importlib_external"]  # type: Any
    usual_place_of = machinery.cache_from_source

    def place_of(source: str, *rest: object, **options: object) -> str:
        usual = str(usual_place_of(source, *rest, **options))
        if os.path.exists(usual) or not os.path.exists(source):
            return usual
        status = os.stat(source)
        return f"{directory}/{status.st_ino}-{status.st_mtime_ns}-{os.path.basename(usual)}"

    machinery.cache_from_source = place_of


def cause_of(error: BaseException) -> "BaseException | None":
    """What a package has wrapped in an exception of its own."""
    if error.__cause__ or error.__suppress_context__:
        return error.__cause__
    is_pythons_own = isinstance(error, ImportError) and error.name
    is_about_loading = isinstance(error.__context__, (ImportError, OSError))
    return error.__context__ if is_about_loading and not is_pythons_own else None


def module_asked_of(error: BaseException) -> str:
    """The module that lacks a name, or is itself absent."""
    if isinstance(error, ImportError):
        return error.name or ""
    if isinstance(error, AttributeError) and "module '" in str(error):
        return str(error).split("'")[1]
    owner = getattr(error, "obj", None) if isinstance(error, AttributeError) else None
    return str(getattr(owner if isinstance(owner, type) else type(owner), "__module__", ""))


def report_failure(outermost: BaseException) -> None:
    chain = [outermost]
    while cause_of(chain[-1]) not in (None, *chain):
        chain.append(cause_of(chain[-1]) or outermost)
    for error in chain:
        frame = error.__traceback__
        while frame:
            report("frame", frame.tb_frame.f_code.co_filename, frame.tb_lineno)
            frame = frame.tb_next
    if isinstance(error, SyntaxError):
        report("frame", error.filename, error.lineno)
    elif isinstance(error, ImportError) and (error.path or "").endswith(".so"):
        report("frame", error.path, "")
    hint = outermost if outermost is not error else ""
    report("raised", type(error).__name__, error, module_asked_of(error), hint)


def attempt(own_code: OwnCode, module: str, name: str) -> bool:
    try:
        if name:
            exec(f"from {module} import {name}", {})
        else:
            __import__(module)
    except BaseException as error:
        own_code.report(has_failed=True)
        report_failure(error)
        return False
    own_code.report(has_failed=False)
    report("done")
    return True


def main() -> None:
    request = [os.fsdecode(line).split("\t") for line in sys.stdin.buffer.read().splitlines()]
    os.close(3)
    sys.stdin = sys.__stdin__ = io.TextIOWrapper(io.BufferedReader(Keyboard()))  # type: ignore
    faulthandler.enable(REPORT, all_threads=False)
    own_code = OwnCode()
    sys.meta_path.insert(0, own_code)
    _imp.create_dynamic = watched(_imp.create_dynamic)
    try:
        import _ctypes

        _ctypes.dlopen = watched(_ctypes.dlopen)
    except ImportError:
        pass  # a package that needs it will say so

    for word, *fields in request:
        if word == "script":
            sys.argv[:] = fields
        elif word == "bytecode":
            keep_new_bytecode_in(*fields)
        elif word == "own-entry":
            own_code.hide_entry(*fields)
        elif word == "own-module":
            own_code.hide_module(*fields)
        elif word == "set" or (word == "set-default" and fields[0] not in os.environ):
            os.environ[fields[0]] = fields[1]
        elif word in ("import", "guarded-import"):
            seconds, *names = fields
            report("start")
            faulthandler.dump_traceback_later(int(seconds), file=REPORT, exit=True)
            if not attempt(own_code, *names) and word == "import":
                break  # the job would end here, and what is left of the import would mislead

    with open("/proc/self/maps", errors="replace") as maps:
        for path in {line.split(None, 5)[-1].rstrip("\n") for line in maps if ".so" in line}:
            report("loaded", path)
    os._exit(0)  # no thread that an import has started is waited for


main()
