"""People's requests on an operation. Each gets one answer, as a step, whether or not it can be granted."""

from understudy.api import names
from understudy.api.operation import Reason, Verification
from understudy.api.terms import OperationPhase, OperationRequest
from understudy.kube.status import requests_on
from understudy.operations.admission import Admission
from understudy.operations.draft import Draft, awaits_acceptance, is_unstarted
from understudy.operations.unverified import UNVERIFIED

_RESTORABLE = (OperationPhase.EXECUTED, OperationPhase.RESTORE_FAILED)
_VOID = "the admission policies were not in force all along, so its author is unproven; ask again"


async def answer_requests(draft: Draft, admission: Admission) -> None:
    """A rejection goes first, should both be there."""
    verbs = (OperationRequest.REJECT, OperationRequest.APPROVE, OperationRequest.RESTORE)
    for verb, author in requests_on(draft.stored, verbs).items():
        if await admission.vouches_for(draft.stored, verb):
            answer(draft, verb, author)
        else:
            draft.status.record(draft.now, "Void", f"{verb} by {author.removesuffix(UNVERIFIED)} is void: {_VOID}")
        draft.status.answered[names.request_key(verb)] = author


def answer(draft: Draft, verb: OperationRequest, author: str) -> None:
    status = draft.status
    if awaits_acceptance(draft.operation) and verb is not OperationRequest.RESTORE:
        _judge(draft, verb, author)
    elif objection := _objection(draft, verb, author):
        status.record(draft.now, "Refused", f"{verb} by {author} has no effect: {objection}")
    elif verb is OperationRequest.APPROVE:
        status.approved_by = author
        status.record(draft.now, "Approved", "approved the plan", author)
    elif verb is OperationRequest.REJECT:
        draft.enter(OperationPhase.REJECTED, Reason.REQUESTED, f"{author} rejected it; nothing was changed", author)
    else:
        draft.enter(OperationPhase.RESTORING, Reason.REQUESTED, f"{author} asked for it to be undone", author)


def _judge(draft: Draft, verb: OperationRequest, author: str) -> None:
    doubt = draft.status.doubt
    if verb is OperationRequest.APPROVE:
        draft.status.record(draft.now, "Accepted", "accepted the real run", author)
        draft.conclude(Verification(result="Passed", time=draft.now, detail=f"{author} accepted it: {doubt}."))
    else:
        draft.conclude(Verification(result="Failed", time=draft.now, detail=f"{author} rejected it: {doubt}."), author)


def _objection(draft: Draft, verb: OperationRequest, author: str) -> str | None:
    status = draft.status
    if verb is OperationRequest.RESTORE:
        if status.phase in _RESTORABLE:
            return None
        return "nothing was changed" if status.started_at is None else f"the operation is {status.phase}"
    if not is_unstarted(draft.operation):
        return f"the operation is {status.phase} already"
    if verb is OperationRequest.APPROVE and author == draft.stored.spec.requested_by:
        return "it needs a second person"
    if verb is OperationRequest.APPROVE and status.approved_by:
        return f"{status.approved_by} has approved it already"
    return None
