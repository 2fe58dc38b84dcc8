"""An API server that refuses, forgets, lags and goes away. The operator must never need a restart for it."""

import itertools
import os
import time

import pytest
import yaml

from tests.cluster.harness import eventually, stays
from tests.cluster.harness.fault_proxy import cut, error_in_stream, garble, hang, lose_answer, refuse
from tests.cluster.harness.invariants import STORIES, UNREHEARSED, is_tidy, prepare, recovers, steps_of
from tests.cluster.harness.landing import BAD, config, end_the_run_that_holds_the_revert, unverified

OUTAGE_SECONDS = int(os.environ.get("OUTAGE_SECONDS", "15"))  # `make crashes` makes it two minutes
SHORT = {"lease_seconds": 6, "watch_seconds": 2} if OUTAGE_SECONDS < 60 else {}
OURS = ("incidents", "reversibleoperations", "recoverypolicies", "maintenancewindows")
BUILT_IN = ("cronjobs", "jobs", "pods", "configmaps", "controllerrevisions")


def play(story, operator, begin):
    for is_reached in STORIES[story](operator.ns, begin):
        eventually(is_reached, timeout=240)
    assert operator.is_running
    assert "Traceback" not in operator.log


def once_for_each_write(*faults):
    seen, turn = set(), itertools.cycle(faults)

    def rule(call):
        if not call.is_write or call.identity in seen:
            return None
        seen.add(call.identity)
        return next(turn)

    return rule


def watches(proxy, plural, since=0):
    return [call for call in proxy.calls[since:] if call.is_watch and call.plural == plural]


@pytest.mark.parametrize("story", STORIES)
def test_the_answer_to_every_write_is_lost(own_operator, proxy, story):
    operator = own_operator(server=proxy.url)
    play(story, operator, lambda: setattr(proxy, "rule", once_for_each_write(lose_answer)))
    for told in operator.ns.operations():
        eventually(lambda told=told: len(operator.ns.events(told)) == len(steps_of(told)))


def test_every_write_is_refused_once_and_some_reads_fail(own_operator, proxy):
    operator = own_operator(server=proxy.url)
    writes = once_for_each_write(refuse(409), refuse(500), refuse(429, Retry_After="1"), refuse(401), refuse(503))
    reads = itertools.cycle([refuse(500), *[None] * 15, garble, *[None] * 15, cut, *[None] * 15, refuse(401)])

    def begin():
        proxy.rule = lambda call: next(reads) if call.method == "GET" and not call.subresource else writes(call)

    play("recovery", operator, begin)


def test_retry_after_is_honoured(own_operator, proxy):
    operator, tries = own_operator(server=proxy.url), []

    def rule(call):
        if call.is_write and call.plural == "recoverypolicies":
            tries.append(time.monotonic())
            return refuse(429, Retry_After="2") if len(tries) == 1 else None
        return None

    proxy.rule = rule
    operator.ns.policy()
    assert tries[1] - tries[0] >= 2


@pytest.mark.parametrize(("story", "late"), [("recovery", BUILT_IN), ("revert", OURS)], ids=["built-in", "ours"])
def test_caches_that_lag(own_operator, proxy, story, late):
    play(story, own_operator(server=proxy.url), lambda: proxy.lag.update(dict.fromkeys(late, 3)))


def test_what_was_deleted_before_a_410_gone_is_noticed(own_operator, proxy):
    operator = own_operator(server=proxy.url, watch_seconds=3600)  # so that no periodic audit comes to help
    ns = operator.ns
    _, operation = unverified(ns)
    other = ns.cronjob("other")
    policy = ns.policy("wide", names=["other"])
    ns.wait(policy, lambda policy: policy["status"]["workloads"] == 1)

    proxy.stall_watches("incidents", "cronjobs")
    ns.cluster.delete(ns.incidents()[0])
    ns.cluster.delete(other)
    stays(lambda: ns.get(operation)["status"]["phase"] == "Executed", seconds=1)

    too_old = {"incidents", "cronjobs"}

    def rule(call):
        if call.is_watch and call.plural in too_old and ns.name in call.path:
            too_old.remove(call.plural)
            call.query["resourceVersion"] = "1"  # so that the 410 is the API server's own

    proxy.rule = rule
    proxy.cut_watches("incidents", "cronjobs")
    end_the_run_that_holds_the_revert(ns, operation)
    ns.operation(operation, phase="Restored", reason="IncidentEnded")
    ns.wait(policy, lambda policy: policy["status"]["workloads"] == 0)
    assert config(ns) == BAD


def test_watches_that_stall_or_fail_are_replaced_and_dead_ones_fail_liveness(own_operator, proxy):
    operator = own_operator(server=proxy.url, watch_seconds=2)
    ns = operator.ns
    cronjob = prepare(ns, **UNREHEARSED)

    proxy.stall_watches(*OURS, *BUILT_IN)
    failures = iter([error_in_stream(500), garble])
    proxy.rule = lambda call: next(failures, None) if call.is_watch and call.plural == "incidents" else None
    ns.start(cronjob)
    recovers(ns)
    eventually(lambda: "Starting kopf again" in operator.log and operator.get("/healthz").is_success)
    assert "Traceback" not in operator.log

    proxy.rule = lambda call: hang if call.is_watch and call.plural in ("jobs", "incidents") else None
    eventually(lambda: operator.get("/healthz").text == "no news of incidents, jobs")
    assert operator.get("/healthz").status_code == 500
    proxy.rule = lambda call: None
    eventually(lambda: operator.get("/healthz").is_success)


@pytest.mark.timeout(360 + OUTAGE_SECONDS)
def test_an_api_server_that_is_away_past_the_lease(own_operator, proxy):
    operator = own_operator(server=proxy.url, **SHORT)
    ns = operator.ns
    _, operation = unverified(ns, {"limits": {"runTimeout": "15s"}})
    report = ns.cronjob("report", "echo 'KeyError: price'; exit 1")

    with proxy.away():
        ns.start(report)
        stays(lambda: operator.get("/healthz").is_success, seconds=OUTAGE_SECONDS)
        assert operator.metric("understudy_leader") == 0

    ns.operation(operation, phase="Restored", reason="DeadlinePassed")
    assert ns.incident(report, failureCount=1)["status"]["class"] == "Code"
    assert config(ns) == BAD
    assert operator.get("/healthz").is_success
    assert "Traceback" not in operator.log


def test_it_starts_without_an_api_server_and_finds_what_failed_while_it_was_down(own_operator, proxy):
    operator = own_operator(server=proxy.url)
    ns = operator.ns
    cronjob = prepare(ns, **UNREHEARSED)
    assert operator.stop() == 0

    with proxy.away():
        operator.start(wait=False)
        ns.fails(cronjob)
        eventually(lambda: "Waiting for the API server" in operator.log)
        assert (operator.get("/healthz").status_code, operator.get("/readyz").status_code) == (200, 503)
    recovers(ns)


def test_broken_admission_webhooks_stop_no_revert(own_operator, proxy):
    """They answer 500: here to the proof of the admission policies, and to the patch that would stop the run."""
    operator = own_operator(server=proxy.url)
    ns = operator.ns
    _, operation = unverified(ns, {"limits": {"runTimeout": "15s"}})
    operator.kill()
    ns.request(operation, "reject")

    def rule(call):
        return refuse(500) if "dryRun" in call.query or (call.is_write and call.plural == "jobs") else None

    proxy.rule = rule
    operator.start()
    eventually(lambda: config(ns) == BAD)
    proxy.rule = lambda call: None
    ns.operation(operation, phase="Restored")
    eventually(lambda: is_tidy(ns))


def test_a_rotated_token_is_picked_up(own_operator, proxy):
    operator = own_operator(server=proxy.url)
    ns, old = operator.ns, yaml.safe_load(operator.kubeconfig.read_text())["users"][0]["user"]["token"]
    ns.policy()

    operator.kubeconfig.write_text("users: [half-way")
    proxy.rule = lambda call: refuse(401) if call.token == old else None
    proxy.cut_watches(*OURS, *BUILT_IN)
    eventually(lambda: "Cannot read the credentials again" in operator.log)
    operator.write_kubeconfig(proxy.url)

    eventually(lambda: all(any(call.token != old for call in watches(proxy, p)) for p in (*OURS, *BUILT_IN)))
    ns.policy("second")
    assert old not in operator.log
