"""The API server's verbs, on plain dictionaries, as one identity."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote, urlencode

import orjson

from understudy.api import names
from understudy.api.base import Json
from understudy.kube.errors import ApiError, Conflict, NotFound
from understudy.kube.resources import ACCESS_REVIEWS, PODS, SELF_REVIEWS, Resource

if TYPE_CHECKING:
    from understudy.kube.connection import Connection

PatchType = Literal["merge", "json", "strategic-merge"]
PAGE_SIZE = 250  # a page of pods takes some 10 MiB once it is decoded
WATCH_GRACE = 5  # seconds


def _accept(kind: str, metadata_only: bool) -> dict[str, str]:
    return {"Accept": f"application/json;as={kind};g=meta.k8s.io;v=v1"} if metadata_only else {}


def _target(path: str, query: Mapping[str, object]) -> str:
    given = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def _decode(text: bytes) -> Json:
    try:
        answer: Json = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ApiError(0, "Garbled", "the answer is not JSON; is a proxy in the way?") from None
    return answer


class Client:
    def __init__(self, connection: Connection, headers: Mapping[str, str] | None = None, dry_run: bool = False) -> None:
        self.connection = connection
        self._headers = {"Accept": "application/json", "User-Agent": names.FIELD_MANAGER, **(headers or {})}
        self.is_dry_run = dry_run

    def impersonating(self, user: str, extras: Mapping[str, str] | None = None) -> Client:
        """The extras appear with each call in the audit log."""
        headers = {f"Impersonate-Extra-{quote(key, safe='')}": value for key, value in (extras or {}).items()}
        return Client(self.connection, {"Impersonate-User": user, **headers}, self.is_dry_run)

    def dry_run(self) -> Client:
        """A client whose writes pass through validation and admission, and are not stored."""
        return Client(self.connection, self._headers, dry_run=True)

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        try:
            return await self._call("GET", resource.path(namespace, name))
        except NotFound:
            return None

    async def pages(
        self,
        resource: Resource,
        namespace: str | None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> AsyncIterator[Json]:
        query: Json = {"limit": PAGE_SIZE, "labelSelector": labels, "fieldSelector": fields}
        while True:
            target = _target(resource.path(namespace), query)
            page = await self._call("GET", target, headers=_accept("PartialObjectMetadataList", metadata_only))
            page["items"] = page["items"] or []
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    async def items(
        self,
        resource: Resource,
        namespace: str | None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> list[Json]:
        pages = self.pages(resource, namespace, labels=labels, fields=fields, metadata_only=metadata_only)
        return [item async for page in pages for item in page["items"]]

    async def watch(
        self,
        resource: Resource,
        namespace: str | None,
        version: str,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
        seconds: int | None = None,
    ) -> AsyncIterator[Json]:
        """It ends when it has run its time. One that has stalled silently raises soon after."""
        seconds = seconds or self.connection.watch_seconds
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": seconds,
            "labelSelector": labels,
            "fieldSelector": fields,
        }
        headers = self._headers | _accept("PartialObjectMetadata", metadata_only)
        target = _target(resource.path(namespace), query)
        async with self.connection.send("GET", target, headers, seconds=seconds + WATCH_GRACE) as response:
            rest = b""
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    yield _decode(line)

    async def create(self, resource: Resource, manifest: Json) -> Json:
        return await self._write("POST", resource.path(manifest["metadata"].get("namespace")), manifest)

    async def create_or_get(self, resource: Resource, manifest: Json) -> Json:
        """For a name that derives from its cause: if the object exists, an earlier try made it."""
        try:
            return await self.create(resource, manifest)
        except Conflict:
            metadata = manifest["metadata"]
            if existing := await self.get(resource, metadata.get("namespace"), metadata["name"]):
                return existing
            raise

    async def replace(self, resource: Resource, manifest: Json, subresource: str | None = None) -> Json:
        metadata = manifest["metadata"]
        return await self._write(
            "PUT", resource.path(metadata.get("namespace"), metadata["name"], subresource), manifest
        )

    async def patch(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        patch: Json | list[Json],
        *,
        how: PatchType = "merge",
        subresource: str | None = None,
    ) -> Json:
        """A patch that sets metadata.resourceVersion is an optimistic lock."""
        headers = {"Content-Type": f"application/{how}-patch+json"}
        return await self._write("PATCH", resource.path(namespace, name, subresource), patch, headers)

    async def delete(
        self, resource: Resource, namespace: str, name: str, preconditions: Json | None = None, *, orphan: bool = False
    ) -> None:
        """Delete the object and, in the background, its dependents. One that is gone already is no error."""
        options: Json = {"propagationPolicy": "Orphan" if orphan else "Background", "preconditions": preconditions}
        if self.is_dry_run:  # with a body, the API server reads the options from it alone
            options["dryRun"] = ["All"]
        with suppress(NotFound):
            await self._call("DELETE", resource.path(namespace, name), options)

    async def log_tail(
        self, namespace: str, pod: str, container: str, *, lines: int, most_bytes: int, previous: bool = False
    ) -> bytes:
        """At most `most_bytes` from the end of the last `lines` lines."""
        query = {"container": container, "tailLines": lines, "previous": previous and "true"}
        target = _target(PODS.path(namespace, pod, "log"), query)
        tail = bytearray()
        async with self.connection.send("GET", target, self._headers, seconds=15) as response:
            async for chunk in response.content.iter_any():
                tail += chunk
                del tail[:-most_bytes]
        return bytes(tail)

    async def whoami(self) -> str:
        review = await self.create(SELF_REVIEWS, SELF_REVIEWS.manifest({}))
        return str(review["status"]["userInfo"]["username"])

    async def may(self, verb: str, resource: Resource, namespace: str) -> bool:
        attributes = {"verb": verb, "group": resource.group, "resource": resource.plural, "namespace": namespace}
        review = await self.create(ACCESS_REVIEWS, ACCESS_REVIEWS.manifest({}, spec={"resourceAttributes": attributes}))
        return bool(review["status"]["allowed"])

    async def _write(self, method: str, path: str, body: object, headers: dict[str, str] | None = None) -> Json:
        trial = {"dryRun": "All", "fieldValidation": "Strict"} if self.is_dry_run else {}
        query = {"fieldManager": names.FIELD_MANAGER, **trial}
        return await self._call(method, _target(path, query), body, headers)

    async def _call(self, method: str, target: str, body: object = None, headers: dict[str, str] | None = None) -> Json:
        async with self.connection.send(method, target, self._headers | (headers or {}), body) as response:
            return _decode(await response.read())
