"""A replica from its start to its stop. Every one watches; the one that holds the Lease also acts."""

import asyncio
import logging
import signal
from contextlib import suppress

from understudy.api import names
from understudy.api.settings import Settings
from understudy.kube.client import Client
from understudy.kube.connection import Connection
from understudy.kube.lease import Lease
from understudy.kube.waiting import first_to_end, patiently
from understudy.notify.metrics import Metrics
from understudy.runtime.leader import lead
from understudy.runtime.probes import Probes
from understudy.runtime.watches import Watches
from understudy.workloads.world import World

log = logging.getLogger(__name__)
_TIME_TO_FINISH = 0.5  # seconds at a stop, for the reconciles that are running
_TIME_FOR_EVENTS = _TIME_FOR_ANSWERS = 5


async def operate(settings: Settings) -> bool:
    """Run until a signal, and return True; or until another replica has taken the lease, and return False."""
    stop, probes, connection = asyncio.Event(), Probes(), Connection(settings.watch_seconds)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await connection.open()
    try:
        async with probes.serving(settings):
            identity = await first_to_end(_own_identity(Client(connection), settings), stop.wait())
            if not stop.is_set():
                client, username = identity
                await _replicate(World(client, settings, username), probes, stop)
    finally:
        await connection.close()
    return stop.is_set()


async def _replicate(world: World, probes: Probes, stop: asyncio.Event) -> None:
    settings, connection = world.settings, world.client.connection
    lease = Lease(world.client, settings.namespace, settings.lease_name, settings.lease_seconds)
    connection.before_write = lease.require
    probes.watches = watches = Watches(world)
    probes.metrics = metrics = Metrics(world, lambda: lease.is_held)
    metrics.gauge("understudy_tasks", "Tasks on the event loop", lambda: len(asyncio.all_tasks()))

    async def take_part() -> None:
        await patiently(lease.look)  # before any list, to know afterwards whether another has written since
        await first_to_end(watches.run(), lead(world, watches, lease, metrics))

    is_quiet = False

    async def wind_down() -> None:
        nonlocal is_quiet
        await stop.wait()
        is_quiet = await _finish_work(world, lease)

    await first_to_end(take_part(), wind_down())
    if is_quiet:  # otherwise the next leader must wait, as after a kill, for what may still land
        await lease.release()
    if stop.is_set() and world.events.are_pending:
        await _post_last_events(world)


async def _post_last_events(world: World) -> None:
    """Events change nothing, so they need not hold up the hand-over. They go on a connection that needs no lease."""
    connection = Connection()
    await connection.open()
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(world.events.flush(Client(connection)), _TIME_FOR_EVENTS)
    finally:
        await connection.close()


async def _finish_work(world: World, lease: Lease) -> bool:
    """Whether every write has had its answer. What is cut short is taken up by the next leader."""
    with suppress(TimeoutError):
        await asyncio.wait_for(world.queue.close(), _TIME_TO_FINISH)
    lease.resign()
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIME_FOR_ANSWERS):
            while world.client.connection.unanswered_writes:
                await asyncio.sleep(0.01)
    return not world.client.connection.unanswered_writes


async def _own_identity(client: Client, settings: Settings) -> tuple[Client, str]:
    """Admission lets only the ServiceAccount write a status, so on a person's kubeconfig it is impersonated."""
    account = f"system:serviceaccount:{settings.namespace}:{names.OPERATOR}"
    caller = await patiently(client.whoami)
    if caller != account:
        log.info("Running as %s, impersonated by %s", account, caller)
        client = client.impersonating(account)
        await client.whoami()
    return client, account
