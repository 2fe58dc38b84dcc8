"""The agent's operations: the gate, the real run, and what is on record afterwards."""

import json
import time
from datetime import datetime, timedelta

import pytest

from tests.cluster.harness import builders, condition, container_of, eventually
from tests.cluster.harness.access import AGENT
from tests.cluster.harness.detection import DAILY, tick
from tests.cluster.harness.landing import (
    AUTOPILOT,
    BAD,
    CHECK,
    GOOD,
    broken,
    config,
    gone,
    pending,
    real_runs,
    records,
    script,
)
from tests.cluster.harness.namespace import LEDGER


def approve(ns, operation):
    ns.request(operation, "approve")


def test_the_audit_log_is_the_ledger_and_the_undo_record_comes_first(ns):
    """Promise 4."""
    cronjob = broken(ns)
    incident = ns.incident(cronjob, phase="Recovered")
    operation = ns.operation(
        cronjob, phase="Executed", reason="Verified", where=lambda o: "finalizers" not in o["metadata"]
    )

    events = [e for e in ns.cluster.audit_events(ns.name) if e.get("objectRef", {}).get("namespace") == ns.name]
    agents = [event for event in events if event.get("impersonatedUser", {}).get("username") == AGENT]
    assert all(
        e["impersonatedUser"]["extra"] == {"understudy.dev/incident": [incident["metadata"]["name"]]} for e in agents
    )
    made = [event for event in agents if "dryRun" not in event["requestURI"] and event["responseStatus"]["code"] < 300]
    ledger = [(event["verb"], event["objectRef"]["resource"], event["objectRef"].get("subresource")) for event in made]
    change_and_disowning = [("patch", "configmaps", None)] * 2
    assert ledger == [*change_and_disowning, ("create", "jobs", None), ("patch", "cronjobs", "status")]

    stored = next(
        e for e in events if e["verb"] == "create" and e["objectRef"].get("name") == operation["status"]["artifact"]
    )
    assert stored["stageTimestamp"] < made[0]["requestReceivedTimestamp"]
    as_itself = [e for e in events if "understudy-system" in e["user"]["username"] and "impersonatedUser" not in e]
    written = {event["objectRef"]["resource"] for event in as_itself if event["verb"] not in ("get", "list", "watch")}
    assert not written & {"configmaps", "cronjobs", "jobs"}
    assert not records(ns, "anchor")

    ns.request(operation, "restore")
    ns.operation(operation, phase="Restored")
    assert config(ns) == BAD


def test_a_history_limit_of_zero_does_not_hide_the_real_run(ns):
    cronjob, operation = pending(ns)
    ns.cluster.patch(cronjob, {"spec": {"successfulJobsHistoryLimit": 0}})
    approve(ns, operation)
    ns.incident(cronjob, phase="Recovered")
    eventually(lambda: not real_runs(ns), "the run to be let go")


def test_nothing_starts_while_suspended_in_a_window_or_beside_another_run(ns):
    cronjob, operation = pending(ns)
    window = ns.window(schedule="* * * * *", duration="1h")
    ns.cluster.patch(cronjob, {"spec": {"suspend": True}})
    approve(ns, operation)
    ns.operation(operation, phase="Executing", reason="InWindow")
    assert "maintenance window" in ns.incident(cronjob, phase="Executing")["status"]["next"]
    ns.cluster.delete(window)
    ns.operation(operation, phase="Executing", reason="Suspended")
    assert config(ns) == BAD

    other = ns.start(cronjob, command=["sh", "-c", builders.IDLE])
    ns.wait(other, lambda job: job["status"]["ready"])
    ns.cluster.patch(cronjob, {"spec": {"suspend": False}})
    status = ns.operation(operation, phase="Executed", reason="RunActive")["status"]
    time_left = datetime.fromisoformat(status["deadline"]) - datetime.fromisoformat(status["executedAt"])
    assert time_left == timedelta(minutes=20)
    assert not real_runs(ns)

    ns.cluster.delete(other)
    ns.incident(cronjob, phase="Recovered")
    assert len(real_runs(ns)) == 1


def test_a_run_that_cannot_start_is_ended_to_make_way(ns):
    ns.policy(**AUTOPILOT | {"mode": "Propose", "detect": {"stuckAfter": "2s"}})
    cronjob = ns.cronjob("prices")
    ns.known_good(cronjob)
    ns.edit_env(cronjob, KEY={"configMapKeyRef": {"name": "absent", "key": "key"}})
    stuck = ns.start(cronjob)
    operation = ns.operation(cronjob, "Rollback", phase="PendingApproval")
    approve(ns, operation)
    ns.operation(operation, reason="Verified")
    assert condition(ns.get(stuck), "Failed")["reason"] == "DeadlineExceeded"


def test_the_next_ticks_run_is_the_check_if_ours_would_cross_it(ns):
    cronjob, operation = pending(ns, schedule=DAILY, spec={"concurrencyPolicy": "Forbid"})

    def make_the_good_run_long(record):
        ledger = json.loads(record["metadata"]["annotations"][LEDGER])
        ledger["lastGood"]["startedAt"] = "2020-01-01T00:00:00Z"
        record["metadata"]["annotations"][LEDGER] = json.dumps(ledger)

    ns.edit(ns.get("controllerrevision", f"understudy-ledger-{cronjob['metadata']['uid']}"), make_the_good_run_long)
    approve(ns, operation)
    ns.operation(operation, reason="AwaitingTick")
    time.sleep(1)  # a run surely has the change only if it starts in a later second
    tick(ns, cronjob)
    run = ns.operation(operation, reason="Verified")["status"]["run"]
    assert run["adopted"]
    assert not real_runs(ns)


def test_a_plan_whose_field_was_edited_is_withdrawn(ns):
    cronjob, operation = pending(ns)
    ns.edit_config(cronjob, FORMAT="tsv")
    approve(ns, operation)
    ns.operation(operation, phase="Withdrawn", reason="InputsChanged")
    ns.incident(cronjob, phase="AwaitingApproval", attempts=2)
    assert config(ns)["FORMAT"] == "tsv"
    assert not real_runs(ns)


@pytest.mark.parametrize("change", [{"mode": "Observe"}, {"actions": {"Rollback": "Deny"}}])
def test_a_plan_is_withdrawn_once_the_policy_forbids_it(ns, change):
    _, operation = pending(ns)
    ns.cluster.patch(ns.get("recoverypolicy", "policy"), {"spec": change})
    ns.operation(operation, phase="Withdrawn")
    assert config(ns) == BAD


def test_an_automatic_plan_does_not_start_once_it_would_need_approval(own_operator):
    """Here it is held back by the notice that `understudy drain` gives."""
    operator = own_operator()
    ns, notice = operator.ns, {"understudy.dev/draining-until": "2999-01-01T00:00:00Z"}
    eventually(lambda: ns.cluster.patch(operator.lease, {"metadata": {"annotations": notice}}))
    operation = ns.operation(broken(ns), phase="Executing", reason="OperationsDisabled")
    ns.cluster.patch(ns.get("recoverypolicy", "policy"), {"spec": {"mode": "Propose"}})
    assert "need approval" in ns.operation(operation, phase="Withdrawn")["status"]["message"]
    assert config(ns) == BAD


@pytest.mark.parametrize("passes", [True, False])
def test_a_pruned_config_map_is_recreated_and_stays_only_if_verified(ns, passes):
    ns.policy(**AUTOPILOT)
    old, new = ns.configmap("prices-7h2k4m5t6b", GOOD), ns.configmap("prices-9c8d7f6g5h", BAD)
    cronjob = ns.cronjob("prices", script("true" if passes else "exit 9"), env_from=[old])
    ns.known_good(cronjob)
    ns.edit_container(cronjob, envFrom=[{"configMapRef": {"name": new["metadata"]["name"]}}])
    ns.cluster.delete(old)
    ns.fails(cronjob)

    ns.incident(cronjob, phase="Recovered" if passes else "Failed")
    (source,) = container_of(ns.get(cronjob))["envFrom"]
    assert source["configMapRef"]["name"] == (old if passes else new)["metadata"]["name"]
    if passes:
        assert ns.wait(old, lambda now: "ownerReferences" not in now["metadata"])["data"] == GOOD
    else:
        gone(ns, old)


def test_a_bare_jobs_fix_is_a_new_job(ns):
    ns.policy(**AUTOPILOT | {"mode": "Propose"})
    job = ns.fails(ns.job("load", "sleep 3", spec={"activeDeadlineSeconds": 2}))
    approve(ns, ns.operation(job, "Resize", phase="PendingApproval"))
    ns.operation(job, where=lambda operation: operation["status"]["run"]["uid"])
    successor = real_runs(ns)[0]
    assert successor["spec"]["activeDeadlineSeconds"] > 2
    assert successor["metadata"]["annotations"]["understudy.dev/run-of"].endswith(job["metadata"]["uid"])
    assert ns.get(job)["spec"] == job["spec"]


def test_a_bare_job_recovers_by_a_rerun(ns):
    ns.policy(**AUTOPILOT)
    job = ns.job("load", 'case $HOSTNAME in *-fix-*) ;; *) echo "HTTP 503 Service Unavailable"; exit 1;; esac')
    ns.incident(job, phase="Recovered", state="Resolved")
    assert len(real_runs(ns)) == 1


def broken_deployment(ns, script=f"{CHECK}; {builders.IDLE}", paused=False, **policy):
    ns.policy(**AUTOPILOT | {"kinds": ["Deployment"], "mode": "Propose"} | policy)
    web = ns.rolled_out(ns.deployment("web", script, config=GOOD))
    eventually(lambda: records(ns, "revision"), "a last known good revision")
    if paused:
        ns.cluster.patch(web, {"spec": {"paused": True}})
    ns.edit_config(web, **BAD)
    ns.cluster.delete(ns.cluster.pods_of(web)[0])
    return web, ns.operation(web, "Rollback", phase="PendingApproval")


def test_a_deployments_config_map_is_rolled_back_and_its_pods_restarted(ns):
    web, operation = broken_deployment(ns)
    assert [target["kind"] for target in operation["spec"]["targets"]] == ["ConfigMap", "Deployment"]
    approve(ns, operation)
    ns.incident(web, "Unavailable", phase="Recovered")
    assert config(ns, "web-config") == GOOD
    assert "understudy.dev/restarted" in ns.rolled_out(web)["spec"]["template"]["metadata"]["annotations"]
    assert not real_runs(ns)


def test_a_paused_deployments_fix_is_rehearsed_and_stays_unverified_once_approved(ns):
    web, operation = broken_deployment(ns, paused=True, mode="Autopilot", verify={}, rehearsal={})
    assert operation["spec"]["evidence"]["verdict"] == "Pass"
    assert "no run can check" in operation["status"]["message"]
    approve(ns, operation)
    ns.incident(web, "Unavailable", state="Resolved", reason="Unverified")
    assert config(ns, "web-config") == GOOD


def test_a_deployment_whose_rollout_fails_is_reverted(ns):
    source = ns.http_service("source")
    web, operation = broken_deployment(ns, f"{CHECK}; wget -qO- {source.url}; {builders.IDLE}")
    source.answer("no", 400)
    approve(ns, operation)
    ns.operation(operation, phase="Restored", reason="VerificationFailed")
    assert config(ns, "web-config") == BAD
    assert ns.get(web)["spec"] == web["spec"]
