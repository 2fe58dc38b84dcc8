"""`approve`, `reject` and `restore`: what a person can ask of an operation."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import click

from understudy.api.terms import OperationPhase, OperationRequest
from understudy.cli import completion, lookup, reading
from understudy.cli.asking import Answer, ask, outcome, report
from understudy.cli.errors import Exit, Failure
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import yes_option
from understudy.cli.records import UNDOABLE, IncidentRecord, OperationRecord
from understudy.cli.request import Request, with_request
from understudy.cli.terminal import confirm, console, say, say_whole
from understudy.cli.views.story import operation_story

_BAD_ENDS = (OperationPhase.EXECUTE_FAILED, OperationPhase.RESTORE_FAILED, OperationPhase.WITHDRAWN)
_TO_LEAVE_THE_GATE = timedelta(seconds=3)


def _operations(request: Request, phases: Sequence[str]) -> list[OperationRecord]:
    """Those that were named, or whose incidents were; and of the incidents' relatives, those in these phases."""
    kubectl, widened = request.kubectl, request.takes_relatives
    found = reading.side_by_side(lambda name: lookup.find(kubectl, name), request.typed)
    operations = [record for record in found if isinstance(record, OperationRecord)]
    named = [record for record in found if isinstance(record, IncidentRecord)]
    if widened:
        named += filter(None, (lookup.incident_behind(kubectl, operation) for operation in operations))
    incidents = request.with_relatives(named)
    theirs = reading.side_by_side(lambda incident: lookup.operation_of(kubectl, incident), incidents)
    for incident, operation in zip(incidents, theirs, strict=True):
        if operation and (
            not widened
            or operation.phase in phases
            or (operation.awaits_approval and OperationPhase.PENDING_APPROVAL in phases)
        ):
            operations.append(operation)
        elif not widened:
            hint = f"See why: {kubectl.suggest('show', incident.name, namespace=incident.namespace)}"
            raise Failure(f"{incident} has no operation; it is {incident.phase or incident.state}", hint, Exit.REFUSED)
    if not operations:
        raise Failure(f"none of these incidents has an operation that is {phases[0]}", code=Exit.REFUSED)
    return list({operation.uid: operation for operation in operations}.values())


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Then follow the recovery to its end.")
@yes_option
@with_request(completion.awaiting_approval)
def approve(request: Request, yes: bool, follow: bool) -> None:
    """Show a plan with its evidence, and approve exactly that plan.

    NAME is an operation, an incident, or a workload that has one. If the plan is withdrawn or replaced while you read,
    nothing is approved.
    """
    kubectl, output = request.kubectl, request.output
    operations = _operations(request, [OperationPhase.PENDING_APPROVAL])
    if follow and (output or len(operations) > 1):
        raise click.UsageError("--follow takes one plan, and no --output")
    for operation in operations:
        if not operation.awaits_approval:
            raise Failure(f"{operation} does not wait for approval. {outcome(operation, ()).detail}", code=Exit.REFUSED)
    incidents = reading.side_by_side(lambda operation: lookup.incident_behind(kubectl, operation), operations)
    for operation, incident in zip(operations, incidents, strict=True):
        say(*operation_story(operation, incident, datetime.now(UTC)), "", to=console(stderr=bool(output)))
    what = "this plan" if len(operations) == 1 else f"these {len(operations)} plans"
    confirm(f"Approve {what} as {kubectl.username}?", yes)

    answers = ask(request, operations, OperationRequest.APPROVE)
    deadline = reading.deadline_in(min(request.timeout, _TO_LEAVE_THE_GATE))
    answers = reading.side_by_side(lambda answer: _past_the_gate(kubectl, answer, deadline), answers)
    code = report(kubectl, answers, output)
    if code is Exit.DONE and not output and len(incidents) == 1 and (incident := incidents[0]):
        if follow:
            from understudy.cli.follow import follow_incident

            code = follow_incident(kubectl, incident, approved=operations[0].name)
        else:
            say_whole(f"Watch it: {kubectl.suggest('follow', incident.name, namespace=incident.namespace)}")
    sys.exit(code)


def _past_the_gate(kubectl: Kubectl, answer: Answer[OperationRecord], deadline: float) -> Answer[OperationRecord]:
    """An approved plan can still turn out stale, and its approver should hear of that."""
    if answer.code is not Exit.DONE or "approvedBy" not in answer.record.status:
        return answer
    before = (OperationPhase.PENDING_APPROVAL, OperationPhase.EXECUTING)
    latest = reading.until(kubectl, answer.record, lambda operation: operation.phase not in before, deadline)
    if latest.phase in _BAD_ENDS:
        return outcome(latest, ())
    return Answer(latest, Exit.DONE, f"Approved. {outcome(latest, ()).detail}")


@click.command()
@with_request(completion.awaiting_approval)
def reject(request: Request) -> None:
    """Turn down a plan that waits for approval.

    NAME is an operation, an incident, or a workload that has one.
    """
    operations = _operations(request, [OperationPhase.PENDING_APPROVAL])
    sys.exit(report(request.kubectl, ask(request, operations, OperationRequest.REJECT), request.output))


@click.command()
@with_request(completion.operations)
def restore(request: Request) -> None:
    """Undo an operation. It never overwrites a later edit, and cannot take back rows that a run wrote.

    NAME is an operation, or an incident or a workload whose fix is to be undone.
    """
    kubectl, timeout = request.kubectl, request.timeout
    answers = ask(request, _operations(request, UNDOABLE), OperationRequest.RESTORE)
    deadline = reading.deadline_in(timeout)

    def restored(answer: Answer[OperationRecord]) -> Answer[OperationRecord]:
        if answer.code is not Exit.DONE or not timeout:
            return answer
        latest = reading.until(kubectl, answer.record, lambda op: op.phase != OperationPhase.RESTORING, deadline)
        return outcome(latest, [OperationPhase.RESTORED])

    sys.exit(report(kubectl, reading.side_by_side(restored, answers), request.output))
