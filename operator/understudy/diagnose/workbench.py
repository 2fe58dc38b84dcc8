"""Turns a wish ("this key, that value") into a candidate that Kubernetes will accept, with the cautions it needs.

Every candidate that changes something is made here, whether a rule or the model wished for it.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from understudy.api.base import Json
from understudy.api.terms import OperationType
from understudy.diagnose.allowance import Allowance
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.case import Case
from understudy.diagnose.differences import MOST_RANKED, PARTS, Difference, differences, forerunners, key_edits, repoint
from understudy.diagnose.diffs import render_diff
from understudy.diagnose.mentions import words_of
from understudy.diagnose.overrides import is_overridden
from understudy.diagnose.profiler import Profiler
from understudy.kube.resources import CONFIG_MAPS
from understudy.kube.store import Unstorable, content_digest
from understudy.workloads import fields
from understudy.workloads.fields import Edit
from understudy.workloads.revisions import Revision
from understudy.workloads.template import containers, generator_name
from understudy.workloads.world import World

_CONFIG_MAP = CONFIG_MAPS.kind
_PRIVILEGES = {
    "service account": ("serviceAccountName", "serviceAccount", "automountServiceAccountToken"),
    "security context": ("securityContext",),
    "access to the node": ("hostNetwork", "hostPID", "hostIPC", "hostUsers", "hostPath"),
}


@dataclass(frozen=True)
class Workbench:
    case: Case
    live: Revision
    good: Revision | None = None
    retired: Mapping[str, Json] = field(default_factory=dict)  # what is now in the ConfigMaps that only `good` uses
    other_users: Mapping[str, list[str]] = field(default_factory=dict)  # by ConfigMap
    allowance: Allowance = field(default_factory=Allowance)

    @classmethod
    async def gather(cls, world: World, case: Case) -> "Workbench":
        workload, last_good = case.workload, case.ledger.last_good
        live = await world.revisions.live(workload.namespace, workload.template)
        try:
            good = await world.revisions.load(workload.namespace, last_good.revision if last_good else None)
        except Unstorable:
            good = None
        retired = [
            name for name in (good.template.config_maps if good else ()) if name not in live.template.config_maps
        ]
        users = {
            name: world.workloads.using_config_map(workload.namespace, name)
            for name in (*live.template.config_maps, *retired)
        }
        return cls(
            case,
            replace(live, images=case.images),
            good,
            await world.revisions.read_config_maps(workload.namespace, retired),
            {name: [str(w.target) for w in found if w.uid != workload.uid] for name, found in users.items()},
        )

    async def with_allowance(self, world: World) -> "Workbench":
        """For a resize. Other fixes are spared its requests."""
        return replace(self, allowance=await Allowance.read(world.client, self.case.workload.namespace))

    @property
    def key_count(self) -> int:
        contents = (each for revision in (self.live, self.good) if revision for each in revision.config_maps.values())
        return sum(len(content.get(part, ())) for content in contents for part in PARTS)

    def differences(self, most: int | None = MOST_RANKED) -> list[Difference]:
        if self.good is None:
            return []
        spoken_of = words_of(self.case.status.error or "")
        return list(islice(differences(self.case.workload, self.good, self.live, spoken_of), most))

    @cached_property
    def testable_ids(self) -> set[str]:
        """Of the differences that set the workload apart from its last good revision in the lane."""
        return {
            each.id
            for each in self.differences(None)
            if not each.gave_room and not is_overridden(each, self.case.rules)
        }

    def was_run(self, difference: Difference) -> bool:
        """Whether the failed Job had it. One that came later is not the cause."""
        if self.good is None or self.case.failed_template in (None, self.live.template):
            return True
        if difference.kind == "ConfigMap":
            return difference.undo[0].name in self._failed_revision.template.config_maps
        return difference.id in self._ids_run

    @cached_property
    def _failed_revision(self) -> Revision:
        return Revision(self.case.failed_template or self.live.template, {}, self.live.images)

    @cached_property
    def _ids_run(self) -> set[str]:
        found = differences(self.case.workload, self.good, self._failed_revision) if self.good else ()
        return {each.id for each in found}

    def profilers(self) -> list[Profiler]:
        """As it is, and as it was: a rollback must not bring an old one back either."""
        name = self.case.rules.profile.container
        revisions = filter(None, (self.live, self.good)) if name else ()
        return [found for revision in revisions if (found := Profiler.of(revision.template.pod_spec, name))]

    def candidate(
        self, action: OperationType, summary: str, wishes: Sequence[Edit], undoes: Sequence[str] = ()
    ) -> Candidate | None:
        """None if it would touch the profile container, or change nothing."""
        if any(profiler.is_touched_by(wish) for profiler in self.profilers() for wish in wishes):
            return None
        workload = self.case.workload
        before, after = (workload.adapter.outline(self.live.template) for _ in range(2))
        pod_path = [*workload.adapter.template_path, "spec"]
        for wish in wishes:
            if wish.kind != _CONFIG_MAP:
                deepcopy(wish).apply_to(after)
        edits, shown = [], []
        present = {**self.retired, **self.live.config_maps}
        for name, content in self._contents(wishes, workload.adapter.template(after).config_maps, present).items():
            home = self._home(name, content, present)
            repoint(fields.get(after, pod_path), {name: home})
            if home not in present:
                edits.append(Edit(kind=_CONFIG_MAP, name=home, path=[], after=content))
            elif home == name:
                edits += key_edits(name, present[name], content)
            # Of a ConfigMap that takes another's place, people want to see only how the two differ.
            shown += key_edits(home, present[name], content) if name in present else edits[-1:]
        own = list(fields.diff(workload.kind, workload.name, before, after))
        if not edits and not own:
            return None
        return Candidate(
            action=action,
            summary=summary,
            edits=[*edits, *own],
            diff=render_diff([*shown, *own], self.case.scrubber),
            undoes=list(undoes),
            cautions=[
                *_privilege_cautions(fields.get(before, pod_path), fields.get(after, pod_path)),
                *self._sharing_cautions(edits, wishes),
            ],
        )

    def _contents(self, wishes: Sequence[Edit], used: Sequence[str], present: Mapping[str, Json]) -> dict[str, Json]:
        """What each ConfigMap must hold afterwards, where that is not what it holds now."""
        contents: dict[str, Json] = {}
        for name in used:
            if self.good and name not in self.live.template.config_maps and name in self.good.config_maps:
                contents[name] = self.good.config_maps[name]
        for wish in wishes:
            if wish.kind == _CONFIG_MAP and wish.path:
                if wish.name not in contents:
                    contents[wish.name] = deepcopy(present[wish.name])
                wish.apply_to(contents[wish.name])
            elif wish.kind == _CONFIG_MAP:
                contents[wish.name] = wish.after
        contents = {name: {part: keys for part, keys in content.items() if keys} for name, content in contents.items()}
        return {name: each for name, each in contents.items() if name in used and not _same(each, present.get(name))}

    def _home(self, name: str, content: Json, present: Mapping[str, Json]) -> str:
        """An immutable ConfigMap cannot be edited, and one that is named by its content must not be."""
        earlier = forerunners(self.good.template, self.live.template).get(name) if self.good else None
        was = self.good.config_maps.get(earlier) if self.good and earlier else None
        if earlier and _same(content, was) and _same(content, present.get(earlier, was)):
            return earlier
        stem = generator_name(name)
        if name not in present or (stem == name and not present[name].get("immutable")):
            return name
        # The workload is in the digest so that no two share a copy; the 0 makes it read as a hash suffix.
        return f"{stem[:240].rstrip('.-')}-0{content_digest({self.case.workload.uid: content})[:9]}"

    def _sharing_cautions(self, edits: Sequence[Edit], wishes: Sequence[Edit]) -> Iterator[str]:
        for name in dict.fromkeys(edit.name for edit in edits):
            if others := self.other_users.get(name):
                more = f" and {len(others) - 3} more" if len(others) > 3 else ""
                yield f"ConfigMap {name} is also used by {', '.join(sorted(others)[:3])}{more}"
        profilers = self.profilers()
        for name in dict.fromkeys(wish.name for wish in wishes if wish.kind == _CONFIG_MAP):
            if any(profiler.mounts(name) for profiler in profilers):
                yield f"the profile container also mounts ConfigMap {name}"


def _same(one: Json, other: Json | None) -> bool:
    return other is not None and all(one.get(part, {}) == other.get(part, {}) for part in PARTS)


def _privilege_cautions(before: Json, after: Json) -> Iterator[str]:
    for what, keys in _PRIVILEGES.items():
        if _privileges(before, keys) != _privileges(after, keys):
            yield f"it changes the {what}"


def _privileges(pod_spec: Json, keys: Sequence[str]) -> Json:
    holders = {
        "pod": pod_spec,
        **{f"container {each['name']}": each for each in containers(pod_spec)},
        **{f"volume {each['name']}": each for each in pod_spec.get("volumes", [])},
    }
    # For the token, false is not the same as absent.
    return {f"{at} {key}": each[key] for at, each in holders.items() for key in keys if each.get(key) not in (None, {})}
