"""Plays one scenario, and gathers the facts that it is judged by."""

import time
from collections.abc import Iterator

from hack.gauntlet import steps
from hack.gauntlet.judging import Facts, ending_of, is_as_expected, main_incident
from hack.gauntlet.scenario import Json, Step
from hack.gauntlet.stage import Stage
from tests.cluster.harness.builders import holds, name_of

_AFTERMATH = 8  # seconds for which the right ending must hold, so that a late incident or a second load shows
_LAST_WORD = 45  # seconds after which another ending is taken as final


class Play:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._ns, self._scenario = stage, stage.ns, stage.scenario
        self._intended: Json = {}  # every field as people last left it
        self._edited: set[str] = set()
        self._diagnosis: Json | None = None

    def run(self) -> Facts:
        stage, scenario = self._stage, self._scenario
        self._take(scenario.setup)
        for _ in range(scenario.good_runs):
            stage.have_a_good_day()
        self._intended, self._edited = self._fields(), set()
        stage.next_day()
        self._take(scenario.fault)
        broken_at = time.time()
        self._take(scenario.person)
        self._wait_for_the_end()
        live = self._fields()
        return Facts(
            incidents=self._ns.incidents(),
            diagnosis=self._diagnosis,
            operations=self._ns.operations(),
            changed=_differing(self._intended, live),
            edited=self._edited,
            rows={destination: stage.count(destination) for destination in scenario.expect.rows},
            strangers_in_production=stage.production.clients() - {self._ns.name},
            strangers_in_scratch=stage.scratch.clients() - {self._ns.name},
            broken_at=broken_at,
        )

    def _take(self, some: list[Step]) -> None:
        for step in some:
            [(verb, argument)] = step.items()
            before = self._fields()
            steps.VERBS[verb](self._stage, argument)
            if verb in steps.EDITS:
                after = self._fields()
                self._edited |= (paths := _differing(before, after))
                self._intended |= {path: after.get(path) for path in paths}
            self._incidents()

    def _wait_for_the_end(self) -> None:
        deadline = time.monotonic() + self._scenario.wait_seconds
        seen, since = None, time.monotonic()
        while time.monotonic() < deadline:
            incidents = self._incidents()
            ending = ending_of(main_incident(self._scenario, incidents))
            if (now := (ending, len(incidents))) != seen or not ending or self._is_busy(incidents):
                seen, since = now, time.monotonic()
            enough = _AFTERMATH if is_as_expected(self._scenario, incidents) else _LAST_WORD
            awaits_incident = not incidents and self._scenario.expect.ending != "quiet"
            if time.monotonic() - since > enough and not awaits_incident:
                return
            time.sleep(1)

    def _incidents(self) -> list[Json]:
        """Also keeps the first diagnosis, which no rehearsal has helped."""
        incidents = self._ns.incidents()
        status = (main_incident(self._scenario, incidents) or {}).get("status", {})
        if self._diagnosis is None and "state" in status:
            self._diagnosis = status
        return incidents

    def _is_busy(self, incidents: list[Json]) -> bool:
        """A Job that never got a running pod does not count: it may be what a person was told of."""
        return (
            any(ending_of(incident) is None for incident in incidents)
            or any(each.get("status", {}).get("phase") in ("Executing", "Restoring") for each in self._ns.operations())
            or any(job["status"].get("ready") and not holds(job, "Complete") for job in self._ns.list("job"))
        )

    def _fields(self) -> Json:
        """The workload's spec and the data of the ConfigMaps that it came with, by path."""
        name = self._stage.workload.name
        own = [each for each in self._ns.list("configmap") if name_of(each) in (f"{name}-config", f"{name}-files")]
        objects = {name: self._ns.get(self._stage.object)["spec"]} | {name_of(each): each.get("data") for each in own}
        return dict(_leaves("", objects))


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        value = {item["name"]: item for item in value}
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{path}/{key}", inner)
    else:
        yield path, value


def _differing(one: Json, other: Json) -> set[str]:
    return {path for path in one | other if one.get(path) != other.get(path)}
