import asyncio
import base64
import hmac
import logging
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster.harness.process import free_port
from tests.unit.notify.stage import delete, new_world, notice, put, running, until
from understudy.api.policy import Notify
from understudy.notify import channel, endpoint
from understudy.notify.courier import Courier
from understudy.notify.endpoint import seconds_to_wait
from understudy.notify.receivers.webhook import signature


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(channel, "_FIRST_RETRY", 0.01)
    monkeypatch.setattr(channel, "_LONGEST_REST", 0.05)


def in_turn(*answers):
    """The last answer repeats."""
    remaining = list(answers)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


async def settle(courier, incident):
    courier.send(incident)
    await until(lambda: not courier.undelivered(incident.status.outbox))


def test_a_policy_picks_only_receivers_that_exist_and_otherwise_gets_the_default_ones():
    hook = {"type": "webhook", "url": "http://127.0.0.1:1"}
    courier = Courier(new_world(all={**hook, "default": True}, team=hook, boss={**hook, "fallback": True}))
    assert courier.receivers_for(Notify()) == ["all"]
    assert courier.receivers_for(Notify(receivers=["team", "typo", "team"])) == ["team"]
    assert courier.receivers_for(Notify(receivers=[])) == []
    assert courier.fallback_receivers() == ["boss"]


async def test_the_body_has_the_public_fields_and_no_text_from_a_log(webhook):
    world = new_world(hook=webhook.receiver())
    opening = notice("n1")
    async with running(world) as courier:
        await settle(courier, put(world, outbox=[opening], excerpt="LOG", error="LOG", signature="LOG", host="LOG"))
        evidence = {"summary": "1,200 records", "diff": "LOG"}
        await settle(courier, put(world, outbox=[notice("n2", "awaiting_approval")], evidence=evidence))
    first, second = webhook.bodies()
    assert first == {
        "id": "n1",
        "event": "open",
        "incidentId": "prices-1",
        "kind": "RunFailed",
        "resourceType": "CronJob",
        "resource": "prices",
        "detail": "detail of n1",
        "ts": opening["time"],
        "namespace": "data",
        "state": "Active",
        "tier": "Page",
        "failureCount": 0,
    }
    assert second["evidenceSummary"] == "1,200 records"
    assert "LOG" not in str(second)


def test_the_signature_matches_the_example_that_standard_webhooks_publishes():
    key, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    expected = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    assert signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, body) == expected


@pytest.mark.parametrize("key", ["open sesame", "open sesame\n", "whsec_b3BlbiBzZXNhbWU=\n", "whsec_b3BlbiBzZXNhbWU"])
async def test_a_receiver_can_verify_a_delivery_however_the_secrets_were_saved(webhook, key):
    world = new_world(hook=webhook.receiver(url=webhook.url + "\n", signingKey=key))
    async with running(world) as courier:
        await settle(courier, put(world, outbox=[notice("n1", detail="größer")]))
    (request,) = webhook.requests
    signed = f"n1.{request.headers['webhook-timestamp']}.".encode() + request.raw
    digest = base64.b64encode(hmac.digest(b"open sesame", signed, "sha256")).decode()
    assert (request.headers["webhook-id"], request.headers["webhook-signature"]) == ("n1", f"v1,{digest}")


async def test_notices_arrive_once_and_in_order_through_failures_and_repeated_reconciles(webhook):
    webhook.answer = in_turn(500, 404, 200, 503, 200)
    world = new_world(hook=webhook.receiver())
    incident = put(world, outbox=[notice("n1"), notice("n2", "awaiting_approval"), notice("n3", "resolved")])
    async with running(world) as courier:
        courier.send(incident)
        await settle(courier, incident)
        assert world.queue.depth == 1
        courier.send(incident)  # the write that empties the outbox may fail
        await settle(courier, put(world, outbox=[notice("n4", "nudge")]))
    assert [request.body["id"] for request in webhook.requests] == ["n1", "n1", "n1", "n2", "n2", "n3", "n4"]


@pytest.mark.parametrize("trouble", ["hangs", "fails", "is not there"])
async def test_a_receiver_in_trouble_delays_no_other(new_webhook, monkeypatch, trouble):
    monkeypatch.setattr(endpoint, "TIMEOUT", 600)
    good, bad = new_webhook(), new_webhook(None if trouble == "hangs" else 503)
    url = f"http://127.0.0.1:{free_port()}" if trouble == "is not there" else bad.url
    world = new_world(bad=bad.receiver(url=url), good=good.receiver())
    incidents = [put(world, f"job{n}", outbox=[notice(f"n{n}", to=["bad", "good"])]) for n in range(20)]
    async with running(world) as courier:
        for incident in incidents:
            courier.send(incident)
        outboxes = [each for incident in incidents for each in incident.status.outbox]
        await until(lambda: [each.receivers for each in courier.undelivered(outboxes)] == [["bad"]] * 20)
    assert len(good.bodies()) == 20


async def test_a_message_that_always_fails_holds_up_no_other_incident(webhook):
    webhook.answer = lambda request: 500 if request.body["resource"].startswith("bad") else 200
    world = new_world(hook=webhook.receiver())
    async with running(world) as courier:
        for n in range(8):
            courier.send(put(world, f"bad{n}", outbox=[notice(f"b{n}")]))
        await settle(courier, put(world, "good", outbox=[notice("g")]))
    assert [body["id"] for body in webhook.bodies()] == ["g"]


async def test_an_answer_that_never_comes_is_tried_again(webhook, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT", 0.5)
    webhook.answer = in_turn(None, 200)
    world = new_world(hook=webhook.receiver())
    async with running(world) as courier:
        await settle(courier, put(world, outbox=[notice("n1")]))
    assert webhook.requests[0].status is None
    assert webhook.bodies(id="n1")


async def test_retry_after_is_obeyed(webhook):
    webhook.answer = in_turn((429, {"Retry-After": "1"}), 200)
    world = new_world(hook=webhook.receiver())
    async with running(world) as courier:
        await settle(courier, put(world, outbox=[notice("n1")]))
    assert webhook.requests[1].time - webhook.requests[0].time >= 1


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("30", 30),
        ("Fri, 01 Jan 2027 00:02:00 GMT", 120),
        ("Thu, 31 Dec 2026 00:00:00 GMT", 0),
        ("99999999999", 3600),
        ("", 0),
        ("-5", 0),
        ("soon", 0),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert seconds_to_wait(header, datetime(2027, 1, 1, tzinfo=UTC)) == seconds


async def test_a_redirect_is_not_followed(new_webhook, caplog):
    elsewhere = new_webhook()
    moved = new_webhook((307, {"Location": elsewhere.url}))
    world = new_world(hook=moved.receiver())
    incident = put(world, outbox=[notice("n1")])
    async with running(world) as courier:
        courier.send(incident)
        await until(lambda: len(moved.requests) > 1)
        assert courier.undelivered(incident.status.outbox)
    assert not elsewhere.requests
    assert "HTTP 307, and redirects are not followed" in caplog.text


async def test_a_refused_message_is_given_up_at_once_and_the_next_goes_out(webhook, caplog):
    webhook.answer = in_turn(400, 200)
    world = new_world(hook=webhook.receiver())
    async with running(world) as courier:
        await settle(courier, put(world, outbox=[notice("n1"), notice("n2", "resolved")]))
    assert [request.body["id"] for request in webhook.requests] == ["n1", "n2"]
    assert "Gave up telling receiver hook of open for data/prices-1: HTTP 400" in caplog.text


async def test_a_notice_is_given_up_after_a_day_but_an_old_one_still_gets_an_attempt(webhook):
    webhook.answer = in_turn(503, 200)
    world = new_world(hook=webhook.receiver())
    world.now = lambda: datetime.now(UTC) + timedelta(hours=25)
    async with running(world) as courier:
        await settle(courier, put(world, outbox=[notice("n1"), notice("n2", "resolved")]))
    assert [(request.body["id"], request.status) for request in webhook.requests] == [("n1", 503), ("n2", 200)]


def test_a_receiver_that_the_administrator_removed_leaves_the_outbox():
    world = new_world()
    incident = put(world, outbox=[notice("n1", to=["gone"])])
    courier = Courier(world)
    courier.send(incident)
    assert courier.undelivered(incident.status.outbox) == []


async def test_nothing_is_remembered_of_an_emptied_outbox_or_a_deleted_incident(new_webhook):
    world = new_world(hook=new_webhook().receiver(), dead=new_webhook(503).receiver())
    async with running(world) as courier:
        await settle(courier, put(world, "told", outbox=[notice("n1")]))
        courier.send(put(world, "told"))
        courier.send(doomed := put(world, "doomed", outbox=[notice("n2", to=["hook", "dead"])]))
        delete(world, doomed)
        await until(lambda: not any(each._threads for each in courier._channels.values()))
        assert (courier._taken, courier._settled) == ({}, set())


async def test_the_doctors_findings_go_to_the_default_receivers(new_webhook):
    default, other = new_webhook(), new_webhook()
    async with running(new_world(all=default.receiver(), team=other.receiver(default=False))) as courier:
        courier.announce("doctor_error", "No node is ready.")
        courier.announce("doctor_recovered", "Nodes are ready.")
        await until(lambda: default.events() == ["doctor_error", "doctor_recovered"])
    assert default.bodies()[0]["detail"] == "No node is ready."
    assert not other.requests


@pytest.mark.parametrize("type", ["webhook", "slack", "alertmanager"])
@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("{hook}/hunter2", "HTTP 503"),
        ("http://me:hunter2@127.0.0.1:{closed}/hunter2", "no answer (ConnectError)"),
        ("hunter2", "its url is not an http or https address"),
        ("http://127.0.0.1:hunter2/", "its url is not an http or https address"),
    ],
)
async def test_a_failure_is_logged_with_its_cause_and_without_the_address(
    webhook, caplog, monkeypatch, type, url, cause
):
    monkeypatch.setattr("understudy.notify.receivers.alertmanager.identify", lambda _: asyncio.sleep(0, "us"))
    caplog.set_level(logging.DEBUG)
    webhook.answer = 503
    url = url.format(hook=webhook.url, closed=free_port())
    async with running(new_world(hook=webhook.receiver(type=type, url=url, signingKey="hunter2"))) as courier:
        courier.announce("doctor_error", "No node is ready.")
        await until(lambda: f"Receiver hook failed, and will be tried again: {cause}" in caplog.text)
    assert "hunter2" not in caplog.text
