"""Failures whose usual remedy would be wrong: a typo that looks like an outage, and memory that may not be raised."""

import pytest

from tests.cluster.harness import container_of
from tests.cluster.test_diagnosis import AUTOPILOT, confirmed


def steps(incident):
    return [step["step"] for step in incident["status"]["steps"]]


def mistype_the_port(ns, **policy):
    ns.policy(**AUTOPILOT | policy)
    script = '[ "$PORT" = 5432 ] || { echo "dial tcp 10.0.0.7:$PORT: connect: connection refused"; exit 1; }'
    cronjob = ns.cronjob("prices", script, config={"PORT": "5432", "BATCH": "100"})
    ns.known_good(cronjob)
    ns.edit_config(cronjob, PORT="5433", BATCH="200")
    ns.fails(cronjob)
    return cronjob


def test_a_mistyped_port_is_rolled_back_though_it_looks_like_an_outage(ns):
    ns.incident(mistype_the_port(ns), phase="Recovered", **{"class": "Transient"})

    assert ns.get("configmap", "prices-config")["data"] == {"PORT": "5432", "BATCH": "200"}
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rollback"]


@pytest.mark.parametrize("policy", [{"rehearsal": None}, {"verify": {"mode": "Real"}}])
def test_a_suspect_port_that_nothing_can_prove_gets_only_reruns(ns, policy):
    cronjob = mistype_the_port(ns, **policy, limits={"maxActions": 1})

    assert "PORT" in ns.incident(cronjob, phase="Failed")["status"]["changes"][0]["summary"]
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun"]


def test_a_lane_that_fails_in_its_own_way_holds_up_no_rerun(ns):
    ns.policy(**AUTOPILOT)
    outage = '*manual-2*) echo "dial tcp $HOST:80: i/o timeout"; exit 1;;'
    script = f'case $HOSTNAME in {outage} rehearsal*) echo "KeyError: 1"; exit 1; esac'
    cronjob = ns.cronjob("prices", script, config={"HOST": "source"})
    ns.known_good(cronjob)
    ns.edit_config(cronjob, HOST="mirror")
    ns.fails(cronjob)

    assert "NotReproduced" in steps(ns.incident(cronjob, phase="Recovered"))
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun"]


@pytest.mark.parametrize(
    ("edit", "is_down", "step"),
    [
        ({"LIMIT": "300"}, "*manual-2*", None),
        ({"HOST": "mirror"}, "*manual-2*", "NotReproduced"),
        ({"HOST": "mirror"}, "*manual-2*|rehearsal*", "RehearsalFailed"),
    ],
)
def test_an_innocent_edit_before_an_outage_stays(ns, edit, is_down, step):
    ns.policy(**AUTOPILOT)
    error = "503 Server Error: Service Unavailable for url: http://$HOST/prices?limit=$LIMIT"
    config = {"HOST": "source", "LIMIT": "200"}
    cronjob = ns.cronjob("prices", f'case $HOSTNAME in {is_down}) echo "{error}"; exit 1; esac', config=config)
    ns.known_good(cronjob)
    ns.edit_config(cronjob, **edit)
    ns.fails(cronjob)

    incident = ns.incident(cronjob, phase="Recovered", **{"class": "Transient"})

    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun"]
    assert ns.get("configmap", "prices-config")["data"] == config | edit
    assert step in steps(incident) if step else "Reproduced" not in steps(incident)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("LimitRange", {"limits": [{"type": "Container", "max": {"memory": "80Mi"}}]}),
        ("ResourceQuota", {"hard": {"limits.memory": "80Mi"}}),
    ],
)
def test_memory_is_raised_no_higher_than_the_namespace_allows(ns, kind, spec):
    ns.policy(**AUTOPILOT)
    ns.wait(ns.create(kind, "most", spec=spec), lambda made: kind == "LimitRange" or made["status"]["hard"])
    limit = {"MIB": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}}
    cronjob = ns.cronjob("prices", "[ $MIB -gt 64 ] || { echo MemoryError; exit 1; }", env=limit, memory="48Mi")
    ns.fails(cronjob)

    ns.request(ns.operation(type="Resize", phase="PendingApproval"), "approve")  # it has no good run to compare

    ns.incident(cronjob, phase="Recovered")
    assert container_of(ns.get(cronjob))["resources"]["limits"]["memory"] == "80Mi"


def test_a_heap_with_a_size_of_its_own_gets_no_container_memory(ns):
    ns.policy(**AUTOPILOT)
    script = '[ $JAVA_OPTS = -Xmx1g ] || { echo "java.lang.OutOfMemoryError: Java heap space"; exit 1; }'
    small = ns.cronjob("small", script, env={"JAVA_OPTS": "-Xmx64m"}, memory="48Mi")
    lowered = ns.cronjob("lowered", script, env={"JAVA_OPTS": "-Xmx1g"}, memory="48Mi")
    ns.start(small)
    ns.known_good(lowered)
    ns.edit_env(lowered, JAVA_OPTS="-Xmx64m", OWNER="bob")
    ns.fails(lowered)

    assert "Raise -Xmx" in ns.incident(small, phase="NeedsHuman", **{"class": "Resources"})["status"]["next"]
    (cause,) = confirmed(ns.incident(lowered, phase="Recovered"))
    assert "JAVA_OPTS" in cause and [operation["spec"]["type"] for operation in ns.operations()] == ["Rollback"]
