"""One scenario's namespace: a supplier, a database in production and one in scratch, the workload and its policy."""

import json
import secrets
from datetime import UTC, datetime
from functools import reduce
from itertools import pairwise
from string import Template
from typing import TypeVar

from hack.gauntlet import manifests
from hack.gauntlet.helm import HelmDeployer
from hack.gauntlet.kubectl import KubectlDeployer
from hack.gauntlet.postgres import Database, Server
from hack.gauntlet.scenario import WORKLOADS, Json, Scenario, Workload
from tests.cluster.harness import PYTHON, ApiError, Namespace, eventually
from tests.cluster.harness.builders import holds

Document = TypeVar("Document", Json, str)


class Stage:
    def __init__(self, ns: Namespace, scenario: Scenario, warehouse: Server, scratch: Server) -> None:
        self.ns, self.scenario = ns, scenario
        self.workload = Workload.named(scenario.workload)
        self.object = ns.cluster.ref(self.workload.kind, self.workload.name, ns.name)
        self.day = 0
        self.tick = 0  # the one scheduled run's time, in minutes since the epoch
        self.awaited_in_vain: list[str] = []
        self._pipeline = [name for name in (scenario.upstream, scenario.workload, scenario.downstream) if name]
        key = secrets.token_hex(12)
        self._serve("supplier")
        ns.pod("supplier", (WORKLOADS / "supplier.py").read_text(), image=PYTHON)

        database = ns.name.replace("-", "_")
        self.production = Database(Server(ns, "warehouse") if scenario.own_warehouse else warehouse, database)
        self.scratch = Database(scratch, database)
        ns.secret("supplier-key", {"API_KEY": key})
        ns.secret("warehouse-login", {"PGPASSWORD": self.production.password})
        ns.secret("scratch-login", {"PGPASSWORD": self.scratch.password})
        self.deployer = self._install()
        self.policy = ns.policy(**self._policy())
        assert holds(self.policy, "Ready"), f"the policy is not ready: {self.policy['status']}"
        eventually(self._supplier_answers, "the supplier to start")
        self.tell_supplier(key=key)

    def fill(self, document: Document) -> Document:
        """Puts in $scratch, $database and $tick."""
        values = {"scratch": self.scratch.server.host, "database": self.production.name, "tick": self.tick}
        return json.loads(Template(json.dumps(document)).safe_substitute(values))

    def ask(self, service: str, path: str = "", method: str = "GET", **request: object) -> Json:
        proxy = f"/api/v1/namespaces/{self.ns.name}/services/{service}:80/proxy/{path}"
        return self.ns.cluster.call(method, proxy, **request).json()

    def tell_supplier(self, **state: object) -> None:
        self.ask("supplier", "state", "PUT", json=state)

    def next_day(self) -> None:
        self.day += 1
        self.tell_supplier(day=self.day, requests=0)
        if self.workload.reads_prices:
            self.production.add_prices(self.day)
            self.scratch.add_prices(self.day)

    def have_a_good_day(self) -> None:
        self.next_day()
        if self.workload.kind == "Deployment":
            deployment = self.ns.rolled_out(self.object)
            eventually(lambda: self.ns.ledger(deployment)["lastGood"]["revision"], "the rollout to be recorded")
        else:
            for name in self._pipeline:
                self.ns.known_good(self.ns.get("cronjob", name))

    def count(self, destination: str) -> tuple[int, int]:
        """The rows of a table, or those that SERVICE/ lists: all, and the different ones."""
        if not destination.endswith("/"):
            return self.production.count(self.fill(destination))
        prices = self.ask(destination.rstrip("/"))["prices"]
        return len(prices), len({*map(tuple, prices)})

    def _supplier_answers(self) -> bool:
        try:
            return bool(self.ask("supplier", "state"))
        except ApiError:
            return False

    def _serve(self, name: str) -> None:
        self.ns.create("Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]})

    def _install(self) -> HelmDeployer | KubectlDeployer:
        database, daily = self.production.address, f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"
        if self.workload.in_chart:
            return HelmDeployer(self.ns, self.scenario.name, database, daily)
        if self.workload.kind == "Deployment":
            self._serve(self.workload.name)
        every = []
        for upstream, name in pairwise([None, *self._pipeline]):
            every += manifests.of(Workload.named(name), database, daily, upstream)
        return KubectlDeployer(self.ns, every)

    def _policy(self) -> Json:
        usual = {
            "names": self._pipeline,
            "mode": "Autopilot",
            "actions": {"Rollback": "Auto"},
            "idempotent": True,  # a run is one transaction or an upsert
            "rehearsal": {
                "env": [{"name": "PGHOST", "value": "$scratch"}],
                "secrets": [{"name": "supplier-key"}, {"name": "warehouse-login", "from": "scratch-login"}],
                "egress": [{"to": [{"podSelector": {"matchLabels": {"app": "supplier"}}}, self.scratch.server.peer]}],
            },
        }
        return self.fill(reduce(manifests.overlay, (self.workload.policy, self.scenario.policy), usual))
