"""Run it again: for faults that pass by themselves."""

from understudy.api.terms import IncidentType
from understudy.diagnose.candidate import RERUN
from understudy.diagnose.case import Case
from understudy.diagnose.remedy import rollback
from understudy.diagnose.remedy.offer import Remedies, lead
from understudy.workloads.world import World


async def offer(world: World, case: Case) -> Remedies:
    source = case.status.host if case.secrets.readable and case.status.host else "what it calls"
    advice = f"The fault looked as if it would pass, and has not. Check that {source} is up.{lead(case)}"
    if case.workload.rollout or case.type == IncidentType.RUN_STUCK:
        # The kubelet has been retrying it all along. A wrong address looks just like an outage.
        return Remedies((await rollback.offer(world, case)).candidates, "StillFailing", advice)
    return Remedies([RERUN], "StillFailing", advice)
