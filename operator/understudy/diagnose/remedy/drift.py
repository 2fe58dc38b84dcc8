"""The columns have changed. The agent is asked only where the policy lets it treat that as a fault."""

from understudy.diagnose.case import Case
from understudy.diagnose.remedy.offer import Remedies, lead
from understudy.workloads.world import World


async def offer(world: World, case: Case) -> Remedies:
    cause = lead(case) or " Nothing that Understudy can see has changed, so look at the source."
    return Remedies([], "DataChanged", f"The run succeeded, but its output is not as before.{cause}")
