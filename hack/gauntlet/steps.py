"""The verbs of a scenario's `setup`, `fault` and `person`. `runDownstream: x` calls `run_downstream(stage, x)`."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from pydantic.alias_generators import to_camel

from hack.gauntlet import image
from hack.gauntlet.scenario import Json
from hack.gauntlet.stage import Stage
from tests.cluster.harness import container_of, eventually, pod_spec_of
from tests.cluster.harness.builders import holds, name_of, target

VERBS: dict[str, Callable[..., None]] = {}
EDITS: set[str] = set()  # the verbs by which a person edits the workload or its ConfigMaps
_CONDITIONS = {"succeeds": "Complete", "fails": "Failed"}


def verb(function: Callable[..., None]) -> Callable[..., None]:
    VERBS[to_camel(function.__name__.rstrip("_"))] = function
    return function


def edit(function: Callable[..., None]) -> Callable[..., None]:
    EDITS.add(to_camel(function.__name__))
    return verb(function)


@edit
def config(stage: Stage, data: Json) -> None:
    stage.ns.edit_config(stage.object, **data)


@edit
def env(stage: Stage, values: Json) -> None:
    stage.ns.edit_env(stage.object, **values)


@edit
def container(stage: Stage, fields: Json) -> None:
    stage.ns.edit_container(stage.object, **fields)


@edit
def pod(stage: Stage, fields: Json) -> None:
    stage.ns.edit(stage.object, lambda workload: pod_spec_of(workload).update(fields))


@edit
def job(stage: Stage, fields: Json) -> None:
    spec(stage, {"jobTemplate": {"spec": fields}})


@edit
def spec(stage: Stage, fields: Json) -> None:
    stage.ns.cluster.patch(stage.object, {"spec": fields})


@edit
def replace(stage: Stage, change: Json) -> None:
    """Replaces text in one of the workload's files or, with no `file`, in its inline script."""

    def edited(text: str) -> str:
        assert text.count(change["old"]) == 1, f"{change['old']!r} must occur once"
        return text.replace(change["old"], change["new"])

    if file := change.get("file"):
        files = stage.ns.get("configmap", f"{stage.workload.name}-files")
        stage.ns.edit_config(files, **{file: edited(files["data"][file])})
    else:
        stage.ns.edit_script(stage.object, edited(container_of(stage.ns.get(stage.object))["command"][-1]))


@edit
def delete(stage: Stage, what: Json) -> None:
    stage.ns.cluster.delete(stage.ns.get(what["kind"], what["name"]))


@edit
def push(stage: Stage, build: str) -> None:
    """Pushes the scenario's own tag, `complete` or `without-packages`, and has the workload use it."""
    tag = f"localhost/gauntlet-nightly:{stage.scenario.name}"
    image.load(tag, with_packages=build == "complete")
    container(stage, {"image": tag})


@verb
def managed_by(stage: Stage, tool: str) -> None:
    """Leaves Argo CD's mark. No controller runs."""
    assert tool == "ArgoCD"
    for group, obj in (("batch", stage.object), ("", stage.ns.get("configmap", f"{stage.workload.name}-config"))):
        mark = {"argocd.argoproj.io/tracking-id": f"data:{group}/{obj['kind']}:{stage.ns.name}/{name_of(obj)}"}
        stage.ns.cluster.patch(obj, {"metadata": {"annotations": mark}})


@verb
def empty_registry(stage: Stage, port: int) -> None:
    """A stand-in on the node's loopback address, which answers 404 to every pull."""
    server = f"mkdir /tmp/empty; cd /tmp/empty; exec python -m http.server --bind 127.0.0.1 {port}"
    registry = stage.ns.pod("registry", server, image=image.IMAGE, pod={"hostNetwork": True})
    stage.ns.wait(registry, lambda made: made["status"]["phase"] == "Running")


@verb
def secret(stage: Stage, change: Json) -> None:
    stage.ns.edit_secret(stage.ns.get("secret", change["name"]), **change["data"])


@verb
def policy(stage: Stage, fields: Json) -> None:
    stage.ns.cluster.patch(stage.policy, {"spec": fields})


@verb
def quota(stage: Stage, hard: Json) -> None:
    stage.ns.wait(stage.ns.create("ResourceQuota", "budget", spec={"hard": hard}), lambda made: made["status"]["used"])


@verb
def supplier(stage: Stage, state: Json) -> None:
    stage.tell_supplier(**state)


@verb
def sql(stage: Stage, statements: Json) -> None:
    for database, statement in stage.fill(statements).items():
        {"production": stage.production, "scratch": stage.scratch}[database].sql(statement)


@verb
def lock(stage: Stage, table: str) -> None:
    stage.production.sql(f"begin; lock table {table}; prepare transaction '{stage.ns.name}-{table}'")


@verb
def unlock(stage: Stage, table: str) -> None:
    stage.production.sql(f"rollback prepared '{stage.ns.name}-{table}'")


@verb
def warehouse(stage: Stage, action: str) -> None:
    assert stage.scenario.own_warehouse, "the other scenarios need the shared warehouse"
    # `restart` starts a stopped server with the options that it had.
    stage.production.server.execute("pg_ctl", {"stop": "stop", "start": "restart"}[action], "--log=/tmp/log")


@verb
def start(stage: Stage, cronjob: str) -> None:
    stage.ns.start(stage.ns.get("cronjob", cronjob))


@verb
def run(stage: Stage, outcome: str) -> None:
    _ends(stage, stage.ns.start(stage.object), outcome)


@verb
def run_downstream(stage: Stage, outcome: str) -> None:
    _ends(stage, stage.ns.start(stage.downstream), outcome)


@edit
def tick(stage: Stage, outcome: str) -> None:
    """Moves the daily schedule to the next minute, and lets the CronJob controller start the run."""
    soon = datetime.now(UTC) + timedelta(seconds=65)
    spec(stage, {"schedule": f"{soon.minute} {soon.hour} * * *"})
    scheduled = eventually(lambda: [each for each in stage.ns.list("job") if "-manual-" not in name_of(each)])
    _ends(stage, scheduled[0], outcome)


@verb
def evict(stage: Stage, cronjob: str) -> None:
    [working] = stage.ns.cluster.pods_of(_at_work(stage, cronjob))
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(working)}}
    stage.ns.cluster.call("POST", f"/api/v1/namespaces/{stage.ns.name}/pods/{name_of(working)}/eviction", json=eviction)


@verb
def cancel(stage: Stage, cronjob: str) -> None:
    stage.ns.kubectl("delete", "job", name_of(_at_work(stage, cronjob)))


@verb
def drill(stage: Stage, cronjob: str) -> None:
    stage.ns.create("Incident", "drill", spec={"type": "Drill", "target": target(stage.ns.get("cronjob", cronjob))})


@verb
def await_(stage: Stage, status: Json) -> None:
    stage.ns.incident(stage.object, stage.scenario.expect.type, timeout=stage.scenario.wait_seconds, **status)


@verb
def approve(stage: Stage, action: str) -> None:
    stage.ns.request(stage.ns.operation(stage.object, action, phase="PendingApproval"), "approve")


def _ends(stage: Stage, started: Json, outcome: str) -> None:
    ended = stage.ns.finished(started)
    assert holds(ended, _CONDITIONS[outcome]), f"the scenario says that {name_of(ended)} {outcome}, but it did not"


def _at_work(stage: Stage, cronjob: str) -> Json:
    """The active Job, once it has called the supplier."""
    eventually(lambda: stage.ask("supplier", "state")["requests"], "the run to call the supplier")
    return next(each for each in stage.ns.list("job", {"app": cronjob}) if each["status"].get("active"))
