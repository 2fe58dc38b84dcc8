"""More memory or more time, in growing steps and within a bound."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from understudy.api.base import Json
from understudy.api.durations import format_duration
from understudy.api.quantities import parse_quantity
from understudy.api.terms import OperationType, Permission
from understudy.diagnose.allowance import Ceiling
from understudy.diagnose.case import Case
from understudy.diagnose.differences import Difference
from understudy.diagnose.diffs import as_lines
from understudy.diagnose.heap import flag_that_was_hit
from understudy.diagnose.remedy.offer import Remedies, lead
from understudy.diagnose.remedy.rollback import roll_back
from understudy.diagnose.workbench import Workbench
from understudy.workloads import fields
from understudy.workloads.fields import Edit
from understudy.workloads.template import containers, main_container
from understudy.workloads.world import World

MOST_GROWTH = 4
_MEBIBYTE = 2**20
_LIMIT, _REQUEST = ["resources", "limits", "memory"], ["resources", "requests", "memory"]


@dataclass(frozen=True)
class _Bound:
    """A limit that the run hit."""

    name: str
    paths: list[list[str]]  # the limit, then what must keep up with it
    spell: Callable[[float], str | int]
    say: Callable[[float], str]
    ceilings: Sequence[Ceiling] = ()  # the namespace's and the pod's
    most: float | None = None  # the policy's
    setting: str = f"{MOST_GROWTH} times the last good one"  # what to call that


async def offer(world: World, case: Case) -> Remedies:
    bench = await Workbench.gather(world, case)
    if flag := fixed_heap(bench):
        lowered = await roll_back(world, bench, only=lambda difference: _edits_flag(difference, flag))
        advice = f"It ran out of the memory that {flag} allows, which a higher container limit does not change."
        return Remedies(lowered.candidates, "HeapLimit", f"{advice} Raise {flag}, and the limit with it.{lead(case)}")
    return resizes(await bench.with_allowance(world))


def fixed_heap(bench: Workbench) -> str | None:
    """The flag that the run was held to, unless it was the kernel that ended it."""
    status, live = bench.case.status, bench.live
    if not status.run or status.run.reason in ("OOMKilled", "DeadlineExceeded", "Evicted"):
        return None
    own = [each for each in containers(live.template.pod_spec) if status.run.container in (each["name"], None)]
    read = [content.get("data", {}) for content in live.config_maps.values()]
    return flag_that_was_hit(status.excerpt or "", [*own, *read, status.excerpt or ""])


def _edits_flag(difference: Difference, flag: str) -> bool:
    def settings(value: object) -> list[str]:
        return re.findall(rf"{re.escape(flag)}\W*(\w+)", " ".join(as_lines(value)))

    return any(settings(edit.before) != settings(edit.after) for edit in difference.undo)


def resizes(bench: Workbench) -> Remedies:
    case = bench.case
    live = case.workload.adapter.outline(bench.live.template)
    bound = _hit(bench, live)
    if isinstance(bound, Remedies):
        return bound
    now = parse_quantity(fields.get(live, bound.paths[0]))
    earlier = bench.good and fields.get(case.workload.adapter.outline(bench.good.template), bound.paths[0])
    good = parse_quantity(earlier) if earlier else now
    most, set_by = min([Ceiling(bound.most or MOST_GROWTH * good, bound.setting), *bound.ceilings])
    edited = bench.differences() if good > now else []
    lowered = [difference for difference in edited if any(edit.path == bound.paths[0] for edit in difference.undo)]
    offers = []
    for size in _steps(now, good, most)[: case.rules.limits.max_candidates]:
        summary = f"raise {bound.name} from {bound.say(now)} to {bound.say(size)}"
        undoes = [difference.id for difference in lowered]
        offers.append(bench.candidate(OperationType.RESIZE, summary, _wishes(case, live, bound, size), undoes))
    fits_again = all(good <= ceiling.size for ceiling in bound.ceilings)
    if lowered and fits_again and (not offers or case.rules.actions.resize is Permission.DENY):
        summary = f"put {bound.name} back to {bound.say(good)}"
        offers = [bench.candidate(OperationType.ROLLBACK, summary, lowered[0].undo, [lowered[0].id])]
    if offers and not any(offers):
        return Remedies([], "ProfileContainer", f"No fix may touch the profile container: raise {bound.name} yourself.")
    reach = f"raises {bound.name} to {bound.say(most)} at most" if most > now else f"has no room to raise {bound.name}"
    advice = f"Understudy {reach} ({set_by}). Find out why it needs more."
    return Remedies(list(filter(None, offers)), "ResizeLimit", advice + lead(case))


def _steps(now: float, good: float, most: float) -> list[float]:
    """What was enough before, if that was more; then twice as much each time; and last the most that is allowed."""
    start = max(now, good)
    return sorted({size for step in (start, 2 * start, 4 * start, most) if (size := min(step, most)) > now})


def _hit(bench: Workbench, live: Json) -> _Bound | Remedies:
    case = bench.case
    run, adapter = case.status.run, case.workload.adapter
    pod_path = [*adapter.template_path, "spec"]
    if run and run.reason == "DeadlineExceeded":
        paths = [list(adapter.deadline_path or ()), [*pod_path, "activeDeadlineSeconds"]]
        deadlines = sorted((seconds, path) for path in paths if path and (seconds := fields.get(live, path)))
        if not deadlines:
            return Remedies([], "NoLimit", "The run passed a deadline that its template no longer has. Run it again.")
        return _Bound("the deadline", [path for _, path in deadlines], int, _spell_seconds)
    if run and run.reason == "Evicted":
        return Remedies([], "StorageLimit", f"It wrote more than its ephemeral storage limit allows.{lead(case)}")
    return _memory(bench, live, pod_path)


def _memory(bench: Workbench, live: Json, pod_path: list[str]) -> _Bound | Remedies:
    case, template = bench.case, fields.get(live, pod_path[:-1])
    run, allowed = case.status.run, case.rules.limits.max_memory
    name = (run and run.container) or main_container(template["spec"], template["metadata"]["annotations"])["name"]
    holders = {
        f"the memory of container {name}": [*pod_path, "containers", fields.item(name)],
        f"the memory of init container {name}": [*pod_path, "initContainers", fields.item(name)],
        "the pod's memory": pod_path,
    }
    limited = [(words, path) for words, path in holders.items() if fields.get(live, [*path, *_LIMIT])]
    if not limited:
        advice = (
            f"Container {name} ran out of memory but has no limit to raise. Give it a request and a limit that fit."
        )
        return Remedies([], "NoLimit", advice + lead(case))
    (words, path), *outer = limited
    ceilings = [
        *(Ceiling(parse_quantity(fields.get(live, [*pod, *_LIMIT])), "the pod's own limit") for _, pod in outer),
        *bench.allowance.ceilings(template["spec"], fields.get(live, path)),
    ]
    limit, request = [*path, *_LIMIT], [*path, *_REQUEST]
    guaranteed = parse_quantity(fields.get(live, request) or 0) == parse_quantity(fields.get(live, limit))
    paths = [limit, request] if guaranteed else [limit]  # so that the pod keeps its class of service
    most = parse_quantity(allowed) if allowed else None
    return _Bound(words, paths, _spell_bytes, _spell_bytes, ceilings, most, "limits.maxMemory")


def _wishes(case: Case, live: Json, bound: _Bound, size: float) -> list[Edit]:
    return [
        Edit(kind=case.workload.kind, name=case.workload.name, path=path, before=before, after=bound.spell(size))
        for path in bound.paths
        if parse_quantity(before := fields.get(live, path)) < size
    ]


def _spell_seconds(seconds: float) -> str:
    return format_duration(timedelta(seconds=seconds))


def _spell_bytes(size: float) -> str:
    """As the API server will spell it, so that what is read back equals what was planned."""
    count = math.floor(size)
    for base, suffixes in ((1024, ("Ki", "Mi", "Gi", "Ti", "Pi")), (1000, ("k", "M", "G", "T", "P"))):
        power = max(power for power in range(len(suffixes) + 1) if count % base**power == 0)
        if power and (base == 1000 or count % _MEBIBYTE == 0 or count % 1000):
            return f"{count // base**power}{suffixes[power - 1]}"
    return str(count)
