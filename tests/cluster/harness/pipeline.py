"""Pieces of a load whose destination records each write, and whose runs a test can hold up."""

from datetime import UTC, datetime, timedelta

from tests.cluster.harness import eventually
from tests.cluster.harness.access import OPERATOR

OUTAGE = "echo 'HTTP 503 Service Unavailable'; exit 1"
HELD = 'until [ "$(wget -qO- http://latch)" = open ]; do sleep 0.5; done'


def write(row):
    return f"wget -qO- --post-data={row} http://warehouse"


def rows(warehouse):
    return [hit.body for hit in warehouse.hits()]


def report(records):
    return f"""echo 'understudy.profile {{"records": '{records}'}}'"""


def variables(container):
    return [(each["name"], each["value"]) for each in container["env"]]


def recovery(incident):
    return incident["status"]["recovery"]


def at_work(ns, job):
    def is_running():
        return ns.cluster.pods_of(ns.get(job))[-1]["status"]["containerStatuses"][0]["state"]["running"]

    eventually(is_running)
    return job


def pass_deadline(ns, operation):
    """A guessed limit is ten minutes or more, so the test moves it."""
    past = f"{datetime.now(UTC) - timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"
    ns.cluster.as_user(OPERATOR).patch(operation, {"status": {"deadline": past}}, subresource="status")
