"""`status.next`: what a person should do now. Where that is a command, the whole text can be pasted into a shell."""

from understudy.api.incident import Incident, IncidentStatus
from understudy.api.names import request_command
from understudy.api.terms import IncidentType, RecoveryPhase, State
from understudy.detect.detectors import FAILURES
from understudy.incidents.circumstances import Circumstances
from understudy.recovery.readiness import Hold, has_evidence_of_failure, may_recover


def describe(incident: Incident, status: IncidentStatus, around: Circumstances, hold: Hold | None) -> None:
    """Set `next` and the conditions."""
    recovery, now = status.recovery, around.now
    if status.state and not status.state.is_open:
        # What a failed drill asks for is the point of running one.
        status.next = recovery.advice if recovery and status.reason == "DrillFailed" else None
        status.set_health("Ready", (status.reason or status.state, f"It is {status.state}."), now)
        return
    status.next = _next(incident, status, around, hold)
    if hold:
        status.set_health("Reconciling", (hold.reason, f"Recovery is on hold: {hold.message}."), now)
    elif recovery:
        why = recovery.phase, recovery.message or ""
        status.set_health("Reconciling" if recovery.phase.is_under_way else "Stalled", why, now)
    else:
        status.set_health("Stalled", (status.state or State.TRIAGE, status.summary or ""), now)


def _next(incident: Incident, status: IncidentStatus, around: Circumstances, hold: Hold | None) -> str:
    recovery, here = status.recovery, incident.namespace
    retry = request_command("incident", here, incident.name, "retry")
    resolve = request_command("incident", here, incident.name, "resolve")
    if recovery and recovery.phase is RecoveryPhase.AWAITING_APPROVAL and recovery.operation:
        approve = request_command("reversibleoperation", here, recovery.operation, "approve")
        return _commented(approve, recovery.advice)
    if status.root_incident and not (recovery and recovery.phase.is_under_way):
        home, _, root = status.root_incident.rpartition("/")
        return _commented(f"kubectl -n {home or here} describe incident {root}", "That incident explains this one.")
    if hold and hold.reason == "Cooldown":
        advice = f"{recovery.advice or recovery.message}\n" if recovery else ""
        return _commented(retry, f"{advice}The command tries again now; otherwise {hold.message}.")
    if hold:
        return f"Nothing yet: {hold.message}."
    if recovery and recovery.phase.is_under_way:
        asked = recovery.advice if recovery.reason == "Downstream" else None
        return asked or f"Nothing yet. {recovery.message or 'The agent is looking for the cause.'}"
    if recovery and recovery.reason in ("HandedOver", "FixOverwritten", "BadValueBack"):
        return _commented(
            f"kubectl understudy -n {here} patch {incident.name}", "That prints the fix; commit it to Git."
        )
    if incident.spec.type == IncidentType.VOLUME_ANOMALY:
        remark = "Check the data; that ends the incident once you have. If this is the new normal, decline it instead."
        return _commented(resolve, remark)
    if incident.spec.type not in FAILURES and incident.spec.type != IncidentType.DRILL:
        return _commented(resolve, "Check the data; that ends the incident once you have.")
    if not has_evidence_of_failure(around.type, status) or not around.workload:
        return _commented(resolve, "Understudy has not seen this failure itself; that ends the incident.")
    if not may_recover(around.type, around.rules):
        look, mode = f"kubectl -n {here} describe incident {incident.name}", around.rules.mode
        return _commented(look, f"Mend the workload; a healthy run ends the incident. In mode {mode} nothing acts.")
    if recovery:
        return _commented(retry, f"{recovery.advice or recovery.message}\nThe command tries again.")
    if status.predates_policy:
        return _commented(retry, "It failed before its policy existed; that has the agent take it up.")
    return "Nothing yet: the agent is about to take it up."


def _commented(command: str, remark: str | None) -> str:
    """The remark may hold users' text, and must stay a comment."""
    return "\n".join([command, *(f"# {line}" for line in (remark or "").splitlines())])
