"""One pass over one incident. It drafts the next status, in the order of `Tender.tend`, and writes it once."""

from datetime import datetime

from understudy.api import names
from understudy.api.incident import Incident, IncidentStatus
from understudy.api.terms import IncidentRequest, IncidentType, State
from understudy.incidents import aging, grouping, lifecycle, next_step, notices, opening, requests
from understudy.incidents.board import Board
from understudy.incidents.card import Card, Ref
from understudy.incidents.circumstances import Circumstances, gather, is_about
from understudy.incidents.dispatch import Dispatch
from understudy.incidents.relapses import Relapses
from understudy.incidents.survey import Survey
from understudy.kube.queue import earliest
from understudy.kube.resources import WINDOWS
from understudy.kube.status import requests_on
from understudy.notify.courier import Courier
from understudy.operations.admission import Admission
from understudy.policy import windows
from understudy.recovery import readiness
from understudy.workloads.ledger import write_ledger
from understudy.workloads.world import World, subject_of


class Tender:
    def __init__(self, world: World, admission: Admission, courier: Courier, board: Board, dispatch: Dispatch) -> None:
        self._world = world
        self._admission = admission
        self._courier = courier
        self._board = board
        self._dispatch = dispatch
        self.relapses = Relapses(world)

    async def tend(self, incident: Incident, survey: Survey | None) -> datetime | None:
        """Returns when to look again."""
        incident = await self._world.incident_writer.tidy(incident)
        status = incident.status
        survey = survey if survey and is_about(incident, survey.facts.workload) else None
        deployed = await self.relapses.find(incident, survey.facts) if survey and survey.records else None
        if not (deployed or lifecycle.is_live(status) or status.outbox or requests_on(incident, IncidentRequest)):
            return await self._expire(incident)
        around = gather(self._world, incident, survey, len(self._dispatch.agent.pending_operations(incident)))
        status = status.model_copy(deep=True)
        status.outbox = self._courier.undelivered(status.outbox)
        if status.recovery and not status.recovery.phase.is_under_way:  # the first release kept it in the ledger
            status.cooldown_until = status.cooldown_until or around.ledger.cooldown_until
        if deployed:
            self.relapses.follow(status, around, deployed)

        # What happened? People come first, so that their decision wins over a run that ended meanwhile.
        if status.state:
            await self._answer_requests(incident, status, around)
        await self._count_failures(status, around, survey)
        if not status.state:
            opening.open_incident(self._world, incident, status, around)
            await opening.vet_drill(self._admission, incident, status, around, survey)
        lifecycle.settle(status, around)
        ages_at = aging.age(status, around)

        # Does another incident explain it? If not, the agent may take a step, which may end it or change its class.
        hold, agent_at = None, None
        if (card := self._group(incident, status, around)) and survey:
            hold, agent_at = await self._dispatch.drive(incident, status, around, survey, card)
            lifecycle.settle(status, around)
            card = self._group(incident, status, around)

        # Who is told, and what should they do?
        speaks_at = notices.announce(incident, status, around, card, self._board.voices, hold) if card else None
        notices.tell_changes(incident, status, self._courier.fallback_receivers(), around.now)
        next_step.describe(incident, status, around, hold)

        await self._write(incident, status, survey)
        window_at = windows.first_change(around.windows, around.now)
        return earliest(ages_at, agent_at, speaks_at, window_at, aging.deletion_time(status))

    def take_over(self) -> None:
        """Rebuild from the stored statuses what the last leader held in memory."""
        statuses = {
            grouping.card_of(incident, incident.status, gather(self._world, incident, None)): incident.status
            for incident in self._world.incidents
            if lifecycle.is_open(incident.status)
        }
        self._board.restore((card, grouping.stored_root(status, card)) for card, status in statuses.items())
        for card, status in statuses.items():
            self._board.voices.tell(card.ref, card.audience if status.announced else ())
            if status.recovery and status.recovery.consulted:
                self._board.claim_model(card.ref)
            if readiness.uses_turn(status):
                self._dispatch.turns.keep(card.ref)

    def forget(self, incident: Incident) -> None:
        self._board.remove(Ref.of(incident))
        self._dispatch.turns.leave(Ref.of(incident))

    async def _answer_requests(self, incident: Incident, status: IncidentStatus, around: Circumstances) -> None:
        annotations = incident.metadata.annotations
        for verb, user in requests_on(incident, IncidentRequest).items():
            keys = (names.request_key(verb), requests.COMPANIONS.get(verb, ""))
            status.answered |= {key: annotations[key] for key in keys if key in annotations}
            if not await self._admission.vouches_for(incident, verb):
                why = f"A request to {verb} is void: the admission policies could not vouch for its author."
                status.record(around.now, "Voided", why)
                continue
            was_open = lifecycle.is_open(status)
            requests.answer(requests.Request(verb, user, incident, status, around))
            if was_open and status.state is State.EXPECTED:
                await self._save_known_issue(incident, status, around)

    async def _save_known_issue(self, incident: Incident, status: IncidentStatus, around: Circumstances) -> None:
        spec = {"names": [subject_of(incident).name], "signature": status.signature, "suppress": True}
        manifest = WINDOWS.manifest({"namespace": incident.namespace, "name": status.window}, spec=spec)
        around.windows.append(await self._world.window_writer.create(manifest))

    async def _count_failures(self, status: IncidentStatus, around: Circumstances, survey: Survey | None) -> None:
        if not (around.signal and survey and survey.policy and survey.records):
            return
        if lifecycle.uncounted(status, around):
            await survey.inquiry.diagnose(status, around.signal)
            lifecycle.count(status, around, survey.policy.since)
        elif _is_stuck_on_something_else(status, around):
            await survey.inquiry.diagnose(status, around.signal)
            status.summary = around.signal.summary
            status.record(around.now, "Rediagnosed", lifecycle.headline(status))
            readiness.put_back(status)

    def _group(self, incident: Incident, status: IncidentStatus, around: Circumstances) -> Card | None:
        """Bring the board up to date with the draft, and the draft with the board. None once it has ended."""
        if not lifecycle.is_open(status):
            self.forget(incident)
            return None
        status.receivers, status.runbook = self._courier.receivers_for(around.rules.notify), around.rules.notify.runbook
        card = grouping.card_of(incident, status, around)
        grouping.fold(status, card, self._board, around.now)
        return card

    async def _write(self, incident: Incident, status: IncidentStatus, survey: Survey | None) -> None:
        """The ledger first: once an incident has ended, anybody may delete it."""
        if survey:
            if not lifecycle.is_live(status):
                lifecycle.remember(survey.facts.ledger, incident, status.watermark)
            await write_ledger(self._world.store, survey.facts.workload, survey.facts.ledger)
        self._courier.send(await self._world.incident_writer.write(incident, status))

    async def _expire(self, incident: Incident) -> datetime | None:
        self.forget(incident)
        due = aging.deletion_time(incident.status)
        if due and due <= self._world.now():
            await self._world.incident_writer.delete(incident)
            return None
        return due


def _is_stuck_on_something_else(status: IncidentStatus, around: Circumstances) -> bool:
    """A pod may only say why it cannot start after its run has been found stuck."""
    failure, recovery = around.signal.failure if around.signal else None, status.recovery
    if around.type != IncidentType.RUN_STUCK or not (failure and failure.run and failure.reason and status.run):
        return False
    is_news = status.run.uid == failure.run.uid and status.run.reason != failure.reason
    return is_news and lifecycle.is_open(status) and not (recovery and recovery.chosen is not None)
