"""The Job that checks a fix for real, and the private ConfigMaps of a fix that is left to GitOps."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta

from understudy.api import names
from understudy.api.base import Json, Target
from understudy.kube.resources import CONFIG_MAPS, JOBS
from understudy.operations import snapshot
from understudy.operations.artifact import Artifact, edited
from understudy.workloads import fields
from understudy.workloads.launchers import launcher_of, without_marks
from understudy.workloads.revisions import config_content
from understudy.workloads.runs import run_of
from understudy.workloads.template import references, rename
from understudy.workloads.ticks import SCHEDULED_AT, Tick, unstamped
from understudy.workloads.workload import Workload

_LONGEST_JOB_NAME = 52  # leaves room for an indexed Job's host names
_TIME_TO_JUDGE = timedelta(minutes=20)
_HISTORY_LIMITS = ("successfulJobsHistoryLimit", "failedJobsHistoryLimit")
# Argo CD or Flux would prune an object that carries their marks and is not in Git, and Helm would claim it.
_TRACKING = (
    "argocd.argoproj.io/",
    "app.kubernetes.io/instance",
    "kustomize.toolkit.fluxcd.io/",
    "helm.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "kubectl.kubernetes.io/last-applied-configuration",
)


@dataclass(frozen=True)
class RunOrder:
    operation: str
    incident: str
    workload: Workload
    artifact: Artifact
    tick: Tick
    repeats: Target | None = None
    time_left: timedelta | None = None  # until concurrencyPolicy Replace would end it

    @property
    def name(self) -> str:
        return names.derive(self.workload.name, f"fix-{self.artifact.action[:8]}{self.tick.suffix}", _LONGEST_JOB_NAME)

    def job(self, live: Json, source: Json | None = None) -> Json:
        """From the workload as it is now, or the Job that it repeats. Raises LookupError if an edit has no place."""
        workload, run_only = self.workload, self.artifact.run_only
        if (former := live["metadata"].get("annotations", {}).get(names.FORMER_DEADLINE)) is not None:
            live = deepcopy(live)
            fields.put(live, ["spec", "activeDeadlineSeconds"], int(former) if former.isdecimal() else None)
        fixed = edited(live, (edit for change in run_only if change.kind == workload.kind for edit in change.edits))
        job = self._from_cron_job(fixed, source) if workload.cron else self._from_job(fixed)
        metadata, spec = job["metadata"], job["spec"]
        if launcher_of(job):
            for tags in (metadata, spec["template"].setdefault("metadata", {})):
                tags |= {key: without_marks(tags.get(key, {})) for key in ("labels", "annotations")}
        metadata["labels"] = _untracked(metadata["labels"]) | self._labels
        metadata["annotations"] = _untracked(metadata["annotations"])
        self.tick.stamp(job)
        self._end_before_tick(job)
        if "ttlSecondsAfterFinished" in spec:  # no finalizer would do: a TTL takes the pods and their logs first
            needed = int(_TIME_TO_JUDGE.total_seconds())
            spec["ttlSecondsAfterFinished"] = max(spec["ttlSecondsAfterFinished"], needed)
        copied = {change.name for change in run_only if change.kind == CONFIG_MAPS.kind}
        for reference in list(references(spec["template"]["spec"])):
            if reference.kind == CONFIG_MAPS.kind and reference.name in copied:
                rename(spec["template"]["spec"], reference, self._copy_name(reference.name))
        return JOBS.manifest(metadata | {"namespace": workload.namespace, "name": self.name}, spec=spec)

    def copies(self, originals: Mapping[str, Json | None], owner: Json | None) -> list[Json]:
        """Raises LookupError if an original is gone."""
        copies = []
        for change in self.artifact.run_only:
            if change.kind == CONFIG_MAPS.kind:
                original = change.created if change.created is not None else originals[change.name]
                if original is None:
                    raise LookupError(f"{change.target} no longer exists")
                metadata = {"namespace": self.workload.namespace, "name": self._copy_name(change.name)}
                extras = {"labels": self._labels, "ownerReferences": [owner] if owner else []}
                copies.append(CONFIG_MAPS.manifest(metadata | extras, **config_content(edited(original, change.edits))))
        return copies

    @property
    def _labels(self) -> dict[str, str]:
        return {names.OPERATION: self.operation, names.INCIDENT: names.label_value(self.incident)}

    def _copy_name(self, original: str) -> str:
        return names.derive(original, f"fix-{names.digest(self.artifact.action, original)[:8]}")

    def _end_before_tick(self, job: Json) -> None:
        """Under Replace the controller ends only the runs that it lists, and ours cannot be listed."""
        own = job["spec"].get("activeDeadlineSeconds")
        if self.time_left and (seconds := max(int(self.time_left.total_seconds()) - 2, 2)) < (own or math.inf):
            job["metadata"]["annotations"][names.TEMPLATE_DEADLINE] = str(own or "none")
            job["spec"]["activeDeadlineSeconds"] = seconds

    def _from_cron_job(self, cron_job: Json, source: Json | None) -> Json:
        template = cron_job["spec"]["jobTemplate"]
        job = _copy_of(deepcopy(source)) if source else {"metadata": _tags(template), "spec": template["spec"]}
        job["metadata"]["ownerReferences"] = [self.workload.owner.reference | {"controller": True}]
        if source:
            job["metadata"]["annotations"].setdefault(names.REPEATS, source["metadata"]["name"])
        if any(cron_job["spec"].get(limit) == 0 for limit in _HISTORY_LIMITS):
            job["metadata"]["finalizers"] = [names.FINALIZER]  # or it would be deleted the moment it ends
        return job

    def _from_job(self, original: Json) -> Json:
        job = _copy_of(original)
        job["metadata"]["annotations"] |= run_of(self.workload.key, self.workload.uid)
        return job


def _copy_of(original: Json) -> Json:
    """Without what the API server and Understudy added to it."""
    job: Json = {"metadata": _tags(original), "spec": original["spec"]}
    spec, annotations = job["spec"], job["metadata"]["annotations"]
    snapshot.forget_identity(job)
    for key in ("manualSelector", "managedBy"):
        spec.pop(key, None)
    annotations.pop(names.FORMER_DEADLINE, None)
    if (own := annotations.pop(names.TEMPLATE_DEADLINE, None)) is not None:
        fields.put(spec, ["activeDeadlineSeconds"], int(own) if own.isdecimal() else None)
    spec["template"] = unstamped(spec["template"], annotations.get(SCHEDULED_AT))
    return job


def _tags(manifest: Json) -> Json:
    return {key: manifest.get("metadata", {}).get(key, {}) for key in ("labels", "annotations")}


def _untracked(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if not key.startswith(_TRACKING)}
