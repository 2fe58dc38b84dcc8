"""Promise 14: `confirmed`, `Pass` and `Recovered` rest on evidence that is still current."""

import pytest

from tests.cluster.harness import PYTHON, container_of, eventually
from tests.cluster.harness.landing import BAD, CHECK, GOOD, broken, config, real_runs
from tests.cluster.harness.pipeline import HELD, recovery, report, variables
from tests.cluster.harness.plugin import Plugin

AUTOPILOT = {"mode": "Autopilot", "idempotent": True, "actions": {"Rollback": "Auto"}, "rehearsal": {}}


def confirmed(incident):
    return [change["summary"].partition(" from ")[0] for change in incident["status"]["changes"] if change["confirmed"]]


def env_of(ns, workload):
    return variables(container_of(ns.get(workload)))


def test_an_innocent_edit_stays_when_the_source_heals_during_the_rehearsal(ns):
    source, latch = ns.http_service("source", "whole"), ns.http_service("latch", "open")
    garbled = """[ "$(wget -qO- http://source)" = whole ] || { echo "KeyError: 'price'"; exit 1; }"""
    load = ns.cronjob("load", f"[ $MASK_PII = true ] || {HELD}; {garbled}", env={"MASK_PII": "false"})
    ns.policy(**AUTOPILOT | {"rehearsal": {"egress": [source.egress, latch.egress]}})
    ns.known_good(load)
    latch.answer("shut")
    source.answer("cut")
    ns.edit_env(load, MASK_PII="true")
    ns.fails(load)
    ns.incident(load, where=lambda incident: incident["status"]["evidence"]["control"]["result"] == "Failed")
    source.answer("whole")
    latch.answer("open")

    incident = ns.incident(load, phase="Recovered")
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun"]
    assert (env_of(ns, load), confirmed(incident)) == ([("MASK_PII", "true")], [])


def test_a_fix_that_the_second_control_leaves_unconfirmed_is_offered_once_a_re_run_has_failed(ns):
    """The candidate moves the lane's cursor, so the broken release then finds nothing to fail on."""
    lane = ns.http_service("lane", "rows")
    nothing_new = '[ -n "$UNDERSTUDY_REHEARSAL" ] && [ "$(wget -qO- http://lane)" = none ] && exit 0'
    hold = '[ -z "$UNDERSTUDY_REHEARSAL" ] || until [ "$(wget -qO- http://lane)" = none ]; do sleep 0.5; done'
    load = ns.cronjob("prices", f"{nothing_new}; {CHECK}; {hold}", config=GOOD)
    ns.policy(**AUTOPILOT | {"rehearsal": {"egress": [lane.egress]}})
    ns.known_good(load)
    ns.edit_config(load, **BAD)
    ns.fails(load)
    ns.incident(load, where=lambda incident: incident["status"]["evidence"]["control"]["result"] == "Failed")
    lane.answer("none")

    incident = ns.incident(load, phase="AwaitingApproval")
    assert [operation["spec"]["type"] for operation in ns.operations()] == ["Rerun", "Rollback"]
    assert (incident["status"]["evidence"]["verdict"], confirmed(incident)) == ("Inconclusive", [])
    ns.request(ns.operation(load, "Rollback"), "approve")
    ns.incident(load, phase="Recovered")


def test_a_rollback_leaves_what_the_lane_overrides_and_what_no_trial_blames(ns):
    script = '[ $FORMAT = csv -a $CODEC = gzip ] || { echo "ValueError: unsupported output options"; exit 1; }'
    load = ns.cronjob("load", script, env={"DEST": "old", "FORMAT": "csv", "CODEC": "gzip", "MASK_PII": "false"})
    ns.policy(
        **AUTOPILOT | {"rehearsal": {"env": [{"name": "DEST", "value": "scratch"}]}, "limits": {"maxCandidates": 2}}
    )
    ns.known_good(load)
    ns.edit_env(load, DEST="new", FORMAT="cvs", CODEC="gz", MASK_PII="true")
    ns.fails(load)

    incident = ns.incident(load, phase="Recovered", timeout=240)
    assert dict(env_of(ns, load)) == {"DEST": "new", "FORMAT": "csv", "CODEC": "gzip", "MASK_PII": "true"}
    assert sorted(confirmed(incident)) == [
        "container main: variable CODEC changed",
        "container main: variable FORMAT changed",
    ]


def test_a_move_to_a_table_that_the_lane_lacks_is_not_undone_unasked(ns):
    missing = """echo 'ERROR:  relation "orders_v2" does not exist'; exit 3"""
    script = f'{CHECK}; [ -z "$UNDERSTUDY_REHEARSAL" -o $TABLE = orders ] || {{ {missing}; }}'
    load = ns.cronjob("load", script, env={"FORMAT": "csv", "TABLE": "orders"})
    ns.policy(**AUTOPILOT)
    ns.known_good(load)
    ns.edit_env(load, FORMAT="cvs", TABLE="orders_v2")
    ns.fails(load)

    incident = ns.incident(load, phase="AwaitingApproval", timeout=240)
    assert "may be meant (container main: variable TABLE" in recovery(incident)["message"]
    assert confirmed(incident) == ["container main: variable FORMAT changed"]


def test_a_variable_that_is_listed_twice_does_not_make_the_list_one_change(ns):
    def env(file_format, mask):
        return [("TZ", "UTC"), ("FORMAT", file_format), ("MASK_PII", mask), ("TZ", "Europe/Paris")]

    def entries(pairs):
        return [{"name": name, "value": value} for name, value in pairs]

    load = ns.cronjob("load", CHECK, container={"env": entries(env("csv", "false"))})
    ns.policy(**AUTOPILOT)
    ns.known_good(load)
    ns.edit_container(load, env=entries(env("avro", "true")))
    ns.fails(load)

    ns.incident(load, phase="Recovered")
    assert env_of(ns, load) == env("csv", "true")


def test_a_plan_expires_when_the_owner_fixes_forward_in_another_field(ns):
    script = '[ $FORMAT = csv -o $LIB = v2 ] || { echo "ValueError: unknown FORMAT $FORMAT"; exit 1; }'
    load = ns.cronjob("load", script, env={"FORMAT": "csv"}, config={"LIB": "v1"})
    ns.policy(mode="Propose", rehearsal={})
    ns.known_good(load)
    ns.edit_env(load, FORMAT="parquet")
    ns.fails(load)
    rollback = ns.operation(load, "Rollback", phase="PendingApproval")

    ns.edit_config(load, LIB="v2")
    ns.operation(rollback, phase="Withdrawn", reason="InputsChanged")
    ns.request(ns.operation(load, "Rerun", phase="PendingApproval"), "approve")

    incident = ns.incident(load, phase="Recovered")
    assert (env_of(ns, load), confirmed(incident)) == ([("FORMAT", "parquet")], [])


def test_a_stuck_job_of_an_older_template_is_not_blamed_on_the_present_one(ns):
    old = ns.configmap("settings-old", {"BATCH": "100"})
    load = ns.cronjob("load", env_from=[old])
    ns.policy(**AUTOPILOT | {"detect": {"stuckAfter": "5s"}})
    ns.known_good(load)
    ns.cluster.delete(old)
    ns.configmap("settings-new", {"BATCH": "500"})
    ns.start(load)
    ns.edit_container(load, envFrom=[{"configMapRef": {"name": "settings-new"}}])

    incident = ns.incident(load, "RunStuck", phase="NeedsHuman", where=lambda i: i["status"]["run"]["reason"])
    assert [change["summary"] for change in incident["status"]["changes"]] == ["ConfigMap settings-old was removed"]
    assert "older template" in incident["status"]["next"]
    assert not ns.operations()


def test_a_count_that_the_reference_shares_asks_a_person_and_one_from_the_real_run_reverts_nothing(ns):
    count = 'case "$UNDERSTUDY_REHEARSAL:$HOSTNAME" in r*) n=7014;; *-fix-*) n=14;; *) n=513;; esac'
    load = ns.cronjob("prices", f"{CHECK}; {count}; {report('$n')}", config=GOOD)
    ns.policy(**AUTOPILOT)
    ns.known_good(load)
    ns.edit_config(load, FORMAT="cvs", PAGES="2")
    ns.fails(load)

    evidence = ns.incident(load, phase="AwaitingApproval")["status"]["evidence"]
    assert (evidence["verdict"], evidence["reference"]["result"]) == ("NeedsHuman", "Passed")
    assert "513 → 7,014" in evidence["summary"]
    assert "Reference" in Plugin(ns)("approve", "prices", "--yes")

    ns.incident(load, phase="Recovered")
    assert config(ns) == {"FORMAT": "csv", "PAGES": "2"}
    assert "513 → 14" in ns.incident(load, "VolumeAnomaly")["status"]["excerpt"]


def test_a_lane_in_which_the_good_revision_cannot_run_is_blamed_and_the_fix_is_offered(ns):
    load = ns.cronjob("prices", f"{CHECK}; cat /var/run/secrets/kubernetes.io/serviceaccount/namespace", config=GOOD)
    ns.policy(**AUTOPILOT)
    ns.known_good(load)
    ns.edit_config(load, **BAD)
    ns.fails(load)

    incident = ns.incident(load, phase="AwaitingApproval")
    assert incident["status"]["evidence"]["verdict"] == "Inconclusive"
    assert "the lane is at fault" in recovery(incident)["message"]
    assert confirmed(incident) == []
    ns.request(ns.operation(incident), "approve")
    ns.incident(load, phase="Recovered")


@pytest.mark.parametrize(("verb", "memory"), [("approve", "96Mi"), ("reject", "48Mi")])
def test_another_fix_whose_real_count_is_off_waits_for_a_person(ns, verb, memory):
    script = """import urllib.request as r; size = int(r.urlopen('http://source').read()); rows = b'x' * (size * 2**20)
print('understudy.profile {"records": %d}' % (size * 100))"""
    source = ns.http_service("source", "1")
    load = ns.cronjob("load", script, image=PYTHON, memory="48Mi")
    ns.policy(mode="Autopilot", idempotent=True, verify={"mode": "Real"})
    ns.known_good(load)
    source.answer("55")
    ns.fails(load)

    assert "100 → 5,500" in recovery(ns.incident(load, phase="AwaitingApproval"))["message"]
    Plugin(ns)(verb, "load", *(["--yes"] if verb == "approve" else []))

    ns.incident(load, phase="Recovered" if verb == "approve" else "Failed")
    assert container_of(ns.get(load))["resources"]["limits"]["memory"] == memory
    assert len(real_runs(ns)) == 1


def test_a_schedule_that_still_starts_nothing_is_not_called_recovered(ns):
    ns.policy(mode="Autopilot", idempotent=True, detect={"stuckAfter": "1s"})
    load = ns.cronjob("load", schedule="@every 3s", spec={"startingDeadlineSeconds": 0})

    incident = ns.incident(load, "Stale", phase="NeedsHuman")
    assert "its schedule still starts no runs" in recovery(incident)["message"]
    assert "startingDeadlineSeconds: 0" in incident["status"]["summary"]


def test_a_cooldown_ends_with_its_incident(ns):
    cronjob = broken(ns, "echo 'error: the warehouse refuses it'; exit 3")
    ns.incident(cronjob, phase="Failed")
    ns.edit_config(cronjob, **GOOD)
    ns.known_good(cronjob)
    ns.incident(cronjob, state="Resolved")

    ns.edit_config(cronjob, FORMAT="tsv")
    ns.fails(cronjob)
    eventually(lambda: len(ns.operations()) == 2)


def test_an_edit_of_its_own_is_rehearsed_although_something_upstream_is_broken(ns):
    secret = ns.secret("scratch-login", {"KEY": "first-version"})
    ns.policy(mode="Propose", rehearsal={"secrets": [{"name": "scratch-login"}]})
    extract = ns.cronjob("extract", "echo 'ValueError: no such shop'; exit 1")
    marts = ns.cronjob("marts", annotations={"understudy.dev/depends-on": "cronjob/extract"})
    ns.known_good(marts)
    ns.fails(extract)
    ns.incident(extract)
    ns.edit_secret(secret, KEY="second-version")
    ns.edit_script(marts, """echo "NameError: name 'revenue' is not defined"; exit 1""")
    ns.fails(marts)

    status = ns.incident(marts, phase="AwaitingApproval")["status"]
    assert (status["evidence"]["verdict"], status.get("rootIncident")) == ("Pass", None)
    assert "Secret" not in [change["kind"] for change in status["changes"]]  # only the lane names it
