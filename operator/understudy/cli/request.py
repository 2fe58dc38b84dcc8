"""What the verbs that ask the operator for something have in common: names, relatives, a wait and an output."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any

import click

from understudy.cli import reading
from understudy.cli.completion import Completer
from understudy.cli.errors import Forbidden
from understudy.cli.groups import widen
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import Function, output_option, timeout_option, with_kubectl
from understudy.cli.records import IncidentRecord
from understudy.cli.terminal import warn


@dataclass(frozen=True)
class Request:
    kubectl: Kubectl
    typed: Sequence[str]
    group: bool
    duplicates: bool
    timeout: timedelta
    output: str | None

    @property
    def takes_relatives(self) -> bool:
        return self.group or self.duplicates

    def with_relatives(self, named: Sequence[IncidentRecord]) -> list[IncidentRecord]:
        among = self._readable_incidents() if self.takes_relatives else []
        return widen(named, among, group=self.group, duplicates=self.duplicates)

    def _readable_incidents(self) -> list[IncidentRecord]:
        try:
            return reading.listed(self.kubectl, IncidentRecord, None)
        except Forbidden:
            here = self.kubectl.namespace
        found = reading.listed(self.kubectl, IncidentRecord, here)
        if self.group:
            warn(f"you may not list incidents outside {here}, so any of the group there are left out")
        return found


def with_request(complete: Completer) -> Callable[[Function], Function]:
    """Give the verb the arguments and options of a request, and a Request that holds them as its first argument."""

    def decorate(verb: Function) -> Function:
        @click.argument("typed", metavar="NAME...", nargs=-1, required=True, shell_complete=complete)
        @click.option("--group", "-g", is_flag=True, help="Also its root, and all that is folded under that.")
        @click.option("--duplicates", "-d", is_flag=True, help="Also its namespace's open incidents with its cause.")
        @timeout_option("15s", "wait for the operator's answer; 0 does not wait")
        @output_option
        @with_kubectl
        @functools.wraps(verb)
        def bundled(**given: Any) -> Any:
            return verb(Request(**{field.name: given.pop(field.name) for field in fields(Request)}), **given)

        return bundled

    return decorate
