"""A run is a Job, as far as Understudy needs to know it."""

import sys
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from functools import lru_cache

from understudy.api import names
from understudy.api.base import Json
from understudy.kube.resources import Key
from understudy.workloads.launchers import Launcher, launcher_of
from understudy.workloads.metadata import condition, identity, instant, moment
from understudy.workloads.template import Template, containers
from understudy.workloads.ticks import SCHEDULED_AT, unstamped

INSTANTIATE = "cronjob.kubernetes.io/instantiate"  # "manual" on `kubectl create job --from`
_DEFAULT_BACKOFF_LIMIT = 6


class Outcome(Enum):
    ACTIVE = "Active"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


@dataclass(frozen=True, slots=True)
class Run:
    namespace: str
    name: str
    uid: str
    version: int
    workload: Key
    workload_uid: str
    template: Template
    created_at: datetime
    resumed_at: datetime  # its creation, or the end of its last suspension
    finished_at: datetime | None
    scheduled_at: datetime | None
    outcome: Outcome
    reason: str | None  # of the Failed condition, or of FailureTarget while its pods are being stopped
    message: str | None
    by_cron: bool
    had_pods: bool
    edited: bool
    suspended: bool
    deleting: bool
    is_test: bool
    operation: str | None  # the ReversibleOperation that started it
    rehearsal: str | None  # the rehearsal that it belongs to
    launcher: Launcher | None = None
    custom: bool = False  # it ran a template that its CronJob is not known to have had
    retried: bool = False  # Kubernetes ran it again, as a whole
    finished_shards: int = 0
    failed_pods: int = 0
    ends_at_tick: bool = False  # a real run whose deadline is its CronJob's next tick
    stops_stragglers: bool = False  # a success policy ends its last pods
    cut_short: bool = False  # it is Complete only because it exited with 0 when it was told to stop

    @property
    def is_active(self) -> bool:
        return self.outcome is Outcome.ACTIVE

    @property
    def was_replaced(self) -> bool:
        """It was ended for the next tick, as concurrencyPolicy Replace asks."""
        return self.ends_at_tick and self.reason == "DeadlineExceeded" and not self.edited

    @property
    def ended_at(self) -> datetime:
        return self.finished_at or self.created_at

    @property
    def duration(self) -> timedelta:
        return self.ended_at - self.created_at


def belongs_to(metadata: Json) -> tuple[Key, str]:
    """The workload of a Job, and its UID. A Job that belongs to nothing else is its own."""
    namespace, annotations = sys.intern(metadata["namespace"]), metadata.get("annotations", {})
    for owner in metadata.get("ownerReferences", ()):
        if owner["kind"] == "CronJob":
            return _cron_job(namespace, owner["name"]), sys.intern(owner["uid"])
    # A rehearsal, or the new Job that stands in for a bare one, says so as "Kind/namespace/name/uid".
    match annotations.get(names.RUN_OF, "").split("/"):
        case [kind, source, name, uid] if source == namespace or names.REHEARSAL in metadata.get("labels", {}):
            return Key(kind, source, name), uid
    return Key("Job", namespace, metadata["name"]), metadata["uid"]


@lru_cache(maxsize=16)
def _cron_job(namespace: str, name: str) -> Key:
    """Its Jobs are listed one after another, and share the key."""
    return Key("CronJob", namespace, name)


def run_of(workload: Key, uid: str) -> dict[str, str]:
    """The annotation that ties a Job to a workload that cannot own it."""
    return {names.RUN_OF: "/".join([*workload, uid])}


def retries(job_spec: Json) -> int:
    limit: int = job_spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT)
    return int(job_spec.get("backoffLimitPerIndex", limit))


def read_run(manifest: Json) -> Run:
    metadata, spec, status = manifest["metadata"], manifest["spec"], manifest.get("status", {})
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    complete, failed = condition(status, "Complete"), condition(status, "Failed")
    ending, failing = failed or complete or {}, failed or condition(status, "FailureTarget") or {}
    created_at = instant(metadata["creationTimestamp"])
    operation = labels.get(names.OPERATION)
    by_cron = SCHEDULED_AT in annotations and INSTANTIATE not in annotations and not operation
    is_sharded = (spec.get("completions") or spec.get("parallelism", 1)) > 1
    return Run(
        *identity(metadata),
        *belongs_to(metadata),
        template=_source_template(spec, annotations)
        if operation
        else Template.of(spec["template"], spec.get("activeDeadlineSeconds")),
        created_at=created_at,
        resumed_at=moment(status.get("startTime")) or created_at,
        finished_at=(moment(ending.get("lastTransitionTime")) or created_at) if ending else None,
        scheduled_at=_scheduled_at(annotations),
        outcome=Outcome.FAILED if failed else Outcome.SUCCEEDED if complete else Outcome.ACTIVE,
        reason=failing.get("reason"),
        message=failing.get("message"),
        by_cron=by_cron,
        had_pods=any(status.get(count) for count in ("active", "failed", "succeeded", "terminating")),
        edited=metadata.get("generation", 1) > 1,
        # Until its controller has seen a resume, the start time is still the old one.
        suspended=spec.get("suspend", False) or condition(status, "Suspended") is not None,
        deleting="deletionTimestamp" in metadata,
        is_test=names.TEST in labels or spec.get("managedBy") == names.RESTORED,
        operation=operation,
        rehearsal=labels.get(names.REHEARSAL),
        launcher=None if by_cron or operation else launcher_of(manifest),
        custom=bool(operation) and names.REPEATS in annotations,
        retried=bool(failed) and not is_sharded and _was_retried(spec, status, failing.get("reason")),
        finished_shards=status.get("succeeded", 0) if is_sharded else 0,
        failed_pods=status.get("failed", 0),
        ends_at_tick=names.TEMPLATE_DEADLINE in annotations,
        stops_stragglers="successPolicy" in spec,
    )


def _source_template(spec: Json, annotations: Json) -> Template:
    """A real run's, without what Understudy added."""
    deadline = spec.get("activeDeadlineSeconds")
    if (own := annotations.get(names.TEMPLATE_DEADLINE)) is not None:
        deadline = int(own) if own.isdecimal() else None
    return Template.of(unstamped(spec["template"], annotations.get(SCHEDULED_AT)), deadline)


def _was_retried(spec: Json, status: Json, reason: str | None) -> bool:
    pod_spec = spec["template"]["spec"]
    if pod_spec.get("restartPolicy") != "OnFailure":
        return reason != "PodFailurePolicy" and status.get("failed", 0) > 1
    # The kubelet restarts only the container that failed.
    steps = [each for each in containers(pod_spec) if each.get("restartPolicy") != "Always"]
    return len(steps) == 1 and reason == "BackoffLimitExceeded" and retries(spec) > 0


def _scheduled_at(annotations: Json) -> datetime | None:
    try:
        time = moment(annotations.get(SCHEDULED_AT))
    except ValueError:  # anybody can write an annotation
        return None
    return time if time and time.tzinfo else None
