"""The options that verbs share. A verb is a click command:

@click.command()
@output_option
@with_kubectl
def verb(kubectl: Kubectl, output: str | None) -> None: ...
"""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from understudy.api.durations import parse_duration

if TYPE_CHECKING:
    from understudy.cli.kubectl import Kubectl

Function = Callable[..., Any]

USUAL_HOME = "understudy-system"
_SHOWN = {
    "--namespace -n": "The namespace.",
    "--context": "The kubeconfig context. kubectl's other global flags work too.",
}
_VALUES = (
    *("--kubeconfig", "--cluster", "--user", "--server -s", "--token", "--as", "--as-group", "--as-uid"),
    *("--as-user-extra", "--certificate-authority", "--client-certificate", "--client-key", "--tls-server-name"),
    *("--request-timeout", "--cache-dir", "--username", "--password", "--kuberc", "--v -v"),
)
_SWITCHES = ("--insecure-skip-tls-verify", "--disable-compression", "--match-server-version", "--warnings-as-errors")
_GIVEN = "understudy.kubectl"


def _remember(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> None:
    # `meta` is shared with the parent context, so a flag may stand before or after the verb.
    context.meta.setdefault(_GIVEN, []).extend((option.opts[0], value) for value in values)


def kubectl_options() -> list[click.Option]:
    def option(spellings: str, **more: Any) -> click.Option:
        shared: dict[str, Any] = {"multiple": True, "expose_value": False, "callback": _remember, "metavar": "NAME"}
        return click.Option(spellings.split(), **shared | more)

    return [
        *(option(spellings, help=words) for spellings, words in _SHOWN.items()),
        *(option(spellings, hidden=True) for spellings in _VALUES),
        *(option(spellings, hidden=True, is_flag=False, flag_value="true") for spellings in _SWITCHES),
    ]


def spell_out_switches(arguments: list[str]) -> list[str]:
    """As in kubectl, a switch takes a value only after `=`, and never the next word."""
    return [f"{argument}=true" if argument in _SWITCHES else argument for argument in arguments]


def kubectl_of(context: click.Context) -> "Kubectl":
    from understudy.cli.kubectl import Kubectl

    given = context.meta.get(_GIVEN, [])
    return Kubectl(
        [f"{flag}={value}" for flag, value in given if flag != "--namespace"], dict(given).get("--namespace")
    )


def with_kubectl(verb: Function) -> Function:
    """Give the verb kubectl's global flags, and a Kubectl that carries them as its `kubectl` argument."""

    @functools.wraps(verb)
    def connected(**arguments: Any) -> Any:
        return verb(kubectl=kubectl_of(click.get_current_context()), **arguments)

    connected.__click_params__ = [*reversed(kubectl_options()), *getattr(verb, "__click_params__", [])]  # type: ignore[attr-defined]
    return connected


output_option = click.option("--output", "-o", type=click.Choice(["json", "yaml"]), help="Print data instead.")
everywhere_option = click.option("--all-namespaces", "-A", "everywhere", is_flag=True, help="Look in every namespace.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
home_option = click.option(
    "--operator-namespace",
    "home",
    default=USUAL_HOME,
    envvar="UNDERSTUDY_NAMESPACE",
    show_default=True,
    help="Where the operator runs.",
)


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        try:
            return value if isinstance(value, timedelta) else parse_duration(value.replace(" ", "").lower())
        except ValueError as error:
            self.fail(str(error), param, ctx)


def timeout_option(default: str | None, what: str) -> Callable[[Function], Function]:
    return click.option("--timeout", type=Duration(), default=default, show_default=True, help=f"How long to {what}.")
