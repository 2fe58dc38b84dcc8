"""A figure that is missing from a lost log says nothing against a fix."""

import pytest

from understudy.api.policy import Rules
from understudy.evidence.profile import Profile
from understudy.evidence.reading import Reading
from understudy.evidence.verdict import Observed, beyond_approval, compare


@pytest.mark.parametrize(("is_lost", "verdict"), [(True, "NeedsHuman"), (False, "Fail")])
def test_only_a_whole_log_shows_that_a_run_stopped_reporting(is_lost, verdict):
    rules = Rules.model_validate({"detect": {"contract": {"minRecords": 1}}})
    comparison = compare(Observed(None, Reading(incomplete=is_lost), True, Profile(records=500), 0), rules)
    assert comparison.verdict == verdict
    assert (beyond_approval(comparison, None) is None) is is_lost
