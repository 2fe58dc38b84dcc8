"""When an incident opens, counts a failure and ends. Pure: the clock is an argument."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from understudy.api import names
from understudy.api.incident import Incident, IncidentStatus, Watermark
from understudy.api.terms import IncidentType, RecoveryPhase, State
from understudy.detect.signals import Detection, Health, Occurrence, Signal, advanced, beyond, occurrences_at
from understudy.incidents import aftermath
from understudy.incidents.circumstances import Circumstances
from understudy.policy import windows
from understudy.recovery.readiness import is_under_way
from understudy.workloads.ledger import Handled, Ledger

_LAST_CRASH = timedelta(seconds=5)
_EXPLAINS_STALENESS = (IncidentType.RUN_FAILED, IncidentType.RUN_STUCK)


def is_open(status: IncidentStatus) -> bool:
    return status.state is not None and status.state.is_open


def is_live(status: IncidentStatus) -> bool:
    """Whether further failures are counted on it: it is open, or Expected while its window lasts."""
    return status.closed_at is None


def remember(ledger: Ledger, incident: Incident, watermark: Watermark | None) -> None:
    """Keep what an incident has handled, for when it is gone."""
    if incident.episode:
        handled = ledger.handled.setdefault(incident.spec.type, Handled())
        handled.episode = max(handled.episode, incident.episode)
        handled.watermark = advanced(handled.watermark, occurrences_at(watermark))


def close_deleted(deleted: Iterable[Incident], detections: Mapping[str, Detection], ledger: Ledger) -> None:
    """Deleting an incident closes it: what it has counted must not open another."""
    for incident in deleted:
        signal = detections.get(incident.spec.type, Detection()).signal
        remember(ledger, incident, _final_watermark(incident.status, signal))


def to_open(
    detections: Mapping[str, Detection], incidents: Iterable[Incident], ledger: Ledger
) -> dict[str, tuple[Signal, int]]:
    """The types that need an incident, each with its signal and its episode number."""
    incidents = list(incidents)
    live = {incident.spec.type for incident in incidents if is_live(incident.status)}
    stuck = {IncidentType.RUN_STUCK} if detections.get(IncidentType.RUN_STUCK, Detection()).signal else set()
    wanted: dict[str, tuple[Signal, int]] = {}
    for kind, detection in detections.items():
        explained = kind == IncidentType.STALE and not {*live, *stuck, *wanted}.isdisjoint(_EXPLAINS_STALENESS)
        if not detection.signal or kind in live or explained:
            continue
        handled, earlier = ledger.handled.get(kind, Handled()), [i for i in incidents if i.spec.type == kind]
        marks = (handled.watermark, *(incident.status.watermark for incident in earlier))
        if beyond(detection.signal.occurrences, *marks):
            episode = max([handled.episode, *(incident.episode for incident in earlier)])
            wanted[kind] = detection.signal, episode + 1
    return wanted


def news(signal: Signal, counted: Watermark | None, handled: Watermark | None) -> list[Occurrence]:
    """A lasting condition counts once, however often it shows itself."""
    fresh = beyond(signal.occurrences, counted, handled)
    return [each for each in fresh if not (signal.lasting and counted and each.id in counted.ids)]


def uncounted(status: IncidentStatus, around: Circumstances) -> list[Occurrence]:
    return news(around.signal, status.watermark, around.handled) if around.signal and is_live(status) else []


def count(status: IncidentStatus, around: Circumstances, policy_since: datetime) -> None:
    if not (around.signal and (fresh := uncounted(status, around))):
        return
    aftermath.note_failed_runs(status, around, {each.id for each in fresh})
    status.failure_count += len(fresh)
    status.watermark = advanced(status.watermark, fresh)
    status.summary, status.released_at = around.signal.summary, None
    status.predates_policy = fresh[-1].time < policy_since
    if status.state is not None:
        status.record(around.now, "FailedAgain", headline(status))


def headline(status: IncidentStatus) -> str:
    cause = f" {status.failure_class}: {status.error}" if status.error else ""
    return f"{status.summary}.{cause}"


def open_up(status: IncidentStatus, around: Circumstances) -> None:
    status.state, status.opened_at = State.TRIAGE, around.now
    status.record(around.now, "Opened", headline(status))
    if twin := next((twin for twin in around.twins if twin.status.state), None):
        close(status, around, State.CLOSED, ("Duplicate", f"{twin.name} is already open."))
    elif around.type != IncidentType.DRILL and (
        window := windows.suppressing(around.windows, status.signature, around.now)
    ):
        expect(status, window.name, around.now)


def expect(status: IncidentStatus, window: str, now: datetime, actor: str = names.OPERATOR) -> None:
    status.state, status.reason, status.window = State.EXPECTED, "Expected", window
    status.cue = status.snoozed_until = status.root_incident = None
    _stop_recovery(status, "Expected")
    status.record(now, "Expected", f"It is expected under the maintenance window {window}.", actor)


def take_up(status: IncidentStatus, now: datetime) -> None:
    """A person or the agent has accepted it, which starts the clock."""
    if status.state is State.TRIAGE:
        status.state = State.ACTIVE
    status.accepted_at = status.accepted_at or now


def reopen(status: IncidentStatus, now: datetime) -> None:
    status.state, status.reason, status.window = State.TRIAGE, "Reopened", None
    status.closed_at = status.seconds_to_resolve = None
    # The run that ended it must not end it again.
    status.watermark = advanced(status.watermark, [Occurrence(now, "reopened")])
    take_up(status, now)


def clock(status: IncidentStatus, around: Circumstances) -> int | None:
    """Seconds since acceptance, less the time inside maintenance windows."""
    if status.accepted_at is None:
        return None
    return int(windows.time_outside(around.windows, status.accepted_at, around.now).total_seconds())


def close(
    status: IncidentStatus, around: Circumstances, state: State, why: tuple[str, str], actor: str = names.OPERATOR
) -> None:
    if state is State.RESOLVED:
        status.seconds_to_resolve = clock(status, around)
    status.watermark = _final_watermark(status, around.signal)
    status.state, status.reason, status.closed_at = state, why[0], status.closed_at or around.now
    status.cue = status.snoozed_until = status.root_incident = None
    _stop_recovery(status, why[0])
    status.record(around.now, state, why[1], actor)


def settle(status: IncidentStatus, around: Circumstances) -> None:
    """End an incident whose cause is gone."""
    if not is_live(status):
        return
    recovery, expected = status.recovery, status.state is State.EXPECTED
    if around.workload_gone:
        close(status, around, State.CLOSED, ("WorkloadDeleted", "The workload was deleted."))
    elif recovery and around.type == IncidentType.DRILL and not recovery.phase.is_under_way:
        passed = recovery.reason == "DrillPassed"
        why = ("DrillPassed", "The drill passed.") if passed else ("DrillFailed", "The drill did not pass.")
        close(status, around, State.RESOLVED if passed else State.CLOSED, why)
    elif recovery and recovery.phase is RecoveryPhase.RECOVERED:
        did = "applied a fix, unverified" if recovery.reason == "Unverified" else "recovered the workload"
        if recovery.reason == "Unverified":  # a container that started before the fix may be about to crash
            status.watermark = advanced(status.watermark, [Occurrence(around.now + _LAST_CRASH, "fixed")])
        left = aftermath.remarks(status, around)
        recovery.message = f"{recovery.message}{left}"
        close(status, around, State.RESOLVED, (recovery.reason or "Recovered", f"The agent {did}.{left}"))
    elif around.change_in_flight or (
        recovery and recovery.operation and is_under_way(status) and not around.pending_operations
    ):
        return  # only verification may say whether a change stays
    elif (health := around.health) and _is_after_trouble(health, status):
        _end_in_health(status, around, health)
    elif expected and not windows.suppressing(around.windows, status.signature, around.now):
        _end_of_window(status, around)
    elif _stuck_run_has_failed(status, around):
        close(
            status, around, State.CLOSED, ("Superseded", "The stuck run has failed, which is an incident of its own.")
        )


def _end_in_health(status: IncidentStatus, around: Circumstances, health: Health) -> None:
    detail = f"{health.description}; {around.pending_operations} pending operations were withdrawn."
    detail += aftermath.remarks(status, around)
    if status.state is State.EXPECTED:
        close(status, around, State.EXPECTED, ("SelfRecovered", detail))
    elif status.state is State.TRIAGE and not _was_touched(status):
        close(status, around, State.DECLINED, ("SelfRecovered", detail))
    else:
        close(status, around, State.RESOLVED, ("RecoveredOutside", detail))


def _end_of_window(status: IncidentStatus, around: Circumstances) -> None:
    why = f"The window {status.window} no longer covers it."
    if around.type == IncidentType.RUN_FAILED and status.watermark and not around.signal:
        # The failed Job is gone and could open no new incident, but no run has succeeded since.
        status.state, status.reason, status.window, status.opened_at = State.TRIAGE, None, None, around.now
        status.record(around.now, "Opened", f"{why} {headline(status)}")
    else:
        status.watermark = None  # so that what still fails opens a real incident
        close(status, around, State.EXPECTED, ("WindowEnded", why))


def _final_watermark(status: IncidentStatus, signal: Signal | None) -> Watermark | None:
    """A lasting condition was counted when it began; an incident that ends has dealt with all of it so far."""
    if status.watermark and signal and signal.lasting and is_live(status):
        return advanced(status.watermark, signal.occurrences)
    return status.watermark


def _is_after_trouble(health: Health, status: IncidentStatus) -> bool:
    own_run = status.recovery.last_run_at if status.recovery else None
    troubled_at = status.watermark.time if status.watermark else status.opened_at
    return all(health.as_of >= time for time in (troubled_at, own_run) if time)


def _was_touched(status: IncidentStatus) -> bool:
    by_people = (step for step in status.steps if step.actor != names.OPERATOR and step.step != "Refused")
    return bool(status.assignee or status.snoozed_until) or any(by_people)


def _stuck_run_has_failed(status: IncidentStatus, around: Circumstances) -> bool:
    failed = around.signal_of(IncidentType.RUN_FAILED)
    if around.type != IncidentType.RUN_STUCK or around.signal or not failed or not status.run:
        return False
    return any(occurrence.id == status.run.uid for occurrence in failed.occurrences)


def _stop_recovery(status: IncidentStatus, reason: str) -> None:
    if status.recovery and is_under_way(status):
        status.recovery.phase, status.recovery.reason = RecoveryPhase.ABANDONED, reason
        status.recovery.message, status.recovery.not_before = "The incident ended first.", None
