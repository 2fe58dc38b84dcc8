"""The manual's commands, as a reader would paste them. Each test makes what its page assumes, and follows the page."""

import json

import duckdb
import httpx
import pytest
import yaml

from hack.cluster.images import OPERATOR as OPERATOR_IMAGE
from hack.cluster.layout import CHECKOUT
from hack.cluster.release import CHART, NAMESPACE
from tests.cluster.harness import BUSYBOX, container_of, eventually, landing
from tests.cluster.harness.access import AGENT, GUARD, OPERATOR, attributes, may, planned
from tests.cluster.harness.builders import holds, name_of
from tests.cluster.harness.control_plane import BareNamespace, control_plane
from tests.cluster.harness.manual import SHELLS, blocks
from tests.cluster.harness.process import free_port
from tests.cluster.harness.reader import Reader
from understudy.api import names

STAGED = set()


def follows(page):
    STAGED.add(page)
    return pytest.mark.parametrize("page", [page])


@pytest.fixture
def read(page, tmp_path):
    """Seats a reader in a namespace. No block of the page may be left unread."""
    readers = []

    def seat(ns):
        readers.append(Reader(page, ns, tmp_path))
        return readers[-1]

    yield seat
    assert [str(block) for reader in readers for block in reader.unread] == []


@follows("README.md")
def test_the_readme_approves_a_fix_and_undoes_it(read, ns, page):
    [policy] = blocks("yaml", page=page)
    ns.kubectl("apply", "--filename=-", stdin=policy.text)
    ns.observed(ns.get("recoverypolicy", "prices"))
    prices = ns.cronjob("prices", landing.script(), config=landing.GOOD)
    ns.known_good(prices)
    ns.edit_config(prices, **landing.BAD)
    ns.start(prices)
    ns.incident(prices, phase="AwaitingApproval")

    read(ns).read_on()

    assert ns.operation(prices, phase="Restored")["status"]["verification"]["result"] == "Passed"


@pytest.mark.long
@pytest.mark.timeout(900)  # On a fresh machine it fetches PostgreSQL.
def test_the_readmes_demo_runs(cluster):
    """It checks its own story. `--assume-old` keeps make from reloading the operator under the other tests."""
    try:
        told = cluster.program("make", "-C", CHECKOUT, "--assume-old=cluster", "demo", stdin="", env={"MAKEFLAGS": ""})
        assert "Only the bad edit was undone" in told.stdout
    finally:
        cluster.delete(cluster.ref("namespace", "demo"))


@pytest.mark.long
@pytest.mark.timeout(900)
@follows("docs/install.md")
def test_each_way_to_install_and_to_uninstall_works(read):
    with control_plane(with_node=True) as cluster:
        version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
        cluster.copy_image(OPERATOR_IMAGE, image := f"localhost/understudy:{version}")
        data = BareNamespace(cluster, "data")
        reader = read(data)
        reader.fill_in = {"REGISTRY": "localhost"}

        reader.read_on(until="helm uninstall")
        cluster.discover()
        data.wait(data.get("recoverypolicy", "default"), lambda policy: holds(policy, "Ready"))
        _, operation = landing.pending(data)

        reader.read_on(until="kustomization.yaml")
        assert data.operation(operation, phase="Withdrawn")["status"]["reason"] == "Drained"
        assert not data.get(operation)["metadata"].get("finalizers")
        assert not cluster.find("deployment", "understudy", NAMESPACE)

        reader.read_on(until="understudy drain")
        operator = container_of(cluster.get("deployment", "understudy", NAMESPACE))
        assert operator["image"] == image and {"name": "UNDERSTUDY_IMAGE", "value": image} in operator["env"]
        for user, right in {AGENT: "patch cronjobs.batch", GUARD: "delete jobs.batch", OPERATOR: "get secrets"}.items():
            eventually(lambda user=user, right=right: may(cluster, user, right, data.name))

        reader.read_on(until="understudy run")
        assert cluster.list("customresourcedefinition") == []

        reader.env["UNDERSTUDY_PORT"] = str(port := free_port())
        reader.fill_in["understudy run"] = "exec understudy run"  # so that ending the shell ends it
        with reader.pasting() as shell:
            eventually(lambda: shell.poll() is not None or leads(port), "the operator to lead")
        assert shell.returncode == 0, reader.printed


def leads(port):
    try:
        return "understudy_leader 1" in httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    except httpx.TransportError:
        return False


@follows("docs/first-hour.md")
def test_the_first_hour_ends_with_a_recovered_cronjob(read, ns):
    reader = read(ns)
    reader.fill_in = {"busybox:1": BUSYBOX}

    reader.read_on()

    assert ns.incident("prices")["status"]["recovery"]["phase"] == "Recovered"
    assert ns.incident("prices", "Drill")["status"]["reason"] == "DrillPassed"


@follows("docs/cli.md")
def test_the_command_line_makes_changes_and_undoes_them(read, ns):
    prices, _ = landing.pending(ns)
    report, api = ns.cronjob("report"), ns.deployment("api", pod={"nodeSelector": {"no": "node"}})
    settings = ns.configmap("old-settings", {"a": "b"})
    ns.incident(prices, phase="AwaitingApproval")
    reader = read(ns)
    reader.fill_in = {"delete-old-settings-x7k2p": "$(kubectl get rop -o name | grep -o 'delete-old-settings-.*')"}

    reader.read_on()

    assert landing.config(ns) == landing.BAD
    assert ns.get(prices)["spec"]["suspend"] and ns.get(report)["spec"]["suspend"]
    assert ns.get(api)["spec"]["replicas"] == 0
    assert ns.get(settings)["metadata"]["uid"] != settings["metadata"]["uid"]


@follows("docs/incident.md")
def test_an_annotation_snoozes_an_incident(read, ns):
    ns.policy()
    prices = ns.cronjob("prices")
    ns.create("Incident", "budget", spec={"type": "BudgetExceeded", "target": {"kind": "CronJob", "name": "prices"}})
    ns.incident(prices, "BudgetExceeded")
    reader = read(ns)
    reader.fill_in = {"NAME": "budget"}

    reader.read_on()

    ns.incident(prices, "BudgetExceeded", where=lambda incident: incident["status"]["snoozedUntil"])


@follows("docs/reversibleoperation.md")
def test_a_finalizer_can_be_removed_by_hand(read, own_ns):
    operation = planned(own_ns, own_ns.cronjob("prices"))
    own_ns.cluster.as_user(OPERATOR).patch(operation, {"metadata": {"finalizers": [names.FINALIZER]}})
    own_ns.cluster.delete(operation)
    reader = read(own_ns)
    reader.fill_in = {"NAME": name_of(operation)}

    reader.read_on()

    assert own_ns.find(operation) is None


@follows("docs/security.md")
def test_the_audit_log_tells_what_the_agent_did(read, ns, cluster):
    incident = ns.incident(landing.broken(ns), phase="Recovered")
    reader = read(ns)
    reader.fill_in = {"INCIDENT": name_of(incident)}
    (reader.folder / "audit.log").write_text("\n".join(map(json.dumps, cluster.audit_events(ns.name))))

    reader.read_on(until="rolebinding")
    assert f'["patch","/api/v1/namespaces/{ns.name}/configmaps/prices-config' in reader.printed
    reader.read_on()

    approving = attributes("approve reversibleoperations.understudy.dev", ns.name)
    review = {"kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": approving}}
    eventually(lambda: cluster.as_user("ann", ["on-call"]).create(review)["status"]["allowed"])


@follows("docs/model.md")
def test_candidates_and_notes_can_be_read(read, ns):
    """No model runs: a rollback's candidates are stored as a model's are, and the note is made here."""
    incident = ns.incident(landing.pending(ns)[0], phase="AwaitingApproval")
    labels = {names.NOTE: "pending", names.NOTE_FOR: ns.name}
    note = ns.configmap("note-3f9a1c0b77de", {"note": "The supplier renames fields."}, labels=labels)
    reader = read(ns)
    reader.fill_in = {"incident NAME": f"incident {name_of(incident)}"}
    reader.env["UNDERSTUDY_NAMESPACE"] = ns.name  # The real operator's notes are other tests' business.

    reader.read_on(until="understudy notes")
    assert "FORMAT" in reader.printed
    reader.read_on()

    assert "renames fields" in reader.printed and ns.find(note) is None


@follows("docs/diagnosis.md")
def test_the_doctor_examines_a_cronjob(read, ns):
    ns.cronjob("prices", config=landing.GOOD)
    reader = read(ns)

    reader.read_on()

    assert "configmaps" in reader.printed


@follows("docs/profiles.md")
def test_a_run_can_report_its_profile(read, ns):
    reader = read(ns)
    reader.fill_in = {"/dev/termination-log": "termination-log"}
    reader.env |= {"count": "2", "BASH_FUNC_psql%%": "() { cat out.csv; }"}  # A stand-in for psql.
    (reader.folder / "out.csv").write_text("sku,price\nA,1.5\nB,2.5\n")
    duckdb.read_csv(reader.folder / "out.csv").write_parquet(str(reader.folder / "part-1.parquet"))

    reader.read_on()

    assert json.loads((reader.folder / "termination-log").read_text())["records"] == 2
    assert json.loads(reader.printed.removeprefix("understudy.profile"))["records"] == 2


@follows("docs/gitops.md")
def test_the_health_checks_reach_argo_cds_settings(read, ns):
    settings = ns.configmap("argocd-cm", {"url": "kept"})
    reader = read(ns)
    reader.fill_in = {"--namespace argocd": f"--namespace {ns.name}"}

    reader.read_on()

    assert {"url", "resource.customizations.health.understudy.dev_Incident"} <= set(ns.get(settings)["data"])


@pytest.mark.parametrize("page", sorted({block.page for block in blocks(*SHELLS)} - STAGED))
def test_any_other_page_assumes_nothing(read, ns):
    read(ns).read_on()
