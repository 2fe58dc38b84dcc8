"""One scenario's namespace: a supplier, a database in production and one in scratch, the workload and its policy."""

import json
import secrets
from datetime import UTC, datetime
from functools import reduce
from string import Template

from hack.gauntlet.image import IMAGE
from hack.gauntlet.postgres import Database, Server
from hack.gauntlet.scenario import WORKLOADS, Json, Scenario, Workload
from tests.cluster.harness import PYTHON, ApiError, Namespace, eventually
from tests.cluster.harness.builders import holds, name_of

_READY = {"readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 2}}


class Stage:
    def __init__(self, ns: Namespace, scenario: Scenario, warehouse: Server, scratch: Server) -> None:
        self.ns, self.scenario = ns, scenario
        self.workload = Workload.named(scenario.workload)
        self.day = 0
        key = secrets.token_hex(12)
        self._serve("supplier")
        ns.pod("supplier", (WORKLOADS / "supplier.py").read_text(), image=PYTHON)

        database = ns.name.replace("-", "_")
        self.production = Database(Server(ns, "warehouse") if scenario.own_warehouse else warehouse, database)
        self.scratch = Database(scratch, database)
        self._logins = [
            ns.secret("supplier-key", {"API_KEY": key}),
            ns.secret("warehouse-login", {"PGPASSWORD": self.production.password}),
        ]
        ns.secret("scratch-login", {"PGPASSWORD": self.scratch.password})
        self.object = self._install(self.workload, {})
        self.downstream = None
        if scenario.downstream:
            upstream = {"understudy.dev/depends-on": f"cronjob/{self.workload.name}"}
            self.downstream = self._install(Workload.named(scenario.downstream), upstream)
        self.policy = ns.policy(**self._policy())
        assert holds(self.policy, "Ready"), f"the policy is not ready: {self.policy['status']}"
        eventually(self._supplier_answers, "the supplier to start")
        self.tell_supplier(key=key)

    def fill(self, document: Json) -> Json:
        """Puts in $scratch and $database."""
        values = {"scratch": self.scratch.server.host, "database": self.production.name}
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
            self.ns.rolled_out(self.object)
            eventually(lambda: self.ns.ledger(self.object)["lastGood"]["revision"], "the rollout to be recorded")
        else:
            for cronjob in filter(None, (self.object, self.downstream)):
                self.ns.known_good(cronjob)

    def count(self, destination: str) -> tuple[int, int]:
        """The rows of a table, or those that SERVICE/ lists: all, and the different ones."""
        if not destination.endswith("/"):
            return self.production.count(destination)
        prices = self.ask(destination.rstrip("/"))["prices"]
        return len(prices), len({*map(tuple, prices)})

    def _supplier_answers(self) -> bool:
        try:
            return bool(self.ask("supplier", "state"))
        except ApiError:
            return False

    def _serve(self, name: str) -> None:
        self.ns.create("Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]})

    def _install(self, workload: Workload, annotations: dict[str, str]) -> Json:
        ns, database = self.ns, self.production
        env = {"PGHOST": database.server.host, "PGUSER": database.name, "PGDATABASE": database.name}
        env |= {"ARCHIVE": f"{database.name}_archive", "PGAPPNAME": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
        options = {"image": IMAGE, "env": env | workload.env, "env_from": self._logins, "config": workload.config}
        if workload.files:
            options["mounts"] = {"/files": ns.configmap(f"{workload.name}-files", workload.files)}
        if volume := workload.volume:
            options["container"] = {"volumeMounts": [{"name": "data", "mountPath": volume["path"]}]}
            sized = {"medium": "Memory", "sizeLimit": volume["size"]}  # a file system of that size, which can fill up
            options["pod"] = {"volumes": [{"name": "data", "emptyDir": sized}]}
        if workload.kind == "Deployment":
            self._serve(workload.name)
            return ns.deployment(workload.name, workload.script, container=_READY, **options)
        daily = {"schedule": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *", "timeZone": "Etc/UTC"}
        spec = {**daily, "concurrencyPolicy": "Forbid"}
        return ns.cronjob(workload.name, workload.script, spec=spec, annotations=annotations, **options)

    def _policy(self) -> Json:
        usual = {
            "names": [name_of(each) for each in (self.object, self.downstream) if each],
            "mode": "Autopilot",
            "actions": {"Rollback": "Auto"},
            "idempotent": True,  # a run is one transaction or an upsert
            "rehearsal": {
                "env": [{"name": "PGHOST", "value": "$scratch"}],
                "secrets": [{"name": "supplier-key"}, {"name": "warehouse-login", "from": "scratch-login"}],
                "egress": [{"to": [{"podSelector": {"matchLabels": {"app": "supplier"}}}, self.scratch.server.peer]}],
            },
        }
        return self.fill(reduce(_overlay, (self.workload.policy, self.scenario.policy), usual))


def _overlay(below: Json, above: Json) -> Json:
    both = {key: _overlay(below[key], above[key]) for key in above if isinstance(below.get(key), dict)}
    return below | above | both
