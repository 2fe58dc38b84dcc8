"""The parts of kube/ and api/ that need no API server."""

import asyncio
import re
import weakref
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.api import names
from understudy.api.durations import format_duration, parse_duration
from understudy.api.incident import IncidentStatus
from understudy.api.quantities import parse_quantity
from understudy.kube import right_of_way, store
from understudy.kube.cache import Cache
from understudy.kube.errors import ApiError
from understudy.kube.queue import Queue
from understudy.kube.resources import Key
from understudy.kube.waiting import patiently
from understudy.policy.selection import read_namespace

NOW = datetime(2026, 1, 1, tzinfo=UTC)
A, B, C = (Key("CronJob", "data", name) for name in "abc")


def thing(version, uid="1", **labels):
    return {"metadata": {"name": "thing", "uid": uid, "resourceVersion": str(version), "labels": labels}}


def test_a_late_answer_neither_rewinds_nor_revives_a_record():
    cache = Cache(read_namespace, lambda record: record.labels.values())
    cache.observe(thing(10, colour="red"))
    cache.observe(thing(9, colour="blue"))
    assert (len(cache.find("red")), cache.find("blue")) == (1, [])

    cache.apply("DELETED", thing(12, colour="red"))
    cache.observe(thing(11))
    assert (list(cache), cache.find("red")) == ([], [])


def test_an_object_recreated_unseen_is_a_deletion_and_an_addition():
    cache, seen = Cache(read_namespace), []
    cache.observe(thing(1))
    cache.listeners.append(lambda old, new: seen.append((old and old.uid, new and new.uid)))
    cache.observe(thing(5, uid="2"))
    assert seen == [("1", None), (None, "2")]


def test_a_sweep_spares_what_was_written_after_the_list():
    cache = Cache(read_namespace)
    cache.observe(thing(10))
    cache.sweep(None, set(), 9)
    assert len(list(cache)) == 1
    cache.sweep(None, set(), 10)
    assert not list(cache)


async def work_off(queue, reconcile, done):
    worker = asyncio.create_task(queue.run(reconcile, workers=1))
    await asyncio.wait_for(done.wait(), 30)
    worker.cancel()


async def test_the_queue_merges_repeats_puts_the_urgent_first_and_retries_a_failure():
    queue, order, done = Queue(), [], asyncio.Event()

    async def reconcile(key):
        order.append(key)
        if order == [C, A]:
            raise RuntimeError
        if len(order) == 4:
            done.set()

    for key in (A, B, A):
        queue.add(key)
    queue.add(C, urgent=True)
    await work_off(queue, reconcile, done)
    assert order == [C, A, B, A]


async def test_a_key_added_while_it_runs_is_run_again():
    queue, runs, done = Queue(), [], asyncio.Event()

    async def reconcile(key):
        runs.append(key)
        done.set() if len(runs) == 2 else queue.add(key)

    queue.add(A)
    await work_off(queue, reconcile, done)
    assert runs == [A, A]


@pytest.mark.parametrize("text", ["small", "<&>" * 340_000])
def test_a_record_comes_back_whole_and_a_changed_one_is_refused(text):
    content = {"text": text, "none": None, "ratio": 1.0}
    metadata = {"name": store.record_name("owner", "config", store.content_digest(content))}
    assert store.unpack({"metadata": metadata, "data": store.pack(content)}) == content
    with pytest.raises(store.Unstorable, match="digest"):
        store.unpack({"metadata": metadata, "data": store.pack(content | {"ratio": 2})})


def test_a_long_story_keeps_its_first_and_last_steps_within_the_schema():
    status = IncidentStatus()
    for number in range(200):
        status.record(NOW, f"Step{number}", "x" * 5000)
    steps = status.to_json()["steps"]
    assert [step["step"] for step in (*steps[:2], *steps[-2:])] == ["Step0", "Step1", "Step198", "Step199"]
    assert (len(steps), len(steps[0]["detail"]), status.step_count) == (50, 1024, 200)


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1, max_size=253), st.integers(1, 10**6))
def test_an_incidents_name_is_a_valid_name_and_label(workload, episode):
    name = names.incident_name(workload, "uid", "RunFailed", episode)
    assert re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name)
    assert name != names.incident_name(workload, "other", "RunFailed", episode)


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("7d", 604800)])
def test_durations(text, seconds):
    assert parse_duration(text) == parse_duration(format_duration(parse_duration(text))) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["5", "", "5 minutes", "-1h", "1w"])
def test_what_is_no_duration_says_what_is(text):
    with pytest.raises(ValueError, match="such as 90s"):
        parse_duration(text)


@pytest.mark.parametrize(("text", "value"), [("1Gi", 2**30), ("500M", 5e8), ("100m", 0.1), ("1e3", 1000), (7, 7)])
def test_quantities(text, value):
    assert parse_quantity(text) == pytest.approx(value)


async def test_an_urgent_keys_next_look_goes_first_too():
    queue, order, done = Queue(), [], asyncio.Event()

    async def reconcile(key):
        order.append(key)
        if order == [A]:
            return NOW  # long past, so the wake-up comes while B is at work
        if key == B:
            await asyncio.sleep(0.1)
        if len(order) == 4:
            done.set()
        return None

    queue.add(B)
    queue.add(C)
    queue.add(A, urgent=True)
    await work_off(queue, reconcile, done)
    assert order == [A, B, A, C]


async def test_other_requests_wait_for_the_right_of_way_and_its_holder_does_not(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_WAIT", 30)
    way, order = right_of_way.RightOfWay(), []

    async def request(who):
        await way.give()
        order.append(who)

    other = asyncio.create_task(request("other"))
    with way.taken():
        await asyncio.gather(request("holder"), request("holder"))
        assert order == ["holder", "holder"]
    await other
    assert order == ["holder", "holder", "other"]


async def test_a_holder_that_hangs_stops_no_request():
    way = right_of_way.RightOfWay()
    other = asyncio.create_task(way.give())
    with way.taken():
        done, _ = await asyncio.wait([other], timeout=30)
    assert done == {other}


async def test_what_failed_connections_leave_behind_is_collected_while_the_api_server_is_away():
    class Handshake:
        def __init__(self):
            self.cycle = self

    left = []

    async def call():
        if left:
            return left[0]()
        left.append(weakref.ref(Handshake()))
        raise ApiError(0, "Unreachable", "no answer")

    assert await patiently(call) is None
