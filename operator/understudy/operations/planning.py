"""From a candidate fix to an artifact, by way of a dry run as the agent."""

from collections.abc import Sequence

from understudy.api import names
from understudy.api.base import Json
from understudy.api.operation import Reason
from understudy.kube.resources import BY_KIND, CONFIG_MAPS
from understudy.operations.artifact import Artifact, Change, Standing, differences
from understudy.operations.ownership import applier_of
from understudy.operations.reverser import Obstacle, Reverser
from understudy.workloads import fields
from understudy.workloads.fields import Edit
from understudy.workloads.metadata import HELM_RELEASE
from understudy.workloads.workload import Workload

_KUSTOMIZE_HOLD = "kustomize.toolkit.fluxcd.io/reconcile"


async def plan(reverser: Reverser, workload: Workload, edits: Sequence[Edit], action: str, hand_over: bool) -> Artifact:
    """`reverser` only makes dry runs. The values recorded are the API server's, which respells and defaults ours."""
    if workload.rollout and not any(edit.kind == workload.kind for edit in edits):
        edits = [*edits, await _restart(reverser, workload, action)]
    artifact = Artifact(action=action)
    for kind, name in dict.fromkeys((edit.kind, edit.name) for edit in edits):
        if kind != CONFIG_MAPS.kind and (kind, name) != (workload.kind, workload.name):
            raise Obstacle(Reason.REFUSED, f"a fix of {workload.target} cannot change {kind.lower()}/{name}")
        live = await reverser.reader.get(BY_KIND[kind], workload.namespace, name)
        change = _change([edit for edit in edits if (edit.kind, edit.name) == (kind, name)], live, workload)
        if change.standing(live) is not Standing.BEFORE:
            raise Obstacle(Reason.STALE, f"the fix no longer fits: {change.account(live)}")
        if hand_over or (kind == workload.kind and not workload.adapter.editable):
            artifact.run_only.append(change)
            continue
        result = await reverser.make(change, live, None)
        if live and result:
            change.edits, change.hold = differences(live, result), flux_hold(live)
            change.applier, change.undeclared = applier_of(live), change.is_declared_in(live) is False or None
            if not change.edits:
                raise Obstacle(Reason.REFUSED, f"the fix changes nothing in {change.target}")
        artifact.changes.append(change)
    return artifact


def flux_hold(live: Json) -> list[Edit]:
    """Makes a Kustomization leave one object alone. Argo CD and a HelmRelease read no such mark on a live object."""
    kind, metadata = live["kind"], live["metadata"]
    managers = {entry.get("manager") for entry in metadata.get("managedFields", ())}
    if "kustomize.toolkit.fluxcd.io/name" not in metadata.get("labels", {}) and "kustomize-controller" not in managers:
        return []
    path = ["metadata", "annotations", _KUSTOMIZE_HOLD]
    before = fields.get(live, path)
    if before == "disabled":  # somebody else's, and theirs to lift
        return []
    return [Edit(kind=kind, name=metadata["name"], path=path, before=before, after="disabled")]


def _change(edits: list[Edit], live: Json | None, workload: Workload) -> Change:
    kind, name = edits[0].kind, edits[0].name
    if not edits[0].path:
        # The owner's next deploy may bring a ConfigMap of this name, and must be able to take this one over.
        content = {key: value for key, value in edits[0].after.items() if key != "immutable"}
        return Change(kind=kind, name=name, created=content, tags=_helm_tags(workload))
    uid = workload.uid if kind == workload.kind else live and live["metadata"]["uid"]
    return Change(kind=kind, name=name, uid=uid or None, edits=edits)


def _helm_tags(workload: Workload) -> Json | None:
    if not workload.helm_release:
        return None
    release = {HELM_RELEASE: workload.helm_release, "meta.helm.sh/release-namespace": workload.namespace}
    return {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": release}


async def _restart(reverser: Reverser, workload: Workload, action: str) -> Edit:
    """Pods read their ConfigMaps when they start, and only a new template replaces them."""
    live = await reverser.reader.get(workload.adapter.resource, workload.namespace, workload.name)
    path = [*workload.adapter.template_path, "metadata", "annotations", names.RESTARTED]
    return Edit(kind=workload.kind, name=workload.name, path=path, before=fields.get(live, path), after=action)
