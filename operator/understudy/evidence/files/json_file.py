"""The tally of JSON objects, on lines or in one array."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from understudy.evidence.column_types import from_json_schema
from understudy.evidence.files.json_documents import documents
from understudy.evidence.files.options import Unreadable
from understudy.evidence.files.spellings import JSON, fitting
from understudy.evidence.files.tally import (
    COLUMNS_IN_A_SCAN,
    SAMPLE_ROWS,
    Tally,
    TextColumn,
    check_width,
    ending,
    file_literal,
    numbered,
    scan_text,
    were_renamed,
)

_EVERY_ROW = -1
_LONGEST_LINE = 16 * 2**20  # DuckDB's limit
_TYPES = {'"': "string", "[": "array", "{": "object", "t": "boolean", "f": "boolean", "1": "integer", ".": "number"}


def tally_json(database: duckdb.DuckDBPyConnection, path: Path) -> Tally:
    _check_closed(path)
    try:
        try:
            return _tally(database, path, keys_from=2048)
        except (duckdb.InvalidInputException, duckdb.BinderException):
            # A key that first appears further down is an error to DuckDB, until it looks for keys in every row.
            return _tally(database, path, keys_from=_EVERY_ROW)
    except (duckdb.InvalidInputException, duckdb.BinderException):
        # DuckDB's own message quotes the row, and its line number can be one off.
        raise Unreadable(f"{_first_bad_line(path)} is not one JSON object in UTF-8, with keys, each once") from None


def tally_rows(database: duckdb.DuckDBPyConnection, rows: Iterable[dict[str, Any]], scratch: Path) -> Tally:
    records = filled = 0
    with scratch.open("w", encoding="ascii") as file:
        for row in rows:
            file.write(json.dumps(row) + "\n")
            records, filled = records + 1, filled + len(row)
    return tally_json(database, scratch) if filled else Tally(records)


def _check_closed(path: Path) -> None:
    """DuckDB accepts an array that breaks off after a comma."""
    if ending(path).rstrip().endswith(b","):
        raise Unreadable("it ends after a comma, so the rest is missing")


def _first_bad_line(path: Path) -> str:
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
            try:
                if line.strip() and not isinstance(json.loads(line.decode()), dict):
                    return f"line {number}"
            except (ValueError, RecursionError):
                return f"line {number}"
    return "some line"


def _tally(database: duckdb.DuckDBPyConnection, path: Path, keys_from: int) -> Tally:
    # At depth 1 every value stays JSON text, so nothing is rounded or cast to fit a guess.
    file = (
        f"read_json({file_literal(path)}, records=true, maximum_depth=1, sample_size={keys_from}, "
        "map_inference_threshold=-1, field_appearance_threshold=0, hive_partitioning=false)"
    )
    names = database.sql(f"FROM {file}").columns
    check_width(len(names))
    if len(names) > COLUMNS_IN_A_SCAN and keys_from != _EVERY_ROW:
        return _tally(database, path, _EVERY_ROW)  # A scan of only some columns passes over a new key in silence.
    source = f"(SELECT COLUMNS(*)::VARCHAR FROM {numbered(file, len(names))})"
    sample = database.execute(f"FROM {source} LIMIT {SAMPLE_ROWS}").fetchall()
    columns = [TextColumn(position, fitting(JSON, (row[position] for row in sample))) for position in range(len(names))]
    records = scan_text(database, source, columns)
    for column in columns:
        if not column.spellings:
            column.tally.type = _mixed_type(database, source, f"c{column.position}")
    if were_renamed(names):
        names = _keys(path)
    return Tally(records, {name: column.tally for name, column in zip(names, columns, strict=True)})


def _mixed_type(database: duckdb.DuckDBPyConnection, source: str, text: str) -> str | None:
    kind = f"""CASE WHEN regexp_matches({text}, '^["[{{tf]') THEN {text}[1]
        WHEN regexp_full_match({text}, '-?\\d+') THEN '1' WHEN {text} NOT IN ('NaN', 'nan') THEN '.' END"""
    kinds = database.execute(f"SELECT DISTINCT {kind} FROM {source}").fetchall()
    return from_json_schema([_TYPES.get(kind) for (kind,) in kinds])


def _keys(path: Path) -> list[str]:
    rows = (row for document in documents(path) for row in (document if isinstance(document, list) else [document]))
    return list({key: None for row in rows for key in row or ()})
