"""What follows from each trial of a rehearsal: another trial, a fix for the gate, or none.

    control → candidates, until one passes → that one with less in it → the control again

figures.py adds the reference and a repeat where a candidate's figures are in doubt.
"""

from understudy.api.evidence import Comparison, Evidence, Trial
from understudy.api.terms import FailureClass, IncidentType, OperationType, RecoveryPhase, Verdict
from understudy.diagnose.candidate import RERUN, Candidate
from understudy.diagnose.remedies import remedies
from understudy.evidence.checks import Checked
from understudy.evidence.verdict import excused, failed_checks, inconclusive, not_rehearsed
from understudy.recovery import figures, narrowing, outputs, shortlist
from understudy.recovery.attempt import Attempt
from understudy.recovery.judging import Judgement
from understudy.recovery.outputs import Output
from understudy.recovery.planning import after_all_failed, drop_hunches, try_the_edit
from understudy.recovery.stand_in import CannotRehearse


def unfinished(evidence: Evidence) -> list[Trial]:
    return [trial for trial in evidence.trials if trial.result in ("Waiting", "Running")]


def index_of(evidence: Evidence, trial: Trial) -> int | None:
    """Of the candidate that the trial runs."""
    if trial is evidence.repeat:
        return _last_completed(evidence)
    return next((index for index, each in enumerate(evidence.candidates) if each is trial), None)


async def settle(attempt: Attempt, trial: Trial, judgement: Judgement) -> None:
    evidence = attempt.evidence
    if attempt.incident.spec.type == IncidentType.DRILL:
        _settle_drill(attempt, trial, judgement)
    elif trial is evidence.control:
        await _settle_control(attempt, trial, judgement)
    elif trial is evidence.recheck:
        await _settle_recheck(attempt, trial, judgement)
    else:
        await _settle_fix(attempt, trial, judgement)


def _settle_drill(attempt: Attempt, control: Trial, judgement: Judgement) -> None:
    comparison = judgement.comparison
    if failed_checks(comparison) == {Checked.RECORDS}:
        comparison = excused(comparison, "the lane gives another count than production, so a fix will need approval")
    judgement = Judgement(comparison, judgement.examination, judgement.failure)
    control.result, control.detail = "Passed" if judgement.passed else "Failed", comparison.summary
    attempt.weigh(comparison)
    phase = RecoveryPhase.TRIAGED if judgement.passed else RecoveryPhase.FAILED
    attempt.end(phase, f"Drill{control.result}", f"In its lane, the workload {judgement.account}.")


def _reproduces(attempt: Attempt, control: Trial, judgement: Judgement) -> bool:
    examination = judgement.examination
    is_same = judgement.drifted or (examination is not None and examination.found.signature == attempt.status.signature)
    if not is_same:
        _blame_scratch(judgement)
    control.result = "Failed" if examination or judgement.drifted else "Passed"
    how = f"fails in another way ({judgement.failure})" if examination else "does not fail"
    control.detail = "it fails as production did" if is_same else f"it {how}"
    return is_same


async def _settle_control(attempt: Attempt, control: Trial, judgement: Judgement) -> None:
    if _reproduces(attempt, control, judgement):
        attempt.record("Reproduced", "The unchanged workload fails in scratch as it did in production.")
        return
    story = f"In scratch the unchanged workload {(control.detail or '').removeprefix('it ')}"
    if drop_hunches(attempt) or (control.result == "Passed" and await try_the_edit(attempt)):
        attempt.record("NotReproduced", f"{story}, so no edit is shown to be at fault.")
        return
    attempt.record("Inconclusive", f"{story}, so no fix can be proved there.")
    attempt.recovery.advice = f"The fix is not rehearsed. {story}."
    await _offer_unproved(attempt, 0, inconclusive("the lane does not reproduce the fault"), suspect_the_lane=True)


async def _settle_fix(attempt: Attempt, trial: Trial, judgement: Judgement) -> None:
    """A candidate, its repeat or the reference."""
    _blame_scratch(judgement)
    evidence, observed = attempt.evidence, judgement.observed
    trial.result, trial.detail = "Passed" if judgement.passed else "Failed", judgement.comparison.summary
    trial.signature = judgement.examination.found.signature if judgement.examination else None
    if judgement.examination and trial.signature != attempt.status.signature:
        trial.lacked_something = narrowing.lane_may_lack(judgement.examination.found) or None
    has_figures = observed is not None and not judgement.drifted and not observed.reading.problem
    if observed and has_figures:
        await outputs.keep(attempt, trial, Output(comparison=judgement.comparison, profile=observed.reading.profile))
    if trial is evidence.reference or trial is evidence.repeat:
        trial.result = "Passed" if has_figures else "Failed"
        await _weigh_figures(attempt, _last_completed(evidence))
    elif has_figures and not judgement.passed:
        await _weigh_figures(attempt, _last_completed(evidence))
    else:
        await _conclude(attempt, index_of(evidence, trial) or 0, judgement)


async def _weigh_figures(attempt: Attempt, index: int) -> None:
    trial = attempt.evidence.candidates[index]
    if comparison := await figures.explain(attempt, trial, (await attempt.candidates())[index]):
        trial.result, trial.detail = "Failed" if comparison.verdict is Verdict.FAIL else "Passed", comparison.summary
        await outputs.keep(attempt, trial, Output(comparison=comparison))
        await _conclude(attempt, index, Judgement(comparison))


async def _conclude(attempt: Attempt, index: int, judgement: Judgement) -> None:
    """A candidate has its result."""
    evidence = attempt.evidence
    story = f"In scratch, the plan to {evidence.candidates[index].summary} {judgement.account}."
    attempt.record("Rehearsed" if judgement.passed else "RehearsalFailed", story)
    if judgement.passed:
        _skip(evidence)
    if (best := _last_passed(evidence)) is not None:
        await _prove(attempt, best)
    elif unfinished(evidence):
        if judgement.examination:
            await shortlist.build_on(attempt, index, judgement.examination.found)
    elif (offered := _blamed_on_the_lane(attempt, await attempt.candidates(), judgement)) is not None:
        why = f"the lane is at fault: past the error, the fix fails there in a new way ({judgement.failure})"
        attempt.record("Inconclusive", f"No fix can be proved, since {why}.")
        await _offer_unproved(attempt, offered, inconclusive(why))
    else:
        attempt.weigh(judgement.comparison)
        await after_all_failed(attempt)


def _blamed_on_the_lane(attempt: Attempt, candidates: list[Candidate], judgement: Judgement) -> int | None:
    """If what ran well in production fails here in a new way: the smallest fix that gets just as far."""
    last, found = candidates[-1], judgement.examination.found if judgement.examination else None
    if found is None or found.signature == attempt.status.signature:
        return None
    has_room = last.action is OperationType.RESIZE and found.failure_class is not FailureClass.RESOURCES
    if not (last.is_reference or has_room):
        return None
    return next(index for index, trial in enumerate(attempt.evidence.candidates) if trial.signature == found.signature)


async def _prove(attempt: Attempt, best: int) -> None:
    evidence, candidate = attempt.evidence, (await attempt.candidates())[best]
    if candidate.action is OperationType.RESIZE and not candidate.undoes:  # it blames no edit
        attempt.choose(best, candidate, (await outputs.load(attempt, evidence.candidates[best])).comparison)
    elif not await narrowing.try_less(attempt, best):
        evidence.recheck = Trial(summary="the unchanged workload again")


async def _settle_recheck(attempt: Attempt, recheck: Trial, judgement: Judgement) -> None:
    """A source that healed meanwhile would let any candidate pass."""
    evidence = attempt.evidence
    best = _last_passed(evidence) or 0
    if _reproduces(attempt, recheck, judgement):
        attempt.record("Confirmed", "The unchanged workload still fails in scratch, so the fix made the difference.")
        candidate = await narrowing.confirm(attempt, best)
        attempt.choose(best, candidate, (await outputs.load(attempt, evidence.candidates[best])).comparison)
        return
    can_run_again = attempt.incident.spec.type == IncidentType.RUN_FAILED and shortlist.allowed(attempt, [RERUN])
    story = f"after the fix had passed, the unchanged workload {(recheck.detail or '').removeprefix('it ')} in scratch"
    attempt.record("NotConfirmed", f"No edit is shown to be at fault: {story}.")
    if recheck.result == "Passed" and can_run_again:
        candidates = await attempt.candidates()
        await attempt.keep_candidates([*candidates, RERUN])
        attempt.recovery.unconfirmed = best
        attempt.choose(len(candidates), RERUN)
    else:
        await outputs.offer_passed(attempt, best, story)


def _blame_scratch(judgement: Judgement) -> None:
    """A full quota or a lost node says nothing of the fix."""
    examination = judgement.examination
    if examination and examination.found.failure_class is FailureClass.PLATFORM:
        raise CannotRehearse(f"scratch could not run it ({judgement.failure})")


async def go_unrehearsed(attempt: Attempt, trial: Trial, obstacle: CannotRehearse) -> None:
    evidence = attempt.evidence
    index = _last_completed(evidence) if trial is evidence.reference else index_of(evidence, trial)
    _skip(evidence)
    advice = attempt.recovery.advice = obstacle.advice or f"It was not rehearsed: {obstacle}."
    comparison = not_rehearsed(f"not rehearsed: {obstacle}")
    if attempt.incident.spec.type == IncidentType.DRILL:
        attempt.weigh(comparison)
        attempt.end(RecoveryPhase.FAILED, "DrillFailed", f"Nothing was rehearsed: {obstacle}.", advice)
        return
    attempt.record("NotRehearsed", f"The fix was not rehearsed: {obstacle}.")
    if drop_hunches(attempt) or (trial is evidence.control and await try_the_edit(attempt)):
        attempt.recovery.advice = None
    elif (best := _last_passed(evidence)) is not None:
        await outputs.offer_passed(attempt, best, f"the control could not run again: {obstacle}")
    else:
        await _offer_unproved(attempt, index or 0, comparison)


async def _offer_unproved(attempt: Attempt, index: int, comparison: Comparison, suspect_the_lane: bool = False) -> None:
    """A fault that the lane does not show is likeliest in what the lane overrides."""
    _skip(attempt.evidence)
    candidates = await attempt.candidates()
    control = attempt.evidence.control
    if suspect_the_lane or (attempt.rules.rehearsal and control and control.result == "Skipped"):
        untested = shortlist.allowed(attempt, (await remedies(attempt.world, await attempt.case())).untested)
        likeliest = [change.id for change in attempt.status.changes[:1]]
        if untested and (suspect_the_lane or untested[0].undoes == likeliest) and untested[0] not in candidates:
            index, candidates = len(candidates), [*candidates, untested[0]]
            await attempt.keep_candidates(candidates)
    attempt.choose(index, candidates[index], comparison)


def _last_completed(evidence: Evidence) -> int:
    return max(index for index, trial in enumerate(evidence.candidates) if trial.output)


def _last_passed(evidence: Evidence) -> int | None:
    return max((index for index, trial in enumerate(evidence.candidates) if trial.result == "Passed"), default=None)


def _skip(evidence: Evidence) -> None:
    for trial in unfinished(evidence):
        trial.result = "Skipped"
