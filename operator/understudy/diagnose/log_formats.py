"""Takes a logger's wrapping off a line (JSON, logfmt, times, levels, names), leaving what the program said."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from understudy.evidence.log_lines import json_object

Level = Literal["info", "warning", "error"]

LONGEST_LINE = 1500

_LEVELS: dict[str, Level] = {
    **dict.fromkeys(
        ("trace", "debug", "info", "notice", "log", "information", "inf", "dbg", "i", "10", "20", "30"), "info"
    ),
    **dict.fromkeys(("warn", "warning", "wrn", "w", "40"), "warning"),
    **dict.fromkeys(("error", "err", "fatal", "critical", "severe", "panic", "ftl", "e", "f", "50", "60"), "error"),
}
_LEVEL = "TRACE|DEBUG|INFO|NOTICE|LOG|WARNING|WARN|ERROR|FATAL|CRITICAL|SEVERE|INF|DBG|WRN|ERR|FTL"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:[ ]?(?:Z|UTC|GMT|[AP]M|[+-]\d\d:?\d\d)\b)?"
_DAY = (
    r"\d{2,4}[-/.]\d\d[-/.]\d{2,4}(?:[T _]|,[ ])"
    r"|(?:[A-Z][a-z]{2},?[ ]++){1,2}\d\d?,?[ ](?:[A-Z][a-z]{2}[ ])?(?:\d{4}[ ])?"
)
_PREFIX = re.compile(
    rf"""[ ]{{0,8}}(?:
      (?:\[|time=)?(?:{_DAY})?{_CLOCK}(?:[ ]20\d\d\b)?\]?:?
    | (?P<klog>[IWEF])\d{{4}}[ ]{_CLOCK}[ ]++\d++[ ][\w.-]++:\d++\]
    | (?P<plain>{_LEVEL})(?::[\w.]++:(?=\S)|\[\d++\]|[ ]*+:|\b(?![=!_-]))
    | \[[ ]?(?P<boxed>(?i:{_LEVEL}))[ ]*+\]:?
    | (?P<titled>[Ww]arning|[Ii]nfo|[Dd]ebug|[Nn]otice):
    )[ \t]?""",
    re.VERBOSE,
)
# A thread, a logger's name or a separator: only ever taken for one beside a time or a level.
_LOGGER = re.compile(
    rf"""[ ]*+(?:
      [|-]{{1,3}}(?=[ ]) | \[(?!Errno|redacted|[A-Z_.]{{8}})[^\]\n]{{1,60}}\]:?(?=[ ]) | \{{[\w.]++:\d++\}}
    | [\w.$:<>-]{{1,80}}+(?<!Error:)(?<!Exception:)(?=[ ]++(?:[|-][ ]|(?:{_LEVEL})\b))
    | [\w.$]++\(\w++\):\d++ | (?:source|destination|platform|[\w-]*orchestrator)[ ]>
    )[ ]?""",
    re.VERBOSE,
)
_PAIR = re.compile(r'(?<![^ ])([\w.@]++)=("(?:[^"\\]|\\.)*+"|[^ ]*+)')
_MELTANO_FIELDS = re.compile(r" (?:cmd_type|block_type)=")
_LEVEL_KEYS = ("level", "severity", "levelname", "lvl", "log.level", "@l", "@level")
_MESSAGE_KEYS = ("message", "msg", "event", "@m", "@message", "log")
_ERROR_KEYS = (
    "error",
    "err",
    "exc",
    "error_message",
    "error.message",
    "errorMessage",
    "internal_message",
    "reason",
    "cause",
    "detail",
)
_STATUS_KEYS = ("status", "status_code", "statusCode", "http_status", "code")
_TRACE_KEYS = ("exception", "exc_info", "stack_trace", "traceback", "stack", "@x")


@dataclass(frozen=True, slots=True)
class Line:
    text: str  # with its indentation
    level: Level | None = None
    logged: bool = False  # it had a time or a level of its own, so it continues no earlier line


def unwrap(raw: str) -> list[Line]:
    """One line as a rule; several if it is a record that holds a stack trace."""
    line = _without_prefix(raw[:LONGEST_LINE])
    text = line.text
    if text.startswith("{") and (record := json_object(raw[raw.index("{") :])):
        return _from_record(record, line.level) or [line]
    if "msg=" in text and text.startswith(("time=", "level=", "ts=", "msg=", "t=", "lvl=", "caller=")):
        pairs = {key: _unquoted(value) for key, value in _PAIR.findall(text)}
        return _from_record(pairs, line.level) or [line]
    if fields := _MELTANO_FIELDS.search(text):
        relayed = _without_prefix(text[: fields.start()].rstrip())
        return [Line(relayed.text, relayed.level or ("error" if line.level == "error" else None), relayed.logged)]
    return [line]


def _without_prefix(text: str) -> Line:
    level, position = None, 0
    for _ in range(8):
        if match := _PREFIX.match(text, position):
            level = _LEVELS[match[match.lastgroup].lower()] if match.lastgroup else level
        elif not (position and (match := _LOGGER.match(text, position))):
            break
        position = match.end()
    return Line(text[position:].rstrip(), level, position > 0)


def _unquoted(value: str) -> str:
    return value[1:-1].replace('\\"', '"').replace("\\n", "\n") if value.startswith('"') else value


def _from_record(record: dict[str, Any], level: Level | None) -> list[Line]:
    match record:  # Airbyte, Singer and dbt put the record in an envelope
        case {"type": "TRACE", "trace": {"error": dict(error)}}:
            record = _from_airbyte_trace(error)
        case {"type": "LOG", "log": dict(inner)} | {"info": dict(inner)} | {"connectionStatus": dict(inner)}:
            record = inner
        case {"type": "RECORD" | "STATE" | "SCHEMA" | "TRACE"}:
            return [Line("", "info", logged=True)]
    level = next((_LEVELS.get(str(record[key]).lower()) for key in _LEVEL_KEYS if key in record), level)
    if record.get("stdio") == "stderr" and level == "info":  # Meltano relays a plugin's every line as info
        level = None
    said = [_described(record[key]) for key in (*_MESSAGE_KEYS, *_ERROR_KEYS) if record.get(key)]
    if not said:
        return []
    said += [f"status {record[key]}" for key in _STATUS_KEYS if isinstance(record.get(key), int | str)]
    if level is None and record.get("error"):
        level = "error"
    head, *rest = ": ".join(said).split("\n")
    if level != "info":
        rest += [line for key in _TRACE_KEYS if record.get(key) for line in _described(record[key]).split("\n")]
    first = _without_prefix(head[:LONGEST_LINE])
    rest = rest if len(rest) <= 60 else rest[:10] + rest[-50:]
    minor = level if level != "error" else None  # a warning's stack trace is no more fatal than the warning
    return [Line(first.text, first.level or level, logged=True), *(Line(text[:LONGEST_LINE], minor) for text in rest)]


def _from_airbyte_trace(error: dict[str, Any]) -> dict[str, Any]:
    record = {"level": "error", "message": error.get("internal_message") or error.get("message")}
    if error.get("failure_type") in ("config_error", "transient_error"):  # otherwise `message` is a stock phrase
        record |= {"reason": error.get("message"), "detail": error["failure_type"].removesuffix("_error")}
    return record


def _described(value: object, depth: int = 4) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return str(value)
    keys = ("type", "name", "kind", "exc_type", "class", "code", "status", "statusCode", "message", "exc_value")
    said = [str(value[key]) for key in keys if value.get(key)]
    if depth and value.get("cause"):
        said.append(_described(value["cause"], depth - 1))
    return ": ".join(said) or str(value)
