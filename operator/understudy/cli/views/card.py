"""The evidence card: what was tried, how its run compares with the last good one, and the change itself."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from understudy.cli.kubectl import Json
from understudy.cli.records import IncidentRecord, OperationRecord
from understudy.cli.terminal import grid, text
from understudy.cli.views.words import mark, nearby, some, style_of, word

_BAR = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEVELS = "▁▂▃▄▅▆▇█"
_LONGEST_COLUMN_NAME = 18
_AROUND_THE_FIX = {"control": "Control", "reference": "Reference", "repeat": "Repeat", "recheck": "Control"}


def evidence_for(incident: IncidentRecord | None, operation: OperationRecord | None) -> Json:
    """Where the plan has its own word, that counts: it cannot change, and it is what an approval is bound to."""
    evidence = dict(incident.status.get("evidence", {})) if incident else {}
    if incident:
        evidence["downstream"] = nearby(evidence.get("downstream", []), incident.namespace)
    if operation:
        if judged := operation.spec.get("evidence"):
            is_same_run = evidence.get("summary") == judged.get("summary")
            kept = evidence.keys() if is_same_run else (*_AROUND_THE_FIX, "candidates", "downstream", "realRun")
            evidence = {key: evidence[key] for key in kept if key in evidence} | {k: v for k, v in judged.items() if v}
        evidence |= {"diff": operation.diff, "fix": operation.plan.get("summary")}
    said = {key: value for key, value in evidence.items() if value}
    return said if said.keys() - {"downstream"} else {}


def card(evidence: Json) -> Panel:
    real = evidence.get("realRun", {})
    sections: dict[str, RenderableType | None] = {
        "Fix": text(evidence["fix"]) if evidence.get("fix") else None,
        "Rehearsals": _trials(evidence),
        "Checks": _checks(evidence),
        "Against the last good run": _plots(evidence),
        "Columns": _columns(evidence.get("columns", {})),
        "Change": _folded_diff(evidence["diff"]) if evidence.get("diff") else None,
        "Downstream": text(some(evidence["downstream"])) if evidence.get("downstream") else None,
        f"Real run: {real.get('verdict', 'under way')}": _checks(real),
    }
    parts: list[RenderableType] = []
    for title, body in sections.items():
        if body is not None:
            parts += ["", text(title, "bold"), body]
    verdict = evidence.get("verdict")
    heading = Text.assemble(("Evidence", "bold"), ": " if verdict else "", word(verdict or ""))
    return Panel(Group(*parts[1:]), title=heading, title_align="left", border_style=style_of(verdict or "") or "dim")


def _trials(evidence: Json) -> Table | None:
    control, *later = ((title, evidence.get(key)) for key, title in _AROUND_THE_FIX.items())
    trials = [control, *((trial["action"], trial) for trial in evidence.get("candidates", ())), *later]
    rows = []
    for title, trial in ((title, trial) for title, trial in trials if trial):
        result, is_control = trial.get("result", "Waiting"), title == "Control"
        # The control is meant to fail, so its mark is not coloured as bad news.
        sign = Text(mark(result).plain) if is_control else mark(result)
        said = Text.assemble(text(trial["summary"]), text(f"\n{trial.get('detail') or result.lower()}", "dim"))
        rows.append([Text.assemble(sign, " ", title), said])
    return grid(rows) if rows else None


def _checks(comparison: Json) -> RenderableType | None:
    checks = comparison.get("checks", ())
    if not checks:
        return text(comparison["summary"]) if comparison.get("summary") else None
    return grid([Text.assemble(mark(c["result"]), " ", text(c["name"])), text(c["detail"])] for c in checks)


def bar(value: float, full: float) -> str:
    """Anything above nothing shows."""
    eighths = max(1, round(8 * _BAR * min(1, value / full))) if value > 0 and full > 0 else 0
    return "█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()


def sparkline(values: Sequence[float], low: float, high: float) -> str:
    # Halved, since the span of two huge floats can overflow.
    span = (high / 2 - low / 2) or 1
    return "".join(_LEVELS[round((len(_LEVELS) - 1) * ((value / 2 - low / 2) / span))] for value in values)


def _plots(evidence: Json) -> Table | None:
    rows: list[list[RenderableType]] = []
    if records := evidence.get("records"):
        rows += _pair("records", records, max(records.values()), "{:,}")
    if quality := evidence.get("quality"):
        rows += _pair("quality", quality, 1, "{:.1%}")
    for move in evidence.get("nullRates", ()):
        rows += _pair(f"nulls in {_short(move['column'])}", move, 1, "{:.1%}")
    for shift in evidence.get("quantiles", ()):
        rows += _quantiles(shift)
    return grid(rows) if rows else None


def _short(column: str) -> str:
    return column if len(column) <= _LONGEST_COLUMN_NAME else column[: _LONGEST_COLUMN_NAME - 1] + "…"


def _pair(label: str, figures: Json, full: float, form: str) -> Iterator[list[RenderableType]]:
    for when, style in (("before", "dim"), ("after", "cyan")):
        value = figures.get(when)
        drawn = Text(bar(value or 0, full), style) + Text("·" * (_BAR - len(bar(value or 0, full))), "dim")
        figure = "not reported" if value is None else form.format(value)
        yield [text(label if when == "before" else ""), Text(when, "dim"), drawn, figure]


def _quantiles(shift: Json) -> Iterator[list[RenderableType]]:
    label, moved = text(f"values of {_short(shift['column'])}"), shift["shiftPercent"]
    drawn = bar(abs(moved), 100)
    yield [label, Text("shift", "dim"), Text(drawn, "cyan") + Text("·" * (_BAR - len(drawn)), "dim"), f"{moved:.1f}%"]
    values = [*shift.get("before", ()), *shift.get("after", ())]
    for when, style in (("before", "dim"), ("after", "cyan")):
        if quantiles := shift.get(when):
            line = Text(sparkline(quantiles, min(values), max(values)), style)
            yield ["", Text(when, "dim"), line, f"{quantiles[0]:g} to {quantiles[-1]:g}"]


def _columns(columns: Json) -> Table | None:
    retyped = [f"{each['column']} ({each['before']} → {each['after']})" for each in columns.get("retyped", ())]
    kinds = [
        ("+ added", "green", columns.get("added")),
        ("- removed", "red", columns.get("removed")),
        ("~ retyped", "yellow", retyped),
    ]
    rows = [[Text(label, style), text(", ".join(names))] for label, style, names in kinds if names]
    return grid(rows) if rows else None


def diff_lines(diff: str) -> Iterator[Text]:
    """Only a newline ends a line: anything else that looks like one is shown for what it is."""
    lines = diff.removesuffix("\n").split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_header = (line.startswith("--- ") and following.startswith("+++ ")) or (
            line.startswith("+++ ") and following.startswith("@@")
        )
        yield text(line, "bold" if is_header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))


def _folded_diff(diff: str) -> Table:
    """The signs have a column of their own, so that the rest of a long line cannot pass for a line."""
    table = Table.grid()
    table.add_column(no_wrap=True, min_width=1)
    table.add_column(overflow="fold")
    for line in diff_lines(diff):
        table.add_row(line[:1], line[1:])
    return table
