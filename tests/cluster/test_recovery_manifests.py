"""The loop on what real manifests have, and on what people do while a plan waits."""

from tests.cluster.harness import builders, condition
from tests.cluster.harness.landing import BAD, CHECK, broken, config, real_runs, steps
from tests.cluster.test_recovery import AUTOPILOT

WORK = {"name": "work", "mountPath": "/work"}
SCRIPT = """
    [ -e /work/ready ] && [ "$URL" = "http://$HOST/load" ] || exit 7
    [ "$(cat /etc/app/format)" = csv ] || { echo "error: unknown format $(cat /etc/app/format) on $HOSTNAME"; exit 1; }
"""


def beside(name, script, **fields):
    return {"name": name, "image": builders.BUSYBOX, "command": ["sh", "-ec", script], "volumeMounts": [WORK], **fields}


def cluster_wide_policy(ns, **spec):
    """It selects this namespace alone, and goes with it."""
    owner = {"apiVersion": "v1", **builders.target(ns.object), "uid": ns.object["metadata"]["uid"]}
    metadata = {"name": ns.name, "namespace": "understudy-system", "ownerReferences": [owner]}
    spec["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}
    return ns.observed(ns.cluster.create({"kind": "RecoveryPolicy", "metadata": metadata, "spec": spec}))


def test_a_cronjob_with_everything_recovers_under_a_cluster_wide_policy(ns):
    ns.configmap("scripts", {"run.sh": SCRIPT})
    settings = ns.configmap("settings", {"format": "csv"})
    sources = [{"configMap": {"name": "settings"}}, {"serviceAccountToken": {"path": "token"}}]
    pod = {
        "restartPolicy": "OnFailure",
        "initContainers": [beside("proxy", builders.IDLE, restartPolicy="Always"), beside("init", "touch /work/ready")],
        "volumes": [
            {"name": "work", "emptyDir": {}},
            {"name": "scripts", "configMap": {"name": "scripts"}},
            {"name": "settings", "projected": {"sources": sources}},
        ],
    }
    mounts = [
        WORK,
        {"name": "scripts", "mountPath": "/run.sh", "subPath": "run.sh"},
        {"name": "settings", "mountPath": "/etc/app"},
    ]
    lane = {"env": [{"name": "HOST", "value": "scratch"}]}
    cluster_wide_policy(ns, **AUTOPILOT | {"selector": {"matchLabels": {"tier": "gold"}}, "rehearsal": lane})
    load = ns.cronjob(
        "load-".ljust(52, "x"),
        ". /run.sh",
        labels={"tier": "gold"},
        env={"HOST": "production", "URL": "http://$(HOST)/load"},
        container={"volumeMounts": mounts},
        pod=pod,
        job={"backoffLimit": 1, "ttlSecondsAfterFinished": 60},
    )
    ns.edit(load, lambda now: builders.pod_spec_of(now)["containers"].append(beside("second", "true")))
    ns.known_good(load)

    ns.edit_config(settings, format="cvs")
    ns.fails(load)

    evidence = ns.incident(load, phase=("Recovered", "AwaitingApproval"))["status"]["evidence"]
    assert (evidence["control"]["detail"], evidence["verdict"]) == ("it fails as production did", "Pass")
    assert config(ns, "settings") == {"format": "csv"}
    assert real_runs(ns)[0]["spec"]["ttlSecondsAfterFinished"] > 600


def test_a_second_bad_edit_replaces_the_waiting_plan_and_a_plan_that_nobody_approves_expires(ns):
    cronjob = broken(ns, policy={"mode": "Propose"})
    first = ns.operation(ns.incident(cronjob, phase="AwaitingApproval"))

    ns.observed(ns.cluster.patch(ns.get("recoverypolicy", "policy"), {"spec": {"limits": {"approvalTTL": "1s"}}}))
    ns.edit_script(cronjob, f'echo "error: invalid value for PAGES" >&2; exit 2; {CHECK}')
    incident = ns.incident(cronjob, phase="Abandoned", attempts=2)
    assert "changed after the plan was made" in dict(steps(incident))["Outdated"]
    assert incident["status"]["recovery"]["reason"] == "ApprovalExpired"
    assert ns.get(first)["status"]["phase"] == "Withdrawn"
    assert config(ns) == BAD

    ns.fails(cronjob)  # in another way, which the cooldown is not for
    ns.incident(cronjob, phase="Abandoned", attempts=3)
    ns.fails(cronjob)
    assert condition(ns.incident(cronjob, failureCount=3), "Reconciling")["reason"] == "Cooldown"
