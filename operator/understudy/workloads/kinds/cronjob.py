"""A CronJob: runs on a schedule."""

import sys
from functools import lru_cache
from typing import Any

from understudy.api.base import Json
from understudy.kube.resources import CRON_JOBS
from understudy.policy.schedule import Schedule
from understudy.workloads.metadata import moment
from understudy.workloads.runs import retries
from understudy.workloads.workload import Adapter, Cron

_shared_schedule = lru_cache(maxsize=1024)(Schedule)  # thousands of CronJobs have a few between them


def _particulars(manifest: Json) -> dict[str, Any]:
    spec, status = manifest["spec"], manifest.get("status", {})
    job_spec = spec["jobTemplate"]["spec"]
    cron = Cron(
        schedule=_shared_schedule(spec["schedule"], spec.get("timeZone")),
        concurrency=sys.intern(spec.get("concurrencyPolicy", "Allow")),
        hides_failures=spec.get("failedJobsHistoryLimit") == 0 or "ttlSecondsAfterFinished" in job_spec,
        last_scheduled_at=moment(status.get("lastScheduleTime")),
        last_succeeded_at=moment(status.get("lastSuccessfulTime")),
        active=tuple(job.get("uid", "") for job in status.get("active", ())),
        starting_deadline=spec.get("startingDeadlineSeconds"),
    )
    return {"suspended": spec.get("suspend", False), "retries": retries(job_spec), "cron": cron}


ADAPTER = Adapter(CRON_JOBS, _particulars, ("cj",), job_spec_path=("spec", "jobTemplate", "spec"))
