"""Whether the agent has been granted a namespace."""

import asyncio

from understudy.api import names
from understudy.kube.errors import Forbidden
from understudy.kube.resources import CONFIG_MAPS, CRON_JOBS, JOBS
from understudy.kube.shared_facts import SharedFacts
from understudy.workloads.world import World

_NEEDED = (("create", JOBS), ("patch", CRON_JOBS), ("patch", CONFIG_MAPS))
_answers = SharedFacts(seconds=2)


async def agent_may_act(world: World, namespace: str) -> bool:
    async def ask() -> bool:
        agent = world.client.impersonating(names.AGENT)
        try:
            return all(await asyncio.gather(*(agent.may(verb, resource, namespace) for verb, resource in _NEEDED)))
        except Forbidden:  # the operator may not impersonate it
            return False

    return await _answers.get((world, namespace), ask)
