"""Reads and watches of our own resources. They go through `kubectl get --raw`, which skips discovery and decoding."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import BufferedReader
from typing import TypeVar, cast
from urllib.parse import quote, urlencode

import orjson

from understudy.api.names import API_VERSION
from understudy.cli.errors import NotFound
from understudy.cli.kubectl import Json, Kubectl, checked_name, explain
from understudy.cli.records import Record

R = TypeVar("R", bound=Record)
T = TypeVar("T")
U = TypeVar("U")

FROM_CACHE = "0"  # as a resourceVersion: the API server answers from memory, perhaps a moment behind
_AT_ONCE = 8


def side_by_side(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C nothing more is sent


def path(kind: type[Record], namespace: str | None, name: str | None = None, /, **query: object) -> str:
    """Without a namespace: all of them."""
    within = f"namespaces/{quote(namespace, safe='')}/" if namespace else ""
    asked = urlencode({key: value for key, value in query.items() if value})
    one = f"/{checked_name(name)}" if name else ""
    return f"/apis/{API_VERSION}/{within}{kind.RESOURCE.partition('.')[0]}{one}?{asked}"


def get(kubectl: Kubectl, kind: type[R], name: str, namespace: str | None = None) -> R | None:
    if not (namespace or kubectl.named_namespace):  # to ask kubectl for its namespace first would take longer
        manifest = kubectl.get(kind.RESOURCE, name)
        return kind(manifest) if manifest else None
    try:
        return kind(kubectl.raw(path(kind, namespace or kubectl.namespace, name)))
    except NotFound:
        return None


def listed(kubectl: Kubectl, kind: type[R], namespace: str | None, **query: object) -> list[R]:
    return [kind(manifest) for manifest in kubectl.raw(path(kind, namespace, **query))["items"]]


def paged(kubectl: Kubectl, kind: type[R], namespace: str | None, **query: object) -> Iterator[R]:
    """Slower than `listed`, but no one answer is large."""
    while True:
        page = kubectl.raw(path(kind, namespace, limit=250, **query))
        yield from map(kind, page["items"])
        query["continue"] = page["metadata"].get("continue")
        if not query["continue"]:
            return


def events(kubectl: Kubectl, kind: type[Record], namespace: str | None, **query: object) -> Iterator[list[Json]]:
    """One watch, in batches of what has arrived, until the API server ends it."""
    with kubectl.started("get", f"--raw={path(kind, namespace, watch=1, **query)}") as process:
        stdout, stderr = cast(BufferedReader, process.stdout), cast(BufferedReader, process.stderr)
        unfinished = b""
        while arrived := stdout.read1(1 << 22):
            *lines, unfinished = (unfinished + arrived).split(b"\n")
            yield [orjson.loads(line) for line in lines]
        said = stderr.read().decode(errors="replace")
        if process.wait() and "Timeout" not in said and "deadline exceeded" not in said:
            raise explain(said)


def deadline_in(timeout: timedelta | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout.total_seconds()


def versions(kubectl: Kubectl, record: R, deadline: float) -> Iterator[R]:
    """The record, then each later version of it until the deadline."""
    yield record
    kind, only = type(record), f"metadata.name={record.name}"
    while (left := deadline - time.monotonic()) > 0:
        query = {"fieldSelector": only, "resourceVersion": FROM_CACHE, "timeoutSeconds": math.ceil(min(left, 60))}
        for batch in events(kubectl, kind, record.namespace, **query):
            for event in batch:
                if event["type"] == "ERROR" or (later := kind(event["object"])).version <= record.version:
                    continue
                if event["type"] == "DELETED" or later.uid != record.uid:
                    raise NotFound(f"{record} was deleted")
                yield (record := later)
        if get(kubectl, kind, record.name, record.namespace) is None:
            raise NotFound(f"{record} was deleted")


def until(kubectl: Kubectl, record: R, holds: Callable[[R], object], deadline: float) -> R:
    """The first version for which it holds, or else the last one seen."""
    for latest in versions(kubectl, record, deadline):
        if holds(latest):
            break
    return latest
