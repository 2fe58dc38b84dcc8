"""VolumeAnomaly: a run loaded nothing, emptied a column, or moved far from the count of comparable runs."""

from statistics import median

from understudy.api.policy import Contract, Rules
from understudy.api.terms import IncidentType
from understudy.detect import contract_violated, empty_output
from understudy.detect.data import VOLUMES_KEPT, Delivery, good_volumes, proves_nothing, sound, wrong
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection
from understudy.evidence.wording import listed
from understudy.workloads.ledger import Ledger

_COMPARABLE_RUNS = 3
_COMPARABLE_GAP = 1.5


def detect(delivery: Delivery, rules: Rules, ledger: Ledger) -> Detection:
    run, limit = delivery.run, rules.detect.volume_change_percent
    has_own_incident = contract_violated.detect(delivery, rules, ledger).signal is not None
    if delivery.unusual_volume and not has_own_incident:
        return wrong(IncidentType.VOLUME_ANOMALY, run, "loaded an unusual volume", delivery.unusual_volume)
    if not has_own_incident and (loss := _loss(delivery, rules, ledger)):
        return wrong(IncidentType.VOLUME_ANOMALY, run, *loss)
    if limit is not None:
        return _by_percentage(delivery, limit, ledger)
    return Detection() if proves_nothing(delivery, ledger) else sound(run)


def _loss(delivery: Delivery, rules: Rules, ledger: Ledger) -> tuple[str, str] | None:
    """The summary and the finding. Where a contract says what is allowed, it decides."""
    volume, reading, contract = delivery.volume, delivery.reading, rules.detect.contract or Contract()
    if volume and not volume.records and contract.min_records is None:
        usual = empty_output.usual_records(volume, ledger)
        if usual and delivery.is_counted:
            return "loaded no rows", f"0 records, where it usually loads about {usual:,.0f}."
        if not delivery.is_counted and (usual or (rules.profile.records_pattern and _always_counted(ledger))):
            why = reading.problem or "Its log has no count"
            return "reported no record count", f"{why}, though the runs before it gave one."
    bounded = {name for name, terms in contract.columns.items() if terms.max_null_rate is not None}
    emptied = [
        name for name in empty_output.emptied_columns(delivery.baseline, reading.profile, ledger) if name not in bounded
    ]
    return (
        ("emptied a column", f"All null, and mostly filled in a recent good run: {listed(emptied)}.")
        if emptied
        else None
    )


def _always_counted(ledger: Ledger) -> bool:
    good = good_volumes(ledger)
    return bool(good) and all(each.records for each in good)


def _by_percentage(delivery: Delivery, limit: float, ledger: Ledger) -> Detection:
    volume, run = delivery.volume, delivery.run
    if not volume or not delivery.is_counted or run.operation:
        return Detection()
    # While its incident is open, a wrong volume does not become the usual one by lasting.
    in_doubt = IncidentType.VOLUME_ANOMALY in delivery.open_types
    volumes = good_volumes(ledger) if in_doubt else ledger.volumes[-VOLUMES_KEPT:]
    gap = volume.gap_seconds
    comparable = [v for v in volumes if v.gap_seconds / _COMPARABLE_GAP <= gap <= v.gap_seconds * _COMPARABLE_GAP]
    same_weekday = [earlier for earlier in comparable if earlier.time.weekday() == volume.time.weekday()]
    peers = same_weekday if len(same_weekday) >= _COMPARABLE_RUNS else comparable
    if len(peers) < _COMPARABLE_RUNS:
        return Detection()
    usual = median(earlier.records for earlier in peers)
    if not usual or abs(volume.records - usual) * 100 < limit * usual:  # there is no percentage of nothing
        return sound(run)
    finding = f"{volume.records:,} records, against a median of {usual:,.0f} in {len(peers)} comparable runs."
    return wrong(IncidentType.VOLUME_ANOMALY, run, "loaded an unusual volume", finding)


DETECTOR = Detector(
    "A run loaded no rows or emptied a column, or its count moved by detect.volumeChangePercent.",
    "runs that report a profile",
    of_output=detect,
)
