"""Incidents and operations as the API server sent them. Validating thousands, only to list them, would take seconds."""

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, TypeAlias

from understudy.api.terms import IncidentType, OperationPhase, RecoveryPhase, Severity, State
from understudy.cli.kubectl import INCIDENTS, OPERATIONS, POLICIES, Json

Identity: TypeAlias = tuple[str, str]  # namespace and name

UNDOABLE = (OperationPhase.EXECUTED, OperationPhase.RESTORE_FAILED)
_ENDED = frozenset(state for state in State if not state.is_open)
_RANKS: dict[str, int] = {severity: rank for rank, severity in enumerate(Severity)}


class Record:
    RESOURCE: ClassVar[str]
    WORD: ClassVar[str]

    def __init__(self, manifest: Json) -> None:
        self.manifest = manifest
        self.metadata: Json = manifest["metadata"]
        self.metadata.pop("managedFields", None)
        self.spec: Json = manifest["spec"]
        self.status: Json = manifest.get("status", {})
        self.name: str = self.metadata["name"]
        self.namespace: str = self.metadata["namespace"]
        self.identity: Identity = (self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.WORD}/{self.name}"

    @property
    def uid(self) -> str:
        return str(self.metadata["uid"])

    @property
    def version(self) -> int:
        return int(self.metadata["resourceVersion"])

    @property
    def created_at(self) -> datetime:
        return datetime.fromisoformat(self.metadata["creationTimestamp"])

    @property
    def steps(self) -> list[Json]:
        return list(self.status.get("steps", ()))

    @property
    def step_count(self) -> int:
        return int(self.status.get("stepCount", 0))

    def steps_after(self, count: int) -> list[Json]:
        """A long story drops steps from its middle, so the new ones are counted from the end."""
        return self.steps[count - self.step_count :] if self.step_count > count else []


class IncidentRecord(Record):
    RESOURCE = INCIDENTS
    WORD = "incident"

    @property
    def state(self) -> str:
        return str(self.status.get("state", "New"))

    @property
    def is_open(self) -> bool:
        return self.status.get("state") not in _ENDED

    @property
    def is_drill(self) -> bool:
        return bool(self.spec["type"] == IncidentType.DRILL)

    @property
    def recovery(self) -> Json:
        recovery: Json = self.status.get("recovery", {})
        return recovery

    @property
    def phase(self) -> str:
        return str(self.recovery.get("phase", ""))

    @property
    def awaits_approval(self) -> bool:
        return self.is_open and self.phase == RecoveryPhase.AWAITING_APPROVAL

    @property
    def rank(self) -> int:
        """0 for Critical."""
        return _RANKS.get(self.status.get("severity", ""), len(_RANKS))

    @property
    def workload(self) -> str:
        return spelled(self.spec["target"])

    @property
    def summary(self) -> str:
        return str(self.status.get("summary") or self.spec.get("detail", ""))

    @property
    def root(self) -> Identity | None:
        if not (named := self.status.get("rootIncident")):
            return None
        namespace, _, name = named.rpartition("/")
        return namespace or self.namespace, name


class OperationRecord(Record):
    RESOURCE = OPERATIONS
    WORD = "operation"

    @property
    def phase(self) -> str:
        return str(self.status.get("phase", ""))

    @property
    def plan(self) -> Json:
        """Empty for a person's operation."""
        plan: Json = self.spec.get("plan", {})
        return plan

    @property
    def awaits_approval(self) -> bool:
        """Before its change, or after a real run that proved too little."""
        is_in_doubt = self.phase == OperationPhase.EXECUTED and self.status.get("reason") == "AwaitingAcceptance"
        return self.phase == OperationPhase.PENDING_APPROVAL or is_in_doubt

    @property
    def targets(self) -> str:
        return ", ".join(map(spelled, self.spec["targets"]))

    @property
    def diff(self) -> str:
        return str(self.plan.get("diff") or self.status.get("diff", ""))


class PolicyRecord(Record):
    RESOURCE = POLICIES
    WORD = "recoverypolicy"


def spelled(target: Json) -> str:
    return f"{target['kind'].lower()}/{target['name']}"


def as_list(records: Iterable[Record]) -> Json:
    """As `kubectl get` prints several objects."""
    return {"apiVersion": "v1", "kind": "List", "items": [record.manifest for record in records]}
