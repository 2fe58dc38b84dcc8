"""The agent's next move on an open incident, and what holds it back. Pure."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from understudy.api.incident import IncidentStatus, Recovery
from understudy.api.operation import Reason
from understudy.api.policy import Rules
from understudy.api.terms import IncidentType, Mode, RecoveryPhase
from understudy.detect.detectors import ABOUT_OUTPUT, FAILURES


class Move(Enum):
    STAND_DOWN = auto()  # the policy does not let it act
    REST = auto()
    BEGIN = auto()
    STEP = auto()
    PUT_BACK = auto()  # drop an attempt that has changed nothing, to begin anew when it may


class Hold(NamedTuple):
    reason: str
    message: str
    until: datetime | None = None


QUEUED = Hold("Queued", "it waits its turn; other recoveries are running")
_HELD_BACK = (Reason.IN_WINDOW, Reason.SUSPENDED, Reason.OPERATIONS_DISABLED, Reason.ADMISSION_NOT_IN_FORCE)


@dataclass(frozen=True)
class Surroundings:
    type: str
    rules: Rules
    now: datetime
    window: str | None = None  # the open maintenance window
    cooldown_until: datetime | None = None
    suspended: bool = False
    busy_with: str | None = None  # another incident of the workload that comes first
    gate_problem: str | None = None  # why no change can be made at all
    fails_differently: bool = False  # the failure that has just been counted has another cause


def decide(status: IncidentStatus, around: Surroundings) -> tuple[Move, Hold | None]:
    recovery = status.recovery
    if not may_recover(around.type, around.rules):
        return Move.STAND_DOWN, None
    hold = _hold(status, around)
    if not (recovery and recovery.phase.is_under_way):
        if not (wants_attempt(status) and has_evidence_of_failure(around.type, status)):
            return Move.REST, None
        return Move.REST if hold else Move.BEGIN, hold
    if recovery.chosen is None:
        pointless = hold is not None or around.fails_differently
    else:
        # From the gate on, the operation waits out a window by itself, and an approval is not thrown away for one.
        overtaken = around.fails_differently or (hold is not None and hold.reason == "Folded")
        pointless = overtaken and recovery.phase is RecoveryPhase.AWAITING_APPROVAL
    return (Move.PUT_BACK, hold) if pointless else (Move.STEP, None)


def needs_turn(move: Move, status: IncidentStatus, now: datetime) -> bool:
    """Whether the move is new work, which the operator-wide limit may make wait. A chosen fix never queues."""
    recovery = status.recovery
    if move is Move.STEP and recovery:
        return recovery.chosen is None and not (recovery.not_before and now < recovery.not_before)
    return move is Move.BEGIN


def uses_turn(status: IncidentStatus) -> bool:
    """Waiting for a person, for a re-run's time or for a window's end leaves the turn to others."""
    recovery = status.recovery
    if not (recovery and recovery.phase.is_under_way) or recovery.phase is RecoveryPhase.AWAITING_APPROVAL:
        return False
    return recovery.not_before is None and recovery.reason not in _HELD_BACK


def may_recover(incident_type: str, rules: Rules) -> bool:
    if incident_type == IncidentType.DRILL:
        return rules.mode not in (Mode.DISABLED, Mode.SHADOW)
    if incident_type == IncidentType.SCHEMA_DRIFT:
        return rules.mode is Mode.AUTOPILOT and rules.verify.allow_schema_drift_actions
    return incident_type in FAILURES and rules.mode in (Mode.PROPOSE, Mode.AUTOPILOT)


def has_evidence_of_failure(incident_type: str, status: IncidentStatus) -> bool:
    """Anybody may create an Incident of any type. The agent acts only on a failure that was seen and diagnosed."""
    return incident_type == IncidentType.DRILL or status.signature is not None


def is_under_way(status: IncidentStatus) -> bool:
    return status.recovery is not None and status.recovery.phase.is_under_way


def wants_attempt(status: IncidentStatus) -> bool:
    if is_under_way(status) or not (status.state and status.state.is_open):
        return False
    if status.cue == "Retry":
        return True
    if status.recovery and (status.recovery.reason, status.recovery.signature) == ("FixOverwritten", status.signature):
        return False  # it has been reported, and the same failure would only find the same fix
    answered = status.recovery.failure_count if status.recovery else -1
    return not status.predates_policy and (status.cue is not None or status.failure_count > answered)


def _hold(status: IncidentStatus, around: Surroundings) -> Hold | None:
    """What keeps an attempt from beginning, or from going on to the gate."""
    cues = (status.cue, status.recovery.cue if status.recovery and is_under_way(status) else None)
    asked = "Retry" in cues
    if around.type != IncidentType.DRILL:
        if status.root_incident and not asked:
            return Hold("Folded", f"it waits for {status.root_incident}, which explains it")
        if around.window:
            return Hold("InWindow", f"it waits for the maintenance window {around.window} to end")
        if around.suspended:
            return Hold("Suspended", "it waits until the workload is resumed")
        if around.cooldown_until and around.now < around.cooldown_until and not asked and "Edited" not in cues:
            until = around.cooldown_until
            return Hold(
                "Cooldown", f"it cools down until {until:%Y-%m-%d %H:%M:%S} UTC after an earlier attempt", until
            )
        if around.gate_problem:
            return Hold("GateClosed", around.gate_problem)
    return Hold("Busy", f"it waits for {around.busy_with}, on the same workload") if around.busy_with else None


def begin(status: IncidentStatus, now: datetime) -> None:
    earlier = status.recovery
    status.attempts += 1
    status.recovery = Recovery(
        phase=RecoveryPhase.DIAGNOSING,
        attempt=status.attempts,
        started_at=now,
        failure_count=status.failure_count,
        signature=status.signature,
        cue=status.cue,
        last_run_at=earlier.last_run_at if earlier else None,
    )
    is_same_fault = earlier is not None and earlier.signature == status.signature and not status.cue
    if earlier and earlier.phase is RecoveryPhase.MITIGATED and is_same_fault:
        # Git still has the fault, so the proven fix goes through the gate again with no new rehearsal.
        status.recovery.candidates, status.recovery.chosen = earlier.candidates, earlier.chosen
        status.recovery.actions, status.recovery.inputs = 1, earlier.inputs
        if status.evidence:
            status.evidence.real_run = None
    else:
        status.evidence = None
    status.cue = None


def put_back(status: IncidentStatus) -> None:
    if status.recovery and not status.recovery.actions:
        status.cue = status.cue or status.recovery.cue
    status.recovery = status.evidence = None


def stand_down(incident_type: str, status: IncidentStatus, now: datetime) -> None:
    """End an attempt that the policy no longer allows. A data incident gets an explanation instead of one."""
    recovery = status.recovery
    if recovery and recovery.phase.is_under_way:
        recovery.phase, recovery.reason, recovery.not_before = RecoveryPhase.ABANDONED, "PolicyChanged", None
        recovery.message = "The policy no longer lets the agent act; an unverified change is reverted."
        status.record(now, recovery.phase, recovery.message)
    elif incident_type in ABOUT_OUTPUT and not (recovery and recovery.failure_count >= status.failure_count):
        best = next((change for change in status.changes if change.confidence != "Low"), None)
        suspect = f" The likeliest cause: {best.summary}." if best else " No recent change here explains it."
        status.recovery = Recovery(
            phase=RecoveryPhase.TRIAGED,
            reason="NoAction",
            message=f"{status.error or status.summary}{suspect}",
            started_at=now,
            failure_count=status.failure_count,
        )
