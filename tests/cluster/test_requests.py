"""People's requests on an incident, through real admission and with their real authors."""

from datetime import UTC, datetime, timedelta

from tests.cluster.harness import eventually
from tests.cluster.harness.access import OPERATOR
from understudy.api.base import timestamp


def ask(ns, incident, verb, user, **details):
    """Returns the status once the request is answered, and the step that answered it."""
    before = ns.get(incident)["status"]["stepCount"]
    ns.request(incident, verb, user, **details)

    def is_answered(now):
        return not now["metadata"].get("annotations") and not now["status"].get("answered")

    status = ns.wait(incident, is_answered, f"an answer to {verb}")["status"]
    [step] = [step for step in status["steps"][before:] if step["actor"] == user.username]
    return status, step


def test_every_request_acts_once_in_its_authors_name(ns):
    ns.policy(mode="Propose")
    alice, bob = ns.user("alice", "admin"), ns.user("bob", "admin")
    prices = ns.cronjob("prices", "echo 'HTTP 503 Service Unavailable'; exit 1")
    ns.fails(prices)
    incident = ns.incident(prices, phase="AwaitingApproval")

    assert ask(ns, incident, "accept", alice)[1]["detail"] == "Cannot accept: it is already Active."
    assert ask(ns, incident, "retry", alice)[1]["detail"] == "Cannot retry: a recovery is under way."
    assert ask(ns, incident, "assign", alice, assign_to="bob")[0]["assignee"] == "bob"
    assert ask(ns, incident, "acknowledge", bob)[0]["secondsToAcknowledge"] >= 0
    assert "must be a duration" in ask(ns, incident, "snooze", bob, snooze_for="a while")[1]["detail"]
    assert ask(ns, incident, "snooze", bob, snooze_for="4h")[0]["snoozedUntil"]
    assert ask(ns, incident, "abandon", bob)[0]["recovery"]["phase"] == "Abandoned"
    ns.operation(incident, phase="Withdrawn")
    assert ask(ns, incident, "retry", alice)[0]["attempts"] == 2

    for verb, state in {"decline": "Declined", "resolve": "Resolved", "close": "Closed"}.items():
        assert ask(ns, incident, verb, alice)[0]["state"] == state
        assert ask(ns, incident, "assign", bob)[1]["detail"] == f"Cannot assign: it is {state}; reopen it first."
        assert ask(ns, incident, "reopen", bob)[0]["state"] == "Active"

    status, _ = ask(ns, incident, "expect", alice)
    rule = ns.get("maintenancewindow", status["window"])
    assert (status["state"], rule["spec"]["signature"]) == ("Expected", status["signature"])
    ns.fails(prices)
    ns.incident(prices, state="Expected", failureCount=2)
    assert len(ns.incidents()) == 1
    eventually(lambda: any(event["message"].startswith("alice: ") for event in ns.events(incident)))


def test_another_systems_incident_is_tracked_and_starts_no_action(ns):
    ns.policy(mode="Autopilot", idempotent=True)
    alice, _ = ns.user("alice", "admin"), ns.cronjob("prices")
    spec = {"type": "BudgetExceeded", "target": {"kind": "cronjob", "name": "prices"}}
    incident = ns.create("Incident", "budget", spec=spec)
    ns.incident("prices", "BudgetExceeded", state="Triage")

    status, step = ask(ns, incident, "accept", alice)
    assert (status["state"], step["step"]) == ("Active", "Accepted")
    assert ask(ns, incident, "retry", alice)[1]["step"] == "Refused"
    second = ns.create("Incident", "budget-again", spec=spec)
    ns.wait(second, lambda now: now["status"]["reason"] == "Duplicate")
    assert not ns.operations()


def test_an_incident_that_ended_long_ago_is_deleted(ns, cluster):
    spec = {"type": "BudgetExceeded", "target": {"kind": "Budget", "name": "warehouse"}}
    old, recent = (ns.create("Incident", name, spec=spec | {"type": name.title()}) for name in ("old", "recent"))
    for incident, days in ((recent, 29), (old, 31)):
        ns.wait(incident, lambda now: now["status"].get("state"))
        ask(ns, incident, "close", ns.user(f"closer-{days}", "admin"))
        closed = {"status": {"closedAt": timestamp(datetime.now(UTC) - timedelta(days=days))}}
        cluster.as_user(OPERATOR).patch(incident, closed, subresource="status")

    eventually(lambda: [each["metadata"]["name"] for each in ns.list("incident")] == ["recent"], "its deletion")
