"""Unavailable: a service crash-loops, or cannot finish its rollout."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from understudy.api.terms import IncidentType
from understudy.detect import failures
from understudy.detect.detector import Detector
from understudy.detect.failures import Failure
from understudy.detect.signals import Detection, Facts, Health, Occurrence, Signal
from understudy.workloads.pods import Pod
from understudy.workloads.workload import Rollout

STEADY = timedelta(seconds=10)
_STEADY_AFTER_CRASHES = timedelta(minutes=1)
_SLOW = 3  # times the patience: for a node, a probe or a shutdown


class Trouble(NamedTuple):
    due: datetime  # when it counts
    failure: Failure


def detect(facts: Facts, now: datetime) -> Detection:
    rollout = facts.workload.rollout
    if not rollout:
        return Detection()
    if not rollout.replicas:
        return Detection(health=Health(now, "it was scaled to zero"))
    if steady := steady_at(facts):
        if now < steady:
            return Detection(look_again=steady)
        return Detection(health=Health(now, f"all {rollout.replicas} of its pods are up to date and ready"))
    return _unsettled(facts, now)


def _unsettled(facts: Facts, now: datetime) -> Detection:
    pods = _speaking(facts, now)
    troubles = [_trouble_of(pod, facts.rules.detect.stuck_after) for pod in pods if not pod.ready_since]
    troubles = [*sorted(troubles, key=lambda trouble: trouble.due), *_rollout_troubles(facts, troubles)]
    trouble = next((trouble for trouble in troubles if trouble.due <= now), None)
    if trouble is None:
        trusted = [_trusted_at(pod, pod.ready_since, facts) for pod in pods if pod.ready_since]
        times = [*trusted, *(trouble.due for trouble in troubles)]
        return Detection(look_again=min((time for time in times if time > now), default=None))
    # One failure for each revision, so that a second bad edit is diagnosed, and a good one is not blamed.
    culprit = trouble.failure.pod or (pods[-1] if pods else None)
    revision, container = culprit.revision if culprit else facts.workload.template.digest, trouble.failure.container
    edited_at, started_at = facts.config_edited_at, container.started_at if container else None
    if edited_at and started_at and culprit and culprit.created_at < edited_at < started_at:
        revision += f" {edited_at:%Y%m%d%H%M%S}"  # it was restarted with other settings
    occurrence = Occurrence(trouble.due, revision)
    summary = f"it is unavailable: {trouble.failure}"
    return Detection(Signal(IncidentType.UNAVAILABLE, [occurrence], summary, trouble.failure, lasting=True))


def steady_at(facts: Facts) -> datetime | None:
    """When a complete rollout will have lasted long enough to trust."""
    rollout, pods = facts.workload.rollout, _serving(facts)
    if not rollout or not rollout.complete or not pods:
        return None
    times = [_trusted_at(pod, pod.ready_since, facts) for pod in pods if pod.ready_since]
    return max(times) if len(times) == len(pods) else None


def time_to_get_ready(rollout: Rollout, patience: timedelta) -> timedelta:
    """How long a pod may run unready before its service counts as unavailable."""
    return min(patience * _SLOW, timedelta(seconds=rollout.deadline_seconds or 0) or timedelta.max)


def _trusted_at(pod: Pod, ready_since: datetime, facts: Facts) -> datetime:
    """A crashing pod is ready between its crashes."""
    after_crashes = max(STEADY, min(_STEADY_AFTER_CRASHES, facts.rules.detect.stuck_after))
    return ready_since + (after_crashes if any(c.restarts for c in pod.containers) else STEADY)


def _serving(facts: Facts) -> list[Pod]:
    pods = [pod for pod in facts.replicas if not pod.deleting and not pod.has_ended]
    return sorted(pods, key=lambda pod: pod.created_at)


def _speaking(facts: Facts, now: datetime) -> list[Pod]:
    """The pods of the newest revision that is in doubt. Older ones fail for a reason that may have been mended."""
    pods = _serving(facts)
    doubtful = [pod for pod in pods if not pod.ready_since or now < _trusted_at(pod, pod.ready_since, facts)]
    return [pod for pod in pods if pod.revision == doubtful[-1].revision] if doubtful else pods


def _trouble_of(pod: Pod, patience: timedelta) -> Trouble:
    """What is wrong with a pod that is not ready. Any progress restarts the wait."""
    if looping := failures.crash_loop(pod):
        return Trouble(*looping)
    since = max(pod.placed_at, pod.unready_since or pod.placed_at, *pod.exit_times)
    if blocked := failures.blocker(pod):
        return Trouble(since + patience * (_SLOW if blocked.reason == "Unschedulable" else 1), blocked)
    since = max([since, *(c.running_since for c in pod.containers if c.running_since)])
    reason = "NotReady" if pod.has_started else None
    return Trouble(since + patience * _SLOW, Failure(None, pod, failures.main_container(pod), reason, started=False))


def _rollout_troubles(facts: Facts, of_pods: list[Trouble]) -> Iterator[Trouble]:
    workload, patience, serving = facts.workload, facts.rules.detect.stuck_after, _serving(facts)
    rollout = workload.rollout
    if not rollout or workload.suspended:
        return
    if rollout.stalled_at:
        # A quota may refuse a pod for a moment, and a condition outlasts the edit that mends its cause.
        is_final = rollout.gave_up and rollout.stalled_at > workload.edited_at
        due = rollout.stalled_at if is_final else max(rollout.stalled_at, workload.edited_at) + patience
        stalled = Failure(reason="RolloutStalled", message=rollout.stalled or "")
        yield Trouble(due, of_pods[0].failure if of_pods else stalled)
    elif len(serving) < rollout.replicas and not of_pods:
        # A StatefulSet has no condition for it, and waits for each pod to be ready, or gone, before it makes the next.
        leaving = [pod.deleted_at + patience * _SLOW for pod in facts.replicas if pod.deleted_at]
        if facts.lacking_pods_since or leaving:
            times = filter(None, [facts.lacking_pods_since, *(pod.ready_since for pod in serving)])
            due = max([*leaving, *(time + patience for time in times)])
            message = f"it has {len(serving)} of its {rollout.replicas} pods"
            yield Trouble(due.replace(microsecond=0), Failure(message=message, started=False, service=workload))


DETECTOR = Detector(
    "A Deployment or StatefulSet crash-loops or cannot finish its rollout.",
    "kinds, or a watched workload's depends-on",
    of_state=detect,
    is_failure=True,
)
