"""What a structured log record says, whichever library wrote it."""

import reprlib
from typing import Any, NamedTuple

# All in lower case.
_LEVEL_KEYS = ("level", "severity", "levelname", "loglevel", "lvl", "log.level", "@l", "@level", "s")
_MESSAGE_KEYS = ("message", "msg", "event", "@m", "@mt", "@message", "log", "textpayload")
_ERROR_KEYS = (
    *("error", "errors", "err", "exc", "thrown", "error_message", "error.message", "errormessage"),
    *("internal_message", "reason", "cause", "detail"),
)
_STATUS_KEYS = ("status", "status_code", "statuscode", "http_status", "code")
_TRACE_KEYS = ("exception", "exc_info", "stack_trace", "stacktrace", "error.stack_trace", "traceback", "stack", "@x")
# Where loggers and protocols nest the record, or its fields.
_ENVELOPES = ("record", "fields", "context", "extra", "attr", "info", "log", "connectionstatus")
_PARTS_OF_AN_ERROR = (
    *("type", "name", "kind", "exc_type", "class", "code", "status", "statusCode", "message", "exc_value"),
)
_DATA_MESSAGES = ("RECORD", "STATE", "SCHEMA", "TRACE")  # Singer's and Airbyte's
# str() overflows the stack on JSON that is nested deeply enough.
_BOUNDED = reprlib.Repr()
_BOUNDED.maxdict, _BOUNDED.maxstring = 20, 1000


class Record(NamedTuple):
    level: str
    said: str
    trace: list[str]


def read_record(fields: dict[str, Any]) -> Record | None:
    """None if it has no message: then it is data, such as the body of a response."""
    match fields:
        case {"type": "TRACE", "trace": {"error": dict(error)}}:
            return _from_airbyte_trace(error)
        case {"type": kind} if kind in _DATA_MESSAGES:
            return Record("info", "", [])
    record = _flattened(fields)
    if not (said := [_described(record[key]) for key in (*_MESSAGE_KEYS, *_ERROR_KEYS) if record.get(key)]):
        return None
    said += [f"status {record[key]}" for key in _STATUS_KEYS if isinstance(record.get(key), int | str)]
    level = next((_described(record[key]).lower() for key in _LEVEL_KEYS if key in record), "")
    if level == "info" and record.get("stdio") == "stderr":  # Meltano relays a plugin's every line as info
        level = ""
    trace = [line for key in _TRACE_KEYS if record.get(key) for line in _described(record[key]).split("\n")]
    return Record(level or ("error" if record.get("error") else ""), ": ".join(said), trace)


def _from_airbyte_trace(error: dict[str, Any]) -> Record:
    said = [error.get("internal_message") or error.get("message")]
    if error.get("failure_type") in ("config_error", "transient_error"):  # otherwise `message` is a stock phrase
        said += [error.get("message"), error["failure_type"].removesuffix("_error")]
    return Record("error", ": ".join(dict.fromkeys(map(_described, filter(None, said)))), [])


def _flattened(fields: dict[str, Any]) -> dict[str, Any]:
    record = {key.lower(): value for key, value in fields.items()}
    for envelope in _ENVELOPES:
        if isinstance(record.get(envelope), dict):
            record = {key.lower(): value for key, value in record.pop(envelope).items()} | record
    return record


def _described(value: object, depth: int = 4) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return _as_text(value)
    said = [_as_text(value[key]) for key in _PARTS_OF_AN_ERROR if value.get(key)]
    if depth and value.get("cause"):
        said.append(_described(value["cause"], depth - 1))
    return ": ".join(said) or _as_text(value)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else _BOUNDED.repr(value)
