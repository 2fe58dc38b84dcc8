"""One incident or operation in full. The next step comes last, where the eye is when the output stops."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from understudy.cli.kubectl import Json
from understudy.cli.records import IncidentRecord, OperationRecord, Record
from understudy.cli.terminal import grid, text
from understudy.cli.views.card import card, evidence_for
from understudy.cli.views.words import clock, nearby, relative, some, word

_BRIEF_STEPS = 8
_BRIEF_CHANGES = 3
_BRIEF_LOG_LINES = 12

Fact = tuple[str, Text | str | None]


def _section(title: str, body: RenderableType) -> list[RenderableType]:
    return ["", Text(title, "bold"), Padding(body, (0, 0, 0, 2))]


def _facts(facts: Sequence[Fact]) -> RenderableType:
    return grid([Text(label, "dim"), text(v) if isinstance(v, str) else v] for label, v in facts if v)


def _joined(*parts: Text | str | None, by: str = " · ") -> Text:
    return Text(by).join(text(part) if isinstance(part, str) else part for part in parts if part)


def _standing(term: str, status: Json) -> Text:
    reason = status.get("reason")
    return Text.assemble(word(term), f" ({reason})" if reason and reason != term else "")


def incident_story(
    incident: IncidentRecord, operation: OperationRecord | None, children: list[str], now: datetime, full: bool
) -> Iterator[RenderableType]:
    status, recovery = incident.status, incident.recovery
    severity = status.get("severity") and word(status["severity"])
    yield _joined(text(incident.name, "bold"), severity, incident.spec["type"], f"in {incident.namespace}")
    if incident.summary:
        yield text(incident.summary)
    yield ""
    failures, recurrences, gitops = status.get("failureCount", 0), status.get("recurrences"), status.get("gitops")
    history = _joined(
        relative(status.get("openedAt") or incident.created_at, now),
        f"{failures:,} failures" if failures > 1 else None,
        f"{recurrences} before it in 7 days" if recurrences else None,
        f"ended {relative(status['closedAt'], now)}" if status.get("closedAt") else None,
    )
    snoozed = status.get("snoozedUntil") and f"snoozed until {clock(status['snoozedUntil'], now)}"
    is_told_below = incident.awaits_approval and recovery.get("message") in [s["detail"] for s in incident.steps[-1:]]
    yield _facts(
        [
            ("Workload", _joined(incident.workload, gitops and f"managed by {gitops['tool']}")),
            ("Opened", history),
            ("State", _joined(_standing(incident.state, status), snoozed, status.get("window"))),
            ("Recovery", _joined(word(incident.phase), None if is_told_below else recovery.get("message"), by=": ")),
            ("Operation", _joined(operation.name, word(operation.phase)) if operation else None),
            ("Owner", _joined(status.get("assignee"), status.get("team") and f"team {status['team']}")),
            ("Folded under", status.get("rootIncident")),
            ("Explains", some(children)),
            ("Downstream", some(nearby(status.get("affected", []), incident.namespace))),
            ("Runbook", status.get("runbook")),
        ]
    )
    yield from _cause(status, full)
    yield from _changes(incident, now, full)
    if findings := status.get("doctor"):
        rows = [[text(f["check"], "red" if f["result"] == "error" else "yellow"), _finding(f)] for f in findings]
        yield from _section("Doctor", grid(rows))
    if evidence := evidence_for(incident, operation):
        yield from ("", card(evidence))
    yield from timeline(incident, now, full)


def _finding(finding: Json) -> Text:
    return _joined(finding["detail"], finding.get("remedy") and text(finding["remedy"], "dim"), by="\n")


def _cause(status: Json, full: bool) -> Iterator[RenderableType]:
    run, error = status.get("run", {}), status.get("error")
    code = f"exit code {run['exitCode']}" if "exitCode" in run else None
    lines = status.get("excerpt", "").strip("\n").split("\n")
    log = _around(lines, error) if not full else lines
    facts: list[Fact] = [
        ("Error", error and text(error, "red")),
        ("Run", _joined(run.get("name"), run.get("reason"), code)),
        ("Log", text("\n".join(log), "dim") if lines != [error] else None),
        ("Signature", status.get("signature") if full else None),
    ]
    if status.get("class") or any(value for _, value in facts):
        yield from _section(f"Cause: {status.get('class', 'not known yet')}", _facts(facts))


def _around(lines: list[str], error: str | None) -> list[str]:
    if len(lines) <= _BRIEF_LOG_LINES:
        return lines
    at = max((index for index, line in enumerate(lines) if error and error[:40] in line), default=len(lines))
    end = min(len(lines), max(at + 3, _BRIEF_LOG_LINES))
    return [*lines[end - _BRIEF_LOG_LINES : end], f"({len(lines) - _BRIEF_LOG_LINES} more lines with --full)"]


def _changes(incident: IncidentRecord, now: datetime, full: bool) -> Iterator[RenderableType]:
    changes = sorted(incident.status.get("changes", ()), key=lambda change: not change.get("confirmed"))
    rows: list[list[RenderableType]] = []
    for change in changes if full else changes[:_BRIEF_CHANGES]:
        elsewhere = change["workload"] != f"{incident.namespace}/{incident.workload}" and f"in {change['workload']}"
        commit = change.get("commit") and f"commit {change['commit'][:12]}"
        where = _joined(elsewhere or None, commit, change.get("time") and relative(change["time"], now))
        where.stylize("dim")
        likelihood = Text("confirmed", "bold green") if change.get("confirmed") else change["confidence"].lower()
        rows.append([likelihood, _joined(change["summary"], where, by="  ")])
    if len(rows) < len(changes):
        rows.append(["", Text(f"({len(changes) - len(rows)} more with --full)", "dim")])
    if rows:
        yield from _section("What changed", grid(rows))


def step_row(step: Json, now: datetime) -> list[RenderableType]:
    actor = step["actor"]
    by = text(f"  by {actor}", "magenta") if actor != "understudy" and actor not in step["detail"] else ""
    return [Text(clock(step["time"], now), "dim"), word(step["step"]), Text.assemble(text(step["detail"]), by)]


def timeline(record: Record, now: datetime, full: bool) -> Iterator[RenderableType]:
    steps = record.steps
    shown = steps if full or len(steps) <= _BRIEF_STEPS else [steps[0], *steps[1 - _BRIEF_STEPS :]]
    rows = [step_row(step, now) for step in shown]
    if len(shown) < len(steps):
        rows.insert(1, ["", "", Text(f"({len(steps) - len(shown)} more steps with --full)", "dim")])
    if rows:
        yield from _section("Timeline", grid(rows))


def operation_story(
    operation: OperationRecord, incident: IncidentRecord | None, now: datetime
) -> Iterator[RenderableType]:
    """All that an approver must see."""
    spec, status, plan = operation.spec, operation.status, operation.plan
    yield _joined(text(operation.name, "bold"), spec["type"], f"in {operation.namespace}")
    yield ""
    lapses = "Approve by" if operation.awaits_approval else "Undo until" if operation.phase == "Executed" else None
    expiry = lapses and status.get("deadline" if operation.awaits_approval and "doubt" in status else "expiresAt")
    verification = status.get("verification", {})
    reasons = plan.get("approvalReasons", ()) if operation.awaits_approval else ()
    reasons = [status["doubt"]] if operation.awaits_approval and "doubt" in status else reasons
    cautions = [*status.get("warnings", ())]
    if plan.get("unverifiable"):
        cautions.append("No run can check this change, so it will not be reverted by itself.")
    yield _facts(
        [
            ("Changes", "nothing: GitOps manages it, so one fixed copy runs" if plan.get("handOver") else None),
            ("Targets", operation.targets),
            ("Incident", _joined(plan.get("incident"), incident.summary if incident else None, by=": ")),
            ("Requested by", None if plan else _joined(spec["requestedBy"], spec.get("reason"), by=": ")),
            ("Phase", _joined(word(operation.phase or "New"), None if reasons else status.get("message"), by=": ")),
            ("Asks because", "\n".join(reasons)),
            ("Approved by", status.get("approvedBy")),
            ("Verified", verification and _joined(word(verification["result"]), verification["detail"], by=": ")),
            (lapses or "", f"{clock(expiry, now)} ({relative(expiry, now)})" if expiry else None),
            ("Caution", text("\n".join(cautions), "yellow")),
        ]
    )
    if evidence := evidence_for(incident, operation):
        yield from ("", card(evidence))
