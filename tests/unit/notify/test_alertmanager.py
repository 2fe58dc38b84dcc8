"""Against the real Alertmanager."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster.harness.monitoring import Alertmanager
from tests.unit.notify.stage import delete, new_world, notice, now, put, running, until
from understudy.notify.receivers import alertmanager as channel

TOLD = {"receivers": ["am"]}
TOMORROW = datetime.now(UTC) + timedelta(days=1)


@pytest.fixture
def alertmanager(tmp_path, webhook):
    with Alertmanager(tmp_path, forward_to=webhook.url) as server:
        yield server


@pytest.fixture
def world_of(alertmanager, monkeypatch):
    """Without a cluster to ask, an installation goes by its username."""
    monkeypatch.setattr(channel, "identify", lambda world: asyncio.sleep(0, world.username))
    return lambda path="": new_world(am=alertmanager.receiver(url=alertmanager.url + path))


@pytest.mark.parametrize("path", ["", "/", "/api/v2/alerts"])
async def test_an_incident_fires_under_the_same_labels_until_it_closes(alertmanager, world_of, webhook, path):
    world = world_of(path)
    status = {**TOLD, "team": "data", "runbook": "https://wiki.example.com", "excerpt": "LOG"}
    async with running(world) as courier:
        courier.send(incident := put(world, summary="It failed.", outbox=[notice("n1", to=["am"])], **status))
        assert courier.undelivered(incident.status.outbox) == []
        (alert,) = await until(alertmanager.alerts)
        await until(lambda: webhook.bodies(status="firing"))

        put(world, summary="It failed again.", state="Acknowledged", **status)
        await until(lambda: [each["annotations"]["summary"] for each in alertmanager.alerts()] == ["It failed again."])

        put(world, state="Resolved", **status)
        await until(lambda: webhook.bodies(status="resolved"))
    assert alert["labels"] == {
        "alertname": "UnderstudyIncident",
        "namespace": "data",
        "incident": "prices-1",
        "workload": "cronjob/prices",
        "kind": "RunFailed",
        "tier": "Page",
        "severity": "critical",
        "team": "data",
    }
    assert alert["annotations"]["runbook_url"] == "https://wiki.example.com"
    assert "LOG" not in str(alert)


async def test_snoozing_mitigating_folding_and_deleting_each_resolve_the_alert(alertmanager, world_of):
    world = world_of()
    async with running(world):
        incidents = {name: put(world, name, **TOLD) for name in ("deleted", "folded", "loud", "mitigated", "snoozed")}
        put(world, "elsewhere", receivers=["slack"])
        put(world, "grouped", announced=False, **TOLD)
        await until(lambda: alertmanager.firing() == [incident.name for incident in incidents.values()])

        put(world, "snoozed", snoozedUntil=TOMORROW, **TOLD)
        put(world, "mitigated", recovery={"phase": "Mitigated", "startedAt": now()}, **TOLD)
        put(world, "folded", rootIncident="loud-1", announced=False, **TOLD)
        delete(world, incidents["deleted"])
        await until(lambda: alertmanager.firing() == ["loud-1"])

        put(world, "mitigated", recovery={"phase": "Failed", "startedAt": now()}, **TOLD)
        await until(lambda: alertmanager.firing() == ["loud-1", "mitigated-1"])


async def test_alerts_are_sent_again_so_a_restarted_alertmanager_and_an_ended_snooze_catch_up(
    alertmanager, world_of, monkeypatch
):
    monkeypatch.setattr(channel, "RESEND_EVERY", 0.2)
    world = world_of()
    put(world, "loud", **TOLD)
    put(world, "snoozed", snoozedUntil=TOMORROW, **TOLD)
    async with running(world):
        await until(lambda: alertmanager.firing() == ["loud-1"])
        alertmanager.kill()
        await asyncio.to_thread(alertmanager.start)
        await until(lambda: alertmanager.firing() == ["loud-1"])
        world.now = lambda: TOMORROW
        await until(lambda: alertmanager.firing() == ["loud-1", "snoozed-1"])


async def test_a_new_leader_resolves_what_ended_in_the_gap_but_not_another_clusters_alerts(alertmanager, world_of):
    earlier, later, foreign = world_of(), world_of(), world_of()
    foreign.username = "another cluster's"
    put(foreign, "theirs", **TOLD)
    for name in ("closed", "deleted", "open"):
        put(earlier, name, **TOLD)
    async with running(earlier), running(foreign):
        await until(lambda: len(alertmanager.alerts()) == 4)

    put(later, "closed", state="Closed", **TOLD)
    put(later, "open", **TOLD)
    async with running(later):
        await until(lambda: alertmanager.firing() == ["open-1", "theirs-1"])


async def test_a_change_of_labels_leaves_one_alert(alertmanager, world_of):
    world = world_of()
    async with running(world):
        put(world, tier="Ticket", **TOLD)
        await until(lambda: alertmanager.firing("severity") == ["warning"])
        put(world, tier="Page", **TOLD)
        await until(lambda: alertmanager.firing("severity") == ["critical"])


async def test_more_alerts_than_one_request_holds_all_fire(alertmanager, world_of, monkeypatch):
    monkeypatch.setattr(channel, "_BATCH", 4)
    world = world_of()
    for number in range(10):
        put(world, f"job{number}", **TOLD)
    async with running(world):
        await until(lambda: len(alertmanager.alerts()) == 10)


async def test_each_of_the_doctors_errors_fires_until_it_clears_also_across_a_restart(alertmanager, world_of):
    async with running(world_of()) as courier:
        for check in ("model", "nodes", "rights"):
            courier.announce("doctor_error", f"{check}: broken")
        await until(lambda: alertmanager.firing("check") == ["model", "nodes", "rights"])
        courier.announce("doctor_recovered", "model: it answers")
        await until(lambda: alertmanager.firing("check") == ["nodes", "rights"])

    later = world_of()
    later.now = lambda: TOMORROW
    async with running(later):
        await until(lambda: [each["endsAt"] > TOMORROW.isoformat() for each in alertmanager.alerts()] == [True, True])

    async with running(world_of()) as courier:
        courier.announce("doctor_recovered", "nodes: 1 is ready")
        await until(lambda: alertmanager.firing("check") == ["rights"])


async def test_alerts_bear_the_clusters_name_also_when_it_is_new(alertmanager, world_of):
    def labels():
        return sorted((each["labels"]["alertname"], each["labels"].get("cluster")) for each in alertmanager.alerts())

    async with running(unnamed := world_of()):
        put(unnamed, **TOLD)
        await until(lambda: labels() == [("UnderstudyIncident", None)])
    world = world_of()
    world.settings.cluster_name = "prod-eu"
    put(world, **TOLD)
    async with running(world) as courier:
        courier.announce("doctor_error", "nodes: none is ready")
        await until(lambda: labels() == [("UnderstudyDoctor", "prod-eu"), ("UnderstudyIncident", "prod-eu")])
