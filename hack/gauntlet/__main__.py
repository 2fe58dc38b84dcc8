"""Runs the scenarios a few at a time, prints the scorecard, and fails if it is below its targets."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import click

from hack.cluster.commands import SetupError, say
from hack.cluster.layout import DEV
from hack.gauntlet import image, scorecard
from hack.gauntlet.judging import Result, judge
from hack.gauntlet.play import Play
from hack.gauntlet.postgres import Server
from hack.gauntlet.scenario import Scenario, load_all
from hack.gauntlet.stage import Stage
from tests.cluster.harness import ApiError, Cluster, Namespace, container_of, postmortem
from tests.cluster.harness.turns import turn

STORIES = DEV.logs / "gauntlet"


@click.command()
@click.argument("words", nargs=-1)
@click.option("--at-once", default=7, type=click.IntRange(1), show_default=True, help="Scenarios at a time.")
def main(words: tuple[str, ...], at_once: int) -> None:
    """Run the scenarios whose names hold one of WORDS, or all."""
    known, cluster, began = load_all(), Cluster(), time.monotonic()
    if unknown := [word for word in words if not any(word in each.name for each in known)]:
        raise click.UsageError(f"no scenario's name holds {', '.join(unknown)}")
    chosen = [each for each in known if not words or any(word in each.name for word in words)]
    if not has_model(cluster) and (left_out := [each for each in chosen if each.needs_model]):
        say(f"No model is configured, so leaving out {', '.join(each.name for each in left_out)}")
        chosen = [each for each in chosen if not each.needs_model]
    if not chosen:
        raise click.ClickException("there is nothing to run")

    say(f"Starting the databases, then {len(chosen)} scenarios. Each leaves its story in {STORIES}")
    STORIES.mkdir(exist_ok=True)
    image.load()
    results = []
    with ExitStack() as stack:
        shared = Namespace(cluster, "gauntlet")
        stack.callback(cluster.delete, shared.object)
        servers = Server(shared, "warehouse"), Server(shared, "scratch-db")
        pool = ThreadPoolExecutor(at_once)
        stack.callback(pool.shutdown, cancel_futures=True)
        slowest_first = sorted(chosen, key=lambda each: -each.wait_seconds)
        for done in as_completed([pool.submit(perform, cluster, each, *servers) for each in slowest_first]):
            results.append(done.result())
            print(scorecard.report(results[-1]), flush=True)

    card = scorecard.figures(results)
    print(f"\n{scorecard.table(card)}\n\nIt took {(time.monotonic() - began) / 60:.1f} minutes.")
    sys.exit(0 if all(figure.met for figure in card) else 1)


def perform(cluster: Cluster, scenario: Scenario, warehouse: Server, scratch: Server) -> Result:
    """A scenario that cannot be played to its end counts as a wrong ending."""
    ns = Namespace(cluster, f"g-{scenario.name}")
    try:
        with turn(exclusive=False):  # an exclusive test may take the agent's rights away
            return judge(scenario, Play(Stage(ns, scenario, warehouse, scratch)).run())
    except (AssertionError, ApiError) as error:
        return Result(scenario, "unfinished", [str(error)])
    finally:
        statuses = json.dumps([each.get("status") for each in ns.incidents()], indent=1)
        (STORIES / f"{scenario.name}.txt").write_text(f"{postmortem.describe(ns)}\n\n{statuses}\n")
        cluster.delete(ns.object)


def has_model(cluster: Cluster) -> bool:
    operator = container_of(cluster.operator_pods()[-1])
    return any(variable["name"] == "UNDERSTUDY_MODEL__NAME" for variable in operator["env"])


if __name__ == "__main__":
    try:
        main(prog_name="make gauntlet ARGS=")
    except SetupError as error:
        sys.exit(str(error))
