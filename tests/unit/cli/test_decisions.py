"""The command line's pure decisions: answers, endings, targets, commits, starter policies and MCP's bounds."""

import re

import orjson
import pytest
import yaml

from tests import stories
from tests.cluster.harness import builders
from understudy.api.policy import PolicySpec
from understudy.cli.asking import answer_in
from understudy.cli.commit import is_commit
from understudy.cli.errors import Exit, Failure
from understudy.cli.follow import ending
from understudy.cli.lookup import split
from understudy.cli.mcp_server import MOST_BYTES, bounded
from understudy.cli.operate import parse_targets
from understudy.cli.records import IncidentRecord
from understudy.cli.starter import recommended_mode, starter
from understudy.workloads.kinds import ADAPTERS

EARLIER = stories.step("Acknowledged", "last week", "ana")
STALLED = {"type": "Stalled", "status": "True", "reason": "Triage", "message": "", "lastTransitionTime": stories.NOW}


def version(*steps, asking=True, count=None):
    manifest = stories.incident("a", steps=[EARLIER, *steps], step_count=count or 1 + len(steps))
    manifest["metadata"]["annotations"] = {"understudy.dev/close": "ana"} if asking else {}
    return IncidentRecord(manifest)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (version(), None),
        (version(stories.step("Assigned", "by another", "bo")), None),
        (version(stories.step("Closed", "closed it", "ana")), (Exit.DONE, "closed it")),
        (version(stories.step("Refused", "it is closed", "ana"), asking=False), (Exit.REFUSED, "it is closed")),
        (version(stories.step("Void", "unverified"), asking=False), (Exit.REFUSED, "unverified")),
    ],
)
def test_only_a_new_step_in_the_callers_name_is_an_answer(later, expected):
    answer = answer_in(later, version(), "close", "ana")
    assert (answer and (answer.code, answer.detail)) == expected


def test_an_answer_is_found_in_a_story_that_dropped_steps():
    later = version(stories.step("Closed", "closed it", "ana"), count=91)
    assert answer_in(later, version(count=90), "close", "ana").detail == "closed it"


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({}, None),
        ({"phase": "Verifying"}, None),
        ({"phase": "AwaitingApproval"}, Exit.NEEDS_PERSON),
        ({"phase": "Failed"}, Exit.REFUSED),
        ({"phase": "Failed", "cue": "Retry"}, None),
        ({"conditions": [STALLED]}, Exit.NEEDS_PERSON),
        ({"phase": "Mitigated"}, Exit.DONE),
        ({"phase": "Recovered", "state": "Resolved"}, Exit.DONE),
        ({"state": "Declined", "reason": "SelfRecovered"}, Exit.DONE),
        ({"type": "Drill", "phase": "Failed"}, None),
        ({"type": "Drill", "state": "Closed", "reason": "DrillFailed"}, Exit.REFUSED),
    ],
)
def test_following_ends_with_a_code_for_the_outcome(status, expected):
    assert ending(IncidentRecord(stories.incident("a", **status))) == expected


def test_targets_are_typed_as_for_kubectl():
    assert parse_targets(["cj", "a", "b", "a"]) == [("CronJob", "a"), ("CronJob", "b")]
    assert parse_targets(["cronjob.batch/a", "CM/b.c"]) == [("CronJob", "a"), ("ConfigMap", "b.c")]


@pytest.mark.parametrize(
    ("typed", "cause"), [(["a"], "has no kind"), (["secret/a"], "not a kind"), (["job", *"abcdefghijk"], "at most 10")]
)
def test_bad_targets_are_refused(typed, cause):
    with pytest.raises(Failure, match=cause):
        parse_targets(typed)


@pytest.mark.parametrize("typed", ["--all", "-A", "a,b", "a=b", "..", "../../secrets", "a b", "a?watch=1", "job/", ""])
def test_a_name_is_never_an_option_a_path_or_a_selector(typed):
    with pytest.raises(Failure):
        split(typed)


@pytest.mark.parametrize(
    ("deployed", "matches"),
    [("4f2a9c1", True), ("4F2A9C1D7E00", True), ("main@sha1:4f2a9c1d7e", True), ("04f2a9c1d", False), ("4f", False)],
)
def test_a_commit_matches_by_prefix_either_way(deployed, matches):
    assert is_commit(deployed, "4f2a9c1d") == matches


def written(environment, name="no"):
    key = {"kind": "Secret", "metadata": {"name": "key"}}
    pod = builders.pod_spec("true", env={"DEST_URL": "postgres://me:hunter2@db"}, env_from=[key])
    metadata = {"name": name, "namespace": "2024", "uid": "u", "resourceVersion": "1"}
    job = {"metadata": metadata | {"creationTimestamp": stories.ago(1)}, "spec": builders.job_spec(pod, {})}
    return starter(name, "2024", environment, recommended_mode(environment), [ADAPTERS["Job"].read(job)], by_name=True)


@pytest.mark.parametrize(
    ("environment", "advised"),
    [("development", ("Autopilot", 50, True)), ("production", ("Propose", 25, False)), (None, ("Propose", 25, False))],
)
def test_a_starter_has_the_settings_for_its_environment_and_no_lane_yet(environment, advised):
    policy = yaml.safe_load(written(environment))
    spec = PolicySpec.model_validate(policy["spec"])
    assert (spec.mode, spec.verify.max_record_delta_percent, spec.verify.allow_column_removal) == advised
    assert (policy["metadata"], spec.names, spec.rehearsal) == ({"name": "no", "namespace": "2024"}, ["no"], None)


def test_a_starters_lane_is_valid_once_uncommented_and_holds_no_value():
    head, _, lane = written(None).partition("  # rehearsal:")
    spec = PolicySpec.model_validate(yaml.safe_load(head + "  rehearsal:" + re.sub("(?m)^  # ", "  ", lane))["spec"])
    assert ([v.name for v in spec.rehearsal.env], [s.name for s in spec.rehearsal.secrets]) == (["DEST_URL"], ["key"])
    assert "hunter2" not in head + lane


def test_an_mcp_answer_is_cut_only_past_its_bound_and_says_so():
    assert bounded({"a": ["b"] * 100}) == {"a": ["b"] * 100}
    huge = bounded({"diff": "\x01" * 32768, "steps": [{"detail": "é" * 1024}] * 50})
    assert len(orjson.dumps(huge)) <= MOST_BYTES
    assert huge["truncated"] and huge["steps"]
