"""RunFailed: the latest finished run failed for good."""

from datetime import datetime, timedelta
from itertools import takewhile

from understudy.api.terms import IncidentType
from understudy.detect.detector import Detector
from understudy.detect.failures import blame
from understudy.detect.signals import Detection, Facts, Occurrence, Signal, healthy_run
from understudy.workloads.runs import Outcome, Run

_WATCH_LAG = timedelta(seconds=30)


def detect(facts: Facts, now: datetime) -> Detection:
    finished = [run for run in facts.runs if run.outcome in (Outcome.SUCCEEDED, Outcome.FAILED)]
    # A history limit may keep a failed Job for longer than the success that followed it.
    succeeded_at = facts.succeeded_at or facts.workload.created_at
    streak = list(takewhile(lambda run: run.outcome is Outcome.FAILED and run.ended_at >= succeeded_at, finished[::-1]))
    if streak:
        return _failing(facts, streak, now)
    successes = [run for run in finished if run.outcome is Outcome.SUCCEEDED]
    youngest = max(successes, key=lambda run: run.created_at, default=None)
    return Detection(health=healthy_run(youngest, as_of=youngest.created_at) if youngest else None)


def _failing(facts: Facts, streak: list[Run], now: datetime) -> Detection:
    """`streak` is newest first."""
    latest = min(streak, key=lambda run: run.custom)  # the CronJob's own failure matters more than an experiment's
    pods = facts.pods_of(latest)
    # A Job fails only after its pods have stopped. News of how they did is on its way, and may show a cancellation.
    if now < latest.ended_at + _WATCH_LAG and not all(pod.has_ended or pod.deleting for pod in pods):
        return Detection(look_again=latest.ended_at + _WATCH_LAG)
    failure = blame(latest, pods)
    occurrences = sorted(Occurrence(run.ended_at, run.uid) for run in streak)
    return Detection(Signal(IncidentType.RUN_FAILED, occurrences, f"{latest.name} failed: {failure}", failure))


DETECTOR = Detector("A Job has failed for good, after its own retries.", of_state=detect, is_failure=True)
