"""A fault in a package is an error only where the command is shown to reach that package."""

from pathlib import Path

import pytest

from support import cuda, python

FAULT = "libcublas.so.12"


@pytest.fixture(autouse=True)
def broken_torch(box, venv):
    """The only framework of the active environment, with an import that fails."""
    files = cuda.wheels(venv.site)
    python.torch(venv, files)
    files["cublas"].write_bytes(b"")
    box.add_driver()
    box.env.update(VIRTUAL_ENV=venv.prefix, PATH=f"{venv.prefix}/bin:/usr/bin:/bin")


def assert_refused_only_if_it_fails(box, *command):
    """Real execution is the judge. Returns whether the command fails."""
    really = box.bare(*command)
    fails = FAULT in really.stdout + really.stderr and really.returncode != 0
    assert fails or really.returncode == 0, really.stderr
    result = box.cuenv("run", "--", *command)
    assert result.returncode == (125 if fails else 0), result.stderr
    finding = box.check("--", *command).finding("damaged-library")
    assert (finding["severity"], finding["package"]) == ("error" if fails else "warning", "torch")
    return fails


@pytest.mark.parametrize(
    ("script", "fails"),
    [
        ("print(1)", False),
        ("import os; import torch", True),
        ("def f():\n    import torch\n", False),
        ("async def f(\n    a=[1,\n2],\n):\n    import torch\n", False),
        ("def f(): import torch", False),
        ("def f():\n    pass\nimport torch", True),
        ("try:\n    import torch\nexcept Exception:\n    pass", False),
        ("try: import torch\nexcept Exception: pass", False),
        ("try:\n\timport os\nexcept ImportError:\n\timport torch", False),
        ("import typing\nif typing.TYPE_CHECKING:\n    import torch", False),
        ("if True:\n    pass\nelse:\n\n    # why\n    import torch", False),
        ("import contextlib\nwith contextlib.suppress(Exception):\n    import torch", False),
        ("import warnings\nwith warnings.catch_warnings():\n    import torch", True),
        (
            "from contextlib import suppress as try_import\n"
            "with try_import(Exception):\n    import torch",
            False,
        ),
        ("class Model:\n    import torch", True),
        ("class Model:\n    def f(self):\n        import torch", False),
        ("if __name__ == '__main__':\n    import torch", True),
        ("if __name__ != '__main__':\n    import torch", False),
        ("import sys\nif len(sys.argv) < 2:\n    sys.exit(0)\nimport torch", False),
        ("if True: raise SystemExit\nimport torch", False),
        ("import sys\nif len(sys.argv) > 2:\n    sys.exit('usage')\nimport torch", True),
        ("def stop():\n    if True:\n        exit()\nimport torch", True),
        ("import sys, torch; sys.exit()", True),
        ("import local", True),
        ("import demo", False),
        ("def f():\n    import local", False),
        ("def f():\n    import local\nimport local", True),
        ("import eager", True),
        ("import lazy", False),
        ("from lazy.models import net", True),
        ("def f():\n    import eager", False),
    ],
)
def test_an_import_counts_where_it_is_sure_to_run(box, venv, script, fails):
    box.write("local.py", "import torch")
    box.write("demo.py", "if __name__ == '__main__':\n    import torch")
    venv.write("eager/__init__.py", "from .core import x")
    venv.write("eager/core.py", "import lazy.models")
    venv.write("lazy/__init__.py", "def load():\n    from . import models")
    venv.write("lazy/models.py", "import torch as net")
    box.write("job.py", script)
    assert assert_refused_only_if_it_fails(box, "python", "job.py") == fails


@pytest.mark.parametrize(
    ("script", "fails"),
    [
        ("true", False),
        ("python job.py", True),
        ('set -eu\n# go\nA=1 nice python -u \\\n  job.py --out "$(pwd)" >log', True),
        ("python -c 'import torch'", True),
        ("python -c 'print(1)'", False),
        ("echo python job.py", False),
        ("# python job.py", False),
        ("cat <<END\npython job.py\nEND", False),
        ("cat <<'END'\nhello\nEND\nexec python job.py", True),
        ("cd sub && python job.py", False),
        ("cd sub; python ../job.py", True),
        ("for seed in 1 2; do python job.py $seed; done", True),
        ("train() {\n  python job.py\n}", False),
        ("function train {\n  python job.py\n}\ntrain() { true; }\npython job.py", True),
        ('if [ -n "$1" ]; then python job.py; fi', False),
        ('[ -n "$1" ] && python job.py; true', False),
        ("python -c 'import torch' || echo absent", False),
        ("source ../venv/bin/activate\npython job.py", True),
        ("python job.py && echo fine || echo no", False),
        ("set -o pipefail; python job.py | cat || true", False),
        ("( python job.py ) || true", False),
        ("for n in 1; do python job.py; done || true", False),
        ("python job.py\nif [ $? != 0 ]; then echo no; fi", False),
        ("exit 0\npython job.py", False),
        ("if true; then exec true; fi\npython job.py", False),
        ("[ -d . ] || exit 2\npython job.py", True),
        ("grep -q x job.py && python job.py; true", False),
        ("f() ( python job.py )", False),
        ("words=(python job.py)", False),
        ("for each in $NONE; do python job.py; done", False),
        ("case x in y) echo;; esac\npython job.py", True),
        ("train", True),
        ("train() { true; }\ntrain", False),
        ("function python { true; }\npython job.py", False),
        ("bash inner.sh", True),
        ("bash -n inner.sh", False),
    ],
)
def test_a_shell_reaches_what_its_python_commands_reach(box, venv, script, fails):
    box.write("job.py", "import torch")
    box.write("sub/job.py", "")
    box.write("inner.sh", "python job.py")
    venv.script("train", "import torch")
    box.write("job.sh", f"#!/bin/bash\n{script}\n", executable=True)
    assert assert_refused_only_if_it_fails(box, "./job.sh") == fails
    assert assert_refused_only_if_it_fails(box, "bash", "-o", "pipefail", "-c", script) == fails


def test_a_shell_script_may_go_to_its_own_directory(box):
    box.write("tools/job.py", "import torch")
    box.write("tools/job.sh", 'cd "$(dirname "$0")"\npython job.py\n')
    assert assert_refused_only_if_it_fails(box, "sh", "tools/job.sh")


@pytest.mark.parametrize(
    ("line", "settings", "fails"),
    [
        ("python plain.py", "torch", True),
        ("python plain.py", "json", False),
        ("export KERAS_BACKEND=torch; python plain.py", "json", True),
        ("KERAS_BACKEND=json python plain.py", "torch", False),
        ("python chooses.py", "torch", False),
    ],
)
def test_keras_reaches_its_backend(box, venv, line, settings, fails):
    (box.home / ".keras").mkdir()
    (box.home / ".keras/keras.json").write_text(f'{{"backend": "{settings}"}}')
    backend = "json.load(open(os.path.expanduser('~/.keras/keras.json')))['backend']"
    venv.write(
        "keras/__init__.py", f"import json, os\n__import__(os.getenv('KERAS_BACKEND', {backend}))"
    )
    box.write("plain.py", "import keras")
    box.write("chooses.py", "import os\nos.environ['KERAS_BACKEND'] = 'json'\nimport keras")
    assert assert_refused_only_if_it_fails(box, "sh", "-c", line) == fails


@pytest.mark.parametrize(
    ("cudnn", "kernels", "variables", "code"),
    [
        ("9.12.0", "sm_70", dict(STANDIN_GPUS=70), "unsupported-gpu"),
        ("9.1.0", "compute_80@8.7", dict(STANDIN_CUDA=12020), "driver-too-old"),
    ],
)
def test_a_fault_that_only_the_probe_shows_is_placed_too(
    box, venv, cudnn, kernels, variables, code
):
    files = cuda.wheels(venv.site, cudnn_version=cudnn)
    core = python.torch(venv, files) / "lib/libc10.so"
    module = python.extension(
        venv.site / "fast/_C.so", needs=[core], code=cuda.fatbin_code(kernels)
    )
    venv.write("fast/__init__.py", "import torch\nfrom . import _C")
    cuda.distribution(venv.site, "fast", "1.0", [module], ["torch"])
    venv.write("app.py", "import fast")
    for script in ("import app", "import torch, app"):
        assert (
            f"error[{code}]" in box.cuenv("run", "--", "python", "-c", script, **variables).stderr
        )


def test_the_toolchain_is_that_of_the_framework_which_is_reached(box, venv):
    python.tensorflow(venv)
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "11.8.89", "8.9.7")
    box.write("job.py", "import tensorflow; print(tensorflow.device())")
    assert box.succeed("run", "--", "sh", "-c", "python job.py").stdout == "GPU\n"


def test_a_module_or_console_script_reaches_what_it_imports(box, venv):
    venv.write("tool/__init__.py", "")
    venv.write("tool/__main__.py", "if __name__ == '__main__':\n    import torch")
    venv.script("serve", "from tool.cli import main")
    venv.write("tool/cli.py", "import torch as main")
    box.write("job.py", "import torch")
    assert assert_refused_only_if_it_fails(box, "python", "-m", "tool")
    assert assert_refused_only_if_it_fails(box, "serve")
    assert assert_refused_only_if_it_fails(box, "python", "-m", "unittest", "job.py")
    assert not assert_refused_only_if_it_fails(box, "python", "-m", "py_compile", "job.py")
    case = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"
    box.write("cases.py", case + "if __name__ == '__main__':\n    import torch")
    assert not assert_refused_only_if_it_fails(box, "python", "-m", "unittest", "cases.py")


@pytest.mark.parametrize(
    ("words", "fails"),
    [
        ("python --version", False),
        ("python -sV job.py", False),
        ("python -h", False),
        ("python -Wd job.py -h", True),
        ("python -m cProfile job.py plain.py", True),
        ("python -m cProfile plain.py job.py", False),
        ("python -m pytest plain.py job.py", True),
        ("python -m pytest plain.py --ignore job.py", False),
    ],
)
def test_a_script_that_is_only_named_is_not_reached(box, venv, words, fails):
    box.write("job.py", "import torch")
    box.write("plain.py", "def test_nothing(): pass")
    if "pytest" in words:
        venv.write("tools.pth", str(Path(pytest.__file__).parents[1]))
    assert assert_refused_only_if_it_fails(box, *words.split()) == fails


def test_a_profile_or_a_question_about_the_environment_reaches_it(box, venv):
    python.onnxruntime_for_cpu(venv)
    assert not box.check()["ok"] and not box.check("--", "python")["ok"]
    box.profile(frameworks=["torch"])
    assert box.cuenv("run", "--", "bash", "-c", "true").returncode == 125


def test_run_sums_up_what_it_does_not_reach_in_one_line(box, venv):
    python.tensorflow(venv, "2.0.0", "9.0", 7)
    box.write("Makefile", "all:\n\t@echo made\n")
    result = box.succeed("run", "--", "make")
    [line] = result.stderr.splitlines()
    assert result.stdout == "made\n"
    assert all(word in line for word in ("torch", "tensorflow", "cuenv check"))


@pytest.mark.parametrize(
    ("driver", "variables", "code"),
    [
        ("550.54.14", dict(STANDIN_CUDA=12040), "driver-too-old"),
        ("580.95.05", dict(STANDIN_GPUS=70), "unsupported-gpu"),
    ],
)
def test_the_cuda_of_a_framework_that_is_not_reached_need_not_suit_the_machine(
    box, driver, variables, code
):
    newer = python.Venv(box.root / "newer")
    python.torch(newer, cuda.wheels(newer.site, "13.0.96"), "13.0", None)
    box.env.update(VIRTUAL_ENV=newer.prefix, PATH=f"{newer.prefix}/bin:/usr/bin:/bin")
    box.add_driver(driver, "machine")
    assert code in box.succeed("run", "--", "bash", "-c", "true", **variables).stderr
    refused = box.cuenv("run", "--", "python", "-c", "import torch", **variables)
    assert f"error[{code}]" in refused.stderr
