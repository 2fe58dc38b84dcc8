"""Durable state, as ControllerRevisions: the `edit` role cannot write them, and they go when their owner goes.

A *record* is immutable and named by its content. A *note* is an owner's one small mutable text, kept in an
annotation so that the metadata-only watch delivers it.
"""

import base64
import logging
import sys
import zlib
from collections.abc import Collection
from dataclasses import dataclass

import orjson

from understudy.api import names
from understudy.api.base import Json
from understudy.kube.cache import Cache
from understudy.kube.client import Client
from understudy.kube.errors import Conflict, NotFound
from understudy.kube.resources import CONTROLLER_REVISIONS, Handle

log = logging.getLogger(__name__)

FORMAT = 1  # of the envelope, and of every kind of content in it
_NOTE = f"{names.GROUP}/ledger"
_PACK_ABOVE = 200_000  # the API server may escape one byte to six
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


def read_stored(manifest: Json) -> Stored:
    metadata = manifest["metadata"]
    owners = metadata.get("ownerReferences")
    return Stored(
        namespace=sys.intern(metadata["namespace"]),
        name=metadata["name"],
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        kind=sys.intern(metadata["labels"][names.RECORD]),
        owner_uid=sys.intern(owners[0]["uid"]) if owners else None,
        note=metadata.get("annotations", {}).get(_NOTE),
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
        self.cache = Cache(read_stored, lambda stored: [stored.owner_uid])
        self._client = client

    async def put(self, owner: Handle, kind: str, content: Json) -> str:
        """Store a record unless it is there, and return its name."""
        name = record_name(owner.uid, kind, content_digest(content))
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
        for stored in self.cache.find(owner.uid):
            if stored.kind in kinds and stored.name not in keep:
                # No precondition: a record of this name has this content, whichever UID it has.
                await self._client.delete(CONTROLLER_REVISIONS, stored.namespace, stored.name)
                self.cache.forget(stored.namespace, stored.name, stored.uid)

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
            manifest["metadata"]["annotations"] = {_NOTE: note}
            self.cache.observe(await self._client.create(CONTROLLER_REVISIONS, manifest))
        elif stored.note != note:
            patch = {"metadata": {"resourceVersion": str(stored.version), "annotations": {_NOTE: note}}}
            try:
                self.cache.observe(await self._client.patch(CONTROLLER_REVISIONS, owner.namespace, stored.name, patch))
            except NotFound:
                self.cache.forget(stored.namespace, stored.name, stored.uid)
                raise


def note_name(owner: Handle) -> str:
    return f"understudy-ledger-{owner.uid}"


def _manifest(owner: Handle, kind: str, name: str, data: Json) -> Json:
    metadata = {
        "namespace": owner.namespace,
        "name": name,
        "labels": {names.RECORD: kind},
        "ownerReferences": [owner.reference],
    }
    return CONTROLLER_REVISIONS.manifest(metadata, revision=1, data=data)
