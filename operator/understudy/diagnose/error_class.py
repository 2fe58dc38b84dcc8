"""Which rule gives the deciding error its class: its own, or that of an error near it."""

import re
from typing import NamedTuple

from understudy.api.terms import FailureClass
from understudy.diagnose.class_rules import Rule, sure_rule, weigh_clues
from understudy.diagnose.deciding_error import DecidingError
from understudy.diagnose.error_terms import sentence_of
from understudy.diagnose.error_wording import ORDINARY
from understudy.diagnose.http_statuses import http_statuses
from understudy.diagnose.line_shapes import TOOL_PREFIX
from understudy.diagnose.log_messages import Message
from understudy.diagnose.phrases import Sentence

_READS_ENVIRONMENT = re.compile(r"environ\b|getenv")
_KEY_IN_CAPITALS = re.compile(r"KeyError: '[A-Z][A-Z\d_]++'")


class _Reading(NamedTuple):
    rule: Rule | None
    sentence: Sentence


def deciding_rule(found: DecidingError) -> Rule | None:
    own, *linked = map(_read, (found.message, *found.linked))
    linked_rules = [reading.rule for reading in linked if reading.rule]
    preceding_rules = [reading.rule for reading in map(_read, found.preceding) if reading.rule]
    if own.rule is None:
        return (
            next(iter(linked_rules), None)
            or next(filter(_upsets_what_follows, preceding_rules), None)
            or _rule_of_the_status(found)
            or weigh_clues(own.sentence, [reading.sentence for reading in linked])
            or next(iter(preceding_rules), None)
        )
    is_transient = own.rule.failure_class == FailureClass.TRANSIENT
    for rule in linked_rules + preceding_rules:
        if own.rule.id in rule.explains or (is_transient and _upsets_what_follows(rule)):
            return rule
    if is_transient and found.message.raised_from and found.chain:
        # "Service unavailable" does not pass if it was raised from an error that lasts.
        return linked[0].rule or own.rule
    return own.rule


def rule_of_last_words(line: str) -> Rule | None:
    """For a log in which no line reads as an error. Clues count only where a tool speaks under its name."""
    if ORDINARY.match(line):
        return None
    sentence = sentence_of(line)
    return sure_rule(sentence) or (weigh_clues(sentence, []) if TOOL_PREFIX.match(line) else None)


def _read(message: Message) -> _Reading:
    """By its summary; if no rule knows that, by all of it."""
    sentence = sentence_of(message.summary)
    rule = sure_rule(sentence)
    if rule is None and message.whole != message.summary:
        sentence = sentence_of(message.whole)
        rule = sure_rule(sentence)
    if (rule is None or rule.failure_class == FailureClass.CODE) and (restated := _about_the_environment(message)):
        rule = sure_rule(sentence_of(restated))
    return _Reading(rule, sentence)


def _rule_of_the_status(found: DecidingError) -> Rule | None:
    """Where the error is the body of a response, as `curl --fail-with-body` prints it, the status says more."""
    if not (found.preceding and found.lines[found.message.line_number].startswith(("{", "<"))):
        return None
    before = found.preceding[0]
    is_its_status = before.line_number == found.message.line_number - 1 and http_statuses(before.head)
    return _read(before).rule if is_its_status and TOOL_PREFIX.match(before.head) else None


def _about_the_environment(message: Message) -> str | None:
    """In Python a missing or bad variable reads like any bug, and only the traceback tells them apart."""
    head, reads_it = message.head, _READS_ENVIRONMENT.search(message.source)
    is_inside_environ = message.function == "__getitem__" and message.source in ("", "raise KeyError(key) from None")
    if (reads_it and head.startswith("KeyError")) or (is_inside_environ and _KEY_IN_CAPITALS.match(head)):
        name = head.partition(":")[2].strip(" '")
        return f"environment variable {name} is not set"
    if reads_it and head.startswith(("ValueError", "TypeError: int()", "TypeError: float()")):
        return "environment variable is invalid"
    return None


def _upsets_what_follows(rule: Rule) -> bool:
    """A refused login, a full disk or a lack of memory often ends in a lost connection or a missing file."""
    lasting = (FailureClass.CREDENTIAL, FailureClass.PLATFORM, FailureClass.RESOURCES)
    return rule.failure_class in lasting and rule.strength != "general"
