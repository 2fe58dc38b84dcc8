"""An operator of a test's own: a local process with the real one's rights, to configure, stop and kill at will."""

import contextlib
import json
import os
import secrets
import sys
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from hack.cluster.release import NAMESPACE
from tests.cluster.harness.access import OPERATOR
from tests.cluster.harness.client import NotFound
from tests.cluster.harness.process import LocalServer

PROGRAM = Path(sys.executable).with_name("understudy")


class Operator(LocalServer):
    """Watches only `namespaces`, of which `ns` is the first.

    settings  those of api/settings.py, as in max_recoveries=1, receivers={...} or scratch__assume_isolated=False
    server    another address for the API server, such as a proxy's
    program   another `understudy`
    env       further variables
    """

    READY = "/readyz"

    def __init__(self, cluster, namespaces, folder, *, server=None, program=PROGRAM, env=None, **settings):
        super().__init__(folder)
        self.cluster, self.namespaces, self.ns = cluster, namespaces, namespaces[0]
        self.program, self.env = program, env or {}
        self.settings = {
            "watch_namespaces": [namespace.name for namespace in namespaces],
            "lease_name": f"own-{secrets.token_hex(4)}",
            "port": self.port,
            "scratch__assume_isolated": True,
            **settings,
        }
        self.kubeconfig = folder / "kubeconfig"
        self.write_kubeconfig(server)

    def command(self):
        return [str(self.program), "run"]

    def environment(self):
        foreign = ("UNDERSTUDY_", "KUBERNETES_", "PYTHONPATH")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        settings = {
            f"UNDERSTUDY_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in self.settings.items()
        }
        return inherited | settings | {"KUBECONFIG": str(self.kubeconfig), "PYTHONUNBUFFERED": "1"} | self.env

    @property
    def lease(self):
        return self.cluster.ref("lease", self.settings["lease_name"], NAMESPACE)

    def kill(self, keep_lease=False):
        """SIGKILL. The Lease goes too, or the next start would wait until it lapses."""
        super().kill()
        if not keep_lease:
            self.cluster.delete(self.lease)

    def restart(self, **settings):
        """Kills it if it still runs, and starts it with these settings changed."""
        self.kill()
        self.settings |= settings
        return self.start()

    def metric(self, name, **labels):
        """The sum of the samples of that name that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def clean_up(self):
        """With the operator gone, its finalizers would keep the namespaces from ever being deleted."""
        self.kill()
        for record in ("admission", "doctor"):
            self.cluster.delete(self.cluster.ref("configmap", f"{self.settings['lease_name']}-{record}", NAMESPACE))
        # Admission leaves an operation's finalizer to the operator's own identity.
        itself = self.cluster.as_user(OPERATOR)
        for kind, user in {"reversibleoperation": itself, "job": self.cluster}.items():
            for held in (each for namespace in self.namespaces for each in namespace.list(kind)):
                if held["metadata"].get("finalizers"):
                    with contextlib.suppress(NotFound):
                        user.patch(held, {"metadata": {"finalizers": None}})

    def write_kubeconfig(self, server):
        config = yaml.safe_load(self.cluster.kubeconfig.read_text())
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/understudy/token"
        token = self.cluster.call("POST", path, json={"spec": {"expirationSeconds": 7200}}).json()["status"]["token"]
        config["users"][0]["user"] = {"token": token}
        if server:
            config["clusters"][0]["cluster"]["server"] = server
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(yaml.safe_dump(config))
