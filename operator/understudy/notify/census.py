"""Gauges of what is open now. Only the leader reports them, so that a sum over replicas is right."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from sys import intern

from understudy.api.incident import Incident
from understudy.api.terms import IncidentType, OperationPhase
from understudy.notify.message import why_muted
from understudy.workloads.world import World

_OPEN = "understudy_incident_open"
_OVERDUE = "understudy_incidents_overdue"
_PHASE = "understudy_recovery_phase"
_OPERATIONS = "understudy_operation_open"
_PENDING = "understudy_notifications_pending"
_DESCRIPTIONS = {
    _OPEN: "Open incidents. One that should wake nobody has the label quiet.",
    _OVERDUE: "Incidents that have been open for over 14 days and are not snoozed.",
    _PHASE: "Open incidents, by the phase of their recovery.",
    _OPERATIONS: "Operations that wait for approval, are under way or could not be restored.",
    _PENDING: "Notices in incidents' outboxes.",
}
_UNSETTLED = (
    OperationPhase.PENDING_APPROVAL,
    OperationPhase.EXECUTING,
    OperationPhase.RESTORING,
    OperationPhase.RESTORE_FAILED,
)


class Census:
    """An incident's series are worked out when it changes, so that a scrape has only to add them up."""

    def __init__(self, world: World) -> None:
        self._world = world
        # Both by the incident's UID.
        self._series: dict[str, tuple[str, ...]] = {}
        self._snoozed: dict[str, tuple[datetime, Incident]] = {}
        for incident in world.incidents:
            self._on_incident(None, incident)
        world.incidents.listeners.append(self._on_incident)

    def render(self) -> str:
        """In Prometheus's text format. prometheus_client's encoder would hold up the loop many times as long."""
        now = self._world.now()
        for woken in [incident for until, incident in self._snoozed.values() if until <= now]:
            self._on_incident(woken, woken)
        operations = (
            _series(_OPERATIONS, namespace=each.namespace, type=each.spec.type, phase=each.status.phase)
            for each in self._world.operations
            if each.status.phase in _UNSETTLED
        )
        lines = {name: [f"# HELP {name} {about}\n# TYPE {name} gauge\n"] for name, about in _DESCRIPTIONS.items()}
        for series, count in Counter(chain(operations, *self._series.values())).items():
            lines[series.partition("{")[0]].append(f"{series} {count}\n")
        return "".join(chain(*lines.values()))

    def _on_incident(self, old: Incident | None, new: Incident | None) -> None:
        if old:
            self._series.pop(old.uid, None)
            self._snoozed.pop(old.uid, None)
        now = self._world.now()
        if new and (series := tuple(_series_of(new, now))):
            self._series[new.uid] = series
            if (until := new.status.snoozed_until) and until > now:
                self._snoozed[new.uid] = until, new


def _series_of(incident: Incident, now: datetime) -> Iterator[str]:
    """Each series to which the incident adds one."""
    status, namespace, workload = incident.status, incident.namespace, incident.spec.target.name
    yield from (_series(_PENDING, receiver=name) for notice in status.outbox for name in notice.receivers)
    if not (status.state and status.state.is_open) or incident.spec.type == IncidentType.DRILL:
        return
    quiet = _why_quiet(incident, now)
    yield _series(_OPEN, namespace=namespace, workload=workload, tier=status.tier, team=status.team, quiet=quiet)
    if status.overdue and quiet != "snoozed":
        yield _series(_OVERDUE, namespace=namespace, team=status.team)
    if status.recovery:
        yield _series(_PHASE, phase=status.recovery.phase)


def _why_quiet(incident: Incident, now: datetime) -> str | None:
    """Whom the receivers have heard from plays no part: Prometheus may be the only way to hear of an incident."""
    if muted := why_muted(incident, now):
        return muted
    if incident.status.root_incident:
        return "folded"
    return "old" if incident.status.predates_policy else None


def _series(name: str, **labels: str | None) -> str:
    pairs = ",".join([f'{label}="{_escaped(value)}"' for label, value in labels.items() if value])
    return intern(f"{name}{{{pairs}}}")


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
