"""With a policy of nothing but a mode, lost data opens an incident and history is kept."""

from tests.cluster.harness import eventually
from tests.cluster.harness.builders import IDLE
from tests.cluster.harness.detection import accounted, profile
from tests.cluster.harness.landing import AUTOPILOT, BAD, CHECK, GOOD, config
from tests.cluster.harness.pipeline import OUTAGE, at_work

PRINT_PROFILE = 'echo "understudy.profile $(wget -qO- http://source)"'


def loads(ns, load, source, output):
    source.answer(output)
    job = ns.start(load)
    accounted(ns, load, job)
    return job


def test_a_run_that_loads_no_rows_opens_an_incident_and_is_not_the_baseline(ns):
    source, load = ns.http_service("source"), ns.cronjob("load", PRINT_PROFILE)
    ns.policy(mode="Observe")
    for records in (510, 495, 520):
        loads(ns, load, source, profile(records))
    good = ns.ledger(load)["lastGood"]

    for _ in range(2):
        loads(ns, load, source, profile(0))
    incident = ns.incident(load, "VolumeAnomaly", failureCount=2)
    assert "loaded no rows" in incident["status"]["summary"]
    assert ns.ledger(load)["lastGood"] == good

    loads(ns, load, source, profile(505))
    closing = ns.incident(load, "VolumeAnomaly", reason="SelfRecovered")["status"]["steps"][-1]["detail"]
    assert "job/load-manual-4, job/load-manual-5: check that data" in closing


def test_an_emptied_column_opens_an_incident_until_a_person_declines_it(ns):
    source, load = ns.http_service("source"), ns.cronjob("load", PRINT_PROFILE)
    ns.policy(mode="Observe")
    filled, part_way, emptied = (profile(500, price={"type": "number", "nullRate": rate}) for rate in (0, 0.6, 1))
    for output in (filled, part_way, emptied):
        loads(ns, load, source, output)
    incident = ns.incident(load, "VolumeAnomaly")
    assert "price" in incident["status"]["excerpt"]

    ns.request(incident, "decline")
    ns.incident(load, "VolumeAnomaly", state="Declined")
    loads(ns, load, source, emptied)
    assert len(ns.incidents()) == 1


def test_runs_that_ended_while_no_operator_watched_are_each_judged(own_operator):
    operator = own_operator()
    ns = operator.ns
    source, load = ns.http_service("source"), ns.cronjob("load", PRINT_PROFILE, spec={"successfulJobsHistoryLimit": 9})
    ns.policy(mode="Observe")
    loads(ns, load, source, profile(500))
    operator.stop()
    for records in (500, 500, 0, 500):
        source.answer(profile(records))
        ns.succeeds(load)
    operator.start()

    assert "loaded no rows" in ns.incident(load, "VolumeAnomaly", reason="SelfRecovered")["status"]["summary"]


def test_a_run_that_exits_with_zero_when_it_is_evicted_is_no_success(ns):
    load = ns.cronjob(
        "load", IDLE.replace("trap exit", "trap 'sleep 1; exit 0'"), pod={"terminationGracePeriodSeconds": 20}
    )
    ns.policy(mode="Observe")
    job = at_work(ns, ns.start(load))
    (pod,) = ns.cluster.pods_of(job)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
    ns.cluster.call("POST", f"/api/v1/namespaces/{ns.name}/pods/{pod['metadata']['name']}/eviction", json=eviction)

    status = ns.incident(load)["status"]
    assert (status["class"], status["run"]["name"]) == ("Platform", job["metadata"]["name"])
    assert "lastGood" not in (ns.ledger(load) if ns.list("controllerrevision") else {})


def test_a_cron_job_that_a_deploy_deletes_and_creates_again_keeps_its_history(ns):
    ns.policy(**AUTOPILOT)
    first = ns.cronjob("prices", CHECK, config=GOOD)
    ns.known_good(first)
    ns.cluster.delete(first)
    ns.cluster.delete(ns.get("configmap", "prices-config"))
    second = ns.cronjob("prices", CHECK, config=BAD)
    ns.fails(second)

    ns.incident(second, phase="Recovered")
    assert config(ns) == GOOD
    eventually(lambda: len(ns.list("controllerrevision", "understudy.dev/record=ledger")) == 1)


def test_a_failed_job_that_its_ttl_deletes_at_once_is_still_diagnosed(ns):
    ns.policy(mode="Autopilot", idempotent=True)
    job = ns.job("load", OUTAGE, spec={"ttlSecondsAfterFinished": 0})

    incident = ns.incident(job, phase="NeedsHuman")
    assert "HTTP 503" in incident["status"]["excerpt"]
    assert "job/load was deleted" in incident["status"]["next"]
    assert not ns.list("job")
