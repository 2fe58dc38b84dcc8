"""Puts this checkout's CRDs, image and chart into the cluster, skipping each that has not changed."""

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hack.cluster import images, kind
from hack.cluster.commands import SetupError, kubectl, run, say, wait_for
from hack.cluster.layout import BIN, CHECKOUT, DEV

NAMESPACE = "understudy-system"
CRDS = CHECKOUT / "crds"
CHART = CHECKOUT / "charts/understudy"
VALUES = CHECKOUT / "hack/cluster/values.yaml"
REVISION = "deployment.kubernetes.io/revision"
OPERATOR = ["--namespace", NAMESPACE, "deployment/understudy"]


def install() -> None:
    # A copy is checked and packed, so that an edit made meanwhile cannot slip in between.
    with tempfile.TemporaryDirectory() as work:
        package = Path(work, "understudy")
        shutil.copytree(CHECKOUT / "operator/understudy", package, ignore=shutil.ignore_patterns("__pycache__"))
        with _changed("image", package, CHECKOUT / "pyproject.toml", CHECKOUT / "constraints.txt") as new_image:
            if new_image:
                _load_image(package)
            _apply_crds()
            _install_chart(restart=new_image)
    wait_for(f"the operator to be ready (see the pods in {NAMESPACE})", _is_rolled_out, seconds=180, pause=1)


def _load_image(package: Path) -> None:
    say("Building the operator's image")
    run(sys.executable, "-B", "-c", "import understudy.runtime.process", env={"PYTHONPATH": str(package.parent)})
    if kind.is_in_use(DEV):
        kind.load_operator()
    else:
        images.load_operator(package)


def _apply_crds() -> None:
    with _changed("crds", CRDS) as changed:
        if changed:
            say("Applying the CRDs")
            kubectl("apply", "--server-side", "--force-conflicts", "--filename", CRDS)
            kubectl("wait", "--for=condition=Established", "--filename", CRDS)


def _install_chart(*, restart: bool) -> None:
    was_running = kubectl("get", *OPERATOR, "--ignore-not-found")
    with _changed("chart", CHART, VALUES) as changed:
        if changed or not was_running:
            say("Installing the chart")
            target = ["--kubeconfig", str(DEV.kubeconfig), "--namespace", NAMESPACE, "--create-namespace"]
            options = ["--values", str(VALUES), "--take-ownership", "--force-conflicts", "--history-max=2"]
            run(BIN / "helm", "upgrade", "--install", "understudy", CHART, *target, *options)
    if restart and was_running:
        kubectl("rollout", "restart", *OPERATOR)


def _is_rolled_out() -> bool:
    """Raises as soon as a new pod has crashed, where `kubectl rollout status` would wait for its time-out."""
    progress = kubectl("rollout", "status", *OPERATOR, "--watch=false")
    if "successfully rolled out" in progress:
        return True
    if "to be observed" in progress:
        return False
    newest = max(_list("replicasets"), key=lambda each: int(each["metadata"]["annotations"][REVISION]))
    for pod in _list("pods", f"--selector=pod-template-hash={newest['metadata']['labels']['pod-template-hash']}"):
        for container in pod["status"].get("containerStatuses", []):
            if container["restartCount"] and "running" not in container["state"]:
                crash = container["lastState"].get("terminated", {})
                raise SetupError(f"The cluster is up, but the operator crashes:\n{crash.get('message', crash)}")
    return False


def _list(*words: str) -> list[dict[str, Any]]:
    return list(json.loads(kubectl("get", *words, "--namespace", NAMESPACE, "--output=json"))["items"])


@contextmanager
def _changed(name: str, *sources: Path) -> Iterator[bool]:
    """Whether `sources` differ from the last time that the block ran to its end."""
    digest = hashlib.sha256()
    for source in sources:
        for file in filter(Path.is_file, [source, *sorted(source.rglob("*"))]):
            digest.update(str(file.relative_to(source)).encode() + b"\0" + file.read_bytes())
    stamp = DEV.installed / name
    yield not stamp.exists() or stamp.read_text() != digest.hexdigest()
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text(digest.hexdigest())
