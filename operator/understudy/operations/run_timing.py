"""When the real run may start, so that it neither overlaps another run nor repeats one."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from understudy.detect.failures import blocker, has_started, is_working
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Run
from understudy.workloads.workload import Cron

TICK_MARGIN = timedelta(seconds=5)  # for the CronJob's controller to start a run, and for its Job to reach us
_TIME_TO_START = timedelta(minutes=2)
_STARTING = ("", "ContainerCreating", "PodInitializing")


def worked_before(run: Run, pods: Sequence[Pod], moment: datetime) -> bool:
    """Whether any container had started by then."""
    starts = [c.started_at for pod in pods for c in pod.containers if c.has_started]
    has_lost_pods = run.failed_pods + run.finished_shards > sum(pod.has_ended for pod in pods)
    is_unknown = has_lost_pods or (not run.is_active and not starts)
    return is_unknown or any(start is None or start < moment for start in starts)


def is_starting(run: Run, pods: Sequence[Pod], now: datetime) -> bool:
    """Nothing is known to hold it up. Its container may be running already: a pod's status lags."""
    is_young = (
        run.is_active
        and not (run.deleting or run.suspended or run.reason or run.edited)
        and now < run.created_at + _TIME_TO_START
    )
    return is_young and not has_started(run, pods) and not any(map(blocker, pods))


def may_be_working(run: Run, pods: Sequence[Pod], now: datetime) -> bool:
    return is_working(run, pods) or is_starting(run, pods, now)


def is_in_the_way(run: Run, pods: Sequence[Pod]) -> bool:
    """A Job that was deleted or has failed may have pods that are still shutting down."""
    is_stopping = any(c.running_since for pod in pods if not pod.has_ended for c in pod.containers)
    return (run.is_active and not run.deleting) or is_stopping


def crossed_tick(cron: Cron, usual: timedelta | None, now: datetime, *, has_the_fix: bool) -> datetime | None:
    """The tick that a run started now would cross. `has_the_fix` says whether that tick's run would."""
    length = (usual or timedelta()) + TICK_MARGIN
    tick = cron.schedule.next_tick(cron.last_scheduled_at) if cron.last_scheduled_at else None
    if tick is None or tick <= now - TICK_MARGIN:
        tick = cron.schedule.next_tick(now - TICK_MARGIN)
    if tick is None or tick > now + length:
        return None
    following = cron.schedule.next_tick(tick)
    fits_after_it = following is None or following - tick > 2 * length
    return tick if has_the_fix or fits_after_it or tick <= now + TICK_MARGIN else None


def hopeless_from(run: Run, pods: Sequence[Pod], stuck_after: timedelta) -> datetime | None:
    """From when a blocking run may be ended. Never, if a container has started: it may have done part of its work."""
    if run.suspended or run.reason or has_started(run, pods):
        return None
    waiting = (container.waiting[0] for pod in pods for container in pod.containers if container.waiting)
    return run.created_at if any(reason not in _STARTING for reason in waiting) else run.created_at + stuck_after
