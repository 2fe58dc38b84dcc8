"""Two replicas on one Lease. `make failover` measures how long a hand-over takes."""

import signal

import pytest
import yaml

from hack.cluster.release import CHART, NAMESPACE, VALUES
from tests.cluster.harness import eventually, fault_proxy
from tests.cluster.harness.invariants import UNREHEARSED, assert_acted_once, is_tidy, prepare, recovers, steps_of
from tests.cluster.harness.landing import BAD, GOOD, config, pending, unverified

FOREVER = 3600  # seconds of lease: a follower that leads within a test was handed the lease


@pytest.fixture
def follower_of(own_operator):
    def start(leader, **options):
        eventually(lambda: leads(leader))
        shared = {key: value for key, value in leader.settings.items() if key.startswith("lease_")}
        follower = own_operator(leader.namespaces, **shared | options)
        assert not leads(follower)
        return follower

    return start


def leads(operator):
    return operator.metric("understudy_leader") == 1


def test_a_clean_stop_hands_a_recovery_over_and_loses_no_event(own_operator, follower_of, proxy):
    leader = own_operator(lease_seconds=FOREVER)
    follower, ns = follower_of(leader, server=proxy.url), leader.ns
    ns.start(prepare(ns, "sleep 3", **UNREHEARSED))
    ns.operation(phase="Executed")
    assert not [call for call in proxy.calls if call.method != "GET" and call.plural != "selfsubjectreviews"]
    listed_before = len(proxy.calls)

    assert leader.stop() == 0
    recovers(ns)

    assert leads(follower)
    lists = {call.plural for call in proxy.calls[listed_before:] if "limit" in call.query}
    assert not lists & {"cronjobs", "deployments"}, "its caches were not warm"
    for story in (ns.incidents()[0], ns.operations()[0]):
        eventually(lambda story=story: sorted(e["reason"] for e in ns.events(story)) == sorted(steps_of(story)))
    assert "Traceback" not in leader.log + follower.log


def test_a_leader_that_was_frozen_past_its_lease_changes_nothing_and_ends(own_operator, follower_of, proxy):
    leader = own_operator(server=proxy.url, lease_seconds=10)
    follower, ns = follower_of(leader), leader.ns
    cronjob = prepare(ns, **UNREHEARSED)

    def freeze_as_the_change_is_due(call):
        async def freeze(forward):
            answer = await forward()
            leader.process.send_signal(signal.SIGSTOP)
            frozen.append(call)
            return answer

        return freeze if call.is_write and b'"reason":"Applying"' in call.body.replace(b'": "', b'":"') else None

    frozen, proxy.rule = [], freeze_as_the_change_is_due
    ns.start(cronjob)
    eventually(lambda: frozen)
    recovers(ns)
    ns.request(ns.operation(), "restore")  # now the sleeper's change would fit again
    ns.operation(phase="Restored")

    woken_at = len(proxy.calls)
    leader.process.send_signal(signal.SIGCONT)
    assert leader.process.wait(60) == 1
    assert not [call for call in proxy.calls[woken_at:] if call.is_write]
    assert config(ns) == BAD
    assert leads(follower)


def test_a_follower_with_stale_caches_repeats_no_change_and_misses_no_rule(own_operator, follower_of, proxy):
    leader = own_operator(lease_seconds=FOREVER)
    follower, ns = follower_of(leader, server=proxy.url, watch_seconds=FOREVER), leader.ns
    target = ns.configmap("prices-config", BAD)
    ns.policy(operations={"requireApproval": True})
    operation = ns.operation(ns.operate("Patch", target, patch={"data": GOOD}), phase="PendingApproval")

    proxy.last_event = lambda call, event: call.plural == "reversibleoperations" and b'"startedAt"' in event
    ns.request(operation, "approve", ns.user("rita", "understudy-approve"))
    ns.operation(phase="Executed")
    ns.request(operation, "restore")
    ns.operation(phase="Restored")
    eventually(lambda: is_tidy(ns))
    proxy.stall_watches("maintenancewindows")
    ns.window(end="2999-01-01T00:00:00Z", suppress=True)

    assert leader.stop() == 0
    eventually(lambda: follower.metric("understudy_reconciles_total", kind="ReversibleOperation"))
    assert ns.incident(ns.job("load", "exit 1"))["status"]["state"] == "Expected"
    assert config(ns) == BAD
    assert_acted_once(ns, "patch configmaps", "patch configmaps")


def test_after_a_kill_the_follower_waits_out_the_lease_and_reverts_what_is_overdue(own_operator, follower_of):
    leader = own_operator(lease_seconds=10)
    follower, ns = follower_of(leader), leader.ns
    unverified(ns, {"limits": {"runTimeout": "15s"}})

    leader.kill(keep_lease=True)
    ns.cluster.delete(leader.lease)  # not even that frees it: the follower cannot know that its holder is dead
    assert not leads(follower)

    ns.operation(phase="Restored", reason="DeadlinePassed")
    assert config(ns) == BAD


def test_a_leader_that_stops_with_a_write_unanswered_does_not_hand_the_lease_over(own_operator, proxy):
    operator = own_operator(server=proxy.url)
    eventually(lambda: "At work" in operator.log)
    proxy.rule = lambda call: fault_proxy.hang if call.is_write else None
    written = len(proxy.writes)
    operator.ns.policy(wait=False)
    eventually(lambda: len(proxy.writes) > written)

    assert operator.stop() == 0
    assert operator.cluster.get(operator.lease)["spec"]["holderIdentity"]


@pytest.mark.exclusive
def test_a_chart_upgrade_in_the_middle_of_a_recovery(ns, cluster):
    gate = ns.http_service("gate", "wait", 503)
    ns.start(prepare(ns, f"until wget -qO- {gate.url}; do sleep 1; done", **UNREHEARSED))
    ns.operation(phase="Executed", reason="Verifying")
    before = {pod["metadata"]["uid"] for pod in cluster.operator_pods()}

    upgrade = ["helm", "upgrade", "understudy", str(CHART), "--namespace", NAMESPACE]
    upgrade += ["--values", str(VALUES), "--force-conflicts", "--history-max=2"]
    try:
        cluster.program(*upgrade, "--set-string", f"podAnnotations.upgraded-by={ns.name}")
        eventually(lambda: not before & {pod["metadata"]["uid"] for pod in cluster.operator_pods()})
        gate.answer("ok")
    finally:
        cluster.program(*upgrade)  # and back, while the run is being judged
        ns.rolled_out(cluster.get("deployment", "understudy", NAMESPACE))
    recovers(ns)


@pytest.mark.exclusive
def test_the_charts_drain_hook_reverts_what_is_unverified(ns, cluster):
    """The hook as the release has it, without the uninstall that would follow."""
    cronjob, operation = pending(ns)
    ns.cluster.patch(cronjob, {"spec": {"jobTemplate": {"spec": {"suspend": True}}}})  # its real run never starts
    ns.request(operation, "approve")
    ns.operation(operation, phase="Executed", reason="Verifying")
    hook = next(
        filter(None, yaml.safe_load_all(cluster.program("helm", "get", "hooks", "understudy", "-n", NAMESPACE).stdout))
    )
    hook["spec"]["template"]["spec"]["containers"][0]["args"] += ["--wait", "1"]
    job = cluster.create(hook)
    try:
        eventually(lambda: {"succeeded", "failed"} & cluster.get(job)["status"].keys())
        assert "Drained: no change is in flight" in cluster.logs(job)
        status = ns.get(operation)["status"]
        assert (status["phase"], status["reason"], config(ns)) == ("Restored", "Drained", BAD)
        assert is_tidy(ns)
    finally:
        cluster.delete(job)
        lease = cluster.ref("lease", "understudy", NAMESPACE)
        cluster.patch(lease, {"metadata": {"annotations": {"understudy.dev/draining-until": None}}})
        ns.policy("afterwards")  # the operator comes back by itself
