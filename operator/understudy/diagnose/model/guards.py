"""From the model's proposal to candidates. Its words choose among our own fixes; only a script edit is its own."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from understudy.api.base import shorten
from understudy.api.terms import FailureClass, OperationType, Permission
from understudy.diagnose.candidate import RERUN, Candidate
from understudy.diagnose.case import Case
from understudy.diagnose.diffs import LONGEST_DIFF
from understudy.diagnose.model.proposal import ACTIONS, Fix, Proposal
from understudy.diagnose.model.script import Refusal, find_script
from understudy.diagnose.notes import LONGEST_NOTE
from understudy.diagnose.profiler import Profiler
from understudy.diagnose.remedy.resize import fixed_heap, resizes
from understudy.diagnose.undoing import undo_all, undoable
from understudy.diagnose.workbench import Workbench

FOR_PEOPLE = (FailureClass.CREDENTIAL, FailureClass.PLATFORM)
_MOST_FIXES = 10
_LONGEST_SUMMARY = 500


@dataclass(frozen=True)
class Judgement:
    summary: str
    failure_class: FailureClass | None  # only where no rule was sure
    candidates: list[Candidate]
    refusals: list[str]


def judge(bench: Workbench, proposal: Proposal, tried: Collection[str] = ()) -> Judgement:
    """`tried` holds the digests of candidates that have failed."""
    case = bench.case
    note = proposal.note and shorten(case.fit_to_share(proposal.note).strip(), LONGEST_NOTE)
    candidates: dict[str, Candidate] = {}
    refusals = []
    for fix in proposal.fixes[:_MOST_FIXES]:
        try:
            for candidate in _candidates(bench, fix, proposal.failure_class, tried):
                candidate.note = note if note and candidate.action is OperationType.EDIT_SCRIPT else None
                candidates.setdefault(candidate.digest, candidate)
        except Refusal as refusal:
            refusals.append(str(refusal))
    unsure = case.status.failure_class in (None, FailureClass.UNKNOWN)
    return Judgement(
        _one_line(case, proposal.summary, _LONGEST_SUMMARY),
        proposal.failure_class if unsure else None,
        list(candidates.values())[: case.rules.limits.max_candidates],
        list(dict.fromkeys(refusals)),
    )


def _one_line(case: Case, text: str, limit: int) -> str:
    return shorten(" ".join(case.fit_to_share(text).split()), limit)


def _candidates(bench: Workbench, fix: Fix, opinion: FailureClass, tried: Collection[str]) -> list[Candidate]:
    case = bench.case
    if case.status.failure_class in FOR_PEOPLE or opinion in FOR_PEOPLE:
        raise Refusal("a Credential or Platform fault is for a person to fix")
    if fix.action not in ACTIONS:
        raise Refusal(f"the only actions are {', '.join(ACTIONS)}")
    if fix.model_extra:
        raise Refusal(f"a fix has only the fields {', '.join(Fix.model_fields)}, and concerns only this workload")
    if case.rules.actions.permission(fix.action) is Permission.DENY:
        raise Refusal(f"the policy denies {fix.action}")
    if case.status.run and case.status.run.work_done:
        raise Refusal("its main container succeeded, and that work must not be repeated")
    built = _BUILDERS[OperationType(fix.action)](bench, fix)
    if not built:
        raise Refusal(f"no {fix.action} is possible here")
    if fresh := [candidate.model_copy() for candidate in built if candidate.digest not in tried]:
        return fresh
    raise Refusal(f"that {fix.action} has been tried, and failed")


def _rerun(bench: Workbench, fix: Fix) -> list[Candidate]:
    return [] if bench.case.workload.rollout else [RERUN]


def _resize(bench: Workbench, fix: Fix) -> list[Candidate]:
    found = [] if fixed_heap(bench) else resizes(bench).candidates
    return [candidate for candidate in found if candidate.action is OperationType.RESIZE]


def _rollback(bench: Workbench, fix: Fix) -> list[Candidate]:
    wanted = set(fix.change_ids)
    chosen = [difference for difference in undoable(bench, bench.differences()) if difference.id in wanted]
    if not chosen or len(chosen) < len(wanted):
        raise Refusal("a Rollback takes the ids of this workload's own changes, outside the profile container")
    return list(filter(None, [undo_all(bench, chosen)]))


def _edit_script(bench: Workbench, fix: Fix) -> list[Candidate]:
    case = bench.case
    wish = find_script(bench).edit(fix.replacements, bench)
    if any(profiler.is_touched_by(wish) for profiler in bench.profilers()):
        raise Refusal("no fix may touch the profile container")
    summary = f"edit the script: {_one_line(case, fix.why, 200)}".removesuffix(": ")
    candidate = bench.candidate(OperationType.EDIT_SCRIPT, summary, [wish])
    if candidate is None:
        raise Refusal("the edit changes nothing")
    if len(candidate.diff) > LONGEST_DIFF:
        raise Refusal("the edit is too large for its diff to be shown in full")
    # With no profile at all its exit code is its report, and as easily forged.
    if not Profiler.of(bench.live.template.pod_spec, case.rules.profile.container):
        candidate.cautions = [*candidate.cautions, "the edited script reports on itself"]
    return [candidate]


_BUILDERS: dict[OperationType, Callable[[Workbench, Fix], list[Candidate]]] = {
    OperationType.RERUN: _rerun,
    OperationType.RESIZE: _resize,
    OperationType.ROLLBACK: _rollback,
    OperationType.EDIT_SCRIPT: _edit_script,
}
