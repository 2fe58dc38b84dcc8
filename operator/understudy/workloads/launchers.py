"""What else starts Jobs. A launcher retries and cleans up by its own rules, so Understudy starts no run for it."""

from collections.abc import Mapping
from typing import NamedTuple

from understudy.api.base import Json


class Launcher(NamedTuple):
    name: str
    marks: tuple[tuple[str, ...], ...] = ()  # it launched a Job that has all the labels or annotations of one of these
    prefixes: tuple[str, ...] = ()  # of the labels and annotations by which it would claim a copy
    self_contained: bool = True  # its pods do not report to it, so one can be rehearsed


LAUNCHERS = (
    Launcher(
        "Airflow",
        (("dag_id", "task_id"),),
        ("dag_id", "task_id", "run_id", "try_number", "map_index", "airflow", "kubernetes_pod_operator"),
    ),
    Launcher("Dagster", (("dagster/run-id", "dagster/op"),), ("dagster/",)),
    Launcher("Dagster", (("dagster/run-id",), ("dagster/job",)), ("dagster/",), self_contained=False),
    Launcher("Prefect", (("prefect.io/flow-run-id",), ("prefect.io/flow-name",)), ("prefect.io/",), False),
    Launcher("KEDA", (("scaledjob.keda.sh/name",),), ("scaledjob.keda.sh/",)),
    Launcher("Argo Workflows", (("workflows.argoproj.io/workflow",),), ("workflows.argoproj.io/",), False),
    Launcher("Spark", (("spark-role",), ("spark-app-selector",)), ("spark-",), False),
    Launcher("a Helm hook", (("helm.sh/hook",),), ("helm.sh/hook",)),
    Launcher("an Argo CD hook", (("argocd.argoproj.io/hook",),), ("argocd.argoproj.io/hook",)),
)
_FIRST_MARKS = frozenset(marks[0] for launcher in LAUNCHERS for marks in launcher.marks)
_PREFIXES = tuple(prefix for launcher in LAUNCHERS for prefix in launcher.prefixes)
_JOB_CONTROLLER = "kubernetes.io/job-controller"


def launcher_of(job: Json) -> Launcher | None:
    metadata, pod = job["metadata"], job["spec"]["template"].get("metadata", {})
    tags = {*metadata.get("labels", ()), *metadata.get("annotations", ()), *pod.get("labels", ())}
    if not _FIRST_MARKS.isdisjoint(tags):
        for launcher in LAUNCHERS:
            if any(tags.issuperset(marks) for marks in launcher.marks):
                return launcher
    for owner in metadata.get("ownerReferences", ()):
        if owner.get("controller") and owner["kind"] != "CronJob":
            return Launcher(f"{owner['kind']} {owner['name']}")
    manager = job["spec"].get("managedBy", _JOB_CONTROLLER)
    return None if manager == _JOB_CONTROLLER else Launcher(manager)


def without_marks(tags: Mapping[str, str]) -> dict[str, str]:
    """Airflow, for one, adopts and deletes any pod with its labels."""
    return {key: value for key, value in tags.items() if not key.startswith(_PREFIXES)}
