"""The cluster is at fault, and a person must see to it, unless it only took the pod away."""

from understudy.diagnose.candidate import RERUN
from understudy.diagnose.case import Case
from understudy.diagnose.remedy.offer import Remedies, lead
from understudy.workloads.interruptions import POD_DELETED
from understudy.workloads.world import World


async def offer(world: World, case: Case) -> Remedies:
    findings = sorted(case.status.doctor, key=lambda finding: finding.result != "error")
    own = [finding for finding in findings if finding.check in ("nodes", "quota", "claims")]
    advice = " ".join(f"{finding.detail}. {finding.remedy}" for finding in own[:3])
    if case.status.run and case.status.run.disrupted and not case.workload.rollout:
        return Remedies([RERUN], "Disrupted", advice or "Its pod was evicted or lost. Check the nodes' events.")
    if case.status.run and case.status.run.reason == POD_DELETED:
        return Remedies([], POD_DELETED, "Its pod was deleted half-way. Run it again, unless that was meant.")
    unexplained = "The doctor finds nothing wrong now. See the excerpt, then the node, its disk and the cluster's DNS."
    return Remedies([], "PlatformFault", advice or unexplained + lead(case))
