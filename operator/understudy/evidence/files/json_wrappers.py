"""The rows inside a JSON document that wraps them, as APIs, GeoJSON and pandas do."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from understudy.evidence.files.json_documents import documents
from understudy.evidence.files.options import Unreadable

Row = dict[str, Any]

_ALWAYS_ROWS = frozenset({"data", "rows", "records", "results"})
_OFTEN_ROWS = _ALWAYS_ROWS | {"features", "items", "value", "values", "result", "hits", "docs", "entries", "content"}
_LISTS_ABOUT_THE_ROWS = frozenset({"links", "included", "schema", "fields", "columns", "errors", "warnings"})
_ABOUT_THE_ROWS = re.compile(
    r"(?i)[@$].*|_?(?:meta(?:data)?|links|shards|paging|pagination"
    r"|status|success|ok|kind|object|(?:api_?)?version|took|timed_out|max_score|offset|limit|size|done"
    r"|(?:total|next|prev|has_?(?:more|next)|(?:per_?|current_?)?page|cursor|scanned).*|\w*count)"
)
_DEEPEST = 4


def wrapped_rows(path: Path, head: list[Any], rows_in: str | None, is_lines: bool) -> Iterator[Row] | None:
    """None if the documents are the rows themselves. `is_lines` says that the file's name promises so."""
    if rows_in is not None:
        return (row for document in documents(path) for row in _rows_at(document, rows_in))
    if not head or not isinstance(first := head[0], dict):
        return None
    if first.get("type") == "FeatureCollection":
        return (row for document in documents(path) for row in _rows_at(document, "features"))
    found = _sole_list(first)
    is_usual = found is not None and found[0].rpartition(".")[2].lower() in _OFTEN_ROWS
    if len(head) > 1:
        # Pages of an API's answer look like records that each hold a list.
        if found and is_usual and found[1] and len(_payload(first)) == 1:
            raise _ambiguous("each JSON object", [found[0]])
        return None
    rows = _frame(first)
    if rows is None and found and (is_usual or not is_lines):
        rows = found[1]
    if rows is not None:
        return iter(rows)
    if not is_lines and (places := _places_for_rows(first)):
        raise _ambiguous("its one JSON object", places)
    return None


def _ambiguous(subject: str, places: list[str]) -> Unreadable:
    where = " or ".join(repr(place[:80]) for place in places[:3])
    return Unreadable(
        f"{subject} may be a record, or may wrap rows in {where}; "
        "pass --rows-in with the key of a list of objects, or --as-is if it is a record"
    )


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _rows_at(document: Any, place: str) -> list[Row]:
    for key in [place] if isinstance(document, dict) and place in document else place.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    if not _is_rows(document):
        raise Unreadable(f"there is no list of objects in {place!r}")
    return [_feature(row) if row.get("type") == "Feature" else row for row in document]


def _feature(feature: Row) -> Row:
    """A GeoJSON feature's columns are its properties."""
    properties = feature.get("properties")
    members = {key: value for key, value in feature.items() if key not in ("type", "properties")}
    return members | properties if isinstance(properties, dict) else members


def _payload(document: Row) -> Row:
    """The document without counts, cursors and the like."""
    return {
        key: value
        for key, value in document.items()
        if key.lower() not in _LISTS_ABOUT_THE_ROWS and (_is_rows(value) or not _ABOUT_THE_ROWS.fullmatch(key))
    }


def _sole_list(document: Row, depth: int = 1) -> tuple[str, list[Row]] | None:
    """The place and the rows of a list that is all the document is for."""
    payload = _payload(document)
    if len(payload) > 1 and "id" not in map(str.lower, payload):
        # Beside a key such as `data`, anything but other rows describes it.
        places = {place.partition(".")[0] for place in _places_for_rows(payload)}
        payload = {key: value for key, value in payload.items() if key.lower() in _ALWAYS_ROWS and places <= {key}}
    if len(payload) != 1:
        return None
    [(key, value)] = payload.items()
    if _is_rows(value):
        return key, value
    if isinstance(value, dict) and depth < _DEEPEST and (inner := _sole_list(value, depth + 1)):
        return f"{key}.{inner[0]}", inner[1]
    return None


def _places_for_rows(document: Row, depth: int = 1) -> list[str]:
    """The keys of lists of objects or of lists, of lists side by side like columns, and of objects by their ids."""
    payload = _payload(document)
    lengths = [len(value) for value in payload.values() if isinstance(value, list)]
    are_columns = (depth == 1 and len(lengths) == len(payload)) or (len(lengths) > 1 and len(set(lengths)) == 1)
    are_by_id = len(payload) > 1 and all(isinstance(value, dict) for value in payload.values())
    places = []
    for key, value in document.items():
        if isinstance(value, list):
            is_nested = any(isinstance(item, dict | list) for item in value)
            if is_nested or (len(value) > 1 and key in payload and (are_columns or key in _ALWAYS_ROWS)):
                places.append(key)
        elif isinstance(value, dict) and key in payload:
            inner = _places_for_rows(value, depth + 1) if depth < _DEEPEST else []
            places += [f"{key}.{place}" for place in inner] or ([key] if are_by_id else [])
    return places


def _frame(document: Row) -> list[Row] | None:
    """The rows of a data frame as pandas writes it: split, by row, or by column."""
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(name, str | int) for name in names):
        fits = all(isinstance(row, list) and len(row) == len(set(names)) == len(names) for row in data)
        return [dict(zip(map(str, names), row, strict=True)) for row in data] if fits else None
    parts = list(document.values())
    if not parts or not all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return None
    by_row, by_column = all(map(str.isdigit, document)), all(map(str.isdigit, parts[0]))
    if by_row == by_column:
        return None
    return parts if by_row else [{name: column[label] for name, column in document.items()} for label in parts[0]]
