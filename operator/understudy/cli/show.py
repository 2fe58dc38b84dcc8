"""`show`: all that is known of one incident or operation."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module

import click

from understudy.cli import completion, lookup, reading
from understudy.cli.errors import Forbidden
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.records import IncidentRecord


@click.command()
@click.argument("name", shell_complete=completion.incidents_and_operations)
@click.option("--full", is_flag=True, help="Every step, every change and the whole excerpt of the log.")
@output_option
@with_kubectl
def show(kubectl: Kubectl, name: str, full: bool, output: str | None) -> None:
    """Show an incident: its cause, what changed, the evidence for the fix, its timeline and the next step.

    NAME is an incident, a workload that has one, or an operation.
    """
    if output:
        return print_data(lookup.find(kubectl, name).manifest, output)
    with ThreadPoolExecutor() as pool:
        pool.submit(import_module, "understudy.cli.views.story")  # Rich takes as long to load as kubectl to answer
        record = lookup.find(kubectl, name)
        if isinstance(record, IncidentRecord):
            operation = pool.submit(lookup.readable_operation_of, kubectl, record)
            here = pool.submit(_folded_under, kubectl, record, everywhere=False)
            elsewhere = pool.submit(_folded_under, kubectl, record, everywhere=True)

    from understudy.cli.terminal import say
    from understudy.cli.views.next_step import say_next
    from understudy.cli.views.story import incident_story, operation_story, timeline

    now = datetime.now(UTC)
    if isinstance(record, IncidentRecord):
        say(*incident_story(record, operation.result(), here.result() + elsewhere.result(), now, full))
    else:
        say(*operation_story(record, lookup.incident_behind(kubectl, record), now), *timeline(record, now, full))
    return say_next(record.status.get("next"), kubectl.cluster_flags, record.name)


def _folded_under(kubectl: Kubectl, root: IncidentRecord, *, everywhere: bool) -> list[str]:
    """Between namespaces an incident goes by namespace/name. The story stands without those that may not be read."""

    def spelled(incident: IncidentRecord) -> str:
        return "/".join(incident.identity) if everywhere else incident.name

    if not root.is_open:
        return []
    query = {"fieldSelector": f"status.rootIncident={spelled(root)}", "resourceVersion": reading.FROM_CACHE}
    with suppress(Forbidden):
        found = reading.listed(kubectl, IncidentRecord, None if everywhere else root.namespace, **query)
        return [spelled(child) for child in found if child.is_open]
    return []
