"""The cause is named, the remedy is the smallest that works, and no Secret leaks on the way."""

import base64
import json
from urllib.parse import quote

from tests.cluster.harness import container_of, eventually, stays

AUTOPILOT = {"mode": "Autopilot", "idempotent": True, "rehearsal": {}, "actions": {"Rollback": "Auto"}}
NEEDS_EU = '[ "$REGION" = eu ] || { echo "error: invalid value for REGION: $REGION"; exit 2; }'


def confirmed(incident):
    return [change["summary"] for change in incident["status"]["changes"] if change.get("confirmed")]


def test_among_several_edits_only_the_guilty_one_is_undone(ns):
    ns.policy(**AUTOPILOT)
    cronjob = ns.cronjob("prices", NEEDS_EU, config={"BATCH": "1", "OWNER": "ann", "REGION": "eu"}, env={"MODE": "a"})
    ns.known_good(cronjob)
    ns.edit_config(cronjob, BATCH="2", OWNER="bob", REGION="mars")
    ns.edit_env(cronjob, MODE="b")
    ns.fails(cronjob)

    incident = ns.incident(cronjob, phase="Recovered")

    assert confirmed(incident) == ['ConfigMap prices-config: key REGION changed from "eu" to "mars"']
    first = incident["status"]["changes"][0]
    assert (first["confirmed"], first["confidence"], len(first["terms"])) == (True, "High", 5)
    assert len(incident["status"]["changes"]) == 4
    assert ns.get("configmap", "prices-config")["data"] == {"BATCH": "2", "OWNER": "bob", "REGION": "eu"}
    assert container_of(ns.get(cronjob))["env"] == [{"name": "MODE", "value": "b"}]


def test_a_key_that_was_only_removed_is_found_and_restored(ns):
    ns.policy(**AUTOPILOT)
    cronjob = ns.cronjob("prices", NEEDS_EU, config={"BATCH": "1", "REGION": "eu"})
    ns.known_good(cronjob)
    ns.edit_config(cronjob, REGION=None)
    ns.fails(cronjob)

    assert confirmed(ns.incident(cronjob, phase="Recovered")) == ["ConfigMap prices-config: key REGION was removed"]


def test_a_generated_config_map_is_fixed_in_a_copy_and_a_pruned_one_is_recreated(ns):
    ns.policy(**AUTOPILOT)

    def regenerate(cronjob, old, name, data):
        ns.create("ConfigMap", name, data=data, immutable=True)
        ns.edit_container(cronjob, envFrom=[{"configMapRef": {"name": name}}])
        ns.cluster.delete(old)
        ns.fails(cronjob)

    def settings_of(cronjob):
        ns.incident(cronjob, phase="Recovered")
        return ns.get("configmap", container_of(ns.get(cronjob))["envFrom"][0]["configMapRef"]["name"])

    olds = [ns.configmap(f"{stem}-7g4h9tm2bd", {"BATCH": "1", "REGION": "eu"}) for stem in ("one", "two")]
    one, two = (ns.cronjob(name, NEEDS_EU, env_from=[old]) for name, old in zip(("one", "two"), olds, strict=True))
    ns.known_good(one)
    ns.known_good(two)
    regenerate(one, olds[0], "one-k5c8b6f4dt", {"BATCH": "1", "REGION": "mars"})
    regenerate(two, olds[1], "two-k5c8b6f4dt", {"BATCH": "2", "REGION": "mars"})

    assert settings_of(one)["metadata"]["name"] == "one-7g4h9tm2bd"
    assert settings_of(two)["data"] == {"BATCH": "2", "REGION": "eu"}


def test_a_moved_tag_is_pinned_to_the_last_good_digest(ns):
    ns.policy(**AUTOPILOT)
    image = ns.cluster.load_image(f"localhost/{ns.name}:1", {"/bin/load": "#!/bin/sh\ntrue"})
    cronjob = ns.cronjob("prices", "load", image=image)
    good_id = ns.cluster.pods_of(ns.known_good(cronjob))[0]["status"]["containerStatuses"][0]["imageID"]
    ns.cluster.load_image(image, {"/bin/load": "#!/bin/sh\necho \"KeyError: 'price'\"; exit 1"})
    ns.fails(cronjob)

    (cause,) = confirmed(ns.incident(cronjob, phase="Recovered"))

    assert "image now resolves to another digest" in cause
    assert container_of(ns.get(cronjob))["image"].endswith("@" + good_id.partition("@")[2])


def test_a_change_upstream_is_listed_and_from_another_namespace_only_by_name(ns, new_ns):
    other = new_ns()
    ns.policy()
    other.policy()
    extract = other.cronjob("extract", config={"PAYROLL_TABLE": "before"})
    other.known_good(extract)
    other.edit_config(extract, PAYROLL_TABLE="salaries")
    report = ns.cronjob("report", "exit 1", annotations={"understudy.dev/depends-on": f"{other.name}/cronjob/extract"})
    ns.fails(report)

    (change,) = ns.incident(report)["status"]["changes"]

    assert (change["workload"], change["summary"]) == (
        f"{other.name}/cronjob/extract",
        "ConfigMap extract-config changed",
    )
    assert change["time"]


def test_a_renewed_secret_brings_a_rerun(ns):
    ns.policy(**AUTOPILOT)
    secret = ns.secret("api-key", {"KEY": "expired-0001"})
    script = '[ "$KEY" = renewed-0002 ] || { echo "error: HTTP 401 Unauthorized"; exit 1; }'
    cronjob = ns.cronjob("prices", script, env_from=[secret])
    ns.fails(cronjob)

    incident = ns.incident(cronjob, phase="NeedsHuman", **{"class": "Credential"})
    assert f"Secret {ns.name}/api-key" in incident["status"]["next"]
    stays(lambda: not ns.operations())

    ns.edit_secret(secret, KEY="renewed-0002")
    ns.incident(cronjob, phase="Recovered")
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun"]


def test_an_evicted_pod_is_run_again(ns):
    ns.policy(**AUTOPILOT)
    cronjob = ns.cronjob("prices", 'case "$HOSTNAME" in *manual*) sleep 600; esac')
    job = ns.start(cronjob)
    (pod,) = eventually(lambda: [pod for pod in ns.cluster.pods_of(job) if pod["status"]["phase"] == "Running"])
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
    ns.cluster.call("POST", f"/api/v1/namespaces/{ns.name}/pods/{pod['metadata']['name']}/eviction", json=eviction)

    ns.incident(cronjob, phase="Recovered", **{"class": "Platform"})
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun"]


def test_a_deadline_that_is_too_short_is_raised(ns):
    ns.policy(**AUTOPILOT)
    cronjob = ns.cronjob("prices", "sleep 3", job={"activeDeadlineSeconds": 90})
    ns.known_good(cronjob)
    ns.cluster.patch(cronjob, {"spec": {"jobTemplate": {"spec": {"activeDeadlineSeconds": 2}}}})
    ns.fails(cronjob)

    incident = ns.incident(cronjob, phase="Recovered", **{"class": "Resources"})

    assert ns.get(cronjob)["spec"]["jobTemplate"]["spec"]["activeDeadlineSeconds"] == 90
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Resize"]
    assert confirmed(incident) == ['Job: deadline changed from "90" to "2"']


def test_an_edit_of_the_policy_is_a_change(ns):
    policy = ns.policy()
    cronjob = ns.cronjob("prices", "case $HOSTNAME in *manual-2*) exit 1; esac")
    ns.known_good(cronjob)
    ns.observed(ns.cluster.patch(policy, {"spec": {"idempotent": True}}))
    ns.fails(cronjob)

    (change,) = ns.incident(cronjob)["status"]["changes"]
    assert (change["summary"], change["confidence"]) == (f"RecoveryPolicy {ns.name}/policy: was edited", "Low")


def test_a_quota_with_no_room_is_a_platform_fault(ns):
    ns.policy(**AUTOPILOT, detect={"stuckAfter": "2s"})
    quota = ns.create("ResourceQuota", "none", spec={"hard": {"pods": "0"}})
    ns.wait(quota, lambda quota: quota["status"]["hard"])
    cronjob = ns.cronjob("prices")
    ns.start(cronjob)

    status = ns.incident(cronjob, "RunStuck", phase="NeedsHuman", **{"class": "Platform"})["status"]

    assert (status["doctor"][0]["check"], status["doctor"][0]["result"]) == ("quota", "error")
    assert "Raise the quota" in status["next"]


def test_no_secret_is_stored_logged_or_sent(own_operator, webhook):
    """Promise 10. tests/cluster/test_model.py holds it for what a model is shown."""
    operator = own_operator(receivers={"hook": webhook.receiver()}, log_level="DEBUG")
    ns, value, literals = operator.ns, "plum/Zx81+quince", ["marmalade7", "gooseberry8"]
    forms = [value, quote(value, safe=""), base64.b64encode(value.encode()).decode(), *literals]
    ns.policy(**AUTOPILOT | {"rehearsal": {"secrets": [{"name": "login"}]}})
    script = f"""
        seen="$WORD $(printf %s "$WORD" | base64) $(echo "$WORD" | sed 's,/,%2F,; s,+,%2B,') password=$DB_PASSWORD"
        echo "$seen" | tee /dev/termination-log
        [ "$DB_PASSWORD" = "$(echo {literals[0][::-1]} | rev)" ] || {{ echo "KeyError: '$WORD'"; exit 2; }}
    """
    cronjob = ns.cronjob(
        "prices", script, env_from=[ns.secret("login", {"WORD": value})], config={"DB_PASSWORD": literals[0]}
    )
    ns.known_good(cronjob)
    ns.edit_config(cronjob, DB_PASSWORD=literals[1])
    log = ns.logs(ns.fails(cronjob))
    assert all(form in log for form in forms if form != literals[0])

    incident = ns.incident(cronjob, phase="Recovered")
    webhook.wait("resolved")

    assert "[redacted]" in incident["status"]["excerpt"]
    shown = json.dumps([incident, ns.operations(), ns.list("event"), webhook.bodies()]) + operator.log
    assert [form for form in forms if form in shown] == []
    # A revision must hold a ConfigMap's literal to restore it, but never a Secret's value.
    assert [form for form in forms[:3] if form in json.dumps(ns.list("controllerrevision"))] == []
