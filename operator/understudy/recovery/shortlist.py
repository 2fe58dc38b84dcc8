"""Which candidates an attempt may try, and where they go next: to the rehearsal, or straight to the gate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from understudy.api.evidence import Trial
from understudy.api.terms import IncidentType, OperationType, Permission, RecoveryPhase
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.classify import Classification
from understudy.diagnose.remedy.rollback import one_more
from understudy.diagnose.workbench import Workbench
from understudy.operations.inputs import inputs_digest
from understudy.recovery.attempt import Attempt


def allowed(attempt: Attempt, candidates: Iterable[Candidate]) -> list[Candidate]:
    run, is_stuck = attempt.status.run, attempt.incident.spec.type == IncidentType.RUN_STUCK
    if run and (run.work_done or (is_stuck and run.started)):
        return []  # every fix ends in a run, which would repeat work that is done or still going
    pointless = OperationType.RERUN if is_stuck else None  # the stuck run may yet start
    if attempt.workload.launcher and not attempt.was_asked_for:
        pointless = OperationType.RERUN  # its launcher does that
    found = [each for each in candidates if each.action is not pointless and not is_denied(attempt, each)]
    return found[: attempt.rules.limits.max_candidates]


def is_denied(attempt: Attempt, candidate: Candidate) -> bool:
    return attempt.rules.actions.permission(candidate.action) is Permission.DENY


async def take_up(attempt: Attempt, fresh: Sequence[Candidate], tried: Sequence[Candidate] = ()) -> None:
    """`tried` have failed their rehearsal, and keep their places. A drill has neither, and runs only the control."""
    await attempt.keep_candidates([*tried, *fresh])
    attempt.recovery.advice = None
    is_rerun = bool(fresh) and not fresh[0].edits
    if is_rerun or not tried:
        attempt.status.evidence = None
        attempt.recovery.inputs = (
            None if is_rerun or not fresh else await inputs_digest(attempt.world, attempt.workload, attempt.rules)
        )
    if is_rerun:
        attempt.move(RecoveryPhase.DIAGNOSING, "Planned", "A plain re-run needs no rehearsal.")
        attempt.choose(len(tried), fresh[0])
    elif fresh and attempt.rules.verify.mode == "Real":
        attempt.move(RecoveryPhase.DIAGNOSING, "Planned", "verify.mode is Real, so only the real run checks the fix.")
        attempt.evidence.summary = "not rehearsed: verify.mode is Real"
        attempt.choose(len(tried), fresh[0])
    else:
        evidence = attempt.evidence
        evidence.verdict, evidence.control = None, evidence.control or Trial(summary="the unchanged workload")
        evidence.candidates += [Trial(action=candidate.action, summary=candidate.summary) for candidate in fresh]
        attempt.move(RecoveryPhase.REHEARSING, "Preparing", "The rehearsal is being set up.")


async def build_on(attempt: Attempt, index: int, failure: Classification) -> None:
    """A rollback that fails in a new way may be half of the fix. Its sequel goes before the whole revision."""
    *smaller, whole = candidates = await attempt.candidates()
    trials = attempt.evidence.candidates
    has_room = trials[-1].result == "Waiting" and len(trials) < 2 * attempt.rules.limits.max_candidates
    if failure.signature == attempt.status.signature or not has_room or not candidates[index].undoes:
        return
    status = attempt.status.model_copy(update={"error": failure.error, "excerpt": failure.excerpt})
    bench = await Workbench.gather(attempt.world, replace(await attempt.case(), status=status))
    sequel = one_more(attempt.world, bench, candidates[index])
    if sequel and set(sequel.undoes) < set(whole.undoes) and all({*c.undoes} != {*sequel.undoes} for c in smaller):
        await attempt.keep_candidates([*smaller, sequel, whole])
        trials.insert(-1, Trial(action=sequel.action, summary=sequel.summary))
