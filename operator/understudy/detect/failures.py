"""Which container of which pod is to blame. The Job's own reason, such as BackoffLimitExceeded, is rarely the cause."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from understudy.workloads.pods import Container, Exit, Pod
from understudy.workloads.runs import Run
from understudy.workloads.workload import Workload

_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff")
_CRASH_LOOP = 2  # restarts
_QUICK_SUCCESSION = timedelta(minutes=10)  # as for the kubelet's back-off
_SHUTDOWN_CODES = (137, 143)
_BACK_OFF = re.compile(r'Back-off pulling image "[^"]*": \w+: ')


@dataclass(frozen=True)
class Failure:
    run: Run | None = None
    pod: Pod | None = None
    container: Container | None = None  # whose log tells
    reason: str | None = None  # None: only the Events can tell
    exit_code: int | None = None
    message: str = ""  # from Kubernetes
    started: bool = True
    work_done: bool = False
    service: Workload | None = None  # whose Events tell, if it has no pod to blame

    def __str__(self) -> str:
        who = f"container {self.container.name}" if self.container else "its pod" if self.pod else "it"
        why = f" ({self.reason})" if self.reason and self.reason != "Error" else ""
        if self.exit_code is not None:
            return f"{who} exited with code {self.exit_code}{why}"
        return f"{who} {'did not finish' if self.started else 'cannot start'}{why}"


def crash(pod: Pod) -> Failure | None:
    """The first container that failed by itself. A sidecar is blamed only if no other can be."""
    failed = [found for container in pod.containers if (found := _own_failure(pod, container))]
    if not failed:
        return None
    container, ended = min(failed, key=lambda f: (f[0].role == "sidecar", f[1].finished_at or pod.created_at))
    return Failure(None, pod, container, ended.reason, ended.code, ended.message, work_done=main_succeeded(pod))


def crash_loop(pod: Pod) -> tuple[datetime, Failure] | None:
    """When a container that keeps stopping last did so, if it is down now."""
    for container in pod.containers:
        ended, earlier = container.last_exit, container.previous_exit
        if container.restarts < _CRASH_LOOP or not (ended and ended.finished_at and earlier and earlier.finished_at):
            continue
        backing_off = container.waiting is not None and container.waiting[0] == "CrashLoopBackOff"
        stopped = container.exit is not None and (container.role != "init" or container.exit.is_failure)
        if backing_off or (stopped and ended.finished_at - earlier.finished_at < _QUICK_SUCCESSION):
            return ended.finished_at, crash(pod) or Failure(None, pod, container, ended.reason, ended.code)
    return None


def blocker(pod: Pod) -> Failure | None:
    """What keeps a pod from starting, if its status says."""
    if pod.unschedulable is not None:
        return Failure(None, pod, None, "Unschedulable", message=pod.unschedulable, started=False)
    for container in pod.containers:
        if container.waiting and container.waiting[0] not in _ON_ITS_WAY:
            # The kubelet alternates between these two reasons for one fault.
            reason, message = container.waiting[0].replace("ImagePullBackOff", "ErrImagePull"), container.waiting[1]
            done = main_succeeded(pod)
            return Failure(None, pod, container, reason, None, _BACK_OFF.sub("", message), pod.has_started, done)
    return None


def main_container(pod: Pod) -> Container | None:
    return next((container for container in pod.containers if container.role == "main"), None)


def main_succeeded(pod: Pod) -> bool:
    main = main_container(pod)
    return bool(main and main.exit and not main.exit.is_failure and not _was_shut_down(pod, main, main.exit))


def is_working(run: Run, pods: Sequence[Pod]) -> bool:
    """It has begun, and is not known to be held up: between two tries it is still at work."""
    if not run.is_active or run.suspended or run.deleting:
        return False
    alive = [pod for pod in pods if not pod.has_ended]
    is_running = any(c.running_since for pod in alive for c in pod.containers if c.role != "sidecar")
    return is_running or (has_started(run, pods) and not run.reason and not any(map(blocker, alive)))


def has_started(run: Run, pods: Sequence[Pod]) -> bool:
    """A pod that is gone is taken to have started."""
    return any(pod.has_started for pod in pods) or run.failed_pods + run.finished_shards > sum(
        p.has_ended for p in pods
    )


def killed_for_memory(pod: Pod) -> bool:
    """A shell can outlive its killed child and exit 0."""
    return any(c.exit and c.exit.reason == "OOMKilled" and c.role != "sidecar" for c in pod.containers)


def blame(run: Run, pods: Sequence[Pod]) -> Failure:
    """Why a run failed."""
    if run.cut_short:
        stopped = max(pods, key=lambda pod: (pod.disrupted, pod.deleting, pod.phase == "Succeeded"), default=None)
        return Failure(
            run, stopped, main_container(stopped) if stopped else None, run.reason, message=run.message or ""
        )
    done = {pod.index for pod in pods if pod.index and _did_its_work(pod)}
    suspects = [pod for pod in reversed(pods) if not _did_its_work(pod) and pod.index not in done]
    ended = [failure for pod in suspects if (failure := _downfall(pod))]
    blocked = [failure for pod in suspects if (failure := blocker(pod))]
    # A pod that cannot start uses up no retry. It only lets the deadline pass.
    if causes := (blocked + ended if run.reason == "DeadlineExceeded" else ended + blocked):
        return replace(causes[0], run=run)
    message = run.message or ""
    pod = next((pod for pod in suspects if not pod.has_ended or pod.deleting), None)
    if pod is None:
        return Failure(run, reason=run.reason if run.had_pods else None, message=message, started=run.had_pods)
    if not pod.has_started:
        return Failure(run, pod, started=False)
    return Failure(run, pod, main_container(pod), run.reason, message=message, work_done=main_succeeded(pod))


def was_cancelled(run: Run, pods: Sequence[Pod], usual_deadline: int | None) -> bool:
    """Somebody cut a failed run's deadline short, or deleted its pod under it."""
    if run.reason == "DeadlineExceeded":
        deadline = run.template.deadline or 0
        return run.edited and (usual_deadline is None or deadline < usual_deadline or deadline <= 1)
    lost = [pod for pod in pods if not _did_its_work(pod)]
    return bool(lost) and all(
        pod.deleted_at and pod.deleted_at <= run.ended_at and not pod.verdict and not crash(pod) for pod in lost
    )


def _did_its_work(pod: Pod) -> bool:
    """A program may also exit 0 when it is told to stop."""
    return pod.phase == "Succeeded" and main_succeeded(pod) and not killed_for_memory(pod)


def _downfall(pod: Pod) -> Failure | None:
    """How a pod came to fail: through Kubernetes, as in an eviction, or by itself."""
    crashed = crash(pod)
    if pod.verdict and (pod.disrupted or pod.phase == "Failed") and (pod.verdict[0] == "Evicted" or not crashed):
        reason, message = pod.verdict
        done = pod.deleting and main_succeeded(pod)  # only a deletion's time shows that it ended before
        return Failure(None, pod, main_container(pod), reason, message=message, work_done=done)
    return crashed


def _own_failure(pod: Pod, container: Container) -> tuple[Container, Exit] | None:
    """The container as of its last failure, unless that came of being shut down."""
    if container.exit and not _was_shut_down(pod, container, container.exit):
        return (container, container.exit) if container.exit.is_failure else None
    earlier = container.previous_exit
    return (replace(container, exit=None), earlier) if earlier and earlier.is_failure and _is_known(earlier) else None


def _is_known(ended: Exit) -> bool:
    return ended.reason != "ContainerStatusUnknown"


def _was_shut_down(pod: Pod, container: Container, ended: Exit) -> bool:
    if ended.reason == "OOMKilled":
        return False
    signalled = ended.code in _SHUTDOWN_CODES
    if not _is_known(ended) or (signalled and (container.role == "sidecar" or pod.verdict is not None)):
        return True
    # Times are in whole seconds. In a tie the deletion came first: the Job controller takes a second to react.
    return bool(pod.deleted_at and ended.finished_at and ended.finished_at >= pod.deleted_at)
