"""What a person can ask of an incident: one verb for each request."""

import sys
from collections.abc import Callable
from typing import Any

import click

from understudy.api import names
from understudy.api.durations import format_duration
from understudy.api.terms import IncidentRequest
from understudy.cli import completion, lookup, reading
from understudy.cli.asking import ask, report
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import Duration
from understudy.cli.request import Request, with_request


def _verb(
    verb: IncidentRequest,
    about: str,
    option: click.Option | None = None,
    details: Callable[[Kubectl, Any], dict[str, str]] = lambda kubectl, value: {},
) -> click.Command:
    """`details` gives the further annotations that carry the option's value."""

    @click.command(verb.value, help=f"{about}\n\nNAME is an incident, or a workload that has one.")
    @with_request(completion.incidents)
    def command(request: Request, value: Any = None) -> None:
        kubectl = request.kubectl
        named = reading.side_by_side(lambda name: lookup.find_incident(kubectl, name), request.typed)
        incidents = request.with_relatives(named)
        if verb is not IncidentRequest.REOPEN:  # a relative that has ended would only refuse
            incidents = [each for each in incidents if each.is_open or each.uid in {one.uid for one in named}]
        sys.exit(report(kubectl, ask(request, incidents, verb, details(kubectl, value)), request.output))

    if option:
        command.params.insert(1, option)
    return command


accept = _verb(IncidentRequest.ACCEPT, "Take an incident out of triage as a real one. Its clock starts.")
decline = _verb(IncidentRequest.DECLINE, "End an incident as not a real one.")
acknowledge = _verb(IncidentRequest.ACKNOWLEDGE, "Say that you are on it, which stops the reminders.")
resolve = _verb(IncidentRequest.RESOLVE, "End an incident as fixed.")
close = _verb(IncidentRequest.CLOSE, "End an incident without a fix.")
reopen = _verb(IncidentRequest.REOPEN, "Open an incident again.")
abandon = _verb(IncidentRequest.ABANDON, "Stop the agent's attempt. A change that is not yet verified is reverted.")
retry = _verb(IncidentRequest.RETRY, "Have the agent try again now.")
expect = _verb(
    IncidentRequest.EXPECT, "Mark this failure as a known issue, and save a rule that expects it from now on."
)
snooze = _verb(
    IncidentRequest.SNOOZE,
    "Keep an incident quiet for a while.",
    click.Option(["--for", "value"], type=Duration(), required=True, help="How long, such as 90m or 2d."),
    lambda kubectl, duration: {names.SNOOZE_FOR: format_duration(duration)},
)
assign = _verb(
    IncidentRequest.ASSIGN,
    "Give an incident to somebody.",
    click.Option(["--to", "value"], metavar="NAME", help="Who takes it. Default: you."),
    lambda kubectl, assignee: {names.ASSIGN_TO: kubectl.username if assignee is None else assignee},
)
