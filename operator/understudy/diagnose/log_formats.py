"""Takes a logger's wrapping off a line (JSON, logfmt, times, levels, names), leaving what the program said."""

import re
from dataclasses import dataclass
from typing import Literal

from understudy.diagnose.log_records import Record, read_record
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
    | \d++[ ]---(?=[ ]) | [\w.$]++[ ]++:(?=[ ]) | [\w.]++:\S++(?=[ ]-[ ])
    | (?:[a-z_]++\.)++[a-z_]++(?<!error)(?<!\.sh):(?=[ ])
    | [\w.$]++\(\w++\):\d++ | (?:source|destination|platform|[\w-]*orchestrator)[ ]>
    )[ ]?""",
    re.VERBOSE,
)
# What kubectl, a container runtime or Airflow puts before each line of another program.
_RELAY = re.compile(
    r"\[pod/[^\]]{1,320}\] |\S{20,40} std(?:out|err) [FP] "
    r"|\[[^\]]{1,40}\] \{(?:subprocess|pod_manager|logging_mixin)\.py:\d++\} INFO - (?:\[base\] )?"
)
_PAIR = re.compile(r'(?<![^ ])([\w.@]++)=("(?:[^"\\]|\\.)*+"|[^ ]*+)')
_MELTANO_FIELDS = re.compile(r" (?:cmd_type|block_type)=")
_SQL_SERVER_HEADER = re.compile(r"(Msg \d++), Level (?:1[1-9]|2\d), ")  # the error follows on the next line


@dataclass(frozen=True, slots=True)
class Line:
    text: str  # with its indentation
    level: Level | None = None
    logged: bool = False  # it had a time or a level of its own, so it continues no earlier line


def unwrap(raw: str) -> list[Line]:
    """One line as a rule; several if it is a record that holds a stack trace."""
    if relay := _RELAY.match(raw):
        raw = raw[relay.end() :]
    line = _without_prefix(raw[:LONGEST_LINE])
    text = line.text
    if record := _record_in(text, raw):
        return _lines_of(record, line.level)
    if header := _SQL_SERVER_HEADER.match(text):
        return [Line(f"{header[1]}:", "error")]
    if fields := _MELTANO_FIELDS.search(text):
        relayed = _without_prefix(text[: fields.start()].rstrip())
        return [Line(relayed.text, relayed.level or ("error" if line.level == "error" else None), relayed.logged)]
    return [line]


def _without_prefix(text: str) -> Line:
    level, position = None, 0
    for _ in range(10):
        if match := _PREFIX.match(text, position):
            level = _LEVELS[match[match.lastgroup].lower()] if match.lastgroup else level
        elif not (position and (match := _LOGGER.match(text, position))):
            break
        position = match.end()
    return Line(text[position:].rstrip(), level, position > 0)


def _record_in(text: str, raw: str) -> Record | None:
    if text.startswith("{"):
        return read_record(json_object(raw[raw.index("{") :]) or {})
    if "msg=" in text and text.startswith(("time=", "level=", "ts=", "msg=", "t=", "lvl=", "caller=")):
        return read_record({key: _unquoted(value) for key, value in _PAIR.findall(text)})
    return None


def _unquoted(value: str) -> str:
    return value[1:-1].replace('\\"', '"').replace("\\n", "\n") if value.startswith('"') else value


def _lines_of(record: Record, outer_level: Level | None) -> list[Line]:
    level = _LEVELS.get(record.level, outer_level)
    head, *rest = record.said.split("\n")
    if level != "info":
        rest += record.trace
    rest = rest if len(rest) <= 60 else rest[:10] + rest[-50:]
    first = _without_prefix(head[:LONGEST_LINE])
    minor = level if level != "error" else None  # a warning's stack trace is no more fatal than the warning
    return [Line(first.text, first.level or level, logged=True), *(Line(text[:LONGEST_LINE], minor) for text in rest)]
