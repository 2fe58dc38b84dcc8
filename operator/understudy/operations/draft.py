"""An operation during one reconcile: its next status, written whenever intent must be stored before an act."""

from contextlib import AbstractAsyncContextManager
from datetime import datetime, timedelta
from typing import Literal

from understudy.api import names
from understudy.api.base import Target
from understudy.api.operation import OperationStatus, Reason, ReversibleOperation, Verification
from understudy.api.terms import OperationPhase, OperationRequest
from understudy.kube.errors import Conflict
from understudy.kube.resources import OPERATIONS, Key
from understudy.operations import records
from understudy.operations.artifact import Artifact
from understudy.operations.refusals import as_obstacles
from understudy.operations.reverser import Reverser
from understudy.operations.rights import actor_of
from understudy.workloads.workload import Workload
from understudy.workloads.world import World


def key_of(operation: ReversibleOperation) -> Key:
    return Key(OPERATIONS.kind, operation.namespace, operation.name)


def is_unstarted(operation: ReversibleOperation) -> bool:
    status = operation.status
    return status.phase in (None, OperationPhase.PENDING_APPROVAL, OperationPhase.EXECUTING) and not status.started_at


def is_unverified(operation: ReversibleOperation) -> bool:
    """The agent's change is live, and waits for the judgement of its run."""
    status = operation.status
    return operation.spec.plan is not None and status.phase is OperationPhase.EXECUTED and not status.verification


def awaits_acceptance(operation: ReversibleOperation) -> bool:
    return is_unverified(operation) and operation.status.doubt is not None


def is_in_flight(operation: ReversibleOperation) -> bool:
    status = operation.status
    is_applying = status.phase is OperationPhase.EXECUTING and status.started_at is not None
    return is_applying or status.phase is OperationPhase.RESTORING or is_unverified(operation)


def owes_a_revert(operation: ReversibleOperation) -> bool:
    """Only missing rights keep it from taking back a change that nobody wants."""
    status = operation.status
    is_unwanted = status.deadline is not None or status.executed_at is None
    return status.phase is OperationPhase.RESTORE_FAILED and status.reason == Reason.NO_RIGHTS and is_unwanted


class Draft:
    def __init__(self, world: World, operation: ReversibleOperation) -> None:
        self.world = world
        self.stored = operation
        self.status = operation.status.model_copy(deep=True)
        self.plan = operation.spec.plan
        self._cached_version = operation.version
        self._artifact: Artifact | None = None

    @property
    def operation(self) -> ReversibleOperation:
        """With the status as drafted."""
        return self.stored.model_copy(update={"status": self.status})

    @property
    def now(self) -> datetime:
        return self.world.now()

    @property
    def workload(self) -> Workload | None:
        """The one that the agent's plan is for, unless it is gone."""
        if self.plan is None:
            return None
        target = self.plan.workload
        found = self.world.workloads.get(Key(target.kind, self.stored.namespace, target.name))
        return found if found and found.uid == target.uid and not found.deleting else None

    @property
    def undo_ttl(self) -> timedelta:
        return self.plan.undo_ttl if self.plan else self.status.undo_ttl or timedelta()

    @property
    def reverser(self) -> Reverser:
        return Reverser(
            self.world.client, actor_of(self.world, self.stored), self.stored.namespace, self.plan is not None
        )

    async def artifact(self) -> Artifact:
        """Raises Obstacle."""
        self._artifact = self._artifact or await records.load(self.world, self.operation)
        return self._artifact

    def acting(self) -> AbstractAsyncContextManager[None]:
        """Inside it, a refusal is raised as an Obstacle."""
        targets: list[Target] = [*self.stored.spec.targets, *([self.plan.workload] if self.plan else [])]
        return as_obstacles(self.world, self.stored.namespace, targets, names.AGENT if self.plan else names.GUARD)

    def enter(self, phase: OperationPhase, reason: Reason, message: str, actor: str = names.OPERATOR) -> None:
        self.status.phase, self.status.reason, self.status.message = phase, reason, message
        self.status.record(self.now, phase, message, actor)

    def note(self, reason: Reason, message: str) -> None:
        """Say how it stands within its phase. Only news is a step."""
        if (self.status.reason, self.status.message) != (reason, message):
            self.status.reason, self.status.message = reason, message
            self.status.record(self.now, reason, message)

    def conclude(self, verification: Verification, actor: str = names.OPERATOR) -> None:
        self.status.verification = verification
        if verification.lets_it_stay:
            self.status.deadline = None
            self.expire_after(self.undo_ttl)
            self.note(Reason.VERIFIED, verification.detail)
        else:
            self.enter(OperationPhase.RESTORING, Reason.VERIFICATION_FAILED, verification.detail.rstrip("."), actor)

    def expire_after(self, duration: timedelta) -> None:
        self.status.expires_at = self.now.replace(microsecond=0) + duration

    async def save(self) -> None:
        status = self.status
        if status.phase:
            status.next = _next(self.operation)
            why = (status.reason or status.phase, status.message or "")
            status.set_health(_health(self.operation), why, self.now)
        self.stored = await self.world.operation_writer.write(self.stored, status)
        self._follow(self.stored.status)

    async def commit(self) -> None:
        """Before an act. If the intent needs no write, no lock has shown that the cache's copy is still the truth."""
        await self.save()
        if self.stored.version == self._cached_version:
            live = await self.world.client.get(OPERATIONS, self.stored.namespace, self.stored.name)
            if live is None or int(live["metadata"]["resourceVersion"]) != self._cached_version:
                raise Conflict(409, "Conflict", f"{self.stored.name} has moved on")

    async def set_finalizer(self, present: bool) -> None:
        finalizers = self.stored.metadata.finalizers
        if present != (names.FINALIZER in finalizers):
            wanted = [*finalizers, names.FINALIZER] if present else [f for f in finalizers if f != names.FINALIZER]
            self.stored = await self.world.operation_writer.patch_metadata(self.stored, {"finalizers": wanted})

    def _follow(self, stored: OperationStatus) -> None:
        """In place, for whoever holds the draft's status: times are stored in whole seconds, and texts are cut."""
        for field, value in stored.model_copy(deep=True):
            setattr(self.status, field, value)


def _health(operation: ReversibleOperation) -> Literal["Ready", "Reconciling", "Stalled"]:
    if operation.status.phase in (OperationPhase.EXECUTE_FAILED, OperationPhase.RESTORE_FAILED):
        return "Stalled"
    return "Reconciling" if is_unstarted(operation) or is_in_flight(operation) else "Ready"


def _next(operation: ReversibleOperation) -> str | None:
    def command(verb: OperationRequest) -> str:
        return names.request_command("reversibleoperation", operation.namespace, operation.name, verb)

    status, plan = operation.status, operation.spec.plan
    if status.phase is OperationPhase.PENDING_APPROVAL or awaits_acceptance(operation):
        return command(OperationRequest.APPROVE)
    if status.phase is OperationPhase.RESTORE_FAILED and status.reason != Reason.ARTIFACT_MISSING:
        return command(OperationRequest.RESTORE)
    if status.phase is OperationPhase.EXECUTED and plan and plan.hand_over:
        return f"kubectl understudy -n {plan.incident_namespace or operation.namespace} patch {plan.incident}"
    if status.phase is OperationPhase.EXECUTED and not is_unverified(operation) and (plan is None or plan.diff):
        return command(OperationRequest.RESTORE)
    return None
