"""A Complete Job whose pod was stopped, as far as the pod shows it. Its Events are gone."""

import pytest

from tests.unit.detection.scene import DAY, at, condition, exited, pod, running, succeeded
from understudy.workloads.interruptions import find_interruption

EVICTED = condition("DisruptionTarget", 50, reason="EvictionByEvictionAPI")


@pytest.mark.parametrize(
    ("last_seen", "reason"),
    [
        (pod(0, exited(0, 50), EVICTED, phase="Succeeded", deleted=50), "EvictionByEvictionAPI"),
        (pod(0, exited(0, 52), phase="Succeeded", deleted=50), "PodDeleted"),
        (pod(0, running(1), EVICTED, deleted=50), "EvictionByEvictionAPI"),  # its watch lags
        (pod(0, exited(0, 40), EVICTED, phase="Succeeded", deleted=50), None),  # a drain found it finished
        (pod(0, exited(0, 50), phase="Succeeded"), None),
        (pod(0, running(1)), None),
    ],
)
async def test_only_a_pod_that_was_stopped_at_work_was_interrupted(last_seen, reason):
    found = await find_interruption(None, succeeded(0, 53), [last_seen], at(DAY))
    assert (found and found.reason) == reason
