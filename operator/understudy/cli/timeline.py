"""`timeline`: a workload's changes, runs, incidents and operations on one clock."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import click
from rich.text import Text

from understudy.api.base import Json, timestamp
from understudy.api.durations import format_duration
from understudy.cli import completion, reading
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import Duration, output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.records import IncidentRecord, OperationRecord, spelled
from understudy.cli.survey import Survey, find_workload, subject
from understudy.cli.terminal import grid, say, text
from understudy.cli.views.words import clock, moment, style_of
from understudy.kube import resources
from understudy.workloads.ledger import Ledger
from understudy.workloads.runs import Outcome, Run, read_run
from understudy.workloads.workload import Workload

_PASSING_STEPS = ("Requested", "PendingApproval", "Executing", "Verifying")
_KINDS = ("change", "run", "incident", "operation")  # within one second, causes come before their effects


class Event(NamedTuple):
    time: datetime
    kind: str
    what: str
    detail: str


def _changes(workload: Workload, ledger: Ledger, incidents: Iterable[IncidentRecord]) -> Iterator[Event]:
    changes: list[Json] = []
    for incident in incidents:  # a change that no run survived is known only to the incident that it caused
        own = (c for c in incident.status.get("changes", ()) if c["workload"] == str(workload.key) and "time" in c)
        changes += [
            c
            for c in own
            if not any(moment(c["time"]) == past.time and c["summary"] == past.summary for past in ledger.changes)
        ]
    # The ledger knows when a change first ran well. That may be in the run that checked the rollback of another.
    changes += [past.to_json() | {"summary": f"first good run after: {past.summary}"} for past in ledger.changes]
    yield Event(workload.created_at, "change", "created", str(workload.target))
    for change in changes:
        commit = f" (commit {change['commit'][:12]})" if change.get("commit") else ""
        yield Event(moment(change["time"]), "change", change["kind"], change["summary"] + commit)
    if workload.edited_at not in (workload.created_at, *(moment(change["time"]) for change in changes)):
        yield Event(workload.edited_at, "change", "edited", str(workload.target))


def _run(run: Run) -> Event:
    if run.is_active:
        return Event(run.created_at, "run", "started", run.name)
    origin = "by Understudy" if run.operation else "on schedule" if run.by_cron else "by hand"
    why = f", {run.reason}" if run.outcome is Outcome.FAILED and run.reason else ""
    detail = f"{run.name}, started {origin}, took {format_duration(run.duration, 2)}{why}"
    return Event(run.ended_at, "run", run.outcome.value.lower(), detail)


def _incident(incident: IncidentRecord) -> Iterator[Event]:
    status = incident.status
    what = ", ".join(filter(None, [incident.spec["type"], status.get("class")]))
    yield Event(incident.created_at, "incident", "opened", f"{incident.name}: {what}")
    if closed_at := status.get("closedAt"):
        why = f": {status['reason']}" if status.get("reason") else ""
        yield Event(moment(closed_at), "incident", incident.state, incident.name + why)


def _operation(operation: OperationRecord) -> Iterator[Event]:
    what = operation.plan.get("summary") or f"{operation.spec['type']} by {operation.spec['requestedBy']}"
    yield Event(operation.created_at, "operation", "planned", f"{operation.name}: {what}")
    for step in operation.steps:
        if step["step"] not in _PASSING_STEPS:
            yield Event(moment(step["time"]), "operation", step["step"], step["detail"])


@click.command()
@click.argument("workload", shell_complete=completion.workloads)
@click.option("--since", type=Duration(), default="14d", show_default=True, help="How far back to look.")
@output_option
@with_kubectl
def timeline(kubectl: Kubectl, workload: str, since: timedelta, output: str | None) -> None:
    """Show a workload's changes, runs, incidents and operations in the order that they happened.

    Runs go back only as far as Kubernetes keeps their Jobs.
    """
    found, survey, now = find_workload(kubectl, workload), Survey(kubectl), datetime.now(UTC)
    kinds = (resources.JOBS, resources.INCIDENTS, resources.OPERATIONS)
    jobs, all_incidents, operations = reading.side_by_side(lambda kind: survey.items(kind, found.namespace), kinds)
    incidents = [incident for incident in map(IncidentRecord, all_incidents) if subject(incident) == found.key]

    events = list(_changes(found, survey.ledgers(found.namespace).get(found.uid, Ledger()), incidents))
    events += [_run(run) for run in map(read_run, jobs) if run.workload_uid == found.uid and not run.rehearsal]
    events += [event for incident in incidents for event in _incident(incident)]
    for operation in map(OperationRecord, operations):
        targets = [*operation.spec["targets"], *filter(None, [operation.plan.get("workload")])]
        if str(found.target) in map(spelled, targets):
            events += _operation(operation)
    events = [event for event in dict.fromkeys(events) if now - event.time <= since]
    events.sort(key=lambda event: (event.time, len(_KINDS) if event.what == "Resolved" else _KINDS.index(event.kind)))

    if output:
        listed = [event._asdict() | {"time": timestamp(event.time)} for event in events]
        return print_data({"workload": str(found.key), "events": listed, "unread": survey.unread}, output)
    rows = [
        [Text(clock(e.time, now), "dim"), Text.assemble(f"{e.kind} ", text(e.what, style_of(e.what))), text(e.detail)]
        for e in events
    ]
    say(grid(rows) if rows else f"Nothing is known of {found.target} in the last {format_duration(since)}.")
    return survey.warn_of_unread()
