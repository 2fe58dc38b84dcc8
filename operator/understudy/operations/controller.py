"""The controller of ReversibleOperations. It needs no incident or policy to take an unverified change back."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from understudy.api.base import timestamp
from understudy.api.incident import Incident
from understudy.api.operation import Reason, ReversibleOperation
from understudy.api.policy import RecoveryPolicy
from understudy.api.terms import OperationPhase, OperationRequest
from understudy.api.window import MaintenanceWindow
from understudy.kube.errors import NotFound
from understudy.kube.resources import Key
from understudy.kube.status import requests_on
from understudy.operations import executing, starting, undoing
from understudy.operations.admission import Admission
from understudy.operations.answers import answer_requests
from understudy.operations.draft import Draft, is_in_flight, is_unstarted, is_unverified, key_of, owes_a_revert
from understudy.operations.reverser import Obstacle
from understudy.operations.rights import has_rights
from understudy.policy.selection import Namespace
from understudy.workloads.metadata import Seen
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Run
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

_RIGHTS_RECHECK = timedelta(seconds=10)
_RUN_RECHECK = timedelta(seconds=30)


class Controller:
    def __init__(self, world: World, admission: Admission) -> None:
        self._world = world
        self._admission = admission
        self._running_since: datetime | None = None
        # The operations that have yet to settle, by what can wake them: no event looks through all of them.
        self._live: set[Key] = set()
        self._behind_a_run: set[Key] = set()
        self._by_incident: dict[str, set[Key]] = {}
        world.operations.listeners.append(self._on_operation)
        world.incidents.listeners.append(self._on_incident)
        world.runs.listeners.append(self._on_run)
        world.pods.listeners.append(self._on_pod)
        world.config_maps.listeners.append(self._on_config_map)
        world.policies.cache.listeners.append(self._on_rules)
        world.policies.windows.listeners.append(self._on_rules)
        world.policies.namespaces.listeners.append(self._on_namespace)
        for cache in world.workloads.caches.values():
            cache.listeners.append(self._on_workload)
        for operation in world.operations:
            self._on_operation(None, operation)

    async def reconcile(self, key: Key) -> datetime | None:
        world = self._world
        self._running_since = self._running_since or world.now()
        if (operation := world.operations.get(key.namespace, key.name)) is None:
            return None
        try:
            draft = Draft(world, await world.operation_writer.tidy(operation))
            deleted = Obstacle(Reason.DELETED, "the operation was deleted")
            right_of_way = world.client.connection.right_of_way
            with right_of_way.taken() if requests_on(draft.stored, OperationRequest) else right_of_way.ignored():
                return await self.advance(draft, deleted if draft.stored.metadata.deletion_timestamp else None)
        except NotFound:
            if world.operations.get(key.namespace, key.name):
                raise
            return None

    async def advance(self, draft: Draft, leaving: Obstacle | None) -> datetime | None:
        """Take the operation as far as it can go now. With `leaving`, nothing may remain in flight."""
        try:
            if leaving is None:
                wake_at = await self._go_forward(draft)
                if is_unstarted(draft.operation) or is_unverified(draft.operation):
                    await draft.save()
                    return wake_at
            elif draft.status.phase is not OperationPhase.RESTORING and _is_live(draft.operation):
                raise leaving
        except Obstacle as obstacle:
            undoing.stop(draft, obstacle)
        if await self._may_revert_again(draft, hurry=leaving is not None):
            draft.enter(OperationPhase.RESTORING, Reason.NO_RIGHTS, "its rights were revoked before it was complete")
        if draft.status.phase is OperationPhase.RESTORING:
            await undoing.restore(draft)
        if draft.status.phase is OperationPhase.RESTORING:  # it waits for a run
            await draft.save()
            return draft.now + _RUN_RECHECK
        wake_at = await undoing.settle(draft, leaving=leaving is not None)
        return draft.now + _RIGHTS_RECHECK if owes_a_revert(draft.operation) else wake_at

    async def _may_revert_again(self, draft: Draft, *, hurry: bool) -> bool:
        """Not at once after a refusal: each try is a status write, which would bring on the next."""
        if not owes_a_revert(draft.operation):
            return False
        is_due = hurry or draft.now >= draft.status.steps[-1].time + _RIGHTS_RECHECK
        return is_due and await has_rights(self._world, draft.stored)

    async def _go_forward(self, draft: Draft) -> datetime | None:
        status, since = draft.status, self._running_since or draft.now
        if status.phase is None and (due := await starting.take_up(draft, self._admission, since)):
            return due
        _require_in_time(draft)
        if not _is_revert_due(draft):  # which must not wait for a request's author to be proved
            await answer_requests(draft, self._admission)
        if is_unstarted(draft.operation):
            wake_at = await starting.prepare(draft, self._admission)
            if is_unstarted(draft.operation):
                return wake_at
        if status.phase is OperationPhase.EXECUTING:
            await executing.execute(draft)
        if draft.plan and is_unverified(draft.operation):
            return await executing.follow(draft, draft.plan, since)
        return None

    def _on_operation(self, old: ReversibleOperation | None, new: ReversibleOperation | None) -> None:
        if old:
            self._live.discard(key_of(old))
            self._behind_a_run.discard(key_of(old))
            if old.spec.plan and (siblings := self._by_incident.get(old.spec.plan.incident_uid)):
                siblings.discard(key_of(old))
                if not siblings:
                    del self._by_incident[old.spec.plan.incident_uid]
        if new:
            if _is_live(new):
                self._live.add(key_of(new))
                if new.status.reason in (Reason.RUN_ACTIVE, Reason.OVERDUE) or new.status.restoring_since:
                    self._behind_a_run.add(key_of(new))
                if new.spec.plan:
                    self._by_incident.setdefault(new.spec.plan.incident_uid, set()).add(key_of(new))
            self._world.queue.add(key_of(new), urgent=_is_live(new) or bool(requests_on(new, OperationRequest)))

    def _on_incident(self, old: Incident | None, new: Incident | None) -> None:
        if incident := new or old:
            self._wake(self._by_incident.get(incident.uid, ()))

    def _on_workload(self, old: Workload | None, new: Workload | None) -> None:
        if workload := new or old:
            self._wake_those_of(workload.key)

    def _on_run(self, old: Run | None, new: Run | None) -> None:
        if (run := new or old) and not run.rehearsal:
            self._wake_those_of(run.workload)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        """A run that is waited for may turn out to be unable to start, or its last pod may have stopped."""
        if pod := new or old:
            self._wake(key for key in self._behind_a_run if key.namespace == pod.namespace)

    def _on_config_map(self, old: Seen | None, new: Seen | None) -> None:
        if self._live and (seen := new or old):
            for workload in self._world.workloads.using_config_map(seen.namespace, seen.name):
                self._wake_those_of(workload.key)

    def _on_rules(
        self, old: RecoveryPolicy | MaintenanceWindow | None, new: RecoveryPolicy | MaintenanceWindow | None
    ) -> None:
        if (rules := new or old) and not (old and new and old.metadata.generation == new.metadata.generation):
            everywhere = rules.namespace == self._world.settings.namespace
            self._wake(key for key in self._live if everywhere or key.namespace == rules.namespace)

    def _on_namespace(self, old: Namespace | None, new: Namespace | None) -> None:
        if old and new:
            self._wake(key for key in self._live if key.namespace == new.name)

    def _wake_those_of(self, target: Key) -> None:
        self._wake(key for key in map(key_of, self._world.operations.find(target)) if key in self._live)

    def _wake(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self._world.queue.add(key, urgent=True)


def _is_live(operation: ReversibleOperation) -> bool:
    return is_unstarted(operation) or is_in_flight(operation)


def _is_revert_due(draft: Draft) -> bool:
    deadline = draft.status.deadline
    return (
        is_in_flight(draft.operation)
        and deadline is not None
        and draft.now >= deadline
        and not draft.status.restoring_since
    )


def _require_in_time(draft: Draft) -> None:
    """Before requests are read: an approval that comes late, or to an operator that was away, starts nothing."""
    expires_at = draft.status.expires_at
    if is_unstarted(draft.operation) and expires_at and draft.now >= expires_at:
        what = "approved" if draft.status.phase is OperationPhase.PENDING_APPROVAL else "executed"
        raise Obstacle(Reason.APPROVAL_EXPIRED, f"it was not {what} by {timestamp(expires_at)}; nothing was changed")
