"""Which differences a rehearsal cannot test, because the lane overrides the field or leaves it out."""

from understudy.api.lane import Lane
from understudy.api.policy import Rules
from understudy.diagnose.differences import Difference
from understudy.kube.resources import CONFIG_MAPS
from understudy.workloads import fields
from understudy.workloads.fields import Edit
from understudy.workloads.template import generator_name, references

# All that a rehearsal's pod takes from the workload's, besides its node affinity and its DNS settings.
POD_FIELDS = (
    *("containers", "initContainers", "volumes", "imagePullSecrets", "securityContext", "resources", "os"),
    *("nodeSelector", "tolerations", "runtimeClassName", "hostAliases", "shareProcessNamespace", "hostUsers"),
)
VOLUME_KINDS = ("configMap", "secret", "emptyDir", "downwardAPI", "projected", "image")


def is_overridden(difference: Difference, rules: Rules) -> bool:
    lane = rules.rehearsal
    return lane is not None and rules.verify.mode != "Real" and any(_hides(lane, edit) for edit in difference.undo)


def _hides(lane: Lane, edit: Edit) -> bool:
    variables = {each.name for each in lane.env}
    if edit.kind == CONFIG_MAPS.kind:
        swaps = [swap for swap in lane.config_maps if swap.name in (edit.name, generator_name(edit.name))]
        key = edit.path[-1] if edit.path else None
        return key in variables or any(swap.source or key in swap.data for swap in swaps)
    if "template" not in edit.path:
        return False
    match [fields.item_name(part) for part in edit.path[edit.path.index("template") + 1 :]]:
        case ["spec", "containers" | "initContainers", _, "env", name, *_] if name in variables:
            return True
        case ["spec", "containers", _, "args"] if lane.args is not None:
            return True
        case ["spec", "volumes", _] if not any(kind in side for side in _sides(edit) for kind in VOLUME_KINDS):
            return True
        case ["spec", "affinity", kind, *_]:
            return kind != "nodeAffinity"
        case ["spec", field, *_]:
            return field not in (*POD_FIELDS, "affinity", "dnsConfig") or _names_a_swapped_secret(lane, edit)
    return False


def _sides(edit: Edit) -> list[dict[str, object]]:
    return [side for side in (edit.before, edit.after) if side is not None]


def _names_a_swapped_secret(lane: Lane, edit: Edit) -> bool:
    """Either Secret is replaced by a scratch one, so the trial says nothing of the choice between them."""
    before, after = (
        {each.name for each in references(side) if each.kind == "Secret"} for side in (edit.before, edit.after)
    )
    return any(swap.source and swap.name in before ^ after for swap in lane.secrets)
