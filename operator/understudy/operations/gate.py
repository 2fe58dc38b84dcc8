"""Who decides: whether a change may execute by itself, or needs a person."""

from collections.abc import Iterable
from datetime import datetime

from understudy.api.evidence import Comparison
from understudy.api.policy import PeoplesOperations, Rules
from understudy.api.terms import Mode, OperationType, Permission, Verdict
from understudy.diagnose.candidate import Candidate
from understudy.kube.cache import Cache
from understudy.kube.resources import CONFIG_MAPS
from understudy.workloads.ledger import Ledger
from understudy.workloads.metadata import Seen
from understudy.workloads.workload import Workload

_FIXES_A_DAY = 3


def hands_over(workload: Workload, rules: Rules, candidate: Candidate, config_maps: Cache[Seen]) -> bool:
    """Whether the live objects are left to Argo CD or Flux, which would only undo an edit."""
    return rules.gitops == "HandOver" and is_managed(workload, candidate, config_maps)


def is_managed(workload: Workload, candidate: Candidate, config_maps: Cache[Seen]) -> bool:
    """Whether the fix edits something, and Argo CD or Flux has the workload or a ConfigMap that it edits."""
    if not candidate.edits:
        return False
    edited = (config_maps.get(workload.namespace, e.name) for e in candidate.edits if e.kind == CONFIG_MAPS.kind)
    return workload.gitops is not None or any(seen and seen.gitops for seen in edited)


def is_unverifiable(workload: Workload) -> bool:
    """A suspended CronJob is not: its fix waits until it is resumed."""
    return workload.rollout is not None and (workload.suspended or workload.rollout.replicas == 0)


def approval_reasons(
    workload: Workload, rules: Rules, ledger: Ledger, candidate: Candidate, comparison: Comparison | None, now: datetime
) -> list[str]:
    """Why a person must approve the agent's fix. `comparison` is None where no rehearsal was called for."""
    reasons = standing_reasons(workload, rules, candidate.action)
    if comparison is not None and comparison.verdict is not Verdict.PASS:
        verdict = f"the verdict is {comparison.verdict or 'missing'}"
        reasons.append(f"{verdict}: {comparison.summary}" if comparison.summary else verdict)
    reasons += candidate.cautions
    other_fixes = {fix.digest for fix in ledger.recent_fixes(now)} - {candidate.digest}
    if candidate.edits and len(other_fixes) >= _FIXES_A_DAY:
        reasons.append(f"{workload.name} has had {len(other_fixes)} other fixes within a day")
    return reasons


def standing_reasons(workload: Workload, rules: Rules, action: OperationType) -> list[str]:
    """The reasons that can arise while a plan waits, so they are looked at again before it starts."""
    reasons = []
    permission = rules.actions.permission(action)
    if rules.mode is not Mode.AUTOPILOT:
        reasons.append(f"the policy's mode is {rules.mode}")
    elif permission is not Permission.AUTO:
        reasons.append(f"the policy sets {action} to {permission}")
    if is_unverifiable(workload):
        reasons.append("no run can check the fix, as it is paused or has no replicas; once approved, the change stays")
    return reasons


def second_person_reason(rules: Iterable[PeoplesOperations], targets: int) -> str | None:
    """Why a person's operation needs another's approval, by the strictest of its targets' rules."""
    rules = list(rules)
    if any(each.require_approval for each in rules):
        return "a policy requires a second person for every operation"
    limits = [each.approval_above_targets for each in rules if each.approval_above_targets is not None]
    if limits and targets > min(limits):
        return f"it has {targets} targets, and a policy requires a second person above {min(limits)}"
    return None
