"""Promise 11 for operations: here the controller dies after every single write, before it sees the answer."""

from contextlib import asynccontextmanager, suppress
from datetime import timedelta

import pytest
from kubernetes.aio import config as kubeconfig

from tests.cluster.harness import container_of, eventually
from tests.cluster.harness.landing import AUTOPILOT, BAD, GOOD, config, gone, real_runs, records
from understudy.api.settings import Settings
from understudy.diagnose.candidate import Candidate
from understudy.kube import resources
from understudy.kube.client import Client
from understudy.kube.connection import Connection
from understudy.kube.errors import Conflict
from understudy.kube.informer import Informer
from understudy.kube.resources import Key
from understudy.operations.controller import Controller
from understudy.operations.draft import key_of
from understudy.operations.gate import approval_reasons
from understudy.operations.proposal import Proposal, conclude, propose
from understudy.operations.run_gate import RunDecision
from understudy.workloads.fields import Edit
from understudy.workloads.ledger import Ledger
from understudy.workloads.world import World

NEVER_SCHEDULED = {"nodeSelector": {"no": "such-node"}}


class Killed(Exception):
    pass


class Mortal(Connection):
    def __init__(self, config_file):
        super().__init__()
        self.config_file = config_file

    async def load_credentials(self):
        await kubeconfig.load_kube_config(self.config_file, client_configuration=self.configuration)

    @asynccontextmanager
    async def send(self, method, target, headers, body=None, seconds=30):
        async with super().send(method, target, headers, body, seconds) as response:
            if method != "GET" and "dryRun" not in f"{target}{body}" and "selfsubject" not in target:
                raise Killed
            yield response


class Trusting:
    """A stand-in for the proof of admission, which has tests of its own."""

    async def confirm(self):
        return True

    async def vouches_for(self, resource, verb):
        return True


class Lives:
    """One operator after another, each knowing only what it lists."""

    def __init__(self, ns, connection):
        self.ns, self.client, self.deaths = ns, Client(connection), 0

    async def world(self):
        world = World(self.client, Settings(lease_name=self.ns.name), await self.client.whoami())
        for resource, cache in {
            resources.OPERATIONS: world.operations,
            resources.INCIDENTS: world.incidents,
            resources.POLICIES: world.policies.cache,
            resources.CRON_JOBS: world.workloads.caches["CronJob"],
            resources.DEPLOYMENTS: world.workloads.caches["Deployment"],
            resources.JOBS: world.runs,
            resources.CONTROLLER_REVISIONS: world.store.cache,
        }.items():
            await Informer(self.client, resource, self.ns.name, [cache]).relist()
        return world

    async def until_done(self, work):
        for _ in range(40):
            with suppress(Conflict):
                try:
                    return await work(await self.world())
                except Killed:
                    self.deaths += 1
        raise AssertionError("it makes no progress")

    async def reconciled(self):
        """The namespace's one operation, once a reconcile has nothing left to write."""

        async def reconcile(world):
            (operation,) = world.operations
            await Controller(world, Trusting()).reconcile(key_of(operation))
            return operation

        return await self.until_done(reconcile)


@pytest.fixture
async def lives(own_operator):
    operator = own_operator(start=False)
    connection = Mortal(str(operator.kubeconfig))
    await connection.open()
    yield Lives(operator.ns, connection)
    await connection.close()


def step_names(operation):
    return [step.step for step in operation.status.steps]


async def test_a_delete_and_its_restore(lives):
    ns = lives.ns
    job, settings = ns.job("job", pod=NEVER_SCHEDULED), ns.configmap("settings", GOOD)
    manifest = ns.operate("Delete", job, settings)
    assert (await lives.reconciled()).status.phase == "Executed"
    assert not ns.find(job) and not ns.find(settings)

    ns.request(manifest, "restore")
    operation = await lives.reconciled()
    assert step_names(operation) == ["Requested", "Executing", "Executed", "Restoring", "Restored"]
    assert config(ns, "settings") == GOOD
    assert ns.get(job)["status"]["conditions"][-1]["type"] == "Failed"
    assert (operation.metadata.annotations, operation.metadata.finalizers) == ({}, [])
    assert len(records(ns, "undo")) == 1
    assert lives.deaths >= 12


def proposing(ns, hand_over=False):
    edits = [Edit(kind="ConfigMap", name="prices-config", path=["data", "FORMAT"], before="cvs", after="csv")]
    edits += [
        Edit(kind="CronJob", name="prices", path=["spec", "jobTemplate", "spec", "backoffLimit"], before=0, after=1)
    ]
    candidate = Candidate(action="Rollback", summary="put it back", edits=edits, diff="-cvs\n+csv")

    async def work(world):
        (incident,), workload = world.incidents, world.workloads.get(Key("CronJob", ns.name, "prices"))
        rules, timeout = world.policies.effective(workload).rules, timedelta(minutes=10)
        return await propose(
            world, Proposal(incident, workload, rules, candidate, None, [], hand_over, timeout, RunDecision(), "1")
        )

    ns.policy(wait=False, **AUTOPILOT)
    ns.create("Incident", "it", spec={"type": "External", "target": {"kind": "CronJob", "name": "prices"}})
    return work


@pytest.mark.parametrize(("result", "hand_over"), [("Passed", False), ("Failed", False), ("Passed", True)])
async def test_a_fix_and_its_verification(lives, result, hand_over):
    ns = lives.ns
    cronjob = ns.cronjob("prices", config=BAD, pod=NEVER_SCHEDULED, spec={"failedJobsHistoryLimit": 0})
    await lives.until_done(proposing(ns, hand_over))
    operation = await lives.reconciled()
    (run,) = real_runs(ns)
    assert operation.status.run.uid == run["metadata"]["uid"]
    assert config(ns) == (BAD if hand_over else GOOD)
    eventually(lambda: ns.cluster.pods_of(run)[0]["status"]["conditions"])  # it is known not to be starting
    await lives.until_done(lambda world: conclude(world, operation, result, "so it was judged"))
    operation = await lives.reconciled()
    ending = ["Verified"] if result == "Passed" else ["Restoring", "Restored"]
    assert step_names(operation) == ["Executing", "Executed", "Verifying", *ending]
    stays = result == "Passed" and not hand_over
    assert config(ns) == (GOOD if stays else BAD)
    assert (ns.get(cronjob)["spec"] != cronjob["spec"]) == stays
    assert not operation.metadata.finalizers and not records(ns, "anchor")
    assert len(records(ns, "undo")) == 1
    ns.cluster.delete(run)
    gone(ns, run)


async def test_a_proposal_repeated_after_an_edit_gives_no_second_operation(lives):
    ns = lives.ns
    ns.cronjob("prices", config=BAD)
    work = proposing(ns)
    with pytest.raises(Killed):
        await work(await lives.world())
    ns.edit_config(ns.get("configmap", "prices-config"), FORMAT="tsv")
    operation = await lives.until_done(work)
    assert [each["metadata"]["uid"] for each in ns.operations()] == [operation.uid]


async def test_an_approved_fix_that_no_run_can_check_stays(lives):
    ns = lives.ns
    web = ns.deployment("web", env={"FORMAT": "cvs"}, spec={"replicas": 0})
    ns.policy(wait=False, kinds=["Deployment"], **AUTOPILOT)
    cause = ns.create("Incident", "it", spec={"type": "External", "target": {"kind": "Deployment", "name": "web"}})
    path = ["spec", "template", "spec", "containers", "[main]", "env", "[FORMAT]", "value"]
    edit = Edit(kind="Deployment", name="web", path=path, before="cvs", after="csv")
    candidate = Candidate(action="Rollback", summary="put it back", edits=[edit], diff="-cvs\n+csv")

    async def work(world):
        (incident,), (workload,) = world.incidents, world.workloads
        rules = world.policies.effective(workload).rules
        reasons = approval_reasons(workload, rules, Ledger(), candidate, None, world.now())
        timeout = timedelta(minutes=10)
        await propose(
            world, Proposal(incident, workload, rules, candidate, None, reasons, False, timeout, RunDecision(), "1")
        )

    await lives.until_done(work)
    assert (await lives.reconciled()).status.phase == "PendingApproval"
    ns.request(ns.operation(), "approve")
    await lives.reconciled()
    ns.cluster.delete(cause)
    status = (await lives.reconciled()).status
    assert (status.phase, status.verification.result) == ("Executed", "Unverified")
    assert container_of(ns.get(web))["env"] == [{"name": "FORMAT", "value": "csv"}]


async def test_a_lagging_cache_does_not_apply_a_change_again(lives):
    ns = lives.ns
    manifest = ns.operate("Patch", ns.configmap("prices-config", BAD), patch={"data": GOOD})
    while True:
        lagging = await lives.world()
        (operation,) = lagging.operations
        if operation.status.started_at:
            break
        with suppress(Killed):
            await Controller(lagging, Trusting()).reconcile(key_of(operation))
    await lives.reconciled()
    ns.request(manifest, "restore")
    assert (await lives.reconciled()).status.phase == "Restored"

    with pytest.raises(Conflict):
        await Controller(lagging, Trusting()).reconcile(key_of(operation))
    assert config(ns) == BAD
