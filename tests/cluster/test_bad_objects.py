"""One bad object harms only itself, and says what is wrong with it."""

import base64
import random

from tests.cluster.harness import BUSYBOX, condition, eventually, stays
from tests.cluster.harness.fault_proxy import refuse
from tests.cluster.harness.invariants import UNREHEARSED, prepare, recovers
from tests.cluster.harness.landing import AUTOPILOT, BAD, CHECK, GOOD, config, records, unverified

FAILS = "echo \"KeyError: 'price'\"; exit 1"


def noise(seed):
    """As much as a ConfigMap holds, and it does not compress."""
    return base64.b64encode(random.Random(seed).randbytes(2**20 - 100)).decode()


def warnings(ns, obj, reason):
    return [event["message"] for event in ns.events(obj) if (event["type"], event["reason"]) == ("Warning", reason)]


def test_a_mebibyte_of_binary_data(own_operator):
    operator = own_operator()
    ns = operator.ns
    ns.policy(**AUTOPILOT | {"verify": {}, "rehearsal": {}})
    settings = ns.create("ConfigMap", "prices-config", data=GOOD, binaryData={"model": noise(1)})
    weights = ns.create("ConfigMap", "weights", binaryData={"model": noise(2)})
    prices = ns.cronjob("prices", CHECK, env_from=[settings], mounts={"/etc/prices": settings})
    start = f'[ "$(head -c 30 /weights/model | base64)" = {noise(2)[:40]} ] || {{ echo "error: bad model"; exit 1; }}'
    scores = ns.cronjob("scores", start, mounts={"/weights": weights})
    for cronjob in (prices, scores):
        ns.known_good(cronjob)

    ns.edit_config(settings, **BAD)
    ns.cluster.patch(weights, {"binaryData": {"model": noise(3)}})
    for cronjob in (prices, scores):
        ns.start(cronjob)

    ns.incident(prices, phase="Recovered")
    assert (config(ns), ns.get(settings)["binaryData"]) == (GOOD, settings["binaryData"])
    # Its undo record would need both versions, which no object can hold.
    assert "larger than" in ns.incident(scores, phase="NeedsHuman")["status"]["recovery"]["message"]
    assert ns.get(weights)["binaryData"] == {"model": noise(3)}
    assert "Traceback" not in operator.log


def test_fifty_containers_a_log_that_is_not_text_and_a_cycle(own_operator):
    operator = own_operator()
    ns = operator.ns
    ns.policy()
    helpers = [{"name": f"helper-{number}", "image": BUSYBOX, "command": ["true"]} for number in range(49)]
    last = {"name": "main", "image": BUSYBOX, "command": ["sh", "-c", FAILS]}
    crowd = ns.job("crowd", pod={"containers": [*helpers, last]})
    garbage = r"head -c 200000 /dev/zero | tr '\000' '\377'; printf '\nValueError: caf\351\000\033[2J\n'"
    garbage += r"; printf '\377\000' >/dev/termination-log"
    binary = ns.job("binary", f"{garbage}; exit 1")
    hen, egg = (
        ns.job(name, FAILS, annotations={"understudy.dev/depends-on": f"job/{other}, job/{name}"})
        for name, other in (("hen", "egg"), ("egg", "hen"))
    )

    status = ns.incident(crowd)["status"]
    assert (status["run"]["container"], status["class"]) == ("main", "Code")
    excerpt = ns.incident(binary)["status"]["excerpt"]
    assert "ValueError: caf" in excerpt
    assert not {"\0", "\033"} & set(excerpt)

    def roots():
        return [job for job in (hen, egg) if "rootIncident" not in ns.incident(job)["status"]]

    eventually(lambda: len(roots()) == 1)
    stays(lambda: len(roots()) == 1, seconds=1)
    assert "Traceback" not in operator.log


def test_an_incident_whose_status_is_refused_says_so_and_holds_up_no_other(own_operator, proxy):
    operator = own_operator(server=proxy.url)
    ns = operator.ns
    cronjob = prepare(ns, **UNREHEARSED)
    proxy.rule = lambda call: refuse(422) if call.name == "broken" and b"steps" in call.body else None
    spec = {"type": "RunStuck", "target": {"kind": "CronJob", "name": "prices"}}
    broken = ns.create("Incident", "broken", spec=spec)

    ns.wait(broken, lambda incident: "as invalid" in condition(incident, "Stalled")["message"])
    eventually(lambda: warnings(ns, broken, "Stalled"))
    eventually(lambda: operator.metric("understudy_reconciles_stuck") == 1)
    ns.start(cronjob)
    ns.incident(cronjob, phase="Recovered")

    proxy.rule = lambda call: None
    ns.wait(broken, lambda incident: "as invalid" not in condition(incident, "Ready")["message"])
    eventually(lambda: operator.metric("understudy_reconciles_stuck") == 0)


def test_an_unreadable_ledger_is_kept_and_shown_and_stops_no_revert(own_operator):
    operator = own_operator()
    ns = operator.ns
    cronjob, operation = unverified(ns, {"limits": {"runTimeout": "15s"}})
    [ledger] = records(ns, "ledger")
    from_the_future = {"understudy.dev/ledger": '{"format": 2}'}
    ns.cluster.patch(ledger, {"metadata": {"annotations": from_the_future}})
    ns.cluster.patch(cronjob, {"metadata": {"labels": {"touched": "yes"}}})

    remedy = f"kubectl -n {ns.name} delete controllerrevision {ledger['metadata']['name']}"
    ns.incident(cronjob, where=lambda incident: remedy in condition(incident, "Stalled")["message"])
    eventually(lambda: warnings(ns, cronjob, "Stalled"))
    ns.operation(operation, phase="Restored", reason="DeadlinePassed")
    assert config(ns) == BAD
    assert ns.get(ledger)["metadata"]["annotations"] == ledger["metadata"]["annotations"] | from_the_future

    ns.kubectl(*remedy.split()[3:])
    ns.incident(cronjob, phase="Failed")


def test_a_window_that_cannot_be_read_says_so_and_is_not_taken_for_absent(own_operator):
    operator = own_operator()
    ns = operator.ns
    cronjob = prepare(ns, **UNREHEARSED)
    window = ns.window(start="0000-01-01T00:00:00Z", end="2999-01-01T00:00:00Z")  # Go has a year 0, Python has none

    stalled = condition(window, "Stalled")
    assert (stalled["reason"], "spec.start" in stalled["message"]) == ("Unreadable", True)
    eventually(lambda: warnings(ns, window, "Unreadable"))
    assert operator.metric("understudy_objects_unreadable") == 1
    ns.start(cronjob)
    ns.operation(where=lambda operation: "window cannot be read" in operation["status"]["message"])
    assert config(ns) == BAD

    ns.cluster.delete(window)
    recovers(ns)
    assert operator.metric("understudy_objects_unreadable") == 0
