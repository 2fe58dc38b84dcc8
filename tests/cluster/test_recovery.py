"""The whole loop on a CronJob, with real containers."""

import subprocess

from tests.cluster.harness import PYTHON, condition, container_of, eventually, stays
from tests.cluster.harness.stories import break_config

AUTOPILOT = {"mode": "Autopilot", "idempotent": True, "rehearsal": {}, "actions": {"Rollback": "Auto"}}


def stop_rehearsing(ns):
    """Where a further rehearsal would only take time."""
    ns.observed(ns.cluster.patch(ns.get("recoverypolicy", "policy"), {"spec": {"verify": {"mode": "Real"}}}))


def steps(incident):
    return [step["step"] for step in incident["status"]["steps"]]


def agent_runs(ns):
    return ns.list("job", "understudy.dev/operation")


def scratch_of(ns):
    kinds = ("job", "configmap", "secret", "networkpolicy")
    made = [each for kind in kinds for each in ns.cluster.list(kind, "understudy-scratch", "understudy.dev/rehearsal")]
    return [each for each in made if f"/{ns.name}/" in each["metadata"]["annotations"]["understudy.dev/run-of"]]


def test_a_bad_variable_is_rehearsed_approved_with_the_printed_command_and_rolled_back(ns, cluster, tmp_path):
    script = '[ "$MODE" = full ] || { echo "error: invalid value $MODE for MODE"; exit 2; }'
    sync = ns.cronjob("sync", script, env={"MODE": "full", "NOTE": "old"})
    ns.policy(mode="Propose", rehearsal={})
    ns.known_good(sync)

    ns.edit_env(sync, MODE="ful", NOTE="new")
    ns.fails(sync)

    waiting = ns.incident(sync, phase="AwaitingApproval", state="Active")["status"]
    assert "invalid value ful" in waiting["excerpt"]
    assert (waiting["evidence"]["verdict"], waiting["evidence"]["control"]["result"]) == ("Pass", "Failed")
    assert container_of(ns.get(sync))["env"][0]["value"] == "ful"
    assert not agent_runs(ns)
    table = ns.kubectl("get", "incidents").stdout.splitlines()[1].split()
    assert {"sync", "RunFailed", "Active", "AwaitingApproval", "Pass"} <= set(table)

    env = {"KUBECONFIG": cluster.kubeconfig, "PATH": f"{cluster.kubeconfig.parent}/bin:/bin", "HOME": tmp_path}
    subprocess.run(["sh", "-ec", waiting["next"]], env=env, check=True)

    incident = ns.incident(sync, phase="Recovered", state="Resolved")
    assert {each["name"]: each["value"] for each in container_of(ns.get(sync))["env"]} == {
        "MODE": "full",
        "NOTE": "new",
    }
    story = ["Opened", "Reproduced", "Rehearsed", "Confirmed", "AwaitingApproval", "Approved", "Executed"]
    story += ["Recovered", "Resolved"]
    assert steps(incident) == story
    assert incident["status"]["steps"][5]["actor"] == cluster.username
    assert condition(incident, "Ready")["status"] == "True"
    assert len(agent_runs(ns)) == len(ns.incidents()) == 1
    eventually(lambda: sorted(event["reason"] for event in ns.events(incident)) == sorted(story))
    eventually(lambda: not scratch_of(ns))


def test_a_bad_config_map_is_rolled_back_unaided_and_can_be_undone(ns):
    ns.policy(**AUTOPILOT)
    prices = break_config(ns)

    incident = ns.incident(prices, phase="Recovered", state="Resolved")
    assert ns.get("configmap", "prices-config")["data"] == {"FORMAT": "csv"}

    ns.request(ns.operation(incident, phase="Executed"), "restore")
    ns.operation(incident, phase="Restored")
    assert ns.get("configmap", "prices-config")["data"] == {"FORMAT": "cvs"}

    stop_rehearsing(ns)
    ns.fails(prices)
    again = ns.incident(prices, phase="AwaitingApproval")
    assert "a person undid the same fix" in again["status"]["recovery"]["message"]
    assert again["status"]["recurrences"] == 1


def test_a_moved_image_tag_is_pinned_to_the_last_good_digest(ns, cluster):
    image = cluster.load_image(f"localhost/{ns.name}:latest", {"/bin/report": f"echo fine {ns.name}"})
    report = ns.cronjob("report", "report", image=image, container={"imagePullPolicy": "IfNotPresent"})
    ns.policy(**AUTOPILOT)
    ns.known_good(report)

    cluster.load_image(image, {"/bin/report": f"echo 'panic: {ns.name} is broken'; exit 2"})
    ns.fails(report)

    incident = ns.incident(report, phase="Recovered")
    assert "@sha256:" in container_of(ns.get(report))["image"]
    assert [change["kind"] for change in incident["status"]["changes"] if change["confirmed"]] == ["Image"]


def test_a_real_out_of_memory_kill_gets_more_memory(ns):
    script = "import urllib.request as r; rows = b'x' * (int(r.urlopen('http://source').read()) * 2**20)"
    source = ns.http_service("source", "1")
    load = ns.cronjob("load", script, image=PYTHON, memory="48Mi")
    ns.policy(mode="Autopilot", idempotent=True, rehearsal={"egress": [source.egress]})
    ns.known_good(load)

    source.answer("55")
    ns.fails(load)

    incident = ns.incident(load, phase="Recovered")
    assert (incident["status"]["class"], incident["status"]["run"]["reason"]) == ("Resources", "OOMKilled")
    assert ns.operation(incident)["spec"]["type"] == "Resize"
    assert container_of(ns.get(load))["resources"]["limits"]["memory"] == "96Mi"


def test_a_503_that_clears_is_run_again_with_growing_waits(ns):
    source = ns.http_service("source", "busy", 503)
    fetch = ns.cronjob("fetch", f"wget -qO- {source.url}")
    ns.policy(mode="Autopilot", idempotent=True)
    ns.fails(fetch)

    waiting = ns.incident(fetch, where=lambda i: "again in 30s" in i["status"]["recovery"]["message"])
    assert waiting["status"]["class"] == "Transient"
    source.answer("ok")

    incident = ns.incident(fetch, phase="Recovered", state="Resolved")
    assert [operation["spec"]["type"] for operation in ns.operations(incident)] == ["Rerun", "Rerun"]
    assert len(source.hits()) == 3
    assert len(ns.incidents()) == 1


def test_a_job_that_never_retries_is_not_run_again_without_approval(ns):
    fetch = ns.cronjob("fetch", "echo 'HTTP 503 Service Unavailable'; exit 1")
    due = {"batch.kubernetes.io/cronjob-scheduled-timestamp": "2026-03-01T02:00:00Z"}
    ns.cluster.patch(fetch, {"spec": {"jobTemplate": {"metadata": {"annotations": due}}}})
    ns.policy(mode="Autopilot")
    ns.fails(fetch)

    incident = ns.incident(fetch, phase="AwaitingApproval")
    assert "idempotent" in incident["status"]["recovery"]["message"]
    assert ns.operation(incident)["spec"]["plan"]["scheduledTime"] == "2026-03-01T02:00:00Z"
    assert not agent_runs(ns)


def test_a_fix_that_passes_in_scratch_and_fails_for_real_is_reverted_and_cools_down(ns):
    script = """[ "$FORMAT" = csv ] || { echo "error: unknown output format $FORMAT"; exit 1; }
        [ -n "$UNDERSTUDY_REHEARSAL" ] || wget -qO- http://warehouse"""
    warehouse = ns.http_service("warehouse")
    prices = ns.cronjob("prices", script, config={"FORMAT": "csv"})
    ns.policy(**AUTOPILOT)
    ns.known_good(prices)

    warehouse.answer("no", 400)
    ns.edit_config(prices, FORMAT="cvs")
    ns.fails(prices)

    incident = ns.incident(prices, phase="Failed", state="Active")
    evidence = incident["status"]["evidence"]
    assert (evidence["verdict"], evidence["realRun"]["verdict"]) == ("Pass", "Fail")
    assert ns.operation(incident)["status"]["phase"] == "Restored"
    assert ns.get("configmap", "prices-config")["data"] == {"FORMAT": "cvs"}

    ns.fails(prices)
    cooling = ns.incident(prices, failureCount=2)
    assert condition(cooling, "Reconciling")["reason"] == "Cooldown"
    assert len(ns.operations()) == 1

    warehouse.answer("ok")
    stop_rehearsing(ns)
    ns.request(cooling, "retry")
    ns.incident(prices, phase="Recovered", attempts=2)


def test_a_rejected_approval_changes_nothing(ns):
    ns.policy(mode="Propose", rehearsal={})
    prices = break_config(ns)
    operation = ns.operation(ns.incident(prices, phase="AwaitingApproval"))
    before = ns.get("configmap", "prices-config"), ns.get(prices)["metadata"]["generation"]
    ns.fails(prices)  # one more failure leaves the plan, and what its rehearsal showed
    changes = ns.incident(prices, phase="AwaitingApproval", failureCount=2, attempts=1)["status"]["changes"]
    assert [change["kind"] for change in changes if change["confirmed"]] == ["ConfigMap"]

    ns.request(operation, "reject", ns.user("rita", "understudy-approve"))

    incident = ns.incident(prices, phase="Abandoned", state="Active")
    assert incident["status"]["steps"][-1]["actor"] == "rita"
    assert ns.get(operation)["status"]["phase"] == "Rejected"
    assert (ns.get("configmap", "prices-config"), ns.get(prices)["metadata"]["generation"]) == before
    assert not agent_runs(ns)


def test_a_healthy_run_by_hand_ends_the_incident_and_withdraws_the_plan(ns):
    ns.policy(mode="Propose")
    prices = break_config(ns)
    operation = ns.operation(ns.incident(prices, phase="AwaitingApproval"))

    ns.edit_config(prices, FORMAT="csv")
    ns.operation(operation, phase="Withdrawn", reason="InputsChanged")
    operation = ns.operation(prices, "Rerun", phase="PendingApproval")
    run = ns.succeeds(prices)

    detail = ns.incident(prices, state="Resolved", reason="RecoveredOutside")["status"]["steps"][-1]["detail"]
    assert f"{run['metadata']['name']}, started by hand" in detail
    assert "1 pending operation" in detail
    ns.operation(operation, phase="Withdrawn")


def test_observe_diagnoses_and_scrubs_but_never_acts_or_marks_the_workload(ns):
    login = ns.secret("login", {"LOGIN": "tulip-meadow-4471"})
    script = '[ "$OK" = yes ] || { echo "connecting as $LOGIN"; echo "KeyError: \'price\'"; exit 1; }'
    prices = ns.cronjob("prices", script, config={"OK": "no"}, env_from=[login])
    policy = ns.policy()
    ns.fails(prices)

    status = ns.incident(prices, state="Triage")["status"]
    assert (status["class"], "recovery" in status) == ("Code", False)
    assert "connecting as [redacted]" in status["excerpt"]

    ns.edit_config(prices, OK="yes")
    ns.succeeds(prices)
    ns.incident(prices, state="Declined", reason="SelfRecovered")
    assert not ns.operations()
    untouched = ("labels", "annotations", "finalizers", "generation")
    for original in (prices, policy):
        assert [ns.get(original)["metadata"].get(key) for key in untouched] == [
            original["metadata"].get(key) for key in untouched
        ]
    assert ns.get(policy)["spec"] == {}


def test_only_a_selected_workload_gets_an_incident_and_a_deny_stands(ns):
    script = "echo 'HTTP 503 Service Unavailable'; exit 1"
    ignored, denied = (ns.cronjob(name, script, labels={"team": "data"}) for name in ("ignored", "denied"))
    unselected = ns.cronjob("unselected", script)
    ns.policy("base", selector={"matchLabels": {"team": "data"}}, mode="Disabled", actions={"Rerun": "Deny"})
    ns.policy("narrow", names=["denied"], mode="Autopilot", idempotent=True, actions={"Rerun": "Auto"})

    for job in [ns.start(ignored), ns.start(unselected)]:
        ns.fails(job)
    ns.fails(denied)

    assert ns.incident(denied, phase="NeedsHuman")["status"]["recovery"]["reason"] == "Denied"
    stays(lambda: len(ns.incidents()) == 1 and not ns.operations())


def test_max_actions_ends_the_re_runs_and_max_runtime_the_attempt(ns):
    fetch, hurried = (ns.cronjob(name, "echo 'HTTP 503 Service Unavailable'; exit 1") for name in ("fetch", "hurried"))
    ns.policy(mode="Autopilot", idempotent=True, limits={"maxActions": 1})
    ns.policy("hurried", names=["hurried"], limits={"maxRuntime": "0s"})
    ns.start(hurried)
    ns.fails(fetch)

    assert ns.incident(hurried, phase="Abandoned")["status"]["recovery"]["reason"] == "MaxRuntime"
    assert ns.incident(fetch, phase="Failed")["status"]["recovery"]["reason"] == "MaxActions"
    assert len(agent_runs(ns)) == 1

    ns.fails(fetch)  # a failure of the same kind has started no cooldown
    ns.incident(fetch, attempts=2)


def test_a_secret_renewed_before_the_failure_was_seen_brings_a_re_run(own_operator):
    operator = own_operator()
    ns = operator.ns
    key = ns.secret("api-key", {"KEY": "expired-0001"})
    prices = ns.cronjob(
        "prices", '[ $KEY = renewed-0002 ] || { echo "HTTP 401 Unauthorized"; exit 1; }', env_from=[key]
    )
    ns.policy(**AUTOPILOT)
    operator.stop()

    ns.fails(prices)
    ns.edit_secret(key, KEY="renewed-0002")
    operator.start()

    assert ns.incident(prices, phase="Recovered")["status"]["class"] == "Credential"
