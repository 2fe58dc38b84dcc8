"""Against a stand-in for Slack, which holds a message to the limits that Block Kit's reference gives."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.notify.stage import new_world, notice, put, running, until
from understudy.api.settings import Settings
from understudy.notify.message import about_incident
from understudy.notify.receivers import slack

RUNBOOK = re.compile(r"<https://[^<>|\s]+\|Runbook>")


def parsed_texts(message):
    """Each text in which Slack may look for <...>, with its limit."""
    yield message["text"], 4000
    for block in message["blocks"]:
        if block["type"] == "context":
            assert 1 <= len(block["elements"]) <= 10
            yield from ((element["text"], 3000) for element in block["elements"])
        elif block["type"] != "rich_text":
            assert block["text"]["type"] == "plain_text"
            yield block["text"]["text"], {"header": 150, "section": 3000}[block["type"]]


def slack_stand_in(request):
    fits = all(1 <= len(text) <= limit for text, limit in parsed_texts(request.body))
    return 200 if fits and len(request.body["blocks"]) <= 50 else 400


def payload(name="prices", detail="It failed.", cluster="", **status):
    incident = put(new_world(), name, outbox=[notice("n1", detail=detail)], **status)
    return slack.payload(about_incident(incident, incident.status.outbox[0], Settings(cluster_name=cluster)))


async def test_a_message_says_what_happened_and_what_to_do_and_slack_gets_one_a_second(webhook):
    webhook.answer = slack_stand_in
    world = new_world(hook=webhook.receiver(type="slack"))
    command = "kubectl understudy approve -n data prices-1 && echo <done>"
    status = {"next": command, "evidence": {"summary": "1,200 records"}, "runbook": "https://wiki.example.com/?a=1&b=2"}
    async with running(world) as courier:
        courier.send(put(world, outbox=[notice("n1", "awaiting_approval")], **status))
        courier.announce("doctor_error", "No node is ready.")
        await until(lambda: len(webhook.bodies()) == 2)
    header, detail, evidence, step, footer = webhook.bodies()[0]["blocks"]
    assert header["text"]["text"].endswith("Approval needed: data/cronjob/prices")
    assert (detail["text"]["text"], evidence["text"]["text"]) == ("detail of n1", "Evidence: 1,200 records")
    assert step["elements"][0]["elements"] == [{"type": "text", "text": command}]
    assert footer["elements"][1]["text"] == "<https://wiki.example.com/?a=1&amp;b=2|Runbook>"
    assert webhook.requests[1].time - webhook.requests[0].time >= 1


def test_the_header_names_the_cluster_however_long_the_workloads_name_is():
    assert payload("w" * 253, cluster="prod-eu")["blocks"][0]["text"]["text"].startswith(
        "🔴 Incident in prod-eu: data/"
    )


pieces = st.sampled_from(["<!channel>", "<@U1>", "@here", "&", "<https://a.example|b>", "|", ">", "*", "é", "\n", "x"])
texts = st.builds(lambda parts, times: "".join(parts) * times, st.lists(pieces, max_size=6), st.sampled_from([1, 700]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(texts)
def test_whatever_users_wrote_stays_text_and_fits(text):
    status = {"team": text, "next": text, "evidence": {"summary": text}, "runbook": f"https://wiki.example.com/{text}"}
    message = payload(text[:250] or "prices", text, text, **status)
    assert message["mrkdwn"] is False
    for sent, limit in parsed_texts(message):
        assert 1 <= len(sent) <= limit
        assert not re.search(r"&(?!amp;|lt;|gt;)", sent)
        assert RUNBOOK.fullmatch(sent) or not re.search("[<>]", sent)
