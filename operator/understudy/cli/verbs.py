"""A click group that can list its verbs without importing them."""

import atexit
import gc
import signal
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import NamedTuple

import click
from click.shell_completion import CompletionItem

from understudy.cli.options import kubectl_options, spell_out_switches

COMPLETION_VARIABLE = "_UNDERSTUDY_COMPLETE"


class Verb(NamedTuple):
    name: str
    source: str  # module:command, within this package
    summary: str


class Program(click.Group):
    def __init__(self, sections: Mapping[str, Sequence[Verb]], about: str) -> None:
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
        super().__init__("understudy", help=about, params=[*kubectl_options()], context_settings=settings)
        click.version_option(package_name="understudy", message="understudy %(version)s")(self)
        self._sections = sections
        self._verbs = {verb.name: verb for verbs in sections.values() for verb in verbs}

    def start(self) -> None:
        # Most of what a command makes is modules, which the collector would walk in vain, above all at exit.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
        name = "kubectl understudy" if "kubectl-understudy" in sys.argv[0] else "understudy"
        if isinstance(sys.stdout, TextIOWrapper):
            # A file or a pipe loses nothing to the locale. A terminal that is not UTF-8 gets ? for an arrow.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
        self.main(spell_out_switches(sys.argv[1:]), name, COMPLETION_VARIABLE)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # the usual way to leave a watch, and no cause for a message
            ctx.exit(128 + signal.SIGINT)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._verbs)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._verbs:
            if ctx.resilient_parsing:
                return None
            from difflib import get_close_matches

            near = " or ".join(get_close_matches(cmd_name, self._verbs, 2))
            ctx.fail(f"No such command {cmd_name!r}." + (f" Did you mean {near}?" if near else ""))
        module, _, attribute = self._verbs[cmd_name].source.partition(":")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, self._verbs))
        for title, verbs in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([(verb.name.ljust(widest), verb.summary) for verb in verbs])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        verbs = [verb for verb in self._verbs.values() if verb.name.startswith(incomplete)]
        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(verb.name, help=verb.summary) for verb in verbs), *flags]
