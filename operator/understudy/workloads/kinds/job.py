"""A bare Job: a workload that is its own first run."""

from datetime import timedelta
from typing import Any

from understudy.api.base import Json
from understudy.kube.resources import JOBS
from understudy.workloads.launchers import launcher_of
from understudy.workloads.metadata import condition, moment
from understudy.workloads.runs import belongs_to, retries
from understudy.workloads.workload import Adapter

_LINGERS_FOR = timedelta(minutes=5)  # less than its run and its pods are remembered


def _particulars(manifest: Json) -> dict[str, Any] | None:
    _, workload_uid = belongs_to(manifest["metadata"])
    if workload_uid != manifest["metadata"]["uid"]:
        return None
    spec = manifest["spec"]
    particulars = {"suspended": spec.get("suspend", False), "retries": retries(spec), "launcher": launcher_of(manifest)}
    failed = condition(manifest.get("status", {}), "Failed") if "ttlSecondsAfterFinished" in spec else None
    if failed and (failed_at := moment(failed.get("lastTransitionTime"))):
        particulars["lingers_until"] = failed_at + _LINGERS_FOR
    return particulars


ADAPTER = Adapter(JOBS, _particulars, job_spec_path=("spec",), editable=False)
