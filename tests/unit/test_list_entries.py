"""Lists are compared entry by entry, also where keys repeat or the order has changed."""

from copy import deepcopy
from dataclasses import replace
from random import Random

from tests.unit.detection.scene import cronjob
from understudy.diagnose.differences import differences
from understudy.operations.artifact import edited
from understudy.workloads import fields
from understudy.workloads.revisions import Revision
from understudy.workloads.template import Template


def env(*pairs):
    return [{"name": name, "value": value} for name, value in pairs]


def found(good, live):
    then, now = (Template.of({"spec": {"containers": [{"name": "main", **each}]}}) for each in (good, live))
    workload = replace(cronjob(), template=now)
    return [each.summary for each in differences(workload, Revision(then, {}), Revision(now, {}))]


def test_a_repeated_variable_a_new_order_and_a_second_mount_are_changes_of_their_own():
    assert found({"env": env("T1", "A1", "T2")}, {"env": env("T1", "A2", "T2")}) == [
        "container main: variable A changed"
    ]
    reordered = found({"env": env("A1", "B1", "C1")}, {"env": env("B1", "A1", "C2")})
    assert reordered == ["container main: the order of env changed", "container main: variable C changed"]
    mounts = [
        {"name": "files", "mountPath": "/a", "subPath": "a"},
        {"name": "files", "mountPath": "/b", "subPath": "b"},
    ]
    moved = [mounts[0], mounts[1] | {"subPath": "c"}]
    (only,) = found({"volumeMounts": mounts}, {"volumeMounts": moved})
    assert "/b" in only


def test_the_edits_between_any_two_lists_lead_there_and_back():
    for seed in range(2000):
        random = Random(seed)
        before, after = (
            {"env": env(*(random.choice("ABC") + random.choice("12") for _ in range(random.randint(1, 5))))}
            for _ in "ab"
        )
        edits = list(fields.diff("Job", "load", deepcopy(before), deepcopy(after)))
        assert edited(before, edits) == after, seed
        assert edited(after, [edit.reversed() for edit in reversed(edits)]) == before, seed
