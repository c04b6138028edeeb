"""Carrying out the fix that a finding prescribes for a copy of a stack."""

import os

from . import elf
from .stacks import UV, uv


def give_uv(box):
    """Puts uv where its own installer does, and returns the path by which a fix names it."""
    return str(elf.link(box.home / ".local/bin/uv", UV))


def is_automatic(finding):
    return all(action["kind"] == "command" for action in finding["actions"])


def apply_fix(finding):
    """uv made the stacks, so it has to be the installer that each command names."""
    for action in finding["actions"]:
        assert action["kind"] == "command" and os.path.samefile(action["argv"][0], UV), action
        uv(*action["argv"][1:])
