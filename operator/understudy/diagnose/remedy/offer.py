"""What a remedy answers."""

from dataclasses import dataclass, field

from understudy.diagnose.candidate import Candidate
from understudy.diagnose.case import Case


@dataclass(frozen=True)
class Remedies:
    candidates: list[Candidate] = field(default_factory=list)  # smallest first
    reason: str = "NoRemedy"  # in one word, why a person is needed if there are no candidates or all of them fail
    advice: str | None = None  # and what that person should do
    ask_model: bool = False
    hunches: list[Candidate] = field(default_factory=list)  # fixes that displace a re-run if a rehearsal proves them
    untested: list[Candidate] = field(default_factory=list)  # of what the lane hides; for a fault that it hides too


def lead(case: Case) -> str:
    """A sentence to end advice with, if a change is worth a look."""
    best = next((change for change in case.status.changes if change.confidence != "Low"), None)
    return f" The likeliest change is in {best.workload}: {best.summary}." if best else ""
