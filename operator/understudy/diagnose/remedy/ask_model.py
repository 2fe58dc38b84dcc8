"""Where the rules have no fix, or none that passes, the model may look for one."""

from understudy.diagnose.case import Case
from understudy.diagnose.remedy.offer import Remedies
from understudy.workloads.world import World


async def offer(world: World, case: Case) -> Remedies:
    return Remedies(ask_model=True)
