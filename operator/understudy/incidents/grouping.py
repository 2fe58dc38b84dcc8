"""Between an incident and the board: the card that it puts up, and the root that it takes down. Pure."""

from dataclasses import replace
from datetime import datetime

from understudy.api.incident import Incident, IncidentStatus
from understudy.api.terms import FailureClass, IncidentType, Mode, Permission, RecoveryPhase, Severity, Tier
from understudy.detect.detectors import FAILURES
from understudy.diagnose.examination import hidden_host
from understudy.incidents.board import Board
from understudy.incidents.card import Card, Ref
from understudy.incidents.circumstances import Circumstances
from understudy.policy import windows
from understudy.recovery import readiness
from understudy.workloads.dependencies import EXTERNAL
from understudy.workloads.world import subject_of

_OWN_FAULTS = (FailureClass.CONFIGURATION, FailureClass.CREDENTIAL)


def card_of(incident: Incident, status: IncidentStatus, around: Circumstances) -> Card:
    is_drill = around.type == IncidentType.DRILL
    host = hidden_host(status.host) if status.host else None
    # Without its image it never called what it depends on, even if the registry's answer reads like an outage.
    upstream = {} if status.run and status.run.reason == "ErrImagePull" else around.upstream
    outages: set[str] = set()
    if status.failure_class is FailureClass.TRANSIENT and not (status.predates_policy or is_drill):
        outages = {key.name for key, hops in upstream.items() if key.kind == EXTERNAL and hops == 1}
        outages |= {host} if host else set()
    # Data that a fixed copy has landed holds nobody back.
    mitigated = status.recovery is not None and status.recovery.phase is RecoveryPhase.MITIGATED
    return Card(
        ref=Ref.of(incident),
        workload=subject_of(incident),
        upstream=tuple(key for key in reversed(upstream) if key.kind != EXTERNAL),
        opened_at=status.opened_at or around.now,
        severity=status.severity or Severity.LOW,
        tier=status.tier or Tier.LOG,
        audience=frozenset(() if status.predates_policy or is_drill else status.receivers),
        signature=status.signature,
        is_failure=around.type in FAILURES,
        explains=not (is_drill or mitigated),
        folds=not is_drill and not _has_own_cause(incident, status),
        outside_host=host if status.host_is_outside else None,
        outages=frozenset(outages),
        released=status.released_at is not None,
        reruns_unaided=bool(outages) and _reruns_unaided(status, around),
    )


def stored_root(status: IncidentStatus, card: Card) -> Ref | None:
    return Ref.parse(status.root_incident, card.ref.namespace) if status.root_incident else None


def fold(status: IncidentStatus, card: Card, board: Board, now: datetime) -> None:
    """Link the incident to the one that explains it. When that one ends, this one is due a re-run."""
    before, here = stored_root(status, card), card.ref.namespace
    released = before is not None and not board.explains(before) and card.folds
    if released:
        status.released_at = now
        status.cue = status.cue or ("RootClosed" if card.is_failure else None)
    root = board.post(replace(card, released=True) if released else card)
    if root == before:
        return
    ended = f"{status.root_incident}, which explained it, is over." if released else ""
    status.root_incident = root.seen_from(here) if root else None
    if root:
        status.record(now, "Folded", f"{ended} {status.root_incident} explains it.".strip())
    else:
        status.record(now, "Unfolded", ended or "No other incident explains it any more.")


def _reruns_unaided(status: IncidentStatus, around: Circumstances) -> bool:
    """Whether it would make a good canary: nobody has to approve its re-runs, and nothing stops them."""
    workload, rules, recovery = around.workload, around.rules, status.recovery
    if not workload or workload.suspended or workload.rollout or rules.mode is not Mode.AUTOPILOT:
        return False
    allowed = rules.actions.rerun is Permission.AUTO and rules.limits.max_actions > 0
    # Rights are lacking for a whole namespace, where the task would only pass from one incident to the next.
    goes_on = (
        readiness.is_under_way(status)
        or readiness.wants_attempt(status)
        or (recovery is not None and recovery.reason == "NoRights")
    )
    cooling = status.cooldown_until is not None and around.now < status.cooldown_until
    stuck = any(other.spec.type == IncidentType.RUN_STUCK and other.is_open for other in around.siblings)
    held = cooling or stuck or windows.freezing(around.windows, around.now) is not None
    held = held or (recovery is not None and recovery.phase is RecoveryPhase.AWAITING_APPROVAL)
    run = status.run
    has_consent = rules.idempotent or (workload.retries > 0 and (not run or run.retried or not run.started))
    return allowed and has_consent and not (workload.launcher or (run and run.finished_shards)) and goes_on and not held


def _has_own_cause(incident: Incident, status: IncidentStatus) -> bool:
    """A likely edit of its own deserves a rehearsal, whatever else is broken upstream."""
    if status.failure_class in _OWN_FAULTS:
        return True
    if status.failure_class in (FailureClass.TRANSIENT, FailureClass.PLATFORM) or incident.spec.type not in FAILURES:
        return False
    own = (change for change in status.changes if change.workload == str(subject_of(incident)))
    edits = (change for change in own if change.kind in ("Template", "Image", "ConfigMap"))
    return any(change.confidence == "High" for change in edits)
