"""Who depends on whom. Declared edges hold a recovery back; inferred ones only widen the view."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from understudy.kube.resources import Key
from understudy.workloads.catalog import Catalog
from understudy.workloads.dependencies import EXTERNAL, parse_dependencies, service_named
from understudy.workloads.workload import Workload

MOST_REACHED = 1000  # a walk stops here, so that no graph can stall the operator


class Lineage:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def upstream(self, key: Key, hops: int, *, inferred: bool = False) -> dict[Key, int]:
        """What it depends on, nearest first, each with its distance. Declared ones need not exist."""
        return _walk(key, hops, lambda near: self._parents(near, inferred))

    def downstream(self, key: Key, hops: int = MOST_REACHED, *, inferred: bool = False) -> dict[Key, int]:
        return _walk(key, hops, lambda near: self._children(near, inferred))

    def problems(self, workload: Workload, watched: Callable[[str], bool] = lambda namespace: True) -> list[str]:
        """Declared dependencies that are misspelt or missing."""
        declared = parse_dependencies(workload.depends_on, workload.namespace)
        missing = [k for k in declared.keys if k.kind != EXTERNAL and not self._catalog.get(k)]
        return [
            *declared.problems,
            *(f"{key} {'does not exist' if watched(key.namespace) else 'is not watched'}" for key in missing),
        ]

    def _parents(self, key: Key, inferred: bool) -> Iterator[Key]:
        workload = self._catalog.get(key)
        if workload is None:
            return
        yield from parse_dependencies(workload.depends_on, workload.namespace).keys
        if not inferred:
            return
        for host in workload.template.hosts:
            if (named := service_named(host, key.namespace)) and (service := self._catalog.services.get(*named)):
                yield from (server.key for server in self._catalog.behind(service))
        for claim in workload.template.claims:
            yield from (writer.key for writer in self._catalog.writing_to(key.namespace, claim))

    def _children(self, key: Key, inferred: bool) -> Iterator[Key]:
        yield from (child.key for child in self._catalog.declaring(key))
        if not inferred or not (workload := self._catalog.get(key)):
            return
        for service in self._catalog.services_of(workload):
            yield from (caller.key for caller in self._catalog.calling(service))
        for claim, only_read in workload.template.claims.items():
            if not only_read:
                yield from (user.key for user in self._catalog.using_claim(key.namespace, claim))


def _walk(start: Key, hops: int, neighbours: Callable[[Key], Iterable[Key]]) -> dict[Key, int]:
    distances, order = {start: 0}, [start]
    edges_left = 10 * MOST_REACHED  # many workloads on one claim make a dense graph
    for near in order:
        if distances[near] >= hops or not edges_left or len(order) > MOST_REACHED:
            break
        for far in islice(neighbours(near), edges_left):
            edges_left -= 1
            if far not in distances and len(order) <= MOST_REACHED:
                distances[far] = distances[near] + 1
                order.append(far)
    del distances[start]
    return distances
