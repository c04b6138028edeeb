"""`cuenv fix --yes` mends each mutation that breaks its job, and `--undo` brings it back."""

import pytest

from support.hidden import WithoutToolkit
from support.mutations import ENVIRONMENTS, subject_of
from support.repairs import INSTALLERS, attempt, hand_over, summary


@pytest.fixture(scope="module")
def repairs(request):
    """Those of each installer and environment, which are summed up after the last."""
    gathered = {}
    yield gathered
    plugins = request.config.pluginmanager
    with plugins.get_plugin("capturemanager").global_and_fixture_disabled():
        print(f"\n\n{summary(gathered)}")


@pytest.fixture(scope="module")
def breaks():
    """Whether each mutation breaks its job, which takes a run of the job to find out."""
    return {}


@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_a_broken_job_works_again(tmp_path, repairs, breaks, installer, name):
    job = ENVIRONMENTS[name]
    if job.program and installer != "conda":
        pytest.skip("conda installed all of this environment")
    done = repairs[installer, name] = []
    with subject_of(WithoutToolkit(tmp_path), job) as subject:
        hand_over(subject, installer)
        assert subject.failure() is None
        for mutation in subject.mutations():
            with mutation.applied():
                if (name, mutation.name) not in breaks:
                    breaks[name, mutation.name] = bool(subject.failure())
                if breaks[name, mutation.name]:
                    done.append(attempt(subject, mutation))
                    print(done[-1], flush=True)
        assert subject.failure() is None, "a fix was not undone"
    assert done, "the job proves nothing"
    assert [str(each) for each in done if not (each.works and each.is_undone)] == []
