"""Who decides, when a real run may start, and what its Job looks like."""

from datetime import UTC, datetime, timedelta

import pytest

from understudy.api import names
from understudy.api.evidence import Comparison
from understudy.api.policy import PeoplesOperations, Rules
from understudy.diagnose.candidate import RERUN, Candidate
from understudy.kube.cache import Cache
from understudy.operations import snapshot
from understudy.operations.artifact import Artifact, Change
from understudy.operations.capture import irreversible
from understudy.operations.gate import approval_reasons, hands_over, second_person_reason
from understudy.operations.planning import flux_hold
from understudy.operations.refusals import without_echo
from understudy.operations.run_manifest import RunOrder
from understudy.operations.run_timing import crossed_tick
from understudy.workloads.fields import Edit
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.ledger import Fix, Ledger
from understudy.workloads.metadata import read_seen
from understudy.workloads.ticks import Tick

NOW = datetime(2027, 1, 2, 12, 0, 30, tzinfo=UTC)
FLUX = {"kustomize.toolkit.fluxcd.io/name": "data"}
EDIT = Edit(kind="ConfigMap", name="settings", path=["data", "A"], before="2", after="1")
ROLLBACK = Candidate(action="Rollback", summary="put A back", edits=[EDIT])
TRUSTING = {"mode": "Autopilot", "actions": {"Rollback": "Auto"}}
PASS = Comparison(verdict="Pass")


def manifest(kind, spec=None, labels=None, name="prices", **rest):
    metadata = {"namespace": "data", "name": name, "uid": "u", "resourceVersion": "1", "labels": labels or {}}
    return {"kind": kind, "metadata": metadata | {"creationTimestamp": "2027-01-01T00:00:00Z"}, "spec": spec, **rest}


def job_spec(**fields):
    container = {"name": "main", "envFrom": [{"configMapRef": {"name": "settings"}}]}
    return {"template": {"spec": {"containers": [container]}}, **fields}


def cron_job(labels=None, job=None, status=None, **spec):
    spec = {
        "schedule": "* * * * *",
        "jobTemplate": {"metadata": {"labels": labels or {}}, "spec": job or job_spec()},
    } | spec
    return manifest("CronJob", spec, labels, status=status or {})


def read(workload):
    return ADAPTERS[workload["kind"]].read(workload)


def reasons(workload=None, rules=TRUSTING, ledger=None, candidate=ROLLBACK, comparison=PASS):
    workload = read(workload or cron_job())
    return approval_reasons(workload, Rules.model_validate(rules), ledger or Ledger(), candidate, comparison, NOW)


def fixes(*digests, hours_ago=1):
    return Ledger(fixes=[Fix(time=NOW - timedelta(hours=hours_ago), digest=digest) for digest in digests])


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"candidate": RERUN, "comparison": None, "ledger": fixes("a", "b", "c")},
        {"workload": cron_job(job=job_spec(backoffLimit=0)), "rules": TRUSTING | {"idempotent": True}},
        {"workload": cron_job(suspend=True)},
        {"workload": manifest("Deployment", job_spec())},
        {"ledger": fixes("a", "b", "b", ROLLBACK.digest)},
        {"ledger": fixes("a", "b", "c", hours_ago=24)},
    ],
)
def test_a_fix_executes_by_itself(case):
    assert reasons(**case) == []


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"rules": TRUSTING | {"mode": "Propose"}}, "mode is Propose"),
        ({"rules": {"mode": "Autopilot"}}, "Rollback to Approve"),
        ({"comparison": Comparison(verdict="Inconclusive", summary="the control passed")}, "the control passed"),
        ({"comparison": Comparison(verdict="NeedsHuman")}, "NeedsHuman"),
        ({"comparison": Comparison()}, "verdict is missing"),
        ({"candidate": ROLLBACK.model_copy(update={"cautions": ["it is shared"]})}, "it is shared"),
        ({"ledger": fixes("a", "b", "c")}, "3 other fixes"),
        ({"workload": manifest("Deployment", job_spec(paused=True))}, "no run can check"),
        ({"workload": manifest("Deployment", job_spec(replicas=0))}, "no run can check"),
    ],
)
def test_each_rule_alone_calls_for_a_person(case, words):
    (only,) = reasons(**case)
    assert words in only


def test_gitops_takes_a_fix_of_anything_that_it_manages():
    none, managed = Cache(read_seen), Cache(read_seen)
    managed.observe(manifest("ConfigMap", labels=FLUX, name="settings"))
    plain, synced = read(cron_job()), read(cron_job(FLUX))
    assert hands_over(synced, Rules(), ROLLBACK, none)
    assert hands_over(plain, Rules(), ROLLBACK, managed)
    assert not hands_over(plain, Rules(), ROLLBACK, none)
    assert not hands_over(synced, Rules(), RERUN, managed)
    assert not hands_over(synced, Rules(gitops="Patch"), ROLLBACK, managed)


def test_the_strictest_threshold_of_the_targets_counts():
    rules = [
        PeoplesOperations(),
        PeoplesOperations(approval_above_targets=5),
        PeoplesOperations(approval_above_targets=2),
    ]
    assert second_person_reason(rules, 2) is None
    assert "above 2" in second_person_reason(rules, 3)
    assert second_person_reason([PeoplesOperations(approval_above_targets=0)], 1)
    assert second_person_reason([*rules, PeoplesOperations(require_approval=True)], 1)


@pytest.mark.parametrize(
    ("second", "usual", "last_minute", "has_the_fix", "tick_minute"),
    [
        (30, 10, 0, True, None),
        (30, 26, 0, True, 1),
        (57, None, 0, True, 1),
        (62, 1, 0, True, 1),  # the tick has passed, and its run is yet to appear
        (62, 1, 1, True, None),
        (50, 10, 0, False, 1),
        (30, 90, 0, False, None),  # no gap is long enough, so waiting gains nothing
    ],
)
def test_a_run_does_not_cross_a_tick(second, usual, last_minute, has_the_fix, tick_minute):
    cron = read(cron_job(status={"lastScheduleTime": f"2027-01-02T12:0{last_minute}:00Z"})).cron
    now = NOW.replace(second=0) + timedelta(seconds=second)
    tick = crossed_tick(cron, usual and timedelta(seconds=usual), now, has_the_fix=has_the_fix)
    assert (tick and tick.minute) == tick_minute


def order(workload, *run_only):
    artifact = Artifact(action="0123456789", run_only=list(run_only))
    return RunOrder("op", "inc", read(workload), artifact, Tick(NOW))


def test_a_real_run_has_no_tracking_label_and_outlives_its_ttl():
    workload = cron_job(FLUX | {"team": "data"}, job_spec(ttlSecondsAfterFinished=0))
    job = order(workload).job(workload)
    assert job["metadata"]["labels"] == {"team": "data", names.OPERATION: "op", names.INCIDENT: "inc"}
    assert job["spec"]["ttlSecondsAfterFinished"] == 1200
    assert job["metadata"]["annotations"] == {"batch.kubernetes.io/cronjob-scheduled-timestamp": "2027-01-02T12:00:30Z"}
    assert "finalizers" not in job["metadata"]


def test_a_real_run_keeps_labels_that_only_resemble_a_launchers():
    labels = {"task_id": "7", "airflow-may-call": "yes"}
    workload = cron_job(job=job_spec())
    workload["spec"]["jobTemplate"]["spec"]["template"]["metadata"] = {"labels": dict(labels)}
    assert order(workload).job(workload)["spec"]["template"]["metadata"]["labels"] == labels


def test_a_handed_over_run_reads_private_copies():
    workload = cron_job()
    handed_over = order(workload, Change(kind="ConfigMap", name="settings", uid="c", edits=[EDIT]))
    (copy,) = handed_over.copies({"settings": {"data": {"A": "2", "B": "kept"}}}, None)
    (container,) = handed_over.job(workload)["spec"]["template"]["spec"]["containers"]
    assert copy["data"] == {"A": "1", "B": "kept"}
    assert container["envFrom"][0]["configMapRef"]["name"] == copy["metadata"]["name"] != "settings"


@pytest.mark.parametrize(("former", "deadline"), [("none", None), ("600", 600)])
def test_the_successor_of_an_ended_job_gets_the_deadline_that_it_had(former, deadline):
    job = manifest("Job", job_spec(activeDeadlineSeconds=1, selector={}), {"job-name": "prices"})
    job["metadata"]["annotations"] = {names.FORMER_DEADLINE: former}
    successor = order(job).job(job)
    assert successor["spec"].get("activeDeadlineSeconds") == deadline
    assert successor["metadata"]["annotations"][names.RUN_OF] == "Job/data/prices/u"
    assert "selector" not in successor["spec"] and "job-name" not in successor["metadata"]["labels"]


def test_a_job_that_ended_after_planning_is_no_longer_the_one_planned_for():
    running = manifest("Job", job_spec(), status={"active": 1})
    ended = running | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    assert snapshot.describes(snapshot.take(running), running)
    assert not snapshot.describes(snapshot.take(running), ended)


def test_a_hold_that_somebody_else_set_is_not_ours_to_lift():
    held = manifest("ConfigMap", labels=FLUX)
    assert [edit.path[-1] for edit in flux_hold(held)] == ["kustomize.toolkit.fluxcd.io/reconcile"]
    held["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}
    assert flux_hold(held) == []


@pytest.mark.parametrize(
    ("path", "before", "after", "refused"),
    [
        ("metadata.ownerReferences", None, [{}], True),
        ("metadata.finalizers", ["x"], None, True),
        ("metadata.labels.a", None, "b", False),
        ("immutable", None, True, True),
        ("data.immutable", None, "true", False),
        ("spec.ttlSecondsAfterFinished", None, 0, True),
        ("spec.failedJobsHistoryLimit", 3, 0, True),
        ("spec.failedJobsHistoryLimit", 1, 3, False),
    ],
)
def test_a_patch_that_could_not_be_undone_is_refused(path, before, after, refused):
    assert bool(irreversible(Edit(kind="Job", name="j", path=path.split("."), before=before, after=after))) == refused


def test_a_refusal_does_not_echo_the_object():
    message = 'spec.template: Invalid value: {"env":[{"name":"A","value":"b"}]}: field is immutable'
    assert without_echo(message) == "spec.template: field is immutable"
