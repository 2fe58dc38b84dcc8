"""A bare Job: a workload that is its own first run."""

from typing import Any

from understudy.api.base import Json
from understudy.kube.resources import JOBS
from understudy.workloads.launchers import launcher_of
from understudy.workloads.runs import belongs_to, retries
from understudy.workloads.workload import Adapter


def _particulars(manifest: Json) -> dict[str, Any] | None:
    _, workload_uid = belongs_to(manifest["metadata"])
    if workload_uid != manifest["metadata"]["uid"]:
        return None
    spec = manifest["spec"]
    return {"suspended": spec.get("suspend", False), "retries": retries(spec), "launcher": launcher_of(manifest)}


ADAPTER = Adapter(JOBS, _particulars, job_spec_path=("spec",), editable=False)
