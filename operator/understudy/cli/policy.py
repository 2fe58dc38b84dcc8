"""`policy`: the rules in force for a workload, and the policy that decided each."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click
from rich.console import RenderableType
from rich.text import Text

from understudy.cli import completion
from understudy.cli.errors import Forbidden, NotFound
from understudy.cli.kubectl import Json, Kubectl, checked_name
from understudy.cli.options import USUAL_HOME, output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.survey import Survey, find_workload
from understudy.cli.terminal import grid, say, text, warn
from understudy.kube import resources
from understudy.policy.layering import Effective
from understudy.policy.selection import Policies
from understudy.workloads.metadata import condition
from understudy.workloads.workload import Workload

_DEFAULT = "default"


def _operator_namespace(kubectl: Kubectl) -> str:
    with suppress(Forbidden):
        found = kubectl.items("deployments.apps", "--selector=app.kubernetes.io/name=understudy", everywhere=True)
        if len(homes := {deployment["metadata"]["namespace"] for deployment in found}) == 1:
            return str(homes.pop())
    return USUAL_HOME


def fields(effective: Effective) -> Iterator[tuple[str, Any, str]]:
    """Each field's path, value and source. What layers as a whole, such as a list, is one field."""

    def walk(values: Json, prefix: str) -> Iterator[tuple[str, Any, str]]:
        for key, value in values.items():
            path = prefix + key
            has_parts = any(source.startswith(f"{path}.") for source in effective.sources)
            if isinstance(value, dict) and value and (has_parts or path not in effective.sources):
                yield from walk(value, f"{path}.")
            elif path == "rehearsal":  # a lane with no swaps, as its author wrote it
                yield path, {}, effective.sources[path]
            elif value not in ([], {}) or path in effective.sources:
                yield path, value, effective.sources.get(path, _DEFAULT)

    return walk(effective.rules.to_json(), "")


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _effective(survey: Survey, policies: Policies, workload: Workload) -> tuple[Effective | None, str | None]:
    """Its rules, and the workload for whose sake it is watched if no policy takes its kind."""
    if (effective := policies.effective(workload)) or not workload.rollout:
        return effective, None
    survey.read_workloads(workload.namespace)
    for dependent in survey.catalog.declaring(workload.key):
        if (lent := policies.effective(dependent)) and lent.records_incidents:
            return None, str(dependent.target)
    return None, None


@click.command()
@click.argument("workload", shell_complete=completion.workloads)
@click.option("--defaults/--no-defaults", default=True, help="Whether to list the fields that no policy sets.")
@click.option("--operator-namespace", "home", metavar="NAME", help="Where cluster-wide policies are, if not found.")
@output_option
@with_kubectl
def policy(kubectl: Kubectl, workload: str, defaults: bool, home: str | None, output: str | None) -> None:
    """Show the policy in force for a workload, and where each field comes from."""
    found, survey = find_workload(kubectl, workload), Survey(kubectl)
    home = checked_name(home) if home else _operator_namespace(kubectl)
    policies = Policies(home)
    survey.fill({resources.POLICIES: policies.cache, resources.WINDOWS: policies.windows}, found.namespace)
    survey.fill({resources.POLICIES: policies.cache}, home)
    if namespace := survey.namespace():
        policies.namespaces.observe(namespace)

    effective, dependent = _effective(survey, policies, found)
    if effective is None:
        survey.warn_of_unread()
        watched = f", but it is observed because {dependent} depends on it" if dependent else ""
        hint = f"Start one: {kubectl.suggest('init', str(found.target), namespace=found.namespace)}"
        if policies.effective(found, any_kind=True):
            hint = f"A policy would select it if its `kinds` had {found.kind}."
        raise NotFound(f"no policy selects {found.target}{watched}", hint)
    layers = [f"{layer.namespace}/{layer.name}" for layer in effective.layers]
    windows = [w.name for w in policies.windows_over(found) if w.status.active and not w.spec.signature]
    if output:
        data = {"workload": str(found.key), "layers": layers, "policy": effective.rules.to_json()}
        data |= {"sources": {path: source for path, _, source in fields(effective)}, "conflicts": effective.conflicts}
        return print_data(data | {"openWindows": windows, "unread": survey.unread}, output)

    def local(source: str) -> str:
        return source.removeprefix(f"{found.namespace}/")

    rows: list[list[RenderableType]] = [[Text(title, "bold") for title in ("FIELD", "VALUE", "FROM")]]
    for path, value, source in fields(effective):
        if defaults or source != _DEFAULT:
            rows.append([text(cell, "dim" * (source == _DEFAULT)) for cell in (path, _shown(value), local(source))])
    order = " over ".join(map(local, layers))
    say(
        Text.assemble(text(found.target, "bold"), f" is in {effective.rules.mode} mode, by {order}."), "", grid(rows, 1)
    )
    for caution in _cautions(effective, windows):
        warn(caution)
    return survey.warn_of_unread()


def _cautions(effective: Effective, open_windows: list[str]) -> Iterator[str]:
    for path in effective.conflicts:
        lane = ", so nothing is rehearsed" if path.startswith("rehearsal.") else ""
        yield f"equally specific policies disagree on {path}{lane}"
    for layer in effective.layers:
        if unready := condition(layer.status.to_json(), "Ready", "False"):
            yield f"the policy {layer.name} is not ready: {unready['message']}"
    for window in open_windows:
        yield f"the maintenance window {window} is open"
