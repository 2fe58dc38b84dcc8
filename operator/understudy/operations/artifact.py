"""The undo record: each changed field before and after.

It alone says where an object stands. Equal to before means apply, equal to after means done, and anything else is
somebody's edit. So a stale plan, a crash half-way and an undo over a later edit are all one comparison.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from enum import Enum

import orjson

from understudy.api.base import Json, Model, Target
from understudy.kube.resources import BY_KIND, CONFIG_MAPS, Resource
from understudy.kube.store import content_digest
from understudy.operations import snapshot
from understudy.operations.ownership import Mark
from understudy.workloads import fields
from understudy.workloads.fields import Edit
from understudy.workloads.revisions import config_content

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Standing(Enum):
    BEFORE = "is as it was before"
    AFTER = "has the change already"
    PARTLY = "has a part of the change"
    EDITED = "was edited"
    GONE = "was deleted or replaced"


class Change(Model):
    """What happens to one object: it is edited, created or deleted."""

    kind: str
    name: str
    uid: str | None = None
    edits: list[Edit] = []
    hold: list[Edit] = []  # keeps Flux away; taken back when the time for undo ends
    created: Json | None = None  # a ConfigMap's content
    tags: Json | None = None  # its labels and annotations
    deleted: Json | None = None  # a snapshot
    applier: str | None = None  # the manager that deploys it by server-side apply
    undeclared: bool | None = None  # its last client-side apply had other values than the fix

    @property
    def resource(self) -> Resource:
        return BY_KIND[self.kind]

    @property
    def target(self) -> Target:
        return Target(kind=self.kind, name=self.name, uid=self.uid)

    def standing(self, live: Json | None) -> Standing:
        if self.created is not None:
            if live is None:
                return Standing.BEFORE
            return Standing.AFTER if config_content(live) == config_content(self.created) else Standing.EDITED
        if self.deleted is not None:
            if live is None or "deletionTimestamp" in live["metadata"]:
                return Standing.AFTER
            # Not by UID: one that undo brought back has another.
            return Standing.BEFORE if snapshot.describes(self.deleted, live) else Standing.EDITED
        if live is None or live["metadata"]["uid"] != self.uid:
            return Standing.GONE
        if self.foreign_fields(live):
            return Standing.EDITED
        done = [fields.get(live, edit.path) == edit.after for edit in self.edits]
        return Standing.AFTER if all(done) else Standing.PARTLY if any(done) else Standing.BEFORE

    def is_declared_in(self, live: Json) -> bool | None:
        """Whether the manifest of its last client-side apply has the change. None if there was no such apply."""
        try:
            manifest = orjson.loads(live["metadata"]["annotations"][_LAST_APPLIED])
        except (KeyError, ValueError):
            return None
        return all(fields.get(manifest, edit.path) == edit.after for edit in self.edits)

    def was_deployed(self, live: Json | None, action: str) -> bool:
        """The owner has since deployed the very values of the change, so they are no longer ours to take back."""
        if live is None or not self.edits or self.standing(live) is not Standing.AFTER:
            return False
        is_applied = self.applier is not None and Mark(self.applier, action).is_gone_from(live)
        return is_applied or bool(self.undeclared and self.is_declared_in(live))

    def foreign_fields(self, live: Json) -> list[str]:
        """The changed fields that now hold neither value, or whose list item is gone."""
        return [
            fields.show(edit.path)
            for edit in self.edits
            if fields.get(live, edit.path) not in (edit.before, edit.after) or not _has_place(live, edit.path)
        ]

    def account(self, live: Json | None) -> str:
        """Where it stands, for people. It names fields, never values."""
        standing = self.standing(live)
        where = self.foreign_fields(live) if live and standing is Standing.EDITED else []
        return f"{self.target} {standing.value}" + (f" at {', '.join(where[:3])}" if where else "")


class Artifact(Model):
    format: int = 1
    action: str  # tells it from another operation's record of the same change
    changes: list[Change] = []
    run_only: list[Change] = []  # made in the real run's Job and its private ConfigMaps, not in the live objects

    @property
    def digest(self) -> str:
        return content_digest(self.to_json())

    @property
    def in_order(self) -> list[Change]:
        """ConfigMaps go first in either direction, since a change to a workload can start pods that read them."""
        return sorted(self.changes, key=lambda change: change.kind != CONFIG_MAPS.kind)


def edited(manifest: Json, edits: Iterable[Edit]) -> Json:
    """A copy with the edits. Raises LookupError if one has no place."""
    manifest = deepcopy(manifest)
    for edit in edits:
        deepcopy(edit).apply_to(manifest)
    return manifest


def undoing(edits: Sequence[Edit], live: Json) -> list[Edit]:
    """The edits that take back those of `edits` that are still in the object."""
    return [edit.reversed() for edit in reversed(edits) if fields.get(live, edit.path) == edit.after]


def differences(before: Json, after: Json) -> list[Edit]:
    """The edits between two versions of an object, apart from the API server's own bookkeeping."""
    kind, name = before["kind"], before["metadata"]["name"]
    return list(fields.diff(kind, name, snapshot.authored(before), snapshot.authored(after)))


def _has_place(live: Json, path: Sequence[str]) -> bool:
    return all(fields.get(live, path[: at + 1]) is not None for at, part in enumerate(path[:-1]) if part[:1] == "[")
