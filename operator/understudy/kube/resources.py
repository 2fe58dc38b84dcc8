"""The kinds of object that Understudy touches, and where the API server serves them."""

from typing import NamedTuple
from urllib.parse import quote

from understudy.api import names
from understudy.api.base import Json


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        parts = ["namespaces", namespace] if namespace else []
        parts += filter(None, (self.plural, name, subresource))
        root = "apis" if "/" in self.api_version else "api"
        return f"/{root}/{self.api_version}/" + "/".join(quote(part, safe="") for part in parts)

    def manifest(self, metadata: Json, **body: object) -> Json:
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, **body}

    def owner_reference(self, name: str, uid: str) -> Json:
        return {"apiVersion": self.api_version, "kind": self.kind, "name": name, "uid": uid}


CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
EVENTS = Resource("v1", "Event", "events")
NAMESPACES = Resource("v1", "Namespace", "namespaces")
PODS = Resource("v1", "Pod", "pods")
SECRETS = Resource("v1", "Secret", "secrets")
SERVICES = Resource("v1", "Service", "services")
CRON_JOBS = Resource("batch/v1", "CronJob", "cronjobs")
JOBS = Resource("batch/v1", "Job", "jobs")
DEPLOYMENTS = Resource("apps/v1", "Deployment", "deployments")
STATEFUL_SETS = Resource("apps/v1", "StatefulSet", "statefulsets")
CONTROLLER_REVISIONS = Resource("apps/v1", "ControllerRevision", "controllerrevisions")
LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases")
NETWORK_POLICIES = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
SELF_REVIEWS = Resource("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews")
ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews")

POLICIES = Resource(names.API_VERSION, "RecoveryPolicy", "recoverypolicies")
INCIDENTS = Resource(names.API_VERSION, "Incident", "incidents")
OPERATIONS = Resource(names.API_VERSION, "ReversibleOperation", "reversibleoperations")
WINDOWS = Resource(names.API_VERSION, "MaintenanceWindow", "maintenancewindows")

BY_KIND = {resource.kind: resource for resource in (CONFIG_MAPS, CRON_JOBS, JOBS, DEPLOYMENTS, STATEFUL_SETS)}


class Handle(NamedTuple):
    """One object, and no later one of its name."""

    resource: Resource
    namespace: str
    name: str
    uid: str
    by_name: bool = False  # what is stored for it outlives it, and passes to its successor

    @property
    def key(self) -> "Key":
        return Key(self.resource.kind, self.namespace, self.name)

    @property
    def reference(self) -> Json:
        return self.resource.owner_reference(self.name, self.uid)


class Key(NamedTuple):
    """Names an object, and with it a unit of work on the queue."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.kind.lower()}/{self.name}"
