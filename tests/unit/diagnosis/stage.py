"""A failed workload and its last good revision, built by hand. Nothing here talks to a cluster."""

import asyncio
import base64
from copy import deepcopy
from datetime import UTC, datetime, timedelta

from understudy.api.incident import FailedRun, IncidentStatus
from understudy.api.policy import Rules
from understudy.api.settings import Settings
from understudy.diagnose.case import Case
from understudy.diagnose.remedy.rollback import roll_back
from understudy.diagnose.scrub import Scrubber
from understudy.diagnose.workbench import Workbench
from understudy.workloads import fields
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.ledger import GoodRun, Ledger
from understudy.workloads.revisions import Revision
from understudy.workloads.secrets import Secret, Secrets
from understudy.workloads.world import World

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
GOOD_RUN = GoodRun(started_at=NOW - timedelta(days=1), finished_at=NOW - timedelta(hours=23))
PASSWORD = "Zx81-plum-Qq"


def pod(*others, env=None, reads=None, memory=None, spec=None, **main):
    container = {"name": "main", "image": "example.com/prices:1", "resources": {}, **main}
    if env:
        container["env"] = [{"name": name, "value": value} for name, value in env.items()]
    if reads:
        container["envFrom"] = [{"configMapRef": {"name": reads}}]
    if memory:
        container["resources"] = {"limits": {"memory": memory}}
    return {"containers": [container, *others], **(spec or {})}


def manifest(pod_spec, kind="CronJob", deadline=None, name="prices", namespace="data", **metadata):
    spec = {"template": {"spec": deepcopy(pod_spec)}, **({"activeDeadlineSeconds": deadline} if deadline else {})}
    identity = {"name": name, "namespace": namespace, "uid": f"uid-{name}", "resourceVersion": "1"}
    return {
        "metadata": {**identity, "creationTimestamp": "2026-03-02T11:00:00Z", **metadata},
        "spec": {"schedule": "0 0 * * *", "jobTemplate": {"spec": spec}} if kind == "CronJob" else spec,
    }


def revision(pod_spec, config=None, images=None, deadline=None):
    contents = {name: each if "data" in each else {"data": each} for name, each in (config or {}).items()}
    return Revision(ADAPTERS["CronJob"].template(manifest(pod_spec, deadline=deadline)), contents, images or {})


def bench(
    good, live, *, error="", failure_class="Code", rules=None, run=None, kind="CronJob", type="RunFailed", **more
):
    content = live.template.to_json()
    workload = ADAPTERS[kind].read(manifest(content["spec"], kind, content["deadline"]))
    run = FailedRun(name="prices-1", uid="1", images=dict(live.images), **{"container": "main", **(run or {})})
    status = IncidentStatus(failure_class=failure_class, error=error, excerpt=error, run=run)
    login = Secret("1", "Opaque", {"password": base64.b64encode(PASSWORD.encode()).decode()})
    secrets = Secrets(True, more.pop("secrets", {"login": login}))
    ledger, rules = Ledger(last_good=GOOD_RUN if good else None), Rules.model_validate(rules or {})
    case = Case(workload, rules, ledger, type, status, secrets, Scrubber(secrets.values), more.pop("log", error))
    return Workbench(case, live, good, **more)


def world():
    """With empty caches and no client: whatever uses it must make no request."""
    made = World(None, Settings(), "understudy")
    made.now = lambda: NOW
    return made


def rolled_back(bench, only=None):
    return asyncio.run(roll_back(world(), bench, only))


def applied(bench, candidate):
    """The pod spec and the ConfigMaps' data after the candidate's edits, each of which must fit what is there."""
    adapter = bench.case.workload.adapter
    objects = {"prices": adapter.outline(bench.live.template), **deepcopy({**bench.retired, **bench.live.config_maps})}
    for edit in candidate.edits:
        assert fields.get(objects.get(edit.name), edit.path) == edit.before
        if edit.path:
            assert not objects[edit.name].get("immutable")
            deepcopy(edit).apply_to(objects[edit.name])
        else:
            objects[edit.name] = edit.after
    template = adapter.template(objects.pop("prices"))
    return template.pod_spec, {name: objects[name].get("data", {}) for name in template.config_maps}
