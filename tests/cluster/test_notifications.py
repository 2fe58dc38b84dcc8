"""What receivers and Prometheus hear from a real operator."""

import json

import pytest

from hack.cluster.release import CHART
from tests.cluster.harness import eventually
from tests.cluster.harness.builders import name_of
from tests.cluster.harness.monitoring import Alertmanager, Prometheus
from tests.cluster.harness.stories import LOG_LINE, break_config

MONITORING = CHART / "files/monitoring"
GRAFANA_VARIABLES = {"$namespace": ".*", "$__rate_interval": "5m", "$__interval": "5m"}


@pytest.fixture
def alertmanager(tmp_path):
    with Alertmanager(tmp_path / "alertmanager") as server:
        yield server


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    for query in (target["expr"] for panel in panels for target in panel.get("targets", [])):
        for variable, value in GRAFANA_VARIABLES.items():
            query = query.replace(variable, value)
        yield query


def test_a_recovery_is_heard_by_the_webhook_and_prometheus_while_other_receivers_are_dead(
    own_operator, new_webhook, tmp_path
):
    good, hung, failing = new_webhook(), new_webhook(None), new_webhook(503)
    receivers = {"hung": hung.receiver(), "failing": failing.receiver(), "good": good.receiver(signingKey="hunter2")}
    operator = own_operator(receivers=receivers, log_level="DEBUG")
    ns = operator.ns
    with Prometheus(tmp_path / "prometheus", operator.address, MONITORING / "rules.yaml") as prometheus:
        eventually(lambda: prometheus.query("understudy_leader == 1"))
        ns.policy(mode="Propose", rehearsal={}, tier="Page", notify={"runbook": "https://wiki.example.com/prices"})
        prices = break_config(ns)
        incident = ns.incident(prices, phase="AwaitingApproval", tier="Page")
        waiting = good.wait("awaiting_approval")

        for query in dashboard_queries():
            eventually(lambda query=query: prometheus.query(query), f"data for {query}")
        alerts = {"UnderstudyIncidentPaging", "UnderstudyApprovalWaiting"}
        on_the_way = f'ALERTS{{namespace="{ns.name}"}}'
        eventually(lambda: {labels["alertname"] for labels, _ in prometheus.query(on_the_way)} == alerts)

        ns.request(ns.operation(incident, phase="PendingApproval"), "approve")
        good.wait("resolved")
        eventually(lambda: prometheus.query('understudy_incidents_total{kind="RunFailed", outcome="resolved"} == 1'))
        assert not prometheus.query("understudy_incident_open")

    assert good.events(kind="RunFailed") == ["open", "awaiting_approval", "resolved"]
    assert waiting["evidenceSummary"] == incident["status"]["evidence"]["summary"]
    assert (waiting["incidentId"], waiting["resourceType"], waiting["resource"]) == (
        name_of(incident),
        "CronJob",
        "prices",
    )
    assert waiting["runbook"] == "https://wiki.example.com/prices"
    assert all(request.headers["webhook-signature"] for request in good.requests)
    assert LOG_LINE in incident["status"]["excerpt"]
    assert LOG_LINE not in str(good.bodies())
    assert "hunter2" not in operator.log
    assert good.url not in operator.log

    assert operator.metric("understudy_incidents_total", outcome="opened") == 1
    assert operator.metric("understudy_incident_duration_seconds_count") == 1
    assert operator.metric("understudy_recoveries_total", outcome="recovered") == 1
    assert operator.metric("understudy_rehearsals_total", role="control", result="failed") == 2
    assert operator.metric("understudy_rehearsals_total", role="candidate", result="passed") == 1
    assert operator.metric("understudy_operations_total", type="Rollback", phase="Executed") == 1
    eventually(lambda: operator.metric("understudy_notifications_pending") == 6)


def test_a_notice_that_was_under_way_at_a_kill_arrives_again_with_the_same_id(own_operator, webhook):
    webhook.answer = lambda request: 200 if request.body["kind"] == "Doctor" else None
    operator = own_operator(receivers={"hook": webhook.receiver()})
    ns = operator.ns
    ns.policy()
    job = ns.job("prices", "exit 1")
    (cut_off,) = eventually(lambda: {request.body["id"] for request in webhook.requests if request.status is None})

    operator.kill()
    webhook.answer = 200
    operator.start()
    assert webhook.wait("open")["id"] == cut_off
    incident = ns.incident(job, where=lambda incident: not incident["status"].get("outbox"))

    operator.restart()
    ns.request(incident, "resolve")
    webhook.wait("resolved")
    assert webhook.events(resource="prices") == ["open", "resolved"]


def test_alertmanager_fires_for_what_is_open_also_across_a_restart(own_operator, alertmanager):
    operator = own_operator(receivers={"pager": alertmanager.receiver()})
    ns = operator.ns
    ns.policy()
    causes = {"snoozed": "KeyError: 'a'", "deleted": "TypeError: b", "resolved": "ValueError: c"}
    jobs = {name: ns.job(name, f'echo "{cause}"; exit 1') for name, cause in causes.items()}

    def firing():
        return {alert["labels"]["workload"] for alert in alertmanager.alerts() if "workload" in alert["labels"]}

    eventually(lambda: firing() == {"job/snoozed", "job/deleted", "job/resolved"})
    ns.request(ns.incident(jobs["snoozed"]), "snooze", snooze_for="1h")
    eventually(lambda: firing() == {"job/deleted", "job/resolved"})

    operator.kill()
    ns.cluster.delete(ns.incident(jobs["deleted"]))
    ns.cluster.delete(jobs["deleted"])
    operator.start()
    eventually(lambda: firing() == {"job/resolved"})

    ns.request(ns.incident(jobs["resolved"]), "resolve")
    eventually(lambda: not firing())
