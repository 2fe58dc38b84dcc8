"""What a gap in admission puts in doubt."""

import pytest

from understudy.operations.admission_policies import Installed
from understudy.operations.unverified import UNVERIFIED_ORIGIN, doubts

OPERATION = {"type": "Delete", "requestedBy": "bob"}


def test_requests_are_marked_once_and_other_annotations_never():
    annotations = {"understudy.dev/assign": "alice", "understudy.dev/assign-to": "bob", "team": "data"}
    incident = {"metadata": {"annotations": annotations}, "spec": {"type": "RunFailed"}}
    marks = doubts(incident)
    assert marks == {"annotations": {"understudy.dev/assign": "alice (unverified)"}}

    annotations |= marks["annotations"]
    assert doubts(incident) == {}


@pytest.mark.parametrize(
    ("spec", "status", "in_doubt"),
    [
        (OPERATION, {}, True),
        (OPERATION, {"phase": "PendingApproval"}, False),
        ({"type": "Drill"}, {"state": "Triage"}, True),
        ({"type": "Drill"}, {"state": "Active", "recovery": {"phase": "Rehearsing"}}, False),
        ({"type": "BudgetExceeded"}, {}, False),
    ],
)
def test_an_author_is_in_doubt_until_the_operator_has_taken_the_object_up(spec, status, in_doubt):
    marks = doubts({"metadata": {}, "spec": spec, "status": status})
    assert marks == ({"labels": {UNVERIFIED_ORIGIN: "true"}} if in_doubt else {})


@pytest.mark.parametrize(
    ("generation", "created", "witnessed"),
    [(1, "12:01:00", True), (1, "12:00:01", False), (1, "11:30:00", False), (2, "12:01:00", False)],
)
def test_only_an_object_made_well_after_the_last_unedited_policy_is_above_doubt(generation, created, witnessed):
    policies = [
        {"generation": generation, "creationTimestamp": "2030-01-01T11:00:00Z"},
        {"generation": 1, "creationTimestamp": "2030-01-01T12:00:00Z"},
    ]
    manifest = {"metadata": {"creationTimestamp": f"2030-01-01T{created}Z"}}
    assert Installed(policies, [], {}).witnessed(manifest) == witnessed
