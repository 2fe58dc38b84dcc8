"""A workload's runs as detection should see them, which is not quite as Kubernetes lists them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from understudy.detect import failures
from understudy.workloads.ledger import Interruption, Ledger
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Outcome, Run
from understudy.workloads.workload import Workload


def judged(run: Run, pods: Sequence[Pod], workload: Workload, interruptions: Iterable[Interruption] = ()) -> Run:
    if run.outcome is Outcome.SUCCEEDED and any(failures.killed_for_memory(p) for p in pods if p.phase == "Succeeded"):
        return replace(run, outcome=Outcome.FAILED, reason="OOMKilled")
    if cause := next((each for each in interruptions if each.uid == run.uid), None):
        return replace(run, outcome=Outcome.FAILED, reason=cause.reason, message=cause.message, cut_short=True)
    if run.outcome is Outcome.FAILED and failures.was_cancelled(run, pods, workload.template.deadline):
        return replace(run, outcome=Outcome.CANCELLED)
    return run


def judged_runs(
    workload: Workload,
    ledger: Ledger,
    runs: Sequence[Run],
    pods_of: Callable[[Run], Sequence[Pod]],
    disregarded: Collection[str] = (),
) -> list[Run]:
    """In the order they ended, the active ones last. `disregarded` are the UIDs of runs that prove nothing."""
    counted = [judged(run, pods_of(run), workload, ledger.interruptions) for run in runs if run.uid not in disregarded]
    if unseen := _unseen_run(workload, ledger, runs):
        counted.append(unseen)
    return list(_without_custom_successes(sorted(counted, key=lambda run: (run.is_active, run.ended_at, run.version))))


def _without_custom_successes(runs: Iterable[Run]) -> Iterator[Run]:
    """A run with a template of its own says nothing of the CronJob. It only makes up for the failures of its like."""
    failing: list[Run] = []
    for run in runs:
        if run.outcome is Outcome.FAILED:
            failing.append(run)
        elif run.outcome is Outcome.SUCCEEDED:
            if run.custom and not (failing and all(each.custom for each in failing)):
                continue
            failing = []
        yield run


def unseen_success_at(workload: Workload, ledger: Ledger, runs: Sequence[Run]) -> datetime | None:
    """The CronJob's last success, if that Job is gone. One that is known speaks for itself: it may be a test."""
    succeeded_at = workload.cron.last_succeeded_at if workload.cron else None
    known = any(run.outcome is Outcome.SUCCEEDED and run.ended_at == succeeded_at for run in runs)
    return None if known or succeeded_at == ledger.false_success_at else succeeded_at


def _unseen_run(workload: Workload, ledger: Ledger, runs: Sequence[Run]) -> Run | None:
    """The last scheduled run, if its Job came and went while nothing watched. The CronJob's status tells."""
    cron = workload.cron
    if not cron or not (due := cron.last_scheduled_at) or cron.active:
        return None
    marks = [ledger.accounted, *(handled.watermark for handled in ledger.handled.values())]
    if any(run.by_cron and run.created_at >= due for run in runs) or any(mark and mark.time >= due for mark in marks):
        return None
    succeeded_at = cron.last_succeeded_at if cron.last_succeeded_at and cron.last_succeeded_at >= due else None
    if succeeded_at and not unseen_success_at(workload, ledger, runs):
        return None  # another run's success has overwritten the answer
    if not succeeded_at and not cron.hides_failures:
        return None  # a failed Job would still be there, so somebody deleted this one
    name = f"{workload.name}-{int(due.timestamp()) // 60}"
    return Run(
        namespace=workload.namespace,
        name=name,
        uid=name,
        version=0,
        workload=workload.key,
        workload_uid=workload.uid,
        template=workload.template,
        created_at=due,
        resumed_at=due,
        finished_at=succeeded_at or due + timedelta(seconds=1),
        scheduled_at=due,
        outcome=Outcome.SUCCEEDED if succeeded_at else Outcome.FAILED,
        reason="JobVanished",
        message="its Job was deleted unseen, and the CronJob records no success",
        by_cron=True,
        had_pods=True,
        edited=False,
        suspended=False,
        deleting=True,
        is_test=False,
        operation=None,
        rehearsal=None,
    )
