"""What a detector is given, and what it answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from understudy.api.incident import Watermark
from understudy.api.policy import Rules
from understudy.api.terms import IncidentType
from understudy.detect.failures import Failure
from understudy.workloads.ledger import Ledger
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Outcome, Run
from understudy.workloads.workload import Workload


@dataclass(frozen=True)
class Facts:
    workload: Workload
    rules: Rules
    ledger: Ledger
    runs: Sequence[Run]  # as `history.judged_runs` gives them: in the order they ended, the active ones last
    pods_of: Callable[[Run], Sequence[Pod]]
    replicas: Sequence[Pod] = ()  # a service's pods
    unseen_success_at: datetime | None = None  # of a Job that is gone
    lacking_pods_since: datetime | None = None
    config_edited_at: datetime | None = None  # the latest edit of a service's ConfigMaps

    @property
    def active(self) -> list[Run]:
        return [run for run in self.runs if run.is_active]

    @property
    def last_success(self) -> Run | None:
        return next((run for run in reversed(self.runs) if run.outcome is Outcome.SUCCEEDED), None)

    @property
    def succeeded_at(self) -> datetime | None:
        """When a run last succeeded, even if its Job is gone."""
        run, accounted = self.last_success, self.ledger.accounted
        times = (run.ended_at if run else None, accounted.time if accounted else None, self.unseen_success_at)
        return max(filter(None, times), default=None)


class Occurrence(NamedTuple):
    time: datetime
    id: str


@dataclass(frozen=True)
class Signal:
    type: IncidentType
    occurrences: Sequence[Occurrence]  # oldest first
    summary: str  # with no text from a log
    failure: Failure | None = None  # what to examine
    finding: str | None = None  # for a data incident: what was found, in words that came from the run
    lasting: bool = False  # one condition, however often it shows itself


@dataclass(frozen=True)
class Health:
    """Ends an incident whose last failure came no later than `as_of`."""

    as_of: datetime
    description: str


@dataclass(frozen=True)
class Detection:
    signal: Signal | None = None
    health: Health | None = None
    look_again: datetime | None = None


def healthy_run(run: Run, as_of: datetime) -> Health:
    starter = "by the agent" if run.operation else "by cron" if run.by_cron else "by hand"
    return Health(as_of, f"{run.name}, started {starter} at {run.created_at:%Y-%m-%d %H:%M:%S} UTC, ran well")


def last_completion(facts: Facts) -> Health | None:
    """For trouble that any finished success ends, whenever it began."""
    return healthy_run(run, run.ended_at) if (run := facts.last_success) else None


def beyond(occurrences: Iterable[Occurrence], *marks: Watermark | None) -> list[Occurrence]:
    return [o for o in occurrences if not any(mark and mark.covers(*o) for mark in marks)]


def advanced(mark: Watermark | None, occurrences: Iterable[Occurrence]) -> Watermark | None:
    for time, identity in beyond(sorted(occurrences), mark):
        mark = Watermark(time=time, ids=[identity, *mark.ids] if mark and mark.time == time else [identity])
    return mark


def occurrences_at(mark: Watermark | None) -> list[Occurrence]:
    return [Occurrence(mark.time, identity) for identity in mark.ids or [""]] if mark else []
