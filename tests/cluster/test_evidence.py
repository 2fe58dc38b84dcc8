"""A fix is judged by its data, from the container's output to the verdict and what lands."""

import json

import pytest

from tests.cluster.harness import BUSYBOX
from tests.cluster.harness.detection import DAILY, accounted, profile, tick
from tests.cluster.harness.landing import BAD, CHECK, GOOD, config, real_runs

AUTOPILOT = {"mode": "Autopilot", "idempotent": True, "rehearsal": {}, "actions": {"Rollback": "Auto"}}
UNREHEARSED = AUTOPILOT | {"verify": {"mode": "Real"}}
VALUE = "7654321"
PRICE = {"type": "number", "nullRate": 0.01, "quantiles": [int(VALUE), int(VALUE) + 1]}
USUAL = profile(1000, id="integer", price=PRICE)
# What a run loads depends on who started it, as it would on a source that has changed.
WHOSE = "case $HOSTNAME in *-manual-*) P=$USUAL;; *-fix-*) P=$REAL;; *) P=$SCRATCH;; esac"
REPORT = f'{WHOSE}; echo "understudy.profile $P"'


def broken(ns, policy, scratch=USUAL, real=None, script=f"{REPORT}; {CHECK}", **options):
    """A CronJob that reported USUAL, and has failed since a bad edit."""
    ns.policy(**policy)
    env = {"USUAL": USUAL, "SCRATCH": scratch, "REAL": real or scratch}
    prices = ns.cronjob("prices", script, config=GOOD, env=env, **options)
    ns.known_good(prices)
    ns.edit_config(prices, **BAD)
    ns.fails(prices)
    return prices


def results(comparison):
    return {check["name"]: check["result"] for check in comparison["checks"]}


def everything_written(ns):
    """But for the stored templates, which hold these tests' profiles as variables."""
    records = ns.list("controllerrevision", "understudy.dev/record!=revision")
    return json.dumps([ns.incidents(), ns.operations(), ns.list("event"), records]) + ns.cluster.operator_log()


def test_a_rollback_that_loses_rows_in_rehearsal_does_not_land_unaided(ns):
    prices = broken(ns, AUTOPILOT, scratch=profile(700, id="integer", price=PRICE))

    evidence = ns.incident(prices, phase="AwaitingApproval")["status"]["evidence"]
    assert (evidence["verdict"], evidence["records"]) == ("NeedsHuman", {"before": 1000, "after": 700})
    assert config(ns) == BAD


def test_a_smaller_fix_that_loses_rows_fails_and_the_larger_one_asks_a_person(ns):
    script = f"""{CHECK}; echo 'understudy.profile {{"records": '$((1000 / PAGES))'}}'"""
    ns.policy(**AUTOPILOT | {"limits": {"maxCandidates": 2}})
    prices = ns.cronjob("prices", script, config=GOOD)
    ns.known_good(prices)
    ns.edit_config(prices, FORMAT="cvs", PAGES="4")
    ns.fails(prices)

    status = ns.incident(prices, phase="AwaitingApproval", timeout=240)["status"]
    smaller = status["evidence"]["candidates"][0]
    assert (smaller["result"], "1,000 → 250" in smaller["detail"]) == ("Failed", True)
    assert "may be meant (ConfigMap prices-config: key PAGES" in status["recovery"]["message"]
    assert ["FORMAT" in change["summary"] for change in status["changes"] if change["confirmed"]] == [True]


def test_a_fix_that_loses_values_only_for_real_is_reverted(ns):
    prices = broken(ns, AUTOPILOT, real=profile(700, id="integer", price=PRICE | {"nullRate": 0.5}))

    status = ns.incident(prices, phase="Failed", state="Active")["status"]
    assert (status["evidence"]["verdict"], status["evidence"]["realRun"]["verdict"]) == ("Pass", "Fail")
    ns.operation(prices, phase="Restored")
    assert config(ns) == BAD
    assert VALUE not in everything_written(ns)
    assert ns.incident(prices)["status"]["state"] == "Active"  # though the newest Job is Complete


def test_a_removed_column_waits_for_a_person_who_may_accept_it(ns):
    prices = broken(ns, AUTOPILOT | {"shareValues": True}, scratch=profile(1010, price=PRICE | {"quantiles": [1, 2]}))

    incident = ns.incident(prices, phase="AwaitingApproval")
    evidence, operation = incident["status"]["evidence"], ns.operation(incident)
    assert (evidence["verdict"], evidence["columns"]["removed"]) == ("NeedsHuman", ["id"])
    assert evidence["quantiles"][0]["before"] == PRICE["quantiles"]
    compact = operation["spec"]["evidence"]
    assert (compact["verdict"], compact["summary"]) == ("NeedsHuman", evidence["summary"])
    assert not compact.keys() & {"control", "candidates", "diff"}

    ns.request(operation, "approve")
    ns.incident(prices, phase="Recovered")
    assert config(ns) == GOOD


def test_a_lane_that_does_not_reproduce_the_fault_proves_nothing(ns):
    prices = broken(ns, AUTOPILOT, script=f'{REPORT}; [ -z "$UNDERSTUDY_REHEARSAL" ] || exit 0; {CHECK}')

    assert ns.incident(prices, phase="AwaitingApproval")["status"]["evidence"]["verdict"] == "Inconclusive"
    assert config(ns) == BAD


def test_with_no_profile_the_evidence_says_that_only_completion_was_checked(ns):
    prices = broken(ns, UNREHEARSED, script=CHECK)

    evidence = ns.incident(prices, phase="Recovered")["status"]["evidence"]
    assert "control" not in evidence
    assert "only completion was checked" in evidence["realRun"]["summary"]


def test_a_fix_is_held_to_the_contract_and_to_every_null_rate(ns):
    contract = {"detect": {"contract": {"minRecords": 990}}}
    prices = broken(ns, UNREHEARSED | contract, real=profile(980, id="integer", price=PRICE | {"nullRate": 0.5}))

    checks = results(ns.incident(prices, phase="Failed")["status"]["evidence"]["realRun"])
    assert (checks["Records"], checks["Contract"], checks["NullRates"]) == ("Pass", "Fail", "Fail")
    assert config(ns) == BAD


def test_a_run_may_catch_up_on_the_runs_that_were_missed(ns):
    # Ticks fall due every few seconds, and a deadline of 0 makes the controller miss them all.
    missing = {"schedule": "@every 3s", "spec": {"startingDeadlineSeconds": 0}}
    prices = broken(ns, AUTOPILOT | {"mode": "Propose"}, profile(2000, id="integer", price=PRICE), **missing)

    evidence = ns.incident(prices, phase="AwaitingApproval")["status"]["evidence"]
    assert (evidence["verdict"], evidence["records"]["after"]) == ("Pass", 2000)


def test_only_the_named_container_is_believed(ns):
    env = [{"name": "USUAL", "value": USUAL}, {"name": "REAL", "value": profile(5, id="integer", price=PRICE)}]
    auditor = {"name": "audit", "image": BUSYBOX, "env": env}
    auditor["command"] = ["sh", "-ec", f'{WHOSE}; echo "$P" > /dev/termination-log']
    prices = broken(ns, UNREHEARSED | {"profile": {"container": "audit"}}, pod={"initContainers": [auditor]})

    assert ns.incident(prices, phase="Recovered")["status"]["evidence"]["realRun"]["records"]["after"] == 5


@pytest.mark.parametrize(("script", "phase", "settings"), [("true", "Recovered", GOOD), ("false", "Failed", BAD)])
def test_verify_downstream_needs_a_run_of_each_dependent(ns, script, phase, settings):
    report = ns.cronjob("report", script, annotations={"understudy.dev/depends-on": "cronjob/prices"})
    prices = broken(ns, AUTOPILOT | {"verify": {"mode": "Real", "downstream": True}})

    ns.incident(prices, phase=phase)
    assert config(ns) == settings
    assert report["metadata"]["uid"] in [run["metadata"]["ownerReferences"][0]["uid"] for run in real_runs(ns)]


def test_autopilot_may_be_allowed_to_undo_a_drift(ns):
    ns.policy(**AUTOPILOT, verify={"allowSchemaDriftActions": True})
    script = """echo "understudy.profile {\\"records\\": 9, \\"columns\\": {\\"$COLUMN\\": {}}}" """
    prices = ns.cronjob("prices", script, config={"COLUMN": "price"}, schedule=DAILY)
    accounted(ns, prices, tick(ns, prices, minutes_ago=2))

    ns.edit_config(prices, COLUMN="cost")
    tick(ns, prices)

    ns.incident(prices, "SchemaDrift", phase="Recovered", state="Resolved")
    assert config(ns) == {"COLUMN": "price"}


def test_a_fix_with_an_unusable_profile_fails_with_the_reason(ns):
    prices = broken(ns, UNREHEARSED, real='{"records": NaN}')

    assert "ProfileInvalid" in ns.incident(prices, phase="Failed")["status"]["evidence"]["realRun"]["summary"]


def test_a_real_run_that_is_killed_for_memory_proves_no_fix_even_if_it_exits_0(ns):
    script = f"{CHECK}; case $HOSTNAME in *-fix-*) tail /dev/zero || true; sleep 1;; esac"
    prices = broken(ns, UNREHEARSED, script=script, memory="16Mi")

    assert "OOMKilled" in ns.incident(prices, phase="Failed")["status"]["evidence"]["realRun"]["summary"]
    assert config(ns) == BAD


def test_hostile_profiles_get_a_named_reason(ns):
    ns.policy(detect={"contract": {"minRecords": 1}})
    documents = {
        "ProfileMalformed": """echo '{"records": 12'""",
        "ProfileInvalid": """echo '{"records": -5}'""",
        "ProfileTooDeep": """printf '{"a":%.0s' $(seq 20000); echo""",
        "ProfileTooLarge": """printf '{"columns":{'; printf '"c%s":{},' $(seq 9999); echo '"c":{}}}'""",
    }
    jobs = {why: ns.job(why.lower(), f"printf 'understudy.profile '; {script}") for why, script in documents.items()}

    for why, job in jobs.items():
        assert ns.incident(job, "ContractViolated")["status"]["error"].startswith(f"{why}: ")


def test_a_failed_runs_profile_stays_out_of_its_excerpt(ns):
    ns.policy()
    script = 'echo "error: the disk said no"; echo "$PROFILE" > /dev/termination-log; exit 1'
    job = ns.job("load", script, env={"PROFILE": json.dumps(json.loads(USUAL), indent=2)})

    assert "the disk said no" in ns.incident(job)["status"]["excerpt"]
    assert VALUE not in everything_written(ns)


def test_only_the_end_of_a_huge_log_or_an_endless_line_is_read(own_operator):
    operator = own_operator()
    ns = operator.ns
    ns.policy(detect={"contract": {"minRecords": 10}}, profile={"recordsPattern": r"loaded (\d+) rows"})
    flush = "sleep 3"  # the runtime drops what is still in the pipe when a container exits
    before = operator.metric("process_resident_memory_bytes")
    endless = "head -c 9000000 /dev/zero | tr '\\0' x"  # just under the size at which the kubelet rotates a log
    failed = ns.job("failed", f"{endless}; echo; echo 'error: the export has no header'; {flush}; exit 1")
    silent = ns.job("silent", f"{endless}; exit 1")
    chatty = ns.job("chatty", f"seq 20000; echo 'loaded 3 rows'; {flush}")

    assert "the export has no header" in ns.incident(failed)["status"]["excerpt"]
    assert ns.incident(silent)["status"]["run"]["exitCode"] == 1
    assert ns.incident(chatty, "ContractViolated")["status"]["error"] == "3 records, under the minimum of 10"
    assert before > 0 and operator.metric("process_resident_memory_bytes") - before < 16 * 2**20
