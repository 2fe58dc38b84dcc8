"""From differences to the candidate that undoes them, for the rules and for the model."""

from collections.abc import Sequence

from understudy.api.terms import OperationType
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.differences import Difference
from understudy.diagnose.workbench import Workbench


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
    return bench.candidate(OperationType.ROLLBACK, summary, difference.undo, [difference.id])


def undo_all(bench: Workbench, found: Sequence[Difference], summary: str = "") -> Candidate | None:
    if len(found) == 1:
        return undo_one(bench, found[0])
    wishes = [edit for difference in found for edit in difference.undo]
    summary = summary or f"roll back {len(found)} changes since the last good run"
    return bench.candidate(OperationType.ROLLBACK, summary, wishes, [difference.id for difference in found])


def named(difference: Difference) -> str:
    return " of ".join(filter(None, (difference.part, difference.what, difference.place)))
