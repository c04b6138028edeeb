"""`cuenv noexecstack`, held against what the real loader does to the stack."""

import os
import struct
import sys

import pytest

from support import elf

PT_GNU_STACK = 0x6474E551
OPENS = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"


def wants_executable_stack(box, library):
    """glibc grants it before 2.41, and refuses it from then on."""
    result = box.bare(sys.executable, "-c", OPENS, library)
    if "executable stack" in result.stderr:
        return True
    [stack] = [line for line in result.stdout.splitlines() if line.endswith("[stack]")]
    return "x" in stack.split()[1]


def without_stack_header(content):
    """With a type that no loader knows in its place."""
    return content.replace(struct.pack("<I", PT_GNU_STACK), struct.pack("<I", 0x6FFF0000), 1)


@pytest.mark.parametrize("change", [bytes, without_stack_header])
def test_the_library_then_loads_without_one_and_a_hard_link_keeps_the_old_file(box, change):
    if change is without_stack_header and os.uname().machine != "x86_64":
        pytest.skip("only on x86-64 does a file without the header get an executable stack")
    built = elf.library(box.root / "built.so", flags=["-Wl,-z,execstack"]).read_bytes()
    library = box.write("libold.so", change(built))
    library.chmod(0o555)
    os.link(library, box.root / "cached.so")
    name = elf.link(box.project / "libold.so.1", library)
    assert wants_executable_stack(box, library)

    assert "no longer asks" in box.succeed("noexecstack", name).stdout
    assert not wants_executable_stack(box, library)
    assert name.is_symlink() and library.stat().st_mode & 0o777 == 0o555
    assert (box.root / "cached.so").read_bytes() == change(built)
    assert "does not ask" in box.succeed("noexecstack", name).stdout


@pytest.mark.parametrize("content", [None, "text", "\x7fELF"])
def test_what_is_no_library_is_refused_and_left_alone(box, content):
    path = box.project / "libold.so" if content is None else box.write("libold.so", content)
    result = box.cuenv("noexecstack", path)
    assert result.returncode == 2 and "is no library" in result.stderr
    assert (path.read_text() if path.exists() else None) == content
