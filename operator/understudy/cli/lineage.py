"""`lineage`: what a workload depends on, what depends on it, and which of them are broken."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import click
from rich.text import Text

from understudy.cli import completion
from understudy.cli.kubectl import Json, Kubectl
from understudy.cli.options import output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.records import IncidentRecord
from understudy.cli.survey import Survey, find_workload, spell, subject
from understudy.cli.terminal import say, say_whole, text, warn
from understudy.kube import resources
from understudy.kube.resources import Key
from understudy.workloads.lineage import Lineage

Walk = Callable[..., dict[Key, int]]
Branches = dict[Key, list[tuple[Key, bool]]]
Broken = dict[Key, list[IncidentRecord]]


class Tree(NamedTuple):
    direction: Literal["upstream", "downstream"]
    start: Key
    branches: Branches


def _branches(start: Key, walk: Walk, hops: int) -> Branches:
    """Each workload once, under the nearest that leads to it, and whether that edge is declared."""
    reached = walk(start, hops, inferred=True)
    tree: Branches = {}
    for near in [start, *reached]:
        declared = walk(near, 1)
        for far in sorted(walk(near, 1, inferred=True)):
            if reached.pop(far, None):
                tree.setdefault(near, []).append((far, far in declared))
    return tree


def _nodes(start: Key, tree: Branches) -> Iterator[tuple[str, Key, Key, bool]]:
    """Depth first: the lines that lead to each, itself, the one before it, and whether that edge is declared."""
    stack = [("", start, tree.get(start, [])[::-1])]
    while stack:
        indent, near, rest = stack[-1]
        if not rest:
            stack.pop()
            continue
        far, declared = rest.pop()
        yield indent + ("├─ " if rest else "└─ "), far, near, declared
        stack.append((indent + ("│  " if rest else "   "), far, tree.get(far, [])[::-1]))


@click.command()
@click.argument("workload", required=False, shell_complete=completion.workloads)
@click.option("--hops", type=click.IntRange(1), default=10, metavar="COUNT", help="How far to go each way.")
@output_option
@with_kubectl
def lineage(kubectl: Kubectl, workload: str | None, hops: int, output: str | None) -> None:
    """Show what a workload depends on and what depends on it, with their open incidents.

    Without a WORKLOAD: the namespace's, from their sources down. Edges come from the annotation
    understudy.dev/depends-on, or are inferred from Service names and shared volume claims.
    """
    found = find_workload(kubectl, workload) if workload else None
    survey, here = Survey(kubectl), kubectl.namespace
    survey.read_all_workloads()
    graph = Lineage(survey.catalog)
    broken: Broken = {}
    for incident in map(IncidentRecord, survey.items(resources.INCIDENTS, None)):
        if incident.is_open and not incident.is_drill:
            broken.setdefault(subject(incident), []).append(incident)

    focus = [found] if found else survey.catalog.within(here)
    if found:
        trees = [
            Tree("upstream", found.key, _branches(found.key, graph.upstream, hops)),
            Tree("downstream", found.key, _branches(found.key, graph.downstream, hops)),
        ]
    else:
        trees = list(_from_sources(graph, [each.key for each in focus], hops))
    problems = [f"{spell(w.key, here)}: {problem}" for w in focus for problem in graph.problems(w, survey.may_read)]
    problems = [problem.replace("is not watched", "may not be read by you") for problem in problems]

    if output:
        return print_data(_as_data(trees, broken) | {"problems": problems, "unread": survey.unread}, output)
    for line in _drawn(trees, broken, here, found.key if found else None):
        say_whole(line)
    if not trees:
        say(f"No workload in {here} depends on another. Declare it with the annotation understudy.dev/depends-on.")
    for problem in problems:
        warn(problem)
    return survey.warn_of_unread()


def _as_data(trees: list[Tree], broken: Broken) -> Json:
    edges: list[Json] = []
    for direction, start, branches in trees:
        for _, far, near, declared in _nodes(start, branches):
            source, dependent = (spell(end, None) for end in ((far, near) if direction == "upstream" else (near, far)))
            edges.append({"from": source, "to": dependent, "declared": declared, "direction": direction})
    shown = {spell(tree.start, None) for tree in trees} | {edge[end] for edge in edges for end in ("from", "to")}
    incidents = {str(key): [each.name for each in found] for key, found in broken.items() if str(key) in shown}
    return {"edges": edges, "incidents": incidents}


def _drawn(trees: list[Tree], broken: Broken, here: str, named: Key | None) -> Iterator[Text]:
    def label(key: Key, style: str = "", declared: bool = True) -> Text:
        line = text(spell(key, here), style) + Text("" if declared else " (inferred)", "dim")
        for incident in broken.get(key, ()):
            line += text(f"  ✗ {incident.spec['type']} {incident.name}", "red")
        return line

    if named:
        yield label(named, "bold")
    for number, (direction, start, branches) in enumerate(trees):
        if named or number:
            yield Text()
        title = "Depends on" if direction == "upstream" else "Needed by"
        yield Text(title if branches else f"{title} nothing", "bold") if named else label(start, "bold")
        for lines, key, _, declared in _nodes(start, branches):
            yield Text.assemble((lines, "dim"), label(key, declared=declared))


def _from_sources(graph: Lineage, keys: list[Key], hops: int) -> Iterator[Tree]:
    parents = {key: graph.upstream(key, 1, inferred=True) for key in keys}
    outside = {parent for found in parents.values() for parent in found if parent not in parents}
    sources = sorted(outside | {key for key, found in parents.items() if not found})
    drawn: set[Key] = set()

    def within(key: Key, hops: int, inferred: bool = False) -> dict[Key, int]:
        reached = {} if key in drawn else graph.downstream(key, hops, inferred=inferred)  # each branch is drawn once
        # An outside source has dependents in other namespaces, which are not this one's business.
        return {far: hop for far, hop in reached.items() if key not in outside or far in parents}

    for key in [*sources, *sorted(keys)]:  # a cycle has no source, and starts at its first name
        if tree := _branches(key, within, hops):
            drawn |= tree.keys()
            yield Tree("downstream", key, tree)
