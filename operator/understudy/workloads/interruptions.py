"""Whether a Complete Job was in fact stopped half-way. Many programs exit with 0 on SIGTERM."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from understudy.api.base import Json
from understudy.kube.client import Client
from understudy.kube.resources import EVENTS
from understudy.workloads.ledger import Interruption
from understudy.workloads.metadata import moment
from understudy.workloads.pods import Container, Pod
from understudy.workloads.runs import Run
from understudy.workloads.template import main_container

POD_DELETED = "PodDeleted"
_DELETED = (POD_DELETED, "its pod was deleted while it worked, and exited with code 0")
_EVENTS_KEPT_FOR = timedelta(hours=1)  # the API server's default
_Cause = tuple[str, str]  # a reason and a message


async def find_interruption(client: Client, run: Run, pods: Sequence[Pod], now: datetime) -> Interruption | None:
    if run.stops_stragglers:
        return None
    finished = [(pod, c) for pod in pods if pod.phase == "Succeeded" for c in pod.containers if c.role == "main"]
    cause = next(filter(None, (_marked(pod, main) for pod, main in finished)), None)
    if not finished and not run.failed_pods:  # the pods' watch may lag behind the Job's, and the pod be gone
        cause = next((pod.verdict or _DELETED for pod in pods if pod.deleting and _is_at_work(pod)), None)
    if now < run.ended_at + _EVENTS_KEPT_FOR:
        for pod, main in finished:
            if not cause and (run.template.can_be_killed_unmarked or pod.disrupted or _ended_as_deleted(pod, main)):
                cause = await _from_events(client, pod, main)
        if not (cause or finished) and run.had_pods and not run.failed_pods and not run.edited:
            cause = await _of_a_deleted_pod(client, run)
    return cause and Interruption(uid=run.uid, reason=cause[0], message=cause[1][:300])


def _is_at_work(pod: Pod) -> bool:
    return any(container.running_since for container in pod.containers if container.role == "main")


def _marked(pod: Pod, main: Container) -> _Cause | None:
    ended = main.exit.finished_at if main.exit else None
    if not (pod.deleted_at and ended):
        return pod.verdict if pod.verdict and pod.verdict[0] in ("Evicted", "TerminationByKubelet") else None
    if ended > pod.deleted_at or (pod.disrupted and ended == pod.deleted_at):
        return pod.verdict or _DELETED
    return None


def _ended_as_deleted(pod: Pod, main: Container) -> bool:
    """Times are in whole seconds, and a TTL can delete a pod in the second that it ends."""
    return main.exit is not None and pod.deleted_at is not None and main.exit.finished_at == pod.deleted_at


async def _from_events(client: Client, pod: Pod, main: Container) -> _Cause | None:
    """The kubelet leaves no mark on a pod that it evicts for its storage, or kills for a probe."""
    events = await client.items(EVENTS, pod.namespace, fields=f"involvedObject.uid={pod.uid}")
    last_life = main.started_at + timedelta(seconds=1) if main.restarts and main.started_at else pod.created_at
    if not any(_is_kill(event, main.name, last_life) for event in events):
        return None
    told = {event.get("reason"): event.get("message", "") for event in events}
    return next(((reason, told[reason]) for reason in ("Evicted", "Unhealthy") if reason in told), _DELETED)


async def _of_a_deleted_pod(client: Client, run: Run) -> _Cause | None:
    """It came and went while nothing watched."""
    content = run.template.to_json()
    main = main_container(content["spec"], content["annotations"])["name"]
    own = re.compile(rf"{re.escape(run.name)}(-\d{{1,5}})?-[a-z0-9]{{5}}")
    events = await client.items(EVENTS, run.namespace, fields="reason=Killing")
    ours = (event for event in events if own.fullmatch(event["involvedObject"].get("name", "")))
    return _DELETED if any(_is_kill(event, main, run.created_at) for event in ours) else None


def _is_kill(event: Json, container: str, since: datetime) -> bool:
    is_about_it = event["involvedObject"].get("fieldPath") == f"spec.containers{{{container}}}"
    return is_about_it and event.get("reason") == "Killing" and (moment(event.get("lastTimestamp")) or since) >= since
