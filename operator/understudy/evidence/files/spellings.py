"""How values of each type are written as text. Each pattern means the same to Python and to DuckDB."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Spelling(NamedTuple):
    type: str
    pattern: str
    number: str | None = None
    """SQL for the value of the text `{}`."""
    decimal: str | None = None
    is_prefix: bool = False
    """The pattern is only how the text starts, which is quicker to test."""

    def fits(self, text: str) -> bool:
        if self.is_prefix:
            return text.startswith(self.pattern)
        return re.fullmatch(self.pattern, text, re.ASCII) is not None


# These count as nulls among numbers, dates and booleans. Among words most are words: NA is Namibia.
NO_VALUE = Spelling("null", r"(?i:null|none|nan|n/?a|#n/a|\\N|-)|<NA>|NaT")
LONGEST_NO_VALUE = 4
# What databases, spreadsheets and data frames write for a null, and nobody for a word.
ALWAYS_NULL = frozenset({r"\N", "NULL", "null", "NaN", "#N/A", "<NA>", "NaT"})

_PLAIN = "try_cast({} AS DOUBLE)"
_GAP = "[ '\u00a0\u202f\u2019]"
_UNGROUPED = "try_cast(regexp_replace({}, '[^-0-9.eE]', '', 'g') AS DOUBLE)"
_FROM_COMMA = "try_cast(replace(regexp_replace({}, '[^-0-9,eE]', '', 'g'), ',', '.') AS DOUBLE)"
_MONTH, _DAY = r"(?:0?\d|1[0-2])", r"(?:[0-2]?\d|3[01])"
_ISO_DATE = r"(?:\d{4}-(?:0\d|1[0-2])-[0-3]\d|-?infinity)"
_DATE = (
    rf"(?:\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]\d{{4}}|{_DAY}/{_DAY}/\d\d"
    rf"|{_DAY}[- ][A-Z][a-z]{{2,8}}[- ]\d{{4}}|-?infinity)"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?"
_DIGITS = r"(?:0|[1-9]\d*)"  # With a leading zero it is a code, which a number would not keep.
_WHOLE = rf"(?:-?{_DIGITS}|\+(?:0|[1-9]\d{{0,5}}))"  # With a plus and more digits it may be a phone number.
_EXPONENT = r"(?:[eE][-+]?\d+)"


def _grouped(separator: str, sign: str = "[-+]") -> str:
    return rf"(?:{_WHOLE}|{sign}?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+)"


def _with_fraction(separator: str, mark: str) -> str:
    whole = f"(?:{_grouped(separator)}|{_grouped(_GAP, '-')})"
    return rf"{whole}|[-+]?(?:{_DIGITS}|{whole}){mark}\d+{_EXPONENT}?"


_INTEGER = Spelling("integer", _WHOLE, _PLAIN)
_NUMBER = Spelling(
    "number",
    rf"{_WHOLE}{_EXPONENT}?|[-+]?(?:(?:{_DIGITS}\.\d*|\.\d+){_EXPONENT}?|(?i:inf|infinity))",
    _PLAIN,
    ".",
)
_BOOLEAN = Spelling("boolean", "(?i:true|false)|t|f")

# In each list the first that fits every value of a column gives its type. If none does, it is a string.
CSV = (
    _INTEGER,
    Spelling("string", r"\+\d{7,15}"),
    Spelling("integer", rf"0|[-+]{_DIGITS}", _PLAIN),
    Spelling("integer", _grouped(_GAP, "-"), _UNGROUPED),
    _NUMBER,
    Spelling("integer", _grouped(","), _UNGROUPED, "."),
    Spelling("number", _with_fraction(",", r"\."), _UNGROUPED, "."),
    Spelling("integer", _grouped(r"\."), _FROM_COMMA, ","),
    Spelling("number", _with_fraction(r"\.", ","), _FROM_COMMA, ","),
    Spelling("string", r"\+?\d+"),
    _BOOLEAN,
    Spelling("date", _DATE),
    Spelling("timestamp", f"{_DATE}(?:[T ]{_TIME})?"),
    Spelling("time", _TIME),
)
JSON = (
    _INTEGER,
    _NUMBER,
    _BOOLEAN,
    Spelling("date", f'"{_ISO_DATE}"'),
    Spelling("timestamp", f'"{_ISO_DATE}(?:[T ]{_TIME})?"'),
    Spelling("time", f'"{_TIME}"'),
    Spelling("string", '"', is_prefix=True),
    Spelling("array", "[", is_prefix=True),
    Spelling("object", "{", is_prefix=True),
)


def fitting(spellings: Sequence[Spelling], texts: Iterable[str | None]) -> list[Spelling]:
    left = list(spellings)
    for text in set(texts):
        if left and text and not NO_VALUE.fits(text):
            left = [spelling for spelling in left if spelling.fits(text)]
    return left


def is_typed(cells: Sequence[str]) -> bool:
    """Whether these fields of a CSV file are numbers, codes, dates or booleans, rather than words."""
    return any(cell and not NO_VALUE.fits(cell) for cell in cells) and bool(fitting(CSV, cells))
