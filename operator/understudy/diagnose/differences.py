"""How a workload differs from its last good revision, in pieces that can each be undone alone."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from understudy.api import names
from understudy.api.base import Json
from understudy.api.quantities import parse_quantity
from understudy.diagnose.images import image_digest, pinned_image
from understudy.diagnose.mentions import as_word
from understudy.kube.resources import CONFIG_MAPS
from understudy.workloads import fields
from understudy.workloads.fields import Edit, Path
from understudy.workloads.revisions import Revision
from understudy.workloads.template import Template, generator_name, references, rename
from understudy.workloads.workload import Workload

Kind = Literal["Template", "Image", "ConfigMap"]

MOST_RANKED = 200  # of one workload's differences
PARTS = ("data", "binaryData")  # of a ConfigMap

# They only make pods restart. A checksum's cause shows as a change of its own.
_RESTART_MARKS = re.compile(rf"(?i)kubectl\.kubernetes\.io/restartedAt|{re.escape(names.RESTARTED)}|.*checksum.*")


@dataclass(frozen=True)
class Difference:
    kind: Kind
    place: str  # "container main", "pod" or "ConfigMap settings"
    what: str  # "variable PORT". Like the place it holds names, never a value
    name: str  # what an error would call it
    undo: tuple[Edit, ...]  # from live to good; none if there is no way back
    moved_tag: bool = False
    part: str = ""  # "line 3", if `undo` covers only that much of it
    reorders: bool = False

    @property
    def verb(self) -> str:
        if self.moved_tag:
            return "now resolves to another digest"
        if all(edit.after is None for edit in self.undo):
            return "was added"
        return "was removed" if all(edit.before is None for edit in self.undo) else "changed"

    @property
    def subject(self) -> str:
        return f"{self.place}: {self.what}" if self.what else self.place

    @property
    def summary(self) -> str:
        return f"{self.subject} {self.verb}"

    @property
    def id(self) -> str:
        return names.digest(self.subject)[:10]

    @property
    def gave_room(self) -> bool:
        """More memory or time: somebody's fix, or ours, and never the cause of a crash."""
        is_room = self.name in ("memory", "activeDeadlineSeconds") and self.kind == "Template"
        return is_room and all(
            edit.after is not None and (edit.before is None or parse_quantity(edit.before) > parse_quantity(edit.after))
            for edit in self.undo
        )


def forerunners(good: Template, live: Template) -> dict[str, str]:
    """For each ConfigMap that took the place of one with another hash suffix, the name of that one."""
    gone = {generator_name(name): name for name in good.config_maps if name not in live.config_maps}
    new = [name for name in live.config_maps if name not in good.config_maps]
    return {name: gone.pop(generator_name(name)) for name in new if generator_name(name) in gone}


def repoint(pod_spec: Json, renamed: Mapping[str, str]) -> None:
    for reference in list(references(pod_spec)):
        if reference.kind == CONFIG_MAPS.kind and reference.name in renamed:
            rename(pod_spec, reference, renamed[reference.name])


def differences(
    workload: Workload, good: Revision, live: Revision, spoken_of: Collection[str] = ()
) -> Iterator[Difference]:
    """One at a time, as a ConfigMap can have thousands. Its keys come first if their name or value is `spoken_of`."""
    earlier = forerunners(good.template, live.template)
    yield from _in_template(workload, good, live, earlier)
    yield from _in_digests(workload, good, live)
    for name in live.template.config_maps:
        if (old_name := earlier.get(name, name)) in good.template.config_maps:
            yield from _in_config_map(name, good.config_maps.get(old_name), live.config_maps.get(name), spoken_of)


def key_edits(name: str, before: Json, after: Json) -> list[Edit]:
    """The edits that give a ConfigMap other content."""
    return [e for part in PARTS for e in fields.diff(CONFIG_MAPS.kind, name, before.get(part), after.get(part), [part])]


def _in_config_map(name: str, good: Json | None, live: Json | None, spoken_of: Collection[str]) -> Iterator[Difference]:
    place = f"ConfigMap {name}"
    if live is None:
        if good is not None:
            yield Difference(
                "ConfigMap", place, "", name, (Edit(kind=CONFIG_MAPS.kind, name=name, path=[], after=good),)
            )
        return
    # A key can move between the parts, and is then one difference.
    sides = [(part, live.get(part, {}), (good or {}).get(part, {})) for part in PARTS]
    changed = {key: now.get(key, "") for _, now, was in sides for key in now | was if now.get(key) != was.get(key)}
    named = [key for key, value in changed.items() if as_word(key) in spoken_of or as_word(value[:99]) in spoken_of]
    for key in dict.fromkeys([*named, *changed]):
        undo = tuple(
            Edit(kind=CONFIG_MAPS.kind, name=name, path=[part, key], before=now.get(key), after=was.get(key))
            for part, now, was in sides
            if now.get(key) != was.get(key)
        )
        yield Difference("ConfigMap", place, f"key {key}", key, undo)


def _in_template(workload: Workload, good: Revision, live: Revision, earlier: dict[str, str]) -> Iterator[Difference]:
    if good.template is live.template:
        return
    adapter = workload.adapter
    wanted = adapter.outline(good.template)
    repoint(fields.get(wanted, adapter.template_path)["spec"], {old: new for new, old in earlier.items()})
    present = adapter.outline(live.template)
    for edit in list(fields.align(workload.kind, workload.name, present, wanted)):
        place, what, name = _name(edit.path[len(adapter.template_path) :], edit)
        yield Difference("Template", place, f"the order of {what}", name, (edit,), reorders=True)
    groups: dict[tuple[str, str, str], list[Edit]] = {}
    edits = list(fields.diff(workload.kind, workload.name, present, wanted, nameless=True))
    for edit in edits:
        inner = edit.path[len(adapter.template_path) :] or edit.path[-1:]
        if not (inner[0] == "metadata" and _RESTART_MARKS.fullmatch(inner[-1])):
            groups.setdefault(_name(inner[:-1] if _replaces_a_source(edit, edits) else inner, edit), []).append(edit)
    for (place, what, name), undo in groups.items():
        yield Difference("Image" if what == "image" else "Template", place, what, name, tuple(undo))


def _replaces_a_source(edit: Edit, edits: list[Edit]) -> bool:
    """One entry of envFrom went and another came. Neither would work without the other."""
    if edit.path[-2:-1] != ["envFrom"] or None not in (edit.before, edit.after):
        return False
    opposite = (
        other.before if edit.after is None else other.after for other in edits if other.path[:-1] == edit.path[:-1]
    )
    return None in opposite


def _name(path: Path, edit: Edit) -> tuple[str, str, str]:
    """The place, what it is, and its bare name. Fields that are only valid together get the same answer."""
    bare = [fields.item_name(part) for part in path]
    comes_or_goes = edit.before is None or edit.after is None
    match bare:
        case ["spec", "volumes", name]:
            return "pod", f"volume {name}", name
        case ["spec", _, _, "volumeMounts", name] if comes_or_goes:
            return "pod", f"volume {name}", name
        case ["spec", "serviceAccount" | "serviceAccountName"]:
            return "pod", "service account", "serviceaccount"
        case ["spec", "containers" | "initContainers", container, "env", name]:
            return f"container {container}", f"variable {name}", name
        case ["spec", "containers" | "initContainers", container, "resources", "limits" | "requests", name]:
            return f"container {container}", name, name
        case ["spec", "containers" | "initContainers", container, *rest]:
            return f"container {container}", fields.show(path[3:]), (rest or [container])[-1]
        case ["metadata", "annotations", name]:
            return "pod", f"annotation {name}", name
        case [name]:
            return "Job", "deadline", name
    return "pod", fields.show(path[1:]), bare[-1]


def _in_digests(workload: Workload, good: Revision, live: Revision) -> Iterator[Difference]:
    """A tag that was pushed again changes nothing in the template."""
    if good.images == live.images:
        return
    before, now = good.template.pod_spec, live.template.pod_spec
    for group in ("initContainers", "containers"):
        for container in now.get(group, []):
            name, image = container["name"], container.get("image", "")
            path = [group, fields.item(name), "image"]
            if not _moved(good.images.get(name), live.images.get(name)) or "@" in image:
                continue
            if fields.get(before, path) == image:
                pinned, path = pinned_image(image, good.images[name]), [*workload.adapter.template_path, "spec", *path]
                undo = Edit(kind=workload.kind, name=workload.name, path=path, before=image, after=pinned)
                yield Difference("Image", f"container {name}", "image", "image", (undo,) if pinned else (), True)


def _moved(good_id: str | None, live_id: str | None) -> bool:
    return bool(good_id and live_id and image_digest(good_id) != image_digest(live_id))
