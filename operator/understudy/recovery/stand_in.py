"""The copy of a workload that runs in scratch. It is built from what is known to be safe, never by leaving out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from understudy.api import names
from understudy.api.base import Json
from understudy.api.lane import ConfigMapSwap, Lane
from understudy.diagnose.overrides import POD_FIELDS, VOLUME_KINDS
from understudy.kube.resources import CONFIG_MAPS, JOBS, NETWORK_POLICIES, SECRETS, Key, Resource
from understudy.operations.inputs import JOB_SHAPE
from understudy.workloads.revisions import Revision
from understudy.workloads.runs import run_of
from understudy.workloads.secrets import Secret
from understudy.workloads.template import containers, generator_name, main_container, references, rename
from understudy.workloads.ticks import NO_TICK, Tick

_PROJECTED_KINDS = ("configMap", "secret", "downwardAPI")
_PULL_SECRET_TYPES = ("kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg")
_MARK = "UNDERSTUDY_REHEARSAL"
_DNS = {"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]}


class CannotRehearse(Exception):
    def __init__(self, why: str, advice: str | None = None) -> None:
        super().__init__(why)
        self.advice = advice


@dataclass(frozen=True)
class Stage:
    """Where, and for whom, one rehearsal runs."""

    id: str  # also valid as an SQL identifier, for UNDERSTUDY_REHEARSAL
    namespace: str
    workload: Key
    workload_uid: str

    def metadata(self, name: str) -> Json:
        tags = {"labels": {names.REHEARSAL: self.id}, "annotations": run_of(self.workload, self.workload_uid)}
        return {"namespace": self.namespace, "name": name, **tags}

    @property
    def name(self) -> str:
        return names.derive(f"rehearsal-{self.workload.name}", self.id, limit=52)

    def copy_name(self, original: str) -> str:
        return f"{self.id}-{original}" if len(original) < 200 else f"{self.id}-{names.digest(original)[:16]}"

    def network_policy(self, egress: list[Json]) -> Json:
        spec = {
            "podSelector": {"matchLabels": {names.REHEARSAL: self.id}},
            "policyTypes": ["Ingress", "Egress"],
            "egress": egress,
        }
        return NETWORK_POLICIES.manifest(self.metadata(self.name), spec=spec)

    def job(self, pod_spec: Json, deadline: int, shape: Json | None = None) -> Json:
        pod_spec |= {
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": 2,
        }
        template = {"metadata": {"labels": {names.REHEARSAL: self.id}}, "spec": pod_spec}
        spec = {**(shape or {}), "backoffLimit": 0, "activeDeadlineSeconds": max(deadline, 1), "template": template}
        return JOBS.manifest(self.metadata(self.name), spec=spec)


@dataclass(frozen=True)
class Supplies:
    """What the source namespace provides."""

    revision: Revision
    job_spec: Json = field(default_factory=dict)
    swapped_config_maps: Mapping[str, Json] = field(default_factory=dict)
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    pull_secrets: tuple[str, ...] = ()  # its ServiceAccount's
    tick: Tick = NO_TICK


def build(stage: Stage, lane: Lane, supplies: Supplies, timeout: timedelta, domain: str) -> list[tuple[Resource, Json]]:
    """Everything to create, in order: the fence goes up before the Job. Raises CannotRehearse."""
    template = supplies.revision.template
    pod_spec = _pod_spec(stage, lane, template.to_json(), supplies.pull_secrets, domain)
    secrets = _secrets(stage, lane, pod_spec, supplies.secrets)
    config_maps = _config_maps(stage, lane, pod_spec, supplies)
    # Even a missing one is renamed: its name must not find somebody else's object in this namespace.
    for reference in list(references(pod_spec)):
        rename(pod_spec, reference, stage.copy_name(reference.name))
    seconds = int(timeout.total_seconds())
    shape = {key: supplies.job_spec[key] for key in JOB_SHAPE if key in supplies.job_spec}
    job = stage.job(pod_spec, min(template.deadline or seconds, seconds), shape)
    job["metadata"]["name"] = names.derive(f"rehearsal-{stage.workload.name}", stage.id + supplies.tick.suffix, 52)
    supplies.tick.stamp(job)
    return [
        (NETWORK_POLICIES, stage.network_policy([_DNS, *_egress(lane, stage.workload.namespace)])),
        *((CONFIG_MAPS, manifest) for manifest in config_maps),
        *((SECRETS, manifest) for manifest in secrets),
        (JOBS, job),
    ]


def _pod_spec(stage: Stage, lane: Lane, template: Json, pull_secrets: tuple[str, ...], domain: str) -> Json:
    original = template["spec"]
    spec = {key: original[key] for key in POD_FIELDS if key in original}
    spec["volumes"] = [_volume(volume) for volume in spec.get("volumes", [])]
    spec.setdefault("imagePullSecrets", [{"name": name} for name in pull_secrets])
    if node_affinity := original.get("affinity", {}).get("nodeAffinity"):
        spec["affinity"] = {"nodeAffinity": node_affinity}
    dns = original.get("dnsConfig", {})
    spec["dnsConfig"] = dns | {"searches": [f"{stage.workload.namespace}.svc.{domain}", *dns.get("searches", [])]}
    if lane.service_account_name and lane.namespace:
        spec["serviceAccountName"] = lane.service_account_name

    variables = {_MARK: stage.id} | {each.name: each.value for each in lane.env if each.name != _MARK}
    for container in containers(spec):
        container["env"] = _env(container.get("env", []), variables)
        container.pop("volumeDevices", None)
        container.get("resources", {}).pop("claims", None)
        container.get("securityContext", {}).pop("privileged", None)
        for port in container.get("ports", []):
            port.pop("hostPort", None)
    if lane.args is not None:
        main_container(spec, template["annotations"])["args"] = lane.args
    return spec


def _env(own: list[Json], lane: Mapping[str, str]) -> list[Json]:
    """A $(VAR) sees only what is set before it, and of two entries with one name the later counts.

    So the lane's come first, for the container's own to refer to. One that has references itself is set again in
    the place of the entry that it replaces, where it sees what that one saw.
    """
    env = [{"name": name, "value": value} for name, value in lane.items()]
    for entry in own:
        if entry["name"] not in lane:
            env.append(entry)
        elif "$(" in lane[entry["name"]]:
            env.append({"name": entry["name"], "value": lane[entry["name"]]})
    return env


def _volume(volume: Json) -> Json:
    if projected := volume.get("projected"):
        sources = [source for source in projected.get("sources", []) if source.keys() <= set(_PROJECTED_KINDS)]
        return {"name": volume["name"], "projected": projected | {"sources": sources}}
    return volume if any(kind in volume for kind in VOLUME_KINDS) else {"name": volume["name"], "emptyDir": {}}


def _secrets(stage: Stage, lane: Lane, pod_spec: Json, found: Mapping[str, Secret]) -> list[Json]:
    sources = {swap.name: swap.source or swap.name for swap in lane.secrets}
    used = [reference for reference in references(pod_spec) if reference.kind == "Secret"]
    mounted = {reference.name for reference in used if not reference.pulls_images}
    needed = {reference.name for reference in used if not reference.pulls_images and not reference.optional}
    if unnamed := sorted(needed - sources.keys()):
        lines = "".join(f"\n    - name: {name}" for name in unnamed)
        raise CannotRehearse(
            f"it needs the Secret {', '.join(unnamed)}, which the lane does not name",
            f"Name each Secret in the policy, as it is or `from` a scratch one:\n  rehearsal:\n    secrets:{lines}",
        )
    # A pull secret goes unnamed only if no container could read it.
    sources = {ref.name: ref.name for ref in used if ref.name not in mounted} | sources
    copies = []
    for name in sorted({reference.name for reference in used} & sources.keys()):
        if secret := found.get(sources[name]):
            kind = secret.type if secret.type in _PULL_SECRET_TYPES else "Opaque"
            copies.append(SECRETS.manifest(stage.metadata(stage.copy_name(name)), type=kind, data=secret.data))
        elif sources[name] != name:
            raise CannotRehearse(f"the lane's Secret {sources[name]} does not exist")
    return copies


def _config_maps(stage: Stage, lane: Lane, pod_spec: Json, supplies: Supplies) -> list[Json]:
    copies = []
    for name in sorted({reference.name for reference in references(pod_spec) if reference.kind == "ConfigMap"}):
        content = supplies.revision.config_maps.get(name)
        swap = next((s for s in lane.config_maps if s.name in (name, generator_name(name))), ConfigMapSwap(name=name))
        if swap.source and (content := supplies.swapped_config_maps.get(swap.source)) is None:
            raise CannotRehearse(f"the lane's ConfigMap {swap.source} does not exist")
        if content is not None:
            binary = {key: value for key, value in content.get("binaryData", {}).items() if key not in swap.data}
            data = content.get("data", {}) | swap.data
            copies.append(CONFIG_MAPS.manifest(stage.metadata(stage.copy_name(name)), data=data, binaryData=binary))
    return copies


def _egress(lane: Lane, source: str) -> list[Json]:
    rules = [rule.to_json() for rule in lane.egress]
    for peer in (peer for rule in rules for peer in rule.get("to", []) if "podSelector" in peer):
        peer.setdefault("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": source}})
    return rules
