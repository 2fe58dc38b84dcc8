"""`init`: a first policy for a namespace or for some of its workloads."""

from collections.abc import Sequence
from datetime import timedelta

import click
import yaml

from understudy.api.terms import Mode
from understudy.cli import completion, reading
from understudy.cli.errors import Failure
from understudy.cli.kubectl import Kubectl, checked_name
from understudy.cli.options import output_option, with_kubectl, yes_option
from understudy.cli.output import print_data
from understudy.cli.records import PolicyRecord
from understudy.cli.starter import recommended_mode, starter
from understudy.cli.survey import Survey, find_workload
from understudy.cli.terminal import confirm, console, say, say_whole, text, warn
from understudy.workloads.metadata import condition

_TO_BE_JUDGED = timedelta(seconds=5)


@click.command()
@click.argument("typed", metavar="[WORKLOAD]...", nargs=-1, shell_complete=completion.workloads)
@click.option("--mode", type=click.Choice([m.value for m in Mode], case_sensitive=False), help="Not the advised one.")
@click.option("--name", metavar="NAME", help="The policy's name. Default: the workload's, or `default`.")
@click.option("--apply", is_flag=True, help="Also create it. Autopilot asks first.")
@yes_option
@output_option
@with_kubectl
def init(
    kubectl: Kubectl,
    typed: Sequence[str],
    mode: str | None,
    name: str | None,
    apply: bool,
    yes: bool,
    output: str | None,
) -> None:
    """Print a starter policy for the namespace, or for the workloads named, with a lane to fill in.

    A namespace labelled environment=development gets Autopilot and lenient checks; any other gets Propose.
    """
    survey, here = Survey(kubectl), kubectl.namespace
    namespace = survey.namespace()
    environment = namespace["metadata"].get("labels", {}).get("environment") if namespace else None
    if typed:
        workloads = [find_workload(kubectl, each) for each in typed]
    else:
        survey.read_workloads(here)
        workloads = survey.catalog.within(here)
    chosen = Mode(mode) if mode else recommended_mode(environment)
    name = checked_name(name or (workloads[0].name if typed else "default"))
    written = starter(name, here, environment, chosen, workloads, by_name=bool(typed))
    if output == "json":
        print_data(yaml.safe_load(written), output)
    else:
        for line in written.splitlines():
            say_whole(text(line, "dim" * line.lstrip().startswith("#")))
    survey.warn_of_unread()
    if not apply:
        return
    if reading.get(kubectl, PolicyRecord, name):
        raise Failure(f"the policy {name} exists in {here}, and was left alone", "Edit it, or choose another --name.")
    if chosen is Mode.AUTOPILOT:
        confirm(f"In Autopilot, Understudy re-runs and resizes workloads in {here} without asking. Apply it?", yes)
    _create(kubectl, written)


def _create(kubectl: Kubectl, written: str) -> None:
    created = PolicyRecord(kubectl.create(yaml.safe_load(written), "--save-config"))
    say(f"{created} created", to=console(stderr=True))
    judged = reading.until(kubectl, created, lambda p: p.status.get("conditions"), reading.deadline_in(_TO_BE_JUDGED))
    if unready := condition(judged.status, "Ready", "False"):
        warn(f"it is not ready: {unready['message']}")
