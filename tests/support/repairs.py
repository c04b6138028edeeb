"""`cuenv fix` on damaged copies of real environments, judged by their jobs."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass

from .stacks import NETWORK_SETTINGS, ROOT, UV, stack, uv

INSTALLERS = ("uv", "pip", "conda")


def replace_text(path, text):
    """A copy of a stack shares its files with the stack, so none is written to."""
    path.unlink()
    path.write_text(text)


def let_install(box, *programs):
    """Puts these programs on PATH, with this machine's mirrors and the caches of the stacks."""
    tools = box.root / "tools"
    tools.mkdir()
    for program in programs:
        (tools / os.path.basename(program)).symlink_to(program)
    box.env["PATH"] += f":{tools}"
    box.env.update(
        NETWORK_SETTINGS,
        UV_CACHE_DIR=ROOT / ".uv",
        PIP_CACHE_DIR=ROOT / ".pip",
        MAMBA_ROOT_PREFIX=ROOT / ".mamba",
    )


def equip_for(box, prefix):
    """Activates a virtual or a conda environment, with uv and micromamba at hand."""
    box.env["CONDA_PREFIX" if (prefix / "conda-meta").exists() else "VIRTUAL_ENV"] = prefix
    box.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    let_install(box, UV, shutil.which("micromamba"))


def hand_to_pip(prefix):
    """Makes an environment that uv filled one that pip did, which is much slower at it."""
    uv("pip", "install", "-q", "-p", prefix, "pip")
    for path in prefix.glob("lib/python*/site-packages/*.dist-info/INSTALLER"):
        replace_text(path, "pip\n")
    settings = prefix / "pyvenv.cfg"
    lines = settings.read_text().splitlines(keepends=True)
    replace_text(settings, "".join(line for line in lines if not line.startswith("uv ")))


def move_into_conda(prefix):
    """Makes a virtual environment a conda one, with conda's Python and the same wheels."""
    [site] = prefix.glob("lib/python*/site-packages")
    wheels = site.rename(prefix.parent / "wheels")
    shutil.rmtree(prefix)
    subprocess.run(["cp", "-al", stack(site.parent.name), prefix], check=True)
    condas = {path.name.split("-")[0] for path in site.iterdir()}
    for path in wheels.iterdir():
        if path.name.split("-")[0] not in condas:
            path.rename(site / path.name)
    shutil.rmtree(wheels)


def hand_over(subject, installer):
    """Gives the subject's environment to an installer. In conda's, uv installed the wheels."""
    box, prefix = subject.box, subject.prefixes[0]
    let_install(box, shutil.which("micromamba"), *([UV] if installer != "pip" else []))
    if installer == "pip":
        hand_to_pip(prefix)
    elif installer == "conda" and subject.has_wheels:
        move_into_conda(prefix)
        box.env.update(VIRTUAL_ENV=None, CONDA_PREFIX=prefix)


def tree_of(prefixes):
    """Every file of the environments, with what tells it from another of its name."""
    listing = ["find", *prefixes, "!", "-type", "d", "-printf", r"%p %s %T@ %l\n"]
    lines = subprocess.check_output(listing, text=True, errors="surrogateescape").splitlines()
    # A link gets a new time when it is put back, and uv leaves a lock of its own.
    return {
        line if line.endswith(" ") else " ".join(line.rsplit(" ", 3)[::3])
        for line in lines
        if "/.lock " not in line
    }


@dataclass(frozen=True)
class Repair:
    mutation: str
    plans: list
    failure: str | None
    needs_cuenv: bool
    is_undone: bool

    @property
    def works(self):
        return not self.failure

    def __str__(self):
        commands = (
            " ".join(action.get("argv") or [str(action)])
            for plan in self.plans
            for action in [*plan["actions"], *({"breaks": each} for each in plan["breaks"])]
        )
        outcome = f"FAILS: {self.failure}" if self.failure else "works"
        outcome += " under cuenv" * self.needs_cuenv + ", NOT UNDONE" * (not self.is_undone)
        head = f"{self.mutation}: {outcome}, after {len(self.plans)} plans"
        return "\n    ".join([head, *commands])


def attempt(subject, mutation):
    """Fixes the mutation that is in force, runs the job, and undoes the fix."""
    box, before = subject.box, tree_of(subject.prefixes)
    result = box.cuenv("fix", "--yes", "--json", "--", *subject.command)
    report = json.loads(result.stdout)
    needs_cuenv = bool(subject.failure())
    failure = needs_cuenv and subject.failure(under_cuenv=True) or None
    if result.returncode != 0 or (report["plans"] and not report["fixed"]):
        failure = f"{report['problem']} {report['findings']}"
    is_undone = box.cuenv("fix", "--undo", "--yes").returncode == 0
    is_undone = is_undone and tree_of(subject.prefixes) == before
    return Repair(mutation.name, report["plans"], failure, needs_cuenv, is_undone)


COLUMNS = {
    "Broken": lambda each: True,
    "Works after the fix": lambda each: each.works,
    "Only under cuenv": lambda each: each.works and each.needs_cuenv,
    "With one plan": lambda each: each.works and len(each.plans) <= 1,
    "Undone": lambda each: each.is_undone,
}


def summary(repairs):
    """A Markdown table of the counts, from the repairs of each installer and environment."""
    rows = [["Installer", "Environment", *COLUMNS]]
    for names, some in repairs.items():
        rows.append([*names, *(str(sum(map(counted, some))) for counted in COLUMNS.values())])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
