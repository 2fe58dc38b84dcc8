"""SchemaDrift: a scheduled run has other columns than the one before."""

from understudy.api.policy import Rules
from understudy.api.terms import IncidentType
from understudy.detect.data import Delivery, sound, wrong
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection
from understudy.workloads.ledger import Ledger


def detect(delivery: Delivery, rules: Rules, ledger: Ledger) -> Detection:
    if drift := delivery.drift:
        return wrong(IncidentType.SCHEMA_DRIFT, delivery.run, "has other columns", drift)
    return sound(delivery.run) if delivery.ends_drift else Detection()


DETECTOR = Detector(
    "A scheduled run has other columns than the one before.", "runs that report a profile", of_output=detect
)
