"""Stale: two scheduled runs in a row brought no success."""

from datetime import datetime, timedelta

from understudy.api.terms import IncidentType
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection, Facts, Occurrence, Signal, last_completion
from understudy.workloads.runs import Outcome
from understudy.workloads.workload import Workload

_FIRST_RUN_ALLOWANCE = timedelta(hours=1)  # with no good run, nothing says how long one takes
_TIME_TO_START = timedelta(seconds=5)
NEVER_STARTS = "with startingDeadlineSeconds: 0, its controller is always too late to start one"


def detect(facts: Facts, now: datetime) -> Detection:
    workload = facts.workload
    success = facts.last_success
    health = (
        last_completion(facts)
        if success and (success.by_cron or not skips_ticks(workload, success.created_at))
        else None
    )
    if not workload.cron or workload.suspended:
        return Detection(health=health)
    # The clock restarts on an edit, which may be a resume or a new schedule, and on a failure, which has its incident.
    failures = [run.ended_at for run in facts.runs if run.outcome is Outcome.FAILED]
    since = max(workload.edited_at, facts.succeeded_at or workload.created_at, *failures)
    ticks = workload.cron.schedule.next_ticks(since, 2)
    if len(ticks) < 2:
        return Detection(health=health)
    second = ticks[1]

    allowance = facts.ledger.run_timeout(facts.rules.limits)
    if not facts.ledger.last_good and not facts.rules.limits.run_timeout:
        allowance = _FIRST_RUN_ALLOWANCE
    hopefuls = [run for run in facts.active if (run.scheduled_at or run.created_at) <= second]
    due = max([second + facts.rules.detect.stuck_after, *(run.resumed_at + allowance for run in hopefuls)])
    if now < due:
        return Detection(health=health, look_again=due)
    summary = f"no run has succeeded since {since:%Y-%m-%d %H:%M} UTC, though at least two were due"
    if workload.cron.starting_deadline == 0:
        summary += f": {NEVER_STARTS}"
    return Detection(Signal(IncidentType.STALE, [Occurrence(due, "stale")], summary, lasting=True))


def skips_ticks(workload: Workload, as_of: datetime) -> bool:
    """Its controller started no run for the last tick. A run by hand does not mend that."""
    cron = workload.cron
    tick = cron.schedule.next_tick(cron.last_scheduled_at or workload.created_at) if cron else None
    return tick is not None and tick + _TIME_TO_START < as_of


DETECTOR = Detector(
    "Two scheduled runs in a row brought no success, and nothing else explains it.", of_state=detect, is_failure=True
)
