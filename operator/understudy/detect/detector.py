"""What each type of incident supplies."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from understudy.api.policy import Rules
from understudy.detect.data import Delivery
from understudy.detect.signals import Detection, Facts
from understudy.workloads.ledger import Ledger

ALWAYS = "always"


@dataclass(frozen=True)
class Detector:
    opens_when: str  # this and the next are what `understudy types` prints
    enabled_by: str = ALWAYS
    of_state: Callable[[Facts, datetime], Detection] | None = None  # asked at every look
    of_output: Callable[[Delivery, Rules, Ledger], Detection] | None = None  # asked once for each success
    is_failure: bool = False  # the workload does not work; any other type, another system's too, is about its data
