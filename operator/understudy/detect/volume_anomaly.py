"""VolumeAnomaly: the record count moved far from that of comparable earlier runs."""

from statistics import median

from understudy.api.policy import Rules
from understudy.api.terms import IncidentType
from understudy.detect.data import VOLUMES_KEPT, Delivery, good_volumes, sound, wrong
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection
from understudy.workloads.ledger import Ledger

_COMPARABLE_RUNS = 3
_COMPARABLE_GAP = 1.5


def detect(delivery: Delivery, rules: Rules, ledger: Ledger) -> Detection:
    volume, run, limit = delivery.volume, delivery.run, rules.detect.volume_change_percent
    if limit is None:
        return sound(run)
    if not volume or run.operation:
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
    "The record count moved far from that of earlier runs.", "detect.volumeChangePercent", of_output=detect
)
