"""Taking a change back, and clearing up after an operation: its run, Flux's hold, the artifact and at last itself."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from understudy.api import names
from understudy.api.operation import Reason
from understudy.api.terms import OperationPhase, OperationType
from understudy.kube.errors import ApiError
from understudy.operations import mandate, real_run, records
from understudy.operations.draft import Draft, is_unstarted, owes_a_revert
from understudy.operations.reverser import Obstacle
from understudy.operations.run_timing import may_be_working
from understudy.workloads.runs import Run

log = logging.getLogger(__name__)

KEPT_FOR = timedelta(days=30)
_TIME_TO_STOP_A_RUN = timedelta(seconds=10)
_FAILURES = (Reason.STALE, Reason.REFUSED, Reason.NO_RIGHTS, Reason.ARTIFACT_MISSING)
_UNDOABLE = (OperationPhase.EXECUTED, OperationPhase.RESTORE_FAILED)


def stop(draft: Draft, why: Obstacle) -> None:
    """End an operation that has changed nothing; begin to revert any other."""
    if not is_unstarted(draft.operation):
        draft.enter(OperationPhase.RESTORING, why.reason, str(why))
    elif why.reason in _FAILURES:
        draft.enter(OperationPhase.EXECUTE_FAILED, why.reason, str(why))
    elif why.reason is Reason.APPROVAL_EXPIRED:
        draft.enter(OperationPhase.EXPIRED, why.reason, str(why))
    else:
        draft.enter(OperationPhase.WITHDRAWN, why.reason, str(why))


async def restore(draft: Draft) -> None:
    await draft.commit()  # from here on, a late verification changes nothing
    status = draft.status
    cause, why = Reason(status.reason or Reason.REQUESTED), status.message
    workload = draft.workload
    has_limit = workload is not None and mandate.rules_of(draft, workload).limits.run_timeout is not None
    try:
        with suppress(Obstacle):  # a run that cannot be stopped is no reason to leave the change
            async with draft.acting():
                await real_run.end_own(draft, even_at_work=has_limit and cause is Reason.DEADLINE_PASSED)
                await real_run.dismiss(draft)
    except ApiError as error:  # nor is a broken admission webhook on Jobs, once it has had time to mend
        if error.status < 500 or draft.now < status.steps[-1].time + _TIME_TO_STOP_A_RUN:
            raise
    if working := _working_run(draft, ended_own=has_limit and cause is Reason.DEADLINE_PASSED):
        if status.restoring_since is None:
            status.restoring_since = draft.now
            status.record(draft.now, Reason.RUN_ACTIVE, f"the revert waits for job/{working.name} to end")
        return
    try:
        outcome = await _take_back(draft, cause)
    except Obstacle as obstacle:
        draft.expire_after(draft.undo_ttl)  # time to clear the way and ask again
        draft.enter(OperationPhase.RESTORE_FAILED, obstacle.reason, str(obstacle))
        return
    status.deadline = None
    if status.executed_at is None and cause in _FAILURES:
        draft.enter(OperationPhase.EXECUTE_FAILED, cause, f"{why}; every target is as it was")
    else:
        draft.enter(OperationPhase.RESTORED, cause, f"{why}; {outcome}")


def _working_run(draft: Draft, *, ended_own: bool) -> Run | None:
    """One that began with the unverified change. A revert would swap the ConfigMaps that it has mounted."""
    status, workload, world = draft.status, draft.workload, draft.world
    is_verified = status.verification is not None and status.verification.lets_it_stay
    if not (workload and status.started_at) or is_verified or draft.stored.spec.type is OperationType.RERUN:
        return None
    for run in world.runs_of(workload):
        is_check = status.run is not None and run.name == status.run.name
        has_it = is_check or status.started_at <= run.created_at <= (status.restoring_since or draft.now)
        was_ended = ended_own and run.operation == draft.stored.name
        if has_it and not was_ended and may_be_working(run, world.pods_of(run), draft.now):
            return run
    return None


async def _take_back(draft: Draft, cause: Reason) -> str:
    """Returns what became of the change."""
    artifact = await draft.artifact()
    async with draft.acting():
        if draft.status.executed_at is None:
            await draft.reverser.put_back(artifact)
        elif kept := await draft.reverser.restore(artifact, must_exist=cause is Reason.REQUESTED):
            targets = ", ".join(str(change.target) for change in kept)
            return f"a later deploy has applied the same values to {targets}, and they stay"
    return "the change was reverted" if artifact.changes else "there was no change to take back"


async def settle(draft: Draft, *, leaving: bool) -> datetime | None:
    """For an operation with nothing in flight. `leaving`: it, or the operator, is about to go."""
    status, world = draft.status, draft.world
    if status.started_at is None and draft.stored.status.phase != status.phase:
        draft.expire_after(timedelta() if status.phase is OperationPhase.EXPIRED else draft.undo_ttl)
    is_over = status.expires_at is None or draft.now >= status.expires_at
    if is_over and not owes_a_revert(draft.operation):
        if status.phase in _UNDOABLE:
            draft.enter(OperationPhase.EXPIRED, Reason.UNDO_EXPIRED, "the time for undo is over; the change stays")
        status.artifact = None
    await draft.save()

    if names.FINALIZER in draft.stored.metadata.finalizers and (leaving or not owes_a_revert(draft.operation)):
        await _let_go(draft, keep_hold=status.phase is OperationPhase.EXECUTED and not leaving)
    if status.artifact:
        return status.expires_at if not is_over else None
    await records.purge(world, draft.stored)
    delete_at = (status.steps[-1].time if status.steps else draft.stored.metadata.creation_timestamp) + KEPT_FOR
    if draft.now < delete_at:
        return delete_at
    await world.operation_writer.delete(draft.stored)
    return None


async def _let_go(draft: Draft, *, keep_hold: bool) -> None:
    """The finalizer goes last, so that after a crash it says that this is still to do."""
    status, world = draft.status, draft.world
    is_undone = status.phase in (OperationPhase.RESTORED, OperationPhase.EXECUTE_FAILED)
    try:
        async with draft.acting():
            await real_run.dismiss(draft)
            artifact = await draft.artifact() if status.started_at and not is_undone else None
            in_use = artifact is not None and any(change.created is not None for change in artifact.changes)
            await records.drop_anchor(world, draft.stored, keep_dependents=in_use)
            if artifact and any(change.hold for change in artifact.changes):
                if keep_hold:
                    return
                await draft.reverser.release_holds(artifact)
    except Obstacle as obstacle:
        await records.drop_anchor(world, draft.stored, keep_dependents=not is_undone)
        left = f"a finalizer on its run's Job, or Flux's hold on its targets, may be left to remove by hand: {obstacle}"
        if obstacle.reason is not Reason.ARTIFACT_MISSING and status.steps[-1].step != "CleanUpFailed":
            log.warning("%s/%s: %s", draft.stored.namespace, draft.stored.name, left)
            status.record(draft.now, "CleanUpFailed", left)
            await draft.save()
    await draft.set_finalizer(False)
