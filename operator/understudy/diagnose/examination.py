"""Reading what a run left behind: the cause of a failure, or the profile of a success. Scrubbing comes first."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address

from understudy.api import names
from understudy.api.incident import FailedRun, IncidentStatus
from understudy.api.policy import Rules
from understudy.detect.failures import Failure, blame
from understudy.diagnose.classify import Classification, classify
from understudy.diagnose.scrub import Scrubber
from understudy.evidence.reading import Reading, read_profile, without_profile_lines
from understudy.kube.resources import EVENTS
from understudy.workloads.dependencies import service_named
from understudy.workloads.runs import Run
from understudy.workloads.secrets import Secrets
from understudy.workloads.world import World

_EXAMINED = 96 * 1024  # characters from the end of the log
_MOST_PODS = 100
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


@dataclass(frozen=True)
class Examination:
    failure: Failure
    found: Classification
    log: str  # scrubbed

    def describe(self, secrets: Secrets) -> str:
        return self.found.error if secrets.readable and self.found.error else str(self.failure)


async def examine(
    world: World, failure: Failure, scrubber: Scrubber, aliases: Mapping[str, str] | None = None
) -> Examination:
    """`aliases` turns the names of a rehearsal's copies back into the originals', so that signatures agree."""
    if failure.run and not failure.run.is_active:
        failure = blame(failure.run, await world.final_pods_of(failure.run))
    if failure.reason is None:
        failure = await _from_events(world, failure)
    log = ""
    if failure.pod and failure.container:
        log = (await world.logs.read(failure.pod, failure.container)).log
    if len(log) > _EXAMINED:
        log = log[log.rfind("\n", 0, -_EXAMINED) + 1 :]  # whole lines, so that no credential is cut in two
    text = without_profile_lines(f"{log.rstrip()}\n{failure.message}".strip("\n"))
    for alias, original in (aliases or {}).items():
        text = text.replace(alias, original)
    text = scrubber.text(text)
    return Examination(failure, classify(text, failure.exit_code, failure.reason), text)


def note_examination(
    status: IncidentStatus, examination: Examination, secrets: Secrets, host: tuple[str, bool] | None
) -> None:
    failure, found = examination.failure, examination.found
    status.failure_class, status.signature, status.excerpt = found.failure_class, found.signature, found.excerpt or None
    status.error = found.error or None if secrets.readable else None
    name, status.host_is_outside = host or (None, False)
    status.host = name if secrets.readable or not name else hidden_host(name)
    if subject := failure.run or failure.pod:
        earlier, status.run = (
            status.run,
            FailedRun(
                name=subject.name,
                uid=subject.uid,
                container=failure.container and failure.container.name,
                reason=failure.reason,
                exit_code=failure.exit_code,
                scheduled_time=failure.run and failure.run.scheduled_at,
                disrupted=found.disrupted or bool(failure.pod and failure.pod.disrupted),
                work_done=failure.work_done,
                started=failure.started,
                images=failure.pod.images if failure.pod else {},
            ),
        )
        if failure.run:
            _note_run(status.run, failure.run, earlier)


def _note_run(failed: FailedRun, run: Run, earlier: FailedRun | None) -> None:
    """What decides whether it may be repeated, kept for when its Job is gone."""
    if run.operation and earlier:  # a re-run stands for the run that it repeated
        failed.by_hand, failed.launcher = earlier.by_hand, earlier.launcher
    else:
        failed.by_hand, failed.launcher = not run.by_cron, run.launcher and run.launcher.name
    # After a restart, a CronJob's former templates are no longer known.
    failed.custom = earlier.custom if earlier and earlier.uid == run.uid and earlier.template else run.custom
    failed.created_at, failed.template = run.created_at, run.template.digest
    failed.retried, failed.finished_shards = run.retried, run.finished_shards


async def read_output(world: World, run: Run, rules: Rules, scrubber: Scrubber) -> Reading | None:
    """The profile of a run that succeeded. None if its pods or their logs are gone, so that nothing can be said."""
    pods = [pod for pod in await world.final_pods_of(run) if pod.phase == "Succeeded"]
    if not pods:
        return None
    if len(pods) > _MOST_PODS:
        return Reading(problem=f"TooManyPods: profiles are read from at most {_MOST_PODS} pods of a run")
    outputs = await asyncio.gather(*(world.logs.read(pod, container) for pod in pods for container in pod.containers))
    reading = await asyncio.to_thread(read_profile, outputs, rules.profile, scrubber.text)
    if not reading.profile and any(output.lost for output in outputs):
        return None
    return replace(reading, incomplete=any(output.truncated for output in outputs))


async def _from_events(world: World, failure: Failure) -> Failure:
    """A quota, a missing ServiceAccount or a volume that cannot be mounted shows only in Events."""
    subject = failure.pod or failure.run or failure.service
    if subject is None:
        return failure
    events = await world.client.items(
        EVENTS, subject.namespace, fields=f"involvedObject.uid={subject.uid},type=Warning"
    )
    telling = [event for event in events if event.get("reason", "").startswith("Failed")]
    latest = max(telling, key=lambda event: event.get("lastTimestamp") or "", default=None)
    if latest:
        return replace(failure, reason=latest["reason"], message=latest.get("message", ""))
    if failure.run and failure.run.reason == "DeadlineExceeded":  # nothing held the pod up: the time was too short
        return replace(failure, reason=failure.run.reason, message=failure.run.message or "")
    return failure


def locate(world: World, host: str | None, namespace: str) -> tuple[str, bool] | None:
    """One spelling for one host, so that an outage is seen across namespaces, and whether it is outside the cluster."""
    if not host or host in _LOCAL_HOSTS:
        return None
    with suppress(ValueError):
        return host, ip_address(host).is_global
    service = service_named(host, namespace)
    if service and world.policies.namespaces.get("", service[0]):
        return f"{service[1]}.{service[0]}", False
    return host, True


def hidden_host(host: str) -> str:
    return host if host.startswith("#") else f"#{names.digest(host)[:16]}"
