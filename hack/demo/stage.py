"""The demo's namespace: a source, two databases and the CronJob between them."""

import json
import secrets
from datetime import UTC, datetime
from pathlib import Path
from string import Template
from typing import Any

from hack.cluster import commands, images, kind, oci
from hack.cluster.commands import wait_for
from hack.cluster.layout import DEV

Json = dict[str, Any]

NAMESPACE = "demo"
HERE = Path(__file__).parent
POLICY = HERE / "manifests/policy.yaml"
PRODUCTION, SCRATCH = "warehouse", "scratch-db"
POSTGRES, EXTRACT = "localhost/postgres:1", "localhost/extract:1"
DRIVER = "pg8000==1.31.*"


def kubectl(*words: str | Path, stdin: str = "") -> str:
    return commands.kubectl("--namespace", NAMESPACE, *words, stdin=stdin)


def get(*words: str) -> Json:
    found: Json = json.loads(kubectl("get", *words, "--output=json"))
    return found


def load_images() -> None:
    if kind.is_in_use(DEV):
        kind.load(POSTGRES, "FROM postgres:17")
        kind.load(EXTRACT, f"FROM python:{images.PYTHON_VERSION}-slim\nRUN pip install '{DRIVER}'")
    else:
        config = {"Env": images.ENVIRONMENT}
        oci.load(POSTGRES, images.conda_layers("postgres", ["postgresql"]), config)
        oci.load(EXTRACT, [*images.python_layers(), images.packages_layer("pg8000", [DRIVER])], config)


def build() -> None:
    """Starts afresh, so that the demo can be run again."""
    kubectl("delete", "namespace", NAMESPACE, "--ignore-not-found", "--timeout=120s")
    kubectl("create", "namespace", NAMESPACE)
    for script in ("source", "extract"):
        kubectl("create", "configmap", f"{script}-script", "--from-file", HERE / f"scripts/{script}.py")
    _apply("source")
    for name in (PRODUCTION, SCRATCH):
        _apply("database", name=name, password=secrets.token_hex(12))
    # Daily, but half a day from now: a scheduled run in the middle would confuse the story.
    _apply("prices", schedule=f"0 {(datetime.now(UTC).hour + 12) % 24} * * *")
    kubectl("wait", "deployments", "--all", "--for=condition=Available", "--timeout=120s")


def run_prices(name: str) -> tuple[bool, str]:
    """Runs the CronJob now. Returns whether it succeeded, and its log."""
    kubectl("create", "job", name, "--from=cronjob/prices")
    wait_for(f"the Job {name} to end", lambda: {"succeeded", "failed"} & get("job", name)["status"].keys(), pause=1)
    return "succeeded" in get("job", name)["status"], kubectl("logs", f"job/{name}")


def has_good_revision() -> bool:
    notes = [each["metadata"].get("annotations", {}) for each in get("controllerrevisions")["items"]]
    return any("lastGood" in note.get("understudy.dev/ledger", "") for note in notes)


def rows_by_run(database: str) -> dict[str, int]:
    query = "select run, count(*) from prices group by run order by min(xmin::text::bigint)"
    psql = ["psql", "--host=/tmp", "--username=loader", "--dbname=postgres", "--no-align", "--tuples-only"]
    lines = kubectl("exec", f"deployment/{database}", "--", *psql, "--command", query).split()
    return {run: int(count) for run, count in (line.split("|") for line in lines)}


def _apply(manifest: str, **values: str) -> None:
    text = Template((HERE / f"manifests/{manifest}.yaml").read_text()).safe_substitute(values)
    kubectl("apply", "--filename=-", stdin=text)
