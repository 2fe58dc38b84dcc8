"""`understudy profile`: the profile of rows in files, for a run to report."""

import codecs
import sys
from pathlib import Path
from typing import Any

import click

from understudy.evidence.wire import MARKER, MOST_BYTES, TERMINATION_MESSAGE_BYTES


def _delimiter(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    delimiter = "\t" if text in ("tab", r"\t") else text
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise click.BadParameter("must be one character, or `tab`")
    return delimiter


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter("is not a text encoding that Python knows") from None
    return None if name is None or codecs.lookup(name).name == "utf-8" else name


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, allow_dash=True, readable=False))
@click.option(
    "--output",
    "-o",
    type=click.Choice(["json", "yaml", "log"]),
    default="json",
    help="json, the default, fits a termination message; log is a line for the run's log.",
)
@click.option("--format", type=click.Choice(["csv", "jsonl", "parquet"]), help="Default: by name, else by content.")
@click.option("--delimiter", callback=_delimiter, help="CSV: the separator, if not , ; | or a tab.")
@click.option("--decimal", type=click.Choice([".", ","]), help="CSV: the decimal mark.")
@click.option("--encoding", callback=_encoding, help="CSV: the encoding, if not UTF-8.")
@click.option("--skip", type=click.IntRange(0, 10**9), default=0, help="CSV: lines to pass over, above the header.")
@click.option("--header/--no-header", default=True, help="CSV: whether the first row names the columns.")
@click.option("--quotes/--no-quotes", default=None, help="CSV: whether a double quote encloses a value.")
@click.option("--empty-rows", type=click.Choice(["count", "skip"]), help="CSV: whether empty rows are rows of nulls.")
@click.option("--rows-in", metavar="KEY", help="JSON: the list that holds the rows, such as data or hits.hits.")
@click.option("--as-is", is_flag=True, help="Take each row or JSON object for a record, whatever it looks like.")
def profile(files: tuple[Path, ...], output: str, **told: Any) -> None:
    """Print the record count, and each column's type, null rate and quantiles.

    FILES are CSV, JSON, Singer messages or Parquet, gzipped or not. Without any, or as -, standard input is read.
    """
    from understudy.evidence.files.options import Options, Unreadable

    try:
        from understudy.evidence.files.document import compact, cut_to_fit, profile_of
        from understudy.evidence.files.sources import STANDARD_INPUT, tallies
    except ModuleNotFoundError as error:
        raise click.ClickException(f"{error.name} is missing; install Understudy with its `profile` extra") from None
    if not files and sys.stdin.isatty():
        raise click.UsageError("name a file, or pipe one in")
    try:
        whole = profile_of(tallies(files or [STANDARD_INPUT], Options(**told)))
    except Unreadable as error:
        raise click.ClickException(str(error)) from None
    if output == "yaml":
        import yaml

        print(yaml.safe_dump(whole, sort_keys=False, default_flow_style=None), end="")
        return
    most_bytes = MOST_BYTES if output == "log" else TERMINATION_MESSAGE_BYTES
    fitting = cut_to_fit(whole, most_bytes - len("\n"))
    if "cut" in fitting:
        advice = "" if output == "log" else "; -o log holds more"
        click.echo(_what_was_cut(fitting["cut"], most_bytes) + advice, err=True)
    print(f"{MARKER} {compact(fitting)}" if output == "log" else compact(fitting))


def _what_was_cut(cut: dict[str, Any], most_bytes: int) -> str:
    parts = {"the quantiles": cut.get("quantiles"), f"the last {cut.get('columns')} columns": cut.get("columns")}
    return f"Cut {' and '.join(part for part, gone in parts.items() if gone)} to fit {most_bytes // 1024} KiB"
