"""What of a production pod reaches its copy in scratch, and the agent's other pure decisions."""

import json
import re
from datetime import timedelta

import pytest

from understudy.api.incident import IncidentStatus, Recovery
from understudy.api.lane import Lane
from understudy.diagnose.candidate import Candidate
from understudy.kube.resources import Key
from understudy.recovery.narrowing import is_needed
from understudy.recovery.planning import rerun_wait
from understudy.recovery.readiness import uses_turn
from understudy.recovery.stand_in import CannotRehearse, Stage, Supplies, build
from understudy.workloads.revisions import Revision
from understudy.workloads.secrets import Secret
from understudy.workloads.template import Template

STAGE = Stage("r1", "scratch", Key("CronJob", "data", "prices"), "uid")
LOGIN = Secret("1", "Opaque", {"password": "cHJvZA=="})


def copy(pod, lane=None, annotations=None, config_maps=None, secrets=None):
    pod = {"containers": [{"name": "main"}], **pod}
    template = Template.of({"metadata": {"annotations": annotations or {}, "labels": {"app": "prices"}}, "spec": pod})
    supplies = Supplies(Revision(template, config_maps or {}), secrets=secrets or {})
    made = build(STAGE, Lane.model_validate(lane or {}), supplies, timedelta(minutes=10), "cluster.local")
    return {resource.kind: manifest for resource, manifest in made}


def test_no_identity_host_access_or_storage_of_production_is_copied():
    pod = {
        "serviceAccountName": "production",
        "hostNetwork": True,
        "hostPID": True,
        "nodeName": "production",
        "priorityClassName": "production",
        "someFieldOfALaterRelease": "production",
        "containers": [{"name": "main", "ports": [{"hostPort": 80}], "securityContext": {"privileged": True}}],
        "volumes": [
            {"name": "a", "persistentVolumeClaim": {"claimName": "production"}},
            {"name": "b", "hostPath": {"path": "/production"}},
            {"name": "c", "nfs": {"server": "production"}},
            {"name": "d", "csi": {"driver": "secrets-store", "nodePublishSecretRef": {"name": "production"}}},
            {"name": "e", "projected": {"sources": [{"serviceAccountToken": {"audience": "production"}}]}},
        ],
    }
    job = copy(pod, annotations={"vault.hashicorp.com/role": "production"})["Job"]["spec"]

    assert not [word for word in ("production", "host", "privileged", "prices") if word in json.dumps(job)]
    assert (job["backoffLimit"], job["activeDeadlineSeconds"]) == (0, 600)
    assert job["template"]["spec"]["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    "pod",
    [
        {"volumes": [{"name": "v", "secret": {"secretName": "login"}}]},
        {"volumes": [{"name": "v", "projected": {"sources": [{"secret": {"name": "login"}}]}}]},
        {"initContainers": [{"name": "init", "envFrom": [{"secretRef": {"name": "login"}}]}]},
        {"imagePullSecrets": [{"name": "login"}], "volumes": [{"name": "v", "secret": {"secretName": "login"}}]},
    ],
)
def test_any_use_of_an_unnamed_secret_stops_the_rehearsal(pod):
    with pytest.raises(CannotRehearse, match="login"):
        copy(pod, secrets={"login": LOGIN})


def test_a_pull_secret_is_copied_unnamed_only_if_no_container_can_read_it():
    pulling = {"imagePullSecrets": [{"name": "login"}]}
    reading = {"volumes": [{"name": "v", "secret": {"secretName": "login", "optional": True}}]}
    assert copy(pulling, secrets={"login": LOGIN})["Secret"]["data"] == LOGIN.data
    assert "Secret" not in copy(pulling | reading, secrets={"login": LOGIN})


def test_a_swapped_variable_no_longer_needs_its_secret():
    variable = {"name": "DSN", "valueFrom": {"secretKeyRef": {"name": "login", "key": "dsn"}}}
    made = copy({"containers": [{"name": "main", "env": [variable]}]}, {"env": [{"name": "DSN", "value": "scratch"}]})
    env = made["Job"]["spec"]["template"]["spec"]["containers"][0]["env"]
    assert env == [{"name": "UNDERSTUDY_REHEARSAL", "value": "r1"}, {"name": "DSN", "value": "scratch"}]


def test_a_reference_to_a_variable_finds_the_lanes_value_or_the_containers_own():
    def variables(**values):
        return [{"name": name, "value": value} for name, value in values.items()]

    own = variables(USER="ann", DSN="production", HOST="production", URL="$(HOST)/load")
    lane = variables(HOST="scratch", TABLE="$(HOST).$(UNDERSTUDY_REHEARSAL)", DSN="$(USER)@$(HOST)")
    job = copy({"containers": [{"name": "main", "env": own}]}, {"env": lane})["Job"]

    seen = {}  # expanded in order, as the kubelet does
    for entry in job["spec"]["template"]["spec"]["containers"][0]["env"]:
        seen[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda found: seen.get(found[1], found[0]), entry["value"])
    assert (seen["TABLE"], seen["DSN"], seen["URL"]) == ("scratch.r1", "ann@scratch", "scratch/load")


def test_a_generated_config_map_is_swapped_by_its_name_without_the_hash():
    name = "settings-7g2k9hf4bd"
    made = copy(
        {"volumes": [{"name": "v", "configMap": {"name": name}}]},
        {"configMaps": [{"name": "settings", "data": {"table": "trial"}}]},
        config_maps={name: {"data": {"table": "prices", "size": "5"}}},
    )
    assert made["ConfigMap"]["data"] == {"table": "trial", "size": "5"}


def test_a_bare_pod_selector_means_the_source_namespace_even_when_empty():
    _dns, rule = copy({}, {"egress": [{"to": [{"podSelector": {}}]}]})["NetworkPolicy"]["spec"]["egress"]
    assert rule["to"][0]["namespaceSelector"] == {"matchLabels": {"kubernetes.io/metadata.name": "data"}}


def test_a_change_is_confirmed_only_if_undoing_it_made_the_difference():
    def confirmed(passed, *failed):
        fix, *others = (Candidate(action="Rollback", summary="", undoes=list(ids)) for ids in (passed, *failed))
        return [change for change in "abc" if is_needed(change, fix, others)]

    assert confirmed("b", "a") == ["b"]
    assert confirmed("ab", "a", "b") == ["a", "b"]
    assert confirmed("abc", "a", "b") == []


def test_waits_grow_and_are_capped():
    assert [rerun_wait(n, is_canary=False).total_seconds() for n in (0, 1, 2, 3, 99)] == [5, 30, 180, 1080, 1800]
    assert [rerun_wait(n, is_canary=True).total_seconds() for n in (0, 1, 2, 99)] == [5, 10, 20, 600]


@pytest.mark.parametrize("reason", ["InWindow", "Suspended", "OperationsDisabled", "AdmissionNotInForce", "Applying"])
def test_a_plan_that_is_held_back_leaves_its_turn_to_others(reason):
    recovery = Recovery(phase="Executing", reason=reason, started_at="2027-01-01T00:00:00Z")
    assert uses_turn(IncidentStatus(recovery=recovery)) == (reason == "Applying")
