"""Which rule gives the deciding error its class: its own, or that of an error linked to it."""

import re
from collections.abc import Iterator
from itertools import chain

from understudy.api.terms import FailureClass
from understudy.diagnose.class_rules import Rule, sure_rule, weigh_clues
from understudy.diagnose.deciding_error import DecidingError
from understudy.diagnose.log_messages import Message

_READS_ENVIRONMENT = re.compile(r"environ\b|getenv")
_KEY_IN_CAPITALS = re.compile(r"KeyError: '[A-Z][A-Z\d_]++'")


def deciding_rule(found: DecidingError) -> Rule | None:
    own, linked, preceding = _rule_of(found.message), _rules_of(found.linked), _rules_of(found.preceding)
    if own is None:
        return (
            next(linked, None)
            or weigh_clues(found.message.whole, (message.whole for message in found.linked))
            or next(preceding, None)
        )
    for rule in chain(linked, preceding):
        if own.id in rule.explains or (own.failure_class == FailureClass.TRANSIENT and _breaks_connections(rule)):
            return rule
    if own.failure_class == FailureClass.TRANSIENT and found.message.raised_from and found.chain:
        # "Service unavailable" does not pass if it was raised from an error that lasts.
        return _rule_of(found.chain[0]) or own
    return own


def _breaks_connections(rule: Rule) -> bool:
    """A refused login, a full disk or a lack of memory often ends in a time-out or a lost connection."""
    lasting = (FailureClass.CREDENTIAL, FailureClass.PLATFORM, FailureClass.RESOURCES)
    return rule.failure_class in lasting and rule.strength != "general"


def _rules_of(messages: list[Message]) -> Iterator[Rule]:
    return filter(None, map(_rule_of, messages))


def _rule_of(message: Message) -> Rule | None:
    rule = sure_rule(message.summary) or (sure_rule(message.whole) if message.details else None)
    if (rule is None or rule.failure_class == FailureClass.CODE) and (restated := _about_the_environment(message)):
        return sure_rule(restated)
    return rule


def _about_the_environment(message: Message) -> str | None:
    """In Python a missing or bad variable reads like any bug, and only the traceback tells them apart."""
    reads_it = _READS_ENVIRONMENT.search(message.source)
    is_inside_environ = message.function == "__getitem__" and message.source in ("", "raise KeyError(key) from None")
    if (reads_it and message.head.startswith("KeyError")) or (
        is_inside_environ and _KEY_IN_CAPITALS.match(message.head)
    ):
        return f"environment variable {message.head.partition(':')[2].strip(' ')[1:-1]} is not set"
    if reads_it and message.head.startswith(("ValueError", "TypeError: int()", "TypeError: float()")):
        return "environment variable is invalid"
    return None
