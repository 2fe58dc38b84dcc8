"""The profile in what Singer taps and targets print anyway: metrics and, unless they are piped away, messages."""

import re
from collections import Counter
from typing import Any

from understudy.api.base import Json, shorten
from understudy.evidence.column_types import from_json_schema
from understudy.evidence.log_lines import is_json_tail, json_object
from understudy.evidence.profile import Profile, ProfileProblem
from understudy.evidence.reported import validated
from understudy.evidence.wire import LONGEST_NAME

_SDK_STARTED = re.compile(r"Meltano (?:Singer )?SDK v")
_SYNC_STARTED = re.compile(r"Beginning (?:\w{1,20} )?sync of '([^']{1,256})'")
_TARGET_STARTED = re.compile(r"target-[\w-]{1,100} v\S{1,40}, Meltano")
_INPUT_ENDED = re.compile(r"completed (?:processing|reading) \d{1,18} lines of input")


def from_singer(lines: list[str]) -> Profile | None:
    """For a whole log only: each metric counts the records since the one before."""
    points = {number: point for number, line in enumerate(lines) if "METRIC" in line and (point := _point(line))}
    read, written = _metered(points)
    streams = _streams(lines)
    if streams is None or not (streams or read or written):
        return None
    if _lost_start(lines, points) or _lost_end(lines, points):
        return None
    printed = sum(stream.records for stream in streams.values())
    if printed and not written and sum(read) > printed:  # Some records' messages are gone.
        return None
    columns = {
        column_name(stream_name, name, len(streams)): column
        for stream_name, stream in streams.items()
        for name, column in stream.columns().items()
    }
    # In `tap | target` both count the same records. The target's count is the one that landed.
    records = sum(written) if written else printed or sum(read)
    return validated({"records": records, "columns": columns or None})


def column_name(stream: str, name: str, streams: int) -> str:
    return name if streams == 1 else f"{shorten(stream, LONGEST_NAME)}.{name}"


def declared_types(schema: Any) -> dict[str, str | None]:
    try:
        return {name: _declared_type(column) for name, column in schema.get("properties", {}).items()}
    except (AttributeError, TypeError, ValueError):
        raise ProfileProblem("ProfileMalformed", "a Singer SCHEMA message holds no usable schema") from None


def _metered(points: dict[int, Json]) -> tuple[list[int], list[int]]:
    """The counts of taps, and those of targets."""
    read: list[int] = []
    written: list[int] = []
    for point in points.values():
        if point.get("metric") == "record_count":
            if type(value := point.get("value")) is not int or value < 0:
                raise ProfileProblem("ProfileInvalid", "a Singer record_count must be a whole number, 0 or more")
            (written if _is_targets(point) else read).append(value)
    return read, written


def _tags(point: Json) -> Json:
    return tags if isinstance(tags := point.get("tags"), dict) else {}


def _is_targets(point: Json) -> bool:
    """The Singer SDK tags a tap's metric with a context, and a target's with its stream alone."""
    return _tags(point).keys() - {"pid", "status"} == {"stream"}


def _lost_start(lines: list[str], points: dict[int, Json]) -> bool:
    """The kubelet rotates a log without a word, but a Singer SDK program gives its version before anything else."""
    for number, line in enumerate(lines):
        if _SDK_STARTED.search(line):
            return False
        if number in points and ("singer_sdk" in line or "pid" in _tags(points[number])):
            return True
        if _SYNC_STARTED.search(line) or _INPUT_ENDED.search(line):
            return True
    return is_json_tail(lines[0])


def _lost_end(lines: list[str], points: dict[int, Json]) -> bool:
    """Whether the last count of a Singer SDK stream is missing. A tap's follows its timer, a target's its input."""
    syncing: set[str] = set()
    timed: set[str] = set()
    loading: set[str] = set()
    has_input = False
    for number, line in enumerate(lines):
        if point := points.get(number):
            metric, stream = point.get("metric"), str(_tags(point).get("stream"))
            if metric == "sync_duration":
                timed.add(stream)
            elif metric == "batch_processing_time" and _is_targets(point):
                loading.add(stream)
            elif metric == "record_count" and _is_targets(point):
                (loading.add if has_input else loading.discard)(stream)
            elif metric == "record_count" and stream in timed:
                timed.discard(stream)
                syncing.discard(stream)
        elif sync := _SYNC_STARTED.search(line):
            syncing.add(sync[1])
        elif _TARGET_STARTED.search(line):
            has_input = True
        elif _INPUT_ENDED.search(line):
            has_input = False
    return bool(has_input or syncing or loading)


def _point(line: str) -> Json:
    if (entry := json_object(line)) is not None:
        if isinstance(point := entry.get("metric_info"), dict):
            return point
        line = str(entry.get("event") or entry.get("message") or "")
    text = line.partition("METRIC: ")[2]
    if not text:
        return {}
    # Meltano puts its own fields after the line.
    point = json_object(text[text.find("{") : text.rfind("}") + 1])
    if point is None and "record_count" in text:
        raise ProfileProblem("ProfileMalformed", "a Singer METRIC line is not valid JSON")
    return point or {}


class _Stream:
    def __init__(self) -> None:
        self.types: dict[str, str | None] = {}
        self.records = 0
        self.filled: Counter[str] = Counter()

    def add(self, record: Json) -> None:
        self.records += 1
        self.filled.update(name for name, value in record.items() if value is not None)

    def columns(self) -> Json:
        return {
            name: {
                "type": self.types.get(name),
                "nullRate": (self.records - self.filled[name]) / self.records if self.records else None,
            }
            for name in self.types or self.filled
        }


def _streams(lines: list[str]) -> dict[str, _Stream] | None:
    """None if the messages show that some are missing."""
    streams: dict[str, _Stream] = {}
    for line in lines:
        message = json_object(line)
        if message is None and line.startswith("{") and '"RECORD"' in line:
            return None
        if message is None or not isinstance(name := message.get("stream"), str):
            continue
        if message.get("type") == "SCHEMA":
            streams.setdefault(name, _Stream()).types |= declared_types(message.get("schema"))
        elif message.get("type") == "RECORD" and isinstance(record := message.get("record"), dict):
            if name not in streams:  # A stream's SCHEMA always comes first.
                return None
            streams[name].add(record)
        elif message.get("type") == "BATCH":  # Its records are in a file, so only the metrics count them.
            return {}
    return streams


def _declared_type(column: Any) -> str | None:
    if isinstance(column, bool):
        return None
    names: list[object] = []
    for option in column.get("anyOf") or [column]:
        declared = option.get("type", [])
        text_type = option["format"] if option.get("format") in ("date", "time", "date-time") else "string"
        listed = [declared] if isinstance(declared, str) else declared
        names += [text_type if name == "string" else name for name in listed]
    return from_json_schema(names)
