"""Where an operation's artifact is kept.

The operation owns it. While the agent's change is unverified, the workload owns a second copy, the *anchor*:
deleting an operation in the foreground takes its artifact first, and the revert still needs one. The anchor in turn
owns the ConfigMaps that the agent creates, which is how they can be removed although the agent cannot delete.
"""

from understudy.api.base import Json
from understudy.api.operation import Reason, ReversibleOperation
from understudy.kube.resources import BY_KIND, CONTROLLER_REVISIONS, OPERATIONS, Handle
from understudy.kube.store import Stored, Unstorable, record_name
from understudy.operations.artifact import Artifact
from understudy.operations.reverser import Obstacle
from understudy.workloads.world import World

_UNDO = "undo"
_ANCHOR = "anchor"


def artifact_name(operation: ReversibleOperation, digest: str) -> str:
    return record_name(operation.uid, _UNDO, digest)


async def save(world: World, operation: ReversibleOperation, artifact: Artifact) -> str:
    return await world.store.put(_owner(operation), _UNDO, artifact.to_json())


async def load(world: World, operation: ReversibleOperation) -> Artifact:
    """Raises Obstacle. The store checks a record against the digest in its name."""
    digest = operation.spec.plan.digest if operation.spec.plan else operation.status.digest
    for name in filter(None, (digest and artifact_name(operation, digest), _anchor_name(operation))):
        try:
            content = await world.store.get(operation.namespace, name, strict=True)
        except Unstorable as error:
            raise Obstacle(Reason.ARTIFACT_MISSING, f"the undo record cannot be trusted: {error}") from None
        if content is not None:
            return Artifact.model_validate(content)
    raise Obstacle(Reason.ARTIFACT_MISSING, "the undo record was deleted")


async def purge(world: World, operation: ReversibleOperation) -> None:
    await world.store.prune(_owner(operation), [_UNDO])


async def anchor(world: World, operation: ReversibleOperation, artifact: Artifact) -> Json | None:
    """Store the anchor, if the operation needs one, and return a reference to it as an owner."""
    plan = operation.spec.plan
    if plan is None or not (artifact.changes or artifact.run_only):
        return None
    workload = Handle(BY_KIND[plan.workload.kind], operation.namespace, plan.workload.name, plan.workload.uid or "")
    await world.store.put(workload, _ANCHOR, artifact.to_json())
    if (stored := _stored_anchor(world, operation)) is None:
        raise Obstacle(Reason.WORKLOAD_GONE, f"{plan.workload} was deleted")
    return CONTROLLER_REVISIONS.owner_reference(stored.name, stored.uid)


async def drop_anchor(world: World, operation: ReversibleOperation, *, keep_dependents: bool) -> None:
    stored, name, plan = _stored_anchor(world, operation), _anchor_name(operation), operation.spec.plan
    if name and (stored or (plan and plan.diff and operation.status.started_at)):  # a new leader's cache may lag
        await world.client.delete(CONTROLLER_REVISIONS, operation.namespace, name, orphan=keep_dependents)
    if stored:
        world.store.cache.forget(stored.namespace, stored.name, stored.uid)


def _owner(operation: ReversibleOperation) -> Handle:
    return Handle(OPERATIONS, operation.namespace, operation.name, operation.uid)


def _anchor_name(operation: ReversibleOperation) -> str | None:
    plan = operation.spec.plan
    return record_name(plan.workload.uid or "", _ANCHOR, plan.digest) if plan else None


def _stored_anchor(world: World, operation: ReversibleOperation) -> Stored | None:
    name = _anchor_name(operation)
    return world.store.cache.get(operation.namespace, name) if name else None
