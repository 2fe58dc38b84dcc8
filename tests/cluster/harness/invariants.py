"""Four stories that change a cluster, and what must hold of them whatever befalls the operator on the way.

A story is a generator. It yields each condition that it waits for, so that whoever plays it can look after the
operator meanwhile.
"""

import os

from tests.cluster.harness import condition, eventually
from tests.cluster.harness.landing import BAD, GOOD, config, real_runs, records, script

EVERY_POINT = os.environ.get("CRASH_POINTS") == "all"
REHEARSED = {"mode": "Autopilot", "actions": {"Rollback": "Auto"}, "idempotent": True, "rehearsal": {}}
UNREHEARSED = {"rehearsal": None, "verify": {"mode": "Real"}}
_AT_REST = ("Recovered", "Failed", "Abandoned", "NeedsHuman", "AwaitingApproval")


def prepare(ns, real_run="true", **policy):
    """A CronJob that has run well, and whose next run will fail."""
    ns.policy(**{key: value for key, value in (REHEARSED | policy).items() if value is not None})
    cronjob = ns.cronjob("prices", script(real_run), config=GOOD)
    ns.known_good(cronjob)
    ns.edit_config(cronjob, **BAD)
    return cronjob


def scratch_of(ns, scratch="understudy-scratch"):
    kinds = ("job", "configmap", "secret", "networkpolicy")
    made = [each for kind in kinds for each in ns.cluster.list(kind, scratch, "understudy.dev/rehearsal")]
    return [each for each in made if f"/{ns.name}/" in each["metadata"]["annotations"]["understudy.dev/run-of"]]


def status_of(objects):
    return objects[-1].get("status", {}) if objects else {}


def phase_of_recovery(ns):
    return status_of(ns.incidents()).get("recovery", {}).get("phase")


def steps_of(obj):
    return [step["step"] for step in obj["status"]["steps"]]


def is_tidy(ns):
    held = [each for each in (*ns.operations(), *real_runs(ns)) if each["metadata"].get("finalizers")]
    asked = [o for o in ns.operations() if o["metadata"].get("annotations") or o.get("status", {}).get("answered")]
    return not (held or asked or records(ns, "anchor") or scratch_of(ns))


def assert_safe(ns):
    """Holds at any instant. Call it while no operator runs."""
    operations = ns.operations()
    assert len(ns.incidents()) <= 1
    assert len(operations) <= 1
    assert len(real_runs(ns)) <= 1
    target = ns.find("configmap", "prices-config")
    assert target is None or target["data"] in (GOOD, BAD)
    if target is None or target["data"] != BAD or real_runs(ns):
        assert operations[0]["status"]["startedAt"], "it acted before it wrote down its intent"
        assert ns.find("controllerrevision", operations[0]["status"]["artifact"]), "it acted with no undo record"


def assert_acted_once(ns, *verbs):
    """By the audit log, which also remembers what has since been deleted or put back."""
    done = [
        (event["verb"], event["objectRef"]["resource"])
        for event in ns.cluster.audit_events(f'"namespace":"{ns.name}"')
        if event.get("impersonatedUser", {}).get("username", "").startswith("understudy:")
        and event["stage"] == "ResponseComplete"
        and event["responseStatus"]["code"] < 300
        and "dryRun" not in event["requestURI"]
    ]
    acts = [f"{verb} {plural}" for verb, plural in done if plural == "configmaps" or verb == "create"]
    # Each change is followed by the patch that gives up the fields' ownership.
    assert acts == [act for verb in verbs for act in [verb] * (2 if verb == "patch configmaps" else 1)]


def recovery(ns, begin):
    cronjob = prepare(ns, "sleep 15" if EVERY_POINT else "true")  # or it ends before the writes that follow its start
    begin()
    ns.start(cronjob)
    yield lambda: phase_of_recovery(ns) in _AT_REST
    assert phase_of_recovery(ns) == "Recovered"
    yield lambda: is_tidy(ns)
    assert_recovered(ns, ["Opened", "Reproduced", "Rehearsed", "Confirmed", "Executed", "Recovered", "Resolved"])


def assert_recovered(ns, story=("Opened", "Executed", "Recovered", "Resolved")):
    [incident], [operation], [run] = ns.incidents(), ns.operations(), real_runs(ns)
    assert (incident["status"]["state"], incident["status"]["failureCount"]) == ("Resolved", 1)
    assert steps_of(incident) == list(story)
    assert (config(ns), operation["status"]["verification"]["result"]) == (GOOD, "Passed")
    assert operation["status"]["run"]["uid"] == run["metadata"]["uid"]
    assert ns.find("controllerrevision", operation["status"]["artifact"])
    assert_acted_once(ns, "patch configmaps", "create jobs")


def recovers(ns):
    ns.incident("prices", phase="Recovered", state="Resolved")
    eventually(lambda: is_tidy(ns))
    assert_recovered(ns)


def revert(ns, begin):
    cronjob = prepare(ns, "echo 'error: the warehouse refuses it'; exit 3", **UNREHEARSED)
    begin()
    ns.start(cronjob)
    yield lambda: phase_of_recovery(ns) in _AT_REST
    assert phase_of_recovery(ns) == "Failed"
    yield lambda: is_tidy(ns) and condition(ns.incidents()[0], "Ready")["reason"] in ("Cooldown", "Failed")
    [incident], [operation], [_] = ns.incidents(), ns.operations(), real_runs(ns)
    assert (incident["status"]["state"], steps_of(incident)) == ("Active", ["Opened", "Executed", "Failed"])
    assert (config(ns), operation["status"]["phase"]) == (BAD, "Restored")
    assert ns.find("controllerrevision", operation["status"]["artifact"])
    assert "cooldownUntil" in incident["status"]
    assert_acted_once(ns, "patch configmaps", "create jobs", "patch configmaps")


def deletion(ns, begin):
    """A person's, of three objects at once, with an approval."""
    ns.policy(operations={"requireApproval": True})
    targets = [ns.configmap("prices-config", BAD), ns.cronjob("report"), ns.configmap("other", {"a": "b"})]
    approver = ns.user("rita", "understudy-approve")
    begin()
    operation = ns.operate("Delete", *targets)
    yield lambda: status_of(ns.operations()).get("phase")
    assert all(map(ns.find, targets))
    ns.request(operation, "approve", approver)
    yield lambda: status_of(ns.operations())["phase"] not in ("PendingApproval", "Executing") and is_tidy(ns)
    operation = ns.get(operation)
    assert (operation["status"]["phase"], operation["status"]["approvedBy"]) == ("Executed", "rita")
    assert steps_of(operation).count("Approved") == steps_of(operation).count("Executed") == 1
    assert not any(map(ns.find, targets))
    assert ns.find("controllerrevision", operation["status"]["artifact"])


def restore(ns, begin):
    """A person's undo of such a deletion. One of the targets is a finished Job, which must not run again."""
    job = ns.succeeds(ns.job("load"))
    targets = [ns.configmap("prices-config", BAD), ns.cronjob("report"), job]
    operation = ns.operation(ns.operate("Delete", *targets), phase="Executed")
    eventually(lambda: is_tidy(ns) and not ns.list("pod"))
    begin()
    ns.request(operation, "restore")
    yield lambda: status_of(ns.operations())["phase"] not in ("Executed", "Restoring") and is_tidy(ns)
    operation = ns.get(operation)
    assert steps_of(operation)[-3:] == ["Executed", "Restoring", "Restored"]
    assert config(ns) == BAD
    assert ns.get(targets[1])["spec"] == targets[1]["spec"]
    assert condition(ns.get(job), "Complete")["status"] == "True"
    assert not ns.list("pod")
    assert ns.find("controllerrevision", operation["status"]["artifact"])


STORIES = {story.__name__: story for story in (recovery, revert, deletion, restore)}
