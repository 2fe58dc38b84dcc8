"""What a person can say about a file, and the error that asks them to."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["csv", "jsonl", "parquet"]
DecimalMark = Literal[".", ","]


class Unreadable(Exception):
    """Names the cause and the fix. It holds no value from the file, since it ends up in a log."""


@dataclass(frozen=True)
class Options:
    format: Format | None = None
    delimiter: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    skip: int = 0
    header: bool = True
    as_is: bool = False
    quotes: bool | None = None
    empty_rows: Literal["count", "skip"] | None = None
    rows_in: str | None = None
