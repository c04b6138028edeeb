"""A secret is in no output, and in no file that more people can read than its source."""

import base64
import contextlib
import json
import os
import re
import socket
import stat
from pathlib import Path

import pytest

from support.faults import VISION
from support.shop import Customer, served, shop
from support.terminal import Terminal

SECRET = "hunter2marker"
ADDRESSES = {
    "password": f"http://me:{SECRET}@{{}}/whl",
    "user": f"http://{SECRET}@{{}}/whl",
    "path": f"http://{{}}/{SECRET}/whl",
    "query": f"http://{{}}/whl?token={SECRET}",
}
JOB = ("--", "python", "train.py", "--token", SECRET)
COMMANDS = {
    "allow": [()],
    "activate": [],  # it prints the profile's variables, as `env` does; see the last two tests
    "deactivate": [("--shell", "bash")],
    "check": [
        (),
        ("--tree", *JOB),
        ("--for", "V100@535", *JOB),
        ("--why", "cublas"),
        ("--ambient",),
    ],
    "run": [JOB, ("--force", *JOB)],
    "trace": [JOB],
    "doctor": [(), ("--markdown",)],
    "smoke": [(), ("--framework",)],
    "install": [("--dry-run",), ("cuda124", "--dry-run"), ("cuda124",)],
    "lock": [("--check",), ()],
    "list": [(), ("--names",)],
    "fix": [("--dry-run", *JOB), ("--yes", *JOB), ("--undo", "--dry-run"), ("--undo", "--yes")],
    "env": [],
    "hook": [("bash",)],
    "ide": [("python",), ("jupyter",)],
    "inspect": [(str(os.getpid()),)],
    "explain": [()],
    "noexecstack": [("cuenv.local.toml",)],
    "completions": [("bash",)],
    "init": [()],
    "uninstall": [("cuda124",)],
    "clean": [()],
    "deny": [()],
}


@pytest.fixture
def dead_server():
    """The address of a port that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def write_privately(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_text(text)


def leaks_in_files(box):
    """The files that hold the secret and that others may read, whatever folder they are in."""
    paths = (path for path in box.root.rglob("*") if path.is_file() and not path.is_symlink())
    readable = (path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077)
    # An installer's own cache is that installer's concern.
    ours = (path for path in readable if not re.search(r"/\.cache/(uv|pip)/", str(path)))
    return [path for path in ours if SECRET.encode() in path.read_bytes()]


def leaks_in_output(box, commands):
    leaks = []
    for name, variants in commands.items():
        has_json = "--json" in box.succeed(name, "--help").stdout
        for arguments in variants:
            for flags in [(), ("--json",)][: 1 + (has_json and "--markdown" not in arguments)]:
                result = box.cuenv(name, *flags, *arguments)
                lines = (result.stdout + result.stderr).splitlines()
                leaks += [(name, *flags, line) for line in lines if SECRET in line]
                leaks += leaks_in_files(box)
    return leaks


def serve_anything(request):
    """Takes a token anywhere in an address."""
    request.path = request.path.replace(f"/{SECRET}", "").split("?")[0]


def needs_other_build(box, installer="uv"):
    customer = Customer(box, installer)
    customer.install("torch==2.16.0", "torchvision==0.29.2")
    customer.use_gpu(70, "535.104.05", 12020)
    box.write("train.py", VISION[-1])
    return customer


def test_the_list_has_every_command(box):
    assert set(COMMANDS) == set(re.findall(r"^  ([a-z]+) ", box.succeed("--help").stdout, re.M)) - {
        "cuenv"
    }


@pytest.mark.parametrize(
    "kind, installer", [*((kind, "uv") for kind in ADDRESSES), ("path", "pip")]
)
def test_no_command_shows_a_secret_from_any_input(box, dead_server, kind, installer):
    customer = needs_other_build(box, installer)
    with served(shop(), serve_anything) as server:
        index = ADDRESSES[kind].format(server.removeprefix("http://"))
        mirror = index.replace("/whl", "/pypi")
        del box.env["PIP_INDEX_URL"]
        box.env.update(CUENV_TORCH_INDEX=index, PIP_EXTRA_INDEX_URL=mirror, PIP_RETRIES=1)
        box.env.update(HF_TOKEN=SECRET, https_proxy=f"http://me:{SECRET}@{dead_server}")
        write_privately(box.home / ".config/pip/pip.conf", f"[global]\nindex-url = {mirror}\n")
        write_privately(box.project / "cuenv.toml", f'[profiles.p] # {SECRET}\ncuda = "13"\n')
        variables = f'[profiles.p.env]\nWANDB_API_KEY = "{SECRET}"\nHF_TOKEN = ""\n'
        write_privately(box.project / "cuenv.local.toml", variables)
        own = customer.venv.install("own")
        write_privately(own / "direct_url.json", json.dumps({"url": index}))
        assert leaks_in_output(box, COMMANDS) == []
        box.succeed("allow")
        assert [path for path in box.home.rglob("trust/*") if SECRET in path.read_text()]


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("kind", ["password", "path"])
def test_a_private_index_still_serves_the_fix_and_the_printed_command(box, kind, installer):
    customer = needs_other_build(box, installer)
    credentials = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    arguments = []

    def refuse_strangers(request):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                arguments.append(path.read_bytes())
        if SECRET not in request.path and request.headers["Authorization"] != credentials:
            request.send_error(401)
            return True
        serve_anything(request)

    with served(shop(), refuse_strangers) as server:
        box.env["CUENV_TORCH_INDEX"] = ADDRESSES[kind].format(server.removeprefix("http://")) + "/"
        [plan] = customer.fix("--", *VISION)["plans"]
        assert customer.packages()["torch"] == "2.14.1+cu126"
        assert arguments and not [
            each for each in arguments if box.env["CUENV_TORCH_INDEX"][:-1].encode() in each
        ]
        box.succeed("fix", "--undo", "--yes")
        for action in plan["actions"]:
            customer.succeed(*action["argv"])
        assert customer.packages()["torch"] == "2.14.1+cu126"


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("kind", ADDRESSES)
@pytest.mark.slow
def test_nor_does_an_installer_that_cannot_reach_its_index(box, dead_server, kind, installer):
    Customer(box, installer).install("--no-deps", "torch==2.7.1")
    box.env.update(
        PIP_INDEX_URL=ADDRESSES[kind].format(dead_server), PIP_RETRIES=1, UV_HTTP_RETRIES=0
    )
    for command in (["fix", "--yes"], ["fix", "--dry-run"], ["install", "cuda126"]):
        result = box.cuenv(*command)
        assert result.returncode == 1 and SECRET not in result.stdout + result.stderr
        assert dead_server in result.stdout + result.stderr


@pytest.mark.parametrize(
    "name, mode, text",
    [
        ("cuenv.toml", 0o644, f'[profiles.p.env]\nA = "1"\nTOKEN = {SECRET}'),
        ("cuenv.toml", 0o644, f'[profiles.p]\nenv = {{ TOKEN = "{SECRET} }}'),
        ("cuenv.toml", 0o644, f"[profiles.p]\nenv.TOKEN = “{SECRET}”"),
        ("cuenv.toml", 0o644, f'[profiles.p.env]\nTOKEN = ["{SECRET}"]'),
        ("cuenv.toml", 0o644, f'[profiles.p]\nrequires = ["a @ https://me:{SECRET}@host/a.whl"]'),
        ("cuenv.toml", 0o600, f"[profiles.p]\ncuda = twelve # {SECRET}"),
        ("cuenv.local.toml", 0o644, f"[profiles.p]\n{SECRET}"),
    ],
)
def test_nor_does_the_error_for_a_mistyped_profile(box, name, mode, text):
    box.profile()
    box.write(name, text).chmod(mode)
    for command in (["check"], ["doctor", "--markdown"], ["doctor", "--json"], ["run", "true"]):
        result = box.cuenv(*command)
        assert f"{name}:{len(text.splitlines())}:" in result.stderr
        assert SECRET not in result.stdout + result.stderr


def test_a_printed_uv_command_names_the_variable_of_a_private_mirror(box):
    customer = Customer(box)
    customer.install("--no-deps", "torch==2.7.1")
    with served(shop(), serve_anything) as server:
        box.env["PIP_INDEX_URL"] = f"{server}/{SECRET}/pypi"
        [action] = box.check()["findings"][0]["actions"]
        assert "$PIP_INDEX_URL" in action["argv"][-1]
        customer.succeed(*action["argv"])
    customer.succeed("python", "-c", "import torch")


def test_an_index_without_a_scheme_is_not_shown_as_a_path(box):
    needs_other_build(box)
    for index in (f"me:{SECRET}@host/whl", f"host/{SECRET}/whl"):
        shown = box.cuenv("check", "--for", "V100@535", CUENV_TORCH_INDEX=index).stdout
        assert "+cu126" in shown and SECRET not in shown


def test_no_copy_of_a_private_file_is_more_readable(box):
    needs_other_build(box)
    path = box.project / "cuenv.toml"
    write_privately(path, f'[profiles.p] # {SECRET}\ncuda = "13"\n')
    assert box.report("fix", "--yes", "--", *VISION)["fixed"] and '"13"' not in path.read_text()
    path.write_text(path.read_text() + "# edited\n")
    box.succeed("fix", "--undo", "--yes")
    assert SECRET in path.with_suffix(".toml.before-fix").read_text()
    write_privately(box.project / "cuenv.lock", f"damaged {SECRET}")
    box.profile(cuda="13")
    box.cuenv("lock", "--update")
    assert SECRET in (box.project / "cuenv.lock.damaged").read_text()
    assert leaks_in_files(box) == [] and (box.project / "cuenv.lock").stat().st_mode & 0o077 == 0


def test_a_secret_is_in_no_variable_but_its_own(box):
    box.profile(env={"KEY": SECRET, "TOKEN": "none"}).chmod(0o600)
    given = box.variables(TOKEN=f"old{SECRET}")
    assert [name for name, value in given.items() if SECRET in value] == ["KEY"]
    for language in ("bash", "zsh", "fish", "tcsh", "json", "dotenv", "lmod", "tcl"):
        assert box.succeed("env", "--format", language, TOKEN=SECRET).stdout.count(SECRET) == 1
    assert leaks_in_files(box) == []


def test_a_shell_gets_its_own_secret_back(box):
    box.profile(env={"TOKEN": "none"})
    box.succeed("allow")
    terminal = Terminal(box, "bash", f"export TOKEN={SECRET}")
    terminal.hook()
    terminal.type("cd project")
    assert SECRET not in str(terminal.variables())
    terminal.type("cuenv clean; rm -rf $TMPDIR/*; cd ..")
    assert terminal.variables()["TOKEN"] == SECRET
    terminal.child.close(force=True)
