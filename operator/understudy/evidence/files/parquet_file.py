"""The tally of a Parquet file."""

from pathlib import Path

import duckdb

from understudy.evidence.files.options import Unreadable
from understudy.evidence.files.tally import Tally, file_literal, scan_typed, were_renamed


def tally_parquet(database: duckdb.DuckDBPyConnection, path: Path) -> Tally:
    try:
        tally = scan_typed(database, f"read_parquet({file_literal(path)}, hive_partitioning=false)")
    except duckdb.InvalidInputException:
        raise Unreadable("it is not a whole Parquet file, or it is encrypted") from None
    if were_renamed(list(tally.columns)):
        tally.columns = dict(zip(_names(database, path), tally.columns.values(), strict=True))
    return tally


def _names(database: duckdb.DuckDBPyConnection, path: Path) -> list[str]:
    """The schema lists its root, and then each column followed by the fields inside it."""
    _, *fields = database.execute(f"SELECT name, num_children FROM parquet_schema({file_literal(path)})").fetchall()
    names, nested = [], 0
    for name, children in fields:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names
