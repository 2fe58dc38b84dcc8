"""The profile of all the files together, and the cuts that make it fit."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import isfinite
from typing import Any

from understudy.evidence.files.options import Unreadable
from understudy.evidence.files.tally import ColumnTally, Tally, check_width
from understudy.evidence.wire import LONGEST_NAME

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_WIDER = (("integer", "number"), ("date", "timestamp"), ("date", "string"), ("time", "string"), ("timestamp", "string"))


def profile_of(tallies: Iterable[Tally]) -> dict[str, Any]:
    """Columns are matched by name. Where a file lacks one, its rows count as nulls. Each Singer stream is a table."""
    tallies = list(tallies)
    streams = {tally.stream for tally in tallies} - {None}
    tables: dict[str | None, list[Tally]] = defaultdict(list)
    for tally in tallies:
        tables[tally.stream if len(streams) > 1 else None].append(tally)
    columns: dict[str, dict[str, Any]] = {}
    for stream, table in tables.items():
        columns |= {_name(stream, name, len(streams)): column for name, column in _columns(table).items()}
        check_width(len(columns))
    if any(len(name) > LONGEST_NAME for name in columns):
        raise Unreadable(f"a column's name has more than {LONGEST_NAME} characters")
    records = sum(tally.records for tally in tallies)
    return {"records": records, "columns": columns} if columns else {"records": records}


def _name(stream: str | None, name: str, streams: int) -> str:
    if stream is None:
        return name
    from understudy.evidence.singer import column_name  # It loads pydantic, which other files need not wait for.

    return column_name(stream, name, streams)


def _columns(table: list[Tally]) -> dict[str, dict[str, Any]]:
    parts: dict[str, list[ColumnTally]] = defaultdict(list)
    for tally in table:
        for name, column in tally.columns.items():
            parts[name].append(column)
    records = sum(tally.records for tally in table)
    return {name: _column(parts[name], records) for name in parts}


def _column(parts: list[ColumnTally], records: int) -> dict[str, Any]:
    filled = [part for part in parts if part.filled]
    type_name = _common_type(filled or parts)
    column = {
        "type": type_name,
        "nullRate": _rate(records - sum(part.filled for part in filled), records) if records else None,
        "quantiles": _quantiles(filled) if type_name in ("integer", "number") else None,
    }
    return {key: value for key, value in column.items() if value is not None}


def _common_type(parts: list[ColumnTally]) -> str | None:
    types = {name for part in parts if part.type for name in part.type.split(" or ")}
    for narrow, wide in _WIDER:
        if wide in types:
            types -= {narrow}
    if len(types) > 1 and any(part.is_text for part in parts):
        return "string"
    return " or ".join(sorted(types)) or None


def _rate(nulls: int, records: int) -> float:
    """Rounded, but never to 0 or 1: a contract may allow no null at all."""
    if nulls in (0, records):
        return nulls // records
    return min(max(round(nulls / records, 6), 0.000001), 0.999999)


def _quantiles(parts: list[ColumnTally]) -> list[float] | None:
    points = sorted((value, part.filled) for part in parts for value in part.percentiles or () if isfinite(value))
    if not points:
        return None
    ranks = list(accumulate(weight for _, weight in points))
    rounded = [float(f"{points[bisect_left(ranks, share * ranks[-1])][0]:.6g}") for share in QUANTILES]
    return [int(value) if value.is_integer() and abs(value) < 1e15 else value for value in rounded]


def compact(profile: dict[str, Any]) -> str:
    """ASCII on one line, whatever the names hold and whatever the locale is."""
    return json.dumps(profile, separators=(",", ":"))


def cut_to_fit(profile: dict[str, Any], most_bytes: int) -> dict[str, Any]:
    """Quantiles go first, since no check depends on them; then the last columns. `cut` says what went."""
    if len(compact(profile)) <= most_bytes:
        return profile
    columns = profile["columns"]
    bare = [(name, {key: value for key, value in columns[name].items() if key != "quantiles"}) for name in columns]
    had_quantiles = any("quantiles" in column for column in columns.values())

    def keeping(count: int) -> dict[str, Any]:
        cut = {"quantiles": had_quantiles, "columns": len(bare) - count}
        return {**profile, "columns": dict(bare[:count]), "cut": {key: value for key, value in cut.items() if value}}

    return keeping(bisect_right(range(len(bare) + 1), most_bytes, key=lambda count: len(compact(keeping(count)))) - 1)
