"""What is worth telling, and when. It only fills the outbox, which the courier delivers."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from understudy.api import names
from understudy.api.incident import Incident, IncidentStatus, Notice, NoticeEvent
from understudy.api.terms import IncidentType, RecoveryPhase
from understudy.incidents import aging, lifecycle
from understudy.incidents.card import Card
from understudy.incidents.circumstances import Circumstances
from understudy.incidents.voices import Voices
from understudy.recovery.readiness import QUEUED, Hold, is_under_way

ROOT_MAY_OPEN = timedelta(minutes=2)  # a service takes longer to be found unavailable than its callers take to fail
GROUP_SETTLES = timedelta(minutes=5)  # when the one that spoke for a group ends, the others often follow
_PHASE_EVENTS: dict[RecoveryPhase, NoticeEvent] = {
    RecoveryPhase.AWAITING_APPROVAL: "awaiting_approval",
    RecoveryPhase.FAILED: "failed",
    RecoveryPhase.ABANDONED: "abandoned",
}
_OUTBOX = 20


def announce(
    incident: Incident, status: IncidentStatus, around: Circumstances, card: Card, voices: Voices, hold: Hold | None
) -> datetime | None:
    """Tell of an open incident, unless its group has been heard of. Returns when it will, if that is later."""
    voices.tell(card.ref, card.audience if status.announced else ())  # the last announcement may not have been stored
    planned = voices.due.pop(card.ref, None)
    catching_up = status.released_at is not None and (is_under_way(status) or hold is QUEUED)
    if status.announced or aging.is_hushed(status) or catching_up or not (unheard := voices.unheard(card.ref)):
        return None
    if not _is_news(incident.status, status):
        due = planned or around.now + GROUP_SETTLES
    elif around.upstream_unsteady and card.sources and not status.root_incident:
        due = card.opened_at + ROOT_MAY_OPEN
    else:
        due = around.now
    if around.now < due:
        voices.due[card.ref] = due
        return due
    status.announced = True
    voices.tell(card.ref, card.audience)
    _post(incident, status, "open", (lifecycle.headline(status), unheard), around.now)
    return None


def tell_changes(incident: Incident, status: IncidentStatus, fallback: Sequence[str], now: datetime) -> None:
    """`incident` still holds the status as it was."""
    before, recovery, receivers = incident.status, status.recovery, status.receivers
    if not lifecycle.is_open(status):
        if status.announced:
            recovered = recovery and recovery.phase is RecoveryPhase.RECOVERED
            detail = recovery.message if recovery and recovered else status.steps[-1].detail
            _post(incident, status, "resolved", (f"{status.state} ({status.reason}): {detail}", receivers), now)
        status.announced = False
        return
    if status.predates_policy or status.snoozed_until or incident.spec.type == IncidentType.DRILL:
        return
    moved = recovery and not (before.recovery and before.recovery.phase is recovery.phase)
    if recovery and moved and (event := _PHASE_EVENTS.get(recovery.phase)):
        _post(incident, status, event, (recovery.message or "", receivers), now)
    if recovery and recovery.overdue and recovery.overdue != (before.recovery.overdue if before.recovery else None):
        _post(incident, status, "nudge", (recovery.overdue, receivers), now)
    elif status.nudges > before.nudges:
        everyone = [*receivers, *fallback] if status.nudges > aging.NUDGES_BEFORE_FALLBACK else receivers
        _post(incident, status, "nudge", (f"Nobody has acknowledged it: {status.summary}.", everyone), now)


def _is_news(before: IncidentStatus, status: IncidentStatus) -> bool:
    failed_anew = status.failure_count > before.failure_count or status.signature != before.signature
    return failed_anew or not lifecycle.is_open(before)


def _post(
    incident: Incident, status: IncidentStatus, event: NoticeEvent, what: tuple[str, list[str]], now: datetime
) -> None:
    detail, receivers = what
    if receivers:
        identity = names.digest(incident.uid, event, status.step_count, status.attempts)[:32]
        notice = Notice(id=identity, event=event, time=now, detail=detail, receivers=list(dict.fromkeys(receivers)))
        status.outbox = [*status.outbox, notice][-_OUTBOX:]
