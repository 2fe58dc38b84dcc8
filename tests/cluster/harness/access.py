"""Users with exactly the rights that a test names, and what the API server tells them."""

import secrets
from contextlib import contextmanager

import pytest

from hack.cluster.release import NAMESPACE
from tests.cluster.harness.builders import target
from tests.cluster.harness.client import ApiError
from tests.cluster.harness.waiting import eventually

OPERATOR = f"system:serviceaccount:{NAMESPACE}:understudy"
AGENT, GUARD = "understudy:agent", "understudy:guard"


def attributes(right, namespace=None):
    """A right as `kubectl auth can-i` takes it: "patch cronjobs.batch", "get secrets/login", "get pods log"."""
    verb, what, *subresource = right.split()
    kind, _, name = what.partition("/")
    resource, _, group = kind.partition(".")
    access = {"verb": verb, "group": group, "resource": resource, "name": name, "namespace": namespace}
    return access | {"subresource": "".join(subresource)}


def may(cluster, user, right, namespace=None):
    return cluster.allows(user, attributes(right, namespace))


def grant(ns, user, *rights):
    rules = [
        {
            "verbs": [access["verb"]],
            "apiGroups": [access["group"]],
            "resources": [f"{access['resource']}/{access['subresource']}".rstrip("/")],
            "resourceNames": [access["name"]] if access["name"] else [],
        }
        for access in map(attributes, rights)
    ]
    name = f"granted-{secrets.token_hex(3)}"
    ns.create("Role", name, rules=rules)
    ns.create("RoleBinding", name, subjects=[{"kind": "User", "name": user}], roleRef={"kind": "Role", "name": name})
    eventually(lambda: all(may(ns.cluster, user, right, ns.name) for right in rights))
    return ns.cluster.as_user(user)


@contextmanager
def refused(*words):
    """Asserts that the API server says no, in these words, and that no rule broke in saying so."""
    with pytest.raises(ApiError) as refusal:
        yield
    message = refusal.value.message
    assert refusal.value.status in (400, 403, 409, 422), message
    assert "resulted in error" not in message
    for each in words:
        assert each in message


def planned(ns, workload, name="plan", user=None):
    """An operation of the agent's, as the operator would create it. Only for a namespace that no operator watches."""
    user = user or ns.cluster.as_user(OPERATOR)
    plan = {"incident": "an-incident", "incidentUid": "0", "workload": target(workload), "digest": "0"}
    plan |= {"summary": "Undo it", "runTimeout": "10m", "approvalTTL": "1d", "undoTTL": "3d"}
    spec = {"type": "Rollback", "targets": [target(workload)], "requestedBy": user.username, "plan": plan}
    return ns.create("ReversibleOperation", name, spec=spec, user=user)
