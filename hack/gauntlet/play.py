"""Plays one scenario, and gathers the facts that it is judged by."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from hack.gauntlet import steps
from hack.gauntlet.facts import Facts
from hack.gauntlet.judging import ending_of, is_as_expected, main_incident
from hack.gauntlet.runs import RunRecorder, seconds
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
        with RunRecorder(self._ns, lambda: stage.day) as recorder:
            self._take(scenario.setup)
            for _ in range(scenario.good_runs):
                stage.have_a_good_day()
            stage.deployer.remember_as_good()
            self._intended, self._edited = self._fields(), set()
            stage.next_day()
            self._take(scenario.fault)
            broken_at = time.time()
            self._take(scenario.person)
            self._wait_for_the_end()
        facts = self._gather(recorder, broken_at)
        stage.deployer.deploy_next()  # last, since it may change what the other facts are read from
        return replace(facts, refused_deploys=stage.deployer.refusals)

    def _gather(self, recorder: RunRecorder, broken_at: float) -> Facts:
        stage, ns = self._stage, self._ns
        windows = [
            (each["metadata"]["creationTimestamp"], each["spec"]["end"]) for each in ns.list("maintenancewindow")
        ]
        return Facts(
            incidents=ns.incidents(),
            diagnosis=self._diagnosis,
            operations=ns.operations(),
            changed=_differing(self._intended, self._fields()),
            edited=self._edited,
            rows={destination: stage.count(destination) for destination in self._scenario.expect.rows},
            strangers_in_production=stage.production.clients() - {ns.name},
            strangers_in_scratch=stage.scratch.clients() - {ns.name},
            runs=recorder.runs(),
            writes=recorder.writes(),
            one_at_a_time={
                name_of(each) for each in ns.list("cronjob") if each["spec"]["concurrencyPolicy"] != "Allow"
            },
            windows=[(seconds(start), seconds(end)) for start, end in windows],
            awaited_in_vain=stage.awaited_in_vain,
            refused_deploys=[],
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
        """The workload's spec and the data of the ConfigMaps that it came with, by path. A Job is its launcher's."""
        name = self._stage.workload.name
        own = [each for each in self._ns.list("configmap") if name_of(each) in (f"{name}-config", f"{name}-files")]
        objects = {name_of(each): each.get("data") for each in own}
        if self._stage.workload.kind != "Job" and (live := self._ns.find(self._stage.object)):
            objects[name] = live["spec"]
        return dict(_leaves("", objects))


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        value = dict(_by_name(value))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{path}/{key}", inner)
    else:
        yield path, value


def _by_name(items: list[Json]) -> Iterator[tuple[str, Json]]:
    """A name that is listed again is another field."""
    seen = Counter[str]()
    for item in items:
        seen[name := item["name"]] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}", item


def _differing(one: Json, other: Json) -> set[str]:
    return {path for path in one | other if one.get(path) != other.get(path)}
