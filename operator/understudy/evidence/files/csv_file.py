"""The tally of a CSV file."""

import csv
from collections.abc import Callable
from pathlib import Path

import duckdb

from understudy.evidence.files.csv_layout import Layout, check_last_row, check_named, find_layout
from understudy.evidence.files.csv_records import ends_plainly, records
from understudy.evidence.files.options import Options, Unreadable
from understudy.evidence.files.spellings import ALWAYS_NULL, CSV, Spelling, fitting
from understudy.evidence.files.tally import Tally, TextColumn, file_literal, literal, scan_text

_WIDEST_UNTIDY = 256  # Trimming takes buffers for every column.
# Few values need trimming, and the test costs less than the trim.
_TRIMMED = (
    "CASE WHEN {0} < '!' OR suffix({0}, ' ') OR suffix({0}, '\t') OR suffix({0}, '\u00a0') "
    "THEN nullif(trim({0}, ' \t\r\n\u00a0'), '') ELSE {0} END"
)


def tally_csv(
    database: duckdb.DuckDBPyConnection, path: Path, options: Options, usual_delimiter: str, scratch: Callable[[], Path]
) -> Tally:
    layout = find_layout(path, options, usual_delimiter)
    if layout is None:
        return Tally()
    if _is_plain(layout, options):
        try:
            return _tally(database, path, _trimmed(database, layout), layout, options)
        except duckdb.InvalidInputException:
            pass  # DuckDB is quick but strict. Python reads mixed line ends and loose spaces, and names a bad line.
    with (tidy := scratch()).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=layout.body.delimiter).writerows(records(layout, options))
    return _tally(database, tidy, _fields(tidy, layout, header=False, quoted=True), layout, options)


def _is_plain(layout: Layout, options: Options) -> bool:
    """Whether each row that DuckDB finds is a record."""
    starts_plainly = options.encoding is None and layout.body.skip == options.header
    return (
        starts_plainly and options.empty_rows != "skip" and len(layout.names) <= _WIDEST_UNTIDY and ends_plainly(layout)
    )


def _tally(database: duckdb.DuckDBPyConnection, path: Path, source: str, layout: Layout, options: Options) -> Tally:
    if not options.as_is:
        check_last_row(path, layout)
    columns = [
        TextColumn(position, fitting(CSV, (row[position] for row in layout.sample)))
        for position in range(len(layout.names))
    ]
    decimal = options.decimal or _decimal_mark(columns)
    for column in columns:
        column.spellings.sort(key=lambda spelling: spelling.decimal not in (None, decimal or "."))
    tally = Tally(scan_text(database, source, columns))
    _discount_markers(columns)
    for name, column in zip(layout.names, columns, strict=True):
        check_named(column.position, name, column.tally.filled > 0)
        column.tally.is_text = True
        if name or column.tally.filled:
            tally.columns[name or "(unnamed)"] = column.tally
    if decimal is None:
        _check_decimal_mark(database, source, layout, columns)
    return tally


def _discount_markers(columns: list[TextColumn]) -> None:
    """A file that writes NA for a missing number writes it for a missing word too."""
    used = {text for column in columns if column.spellings and column.tally.filled for text in column.markers}
    for column in columns:
        if not column.spellings:
            column.tally.filled -= sum(column.markers.get(text, 0) for text in used - ALWAYS_NULL)


def _fields(path: Path, layout: Layout, header: bool, quoted: bool) -> str:
    columns = {f"c{position}": "VARCHAR" for position in range(len(layout.names))}
    quote = literal('"' if quoted else "")
    return (
        f"read_csv({file_literal(path)}, columns={columns}, header={header}, delim={literal(layout.body.delimiter)}, "
        f"quote={quote}, escape={quote}, auto_detect=false, hive_partitioning=false)"
    )


def _trimmed(database: duckdb.DuckDBPyConnection, layout: Layout) -> str:
    """Trimmed values, as `records` gives them. A row that may repeat the header is an error, and left to Python."""
    trimmed = ", ".join(f"{_TRIMMED.format(f'c{position}')} AS c{position}" for position in range(len(layout.names)))
    fields = _fields(layout.body.path, layout, layout.header is not None, layout.body.quoted)
    if layout.header is None:
        return f"(SELECT {trimmed} FROM {fields})"
    position = max(position for position, name in enumerate(layout.header) if name)
    database.execute("SET VARIABLE name = ?", [layout.header[position]])
    value, name = f"c{position}", "getvariable('name')"
    repeats = f"CASE WHEN contains({value}, {name}) THEN trim({value}, ' \"\ufeff') = {name} END"
    return f"(SELECT {trimmed} FROM {fields} WHERE CASE WHEN {repeats} THEN error('header') ELSE true END)"


def _marks(spellings: list[Spelling]) -> set[str | None]:
    return {spelling.decimal for spelling in spellings if spelling.number}


def _decimal_mark(columns: list[TextColumn]) -> str | None:
    """A column with 1.5 or 1,5 in it tells how to read 1,200 in another."""
    told = {mark for column in columns if len(marks := _marks(column.spellings)) == 1 for mark in marks}
    return told.pop() if len(told) == 1 else None


def _check_decimal_mark(
    database: duckdb.DuckDBPyConnection, source: str, layout: Layout, columns: list[TextColumn]
) -> None:
    """Refuse a column that reads as numbers with either mark, unless it is 1.200 in a file with no semicolons."""
    for column in columns:
        if not column.spellings or column.spellings[0].decimal != "." or not column.tally.filled:
            continue
        if column.spellings[0].fits("1,200") or layout.body.delimiter == ";":
            other = TextColumn(column.position, [spelling for spelling in column.spellings if spelling.decimal == ","])
            if other.spellings and scan_text(database, source, [other]) and other.spellings:
                raise Unreadable(
                    f"the numbers in column {layout.names[column.position][:80]!r} can be read two ways, "
                    "like 1,200 or 1.200; pass --decimal . or --decimal ,"
                )
