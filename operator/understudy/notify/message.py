"""What a receiver may be told. Only these fields leave the cluster: never the log's excerpt, or a diff."""

import uuid
from datetime import datetime

from understudy.api.base import Model, Time
from understudy.api.incident import Incident, Notice
from understudy.api.settings import Settings
from understudy.api.terms import RecoveryPhase


class Message(Model):
    """As JSON, it is the webhook's body."""

    id: str
    event: str
    incident_id: str
    kind: str
    resource_type: str
    resource: str
    detail: str
    ts: Time
    namespace: str
    cluster: str | None = None
    evidence_summary: str | None = None
    verdict: str | None = None
    summary: str | None = None
    next: str | None = None
    state: str | None = None
    phase: str | None = None
    operation: str | None = None
    failure_class: str | None = None
    failure_count: int | None = None
    severity: str | None = None
    tier: str | None = None
    team: str | None = None
    assignee: str | None = None
    affected: list[str] | None = None
    runbook: str | None = None


def about_incident(incident: Incident, notice: Notice, settings: Settings) -> Message:
    status, evidence, recovery = incident.status, incident.status.evidence, incident.status.recovery
    return Message(
        id=notice.id,
        event=notice.event,
        incident_id=incident.name,
        kind=incident.spec.type,
        resource_type=incident.spec.target.kind,
        resource=incident.spec.target.name,
        detail=notice.detail,
        ts=notice.time,
        namespace=incident.namespace,
        cluster=settings.cluster_name or None,
        evidence_summary=(evidence and evidence.summary) or None,
        verdict=evidence.verdict if evidence else None,
        summary=status.summary,
        next=status.next,
        state=status.state,
        phase=recovery.phase if recovery else None,
        operation=recovery.operation if recovery else None,
        failure_class=status.failure_class,
        failure_count=status.failure_count,
        severity=status.severity,
        tier=status.tier,
        team=status.team,
        assignee=status.assignee,
        affected=status.affected or None,
        runbook=status.runbook,
    )


def about_operator(event: str, detail: str, now: datetime, settings: Settings) -> Message:
    return Message(
        id=str(uuid.uuid4()),
        event=event,
        incident_id="",
        kind="Doctor",
        resource_type="Operator",
        resource="understudy",
        detail=detail,
        ts=now,
        namespace=settings.namespace,
        cluster=settings.cluster_name or None,
    )


def why_muted(incident: Incident, now: datetime) -> str | None:
    """Why an open incident has stopped alerting, if it has."""
    status = incident.status
    if status.snoozed_until and status.snoozed_until > now:
        return "snoozed"
    return "mitigated" if status.recovery and status.recovery.phase == RecoveryPhase.MITIGATED else None
