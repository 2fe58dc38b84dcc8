"""Peace with Argo CD and Flux, against a stand-in for their controllers."""

import pytest

from tests.cluster.harness import builders, eventually, stays
from tests.cluster.harness.git_sync import HOLD, GitSync
from tests.cluster.harness.landing import AUTOPILOT, BAD, CHECK, GOOD, config, real_runs, script, steps


def broken_by_a_commit(ns, tool, **policy):
    ns.policy(**AUTOPILOT | policy)
    git = GitSync(ns, tool)
    pod = builders.pod_spec(script(), env_from=[git.commit("ConfigMap", "prices-config", data=GOOD)])
    tracked = {"labels": {"kustomize.toolkit.fluxcd.io/name": "data", "app.kubernetes.io/instance": "data"}}
    template = {"metadata": tracked, "spec": builders.job_spec(pod, {"app": "prices"})}
    cronjob = git.commit("CronJob", "prices", spec={"schedule": builders.far_schedule(), "jobTemplate": template})
    ns.known_good(cronjob)
    git.commit("ConfigMap", "prices-config", data=BAD)
    ns.fails(cronjob)
    return git, cronjob


@pytest.mark.parametrize(("tool", "mode", "rehearsals"), [("ArgoCD", "ScratchFirst", 1), ("Flux", "Real", 0)])
def test_hand_over_lands_the_data_and_leaves_the_live_objects_to_git(ns, tool, mode, rehearsals):
    git, cronjob = broken_by_a_commit(ns, tool, verify={"mode": mode}, rehearsal={})
    incident = ns.incident(cronjob, phase="Mitigated")
    assert incident["status"]["gitops"]["tool"] == tool
    assert config(ns) == BAD
    assert git.sync() == []
    (run,) = real_runs(ns)
    assert set(run["metadata"]["labels"]) == {"understudy.dev/operation", "understudy.dev/incident"}
    eventually(lambda: not ns.list("configmap", "understudy.dev/operation"), "the private copies to be collected")

    ns.fails(cronjob)
    eventually(lambda: [each["status"]["reason"] for each in ns.operations(cronjob)] == ["Verified"] * 2)
    again = ns.incident(cronjob, phase="Mitigated")
    assert again["metadata"]["uid"] == incident["metadata"]["uid"]
    assert [step for step, _ in steps(again)].count("Rehearsed") == rehearsals

    git.commit("ConfigMap", "prices-config", data=GOOD)
    ns.succeeds(cronjob)
    ns.incident(cronjob, state="Resolved")


def test_a_patch_holds_flux_off_until_its_time_box_ends(ns):
    git, cronjob = broken_by_a_commit(ns, "Flux", gitops="Patch", mode="Propose", limits={"undoTTL": "20s"})
    operation = ns.operation(cronjob, phase="PendingApproval")
    ns.request(operation, "approve")
    ns.operation(operation, phase="Executed")
    assert git.sync() == []
    held = ns.get("configmap", "prices-config")
    assert (held["data"], held["metadata"]["annotations"]) == (GOOD, {HOLD: "disabled"})
    assert "understudy" not in [entry["manager"] for entry in held["metadata"]["managedFields"]]

    ns.operation(operation, phase="Expired", where=lambda now: "finalizers" not in now["metadata"])
    assert config(ns) == GOOD
    assert git.sync() == ["prices-config"]


def test_an_overwritten_fix_is_reported_once_and_never_retried(ns):
    git, cronjob = broken_by_a_commit(ns, "ArgoCD", gitops="Patch")
    ns.incident(cronjob, phase="Recovered")
    assert git.sync() == ["prices-config"]

    assert ns.incident(cronjob, phase="NeedsHuman")["status"]["recovery"]["reason"] == "FixOverwritten"
    ns.fails(cronjob)
    ns.fails(cronjob)
    ns.incident(cronjob, failureCount=3)
    stays(lambda: len(ns.operations(cronjob)) == 1, seconds=2)
    status = ns.incident(cronjob, phase="NeedsHuman")["status"]
    assert sum("bad value back" in step["detail"] for step in status["steps"]) == 1
    assert config(ns) == BAD


def test_a_managed_deployment_gets_only_the_patch(ns):
    ns.policy(**AUTOPILOT | {"kinds": ["Deployment"]})
    git = GitSync(ns, "ArgoCD")

    def commit(format):
        pod = builders.pod_spec(f"{CHECK}; {builders.IDLE}", env={"FORMAT": format})
        template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
        return git.commit("Deployment", "web", spec={"selector": {"matchLabels": {"app": "web"}}, "template": template})

    ns.rolled_out(commit("csv"))
    eventually(lambda: ns.list("controllerrevision", "understudy.dev/record=revision"))
    incident = ns.incident(commit("cvs"), "Unavailable", phase="NeedsHuman")
    assert "csv" in incident["status"]["evidence"]["diff"]
    assert not ns.operations()
    assert git.sync() == []


def test_a_synced_policy_and_window_do_not_drift(ns):
    git = GitSync(ns, "Flux")
    specs = {
        "RecoveryPolicy": {"limits": {"cooldown": "90m"}},
        "MaintenanceWindow": {"schedule": "@daily", "duration": "1h"},
    }
    for kind, spec in specs.items():
        synced = ns.observed(git.commit(kind, "synced", spec=spec))
        assert git.sync() == []
        assert (synced["spec"], ns.get(synced)["metadata"]["generation"]) == (spec, 1)
