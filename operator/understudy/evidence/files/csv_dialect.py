"""A CSV file's separator, and whether its quotes enclose values."""

import re
from contextlib import suppress
from itertools import islice

from understudy.evidence.files.csv_text import LONGEST_LINE, Text, filled_rows, lines, opened, rows
from understudy.evidence.files.options import Options, Unreadable
from understudy.evidence.files.spellings import is_typed
from understudy.evidence.files.tally import SAMPLE_ROWS

PSQL_FOOTER = re.compile(r"\((\d{1,18}) rows?\)")
_DELIMITERS = ",;\t|"
_OF_DUMPS = "\t|"  # psql, mysql and sqlite3 write these with no quoting.
_EXCELS_HINT = re.compile(r"sep=(.)\s*")


def find_dialect(text: Text, options: Options) -> Text:
    """`text` has the delimiter to assume for a single column."""
    delimiter = options.delimiter
    if hint := _EXCELS_HINT.fullmatch(next(lines(text), "")):
        text, delimiter = text._replace(skip=text.skip + 1), delimiter or hint[1]
    text = text._replace(delimiter=delimiter or _delimiter(text))
    if options.quotes is not None:
        return text._replace(quoted=options.quotes)
    return text._replace(quoted=text.delimiter not in _OF_DUMPS or _is_quoted(text))


def _delimiter(text: Text) -> str:
    """The one that splits the header and the rows alike, else the header, else most rows below a title."""

    def score(candidate: Text) -> tuple[bool, bool, int, int]:
        widths: list[int] = []
        with suppress(Unreadable):  # A bad quote further down does not make the header one column.
            widths.extend(len(row.cells) for row in islice(filled_rows(candidate), SAMPLE_ROWS))
        split_rows = sum(width > 1 for width in widths)
        if not widths or (widths[0] <= 1 and split_rows * 2 <= len(widths)):  # words, with a stray mark in some
            return False, False, 0, 0
        return widths[0] > 1 and len(set(widths)) == 1 and len(widths) > 1, widths[0] > 1, split_rows, widths[0]

    candidates = [text._replace(delimiter=delimiter) for delimiter in text.delimiter + _DELIMITERS]
    # Only a first row that quoting cannot explain speaks for a dump, since a quoted value may hold any separator.
    if not any(score(candidate)[-1] for candidate in candidates) and not _has_a_row(text):
        candidates += [text._replace(delimiter=delimiter, quoted=False) for delimiter in _OF_DUMPS]
    return max(candidates, key=score).delimiter


def _has_a_row(text: Text) -> bool:
    with suppress(Unreadable):
        return next(filled_rows(text), None) is not None
    return False


def _is_quoted(text: Text) -> bool:
    """In a dump each line is a row, and a value may start with a quote that a later row seems to close."""
    if not _has_open_quote(text):
        return True
    bare = text._replace(quoted=False)
    first = next(filled_rows(bare)).cells
    width = len(first)
    if all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in first):
        return True
    if any(len(row.cells) != width and not PSQL_FOOTER.match(row.text) for row in filled_rows(bare)):
        return True
    line, spanned = text.skip, None
    try:
        for row in rows(text):
            if any(row.cells) and len(row.cells) != width and not PSQL_FOOTER.match(row.text):
                return False
            if spanned is None and row.line > line + 1:
                spanned = line + 1, row.line
            line = row.line
    except Unreadable:
        return False
    return spanned is None or _is_one_value(text, width, *spanned)


def _has_open_quote(text: Text) -> bool:
    """Whether a field starts with a quote and does not end with it. If none does, both readings have the same rows."""
    ends = re.escape(text.delimiter) + r"\r\n"
    open_quote = re.compile(rf'"(?<![^{ends}]")(?:[^"{ends}]|"")*+(?!"(?![^{ends}]))')
    with opened(text) as file:
        while block := file.read(2**20) + file.readline(LONGEST_LINE):
            if open_quote.search(block):
                return True
    return False


def _is_one_value(text: Text, width: int, first_line: int, last_line: int) -> bool:
    """These lines read as one row or as several. They are several if each suits the columns of numbers or dates."""
    sample = [row.cells for row in islice(filled_rows(text), 1, SAMPLE_ROWS) if len(row.cells) == width]
    spanned = islice(rows(text._replace(skip=first_line - 1, quoted=False)), last_line - first_line + 1)
    split = [row.cells for row in spanned if len(row.cells) == width]
    typed = [position for position in range(width) if is_typed([row[position] for row in sample])]
    if not typed and width <= 2:  # With more columns, a value would hardly hold just the right number of separators.
        raise Unreadable(
            f"lines {first_line} to {last_line} may be rows, or one row with a quoted value; "
            "pass --no-quotes or --quotes"
        )
    return not all(is_typed([row[position] for row in sample + split]) for position in typed)
