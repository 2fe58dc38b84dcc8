"""Resizing, re-running, and what a person is told."""

from dataclasses import replace
from functools import partial

import pytest

from tests.unit.diagnosis.stage import applied, bench, pod, revision, rolled_back, world
from understudy.api.incident import Finding
from understudy.diagnose.allowance import Allowance
from understudy.diagnose.candidate import RERUN
from understudy.diagnose.remedies import remedies
from understudy.diagnose.remedy.address import brought_the_address
from understudy.diagnose.remedy.placement import is_placement
from understudy.diagnose.remedy.resize import fixed_heap, resizes
from understudy.workloads.secrets import Secret


def out_of_memory(good, live, **options):
    before = revision(pod(memory=good)) if good else None
    live = revision(live if isinstance(live, dict) else pod(memory=live))
    return bench(before, live, failure_class="Resources", run={"reason": "OOMKilled"}, **options)


def resources(case):
    return [applied(case, each)[0]["containers"][0]["resources"] for each in resizes(case).candidates]


@pytest.mark.parametrize(
    ("good", "live", "most", "steps"),
    [
        ("256Mi", "256Mi", None, ["512Mi", "1Gi"]),
        (None, "500M", None, ["1G", "2G"]),
        ("1536Mi", "1536Mi", None, ["3Gi", "6Gi"]),
        ("128Mi", "16Mi", None, ["128Mi", "256Mi", "512Mi"]),
        ("128Mi", "384Mi", None, ["512Mi"]),
        ("128Mi", "512Mi", None, []),
        ("128Mi", "128Mi", "200Mi", ["200Mi"]),
        ("128Mi", "128Mi", "2Gi", ["256Mi", "512Mi", "2Gi"]),
        ("128Mi", "128Mi", "64Mi", []),
    ],
)
def test_memory_grows_in_steps_up_to_its_bound(good, live, most, steps):
    case = out_of_memory(good, live, rules={"limits": {"maxMemory": most}})
    assert [each["limits"]["memory"] for each in resources(case)] == steps


@pytest.mark.parametrize(("request_before", "request_after"), [("64Mi", "128Mi"), ("32Mi", "32Mi")])
def test_the_request_follows_only_where_it_equalled_the_limit(request_before, request_after):
    live = pod(resources={"limits": {"memory": "64Mi"}, "requests": {"memory": request_before}})
    assert resources(out_of_memory(None, live))[0] == {
        "limits": {"memory": "128Mi"},
        "requests": {"memory": request_after},
    }


def test_a_container_stays_within_its_pods_limit():
    live = pod(memory="64Mi", spec={"resources": {"limits": {"memory": "100Mi"}}})
    assert resources(out_of_memory(None, live)) == [{"limits": {"memory": "100Mi"}}]


def limit_range(type, **memory):
    rule = {"type": type, **{key: {"memory": value} for key, value in memory.items()}}
    return Allowance(limit_ranges=[{"metadata": {"name": "sizes"}, "spec": {"limits": [rule]}}])


def quota(resource, hard, used="0", **spec):
    body = {"spec": {"hard": {resource: hard}, **spec}, "status": {"used": {resource: used}}}
    return Allowance(quotas=[{"metadata": {"name": "team"}, **body}])


@pytest.mark.parametrize(
    ("allowance", "requested", "steps", "bound"),
    [
        (limit_range("Container", max="100Mi"), None, ["100Mi"], "LimitRange sizes"),
        (limit_range("Container", max="64Mi"), None, [], "LimitRange sizes"),
        (limit_range("Container", max="1Gi"), None, ["128Mi", "256Mi"], "limits.maxMemory"),
        (limit_range("Pod", max="200Mi"), None, ["128Mi", "168Mi"], "LimitRange sizes"),
        (limit_range("Container", maxLimitRequestRatio="3"), "32Mi", ["96Mi"], "LimitRange sizes"),
        (limit_range("Container", maxLimitRequestRatio="1"), None, ["128Mi", "256Mi"], "limits.maxMemory"),
        (quota("limits.memory", "1Gi", used="850Mi"), "32Mi", ["128Mi", "142Mi"], "ResourceQuota team"),
        (quota("requests.memory", "132Mi"), None, ["100Mi"], "ResourceQuota team"),
        (quota("memory", "132Mi"), "32Mi", ["128Mi", "256Mi"], "limits.maxMemory"),
        (quota("limits.memory", "64Mi", used="64Mi"), None, [], "ResourceQuota team"),
        (quota("limits.memory", "64Mi", scopes=["Terminating"]), None, ["128Mi", "256Mi"], "limits.maxMemory"),
    ],
)
def test_memory_stays_within_what_the_namespace_allows(allowance, requested, steps, bound):
    sidecar = {"name": "proxy", "resources": {"limits": {"memory": "32Mi"}}}
    sizes = {"limits": {"memory": "64Mi"}, "requests": {"memory": requested} if requested else {}}
    case = out_of_memory(None, pod(sidecar, resources=sizes), allowance=allowance)
    assert [each["limits"]["memory"] for each in resources(case)] == steps
    assert f"({bound})" in resizes(case).advice


JVM = "java.lang.OutOfMemoryError: Java heap space"
NODE = "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory"


@pytest.mark.parametrize(
    ("error", "reason", "settings", "flag"),
    [
        (JVM, "Error", {"args": ["-Xmx64m"]}, "-Xmx"),
        (JVM, "Error", {"reads": "jvm"}, "-XX:MaxHeapSize"),
        (f"Picked up JAVA_TOOL_OPTIONS: -Xmx1g\n{JVM}", "Error", {}, "-Xmx"),
        (NODE, "Error", {"env": {"NODE_OPTIONS": "--max_old_space_size=64"}}, "--max_old_space_size"),
        (JVM, "Error", {"args": ["-XX:MaxRAMPercentage=75"]}, None),
        (NODE, "Error", {}, None),
        (JVM, "OOMKilled", {"args": ["-Xmx64m"]}, None),
        ("MemoryError", "Error", {"args": ["-Xmx64m"]}, None),
    ],
)
def test_a_heap_with_a_size_of_its_own_is_told_from_one_that_follows_the_limit(error, reason, settings, flag):
    config = {"jvm": {"options": "# -Xmx1g\n-XX:MaxHeapSize=64m"}} if "reads" in settings else None
    live = revision(pod(memory="1Gi", **settings), config)
    assert fixed_heap(bench(None, live, error=error, run={"reason": reason})) == flag


REFUSED = 'psql: error: connection to server at "warehouse" (10.0.0.7), port 5433 failed: Connection refused'
UNKNOWN_HOST = "dial tcp: lookup ware-huose.data.svc on 10.96.0.10:53: server misbehaving"
BUSY = "503 Server Error for url: https://api.example.com:8443/v3/prices?limit=300"


@pytest.mark.parametrize(
    ("error", "name", "good", "live", "guilty"),
    [
        (REFUSED, "PGPORT", "5432", "5433", True),
        (REFUSED, "DSN", "postgres://etl:pw@warehouse:5432/dw", "postgres://etl:pw@warehouse:5433/dw", True),
        (REFUSED, "DSN", "host=warehouse", "host=warehouse port=5433", True),
        (REFUSED, "settings.json", '{"port": 5432}', '{"port": 5433}', True),
        (REFUSED, "run.sh", "psql -p 5432", "psql -p 5433", True),
        (UNKNOWN_HOST, "DB_HOST", "ware-house", "ware-huose", True),
        (UNKNOWN_HOST, "SOURCE", "http://ware-house/rows", "http://ware-huose/rows", True),
        (UNKNOWN_HOST, "run.sh", "psql -h ware-house", "psql -h ware-huose", True),
        (REFUSED, "BATCH", "100", "5433", False),
        (REFUSED, "CACHE_PORT", "6379", "6380", False),
        (REFUSED, "DSN", "postgres://warehouse:5433/one", "postgres://warehouse:5433/two", False),
        (REFUSED, "SCHEMA", "staging", "warehouse", False),
        ("Read timed out after 30 seconds", "START_AT", "02:00", "02:30", False),
        ("[Errno 111] Connection refused", "BASE", "etl:110", "etl:111", False),
        ("Connect call failed ('10.0.0.7', 5433)", "PGPORT", "5432", "5433", True),
        (BUSY, "LIMIT", "200", "300", False),
        (BUSY, "URL", "https://api.example.com:8443/v2/prices", "https://api.example.com:8443/v3/prices", False),
        (BUSY, "MIRROR_URL", "http://one", "https://two", False),
    ],
)
def test_a_passing_fault_is_laid_only_to_an_edit_that_brought_its_address(error, name, good, live, guilty):
    as_variable = [revision(pod(env={name: value, "OWNER": value[::-1]})) for value in (good, live)]
    as_key = [revision(pod(reads="settings"), {"settings": {name: value}}) for value in (good, live)]
    for revisions in (as_variable, as_key):
        case = bench(*revisions, error=error, failure_class="Transient")
        found = rolled_back(case, partial(brought_the_address, case.case)).candidates
        assert [name in each.summary for each in found] == ([True] if guilty else [])


def test_with_no_limit_a_person_decides():
    offer = resizes(out_of_memory(None, pod()))
    assert (offer.candidates, offer.reason) == ([], "NoLimit")


def test_a_lowered_limit_is_rolled_back_where_resizing_is_denied():
    case = out_of_memory("128Mi", "16Mi", rules={"actions": {"Resize": "Deny"}})
    assert [each.action for each in resizes(case).candidates] == ["Rollback"]
    assert resources(case) == [{"limits": {"memory": "128Mi"}}]


def test_the_profile_container_is_not_resized():
    offer = resizes(out_of_memory("64Mi", "64Mi", rules={"profile": {"container": "main"}}))
    assert (offer.candidates, offer.reason) == ([], "ProfileContainer")


@pytest.mark.parametrize(
    ("good", "job", "own", "path", "steps"),
    [
        (60, 60, None, "jobTemplate.spec.activeDeadlineSeconds", [120, 240]),
        (600, 5, None, "jobTemplate.spec.activeDeadlineSeconds", [600, 1200, 2400]),
        (None, None, 30, "template.spec.activeDeadlineSeconds", [60, 120]),
        (100, 100, 30, "template.spec.activeDeadlineSeconds", [60, 120, 120]),
    ],
)
def test_the_deadline_that_was_hit_grows(good, job, own, path, steps):
    spec = pod(spec={"activeDeadlineSeconds": own} if own else None)
    case = bench(revision(spec, deadline=good), revision(spec, deadline=job), run={"reason": "DeadlineExceeded"})
    edits = [edit for each in resizes(case).candidates for edit in each.edits]
    assert [edit.after for edit in edits] == steps
    assert ".".join(edits[0].path).endswith(path)


def test_two_equal_deadlines_grow_together():
    live = revision(pod(spec={"activeDeadlineSeconds": 60}), deadline=60)
    first = resizes(bench(live, live, run={"reason": "DeadlineExceeded"})).candidates[0]
    assert [edit.after for edit in first.edits] == [120, 120]


async def offered(live=None, **options):
    return await remedies(world(), bench(None, revision(live or pod()), **options).case)


@pytest.mark.parametrize(
    ("options", "candidates", "reason", "ask_model"),
    [
        ({"failure_class": "Transient"}, [RERUN], "StillFailing", False),
        ({"failure_class": "Transient", "run": {"work_done": True}}, [], "WorkDone", False),
        ({"failure_class": "Transient", "kind": "Deployment", "type": "Unavailable"}, [], "StillFailing", False),
        ({"failure_class": "Transient", "type": "RunStuck"}, [], "StillFailing", False),
        ({"failure_class": "Platform"}, [], "PlatformFault", False),
        ({"failure_class": "Platform", "run": {"disrupted": True}}, [RERUN], "Disrupted", False),
        ({"failure_class": "Credential"}, [], "CredentialNeeded", False),
        ({"failure_class": "Configuration"}, [], "NoGoodRevision", False),
        ({"failure_class": "Code"}, [], "NoGoodRevision", True),
        ({"failure_class": "Code", "run": {"work_done": True}}, [], "WorkDone", False),
        ({"failure_class": None}, [], "NoGoodRevision", True),
        ({"type": "Stale"}, [RERUN], "NotScheduled", False),
        ({"type": "Stale", "failure_class": "Platform"}, [], "PlatformFault", False),
        ({"type": "SchemaDrift"}, [], "DataChanged", True),
    ],
)
async def test_the_table(options, candidates, reason, ask_model):
    offer = await offered(**options)
    assert (offer.candidates, offer.reason, offer.ask_model) == (candidates, reason, ask_model)
    assert offer.advice


def uses(*names, key="token"):
    refs = [{"name": name, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}} for name in names]
    return {"containers": [{"name": "main", "env": refs}], "imagePullSecrets": [{"name": "registry"}]}


@pytest.mark.parametrize(
    ("live", "options", "words"),
    [
        (uses("api"), {}, "Secret data/api."),
        (uses("api", "warehouse"), {"error": "warehouse: login failed"}, "Secret data/warehouse."),
        (uses("api", "warehouse"), {}, "Secrets api, warehouse."),
        (uses("api"), {"run": {"reason": "ErrImagePull"}}, "Secret data/registry."),
        (uses("gone"), {}, "Secret gone does not exist"),
        (uses("api", key="other"), {}, "Secret api has no key other"),
        (uses("api", key="blank"), {}, "key blank of Secret api is empty"),
        (pod(), {}, "service account default"),
    ],
)
async def test_the_secret_is_named(live, options, words):
    secrets = dict.fromkeys(("api", "warehouse", "registry"), Secret("1", "Opaque", {"token": "eA==", "blank": ""}))
    assert words in (await offered(live, failure_class="Credential", secrets=secrets, **options)).advice


@pytest.mark.parametrize(
    "placement",
    [{"nodeSelector": {"pool": "bacth"}}, {"affinity": {"nodeAffinity": {"x": "y"}}}, {"tolerations": [{"key": "a"}]}],
)
def test_a_pod_that_no_node_takes_has_only_its_placement_rolled_back(placement):
    case = bench(revision(pod()), revision(pod(env={"A": "1"}, spec=placement)), failure_class="Platform")
    (only,) = rolled_back(case, is_placement).candidates
    assert {field: value for field, value in applied(case, only)[0].items() if value} == pod(env={"A": "1"})
    assert not rolled_back(bench(revision(pod()), revision(pod(env={"A": "1"}))), is_placement).candidates


async def test_a_platform_fault_gets_the_doctors_advice():
    case = bench(None, revision(pod()), failure_class="Platform").case
    case.status.doctor = [Finding(check="quota", result="error", detail="No room", remedy="Raise it.")]
    assert (await remedies(world(), case)).advice == "No room. Raise it."


def test_a_lowered_limit_is_not_put_back_past_what_the_namespace_allows():
    full = {"metadata": {"name": "most"}, "spec": {"hard": {"limits.memory": "1Gi"}}}
    full["status"] = {"used": {"limits.memory": "1Gi"}}
    offer = resizes(replace(out_of_memory("128Mi", "16Mi"), allowance=Allowance(quotas=[full])))
    assert not offer.candidates
    assert "has no room to raise the memory of container main (ResourceQuota most)" in offer.advice
