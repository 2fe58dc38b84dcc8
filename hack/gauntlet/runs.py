"""Which runs there were and who interfered with them, from a watch of the pods and from the audit log."""

import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Event
from typing import Self

from hack.gauntlet.facts import Run, Write
from hack.gauntlet.scenario import Json
from tests.cluster.harness import Namespace, container_of
from tests.cluster.harness.access import OPERATOR
from tests.cluster.harness.builders import name_of

_JOB = "batch.kubernetes.io/job-name"
_SHARD = "batch.kubernetes.io/job-completion-index"


class RunRecorder:
    """A watch, since the pod of a run that is ended or replaced is gone before any list would show how."""

    def __init__(self, ns: Namespace, today: Callable[[], int]) -> None:
        self._ns, self._today = ns, today
        self._pods: dict[str, Json] = {}
        self._days: dict[str, int] = {}
        self._stopped_at: dict[str, float] = {}
        self._done, self._thread = Event(), ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._watching = self._thread.submit(self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.shutdown()
        error = self._watching.exception()
        assert error is None, f"the watch of the pods broke, so harm might go unseen: {error!r}"

    def runs(self) -> list[Run]:
        found = (read_run(pod, self._days[name], self._stopped_at.get(name)) for name, pod in self._pods.items())
        return [run for run in found if run]

    def writes(self) -> list[Write]:
        events = self._ns.cluster.audit_events(f'"namespace":"{self._ns.name}"')
        assert events, "the audit log does not show this namespace, so harm might go unseen"
        jobs = {name: pod["metadata"]["labels"][_JOB] for name, pod in self._pods.items()}
        return [write for event in events if (write := read_write(event, jobs))]

    def _watch(self) -> None:
        """Each request starts from the present state, and soon ends so that the thread can."""
        path = f"/api/v1/namespaces/{self._ns.name}/pods"
        query = {"watch": "true", "labelSelector": _JOB, "timeoutSeconds": 4}
        while not self._done.is_set():
            with self._ns.cluster.http.stream("GET", path, params=query) as response:
                for event in map(json.loads, response.raise_for_status().iter_lines()):
                    assert event["type"] != "ERROR", event["object"]
                    self._keep(event["object"])

    def _keep(self, pod: Json) -> None:
        name, metadata = name_of(pod), pod["metadata"]
        self._days.setdefault(name, self._today())
        if "deletionTimestamp" in metadata and "running" in _state(pod):
            asked_at = seconds(metadata["deletionTimestamp"]) - metadata["deletionGracePeriodSeconds"]
            self._stopped_at.setdefault(name, asked_at)
        if _started_at(pod) or name not in self._pods:  # a deleted pod's last status may have lost its times
            self._pods[name] = pod


def read_run(pod: Json, today: int, stopped_at: float | None) -> Run | None:
    """A run loads the day in its variable DAY, or else the day on which it started."""
    if not (started_at := _started_at(pod)):
        return None
    labels, ended = pod["metadata"]["labels"], _state(pod).get("terminated", {})
    day = next((each["value"] for each in container_of(pod).get("env", ()) if each["name"] == "DAY"), today)
    shard = f", shard {labels[_SHARD]}" if _SHARD in labels else ""
    return Run(
        job=labels[_JOB],
        work=f"day {day} of {labels['app']}{shard}",
        workload=labels["app"],
        started_at=seconds(started_at),
        ended_at=stopped_at or (seconds(ended["finishedAt"]) if ended else math.inf),
        succeeded=ended.get("exitCode") == 0 and stopped_at is None,
        stopped=stopped_at is not None,
    )


def read_write(event: Json, job_of_pod: dict[str, str]) -> Write | None:
    """`user` is the operator also where it acts as its agent."""
    about = event.get("objectRef", {})
    job = {"jobs": about.get("name"), "pods": job_of_pod.get(about.get("name"))}.get(about.get("resource"))
    is_write = event["verb"] in ("create", "update", "patch", "delete") and "dryRun" not in event["requestURI"]
    if not (job and is_write and event["user"]["username"] == OPERATOR and event["responseStatus"]["code"] < 300):
        return None
    creates = (event["verb"], about["resource"]) == ("create", "jobs")
    return Write(job, seconds(event["requestReceivedTimestamp"]), creates)


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def _state(pod: Json) -> Json:
    return next(iter(pod["status"].get("containerStatuses", ())), {}).get("state", {})


def _started_at(pod: Json) -> str | None:
    state = _state(pod)
    return (state.get("running") or state.get("terminated") or {}).get("startedAt")
