"""What is remembered of a workload beyond its Jobs and incidents. It is small, and always at hand."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field, ValidationError

from understudy.api.base import Model, Time
from understudy.api.incident import Watermark
from understudy.api.policy import Limits
from understudy.kube.errors import Conflict
from understudy.kube.store import Store, Unstorable, note_name
from understudy.workloads.workload import Workload

_SHORTEST_RUN_TIMEOUT = timedelta(minutes=10)


class Handled(Model):
    """How far the incidents of one type have come."""

    episode: int = 0
    watermark: Watermark | None = None
    suppressed: Watermark | None = None  # counted on a window; if it still fails after that, it opens an incident


class GoodRun(Model):
    revision: str | None = None  # None until a run is known to have started with what it was recorded with
    profile: str | None = None
    started_at: Time
    finished_at: Time
    secrets: dict[str, str] = {}  # each Secret's version, where they may be read
    config_versions: dict[str, int] = {}  # of the ConfigMaps whose content is in `revision`
    commit: str | None = None


class Volume(Model):
    time: Time
    records: int
    gap_seconds: int  # since the success before; a run after a longer gap has more to load


class PastChange(Model):
    """A change that a later run survived. It may still have broken something downstream."""

    time: Time
    kind: str
    summary: str
    commit: str | None = None


class EmptyRuns(Model):
    """When a workload has put out nothing, as far as it takes to tell whether that is usual."""

    counted_since: Time
    lately: list[Time] = []  # the last two that were no weekend's; a streak that opened an incident is one
    weekends: list[Time] = []  # one for each day
    unremarked: Time | None = None  # the last that followed a load, was no weekend's, and opened nothing
    streak_since: Time | None = None  # the first of a streak that opened an incident


class Interruption(Model):
    """A Job that is Complete, although it was stopped. Only its pod or an Event showed that, and both go."""

    uid: str
    reason: str
    message: str


class Fix(Model):
    time: Time
    digest: str


class Ledger(Model):
    format: Literal[1] = 1
    handled: dict[str, Handled] = {}
    accounted: Watermark | None = None  # the successes that have been looked at
    last_good: GoodRun | None = None
    last_profile: str | None = None  # of the latest scheduled success with columns, good or not
    before_drift: str | None = None  # the profile whose columns an open SchemaDrift departed from
    revisions: list[str] = []  # newest first
    volumes: list[Volume] = []
    changes: list[PastChange] = []
    fixes: list[Fix] = []  # of the last day
    empty_runs: EmptyRuns | None = None
    emptied_columns: list[str] = []  # that the last run's incident is about
    fading_columns: dict[str, int] = {}  # mostly null, but mostly filled a few runs ago; with the runs left to watch
    optional_columns: list[str] = []  # known to be empty at times
    interruptions: list[Interruption] = []
    false_success_at: Time | None = None  # the CronJob's lastSuccessfulTime, if it is that of a run that does not count
    cooldown_until: Time | None = None  # only the first release wrote it
    read_from: str | None = Field(None, exclude=True)  # the stored text

    @property
    def usual_duration(self) -> timedelta | None:
        return self.last_good.finished_at - self.last_good.started_at if self.last_good else None

    def run_timeout(self, limits: Limits) -> timedelta:
        return limits.run_timeout or max(3 * (self.usual_duration or timedelta()), _SHORTEST_RUN_TIMEOUT)

    def recent_fixes(self, now: datetime) -> list[Fix]:
        return [fix for fix in self.fixes if now - fix.time < timedelta(days=1)]


def read_ledger(store: Store, workload: Workload) -> Ledger:
    """A fresh copy. One that cannot be read is never overwritten: it may hold a cooldown, or be a later release's."""
    note = store.note(workload.history)
    try:
        text = note or store.inherited_note(workload.history)
        ledger = Ledger.model_validate_json(text) if text else Ledger()
    except ValidationError:
        if not note:
            return Ledger()
        afresh = f"kubectl -n {workload.namespace} delete controllerrevision {note_name(workload.owner)}"
        raise Unstorable(
            f"the ledger of {workload.target} is damaged, or from a later release; to start afresh: {afresh}"
        ) from None
    ledger.read_from = note
    return ledger


async def write_ledger(store: Store, workload: Workload, ledger: Ledger) -> None:
    """Writes only a change. Raises Conflict if the stored one is no longer the one that was read."""
    if store.note(workload.history) != ledger.read_from:
        raise Conflict(409, "Conflict", f"the ledger of {workload.target} has changed")
    if ledger.read_from or ledger != Ledger():
        note = ledger.model_dump_json(by_alias=True, exclude_none=True)
        await store.write_note(workload.history, note)
        ledger.read_from = note
