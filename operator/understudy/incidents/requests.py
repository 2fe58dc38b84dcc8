"""People's requests on an incident. Each either acts, or gets a plain answer. Pure."""

from collections.abc import Callable
from dataclasses import dataclass

from understudy.api import names
from understudy.api.durations import HINT, format_duration, parse_duration
from understudy.api.incident import Incident, IncidentStatus
from understudy.api.terms import IncidentRequest, IncidentType, RecoveryPhase, State
from understudy.detect import empty_output
from understudy.incidents import lifecycle
from understudy.incidents.circumstances import Circumstances
from understudy.recovery.readiness import has_evidence_of_failure, is_under_way, may_recover
from understudy.workloads.world import subject_of

COMPANIONS = {IncidentRequest.SNOOZE: names.SNOOZE_FOR, IncidentRequest.ASSIGN: names.ASSIGN_TO}


class Senseless(Exception):
    """The request makes no sense now."""


@dataclass(frozen=True)
class Request:
    verb: IncidentRequest
    user: str
    incident: Incident  # as stored
    status: IncidentStatus  # the draft
    around: Circumstances

    def done(self, step: str, detail: str) -> None:
        self.status.record(self.around.now, step, detail, self.user)

    def close(self, state: State, reason: str, detail: str) -> None:
        if self.around.change_in_flight and is_under_way(self.status):
            detail += " The fix was not verified yet, so it is reverted, unless you have deployed it."
        lifecycle.close(self.status, self.around, state, (reason, detail), self.user)


def answer(request: Request) -> None:
    status = request.status
    try:
        if request.verb not in (IncidentRequest.REOPEN, IncidentRequest.CLOSE) and not lifecycle.is_open(status):
            raise Senseless(f"it is {status.state}; reopen it first")
        _VERBS[request.verb](request)
    except Senseless as why:
        request.done("Refused", f"Cannot {request.verb}: {why}.")


def _accept(request: Request) -> None:
    if request.status.state is not State.TRIAGE:
        raise Senseless(f"it is already {request.status.state}")
    lifecycle.take_up(request.status, request.around.now)
    request.done("Accepted", "Accepted as real; the clock is running.")


def _acknowledge(request: Request) -> None:
    status = request.status
    if status.state is State.ACKNOWLEDGED:
        raise Senseless("it is already Acknowledged")
    lifecycle.take_up(status, request.around.now)
    status.state, status.acknowledged_at = State.ACKNOWLEDGED, request.around.now
    status.seconds_to_acknowledge = lifecycle.clock(status, request.around)
    status.assignee = status.assignee or request.user
    request.done("Acknowledged", "Somebody is on it.")


def _decline(request: Request) -> None:
    if request.around.type == IncidentType.VOLUME_ANOMALY:
        empty_output.accept(request.around.ledger)
    request.close(State.DECLINED, "DeclinedByPerson", "Declined as no real incident.")


def _resolve(request: Request) -> None:
    request.close(State.RESOLVED, "ResolvedByPerson", "Resolved by hand.")


def _close(request: Request) -> None:
    if request.status.state is State.CLOSED:
        raise Senseless("it is already Closed")
    request.close(State.CLOSED, "ClosedByPerson", "Closed by hand.")


def _reopen(request: Request) -> None:
    status, around = request.status, request.around
    if lifecycle.is_open(status):
        raise Senseless("it is open")
    if around.twins:
        raise Senseless(f"{around.twins[0].name} has taken its place")
    if around.workload_gone:
        raise Senseless("its workload was deleted")
    if around.type == IncidentType.DRILL:
        raise Senseless("a drill runs once; start another")
    lifecycle.reopen(status, around.now)
    if status.recovery and status.recovery.phase is RecoveryPhase.RECOVERED:
        status.recovery.phase, status.recovery.reason = RecoveryPhase.NEEDS_HUMAN, "Reopened"
        status.recovery.message, status.recovery.advice = "It was reopened after the agent's fix.", None
    request.done("Reopened", "Reopened; only a later healthy run ends it.")


def _abandon(request: Request) -> None:
    recovery = request.status.recovery
    if not recovery or not is_under_way(request.status):
        raise Senseless("no recovery is under way")
    recovery.phase, recovery.reason, recovery.not_before = RecoveryPhase.ABANDONED, "AbandonedByPerson", None
    recovery.message = "The attempt is given up; an unverified change is reverted."
    request.status.cooldown_until = request.around.now + request.around.rules.limits.cooldown
    request.done("Abandoned", recovery.message)


def _retry(request: Request) -> None:
    status, kind = request.status, request.around.type
    if is_under_way(status):
        raise Senseless("a recovery is under way")
    if not may_recover(kind, request.around.rules):
        raise Senseless(f"the agent does not act on {kind} in mode {request.around.rules.mode}")
    if not has_evidence_of_failure(kind, status):
        raise Senseless("Understudy has seen no failure of the workload")
    status.cue = "Retry"
    request.done("Retried", "Another attempt is asked for, whatever the cooldown.")


def _expect(request: Request) -> None:
    if not request.status.signature:
        raise Senseless("it has no signature to know it by")
    subject = subject_of(request.incident)
    rule = names.derive(f"known-{subject.name}", names.digest(subject, request.status.signature)[:8])
    lifecycle.expect(request.status, rule, request.around.now, request.user)


def _snooze(request: Request) -> None:
    text = request.incident.metadata.annotations.get(names.SNOOZE_FOR)
    if text is None:
        raise Senseless(f"set {names.SNOOZE_FOR} with it, for example to 4h")
    try:
        length = parse_duration("".join(text.lower().split()))
    except ValueError:
        raise Senseless(f"{names.SNOOZE_FOR} {HINT}") from None
    request.status.snoozed_until = request.around.now + length if length else None
    request.done("Snoozed", f"Quiet for {format_duration(length)}." if length else "No longer snoozed.")


def _assign(request: Request) -> None:
    request.status.assignee = request.incident.metadata.annotations.get(names.ASSIGN_TO, "").strip() or request.user
    request.done("Assigned", f"Assigned to {request.status.assignee}.")


_VERBS: dict[IncidentRequest, Callable[[Request], None]] = {
    IncidentRequest.ACCEPT: _accept,
    IncidentRequest.DECLINE: _decline,
    IncidentRequest.ACKNOWLEDGE: _acknowledge,
    IncidentRequest.RESOLVE: _resolve,
    IncidentRequest.CLOSE: _close,
    IncidentRequest.REOPEN: _reopen,
    IncidentRequest.ABANDON: _abandon,
    IncidentRequest.RETRY: _retry,
    IncidentRequest.EXPECT: _expect,
    IncidentRequest.SNOOZE: _snooze,
    IncidentRequest.ASSIGN: _assign,
}
