"""`--for` and [machines]: judging, and mending for, a machine that is not this one."""

import json
import shutil

import pytest
import tomli

from support import cuda, elf, python
from support.faults import VISION
from support.index import make_index
from support.sandbox import HAS_DRIVER
from support.shop import Customer

MACHINES = """
[machines.old]
gpu = "V100"
driver = 535
[machines.new]
gpu = "NVIDIA H100 80GB HBM3"
driver = "580.95.05"
"""


@pytest.fixture
def torch13(box, venv):
    code = cuda.fatbin_code("sm_75 sm_80 sm_90")
    python.torch(venv, cuda.wheels(venv.site, "13.0.96"), "13.0", cudnn=None, code=code)
    venv.activate(box)


def program_on(box, version, *containers, **keys):
    kit = cuda.toolkit(box.root / "kit", version, "9.1.0")
    box.profile(cuda_root=kit, **keys)
    runtime = next(kit.glob("lib64/libcudart.so.*"))
    return elf.program(box.root / "app", needs=[runtime], code=cuda.fatbin_code(*containers))


@pytest.mark.parametrize(
    ("machine", "errors"),
    [
        ("V100@535", {"unsupported-gpu", "driver-too-old"}),
        ("V100", {"unsupported-gpu"}),
        ("@535", {"driver-too-old"}),
        ("7.0@580.95.05", {"unsupported-gpu"}),
        ("RTX 5090@580", {"unsupported-gpu"}),
        ("H100@580", set()),
        ("RTX 4090", set()),
    ],
)
def test_each_rule_is_held_against_the_described_machine(box, torch13, machine, errors):
    assert box.check("--for", machine).codes() == errors


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("Tesla V100-SXM2-32GB", "7.0"),
        ("v100s", "7.0"),
        ("Tesla P100-PCIE-16GB", "6.0"),
        ("NVIDIA A100 80GB PCIe MIG 3g.40gb", "8.0"),
        ("a100_80gb", "8.0"),
        ("A100 40 GB", "8.0"),
        ("NVIDIA A10", "8.6"),
        ("NVIDIA A10-24Q", "8.6"),
        ("a6000", "8.6"),
        ("NVIDIA GeForce RTX 3080 Ti Laptop GPU", "8.6"),
        ("gtx1080ti", "6.1"),
        ("4090", "8.9"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "8.9"),
        ("NVIDIA RTX 6000 Ada Generation", "8.9"),
        ("Quadro RTX 6000", "7.5"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "12.0"),
        ("NVIDIA TITAN X (Pascal)", "6.1"),
        ("GeForce GTX TITAN X", "5.2"),
        ("NVIDIA GH200 480GB", "9.0"),
        ("NVIDIA H100 NVL", "9.0"),
        ("NVIDIA\N{NO-BREAK SPACE}H100", "9.0"),
        ("Orin (nvgpu)", "8.7"),
        ("RTX 6000 Blackwell", "12.0"),
        ("NVIDIA A100-PG509-200", "8.0"),
        ("GRID A100D-40C", "8.0"),
        ("sm_120", "12.0"),
        ("10.0", "10.0"),
    ],
)
def test_a_card_is_known_as_people_and_nvidia_smi_write_it(box, name, capability):
    [machine] = box.check("--for", name, "--", "true")["machines"]
    assert [device["compute_capability"] for device in machine["devices"]] == [capability]


@pytest.mark.parametrize(
    ("argument", "hints"),
    [
        ("RTX 6000", ["Quadro RTX 6000", "RTX 6000 Ada", "RTX PRO 6000"]),
        ("TITAN X", ["GTX TITAN X", "TITAN X (Pascal)"]),
        ("A101", ["unknown GPU", "A100"]),
        ("MI300X", ["unknown GPU", "compute capability"]),
        ("8.1", ["unknown GPU"]),
        ("A100@12.2", ["came with driver 535"]),
        ("A100@", ["not the version of a driver"]),
        ("", ["names no machine"]),
        ("all", ["[machines.NAME]"]),
        ("node.json", ["cuenv doctor --json"]),
        ("/etc/passwd", ["other than the output"]),
    ],
)
def test_what_names_no_machine_is_refused_with_the_candidates(box, argument, hints):
    result = box.cuenv("check", "--for", argument)
    assert result.returncode == 2 and [hint for hint in hints if hint not in result.stderr] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[machines.a]\ngpu = "RTX 6000"', "cuenv.toml:2"),
        ('[machines.a]\ngpus = "T4"', 'did you mean "gpu"'),
        ('[machines.a]\ngpu = ["T4"]', "of its own"),
        ("[machines.a]\ndriver = 12.4", "came with driver 550"),
        ('[machines.a]\nglibc = "new"', "ldd --version"),
        ('[machines.all]\ngpu = "T4"', "cannot be a machine's name"),
        ('[machines]\ngpu = "T4"', "[machines.NAME]"),
        ('machines = ["T4"]', "must be a table"),
    ],
)
def test_a_bad_machine_in_the_project_is_refused(box, text, cause):
    box.write("cuenv.toml", text)
    result = box.cuenv("check")
    assert result.returncode == 2 and cause in result.stderr


def test_several_machines_give_one_table(box, torch13):
    box.write("cuenv.toml", MACHINES)
    result = box.cuenv("check", "--for", "all", "--for", "T4")
    rows = {line.split()[0]: line for line in result.stdout.splitlines() if line}
    assert result.returncode == 1 and "error[unsupported-gpu]: old: " in result.stdout
    assert "not ok: driver-too-old, unsupported-gpu" in rows["old"]
    assert rows["new"].endswith(" ok") and rows["T4"].endswith(" ok")
    report = box.check("--for", "all")
    assert [(each["name"], each["ok"]) for each in report["machines"]] == [
        ("old", False),
        ("new", True),
    ]
    box.write("cuenv.local.toml", '[machines.new]\ndriver = "550"')
    assert box.check("--for", "new").codes() == {"driver-too-old"}
    assert 'did you mean "old"' in box.cuenv("check", "--for", "oldd").stderr


def test_a_branch_stands_for_its_last_release(box):
    app = program_on(box, "12.0.76", "sm_80")
    assert box.check("--for", "A100@525", "--", app).codes() == set()
    assert box.check("--for", "A100@525.50", "--", app).codes("error") == {"driver-too-old"}
    assert box.check("--for", "H100@470", "--", "true", cwd="/").codes() == {"driver-too-old"}


def test_this_machines_driver_plays_no_part(box):
    box.add_driver("470.82.01")
    later = elf.library(box.root / "later/libcuda.so.1", defines=["cuOnlyInLaterDrivers"])
    app = elf.program(box.root / "app", needs=[later], calls=["cuOnlyInLaterDrivers"])
    assert box.check("--", app).codes() == {"missing-symbol"}
    for variables in ({}, dict(LD_LIBRARY_PATH=None), dict(CUDA_VISIBLE_DEVICES="")):
        assert box.check("--for", "H100@580", "--", app, **variables).codes() == set()
    assert not box.probes()


def test_a_driver_library_that_the_job_brings_along_does(box):
    compat = box.add_driver("580.95.05", "cuda-compat").parent
    box.env["LD_LIBRARY_PATH"] = None
    app = program_on(box, "13.0.96", "sm_80", library_path=[compat])
    assert box.check("--for", "A100@535", "--", app).codes() == set()
    assert box.check("--for", "A100@595", "--", app).codes() == {"wrong-driver"}
    elf.link(box.root / "stubs/libcuda.so.1", box.root / "kit/lib64/stubs/libcuda.so")
    box.profile(cuda_root=box.root / "kit", library_path=[box.root / "stubs"])
    assert box.check("--for", "A100@580", "--", app).codes() == {"wrong-driver"}


def test_the_other_machines_glibc_is_the_one_that_counts(box):
    def check_on(glibc, *command):
        box.write("cuenv.local.toml", f'[machines.m]\nglibc = "{glibc}"')
        return box.check("--for", "m", "--", *command)

    box.profile()
    app = elf.program(box.root / "app")  # dlopen has been GLIBC_2.34's since it moved into libc
    assert "which glibc 2.28 lacks" in check_on("2.28", app).finding("missing-version")["message"]
    assert check_on("2.34", app).codes() == check_on("2.17", "/bin/ls").codes() == set()

    future = elf.library(box.root / "future/libc.so.6", defines=["f"], version="GLIBC_2.99")
    later = elf.library(box.root / "liblater.so", needs=[future], calls=["f"], flags=["-nostdlib"])
    assert box.check("--", later).codes() == {"missing-version"}
    assert check_on("2.99", later).codes() == set()

    box.profile(libraries=[elf.library(box.root / "libstack.so", flags=["-Wl,-z,execstack"])])
    assert check_on("2.41", app).codes() == {"executable-stack"}
    assert check_on("2.40", app).codes() == set()


STAND_INS = {
    "healthy": ("580.95.05", dict(STANDIN_GPUS=90)),
    "an old GPU": ("535.104.05", dict(STANDIN_GPUS=61, STANDIN_CUDA=12020)),
    "an old driver": ("470.82.01", dict(STANDIN_GPUS=80, STANDIN_CUDA=11040)),
    "a driver behind the toolkit": ("525.60.13", dict(STANDIN_GPUS=80, STANDIN_CUDA=12000)),
    "two kinds of GPU": ("580.95.05", dict(STANDIN_GPUS="80,70")),
    "a busy GPU": ("580.95.05", dict(STANDIN_GPUS="80:taken,80")),
    "no GPU": ("580.95.05", dict(STANDIN_FAULT="cuInit=100")),
    "hidden GPUs": ("580.95.05", dict(CUDA_VISIBLE_DEVICES="")),
    "a mismatch": ("580.95.05", dict(STANDIN_FAULT="cuInit=803")),
    "a crash": ("580.95.05", dict(STANDIN_FAULT="cuLaunchKernel=abort")),
    "a failing cuBLAS": ("580.95.05", dict(STANDIN_FAULT="cublasCreate=1")),
    "no driver": (None, {}),
}


@pytest.mark.parametrize("kind", STAND_INS)
def test_a_machines_report_gives_the_findings_that_the_machine_gives(box, venv, kind):
    version, variables = STAND_INS[kind]
    if not version and HAS_DRIVER:
        pytest.skip("this machine has a driver")
    python.torch(venv, cuda.wheels(venv.site), code=cuda.fatbin_code("sm_75 sm_80 sm_90"))
    venv.activate(box)
    if version:
        box.add_driver(version)
    there = box.report("doctor", **variables)
    box.write("node.json", json.dumps(there))
    shutil.rmtree(box.root / "driver", ignore_errors=True)
    assert bool(there.codes()) == (kind != "healthy")
    assert box.check("--for", "node.json", LD_LIBRARY_PATH=None)["findings"] == there["findings"]


def test_a_report_of_the_first_release_and_one_of_several_nodes(box, torch13):
    box.add_driver()
    reports = [box.report("doctor", STANDIN_GPUS=gpu) for gpu in (70, 90)]
    for number, report in enumerate(reports):
        del report["machine"]
        report["host"] = f"node{number}"
    box.write("nodes.json", "\n".join(json.dumps(report) for report in reports))
    machines = box.check("--for", "nodes.json", LD_LIBRARY_PATH=None)["machines"]
    assert [(each["name"], each["ok"]) for each in machines] == [("node0", False), ("node1", True)]

    box.profile(gpu="off")
    box.write("off.json", box.succeed("doctor", "--json").stdout)
    assert "does not tell of the GPUs" in box.cuenv("check", "--for", "off.json").stderr


@pytest.fixture
def customer(box):
    customer = Customer(box)
    customer.install("torch==2.16.0", "torchvision==0.29.2")
    return customer


@pytest.mark.parametrize("order", [1, -1])
def test_fix_chooses_a_build_for_all_of_them(box, customer, order):
    machines = [(70, "535.104.05", 12020), (120, "580.95.05", 13000)][::order]
    flags = [word for gpu, driver, _ in machines for word in ("--for", f"sm_{gpu}@{driver}")]
    report = customer.fix(*flags, "--from", "pypi", "--", *VISION)
    assert report["fixed"] and not report["computed"] and customer.packages()["torch"] == "2.10.0"
    for machine in machines:
        shutil.rmtree(box.root / "driver", ignore_errors=True)
        customer.use_gpu(*machine)
        box.succeed("run", "--", *VISION)


def test_fix_and_init_say_that_no_build_fits(box, customer):
    flags = ["--for", "K80@470", "--for", "RTX 5090@580"]
    result = box.cuenv("fix", "--yes", *flags, "--", *VISION)
    assert result.returncode == 1 and "runs on all of K80@470, RTX 5090@580" in result.stdout
    assert customer.packages()["torch"] == "2.16.0"
    result = box.cuenv("init", *flags)
    assert result.returncode == 1 and "no known build" in result.stderr
    assert not (box.project / "cuenv.toml").exists()


def test_init_pins_for_them_and_records_them(box, customer):
    result = box.succeed("init", "--for", "V100@535", "--for", "H100@580")
    written = tomli.loads((box.project / "cuenv.toml").read_text())
    assert written["profiles"]["main"]["cuda"] == "12" and "fix --for all" in result.stdout
    assert written["machines"] == {
        "v100-535": dict(gpu="V100", driver="535"),
        "h100-580": dict(gpu="H100", driver="580"),
    }
    assert customer.fix("--for", "all", "--from", "pypi")["fixed"]
    assert box.check("--for", "all")["ok"]


def test_install_chooses_a_toolchain_for_all_of_them(box):
    elf.link(box.root / "bin/pip", shutil.which("pip"))
    (box.root / "index").mkdir()
    box.env.update(
        PATH=f"{box.root}/bin:/usr/bin:/bin",
        PIP_NO_INDEX=1,
        PIP_FIND_LINKS=make_index(box.root / "index"),
        CUDA_HOME=cuda.toolkit(box.root / "kit", "13.0.96"),
    )
    box.profile(cuda=">=12")
    assert "nothing to install" in box.succeed("install", "--for", "H100@580").stdout
    result = box.cuenv("install", "--for", "K80@470", "--for", "H100@580")
    assert result.returncode == 1 and "no toolchain that profile p admits" in result.stderr
    machines = ["--for", "H100@580", "--for", "V100@550"]
    assert "now uses CUDA 12.4.127" in box.succeed("install", *machines).stdout
    assert box.check(*machines).codes() == set()


def test_builds_target_the_machines_that_the_toolchain_can_serve(box):
    for version, lists in [("12.4.127", "7.0;9.0"), ("13.0.96", "9.0")]:
        kit = cuda.toolkit(box.root / version, version)
        box.write("cuenv.toml", f'{MACHINES}[profiles.p]\ncuda_root = "{kit}"\n')
        assert box.variables()["TORCH_CUDA_ARCH_LIST"] == lists
    box.write("cuenv.local.toml", '[profiles.p]\ncuda_arch = ["8.0"]')
    assert box.variables()["CUDAARCHS"] == "80"
