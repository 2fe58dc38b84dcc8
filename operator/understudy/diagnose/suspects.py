"""Everything that has happened to one workload since its last good run, as suspects."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

from understudy.api import names
from understudy.api.base import shorten
from understudy.diagnose.case import Case
from understudy.diagnose.differences import MOST_RANKED, Difference, differences
from understudy.diagnose.diffs import scrub_value
from understudy.diagnose.images import image_digest
from understudy.diagnose.mentions import edited_words, words_of
from understudy.diagnose.scoring import KIND_WEIGHTS, ChangeKind, Suspect, likelihood
from understudy.kube.resources import CONFIG_MAPS
from understudy.kube.store import Unstorable
from understudy.workloads.ledger import GoodRun, Ledger
from understudy.workloads.revisions import Revision
from understudy.workloads.template import Template
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

_LONGEST_VALUE = 60


async def differences_since(
    world: World, workload: Workload, good: GoodRun | None, images: Mapping[str, str], error: str = ""
) -> list[Difference] | None:
    """None if there is no good revision to compare with. `images` and `error` are those of the run that failed."""
    try:
        pair = (
            await _then_and_now(world, workload, good.revision, good.config_versions)
            if good and good.revision
            else None
        )
    except Unstorable:
        return None
    if pair is None:
        return None
    stored, live = pair
    return list(islice(differences(workload, stored, replace(live, images=images), words_of(error)), MOST_RANKED))


async def _then_and_now(
    world: World, workload: Workload, revision: str, versions: Mapping[str, int]
) -> tuple[Revision, Revision] | None:
    """Without their ConfigMaps, and the requests for them, if those cannot differ."""
    if _config_maps_untouched(world, workload, versions):
        record = await world.store.get(workload.namespace, revision)
        if record and (template := Template.from_json(record["template"])).config_maps == workload.template.config_maps:
            return Revision(template, {}, record["images"]), Revision(workload.template, {})
    stored, live = await asyncio.gather(
        world.revisions.load(workload.namespace, revision), world.revisions.live(workload.namespace, workload.template)
    )
    return (stored, live) if stored else None


def _config_maps_untouched(world: World, workload: Workload, versions: Mapping[str, int]) -> bool:
    """By version, not by time: removing a key moves none of the times in an object's metadata."""
    seen = (world.config_maps.get(workload.namespace, name) for name in workload.template.config_maps)
    return all(each and each.version == versions.get(each.name) for each in seen)


def own_suspect(world: World, case: Case, difference: Difference) -> Suspect:
    """Only the failing workload's changes show values: its Secrets are the ones that are known, to scrub them."""
    return Suspect(
        difference.id,
        difference.kind,
        difference.summary + _values(difference, case),
        time_of(world, case.workload, difference, case.ledger.last_good),
        words_of(difference.name) | (frozenset() if difference.moved_tag else edited_words(difference.undo)),
        likelihood(difference, case.status.failure_class),
        case.workload.commit and case.scrubber.text(case.workload.commit),
    )


def named_suspect(world: World, workload: Workload, difference: Difference, good: GoodRun | None) -> Suspect:
    time, weight = time_of(world, workload, difference, good), likelihood(difference, None)
    return Suspect(difference.id, difference.kind, difference.summary, time, words_of(difference.name), weight)


def time_of(world: World, workload: Workload, difference: Difference, good: GoodRun | None) -> datetime | None:
    """When the object that holds it was last edited. Nothing records when a tag moved or an object was deleted."""
    if difference.moved_tag:
        return None
    edit = difference.undo[0]
    holder = world.config_maps.get(workload.namespace, edit.name) if edit.kind == CONFIG_MAPS.kind else workload
    return holder.edited_at if holder and (good is None or holder.edited_at >= good.started_at) else None


def _values(difference: Difference, case: Case) -> str:
    if difference.moved_tag:
        return f" ({image_digest(case.images.get(difference.place.removeprefix('container '), ''))[:12]})"
    edit = difference.undo[0]
    good, live = (_short(value, edit.path, case) for value in (edit.after, edit.before))
    return f" from {good} to {live}" if good and live and good != live else ""


def _short(value: Any, path: list[str], case: Case) -> str | None:
    if isinstance(value, dict) and path[-2:-1] == ["env"]:
        value, path = value.get("value"), [*path, "value"]
    if not isinstance(value, str | int) or "\n" in str(value) or len(str(value)) > 4 * _LONGEST_VALUE:
        return None
    return f'"{shorten(str(scrub_value(value, path, case.scrubber)), _LONGEST_VALUE)}"'


def plain_suspect(kind: ChangeKind, summary: str, time: datetime | None, name: str = "", **more: Any) -> Suspect:
    return Suspect(names.digest(summary, time)[:10], kind, summary, time, words_of(name), **more)


def recent_edits(world: World, workload: Workload) -> Iterator[Suspect]:
    """With no revision to compare, the times of the last edits are all there is to go by."""
    unknown = "there is no good revision to compare it with"
    if workload.edited_at > workload.created_at:
        yield plain_suspect("Template", f"{workload.kind}: was edited; {unknown}", workload.edited_at, likelihood=0.7)
    for name in workload.template.config_maps:
        seen = world.config_maps.get(workload.namespace, name)
        # A bare Job is new with each run, so what it reads was always edited before it.
        if seen and (seen.edited_at > workload.created_at or not workload.adapter.editable):
            summary = f"ConfigMap {name}: was written; {unknown}"
            yield plain_suspect("ConfigMap", summary, seen.edited_at, name, likelihood=0.6)


def renewed_secrets(before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Names and summaries."""
    for name, version in before.items():
        if name in now and now[name] != version:
            yield name, f"Secret {name}: has a new version"


def deployments(world: World, workload: Workload, good: GoodRun | None) -> Iterator[Suspect]:
    if good and workload.commit and workload.commit != good.commit:
        yield plain_suspect("Commit", "commit: another one was deployed", workload.edited_at, commit=workload.commit)
    config_maps = (world.config_maps.get(workload.namespace, name) for name in workload.template.config_maps)
    owners = [each.gitops for each in (workload, *config_maps) if each and each.gitops]
    syncs = sorted((owner.synced_at, f"{owner.tool} {owner.application}") for owner in owners if owner.synced_at)
    for application, time in {application: time for time, application in syncs}.items():
        if time > (good.started_at if good else workload.created_at):
            yield plain_suspect("Sync", f"{application}: synced", time, commit=workload.commit)


def history(ledger: Ledger) -> Iterator[Suspect]:
    for change in ledger.changes:
        if change.kind in KIND_WEIGHTS:
            name = " ".join(change.summary.partition(": ")[2].split()[1:2])  # "container main: variable PORT changed"
            yield plain_suspect(change.kind, change.summary, change.time, name, commit=change.commit)
