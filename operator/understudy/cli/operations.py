"""`operations`: every change that went through Understudy, and whether it can still be undone."""

import sys
from datetime import UTC, datetime

import click

from understudy.api.durations import format_duration
from understudy.cli import reading
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import everywhere_option, output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.records import UNDOABLE, OperationRecord, as_list, spelled
from understudy.cli.views.table import Column, print_table
from understudy.cli.views.words import age, moment

_COLUMNS = [
    Column("NAME"),
    Column("TYPE", spare=2),
    Column("TARGET", spare=3),
    Column("PHASE", terms=True),
    Column("VERIFIED", spare=5, terms=True),
    Column("UNDO FOR", spare=1),
    Column("REQUESTED BY", spare=6),
    Column("APPROVED BY", spare=7),
    Column("AGE", spare=4),
]


def _row(operation: OperationRecord, now: datetime) -> list[str]:
    spec, status = operation.spec, operation.status
    first, *others = spec["targets"]
    can_undo = operation.phase in UNDOABLE and "expiresAt" in status
    return [
        operation.name,
        spec["type"],
        spelled(first) + (f" +{len(others)}" if others else ""),
        operation.phase,
        status.get("verification", {}).get("result", ""),
        format_duration(moment(status["expiresAt"]) - now, 2) if can_undo else "",
        "the agent" if operation.plan else spec["requestedBy"],
        status.get("approvedBy", ""),
        age(operation.created_at, now),
    ]


@click.command()
@click.option("--pending", is_flag=True, help="Only those that wait for approval.")
@everywhere_option
@output_option
@with_kubectl
def operations(kubectl: Kubectl, pending: bool, everywhere: bool, output: str | None) -> None:
    """List operations: those that wait for approval, then the newest first."""
    found = reading.listed(kubectl, OperationRecord, None if everywhere else kubectl.namespace)
    found = [operation for operation in found if operation.awaits_approval or not pending]
    found.sort(key=lambda operation: (operation.awaits_approval, operation.created_at), reverse=True)
    now = datetime.now(UTC)
    if output:
        print_data(as_list(found), output)
    elif not found:
        where = "any namespace" if everywhere else f"the namespace {kubectl.namespace}"
        print(f"No {'pending ' * pending}operations in {where}.", file=sys.stderr)
    elif everywhere:
        print_table([Column("NAMESPACE"), *_COLUMNS], [[each.namespace, *_row(each, now)] for each in found])
    else:
        print_table(_COLUMNS, [_row(operation, now) for operation in found])
