"""No node takes the pod. Of all edits, only one to where it may run can be to blame."""

import re

from understudy.diagnose.case import Case
from understudy.diagnose.differences import Difference
from understudy.diagnose.remedy.offer import Remedies
from understudy.diagnose.remedy.rollback import roll_back
from understudy.diagnose.workbench import Workbench
from understudy.workloads.world import World

_PLACEMENT = re.compile(r"nodeSelector|affinity|tolerations|topologySpreadConstraints|runtimeClassName")


async def offer(world: World, case: Case) -> Remedies:
    if not (case.status.run and case.status.run.reason in ("Unschedulable", "FailedScheduling")):
        return Remedies()
    return await roll_back(world, await Workbench.gather(world, case), only=is_placement)


def is_placement(difference: Difference) -> bool:
    return difference.place == "pod" and _PLACEMENT.match(difference.what) is not None
