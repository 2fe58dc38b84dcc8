"""Prints the demo's story. Whatever it says of the incident is read from the Incident's status."""

import shlex
import textwrap

from rich.console import Console

from hack.cluster.commands import SetupError, wait_for
from hack.demo import stage
from hack.demo.stage import Json

DEAD_ENDS = {"Mitigated", "Triaged", "NeedsHuman", "Failed", "Abandoned"}

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def chapter(title: str) -> None:
    console.print(f"\n{title}", style="bold cyan")


def tell(text: str, style: str = "") -> None:
    console.print(textwrap.indent(text.rstrip(), "  "), style=style)


def show(*words: str) -> None:
    """Runs kubectl in view."""
    tell(f"$ kubectl -n {stage.NAMESPACE} {shlex.join(words)}", "bold")
    tell(stage.kubectl(*words))


class Follower:
    """Prints each step of the incident once, as it happens."""

    def __init__(self) -> None:
        self.incident: Json = {}
        self._told: list[Json] = []

    def until(self, phase: str) -> Json:
        wait_for(f"the incident to reach {phase}", lambda: self._has_reached(phase), seconds=240, pause=1)
        return self.incident

    def _has_reached(self, wanted: str) -> bool:
        self.incident = next(iter(stage.get("incidents")["items"]), {})
        status = self.incident.get("status", {})
        for step in status.get("steps", []):
            if step not in self._told:
                self._told.append(step)
                tell(f"{step['time'][11:19]}  {step['step']:<18} {step['detail']}")
        phase = status.get("recovery", {}).get("phase")
        if phase in DEAD_ENDS:
            raise SetupError(f"The recovery ended as {phase}, not {wanted}. {status.get('next', '')}")
        return bool(phase == wanted)
