"""The verbs of a scenario's `setup`, `fault` and `person`. `runDownstream: x` calls `run_downstream(stage, x)`."""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from itertools import count

from pydantic.alias_generators import to_camel

from hack.gauntlet import image, manifests
from hack.gauntlet.judging import ending_of, main_incident
from hack.gauntlet.scenario import Json
from hack.gauntlet.stage import Stage
from tests.cluster.harness import container_of, eventually, pod_spec_of
from tests.cluster.harness.builders import holds, job_spec, name_of, target, variable

VERBS: dict[str, Callable[..., None]] = {}
EDITS: set[str] = set()  # the verbs by which a person edits the workload or its ConfigMaps
_CONDITIONS = {"succeeds": "Complete", "fails": "Failed"}
_AT_REST = 30  # seconds for which an incident must keep its ending before a person stops waiting for another


def verb(function: Callable[..., None]) -> Callable[..., None]:
    VERBS[to_camel(function.__name__.rstrip("_"))] = function
    return function


def edit(function: Callable[..., None]) -> Callable[..., None]:
    EDITS.add(to_camel(function.__name__))
    return verb(function)


@edit
def config(stage: Stage, data: Json) -> None:
    with _editing(stage, "-config") as config_map:
        config_map["data"] = manifests.overlay(config_map["data"], data)


@edit
def env(stage: Stage, values: Json) -> None:
    with _editing(stage) as workload:
        _set_variables(workload, stage.fill(values))


@edit
def env_again(stage: Stage, values: Json) -> None:
    """Lists variables a second time, as a chart does that appends a user's to its own."""
    with _editing(stage) as workload:
        container_of(workload)["env"] += [variable(name, value) for name, value in values.items()]


@edit
def container(stage: Stage, fields: Json) -> None:
    with _editing(stage) as workload:
        container_of(workload).update(fields)


@edit
def pod(stage: Stage, fields: Json) -> None:
    with _editing(stage) as workload:
        pod_spec_of(workload).update(fields)


@edit
def job(stage: Stage, fields: Json) -> None:
    spec(stage, {"jobTemplate": {"spec": fields}})


@edit
def spec(stage: Stage, fields: Json) -> None:
    with _editing(stage) as workload:
        workload["spec"] = manifests.overlay(workload["spec"], fields)


@edit
def replace(stage: Stage, change: Json) -> None:
    """Replaces text in one of the workload's files or, with no `file`, in its inline script."""
    file = change.get("file")
    with _editing(stage, "-files" if file else "") as manifest:
        texts, key = (manifest["data"], file) if file else (container_of(manifest)["command"], -1)
        texts[key] = _replaced(texts[key], change)


@edit
def release(stage: Stage, change: Json) -> None:
    """Replaces text in a file of a workload of the chart, builds a new tag, and runs `helm upgrade`."""
    files, file = stage.workload.files, change["file"]
    stage.deployer.release(stage.workload.name, files | {file: _replaced(files[file], change)})


@verb
def upgrade_fails(stage: Stage, values: Json) -> None:
    stage.deployer.upgrade_fails(values)


@edit
def delete(stage: Stage, what: Json) -> None:
    """The manifests keep it, so the next edit creates it again."""
    stage.ns.kubectl("delete", what["kind"], what["name"])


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
def copy_to_scratch(stage: Stage, schema: str) -> None:
    stage.production.copy_schema(schema, stage.scratch)


@verb
def window(stage: Stage, seconds: int) -> None:
    stage.ns.window(end=f"{datetime.now(UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}")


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
def run_upstream(stage: Stage, outcome: str) -> None:
    _ends(stage, stage.ns.start(stage.ns.get("cronjob", stage.scenario.upstream)), outcome)


@verb
def run_downstream(stage: Stage, outcome: str) -> None:
    _ends(stage, stage.ns.start(stage.ns.get("cronjob", stage.scenario.downstream)), outcome)


@verb
def run_with(stage: Stage, order: Json) -> None:
    """A run by hand, with variables of its own in `env`, and its `outcome`."""
    from_cron_job = ["create", "job", "by-hand", f"--from=cronjob/{stage.workload.name}"]
    made = json.loads(stage.ns.kubectl(*from_cron_job, "--dry-run=client", "--output=json").stdout)
    made["metadata"]["namespace"] = stage.ns.name
    _set_variables(made, order["env"])
    _ends(stage, stage.ns.cluster.create(made), order["outcome"])


@verb
def airflow_try(stage: Stage, outcome: str) -> None:
    """A stand-in for Airflow's KubernetesJobOperator: a Job for each try, with its labels. No Airflow runs."""
    name = stage.workload.name
    number = next(number for number in count(1) if not stage.ns.list("job", {"try_number": number}))
    labels = {"app": name, "dag_id": "prices", "task_id": name, "run_id": "scheduled__1", "try_number": str(number)}
    template = job_spec(manifests.pod_spec(stage.workload, stage.production.address), labels)
    made = stage.ns.create("Job", name if number == 1 else f"{name}-{number}", labels=labels, spec=template)
    _ends(stage, made, outcome)


@edit
def before_tick(stage: Stage, seconds: int) -> None:
    """Moves the daily schedule to a minute that is near, and waits until so many seconds before it."""
    stage.tick = int(time.time() + seconds + 5) // 60 + 1
    due = datetime.fromtimestamp(stage.tick * 60, UTC)
    spec(stage, {"schedule": f"{due.minute} {due.hour} * * *"})
    time.sleep(max(0, due.timestamp() - seconds - time.time()))


@edit
def tick(stage: Stage, outcome: str) -> None:
    """Lets the CronJob controller start the run."""
    before_tick(stage, 0)
    _ends(stage, eventually(lambda: stage.ns.get("job", f"{stage.workload.name}-{stage.tick}")), outcome)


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
    """Waits for a `phase`, or for one of several as in `Executing|Verifying`."""

    def is_reached(incident: Json) -> bool:
        return incident.get("status", {}).get("recovery", {}).get("phase") in status["phase"].split("|")

    _wait(stage, is_reached, f"the incident never reached {status['phase']}")


@verb
def approve(stage: Stage, action: str) -> None:
    """The person trusts the agent: if it offers another plan instead, they approve that one."""

    def waiting(type: str | None) -> list[Json]:
        plans = stage.ns.operations(stage.object, type)
        return [each for each in plans if each.get("status", {}).get("phase") == "PendingApproval"]

    _wait(stage, lambda _: waiting(action), f"no {action} was offered")
    for plan in (waiting(action) or waiting(None))[-1:]:
        stage.ns.request(plan, "approve")


def _wait(stage: Stage, check: Callable[[Json], object], miss: str) -> None:
    """Waiting in vain is a miss. The scenario goes on, so that any harm still shows."""
    deadline, last, since = time.monotonic() + stage.scenario.wait_seconds, None, time.monotonic()
    while time.monotonic() < min(deadline, since + _AT_REST):
        incident = main_incident(stage.scenario, stage.ns.incidents())
        if incident and check(incident):
            return
        ending = incident and ending_of(incident)
        if ending is None or ending != last:
            last, since = ending, time.monotonic()
        time.sleep(0.5)
    stage.awaited_in_vain.append(miss)


def _editing(stage: Stage, suffix: str = "") -> AbstractContextManager[Json]:
    return stage.deployer.editing(stage.workload.name + suffix)


def _set_variables(workload: Json, values: Json) -> None:
    main, new = container_of(workload), {name: variable(name, value) for name, value in values.items()}
    main["env"] = [new.pop(each["name"], each) for each in main["env"]] + list(new.values())


def _replaced(text: str, change: Json) -> str:
    assert text.count(change["old"]) == 1, f"{change['old']!r} must occur once"
    return text.replace(change["old"], change["new"])


def _ends(stage: Stage, started: Json, outcome: str) -> None:
    ended = stage.ns.finished(started)
    assert holds(ended, _CONDITIONS[outcome]), f"the scenario says that {name_of(ended)} {outcome}, but it did not"


def _at_work(stage: Stage, cronjob: str) -> Json:
    """The active Job, once it has called the supplier."""
    eventually(lambda: stage.ask("supplier", "state")["requests"], "the run to call the supplier")
    return next(each for each in stage.ns.list("job", {"app": cronjob}) if each["status"].get("active"))
