"""Profiles that a run writes on purpose: as its termination message, or as a log line."""

import json
import re
from typing import Any, NoReturn

from pydantic import ValidationError

from understudy.evidence.log_lines import is_json_tail, json_object
from understudy.evidence.profile import Profile, ProfileProblem
from understudy.evidence.wire import LONGEST_NAME, MARKER, MOST_BYTES, MOST_COLUMNS, TERMINATION_MESSAGE_BYTES

_DEEPEST = 16
_PROFILE_KEY = re.compile(r'"(?:records|columns|qualityPassRate|nullRate|quantiles)"\s*:')
_COLUMN = re.compile(r'"\s*:\s*\{\s*"(?:type|nullRate|quantiles)"\s*:')
_PROFILE_LINE = re.compile(rf"^{re.escape(MARKER)}(?::|\s|$)|(?<![\w.'\"]){re.escape(MARKER)}:?\s*(?=\{{)")
_RULES = {
    "records": "records must be a whole number, 0 or more",
    "columns": f"columns must map names of at most {LONGEST_NAME} characters to objects",
    "type": f"a column's type must be a name of at most {LONGEST_NAME} characters",
    "nullRate": "a column's nullRate must be a number from 0 to 1",
    "quantiles": "a column's quantiles must be a list of at most 101 finite numbers",
    "qualityPassRate": "qualityPassRate must be a number from 0 to 1",
    "cut": "cut must be as `understudy profile` wrote it",
}


def from_message(message: str) -> Profile | None:
    """Jobs also use the termination message for plain words, which are no profile and no problem."""
    text = message.removeprefix("\ufeff").strip().removeprefix(MARKER).lstrip()
    if text.startswith("{"):
        return _parse(text, "the termination message")
    if _PROFILE_KEY.search(text) or _COLUMN.search(text):
        raise ProfileProblem(
            "ProfileCut",
            f"the termination message holds only part of a profile, or other text too; Kubernetes keeps "
            f"{TERMINATION_MESSAGE_BYTES:,} bytes at most, so print a larger one as a line `{MARKER} {{...}}`",
        )
    return None


def from_log(lines: list[str], truncated: bool) -> Profile | None:
    """The last profile line counts."""
    for line in reversed(lines):
        # A shell's `set -x` shows the command that prints the line, with its own quoting.
        if MARKER not in line or line.startswith("+"):
            continue
        text = _logged_text(line)
        if marker := _PROFILE_LINE.search(text):
            return _parse(text[marker.end() :], f"the {MARKER} line")
    if truncated and lines and len(lines[0]) > MOST_BYTES and is_json_tail(lines[0]) and _COLUMN.search(lines[0]):
        raise _too_large()
    return None


def _logged_text(line: str) -> str:
    """A JSON line speaks through its message alone: a row of data that quotes the marker is not a profile."""
    entry = json_object(line)
    return line if entry is None else str(entry.get("message") or entry.get("msg") or entry.get("event") or "")


def _parse(text: str, where: str) -> Profile:
    if len(text.encode(errors="replace")) > MOST_BYTES:
        raise _too_large()
    too_deep = ProfileProblem("ProfileTooDeep", f"{where} is nested more than {_DEEPEST} levels deep")
    try:
        document = json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_refuse_repeats)
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise ProfileProblem("ProfileMalformed", f"{where} is not valid JSON") from None
    if _is_too_deep(document):
        raise too_deep
    if not isinstance(document, dict):
        raise ProfileProblem("ProfileMalformed", f"{where} is not a JSON object")
    return validated(document)


def validated(document: dict[str, Any]) -> Profile:
    columns = document.get("columns")
    if isinstance(columns, dict) and len(columns) > MOST_COLUMNS:
        raise ProfileProblem("ProfileTooLarge", f"it has {len(columns):,} columns; the limit is {MOST_COLUMNS:,}")
    try:
        return Profile.model_validate(document)
    except ValidationError as error:
        path = error.errors()[0]["loc"]
        field = path[2] if path[0] == "columns" and len(path) > 2 and path[2] in _RULES else path[0]
        raise ProfileProblem("ProfileInvalid", _RULES.get(str(field), "a value is out of range")) from None


def _too_large() -> ProfileProblem:
    return ProfileProblem("ProfileTooLarge", f"it is over {MOST_BYTES // 1024} KiB")


def _refuse_constant(_: str) -> NoReturn:
    raise ProfileProblem("ProfileInvalid", "it holds NaN or Infinity")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ProfileProblem("ProfileMalformed", "it has the same key twice in one object")
    return members


def _is_too_deep(document: object) -> bool:
    level = [document]
    for _ in range(_DEEPEST):
        containers = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        level = [child for children in containers for child in children]
    return bool(level)
