import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hack.cluster.layout import CHECKOUT
from tests.unit.notify.stage import delete, metadata, new_world, notice, now, put
from understudy.kube.resources import Key
from understudy.notify.metrics import Metrics
from understudy.workloads.world import subject_of


@pytest.fixture
def world():
    return new_world()


@pytest.fixture
def metrics(world):
    return Metrics(world, lambda: True)


def samples(metrics):
    return [each for family in text_string_to_metric_families(metrics.render().decode()) for each in family.samples]


def read(metrics, name):
    """The samples above zero, by their labels' values in the order of the labels' names."""
    found = [each for each in samples(metrics) if each.name == f"understudy_{name}" and each.value]
    return {" ".join(value for _, value in sorted(each.labels.items())): each.value for each in found}


def recovery(phase, **fields):
    return {"phase": phase, "startedAt": now(), **fields}


def put_operation(world, phase):
    spec = {"type": "Rollback", "targets": [{"kind": "CronJob", "name": "prices"}], "requestedBy": "me"}
    world.operations.observe({"metadata": metadata("fix"), "spec": spec, "status": {"phase": phase}})


def test_a_whole_recovery_is_counted_once(world, metrics):
    control = {"summary": "unchanged", "result": "Failed"}
    tried = [{"action": "Rollback", "summary": result, "result": result} for result in ("Failed", "Passed", "Skipped")]
    evidence = {"control": control, "candidates": tried, "verdict": "Pass"}
    times = {"openedAt": "2027-01-01T00:00:00Z", "closedAt": "2027-01-01T00:01:30Z", "secondsToAcknowledge": 40}
    put(world, state=None)
    for _ in range(2):
        put(world, recovery=recovery("Rehearsing", modelCalls=2), evidence={"control": control})
    put(world, recovery=recovery("Verifying", modelCalls=3), evidence=evidence)
    for _ in range(2):
        put(world, state="Resolved", recovery=recovery("Recovered", modelCalls=3), evidence=evidence, **times)
    for phase in (None, "PendingApproval", "Executed", "Executed"):
        put_operation(world, phase)

    assert read(metrics, "incidents_total") == {"RunFailed opened": 1, "RunFailed resolved": 1}
    assert read(metrics, "incident_duration_seconds_sum") == {"": 90}
    assert read(metrics, "incident_acknowledge_seconds_sum") == {"": 40}
    assert read(metrics, "recoveries_total") == {"recovered": 1}
    assert read(metrics, "rehearsals_total") == {"failed control": 1, "failed candidate": 1, "passed candidate": 1}
    assert read(metrics, "verdicts_total") == {"Pass": 1}
    assert read(metrics, "model_calls_total") == {"": 3}
    assert read(metrics, "operations_total") == {"PendingApproval Rollback": 1, "Executed Rollback": 1}
    assert read(metrics, "incident_open") == read(metrics, "operation_open") == {}


def test_each_attempt_counts_even_if_it_ends_as_the_last_one_did(world, metrics):
    put(world, state=None)
    put(world, recovery=recovery("NeedsHuman", modelCalls=4))
    put(world, recovery=recovery("NeedsHuman", modelCalls=1, attempt=2))
    assert read(metrics, "recoveries_total") == {"needshuman": 2}
    assert read(metrics, "model_calls_total") == {"": 5}


def test_what_is_listed_at_start_is_open_but_not_counted_again(world, metrics):
    put(world, outbox=[notice("n1")], overdue=True, recovery=recovery("Failed"))
    delete(world, put(world, "old", state="Resolved"))
    put_operation(world, "RestoreFailed")
    assert not [each for each in samples(metrics) if re.match("understudy_(?!notif).*_total", each.name) and each.value]
    assert read(metrics, "incident_open") == {"data Page prices": 1}
    assert read(metrics, "incidents_overdue") == {"data": 1}
    assert read(metrics, "recovery_phase") == {"Failed": 1}
    assert read(metrics, "operation_open") == {"data RestoreFailed Rollback": 1}
    assert read(metrics, "notifications_pending") == {"hook": 1}


def test_a_follower_counts_and_reports_no_incident(world):
    metrics = Metrics(world, lambda: False)
    put(world, state=None)
    put(world)
    assert read(metrics, "incidents_total") == read(metrics, "incident_open") == read(metrics, "leader") == {}


@pytest.mark.parametrize(
    ("status", "quiet"),
    [
        ({}, None),
        ({"snoozedUntil": datetime.now(UTC) + timedelta(days=1)}, "snoozed"),
        ({"snoozedUntil": datetime.now(UTC) - timedelta(days=1)}, None),
        ({"recovery": recovery("Mitigated")}, "mitigated"),
        ({"rootIncident": "db-1"}, "folded"),
        ({"predatesPolicy": True}, "old"),
        ({"announced": False}, None),
    ],
)
def test_an_incident_that_should_wake_nobody_says_why(world, metrics, status, quiet):
    put(world, team="core", **status)
    (labels,) = [each.labels for each in samples(metrics) if each.name == "understudy_incident_open"]
    assert labels.pop("quiet", None) == quiet
    assert labels == {"namespace": "data", "workload": "prices", "tier": "Page", "team": "core"}


def test_a_snooze_ends_with_no_change_to_the_incident(world, metrics):
    put(world, overdue=True, snoozedUntil=world.now() + timedelta(hours=1))
    assert (read(metrics, "incident_open"), read(metrics, "incidents_overdue")) == ({"data snoozed Page prices": 1}, {})
    world.now = lambda: datetime.now(UTC) + timedelta(hours=2)
    assert read(metrics, "incident_open") == {"data Page prices": 1}
    assert read(metrics, "incidents_overdue") == {"data": 1}


def test_the_gauges_follow_changes_and_deletions(world):
    put(world, "earlier", recovery=recovery("Failed"))
    metrics = Metrics(world, lambda: True)
    put(world, recovery=recovery("Rehearsing"), outbox=[notice("n1"), notice("n2")])
    put(world, recovery=recovery("Failed"), outbox=[notice("n2")])
    delete(world, put(world, "gone", snoozedUntil=world.now() + timedelta(hours=1)))
    world.now = lambda: datetime.now(UTC) + timedelta(hours=2)
    assert read(metrics, "incident_open") == {"data Page earlier": 1, "data Page prices": 1}
    assert read(metrics, "recovery_phase") == {"Failed": 2}
    put(world, state="Resolved", outbox=[notice("n2"), notice("n3")])
    assert read(metrics, "incident_open") == {"data Page earlier": 1}
    assert read(metrics, "notifications_pending") == {"hook": 2}


def test_another_systems_types_and_kinds_add_no_series(world, metrics):
    def series_after(numbers):
        for number in numbers:
            for state in (None, "Triage", "Closed"):
                incident = put(world, f"job{number}", f"Budget{number}", state=state)
            incident.spec.target.kind = f"Widget{number}"
            world.queue.observe(subject_of(incident), True, 0.1)
        return len(samples(metrics))

    assert series_after([0]) == series_after(range(1, 30))
    assert read(metrics, "incidents_total") == {"Other opened": 30, "Other closed": 30}


def test_the_queue_the_api_and_further_gauges_are_reported(world, metrics):
    world.queue.add(key := Key("CronJob", "data", "prices"))
    world.queue.observe(key, False, 0.5)
    world.client.connection.observe("PATCH", 409, 0.25)
    metrics.gauge("understudy_recoveries_running", "Recoveries under way.", lambda: 3)
    assert read(metrics, "queue_depth") == {"": 1}
    assert read(metrics, "reconciles_total") == {"CronJob retry": 1}
    assert read(metrics, "api_requests_total") == {"409 PATCH": 1}
    assert read(metrics, "api_request_duration_seconds_sum") == {"PATCH": 0.25}
    assert read(metrics, "recoveries_running") == {"": 3}


def test_promtool_accepts_the_page_whatever_a_name_holds(world, metrics):
    put(world, 'a"b\\c\nd{é}')
    lint = subprocess.run(["promtool", "check", "metrics"], input=metrics.render(), capture_output=True)
    assert lint.returncode == 0, lint.stderr
    assert read(metrics, "incident_open") == {'data Page a"b\\c\nd{é}': 1}


def test_every_metric_is_documented(metrics):
    page = (CHECKOUT / "docs/metrics.md").read_text()
    names = re.findall(r"^# TYPE (understudy_\w+)", metrics.render().decode(), re.MULTILINE)
    assert names
    assert [name for name in names if f"`{name}`" not in page] == []
