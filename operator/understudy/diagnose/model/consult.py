"""Asking the model about one case, within a budget. Whatever the model does, this ends in an answer."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from understudy.api.settings import ModelEndpoint
from understudy.api.terms import FailureClass
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.case import Case
from understudy.diagnose.model.dossier import Dossier
from understudy.diagnose.model.guards import FOR_PEOPLE, Judgement, judge
from understudy.diagnose.model.health import record_contact
from understudy.diagnose.workbench import Workbench
from understudy.workloads.world import World

if TYPE_CHECKING:
    from understudy.diagnose.model.conversation import Conversation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Consultation:
    summary: str
    failure_class: FailureClass | None  # the model's opinion, given only where no rule was sure
    candidates: list[Candidate]
    calls: int
    problem: str | None  # why there is no proposal, as a clause: "the model was too slow"


async def consult(
    world: World, case: Case, feedback: Sequence[tuple[Candidate, str]], calls_left: int, seconds_left: float
) -> Consultation:
    """`feedback` holds earlier candidates, and why the rehearsal of each failed."""
    endpoint = world.settings.model
    if endpoint is None:
        return _without_proposal("no model is set")
    if excuse := _why_not(case, calls_left, seconds_left):
        return _without_proposal(excuse)
    conversation = None
    try:
        conversation = await asyncio.to_thread(_connect, endpoint, calls_left)
        async with asyncio.timeout(seconds_left):
            bench = await (await Workbench.gather(world, case)).with_allowance(world)
            dossier, tried = Dossier(world, bench), {candidate.digest for candidate, _ in feedback}
            opening = await dossier.opening(feedback)
            judgement = await conversation.hold(opening, dossier.tools, partial(judge, bench, tried=tried))
    except ImportError:
        return _without_proposal("the model's libraries are not installed; they are the extra `model`")
    except Exception as error:
        return _without_proposal(_explain(error, conversation), conversation.calls if conversation else 0)
    finally:
        if conversation:
            await conversation.close()
    record_contact(None)
    return Consultation(_summary(judgement), judgement.failure_class, judgement.candidates, conversation.calls, None)


def _why_not(case: Case, calls_left: int, seconds_left: float) -> str | None:
    if case.status.failure_class in FOR_PEOPLE:
        return f"a {case.status.failure_class} fault is not for the model to judge"
    if not case.secrets.readable:
        return "the workload's Secrets may not be read, so its log cannot be made safe for a model"
    if calls_left <= 0:
        return "the model used up its budget of calls"
    return "the attempt used up its time" if seconds_left <= 0 else None


def _connect(endpoint: ModelEndpoint, most_calls: int) -> "Conversation":
    from understudy.diagnose.model.conversation import Conversation

    return Conversation(endpoint, most_calls)


def _explain(error: Exception, conversation: "Conversation | None") -> str:
    problem = conversation and conversation.calls and conversation.problem_of(error)
    if problem:
        record_contact(problem)
        return problem
    if isinstance(error, TimeoutError):
        return "the model was too slow"
    # Only the type: the text of an error can hold what the model was sent, or its key.
    log.warning("Consulting the model failed with %s", type(error).__name__)
    return f"the model could not be consulted ({type(error).__name__})"


def _summary(judgement: Judgement) -> str:
    refused = f" Refused: {'; '.join(judgement.refusals)}." if judgement.refusals else ""
    return (judgement.summary + refused).strip()


def _without_proposal(problem: str, calls: int = 0) -> Consultation:
    return Consultation("", None, [], calls, problem)
