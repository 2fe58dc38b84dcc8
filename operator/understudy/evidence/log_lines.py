"""A container's log as plain lines, some of which hold JSON."""

import re
from typing import Any

import orjson

# What a program tells a terminal: colours, cursor moves, titles and links.
ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-~]|[0-~])")


def plain_lines(log: str) -> list[str]:
    # Not splitlines(): JSON may hold U+2028 and its like unescaped.
    return [line.strip() for line in ESCAPE_SEQUENCE.sub("", log).split("\n")]


def json_object(text: str) -> dict[str, Any] | None:
    if not text.startswith("{"):
        return None
    try:
        entry: dict[str, Any] = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return entry


def is_json_tail(line: str) -> bool:
    """Whether this is the end of a JSON object whose beginning was cut off with the rest of the log."""
    return line.rstrip().endswith("}") and '"' in line and line.count("}") > line.count("{")
