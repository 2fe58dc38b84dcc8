"""A candidate completed, but its figures are not production's. Further trials tell whether the fix is the cause."""

from understudy.api.evidence import Comparison, Trial
from understudy.api.terms import OperationType
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.remedy.rollback import only_these
from understudy.diagnose.workbench import Workbench
from understudy.evidence.checks import Checked
from understudy.evidence.reading import Reading
from understudy.evidence.verdict import Observed, compare, excused, failed_checks, unproved
from understudy.recovery import outputs
from understudy.recovery.attempt import Attempt
from understudy.recovery.outputs import Output

_NOT_THE_FIX = "so the fix did not cause the difference: the lane or the source did"


async def reference_fix(attempt: Attempt) -> Candidate | None:
    """The edits that make the workload its last good revision. None if it is that already, or there is none."""
    bench = await Workbench.gather(attempt.world, await attempt.case())
    return only_these(bench, bench.testable_ids)


async def explain(attempt: Attempt, trial: Trial, candidate: Candidate) -> Comparison | None:
    """The candidate's final judgement. None while it needs another trial, which this adds to the evidence."""
    evidence, own = attempt.evidence, await outputs.load(attempt, trial)
    if candidate.is_reference:
        return excused(own.comparison, f"the fix is the last good revision itself, {_NOT_THE_FIX}")
    if candidate.action is OperationType.RESIZE:
        return excused(own.comparison, f"the fix only gives it more room, {_NOT_THE_FIX}")
    if evidence.reference is None:
        evidence.reference = Trial(summary="the last good revision")
        if await reference_fix(attempt):
            return None
        evidence.reference.result, evidence.reference.detail = "Skipped", "there is no other revision to run"
    reference = evidence.reference
    if reference.output and _agree(attempt, own, await outputs.load(attempt, reference)):
        return excused(own.comparison, f"the last good revision gives the same in this lane, {_NOT_THE_FIX}")
    if reference.signature not in (None, attempt.status.signature):
        why = "the last good revision fails in this lane in a new way, so there is nothing to compare with"
        return unproved(excused(own.comparison, why), "the lane is at fault")
    return (
        await _explain_count(attempt, trial, own)
        if Checked.RECORDS in failed_checks(own.comparison)
        else own.comparison
    )


async def _explain_count(attempt: Attempt, trial: Trial, own: Output) -> Comparison | None:
    evidence, counts = attempt.evidence, own.comparison.records
    has_reference = evidence.reference is not None and evidence.reference.output is not None
    if (
        not has_reference
        and counts
        and (counts.after or 0) > (counts.before or 0)
        and failed_checks(own.comparison) == {Checked.RECORDS}
    ):
        return excused(
            own.comparison, "no good revision runs in this lane, where an incremental load starts from nothing"
        )
    if evidence.repeat is None or evidence.repeat.summary != trial.summary:
        evidence.repeat = Trial(summary=trial.summary)
        return None
    again = await outputs.load(attempt, evidence.repeat) if evidence.repeat.output else None
    if again and not _same_count(attempt, own, again):
        why = f"the same fix then gave {again.records or 0:,} records, so the lane keeps state between trials"
        return excused(own.comparison, why)
    return own.comparison


def _agree(attempt: Attempt, own: Output, reference: Output) -> bool:
    """A limit that the owner set does not move with the baseline, so there the reference must break it too."""
    like_with_like = compare(Observed(None, Reading(own.profile), True, reference.profile, 0), attempt.rules)
    shared = failed_checks(reference.comparison) & {Checked.CONTRACT, Checked.QUALITY}
    return _same_count(attempt, own, reference) and failed_checks(like_with_like) <= shared


def _same_count(attempt: Attempt, one: Output, other: Output) -> bool:
    slack = attempt.rules.verify.max_record_delta_percent / 100
    return abs((one.records or 0) - (other.records or 0)) <= (other.records or 0) * slack
