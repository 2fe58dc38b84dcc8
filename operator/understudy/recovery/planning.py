"""From a diagnosis to candidate fixes: the rules first, the model only where they have none."""

from datetime import datetime, timedelta

from understudy.api.durations import format_duration
from understudy.api.operation import Reason
from understudy.api.terms import FailureClass, IncidentType, RecoveryPhase
from understudy.diagnose.candidate import RERUN
from understudy.diagnose.case import Case
from understudy.diagnose.remedies import remedies
from understudy.diagnose.remedy.offer import Remedies
from understudy.evidence.wording import counted
from understudy.operations.rights import missing_rights
from understudy.recovery import consulting, shortlist
from understudy.recovery.attempt import Attempt
from understudy.recovery.outputs import offer_passed

_FIRST_WAIT = timedelta(seconds=5)
_LONGEST_WAIT = timedelta(minutes=30)
_LONGEST_CANARY_WAIT = timedelta(minutes=10)
_LONGEST_OUTAGE = timedelta(days=1)
_AS_IT_WAS = ("NothingChanged", "OlderTemplate")


async def plan(attempt: Attempt) -> datetime | None:
    recovery, workload = attempt.recovery, attempt.workload
    if recovery.not_before and attempt.now < recovery.not_before:
        return recovery.not_before
    if attempt.incident.spec.type == IncidentType.DRILL:
        await shortlist.take_up(attempt, [])
    elif workload.adapter.left_to_people:
        attempt.hand_to_person("LeftToPeople", f"No fix is tried: {workload.adapter.left_to_people}.")
    elif problem := await missing_rights(attempt.world, workload.namespace):
        attempt.hand_to_person("NoRights", "The agent may not act in this namespace.", problem)
    elif recovery.unconfirmed is not None and _has_actions_left(attempt):
        await _offer_unconfirmed(attempt, recovery.unconfirmed)
    elif _has_actions_left(attempt):
        await _apply_rules(attempt)
    else:
        # No cooldown: the cause may still pass by itself, so the next failure may be answered at once.
        attempt.end(RecoveryPhase.FAILED, "MaxActions", f"It still fails after {counted(recovery.actions, 'action')}.")
    return recovery.not_before


async def after_all_failed(attempt: Attempt) -> None:
    """Every candidate has failed its rehearsal."""
    if drop_hunches(attempt):
        return
    case = await attempt.case()
    found = await remedies(attempt.world, case)
    if not consulting.ask(attempt, case, found):
        attempt.give_up(RecoveryPhase.FAILED, "NoFixPassed", "No fix passed its rehearsal.", found.advice)


def drop_hunches(attempt: Attempt) -> bool:
    """The rehearsal did not prove its fixes. If they only stood in the way of a re-run, go back to that."""
    can_run_again = attempt.incident.spec.type == IncidentType.RUN_FAILED and shortlist.allowed(attempt, [RERUN])
    if attempt.status.failure_class is not FailureClass.TRANSIENT or not can_run_again:
        return False
    attempt.status.evidence = None
    _wait_to_rerun(attempt)
    return True


def rerun_wait(reruns: int, is_canary: bool) -> timedelta:
    """5s, 30s, 3m and so on. A canary has others waiting for it, so its waits only double."""
    factor, longest = (2, _LONGEST_CANARY_WAIT) if is_canary else (6, _LONGEST_WAIT)
    return min(_FIRST_WAIT * int(factor ** min(reruns, 12)), longest)


async def _offer_unconfirmed(attempt: Attempt, index: int) -> None:
    """The second control passed, but a re-run has failed as before. So the lane had only moved on."""
    attempt.recovery.unconfirmed = None
    await offer_passed(
        attempt, index, "the unchanged workload passed in the lane after the fix had, but still fails in production"
    )


def _has_actions_left(attempt: Attempt) -> bool:
    recovery, most = attempt.recovery, attempt.rules.limits.max_actions
    probing = attempt.is_canary and most > 0 and attempt.now < recovery.started_at + _LONGEST_OUTAGE
    return recovery.actions < most or probing


async def _apply_rules(attempt: Attempt) -> None:
    recovery, status = attempt.recovery, attempt.status
    is_first, has_waited = recovery.actions == 0, recovery.not_before is not None
    recovery.not_before = None
    if recovery.cue in ("Retry", "Edited") and is_first and not has_waited and attempt.failure:
        await attempt.inquiry.diagnose_failure(status, attempt.incident.spec.type, attempt.failure)
    case = await attempt.case()
    found = await remedies(attempt.world, case)
    candidates, hunches = shortlist.allowed(attempt, found.candidates), shortlist.allowed(attempt, found.hunches)

    # A control would show whether an edit since the failure has mended it. Otherwise only a real run can.
    has_no_control = not _is_rehearsed(attempt) if any(c.edits for c in candidates) else found.reason in _AS_IT_WAS
    if is_first and not has_waited and has_no_control and await try_the_edit(attempt):
        return
    if is_first and _is_mended_elsewhere(attempt, case, found) and shortlist.allowed(attempt, [RERUN]):
        await shortlist.take_up(attempt, [RERUN])
    elif hunches and not has_waited and _may_test_a_hunch(attempt):
        await shortlist.take_up(attempt, hunches)
    elif candidates and not candidates[0].edits and status.failure_class is FailureClass.TRANSIENT and not has_waited:
        _wait_to_rerun(attempt)
    elif candidates:
        await shortlist.take_up(attempt, candidates)
    elif not consulting.ask(attempt, case, found):
        _leave_to_person(attempt, case, found)


def _may_test_a_hunch(attempt: Attempt) -> bool:
    """Once in an attempt, and only where a rehearsal can prove it. A cue brings its own re-run first."""
    return _is_rehearsed(attempt) and attempt.recovery.actions == (0 if attempt.recovery.cue in (None, "Edited") else 1)


def _is_rehearsed(attempt: Attempt) -> bool:
    return attempt.rules.rehearsal is not None and attempt.rules.verify.mode != "Real"


async def try_the_edit(attempt: Attempt) -> bool:
    """The owner may have fixed it forward. Then a run of what is there now goes before undoing anything."""
    is_a_run = attempt.incident.spec.type == IncidentType.RUN_FAILED and shortlist.allowed(attempt, [RERUN])
    if attempt.recovery.cue not in (None, "Edited") or not is_a_run or not attempt.was_edited_since_failure:
        return False
    caution = "it was edited after it failed, and that edit has not run in production yet"
    await shortlist.take_up(
        attempt, [RERUN.model_copy(update={"summary": "run it as it is now", "cautions": [caution]})]
    )
    return True


def _wait_to_rerun(attempt: Attempt) -> None:
    wait = rerun_wait(attempt.recovery.actions, attempt.is_canary)
    attempt.recovery.not_before = attempt.now + wait
    attempt.move(RecoveryPhase.DIAGNOSING, "Waiting", f"It is run again in {format_duration(wait)}.")


def _is_mended_elsewhere(attempt: Attempt, case: Case, found: Remedies) -> bool:
    """Whether the cause seems to have been dealt with, so that a plain re-run goes before any remedy."""
    match attempt.recovery.cue:
        case None | "Edited":
            failed = attempt.failure.run if attempt.failure else None
            is_credential = attempt.status.failure_class is FailureClass.CREDENTIAL
            return is_credential and failed is not None and case.secrets.were_edited_after(failed.created_at)
        case "Retry" if found.candidates and found.candidates[0].edits:
            return attempt.was_edited_since_failure  # if not, the rules' candidates are the better bet
    return True


def _leave_to_person(attempt: Attempt, case: Case, found: Remedies) -> None:
    recovery = attempt.recovery
    if attempt.status.failure_class is FailureClass.CREDENTIAL and case.secrets.readable:
        recovery.secret_versions = recovery.secret_versions or case.secrets.fingerprint
    if denied := sorted({each.action for each in found.candidates if shortlist.is_denied(attempt, each)}):
        attempt.hand_to_person("Denied", f"The policy denies {' and '.join(denied)}.")
    elif launcher := attempt.workload.launcher:
        message = f"No run is started: {launcher.name} launched it, and has its own retries."
        advice = None if found.candidates else found.advice
        attempt.hand_to_person(Reason.LAUNCHED, message, " ".join(filter(None, [message, advice])))
    else:
        attempt.hand_to_person(found.reason, found.advice or "No rule has a fix for this failure.", found.advice)
