"""The admission policies are removed and put back: nothing that was pending meanwhile is honoured."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
import yaml

from hack.cluster.layout import CHECKOUT
from hack.cluster.release import NAMESPACE
from tests.cluster.harness import ApiError, eventually
from tests.cluster.harness.access import OPERATOR, planned
from tests.cluster.harness.control_plane import BareNamespace, control_plane, rediscovered
from understudy.api.incident import Incident
from understudy.api.operation import ReversibleOperation
from understudy.api.settings import Settings
from understudy.kube.client import Client
from understudy.kube.connection import Connection
from understudy.operations.admission import Admission
from understudy.workloads.world import World

INSTALL = CHECKOUT / "manifests/install.yaml"
ADMISSION = [each for each in yaml.safe_load_all(INSTALL.read_text()) if each and "Admission" in each["kind"]]
WORKLOAD = {"kind": "CronJob", "metadata": {"name": "prices"}}
DRILL = {"type": "Drill", "target": {"kind": "CronJob", "name": "prices"}}
APPROVAL = {"metadata": {"annotations": {"understudy.dev/approve": "alice"}}}


def is_enforced(ns):
    forged = ns.manifest("Incident", "x", annotations={"understudy.dev/accept": "x"}, spec=DRILL)
    try:
        ns.cluster.create(forged, dry_run=True)
    except ApiError as error:
        assert "understudy-requests" in error.message
        return True
    return False


def remove(ns, manifests=ADMISSION):
    for manifest in manifests:
        ns.cluster.delete(manifest)
    eventually(lambda: not is_enforced(ns))


def put_back(ns, manifests=ADMISSION):
    for manifest in manifests:
        ns.cluster.apply(manifest)


async def until(check):
    await asyncio.to_thread(eventually, check)


@pytest.fixture(scope="module")
def plane():
    with control_plane() as cluster:
        cluster.kubectl("apply", "--server-side", "--filename", str(INSTALL))
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield rediscovered(cluster)


@pytest.fixture
def data(plane, request, monkeypatch):
    # The library reads KUBECONFIG once, on import.
    monkeypatch.setattr("kubernetes.aio.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION", str(plane.kubeconfig))
    ns = BareNamespace(plane, f"data-{abs(hash(request.node.name))}")
    put_back(ns)
    eventually(lambda: is_enforced(ns))
    return ns


@asynccontextmanager
async def started(ns, *, watching=False):
    """One life of an operator process, as far as admission goes. `writes` lists what it sent other than reads."""
    connection = Connection()
    await connection.open()
    settings = Settings(watch_namespaces=[ns.name], lease_name=ns.name)
    admission = Admission(World(Client(connection).impersonating(OPERATOR), settings, OPERATOR))
    admission.writes = []
    connection.observe = lambda method, *_: method == "GET" or admission.writes.append(method)
    task = asyncio.create_task(admission.run())
    await until(lambda: admission.in_force)
    if not watching:
        task.cancel()
    try:
        yield admission
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        await connection.close()


async def vouched(admission, ns, obj, verb):
    model = Incident if obj["kind"] == "Incident" else ReversibleOperation
    return await admission.vouches_for(model.model_validate(ns.get(obj)), verb)


def awaiting_approval(ns, name):
    status = {"status": {"phase": "PendingApproval"}}
    return ns.cluster.as_user(OPERATOR).patch(planned(ns, WORKLOAD, name), status, subresource="status")


async def test_a_restart_voids_nothing_and_an_idle_operator_writes_nothing(data, plane):
    async with started(data):
        approved, asked = data.request(awaiting_approval(data, "plan"), "approve"), data.operate("Suspend", WORKLOAD)

    async with started(data, watching=True) as admission:
        assert await vouched(admission, data, approved, "approve")
        assert await vouched(admission, data, asked, "create")
        assert not await vouched(admission, data, approved, "restore")
        assert (data.get(approved), data.get(asked)) == (approved, asked)

        admission.writes.clear()
        plane.patch(ADMISSION[0], {"metadata": {"annotations": {"synced": "again"}}})
        await asyncio.sleep(1)
        assert admission.writes == []


async def test_a_gap_is_noticed_though_the_operator_was_down(data, plane):
    async with started(data):
        genuine, forged = (awaiting_approval(data, name) for name in ("genuine", "forged"))
        data.request(genuine, "approve")

    remove(data)
    forged = plane.patch(forged, APPROVAL)
    in_anothers_name = data.operate("Delete", WORKLOAD, requestedBy="alice")
    drill = data.create("Incident", "drill", spec=DRILL, annotations={"understudy.dev/retry": "alice"})
    put_back(data)

    for _ in ("the operator that finds the gap", "the one after it"):
        async with started(data) as admission:
            assert not await admission.vouches_for(ReversibleOperation.model_validate(forged), "approve")
            for obj, verb in ((forged, "approve"), (genuine, "approve"), (drill, "retry")):
                assert not await vouched(admission, data, obj, verb)
            for obj in (in_anothers_name, drill):
                assert not await vouched(admission, data, obj, "create")

    async with started(data) as admission:
        assert await vouched(admission, data, genuine, "create")
        assert await vouched(admission, data, data.request(genuine, "approve"), "approve")


async def test_a_watching_operator_stops_for_a_gap_and_honours_what_comes_after(data, plane):
    binding = [each for each in ADMISSION if each["spec"].get("policyName") == "understudy-requests"]
    async with started(data, watching=True) as admission:
        forged, later = (awaiting_approval(data, name) for name in ("forged", "later"))
        remove(data, binding)
        await until(lambda: not admission.in_force)
        assert "ValidatingAdmissionPolicyBinding understudy-requests" in admission.problem
        plane.patch(forged, APPROVAL)
        assert not await admission.confirm()
        assert not await vouched(admission, data, forged, "approve")

        put_back(data, binding)
        await until(lambda: admission.in_force)
        assert await vouched(admission, data, data.request(later, "approve"), "approve")
        assert not await vouched(admission, data, forged, "approve")


async def test_a_binding_that_only_warned_for_a_moment_is_a_gap(data, plane):
    binding = plane.ref("validatingadmissionpolicybinding", "understudy-requests")
    async with started(data) as admission:
        forged = awaiting_approval(data, "forged")
        plane.patch(binding, {"spec": {"validationActions": ["Audit"]}})
        eventually(lambda: not is_enforced(data))
        plane.patch(forged, APPROVAL)
        plane.patch(binding, {"spec": {"validationActions": ["Deny"]}})
        eventually(lambda: is_enforced(data))

        assert not await vouched(admission, data, forged, "approve")
        assert await admission.confirm()


async def test_each_policy_is_proved_by_a_dry_run_of_its_own(data, plane):
    async with started(data, watching=True) as admission:
        for name in ("requests", "operations", "authors", "limits"):
            binding = plane.ref("validatingadmissionpolicybinding", f"understudy-{name}")
            plane.patch(binding, {"spec": {"validationActions": ["Audit"]}})
            await until(lambda name=name: f"understudy-{name} allowed a dry run" in admission.problem)
            assert not await admission.confirm()
            plane.patch(binding, {"spec": {"validationActions": ["Deny"]}})
            await until(lambda: admission.in_force)
    assert plane.list("incident", NAMESPACE) == plane.list("reversibleoperation", NAMESPACE) == []


@pytest.mark.exclusive
def test_the_operator_acts_on_nothing_that_was_asked_across_a_gap(ns, cluster):
    cronjob = ns.cronjob("prices")
    ns.policy(operations={"requireApproval": True})
    bob, alice = ns.user("bob", "edit"), ns.user("alice", "understudy-approve")
    operation = ns.operation(ns.operate("Suspend", cronjob, user=bob), phase="PendingApproval")
    release = cluster.program("helm", "get", "manifest", "understudy", "--namespace", NAMESPACE).stdout
    installed = [each for each in yaml.safe_load_all(release) if each and "Admission" in each["kind"]]

    def epoch():
        return cluster.get("configmap", "understudy-admission", NAMESPACE)["data"]

    before = epoch()
    try:
        remove(ns, installed)
        bob.patch(operation, APPROVAL)
        ns.wait(operation, lambda now: any(step["step"] == "Void" for step in now["status"]["steps"]))
        in_anothers_name = ns.operate("Delete", cronjob, user=bob, requestedBy=cluster.username)
        ns.operation(in_anothers_name, reason="Void")
    finally:
        for manifest in installed:
            owner = {"meta.helm.sh/release-name": "understudy", "meta.helm.sh/release-namespace": NAMESPACE}
            manifest["metadata"]["annotations"] = owner
            manifest["metadata"]["labels"]["app.kubernetes.io/managed-by"] = "Helm"
            cluster.apply(manifest, manager="helm")
    eventually(lambda: epoch() != before)
    assert ns.get(operation)["status"]["phase"] == "PendingApproval"
    assert not ns.get(cronjob)["spec"]["suspend"]

    ns.request(operation, "approve", alice)
    ns.operation(operation, phase="Executed", approvedBy="alice")
    assert ns.get(cronjob)["spec"]["suspend"]
