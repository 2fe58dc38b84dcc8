"""`delete`, `scale`, `suspend` and `resume`: kubectl's changes, made as operations that can be undone."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import click

from understudy.api import names
from understudy.api.operation import MOST_TARGETS
from understudy.api.terms import OperationPhase, OperationType
from understudy.cli import completion, lookup, reading
from understudy.cli.asking import outcome, report
from understudy.cli.errors import Exit, Failure, NotFound
from understudy.cli.kubectl import Json, Kubectl
from understudy.cli.options import Function, output_option, timeout_option, with_kubectl, yes_option
from understudy.cli.output import print_data
from understudy.cli.records import OperationRecord
from understudy.cli.survey import qualified
from understudy.cli.terminal import confirm, say_whole, warn
from understudy.cli.views.words import relative
from understudy.kube.resources import BY_KIND
from understudy.workloads.kinds import known_kind


def parse_targets(typed: Sequence[str]) -> list[tuple[str, str]]:
    """As kubectl takes them: `cronjob/a job/b`, or `cronjob a b`."""
    if len(typed) > 1 and not any("/" in word for word in typed):
        typed = [f"{typed[0]}/{name}" for name in typed[1:]]
    targets = []
    for spelling, name in map(lookup.split, typed):
        kind = "ConfigMap" if spelling in ("configmap", "configmaps", "cm") else known_kind(spelling)
        if kind is None:
            what = f"{spelling!r} is not a kind that can be changed with undo" if spelling else f"{name} has no kind"
            raise Failure(what, "Name a cronjob/NAME, job/NAME, deployment/NAME or configmap/NAME.", Exit.USAGE)
        targets.append((kind, name))
    if len(set(targets)) > MOST_TARGETS:
        raise Failure(f"an operation takes at most {MOST_TARGETS} targets", "Make it several.", Exit.USAGE)
    return list(dict.fromkeys(targets))


def _existing(kubectl: Kubectl, typed: Sequence[str]) -> list[Json]:
    def target(wanted: tuple[str, str]) -> Json:
        kind, name = wanted
        if not (found := kubectl.get(qualified(BY_KIND[kind]), name)):
            raise NotFound(f"there is no {kind.lower()}/{name} in the namespace {kubectl.namespace}")
        return {"kind": kind, "name": name, "uid": found["metadata"]["uid"]}

    return reading.side_by_side(target, parse_targets(typed))


def _operate(kubectl: Kubectl, spec: Json, reason: str | None, timeout: timedelta, output: str | None) -> None:
    stem = f"{click.get_current_context().info_name}-{spec['targets'][0]['name']}"
    manifest = {
        "apiVersion": names.API_VERSION,
        "kind": "ReversibleOperation",
        "metadata": {"generateName": names.derive(stem, "", names.LONGEST_LABEL - 5)},
        "spec": spec | {"requestedBy": kubectl.username} | ({"reason": reason} if reason else {}),
    }
    operation = reading.until(
        kubectl,
        OperationRecord(kubectl.create(manifest)),
        lambda operation: operation.phase not in ("", OperationPhase.EXECUTING),
        reading.deadline_in(timeout),
    )
    answer = outcome(operation, [OperationPhase.EXECUTED, *([] if timeout else [""])])
    if output:
        print_data(operation.manifest, output)
        sys.exit(answer.code)
    report(kubectl, [answer], None)
    if operation.awaits_approval:
        command = kubectl.suggest("approve", operation.name, namespace=operation.namespace)
        say_whole(f"Somebody else approves it with:\n  {command}")
    elif operation.phase == OperationPhase.EXECUTED:
        expiry = operation.status.get("expiresAt")
        lasts = f" (this lapses {relative(expiry, datetime.now(UTC))})" if expiry else ""
        say_whole(f"To undo it{lasts}:\n  {kubectl.suggest('restore', operation.name, namespace=operation.namespace)}")
    sys.exit(answer.code)


def _operation_options(verb: Function) -> Function:
    verb = timeout_option("30s", "wait for the change; 0 does not wait")(output_option(with_kubectl(verb)))
    verb = click.option("--reason", help="Why, for the approver and the record.")(verb)
    targets = click.argument(
        "typed", metavar="KIND/NAME...", nargs=-1, required=True, shell_complete=completion.workloads
    )
    return targets(verb)


@click.command()
@yes_option
@_operation_options
def delete(
    kubectl: Kubectl, typed: Sequence[str], reason: str | None, timeout: timedelta, output: str | None, yes: bool
) -> None:
    """Delete Jobs, CronJobs, Deployments or ConfigMaps, and keep the means to bring them back."""
    targets = _existing(kubectl, typed)
    if any(target["kind"] == "CronJob" for target in targets):
        warn("a CronJob's Jobs and their logs go with it, and do not come back")
        confirm("Delete it?", yes or not sys.stdin.isatty())  # a script is not asked, as with kubectl
    _operate(kubectl, {"type": OperationType.DELETE, "targets": targets}, reason, timeout, output)


@click.command()
@click.option("--replicas", type=click.IntRange(0), metavar="COUNT", required=True, help="How many.")
@_operation_options
def scale(
    kubectl: Kubectl, typed: Sequence[str], reason: str | None, timeout: timedelta, output: str | None, replicas: int
) -> None:
    """Scale Deployments, and keep the means to undo it."""
    spec = {"type": OperationType.SCALE, "targets": _existing(kubectl, typed), "replicas": replicas}
    _operate(kubectl, spec, reason, timeout, output)


@click.command()
@_operation_options
def suspend(kubectl: Kubectl, typed: Sequence[str], reason: str | None, timeout: timedelta, output: str | None) -> None:
    """Suspend CronJobs or Jobs, and keep the means to undo it."""
    _operate(kubectl, {"type": OperationType.SUSPEND, "targets": _existing(kubectl, typed)}, reason, timeout, output)


@click.command()
@_operation_options
def resume(kubectl: Kubectl, typed: Sequence[str], reason: str | None, timeout: timedelta, output: str | None) -> None:
    """Resume suspended CronJobs or Jobs, and keep the means to undo it."""
    spec = {"type": OperationType.SUSPEND, "targets": _existing(kubectl, typed), "suspend": False}
    _operate(kubectl, spec, reason, timeout, output)
