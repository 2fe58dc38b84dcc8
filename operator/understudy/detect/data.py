"""What a successful run put out, and what is remembered of it. A run can succeed, and its output be wrong."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise, takewhile

from understudy.api.terms import IncidentType
from understudy.detect.signals import Detection, Occurrence, Signal, healthy_run
from understudy.evidence.findings import column_drift
from understudy.evidence.profile import Profile
from understudy.evidence.reading import Reading
from understudy.workloads.ledger import Ledger, Volume
from understudy.workloads.runs import Run
from understudy.workloads.workload import Workload

VOLUMES_KEPT = 24  # three of each weekday, for a daily run


@dataclass(frozen=True)
class Delivery:
    """What a successful run put out."""

    run: Run
    reading: Reading
    volume: Volume | None
    previous: Profile | None  # of the scheduled run before
    before_drift: Profile | None  # while a SchemaDrift is open
    open_types: Collection[str] = ()  # of the incidents that were open when it ended

    @property
    def drift(self) -> str | None:
        profile = self.reading.profile
        if not (self.run.by_cron and self.previous and profile and profile.columns) or self.ends_drift:
            return None
        return column_drift(self.previous, profile)

    @property
    def ends_drift(self) -> bool:
        profile = self.reading.profile
        return bool(self.before_drift and profile and profile.columns and not column_drift(self.before_drift, profile))


def measure(workload: Workload, ledger: Ledger, run: Run, profile: Profile | None) -> Volume | None:
    if not profile or profile.records is None:
        return None
    gap = run.created_at - ledger.volumes[-1].time if ledger.volumes else timedelta()
    # A run never has less to load than its schedule gives it, or a run by hand would have no equals.
    ticks = workload.cron.schedule.next_ticks(run.created_at, 3) if workload.cron else []
    gap = max(gap, min((later - earlier for earlier, later in pairwise(ticks)), default=gap))
    return Volume(time=run.created_at, records=profile.records, gap_seconds=int(gap.total_seconds()))


def remember(ledger: Ledger, delivery: Delivery, stored_profile: str | None) -> None:
    """Note what later runs are compared with."""
    run, profile = delivery.run, delivery.reading.profile
    if delivery.ends_drift or IncidentType.SCHEMA_DRIFT not in delivery.open_types:
        ledger.before_drift = None
    if delivery.drift:
        ledger.before_drift = ledger.before_drift or ledger.last_profile
    # A run by hand can end a drift, but not hide one.
    if profile and profile.columns and (run.by_cron or run.operation or not delivery.previous or delivery.ends_drift):
        ledger.last_profile = stored_profile
    if delivery.volume:
        good = good_volumes(ledger)  # a long run of doubted ones must not push these out
        doubted = [*ledger.volumes[len(good) :], delivery.volume]
        ledger.volumes = good[-VOLUMES_KEPT:] + doubted[-VOLUMES_KEPT:]


def good_volumes(ledger: Ledger) -> list[Volume]:
    return list(takewhile(lambda v: ledger.last_good and v.time <= ledger.last_good.started_at, ledger.volumes))


def sound(run: Run) -> Detection:
    return Detection(health=healthy_run(run, as_of=run.created_at))


def wrong(kind: IncidentType, run: Run, summary: str, finding: str) -> Detection:
    return Detection(Signal(kind, [Occurrence(run.ended_at, run.uid)], f"{run.name} {summary}", finding=finding))
