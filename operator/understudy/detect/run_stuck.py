"""RunStuck: a run cannot start, is held open by a sidecar, or overruns far and blocks the next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from understudy.api.terms import IncidentType
from understudy.detect import failures
from understudy.detect.detector import Detector
from understudy.detect.failures import Failure
from understudy.detect.signals import Detection, Facts, Occurrence, Signal, last_completion
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Outcome, Run

_NODE_PATIENCE = 3  # an autoscaler may be adding one
_OVERRUN = 3
_LONGEST_BACK_OFF = timedelta(minutes=10)  # of the Job controller, before it retries
_STARTING = timedelta(seconds=20)  # a run this young has not shown whether it will fare like the last


class Stall(NamedTuple):
    due: datetime  # when it counts as stuck
    failure: Failure
    summary: str


def detect(facts: Facts, now: datetime) -> Detection:
    runs = [run for run in facts.active if not (run.suspended or run.deleting or run.reason)]
    stalls = [stall for run in runs for stall in _stalls(facts, run)]
    first = min(stalls, key=lambda stall: stall.due, default=None)
    if first and first.failure.run and first.due <= now:
        run = first.failure.run
        occurrence = Occurrence(first.due, run.uid)
        return Detection(
            Signal(IncidentType.RUN_STUCK, [occurrence], f"{run.name} {first.summary}", first.failure, lasting=True)
        )
    return Detection(health=last_completion(facts), look_again=first and first.due)


def cannot_start(run: Run, pods: Sequence[Pod]) -> tuple[datetime, Failure] | None:
    """Since when an active run has been waiting to start, and for what. Any progress restarts the wait."""
    progress = [run.resumed_at, *(time for pod in pods for time in pod.exit_times)]
    waiting = [pod for pod in pods if not pod.has_ended and not pod.deleting]
    obstacles = [(pod, found) for pod in waiting if (found := _obstacle(pod))]
    obstacles += [(pod, Failure(None, pod, started=False)) for pod in waiting if not pod.has_started]
    if obstacles:
        pod, failure = obstacles[0]
        return max(pod.placed_at, *progress), replace(failure, run=run)
    if waiting or (run.had_pods and not pods):
        return None
    # No pod is being created: neither a first, nor the next.
    ends = [(pod.deleted_at or max(pod.placed_at, *progress)) + _LONGEST_BACK_OFF for pod in pods]
    return max(progress + ends), Failure(run, started=any(pod.has_started for pod in pods))


def _obstacle(pod: Pod) -> Failure | None:
    """A sidecar is restarted for ever, and may hold the main container back all that time."""
    main = failures.main_container(pod)
    held_back = main and not main.has_started and not any(c.role == "init" and c.running_since for c in pod.containers)
    restarted = held_back and any(c.role == "sidecar" and c.restarts for c in pod.containers)
    return failures.blocker(pod) or (failures.crash(pod) if restarted else None)


def _stalls(facts: Facts, run: Run) -> Iterator[Stall]:
    pods = facts.pods_of(run)
    # The later pods of a parallel Job may wait their turn while the others work.
    working = any(c.running_since and c.role in ("init", "main") for p in pods if not p.deleting for c in p.containers)
    if not working and (waiting := cannot_start(run, pods)):
        yield _unstarted(facts, run, *waiting)
    else:
        yield from _held_open(facts, run, pods)
        yield from _overrun(facts, run, pods)


def _unstarted(facts: Facts, run: Run, since: datetime, failure: Failure) -> Stall:
    wait = facts.rules.detect.stuck_after * (_NODE_PATIENCE if failure.reason == "Unschedulable" else 1)
    due = since + wait
    if (first := _first_replaced(facts)) and first < run.created_at - _STARTING:
        due = min(due, max(first + wait, since + _STARTING))
    return Stall(due, failure, f"is stuck: {failure}")


def _held_open(facts: Facts, run: Run, pods: Sequence[Pod]) -> Iterator[Stall]:
    """The other container may be a second worker, so the run also gets twice its usual time."""
    usual_end = run.resumed_at + 2 * (facts.ledger.usual_duration or timedelta())
    for pod in pods:
        main = failures.main_container(pod)
        lingering = next((c for c in pod.containers if c.role == "other" and c.running_since), None)
        if main and main.exit and main.exit.finished_at and lingering and not pod.deleting:
            failure = failures.crash(pod) or Failure(None, pod, lingering, "SidecarRunning", work_done=True)
            due = max(main.exit.finished_at + facts.rules.detect.stuck_after, usual_end)
            summary = f"is stuck: {main.name} exited with code {main.exit.code}, but {lingering.name} keeps running"
            yield Stall(due, replace(failure, run=run), summary)


def _overrun(facts: Facts, run: Run, pods: Sequence[Pod]) -> Iterator[Stall]:
    cron, usual = facts.workload.cron, facts.ledger.usual_duration
    if not cron or cron.concurrency != "Forbid" or run.uid not in cron.active or facts.workload.suspended:
        return  # it blocks nothing
    allowed = facts.rules.limits.run_timeout or (None if usual is None else usual * _OVERRUN)
    if allowed is not None and (tick := cron.schedule.next_tick(run.created_at)):
        newest = pods[-1] if pods else None
        failure = Failure(run, newest, failures.main_container(newest) if newest else None, "Overrun")
        due = max(tick + facts.rules.detect.stuck_after, run.resumed_at + allowed)
        yield Stall(due, failure, "has overrun far, and blocks the next run")


def _first_replaced(facts: Facts) -> datetime | None:
    """Replace deletes each stuck run at the next tick, so the wait counts from the first that never started."""
    workload = facts.workload
    if not workload.cron or workload.cron.concurrency != "Replace":
        return None
    ended = [run.ended_at for run in facts.runs if run.outcome is Outcome.FAILED]
    started = [run.created_at for run in facts.runs if any(pod.has_started for pod in facts.pods_of(run))]
    since = max([workload.edited_at, facts.succeeded_at or workload.created_at, *ended, *started])
    return workload.cron.schedule.next_tick(since)


DETECTOR = Detector("A run cannot start, or overruns far and blocks the next.", of_state=detect, is_failure=True)
