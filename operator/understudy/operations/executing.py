"""Making the change, and seeing the agent's through until it is verified or its time is up."""

from datetime import datetime, timedelta

from understudy.api.base import timestamp
from understudy.api.operation import Plan, Reason, Verification
from understudy.api.terms import OperationPhase
from understudy.kube.queue import earliest
from understudy.operations import mandate, real_run, records
from understudy.operations.draft import Draft
from understudy.operations.reverser import Obstacle
from understudy.operations.starting import describe
from understudy.workloads.workload import Workload

_TIME_TO_JUDGE = timedelta(seconds=30)


async def execute(draft: Draft) -> None:
    """Also resumes after a crash. Raises Obstacle."""
    status, plan = draft.status, draft.plan
    if plan:
        await mandate.require_cause(draft, plan)
        if status.deadline and draft.now >= status.deadline:
            raise _overdue(status.deadline)
    await draft.commit()
    artifact = await draft.artifact()
    async with draft.acting():
        await draft.reverser.apply(artifact, await records.anchor(draft.world, draft.stored, artifact))

    status.executed_at = draft.now
    if artifact.changes:
        message = f"applied {describe(draft)}"
    elif plan:
        message = f"{describe(draft)} changes no live object"
    else:
        message = f"{describe(draft)} had nothing to change"
    draft.enter(OperationPhase.EXECUTED, Reason.APPLIED, message)
    if plan and plan.unverifiable:
        detail = f"no run can check it; it stays because {status.approved_by} approved it"
        status.verification, status.deadline = Verification(result="Unverified", time=draft.now, detail=detail), None
        draft.note(Reason.UNVERIFIED, detail)


async def follow(draft: Draft, plan: Plan, running_since: datetime) -> datetime | None:
    """Raises Obstacle once the change must be reverted."""
    workload = await mandate.require_cause(draft, plan)
    status = draft.status
    deadline = status.deadline or draft.now
    if draft.now >= deadline:
        last_chance = max(deadline, running_since) + _TIME_TO_JUDGE  # also if no operator was there to judge it
        if draft.now < last_chance and _ended_in_time(draft, workload, deadline):
            return last_chance
        raise _overdue(deadline)
    if workload.rollout:
        draft.note(Reason.VERIFYING, f"the rollout of {workload.target} checks it")
        return deadline
    async with draft.acting():
        return earliest(await real_run.see_to(draft, plan, workload), status.deadline)


def _ended_in_time(draft: Draft, workload: Workload, deadline: datetime) -> bool:
    if workload.rollout:
        return workload.rollout.complete
    runs = [run for run in draft.world.runs_of(workload) if draft.status.run and run.uid == draft.status.run.uid]
    return any(run.finished_at and run.finished_at <= deadline for run in runs)


def _overdue(deadline: datetime) -> Obstacle:
    return Obstacle(Reason.DEADLINE_PASSED, f"it was not verified by its deadline, {timestamp(deadline)}")
