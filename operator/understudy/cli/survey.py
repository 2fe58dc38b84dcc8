"""The operator's own caches, filled through kubectl, so that the command line reasons with the operator's code."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from pydantic import ValidationError

from understudy.api import names
from understudy.cli import lookup, reading
from understudy.cli.errors import Exit, Failure, Forbidden, NotFound
from understudy.cli.kubectl import Json, Kubectl, checked_name
from understudy.cli.records import IncidentRecord
from understudy.cli.terminal import warn
from understudy.kube import resources
from understudy.kube.cache import Cache
from understudy.kube.resources import Key, Resource
from understudy.kube.store import read_stored
from understudy.workloads.catalog import Catalog
from understudy.workloads.dependencies import EXTERNAL, parse_dependencies
from understudy.workloads.kinds import ADAPTERS, KINDS_IN_WORDS, known_kind
from understudy.workloads.ledger import Ledger
from understudy.workloads.workload import Workload

_EVERYWHERE = "across namespaces"


def qualified(resource: Resource) -> str:
    """As kubectl must be given it, where another API group may use the same word."""
    group, _, version = resource.api_version.rpartition("/")
    return f"{resource.plural}.{version}.{group}"


def spell(key: Key, here: str | None) -> str:
    """As `depends-on` would in the namespace `here`."""
    return f"{key.kind.lower()}/{key.name}" if key.namespace in (here, "") else str(key)


def subject(incident: IncidentRecord) -> Key:
    target = incident.spec["target"]
    return Key(known_kind(target["kind"]) or target["kind"], incident.namespace, target["name"])


def find_workload(kubectl: Kubectl, typed: str) -> Workload:
    spelling, name = lookup.split(typed)
    if spelling and not known_kind(spelling):
        raise Failure(f"{spelling!r} is not a {KINDS_IN_WORDS}", code=Exit.USAGE)
    refusals: list[Forbidden] = []

    def read(kind: str) -> Json | None:
        try:
            return kubectl.get(qualified(ADAPTERS[kind].resource), name, "--show-managed-fields")
        except Forbidden as refusal:
            refusals.append(refusal)
            return None

    found = list(filter(None, reading.side_by_side(read, [known_kind(spelling) or ""] if spelling else ADAPTERS)))
    if len(found) > 1:
        choices = " or ".join(f"{manifest['kind'].lower()}/{name}" for manifest in found)
        raise Failure(f"{name} is the name of {len(found)} workloads", f"Say {choices}.", Exit.USAGE)
    if not found:
        raise (
            refusals[0] if refusals else NotFound(f"there is no workload {typed} in the namespace {kubectl.namespace}")
        )
    if workload := ADAPTERS[found[0]["kind"]].read(found[0]):
        return workload
    from understudy.workloads.runs import belongs_to

    owner, _ = belongs_to(found[0]["metadata"])
    raise Failure(f"job/{name} is one run of a workload", f"Say {spell(owner, kubectl.namespace)}.", Exit.USAGE)


class Survey:
    """Reads what the caller may, and remembers what they may not."""

    def __init__(self, kubectl: Kubectl) -> None:
        self.kubectl = kubectl
        self.catalog = Catalog()
        self._refused: dict[str, list[str]] = {}

    def _was_refused(self, what: str, where: str) -> None:
        self._refused.setdefault(where, []).append(what)

    @property
    def unread(self) -> list[str]:
        return [f"{', '.join(sorted(set(what)))} {where}" for where, what in sorted(self._refused.items())]

    def warn_of_unread(self) -> None:
        for unread in self.unread:
            warn(f"you may not read {unread}, so this may be incomplete")

    def may_read(self, namespace: str) -> bool:
        return f"in {namespace}" not in self._refused

    def items(self, resource: Resource, namespace: str | None, **query: str) -> list[Json]:
        """Without a namespace: all of them, or else the caller's."""
        try:
            found: list[Json] = self.kubectl.raw(f"{resource.path(namespace)}?{urlencode(query)}")["items"]
        except Forbidden:
            self._was_refused(resource.plural, f"in {namespace}" if namespace else _EVERYWHERE)
            return [] if namespace else self.items(resource, self.kubectl.namespace, **query)
        return found

    def fill(self, caches: dict[Resource, Cache[Any]], namespace: str | None) -> None:
        answers = reading.side_by_side(lambda resource: self.items(resource, namespace), caches)
        for cache, manifests in zip(caches.values(), answers, strict=True):
            for manifest in manifests:
                cache.observe(manifest)

    def read_workloads(self, namespace: str | None) -> None:
        caches: dict[Resource, Cache[Any]] = {ADAPTERS[k].resource: cache for k, cache in self.catalog.caches.items()}
        self.fill(caches | {resources.SERVICES: self.catalog.services}, namespace)

    def read_all_workloads(self) -> None:
        """Without the right to all namespaces: the caller's, and those that its workloads name."""
        self.read_workloads(None)
        seen = {self.kubectl.namespace}
        while _EVERYWHERE in self._refused and (more := _namespaces_named(self.catalog) - seen):
            seen |= more
            for namespace in sorted(more):
                self.read_workloads(namespace)

    def ledgers(self, namespace: str | None) -> dict[str, Ledger]:
        """By the UID of their workload."""
        found = self.items(resources.CONTROLLER_REVISIONS, namespace, labelSelector=f"{names.RECORD}=ledger")
        ledgers = {}
        for stored in map(read_stored, found):
            with suppress(ValidationError):  # its workload's incidents say so
                ledgers[stored.owner_uid or ""] = Ledger.model_validate_json(stored.note or "")
        return ledgers

    def namespace(self) -> Json | None:
        try:
            found = self.kubectl.get("namespaces", checked_name(self.kubectl.namespace))
        except Forbidden:
            self._was_refused("the labels", f"of the namespace {self.kubectl.namespace}")
            return None
        if found is None:
            raise NotFound(f"there is no namespace {self.kubectl.namespace}")
        return found


def _namespaces_named(workloads: Iterable[Workload]) -> set[str]:
    declared = (
        key for workload in workloads for key in parse_dependencies(workload.depends_on, workload.namespace).keys
    )
    return {key.namespace for key in declared if key.kind != EXTERNAL}
