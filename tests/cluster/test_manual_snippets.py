"""The manual's blocks other than commands, each given to the program that would read it; and its links."""

import ast
import json
import re
import subprocess
import tomllib

import pytest
import yaml

from hack.cluster.layout import CHECKOUT
from hack.cluster.release import CHART
from hack.gauntlet.scenario import Scenario
from tests.cluster.harness.access import OPERATOR
from tests.cluster.harness.manual import BLOCKS, NOT_RUN, PAGES, SHELLS, blocks, tokens_of
from understudy.api import names
from understudy.workloads.dependencies import parse_dependencies

PARSERS = {"json": json.loads, "toml": tomllib.loads, "python": ast.parse}
CHART_VALUES = yaml.safe_load((CHART / "values.yaml").read_text())


def run(*command, stdin=""):
    done = subprocess.run(command, input=stdin, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def purpose(document):
    if document.keys() <= CHART_VALUES.keys():
        return "values"
    return next((key for key in ("route", "story") if key in document), "resource")


def documents(wanted):
    return [
        pytest.param(block.page, document, id=str(block))
        for block in blocks("yaml")
        for document in yaml.safe_load_all(block.text)
        if purpose(document) == wanted
    ]


def completed(page, part):
    """A page may show only a part of its resource, or of that resource's spec."""
    if part.keys() == {"metadata"}:
        return {"kind": "ConfigMap", **part}
    kind = "MaintenanceWindow" if page == "docs/maintenancewindow.md" else "RecoveryPolicy"
    return {"kind": kind, **(part if "spec" in part or "kind" in part else {"spec": part})}


def test_every_block_is_tested_or_excused():
    tested = blocks(*SHELLS, "yaml", "promql", *PARSERS)
    assert [str(block) for block in BLOCKS if block not in tested and not block.excuse] == []
    assert sorted(block.excuse for block in BLOCKS if block.excuse) == sorted(NOT_RUN)


@pytest.mark.parametrize("block", [each for each in BLOCKS if each.excuse and each.language in SHELLS], ids=str)
def test_commands_that_cannot_run_here_are_well_formed(block):
    run("bash", "-n", stdin=block.script)
    for arguments in re.findall(r"^make (.*)", block.script, re.MULTILINE):
        run("bash", "-c", f"make --dry-run {arguments}")


def test_the_api_server_accepts_every_resource(own_ns, cluster):
    kinds = set()
    for number, (page, part) in enumerate(each.values for each in documents("resource")):
        resource = completed(page, part)
        resource["metadata"] = resource.get("metadata", {}) | {"namespace": own_ns.name, "name": f"example-{number}"}
        if "requestedBy" in resource.get("spec", {}):
            resource["spec"]["requestedBy"] = cluster.username
        status = resource.pop("status", None)
        print(page, resource)

        made = cluster.create(resource)

        if status:
            stored = cluster.as_user(OPERATOR).patch(made, {"status": status}, subresource="status")
            assert stored["status"].items() >= status.items()
        declared = made["metadata"].get("annotations", {}).get(names.DEPENDS_ON, "")
        assert not parse_dependencies(declared, own_ns.name).problems
        kinds.add(made["kind"])
    assert kinds >= {"RecoveryPolicy", "Incident", "ReversibleOperation", "MaintenanceWindow"}


@pytest.mark.parametrize(("page", "values"), documents("values"))
def test_the_chart_takes_its_values(page, values):
    run(
        "helm", "template", "understudy", CHART, "--namespace=understudy-system", "--values=-", stdin=json.dumps(values)
    )


@pytest.mark.parametrize(("page", "part"), documents("route"))
def test_alertmanagers_route_drops_rehearsals_alone(page, part, tmp_path):
    config = {"route": part["route"] | {"receiver": "others"}, "receivers": [*part["receivers"], {"name": "others"}]}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    route = ["amtool", "config", "routes", "test", f"--config.file={tmp_path}/config.yaml", "alertname=KubeJobFailed"]

    assert run(*route, "namespace=understudy-scratch").strip() == "null"
    assert run(*route, "namespace=data").strip() == "others"


@pytest.mark.parametrize(("page", "scenario"), documents("story"))
def test_the_gauntlet_reads_its_scenario(page, scenario):
    assert Scenario.model_validate({"name": "example", **scenario}).fault


@pytest.mark.parametrize("block", blocks("promql"), ids=str)
def test_prometheus_reads_a_query(block, tmp_path):
    query = f"kube_job_failed > 0 {block.text}" if block.text.startswith("unless") else block.text
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "a", "rules": [{"alert": "A", "expr": query}]}]}))
    run("promtool", "check", "rules", tmp_path / "rules")


@pytest.mark.parametrize("block", blocks(*PARSERS), ids=str)
def test_a_sample_parses(block):
    assert PARSERS[block.language](block.text)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_between_pages_leads_somewhere(page):
    links = [each.attrs for token in tokens_of(page) for each in token.children or ()]
    for link in filter(None, (attrs.get("href") or attrs.get("src") for attrs in links)):
        if link.startswith(("https:", "http:")):
            continue
        target, _, anchor = link.partition("#")
        linked = (CHECKOUT / page).parent / target if target else CHECKOUT / page
        assert linked.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], link
