"""What changed: in the workload, in what it depends on, and in the policies over it, likeliest cause first."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from understudy.api import names
from understudy.api.incident import Change
from understudy.api.policy import RecoveryPolicy
from understudy.diagnose import suspects
from understudy.diagnose.case import Case
from understudy.diagnose.differences import MOST_RANKED, Difference, differences
from understudy.diagnose.mentions import ErrorWords
from understudy.diagnose.scoring import Failure, Suspect, score
from understudy.diagnose.scrub import Scrubber
from understudy.kube.resources import POLICIES, Key
from understudy.kube.shared_facts import SharedFacts
from understudy.kube.store import Unstorable
from understudy.workloads.ledger import GoodRun, PastChange, read_ledger
from understudy.workloads.metadata import edited_at
from understudy.workloads.revisions import Revision
from understudy.workloads.secrets import read_secrets
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

HOPS = 6
HORIZON = timedelta(days=14)
MOST_ANCESTORS = 25  # the nearest
MOST_CHANGES = 20
MOST_SURVIVED = 10  # for one good run: the ledger must stay small

_shared = SharedFacts(seconds=10)


class _Lead(NamedTuple):
    suspect: Suspect
    workload: Key
    hops: int = 0
    survived: bool = False  # the failing workload has had a good run since


async def what_changed(world: World, case: Case) -> list[Change]:
    here, now = case.workload.key, world.now()
    leads = [
        *(_Lead(suspect, here) for suspect in await _own(world, case)),
        *(_Lead(suspect, here, survived=True) for suspect in _recent(suspects.history(case.ledger), now)),
        *(_Lead(suspect, here) for suspect in _recent(await _policies(world, case), now)),
        *await _upstream(world, case),
    ]
    if not leads:
        return []
    failure = _failure(world, case)
    changes = (score(each.suspect, failure, str(each.workload), each.hops, each.survived) for each in leads)
    return [_scrubbed(change, case.scrubber) for change in nlargest(MOST_CHANGES, changes, key=_rank)]


def by_suspicion(world: World, case: Case, found: list[Difference]) -> list[Difference]:
    """The workload's own differences, in the order that `what_changed` gives them."""
    failure = _failure(world, case)

    def rank(difference: Difference) -> tuple[float, float]:
        return _rank(score(suspects.own_suspect(world, case, difference), failure, "", 0, survived=False))

    return [*sorted(found[:MOST_RANKED], key=rank, reverse=True), *found[MOST_RANKED:]]


def survived_changes(
    workload: Workload, old: Revision | None, new: Revision | None, before: GoodRun, after: GoodRun
) -> list[PastChange]:
    """What differs between two good runs, by name only. It dates from the second, where it first had an effect."""
    edits = islice(differences(workload, old, new), MOST_SURVIVED) if old and new else ()
    found: list[tuple[str, str]] = [(each.kind, each.summary) for each in edits]
    found += (("Secret", summary) for _, summary in suspects.renewed_secrets(before.secrets, after.secrets))
    if after.commit and after.commit != before.commit:
        found.insert(0, ("Commit", "commit: another one was deployed"))
    commit = after.commit and Scrubber().text(after.commit)[:64]
    return [
        PastChange(time=after.started_at, kind=kind, summary=summary[:200], commit=commit)
        for kind, summary in found[:MOST_SURVIVED]
    ]


def _rank(change: Change) -> tuple[float, float]:
    return change.score, change.time.timestamp() if change.time else 0


def _failure(world: World, case: Case) -> Failure:
    return Failure(world.now(), case.status.failure_class, ErrorWords.of(case))


def _recent(found: Iterable[Suspect], now: datetime) -> list[Suspect]:
    return [suspect for suspect in found if suspect.time is None or now - suspect.time <= HORIZON]


def _scrubbed(change: Change, scrubber: Scrubber) -> Change:
    """A commit and an application's name come from annotations, which can hold anything."""
    change.commit = change.commit and scrubber.text(change.commit)
    change.summary = scrubber.text(change.summary) if change.kind == "Sync" else change.summary
    return change


async def _own(world: World, case: Case) -> list[Suspect]:
    """An edit counts however old it is: the first run since then is the one that failed."""
    workload, good = case.workload, case.ledger.last_good
    as_run = replace(workload, template=case.failed_template or workload.template)
    found = await suspects.differences_since(world, as_run, good, case.images, case.status.error or "")
    own = [suspects.own_suspect(world, case, difference) for difference in found or ()]
    if found is None:
        edits = _recent(suspects.recent_edits(world, workload), world.now())
        own += (edit for edit in edits if not good or not edit.time or edit.time > good.started_at)
    if good and case.secrets.readable:
        now = case.secrets.versions
        own += _secret_suspects(good, now)
        deleted = (name for name in workload.template.secrets if name in good.secrets and name not in now)
        own += (suspects.plain_suspect("Secret", f"Secret {name}: was deleted", None, name) for name in deleted)
    return [*own, *_recent(suspects.deployments(world, workload, good), world.now())]


def _secret_suspects(good: GoodRun, versions: dict[str, str]) -> list[Suspect]:
    renewed = suspects.renewed_secrets(good.secrets, versions)
    return [suspects.plain_suspect("Secret", summary, None, name) for name, summary in renewed]


async def _upstream(world: World, case: Case) -> list[_Lead]:
    good, now = case.ledger.last_good, world.now()
    hops = world.lineage.upstream(case.workload.key, HOPS, inferred=True)
    ancestors = list(islice(filter(None, map(world.workloads.get, hops)), MOST_ANCESTORS))
    inherited = await asyncio.gather(*(_inherited(world, case, ancestor) for ancestor in ancestors))
    return [
        _Lead(suspect, ancestor.key, hops[ancestor.key], bool(good and suspect.time and suspect.time < good.started_at))
        for ancestor, found in zip(ancestors, inherited, strict=True)
        for suspect in _recent(found, now)
    ]


async def _inherited(world: World, case: Case, ancestor: Workload) -> list[Suspect]:
    try:
        ledger = read_ledger(world.store, ancestor)
    except Unstorable:  # its own incidents say so
        return []
    good = ledger.last_good
    config_maps = [world.config_maps.get(ancestor.namespace, name) for name in ancestor.template.config_maps]
    state = (
        ancestor.uid,
        ancestor.generation,
        good and good.revision,
        *(each and each.version for each in config_maps),
    )
    untried = await _shared.get(state, partial(_untried, world, ancestor, good))
    found = [*untried, *suspects.deployments(world, ancestor, good), *suspects.history(ledger)]
    if ancestor.namespace != case.workload.namespace:
        found = list({(blind := _without_content(suspect)).id: blind for suspect in found}.values())
    return [replace(suspect, id=names.digest(ancestor.uid, suspect.id)[:10]) for suspect in found]


async def _untried(world: World, ancestor: Workload, good: GoodRun | None) -> list[Suspect]:
    found = await suspects.differences_since(world, ancestor, good, {})
    untried = [suspects.named_suspect(world, ancestor, each, good) for each in (found or [])[:MOST_CHANGES]]
    if found is None:
        untried += suspects.recent_edits(world, ancestor)
    if good and good.secrets:
        untried += _secret_suspects(good, (await read_secrets(world.client, ancestor.namespace, good.secrets)).versions)
    return untried


def _without_content(suspect: Suspect) -> Suspect:
    """Whoever reads the incident may have no right in that namespace: not even a key's name is told."""
    place = suspect.summary.partition(": ")[0].removesuffix(" was removed").removesuffix(" was added")
    told = place if suspect.kind in ("ConfigMap", "Secret") else suspect.kind.lower()
    return suspects.plain_suspect(suspect.kind, f"{told} changed", suspect.time)


async def _policies(world: World, case: Case) -> list[Suspect]:
    effective, good = world.policies.effective(case.workload, any_kind=True), case.ledger.last_good
    found = []
    for policy in effective.layers if effective and good else ():
        generation = policy.metadata.generation
        time, verb = policy.metadata.creation_timestamp, "was created"
        if generation > 1:
            time, verb = await _shared.get((policy.uid, generation), partial(_edited_at, world, policy)), "was edited"
        if good and time > good.started_at:
            summary = f"RecoveryPolicy {policy.namespace}/{policy.name}: {verb}"
            found.append(suspects.plain_suspect("Policy", summary, time))
    return found


async def _edited_at(world: World, policy: RecoveryPolicy) -> datetime:
    manifest = await world.client.get(POLICIES, policy.namespace, policy.name)
    return edited_at(manifest["metadata"]) if manifest else policy.metadata.creation_timestamp
