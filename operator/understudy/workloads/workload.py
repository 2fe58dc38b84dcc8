"""A workload of any kind, and the adapter that each kind supplies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from understudy.api import names
from understudy.api.base import Json, Target
from understudy.kube.resources import Handle, Key, Resource
from understudy.policy.schedule import Schedule
from understudy.workloads import fields, metadata
from understudy.workloads.launchers import Launcher
from understudy.workloads.metadata import GitOps
from understudy.workloads.template import Template

_shared = lru_cache(maxsize=256)(str)  # one copy of the values that many labels have


@dataclass(frozen=True, slots=True)
class Cron:
    schedule: Schedule
    concurrency: str
    hides_failures: bool  # a TTL or a history limit of 0 deletes failed Jobs
    last_scheduled_at: datetime | None
    last_succeeded_at: datetime | None
    active: tuple[str, ...]  # the UIDs of the Jobs that its controller takes to be running
    starting_deadline: int | None = None


@dataclass(frozen=True, slots=True)
class Rollout:
    replicas: int
    complete: bool  # every replica runs the current template and is available
    stalled: str | None  # the controller's message, once it has given up or cannot create pods
    pod_labels: Mapping[str, str]
    stalled_at: datetime | None = None
    gave_up: bool = False  # its progress deadline has passed
    lacks_pods: bool = False
    deadline_seconds: int | None = None  # for progress; a StatefulSet has none


@dataclass(frozen=True, slots=True)
class Workload:
    namespace: str
    name: str
    uid: str
    version: int
    adapter: "Adapter"
    generation: int
    labels: Mapping[str, str]
    created_at: datetime
    edited_at: datetime
    deleting: bool
    template: Template
    depends_on: str
    commit: str | None
    gitops: GitOps | None
    suspended: bool = False  # or paused
    retries: int = 0  # how often a failed run is tried again by Kubernetes
    cron: Cron | None = None
    rollout: Rollout | None = None
    launcher: Launcher | None = None
    helm_release: str | None = None
    lingers_until: datetime | None = None  # of a failed bare Job that its TTL deletes before anybody has heard of it

    @property
    def kind(self) -> str:
        return self.adapter.resource.kind

    @property
    def key(self) -> Key:
        return Key(self.kind, self.namespace, self.name)

    @property
    def owner(self) -> Handle:
        return Handle(self.adapter.resource, self.namespace, self.name, self.uid)

    @property
    def history(self) -> Handle:
        """Whom its ledger, revisions and profiles belong to. A bare Job is new with each run."""
        return self.owner._replace(by_name=self.adapter.editable)

    @property
    def target(self) -> Target:
        return Target(kind=self.kind, name=self.name, uid=self.uid)


@dataclass(frozen=True)
class Adapter:
    resource: Resource
    # The Workload fields that are particular to the kind; None if the object is no workload of its own.
    particulars: Callable[[Json], dict[str, Any] | None]
    short_names: tuple[str, ...] = ()
    # For a service: its name, from a pod's owner reference and labels, if the pod is one of this kind's.
    pod_owner: Callable[[Json, Mapping[str, str]], str | None] = lambda owner, labels: None
    job_spec_path: tuple[str, ...] | None = None  # None for a service, which has no runs
    editable: bool = True  # if not, a fix is a new Job
    left_to_people: str | None = None  # why the agent does not recover this kind

    @property
    def template_path(self) -> tuple[str, ...]:
        return (*(self.job_spec_path or ("spec",)), "template")

    @property
    def deadline_path(self) -> tuple[str, ...] | None:
        return self.job_spec_path and (*self.job_spec_path, "activeDeadlineSeconds")

    def template(self, manifest: Json) -> Template:
        deadline = fields.get(manifest, self.deadline_path) if self.deadline_path else None
        return Template.of(fields.get(manifest, self.template_path), deadline)

    def outline(self, template: Template) -> Json:
        """As much of a manifest of this kind as the template fills, so that paths into the two agree."""
        content = template.to_json()
        manifest: Json = {}
        pod_template = {"metadata": {"annotations": content["annotations"]}, "spec": content["spec"]}
        fields.put(manifest, self.template_path, pod_template)
        if self.deadline_path:
            fields.put(manifest, self.deadline_path, content["deadline"])
        return manifest

    def read(self, manifest: Json) -> Workload | None:
        particulars = self.particulars(manifest)
        if particulars is None:
            return None
        meta = manifest["metadata"]
        return Workload(
            *metadata.identity(meta),
            adapter=self,
            generation=meta.get("generation", 1),
            labels={key: _shared(value) for key, value in meta.get("labels", {}).items()},
            created_at=metadata.instant(meta["creationTimestamp"]),
            edited_at=metadata.edited_at(meta),
            deleting="deletionTimestamp" in meta,
            template=self.template(manifest),
            depends_on=meta.get("annotations", {}).get(names.DEPENDS_ON, ""),
            commit=metadata.commit(meta),
            gitops=metadata.gitops_owner(self.resource.kind, meta),
            helm_release=meta.get("annotations", {}).get(metadata.HELM_RELEASE),
            **particulars,
        )
