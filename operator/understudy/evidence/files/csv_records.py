"""Which rows of a CSV file are records. An empty one is a database's row of nulls, or what a spreadsheet left."""

import codecs
from collections.abc import Iterator
from itertools import repeat

from understudy.evidence.files.csv_dialect import PSQL_FOOTER
from understudy.evidence.files.csv_layout import Layout, repeats
from understudy.evidence.files.csv_text import Row, fitted, lines, rows
from understudy.evidence.files.options import Options, Unreadable
from understudy.evidence.files.tally import ending


def ends_plainly(layout: Layout) -> bool:
    """Whether the last row has values, so that no row at the end needs a decision."""
    last_lines = [line.decode(errors="replace") for line in ending(layout.body.path).splitlines()]
    while last_lines and not last_lines[-1] and len(layout.names) > 1:
        last_lines.pop()
    last = last_lines[-1] if last_lines else ""
    return bool(last.replace(layout.body.delimiter, "").strip()) and not PSQL_FOOTER.fullmatch(last.strip())


def records(layout: Layout, options: Options) -> Iterator[list[str]]:
    width = len(layout.names)
    nulls = [""] * width
    count = waiting = first_waiting = 0  # Empty rows wait until it is known whether a record follows.
    has_null_rows = False
    footer: Row | None = None
    for row in rows(layout.body):
        if not any(row.cells):
            if options.empty_rows == "skip" or footer or max(len(row.cells), 1) < width:
                continue
            if '"' not in row.text:  # Quotes around nothing were written on purpose.
                waiting, first_waiting = waiting + 1, first_waiting if waiting else row.line
                continue
        elif footer:
            raise Unreadable(f"rows follow psql's row count in line {footer.line}; give each result its own file")
        elif not options.as_is:
            if len(row.cells) == 1 and PSQL_FOOTER.fullmatch(row.cells[0]):
                footer = row
                continue
            if layout.header and repeats(layout.header, row.cells):
                if width == 1:
                    raise Unreadable(
                        f"line {row.line} repeats the header; remove it, or pass --as-is if it is a record"
                    )
                continue
        if waiting:
            yield from repeat(nulls, waiting)
            has_null_rows = True
        count, waiting = count + waiting + 1, 0
        yield fitted(row, width) if any(row.cells) else nulls
    if footer and options.empty_rows != "skip":
        _check_footer(footer, count + waiting)
    if waiting and (footer or options.empty_rows or _end_is_nulls(layout, options, has_null_rows, first_waiting)):
        yield from repeat(nulls, waiting)


def _check_footer(footer: Row, count: int) -> None:
    if (said := PSQL_FOOTER.fullmatch(footer.cells[0])) and int(said[1]) != count:
        raise Unreadable(f"psql counted {int(said[1]):,} rows, but there are {count:,}; export them with --csv")


def _end_is_nulls(layout: Layout, options: Options, has_null_rows: bool, line: int) -> bool:
    """Both write the same bytes, so the rest of the file must show which of them it was."""
    if has_null_rows != _is_from_a_spreadsheet(layout, options):
        return has_null_rows
    raise Unreadable(
        f"it ends in empty rows, from line {line}; pass --empty-rows count if they are rows of nulls, as psql writes "
        "them, or --empty-rows skip if a spreadsheet or an editor left them"
    )


def _is_from_a_spreadsheet(layout: Layout, options: Options) -> bool:
    with layout.body.path.open("rb") as file:
        has_mark = file.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE))
    return has_mark or next(lines(layout.body._replace(skip=options.skip)), "").startswith("sep=")
