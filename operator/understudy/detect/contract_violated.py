"""ContractViolated: a run's output breaks a rule of the policy."""

from understudy.api.policy import Rules
from understudy.api.terms import IncidentType
from understudy.detect.data import Delivery, sound, wrong
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection
from understudy.evidence.findings import contract_violations
from understudy.evidence.profile import Profile
from understudy.workloads.ledger import Ledger

_VIOLATIONS_SHOWN = 10


def detect(delivery: Delivery, rules: Rules, ledger: Ledger) -> Detection:
    reading, contract = delivery.reading, rules.detect.contract
    if contract is None:
        return sound(delivery.run)
    violations = [reading.problem] if reading.problem else contract_violations(reading.profile or Profile(), contract)
    if not violations:
        return sound(delivery.run)
    shown, rest = violations[:_VIOLATIONS_SHOWN], violations[_VIOLATIONS_SHOWN:]
    finding = "; ".join(shown) + (f"; and {len(rest)} more" if rest else "")
    return wrong(IncidentType.CONTRACT_VIOLATED, delivery.run, "broke its contract", finding)


DETECTOR = Detector(
    "A run's columns, null rates, records or quality break a rule.", "detect.contract", of_output=detect
)
