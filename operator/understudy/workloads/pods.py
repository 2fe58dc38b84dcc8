"""A pod's containers and how each of them fares."""

import sys
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from understudy.api.base import Json
from understudy.kube.resources import Key
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.metadata import condition, identity, instant, moment
from understudy.workloads.template import main_container

Role = Literal["init", "sidecar", "main", "other"]


@dataclass(frozen=True, slots=True)
class Exit:
    code: int
    reason: str
    message: str
    finished_at: datetime | None
    started_at: datetime | None = None

    @property
    def is_failure(self) -> bool:
        return self.code != 0 or self.reason == "OOMKilled"


@dataclass(frozen=True, slots=True)
class Container:
    name: str
    role: Role
    image_id: str
    running_since: datetime | None
    waiting: tuple[str, str] | None  # the reason and the message
    exit: Exit | None
    previous_exit: Exit | None
    restarts: int

    @property
    def has_started(self) -> bool:
        return bool(self.running_since or self.last_exit)

    @property
    def started_at(self) -> datetime | None:
        """Of its latest life."""
        return self.running_since or (self.last_exit.started_at if self.last_exit else None)

    @property
    def last_exit(self) -> Exit | None:
        return self.exit or self.previous_exit


@dataclass(frozen=True, slots=True)
class Pod:
    namespace: str
    name: str
    uid: str
    version: int
    owner: str | Key  # a Job's UID, or a service's key
    created_at: datetime
    phase: str
    ready_since: datetime | None
    unready_since: datetime | None
    deleted_at: datetime | None  # when its deletion was asked for
    unschedulable: str | None  # the scheduler's message
    verdict: tuple[str, str] | None  # the reason and message, if Kubernetes ended the pod as a whole
    disrupted: bool
    containers: tuple[Container, ...]
    placed_at: datetime  # when it got a node; until then, its creation
    revision: str  # of a service's pod: its controller's hash of the template
    index: str | None  # in an Indexed Job

    @property
    def has_started(self) -> bool:
        return any(container.has_started for container in self.containers)

    @property
    def deleting(self) -> bool:
        return self.deleted_at is not None

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def exit_times(self) -> list[datetime]:
        """When its containers ended. A sidecar's restarts say nothing of the work."""
        exits = (c.last_exit for c in self.containers if c.role != "sidecar")
        return [ended.finished_at for ended in exits if ended and ended.finished_at]

    @property
    def images(self) -> dict[str, str]:
        return {container.name: container.image_id for container in self.containers if container.image_id}


def read_pod(manifest: Json) -> Pod | None:
    metadata, spec, status = manifest["metadata"], manifest["spec"], manifest.get("status", {})
    owner = _owner(metadata)
    if owner is None:
        return None
    roles: dict[str, Role] = {
        **{
            c["name"]: "sidecar" if c.get("restartPolicy") == "Always" else "init"
            for c in spec.get("initContainers", ())
        },
        **{c["name"]: "other" for c in spec["containers"]},
        main_container(spec, metadata.get("annotations", {}))["name"]: "main",
    }
    statuses = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    disruption, unscheduled = condition(status, "DisruptionTarget"), condition(status, "PodScheduled", "False")
    ending = status if status.get("reason") else disruption
    gone_by = moment(metadata.get("deletionTimestamp"))
    created_at, labels = instant(metadata["creationTimestamp"]), metadata.get("labels", {})
    return Pod(
        *identity(metadata),
        owner=owner,
        created_at=created_at,
        phase=sys.intern(status.get("phase", "Pending")),
        ready_since=_since(status, "Ready"),
        unready_since=_since(status, "Ready", "False"),
        deleted_at=gone_by and gone_by - timedelta(seconds=metadata.get("deletionGracePeriodSeconds", 0)),
        unschedulable=unscheduled.get("message", "") if unscheduled else None,
        verdict=(ending.get("reason", ""), ending.get("message", "")) if ending else None,
        disrupted=disruption is not None,
        containers=tuple(_container(entry, roles.get(entry["name"], "other")) for entry in statuses),
        placed_at=_since(status, "PodScheduled") or created_at,
        revision=sys.intern(labels.get("pod-template-hash") or labels.get("controller-revision-hash", "")),
        index=metadata.get("annotations", {}).get("batch.kubernetes.io/job-completion-index"),
    )


def _since(status: Json, kind: str, state: str = "True") -> datetime | None:
    return moment((condition(status, kind, state) or {}).get("lastTransitionTime"))


def _owner(metadata: Json) -> str | Key | None:
    for owner in metadata.get("ownerReferences", ()):
        if owner["kind"] == "Job":
            return str(owner["uid"])
        for kind, adapter in ADAPTERS.items():
            if name := adapter.pod_owner(owner, metadata.get("labels", {})):
                return Key(kind, metadata["namespace"], name)
    return None


def _container(status: Json, role: Role) -> Container:
    state = status.get("state", {})
    waiting = state.get("waiting")
    return Container(
        name=sys.intern(status["name"]),
        role=role,
        image_id=sys.intern(status.get("imageID", "")),
        running_since=moment(state.get("running", {}).get("startedAt")),
        waiting=None if waiting is None else (waiting.get("reason", ""), waiting.get("message", "")),
        exit=_exit(state),
        previous_exit=_exit(status.get("lastState", {})),
        restarts=status.get("restartCount", 0),
    )


def _exit(state: Json) -> Exit | None:
    if not (ended := state.get("terminated")):
        return None
    reason = sys.intern(ended.get("reason", ""))
    times = moment(ended.get("finishedAt")), moment(ended.get("startedAt"))
    return Exit(ended["exitCode"], reason, ended.get("message", ""), *times)
