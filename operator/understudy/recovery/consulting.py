"""Asking the model for candidates. It works aside, and wakes the workload when it is done."""

import asyncio
import time
from dataclasses import dataclass, replace

from understudy.api.incident import Incident
from understudy.api.terms import FailureClass, RecoveryPhase
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.case import Case
from understudy.diagnose.examination import examine
from understudy.diagnose.model.consult import Consultation, consult
from understudy.diagnose.remedy.offer import Remedies
from understudy.recovery import shortlist
from understudy.recovery.attempt import Attempt
from understudy.workloads.world import subject_of

_ASKING = "AskingModel"
_MAY_NAME = (FailureClass.CODE, FailureClass.CONFIGURATION)  # the classes that it may give to an Unknown failure


def is_asking(incident: Incident) -> bool:
    recovery = incident.status.recovery
    return incident.is_open and recovery is not None and recovery.reason == _ASKING


def ask(attempt: Attempt, case: Case, found: Remedies) -> bool:
    """Write down that the model is to be asked, if it may be."""
    recovery = attempt.recovery
    if not (attempt.world.settings.model and found.ask_model and case.secrets.readable):
        return False
    if recovery.model_calls >= attempt.rules.limits.max_model_calls:
        attempt.record("ModelSkipped", "Its budget of calls is spent.")
        return False
    if recovery.cue != "Retry" and (first := attempt.claim_model()):
        attempt.record("ModelSkipped", f"It was asked about the same failure for {first}.")
        return False
    recovery.consulted += 1
    recovery.advice = found.advice  # should the model have nothing better
    attempt.move(RecoveryPhase.DIAGNOSING, _ASKING, "The model is looking for a fix.")
    return True


@dataclass(frozen=True)
class _Question:
    round: tuple[int, int]  # the attempt, and the how-manieth question in it
    asked_at: float
    answer: asyncio.Task[Consultation]


class Consultant:
    def __init__(self) -> None:
        self._questions: dict[str, _Question] = {}  # by the incident's UID

    async def hear(self, attempt: Attempt) -> None:
        """Put the question unless that is done, and take up the answer once there is one."""
        recovery, uid, tried = attempt.recovery, attempt.incident.uid, await attempt.candidates()
        question = self._questions.get(uid)
        if question is None or question.round != (recovery.attempt, recovery.consulted):
            self.cancel(uid)
            question = self._questions[uid] = await _put(attempt, tried)
        if question.answer.done():
            recovery.work_seconds += time.monotonic() - question.asked_at
            await _take_answer(attempt, question.answer.result(), tried)

    def cancel(self, incident_uid: str) -> None:
        if question := self._questions.pop(incident_uid, None):
            question.answer.cancel()


async def _put(attempt: Attempt, tried: list[Candidate]) -> _Question:
    world, recovery, limits = attempt.world, attempt.recovery, attempt.rules.limits
    trials = attempt.status.evidence.candidates if attempt.status.evidence else []
    feedback = [(candidate, trial.detail or "") for candidate, trial in zip(tried, trials, strict=False)]
    calls = limits.max_model_calls - recovery.model_calls
    seconds = limits.max_runtime.total_seconds() - recovery.work_seconds
    answer = asyncio.create_task(consult(world, await _case_with_log(attempt), feedback, calls, seconds))
    answer.add_done_callback(lambda _: world.queue.add(subject_of(attempt.incident)))
    return _Question((recovery.attempt, recovery.consulted), time.monotonic(), answer)


async def _case_with_log(attempt: Attempt) -> Case:
    """If the log is gone, the excerpt has to do."""
    case = await attempt.case()
    log = (await examine(attempt.world, attempt.failure, case.scrubber)).log if attempt.failure else ""
    return replace(case, log=max(log, case.status.excerpt or "", key=len))


async def _take_answer(attempt: Attempt, answer: Consultation, tried: list[Candidate]) -> None:
    attempt.recovery.model_calls += answer.calls
    attempt.record("ModelFailed" if answer.problem else "ModelAnswered", answer.problem or answer.summary)
    if attempt.status.failure_class is FailureClass.UNKNOWN and answer.failure_class in _MAY_NAME:
        attempt.status.failure_class = answer.failure_class
    known = {candidate.digest for candidate in tried}
    if fresh := shortlist.allowed(attempt, (each for each in answer.candidates if each.digest not in known)):
        await shortlist.take_up(attempt, fresh, tried)
        return
    nothing = "the model gave no usable answer" if answer.problem else "the model proposes none"
    advice = attempt.recovery.advice
    if tried:
        attempt.give_up(RecoveryPhase.FAILED, "NoFixPassed", f"No fix passed its rehearsal, and {nothing}.", advice)
    else:
        attempt.hand_to_person("NoRemedy", f"No rule has a fix, and {nothing}.", advice)
