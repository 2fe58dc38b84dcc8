"""Addressing one field of a manifest. List items go by name, so a path survives edits to their neighbours."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from understudy.api.base import Json, Model

Path = Sequence[str]  # "[x]" is the list item named x, and "[x (2)]" the second of that name
_ATOMIC_ITEMS = ("env", "envFrom", "volumes", "tolerations")  # half of one value and half of another would be invalid


class Edit(Model):
    """One field of one object, before and after. None means absent; an empty path is the whole object."""

    kind: str
    name: str
    path: list[str]
    before: Any = None
    after: Any = None
    position: int | None = Field(None, description="Where a list item goes when it is put back; order can matter.")

    def reversed(self) -> "Edit":
        return self.model_copy(update={"before": self.after, "after": self.before})

    def apply_to(self, manifest: Json) -> None:
        put(manifest, self.path, self.after, self.position)


def item(name: str) -> str:
    return f"[{name}]"


def item_name(part: str) -> str:
    """Without the brackets, and without what tells it from its namesakes."""
    return re.sub(r"^\[(.*?)(?: \(\d+\)| at .+)?\]$", r"\1", part)


def show(path: Path) -> str:
    return "".join(part if part.startswith("[") else f".{part}" for part in path).lstrip(".")


def get(value: Any, path: Path) -> Any:
    for part in path:
        if isinstance(value, list):
            value = None if (index := _index(value, part)) is None else value[index]
        else:
            value = value.get(part) if isinstance(value, dict) else None
    return value


def put(parent: Any, path: Path, value: Any, position: int | None = None) -> None:
    """Set a field in place, or remove it if `value` is None. Raises LookupError if a list item on the way is gone."""
    part, *rest = path
    if rest:
        child = get(parent, [part])
        if child is None and value is None:
            return
        if child is None and part.startswith("["):
            raise LookupError(f"{part} no longer exists")
        if child is None:
            child = parent[part] = [] if rest[0].startswith("[") else {}
        put(child, rest, value, position)
        if child == []:  # as the API server would return it
            del parent[part]
    elif isinstance(parent, list):
        index = _index(parent, part)
        if index is not None:
            parent[index : index + 1] = [] if value is None else [value]
        elif value is not None:
            parent.insert(len(parent) if position is None else position, value)
    elif value is None:
        parent.pop(part, None)
    else:
        parent[part] = value


def diff(kind: str, name: str, before: Any, after: Any, path: Path = (), *, nameless: bool = False) -> Iterator[Edit]:
    """The smallest edits that turn `before` into `after`, both being the value at `path`.

    `nameless` also splits lists such as envFrom. Not for an undo record, where a later edit must show as one.
    """
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from diff(kind, name, before.get(key), after.get(key), [*path, key], nameless=nameless)
    elif _is_plain_map(path) and isinstance(before or after, dict):
        yield from diff(kind, name, before or {}, after or {}, path)
    elif (sides := _by_key(before or [], after or [], nameless)) and _same_order(*sides):
        yield from _diff_items(kind, name, *sides, path, nameless)
    else:
        yield Edit(kind=kind, name=name, path=list(path), before=before, after=after)


def align(kind: str, name: str, model: Any, value: Any, path: Path = ()) -> Iterator[Edit]:
    """Put `value`'s lists in `model`'s order, in place. Yields the edits that would reorder `model` instead."""
    if isinstance(model, dict) and isinstance(value, dict):
        for key in model.keys() & value.keys():
            yield from align(kind, name, model[key], value[key], [*path, key])
    elif model != value and (sides := _by_key(model, value, nameless=True)):
        ours, theirs = sides
        if not _same_order(ours, theirs):
            yield Edit(kind=kind, name=name, path=list(path), before=model, after=_in_order_of(theirs, ours))
            value[:] = _in_order_of(ours, theirs)
        for key in ours.keys() & theirs.keys():
            yield from align(kind, name, ours[key], theirs[key], [*path, item(key)])


def _in_order_of(model: dict[str, Json], entries: dict[str, Json]) -> list[Json]:
    """Those that the model lacks keep their places."""
    shared = (entries[key] for key in model if key in entries)
    return [next(shared) if key in model else entry for key, entry in entries.items()]


def _diff_items(
    kind: str, name: str, old: dict[str, Json], new: dict[str, Json], path: Path, nameless: bool
) -> Iterator[Edit]:
    positions = {key: index for side in (old, new) for index, key in enumerate(side)}
    # Removals from the back and then additions from the front, so that positions hold in both directions.
    for key in [*(key for key in reversed(old) if key not in new), *new]:
        was, now, at = old.get(key), new.get(key), [*path, item(key)]
        if was and now and path[-1] not in _ATOMIC_ITEMS:
            yield from diff(kind, name, was, now, at, nameless=nameless)
        elif was != now:
            yield Edit(kind=kind, name=name, path=at, before=was, after=now, position=positions[key])


def _is_plain_map(path: Path) -> bool:
    """Maps whose keys are independent, and for which absent and empty mean the same."""
    return bool(path) and path[-1] in (
        "labels",
        "annotations",
        "data",
        "binaryData",
        "limits",
        "requests",
        "nodeSelector",
    )


def _name_of(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return None
    source = entry.get("configMapRef") or entry.get("secretRef") or entry
    found = next((source[key] for key in ("name", "key", "ip", "containerPort") if key in source), None)
    return str(found) if isinstance(found, str | int) else None


def _keys(entries: list[Any], by_mount: bool) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for entry in entries:
        key = f"{entry['name']} at {entry['mountPath']}" if by_mount else _name_of(entry) or ""
        seen[key] += 1
        yield key if seen[key] == 1 else f"{key} ({seen[key]})"


def _are_mounts(entries: list[Any]) -> bool:
    return all(isinstance(entry, dict) and {"name", "mountPath"} <= entry.keys() for entry in entries)


def _index(entries: list[Any], part: str) -> int | None:
    keys = _keys(entries, by_mount=" at " in part and _are_mounts(entries))
    return next((index for index, key in enumerate(keys) if item(key) == part), None)


def _by_key(old: Any, new: Any, nameless: bool) -> tuple[dict[str, Json], dict[str, Json]] | None:
    """None unless both are lists whose entries can be told apart."""
    if not (isinstance(old, list) and isinstance(new, list) and (both := old + new)):
        return None
    if not all(_name_of(entry) is not None and (nameless or "name" in entry) for entry in both):
        return None
    # One volume is often mounted several times, with subPath.
    by_mount = _are_mounts(both) and any(len({entry["name"] for entry in side}) < len(side) for side in (old, new))
    return dict(zip(_keys(old, by_mount), old, strict=True)), dict(zip(_keys(new, by_mount), new, strict=True))


def _same_order(old: dict[str, Json], new: dict[str, Json]) -> bool:
    return [key for key in old if key in new] == [key for key in new if key in old]
