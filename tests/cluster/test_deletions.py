"""Somebody deletes something at each phase of a recovery. No unverified change stays, and nothing hangs.

Each phase is tried with two of the things, in rotation. `make crashes` tries them all.
"""

import asyncio
import re

import pytest

from tests.cluster.harness import condition, eventually, stays
from tests.cluster.harness.builders import holds
from tests.cluster.harness.invariants import (
    EVERY_POINT,
    REHEARSED,
    UNREHEARSED,
    is_tidy,
    phase_of_recovery,
    prepare,
    scratch_of,
)
from tests.cluster.harness.landing import BAD, GOOD, config, real_runs, script

UNDER_WAY = ("Diagnosing", "Rehearsing", "AwaitingApproval", "Executing", "Verifying")

THINGS = {
    "namespace": lambda ns: ns.object,
    "incident": lambda ns: ns.incidents()[0],
    "workload": lambda ns: ns.get("cronjob", "prices"),
    "policy": lambda ns: ns.get("recoverypolicy", "policy"),
    "operation": lambda ns: ns.operations()[0],
}
# The write just after which the thing goes, and the story that leads there.
PHASES = {
    "diagnosing": (r'incidents/.*"phase": ?"Diagnosing"', {"mode": "Propose"}),
    "rehearsing": (r"POST \S*/understudy-scratch/jobs", {"mode": "Propose"}),
    "awaiting-approval": (r'incidents/.*"phase": ?"AwaitingApproval"', {"mode": "Propose", **UNREHEARSED}),
    "executing": (r'reversibleoperations/.*"startedAt"', {"real_run": "sleep 8", **UNREHEARSED}),
    "applied": (r"PATCH \S*/configmaps/prices-config", {"real_run": "sleep 8", **UNREHEARSED}),
    "verifying": (r'incidents/.*"phase": ?"Verifying"', {"real_run": "sleep 8", **UNREHEARSED}),
    "reverting": (r'reversibleoperations/.*"phase": ?"Restoring"', {"real_run": "exit 3", **UNREHEARSED}),
}


def things_for(phase):
    things = [thing for thing in THINGS if thing != "operation" or phase not in ("diagnosing", "rehearsing")]
    start = 2 * list(PHASES).index(phase)
    return things if EVERY_POINT else [things[(start + offset) % len(things)] for offset in range(2)]


def deleting_after(pattern, doomed, deleted):
    """`doomed` maps a namespace to a function that finds what to delete in it."""

    def rule(call):
        text = f"{call.method} {call.path} {call.body.decode()}"
        ns = next((ns for ns in doomed if ns not in deleted and ns.name in text), None)
        if not (ns and call.is_write and re.search(pattern, text)):
            return None

        def delete():
            ns.cluster.delete(thing := doomed[ns](ns))
            deleted[ns] = thing

        async def fault(forward):
            answer = await forward()
            if answer.status < 300:
                await asyncio.to_thread(delete)
            return answer

        return fault

    return rule


def is_at_rest(ns):
    running = [run for run in real_runs(ns) if not (holds(run, "Failed") or holds(run, "Complete"))]
    return phase_of_recovery(ns) not in UNDER_WAY and not running and is_tidy(ns)


@pytest.mark.parametrize("phase", PHASES)
def test_something_is_deleted_at_this_phase(own_operator, proxy, phase):
    (pattern, story), things, deleted = PHASES[phase], things_for(phase), {}
    operator = own_operator(len(things), server=proxy.url)
    cases = dict(zip(operator.namespaces, things, strict=True))
    proxy.rule = deleting_after(pattern, {ns: THINGS[thing] for ns, thing in cases.items()}, deleted)
    for ns in cases:
        ns.start(prepare(ns, **story))

    for ns, thing in cases.items():
        eventually(lambda ns=ns: not ns.find(deleted[ns]), f"the {thing} to be deleted, and gone")
        eventually(lambda ns=ns: is_at_rest(ns), f"rest after the {thing} went")
        if thing != "namespace":
            assert config(ns) == BAD
            assert len(ns.incidents()) == (thing != "incident")
            assert len(real_runs(ns)) <= 1
    stays(lambda: all(map(is_at_rest, cases)), seconds=1)
    assert "Traceback" not in operator.log


def test_a_rehearsal_whose_job_is_deleted_is_run_again(own_operator, proxy):
    operator, deleted = own_operator(server=proxy.url), {}
    ns = operator.ns
    its_job = {ns: lambda ns: next(each for each in scratch_of(ns) if each["kind"] == "Job")}
    proxy.rule = deleting_after(PHASES["rehearsing"][0], its_job, deleted)
    ns.start(prepare(ns, mode="Propose"))

    evidence = ns.incident("prices", phase="AwaitingApproval")["status"]["evidence"]
    assert deleted
    assert (evidence["control"]["result"], evidence["verdict"]) == ("Failed", "Pass")
    eventually(lambda: not scratch_of(ns))


@pytest.mark.parametrize("full", ["pods", "count/jobs.batch"])
def test_a_full_scratch_quota_leaves_the_fix_to_a_person(own_operator, new_ns, full):
    scratch = new_ns("own")
    account = {"kind": "ServiceAccount", "name": "understudy", "namespace": "understudy-system"}
    role = {"kind": "ClusterRole", "name": "understudy-scratch"}
    scratch.create("RoleBinding", "scratch", subjects=[account], roleRef=role)
    quota = scratch.create("ResourceQuota", "full", spec={"hard": {full: "0"}})
    scratch.wait(quota, lambda quota: quota["status"]["used"])
    ns = own_operator(scratch__namespace=scratch.name).ns
    ns.policy(**REHEARSED, detect={"stuckAfter": "2s"})
    cronjob = ns.cronjob("prices", script(), config=GOOD)
    ns.known_good(cronjob)
    ns.edit_config(cronjob, **BAD)
    ns.start(cronjob)

    incident = ns.incident(cronjob, phase="AwaitingApproval")
    evidence = incident["status"]["evidence"]
    assert evidence["verdict"] == "NeedsHuman"
    assert "quota" in evidence["summary"]
    assert condition(incident, "Reconciling")["reason"] == "AwaitingApproval"
    assert config(ns) == BAD
    eventually(lambda: not scratch_of(ns, scratch.name))
