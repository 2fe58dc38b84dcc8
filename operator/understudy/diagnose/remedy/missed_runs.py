"""The schedule starts no runs, so one is started in its place."""

from understudy.diagnose.candidate import RERUN
from understudy.diagnose.case import Case
from understudy.diagnose.remedy.offer import Remedies
from understudy.workloads.world import World


async def offer(world: World, case: Case) -> Remedies:
    advice = "Its schedule starts no runs. Check startingDeadlineSeconds, the concurrency policy and its events."
    return Remedies([RERUN], "NotScheduled", advice)
