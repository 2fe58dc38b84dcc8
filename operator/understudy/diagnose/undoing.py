"""From differences to the candidate that undoes them, for the rules and for the model."""

from collections.abc import Sequence

from understudy.api.terms import OperationType
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.differences import Difference
from understudy.diagnose.overrides import is_overridden
from understudy.diagnose.workbench import Workbench
from understudy.evidence.wording import listed


def undoable(bench: Workbench, found: Sequence[Difference]) -> list[Difference]:
    profilers = bench.profilers()
    return [
        each
        for each in found
        if each.undo and not each.gave_room and not any(p.is_touched_by(edit) for p in profilers for edit in each.undo)
    ]


def undo_one(bench: Workbench, difference: Difference) -> Candidate | None:
    if difference.moved_tag:
        summary = f"pin the image of {difference.place} to its last good digest"
    else:
        verb = {"was added": "remove", "was removed": "restore"}.get(difference.verb, "roll back")
        summary = f"{verb} {named(difference)}"
    return _rollback(bench, summary, [difference])


def undo_all(bench: Workbench, found: Sequence[Difference], summary: str = "") -> Candidate | None:
    if len(found) == 1:
        return undo_one(bench, found[0])
    return _rollback(bench, summary or f"roll back {len(found)} changes since the last good run", found)


def _rollback(bench: Workbench, summary: str, found: Sequence[Difference]) -> Candidate | None:
    # A new order replaces its whole list, so it goes before the changes to that list's entries.
    wishes = [edit for difference in sorted(found, key=lambda each: not each.reorders) for edit in difference.undo]
    candidate = bench.candidate(OperationType.ROLLBACK, summary, wishes, [difference.id for difference in found])
    if candidate is None:
        return None
    untested = [named(each) for each in found if is_overridden(each, bench.case.rules)]
    if untested:
        candidate.cautions.append(f"no rehearsal tests {listed(untested)}: the lane overrides it")
    undone = set(candidate.undoes)
    candidate.partial = any(each.part for each in found)
    candidate.is_reference = not candidate.partial and bench.testable_ids <= undone
    return candidate


def named(difference: Difference) -> str:
    return " of ".join(filter(None, (difference.part, difference.what, difference.place)))
