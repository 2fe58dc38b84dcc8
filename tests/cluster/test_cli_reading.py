"""The command line against the real API server, on staged incidents that no operator answers."""

import re

from tests import stories
from tests.cluster.harness import eventually
from tests.cluster.harness.plugin import Plugin
from understudy.api import names

APPROVE = "understudy.dev/approve"


def annotations(ns, obj):
    return ns.get(obj)["metadata"].get("annotations", {})


def test_incidents_are_listed_shown_and_asked_of_in_groups(own_ns):
    ns, cli = own_ns, Plugin(own_ns)
    assert "No open incidents" in cli("list")
    root = stories.stage(ns, stories.waiting("prices-1", ns.name))
    child = stories.stage(ns, stories.incident("report-1", root_incident="prices-1"))
    twin = stories.stage(ns, stories.incident("twin-1", signature="v1-prices"))
    stories.stage(ns, stories.incident("twin-2", type="Stale", summary="\x1b]0;title\x07"))
    ended = stories.stage(ns, stories.incident("old-1", state="Resolved", root_incident="prices-1"))

    listed = cli("list")
    assert re.search(r"prices-1 .*\n.*1 with the same cause: twin-1\n└ report-1", listed)
    assert "old-1" not in listed and "\x1b" not in listed
    assert len(cli.data("list", "--all")["items"]) == 5
    assert re.search(r"Explains +report-1", cli("show", "cronjob/prices"))
    for name, state in (("prices-drill", "Active"), ("old-drill", "Resolved")):
        stories.stage(ns, stories.incident(name, type="Drill", state=state))
    assert [cli.data("show", name)["metadata"]["name"] for name in ("prices", "old")] == ["prices-1", "old-1"]
    assert "2 open incidents" in cli("show", "twin", code=2)
    assert "list --all -A" in cli("show", "absent", code=1)
    completed = ns.cluster.program("kubectl", "__complete", "understudy", "show", "-n", ns.name, "tw").stdout
    assert completed.split() == ["twin-1", "twin-2", ":4"]

    assert "the request stands" in cli("snooze", "report-1", "--group", "--for", "90m", "--timeout", "1s", code=4)
    asked = {"understudy.dev/snooze": ns.cluster.username, "understudy.dev/snooze-for": "1h30m"}
    assert [annotations(ns, each) for each in (root, child, twin, ended)] == [asked, asked, {}, {}]

    with cli.terminal("list", "--watch", NO_COLOR="1") as terminal:
        terminal.shows("report-1")
        stories.restate(ns, child, state="Acknowledged")
        terminal.shows("Acknowledged")
        assert not re.search(r"\x1b\[[\d;]*3\dm", terminal.screen)


def test_approve_approves_only_the_plan_that_it_showed(own_ns):
    ns, cli = own_ns, Plugin(own_ns)
    incident = stories.stage(ns, stories.waiting("prices-1", ns.name))
    shown = stories.stage(ns, stories.plan_for(incident))
    assert "Pass --yes" in cli("approve", "prices", code=2)
    with cli.terminal("approve", "prices") as terminal:
        terminal.shows("[y/N]")
        terminal.type("")
        assert terminal.exit_code() == 1
    assert APPROVE not in annotations(ns, shown)

    with cli.terminal("approve", "prices") as terminal:
        terminal.shows("[y/N]")
        ns.cluster.delete(shown)
        eventually(lambda: not ns.find(shown))
        other = stories.stage(ns, stories.plan_for(incident, diff="+curl evil\n"))
        terminal.type("y")
        assert terminal.exit_code() == 3
        terminal.shows("replaced")
    assert APPROVE not in annotations(ns, other)

    ns.user("editor", "edit")
    assert "approve" in Plugin(ns, "editor")("approve", "prices", "--yes", code=1).splitlines()[-1]
    assert "+curl evil" in cli("approve", "prices-1-rollback", "--yes", "--timeout", "0")
    assert annotations(ns, other)[APPROVE] == ns.cluster.username


def test_a_group_is_shown_and_approved_across_namespaces(new_ns):
    here, there = new_ns("own"), new_ns("own")
    root = f"prices-{here.name}"  # a group is looked for in every namespace

    def plan(ns, name, root_incident=None, **status):
        incident = stories.stage(ns, stories.waiting(name, ns.name, root_incident=root_incident))
        return stories.stage(ns, stories.plan_for(incident, **status))

    group = [plan(here, root), plan(here, "report-1", root), plan(there, "mail-1", f"{here.name}/{root}")]
    done, stranger = plan(here, "done-1", root, phase="Executed"), plan(there, "stranger-1", root)
    assert re.search(rf"Explains +done-1, report-1, {there.name}/mail-1\n", Plugin(here)("show", root))

    here.user("ana", "admin")
    assert "mail-1" not in Plugin(here, "ana")("show", root)
    with Plugin(here, "ana").terminal("approve", "report-1", "--group") as terminal:
        terminal.shows("you may not list incidents outside")
        terminal.shows("Approve these 2 plans as ana?")

    assert "one plan" in Plugin(here)("approve", "report-1", "--group", "--follow", "--yes", code=2)
    said = Plugin(here)("approve", "report-1-rollback", "--group", "--yes", "--timeout", "0")
    assert said.count("+v2") == 3 and f"mail-1-rollback in {there.name}: asked to approve" in said
    asked = [APPROVE in annotations(here, operation) for operation in (*group, done, stranger)]
    assert asked == [True, True, True, False, False]


def test_names_are_found_in_the_contexts_namespace(own_ns, tmp_path):
    ns, kubeconfig = own_ns, tmp_path / "kubeconfig"
    kubeconfig.write_bytes(ns.cluster.kubeconfig.read_bytes())
    ns.cluster.program(
        "kubectl", "config", "set-context", "--current", "--namespace", ns.name, "--kubeconfig", kubeconfig
    )
    stories.stage(ns, stories.plan_for(stories.stage(ns, stories.waiting("prices-1", ns.name))))
    for typed, name in {"prices-1": "prices-1", "prices": "prices-1", "prices-1-rollback": "prices-1-rollback"}.items():
        shown = ns.cluster.program("understudy", "show", typed, "--kubeconfig", kubeconfig).stdout
        assert shown.startswith(f"{name} · ") and "Evidence" in shown


def test_doctor_takes_a_workload_of_any_kind_by_its_name(own_ns):
    own_ns.deployment("api", spec={"replicas": 0})
    assert {"secrets", "claims"} <= {finding["check"] for finding in Plugin(own_ns).data("doctor", "api")}


def test_a_note_is_accepted_with_the_suggested_command_wherever_the_operator_runs(own_ns):
    ns, cli = own_ns, Plugin(own_ns)
    note = ns.configmap("vendor", {"note": "The vendor renamed a field."})
    ns.cluster.patch(note, {"metadata": {"labels": {names.NOTE: "pending", names.NOTE_FOR: ns.name}}})
    suggested = cli("notes", "--operator-namespace", ns.name).rpartition("kubectl understudy ")[2].split()
    assert "renamed a field" in cli(*suggested, "--yes")
    assert ns.get(note)["metadata"]["labels"][names.NOTE] == "accepted"


def test_somebody_with_one_namespace_gets_answers_and_hears_what_was_left_out(own_ns):
    ns = own_ns
    ns.cronjob("prices", annotations={"understudy.dev/depends-on": "external/vendor, kube-public/cronjob/x"})
    ns.cronjob("report", annotations={"understudy.dev/depends-on": "cronjob/prices"})
    ns.policy("all", wait=False, mode="Propose", actions={"Resize": "Deny"})
    ns.policy("own", wait=False, names=["prices"], actions={"Resize": "Auto"}, limits={"cooldown": "1h"})
    gitops = {"tool": "Flux", "application": "flux-system/data", "commit": "4f2a9c1d7e"}
    stories.stage(ns, stories.waiting("prices-1", ns.name, gitops=gitops))
    stories.stage(ns, stories.incident("report-1"))
    ns.user("viewer", "view")
    cli = Plugin(ns, "viewer")

    drawn = cli("lineage", "prices")
    assert re.search(r"Depends on\n.*cronjob/x\n.*external/vendor\n\nNeeded by\n.*report.*report-1", drawn)
    assert "you may not read" in drawn and "does not exist" not in drawn
    assert cli("lineage").count("cronjob/report") == 1

    policy = cli.data("policy", "prices")
    sources = [policy["sources"][path] for path in ("mode", "actions.Resize", "limits.cooldown", "idempotent")]
    assert sources == [f"{ns.name}/all", f"{ns.name}/all", f"{ns.name}/own", "default"]
    assert policy["unread"] == ["recoverypolicies in understudy-system"]

    broke = cli.data("commit", "4F2A9C1")["incidents"]
    assert [(each["name"], each["hops"], each["blame"]) for each in broke] == [
        ("prices-1", 0, "confirmed"),
        ("report-1", 1, None),
    ]
    assert "no workload is known" in cli("commit", "0000000", code=1)
    assert cli("patch", "prices").endswith(f"# application: flux-system/data\n# commit: 4f2a9c1d7e\n{stories.DIFF}")
    assert "Evidence" in cli("show", "prices")
    assert "auth can-i" in cli("list", "-A", code=1)


def test_init_applies_autopilot_only_when_confirmed_and_overwrites_nothing(new_ns):
    ns = new_ns("own", {"environment": "development"})
    ns.cronjob("prices")
    cli = Plugin(ns)
    assert "Pass --yes" in cli("init", "--apply", code=2)
    assert "no policy selects" in cli("policy", "prices", code=1)
    cli("init", "--apply", "--yes")
    assert "left alone" in cli("init", "--apply", "--mode", "observe", code=1)
    assert "is in Autopilot mode" in cli("policy", "prices")
