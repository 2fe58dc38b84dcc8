"""`types`: the kinds of incident, and what turns each on."""

import click
from rich.text import Text

from understudy.cli.options import output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.terminal import grid, say
from understudy.detect.detector import ALWAYS
from understudy.detect.detectors import DETECTORS


@click.command()
@output_option
@with_kubectl
def types(kubectl: object, output: str | None) -> None:
    """List the types of incident, when each opens, and what turns it on."""
    described = [(name, each.opens_when, each.enabled_by) for name, each in DETECTORS.items()]
    if output:
        return print_data([{"type": t, "opensWhen": when, "enabledBy": by} for t, when, by in described], output)
    rows = [
        [Text(name, "bold"), Text.assemble(when, ("" if by == ALWAYS else f"\nWith {by}", "dim"))]
        for name, when, by in described
    ]
    return say(
        grid(rows), "", "Another system may create an Incident of any other type. It is tracked, never acted on."
    )
