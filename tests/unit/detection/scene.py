"""Workloads, Jobs and pods as the API server would give them, at times in seconds from a Monday's midnight."""

from datetime import UTC, datetime, timedelta
from itertools import count

from understudy.api.policy import Rules
from understudy.detect import detectors
from understudy.detect.history import judged_runs, unseen_success_at
from understudy.detect.signals import Facts
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.ledger import GoodRun, Ledger
from understudy.workloads.pods import read_pod
from understudy.workloads.runs import SCHEDULED_AT, read_run

MINUTE, HOUR, DAY = 60, 3600, 86400
MONDAY = datetime(2027, 1, 4, tzinfo=UTC)
TEMPLATE = {"spec": {"containers": [{"name": "main"}]}}
_versions = count(1)


def at(seconds):
    return MONDAY + timedelta(seconds=seconds)


def stamp(seconds):
    return None if seconds is None else at(seconds).isoformat()


def condition(kind, since, status="True", **fields):
    return {"type": kind, "status": status, "lastTransitionTime": stamp(since), **fields}


def _metadata(name, created, **fields):
    version = next(_versions)
    identity = {"namespace": "data", "name": name, "uid": name, "resourceVersion": str(version)}
    return identity | {"creationTimestamp": stamp(created), **fields}


def cronjob(schedule="@hourly", *, edited=0, scheduled=None, succeeded=None, active=(), deadline=None, **spec):
    status = {"lastScheduleTime": stamp(scheduled), "lastSuccessfulTime": stamp(succeeded)}
    status["active"] = [{"uid": run.uid} for run in active]
    spec |= {"schedule": schedule, "jobTemplate": {"spec": {"template": TEMPLATE, "activeDeadlineSeconds": deadline}}}
    metadata = _metadata("load", 0, managedFields=[{"time": stamp(edited)}])
    return ADAPTERS["CronJob"].read({"metadata": metadata, "spec": spec, "status": status})


def service(kind="Deployment", replicas=1, **status):
    status = {"observedGeneration": 1, "replicas": replicas, "updatedReplicas": replicas} | status
    manifest = {"metadata": _metadata("api", 0), "spec": {"replicas": replicas, "template": TEMPLATE}, "status": status}
    return ADAPTERS[kind].read(manifest)


def job(created, *conditions, by_cron=True, generation=1, deadline=None, **status):
    owner = {"kind": "CronJob", "name": "load", "uid": "load"}
    annotations = {SCHEDULED_AT: stamp(created)} if by_cron else {}
    metadata = _metadata(
        f"load-{created}", created, ownerReferences=[owner], annotations=annotations, generation=generation
    )
    spec = {"template": TEMPLATE, "activeDeadlineSeconds": deadline}
    return read_run({"metadata": metadata, "spec": spec, "status": {"conditions": conditions, **status}})


def succeeded(created, ended, **options):
    return job(created, condition("Complete", ended), succeeded=1, **options)


def failed(created, ended, reason="BackoffLimitExceeded", **options):
    return job(created, condition("Failed", ended, reason=reason), failed=1, **options)


def running(since):
    return {"state": {"running": {"startedAt": stamp(since)}}}


def waiting(reason):
    return {"state": {"waiting": {"reason": reason}}}


def exited(code, when, reason=None):
    reason = reason or ("Error" if code else "Completed")
    return {"state": {"terminated": {"exitCode": code, "reason": reason, "finishedAt": stamp(when)}}}


def restarted(now, before, times=2):
    return now | {"lastState": before["state"], "restartCount": times}


def pod(created, main=None, *conditions, phase="Running", deleted=None, revision="a", index=None, **others):
    """Further containers go by their role: init=, sidecar= and other=."""
    metadata = _metadata(f"pod-{next(_versions)}", created, ownerReferences=[{"kind": "Job", "uid": "job"}])
    metadata |= {"labels": {"pod-template-hash": revision}, "deletionTimestamp": stamp(deleted)}
    metadata["annotations"] = {"batch.kubernetes.io/job-completion-index": index}
    spec = {
        "containers": [{"name": "main"}, {"name": "other"}],
        "initContainers": [{"name": "init"}, {"name": "sidecar", "restartPolicy": "Always"}],
    }
    statuses = [{"name": name, **state} for name, state in (others | {"main": main}).items() if state]
    status = {"phase": phase, "conditions": conditions, "containerStatuses": statuses}
    return read_pod({"metadata": metadata, "spec": spec, "status": status})


def usually(seconds):
    return Ledger(last_good=GoodRun(started_at=at(-seconds), finished_at=at(0)))


class Scene:
    """Each run is a Job, or a tuple of a Job and its pods."""

    def __init__(self, workload, *runs, ledger=None, rules=None, **more):
        runs = [run if isinstance(run, tuple) else (run,) for run in runs]
        pods, jobs, ledger = {run.uid: pods for run, *pods in runs}, [run for run, *_ in runs], ledger or Ledger()

        def pods_of(run):
            return pods.get(run.uid, [])

        judged = judged_runs(workload, ledger, jobs, pods_of)
        more["unseen_success_at"] = unseen_success_at(workload, ledger, jobs)
        self.facts = Facts(workload, Rules.model_validate(rules or {}), ledger, judged, pods_of, **more)

    def detection(self, kind, now):
        return detectors.detect(self.facts, at(now))[kind]

    def signal(self, kind, now=400 * DAY):
        return self.detection(kind, now).signal

    def opens_at(self, kind, now=0):
        """Follows the wake-ups from `now`, so it also shows that the deadline needs no polling."""
        while not (found := self.detection(kind, now)).signal:
            if found.look_again is None or now > 400 * DAY:
                return None
            assert found.look_again > at(now)
            now = int((found.look_again - MONDAY).total_seconds())
        return now
