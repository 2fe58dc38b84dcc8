"""`understudy drain`, the chart's pre-delete hook: nothing may be left that only the operator could finish."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta

import click

from understudy.api import names
from understudy.api.operation import Reason, ReversibleOperation
from understudy.api.settings import Settings
from understudy.api.terms import OperationPhase
from understudy.cli.errors import Failure
from understudy.cli.safe_text import visible
from understudy.kube.client import Client
from understudy.kube.connection import Connection
from understudy.kube.errors import ApiError, NotFound, Refused
from understudy.kube.informer import Informer
from understudy.kube.lease import DURATION, Lease
from understudy.kube.resources import CONTROLLER_REVISIONS, CRON_JOBS, JOBS, LEASES, NAMESPACES, OPERATIONS, PODS
from understudy.operations import draining
from understudy.operations.admission import Admission
from understudy.operations.controller import Controller
from understudy.operations.draft import Draft, is_in_flight, is_unstarted
from understudy.operations.real_run import release
from understudy.operations.reverser import Obstacle
from understudy.operations.rights import as_agent
from understudy.recovery.scratch import Scratch
from understudy.workloads.metadata import moment
from understudy.workloads.world import World

_TIME_TO_SETTLE = 90  # seconds
_TIME_TO_UNINSTALL = timedelta(seconds=20)


@click.command()
@click.option("--wait", default=120, show_default=True, help="Seconds for changes in flight to be verified.")
def drain(wait: int) -> None:
    """Prepare for an uninstall: stop new changes, revert those that stay unverified, and clear up.

    It runs as the operator's ServiceAccount, with the operator's settings.
    """
    try:
        asyncio.run(_drain(Settings(), wait))
    except (ApiError, TimeoutError) as error:
        hint = "Run it again; `helm uninstall --no-hooks` skips it, and leaves unverified changes in place."
        raise Failure(f"the drain did not finish: {str(error) or 'it ran out of time'}", hint) from None


async def _drain(settings: Settings, wait: int) -> None:
    connection = Connection()
    await connection.open()
    try:
        client = Client(connection)
        world = World(client, settings, await client.whoami())
        with suppress(NotFound):  # no Lease, no operator
            await draining.announce(world, world.now() + timedelta(seconds=wait + _TIME_TO_SETTLE))
            await _await_verification(world, wait)
        async with asyncio.timeout(_TIME_TO_SETTLE):
            await _take_over(world)
    finally:
        await connection.close()


async def _await_verification(world: World, seconds: int) -> None:
    give_up_at = time.monotonic() + seconds
    while time.monotonic() < give_up_at and await _is_operator_alive(world):
        await _read_operations(world)
        if not any(map(is_in_flight, world.operations)):
            return
        await asyncio.sleep(1)


async def _take_over(world: World) -> None:
    """The Lease is not released afterwards: until it lapses, the operator stays idle for its removal."""
    settings = world.settings
    lease = Lease(world.client, settings.namespace, settings.lease_name)
    await lease.seize(await _is_operator_alive(world))
    world.client.connection.before_write = lease.require
    keeping = asyncio.create_task(lease.keep())
    try:
        await _settle_operations(world)
        await _release_runs(world)
        await Informer(world.client, NAMESPACES, None, [world.policies.namespaces], metadata_only=True).relist()
        await Scratch(world).clear_all()
        await draining.announce(world, world.now() + _TIME_TO_UNINSTALL)
    finally:
        keeping.cancel()
    click.echo("Drained: no change is in flight, and scratch is empty.")


async def _settle_operations(world: World) -> None:
    await _read_operations(world)
    controller, cause = Controller(world, Admission(world)), Obstacle(Reason.DRAINED, "Understudy is being removed")
    for namespace in {operation.namespace for operation in world.operations if _is_unsettled(operation)}:
        into = [world.store.cache]
        await Informer(
            world.client, CONTROLLER_REVISIONS, namespace, into, labels=names.RECORD, metadata_only=True
        ).relist()
        await _read_runs(world, namespace)
    for operation in filter(_is_unsettled, world.operations):
        draft = Draft(world, operation)
        with suppress(NotFound):
            await controller.advance(draft, cause)
        alarm = "WARNING: " if draft.status.phase is OperationPhase.RESTORE_FAILED else ""
        click.echo(
            visible(f"{alarm}{operation.namespace}/{operation.name}: {draft.status.phase}: {draft.status.message}")
        )
    if waiting := next((each for each in world.operations if each.status.phase is OperationPhase.RESTORING), None):
        why = f"{waiting.namespace}/{waiting.name}: {waiting.status.steps[-1].detail}"
        raise Failure(f"the drain did not finish: {why}", "Run it again once that Job has ended, or delete the Job.")


async def _read_runs(world: World, namespace: str) -> None:
    """A revert waits for a run that is at work."""
    workloads = world.workloads.caches
    await Informer(world.client, CRON_JOBS, namespace, [workloads[CRON_JOBS.kind]]).relist()
    await Informer(world.client, JOBS, namespace, [workloads[JOBS.kind], world.runs]).relist()
    await Informer(world.client, PODS, namespace, [world.pods]).relist()


async def _release_runs(world: World) -> None:
    """Those whose operation was removed by force."""
    for namespace in _namespaces(world):
        for job in await world.client.items(JOBS, namespace, labels=names.OPERATION, metadata_only=True):
            metadata = job["metadata"]
            if names.FINALIZER in metadata.get("finalizers", ()) and world.settings.watches(metadata["namespace"]):
                try:
                    await release(as_agent(world, metadata["labels"].get(names.INCIDENT, "unknown")), job)
                except Refused:
                    click.echo(f"WARNING: remove {names.FINALIZER} from job {metadata['namespace']}/{metadata['name']}")


async def _read_operations(world: World) -> None:
    for namespace in _namespaces(world):
        informer = Informer(world.client, OPERATIONS, namespace, [world.operations])
        informer.wanted = lambda manifest: world.settings.watches(manifest["metadata"]["namespace"])
        with suppress(NotFound):  # the CRD is gone, and with it every operation
            await informer.relist()


async def _is_operator_alive(world: World) -> bool:
    lease = await world.client.get(LEASES, world.settings.namespace, world.settings.lease_name)
    renewed_at = moment(lease["spec"].get("renewTime")) if lease else None
    return renewed_at is not None and (world.now() - renewed_at).total_seconds() < DURATION


def _namespaces(world: World) -> list[str | None]:
    return [*world.settings.watch_namespaces] or [None]


def _is_unsettled(operation: ReversibleOperation) -> bool:
    return is_unstarted(operation) or is_in_flight(operation) or names.FINALIZER in operation.metadata.finalizers
