"""From what a person typed to the record that they mean. A name that could mean two things is refused."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from understudy.api.terms import RecoveryPhase
from understudy.cli import reading
from understudy.cli.errors import Exit, Failure, Forbidden, NotFound
from understudy.cli.groups import by_urgency
from understudy.cli.kubectl import Kubectl, checked_name
from understudy.cli.records import IncidentRecord, OperationRecord

_KINDS = {
    **dict.fromkeys(("incident", "incidents", "inc"), IncidentRecord),
    **dict.fromkeys(
        ("operation", "operations", "op", "reversibleoperation", "reversibleoperations", "rop"), OperationRecord
    ),
}


def split(typed: str) -> tuple[str, str]:
    """The kind, which may be left out or carry its API group as `kubectl get -o name` prints it, and the name."""
    kind, _, name = typed.strip().rpartition("/")
    if "/" in kind:
        raise Failure(f"{typed!r} is not NAME or KIND/NAME", "Give the namespace with -n.", Exit.USAGE)
    return kind.lower().partition(".")[0], checked_name(name)


def find(kubectl: Kubectl, typed: str) -> IncidentRecord | OperationRecord:
    """By its own name, or else the incident of the workload of that name."""
    kind, name = split(typed)
    if incident := _by_name(kubectl, IncidentRecord, kind, name):
        return incident
    with ThreadPoolExecutor() as pool:
        of_workload = pool.submit(_of_workload, kubectl, kind, name)
        found = _by_name(kubectl, OperationRecord, kind, name) or of_workload.result()
    return found or _missing(kubectl, "incident or operation", typed)


def find_incident(kubectl: Kubectl, typed: str) -> IncidentRecord:
    kind, name = split(typed)
    found = _by_name(kubectl, IncidentRecord, kind, name)
    return found or _of_workload(kubectl, kind, name) or _missing(kubectl, "incident", typed)


def _by_name(kubectl: Kubectl, wanted: type[reading.R], kind: str, name: str) -> reading.R | None:
    return reading.get(kubectl, wanted, name) if not kind or _KINDS.get(kind) is wanted else None


def _missing(kubectl: Kubectl, what: str, typed: str) -> NoReturn:
    raise NotFound(
        f"no {what} goes by {typed!r} in the namespace {kubectl.namespace}",
        f"See what there is: {kubectl.suggest('list', '--all', '-A')}",
    )


def _incidents_of(kubectl: Kubectl, name: str, kind: str) -> list[IncidentRecord]:
    query = {"fieldSelector": f"spec.target.name={checked_name(name)}", "resourceVersion": reading.FROM_CACHE}
    found = reading.listed(kubectl, IncidentRecord, kubectl.namespace, **query)
    if not kind:
        return found
    from understudy.workloads.kinds import known_kind

    def same(one: str, other: str) -> bool:
        return (known_kind(one) or one.lower()) == (known_kind(other) or other.lower())

    return [incident for incident in found if same(incident.spec["target"]["kind"], kind)]


def _of_workload(kubectl: Kubectl, kind: str, name: str) -> IncidentRecord | None:
    """Its open incident, or else its latest. A drill never stands in front of a real one that is as current."""
    if kind in _KINDS:
        return None
    found = sorted(by_urgency(_incidents_of(kubectl, name, kind)), key=lambda each: (not each.is_open, each.is_drill))
    candidates = [incident for incident in found if incident.is_open and not incident.is_drill]
    if len(candidates) > 1:
        choices = "\n".join(f"  {each.name}  {each.spec['type']} of {each.workload}" for each in candidates[:10])
        raise Failure(f"{name} has {len(candidates)} open incidents", f"Name one of them:\n{choices}", Exit.USAGE)
    return found[0] if found else None


def operation_of(kubectl: Kubectl, incident: IncidentRecord) -> OperationRecord | None:
    name = incident.recovery.get("operation")
    operation = reading.get(kubectl, OperationRecord, name, incident.namespace) if name else None
    return operation if operation and _is_current(operation, incident) else None


def readable_operation_of(kubectl: Kubectl, incident: IncidentRecord) -> OperationRecord | None:
    with suppress(Forbidden):
        return operation_of(kubectl, incident)
    return None


def incident_behind(kubectl: Kubectl, operation: OperationRecord) -> IncidentRecord | None:
    with suppress(Forbidden):
        name = operation.plan.get("incident")
        incident = reading.get(kubectl, IncidentRecord, name, operation.namespace) if name else None
        return incident if incident and _is_current(operation, incident) else None
    return None


def _is_current(operation: OperationRecord, incident: IncidentRecord) -> bool:
    """Once the agent has moved on from a plan, the incident's evidence is about another."""
    moved_on = incident.phase in (RecoveryPhase.DIAGNOSING, RecoveryPhase.REHEARSING) and not operation.awaits_approval
    named = operation.plan.get("incidentUid") == incident.uid and incident.recovery.get("operation") == operation.name
    return named and not moved_on
