"""What the operator serves on /metrics. It listens to the caches, so no stage of the loop has to count."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.metrics import disable_created_metrics

from understudy.kube.resources import Key
from understudy.notify.census import Census
from understudy.notify.endpoint import ATTEMPTS
from understudy.notify.tally import Tally
from understudy.workloads.world import World

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_QUICK = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, world: World, is_leader: Callable[[], bool]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._census = Census(world)
        self._is_leader = is_leader
        self._registry = registry = CollectorRegistry()
        self._reconciles = Counter(
            "understudy_reconciles", "Reconciles, by the kind of their key.", ["kind", "result"], registry=registry
        )
        self._reconcile_seconds = Histogram(
            "understudy_reconcile_duration_seconds", "How long a reconcile took.", buckets=_QUICK, registry=registry
        )
        self._requests = Counter(
            "understudy_api_requests", "Answers of the API server.", ["method", "code"], registry=registry
        )
        self._request_seconds = Histogram(
            "understudy_api_request_duration_seconds",
            "How long the API server took to start its answer.",
            ["method"],
            buckets=_QUICK,
            registry=registry,
        )
        self.gauge("understudy_leader", "1 on the replica that leads.", is_leader)
        self.gauge("understudy_queue_depth", "Keys that wait for a worker.", lambda: world.queue.depth)
        ProcessCollector(registry=registry)
        registry.register(ATTEMPTS)
        Tally(world, is_leader, registry)
        world.queue.observe = self._on_reconcile
        world.client.connection.observe = self._on_request

    def gauge(self, name: str, description: str, read: Callable[[], float]) -> None:
        Gauge(name, description, registry=self._registry).set_function(read)

    def render(self) -> bytes:
        open_now = self._census.render() if self._is_leader() else ""
        return generate_latest(self._registry) + open_now.encode()

    def _on_reconcile(self, key: Key, succeeded: bool, seconds: float) -> None:
        # An incident that another system created can name any kind; such a key is in lower case.
        kind = "Other" if key.kind == key.kind.lower() else key.kind
        self._reconciles.labels(kind, "success" if succeeded else "retry").inc()
        self._reconcile_seconds.observe(seconds)

    def _on_request(self, method: str, status: int, seconds: float) -> None:
        self._requests.labels(method, status).inc()
        self._request_seconds.labels(method).observe(seconds)
