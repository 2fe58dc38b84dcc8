"""Setting the agent to work on an incident. `readiness` decides its move; this carries it out, in the agent's turn."""

from datetime import datetime

from understudy.api.incident import Incident, IncidentStatus
from understudy.api.terms import IncidentType
from understudy.detect.detectors import FAILURES
from understudy.incidents import lifecycle
from understudy.incidents.board import Board
from understudy.incidents.card import Card
from understudy.incidents.circumstances import Circumstances
from understudy.incidents.survey import Survey
from understudy.incidents.turns import Turns
from understudy.operations.admission import Admission
from understudy.policy import windows
from understudy.recovery import readiness
from understudy.recovery.agent import Agent
from understudy.recovery.attempt import Attempt
from understudy.recovery.readiness import Hold, Move, Surroundings
from understudy.workloads.world import World


class Dispatch:
    def __init__(self, world: World, admission: Admission, board: Board, agent: Agent) -> None:
        self.agent = agent
        self.turns = Turns(world.settings.max_recoveries, world.queue.add)
        self._world = world
        self._admission = admission
        self._board = board

    async def drive(
        self, incident: Incident, status: IncidentStatus, around: Circumstances, survey: Survey, card: Card
    ) -> tuple[Hold | None, datetime | None]:
        """Returns what holds the agent back, and when to look again."""
        now, look_again = around.now, None
        self.agent.watch_revert(incident, status, now)
        if readiness.may_recover(around.type, around.rules):
            look_again = await self.agent.watch_secrets(status, survey.inquiry, now)
        if _fails_differently(incident.status, status) and incident.status.signature != status.signature:
            status.cooldown_until = None  # it was for another failure
        move, hold = readiness.decide(status, surroundings(incident, status, around, self._gate_problem()))
        if readiness.needs_turn(move, status, now) and not self.turns.take(card):
            return readiness.QUEUED, look_again

        if move is Move.PUT_BACK:
            why = hold.message if hold else "the workload now fails in another way"
            if not await self.agent.withdraw_all(incident, why):  # too late: its change has begun
                move, hold = Move.STEP, None
            elif status.evidence or (status.recovery and status.recovery.operation):  # else nothing of it was seen
                status.record(now, "SetAside", f"The attempt is dropped, and will begin anew: {why}.")
        match move:
            case Move.STAND_DOWN:
                readiness.stand_down(around.type, status, now)
            case Move.BEGIN:
                await self.agent.withdraw_all(incident, "a new attempt has begun")
                readiness.begin(status, now)
                lifecycle.take_up(status, now)
            case Move.PUT_BACK:
                readiness.put_back(status)
            case Move.STEP if status.recovery:
                attempt = Attempt(
                    world=self._world,
                    incident=incident,
                    status=status,
                    recovery=status.recovery,
                    facts=survey.facts,
                    inquiry=survey.inquiry,
                    failure=around.signal.failure if around.signal else None,
                    now=now,
                    is_canary=self._board.is_canary(card.ref),
                    claim_model=lambda: self._board.claim_model(card.ref),
                )
                look_again = await self.agent.step(attempt)

        if readiness.uses_turn(status):
            self.turns.keep(card.ref)
        else:
            self.turns.leave(card.ref)
        return hold, (hold and hold.until) or look_again

    def _gate_problem(self) -> str | None:
        if not self._world.settings.operations_enabled:
            return "the kill switch is on (operations.enabled=false)"
        return None if self._admission.in_force else "the admission policies are not in force"


def surroundings(
    incident: Incident, status: IncidentStatus, around: Circumstances, gate_problem: str | None
) -> Surroundings:
    workload, window = around.workload, windows.freezing(around.windows, around.now)
    return Surroundings(
        type=around.type,
        rules=around.rules,
        now=around.now,
        window=window.name if window else None,
        cooldown_until=status.cooldown_until,
        suspended=bool(workload and workload.suspended and not workload.rollout),
        busy_with=_busy_with(incident, around),
        gate_problem=gate_problem,
        fails_differently=_fails_differently(incident.status, status),
    )


def _fails_differently(before: IncidentStatus, after: IncidentStatus) -> bool:
    """A signature may vary from run to run, so a new one counts only together with a further edit."""
    known = {(change.id, change.time) for change in before.changes}
    edited = any((change.id, change.time) not in known for change in after.changes)
    return before.failure_class is not after.failure_class or (edited and before.signature != after.signature)


def _busy_with(incident: Incident, around: Circumstances) -> str | None:
    """One recovery of a workload at a time, and no re-run beside a run that is stuck."""
    is_mine = readiness.is_under_way(incident.status)
    if around.change_in_flight and not is_mine:
        return "an earlier change to be settled"
    is_stuck = around.type in FAILURES and around.signal_of(IncidentType.RUN_STUCK) is not None
    for other in around.siblings:
        blocks = is_stuck and other.spec.type == IncidentType.RUN_STUCK and other.is_open
        if blocks or (readiness.is_under_way(other.status) and not is_mine):
            return other.name
    return None
