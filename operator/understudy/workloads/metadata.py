"""What an object's metadata tells: when it was edited, and whether GitOps manages it."""

import sys
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal

from understudy.api import names
from understudy.api.base import Json

HELM_RELEASE = "meta.helm.sh/release-name"
_COMMIT_KEYS = (names.COMMIT, "org.opencontainers.image.revision", "app.kubernetes.io/commit")
_FLUX_LABELS = ("kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io")
_SYNC_MANAGERS: dict[str, Literal["ArgoCD", "Flux"]] = {
    "argocd-controller": "ArgoCD",
    "argocd-application-controller": "ArgoCD",
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
}


@dataclass(frozen=True, slots=True)
class GitOps:
    tool: Literal["ArgoCD", "Flux"]
    application: str
    synced_at: datetime | None  # when its controller last changed the object


@dataclass(frozen=True, slots=True)
class Seen:
    """An object of which only the metadata is watched."""

    namespace: str
    name: str
    uid: str
    version: int
    edited_at: datetime
    gitops: GitOps | None


def read_seen(manifest: Json, kind: str = "ConfigMap") -> Seen:
    metadata = manifest["metadata"]
    return Seen(*identity(metadata), edited_at(metadata), gitops_owner(kind, metadata))


def identity(metadata: Json) -> tuple[str, str, str, int]:
    return sys.intern(metadata["namespace"]), metadata["name"], metadata["uid"], int(metadata["resourceVersion"])


@lru_cache(maxsize=256)
def instant(text: str) -> datetime:
    """An object names the same second many times over, and its record holds it once."""
    return datetime.fromisoformat(text)


def moment(text: str | None) -> datetime | None:
    return instant(text) if text else None


def condition(status: Json, kind: str, state: str = "True") -> Json | None:
    return next((c for c in status.get("conditions") or () if c["type"] == kind and c["status"] == state), None)


def edited_at(metadata: Json) -> datetime:
    """When anything but its status last changed, to the second."""
    times = [
        entry.get("time", "") for entry in metadata.get("managedFields", ()) if entry.get("subresource") != "status"
    ]
    return instant(max([metadata["creationTimestamp"], *times]))


def commit(metadata: Json) -> str | None:
    tags = metadata.get("labels", {}) | metadata.get("annotations", {})
    return next((tags[key] for key in _COMMIT_KEYS if key in tags), None)


def gitops_owner(kind: str, metadata: Json) -> GitOps | None:
    syncs = [entry for entry in metadata.get("managedFields", ()) if entry.get("manager") in _SYNC_MANAGERS]
    synced_at = moment(max((entry.get("time", "") for entry in syncs), default=None))
    # "application:group/kind:namespace/name". One that names another object was merely copied here.
    application, _, tracked = metadata.get("annotations", {}).get("argocd.argoproj.io/tracking-id", "").partition(":")
    if tracked.endswith(f"/{kind}:{metadata['namespace']}/{metadata['name']}"):
        return GitOps("ArgoCD", application, synced_at)
    labels = metadata.get("labels", {})
    for group in _FLUX_LABELS:
        if name := labels.get(f"{group}/name"):
            return GitOps("Flux", f"{labels.get(f'{group}/namespace', metadata['namespace'])}/{name}", synced_at)
    if syncs:
        return GitOps(
            _SYNC_MANAGERS[syncs[0]["manager"]], labels.get("app.kubernetes.io/instance", "unknown"), synced_at
        )
    return None
