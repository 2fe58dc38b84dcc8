"""Starting, following and ending the run that checks the agent's change."""

from contextlib import suppress
from datetime import datetime

from understudy.api import names
from understudy.api.base import Json
from understudy.api.operation import Plan, RealRun, Reason
from understudy.api.terms import OperationType
from understudy.detect import failures
from understudy.kube.client import Client
from understudy.kube.errors import NotFound
from understudy.kube.queue import earliest
from understudy.kube.resources import CONFIG_MAPS, CRON_JOBS, JOBS
from understudy.operations import mandate, records, run_timing, snapshot
from understudy.operations.artifact import Standing
from understudy.operations.draft import Draft
from understudy.operations.ownership import disown
from understudy.operations.reverser import Obstacle, Reverser
from understudy.operations.run_gate import Hindrance, RunDecision
from understudy.operations.run_manifest import RunOrder
from understudy.workloads.runs import Outcome, Run, read_run
from understudy.workloads.ticks import Tick
from understudy.workloads.workload import Workload


async def create(reverser: Reverser, order: RunOrder, anchor: Json | None) -> Json:
    """Harmless to repeat, since every name derives from the action."""
    workload = order.workload
    live = await reverser.reader.get(workload.adapter.resource, workload.namespace, workload.name)
    if live is None or live["metadata"]["uid"] != workload.uid:
        raise Obstacle(Reason.WORKLOAD_GONE, f"{workload.target} was deleted")
    found = await reverser.read([change for change in order.artifact.run_only if change.kind == CONFIG_MAPS.kind])
    source = await reverser.reader.get(JOBS, workload.namespace, order.repeats.name) if order.repeats else None
    if order.repeats and not (source and source["metadata"]["uid"] == order.repeats.uid):
        raise Obstacle(Reason.OWN_TEMPLATE, f"{order.repeats} had a template of its own, and is gone")
    try:
        copies = order.copies({change.name: original for change, original in found}, anchor)
        job = order.job(live, source)
    except LookupError as error:
        raise Obstacle(Reason.STALE, f"the fix no longer fits: {error}") from None
    for copy in copies:
        await reverser.actor.create_or_get(CONFIG_MAPS, copy)
    job = await reverser.actor.create_or_get(JOBS, job)
    if job["metadata"].get("labels", {}).get(names.OPERATION) != order.operation:
        raise Obstacle(Reason.REFUSED, f"job/{order.name} exists, and is not this operation's")
    return job


async def see_to(draft: Draft, plan: Plan, workload: Workload) -> datetime | None:
    """Get one run going, or say what it waits for and until when. Raises Obstacle."""
    status = draft.status
    if status.run and status.run.state == "Started":
        await _follow(draft, plan, workload, status.run)
        return None
    if status.run and (job := await _own_job(draft)):  # created just before a crash
        await _started(draft, plan, workload, job)
        return None
    if status.run and any(run.operation == draft.stored.name for run in draft.world.runs_of(workload)):
        raise _missing(status.run)
    workload = await _refresh(draft, workload)
    decision = mandate.decide(draft, plan, workload)
    if decision.adopted:
        await _require_in_place(draft)
        _record_start(draft, plan, decision.adopted)
    elif not draft.world.settings.operations_enabled:
        draft.note(Reason.OPERATIONS_DISABLED, "no run starts while the chart has operations.enabled=false")
    elif decision.wait:
        return await _wait(draft, plan, workload, decision.wait)
    else:
        mandate.require_permission(draft, plan, workload)
        await _start(draft, plan, workload, decision)
    return None


def find(draft: Draft, workload: Workload) -> Run | None:
    run = draft.status.run
    return next((each for each in draft.world.runs_of(workload) if run and each.uid == run.uid), None)


async def dismiss(draft: Draft) -> None:
    """Let the run's Job be deleted."""
    run = draft.status.run
    job = await draft.world.client.get(JOBS, draft.stored.namespace, run.name) if run else None
    if run and job and (job["metadata"]["uid"] == run.uid or _is_own(draft, job)):
        await release(draft.reverser.actor, job)


async def end_own(draft: Draft, *, even_at_work: bool) -> None:
    """Stop the operation's own run, if it cannot start or `even_at_work` says so."""
    job = await _own_job(draft)
    if job is None or snapshot.has_ended(job):
        return
    run = read_run(job)
    pods = await draft.world.fetch_pods_of(run)
    if even_at_work or not (failures.has_started(run, pods) or run_timing.is_starting(run, pods, draft.now)):
        await _end(draft, job)


async def release(agent: Client, job: Json) -> None:
    if names.FINALIZER in job["metadata"].get("finalizers", ()):
        await _patch_job(agent, job, {"metadata": {"$deleteFromPrimitiveList/finalizers": [names.FINALIZER]}})


async def _refresh(draft: Draft, workload: Workload) -> Workload:
    """The caches can lag, and must not hide an edit, a suspension, or a run that the schedule has just started."""
    world = draft.world
    if live := await world.client.get(workload.adapter.resource, workload.namespace, workload.name):
        world.workloads.caches[workload.kind].observe(live)
        for entry in live.get("status", {}).get("active", ()) if workload.cron else ():
            is_unseen = not world.runs.find(entry.get("uid"))
            if is_unseen and (job := await world.client.get(JOBS, workload.namespace, entry["name"])):
                world.runs.observe(job)
    return draft.workload or workload


async def _start(draft: Draft, plan: Plan, workload: Workload, decision: RunDecision) -> None:
    artifact = await draft.artifact()
    await _require_in_place(draft)
    # As planned: the incident may have seen a later failure since.
    tick = Tick(plan.scheduled_time, decision.tick.zone, plan.failed_run or "")
    time_left = decision.ends_at - draft.now if decision.ends_at else None
    order = RunOrder(draft.stored.name, plan.incident, workload, artifact, tick, plan.repeats, time_left)
    draft.status.run = RealRun(name=order.name, state="Planned")
    await draft.commit()
    job = await create(draft.reverser, order, await records.anchor(draft.world, draft.stored, artifact))
    await _started(draft, plan, workload, job)


async def _require_in_place(draft: Draft) -> None:
    for change, live in await draft.reverser.read((await draft.artifact()).changes):
        if change.standing(live) is not Standing.AFTER:
            raise Obstacle(Reason.OVERWRITTEN, f"the fix was overwritten before its run: {change.account(live)}")


async def _started(draft: Draft, plan: Plan, workload: Workload, job: Json) -> None:
    draft.world.runs.observe(job)
    # Under Replace the next tick would delete a listed run, along with its evidence.
    if workload.cron and workload.cron.concurrency != "Replace" and not snapshot.has_ended(job):
        await _list_as_active(draft.reverser, workload, job["metadata"])
    _record_start(draft, plan, read_run(job))


def _record_start(draft: Draft, plan: Plan, run: Run) -> None:
    adopted = run.operation != draft.stored.name
    draft.status.run = RealRun(name=run.name, state="Started", uid=run.uid, started_at=run.created_at, adopted=adopted)
    draft.status.deadline = max(run.created_at, draft.status.executed_at or run.created_at) + plan.run_timeout
    which = "the scheduled" if run.by_cron else "the manual" if adopted else "the real"
    draft.note(Reason.VERIFYING, f"{which} run job/{run.name} checks it")


async def _list_as_active(reverser: Reverser, workload: Workload, job: Json) -> None:
    """Or `Forbid` would start the next tick's run beside it."""
    live = await reverser.reader.get(CRON_JOBS, workload.namespace, workload.name)
    active = live.get("status", {}).get("active", []) if live else []
    if live and all(entry.get("uid") != job["uid"] for entry in active):
        entry = JOBS.owner_reference(job["name"], job["uid"]) | {"namespace": workload.namespace}
        lock = {"resourceVersion": live["metadata"]["resourceVersion"]}
        patch = {"metadata": lock, "status": {"active": [*active, entry]}}
        await reverser.actor.patch(CRON_JOBS, workload.namespace, workload.name, patch, subresource="status")


async def _wait(draft: Draft, plan: Plan, workload: Workload, wait: Hindrance) -> datetime | None:
    status = draft.status
    if wait.until and status.reason != wait.reason:  # once, so that ticks that bring no run cannot defer the revert
        status.deadline = max(status.deadline or wait.until, wait.until + plan.run_timeout)
    if not (status.reason == Reason.OVERDUE and wait.reason is Reason.RUN_ACTIVE):
        draft.note(wait.reason, wait.message)
    if wait.reason is not Reason.RUN_ACTIVE:
        return wait.until
    if status.executed_at and status.deadline:  # a failing run's default retries alone take ten minutes
        status.deadline = max(status.deadline, status.executed_at + 2 * plan.run_timeout)
    return None if draft.stored.spec.type is OperationType.RERUN else await _clear_the_way(draft, workload)


async def _clear_the_way(draft: Draft, workload: Workload) -> datetime | None:
    """End the runs that lack the fix and cannot start. The real run takes their place."""
    world, later = draft.world, None
    stuck_after = mandate.rules_of(draft, workload).detect.stuck_after
    for run in (run for run in world.runs_of(workload) if run.is_active and not run.deleting and not run.custom):
        hopeless_from = run_timing.hopeless_from(run, world.pods_of(run), stuck_after)
        if hopeless_from is None or hopeless_from > draft.now:
            later = earliest(later, hopeless_from)
        elif (job := await world.client.get(JOBS, run.namespace, run.name)) and _ending(job):
            await draft.commit()
            if not await _has_started(draft, read_run(job)):
                await _end(draft, job)
                draft.status.record(draft.now, "RunEnded", f"ended job/{run.name}, which never started a container")
    return later


async def _has_started(draft: Draft, run: Run) -> bool:
    return failures.has_started(run, await draft.world.fetch_pods_of(run))


async def _follow(draft: Draft, plan: Plan, workload: Workload, run: RealRun) -> None:
    known = find(draft, workload)
    if known is None and (job := await draft.world.client.get(JOBS, workload.namespace, run.name)):
        known = read_run(job) if job["metadata"]["uid"] == run.uid else None
    if known and known.was_replaced and not (plan.hand_over or plan.repeats):
        if successor := mandate.decide(draft, plan, workload).adopted:
            await dismiss(draft)
            _record_start(draft, plan, successor)
        elif draft.status.reason != Reason.AWAITING_TICK:
            draft.status.deadline = draft.now + plan.run_timeout
            draft.note(Reason.AWAITING_TICK, f"job/{run.name} gave way to the scheduled run, which is the check")
    elif known is None or known.outcome is Outcome.CANCELLED or (known.deleting and known.is_active):
        raise _missing(run)


def _missing(run: RealRun) -> Obstacle:
    run.state = "Missing"
    return Obstacle(Reason.RUN_MISSING, f"job/{run.name} was deleted before it was judged, and is not started again")


async def _own_job(draft: Draft) -> Json | None:
    job = draft.status.run and await draft.world.client.get(JOBS, draft.stored.namespace, draft.status.run.name)
    return job if job and _is_own(draft, job) else None


def _is_own(draft: Draft, job: Json) -> bool:
    return bool(job["metadata"].get("labels", {}).get(names.OPERATION) == draft.stored.name)


def _ending(job: Json) -> Json:
    """The agent cannot delete a Job, but a deadline that has passed stops its pods. Empty if that is done."""
    if names.FORMER_DEADLINE in job["metadata"].get("annotations", {}):
        return {}
    former = {names.FORMER_DEADLINE: str(job["spec"].get("activeDeadlineSeconds", "none"))}
    return {"metadata": {"annotations": former}, "spec": {"activeDeadlineSeconds": 1}}


async def _end(draft: Draft, job: Json) -> None:
    agent = draft.reverser.actor
    ended = await _patch_job(agent, job, patch) if (patch := _ending(job)) else None
    if ended:
        draft.world.runs.observe(ended)
    if ended and draft.workload and job["metadata"]["uid"] == draft.workload.uid:  # a deploy may apply it again
        with suppress(NotFound):
            await disown(agent, ended, job)


async def _patch_job(agent: Client, job: Json, patch: Json) -> Json | None:
    metadata = job["metadata"]
    patch["metadata"]["uid"] = metadata["uid"]
    with suppress(NotFound):
        return await agent.patch(JOBS, metadata["namespace"], metadata["name"], patch, how="strategic-merge")
    return None
