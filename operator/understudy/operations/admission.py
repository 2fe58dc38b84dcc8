"""Proof that the chart's admission policies are in force, and were when a request was made.

A request is only a username in an annotation, and is worth nothing if it was written while they were not. Any
removal or edit of a policy or a binding changes their *epoch*, however short it was and whoever was watching. The
stored epoch is renewed only after every pending request has been marked as unverified, on its own object.
"""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress

from understudy.api import names
from understudy.api.base import CustomResource
from understudy.kube.errors import ApiError
from understudy.kube.resources import CONFIG_MAPS, OPERATIONS, POLICIES, Key, Resource
from understudy.operations.admission_policies import lack_of_force, list_installed, next_change
from understudy.operations.unverified import UNVERIFIED, UNVERIFIED_ORIGIN, mark_pending
from understudy.workloads.world import World, subject_of

log = logging.getLogger(__name__)

_REMOVED = "removed"
_FRESH_SECONDS = 1.0
_RELOAD_SECONDS = 1.5  # the API server compiles changed policies once a second
# A request made between enforcement and the next proof is voided, so the first tries follow each other closely.
_QUICK_TRIES, _QUICK_PAUSE, _SLOW_PAUSE = 100, 0.03, 5.0


class Admission:
    def __init__(self, world: World) -> None:
        self.in_force = False  # as last proved
        self.problem = "the admission policies have not been checked yet"  # why not, for people
        self._world = world
        self._proving = asyncio.Lock()
        self._proof_began = float("-inf")
        self._epoch: str | None = None  # the one known to be stored
        self._lapsed: str | None = None  # the epoch that was last seen not to be enforced, or _REMOVED

    async def confirm(self) -> bool:
        """Whether a change may start."""
        return await self._proved_since(time.monotonic() - (_FRESH_SECONDS if self.in_force else 0))

    async def vouches_for(self, resource: CustomResource, verb: str) -> bool:
        """Whether the name on a request is its author's. The verb `create` asks that of a new operation or drill."""
        if not await self._proved_since(time.monotonic()):
            return False
        # Marks may be newer than the caller's copy.
        kind = Resource(names.API_VERSION, resource.KIND, resource.PLURAL)
        live = await self._world.client.get(kind, resource.namespace, resource.name)
        if live is None or live["metadata"]["uid"] != resource.uid:
            return False
        if verb == "create":
            return UNVERIFIED_ORIGIN not in live["metadata"].get("labels", {})
        key = names.request_key(verb)
        author = live["metadata"].get("annotations", {}).get(key)
        return (
            author is not None and author == resource.metadata.annotations.get(key) and not author.endswith(UNVERIFIED)
        )

    async def run(self) -> None:
        """Prove anew whenever the policies change. While they are in force and do not, it only reads."""
        tries: Counter[str] = Counter()
        while True:
            try:
                installed = await list_installed(self._world.client)
                if not (self.in_force and installed.epoch == self._epoch):
                    await self._proved_since(time.monotonic())
                tries[installed.epoch] += 1
                if self.in_force or installed.missing:
                    await next_change(self._world.client, installed)
                elif tries[installed.epoch] <= _QUICK_TRIES:
                    await asyncio.sleep(_QUICK_PAUSE)
                else:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(next_change(self._world.client, installed), _SLOW_PAUSE)
            except ApiError as error:
                log.warning("Cannot check the admission policies: %s", error)
                await asyncio.sleep(_SLOW_PAUSE)

    async def _proved_since(self, moment: float) -> bool:
        async with self._proving:
            if self._proof_began < moment:
                began = time.monotonic()
                with self._world.client.connection.right_of_way.ignored():
                    self._conclude(await self._prove())
                self._proof_began = began
            return self.in_force

    async def _prove(self) -> str:
        """What is wrong, if anything."""
        client, settings = self._world.client, self._world.settings
        installed, problem = await asyncio.gather(list_installed(self._world.client), lack_of_force(self._world))
        if installed.missing:
            self._lapsed = _REMOVED
            return f"{', '.join(sorted(installed.missing))} missing: apply the chart again"
        if installed.epoch != self._epoch:
            problem = await lack_of_force(self._world)  # the first may have met the policies from before the change
        if problem:
            self._lapsed = installed.epoch
            return problem
        if installed.epoch != self._epoch:
            metadata = {"namespace": settings.namespace, "name": f"{settings.lease_name}-admission"}
            record = CONFIG_MAPS.manifest(metadata, data={"epoch": installed.epoch})
            stored = await client.get(CONFIG_MAPS, settings.namespace, metadata["name"])
            if stored is None or stored.get("data") != record["data"]:
                if stored and installed.were_edited and self._lapsed not in (_REMOVED, installed.epoch):
                    await asyncio.sleep(_RELOAD_SECONDS)  # the denials may have come from the text before the edit
                    if problem := await lack_of_force(self._world):
                        return problem
                await mark_pending(self._world, installed)
                await (client.replace if stored else client.create)(CONFIG_MAPS, record)
        self._epoch, self._lapsed = installed.epoch, None
        return ""

    def _conclude(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.warning("No request is honoured and no change starts: %s", problem)
        changed = self.in_force == bool(problem)
        self.in_force, self.problem = not problem, problem
        if changed:
            log.info("The admission policies are %s", "in force" if self.in_force else "not in force")
            self._wake_what_waits()

    def _wake_what_waits(self) -> None:
        world = self._world
        for operation in world.operations:
            world.queue.add(Key(OPERATIONS.kind, operation.namespace, operation.name))
        for policy in world.policies.cache:
            world.queue.add(Key(POLICIES.kind, policy.namespace, policy.name))
        for incident in world.incidents:
            if incident.is_open:
                world.queue.add(subject_of(incident))
