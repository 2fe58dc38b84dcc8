"""A small synchronous client for any kind. Objects are plain dicts; a kind is named as kubectl would take it."""

import contextlib
import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx

from hack.cluster import images, kind, oci
from hack.cluster.connection import client_options
from hack.cluster.layout import BIN, DEV
from hack.cluster.release import NAMESPACE as OPERATOR_NAMESPACE

DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
PATCH_TYPES = {"merge": "merge-patch+json", "json": "json-patch+json", "strategic": "strategic-merge-patch+json"}


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


class NotFound(ApiError, LookupError):
    """Also a LookupError, so that `eventually` waits for an object to appear."""


class Cluster:
    """The cluster as one user sees it. A method that takes `obj` also takes a reference from `ref`."""

    def __init__(self, layout=DEV):
        self.layout, self.kubeconfig = layout, layout.kubeconfig
        self.http = httpx.Client(**client_options(self.kubeconfig))
        self._user, self._groups, self._kinds = None, (), {}
        self.discover()

    def close(self):
        self.http.close()

    def as_user(self, name, groups=()):
        """The same cluster through impersonation: RBAC and admission see only this user."""
        other = copy.copy(self)
        other._user, other._groups = name, groups
        return other

    def allows(self, user, access):
        """Whether RBAC gives the user this access, a review's `resourceAttributes`."""
        spec = {"user": user, "groups": ["system:authenticated"], "resourceAttributes": access}
        return self.create({"kind": "SubjectAccessReview", "spec": spec})["status"]["allowed"]

    @property
    def username(self):
        return self._user or self.create({"kind": "SelfSubjectReview"})["status"]["userInfo"]["username"]

    def get(self, kind, name=None, namespace=None):
        """get("cronjob", "prices", "data"), or get(obj) for a fresh copy."""
        obj = kind if isinstance(kind, dict) else self.ref(kind, name, namespace)
        return self.call("GET", self._path(obj)).json()

    def find(self, kind, name=None, namespace=None):
        """Like `get`, but None if there is no such object."""
        try:
            return self.get(kind, name, namespace)
        except NotFound:
            return None

    def list(self, kind, namespace=None, labels=None, fields=None):
        if isinstance(labels, dict):
            labels = ",".join(f"{key}={value}" for key, value in labels.items())
        collection = self.ref(kind, None, namespace)
        params = {"labelSelector": labels or "", "fieldSelector": fields or ""}
        items = self.call("GET", self._path(collection), params=params).json()["items"]
        return [{**collection, **item} for item in items]

    def create(self, obj, dry_run=False):
        obj = self._typed(obj)
        collection = self.ref(obj["kind"], None, obj.get("metadata", {}).get("namespace"))
        params = {"fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        return self.call("POST", self._path(collection), json=obj, params=params).json()

    def apply(self, obj, manager="tests"):
        params = {"fieldManager": manager, "force": "true", "fieldValidation": "Strict"}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self.call("PATCH", self._path(obj), json=self._typed(obj), params=params, headers=headers).json()

    def patch(self, obj, patch, type="merge", subresource=None, manager="tests"):
        path = self._path(obj) + (f"/{subresource}" if subresource else "")
        headers = {"Content-Type": f"application/{PATCH_TYPES[type]}"}
        return self.call("PATCH", path, json=patch, params={"fieldManager": manager}, headers=headers).json()

    def edit(self, obj, change, manager="tests"):
        """Reads the object, lets `change` alter it in place, and writes it back; again if somebody came between."""
        while True:
            current = self.get(obj)
            change(current)
            try:
                return self.call("PUT", self._path(obj), json=current, params={"fieldManager": manager}).json()
            except ApiError as error:
                if error.status != 409:
                    raise

    def delete(self, obj, propagation="Background"):
        """Does not wait, and does not mind if the object is gone."""
        with contextlib.suppress(NotFound):
            self.call("DELETE", self._path(obj), params={"propagationPolicy": propagation})

    def pods_of(self, workload):
        """The pods of a Job, Deployment or StatefulSet, oldest first."""
        pods = self.list("pod", workload["metadata"]["namespace"], workload["spec"]["selector"]["matchLabels"])
        return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])

    def logs(self, obj, **params):
        """The log of a pod, or of a workload's newest pod."""
        pod = obj if obj["kind"] == "Pod" else self.pods_of(obj)[-1]
        return self.call("GET", f"{self._path(pod)}/log", params=params).text

    def operator_pods(self):
        return self.pods_of(self.get("deployment", "understudy", OPERATOR_NAMESPACE))

    def operator_log(self, **params):
        running = [pod for pod in self.operator_pods() if pod["status"]["phase"] == "Running"]
        return "".join(self.logs(pod, **params) for pod in running)

    def audit_events(self, containing=""):
        """The API server's audit events whose JSON contains some text, such as a namespace's name."""
        with self.layout.audit_log.open() as log:
            return [json.loads(line) for line in log if containing in line and line.endswith("\n")]

    def load_image(self, name, files):
        """Loads busybox plus executable `files` ({path: text}) as `name`. Loading a name again moves its tag."""
        (kind if kind.is_in_use(DEV) else images).load_busybox(name, files)
        return name

    def copy_image(self, name, new_name):
        """Gives a cluster of a test's own an image of the shared one's."""
        (kind if kind.is_in_use(DEV) else oci).copy(name, self.layout, new_name)

    def kubectl(self, *words, stdin=None, check=True):
        return self.program("kubectl", *self._impersonation_flags(), *words, stdin=stdin, check=check)

    def program(self, *command, stdin=None, check=True, env=None):
        """Runs kubectl, helm, understudy or any other program against this cluster; returns the finished process."""
        env = {**self.environment(), **(env or {})}
        done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), f"{command} failed:\n{done.stdout}{done.stderr}"
        return done

    def environment(self):
        path = os.pathsep.join([str(BIN), str(Path(sys.executable).parent), os.environ["PATH"]])
        return {**os.environ, "KUBECONFIG": str(self.kubeconfig), "PATH": path}

    def call(self, method, path, headers=None, **request):
        __tracebackhide__ = True
        identity = [("Impersonate-User", self._user)] if self._user else []
        identity += [("Impersonate-Group", group) for group in self._groups]
        response = self.http.request(method, path, headers=[*identity, *(headers or {}).items()], **request)
        if response.is_error:
            is_status = response.headers.get("Content-Type") == "application/json"
            message = response.json()["message"] if is_status else response.text
            raise (NotFound if response.status_code == 404 else ApiError)(response.status_code, message)
        return response

    def discover(self):
        """Learns the kinds that the API server has now."""
        for root in ("/api", "/apis"):
            for group in self.call("GET", root, headers={"Accept": DISCOVERY}).json()["items"]:
                version = group["versions"][0]
                for resource in version.get("resources", []):
                    known = {
                        "apiVersion": f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/"),
                        "kind": resource["responseKind"]["kind"],
                        "plural": resource["resource"],
                        "namespaced": resource["scope"] == "Namespaced",
                    }
                    for name in (known["kind"].lower(), known["plural"], *resource.get("shortNames", [])):
                        self._kinds.setdefault(name, known)

    def ref(self, kind, name, namespace=None):
        known = self._kinds[kind.lower()]
        metadata = {"name": name, "namespace": namespace}
        return {"apiVersion": known["apiVersion"], "kind": known["kind"], "metadata": metadata}

    def _typed(self, obj):
        return {"apiVersion": self._kinds[obj["kind"].lower()]["apiVersion"], **obj}

    def _path(self, obj):
        known, metadata = self._kinds[obj["kind"].lower()], obj["metadata"]
        parts = ["/api" if known["apiVersion"] == "v1" else "/apis", known["apiVersion"]]
        if known["namespaced"] and metadata.get("namespace"):
            parts += ["namespaces", metadata["namespace"]]
        return "/".join(filter(None, [*parts, known["plural"], metadata.get("name")]))

    def _impersonation_flags(self):
        return [f"--as={self._user}", *(f"--as-group={group}" for group in self._groups)] if self._user else []
