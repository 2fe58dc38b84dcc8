"""Keeping the last good revision and profile of each workload."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from understudy.api.terms import IncidentType
from understudy.detect import data
from understudy.detect.data import Delivery
from understudy.detect.empty_output import mostly_null
from understudy.detect.signals import Facts, Occurrence, advanced, beyond
from understudy.detect.unavailable import STEADY
from understudy.diagnose.changes import survived_changes
from understudy.diagnose.examination import read_output
from understudy.diagnose.inquiry import Inquiry
from understudy.evidence.profile import Profile
from understudy.kube.resources import Key
from understudy.kube.store import Unstorable, note_name
from understudy.workloads import revisions
from understudy.workloads.ledger import GoodRun
from understudy.workloads.metadata import read_seen
from understudy.workloads.revisions import Revision, config_content
from understudy.workloads.runs import Outcome, Run
from understudy.workloads.template import Template
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

_CHANGES_KEPT = 10
_CHANGES_MATTER_FOR = timedelta(days=14)


@dataclass(frozen=True)
class _Start:
    """What a run, or a service's pod, started with."""

    revision: Revision | None  # None if that can no longer be known
    secrets: dict[str, str]
    commit: str | None
    config_versions: dict[str, int]


class Baselines:
    def __init__(self, world: World) -> None:
        self._world = world
        # A restart loses these. They are then taken late, unless a ConfigMap has changed since.
        self._starts: dict[Key, dict[str, _Start]] = {}

    def forget(self, workload: Key) -> None:
        self._starts.pop(workload, None)

    async def note_starts(self, facts: Facts, inquiry: Inquiry, runs: list[Run]) -> None:
        """`runs` includes the agent's own, which may yet be verified."""
        workload, known = facts.workload, self._starts.get(facts.workload.key, {})
        new = {run.uid for run in unaccounted_successes(facts)}
        wanted = [run for run in runs if run.is_active or run.uid in known or run.uid in new]
        starts = {}
        for run in wanted:
            if run.is_active or beyond([Occurrence(run.ended_at, run.uid)], facts.ledger.accounted):
                starts[run.uid] = known.get(run.uid) or await self._start(
                    workload, inquiry, run.template, run.created_at
                )
        self._keep(workload.key, starts)

    async def read_delivery(self, facts: Facts, inquiry: Inquiry, run: Run, unusual: str | None) -> Delivery | None:
        """None if the run's pods are gone."""
        _, scrubber = await inquiry.secrets()
        reading = await read_output(self._world, run, facts.rules, scrubber)
        if reading is None:
            return None
        if reading.profile and not facts.rules.share_values:
            reading = replace(reading, profile=reading.profile.without_values())
        ledger, previous, before_drift = facts.ledger, None, None
        incidents = self._world.incidents.find(facts.workload.key)
        open_types = {i.spec.type for i in incidents if (i.status.closed_at or run.ended_at) >= run.ended_at}
        if reading.profile and reading.profile.columns:
            previous = await self._profile(facts, ledger.last_profile)
            if IncidentType.SCHEMA_DRIFT in open_types:
                before_drift = await self._profile(facts, ledger.before_drift)
        volume, good = data.measure(facts.workload, ledger, run, reading), ledger.last_good
        baseline = await self._profile(facts, good.profile) if good and mostly_null(reading.profile) else None
        return Delivery(run, reading, volume, previous, before_drift, open_types, baseline, unusual)

    async def account(self, facts: Facts, run: Run, delivery: Delivery | None, sound: bool) -> None:
        """Enter a success in the ledger. It is `sound` if no incident doubts its data."""
        workload, ledger = facts.workload, facts.ledger
        # The first look skips the earlier runs, also those that ended in the same second.
        seen = [run] if ledger.accounted else [each for each in facts.runs if each.outcome is Outcome.SUCCEEDED]
        ledger.accounted = advanced(ledger.accounted, [Occurrence(each.ended_at, each.uid) for each in seen])
        start = self._starts.get(workload.key, {}).get(run.uid)
        if not workload.cron or not start or run.custom:
            return
        profile = ledger.last_good.profile if ledger.last_good else None
        is_empty = delivery is not None and data.proves_nothing(delivery, ledger)
        if delivery and not delivery.reading.problem:
            found = delivery.reading.profile
            profile = await self._world.store.put(workload.history, "profile", found.to_json()) if found else None
            data.remember(ledger, delivery, profile)
        if sound and not is_empty:
            images = {name: image for pod in self._world.pods_of(run) for name, image in pod.images.items()}
            revision = start.revision if await self._held_still(workload, start, run) else None
            good = GoodRun(profile=profile, started_at=run.resumed_at, finished_at=run.ended_at)
            await self._promote(facts, good, replace(start, revision=revision), images)

    async def account_service(self, facts: Facts, inquiry: Inquiry, now: datetime) -> datetime | None:
        """A revision is good once a pod that started with it has stayed ready, even if it has been edited since."""
        workload, ledger = facts.workload, facts.ledger
        unbroken = [pod for pod in facts.replicas if not any(c.restarts for c in pod.containers)]
        ready = {pod.uid: pod for pod in unbroken if pod.ready_since}
        starts = {uid: start for uid, start in self._starts.get(workload.key, {}).items() if uid in ready}
        newest = max(ready.values(), key=lambda pod: pod.created_at, default=None)
        is_new = newest and beyond([Occurrence(newest.created_at, newest.uid)], ledger.accounted)
        if newest and is_new and newest.uid not in starts and workload.rollout and workload.rollout.complete:
            starts[newest.uid] = await self._start(workload, inquiry, workload.template, newest.created_at)
        look_again = None
        for uid, start in list(starts.items()):
            pod = ready[uid]
            steady = (pod.ready_since or now) + STEADY
            if now < steady and ledger.last_good:
                look_again = steady
                continue
            ledger.accounted = advanced(ledger.accounted, [Occurrence(pod.created_at, uid)])
            good = GoodRun(started_at=pod.created_at, finished_at=pod.ready_since or now)
            await self._promote(facts, good, start, pod.images)
            del starts[uid]
        self._keep(workload.key, starts)
        return look_again

    async def prune(self, facts: Facts, revisions_before: list[str]) -> None:
        """Only after the ledger is written: until then it may still name what would go."""
        workload, ledger = facts.workload, facts.ledger
        good = ledger.last_good.profile if ledger.last_good else None
        kept = {good, ledger.last_profile, ledger.before_drift, note_name(workload.owner)}
        await self._world.store.prune(
            workload.history, ["profile", "ledger"] if ledger.read_from else ["profile"], kept
        )
        if set(revisions_before) - set(ledger.revisions):
            await self._world.revisions.prune(workload, ledger.revisions)

    def _keep(self, workload: Key, starts: dict[str, _Start]) -> None:
        if starts:
            self._starts[workload] = starts
        else:
            self.forget(workload)

    async def _start(self, workload: Workload, inquiry: Inquiry, template: Template, at: datetime) -> _Start:
        """By the very manifests that are read: the cache may not have heard of an edit that they have."""
        manifests = await self._world.revisions.fetch_config_maps(workload.namespace, template.config_maps)
        seen = [read_seen(manifest) for manifest in manifests.values()]
        edits = [*(each.edited_at for each in seen), *self._world.config_edited_at(workload.namespace, template)]
        contents = {name: config_content(manifest) for name, manifest in manifests.items()}
        revision = None if any(time > at for time in edits) else Revision(template, contents)
        secrets, _ = await inquiry.secrets()
        return _Start(revision, secrets.versions, workload.commit, {each.name: each.version for each in seen})

    async def _held_still(self, workload: Workload, start: _Start, run: Run) -> bool:
        """A mounted ConfigMap changes under a running pod, which then proves neither version."""
        if not any(
            run.created_at <= time < run.ended_at
            for time in self._world.config_edited_at(workload.namespace, run.template)
        ):
            return True
        return await self._world.revisions.live(workload.namespace, run.template) == start.revision

    async def _promote(self, facts: Facts, good: GoodRun, start: _Start, images: dict[str, str]) -> None:
        workload, ledger, before = facts.workload, facts.ledger, facts.ledger.last_good
        revision = replace(start.revision, images=images) if start.revision else None
        good.secrets, good.commit, good.revision = start.secrets, start.commit, before.revision if before else None
        good.config_versions = start.config_versions if revision else before.config_versions if before else {}
        try:
            good.revision = await self._world.revisions.save(workload, revision) if revision else good.revision
        except Unstorable:
            revision = good.revision = None
        if before:
            moved = revision is not None and good.revision != before.revision
            old = await self._world.revisions.load(workload.namespace, before.revision) if moved else None
            changes = [*survived_changes(workload, old, revision if moved else None, before, good), *ledger.changes]
            ledger.changes = [c for c in changes if good.finished_at - c.time < _CHANGES_MATTER_FOR][:_CHANGES_KEPT]
        if good.revision:
            ledger.revisions = list(dict.fromkeys([good.revision, *ledger.revisions]))[: revisions.KEPT]
        ledger.last_good = good

    async def _profile(self, facts: Facts, name: str | None) -> Profile | None:
        stored = await self._world.store.get(facts.workload.namespace, name) if name else None
        return Profile.model_validate(stored) if stored else None


def unaccounted_successes(facts: Facts) -> list[Run]:
    """Oldest first. Of a workload that is new to us, only the latest."""
    accounted = facts.ledger.accounted
    runs = [run for run in facts.runs if run.outcome is Outcome.SUCCEEDED]
    return [run for run in (runs if accounted else runs[-1:]) if beyond([Occurrence(run.ended_at, run.uid)], accounted)]
