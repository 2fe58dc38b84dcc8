"""Giving up the fields that a write made ours. A server-side apply conflicts with any other manager of a field."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from understudy.api import names
from understudy.api.base import Json
from understudy.kube.client import Client
from understudy.kube.errors import Conflict
from understudy.kube.resources import BY_KIND

_Path = tuple[str, ...]
_Manager = tuple[str, str]  # its name, and Apply or Update
_OURS = (names.FIELD_MANAGER, "Update")
_OUR_MARKS = (f"f:{names.GROUP}/", "f:kustomize.toolkit.fluxcd.io/reconcile")
# With no manager at all, the first apply would invent one that owns every field.
_PLACEHOLDER = ("f:metadata", "f:annotations", f"f:{names.GROUP}/unowned")
_TRIES = 5


class Mark(NamedTuple):
    """A field that does not exist, listed as the applier's. Its next apply drops it, even one that changes no value."""

    applier: str
    action: str
    wanted: bool = True

    @property
    def path(self) -> _Path:
        return "f:metadata", "f:annotations", f"f:{names.GROUP}/not-applied-since-{self.action[:8]}"

    def is_gone_from(self, live: Json) -> bool:
        entry = _by_manager(live["metadata"].get("managedFields", [])).get((self.applier, "Apply"))
        return entry is not None and self.path not in _paths(entry["fieldsV1"])


def applier_of(live: Json) -> str | None:
    """The one manager that deploys the object by server-side apply."""
    entries = _by_manager(live["metadata"].get("managedFields", []))
    found = [
        name for (name, how), entry in entries.items() if how == "Apply" and entry["fieldsV1"].keys() - {"f:metadata"}
    ]
    return found[0] if len(found) == 1 else None


async def disown(
    client: Client, live: Json, before: Json | None = None, *, adopt: bool = False, mark: Mark | None = None
) -> Json:
    """Returns the object as it then is. `before` is the object ahead of the write, unless a crash has lost it."""
    metadata, resource = live["metadata"], BY_KIND[live["kind"]]
    former = before["metadata"].get("managedFields", []) if before else []
    for tries_left in reversed(range(_TRIES)):
        entries = live["metadata"].get("managedFields", [])
        if (wanted := without_ours(entries, former, adopt=adopt, mark=mark)) == entries:
            break
        patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": wanted}}
        try:
            return await client.patch(resource, metadata["namespace"], metadata["name"], patch)
        except Conflict:  # a controller answers a change of the spec with one of the status
            if not tries_left:
                raise
            live = await client.get(resource, metadata["namespace"], metadata["name"]) or live
    return live


def without_ours(entries: list[Json], former: list[Json], *, adopt: bool, mark: Mark | None = None) -> list[Json]:
    """A field goes back to the tool that had applied it, so that its next deploy can also remove it.

    With `adopt`, a new field goes to the tool that applies the object around it. Any other is left to nobody.
    """
    now, then = _by_manager(entries), _by_manager(former)
    if (ours := now.pop(_OURS, None)) is None:
        return entries
    then.pop(_OURS, None)
    owned_then = {manager: set(_paths(entry["fieldsV1"])) for manager, entry in then.items()}
    owned = {manager: set(_paths(entry["fieldsV1"])) for manager, entry in now.items()}
    surroundings = _appliers_by_prefix(owned | owned_then) if adopt else {}
    for path in _paths(ours["fieldsV1"]):
        heirs = {manager for manager, paths in owned_then.items() if path in paths}
        if not heirs and not path[-1].startswith(_OUR_MARKS):
            heirs = next(
                (surroundings[path[:at]] for at in range(len(path), 0, -1) if path[:at] in surroundings), heirs
            )
        if len(heirs) == 1 and (heir := heirs.pop())[1] == "Apply":
            owned.setdefault(heir, set()).add(path)
    if mark and (applier := (mark.applier, "Apply")) in now | then:
        owned[applier] = owned.get(applier, set()) - {mark.path} | ({mark.path} if mark.wanted else set())
    kept = [
        (now.get(manager) or then[manager]) | {"fieldsV1": _tree(paths)} for manager, paths in owned.items() if paths
    ]
    kept += [entry for entry in entries if entry.get("subresource")]
    return kept or [ours | {"fieldsV1": _tree([_PLACEHOLDER])}]


def _by_manager(entries: list[Json]) -> dict[_Manager, Json]:
    return {(each["manager"], each["operation"]): each for each in entries if not each.get("subresource")}


def _appliers_by_prefix(owned: dict[_Manager, set[_Path]]) -> dict[_Path, set[_Manager]]:
    found: dict[_Path, set[_Manager]] = {}
    for manager, paths in owned.items():
        for prefix in {path[:at] for path in paths for at in range(1, len(path) + 1)} if manager[1] == "Apply" else ():
            found.setdefault(prefix, set()).add(manager)
    return found


def _paths(tree: Json, at: _Path = ()) -> Iterator[_Path]:
    """The members of a FieldsV1 set. One that has members below it is marked with a dot."""
    if at and not tree:
        yield at
    for key, below in tree.items():
        yield from [at] if key == "." else _paths(below, (*at, key))


def _tree(paths: Iterable[_Path]) -> Json:
    tree: Json = {}
    for path in sorted(paths, key=len, reverse=True):
        node = tree
        for key in path:
            node = node.setdefault(key, {})
        if node:
            node["."] = {}
    return tree
