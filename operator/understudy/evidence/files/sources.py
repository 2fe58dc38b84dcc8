"""From paths to tallies: standard input, gzip, and which format a file has."""

import codecs
import gzip
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

import duckdb

from understudy.evidence.files.csv_file import tally_csv
from understudy.evidence.files.json_documents import first_documents
from understudy.evidence.files.json_file import tally_json, tally_rows
from understudy.evidence.files.json_wrappers import wrapped_rows
from understudy.evidence.files.options import Format, Options, Unreadable
from understudy.evidence.files.parquet_file import tally_parquet
from understudy.evidence.files.singer_file import is_singer, tally_singer
from understudy.evidence.files.tally import Tally

STANDARD_INPUT = Path("-")
_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".geojson": "jsonl",
    ".parquet": "parquet",
}
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "memory_limit": "512MiB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_MOST_THREADS = 4  # each holds buffers of its own
_JSON_START = re.compile(rb'\{|\[(?:[][{"]|-?\d|null|true|false)')


def tallies(paths: Sequence[Path], options: Options) -> Iterator[Tally]:
    with duckdb.connect(config=_SETTINGS) as database:
        [(threads,)] = database.execute("SELECT current_setting('threads')").fetchall()
        database.execute(f"SET threads = {min(threads, _MOST_THREADS)}; SET enable_progress_bar = false")
        for path in paths:
            name = "standard input" if path == STANDARD_INPUT else repr(str(path))
            try:
                with ExitStack() as cleanup:
                    tables = _tally(database, path, options, partial(_scratch_file, cleanup))
            except OSError as error:
                raise Unreadable(f"{name}: {error.strerror or error}") from None
            except (Unreadable, EOFError, zlib.error) as error:
                raise Unreadable(f"{name}: {error}") from None
            except duckdb.Error as error:
                raise Unreadable(f"{name}: {str(error).splitlines()[0]}") from None
            yield from tables


def _scratch_file(cleanup: ExitStack) -> Path:
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="understudy-"))) / "rows"


def _tally(
    database: duckdb.DuckDBPyConnection, path: Path, options: Options, scratch: Callable[[], Path]
) -> list[Tally]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    # A file is read more than once, which a pipe does not allow.
    if path == STANDARD_INPUT:
        path = _copy(sys.stdin.buffer, scratch())
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, scratch())
    if _start(path).startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed:
            path = _copy(packed, scratch())
    start = _start(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Unreadable("it is a spreadsheet or a zip archive; save the rows as CSV, JSON Lines or Parquet")
    file_format = options.format or _format_of(start, suffix)
    if file_format == "parquet":
        return [tally_parquet(database, path)]
    if file_format == "csv":
        return [tally_csv(database, path, options, "\t" if suffix == ".tsv" else ",", scratch)]
    if start.startswith(codecs.BOM_UTF8):
        with path.open("rb") as marked:
            marked.seek(len(codecs.BOM_UTF8))
            path = _copy(marked, scratch())
    if path.stat().st_size < 4096 and b"".join(_start(path).split()) in (b"", b"[]"):
        return [Tally()]
    head = [] if options.as_is else first_documents(path)
    if is_singer(head):
        return tally_singer(database, path, scratch)
    rows = wrapped_rows(path, head, options.rows_in, is_lines=suffix in (".jsonl", ".ndjson"))
    return [tally_json(database, path) if rows is None else tally_rows(database, rows, scratch())]


def _format_of(start: bytes, suffix: str) -> Format:
    if start.startswith(b"PAR1"):
        return _SUFFIXES.get(suffix, "parquet")
    text = b"".join(start.removeprefix(codecs.BOM_UTF8).split())
    if re.match(rb"(?i)<(?:\?xml|!doctype|html)", text):
        raise Unreadable("it is XML or HTML; save the rows as CSV, JSON Lines or Parquet")
    # A download keeps its name when the server answers in JSON.
    if text.startswith((b'{"', b'[{"')) and suffix != ".parquet":
        return "jsonl"
    return _SUFFIXES.get(suffix) or ("jsonl" if _JSON_START.match(text) else "csv")


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _copy(source: IO[bytes] | gzip.GzipFile, path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return path
