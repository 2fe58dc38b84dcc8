"""Starting, following and ending the run that checks the agent's change."""

from contextlib import suppress
from datetime import datetime

from understudy.api import names
from understudy.api.base import Json, timestamp
from understudy.api.operation import Plan, RealRun, Reason
from understudy.api.policy import Detect
from understudy.kube.client import Client
from understudy.kube.errors import NotFound
from understudy.kube.queue import earliest
from understudy.kube.resources import CONFIG_MAPS, CRON_JOBS, JOBS
from understudy.operations import records, run_timing, snapshot
from understudy.operations.artifact import Artifact, Standing
from understudy.operations.draft import Draft
from understudy.operations.reverser import Obstacle, Reverser
from understudy.operations.run_manifest import RunOrder
from understudy.workloads.ledger import read_ledger
from understudy.workloads.runs import Outcome, Run, read_run
from understudy.workloads.workload import Workload


async def create(reverser: Reverser, order: RunOrder, anchor: Json | None) -> Json:
    """Harmless to repeat, since every name derives from the action."""
    workload = order.workload
    live = await reverser.reader.get(workload.adapter.resource, workload.namespace, workload.name)
    if live is None or live["metadata"]["uid"] != workload.uid:
        raise Obstacle(Reason.WORKLOAD_GONE, f"{workload.target} was deleted")
    found = await reverser.read([change for change in order.artifact.run_only if change.kind == CONFIG_MAPS.kind])
    try:
        copies, job = order.copies({change.name: original for change, original in found}, anchor), order.job(live)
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
        await _require_present(draft, status.run, workload)
        return None
    if status.run and (job := await _own_job(draft)):  # created just before a crash
        await _started(draft, plan, workload, job)
        return None
    runs = draft.world.runs_of(workload)
    if status.run and any(run.operation == draft.stored.name for run in runs):
        raise _missing(status.run)
    if not plan.hand_over and (scheduled := run_timing.scheduled_since(runs, status.executed_at or draft.now)):
        _record_start(draft, plan, scheduled)
        return None
    if not draft.world.settings.operations_enabled:
        draft.note(Reason.OPERATIONS_DISABLED, "no run starts while the chart has operations.enabled=false")
        return None
    if workload.suspended:
        draft.note(Reason.SUSPENDED, f"the real run waits until {workload.target} is resumed")
        return None
    if active := [run for run in runs if run.is_active and not run.deleting]:
        return await _clear_the_way(draft, plan, workload, active)
    if workload.cron:
        usual = read_ledger(draft.world.store, workload).usual_duration
        if tick := run_timing.crossed_tick(workload.cron, usual, draft.now, has_the_fix=not plan.hand_over):
            return _await_tick(draft, plan, tick)
    await _start(draft, plan, workload)
    return None


async def dismiss(draft: Draft, *, end: bool) -> None:
    """Let the run's Job be deleted, and with `end` stop it if it is still going."""
    run = draft.status.run
    job = await draft.world.client.get(JOBS, draft.stored.namespace, run.name) if run else None
    if run is None or job is None or not (job["metadata"]["uid"] == run.uid or _is_own(draft, job)):
        return
    await release(draft.reverser.actor, job, end=end and not snapshot.has_ended(job))


async def release(agent: Client, job: Json, *, end: bool = False) -> None:
    patch = _ending(job) if end else {}
    if names.FINALIZER in job["metadata"].get("finalizers", ()):
        patch.setdefault("metadata", {})["$deleteFromPrimitiveList/finalizers"] = [names.FINALIZER]
    if patch:
        await _patch_job(agent, job, patch)


async def _start(draft: Draft, plan: Plan, workload: Workload) -> None:
    artifact = await draft.artifact()
    await _require_in_place(draft, artifact)
    order = RunOrder(draft.stored.name, plan.incident, workload, artifact, plan.scheduled_time, plan.run_timeout)
    draft.status.run = RealRun(name=order.name, state="Planned")
    await draft.commit()
    job = await create(draft.reverser, order, await records.anchor(draft.world, draft.stored, artifact))
    await _started(draft, plan, workload, job)


async def _require_in_place(draft: Draft, artifact: Artifact) -> None:
    for change, live in await draft.reverser.read(artifact.changes):
        if change.standing(live) is not Standing.AFTER:
            raise Obstacle(Reason.OVERWRITTEN, f"the fix was overwritten before its run: {change.account(live)}")


async def _started(draft: Draft, plan: Plan, workload: Workload, job: Json) -> None:
    draft.world.runs.observe(job)
    # Under Replace the next tick would delete a listed run, along with its evidence.
    if workload.cron and workload.cron.concurrency != "Replace" and not snapshot.has_ended(job):
        await _list_as_active(draft.reverser, workload, job["metadata"])
    _record_start(draft, plan, read_run(job))


def _record_start(draft: Draft, plan: Plan, run: Run) -> None:
    draft.status.run = RealRun(
        name=run.name, state="Started", uid=run.uid, started_at=run.created_at, adopted=run.by_cron
    )
    draft.status.deadline = run.created_at + plan.run_timeout
    draft.note(Reason.VERIFYING, f"{'the scheduled' if run.by_cron else 'the real'} run job/{run.name} checks it")


async def _list_as_active(reverser: Reverser, workload: Workload, job: Json) -> None:
    """Or `Forbid` would start the next tick's run beside it."""
    live = await reverser.reader.get(CRON_JOBS, workload.namespace, workload.name)
    active = live.get("status", {}).get("active", []) if live else []
    if live and all(entry.get("uid") != job["uid"] for entry in active):
        entry = JOBS.owner_reference(job["name"], job["uid"]) | {"namespace": workload.namespace}
        lock = {"resourceVersion": live["metadata"]["resourceVersion"]}
        patch = {"metadata": lock, "status": {"active": [*active, entry]}}
        await reverser.actor.patch(CRON_JOBS, workload.namespace, workload.name, patch, subresource="status")


def _await_tick(draft: Draft, plan: Plan, tick: datetime) -> datetime:
    if draft.status.reason != Reason.AWAITING_TICK:  # once, so that ticks that bring no run cannot defer the revert
        draft.status.deadline = max(draft.status.deadline or tick, tick + run_timing.TICK_MARGIN + plan.run_timeout)
    then = "it starts after that one" if plan.hand_over else "that one is the check"
    draft.note(Reason.AWAITING_TICK, f"a run now would cross the scheduled one at {timestamp(tick)}, so {then}")
    return tick + run_timing.TICK_MARGIN


async def _clear_the_way(draft: Draft, plan: Plan, workload: Workload, active: list[Run]) -> datetime | None:
    world, effective = draft.world, draft.world.policies.effective(workload)
    stuck_after = (effective.rules.detect if effective else Detect()).stuck_after
    if draft.status.executed_at and draft.status.deadline:  # a failing run's default retries alone take ten minutes
        draft.status.deadline = max(draft.status.deadline, draft.status.executed_at + 2 * plan.run_timeout)
    draft.note(Reason.RUN_ACTIVE, f"the real run waits for job/{active[0].name} to end")
    later = None
    for run in active:
        hopeless_from = run_timing.hopeless_from(run, world.pods_of(run), stuck_after)
        if hopeless_from is None or hopeless_from > draft.now:
            later = earliest(later, hopeless_from)
        elif (job := await world.client.get(JOBS, run.namespace, run.name)) and (patch := _ending(job)):
            await draft.commit()
            await _patch_job(draft.reverser.actor, job, patch)
            draft.status.record(draft.now, "RunEnded", f"ended job/{run.name}, which never started a container")
    return later


async def _require_present(draft: Draft, run: RealRun, workload: Workload) -> None:
    known = next((each for each in draft.world.runs_of(workload) if each.uid == run.uid), None)
    if known is None and (job := await draft.world.client.get(JOBS, workload.namespace, run.name)):
        known = read_run(job) if job["metadata"]["uid"] == run.uid else None
    if known is None or known.outcome is Outcome.CANCELLED or (known.deleting and known.is_active):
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


async def _patch_job(agent: Client, job: Json, patch: Json) -> None:
    metadata = job["metadata"]
    patch["metadata"]["uid"] = metadata["uid"]
    with suppress(NotFound):
        await agent.patch(JOBS, metadata["namespace"], metadata["name"], patch, how="strategic-merge")
