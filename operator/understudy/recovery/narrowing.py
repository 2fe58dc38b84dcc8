"""A rollback of several changes may take innocent ones with it. Each must be shown to be needed, or is left out."""

import re
from collections.abc import Callable

from understudy.api.evidence import Trial
from understudy.api.terms import FailureClass
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.classify import Classification
from understudy.diagnose.remedy.rollback import only_these
from understudy.diagnose.workbench import Workbench
from understudy.evidence.wording import counted, listed
from understudy.recovery.attempt import Attempt

_TRIALS_PER_CANDIDATE = 4
_MISSING_STORE = re.compile(
    r"(?i)^(?=.*\b(relation|table|view|column|schema|database|dataset|bucket|topic|index|collection|file|directory)\b)"
    r".*(does ?n[o']t exist|not found|no such|unknown (table|column|database))|NoSuch(Bucket|Key)|permission denied"
)


def lane_may_lack(failure: Classification) -> bool:
    """A new release may need a route, a login or a table that production has and the lane has not."""
    is_access = failure.failure_class in (FailureClass.TRANSIENT, FailureClass.CREDENTIAL)
    return is_access or _MISSING_STORE.search(failure.error) is not None


def is_needed(change: str, passed: Candidate, failed: list[Candidate]) -> bool:
    """The rest of the fix that passed is nothing, or failed without it."""
    rest = set(passed.undoes) - {change}
    without_it = (other for other in failed if change not in other.undoes and not other.partial)
    return change in passed.undoes and (not rest or any(rest <= set(other.undoes) for other in without_it))


async def try_less(attempt: Attempt, best: int) -> bool:
    """Add a trial of the fix without its least likely change, if one is in doubt and there is room."""
    candidates, trials = await attempt.candidates(), attempt.evidence.candidates
    doubtful = _in_doubt(attempt, candidates, best)
    if not doubtful or len(trials) >= _TRIALS_PER_CANDIDATE * attempt.rules.limits.max_candidates:
        return False
    scores = {change.id: change.score for change in attempt.status.changes}
    spared = min(reversed(doubtful), key=lambda change: scores.get(change, 0))
    bench = await Workbench.gather(attempt.world, await attempt.case())
    if (smaller := only_these(bench, set(candidates[best].undoes) - {spared})) is None:
        return False
    await attempt.keep_candidates([*candidates, smaller])
    trials.append(Trial(action=smaller.action, summary=smaller.summary))
    return True


async def confirm(attempt: Attempt, best: int) -> Candidate:
    """Mark the changes that made the difference. If the fix undoes others too, it needs approval."""
    candidates = await attempt.candidates()
    untried, fix = _in_doubt(attempt, candidates, best), candidates[best]
    doubtful = _in_doubt(attempt, candidates, best, lambda trial: not (trial.output or trial.lacked_something))
    for change in attempt.status.changes:
        change.confirmed = change.id in fix.undoes and change.id not in doubtful
    if meant := [change.summary for change in attempt.status.changes if change.id in set(doubtful) - set(untried)]:
        why = "with it, the trial only gave other figures, or lacked something that production may have"
        fix.cautions.append(f"it also undoes a change that may be meant ({listed(meant)}): {why}")
    elif doubtful:
        fix.cautions.append(f"it undoes {counted(len(doubtful), 'change')} that no trial showed to be at fault")
    await attempt.keep_candidates(candidates)
    return fix


def _in_doubt(
    attempt: Attempt, candidates: list[Candidate], best: int, counts: Callable[[Trial], bool] = bool
) -> list[str]:
    results = zip(candidates, attempt.evidence.candidates, strict=False)
    failed = [candidate for candidate, trial in results if trial.result == "Failed" and counts(trial)]
    return [change for change in candidates[best].undoes if not is_needed(change, candidates[best], failed)]
