"""What follows from each run of a rehearsal: the next trial, a fix for the gate, or none. The control is trial 0."""

from understudy.api.evidence import Trial
from understudy.api.terms import FailureClass, IncidentType, RecoveryPhase
from understudy.diagnose.candidate import Candidate
from understudy.evidence.verdict import inconclusive, not_rehearsed
from understudy.recovery.attempt import Attempt
from understudy.recovery.judging import Judgement
from understudy.recovery.planning import after_all_failed, drop_hunches
from understudy.recovery.shortlist import build_on
from understudy.recovery.stand_in import CannotRehearse


async def settle(attempt: Attempt, trials: list[Trial], current: int, judgement: Judgement) -> None:
    if current:
        await _settle_candidate(attempt, trials, current, judgement)
    elif attempt.incident.spec.type == IncidentType.DRILL:
        _settle_drill(attempt, trials[0], judgement)
    else:
        await _settle_control(attempt, trials, judgement)


async def _settle_control(attempt: Attempt, trials: list[Trial], judgement: Judgement) -> None:
    control, examination = trials[0], judgement.examination
    control.result = "Failed" if examination or judgement.drifted else "Passed"
    if judgement.drifted or (examination and examination.found.signature == attempt.status.signature):
        control.detail = "it fails as production did"
        attempt.record("Reproduced", "The unchanged workload fails in scratch as it did in production.")
        return
    _blame_scratch(judgement)
    how = f"fails in another way ({judgement.failure})" if examination else "does not fail"
    if drop_hunches(attempt):
        attempt.record("NotReproduced", f"In scratch the unchanged workload {how}, so no edit is shown to be at fault.")
        return
    control.detail = f"it {how}"
    attempt.record("Inconclusive", f"In scratch the unchanged workload {how}, so no fix can be proved there.")
    attempt.recovery.advice = f"The fix is not rehearsed: in its lane the unchanged workload {how}."
    _skip(trials)
    attempt.choose(0, (await attempt.candidates())[0], inconclusive("the lane does not reproduce the fault"))


def _settle_drill(attempt: Attempt, control: Trial, judgement: Judgement) -> None:
    control.result, control.detail = "Passed" if judgement.passed else "Failed", judgement.comparison.summary
    attempt.weigh(judgement.comparison)
    phase = RecoveryPhase.TRIAGED if judgement.passed else RecoveryPhase.FAILED
    attempt.end(phase, f"Drill{control.result}", f"In its lane, the workload {judgement.account}.")


async def _settle_candidate(attempt: Attempt, trials: list[Trial], current: int, judgement: Judgement) -> None:
    trial, comparison, passed = trials[current], judgement.comparison, judgement.passed
    _blame_scratch(judgement)
    trial.result, trial.detail = "Passed" if passed else "Failed", comparison.summary
    story = f"In scratch, the plan to {trial.summary} {judgement.account}."
    attempt.record("Rehearsed" if passed else "RehearsalFailed", story)
    if passed:
        *failed, candidate = (await attempt.candidates())[:current]
        for change in attempt.status.changes:
            change.confirmed = is_confirmed(change.id, candidate, failed)
        _skip(trials)
        attempt.choose(current - 1, candidate, comparison)
    elif current == len(trials) - 1:
        attempt.weigh(comparison)
        await after_all_failed(attempt)
    elif judgement.examination:
        await build_on(attempt, current - 1, judgement.examination.found)


def is_confirmed(change: str, passed: Candidate, failed: list[Candidate]) -> bool:
    """Undoing it made the difference: the rest of the fix that passed is nothing, or failed without it."""
    rest = set(passed.undoes) - {change}
    return change in passed.undoes and (not rest or any(set(other.undoes) == rest for other in failed))


def _blame_scratch(judgement: Judgement) -> None:
    """A full quota or a lost node says nothing of the fix."""
    examination = judgement.examination
    if examination and examination.found.failure_class is FailureClass.PLATFORM:
        raise CannotRehearse(f"scratch could not run it ({judgement.failure})")


async def go_unrehearsed(attempt: Attempt, trials: list[Trial], current: int, obstacle: CannotRehearse) -> None:
    _skip(trials)
    advice = attempt.recovery.advice = obstacle.advice or f"It was not rehearsed: {obstacle}."
    comparison = not_rehearsed(f"not rehearsed: {obstacle}")
    if attempt.incident.spec.type == IncidentType.DRILL:
        attempt.weigh(comparison)
        attempt.end(RecoveryPhase.FAILED, "DrillFailed", f"Nothing was rehearsed: {obstacle}.", advice)
        return
    attempt.record("NotRehearsed", f"The fix was not rehearsed: {obstacle}.")
    if drop_hunches(attempt):
        attempt.recovery.advice = None
        return
    index = max(current - 1, 0)
    attempt.choose(index, (await attempt.candidates())[index], comparison)


def _skip(trials: list[Trial]) -> None:
    for trial in trials:
        if trial.result in ("Waiting", "Running"):
            trial.result = "Skipped"
