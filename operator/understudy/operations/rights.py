"""The two identities that change workloads, and what to tell a person when they may not."""

import re

from understudy.api import names
from understudy.api.operation import ReversibleOperation
from understudy.diagnose.checks.agent import agent_may_act
from understudy.kube.client import Client
from understudy.kube.errors import Forbidden, Refused
from understudy.kube.resources import BY_KIND
from understudy.workloads.world import World

_RBAC_REFUSAL = re.compile(r'User "[^"]*" cannot \w+ resource ')


def as_agent(world: World, incident: str) -> Client:
    return world.client.impersonating(names.AGENT, {names.INCIDENT: incident})


def actor_of(world: World, operation: ReversibleOperation) -> Client:
    if plan := operation.spec.plan:
        return as_agent(world, plan.incident)
    return world.client.impersonating(names.GUARD, {names.OPERATION: operation.name})


def is_about_rights(error: Refused) -> bool:
    """Quotas, Pod Security and admission policies forbid too."""
    return isinstance(error, Forbidden) and _RBAC_REFUSAL.search(str(error)) is not None


def how_to_grant(namespace: str, user: str = names.AGENT) -> str:
    role = user.partition(":")[2]
    return (
        f"{user} has no rights in {namespace}; add it to the chart's {role}.namespaces, or run: "
        f"kubectl -n {namespace} create rolebinding understudy-{role} --clusterrole=understudy-{role} --user={user}"
    )


async def missing_rights(world: World, namespace: str) -> str | None:
    """Why the agent cannot act in the namespace, with the command that lets it."""
    return None if await agent_may_act(world, namespace) else how_to_grant(namespace)


async def has_rights(world: World, operation: ReversibleOperation) -> bool:
    """Whether the identity that carries out the operation may change its targets."""
    actor, kinds = actor_of(world, operation), {target.kind for target in operation.spec.targets}
    try:
        return all([await actor.may("patch", BY_KIND[kind], operation.namespace) for kind in kinds])
    except Forbidden:
        return False
