"""`check --imports` and `fix` on packages that were drawn by a seed. `-rP` shows each outcome."""

from dataclasses import replace

import pytest

from support.drawn import DRAWN, outcomes_of

# Each with a word of its damage. docs/test-results.md says why.
NOT_REPAIRED = {
    ("theano", "none"),
    ("theano-pymc", "pytorch-cpu"),
    ("torchsr", "pytorch-cpu"),
    ("pytorch-fid", "pytorch-cpu"),
}


@pytest.mark.parametrize("package", DRAWN)
def test_cuenv_agrees_with_the_import_and_repairs_it(package):
    outcomes = list(outcomes_of(package))
    if not outcomes:
        pytest.skip(f"{package} cannot be installed on this machine")
    for each in outcomes:
        print(replace(each, remarks=""))
    for each in outcomes:
        needs_driver = each.imported is None and "driver" in each.remarks
        assert each.imported == each.works or needs_driver, each
        assert each.works_after_fix or not each.is_called_fixed, each
        if each.works and each.damage == "none":
            assert each.is_passed and each.is_passed_by_files, each
        if each.imported is False and (package, each.damage.split()[-1]) not in NOT_REPAIRED:
            assert each.is_called_fixed, each
