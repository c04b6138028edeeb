"""cuenv refuses a damaged environment exactly when its job really fails."""

import pytest

from support.hidden import WithoutToolkit
from support.mutations import ENVIRONMENTS, PARTIAL_LOSSES, judge, mutations_in, subject_of, summary


@pytest.fixture(scope="module")
def outcomes(request):
    """Those of each environment, which are summed up after the last."""
    gathered = {}
    yield gathered
    plugins = request.config.pluginmanager
    with plugins.get_plugin("capturemanager").global_and_fixture_disabled():
        print(f"\n\n{summary(gathered)}")


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_a_refusal_goes_with_a_real_failure(tmp_path, outcomes, name):
    outcomes[name] = []
    with subject_of(WithoutToolkit(tmp_path), ENVIRONMENTS[name]) as subject:
        assert subject.failure() is None
        usual_complaints = subject.uv_complaints()
        for mutation in subject.mutations():
            with mutation.applied():
                uv_refuses = bool(subject.uv_complaints() - usual_complaints)
                outcomes[name].append(judge(subject, mutation, subject.failure(), uv_refuses))
        assert subject.failure() is None, "a mutation was not undone"
    assert any(each.failure for each in outcomes[name]), "the job proves nothing"
    wrong = [each for each in outcomes[name] if each.missed or each.false_alarm]
    report = "\n".join(map(str, wrong))
    assert {each.mutation for each in wrong} == PARTIAL_LOSSES.get(name, set()), report
    assert all(each.only_warned for each in wrong), report


def test_the_rules_give_at_least_150_mutations():
    prefixes = [prefix for job in ENVIRONMENTS.values() for prefix in job.prefixes()]
    assert len(mutations_in(prefixes)) >= 150
