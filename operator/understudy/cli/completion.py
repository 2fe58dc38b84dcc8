"""Completion of verbs, flags and names: for a shell, and for kubectl, which asks `kubectl_complete-understudy`."""

import sys
from collections.abc import Callable

import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

from understudy.cli.errors import Failure
from understudy.cli.kubectl import INCIDENTS, OPERATIONS
from understudy.cli.options import kubectl_of, spell_out_switches
from understudy.cli.verbs import COMPLETION_VARIABLE

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

_DIALECTS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}
_FILES, _NO_FILES = ":0", ":4"  # Cobra's ShellCompDirectiveDefault and ShellCompDirectiveNoFileComp
_NAMES = '{range .items[*]}{.metadata.name}{"\\n"}{end}'
_WITH_KINDS = '{range .items[*]}{.kind}/{.metadata.name}{"\\n"}{end}'
_PENDING = "".join(
    f"{{range .items[?(@.status.{waits})]}}" + '{.metadata.name} {.spec.plan.incident}{"\\n"}{end}'
    for waits in ('phase=="PendingApproval"', 'reason=="AwaitingAcceptance"')
)


def _completer(resources: str, template: str) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
        kubectl = kubectl_of(context)
        kubectl.patience = 5
        try:
            found = kubectl.run("get", resources, f"--output=jsonpath={template}", check=False).decode().lower().split()
        except Failure:
            return []
        # A workload may be typed without its kind.
        return [
            each for name in found for each in (name, name.partition("/")[2]) if each.startswith(incomplete or name)
        ]

    return complete


incidents = _completer(INCIDENTS, _NAMES)
operations = _completer(OPERATIONS, _NAMES)
incidents_and_operations = _completer(f"{INCIDENTS},{OPERATIONS}", _NAMES)
awaiting_approval = _completer(OPERATIONS, _PENDING)


def workloads(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    from understudy.workloads.kinds import ADAPTERS

    resources = ",".join(f"{each.resource.plural}.{each.resource.group}" for each in ADAPTERS.values())
    return _completer(resources, _WITH_KINDS)(context, parameter, incomplete)


@click.command()
@click.argument("shell", type=click.Choice(list(_DIALECTS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes `understudy` in a shell.

    \b
    bash, zsh:  source <(understudy completion bash)
    fish:       understudy completion fish | source

    `kubectl understudy` needs only kubectl's own completion.
    """
    print(_DIALECTS[shell](context.find_root().command, {}, "understudy", COMPLETION_VARIABLE).source())


def for_kubectl() -> None:
    from understudy.cli.main import program

    *before, incomplete = sys.argv[1:] or [""]
    shell = ShellComplete(program(), {}, "understudy", COMPLETION_VARIABLE)
    items = shell.get_completions(spell_out_switches(before), incomplete)
    for item in items:
        if item.type == "plain":
            print(f"{item.value}\t{item.help}" if item.help else item.value)
    print(_FILES if any(item.type == "file" for item in items) else _NO_FILES)
