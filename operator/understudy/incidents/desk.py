"""The reconcile of one workload, which covers its incidents: survey it, open what is missing, tend each, record."""

from dataclasses import replace
from datetime import datetime

from understudy.api.incident import Incident
from understudy.api.policy import WouldOpen
from understudy.api.terms import Mode
from understudy.detect.detectors import ABOUT_OUTPUT, FAILURES
from understudy.diagnose.doctor import Doctor
from understudy.incidents import lifecycle
from understudy.incidents.baselines import Baselines
from understudy.incidents.board import Board
from understudy.incidents.dispatch import Dispatch
from understudy.incidents.intake import Intake
from understudy.incidents.survey import Survey, dismiss_cancelled, policy_for, survey
from understudy.incidents.tending import Tender
from understudy.kube.errors import PartlyFailed, is_passing
from understudy.kube.queue import earliest
from understudy.kube.resources import POLICIES, Key
from understudy.notify.courier import Courier
from understudy.operations.admission import Admission
from understudy.recovery.agent import Agent
from understudy.workloads.ledger import write_ledger
from understudy.workloads.world import World, subject_of


class Desk:
    def __init__(self, world: World, admission: Admission, courier: Courier, doctor: Doctor, agent: Agent) -> None:
        board = Board(world.queue.add)
        self.would_open: dict[Key, list[WouldOpen]] = {}  # in Shadow mode
        self.intake = Intake(world)
        self.dispatch = Dispatch(world, admission, board, agent)
        self._world = world
        self._doctor = doctor
        self._agent = agent
        self._baselines = Baselines(world)
        self._tender = Tender(world, admission, courier, board, self.dispatch)
        self._deleted: dict[Key, list[Incident]] = {}  # until the workload's ledger knows of them

    def take_over(self) -> None:
        self.intake.take_over()
        self._tender.take_over()
        self._world.incidents.listeners.append(self._on_incident)

    async def reconcile(self, key: Key) -> datetime | None:
        world, deleted = self._world, list(self._deleted.get(key, ()))
        namespace = world.policies.namespaces.get("", key.namespace)
        doomed = namespace is not None and namespace.terminating  # nothing can be created there, and all is about to go
        for incident in (*deleted, *(world.incidents.find(key) if doomed else ())):
            self._tender.forget(incident)
            self._tender.relapses.forget(incident)
        found = None if doomed else await self._survey(key)
        if found:
            lifecycle.close_deleted(deleted, found.detections, found.facts.ledger)
        while found and found.is_behind and await self._catch_up(key, found):
            found = await self._survey(key)
        look_again = [await self.intake.admit(key, found)]
        failed: dict[str, Exception] = {}
        look_again += [await self._tend(incident, found, failed) for incident in self._living(key, doomed)]
        if found and not failed:
            found.facts.ledger.cooldown_until = None  # its incident has taken it over
        look_again.append(await self._record(key, found))
        if not doomed and world.store.cache.find(key):
            live = world.workloads.get(key)
            look_again.append(await world.store.expire(key, live.uid if live else None, world.now()))
        if found and (until := found.facts.workload.lingers_until) and until > world.now():
            look_again.append(until)
        self._note_shadow(key, found)
        self._agent.tidy(key, self._living(key, doomed), deleted)
        if meanwhile := self._deleted.pop(key, [])[len(deleted) :]:
            self._deleted[key] = meanwhile
        if failed:
            raise PartlyFailed(failed) from next(iter(failed.values()))
        return earliest(*look_again, *(each.look_again for each in (found.detections.values() if found else ())))

    async def _catch_up(self, key: Key, found: Survey) -> bool:
        """Judge and record one success before anything that came after it. False if it could not be recorded."""
        detections = {kind: each for kind, each in found.detections.items() if kind in ABOUT_OUTPUT}
        only_data, failed = replace(found, detections=detections), dict[str, Exception]()
        await self.intake.admit(key, only_data)
        for incident in self._living(key, doomed=False):
            if incident.spec.type in ABOUT_OUTPUT:
                await self._tend(incident, only_data, failed)
        if failed or key in self.intake.refused:
            return False
        await self._record(key, only_data)
        return True

    async def _survey(self, key: Key) -> Survey | None:
        """None if there is no such workload, or nothing to know about it."""
        world, workload = self._world, self._world.watched(key)
        if workload is None:
            return None
        policy = policy_for(world, workload)
        if (policy is None or policy.rules.mode is Mode.DISABLED) and not world.incidents.find(key):
            return None
        return await survey(world, self._doctor, self._baselines, workload, policy, world.now())

    def _living(self, key: Key, doomed: bool) -> list[Incident]:
        """Failures first: they explain the workload's data incidents, and come before them for a recovery."""
        incidents = [] if doomed else self._world.incidents.find(key)
        return sorted(incidents, key=lambda incident: (incident.spec.type not in FAILURES, incident.version))

    async def _tend(self, incident: Incident, found: Survey | None, failed: dict[str, Exception]) -> datetime | None:
        """A fault goes into `failed`, so that it does not hold up the workload's other incidents."""
        try:
            return await self._tender.tend(incident, found)
        except Exception as error:
            if is_passing(error):
                raise
            failed[incident.uid] = error
            if found and incident.spec.type in ABOUT_OUTPUT:
                found.success = None  # so that the run is looked at again
            return None

    async def _record(self, key: Key, found: Survey | None) -> datetime | None:
        """Last, so that a crash before it has the same run looked at again."""
        if not (found and found.records):
            self._baselines.forget(key)
            return None
        world, facts = self._world, found.facts
        revisions_before, look_again = list(facts.ledger.revisions), None
        dismiss_cancelled(facts)
        facts.ledger.false_success_at = found.false_success_at or facts.ledger.false_success_at
        if found.success and key not in self.intake.refused:
            doubted = any(
                i.spec.type in ABOUT_OUTPUT and lifecycle.is_live(i.status) for i in world.incidents.find(key)
            )
            await self._baselines.account(facts, found.success, found.delivery, sound=not doubted)
        elif facts.workload.rollout and not found.change_in_flight:
            look_again = await self._baselines.account_service(facts, found.inquiry, world.now())
        await write_ledger(world.store, facts.workload, facts.ledger)
        await self._baselines.prune(facts, revisions_before)
        return look_again

    def _note_shadow(self, key: Key, found: Survey | None) -> None:
        wanted = self.intake.wanted(found) if found and found.facts.rules.mode is Mode.SHADOW else []
        would = [WouldOpen(type=signal.type, workload=str(key), detail=signal.summary) for signal, _ in wanted]
        if would != self.would_open.pop(key, []) and found and found.policy:
            for layer in found.policy.layers:
                self._world.queue.add(Key(POLICIES.kind, layer.namespace, layer.name))
        if would:
            self.would_open[key] = would

    def _on_incident(self, old: Incident | None, new: Incident | None) -> None:
        if old and not new:
            self._deleted.setdefault(subject_of(old), []).append(old)
