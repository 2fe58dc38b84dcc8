"""Durable state, as ControllerRevisions: the `edit` role cannot write them, and they go when their owner goes.

A *record* is immutable and named by its content. A *note* is an owner's one small mutable text, kept in an
annotation so that the metadata-only watch delivers it. A workload's history has no owner, since a deploy may delete
the workload and create it again. `expire` removes it.
"""

import base64
import logging
import sys
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import orjson

from understudy.api import names
from understudy.api.base import Json, timestamp
from understudy.kube.cache import Cache
from understudy.kube.client import Client
from understudy.kube.errors import Conflict, NotFound
from understudy.kube.resources import CONTROLLER_REVISIONS, Handle, Key

log = logging.getLogger(__name__)

FORMAT = 1  # of the envelope, and of every kind of content in it
_NOTE = f"{names.GROUP}/ledger"
_PACK_ABOVE = 200_000  # the API server may escape one byte to six
_HISTORY_KEPT_FOR = timedelta(days=7)
_LARGEST_PACKED = 1_450_000  # etcd refuses an object over 1.5 MiB


class Unstorable(Exception):
    """A record is too large to store, or a stored one cannot be trusted."""


@dataclass(frozen=True, slots=True)
class Stored:
    namespace: str
    name: str
    uid: str
    version: int
    kind: str
    owner_uid: str | None
    note: str | None
    history_of: Key | None = None
    deleted_at: datetime | None = None  # when its workload was found to be gone


def read_stored(manifest: Json) -> Stored:
    metadata = manifest["metadata"]
    owners, annotations = metadata.get("ownerReferences"), metadata.get("annotations", {})
    owner_uid, history_of, deleted_at = owners[0]["uid"] if owners else None, None, annotations.get(names.DELETED_AT)
    if names.HISTORY_OF in annotations:
        kind, name, owner_uid = annotations[names.HISTORY_OF].split("/")
        history_of = Key(sys.intern(kind), sys.intern(metadata["namespace"]), sys.intern(name))
    return Stored(
        namespace=sys.intern(metadata["namespace"]),
        name=metadata["name"],
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        kind=sys.intern(metadata["labels"][names.RECORD]),
        owner_uid=owner_uid and sys.intern(owner_uid),
        note=annotations.get(_NOTE),
        history_of=history_of,
        deleted_at=datetime.fromisoformat(deleted_at) if deleted_at else None,
    )


def content_digest(content: Json) -> str:
    return names.digest(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))


def record_name(owner_uid: str, kind: str, digest: str) -> str:
    return f"understudy-{kind}-{names.digest(owner_uid)[:8]}-{digest[:20]}"


def pack(content: Json) -> Json:
    text = orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    if len(text) <= _PACK_ABOVE:
        # As text: the API server would drop the nulls of an object, and respell its numbers.
        return {"format": FORMAT, "json": text.decode()}
    packed = base64.b64encode(zlib.compress(text, 1))
    if len(packed) > _LARGEST_PACKED:
        raise Unstorable("the record is larger than the 1.4 MB that Kubernetes can store")
    return {"format": FORMAT, "zlib": packed.decode()}


def unpack(manifest: Json) -> Json:
    name, data = manifest["metadata"]["name"], manifest.get("data") or {}
    if data.get("format") != FORMAT:
        raise Unstorable(f"{name} has a format that this release does not know")
    try:
        text = data["json"].encode() if "json" in data else zlib.decompress(base64.b64decode(data["zlib"]))
    except (KeyError, AttributeError, TypeError, ValueError, zlib.error):
        raise Unstorable(f"{name} is damaged") from None
    if not name.endswith(names.digest(text)[:20]):
        raise Unstorable(f"{name} does not match its digest")
    content: Json = orjson.loads(text)
    return content


class Store:
    def __init__(self, client: Client) -> None:
        self.cache = Cache(read_stored, lambda stored: [stored.history_of or stored.owner_uid])
        self._client = client

    async def put(self, owner: Handle, kind: str, content: Json) -> str:
        """Store a record unless it is there, and return its name."""
        name = record_name(str(owner.key) if owner.by_name else owner.uid, kind, content_digest(content))
        if not self.cache.get(owner.namespace, name):
            manifest = _manifest(owner, kind, name, pack(content))
            self.cache.observe(await self._client.create_or_get(CONTROLLER_REVISIONS, manifest))
        return name

    async def get(self, namespace: str, name: str, *, strict: bool = False) -> Json | None:
        """A record that cannot be trusted is as good as gone, unless `strict` has it raise Unstorable."""
        manifest = await self._client.get(CONTROLLER_REVISIONS, namespace, name)
        try:
            return unpack(manifest) if manifest else None
        except Unstorable as error:
            if strict:
                raise
            log.warning("Ignoring a record in %s: %s", namespace, error)
            return None

    async def prune(self, owner: Handle, kinds: Collection[str], keep: Collection[str | None] = ()) -> None:
        for stored in (*self.cache.find(owner.uid), *(self.cache.find(owner.key) if owner.by_name else ())):
            if stored.kind in kinds and stored.name not in keep:
                await self._delete(stored)

    async def expire(self, workload: Key, live_uid: str | None, now: datetime) -> datetime | None:
        """Remove the history of a deleted workload once no successor has taken it over. Returns when to look again."""
        notes = self._notes_of(workload)
        if live_uid and (not notes or any(each.owner_uid == live_uid for each in notes)):
            return None
        if notes and notes[-1].deleted_at is None:
            patch = {"metadata": {"annotations": {names.DELETED_AT: timestamp(now)}}}
            with suppress(NotFound):
                self.cache.observe(
                    await self._client.patch(CONTROLLER_REVISIONS, workload.namespace, notes[-1].name, patch)
                )
        if notes and now < (due := (notes[-1].deleted_at or now) + _HISTORY_KEPT_FOR):
            return due
        for stored in list(self.cache.find(workload)):
            await self._delete(stored)
        return None

    async def _delete(self, stored: Stored) -> None:
        # No precondition: a record of this name has this content, whichever UID it has.
        await self._client.delete(CONTROLLER_REVISIONS, stored.namespace, stored.name)
        self.cache.forget(stored.namespace, stored.name, stored.uid)

    def _notes_of(self, workload: Key) -> list[Stored]:
        return sorted((each for each in self.cache.find(workload) if each.note), key=lambda each: each.version)

    def inherited_note(self, owner: Handle) -> str | None:
        """That of an earlier workload of the same name."""
        notes = self._notes_of(owner.key) if owner.by_name else []
        return notes[-1].note if notes else None

    def note(self, owner: Handle) -> str | None:
        stored = self.cache.get(owner.namespace, note_name(owner))
        return stored.note if stored else None

    async def write_note(self, owner: Handle, note: str) -> None:
        """Raises Conflict if the note changed since the cache saw it."""
        try:
            await self._write_note(owner, note)
        except Conflict:  # the next try should not have to wait for a watch that lags
            if live := await self._client.get(CONTROLLER_REVISIONS, owner.namespace, note_name(owner)):
                self.cache.observe(live)
            raise

    async def _write_note(self, owner: Handle, note: str) -> None:
        stored = self.cache.get(owner.namespace, note_name(owner))
        if stored is None:
            # Empty, since a patch respells the data, which the API server then refuses as a change to it.
            manifest = _manifest(owner, "ledger", note_name(owner), {})
            manifest["metadata"].setdefault("annotations", {})[_NOTE] = note
            self.cache.observe(await self._client.create(CONTROLLER_REVISIONS, manifest))
        elif stored.note != note:
            metadata = _ownership(owner)  # the first release's ledgers have an owner
            metadata.setdefault("annotations", {})[_NOTE] = note
            patch = {"metadata": metadata | {"resourceVersion": str(stored.version)}}
            try:
                self.cache.observe(await self._client.patch(CONTROLLER_REVISIONS, owner.namespace, stored.name, patch))
            except NotFound:
                self.cache.forget(stored.namespace, stored.name, stored.uid)
                raise


def note_name(owner: Handle) -> str:
    return f"understudy-ledger-{owner.uid}"


def _manifest(owner: Handle, kind: str, name: str, data: Json) -> Json:
    metadata = {"namespace": owner.namespace, "name": name, "labels": {names.RECORD: kind}, **_ownership(owner)}
    return CONTROLLER_REVISIONS.manifest(metadata, revision=1, data=data)


def _ownership(owner: Handle) -> Json:
    if not owner.by_name:
        return {"ownerReferences": [owner.reference]}
    return {
        "ownerReferences": None,
        "annotations": {names.HISTORY_OF: f"{owner.resource.kind}/{owner.name}/{owner.uid}"},
    }
