"""A real one-node cluster with no Docker, for root on Linux.

It lives in its own network, mount and PID namespaces. They have no names and end with their first process, which
takes every container, mount and interface along. Only a state folder and empty cgroups can outlive a killed run.
"""

import base64
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from hack.cluster import images, oci, programs
from hack.cluster.commands import api_serves, kubectl, run, say, wait_for
from hack.cluster.layout import BIN, CHECKOUT, DEV, Layout

LINKS = IPv4Address("10.213.0.0")  # A /16, cut into one /30 for each cluster on the machine.
LINK_COUNT = 2**14


def is_possible() -> bool:
    return sys.platform == "linux" and os.geteuid() == 0


def is_running(layout: Layout) -> bool:
    return _keeper(layout) is not None and api_serves(layout, "/readyz")


def start(layout: Layout, *, with_node: bool) -> None:
    programs.install_from_conda("servers", programs.SERVERS)
    programs.install_node_packages()
    stop(layout)
    say("Starting Kubernetes")
    layout.state.mkdir(mode=0o700)
    layout.logs.mkdir(parents=True)
    host, node = _free_link(layout)
    _write_credentials(layout, node)
    keeper = _start_namespaces(layout, node, with_node)
    run("ip", "link", "add", layout.id, "type", "veth", "peer", "name", "uplink", "netns", str(keeper))
    run("ip", "address", "add", f"{host}/30", "dev", layout.id)
    run("ip", "link", "set", layout.id, "up")
    wait_for(f"the cluster to start (see {layout.logs})", (layout.state / "started").exists)


def prepare_node(layout: Layout) -> None:
    if layout == DEV:
        images.load_basics()
    else:
        for name in (images.PAUSE, images.BUSYBOX):
            oci.copy(name, layout, name)
    for path in ("/api/v1/nodes/localhost", "/api/v1/namespaces/default/serviceaccounts/default"):
        wait_for(f"{path} (see {layout.logs})", partial(api_serves, layout, path))
    kubectl("wait", "node/localhost", "--for=condition=Ready", "--timeout=120s", layout=layout)


def stop(layout: Layout) -> None:
    if keeper := _keeper(layout):
        os.kill(keeper, signal.SIGKILL)
    wait_for("the cluster's processes to end", lambda: _remove_cgroups(layout))
    wait_for("the cluster's interface to go", lambda: not Path("/sys/class/net", layout.id).exists())
    for folder in (layout.state, layout.logs, layout.installed):
        if folder.exists():
            shutil.rmtree(folder)
    layout.kubeconfig.unlink(missing_ok=True)


def _keeper(layout: Layout) -> int | None:
    """The process that holds the namespaces. Its command line is checked, because a pid can be reused."""
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = int((layout.state / "pid").read_text())
        if layout.id in Path(f"/proc/{pid}/cmdline").read_text():
            return pid
    return None


def _start_namespaces(layout: Layout, address: IPv4Address, with_node: bool) -> int:
    unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    init = [sys.executable, "-m", "hack.cluster.node.init", layout.name, str(address), str(with_node), layout.id]
    with (layout.logs / "init.log").open("w") as log:
        keeper = subprocess.Popen(
            [*unshare, *init],
            cwd=CHECKOUT,
            env={"PATH": f"{BIN}:{os.environ['PATH']}"},  # No proxy settings, and nobody's KUBECONFIG.
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ).pid
    (layout.state / "pid").write_text(str(keeper))
    wait_for(
        f"new namespaces (see {layout.logs}/init.log; a container must be privileged)",
        (layout.state / "unshared").exists,
        seconds=30,
    )
    return keeper


def _free_link(layout: Layout) -> tuple[IPv4Address, IPv4Address]:
    interfaces = json.loads(run("ip", "-json", "address"))
    taken = {address.get("local") for interface in interfaces for address in interface["addr_info"]}
    preferred = int(layout.id[-8:], 16)
    hosts = (LINKS + (preferred + step) % LINK_COUNT * 4 + 1 for step in range(LINK_COUNT))
    host = next(host for host in hosts if str(host) not in taken)
    return host, host + 1


def _write_credentials(layout: Layout, address: IPv4Address) -> None:
    key, certificate = layout.state / "tls.key", layout.state / "tls.crt"
    run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", key)
    names = f"subjectAltName=IP:{address},IP:10.96.0.1,DNS:kubernetes.default.svc"
    request = ["-subj", "/CN=kubernetes", "-addext", names, "-addext", "keyUsage=digitalSignature,keyCertSign"]
    run("openssl", "req", "-x509", "-days", "365", "-key", key, "-out", certificate, *request)
    server = {
        "server": f"https://{address}:6443",
        "certificate-authority-data": base64.b64encode(certificate.read_bytes()).decode(),
    }
    # Kubernetes' own components have a user of their own, which the audit log leaves out.
    for user, path in (("admin", layout.kubeconfig), ("components", layout.state / "kubeconfig")):
        token = secrets.token_hex(16)
        with (layout.state / "tokens.csv").open("a") as tokens:
            tokens.write(f"{token},{user},{user},system:masters\n")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": layout.id,
            "clusters": [{"name": layout.id, "cluster": server}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": layout.id, "context": {"cluster": layout.id, "user": user}}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))


def _remove_cgroups(layout: Layout) -> bool:
    """False while a process is still in one of them."""
    mount = Path("/sys/fs/cgroup")
    try:
        for root in (mount / layout.id, *mount.glob(f"*/{layout.id}")):
            for folder, _, _ in os.walk(root, topdown=False):
                Path(folder).rmdir()
    except OSError:
        return False
    return True
