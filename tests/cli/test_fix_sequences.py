"""Whatever happens, and in whatever order, every byte that the user wrote can still be found.

CUENV_SEQUENCES sets how many seeds are played, and CUENV_FIRST_SEQUENCE the first of them.
"""

import os

import pytest

from support.disks import small_disk
from support.sandbox import Sandbox, skip_without
from support.sequences import Sequence
from support.workshop import INSTALLERS

FIRST = int(os.environ.get("CUENV_FIRST_SEQUENCE", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("CUENV_SEQUENCES", 12)))


@pytest.mark.parametrize("seed, installer", [(seed, INSTALLERS[seed % 3]) for seed in SEEDS])
def test_nothing_of_the_users_is_lost(tmp_path, seed, installer):
    """Without root there is no small disk, and the steps that would fill it run on a roomy one."""
    skip_without("strace")
    (tmp_path / "other").mkdir()
    with small_disk(tmp_path / "disk", is_needed=False) as is_small:
        Sequence(Sandbox(tmp_path / "disk"), tmp_path / "other", is_small, installer, seed).play()
