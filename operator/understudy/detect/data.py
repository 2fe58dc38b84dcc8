"""What a successful run put out, and what is remembered of it. A run can succeed, and its output be wrong."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise, takewhile

from understudy.api.terms import IncidentType
from understudy.detect import empty_output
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
    baseline: Profile | None = None  # read only if a column is mostly null
    unusual_volume: str | None = None  # what the verification of a real run found

    @property
    def is_counted(self) -> bool:
        return self.reading.profile is not None and self.reading.profile.records is not None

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


def measure(workload: Workload, ledger: Ledger, run: Run, reading: Reading) -> Volume | None:
    """A workload that used to give a count, and gives none, is taken to have loaded nothing."""
    records = reading.profile.records if reading.profile else None
    if records is None and (reading.incomplete or not any(each.records for each in ledger.volumes)):
        return None
    gap = run.created_at - ledger.volumes[-1].time if ledger.volumes else timedelta()
    # A run never has less to load than its schedule gives it, or a run by hand would have no equals.
    ticks = workload.cron.schedule.next_ticks(run.created_at, 3) if workload.cron else []
    gap = max(gap, min((later - earlier for earlier, later in pairwise(ticks)), default=gap))
    return Volume(time=run.created_at, records=records or 0, gap_seconds=int(gap.total_seconds()))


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
    empty_output.remember_columns(delivery.baseline, profile, ledger)
    if delivery.volume:
        empty_output.remember_volume(delivery.volume, ledger)
        good = good_volumes(ledger)  # a long run of doubted ones must not push these out
        doubted = [*ledger.volumes[len(good) :], delivery.volume]
        ledger.volumes = good[-VOLUMES_KEPT:] + doubted[-VOLUMES_KEPT:]


def proves_nothing(delivery: Delivery, ledger: Ledger) -> bool:
    """An empty run on a quiet day is no fault. But it must not replace a run that had rows as the last good one."""
    is_empty = delivery.is_counted and delivery.volume is not None and not delivery.volume.records
    return is_empty and ledger.last_good is not None and any(each.records for each in ledger.volumes[-VOLUMES_KEPT:])


def good_volumes(ledger: Ledger) -> list[Volume]:
    return list(takewhile(lambda v: ledger.last_good and v.time <= ledger.last_good.started_at, ledger.volumes))


def sound(run: Run) -> Detection:
    return Detection(health=healthy_run(run, as_of=run.created_at))


def wrong(kind: IncidentType, run: Run, summary: str, finding: str) -> Detection:
    return Detection(Signal(kind, [Occurrence(run.ended_at, run.uid)], f"{run.name} {summary}", finding=finding))
