"""FreshnessMissed: a maximum age, or a daily deadline, passed with no success."""

from datetime import datetime, timedelta
from itertools import pairwise

from understudy.api.durations import format_duration
from understudy.api.terms import IncidentType
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection, Facts, Occurrence, Signal, last_completion
from understudy.policy.schedule import Schedule, ScheduleError, time_zone

_SECOND = timedelta(seconds=1)


def detect(facts: Facts, now: datetime) -> Detection:
    freshness, workload = facts.rules.detect.freshness, facts.workload
    health = last_completion(facts)
    if not freshness or not workload.cron or workload.suspended:
        return Detection(health=health)
    if freshness.max_age is not None:
        due: datetime | None = (facts.succeeded_at or workload.created_at) + freshness.max_age
        summary = f"no run has succeeded for {format_duration(freshness.max_age)}"
    else:
        zone = freshness.time_zone or workload.cron.schedule.zone
        hour, _, minute = (freshness.deadline or "").partition(":")
        due = _first_missed(Schedule(f"{minute} {hour} * * *", zone), workload.cron.schedule, facts)
        summary = f"no run succeeded by the deadline of {freshness.deadline} {zone or 'UTC'}"
    if due is None or now < due:
        return Detection(health=health, look_again=due)
    return Detection(Signal(IncidentType.FRESHNESS_MISSED, [Occurrence(due, "late")], summary, lasting=True))


def _first_missed(deadlines: Schedule, runs: Schedule, facts: Facts) -> datetime | None:
    """The first deadline that the last success does not meet. One that follows no scheduled run does not count."""
    tick = runs.next_tick(facts.succeeded_at or facts.workload.created_at)
    try:
        while tick:
            start, due = _period_of(tick, deadlines, runs)
            if not facts.succeeded_at or facts.succeeded_at < start:
                return due
            tick = runs.next_tick(due - _SECOND)
    except ScheduleError:  # the policy's status says so
        pass
    return None


def _period_of(tick: datetime, deadlines: Schedule, runs: Schedule) -> tuple[datetime, datetime]:
    """The deadline after a tick, and from when a success meets it: that day's run, or else the evening's before."""
    days = pairwise(deadlines.ticks(tick - timedelta(days=2), once_a_day=True))
    previous, due = next(day for day in days if day[1] > tick)
    midnight = due.astimezone(time_zone(deadlines.zone)).replace(hour=0, minute=0)
    first_of_day = runs.next_tick(midnight - _SECOND)
    return midnight if first_of_day and first_of_day < due else previous, due


DETECTOR = Detector("A maximum age or a daily deadline passed with no success.", "detect.freshness", of_state=detect)
