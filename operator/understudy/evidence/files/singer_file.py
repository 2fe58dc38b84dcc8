"""The tallies of a saved Singer stream: one for the records of each stream in it."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import duckdb

from understudy.evidence.column_types import satisfies
from understudy.evidence.files.json_documents import documents
from understudy.evidence.files.json_file import tally_json
from understudy.evidence.files.options import Unreadable
from understudy.evidence.files.tally import ColumnTally, Tally, check_width


@dataclass
class _Stream:
    path: Path
    file: IO[str]
    types: dict[str, str | None] = field(default_factory=dict)
    records: int = 0
    has_values: bool = False


def is_singer(head: list[Any]) -> bool:
    messages = [message for message in head if isinstance(message, dict)]
    if any(_stream_name(message) is not None and _body(message) is not None for message in messages):
        return True
    return bool(messages) and all(
        message.keys() == {"type", "value"} and message["type"] == "STATE" and isinstance(message["value"], dict)
        for message in messages
    )


def tally_singer(database: duckdb.DuckDBPyConnection, path: Path, scratch: Callable[[], Path]) -> list[Tally]:
    streams: dict[str, _Stream] = {}
    with ExitStack() as files:
        for message in documents(path):
            if not isinstance(message, dict) or message.get("type") not in ("SCHEMA", "RECORD", "BATCH"):
                continue
            if message["type"] == "BATCH":
                raise Unreadable("its Singer BATCH messages point to other files; profile those")
            name, body = _stream_name(message), _body(message)
            if name is None or body is None:
                raise Unreadable(f"a Singer {message['type']} message lacks its stream or its object")
            if name not in streams:
                check_width(len(streams))
                streams[name] = _Stream(rows := scratch(), files.enter_context(rows.open("w", encoding="ascii")))
            stream = streams[name]
            if message["type"] == "SCHEMA":
                stream.types |= _declared(body)
            else:
                stream.file.write(json.dumps(body) + "\n")
                stream.records += 1
                stream.has_values |= bool(body)
    return [_tally(database, name, stream) for name, stream in streams.items()]


def _stream_name(message: dict[str, Any]) -> str | None:
    name = _envelope(message).get("stream")
    return name if isinstance(name, str) else None


def _body(message: dict[str, Any]) -> dict[str, Any] | None:
    """A SCHEMA's schema, or a RECORD's record."""
    envelope = _envelope(message)
    if message.get("type") == "RECORD":
        body = envelope.get("record" if envelope is message else "data")
    else:
        body = message.get("schema") if message.get("type") == "SCHEMA" else None
    return body if isinstance(body, dict) else None


def _envelope(message: dict[str, Any]) -> dict[str, Any]:
    """Airbyte's messages are Singer's, but with the stream and its `data` one level down."""
    return inner if "stream" not in message and isinstance(inner := message.get("record"), dict) else message


def _declared(schema: dict[str, Any]) -> dict[str, str | None]:
    # These load pydantic, which other files need not wait for.
    from understudy.evidence.profile import ProfileProblem
    from understudy.evidence.singer import declared_types

    try:
        return declared_types(schema)
    except ProfileProblem as problem:
        raise Unreadable(str(problem)) from None


def _tally(database: duckdb.DuckDBPyConnection, name: str, stream: _Stream) -> Tally:
    seen = tally_json(database, stream.path).columns if stream.has_values else {}
    columns = {column: ColumnTally(None, 0) for column in stream.types} | seen
    for column, declared in stream.types.items():
        # The declared type holds from run to run, as in a log's profile, unless the records break it.
        found = (columns[column].type or "").split(" or ")
        if declared and all(any(satisfies(one, wanted) for wanted in declared.split(" or ")) for one in found):
            columns[column].type = declared
    return Tally(stream.records, columns, name)
