"""The shortest way to an operation of the agent's: a bad ConfigMap edit, rolled back with no rehearsal."""

from tests.cluster.harness.builders import IDLE, name_of
from tests.cluster.harness.pipeline import at_work
from tests.cluster.harness.waiting import eventually

AUTOPILOT = {"mode": "Autopilot", "actions": {"Rollback": "Auto"}, "idempotent": True, "verify": {"mode": "Real"}}
CHECK = 'if [ "$FORMAT" != csv ]; then echo "error: invalid value for FORMAT: $FORMAT" >&2; exit 2; fi'
GOOD, BAD = {"FORMAT": "csv", "PAGES": "1"}, {"FORMAT": "cvs", "PAGES": "1"}


def script(real_run="true"):
    """`real_run` is what only the agent's own run does."""
    return f"{CHECK}; case $HOSTNAME in *-fix-*) {real_run};; esac"


def broken(ns, real_run="true", policy=None, **options):
    """A CronJob that ran well, and has just failed."""
    ns.policy(**AUTOPILOT | (policy or {}))
    cronjob = ns.cronjob("prices", script(real_run), config=GOOD, **options)
    ns.known_good(cronjob)
    ns.edit_config(cronjob, **BAD)
    ns.fails(cronjob)
    return cronjob


def pending(ns, policy=None, **options):
    cronjob = broken(ns, policy={"mode": "Propose"} | (policy or {}), **options)
    return cronjob, ns.operation(cronjob, phase="PendingApproval")


def unverified(ns, policy=None, **options):
    """The fix is live, and its real run never ends."""
    cronjob = broken(ns, IDLE, policy, **options)
    operation = ns.operation(cronjob, phase="Executed", reason="Verifying")
    at_work(ns, real_runs(ns)[0])
    assert config(ns) == GOOD
    return cronjob, operation


def end_the_run_that_holds_the_revert(ns, operation):
    ns.operation(operation, phase="Restoring", where=lambda now: now["status"]["restoringSince"])
    (run,) = real_runs(ns)
    assert "activeDeadlineSeconds" not in run["spec"]
    ns.cluster.delete(run)


def config(ns, name="prices-config"):
    return ns.get("configmap", name)["data"]


def real_runs(ns):
    return ns.list("job", "understudy.dev/operation")


def records(ns, kind):
    return ns.list("controllerrevision", f"understudy.dev/record={kind}")


def steps(obj):
    return [(step["step"], step["detail"]) for step in obj["status"]["steps"]]


def gone(ns, obj):
    eventually(lambda: ns.find(obj) is None, f"{obj['kind']} {name_of(obj)} to be gone")
