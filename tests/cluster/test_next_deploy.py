"""Promise 16: after a fix, a revert or an undo, the owner's next deploy works."""

import json

import pytest

from tests.cluster.harness import container_of
from tests.cluster.harness.builders import far_schedule, job_spec, pod_spec
from tests.cluster.harness.landing import AUTOPILOT, end_the_run_that_holds_the_revert, real_runs
from tests.cluster.harness.pipeline import at_work, recovery, variables

SCRIPT = """[ "$FORMAT$MODE" = csvfull ] || { echo "error: invalid FORMAT $FORMAT or MODE $MODE"; exit 2; }
case $HOSTNAME in *-fix-*) [ $REAL_RUN != hangs ] || sleep 600; [ $REAL_RUN = passes ];; esac"""


class Deployer:
    """Deploys a CronJob with the variable MODE, and its ConfigMap with the key FORMAT."""

    def __init__(self, ns, tool, folder, real_run="passes"):
        self.ns, self.tool, self.folder, self.real_run = ns, tool, folder, real_run
        (folder / "templates").mkdir()
        (folder / "Chart.yaml").write_text("{apiVersion: v2, name: load, version: 0.1.0}")

    def deploy(self, file_format="csv", mode="full"):
        settings = self.ns.manifest("ConfigMap", "settings", data={"FORMAT": file_format})
        env = {"REAL_RUN": self.real_run} | ({"MODE": mode} if mode else {})
        template = {"spec": job_spec(pod_spec(SCRIPT, env=env, env_from=[settings]), {"app": "load"})}
        cronjob = self.ns.manifest("CronJob", "load", spec={"schedule": far_schedule(), "jobTemplate": template})
        for manifest in (settings, cronjob):
            (self.folder / "templates" / f"{manifest['kind']}.yaml").write_text(
                json.dumps(manifest).replace("{{", "{ {")
            )
        if self.tool == "helm":
            self.helm("upgrade", "--install", "load", str(self.folder))
        else:
            self.ns.kubectl(*self.tool.split(), "--filename", str(self.folder / "templates"))
        assert self.live() == (file_format, mode)
        return self.ns.get(cronjob)

    def helm(self, *words):
        self.ns.cluster.program("helm", *words, "--namespace", self.ns.name)

    def live(self):
        env = dict(variables(container_of(self.ns.get("cronjob", "load"))))
        return self.ns.get("configmap", "settings")["data"]["FORMAT"], env.get("MODE")

    def break_it(self):
        """One rollback is tried, of both objects."""
        self.ns.policy(**AUTOPILOT | {"limits": {"maxCandidates": 1}})
        cronjob = self.deploy()
        self.ns.known_good(cronjob)
        self.deploy("cvs", "ful")
        self.ns.fails(cronjob)
        return cronjob


@pytest.mark.parametrize("tool", ["helm", "apply", "apply --server-side"])
@pytest.mark.parametrize("ending", ["fix", "revert", "undo"])
def test_the_next_deploy_works(ns, tmp_path, tool, ending):
    deployer = Deployer(ns, tool, tmp_path, "fails" if ending == "revert" else "passes")
    cronjob = deployer.break_it()
    incident = ns.incident(cronjob, phase="Failed" if ending == "revert" else "Recovered")
    if ending == "undo":
        ns.request(ns.operation(incident), "restore")
        ns.operation(incident, phase="Restored")
    assert deployer.live() == (("csv", "full") if ending == "fix" else ("cvs", "ful"))

    deployer.deploy("parquet", "delta")
    deployer.deploy("parquet", None)
    if tool == "helm":
        deployer.helm("rollback", "load", "1")
        assert deployer.live() == ("csv", "full")


def test_a_helm_rollback_that_brings_the_bad_value_back_reopens_the_incident_before_any_run(ns, tmp_path):
    deployer = Deployer(ns, "helm", tmp_path)
    cronjob = deployer.break_it()
    closing = ns.incident(cronjob, state="Resolved")["status"]["steps"][-1]["detail"]
    assert "the Helm release load lacks the fix" in closing

    deployer.helm("rollback", "load", "2")

    incident = ns.incident(cronjob, phase="NeedsHuman", state="Active", failureCount=1)
    assert "A deploy has put the bad value back" in recovery(incident)["message"]
    assert len(ns.incidents()) == len(ns.operations()) == 1

    deployer.deploy()
    ns.incident(cronjob, state="Resolved", reason="FixDeployed")


@pytest.mark.parametrize("tool", ["helm", "apply", "apply --server-side"])
def test_a_revert_leaves_the_values_that_the_owner_has_deployed_meanwhile(ns, tmp_path, tool):
    deployer = Deployer(ns, tool, tmp_path, "hangs")
    cronjob = deployer.break_it()
    operation = ns.operation(cronjob, reason="Verifying")
    at_work(ns, real_runs(ns)[0])

    deployer.deploy()
    ns.request(ns.incident(cronjob), "resolve")
    end_the_run_that_holds_the_revert(ns, operation)

    assert "they stay" in ns.operation(operation, phase="Restored")["status"]["message"]
    assert deployer.live() == ("csv", "full")


def test_a_config_map_that_a_fix_created_again_does_not_block_helm(ns, tmp_path):
    deployer = Deployer(ns, "helm", tmp_path)
    ns.policy(**AUTOPILOT | {"detect": {"stuckAfter": "3s"}})
    cronjob = deployer.deploy()
    ns.known_good(cronjob)
    ns.cluster.delete(ns.get("configmap", "settings"))
    ns.start(cronjob)
    ns.incident(cronjob, "RunStuck", phase="Recovered")

    deployer.deploy("parquet")


def test_a_persons_operation_leaves_no_obstacle_either(ns, tmp_path):
    deployer = Deployer(ns, "helm", tmp_path)
    cronjob = deployer.deploy()
    settings = ns.get("configmap", "settings")
    ns.operation(ns.operate("Patch", settings, patch={"data": {"FORMAT": "tsv"}}), phase="Executed")
    deletion = ns.operation(ns.operate("Delete", cronjob), phase="Executed")
    ns.request(deletion, "restore")
    ns.operation(deletion, phase="Restored")

    deployer.deploy("parquet", "delta")
