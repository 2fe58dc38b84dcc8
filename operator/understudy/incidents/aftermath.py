"""What a recovery has not mended. The step that ends an incident says it. Pure."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile

from understudy.api.base import timestamp
from understudy.api.incident import EarlierRun, IncidentStatus
from understudy.api.terms import RecoveryPhase
from understudy.detect.detectors import ABOUT_OUTPUT, FAILURES
from understudy.detect.stale import NEVER_STARTS
from understudy.evidence.wording import counted, listed
from understudy.incidents.circumstances import Circumstances
from understudy.policy.schedule import ScheduleError
from understudy.workloads.runs import Outcome

_RUNS_KEPT = 20
_MOST_TICKS = 2000
_TICKS_NAMED = 5
_TIME_TO_START = timedelta(seconds=5)


def note_failed_runs(status: IncidentStatus, around: Circumstances, uids: set[str]) -> None:
    """Their Jobs may be gone by the time that the incident ends."""
    if not status.failure_count:
        status.last_success_at = around.succeeded_at
    for run in (run for run in around.runs if run.uid in uids):
        started = status.run.started if status.run and status.run.uid == run.uid else run.had_pods
        earlier = EarlierRun(name=run.name, scheduled_time=run.scheduled_at, started=started, custom=run.custom)
        status.failed_runs = [*status.failed_runs, earlier][-_RUNS_KEPT:]


def remarks(status: IncidentStatus, around: Circumstances) -> str:
    """Sentences, each after a space."""
    return "".join(f" {remark}" for remark in _remarks(status, around))


def _remarks(status: IncidentStatus, around: Circumstances) -> Iterator[str]:
    workload = around.workload
    if around.type in ABOUT_OUTPUT and status.failed_runs:
        faulty = listed([f"job/{run.name}" for run in status.failed_runs])
        yield f"Nothing shows that it made up for {faulty}: check that data."
    if workload is None or workload.rollout or around.type not in FAILURES:
        return
    if ticks := _missed_ticks(status, around):
        more = f", and more until {timestamp(ticks[-1])}" if len(ticks) > _TICKS_NAMED else ""
        count = f"{'Over ' * (len(ticks) >= _MOST_TICKS)}{counted(len(ticks), 'scheduled run')}"
        yield f"{count} never ran to success: {', '.join(map(timestamp, ticks[:_TICKS_NAMED]))}{more}."
    mended = {run.template.digest for run in around.runs if run.custom and run.outcome is Outcome.SUCCEEDED}
    repeated = {run.name for run in around.runs if run.template.digest in mended}
    if custom := [f"job/{run.name}" for run in status.failed_runs if run.custom and run.name not in repeated]:
        yield f"Not repeated, with arguments of its own: {listed(custom)}."
    if not around.rules.idempotent and (started := [f"job/{run.name}" for run in status.failed_runs if run.started]):
        yield f"Check for duplicates: {listed(started)} failed after starting, and may have written some rows."
    if workload.cron and workload.cron.starting_deadline == 0:
        yield f"No scheduled run will start: {NEVER_STARTS}."
    has_fix = (
        status.recovery
        and status.recovery.phase is RecoveryPhase.RECOVERED
        and status.evidence
        and status.evidence.diff
    )
    if has_fix and workload.helm_release:
        yield f"If the Helm release {workload.helm_release} lacks the fix, add it before the next upgrade."


def _missed_ticks(status: IncidentStatus, around: Circumstances) -> list[datetime]:
    cron = around.workload.cron if around.workload else None
    failed = [run.scheduled_time for run in status.failed_runs if run.scheduled_time]
    starts = [*filter(None, [status.last_success_at]), *(tick - timedelta(seconds=1) for tick in failed)]
    if not cron or not starts:
        return []
    served = {run.scheduled_at for run in around.runs if run.is_active or run.outcome is Outcome.SUCCEEDED}
    try:
        due = takewhile(lambda tick: tick <= around.now - _TIME_TO_START, cron.schedule.ticks(min(starts)))
        return sorted(tick for tick in {*failed, *islice(due, _MOST_TICKS + len(served))} if tick not in served)
    except ScheduleError:
        return []
