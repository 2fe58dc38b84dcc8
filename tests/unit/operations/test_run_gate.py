"""Whether a run may start, and what it repeats."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests.unit.detection.scene import HOUR, TEMPLATE, at, cronjob, failed, job, pod, running, succeeded, waiting
from understudy.api.incident import FailedRun
from understudy.api.operation import Reason, Risk
from understudy.api.policy import Rules
from understudy.operations.run_gate import RunFacts, RunRequest, decide_run
from understudy.workloads.launchers import launcher_of
from understudy.workloads.ledger import Ledger
from understudy.workloads.runs import read_run

DAILY = cronjob("@daily")
FAILED = FailedRun(name="load-100", uid="load-100", created_at=at(100), scheduled_time=at(60), retried=True)


def decide(*runs, workload=DAILY, idempotent=False, pods=(), now=HOUR, failure=None, **request):
    facts = RunFacts(workload, Rules(idempotent=idempotent), Ledger(), runs, lambda run: pods, at(now))
    return decide_run(RunRequest(FAILED.model_copy(update=failure or {}), at(110), **request), facts)


def test_a_run_that_kubernetes_retried_is_repeated_for_its_own_tick():
    decision = decide(failed(100, 110))
    assert (decision.refusal, decision.risks, decision.wait, decision.tick.time) == (None, {}, None, at(60))


@pytest.mark.parametrize(
    ("case", "risks"),
    [
        ({"failure": {"retried": False}}, {Risk.NO_CONSENT}),
        ({"failure": {"retried": False}, "idempotent": True}, set()),
        ({"failure": {"retried": False, "started": False}}, set()),
        ({"workload": replace(DAILY, retries=0)}, {Risk.NO_CONSENT}),
        ({"redoes_success": True}, {Risk.NO_CONSENT}),
        ({"failure": {"finished_shards": 1}, "idempotent": True}, {Risk.FINISHED_SHARDS}),
        ({"failure": {"by_hand": True, "template": "older"}}, {Risk.OTHER_TEMPLATE}),
        ({"failure": {"launcher": "Airflow"}, "asked_at": at(200)}, {Risk.LAUNCHED}),
    ],
)
def test_what_needs_a_person(case, risks):
    decision = decide(**case)
    assert (decision.refusal, decision.risks.keys()) == (None, risks)


@pytest.mark.parametrize(
    ("runs", "case", "reason"),
    [
        ([], {"failure": {"launcher": "Airflow"}}, Reason.LAUNCHED),
        ([], {"failure": {"work_done": True}}, Reason.NOT_NEEDED),
        ([succeeded(120, 130)], {}, Reason.NOT_NEEDED),
        ([succeeded(120, 300)], {"asked_at": at(200)}, Reason.NOT_NEEDED),
        ([], {"workload": cronjob("@daily", succeeded=130)}, Reason.NOT_NEEDED),
        ([], {"failure": {"custom": True}}, Reason.OWN_TEMPLATE),
        ([failed(100, 110)], {"failure": {"custom": True}, "has_fix": True}, Reason.OWN_TEMPLATE),
    ],
)
def test_what_is_refused_even_if_the_workload_is_idempotent(runs, case, reason):
    assert decide(*runs, idempotent=True, **case).refusal.reason is reason


def test_a_success_of_other_work_refuses_nothing():
    assert decide(succeeded(50, 130)).refusal is None
    by_a_copy = decide(replace(succeeded(120, 130), custom=True))
    assert (by_a_copy.refusal, set(by_a_copy.risks)) == (None, {Risk.MAY_BE_DONE})
    another_day = decide(failed(100, 110), succeeded(120, 130), failure={"custom": True, "template": "its own"})
    assert (another_day.refusal, another_day.repeats.name) == (None, "load-100")


def test_another_run_is_the_check_only_if_all_its_work_has_the_fix():
    fixed = {"has_fix": True, "applied_at": at(200)}
    assert decide(job(201), **fixed).adopted
    assert decide(job(150), pods=[pod(150, waiting("CreateContainerConfigError"))], **fixed).adopted
    assert not decide(job(201), fix_is_private=True, **fixed).adopted
    earlier = decide(job(150), pods=[pod(150, running(151))], **fixed)
    assert (earlier.adopted, earlier.wait.reason) == (None, Reason.RUN_ACTIVE)


def test_under_replace_a_near_tick_is_the_check_and_a_far_one_ends_the_run():
    replaced = {"workload": cronjob("@hourly", concurrencyPolicy="Replace"), "timeout": timedelta(minutes=10)}
    assert decide(now=2 * HOUR - 500, **replaced).wait.reason is Reason.AWAITING_TICK
    early = decide(now=HOUR + 500, **replaced)
    assert (early.wait, early.ends_at) == (None, at(2 * HOUR))


@pytest.mark.parametrize(
    ("metadata", "name"),
    [
        ({"labels": {"dag_id": "a", "task_id": "b"}}, "Airflow"),
        ({"labels": {"dagster/job": "a", "dagster/op": "b", "dagster/run-id": "c"}}, "Dagster"),
        ({"labels": {"prefect.io/flow-run-id": "a"}}, "Prefect"),
        ({"labels": {"scaledjob.keda.sh/name": "a"}}, "KEDA"),
        ({"labels": {"workflows.argoproj.io/workflow": "a"}}, "Argo Workflows"),
        ({"labels": {"spark-role": "driver"}}, "Spark"),
        ({"annotations": {"helm.sh/hook": "pre-upgrade"}}, "a Helm hook"),
        ({"annotations": {"argocd.argoproj.io/hook": "PreSync"}}, "an Argo CD hook"),
        ({"ownerReferences": [{"kind": "JobSet", "name": "a", "controller": True}]}, "JobSet a"),
        ({"ownerReferences": [{"kind": "ConfigMap", "name": "a"}]}, None),
        ({"labels": {"task_id": "b", "app.kubernetes.io/managed-by": "Helm"}}, None),
    ],
)
def test_launchers_are_known_by_their_marks(metadata, name):
    launcher = launcher_of({"metadata": metadata, "spec": {"template": TEMPLATE}})
    assert (launcher and launcher.name) == name


@pytest.mark.parametrize(
    ("spec", "pods", "reason", "retried"),
    [
        ({}, 7, "BackoffLimitExceeded", True),
        ({}, 1, "DeadlineExceeded", False),
        ({}, 2, "PodFailurePolicy", False),
        ({"completions": 3}, 7, "BackoffLimitExceeded", False),
    ],
)
def test_only_a_retry_of_the_whole_run_is_consent(spec, pods, reason, retried):
    metadata = {
        "namespace": "a",
        "name": "b",
        "uid": "c",
        "resourceVersion": "1",
        "creationTimestamp": at(0).isoformat(),
    }
    status = {"failed": pods, "conditions": [{"type": "Failed", "status": "True", "reason": reason}]}
    assert read_run({"metadata": metadata, "spec": {"template": TEMPLATE, **spec}, "status": status}).retried is retried
