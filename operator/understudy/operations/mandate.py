"""Whether the agent still has a cause and the permission for a plan. The operation's own controller asks."""

from understudy.api.incident import Incident
from understudy.api.operation import Plan, Reason, Risk
from understudy.api.policy import Rules
from understudy.api.terms import Permission, RecoveryPhase
from understudy.kube.resources import INCIDENTS
from understudy.operations import run_facts
from understudy.operations.draft import Draft
from understudy.operations.gate import standing_reasons
from understudy.operations.inputs import inputs_digest
from understudy.operations.reverser import Obstacle
from understudy.operations.run_gate import RunDecision, decide_run
from understudy.workloads.workload import Workload


async def require_cause(draft: Draft, plan: Plan) -> Workload:
    """Raises Obstacle if a plan must be withdrawn, or an unverified change reverted."""
    world, namespace = draft.world, plan.incident_namespace or draft.stored.namespace
    if (home := world.policies.namespaces.get("", draft.stored.namespace)) and home.terminating:
        raise Obstacle(Reason.DELETED, "its namespace is being deleted")
    if (workload := draft.workload) is None:
        raise Obstacle(Reason.WORKLOAD_GONE, f"{plan.workload} was deleted")
    if _ended(plan, world.incidents.get(namespace, plan.incident)):  # a cache can lag, and a revert is no small thing
        manifest = await world.client.get(INCIDENTS, namespace, plan.incident)
        if how := _ended(plan, world.incidents.observe(manifest) if manifest else None):
            raise Obstacle(Reason.INCIDENT_ENDED, f"the incident {plan.incident} {how}")
    effective = world.policies.effective(workload)
    if effective is None:
        raise Obstacle(Reason.POLICY_CHANGED, f"no policy selects {plan.workload} any more")
    if not effective.records_incidents:
        raise Obstacle(Reason.POLICY_CHANGED, f"the policy's mode is now {effective.rules.mode}")
    return workload


def require_permission(draft: Draft, plan: Plan, workload: Workload) -> None:
    """Raises Obstacle if a plan may no longer start as it was gated."""
    effective, action = draft.world.policies.effective(workload), draft.stored.spec.type
    if effective is None or not effective.acts:
        raise Obstacle(Reason.POLICY_CHANGED, "the policy no longer lets the agent act")
    rules = effective.rules
    if rules.actions.permission(action) is Permission.DENY:
        raise Obstacle(Reason.POLICY_CHANGED, f"the policy now denies {action}")
    if plan.diff and not plan.hand_over and workload.gitops and rules.gitops == "HandOver":
        raise Obstacle(Reason.POLICY_CHANGED, f"{plan.workload} is now left to {workload.gitops.tool}")
    is_automatic = not plan.approval_reasons and not draft.status.approved_by
    if is_automatic and (reasons := standing_reasons(workload, rules, action)):
        raise Obstacle(Reason.POLICY_CHANGED, f"it would now need approval: {reasons[0]}")


async def require_evidence(draft: Draft, plan: Plan, workload: Workload) -> None:
    """Raises Obstacle if anything that the plan was made for has changed."""
    if plan.inputs and plan.inputs != await inputs_digest(draft.world, workload, rules_of(draft, workload)):
        why = f"{plan.workload}, its ConfigMaps or its lane changed after the plan was made"
        raise Obstacle(Reason.INPUTS_CHANGED, why)


def decide(draft: Draft, plan: Plan, workload: Workload) -> RunDecision:
    """Ask again whether the plan's run may start. Raises Obstacle if it never may."""
    facts = run_facts.gather(draft.world, workload, rules_of(draft, workload))
    decision = decide_run(run_facts.request_of(draft, plan, workload), facts)
    if decision.adopted:
        return decision
    if refusal := decision.refusal:
        raise Obstacle(refusal.reason, refusal.message)
    if decision.repeats != plan.repeats:
        raise Obstacle(Reason.INPUTS_CHANGED, "another run has failed since, with another template")
    # Whoever approves a plan consents to its run.
    accepted = {*plan.risks, *([Risk.NO_CONSENT] if draft.status.approved_by or plan.approval_reasons else [])}
    for risk, why in decision.risks.items():
        if risk not in accepted:
            reason = Reason.POLICY_CHANGED if risk is Risk.NO_CONSENT else Reason.INPUTS_CHANGED
            raise Obstacle(reason, f"it would now need approval: {why}")
    return decision


def rules_of(draft: Draft, workload: Workload) -> Rules:
    effective = draft.world.policies.effective(workload)
    return effective.rules if effective else Rules()


def _ended(plan: Plan, incident: Incident | None) -> str | None:
    if incident is None or incident.uid != plan.incident_uid or incident.metadata.deletion_timestamp:
        return "was deleted"
    if not incident.is_open:
        return f"is {incident.status.state}"
    recovery = incident.status.recovery
    return "was abandoned" if recovery and recovery.phase is RecoveryPhase.ABANDONED else None
