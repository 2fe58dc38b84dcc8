"""Measures the operator, prints one table, and fails if a limit in limits.toml is missed."""

import argparse
import asyncio
import gc
import sys
import time
from collections.abc import Awaitable, Callable

from hack.bench import classify, profile
from hack.bench.fleet import Size
from hack.bench.report import Figures, Results, read_limits, table
from hack.bench.rig import Rig, rigged
from hack.bench.rows import commands, latency, recovery, stalls, steady, storm
from hack.cluster.commands import SetupError

SIZES = ["1000x1", "1000x500", "10000x1", "10000x500"]
# In this order: each leaves the incidents that it opened.
WITH_A_FLEET: dict[str, Callable[[Rig], Awaitable[Figures]]] = {
    "restart": steady.restart,
    "idle": steady.idle,
    "healthy": steady.healthy_runs,
    "cli-few": commands.with_few_incidents,
    "latency": latency.measure,
    "storm": storm.measure,
    "cli-many": commands.with_many_incidents,
    "crowded": steady.restart_with_incidents,
    "stalls": stalls.measure,
}
ALONE: dict[str, Callable[[], Awaitable[Figures]]] = {
    "empty": steady.empty_cluster,
    "cli-start": commands.without_a_cluster,
    "classify": lambda: asyncio.to_thread(classify.figures),
    "profile": lambda: asyncio.to_thread(profile.figures),
    "recovery": recovery.measure,
}
_BEGAN = time.monotonic()


def announce(what: str) -> None:
    print(f"==> {time.monotonic() - _BEGAN:3.0f} s  {what}", file=sys.stderr, flush=True)


async def measure(rows: list[str], sizes: list[Size], results: Results) -> None:
    for size in sizes if {"install", *WITH_A_FLEET}.intersection(rows) else ():
        announce(f"{size}: filling a cluster")
        async with rigged(size) as rig:
            gc.freeze()  # a collection of the fleet's records would pass for the operator's delay
            announce(f"{size}: install")
            results[size] = await steady.install(rig)
            for row in filter(rows.__contains__, WITH_A_FLEET):
                announce(f"{size}: {row}")
                results[size] |= await WITH_A_FLEET[row](rig)
    for row in filter(rows.__contains__, ALONE):
        announce(row)
        results[None] = results.get(None, {}) | await ALONE[row]()
    announce("done")


def size(text: str) -> Size:
    workloads, namespaces = map(int, text.split("x"))
    if not 1 <= namespaces <= workloads:
        raise ValueError(text)
    return Size(workloads, namespaces)


def main() -> None:
    rows = ["install", *WITH_A_FLEET, *ALONE]
    parser = argparse.ArgumentParser(prog="python -m hack.bench", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows, metavar="ROW", help=" ".join(rows))
    sizes_help = f"workloads x namespaces; by default {' '.join(SIZES)}"
    parser.add_argument("--sizes", nargs="+", type=size, default=list(map(size, SIZES)), help=sizes_help)
    arguments = parser.parse_args()
    limits = read_limits()
    results: Results = {}
    try:
        asyncio.run(measure(arguments.rows, arguments.sizes, results))
    except SetupError as error:
        sys.exit(str(error))
    finally:  # what was measured before a failure is still worth seeing
        text, missed = table(results, limits)
        print(text)
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
