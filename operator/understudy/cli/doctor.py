"""`doctor`: is Understudy well, and can this namespace's workloads run? With the caller's own rights."""

import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain

import click
import orjson

from understudy.api.incident import Finding
from understudy.cli import completion, reading
from understudy.cli.errors import Exit, Forbidden
from understudy.cli.kubectl import POLICIES, Json, Kubectl
from understudy.cli.options import home_option, output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.survey import find_workload
from understudy.cli.terminal import grid, say, text
from understudy.diagnose.checks.findings import error, listed, ok, skip, warn
from understudy.diagnose.checks.nodes import check_nodes, trouble_of
from understudy.diagnose.checks.quota import check_quota
from understudy.diagnose.checks.references import check_claims, check_config_maps, check_secrets
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.metadata import condition
from understudy.workloads.secrets import Secret, Secrets
from understudy.workloads.template import Template
from understudy.workloads.workload import Workload

_STYLES = {"ok": "green", "warn": "yellow", "error": "bold red", "skip": "dim"}
_CLOCK_SKEW = timedelta(seconds=60)

Check = Callable[[], Finding | list[Finding]]


@click.command()
@click.argument("workload", required=False, shell_complete=completion.workloads)
@home_option
@click.option("--lease", default="understudy", envvar="UNDERSTUDY_LEASE_NAME", hidden=True)
@output_option
@with_kubectl
def doctor(kubectl: Kubectl, workload: str | None, home: str, lease: str, output: str | None) -> None:
    """Check the operator, the cluster and this namespace; with WORKLOAD (as in cronjob/prices), what it needs too.

    Exits with 3 if a check finds an error.
    """
    found = find_workload(kubectl, workload) if workload else None
    checks: dict[str, Check] = {
        "operator": partial(_operator, kubectl, home, lease),
        "report": partial(_report, kubectl, home, lease),
        "nodes": lambda: check_nodes([trouble_of(node) for node in kubectl.items("nodes")]),
        "policies": partial(_policies, kubectl),
        "quota": partial(_quota, kubectl, found),
    }
    if found:
        needs = {"secrets": _secrets, "configmaps": _config_maps, "claims": _claims}
        checks |= {name: partial(check, kubectl, found.template) for name, check in needs.items()}
    findings = _freshest(chain(*reading.side_by_side(lambda name: _attempt(name, checks[name]), checks)))
    if output:
        print_data([finding.to_json() for finding in findings], output)
    else:
        told = [(each, "\n".join(filter(None, (each.detail, each.remedy)))) for each in findings]
        say(grid([text(each.result, _STYLES[each.result]), text(each.check), text(words)] for each, words in told))
    if any(finding.result == "error" for finding in findings):
        sys.exit(Exit.REFUSED)


def _attempt(name: str, check: Check) -> list[Finding]:
    try:
        found = check()
    except Forbidden:
        return [skip(name, "You may not read this")]
    return found if isinstance(found, list) else [found]


def _freshest(findings: Iterable[Finding]) -> list[Finding]:
    """The operator's report stands in for a check that the caller may not make."""
    by_check: dict[str, Finding] = {}
    for finding in findings:
        if finding.result != "skip" or finding.check not in by_check:
            by_check[finding.check] = finding
    return list(by_check.values())


def _operator(kubectl: Kubectl, home: str, lease: str) -> Finding:
    spec = (kubectl.get("leases", lease, namespace=home) or {}).get("spec", {})
    if spec.get("holderIdentity") and spec.get("renewTime"):
        age = datetime.now(UTC) - datetime.fromisoformat(spec["renewTime"])
        if age < timedelta(seconds=spec.get("leaseDurationSeconds", 0)) + _CLOCK_SKEW:
            return ok("operator", f"{spec['holderIdentity']} is leading")
    remedy = f"See `kubectl -n {home} get pods`, or name its namespace with --operator-namespace."
    return error("operator", f"No operator is leading in namespace {home}", remedy)


def _report(kubectl: Kubectl, home: str, lease: str) -> Finding | list[Finding]:
    stored = kubectl.get("configmaps", f"{lease}-doctor", namespace=home)
    if stored is None:
        return skip("report", "The operator has not stored the results of its own checks yet")
    try:
        return [Finding.model_validate(each) for each in orjson.loads(stored["data"]["findings"])]
    except (ValueError, LookupError, TypeError):
        return warn(
            "report", f"ConfigMap {home}/{lease}-doctor cannot be read", "Delete it; the operator writes it anew."
        )


def _policies(kubectl: Kubectl) -> Finding:
    policies = kubectl.items(POLICIES)
    if not policies:
        return skip("policies", f"Namespace {kubectl.namespace} has no RecoveryPolicy of its own")
    unready = [(each["metadata"]["name"], condition(each.get("status", {}), "Ready", "False")) for each in policies]
    if problems := [f"{name}: {found['message']}" for name, found in unready if found]:
        return error("policies", listed(problems), "See `kubectl get recoverypolicies`.")
    if waiting := [each["metadata"]["name"] for each in policies if not condition(each.get("status", {}), "Ready")]:
        return warn("policies", f"Not judged yet: {listed(waiting)}", "Does the operator watch this namespace?")
    return ok("policies", "Every policy in this namespace is ready")


def _quota(kubectl: Kubectl, workload: Workload | None) -> Finding:
    pod_spec = workload.template.pod_spec if workload else None
    makes_jobs = not workload or ADAPTERS[workload.kind].job_spec_path is not None
    return check_quota(kubectl.items("resourcequotas"), pod_spec, makes_jobs, refused=False)


def _existing(kubectl: Kubectl, resource: str, names: tuple[str, ...]) -> dict[str, Json]:
    return {name: found for name in names if (found := kubectl.get(resource, name))}


def _secrets(kubectl: Kubectl, template: Template) -> Finding:
    manifests = _existing(kubectl, "secrets", template.secrets)
    found = {name: Secret("", manifest["type"], manifest.get("data", {})) for name, manifest in manifests.items()}
    return check_secrets(template.pod_spec, Secrets(readable=True, found=found))


def _config_maps(kubectl: Kubectl, template: Template) -> Finding:
    return check_config_maps(template.pod_spec, _existing(kubectl, "configmaps", template.config_maps))


def _claims(kubectl: Kubectl, template: Template) -> Finding:
    found = _existing(kubectl, "persistentvolumeclaims", tuple(template.claims))
    return check_claims({name: found[name]["status"]["phase"] if name in found else None for name in template.claims})
