"""The manifests of a workload that is not in the chart, as its owner would keep them in Git. Pure."""

from hack.gauntlet.image import IMAGE
from hack.gauntlet.scenario import Json, Workload
from tests.cluster.harness import builders

_READY = {"readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 2}}
_LOGINS = [{"kind": "Secret", "metadata": {"name": name}} for name in ("supplier-key", "warehouse-login")]


def of(workload: Workload, database: Json, schedule: str, upstream: str | None) -> list[Json]:
    """Its ConfigMaps, and itself unless it is a Job, which its launcher creates."""
    config_maps = [each for each in (_config(workload), _files(workload)) if each]
    if workload.kind == "Job":
        return config_maps
    labels, pod = {"app": workload.name}, pod_spec(workload, database)
    metadata = {"name": workload.name, "labels": labels}
    if upstream:
        metadata["annotations"] = {"understudy.dev/depends-on": f"cronjob/{upstream}"}
    if workload.kind == "Deployment":
        template = {"metadata": {"labels": labels}, "spec": pod}
        version, spec = "apps/v1", {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    else:
        daily = {"schedule": schedule, "timeZone": "Etc/UTC", "concurrencyPolicy": "Forbid"}
        version, spec = "batch/v1", {**daily, "jobTemplate": {"spec": builders.job_spec(pod, labels)}}
    return [*config_maps, {"apiVersion": version, "kind": workload.kind, "metadata": metadata, "spec": spec}]


def pod_spec(workload: Workload, database: Json) -> Json:
    env = {"PGHOST": database["host"], "PGUSER": database["name"], "PGDATABASE": database["name"]}
    env |= {"ARCHIVE": f"{database['name']}_archive", "PGAPPNAME": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
    options = {"env": env | workload.env, "env_from": [each for each in (_config(workload), *_LOGINS) if each]}
    if files := _files(workload):
        options["mounts"] = {"/files": files}
    if volume := workload.volume:
        options["container"] = {"volumeMounts": [{"name": "data", "mountPath": volume["path"]}]}
        sized = {"medium": "Memory", "sizeLimit": volume["size"]}  # a file system of that size, which can fill up
        options["pod"] = {"volumes": [{"name": "data", "emptyDir": sized}]}
    if workload.kind == "Deployment":
        options["container"] = dict(_READY)
    return builders.pod_spec(workload.script, image=IMAGE, **options)


def overlay(below: Json, above: Json) -> Json:
    """As a merge patch does: null removes a key."""
    both = {key: overlay(below[key], above[key]) for key in above if _are_maps(below.get(key), above[key])}
    return {key: value for key, value in (below | above | both).items() if value is not None}


def _are_maps(*values: object) -> bool:
    return all(isinstance(value, dict) for value in values)


def _config(workload: Workload) -> Json | None:
    return _config_map(f"{workload.name}-config", workload.config)


def _files(workload: Workload) -> Json | None:
    return _config_map(f"{workload.name}-files", workload.files)


def _config_map(name: str, data: dict[str, str] | None) -> Json | None:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": dict(data)} if data else None
