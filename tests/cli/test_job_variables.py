"""A job is judged by the variables that its own scripts leave for the driver."""

import pytest

from support import cuda, elf
from support.python import Job
from support.sandbox import let_files_settle

DEVICES = "CUDA_VISIBLE_DEVICES"
SHOW = 'import ctypes; print("CPU" if ctypes.CDLL("libcuda.so.1").cuInit(0) else "GPU")'


@pytest.fixture(autouse=True)
def machine_with_two_gpus(box, venv):
    box.add_driver()
    box.env["STANDIN_GPUS"] = "86,86"
    box.profile(cuda_root=cuda.toolkit(box.root / "kit", "12.4.127"))
    venv.activate(box)
    box.write("job.py", SHOW)


def assert_verdict(job, device, verdict):
    """The job's first step really gets that device, and cuenv says so much, cold and warm."""
    assert job.bare().stdout.startswith(device)
    for _ in range(2):
        let_files_settle()
        result = job.run()
        assert result.returncode == (125 if verdict == "error" else 0), result.stderr
        assert f"{verdict}[gpu-hidden]" in result.stderr if verdict else result.stderr == ""


@pytest.mark.parametrize(
    ("outside", "text", "device", "verdict"),
    [
        ("", "export {}=1; python job.py", "GPU", None),
        ("-1", "{}=0,1 python job.py", "GPU", None),
        ("", "env {}=0 python job.py", "GPU", None),
        ("", "unset {}; python job.py", "GPU", None),
        ("", "env -u {} python job.py", "GPU", None),
        ("7", "export {}=0; sh -c 'python job.py'", "GPU", None),
        ("", "python job.py; export {}=0", "CPU", "error"),
        ("", "export OTHER=0; python job.py", "CPU", "error"),
        # The text does not tell what the job gets.
        ("", "export {}=$(echo 1); python job.py", "GPU", "warning"),
        ("", "if false; then export {}=1; fi; python job.py", "CPU", "warning"),
        ("", "for n in 0 1; do {}=$n python job.py; done", "GPU", "warning"),
        ("", "module load anaconda3; export {}=0; python job.py", "GPU", "warning"),
        (None, "export {}=4; python job.py", "CPU", "error"),
        ("0", "{}=2 python job.py", "CPU", "error"),
        (None, 'export {}=""; python job.py', "CPU", "warning"),
        (None, "{}=-1 python job.py", "CPU", "warning"),
        # None of these takes the GPU from the job.
        (None, "{}=4; python job.py", "GPU", None),
        (None, "(export {}=4); python job.py", "GPU", None),
        (None, "false && export {}=4; python job.py", "GPU", None),
        (None, "export {0}=4; unset {0}; python job.py", "GPU", None),
        (None, "n=1; export {}=$n; python job.py", "GPU", None),
        (None, "python job.py; {}= python job.py", "GPU", None),
        (None, "python job.py; if false; then {}=4 python job.py; fi", "GPU", None),
    ],
)
def test_a_shell_script_may_choose_the_devices(box, outside, text, device, verdict):
    box.write("job.sh", text.format(DEVICES) + "\n")
    assert_verdict(Job(box, "bash", "job.sh", **{DEVICES: outside}), device, verdict)


def test_the_fix_for_a_scripts_choice_is_in_the_script(box):
    box.write("job.sh", f"export {DEVICES}=4\npython job.py\n")
    job = Job(box, "sh", "job.sh")
    refusal = job.run().stderr
    assert f"{DEVICES}=4, as the shell script sets it," in refusal and "change it there" in refusal
    box.write("job.sh", f"export {DEVICES}=1\npython job.py\n")
    assert_verdict(job, "GPU", None)


def test_a_scheduler_gives_out_the_devices_whatever_a_script_says(box):
    box.write("bin/srun", '#!/bin/sh\nexec "$@"\n').chmod(0o755)
    box.write("job.sh", f"export {DEVICES}=4\nbin/srun python job.py\n")
    assert "gpu-hidden" not in Job(box, "sh", "job.sh").run().stderr


def test_a_verdict_for_one_outer_value_is_not_reused_for_another(box):
    box.write("job.sh", f"export {DEVICES}=${DEVICES}\npython job.py\n")
    for outside, device, verdict in [
        ("1", "GPU", None),
        ("", "CPU", "warning"),
        ("5", "CPU", "error"),
    ]:
        assert_verdict(Job(box, "sh", "job.sh", **{DEVICES: outside}), device, verdict)


@pytest.mark.parametrize(
    ("outside", "source", "device", "verdict"),
    [
        ("", "os.environ['{}'] = '0'", "GPU", None),
        ("-1", 'os.putenv("{}", "1,0")', "GPU", None),
        ("", "os.environ['{}'] = '4'", "CPU", "error"),
        ("", "os.environ.setdefault('{}', '0')", "CPU", "error"),
        ("", "os.environ['{0}'] = '0'\nos.environ['{0}'] = ''", "CPU", "error"),
        ("", "os.environ['{}'] = str(1)", "GPU", "warning"),
        ("", "os.environ['{}'] = '0' * 0", "CPU", "warning"),
        ("", "if not os:\n    os.environ['{}'] = '0'", "CPU", "warning"),
        (None, "os.environ['{}'] = str(1)", "GPU", None),
    ],
)
def test_python_may_bring_back_hidden_devices(box, outside, source, device, verdict):
    box.write("job.py", f"import os\n{source.format(DEVICES)}\n{SHOW}\n")
    assert_verdict(Job(box, "python", "job.py", **{DEVICES: outside}), device, verdict)


@pytest.mark.parametrize(
    ("name", "images", "code"),
    [
        ("CUDA_FORCE_PTX_JIT", "sm_86", "unsupported-gpu"),
        ("CUDA_DISABLE_JIT", "compute_75@7.8", "smoke-failed"),
    ],
)
@pytest.mark.parametrize(
    ("outside", "line", "is_on"),
    [
        (None, "export {}=1", True),
        (1, "export OTHER=1", True),
        (1, "unset {}", False),
        (1, "export {}=0", False),
        (None, "{}=1", False),
    ],
)
def test_a_shell_script_may_switch_the_drivers_compiler(
    box, venv, name, images, code, outside, line, is_on
):
    kernels = elf.library(venv.site / "spore/_C.so", code=cuda.fatbin_code(images))
    venv.install("spore", "from . import _C", files=[kernels])
    box.write("job.py", f"import os\nprint(os.getenv('{name}'), flush=True)\nimport spore\n")
    box.write("job.sh", f"{line.format(name)}\npython job.py\n")
    job = Job(box, "sh", "job.sh", **{name: outside})
    assert (job.bare().stdout == "1\n") == is_on
    stderr = job.run().stderr
    if is_on:
        assert f"error[{code}]" in stderr and f"unset {name}" in stderr
    else:
        assert "cuenv:" not in stderr
