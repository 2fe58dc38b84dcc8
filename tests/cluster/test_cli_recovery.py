"""The command line with the real operator: each verb as a person uses it, on real failures."""

import re

from tests.cluster.harness import eventually
from tests.cluster.harness.plugin import Plugin
from understudy.api import names

LOAD = """
[ "$VERSION" = v2 ] || { printf 'error: unknown version \\033[31m[bold]%s\\n' "$VERSION"; exit 1; }
echo 'understudy.profile {"records": 1200}'
"""


def test_a_recovery_is_followed_approved_explained_and_undone(ns):
    cli = Plugin(ns)
    sha = names.digest(ns.name)[:40]  # `commit` looks in every namespace
    prices = ns.cronjob("prices", LOAD, config={"VERSION": "v2"}, annotations={names.COMMIT: sha})
    ns.policy(mode="Propose", rehearsal={})
    ns.succeeds(prices)
    assert "DrillPassed" in cli("rehearse", "prices")
    ns.edit_config(prices, VERSION="v3")
    ns.start(prices)
    name = ns.incident(prices)["metadata"]["name"]

    followed = cli("follow", "prices", code=5)
    assert "Evidence: Pass" in followed and "kubectl understudy approve" in followed
    assert re.search(rf"{name} .* AwaitingApproval", cli("list"))
    shown = cli("show", "prices")
    assert "[bold]v3" in shown and "\x1b" not in shown and "confirmed" in shown
    assert "-VERSION: v3\n+VERSION: v2" in cli("patch", name)
    assert "a recovery is under way" in cli("retry", "prices", code=3)

    assert "Abandoned" in cli("reject", "prices") + cli("follow", "prices", "--past-approval", code=3)
    cli("retry", "prices")
    cli("follow", "prices", code=5)
    ns.user("ana", "admin")
    with Plugin(ns, "ana").terminal("approve", "prices", "--follow") as terminal:
        terminal.shows("Approve this plan as ana?")
        assert "+VERSION: v2" in re.sub(r"\x1b\[[\d;]*m", "", terminal.screen)
        terminal.type("y")
        assert terminal.exit_code() == 0
        terminal.shows("Resolved")
    assert "does not wait for approval" in cli("approve", name, "--yes", code=3)
    assert re.search(r"Rollback .* Executed +Passed .* ana", cli("operations"))

    events = [(event["kind"], event["what"]) for event in cli.data("timeline", "prices")["events"]]
    story = [("run", "succeeded"), ("change", "ConfigMap"), ("run", "failed"), ("operation", "Executed")]
    assert [events.index(event) for event in story] == sorted(events.index(event) for event in story)
    assert [each["name"] for each in cli.data("commit", sha[:8])["incidents"]] == [name]

    assert "Restored" in cli("restore", name)
    assert ns.get("configmap", "prices-config")["data"] == {"VERSION": "v3"}


def test_approving_a_group_by_its_child_approves_the_roots_plan_and_not_a_withdrawn_one(ns):
    ns.policy(mode="Propose")
    root, child = (ns.cronjob(name, "echo 'HTTP 503 Service Unavailable'; exit 1") for name in ("extract", "report"))
    ns.start(root)
    ns.start(child)
    plans = [ns.operation(ns.incident(job, phase="AwaitingApproval"), phase="PendingApproval") for job in (root, child)]
    ns.cluster.patch(child, {"metadata": {"annotations": {names.DEPENDS_ON: "cronjob/extract"}}})
    ns.incident(child, where=lambda incident: incident["status"].get("rootIncident"))
    eventually(lambda: ns.get(plans[1])["status"]["phase"] == "Withdrawn")

    ns.user("ana", "admin")
    assert Plugin(ns, "ana")("approve", "report", "--group", "--yes").count("Approved.") == 1
    assert [ns.get(plan)["status"].get("approvedBy") for plan in plans] == ["ana", None]


def test_every_request_gets_the_operators_answer(ns):
    cli = Plugin(ns)
    ns.policy()
    jobs = [ns.job(name, "echo 'error: the table is gone'; exit 1") for name in ("one", "two")]
    one, two = (ns.incident(job, where=lambda incident: incident["status"]["signature"]) for job in jobs)
    assert "Mend the workload" in cli("follow", "one", code=5)

    for words, state in [
        (["accept"], "Active"),
        (["acknowledge"], "Acknowledged"),
        (["resolve"], "Resolved"),
        (["reopen"], "Active"),
        (["decline"], "Declined"),
        (["reopen"], "Active"),
        (["assign", "--to", "Ana María"], "Active"),
        (["snooze", "--for", "2h"], "Active"),
    ]:
        cli(*words, one["metadata"]["name"])
        assert ns.get(one)["status"]["state"] == state
    assert re.search(r"snoozed until.*Ana María", cli("show", "one"), re.DOTALL)
    assert "no recovery is under way" in cli("abandon", "one", code=3)
    assert "has no operation" in cli("approve", "one", code=3)

    answers = cli.data("acknowledge", "two", "--duplicates")
    assert [answer["result"] for answer in answers] == ["Done", "Done"]
    cli("close", "one")
    cli("expect", "two")
    assert [ns.get(each)["status"]["state"] for each in (one, two)] == ["Closed", "Expected"]
    assert "DrillFailed" in cli("rehearse", "job/one", code=3)


def test_changes_are_made_with_undo_and_wait_for_a_second_person(ns):
    cli = Plugin(ns)
    report, api = ns.cronjob("report"), ns.deployment("api", spec={"replicas": 0})
    ns.configmap("settings", {"a": "b"})

    cli("suspend", "cj/report", "--reason", "an upgrade")
    assert ns.get(report)["spec"]["suspend"] is True
    cli("resume", "cronjob", "report")
    assert ns.get(report)["spec"]["suspend"] is False
    assert "only a Deployment can be scaled" in cli("scale", "cj/report", "--replicas=1", code=2)
    assert "there is no job/absent" in cli("delete", "cm/settings", "job/absent", code=1)

    undo = re.search(r"kubectl understudy (restore \S+)", cli("delete", "configmap/settings"))[1].split()
    assert not ns.find("configmap", "settings")
    cli(*undo)
    assert ns.get("configmap", "settings")["data"] == {"a": "b"}
    assert "restored" in cli(*undo, code=1)

    ns.policy(kinds=["Deployment"], operations={"requireApproval": True})
    name = cli.data("scale", "deploy/api", "--replicas=1", code=5)["metadata"]["name"]
    assert name in cli("operations", "--pending")
    cli("approve", name, "--yes", code=1)
    ns.user("ana", "admin")
    assert re.search(r"\+ *replicas: 1", Plugin(ns, "ana")("approve", name, "--yes"))
    eventually(lambda: ns.get(api)["spec"]["replicas"] == 1)
