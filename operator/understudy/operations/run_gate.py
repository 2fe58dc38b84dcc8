"""Whether a run may start, and what exactly it repeats. Pure: asked when a fix is planned, and again at the start."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from understudy.api.base import Target, timestamp
from understudy.api.incident import FailedRun
from understudy.api.operation import Reason, Risk
from understudy.api.policy import Rules
from understudy.api.window import MaintenanceWindow
from understudy.detect.history import unseen_success_at
from understudy.detect.stale import skips_ticks
from understudy.evidence.wording import counted
from understudy.operations import run_timing
from understudy.policy import windows
from understudy.workloads.ledger import Ledger
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Outcome, Run
from understudy.workloads.ticks import NO_TICK, Tick, tick_of
from understudy.workloads.workload import Workload

_NOT_IDEMPOTENT = "and the policy does not say idempotent: true"


@dataclass(frozen=True)
class RunRequest:
    """What the run is for."""

    failed: FailedRun | None = None  # the run that it stands in for
    failed_at: datetime | None = None  # when the workload was last seen to fail
    redoes_success: bool = False  # its work has been done once: it checks a drift, or a fix upstream
    has_fix: bool = False  # otherwise it is a plain re-run
    fix_is_private: bool = False  # only this run gets the fix, so no other can check it
    asked_at: datetime | None = None  # when a person asked for it, knowing of what had run until then
    applied_at: datetime | None = None  # when its operation was executed
    timeout: timedelta = timedelta()


@dataclass(frozen=True)
class RunFacts:
    workload: Workload
    rules: Rules
    ledger: Ledger
    runs: Sequence[Run]  # as judged, oldest first, with Understudy's own
    pods_of: Callable[[Run], Sequence[Pod]]
    now: datetime
    windows: Sequence[MaintenanceWindow] = ()
    twins: Sequence[Run] = ()  # of a bare Job: the other Jobs with its template


class Hindrance(NamedTuple):
    reason: Reason
    message: str
    until: datetime | None = None


@dataclass(frozen=True)
class RunDecision:
    """In order of precedence. With no `adopted`, `refusal` or `wait`, it may start if its risks are accepted."""

    adopted: Run | None = None  # it does the work already, and is the check
    refusal: Hindrance | None = None
    risks: dict[Risk, str] = field(default_factory=dict)
    wait: Hindrance | None = None
    tick: Tick = NO_TICK
    repeats: Target | None = None  # the Job to copy; otherwise the workload's template is run
    ends_at: datetime | None = None  # Replace would end any other run then


def decide_run(request: RunRequest, facts: RunFacts) -> RunDecision:
    workload, failed = facts.workload, request.failed
    if workload.rollout:
        return RunDecision()
    repeats = Target(kind="Job", name=failed.name, uid=failed.uid) if failed and failed.custom else None
    is_replaced = workload.cron is not None and workload.cron.concurrency == "Replace"
    return RunDecision(
        adopted=None if repeats else next((run for run in facts.runs if is_a_check(run, request, facts)), None),
        refusal=next(_refusals(request, facts), None),
        risks=dict(_risks(request, facts)),
        wait=next(_waits(request, facts, tick_can_check=not repeats and not request.fix_is_private), None),
        tick=tick_for(failed, workload, facts.now),
        repeats=repeats,
        ends_at=workload.cron.schedule.next_tick(facts.now) if workload.cron and is_replaced else None,
    )


def tick_for(failed: FailedRun | None, workload: Workload, now: datetime) -> Tick:
    """The failed run's logical time, or else the last one that was due."""
    if not workload.cron:
        return Tick(failed.scheduled_time if failed else None, None, workload.name)
    schedule = workload.cron.schedule
    if failed is None:
        return Tick(schedule.last_tick(now) or now.replace(second=0, microsecond=0), schedule.zone)
    return Tick(tick_of(failed.name, failed.scheduled_time, failed.created_at or now), schedule.zone, failed.name)


def is_a_check(run: Run, request: RunRequest, facts: RunFacts) -> bool:
    """Somebody else's run that surely does its work with the change in place. Times are in whole seconds."""
    applied_at = request.applied_at
    if not applied_at or request.fix_is_private or run.operation or run.outcome is Outcome.CANCELLED:
        return False
    if run.created_at > applied_at:
        return run.by_cron or run.template is facts.workload.template
    # It was stuck on a ConfigMap, and the fix sets it free.
    is_untouched = not run_timing.worked_before(run, facts.pods_of(run), applied_at)
    return (
        request.has_fix
        and run.template is facts.workload.template
        and (run.finished_at or facts.now) >= applied_at
        and is_untouched
    )


def _refusals(request: RunRequest, facts: RunFacts) -> Iterator[Hindrance]:
    failed = request.failed
    if (launcher := _launcher(request, facts)) and not request.asked_at:
        yield Hindrance(Reason.LAUNCHED, f"{launcher} launched it, and runs it again by its own rules")
    if failed and failed.work_done:
        yield Hindrance(Reason.NOT_NEEDED, f"the main container of job/{failed.name} succeeded, so its work is done")
    for name, ended_at in _successes_since(request, facts):
        if not request.asked_at or ended_at > request.asked_at:
            yield Hindrance(Reason.NOT_NEEDED, f"{name} has succeeded since, so nothing is run again")
    if failed and failed.custom and request.has_fix:
        yield Hindrance(Reason.OWN_TEMPLATE, f"job/{failed.name} has a template of its own, which no fix would reach")
    if failed and failed.custom and not any(run.uid == failed.uid and not run.deleting for run in facts.runs):
        yield Hindrance(Reason.OWN_TEMPLATE, f"job/{failed.name} had a template of its own, and is gone")


def _risks(request: RunRequest, facts: RunFacts) -> Iterator[tuple[Risk, str]]:
    workload, failed = facts.workload, request.failed
    if launcher := _launcher(request, facts):
        yield Risk.LAUNCHED, f"{launcher} launched it, and may run it again too"
    if failed and failed.finished_shards:
        yield Risk.FINISHED_SHARDS, f"{counted(failed.finished_shards, 'finished shard')} would run again"
    if not facts.rules.idempotent and (lack := _lack_of_consent(request, workload)):
        yield Risk.NO_CONSENT, f"{lack}, {_NOT_IDEMPOTENT}"
    done = [name for name, _ in _successes_since(request, facts)] or _lookalikes_since(request, facts)
    if done:
        yield Risk.MAY_BE_DONE, f"{done[-1]} has succeeded since, and may have done its work"
    is_plain = failed is not None and failed.by_hand and not (failed.custom or request.has_fix or request.asked_at)
    if failed and is_plain and workload.cron and failed.template not in (None, workload.template.digest):
        yield Risk.OTHER_TEMPLATE, f"{workload.target} was edited after job/{failed.name} was made from it by hand"


def _launcher(request: RunRequest, facts: RunFacts) -> str | None:
    launcher = facts.workload.launcher
    return launcher.name if launcher else request.failed.launcher if request.failed else None


def _lack_of_consent(request: RunRequest, workload: Workload) -> str | None:
    failed = request.failed
    if workload.retries == 0:
        return "it never retries by itself (backoffLimit: 0)"
    if request.redoes_success:
        return "its last run succeeded"
    if failed and failed.started and not failed.retried:
        return f"Kubernetes did not retry job/{failed.name} as a whole"
    return None


def _successes_since(request: RunRequest, facts: RunFacts) -> Iterator[tuple[str, datetime]]:
    """Runs of the same work. One that began before the failed run had less to load."""
    failed = request.failed
    for run in _later_successes(request, facts.runs):
        if run.template.digest == failed.template if failed and failed.custom else not run.custom:
            yield f"job/{run.name}", run.ended_at
    unseen = unseen_success_at(facts.workload, facts.ledger, facts.runs)
    if unseen and request.failed_at and unseen > request.failed_at and not (failed and failed.custom):
        yield f"a run at {timestamp(unseen)}", unseen


def _lookalikes_since(request: RunRequest, facts: RunFacts) -> list[str]:
    """People mend a failure with a copy of their own."""
    copies = [run for run in facts.runs if run.custom and not run.operation]
    return [f"job/{run.name}" for run in _later_successes(request, [*copies, *facts.twins])]


def _later_successes(request: RunRequest, runs: Sequence[Run]) -> list[Run]:
    since = (request.failed.created_at if request.failed else None) or request.failed_at
    succeeded = (run for run in runs if run.outcome is Outcome.SUCCEEDED)
    return [run for run in succeeded if since and run.created_at >= since and run.ended_at > since]


def _waits(request: RunRequest, facts: RunFacts, *, tick_can_check: bool) -> Iterator[Hindrance]:
    workload, now = facts.workload, facts.now
    if window := in_window(facts.windows, now):
        yield window
    if workload.suspended:
        yield Hindrance(Reason.SUSPENDED, f"the real run waits until {workload.target} is resumed")
    if active := next((run for run in facts.runs if run_timing.is_in_the_way(run, facts.pods_of(run))), None):
        yield Hindrance(Reason.RUN_ACTIVE, f"the real run waits for job/{active.name} to end")
    cron, is_behind = workload.cron, skips_ticks(workload, now)
    last_end = max((run.ended_at for run in facts.runs), default=None)
    if cron and cron.concurrency == "Forbid" and is_behind and last_end and now < last_end + run_timing.TICK_MARGIN:
        message = "its schedule may now start the run that Forbid had held back"
        yield Hindrance(Reason.AWAITING_TICK, message, last_end + run_timing.TICK_MARGIN)
    is_stale = is_behind and request.failed is None and not request.redoes_success  # no tick brings a run
    if cron and not is_stale:
        # Under Replace the tick ends any run, so one that may only be slow is not started before it.
        length = request.timeout if cron.concurrency == "Replace" and tick_can_check else facts.ledger.usual_duration
        if tick := run_timing.crossed_tick(cron, length, now, has_the_fix=tick_can_check):
            then = "that one is the check" if tick_can_check else "it starts after that one"
            message = f"a run now would cross the scheduled one at {timestamp(tick)}, so {then}"
            yield Hindrance(Reason.AWAITING_TICK, message, tick + run_timing.TICK_MARGIN)


def in_window(over: Sequence[MaintenanceWindow], now: datetime) -> Hindrance | None:
    if not (window := windows.freezing(over, now)):
        return None
    ends = windows.next_change(window, now)
    until = f" until {timestamp(ends)}" if ends else ""
    return Hindrance(Reason.IN_WINDOW, f"the maintenance window {window.name} is open{until}", ends)
