"""The lines of a CSV file, and their fields."""

import csv
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from understudy.evidence.files.options import Unreadable

LONGEST_LINE = 2_000_000
SKIP_ADVICE = "if the column names are further down, pass --skip with the number of lines above them"


class Text(NamedTuple):
    path: Path
    encoding: str | None
    skip: int
    delimiter: str = ","
    quoted: bool = True


class Row(NamedTuple):
    line: int
    """The number of its last line."""
    cells: list[str]
    text: str
    """Its last line as written."""


@contextmanager
def opened(text: Text) -> Iterator[IO[str]]:
    try:
        with text.path.open(encoding=text.encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError:
        encoding = text.encoding or "UTF-8"
        raise Unreadable(f"it is not {encoding} text; name its --encoding, such as cp1252 or utf-16") from None


def lines(text: Text) -> Iterator[str]:
    return islice(_every_line(text), text.skip, None)


def _every_line(text: Text) -> Iterator[str]:
    with opened(text) as file:
        previous = ""
        while line := file.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise Unreadable(f"a line has {LONGEST_LINE:,} characters or more")
            if line != "\r\n" or not previous.endswith("\r"):  # Python on Windows often ends a line with CR CR LF.
                yield line
            previous = line


def rows(text: Text) -> Generator[Row, None, None]:
    """Every row, the empty ones too."""
    last = ""

    def remembered() -> Iterator[str]:
        nonlocal last
        for line in lines(text):
            last = line
            yield line

    csv.field_size_limit(LONGEST_LINE)
    quote = '"' if text.quoted else None
    reader = csv.reader(remembered(), delimiter=text.delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield Row(text.skip + reader.line_num, [cell.strip() for cell in row], last)
    except csv.Error as error:
        raise Unreadable(
            f"line {text.skip + reader.line_num} is not CSV: {error}; check its quotes, or pass --no-quotes"
        ) from None


def filled_rows(text: Text) -> Iterator[Row]:
    return (row for row in rows(text) if any(row.cells))


def fitted(row: Row, width: int) -> list[str]:
    if len(row.cells) < width or any(row.cells[width:]):
        raise Unreadable(
            f"line {row.line} has {len(row.cells)} fields, and the first row has {width}; "
            f"check the quotes and the --delimiter; {SKIP_ADVICE}"
        )
    return row.cells[:width]
