"""A request is an annotation that holds the caller's name. The operator answers with a step in that name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from rich.text import Text

from understudy.api.names import request_key
from understudy.api.terms import OperationPhase
from understudy.cli import reading
from understudy.cli.errors import Conflict, Exit, Failure
from understudy.cli.kubectl import Json, Kubectl
from understudy.cli.output import print_data
from understudy.cli.reading import R
from understudy.cli.records import OperationRecord, Record
from understudy.cli.request import Request
from understudy.cli.terminal import console, say, text

REFUSED = "Refused"
_MARKS = {Exit.DONE: ("✓", "green"), Exit.NO_ANSWER: ("…", "yellow"), Exit.NEEDS_PERSON: ("…", "yellow")}
_RESULTS = {
    Exit.DONE: "Done",
    Exit.ERROR: "Error",
    Exit.REFUSED: "Refused",
    Exit.NO_ANSWER: "NoAnswer",
    Exit.NEEDS_PERSON: "NeedsPerson",
}


@dataclass(frozen=True)
class Answer(Generic[R]):
    record: R
    code: Exit
    detail: str

    def to_json(self) -> Json:
        where = {"kind": self.record.manifest["kind"], "namespace": self.record.namespace, "name": self.record.name}
        return where | {"result": _RESULTS[self.code], "detail": self.detail}


def answer_in(record: R, sent: Record, verb: str, username: str) -> Answer[R] | None:
    """What `record` says to the request that made the version `sent`; None if nothing yet."""
    new = record.steps_after(sent.step_count)
    if own := [step for step in new if step["actor"] == username]:
        return Answer(record, Exit.REFUSED if own[0]["step"] == REFUSED else Exit.DONE, own[0]["detail"])
    if record.metadata.get("annotations", {}).get(request_key(verb)) != username:
        why = [step["detail"] for step in new if step["step"].startswith((REFUSED, "Void"))]
        return Answer(record, Exit.REFUSED, why[-1] if why else "the request was dropped; make it again")
    return None


def outcome(operation: OperationRecord, done: Sequence[str]) -> Answer[OperationRecord]:
    """Where an operation stands, for somebody who wanted it in one of the phases `done`."""
    said = ": ".join(filter(None, [operation.phase or "no answer yet", operation.status.get("message")]))
    if operation.phase in done:
        return Answer(operation, Exit.DONE, said)
    if operation.awaits_approval:
        return Answer(operation, Exit.NEEDS_PERSON, said)
    is_moving = operation.phase in ("", OperationPhase.EXECUTING, OperationPhase.RESTORING)
    return Answer(operation, Exit.NO_ANSWER if is_moving else Exit.REFUSED, said)


def ask(request: Request, records: Sequence[R], verb: str, details: Mapping[str, str] | None = None) -> list[Answer[R]]:
    """All are sent before any is waited for, and one that fails does not stop the others."""
    kubectl, timeout = request.kubectl, request.timeout
    username = kubectl.username

    def send(record: R) -> R | Answer[R]:
        try:
            annotations = {request_key(verb): username, **(details or {})}
            return type(record)(kubectl.mark(record.RESOURCE, record.manifest, annotations=annotations))
        except Conflict:
            return Answer(record, Exit.REFUSED, "it was replaced by another of the same name; look again")
        except Failure as failure:
            return Answer(record, Exit.ERROR, failure.message)

    def wait(sent: R | Answer[R]) -> Answer[R]:
        if isinstance(sent, Answer):
            return sent
        try:
            latest = reading.until(kubectl, sent, lambda record: answer_in(record, sent, verb, username), deadline)
        except Failure as failure:
            return Answer(sent, Exit.NO_ANSWER, f"asked to {verb}, but {failure.message}")
        if answer := answer_in(latest, sent, verb, username):
            return answer
        if not timeout:
            return Answer(latest, Exit.DONE, f"asked to {verb}")
        return Answer(latest, Exit.NO_ANSWER, f"asked to {verb}; no answer yet, and the request stands")

    all_sent = reading.side_by_side(send, records)
    deadline = reading.deadline_in(timeout)
    return reading.side_by_side(wait, all_sent)


def report(kubectl: Kubectl, answers: Sequence[Answer[R]], output: str | None) -> Exit:
    """Print the answers. The exit code is that of the worst."""
    if output:
        print_data([answer.to_json() for answer in answers], output)
    else:
        several_namespaces = len({answer.record.namespace for answer in answers}) > 1
        for answer in answers:
            where = f" in {answer.record.namespace}" if several_namespaces else ""
            parts = (_MARKS.get(answer.code, ("✗", "red")), " ", (str(answer.record), "bold"), where, ": ")
            say(Text.assemble(*parts, text(answer.detail)), to=console(answer.code in (Exit.ERROR, Exit.REFUSED)))
    if any(answer.code is Exit.NO_ANSWER for answer in answers):
        say(f"To see whether the operator runs: {kubectl.suggest('doctor')}", to=console(stderr=True))
    return min((answer.code for answer in answers if answer.code), default=Exit.DONE)
