"""A pod template, held as bytes and shared between a workload and its runs, and what it refers to."""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

import orjson

from understudy.api import names
from understudy.api.base import Json
from understudy.workloads import fields

# Where a template names a host: in a URL, before a port, after a flag, or in a variable that says so.
_HOST = re.compile(
    rb"(?://(?:[^/@\s\"]{1,200}@)?|(?:-h|host)(?:=| |\",\")|(?:HOST|HOSTNAME|SERVER|ADDR|ADDRESS)\",\"value\":\")"
    rb"([a-z][a-z0-9.-]{0,252})|\"([a-z][a-z0-9.-]{0,252}):\d{2,5}\""
)
_NO_CLAIMS: Mapping[str, bool] = {}  # one for all


class Reference(NamedTuple):
    kind: Literal["ConfigMap", "Secret"]
    name: str
    path: tuple[str | int, ...]  # from the pod spec to the field that holds the name
    key: str | None = None
    optional: bool = False
    pulls_images: bool = False


class Template:
    """Equal templates are the same object. The deadline belongs to the Job, but shapes a run just the same."""

    _known: "WeakValueDictionary[bytes, Template]" = WeakValueDictionary()

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded

    @classmethod
    def of(cls, pod_template: Json, deadline: int | None = None) -> "Template":
        annotations = pod_template.get("metadata", {}).get("annotations", {})
        content = {"annotations": annotations, "spec": pod_template["spec"], "deadline": deadline}
        return cls.from_json(content)

    @classmethod
    def from_json(cls, content: Json) -> "Template":
        # The copy drops the spare room in orjson's buffer.
        encoded = bytes(memoryview(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)))
        return cls._known.setdefault(encoded, cls(encoded))

    def to_json(self) -> Json:
        """A fresh copy, with the keys annotations, spec and deadline."""
        content: Json = orjson.loads(self._encoded)
        return content

    @property
    def pod_spec(self) -> Json:
        spec: Json = self.to_json()["spec"]
        return spec

    @property
    def deadline(self) -> int | None:
        seconds: int | None = self.to_json()["deadline"]
        return seconds

    @property
    def digest(self) -> str:
        return names.digest(self._encoded)[:16]

    @property
    def can_be_killed_unmarked(self) -> bool:
        """It has a limit or a probe by which the kubelet may stop it, and say so only in an Event."""
        return any(key in self._encoded for key in (b'"sizeLimit"', b'"ephemeral-storage"', b"nessProbe", b"upProbe"))

    @cached_property
    def config_maps(self) -> tuple[str, ...]:
        return self._names("ConfigMap") if b'"configMap' in self._encoded else ()

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        return self._names("Secret") if b"ecret" in self._encoded else ()

    @cached_property
    def claims(self) -> Mapping[str, bool]:
        """Each volume claim, and whether it is only read."""
        if b'"persistentVolumeClaim"' not in self._encoded:
            return _NO_CLAIMS
        spec = self.pod_spec
        written = {m["name"] for c in containers(spec) for m in c.get("volumeMounts", []) if not m.get("readOnly")}
        return {
            claim["claimName"]: claim.get("readOnly", False) or volume["name"] not in written
            for volume in spec.get("volumes", [])
            if (claim := volume.get("persistentVolumeClaim"))
        }

    @cached_property
    def hosts(self) -> tuple[str, ...]:
        found = (named or ported for named, ported in _HOST.findall(self._encoded))
        return tuple({sys.intern(host.decode().rstrip(".")) for host in found})

    def _names(self, kind: str) -> tuple[str, ...]:
        return tuple(sorted({sys.intern(each.name) for each in references(self.pod_spec) if each.kind == kind}))


def containers(pod_spec: Json) -> list[Json]:
    return [*pod_spec.get("initContainers", []), *pod_spec["containers"]]


def main_container(pod_spec: Json, annotations: Json) -> Json:
    """The one that `kubectl logs` would pick."""
    named = fields.item(annotations.get("kubectl.kubernetes.io/default-container", ""))
    container: Json = fields.get(pod_spec["containers"], [named]) or pod_spec["containers"][0]
    return container


_REFERRING_KEYS: dict[str, Literal["ConfigMap", "Secret"]] = {
    "configMap": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
    "secret": "Secret",
    "secretRef": "Secret",
    "secretKeyRef": "Secret",
    "nodePublishSecretRef": "Secret",
    "azureFile": "Secret",
    "imagePullSecrets": "Secret",
}


def references(value: object, path: tuple[str | int, ...] = (), under: str = "") -> Iterator[Reference]:
    """Every ConfigMap and Secret that a pod spec names."""
    if isinstance(value, list):
        for index, entry in enumerate(value):
            yield from references(entry, (*path, index), under)
    elif isinstance(value, dict):
        field = "secretName" if "secretName" in value else "name"
        if under in _REFERRING_KEYS and value.get(field):
            optional, pulls = value.get("optional", False), under == "imagePullSecrets"
            yield Reference(_REFERRING_KEYS[under], value[field], (*path, field), value.get("key"), optional, pulls)
        else:
            for key, entry in value.items():
                yield from references(entry, (*path, key), key)


def rename(pod_spec: Json, reference: Reference, name: str) -> None:
    holder = pod_spec
    for part in reference.path[:-1]:
        holder = holder[part]  # type: ignore[index]
    holder[str(reference.path[-1])] = name


def generator_name(name: str) -> str:
    """A ConfigMap's name without the hash that Kustomize or a chart appends."""
    return re.sub(r"-([245-9bcdfghkmt]{10}|(?=[a-f]*\d)[0-9a-f]{8,64})$", "", name)
