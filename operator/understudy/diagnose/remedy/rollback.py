"""The smallest rollback that works: one suspect change before the whole revision, so that good edits survive."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice

from understudy.diagnose.aside import aside_if_many
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.case import Case
from understudy.diagnose.changes import by_suspicion
from understudy.diagnose.differences import Difference
from understudy.diagnose.mentions import ErrorWords
from understudy.diagnose.overrides import is_overridden
from understudy.diagnose.partial_undo import line_by_line
from understudy.diagnose.remedy.offer import Remedies, lead
from understudy.diagnose.undoing import named, undo_all, undo_one, undoable
from understudy.diagnose.workbench import Workbench
from understudy.workloads.world import World


async def offer(world: World, case: Case) -> Remedies:
    return await roll_back(world, await Workbench.gather(world, case))


async def roll_back(world: World, bench: Workbench, only: Callable[[Difference], object] | None = None) -> Remedies:
    """Of every difference, or `only` of some."""

    def plan() -> Remedies:
        found = filter(bench.was_run, filter(only, bench.differences(most=None)))
        return _rollbacks(bench, by_suspicion(world, bench.case, list(found)))

    return await aside_if_many(bench.key_count, plan)


def _rollbacks(bench: Workbench, ranked: list[Difference]) -> Remedies:
    case = bench.case
    if bench.good is None:
        why = "No good run of it is on record" if case.workload.adapter.editable else "A bare Job has no earlier run"
        return Remedies([], "NoGoodRevision", f"{why}, so there is nothing to go back to. See the excerpt.{lead(case)}")
    suspects = undoable(bench, ranked)
    if not suspects:
        return _nothing_to_undo(case, ranked)
    hidden = [each for each in suspects if is_overridden(each, case.rules)]
    suspects = [each for each in suspects if not is_overridden(each, case.rules)] or hidden
    untested = list(filter(None, (undo_one(bench, each) for each in hidden[:1])))
    last = undo_all(bench, suspects)
    room = case.rules.limits.max_candidates - 1  # two edits may break only together, so the whole keeps its place
    smaller = islice(filter(None, (undo_one(bench, each) for each in _smaller_steps(case, suspects, room))), room)
    candidates = {candidate.digest: candidate for candidate in (*smaller, last) if candidate}
    advice = "No rollback passed its rehearsal. The evidence shows how each failed."
    if last and last.is_reference:
        advice = "In the lane, its last good revision fails in the same way. Look at its source or its data."
    return Remedies(list(candidates.values()), "RollbackFailed", advice, untested=untested)


def one_more(world: World, bench: Workbench, partial: Candidate) -> Candidate | None:
    """`partial` only led to another error, which the case holds. Also undo its likeliest cause, short of everything."""
    suspects = undoable(bench, by_suspicion(world, bench.case, bench.differences()))
    done = [each for each in suspects if each.id in partial.undoes]
    rest = [each for each in suspects if each.id not in partial.undoes and not is_overridden(each, bench.case.rules)]
    if not done or len(rest) < 2:
        return None
    both = [*done, rest[0]]
    return undo_all(bench, both, f"roll back {' and '.join(map(named, both))}")


def only_these(bench: Workbench, ids: Collection[str]) -> Candidate | None:
    found = [each for each in undoable(bench, bench.differences(most=None)) if each.id in ids]
    summary = f"roll back {' and '.join(map(named, found))}" if len(found) <= 3 else ""
    return undo_all(bench, found, summary) if found else None


def _nothing_to_undo(case: Case, found: list[Difference]) -> Remedies:
    if stuck := next((each for each in found if each.moved_tag and not each.undo), None):
        advice = f"The tag of {stuck.place} has moved, and its last good image has no registry digest. Push it again."
        return Remedies([], "ImageNotPinnable", advice)
    if kept := next((each for each in found if not each.gave_room), None):
        advice = f"No fix may touch the profile container or what it reads. Undo this yourself: {kept.summary}."
        return Remedies([], "ProfileContainer", advice)
    if case.failed_template not in (None, case.workload.template):
        advice = "The failed Job ran an older template, and no edit since is at fault. If it is stuck, delete it."
        return Remedies([], "OlderTemplate", advice + lead(case))
    advice = "Nothing in it has changed since its last good run, so look at its source or its data."
    return Remedies([], "NothingChanged", advice + lead(case))


def _smaller_steps(case: Case, suspects: list[Difference], room: int) -> Iterator[Difference]:
    """Each suspect, after those of its lines that the error speaks of, or that there is room to try as well."""
    error, alone = ErrorWords.of(case), len(suspects) == 1
    spare = room - (0 if alone else len(suspects))
    for suspect in suspects:
        lines = sorted(line_by_line(suspect, error), key=lambda line: line[0], reverse=True)
        stands_out = bool(lines) and lines[0][0] > lines[1][0] and (alone or room > 1)
        for _, line in lines[: max(spare, stands_out)]:
            spare -= 1
            yield line
        if not alone:
            yield suspect
