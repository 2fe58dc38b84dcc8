"""Following the fix's operation to its end, and telling its story on the incident."""

from datetime import datetime

from understudy.api import names
from understudy.api.incident import IncidentStatus, Recovery
from understudy.api.operation import OperationStatus, Plan, Reason, ReversibleOperation, Verification
from understudy.api.terms import IncidentType, OperationPhase, OperationType, RecoveryPhase
from understudy.detect.failures import Failure
from understudy.detect.stale import skips_ticks
from understudy.diagnose.notes import save_note
from understudy.diagnose.remedies import remedies
from understudy.kube.resources import OPERATIONS
from understudy.recovery import submitting, verification
from understudy.recovery.attempt import Attempt
from understudy.workloads.ledger import Fix

_FIXES_KEPT = 10
_NO_RUN = (Reason.NOT_NEEDED, Reason.LAUNCHED, Reason.OWN_TEMPLATE)


async def follow(attempt: Attempt, name: str) -> datetime | None:
    operation = await _find(attempt, name)
    if operation is None:
        attempt.give_up(RecoveryPhase.ABANDONED, "OperationDeleted", f"{name} was deleted; no unverified change stays.")
        return None
    status, plan = operation.status, operation.spec.plan
    if plan is None or status.phase is None:
        return None
    await _catch_up(attempt, operation, plan)

    if status.verification and status.verification.lets_it_stay:
        await _succeed(attempt, operation, plan, status.verification)
        return None
    match status.phase:
        case OperationPhase.PENDING_APPROVAL:
            _await_approval(attempt, plan)
        case OperationPhase.EXECUTING if status.started_at:
            attempt.move(RecoveryPhase.EXECUTING, Reason.APPLYING, "The fix is being applied.")
        case OperationPhase.EXECUTING:
            attempt.move(RecoveryPhase.EXECUTING, status.reason or status.phase, f"The plan waits: {status.message}.")
        case OperationPhase.EXECUTED if status.doubt:
            _await_acceptance(attempt, status.message or status.doubt)
        case OperationPhase.EXECUTED:
            if status.reason == Reason.OVERDUE:
                attempt.tell_overdue(f"It is not verified yet: {status.message}.")
            attempt.move(RecoveryPhase.VERIFYING, status.reason or status.phase, f"Not yet verified: {status.message}.")
            return await verification.verify(attempt, operation)
        case OperationPhase.RESTORING:
            attempt.move(RecoveryPhase.VERIFYING, "Reverting", _reverting(status))
        case OperationPhase.RESTORED | OperationPhase.RESTORE_FAILED:
            await _after_revert(attempt, operation)
        case _:
            _never_started(attempt, operation, plan)
    return None


async def _find(attempt: Attempt, name: str) -> ReversibleOperation | None:
    world, namespace = attempt.world, attempt.incident.namespace
    if operation := world.operations.get(namespace, name):
        return operation
    manifest = await world.client.get(OPERATIONS, namespace, name)
    return world.operations.observe(manifest) if manifest else None


async def _catch_up(attempt: Attempt, operation: ReversibleOperation, plan: Plan) -> None:
    """Tell of the approval and of the change once each, however many phases passed unseen."""
    status, recovery = operation.status, attempt.recovery
    if recovery.reason == Reason.AWAITING_ACCEPTANCE:
        return
    if status.approved_by and recovery.phase not in (RecoveryPhase.EXECUTING, RecoveryPhase.VERIFYING):
        attempt.record("Approved", f"Approved {operation.name}.", status.approved_by)
    if status.executed_at is None:
        return
    if status.run or attempt.workload.rollout:
        recovery.last_run_at = (status.run and status.run.started_at) or status.executed_at
    if recovery.phase is RecoveryPhase.VERIFYING:
        return
    if operation.spec.type is OperationType.RERUN:
        attempt.record("Executed", f"{operation.name} runs it again, unchanged.")
        return
    did = "leaves the live objects to Git, and runs a copy with the fix" if plan.hand_over else "applied the fix"
    attempt.record("Executed", f"{operation.name} {did}: {plan.summary}.")
    ledger, digest = attempt.facts.ledger, (await attempt.chosen()).digest
    others = [fix for fix in ledger.recent_fixes(attempt.now) if fix.digest != digest]
    ledger.fixes = [*others, Fix(time=status.executed_at, digest=digest)][-_FIXES_KEPT:]


def _await_approval(attempt: Attempt, plan: Plan) -> None:
    waiting = RecoveryPhase.AWAITING_APPROVAL
    if attempt.recovery.phase is not waiting:
        message = f"The plan to {plan.summary} needs approval: {'; '.join(plan.approval_reasons)}."
        attempt.move(waiting, waiting, message)
        attempt.record(waiting, message)


def _await_acceptance(attempt: Attempt, why: str) -> None:
    if attempt.recovery.reason != Reason.AWAITING_ACCEPTANCE:
        message = f"The fix needs a person's word: {why}."
        attempt.move(RecoveryPhase.AWAITING_APPROVAL, Reason.AWAITING_ACCEPTANCE, message)
        attempt.record(Reason.AWAITING_ACCEPTANCE, message)


def _reverting(status: OperationStatus) -> str:
    waits = [step.detail for step in status.steps[-3:] if status.restoring_since and step.step == Reason.RUN_ACTIVE]
    return f"The change is being reverted: {waits[-1]}." if waits else "The change is being reverted."


def _never_started(attempt: Attempt, operation: ReversibleOperation, plan: Plan) -> None:
    status, subject, abandoned = operation.status, f"The plan to {plan.summary}", RecoveryPhase.ABANDONED
    reason = status.reason or str(status.phase)
    match status.phase:
        case OperationPhase.EXECUTE_FAILED:
            submitting.report_not_applied(attempt, reason, status.message or reason)
        case OperationPhase.REJECTED:
            person = next((step.actor for step in status.steps if step.step == status.phase), names.OPERATOR)
            attempt.give_up(abandoned, "Rejected", f"{subject} was rejected.", actor=person)
        case OperationPhase.EXPIRED:
            attempt.give_up(abandoned, reason, f"{subject} has expired: {status.message}.")
        case _ if reason == Reason.INPUTS_CHANGED:
            attempt.start_over(status.message or reason)
        case _ if reason in _NO_RUN:
            attempt.hand_to_person(reason, f"{subject} was withdrawn: {status.message}.")
        case _:  # no cooldown, as nothing speaks against the fix
            attempt.end(abandoned, reason, f"{subject} was withdrawn: {status.message}.")


async def _succeed(attempt: Attempt, operation: ReversibleOperation, plan: Plan, verified: Verification) -> None:
    await verification.keep_judgement(attempt, operation)
    candidate = await attempt.chosen()
    attempt.status.cooldown_until = None
    if candidate.note and verified.result == "Passed":
        note = await save_note(attempt.world, await attempt.case(), candidate.note)
        attempt.record("NoteSaved", f"{note} awaits a person.")

    if await submitting.report_if_overwritten(attempt, operation, candidate):
        return
    if plan.hand_over:
        attempt.end(RecoveryPhase.MITIGATED, "HandedOver", f"{verified.detail} Git still has the fault.")
    elif attempt.incident.spec.type == IncidentType.STALE and skips_ticks(attempt.workload, attempt.now):
        advice = (await remedies(attempt.world, await attempt.case())).advice
        attempt.hand_to_person("NotScheduled", f"{verified.detail} But its schedule still starts no runs.", advice)
    elif verified.result == "Unverified":
        attempt.end(RecoveryPhase.RECOVERED, "Unverified", "The fix was approved and applied; no run could check it.")
    else:
        attempt.end(RecoveryPhase.RECOVERED, "Recovered", verified.detail)


async def _after_revert(attempt: Attempt, operation: ReversibleOperation) -> None:
    status, judgement = operation.status, await verification.keep_judgement(attempt, operation)
    failure = judgement.examination.failure if judgement and judgement.examination else None
    may_run_again = operation.spec.type is OperationType.RERUN and attempt.incident.spec.type != IncidentType.STALE

    if status.phase is OperationPhase.RESTORE_FAILED:
        attempt.give_up(RecoveryPhase.FAILED, status.phase, *_not_reverted(operation))
    elif status.run and status.run.state == "Missing":
        message = f"The run {status.run.name} went missing, and is not started again."
        advice = f"Check whether {status.run.name} did its work before anything runs again."
        attempt.give_up(RecoveryPhase.NEEDS_HUMAN, "RunMissing", message, advice)
    elif status.reason == Reason.INPUTS_CHANGED:
        attempt.start_over(status.message or status.reason)
    elif status.reason in _NO_RUN:
        attempt.hand_to_person(status.reason or "", f"{operation.name} was stopped: {status.message}.")
    elif status.verification and failure and may_run_again:
        await _diagnose_again(attempt, failure, status.verification.detail)
    elif status.verification:
        attempt.give_up(RecoveryPhase.FAILED, "RealRunFailed", f"{status.message}.")
    else:
        phase = RecoveryPhase.FAILED if status.reason == Reason.DEADLINE_PASSED else RecoveryPhase.ABANDONED
        attempt.give_up(phase, status.reason or "Restored", f"{operation.name} was stopped: {status.message}.")


def follow_revert(status: IncidentStatus, recovery: Recovery, operation: ReversibleOperation, now: datetime) -> None:
    """After an attempt has ended: the incident must not say that a change is gone while it is not, or the reverse."""
    phase, was_stuck = operation.status.phase, recovery.reason == OperationPhase.RESTORE_FAILED
    if phase is OperationPhase.RESTORE_FAILED and not was_stuck:
        message, recovery.advice = _not_reverted(operation)
    elif phase is OperationPhase.RESTORED and was_stuck:
        message, recovery.advice = f"The change of {operation.name} has now been reverted.", None
    else:
        return
    recovery.reason, recovery.message = phase, message
    status.record(now, phase, message)


def _not_reverted(operation: ReversibleOperation) -> tuple[str, str | None]:
    """The message, and the advice."""
    status = operation.status
    cause = f"{status.verification.detail} " if status.verification else ""
    message = f"{cause}The change of {operation.name} could not be reverted: {status.message}"
    return message, status.next and f"{message}\nOnce the way is clear, this reverts it:\n{status.next}"


async def _diagnose_again(attempt: Attempt, failure: Failure, why: str) -> None:
    """A re-run changes nothing, so its failure is one more of the workload's own."""
    status, recovery = attempt.status, attempt.recovery
    attempt.record("RerunFailed", why)
    await attempt.inquiry.diagnose_failure(status, attempt.incident.spec.type, failure)
    status.released_at = recovery.operation = recovery.chosen = recovery.secret_versions = None
    if recovery.signature != status.signature:
        recovery.signature, recovery.unconfirmed = status.signature, None
    attempt.move(RecoveryPhase.DIAGNOSING, "RerunFailed", why)
