"""From a failed run's log, exit code and reason to its class and signature."""

from dataclasses import dataclass

from understudy.api.terms import FailureClass
from understudy.diagnose.class_rules import Rule
from understudy.diagnose.deciding_error import DecidingError, find_deciding_error
from understudy.diagnose.error_class import deciding_rule, rule_of_last_words
from understudy.diagnose.failing_host import failing_host
from understudy.diagnose.kubelet_reasons import ENDED_FROM_OUTSIDE, is_disruption, rule_of_reason
from understudy.diagnose.signature import signature_of_ending, signature_of_error, signature_of_reason

LONGEST_ERROR = 300
LONGEST_EXCERPT = 2000

_EXIT_CODES: dict[int | None, Rule] = {
    126: Rule("exit-not-executable", FailureClass.CONFIGURATION),
    127: Rule("exit-command-not-found", FailureClass.CONFIGURATION),
    139: Rule("exit-segmentation-fault", FailureClass.CODE),
}


@dataclass(frozen=True, slots=True)
class Classification:
    failure_class: FailureClass
    signature: str  # a valid label value that carries no text of the log
    error: str  # the deciding error, on one line
    excerpt: str  # the log around it
    rule: str | None  # the id of the rule that decided
    host: str | None = None  # the host that failed, if the error names one
    disrupted: bool = False  # the pod was evicted, preempted or lost with its node


def classify(log: str, exit_code: int | None = None, reason: str | None = None) -> Classification:
    """`log` is already scrubbed. Where Kubernetes gave the `reason`, its message is the last line."""
    tail = log.rstrip()[-2 * LONGEST_EXCERPT :].split("\n")
    if reason and (rule := rule_of_reason(reason, tail[-1].strip())):
        return _by_reason(tail, reason, rule)
    if found := find_deciding_error(log, exit_code):
        return _by_error(found, exit_code)
    return _by_ending(tail, exit_code, reason)


def _by_reason(tail: list[str], reason: str, rule: Rule) -> Classification:
    # What a process printed last before it was killed is chance, and says nothing of the cause.
    cause = "" if reason in ENDED_FROM_OUTSIDE else tail[-1].strip()
    return Classification(
        rule.failure_class,
        signature_of_reason(reason, cause),
        _one_line(f"{reason}: {cause}" if cause else reason),
        _excerpt(tail, len(tail) - 1),
        rule.id,
        failing_host(cause),
        is_disruption(reason, rule),
    )


def _by_error(found: DecidingError, exit_code: int | None) -> Classification:
    rule = deciding_rule(found) or _EXIT_CODES.get(exit_code)
    return Classification(
        rule.failure_class if rule else FailureClass.UNKNOWN,
        signature_of_error(found),
        _one_line(found.message.summary),
        _excerpt(found.lines, found.message.line_number),
        rule.id if rule else None,
        failing_host(*(message.whole for message in (found.message, *found.linked))),
    )


def _by_ending(tail: list[str], exit_code: int | None, reason: str | None) -> Classification:
    """No line reads as an error. A program that chose to exit may still have said why, in words of its own."""
    last_words = "" if exit_code and exit_code > 128 else tail[-1].strip()
    rule = rule_of_last_words(last_words) or _EXIT_CODES.get(exit_code)
    ending = (reason or "Error") + (f", exit code {exit_code}" if exit_code is not None else "")
    return Classification(
        rule.failure_class if rule else FailureClass.UNKNOWN,
        signature_of_ending(ending, last_words),
        _one_line(last_words or ending),
        _excerpt(tail, len(tail) - 1),
        rule.id if rule else None,
    )


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if len(text) <= LONGEST_ERROR:
        return text
    half = LONGEST_ERROR // 2  # wrapped errors name the operation first and the cause last
    return f"{text[: half - 1]}…{text[-half:]}"


def _excerpt(lines: list[str], deciding: int) -> str:
    """The deciding line, a little of what follows, and as many whole lines before it as fit."""
    after = "\n".join(lines[deciding + 1 : deciding + 13])[: LONGEST_EXCERPT // 4]
    excerpt = f"{lines[deciding][: LONGEST_EXCERPT * 2 // 3]}\n{after}".rstrip()
    for line in reversed(lines[max(0, deciding - 30) : deciding]):
        if len(line) + 1 + len(excerpt) > LONGEST_EXCERPT:
            break
        excerpt = f"{line}\n{excerpt}"
    return excerpt
