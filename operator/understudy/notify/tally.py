"""Counters of what has happened, read off each change of a status. Every label has a fixed set of values."""

from collections.abc import Callable
from itertools import product
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Histogram

from understudy.api.base import CustomResource
from understudy.api.evidence import Evidence, Trial
from understudy.api.incident import Incident, IncidentStatus
from understudy.api.operation import ReversibleOperation
from understudy.api.terms import IncidentType, OperationPhase, OperationType, RecoveryPhase, State, Verdict
from understudy.workloads.world import World

R = TypeVar("R", bound=CustomResource)

_KINDS = (*IncidentType, "Other")
_OUTCOMES = ("opened", *(state.lower() for state in State if not state.is_open))
_ENDINGS = tuple(phase.lower() for phase in RecoveryPhase if not phase.is_under_way)
_LONG = (10, 30, 60, 300, 900, 1800, 3600, 4 * 3600, 12 * 3600, 86400, 3 * 86400, 14 * 86400)


class Tally:
    def __init__(self, world: World, is_leader: Callable[[], bool], registry: CollectorRegistry) -> None:
        def counter(name: str, description: str, **labels: tuple[str, ...]) -> Counter:
            made = Counter(name, description, list(labels), registry=registry)
            for values in product(*labels.values()) if labels else ():
                made.labels(*values)  # increase() misses the first event of a series that does not start at 0
            return made

        def histogram(name: str, description: str) -> Histogram:
            return Histogram(name, description, buckets=_LONG, registry=registry)

        self._world = world
        self._is_leader = is_leader
        self._incidents = counter(
            "understudy_incidents", "Incidents that opened, and how they ended.", kind=_KINDS, outcome=_OUTCOMES
        )
        self._recoveries = counter("understudy_recoveries", "Attempts at recovery that ended.", outcome=_ENDINGS)
        self._rehearsals = counter(
            "understudy_rehearsals",
            "Rehearsals that ended.",
            role=("control", "candidate"),
            result=("passed", "failed"),
        )
        self._verdicts = counter("understudy_verdicts", "Verdicts on a fix's evidence.", verdict=tuple(Verdict))
        self._operations = counter(
            "understudy_operations",
            "Operations that entered a phase.",
            type=tuple(OperationType),
            phase=tuple(OperationPhase),
        )
        self._model_calls = counter("understudy_model_calls", "Requests to the model.")
        self._incident_seconds = histogram(
            "understudy_incident_duration_seconds", "From an incident's opening to its end."
        )
        self._acknowledge_seconds = histogram(
            "understudy_incident_acknowledge_seconds", "From acceptance to acknowledgement, less time in windows."
        )
        self._recovery_seconds = histogram(
            "understudy_recovery_duration_seconds", "From an attempt's start to its end."
        )
        world.incidents.listeners.append(self._only_changes(self._count_incident))
        world.operations.listeners.append(self._only_changes(self._count_operation))

    def _only_changes(self, count: Callable[[R, R], None]) -> Callable[[R | None, R | None], None]:
        """An object is created without a status, so one that first appears with a status was merely listed."""
        return lambda old, new: count(old, new) if old and new and self._is_leader() else None

    def _count_incident(self, old: Incident, new: Incident) -> None:
        before, after = old.status, new.status
        kind = new.spec.type if new.spec.type in _KINDS else "Other"
        was_open = bool(before.state and before.state.is_open)
        if after.state and after.state.is_open and not was_open:
            self._incidents.labels(kind, "opened").inc()
        if after.state and not after.state.is_open and old.is_open:
            self._incidents.labels(kind, after.state.lower()).inc()
            if was_open and after.opened_at and kind != IncidentType.DRILL:
                self._incident_seconds.observe(
                    ((after.closed_at or self._world.now()) - after.opened_at).total_seconds()
                )
        if after.seconds_to_acknowledge is not None and before.seconds_to_acknowledge is None:
            self._acknowledge_seconds.observe(after.seconds_to_acknowledge)
        self._count_recovery(before, after)
        self._count_evidence(before.evidence or Evidence(), after.evidence or Evidence())

    def _count_recovery(self, before: IncidentStatus, after: IncidentStatus) -> None:
        if not (now := after.recovery):
            return
        earlier = before.recovery if before.recovery and before.recovery.attempt == now.attempt else None
        self._model_calls.inc(max(now.model_calls - (earlier.model_calls if earlier else 0), 0))
        if not now.phase.is_under_way and (not earlier or earlier.phase.is_under_way):
            self._recoveries.labels(now.phase.lower()).inc()
            self._recovery_seconds.observe(max((self._world.now() - now.started_at).total_seconds(), 0))

    def _count_evidence(self, before: Evidence, after: Evidence) -> None:
        if after.verdict and after.verdict != before.verdict:
            self._verdicts.labels(after.verdict).inc()
        counted = [_ended(trial, before) for trial in before.trials]
        for trial in after.trials:
            if (ended := _ended(trial, after)) in counted:
                counted.remove(ended)
            elif ended:
                self._rehearsals.labels(*ended).inc()

    def _count_operation(self, old: ReversibleOperation, new: ReversibleOperation) -> None:
        if new.status.phase and new.status.phase != old.status.phase:
            self._operations.labels(new.spec.type, new.status.phase).inc()


def _ended(trial: Trial, evidence: Evidence) -> tuple[str, str] | None:
    if trial.result not in ("Passed", "Failed"):
        return None
    is_control = trial is evidence.control or trial is evidence.recheck
    role = "control" if is_control else "reference" if trial is evidence.reference else "candidate"
    return role, trial.result.lower()
