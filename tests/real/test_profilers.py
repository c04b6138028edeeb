"""The options of NVIDIA's real profilers, as each lists them in its help."""

import re

import pytest

from support import elf
from support.sandbox import BUILD
from support.stacks import stack

# An option's names at the start of a line, and the start of what follows them.
OPTION = re.compile(r"^ {1,8}(?:(-\w)(?: \[|,) +)?(--[\w-]+)(?: \])?( arg| <)?", re.MULTILINE)


@pytest.mark.parametrize(
    ("name", "stack_name"),
    [
        ("compute-sanitizer", "sanitizer12.2"),
        ("compute-sanitizer", "sanitizer12.9"),
        ("ncu", "profilers"),
        ("nvprof", "profilers"),
    ],
)
def test_no_option_hides_the_program(box, name, stack_name):
    prefix = stack(stack_name)
    profiler = prefix / "bin" / name
    # nvprof is linked against the driver, for which the stand-in serves.
    usage = box.bare(profiler, "--help", LD_LIBRARY_PATH=f"{prefix}/lib:{BUILD}/tests").stdout
    options = [
        [option, "yes"] if value else [option]
        for short, long, value in OPTION.findall(usage)
        for option in (short, long)
        if option
    ]
    assert len(options) > 40 and ["--help"] in options

    elf.program(box.project / "bad", needs=[elf.library(box.root / "libgone.so.1")])
    box.write(f"../bin/{name}", "#!/bin/sh\n", executable=True)
    hiding = [
        option
        for option in options
        if box.check("--", box.root / "bin" / name, *option, "./bad").codes("error")
        != {"missing-library"}
    ]
    assert hiding == []
