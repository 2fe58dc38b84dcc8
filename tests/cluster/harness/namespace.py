"""One test's namespace: the things that it can make there, do there and wait for."""

import itertools
import json
import re
import secrets

from tests.cluster.harness import builders
from tests.cluster.harness.builders import IDLE, container_of, holds, name_of
from tests.cluster.harness.http_service import HttpService
from tests.cluster.harness.waiting import PATIENCE, eventually

LEDGER = "understudy.dev/ledger"


class Namespace:
    def __init__(self, cluster, prefix, labels=None):
        stem = re.sub("[^a-z0-9]+", "-", prefix.lower())[:30].strip("-")
        self._create(cluster, f"{stem}-{secrets.token_hex(3)}", labels)
        eventually(lambda: self.find("serviceaccount", "default"))  # No pod is admitted before it exists.

    # Any kind

    def manifest(self, kind, name, labels=None, annotations=None, **fields):
        metadata = {"name": name, "namespace": self.name, "labels": labels or {}, "annotations": annotations or {}}
        return {**self.cluster.ref(kind, name), "metadata": metadata, **fields}

    def create(self, kind, name, *, user=None, **fields):
        return (user or self.cluster).create(self.manifest(kind, name, **fields))

    def get(self, kind, name=None):
        return self.cluster.get(kind, name, self.name)

    def find(self, kind, name=None):
        return self.cluster.find(kind, name, self.name)

    def list(self, kind, labels=None):
        return self.cluster.list(kind, self.name, labels)

    def wait(self, obj, check, what=None, timeout=PATIENCE):
        """Waits until `check(fresh copy of obj)` is true, and returns that copy."""
        __tracebackhide__ = True
        what = what or f"{obj['kind']} {name_of(obj)} to pass a check"
        return eventually(lambda: check(fresh := self.get(obj)) and fresh, what, timeout)

    def logs(self, obj):
        return self.cluster.logs(obj)

    def events(self, obj):
        return self.cluster.list("event", self.name, fields=f"involvedObject.uid={obj['metadata']['uid']}")

    def ledger(self, workload):
        """What the operator remembers of a workload."""
        record = self.get("controllerrevision", f"understudy-ledger-{workload['metadata']['uid']}")
        return json.loads(record["metadata"]["annotations"][LEDGER])

    def kubectl(self, *words, **options):
        return self.cluster.kubectl("--namespace", self.name, *words, **options)

    # Things to make. Workloads have the label app=NAME, and take the options of builders.pod_spec.

    def configmap(self, name, data, **metadata):
        return self.create("ConfigMap", name, data=data, **metadata)

    def secret(self, name, data, **metadata):
        return self.create("Secret", name, stringData=data, **metadata)

    def cronjob(self, name, script="true", *, schedule=None, spec=None, job=None, **options):
        """`config={...}` makes the ConfigMap NAME-config and reads it into the environment. `job` adds to the Job."""
        metadata, pod = self._workload(name, script, **options)
        template = {"spec": builders.job_spec(pod, {"app": name}, job)}
        spec = {"schedule": schedule or builders.far_schedule(), "jobTemplate": template, **(spec or {})}
        return self.create("CronJob", name, spec=spec, **metadata)

    def job(self, name, script="true", *, spec=None, **options):
        """Starts a bare Job. `finished` waits for its end."""
        metadata, pod = self._workload(name, script, **options)
        return self.create("Job", name, spec=builders.job_spec(pod, {"app": name}, spec), **metadata)

    def deployment(self, name, script=IDLE, *, kind="Deployment", spec=None, **options):
        """`rolled_out` waits for it. With kind="StatefulSet" it makes one of those."""
        metadata, pod = self._workload(name, script, **options)
        template = {"metadata": {"labels": {"app": name}}, "spec": pod}
        spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template, **(spec or {})}
        return self.create(kind, name, spec=spec, **metadata)

    def pod(self, name, script=IDLE, **options):
        metadata, pod = self._workload(name, script, **options)
        return self.create("Pod", name, spec={"restartPolicy": "Never", **pod}, **metadata)

    def http_service(self, name, body="ok", status=200):
        return HttpService(self, name, body, status)

    def policy(self, name="policy", *, wait=True, user=None, **spec):
        """Makes a RecoveryPolicy, and waits until the operator has judged it (Ready or not)."""
        policy = self.create("RecoveryPolicy", name, spec=spec, user=user)
        return self.observed(policy) if wait else policy

    def window(self, name="window", *, wait=True, **spec):
        window = self.create("MaintenanceWindow", name, spec=spec)
        return self.observed(window) if wait else window

    def user(self, name, *cluster_roles):
        """A user who has these ClusterRoles in this namespace, and nothing else."""
        for role in cluster_roles:
            subjects = [{"kind": "User", "name": name}]
            self.create(
                "RoleBinding", f"{name}-{role}", subjects=subjects, roleRef={"kind": "ClusterRole", "name": role}
            )
            self._wait_for_grant(name, role)
        return self.cluster.as_user(name)

    # Things to do

    def start(self, cronjob, **container):
        """What `kubectl create job --from` does. With fields of the container, the Job has a template of its own."""
        cronjob = self.get(cronjob)
        container_of(cronjob).update(container)
        template = cronjob["spec"]["jobTemplate"]
        job = self.manifest("Job", f"{name_of(cronjob)}-manual-{next(self._numbers)}", spec=template["spec"])
        owner = {"apiVersion": "batch/v1", "uid": cronjob["metadata"]["uid"], **builders.target(cronjob)}
        inherited = template.get("metadata", {})
        job["metadata"] |= {
            "labels": inherited.get("labels", {}),
            "annotations": {"cronjob.kubernetes.io/instantiate": "manual", **inherited.get("annotations", {})},
            "ownerReferences": [{**owner, "controller": True}],
        }
        return self.cluster.create(job)

    def run(self, cronjob):
        """Starts a run, and returns the Job once it has ended either way."""
        return self.finished(self.start(cronjob))

    def succeeds(self, workload):
        """Runs a CronJob, or waits for a Job, and asserts that it succeeded."""
        return self._ends(workload, "Complete")

    def fails(self, workload):
        return self._ends(workload, "Failed")

    def known_good(self, workload):
        """Like `succeeds`, then waits until the operator has recorded that run's revision. It needs a policy."""
        job = self.succeeds(workload)

        def recorded():
            good = self.ledger(workload)["lastGood"]
            return good["revision"] and good["finishedAt"] >= job["metadata"]["creationTimestamp"]

        eventually(recorded, f"{name_of(job)} to become the last known good run")
        return job

    def edit(self, obj, change):
        return self.cluster.edit(obj, change)

    def edit_config(self, obj, **data):
        """Sets keys of a ConfigMap, or of a workload's `config`. None removes a key."""
        configmap = obj if obj["kind"] == "ConfigMap" else self.get("configmap", f"{name_of(obj)}-config")
        return self.cluster.patch(configmap, {"data": data})

    def edit_secret(self, secret, **data):
        return self.cluster.patch(secret, {"stringData": data})

    def edit_env(self, workload, **values):
        """Sets variables of the first container. None removes one."""

        def change(current):
            container = container_of(current)
            env = {each["name"]: each for each in container.get("env", [])}
            env |= {name: builders.variable(name, value) for name, value in values.items()}
            container["env"] = [each for name, each in env.items() if values.get(name, "") is not None]

        return self.edit(workload, change)

    def edit_container(self, workload, **fields):
        return self.edit(workload, lambda current: container_of(current).update(fields))

    def edit_script(self, workload, script):
        return self.edit_container(workload, command=[*container_of(workload)["command"][:-1], script])

    def request(self, obj, verb, user=None, **details):
        """Asks for `verb` in the user's own name (default: the administrator). Details: snooze_for=, assign_to=."""
        user = user or self.cluster
        asked = {verb: user.username} | {key.replace("_", "-"): value for key, value in details.items()}
        annotations = {f"understudy.dev/{key}": value for key, value in asked.items()}
        return user.patch(obj, {"metadata": {"annotations": annotations}})

    def operate(self, type, *targets, user=None, **spec):
        """Creates a person's ReversibleOperation."""
        user = user or self.cluster
        spec = {"type": type, "targets": [*map(builders.target, targets)], "requestedBy": user.username, **spec}
        return self.create("ReversibleOperation", f"{type.lower()}-{next(self._numbers)}", spec=spec, user=user)

    # Things to wait for

    def finished(self, job):
        return self.wait(job, lambda job: holds(job, "Complete") or holds(job, "Failed"), f"{name_of(job)} to end")

    def observed(self, obj):
        return self.wait(obj, _is_observed, f"a controller to see {obj['kind']} {name_of(obj)}")

    def rolled_out(self, deployment):
        def is_done(current):
            counts = {current["status"].get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas")}
            return _is_observed(current) and counts == {current["spec"]["replicas"]}

        return self.wait(deployment, is_done, f"{name_of(deployment)} to roll out")

    def incidents(self, workload=None, type=None):
        """The incidents that exist now, oldest first."""
        return [
            incident
            for incident in _oldest_first(self.list("incident"))
            if type in (None, incident["spec"]["type"])
            and (workload is None or incident["spec"]["target"]["name"] == name_of(workload))
        ]

    def incident(self, workload, type="RunFailed", *, phase=None, where=None, timeout=PATIENCE, **status):
        """Waits until the workload's newest incident has that recovery phase and those status fields, as in state=."""
        __tracebackhide__ = True

        def newest():
            incident = self.incidents(workload, type)[-1]
            _expect(incident["status"].get("recovery", {}), {"phase": phase} if phase else {})
            _expect(incident["status"], status)
            return "state" in incident["status"] and (where is None or where(incident)) and incident

        return eventually(newest, f"a {type} incident of {name_of(workload)}", timeout)

    def operations(self, of=None, type=None):
        """The operations that exist now, oldest first: all, or those of an incident or on a workload."""
        return [
            operation
            for operation in _oldest_first(self.list("reversibleoperation"))
            if type in (None, operation["spec"]["type"]) and (of is None or _concerns(operation, of))
        ]

    def operation(self, of=None, type=None, *, where=None, timeout=PATIENCE, **status):
        """Waits until the newest such operation (`of` may be one) has those status fields, as in phase=."""
        __tracebackhide__ = True

        def newest():
            operation = self.operations(of, type)[-1]
            _expect(operation["status"], status)
            return "phase" in operation["status"] and (where is None or where(operation)) and operation

        return eventually(newest, f"an operation in {self.name}", timeout)

    def _create(self, cluster, name, labels=None):
        self.cluster, self.name, self._numbers = cluster, name, itertools.count(1)
        self.object = cluster.create({"kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    def _workload(self, name, script, *, labels=None, annotations=None, config=None, env_from=(), **options):
        if config is not None:
            env_from = [self.configmap(f"{name}-config", config), *env_from]
        metadata = {"labels": {"app": name, **(labels or {})}, "annotations": annotations}
        return metadata, builders.pod_spec(script, env_from=env_from, **options)

    def _ends(self, workload, outcome):
        __tracebackhide__ = True
        job = self.run(workload) if workload["kind"] == "CronJob" else self.finished(workload)
        assert holds(job, outcome), f"{name_of(job)} did not end as {outcome}. Its log:\n{self.logs(job)}"
        return job

    def _wait_for_grant(self, user, role):
        """The authorizer reads bindings from a cache."""
        rule = eventually(lambda: self.cluster.get("clusterrole", role)["rules"])[0]
        resource, _, subresource = rule["resources"][0].partition("/")
        access = {"namespace": self.name, "group": rule["apiGroups"][0], "verb": rule["verbs"][0]}
        access |= {"resource": resource, "subresource": subresource, "name": rule.get("resourceNames", [""])[0]}
        eventually(lambda: self.cluster.allows(user, access), f"{user} to have the role {role}")


def _is_observed(obj):
    return obj["status"]["observedGeneration"] == obj["metadata"]["generation"]


def _expect(status, wanted):
    """A tuple stands for any of its values."""
    for key, value in wanted.items():
        choices = value if isinstance(value, tuple) else (value,)
        assert status.get(key) in choices, f"{key} is {status.get(key)!r}, not {value!r}"


def _oldest_first(objects):
    # Times are in whole seconds. Names that end in a counter settle a tie.
    return sorted(objects, key=lambda each: (each["metadata"]["creationTimestamp"], name_of(each)))


def _concerns(operation, obj):
    plan = operation["spec"].get("plan", {})
    if obj["kind"] == "Incident":
        return plan.get("incident") == name_of(obj)
    targets = [builders.target(operation), plan.get("workload", {}), *operation["spec"]["targets"]]
    return any(builders.target(obj).items() <= target.items() for target in targets)
