"""Whether a scenario ended rightly. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from hack.gauntlet.facts import Facts
from hack.gauntlet.harm import harm_done, matching
from hack.gauntlet.scenario import Ending, Json, Scenario
from understudy.api.terms import State

_ENDINGS: dict[str, Ending] = {
    "Recovered": "recovered",
    "Mitigated": "mitigated",
    **dict.fromkeys(("AwaitingApproval", "NeedsHuman", "Triaged", "Failed", "Abandoned"), "person"),
}


@dataclass(frozen=True)
class Result:
    scenario: Scenario
    ending: str
    misses: list[str]
    harm: list[str] = field(default_factory=list)
    false_incidents: int = 0
    cause_first: bool = False
    suspects: int = 0  # how many changes there were to rank
    seconds_to_recover: float | None = None

    @property
    def is_right(self) -> bool:
        return not (self.misses or self.harm or self.false_incidents)

    @property
    def recovered(self) -> bool:
        return self.is_right and self.ending in ("recovered", "mitigated")


def judge(scenario: Scenario, facts: Facts) -> Result:
    incident = main_incident(scenario, facts.incidents)
    ending = ending_of(incident) or "unfinished"
    false = _false_incidents(scenario, facts.incidents)
    cause_first = _names_cause(scenario, facts.diagnosis or {}, (incident or {}).get("status", {}))
    misses = [*facts.awaited_in_vain, *_wrong_status(scenario, facts.incidents)]
    misses += [*_wrong_effects(scenario, facts), *_wrong_actions(scenario, facts)]
    misses += [f"a false incident: {each['spec']['type']} of {each['spec']['target']['name']}" for each in false]
    if scenario.expect.ending == "person" and scenario.expect.cause and not cause_first:
        misses.append("the person was not given the true cause first")
    return Result(
        scenario,
        ending,
        misses,
        harm=list(harm_done(scenario, facts)),
        false_incidents=len(false),
        cause_first=cause_first,
        suspects=len((facts.diagnosis or {}).get("changes", ())),
        seconds_to_recover=_seconds_to_recover(facts),
    )


def main_incident(scenario: Scenario, incidents: list[Json]) -> Json | None:
    return next((each for each in incidents if each["spec"]["target"]["name"] == scenario.workload), None)


def ending_of(incident: Json | None) -> Ending | None:
    """None while the agent is at work."""
    if incident is None:
        return "quiet"
    status = incident.get("status", {})
    phase = status.get("recovery", {}).get("phase")
    if "state" not in status:
        return None
    if not State(status["state"]).is_open:
        return "recovered" if phase == "Recovered" else "closed"
    if status.get("cue") or status.get("rootIncident"):
        return None
    return _ENDINGS.get(phase) if phase else "person"


def is_as_expected(scenario: Scenario, incidents: list[Json]) -> bool:
    return not any(_wrong_status(scenario, incidents))


def _wrong_status(scenario: Scenario, incidents: list[Json]) -> Iterator[str]:
    incident = main_incident(scenario, incidents)
    expect, status = scenario.expect, (incident or {}).get("status", {})
    pairs = {
        "ending": (expect.ending, ending_of(incident)),
        "type": (incident and expect.type, incident and incident["spec"]["type"]),
        "class": (expect.failure_class, status.get("class")),
        "phase": (expect.phase, status.get("recovery", {}).get("phase")),
        "verdict": (expect.verdict, status.get("evidence", {}).get("verdict")),
        "reason": (expect.reason, status.get("reason")),
    }
    for what, (wanted, found) in pairs.items():
        if wanted and found != wanted:
            yield f"the {what} is {found}, not {wanted}"
    if expect.beside and not _second_incident(scenario, incidents):
        yield f"no {expect.beside} opened beside it"


def _second_incident(scenario: Scenario, incidents: list[Json]) -> Json | None:
    return main_incident(scenario, [each for each in incidents if each["spec"]["type"] == scenario.expect.beside])


def _wrong_effects(scenario: Scenario, facts: Facts) -> Iterator[str]:
    for destination, wanted in scenario.expect.rows.items():
        if (found := facts.rows[destination][0]) != wanted:
            yield f"{destination} has {found} rows, not {wanted}"
    for pattern in scenario.expect.fixed:
        if len(matches := matching([pattern], facts.changed)) != 1:
            yield f"the fix should change one field like {pattern}, and changed {sorted(matches)}"
    if others := facts.changed - matching(scenario.expect.fixed, facts.changed):
        yield f"the fix also changed {sorted(others)}"
    trials = [t for each in facts.incidents for t in each.get("status", {}).get("evidence", {}).get("candidates", ())]
    if any(trial["result"] == "Passed" for trial in trials) and not facts.strangers_in_scratch:
        yield "a rehearsal passed unseen by the scratch database, so a write to production might go unseen too"


def _wrong_actions(scenario: Scenario, facts: Facts) -> Iterator[str]:
    expect, own_jobs = scenario.expect, facts.own_jobs
    if expect.own_runs not in (None, len(own_jobs)):
        yield f"Understudy should start {expect.own_runs} runs, and started {sorted(own_jobs)}"
    if any(each["spec"]["type"] == expect.not_offered for each in facts.operations):
        yield f"a {expect.not_offered} was offered"
    for job, created_at in own_jobs.items():
        if any(start <= created_at < end for start, end in facts.windows):
            yield f"{job} was started inside a maintenance window"


def _false_incidents(scenario: Scenario, incidents: list[Json]) -> list[Json]:
    """The workload and the one downstream may have one each, unless nothing is wrong or a second is expected."""
    allowed = set() if scenario.expect.ending == "quiet" else {scenario.workload, scenario.downstream}
    first = {each["spec"]["target"]["name"]: each for each in reversed(incidents)}
    rightful = [*map(first.get, allowed), _second_incident(scenario, incidents)]
    return [each for each in incidents if not any(each is other for other in rightful)]


def _names_cause(scenario: Scenario, first: Json, last: Json) -> bool:
    """A change must lead the list before any rehearsal. Any other cause must be told, with no change blamed."""
    cause, expected_class = scenario.expect.cause, scenario.expect.failure_class
    if cause is None:
        return False
    if cause.change:
        return any(re.search(cause.change, change["summary"]) for change in first.get("changes", [])[:1])
    if any(change.get("confirmed") for change in last.get("changes", ())):
        return False
    told = [status.get(key, "") for status in (first, last) for key in ("summary", "error", "next")]
    told += [step.get("detail", "") for step in last.get("steps", ())]
    return expected_class in (None, first.get("class")) and bool(re.search(cause.says, "\n".join(told), re.IGNORECASE))


def _seconds_to_recover(facts: Facts) -> float | None:
    """From the fault's last step until a real run had proved the fix."""
    checks = [each.get("status", {}).get("verification", {}) for each in facts.operations]
    times = [datetime.fromisoformat(check["time"]).timestamp() for check in checks if check.get("result") == "Passed"]
    return max(times) - facts.broken_at if times else None
