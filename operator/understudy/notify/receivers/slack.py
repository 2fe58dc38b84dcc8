"""Slack's incoming webhooks. Whatever a user or a model wrote goes out as plain text, so it can mention nobody."""

import html
import re
from typing import ClassVar
from urllib.parse import quote

import orjson

from understudy.api.base import Json, shorten
from understudy.notify.channel import MessageChannel
from understudy.notify.message import Message

_LONGEST_HEADER, _LONGEST_TEXT = 150, 3000
_HEADINGS = {
    "open": "🔴 Incident",
    "awaiting_approval": "🟡 Approval needed",
    "resolved": "🟢 Resolved",
    "failed": "🔴 Recovery failed",
    "abandoned": "⚪ Recovery abandoned",
    "nudge": "⏰ Still open",
    "doctor_error": "🔴 Doctor found an error",
    "doctor_recovered": "🟢 Doctor's error cleared",
}


class Slack(MessageChannel):
    SENDERS: ClassVar[int] = 1
    PAUSE: ClassVar[float] = 1  # Slack takes one message a second

    async def deliver(self, message: Message) -> None:
        await self.endpoint.call(self.endpoint.url, orjson.dumps(payload(message)))


def payload(message: Message) -> Json:
    subject = f"{message.namespace}/{message.resource_type.lower()}/{message.resource}"
    where = f" in {message.cluster}" if message.cluster else ""  # before the subject, whose end may be cut off
    heading = f"{_HEADINGS.get(message.event, message.event)}{where}: {subject}"
    blocks: list[Json] = [{"type": "header", "text": _plain(heading, _LONGEST_HEADER)}]
    paragraphs = [message.detail, message.evidence_summary and f"Evidence: {message.evidence_summary}"]
    blocks += [{"type": "section", "text": _plain(text)} for text in paragraphs if text]
    if message.incident_id:
        show = f"kubectl understudy show -n {message.namespace} {message.incident_id}"
        blocks.append(_preformatted(message.next or show))
    blocks.append({"type": "context", "elements": _footer(message)})
    # `text` is what a notification on a phone shows.
    return {"text": _escaped(f"{heading}. {message.detail}"), "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _footer(message: Message) -> list[Json]:
    facts = [message.kind, message.failure_class, message.severity, message.team, message.incident_id]
    if message.affected:
        facts.append(f"{len(message.affected)} downstream")
    elements = [_plain(" · ".join(filter(None, facts)))]
    if message.runbook:
        link = "<{}|Runbook>".format(html.escape(quote(message.runbook, safe=":/?#[]@!$&'()*+,;=%"), quote=False))
        if len(link) <= _LONGEST_TEXT:
            elements.append({"type": "mrkdwn", "text": link, "verbatim": True})
    return elements


def _plain(text: str, limit: int = _LONGEST_TEXT) -> Json:
    return {"type": "plain_text", "text": _escaped(text, limit), "emoji": False}


def _preformatted(text: str) -> Json:
    """Rich text is not parsed at all, so a command can be copied from it as it is."""
    element = {"type": "text", "text": shorten(text, _LONGEST_TEXT)}
    return {"type": "rich_text", "elements": [{"type": "rich_text_preformatted", "elements": [element]}]}


def _escaped(text: str, limit: int = _LONGEST_TEXT) -> str:
    """The limit counts the escaped text, and the cut must not leave half an entity."""
    return re.sub(r"&[a-z]*…$", "…", shorten(html.escape(text, quote=False), limit))


CHANNEL = Slack
