"""Where the table is in a CSV file. DuckDB's own guess is not used: it skips the rows that do not fit, silently."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from understudy.evidence.files.csv_dialect import PSQL_FOOTER, find_dialect
from understudy.evidence.files.csv_text import SKIP_ADVICE, Text, filled_rows, fitted, lines
from understudy.evidence.files.options import Options, Unreadable
from understudy.evidence.files.spellings import CSV, NO_VALUE, fitting, is_typed
from understudy.evidence.files.tally import SAMPLE_ROWS, check_width, ending

_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum):?")
_RULE = re.compile(r"(?=.*(?:--|──))[-+|: \u2500-\u257f]+|-\[ RECORD 1 \].*|\*+ 1\. row \*+")
_NEVER_A_NAME = re.compile(r"\\N|NULL|[^\s@]+@[^\s@]+\.\w+|[a-z][a-z\d]*://\S+|(?i:[\da-f]{8}(?:-?[\da-f]{4}){6,})")
_IN_NAMES = "_.-/@()[]%#&+?'\""


@dataclass(frozen=True)
class Layout:
    body: Text
    """The file from the line of its first record."""
    header: list[str] | None
    """As written."""
    names: list[str]
    """Empty for a column that the header leaves blank."""
    sample: list[list[str]]
    """The first rows that have values."""


def find_layout(path: Path, options: Options, usual_delimiter: str) -> Layout | None:
    """None for a file with nothing in it."""
    text = Text(path, options.encoding, options.skip, usual_delimiter)
    if not options.as_is and any(_RULE.fullmatch(line.strip()[:1000]) for line in islice(lines(text), 2)):
        raise Unreadable("it is a table drawn for people, with a line of dashes; export it as CSV, as psql --csv does")
    text = find_dialect(text, options)
    head = [row for row in islice(filled_rows(text), SAMPLE_ROWS) if not PSQL_FOOTER.fullmatch(row.text.strip())]
    if not head:
        return None
    first = head[0]
    check_width(width := len(first.cells))
    if not options.header:
        names = [f"column{position + 1}" for position in range(width)]
        return Layout(text, None, names, [fitted(row, width) for row in head])
    names = [unicodedata.normalize("NFC", name) for name in first.cells]
    sample = [fitted(row, width) for row in head[1:] if not repeats(first.cells, row.cells)]
    layout = Layout(text._replace(skip=first.line), first.cells, names, sample)
    if not options.as_is:
        if width == 1 and options.delimiter is None:
            _check_separator([row.cells[0] for row in head])
        _check_header(layout)
        if width == 1:
            _check_title(names[0], [row[0] for row in sample])
    repeated = [name for name, uses in Counter(names).items() if name and uses > 1]
    if repeated:
        raise Unreadable(f"the header has {repeated[0][:80]!r} twice; {SKIP_ADVICE}")
    return layout


def repeats(header: list[str], cells: list[str]) -> bool:
    """Files that were joined bring their headers along, each with any byte-order mark."""
    return cells[1:] == header[1:] and cells[0].lstrip("\ufeff").strip('"') == header[0]


def _check_separator(values: list[str]) -> None:
    """Refuse a single column whose every line splits alike at a character that is no known separator."""
    if "  " in values[0]:
        raise Unreadable("its columns seem to be lined up with spaces; export it as CSV, or pass --as-is")
    for mark in sorted(mark for mark in set(values[0]) if not mark.isalnum() and mark not in _IN_NAMES):
        if mark > "\x7f" and unicodedata.category(mark).startswith("M"):  # an accent or a vowel sign
            continue
        header, *below = (value.split(None if mark == " " else mark) for value in values)
        splits_alike = below and len({len(row) for row in below}) == 1 and len(below[0]) - len(header) in (0, 1)
        # Names have spaces too, so a space must set numbers or dates apart.
        if splits_alike and (mark != " " or _are_columns(below)):
            raise Unreadable(f"its columns seem to be separated by {mark!r}; name the --delimiter, or pass --as-is")


def _check_title(name: str, values: list[str]) -> None:
    """Above a single column, a title has as many fields as the header."""
    are_values = [bool(_NEVER_A_NAME.fullmatch(value[:1000])) for value in values]
    is_name_below = len(values) > 3 and not are_values[0] and not NO_VALUE.fits(values[0]) and all(are_values[1:])
    if is_name_below or name.startswith(("# ", "```")):
        raise Unreadable(f"the first row looks like a title; {SKIP_ADVICE}; or pass --as-is if it is the header")


def _are_columns(rows: list[list[str]]) -> bool:
    return not is_typed([" ".join(row) for row in rows]) and any(map(is_typed, zip(*rows, strict=True)))


def _check_header(layout: Layout) -> None:
    columns = [[row[position] for row in layout.sample] for position in range(len(layout.names))]
    if _is_data(layout.names, columns):
        raise Unreadable("the first row looks like data; pass --no-header, or --as-is if it is the header")
    for position, (name, cells) in enumerate(zip(layout.names, columns, strict=True)):
        check_named(position, name, any(cells))
    if len(layout.sample) <= (2 if len(columns) > 1 else 3) or any(is_typed([cell]) for cell in layout.sample[0]):
        return
    if any(is_typed(cells[1:]) > is_typed(cells) for cells in columns):
        raise Unreadable(
            f"the row below the header has words above numbers or dates, like units; remove it; {SKIP_ADVICE}; "
            "or pass --as-is if it is a record"
        )


def _is_data(names: list[str], columns: list[list[str]]) -> bool:
    named = [(name, cells) for name, cells in zip(names, columns, strict=True) if name]
    typed = [(name, cells) for name, cells in named if is_typed(cells)]
    if not all(fitting(CSV, [name, *cells]) for name, cells in typed):
        return False  # A word above numbers or dates is a name.
    if not any(columns):
        return any(
            is_typed([name]) or _NEVER_A_NAME.fullmatch(name) for name in names if len(name) > 1 or name.isdigit()
        )
    if any(not NO_VALUE.fits(name) for name, _ in typed):
        return True
    return any(_NEVER_A_NAME.fullmatch(name[:1000]) or _is_like(name, cells) for name, cells in named)


def _is_like(name: str, cells: list[str]) -> bool:
    """Whether it is one of the values below, or differs from them all only in its digits, as SKU-1 from SKU-2."""
    return name in cells or {re.sub(r"\d+", "0", text) for text in cells if text} == {re.sub(r"\d+", "0", name)}


def check_named(position: int, name: str, has_values: bool) -> None:
    # The first may lack a name, as the index that pandas writes does.
    if has_values and position and not name:
        raise Unreadable(f"column {position + 1} has values but no name, as under a title; {SKIP_ADVICE}")


def check_last_row(path: Path, layout: Layout) -> None:
    delimiter = layout.body.delimiter
    last_lines = reversed(ending(path).decode(errors="replace").splitlines()[1:])
    last = next((text for line in last_lines if (text := line.strip(f' "{delimiter}'))), "")
    if len(layout.names) > 1 and _TOTAL.fullmatch(last.partition(delimiter)[0].strip(' "')):
        raise Unreadable("the last row looks like totals; remove it, or pass --as-is if it is a record")
