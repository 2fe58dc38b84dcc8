"""The JSON documents in a file, whether each has one line or many."""

import json
import re
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from understudy.evidence.files.options import Unreadable

_BLOCK = 65536
_HEAD = 20
_SPACE = re.compile(r"\s*")


def documents(path: Path) -> Generator[Any, None, None]:
    decode = json.JSONDecoder().raw_decode
    text, position, lines_before = "", 0, 0
    try:
        with path.open(encoding="utf-8") as file:
            while True:
                position = space.end() if (space := _SPACE.match(text, position)) else position
                try:
                    document, position = decode(text, position)
                except json.JSONDecodeError as error:
                    # Blocks end with a line, so an error before the end is the file's own.
                    more = file.read(max(_BLOCK, 4 * (len(text) - position))) if error.pos == len(text) else ""
                    if not more and position == len(text):
                        return
                    if not more:
                        raise Unreadable(f"line {lines_before + error.lineno} is not one JSON object") from None
                    lines_before += text.count("\n", 0, position)
                    text, position = text[position:] + more + file.readline(), 0
                else:
                    yield document
    except (ValueError, RecursionError):
        raise Unreadable("it is not JSON in UTF-8, or it is nested too deeply") from None


def first_documents(path: Path) -> list[Any]:
    """Enough to tell what the file holds. Empty for an array, which is the rows themselves and may be large."""
    with path.open("rb") as file:
        if file.read(4096).lstrip().startswith(b"["):
            return []
    with closing(documents(path)) as every_document:
        return list(islice(every_document, _HEAD))
