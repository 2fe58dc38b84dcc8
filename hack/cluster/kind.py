"""The cluster on kind, where Docker runs. Written from kind's documentation, and never run.

kind's own network plugin enforces NetworkPolicy since version 0.24.
"""

import json
import shutil
import tempfile
from pathlib import Path

from hack.cluster import images, programs
from hack.cluster.commands import api_serves, run, say, succeeds
from hack.cluster.layout import BIN, CHECKOUT, DEV, HOME, Layout

KIND = BIN / "kind"
AUDIT = """
kind: ClusterConfiguration
apiServer:
  extraArgs: {audit-policy-file: /etc/audit.yaml, audit-log-path: /var/log/audit/audit.log, audit-log-maxsize: "2000"}
  extraVolumes:
    - {name: audit-policy, hostPath: /etc/audit.yaml, mountPath: /etc/audit.yaml, readOnly: true, pathType: File}
    - {name: audit-log, hostPath: /var/log/audit, mountPath: /var/log/audit}
"""


def is_possible() -> bool:
    return succeeds("docker", "info")


def is_in_use(layout: Layout) -> bool:
    return (layout.home / "kind.json").exists()


def is_running(layout: Layout) -> bool:
    return is_in_use(layout) and api_serves(layout, "/readyz")


def start(layout: Layout) -> None:
    programs.install_from_conda("kind", ["kubernetes-kind >=0.24"])
    stop(layout)
    say("Starting Kubernetes with kind")
    layout.logs.mkdir(parents=True, exist_ok=True)
    layout.audit_log.touch()  # The API server would create it readable by root alone.
    mounts = [
        {"hostPath": str(CHECKOUT / "hack/cluster/audit.yaml"), "containerPath": "/etc/audit.yaml", "readOnly": True},
        {"hostPath": str(layout.logs), "containerPath": "/var/log/audit"},
    ]
    node = {"role": "control-plane", "extraMounts": mounts, "kubeadmConfigPatches": [AUDIT]}
    config = layout.home / "kind.json"
    config.write_text(json.dumps({"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": [node]}))
    run(KIND, "create", "cluster", *_target(layout), "--config", config, "--wait", "3m")


def stop(layout: Layout) -> None:
    run(KIND, "delete", "cluster", *_target(layout))
    for folder in (layout.logs, layout.installed):
        shutil.rmtree(folder, ignore_errors=True)
    for file in (layout.kubeconfig, layout.home / "kind.json"):
        file.unlink(missing_ok=True)


def prepare_node(layout: Layout) -> None:
    if layout == DEV:
        load_busybox(images.BUSYBOX, {})
        load(images.PYTHON, f"FROM python:{images.PYTHON_VERSION}-slim")
    else:
        copy(images.BUSYBOX, layout, images.BUSYBOX)


def load_busybox(name: str, files: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory(dir=HOME) as context:
        images.write_programs(Path(context), files)
        load(name, "FROM busybox:1\nCOPY . /", Path(context))


def load_operator() -> None:
    load(images.OPERATOR, (CHECKOUT / "Dockerfile").read_text())


def load(name: str, dockerfile: str, context: Path = CHECKOUT) -> None:
    run("docker", "build", "--tag", name, "--file", "-", context, stdin=dockerfile)
    run(KIND, "load", "docker-image", name, "--name", DEV.id)


def copy(name: str, to: Layout, new_name: str) -> None:
    """Gives another cluster an image that was built for the development cluster."""
    run("docker", "tag", name, new_name)
    run(KIND, "load", "docker-image", new_name, "--name", to.id)


def _target(layout: Layout) -> list[str | Path]:
    return ["--name", layout.id, "--kubeconfig", layout.kubeconfig]
