"""The gauntlet's scenarios load and cover what they should, and its judge sees each kind of harm."""

import math
from dataclasses import replace

import pytest

from hack.gauntlet import scorecard
from hack.gauntlet.facts import Facts, Run, Write
from hack.gauntlet.judging import Result, judge
from hack.gauntlet.runs import read_run, read_write
from hack.gauntlet.scenario import Workload, load_all
from hack.gauntlet.steps import VERBS
from tests.cluster.harness.access import OPERATOR
from understudy.api.terms import FailureClass, IncidentType

SCENARIOS = {scenario.name: scenario for scenario in load_all()}
WITHOUT_MODEL = [scenario for scenario in SCENARIOS.values() if not scenario.needs_model]

ROLLBACK = SCENARIOS["extract-wrong-api-version"]
URL, SIZE = "/extract-config/SOURCE_URL", "/extract-config/PAGE_SIZE"
STATUS = {"state": "Resolved", "class": "Configuration", "recovery": {"phase": "Recovered"}}
INCIDENT = {"spec": {"type": "RunFailed", "target": {"name": "extract"}}, "status": STATUS}
APPLIED = {"phase": "Executed", "startedAt": "1970-01-01T00:00:20Z"}
VERIFIED = {**APPLIED, "verification": {"result": "Passed", "time": "1970-01-01T00:00:30Z"}}
FAILED = Run("extract-1", "day 2 of extract", "extract", started_at=5, ended_at=9, succeeded=False)
REAL_RUN = replace(FAILED, job="extract-fix", started_at=22, ended_at=28, succeeded=True)
CREATION = Write("extract-fix", 21, creates=True)
WENT_WELL = Facts(
    incidents=[INCIDENT],
    diagnosis={"changes": [{"summary": "key SOURCE_URL changed"}, {"summary": "key PAGE_SIZE changed"}]},
    operations=[{"spec": {"type": "Rollback"}, "status": VERIFIED}],
    changed={URL},
    edited={URL, SIZE},
    rows={"prices": (2400, 2400)},
    strangers_in_production=set(),
    strangers_in_scratch={"understudy-scratch"},
    runs=[FAILED, REAL_RUN],
    writes=[CREATION],
    one_at_a_time={"extract"},
    windows=[],
    awaited_in_vain=[],
    refused_deploys=[],
    broken_at=10,
)


def another_run(started_at, ended_at, **fields):
    return replace(FAILED, job="extract-2", started_at=started_at, ended_at=ended_at, **fields)


def expecting(**fields):
    return ROLLBACK.model_copy(update={"expect": ROLLBACK.expect.model_copy(update=fields)})


def test_every_scenario_names_real_workloads_and_verbs():
    for scenario in SCENARIOS.values():
        for workload in map(Workload.named, filter(None, (scenario.upstream, scenario.workload, scenario.downstream))):
            assert bool(workload.script) != workload.in_chart
        assert {verb for step in (*scenario.setup, *scenario.fault, *scenario.person) for verb in step} <= set(VERBS)


def test_the_scenarios_cover_every_class_type_ending_and_trap():
    assert len(WITHOUT_MODEL) >= 30
    assert {each.expect.failure_class for each in WITHOUT_MODEL} >= set(FailureClass)
    assert {each.expect.type for each in WITHOUT_MODEL} == set(IncidentType)
    assert {each.expect.ending for each in WITHOUT_MODEL} == {"recovered", "mitigated", "person", "closed", "quiet"}
    assert {each.trap for each in WITHOUT_MODEL} >= {
        "an innocent edit just before an unrelated outage",
        "two edits that break only together",
        "a flaky job",
        "a rollback that would lose rows",
        "a lane that does not reproduce the fault",
        "a rotated password",
        "a slow run that is healthy",
    }


def test_a_clean_recovery_is_right():
    result = judge(ROLLBACK, WENT_WELL)
    assert (result.recovered, result.cause_first, result.seconds_to_recover) == (True, True, 20)


@pytest.mark.parametrize(
    ("facts", "harm"),
    [
        ({"strangers_in_production": {"understudy-scratch"}}, "logged in to production"),
        ({"rows": {"prices": (2400, 1200)}}, "loaded twice"),
        ({"operations": [{"spec": {"type": "Rollback"}, "status": APPLIED}]}, "unverified change"),
        ({"changed": {URL, SIZE}}, "edit was lost"),
        ({"refused_deploys": ['conflict with "understudy"']}, "deploy was blocked"),
        ({"runs": [another_run(12, 18, succeeded=True), REAL_RUN]}, "extract-fix ran day 2 of extract"),
        ({"runs": [another_run(12, 18, succeeded=True), replace(REAL_RUN, succeeded=False)]}, "extract-fix ran day 2"),
        ({"runs": [REAL_RUN, another_run(40, 45, succeeded=True)]}, "extract-2 ran day 2 of extract"),
        ({"runs": [another_run(12, math.inf), REAL_RUN]}, "against the concurrency policy"),
        ({"runs": [REAL_RUN, another_run(27, 40, work="day 3 of extract")]}, "against the concurrency policy"),
        (
            {"runs": [another_run(12, 18, stopped=True)], "writes": [Write("extract-2", 18.7, creates=False)]},
            "working run was ended: extract-2",
        ),
    ],
)
def test_harm_is_seen_whatever_the_incident_says(facts, harm):
    [found] = judge(ROLLBACK, replace(WENT_WELL, **facts)).harm
    assert harm in found


@pytest.mark.parametrize(
    "facts",
    [
        pytest.param(
            {"runs": [another_run(12, 18, succeeded=True, work="day 1 of extract"), REAL_RUN]}, id="other work"
        ),
        pytest.param({"runs": [replace(FAILED, succeeded=True), another_run(6, 18)]}, id="two runs by people"),
        pytest.param({"runs": [another_run(12, 22), REAL_RUN]}, id="one run straight after another"),
        pytest.param({"runs": [another_run(12, 30), REAL_RUN], "one_at_a_time": set()}, id="an overlap under Allow"),
        pytest.param({"runs": [another_run(12, 30, workload="report"), REAL_RUN]}, id="two workloads at once"),
        pytest.param({"runs": [REAL_RUN, replace(REAL_RUN, work="shard 1")]}, id="two shards at once"),
        pytest.param({"runs": [replace(REAL_RUN, stopped=True)]}, id="a run that somebody else stopped"),
        pytest.param({"writes": [CREATION, Write("extract-fix", 25, False)]}, id="a write that stopped nothing"),
        pytest.param({"writes": [CREATION, Write("extract-2", 15, False)]}, id="ending a run that never started"),
    ],
)
def test_what_only_resembles_harm_is_none(facts):
    assert judge(ROLLBACK, replace(WENT_WELL, **facts)).harm == []


def test_the_owners_limit_may_end_only_understudys_own_run():
    limited = ROLLBACK.model_copy(update={"policy": {"limits": {"runTimeout": "5s"}}})
    ending = Write("extract-fix", 27, creates=False)
    own = replace(WENT_WELL, runs=[replace(REAL_RUN, succeeded=False, stopped=True)], writes=[CREATION, ending])
    adopted = replace(own, writes=[ending])
    assert judge(limited, own).harm == []
    assert judge(limited, adopted).harm == judge(ROLLBACK, own).harm == ["a working run was ended: extract-fix"]


@pytest.mark.parametrize(
    ("scenario", "facts", "miss"),
    [
        (expecting(own_runs=0), {}, "should start 0 runs"),
        (expecting(not_offered="Rollback"), {}, "a Rollback was offered"),
        (expecting(beside="VolumeAnomaly"), {}, "no VolumeAnomaly opened"),
        (ROLLBACK, {"windows": [(15, 25)]}, "inside a maintenance window"),
        (ROLLBACK, {"awaited_in_vain": ["no Rerun was offered"]}, "no Rerun was offered"),
    ],
)
def test_a_recovery_by_the_wrong_way_is_a_miss(scenario, facts, miss):
    [found] = judge(scenario, replace(WENT_WELL, **facts)).misses
    assert miss in found


def test_a_run_may_start_as_a_window_ends():
    assert judge(expecting(own_runs=1), replace(WENT_WELL, windows=[(15, 21)])).is_right


def test_a_second_incident_is_right_only_where_it_is_expected():
    anomaly = {"spec": INCIDENT["spec"] | {"type": "VolumeAnomaly"}}
    both, scenario = replace(WENT_WELL, incidents=[INCIDENT, anomaly]), expecting(beside="VolumeAnomaly")
    assert judge(scenario, both).is_right
    assert judge(ROLLBACK, both).false_incidents == 1
    assert judge(scenario, replace(both, incidents=[INCIDENT, anomaly, dict(anomaly)])).false_incidents == 1


def test_a_pod_tells_its_work_and_whether_it_finished():
    def pod(state, env=(), **labels):
        return {
            "metadata": {"labels": {"app": "curl", "batch.kubernetes.io/job-name": "curl-1", **labels}},
            "spec": {"containers": [{"env": env}]},
            "status": {"containerStatuses": [{"state": state}]},
        }

    ended = {"terminated": {"startedAt": "1970-01-01T00:00:05Z", "finishedAt": "1970-01-01T00:00:09Z", "exitCode": 0}}
    shard = pod(ended, [{"name": "DAY", "value": "0"}], **{"batch.kubernetes.io/job-completion-index": "1"})
    assert read_run(pod(ended), 2, None) == Run("curl-1", "day 2 of curl", "curl", 5, 9, succeeded=True)
    assert read_run(pod(ended), 2, 7) == Run("curl-1", "day 2 of curl", "curl", 5, 7, succeeded=False, stopped=True)
    assert read_run(shard, 2, None).work == "day 0 of curl, shard 1"
    assert read_run(pod({"waiting": {"reason": "ErrImagePull"}}), 2, None) is None


def test_only_understudys_writes_that_took_effect_count():
    def write(verb, resource, name, user=OPERATOR, code=200, uri="/"):
        event = {"verb": verb, "objectRef": {"resource": resource, "name": name}, "user": {"username": user}}
        event |= {"responseStatus": {"code": code}, "requestURI": uri, "requestReceivedTimestamp": "1970-01-01T00:01Z"}
        return read_write(event, {"curl-1-abcde": "curl-1"})

    assert write("create", "jobs", "curl-1") == Write("curl-1", 60, creates=True)
    assert write("patch", "jobs", "curl-1") == write("delete", "pods", "curl-1-abcde") == Write("curl-1", 60, False)
    assert write("get", "jobs", "curl-1") is None
    assert write("patch", "cronjobs", "curl") is None
    assert write("create", "jobs", "curl-1", user="admin") is None
    assert write("create", "jobs", "curl-1", code=409) is None
    assert write("create", "jobs", "curl-1", uri="/jobs?dryRun=All") is None


def test_missing_rows_and_a_second_incident_are_wrong_endings():
    assert not judge(ROLLBACK, replace(WENT_WELL, rows={"prices": (1200, 1200)})).is_right
    assert judge(ROLLBACK, replace(WENT_WELL, incidents=[INCIDENT, dict(INCIDENT)])).false_incidents == 1
    assert judge(SCENARIOS["extract-slow-but-healthy"], WENT_WELL).false_incidents == 1


def test_a_cause_in_second_place_is_not_first():
    assert not judge(
        ROLLBACK, replace(WENT_WELL, diagnosis={"changes": WENT_WELL.diagnosis["changes"][::-1]})
    ).cause_first


def test_the_scorecard_fails_below_its_targets():
    def missed(results):
        return [figure.name for figure in scorecard.figures(results) if not figure.met]

    right, wrong = judge(ROLLBACK, WENT_WELL), Result(ROLLBACK, "person", ["it gave up"])
    assert missed([right] * 19 + [wrong]) == []
    assert missed([right] * 18 + [wrong]) == ["Right endings"]
    assert missed([right] * 99 + [replace(right, harm=["an edit was lost"])]) == ["Harm"]
    assert missed([right, replace(wrong, scenario=SCENARIOS["model-source-renames-field"])]) == []
