"""Makes and takes back the changes of an artifact. Each write is locked to the version that was just judged."""

import asyncio
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

from understudy.api.base import Json
from understudy.api.operation import Reason
from understudy.kube.client import Client
from understudy.kube.resources import BY_KIND, CONFIG_MAPS, JOBS
from understudy.operations import snapshot
from understudy.operations.artifact import Artifact, Change, Standing, edited, undoing
from understudy.operations.ownership import Mark, disown
from understudy.workloads import fields
from understudy.workloads.fields import Edit


class Obstacle(Exception):
    """Trying again would not help. The message is fit to show."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def locked_patch(live: Json, edits: Sequence[Edit]) -> list[Json]:
    """A JSON patch that makes the edits, unless the object has changed in any way since it was read."""
    wanted = edited(live, edits)
    patch = [{"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]}]
    for root in dict.fromkeys(tuple(edit.path[: 2 if edit.path[0] == "metadata" else 1]) for edit in edits):
        value, path = fields.get(wanted, root), "/" + "/".join(root)
        if value != fields.get(live, root):
            patch.append(
                {"op": "remove", "path": path} if value is None else {"op": "add", "path": path, "value": value}
            )
    return patch


@dataclass(frozen=True)
class Reverser:
    reader: Client
    actor: Client
    namespace: str
    is_agent: bool = False

    async def read(self, changes: Sequence[Change]) -> list[tuple[Change, Json | None]]:
        found = await asyncio.gather(*(self.reader.get(each.resource, self.namespace, each.name) for each in changes))
        return list(zip(changes, found, strict=True))

    async def check(self, artifact: Artifact) -> None:
        """Before the first write: every object is as planned for, and none of several will be refused."""
        trial = replace(self, actor=self.actor.dry_run())
        for change, live in await self.read([*artifact.changes, *artifact.run_only]):
            if change.uid and (live is None or live["metadata"]["uid"] != change.uid):
                raise Obstacle(Reason.STALE, f"the plan is stale: {change.target} {Standing.GONE.value}")
            # Even the same change is somebody else's, which a revert must not take back.
            if change.standing(live) is not Standing.BEFORE:
                raise Obstacle(Reason.STALE, f"the plan is stale: {change.account(live)}")
            if len(artifact.changes) > 1 and change in artifact.changes:
                await trial.make(change, live, None)

    async def apply(self, artifact: Artifact, anchor: Json | None) -> None:
        """Harmless to repeat. `anchor` becomes the owner of what is created."""
        for change in artifact.in_order:
            live = await self.reader.get(change.resource, self.namespace, change.name)
            if change.deleted and live and live["metadata"]["uid"] != change.uid:
                continue  # its successor is not what was asked for
            standing = change.standing(live)
            if standing is Standing.BEFORE:
                await self.make(change, live, anchor, _mark(change, artifact))
            elif standing is not Standing.AFTER:
                raise Obstacle(Reason.STALE, f"the plan is stale: {change.account(live)}")
            elif live and not change.deleted:  # a crash came between the change and this
                await self._disown(live, mark=_mark(change, artifact))

    async def make(
        self, change: Change, live: Json | None, anchor: Json | None, mark: Mark | None = None
    ) -> Json | None:
        """Returns the object as it then is."""
        if live is None:
            metadata = {"namespace": self.namespace, "name": change.name, "ownerReferences": [anchor] if anchor else []}
            manifest = CONFIG_MAPS.manifest(metadata | (change.tags or {}), **(change.created or {}))
            return await self._disown(await self.actor.create(CONFIG_MAPS, manifest))
        if change.deleted:
            same = {key: live["metadata"][key] for key in ("uid", "resourceVersion")}
            await self.actor.delete(change.resource, self.namespace, change.name, same)
            return None
        hold = [edit for edit in change.hold if fields.get(live, edit.path) == edit.before]
        return await self._patch(change, live, [*change.edits, *hold], mark)

    async def restore(self, artifact: Artifact, *, must_exist: bool) -> list[Change]:
        """All or nothing: if any object was edited since, none is touched. Returns those that a deploy has kept."""
        found = await self.read(artifact.in_order)
        kept = [change for change, live in found if change.was_deployed(live, artifact.action)]
        in_the_way = (Standing.EDITED, Standing.GONE) if must_exist else (Standing.EDITED,)
        accounts = [change.account(live) for change, live in found if change.standing(live) in in_the_way]
        accounts += [f"{change.target} was deployed with the same values" for change in kept if must_exist]
        if accounts:
            raise Obstacle(Reason.EDITED_SINCE, f"undo would overwrite a later change: {'; '.join(accounts)}")
        found = [(change, live) for change, live in found if change not in kept]
        if len(found) > 1:
            trial = replace(self, actor=self.actor.dry_run())
            for change, live in found:
                await trial._take_back(change, live, rehearsing=True)
        for change, live in found:
            await self._take_back(change, live, mark=_mark(change, artifact, wanted=False))
        if kept:
            await self.release_holds(artifact)
        return kept

    async def put_back(self, artifact: Artifact) -> None:
        """After a failure half-way. Objects that were not reached may hold anything, and are left alone."""
        for change, live in await self.read(artifact.in_order):
            if change.standing(live) is Standing.AFTER or (live and snapshot.lacks_status(live)):
                await self._take_back(change, live)

    async def release_holds(self, artifact: Artifact) -> None:
        for change, live in await self.read([change for change in artifact.changes if change.hold]):
            if live and live["metadata"]["uid"] == change.uid:
                await self._patch(change, live, undoing(change.hold, live))

    async def _take_back(
        self, change: Change, live: Json | None, rehearsing: bool = False, mark: Mark | None = None
    ) -> None:
        """What was created goes with its anchor, as the agent cannot delete."""
        if change.deleted:
            if change.standing(live) is Standing.AFTER:
                live = await self.actor.create(change.resource, await self._successor(change.deleted))
            live = live and await self._disown(live)
            if live and snapshot.lacks_status(live) and not rehearsing:
                patch = {"metadata": {"uid": live["metadata"]["uid"]}, "status": change.deleted["status"]}
                await self.actor.patch(JOBS, self.namespace, change.name, patch, subresource="status")
        elif live and live["metadata"]["uid"] == change.uid:
            await self._patch(change, live, undoing([*change.edits, *change.hold], live), mark)

    async def _successor(self, taken: Json) -> Json:
        """Without the owners that are gone, for which it would be collected at once."""
        manifest = deepcopy({key: value for key, value in taken.items() if key != "status"})
        owners = manifest["metadata"].pop("ownerReferences", [])
        manifest["metadata"]["ownerReferences"] = [owner for owner in owners if not await self._is_gone(owner)]
        return manifest

    async def _is_gone(self, owner: Json) -> bool:
        resource = BY_KIND.get(owner["kind"])
        if resource is None or resource.api_version != owner["apiVersion"]:
            return False
        live = await self.reader.get(resource, self.namespace, owner["name"])
        return live is None or live["metadata"]["uid"] != owner["uid"]

    async def _patch(self, change: Change, live: Json, edits: Sequence[Edit], mark: Mark | None = None) -> Json:
        if not edits:
            return await self._disown(live, mark=mark)
        patched = await self.actor.patch(
            change.resource, self.namespace, change.name, locked_patch(live, edits), how="json"
        )
        return await self._disown(patched, live, mark)

    async def _disown(self, live: Json, before: Json | None = None, mark: Mark | None = None) -> Json:
        return live if self.actor.is_dry_run else await disown(self.actor, live, before, adopt=self.is_agent, mark=mark)


def _mark(change: Change, artifact: Artifact, *, wanted: bool = True) -> Mark | None:
    return Mark(change.applier, artifact.action, wanted) if change.applier else None
