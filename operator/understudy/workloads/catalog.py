"""All the workloads, of every kind, and the indexes that lineage needs."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from understudy.api.base import Json
from understudy.kube.cache import Cache
from understudy.kube.resources import Key
from understudy.workloads.dependencies import parse_dependencies, service_named
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.metadata import identity
from understudy.workloads.workload import Workload


@dataclass(frozen=True, slots=True)
class Service:
    namespace: str
    name: str
    uid: str
    version: int
    selector: Mapping[str, str]


def read_service(manifest: Json) -> Service | None:
    selector = manifest["spec"].get("selector")
    return Service(*identity(manifest["metadata"]), selector) if selector else None


def _tags(workload: Workload) -> Iterator[Hashable]:
    here, template = workload.namespace, workload.template
    yield from (("depends-on", key) for key in parse_dependencies(workload.depends_on, here).keys)
    yield from (("calls", *service) for host in template.hosts if (service := service_named(host, here)))
    yield from (("claim", here, claim) for claim in template.claims)
    yield from (("writes", here, claim) for claim, only_read in template.claims.items() if not only_read)
    yield from (("config", here, name) for name in template.config_maps)
    if workload.rollout:
        yield from (("pod-label", here, *label) for label in workload.rollout.pod_labels.items())


class Catalog:
    def __init__(self) -> None:
        self.caches = {kind: Cache(adapter.read, _tags) for kind, adapter in ADAPTERS.items()}
        self.services = Cache(read_service, lambda service: [(service.namespace, *min(service.selector.items()))])

    def __iter__(self) -> Iterator[Workload]:
        return chain.from_iterable(self.caches.values())

    def get(self, key: Key) -> Workload | None:
        cache = self.caches.get(key.kind)
        return cache.get(key.namespace, key.name) if cache else None

    def within(self, namespace: str) -> list[Workload]:
        return [workload for cache in self.caches.values() for workload in cache.within(namespace)]

    def declaring(self, dependency: Key) -> list[Workload]:
        return self._find("depends-on", dependency)

    def using_config_map(self, namespace: str, name: str) -> list[Workload]:
        return self._find("config", namespace, name)

    def using_claim(self, namespace: str, name: str) -> list[Workload]:
        return self._find("claim", namespace, name)

    def writing_to(self, namespace: str, claim: str) -> list[Workload]:
        return self._find("writes", namespace, claim)

    def calling(self, service: Service) -> list[Workload]:
        return self._find("calls", service.namespace, service.name)

    def behind(self, service: Service) -> list[Workload]:
        candidates = self._find("pod-label", service.namespace, *min(service.selector.items()))
        return [w for w in candidates if w.rollout and service.selector.items() <= w.rollout.pod_labels.items()]

    def services_of(self, workload: Workload) -> list[Service]:
        labels = workload.rollout.pod_labels.items() if workload.rollout else {}.items()
        candidates = [service for label in labels for service in self.services.find((workload.namespace, *label))]
        return [service for service in candidates if service.selector.items() <= labels]

    def _find(self, *tag: Hashable) -> list[Workload]:
        return [workload for cache in self.caches.values() for workload in cache.find(tag)]
