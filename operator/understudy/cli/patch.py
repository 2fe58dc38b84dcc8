"""`patch`: a fix as a diff, to carry into Git."""

import click

from understudy.cli import completion, lookup
from understudy.cli.errors import Exit, Failure
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.records import OperationRecord
from understudy.cli.safe_text import one_line
from understudy.cli.terminal import say_whole, text, warn
from understudy.cli.views.card import diff_lines, evidence_for


@click.command()
@click.argument("name", shell_complete=completion.incidents_and_operations)
@output_option
@with_kubectl
def patch(kubectl: Kubectl, name: str, output: str | None) -> None:
    """Print a fix as a diff, with the application and the commit that it belongs to.

    NAME is an incident, a workload that has one, or an operation. Nothing is changed. The diff is of the live objects,
    with credentials removed, so carry it into your manifests by hand.
    """
    record = lookup.find(kubectl, name)
    operation: OperationRecord | None
    if isinstance(record, OperationRecord):
        incident, operation = lookup.incident_behind(kubectl, record), record
    else:
        incident, operation = record, lookup.operation_of(kubectl, record)
    evidence = evidence_for(incident, operation)
    if "diff" not in evidence:
        hint = f"See where it stands: {kubectl.suggest('show', record.name, namespace=record.namespace)}"
        raise Failure(f"{record} has no change to print", hint, Exit.REFUSED)
    gitops = incident.status.get("gitops", {}) if incident else {}
    verification = operation.status.get("verification", {}) if operation else {}
    about = {
        "incident": incident and incident.name,
        "fix": evidence.get("fix"),
        "verdict": evidence.get("verdict"),
        "realRun": verification.get("result"),
        **{key: gitops.get(key) for key in ("tool", "application", "commit")},
    }
    about = {key: value for key, value in about.items() if value}
    if verification.get("result") == "Failed":
        warn(f"this fix failed its real run: {verification['detail']}")
    if output:
        return print_data(about | {"diff": evidence["diff"]}, output)
    for key, value in about.items():
        say_whole(text(f"# {key}: {one_line(str(value))}", "dim"))
    for line in diff_lines(evidence["diff"]):
        say_whole(line)
    return None
