"""One file's counts and quantiles, from a single streaming scan where the first rows are typical of the rest."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from understudy.evidence.column_types import family
from understudy.evidence.files.options import Unreadable
from understudy.evidence.files.spellings import ALWAYS_NULL, LONGEST_NO_VALUE, NO_VALUE, Spelling, fitting
from understudy.evidence.wire import MOST_COLUMNS

SAMPLE_ROWS = 200
COLUMNS_IN_A_SCAN = 128  # each costs about half a MiB of buffers in every thread
_PERCENTILES = [step / 100 for step in range(101)]


@dataclass
class ColumnTally:
    type: str | None
    filled: int
    percentiles: list[float] | None = None
    is_text: bool = False
    """The file has no types of its own, so a string column may hold numbers too."""


@dataclass
class Tally:
    records: int = 0
    columns: dict[str, ColumnTally] = field(default_factory=dict)
    stream: str | None = None


@dataclass
class TextColumn:
    """A column `c<position>` of text, with the spellings that no value has ruled out yet."""

    position: int
    spellings: list[Spelling]
    tally: ColumnTally = field(default_factory=lambda: ColumnTally(None, 0))
    markers: dict[str, int] = field(default_factory=dict)
    """How often it holds each spelling of no value, such as NA."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """DuckDB would take `[1]` in a name for a pattern, and `s3:` for an address."""
    return literal(glob.escape(str(path.absolute())))


def ending(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 65536, 0))
        return file.read()


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Unreadable(f"there are at least {columns:,} columns; the limit is {MOST_COLUMNS:,}")


def were_renamed(names: Sequence[str]) -> bool:
    """Of two names that differ only in case, DuckDB gives the second a suffix."""
    stems = {stem[1] for name in names if (stem := re.fullmatch(r"(.*)_\d+", name))} - set(names)
    return not {stem.lower() for stem in stems}.isdisjoint(map(str.lower, names))


def numbered(source: str, columns: int) -> str:
    """The source with columns named c0, c1, ..., so that no name from a file is ever part of a query."""
    return f"{source} AS file({', '.join(f'c{position}' for position in range(columns))})"


def scan_text(database: DuckDBPyConnection, rows: str, columns: Sequence[TextColumn]) -> int:
    """Fill in each column's tally and count the rows. A value that misfits sends its column into another scan."""
    while True:
        records, results = _aggregate(database, rows, [_text_aggregates(column) for column in columns])
        unsettled = []
        for column, (values, markers, lowest, highest, *typed) in zip(columns, results, strict=True):
            if typed and typed[0] is not None:
                column.spellings = fitting(column.spellings[1:], [typed[0]])
                unsettled.append(column)
                continue
            if lowest != highest:  # Rare, and DuckDB's histogram would double the memory of every scan.
                counts = database.execute(f"SELECT {_marker(column)}, count(*) FROM {rows} GROUP BY 1").fetchall()
                column.markers = {text: uses for text, uses in counts if text}
            elif markers:
                column.markers = {lowest: markers}
            _settle(column, values, typed[1] if len(typed) > 1 else None)
        columns = unsettled
        if not columns:
            return records


def _is_null(text: str) -> str:
    return f"regexp_full_match({text}, {literal(NO_VALUE.pattern)})"


def _marker(column: TextColumn) -> str:
    text = f"c{column.position}"
    may_be_null = f"strlen({text}) <= {LONGEST_NO_VALUE} AND ({text} < '0' OR {text} > ':')"
    return f"CASE WHEN {may_be_null} THEN CASE WHEN {_is_null(text)} THEN {text} END END"


def _text_aggregates(column: TextColumn) -> list[str]:
    text = f"c{column.position}"
    counts = [f"count({text})", *(f"{function}({_marker(column)})" for function in ("count", "min", "max"))]
    if not column.spellings:
        return counts
    spelling = column.spellings[0]
    fits = f"{'prefix' if spelling.is_prefix else 'regexp_full_match'}({text}, {literal(spelling.pattern)})"
    misfit = f"any_value(CASE WHEN {fits} THEN NULL WHEN {_is_null(text)} THEN NULL ELSE {text} END)"
    return [*counts, misfit, *([_percentiles(spelling.number.format(text))] if spelling.number else [])]


def _settle(column: TextColumn, values: int, percentiles: list[float] | None) -> None:
    filled = values - sum(uses for text, uses in column.markers.items() if column.spellings or text in ALWAYS_NULL)
    type_name = column.spellings[0].type if column.spellings else "string"
    column.tally = ColumnTally(type_name if filled else None, filled, percentiles)


def scan_typed(database: DuckDBPyConnection, source: str) -> Tally:
    schema = database.sql(f"FROM {source}")
    check_width(len(schema.columns))
    types = [family(str(sql_type)) for sql_type in schema.types]
    aggregates = [_typed_aggregates(f"c{position}", type_name) for position, type_name in enumerate(types)]
    records, results = _aggregate(database, numbered(source, len(types)), aggregates)
    tallies = [ColumnTally(type_name, *result) for type_name, result in zip(types, results, strict=True)]
    return Tally(records, dict(zip(schema.columns, tallies, strict=True)))


def _typed_aggregates(column: str, type_name: str | None) -> list[str]:
    if type_name not in ("integer", "number"):
        return [f"count({column})"]
    return [f"count(nullif({column}::DOUBLE, 'NaN'::DOUBLE))", _percentiles(f"{column}::DOUBLE")]


def _percentiles(number: str) -> str:
    return f"approx_quantile({number}, {_PERCENTILES}::FLOAT[])"  # It leaves out NaN and infinity.


def _aggregate(database: DuckDBPyConnection, rows: str, per_column: list[list[str]]) -> tuple[int, list[list[Any]]]:
    records, results = 0, []
    for start in range(0, len(per_column), COLUMNS_IN_A_SCAN):
        batch = per_column[start : start + COLUMNS_IN_A_SCAN]
        selected = ", ".join(aggregate for aggregates in batch for aggregate in aggregates)
        values = iter(database.execute(f"SELECT count(*), {selected} FROM {rows}").fetchall()[0])
        records = next(values)
        results += [[next(values) for _ in aggregates] for aggregates in batch]
    return records, results
