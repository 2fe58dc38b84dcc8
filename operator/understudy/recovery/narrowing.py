"""A rollback of several changes may take innocent ones with it. Each must be shown to be needed, or is left out."""

from understudy.api.evidence import Trial
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.remedy.rollback import only_these
from understudy.diagnose.workbench import Workbench
from understudy.evidence.wording import counted
from understudy.recovery.attempt import Attempt

_TRIALS_PER_CANDIDATE = 4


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
    doubtful, fix = _in_doubt(attempt, candidates, best), candidates[best]
    for change in attempt.status.changes:
        change.confirmed = change.id in fix.undoes and change.id not in doubtful
    if doubtful:
        fix.cautions.append(f"it undoes {counted(len(doubtful), 'change')} that no trial showed to be at fault")
        await attempt.keep_candidates(candidates)
    return fix


def _in_doubt(attempt: Attempt, candidates: list[Candidate], best: int) -> list[str]:
    results = zip(candidates, attempt.evidence.candidates, strict=False)
    failed = [candidate for candidate, trial in results if trial.result == "Failed"]
    return [change for change in candidates[best].undoes if not is_needed(change, candidates[best], failed)]
