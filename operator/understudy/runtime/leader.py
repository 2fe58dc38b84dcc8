"""What the replica that holds the Lease does: it puts the stages of the loop together, and works off the queue."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

from understudy.api.incident import Finding
from understudy.diagnose.checks import findings
from understudy.diagnose.doctor import Doctor
from understudy.incidents.desk import Desk
from understudy.kube.lease import Lease
from understudy.kube.queue import Reconcile
from understudy.kube.resources import OPERATIONS, POLICIES, WINDOWS, Key
from understudy.kube.waiting import first_to_end, patiently
from understudy.notify.courier import Courier
from understudy.notify.metrics import Metrics
from understudy.operations.admission import Admission
from understudy.operations.controller import Controller
from understudy.recovery.agent import Agent
from understudy.recovery.isolation import CANARY
from understudy.runtime.policies import PolicyStatuses
from understudy.runtime.troubles import UNREADABLE, Troubles
from understudy.runtime.wakeups import Wakeups
from understudy.runtime.watches import Watches
from understudy.runtime.windows import reconcile_window
from understudy.workloads.world import World

log = logging.getLogger(__name__)
_WORKERS = 32
_TIME_FOR_PROOF = 5  # seconds


async def lead(world: World, watches: Watches, lease: Lease, metrics: Metrics) -> None:
    """Returns once another process has had the lease."""
    await watches.synced()
    gc.freeze()  # what is loaded by now lives long, and need not be walked by every collection
    gc.set_threshold(2000, 10, 100)  # with the lists done, many short pauses are better than a few long ones
    await lease.acquire()
    await first_to_end(lease.keep(), _act(world, watches, lease, metrics))


async def _act(world: World, watches: Watches, lease: Lease, metrics: Metrics) -> None:
    admission, courier, agent = Admission(world), Courier(world), Agent(world)
    doctor = Doctor(world, [partial(_admission_finding, admission), agent.isolation.finding], courier.announce)
    desk = Desk(world, admission, courier, doctor, agent)
    troubles, fit_to_act = Troubles(world, watches.caches), _fitness_to_act(watches, lease)
    by_kind: dict[str, Reconcile] = {
        OPERATIONS.kind: Controller(world, admission).reconcile,
        POLICIES.kind: PolicyStatuses(world, admission, desk.would_open).reconcile,
        WINDOWS.kind: partial(reconcile_window, world),
        CANARY: agent.isolation.reconcile,
        UNREADABLE: troubles.reconcile,
    }

    async def reconcile(key: Key) -> datetime | None:
        if key.kind != CANARY and not world.settings.watches(key.namespace):
            return None
        await fit_to_act()
        return await by_kind.get(key.kind, desk.reconcile)(key)

    turns = desk.dispatch.turns
    metrics.gauge(
        "understudy_admission_in_force", "1 while the admission policies are proved", lambda: admission.in_force
    )
    metrics.gauge(
        "understudy_incidents_refused", "Workloads past the limit of open incidents", lambda: len(desk.intake.refused)
    )
    metrics.gauge("understudy_recoveries_running", "Recoveries that use a turn", lambda: len(turns.running))
    metrics.gauge("understudy_recoveries_waiting", "Recoveries that wait for a turn", lambda: len(turns.waiting))
    metrics.gauge("understudy_reconciles_stuck", "Keys whose reconcile keeps failing", lambda: world.queue.stuck)
    metrics.gauge("understudy_objects_unreadable", "Objects that cannot be read", lambda: troubles.unreadable)

    catching_up = [patiently(partial(watches.catch_up, thoroughly=False))] if lease.is_inherited else []
    await asyncio.gather(_first_proof(admission), *catching_up)
    desk.take_over()
    troubles.start()
    Wakeups(world, agent.scratch).start()
    background = (world.events.run(), admission.run(), courier.run(), doctor.run(), agent.scratch.run())
    log.info("At work")
    await first_to_end(*background, world.queue.run(reconcile, _WORKERS))


def _fitness_to_act(watches: Watches, lease: Lease) -> Callable[[], Awaitable[None]]:
    """What a reconcile first waits for: the lease, and after a lapse caches that have caught up."""
    lock, lapses = asyncio.Lock(), lease.lapses

    async def wait() -> None:
        nonlocal lapses
        async with lock:
            while not lease.is_held:
                await asyncio.sleep(0.1)
            if lapses != lease.lapses:
                lapses = lease.lapses
                await patiently(partial(watches.catch_up, thoroughly=True))

    return wait


async def _first_proof(admission: Admission) -> None:
    """Without it nothing new starts. But a revert needs none, so it is not waited for long."""
    with suppress(TimeoutError):
        await asyncio.wait_for(patiently(admission.confirm), _TIME_FOR_PROOF)


async def _admission_finding(admission: Admission) -> Finding:
    if admission.in_force:
        return findings.ok("admission policies", "a forged request is denied")
    detail = "they are not in force, so no request is honoured and nothing is changed"
    return findings.error("admission policies", detail, "Install the chart again.")
