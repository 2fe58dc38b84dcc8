"""Scheduled runs with no wait for the clock, runs that report a profile, and proof that nothing opened."""

import json
import secrets
from datetime import UTC, datetime, timedelta

from tests.cluster.harness.builders import name_of
from tests.cluster.harness.namespace import Namespace
from tests.cluster.harness.waiting import eventually, stays

DAILY = "@every 24h"
MISSING = {"secretKeyRef": {"name": "absent", "key": "token"}}
_FAILS_AT_ONCE = {"activeDeadlineSeconds": 1}

ledger = Namespace.ledger


def tick(ns, cronjob, minutes_ago=0):
    """Has the real controller start a run of a DAILY CronJob. A Job is named by its minute, so each needs its own."""
    due = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    last = f"{due - timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
    ns.cluster.patch(cronjob, {"status": {"lastScheduleTime": last}}, subresource="status")
    ns.wait(cronjob, lambda current: current["status"]["lastScheduleTime"] > last, "the controller to start a run")
    return ns.cluster.ref("job", f"{name_of(cronjob)}-{int(due.timestamp()) // 60}", ns.name)


def accounted(ns, workload, job):
    """Waits until the operator has judged this successful run."""
    uid = ns.succeeds(job)["metadata"]["uid"]
    eventually(lambda: uid in ns.ledger(workload)["accounted"]["ids"], f"{name_of(job)} to be looked at")


def profile(records=1000, **columns):
    """Each column is a type, or a whole entry."""
    described = {name: {"type": entry} if isinstance(entry, str) else entry for name, entry in columns.items()}
    return json.dumps({"records": records} | ({"columns": described} if described else {}))


def nothing_opens(ns, *workloads):
    """A Job that has already failed when its turn comes shows that the operator has caught up."""
    marker = ns.job(f"marker-{secrets.token_hex(2)}", pod={"nodeSelector": {"no": "node"}}, spec=_FAILS_AT_ONCE)
    ns.incident(marker)
    stays(lambda: not [incident for workload in workloads for incident in ns.incidents(workload)])
