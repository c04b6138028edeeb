"""Writes sound inputs for each fuzz target to start from: seeds.py DIRECTORY"""

import shutil
import struct
import sys
import tempfile
from pathlib import Path

from support import compilers, cuda, elf, projects
from support.sandbox import SOURCE, Sandbox, let_files_settle


def samples(box):
    versioned = elf.library(box.root / "liba.so", defines=["f"], version="V1")
    small = ["-Wl,--hash-style=sysv,-z,noseparate-code", "-nostdlib"]
    user = elf.library(
        box.root / "libb.so", calls=["f"], needs=[versioned], rpath="$ORIGIN", flags=small
    )
    yield "elf", [versioned.read_bytes(), user.read_bytes()]

    cache = Path("/etc/ld.so.cache").read_bytes()
    yield (
        "ld-cache",
        [
            cache[:20] + struct.pack("<I", 20) + cache[24:4000],
            b"ld.so-1.7.0" + bytes(5) + cache[:900],
        ],
    )

    numbers = cuda.fatbin_code("sm_80 compute_80@9.0", "sm_90a sm_100f").split("{")[1].rstrip("};")
    yield "fatbin", [bytes(map(int, numbers.split(",")))]

    yield (
        "versions",
        [
            ">=12.1,<13\n12.4.127",
            "v11.x\nlibcudart-d0da41ae.so.11.0",
            "numpy[a]~=1.2.post1,!=1.3.*\n1!2.0rc1.dev3+cu1",
        ],
    )
    yield (
        "python",
        [
            "Version: 1\nRequires-Dist: nvidia-cudnn-cu12>=9.1; extra\n\n",
            'a/b.so.1,sha256=x,12\n"c,d.so",,\ncuda: str = "12"\n[("cuda", None)]',
            "import a, b.c as d\nfrom ..e import f\n'''x'''\n-uc\n-m",
            "try: import a\nif __name__ == '__main__':\n    import b\n",
            "# coding: gbk\r\nos.environ['CUDA_VISIBLE_DEVICES'] = ''\r__import__('a')",
            '{"cells": [{"cell_type": "code", "source": ["%run x.py\\n", "a = !b"]}]}',
            '{"files": ["b"]}',
            "(python_version < '3.9' or extra == 'a') and 'x' not in os_name",
            "f() { a; }\ncat <<-E >&2\nb\nE\nif c; then d \"$(e)\" 'f' || g; fi # h",
        ],
    )

    yield "catalog-file", [path.read_bytes() for path in SOURCE.glob("catalog/packages/*")]

    box.profile(cuda_root=cuda.toolkit(box.root / "kit", skip=["cufft"]), env=dict(A="é"))
    box.succeed("lock")
    box.succeed("allow")
    let_files_settle()
    box.succeed("check", "--ambient", "--", "/bin/true")
    answers = [path.read_bytes() for path in box.home.glob(".cache/cuenv/launches/*")]
    rekeyed = [b"3:key" + each.split(b":", 1)[1][int(each.split(b":")[0]) :] for each in answers]
    yield (
        "caches",
        [
            *rekeyed,
            "driver\t12040\t/x\ndevice\t0\tA\t86\t9\ngpu\t0\tA\t1\nprocess\t0\t1\t2\nfail\tinit\t0\t9\tc\td",
            "0-1 r /a.so (deleted)\n",
        ],
    )

    exported = box.succeed("hook", "bash", "--prompt").stdout.splitlines()
    yield "hook-state", [line.split("=", 1)[1].strip("';") for line in exported if "CUENV_" in line]

    profiles = ["[profiles.p]\n" + path.read_text() for path in SOURCE.glob("profiles/tf*")]
    profiles.append('[profiles.p]\n[machines.m]\ngpu = "V100"\ndriver = 535\nglibc = "2.28"\n')
    lock = (box.project / "cuenv.lock").read_text()
    slips = [
        lock.replace("\ncuda =", '\n<<<<<<< a\ncuda = "12"\n=======\n>>>>>>> b\ncudnn ='),
        '[profiles.p]\npython = "3.11"\nenv.cudnn = "８"\ncuda ＝ “12”\n',
    ]
    yield "project", [*profiles, *slips, *(path.read_bytes() for path in box.project.iterdir())]

    record = (
        'version = 1\nsubject = "/v"\ndirectory = "/p"\nfinished = true\ntoolchains = ["a"]\n'
        '[[files]]\npath = "/p/f"\nexisted = true\nwritten = ""\n'
        '[[environments]]\nprefix = "/v"\nbefore = { a = "1" }\nafter = {}\n'
    )
    yield "fix-files", [record, *profiles, 'profiles.p = { gpu = "off" }', "profiles.p.gpu = 1"]
    box.add_driver()
    report = box.cuenv("doctor", "auto", "--json").stdout
    yield "machines", [report, "NVIDIA A100-SXM4-80GB@535.104.05", "rtx4090ti", "sm_86@R550"]
    yield (
        "json",
        [report, "".join(f"0: {line}\n" for line in report.splitlines()), '[1.5e3, "\\udce9"]'],
    )
    yield (
        "installed-files",
        [
            "/src\nimport __editable___a_finder; x\n",
            "\nMAPPING = {'a': '/src/a'}\n",
            "a/b.so,,\na.pth,,\n",
            '{"url": "file:///src%20", "dir_info": {"editable": true}}',
            '{"channel": "c/linux-64", "depends": ["b >=1 h_0"], "files": ["lib/libb.so"]}',
            "home = /conda/bin\nversion = 3.11\ninclude-system-site-packages = true\nuv = 1\n",
            '[project]\ndependencies = ["a>1"]\n[[tool.uv.index]]\n',
            "envs_dirs\n/conda\n# cmd: /bin/mamba create\n",
            '#!/bin/sh\n#SBATCH -D /src --export=A=1\nexport A="${B:-c}"\nexec /bin/a "$@"\n',
            "localhost slots=2 # a\nb:4\n",
        ],
    )
    yield (
        "launchers",
        [
            "run\n-n\nx\n--mca\na\nb\n-N2\n--\napp\n:\nother",
            'V=~/v\nsource "${V:-.}/bin/activate" || exit\nconda activate x',
            "PATH=$V:$PATH srun python",
            'eval "$(conda shell.bash hook)"; sudo -u a nice uv -p 3 sync && sh -ec "pip list"',
        ],
    )
    yield (
        "builds",
        [
            *(projects.MAKEFILE, projects.CMAKE, projects.SETUP, compilers.HOST_CONFIG),
            "\nCMAKE_CUDA_COMPILER:FILEPATH=/a/nvcc\n",
            "#define cuA __CUDA_API_PTDS(cuA_v2)\nCUresult CUDAAPI cuA(int);",
            "sm_9.0a+PTX",
        ],
    )
    yield (
        "installers",
        [
            "[global]\nindex-url = file:///a\nfind_links:\n  /b\n",
            '[[package]]\nname = "a"\nversion = "1"\n- conda: file:///c/a-b-1-0.conda\n',
            " + a==1\n - b==2\nWould install a-1 b-c-2\n  - Updating a (1 -> 2)\n",
            'warning\n{"actions": {"LINK": [{"name": "a", "version": "1"}], "UNLINK": []}\n}\n',
            "torch[a,b]==2.1+cu126",
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
        for target, inputs in samples(Sandbox(Path(scratch))):
            directory = Path(sys.argv[1]) / target
            directory.mkdir(parents=True)
            for index, content in enumerate(inputs):
                (directory / str(index)).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
