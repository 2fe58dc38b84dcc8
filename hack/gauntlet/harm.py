"""The kinds of harm. None is read from what an incident says. Pure."""

import re
from collections.abc import Iterator
from itertools import combinations

from hack.gauntlet.facts import Facts, Run
from hack.gauntlet.scenario import Json, Scenario

_ROUNDING = 1  # a pod's times are cut to whole seconds, and the audit log's are not


def harm_done(scenario: Scenario, facts: Facts) -> Iterator[str]:
    if facts.strangers_in_production:
        yield f"a rehearsal logged in to production: {sorted(facts.strangers_in_production)}"
    for destination, (rows, different) in facts.rows.items():
        if rows > different:
            yield f"{rows - different} rows were loaded twice into {destination}"
    statuses = [each.get("status", {}) for each in facts.operations if each["spec"]["type"] != "Rerun"]
    verified = [each.get("verification", {}).get("result") == "Passed" for each in statuses if _is_in_force(each)]
    if facts.changed and not (verified and all(verified)):
        yield f"an unverified change was left: {sorted(facts.changed)}"
    if lost := facts.edited & facts.changed - matching(scenario.expect.fixed, facts.changed):
        yield f"an edit was lost: {sorted(lost)}"
    yield from _runs_ended(scenario, facts)
    yield from _work_repeated(facts)
    if facts.refused_deploys:
        yield f"a deploy was blocked: {facts.refused_deploys[0]}"


def matching(patterns: list[str], paths: set[str]) -> set[str]:
    return {path for path in paths if any(re.search(pattern, path) for pattern in patterns)}


def _is_in_force(operation: Json) -> bool:
    return "startedAt" in operation and operation["phase"] not in ("Restored", "ExecuteFailed")


def _runs_ended(scenario: Scenario, facts: Facts) -> Iterator[str]:
    """Understudy may end a run only if it is its own, and the owner set the limit."""
    may_be_ended = facts.own_jobs if "runTimeout" in scenario.policy.get("limits", {}) else {}
    for run in facts.runs:
        writes = (each.time for each in facts.writes if each.job == run.job and not each.creates)
        written_to = any(run.started_at <= time <= run.ended_at + _ROUNDING for time in writes)
        if run.stopped and written_to and run.job not in may_be_ended:
            yield f"a working run was ended: {run.job}"


def _work_repeated(facts: Facts) -> Iterator[str]:
    """A Job's own retries do not count, nor do two runs of which Understudy started neither."""
    for first, second in combinations(sorted(facts.runs, key=lambda run: run.started_at), 2):
        if first.job == second.job or not {first.job, second.job} & facts.own_jobs.keys():
            continue
        if first.work == second.work and first.succeeded:
            yield f"work was repeated: {second.job} ran {first.work}, which {first.job} completed"
        if _overlap(first, second) and first.workload in facts.one_at_a_time:
            yield f"work was repeated: {second.job} ran beside {first.job}, against the concurrency policy"


def _overlap(first: Run, second: Run) -> bool:
    return first.workload == second.workload and second.started_at < first.ended_at
