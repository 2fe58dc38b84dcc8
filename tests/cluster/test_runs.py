"""Promises 12 and 13: only the failed work is repeated, and no working run is ended on a guess."""

from datetime import UTC, datetime

from tests.cluster.harness import condition, container_of, eventually, stays
from tests.cluster.harness.builders import IDLE, job_spec, pod_spec
from tests.cluster.harness.detection import DAILY, tick
from tests.cluster.harness.landing import AUTOPILOT as UNREHEARSED
from tests.cluster.harness.landing import BAD, CHECK, GOOD, broken, config, real_runs
from tests.cluster.harness.pipeline import HELD, OUTAGE, at_work, pass_deadline, recovery, rows, write

AIRFLOW = {"dag_id": "sales", "task_id": "load", "run_id": "manual-1", "try_number": "1"}
SCHEDULED = "batch.kubernetes.io/cronjob-scheduled-timestamp"
SOURCE_IS_UP = "wget -qO- http://source"


def test_a_job_that_something_else_launched_is_diagnosed_and_run_again_only_if_a_person_asks(ns):
    ns.policy(mode="Autopilot", idempotent=True)
    owner = ns.configmap("owner", {})
    owned = ns.manifest("Job", "owned", spec=job_spec(pod_spec(OUTAGE), {}))
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    owned["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    launched = {
        "Airflow": ns.create("Job", "task", labels=AIRFLOW, spec=job_spec(pod_spec(OUTAGE), AIRFLOW)),
        "Helm hook": ns.job("migrate", OUTAGE, annotations={"helm.sh/hook": "pre-upgrade"}),
        "ConfigMap owner": ns.cluster.create(owned),
    }
    for launcher, job in launched.items():
        incident = ns.incident(job, phase="NeedsHuman")
        assert incident["status"]["class"] == "Transient"
        assert f"{launcher} launched it" in recovery(incident)["message"]
    assert not ns.operations()

    ns.request(ns.incident("task"), "retry")
    assert "Airflow launched it" in recovery(ns.incident("task", phase="AwaitingApproval"))["message"]
    ns.request(ns.operation(phase="PendingApproval"), "approve")
    (copy,) = eventually(lambda: real_runs(ns))
    assert AIRFLOW.keys().isdisjoint({*copy["metadata"]["labels"], *copy["spec"]["template"]["metadata"]["labels"]})


def test_finished_shards_and_a_run_that_kubernetes_did_not_retry_wait_for_a_person(ns):
    ns.policy(mode="Autopilot")
    ns.policy("shards", names=["shards"], idempotent=True)
    indexed = {"completionMode": "Indexed", "completions": 2, "parallelism": 1}
    fail_job = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}]}
    ns.job("shards", f'[ "$JOB_COMPLETION_INDEX" = 0 ] || {{ {OUTAGE}; }}', spec=indexed)
    ns.job("final", OUTAGE, spec={"backoffLimit": 6, "podFailurePolicy": fail_job})

    assert "1 finished shard would run again" in recovery(ns.incident("shards", phase="AwaitingApproval"))["message"]
    assert "did not retry job/final" in recovery(ns.incident("final", phase="AwaitingApproval"))["message"]
    assert not real_runs(ns)


def test_a_run_with_its_own_arguments_is_repeated_as_it_was(ns):
    source, warehouse = ns.http_service("source", "busy", 503), ns.http_service("warehouse")
    load = ns.cronjob("load", f"{SOURCE_IS_UP}; {write('$DAY')}", env={"DAY": "today"})
    ns.policy(mode="Propose")
    ns.fails(ns.start(load, env=[{"name": "DAY", "value": "2026-12-24"}]))
    operation = ns.operation(load, phase="PendingApproval")
    source.answer("ok")
    ns.request(operation, "approve")

    ns.incident(load, phase="Recovered")
    assert rows(warehouse) == ["2026-12-24"]


def waiting_behind_a_run(ns):
    """An approved re-run, and the run that it waits for."""
    source, latch = ns.http_service("source", "busy", 503), ns.http_service("latch", "shut")
    load = ns.cronjob("load", f"{SOURCE_IS_UP}; {HELD}; {SOURCE_IS_UP}")
    ns.policy(mode="Propose")
    ns.fails(load)
    operation = ns.operation(load, phase="PendingApproval")
    source.answer("ok")
    at_work(ns, ns.start(load))
    ns.request(operation, "approve")
    ns.operation(operation, reason="RunActive")
    return load, operation, source, latch


def test_a_re_run_does_not_start_once_the_run_that_it_waited_for_has_succeeded(ns):
    load, operation, _, latch = waiting_behind_a_run(ns)
    latch.answer("open")

    ns.operation(operation, phase="Restored", reason="NotNeeded")
    ns.incident(load, state="Resolved", reason="RecoveredOutside")
    assert not real_runs(ns)


def test_a_re_run_that_waited_does_not_start_in_a_window_that_has_opened_since(ns):
    load, operation, source, latch = waiting_behind_a_run(ns)
    window = ns.window(schedule="* * * * *", duration="1h")
    source.answer("busy", 503)
    latch.answer("open")
    ns.incident(load, failureCount=2)

    ns.operation(operation, reason="InWindow")
    stays(lambda: not real_runs(ns), seconds=2)
    source.answer("ok")
    ns.cluster.delete(window)
    ns.incident(load, phase="Recovered")


def test_under_replace_its_run_gives_way_at_the_next_tick(ns):
    cronjob = broken(ns, IDLE, schedule=DAILY, spec={"concurrencyPolicy": "Replace"})
    (run,) = eventually(lambda: real_runs(ns))

    created, now = datetime.fromisoformat(run["metadata"]["creationTimestamp"]), datetime.now(UTC)
    assert 86400 - 10 - (now - created).total_seconds() < run["spec"]["activeDeadlineSeconds"] < 86400
    assert not ns.get(cronjob)["status"].get("active")


def test_a_run_gets_the_failed_tick_in_its_name_and_the_last_step_says_what_is_left(ns):
    dated = '[ "${JOB##*-}" -gt 0 ]; [ -z "$UNDERSTUDY_REHEARSAL" ] || [ -n "$UNDERSTUDY_SCHEDULED_TIME" ]'
    job_name = {"fieldRef": {"fieldPath": "metadata.labels['batch.kubernetes.io/job-name']"}}
    load = ns.cronjob("load", f"{CHECK}; {dated}", config=GOOD, env={"JOB": job_name}, schedule=DAILY)
    ns.policy(mode="Propose", rehearsal={})
    ns.known_good(load)
    ns.edit_config(load, **BAD)
    missed, failed = (ns.fails(tick(ns, load, minutes_ago)) for minutes_ago in (20, 10))
    ns.incident(load, phase="AwaitingApproval", failureCount=2)
    plan = ns.operation(load, phase="PendingApproval")
    ns.request(plan, "approve")

    closing = ns.incident(load, phase="Recovered", state="Resolved")["status"]["steps"][-1]["detail"]
    (run,) = real_runs(ns)
    ticks = {job["metadata"]["name"]: job["metadata"]["annotations"][SCHEDULED] for job in (missed, failed)}
    repeated = plan["spec"]["plan"]["failedRun"]
    assert run["metadata"]["name"].endswith(repeated.removeprefix("load"))
    assert run["metadata"]["annotations"][SCHEDULED] == ticks.pop(repeated)
    assert container_of(run)["env"][0] == {
        "name": "UNDERSTUDY_SCHEDULED_TIME",
        "value": run["metadata"]["annotations"][SCHEDULED],
    }
    assert f"1 scheduled run never ran to success: {ticks.popitem()[1]}" in closing
    assert "Check for duplicates" in closing


def test_a_slow_run_of_its_own_is_told_of_and_left_to_finish(ns):
    latch, warehouse = ns.http_service("latch", "shut"), ns.http_service("warehouse")
    cronjob = broken(ns, f"{write('truncate')}; {HELD}; {write('insert')}")
    operation = ns.operation(cronjob, reason="Verifying")
    eventually(lambda: rows(warehouse))

    pass_deadline(ns, operation)
    ns.operation(operation, phase="Executed", reason="Overdue")
    ns.incident(cronjob, where=lambda incident: "left to work" in recovery(incident)["overdue"])
    latch.answer("open")

    ns.incident(cronjob, phase="Recovered")
    assert (rows(warehouse), config(ns)) == (["truncate", "insert"], GOOD)


def test_a_scheduled_run_that_checks_the_fix_is_not_ended_even_by_the_owners_limit(ns):
    latch = ns.http_service("latch", "open")
    ns.policy(**UNREHEARSED | {"mode": "Propose", "limits": {"runTimeout": "10m"}})
    cronjob = ns.cronjob("prices", f"{CHECK}; {HELD}", config=GOOD, schedule=DAILY)
    ns.known_good(cronjob)
    ns.edit_config(cronjob, **BAD)
    ns.fails(cronjob)
    operation = ns.operation(cronjob, phase="PendingApproval")
    latch.answer("shut")
    at_work(ns, ns.start(cronjob, command=["sh", "-c", IDLE]))  # so that no run of its own can start
    ns.request(operation, "approve")
    executed_at = ns.operation(operation, reason="RunActive")["status"]["executedAt"]
    eventually(lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}" > executed_at)
    scheduled = at_work(ns, tick(ns, cronjob))
    assert ns.operation(operation, reason="Verifying")["status"]["run"]["adopted"]

    pass_deadline(ns, operation)
    ns.operation(operation, phase="Executed", reason="Overdue")
    latch.answer("open")

    assert condition(ns.finished(scheduled), "Complete")
    ns.incident(cronjob, phase="Recovered")
    assert not real_runs(ns)


def test_a_revert_waits_for_the_run_that_is_at_work(ns):
    latch = ns.http_service("latch", "shut")
    cronjob = broken(ns, HELD)
    operation = ns.operation(cronjob, reason="Verifying")
    run = at_work(ns, real_runs(ns)[0])

    ns.request(ns.incident(cronjob), "abandon")
    ns.operation(operation, phase="Restoring", where=lambda operation: operation["status"]["restoringSince"])
    stays(lambda: config(ns) == GOOD, seconds=2)
    latch.answer("open")

    assert condition(ns.finished(run), "Complete")
    ns.operation(operation, phase="Restored")
    assert config(ns) == BAD
