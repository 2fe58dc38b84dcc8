"""Promise 5: a change that is not verified is reverted, whatever became of its incident, policy or operator."""

import subprocess

import pytest

from tests.cluster.harness import condition, eventually, stays
from tests.cluster.harness.access import AGENT, may
from tests.cluster.harness.landing import (
    BAD,
    GOOD,
    config,
    end_the_run_that_holds_the_revert,
    gone,
    pending,
    real_runs,
    records,
    steps,
    unverified,
)


def is_reverted_and_its_run_ended(ns):
    eventually(lambda: config(ns) == BAD, "the revert")
    (run,) = real_runs(ns)
    return condition(ns.finished(run), "Failed")["reason"] == "DeadlineExceeded"


def policy(ns):
    return ns.get("recoverypolicy", "policy")


def told(ns, cronjob, reason):
    return ns.incident(cronjob, where=lambda now: now["status"]["recovery"]["reason"] == reason)["status"]["next"]


CAUSES = {
    "incident deleted": (lambda ns: ns.cluster.delete(ns.incidents()[0]), "IncidentEnded"),
    "incident closed": (lambda ns: ns.request(ns.incidents()[0], "close"), "IncidentEnded"),
    "attempt abandoned": (lambda ns: ns.request(ns.incidents()[0], "abandon"), "IncidentEnded"),
    "policy deleted": (lambda ns: ns.cluster.delete(policy(ns)), "PolicyChanged"),
    "policy disabled": (lambda ns: ns.cluster.patch(policy(ns), {"spec": {"mode": "Disabled"}}), "PolicyChanged"),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_it_is_reverted_when_its_cause_is_gone(ns, cause):
    act, reason = CAUSES[cause]
    _, operation = unverified(ns)
    act(ns)
    end_the_run_that_holds_the_revert(ns, operation)
    ns.operation(operation, phase="Restored", reason=reason)
    assert config(ns) == BAD


def test_it_is_reverted_at_its_deadline_by_the_next_operator_even_under_the_kill_switch(own_operator):
    operator = own_operator()
    _, operation = unverified(operator.ns, {"limits": {"runTimeout": "15s"}})
    operator.restart(operations_enabled=False)
    operator.ns.operation(operation, phase="Restored", reason="DeadlinePassed")
    assert is_reverted_and_its_run_ended(operator.ns)


def test_it_is_reverted_when_the_operation_and_its_artifact_are_deleted_while_no_operator_runs(own_operator):
    operator = own_operator()
    ns = operator.ns
    _, operation = unverified(ns)
    operator.kill()
    ns.cluster.delete(operation, "Foreground")
    eventually(lambda: not records(ns, "undo"))

    operator.start()
    end_the_run_that_holds_the_revert(ns, operation)
    gone(ns, operation)
    assert config(ns) == BAD
    assert not records(ns, "anchor")


def test_a_config_map_is_reverted_when_its_workload_is_deleted(ns):
    cronjob, operation = unverified(ns)
    ns.cluster.delete(cronjob)
    ns.operation(operation, phase="Restored")
    assert config(ns) == BAD


def test_the_real_run_is_one_of_the_cron_jobs_own_and_is_not_started_again_if_it_goes_missing(ns):
    cronjob, operation = unverified(ns, spec={"concurrencyPolicy": "Forbid"})
    (run,) = real_runs(ns)
    assert run["metadata"]["ownerReferences"][0]["uid"] == cronjob["metadata"]["uid"]
    assert run["metadata"]["labels"]["understudy.dev/incident"] == operation["spec"]["plan"]["incident"]
    assert "finalizers" not in run["metadata"]
    assert [job["uid"] for job in ns.get(cronjob)["status"]["active"]] == [operation["status"]["run"]["uid"]]

    ns.cluster.delete(run)
    assert ns.operation(operation, phase="Restored", reason="RunMissing")["status"]["run"]["state"] == "Missing"
    ns.incident(cronjob, phase="NeedsHuman")
    assert config(ns) == BAD
    stays(lambda: not real_runs(ns), seconds=1)


def test_a_revert_does_not_overwrite_a_later_edit(ns):
    """Promise 6."""
    cronjob, operation = unverified(ns)
    ns.edit_config(cronjob, FORMAT="tsv")
    ns.request(ns.incident(cronjob), "abandon")
    end_the_run_that_holds_the_revert(ns, operation)
    failed = ns.operation(operation, phase="RestoreFailed", reason="EditedSince")
    assert condition(failed, "Stalled")["status"] == "True"
    assert config(ns)["FORMAT"] == "tsv"
    assert failed["status"]["next"] in told(ns, cronjob, "RestoreFailed")

    ns.edit_config(cronjob, FORMAT="csv", PAGES="2")
    ns.request(operation, "restore")
    ns.operation(operation, phase="Restored")
    assert config(ns) == BAD | {"PAGES": "2"}
    assert "has now been reverted" in told(ns, cronjob, "Restored")


def test_a_namespace_does_not_hang_on_an_operation_or_its_run(ns):
    cronjob, operation = pending(ns, real_run="sleep 600")
    ns.cluster.patch(cronjob, {"spec": {"failedJobsHistoryLimit": 0}})
    ns.request(operation, "approve")
    assert eventually(lambda: real_runs(ns))[0]["metadata"]["finalizers"]
    ns.cluster.delete(ns.object)
    gone(ns, ns.object)


@pytest.mark.exclusive
def test_without_its_binding_the_agent_stops_says_so_and_reverts_once_it_is_back(ns):
    cronjob, operation = unverified(ns)
    binding = ns.cluster.get("clusterrolebinding", "understudy-agent")
    try:
        ns.cluster.delete(binding)
        eventually(lambda: not may(ns.cluster, AGENT, "patch configmaps", ns.name))
        ns.request(ns.incident(cronjob), "abandon")
        end_the_run_that_holds_the_revert(ns, operation)
        status = ns.operation(operation, phase="RestoreFailed", reason="NoRights")["status"]
        grant = f"kubectl -n {ns.name} create rolebinding understudy-agent"
        assert grant in status["message"]
        assert grant in told(ns, cronjob, "RestoreFailed")
        assert config(ns) == GOOD

        other = ns.cronjob("other", "exit 1")
        ns.fails(other)
        assert grant in told(ns, other, "NoRights")
        assert grant in condition(ns.policy("second", names=["other"], mode="Propose"), "Ready")["message"]
    finally:
        binding["metadata"] = {key: binding["metadata"].get(key) for key in ("name", "labels", "annotations")}
        ns.cluster.create(binding)
    ns.operation(operation, phase="Restored")
    assert config(ns) == BAD


def test_a_drain_reverts_what_is_unverified_and_leaves_no_finalizer(own_operator):
    operator = own_operator()
    ns = operator.ns
    _, operation = unverified(ns)
    marks = {"understudy.dev/rehearsal": ns.name}, {"understudy.dev/run-of": f"CronJob/{ns.name}/prices/uid"}
    leftover = ns.manifest("ConfigMap", ns.name, *marks)
    leftover["metadata"]["namespace"] = "understudy-scratch"
    ns.cluster.create(leftover)
    command, env = [str(operator.program), "drain", "--wait", "1"], operator.environment()
    held_up = subprocess.run(command, env=env, capture_output=True, text=True)
    (run,) = real_runs(ns)
    assert (held_up.returncode, config(ns)) == (1, GOOD)
    assert f"waits for job/{run['metadata']['name']}" in held_up.stderr
    ns.cluster.delete(run)
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    drained = ns.get(operation)
    assert (drained["status"]["phase"], drained["status"]["reason"]) == ("Restored", "Drained"), steps(drained)
    assert "finalizers" not in drained["metadata"]
    assert ns.cluster.find(leftover) is None
    assert config(ns) == BAD
