"""Carrying out the fix that a finding prescribes for a copy of a stack."""

from .stacks import uv


def is_automatic(finding):
    return all(action["kind"] == "command" for action in finding["actions"])


def apply_fix(finding):
    """uv made the stacks, so it has to be the installer that each command names."""
    for action in finding["actions"]:
        assert action["kind"] == "command" and action["argv"][0] == "uv", action
        uv(*action["argv"][1:])
