"""All the detectors. Each IncidentType has a module of its name here: RunFailed is in run_failed.py."""

from datetime import datetime
from importlib import import_module

from pydantic.alias_generators import to_snake

from understudy.api.terms import IncidentType
from understudy.detect.data import Delivery
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection, Facts

DETECTORS: dict[str, Detector] = {
    kind: import_module(f"understudy.detect.{to_snake(kind)}").DETECTOR for kind in IncidentType
}
FAILURES = {kind for kind, detector in DETECTORS.items() if detector.is_failure}
ABOUT_OUTPUT = {kind for kind, detector in DETECTORS.items() if detector.of_output}


def detect(facts: Facts, now: datetime) -> dict[str, Detection]:
    return {kind: each.of_state(facts, now) for kind, each in DETECTORS.items() if each.of_state}


def judge_output(delivery: Delivery, facts: Facts) -> dict[str, Detection]:
    rules, ledger = facts.rules, facts.ledger
    return {kind: each.of_output(delivery, rules, ledger) for kind, each in DETECTORS.items() if each.of_output}
