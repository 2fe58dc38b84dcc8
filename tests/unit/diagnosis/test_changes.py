"""Scoring changes, and remembering those that a run survived."""

import asyncio
import math
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from tests.unit.diagnosis.stage import GOOD_RUN, NOW, PASSWORD, bench, manifest, pod, revision, world
from understudy.api import names
from understudy.diagnose.changes import survived_changes, what_changed
from understudy.diagnose.mentions import ErrorWords, words_of
from understudy.diagnose.scoring import Failure, Suspect, score
from understudy.diagnose.suspects import own_suspect
from understudy.kube.shared_facts import SharedFacts
from understudy.workloads.ledger import Ledger, PastChange

FRESH = Suspect("1", "ConfigMap", "", NOW, frozenset({"region"}))


def scored(suspect=FRESH, hops=0, survived=False, error=""):
    return score(suspect, Failure(NOW, None, ErrorWords(words_of(error), frozenset())), "", hops, survived)


def test_the_terms_make_up_the_score():
    change = scored(hops=1, error="bad region")
    assert change.score == pytest.approx(math.prod(term.value for term in change.terms), abs=0.005)


def test_each_term_counts():
    plain = scored().score
    assert scored(error="bad region").score > plain
    assert scored(replace(FRESH, time=NOW - timedelta(days=7))).score < plain
    assert [scored(hops=hops).confidence for hops in (0, 1, 6)] == ["High", "Medium", "Low"]
    assert scored(survived=True, error="bad region").confidence == "Low"
    assert scored(replace(FRESH, kind="Policy")).confidence == "Low"


def test_a_summary_shows_plain_values_and_hides_secret_ones():
    good, live = (revision(pod(env={"PORT": n, "TOKEN": f"tok{n}", "DSN": n + PASSWORD})) for n in ("80", "81"))
    case = bench(good, live)
    assert [own_suspect(world(), case.case, each).summary for each in case.differences()] == [
        'container main: variable PORT changed from "80" to "81"',
        "container main: variable TOKEN changed",
        'container main: variable DSN changed from "80[redacted]" to "81[redacted]"',
    ]


def test_survived_changes_hold_names_and_no_values():
    old, new = (revision(pod(env={"A": word}, reads="c"), {"c": {"k": word}}) for word in ("quince", "damson"))
    before, after = (GOOD_RUN.model_copy(update={"secrets": {"login": v}, "commit": v}) for v in ("c1", "c2"))
    found = survived_changes(bench(old, new).case.workload, old, new, before, after)
    assert [(each.kind, each.summary) for each in found] == [
        ("Commit", "commit: another one was deployed"),
        ("Template", "container main: variable A changed"),
        ("ConfigMap", "ConfigMap c: key k changed"),
        ("Secret", "Secret login: has a new version"),
    ]
    assert survived_changes(bench(old, new).case.workload, old, old, before, before) == []


async def test_ancestors_within_six_hops_and_fourteen_days_and_only_names_from_elsewhere(monkeypatch):
    here = world()
    chain = [("data", "prices"), ("data", "clean"), *(("raw", f"step{hops}") for hops in range(2, 9))]
    for (namespace, name), (above, parent) in pairwise(chain):
        depends = {names.DEPENDS_ON: f"{above}/cronjob/{parent}"}
        here.workloads.caches["CronJob"].observe(manifest(pod(), name=name, namespace=namespace, annotations=depends))
    past = [
        PastChange(
            time=NOW - timedelta(days=days), kind="ConfigMap", summary=f"ConfigMap c: key {key} changed", commit="abc"
        )
        for days, key in ((0, "PAYROLL"), (15, "ANCIENT"))
    ]
    monkeypatch.setattr("understudy.diagnose.changes.read_ledger", lambda *_: Ledger(changes=past))
    case = bench(revision(pod()), revision(pod())).case

    changes = await what_changed(here, case)

    assert [(each.workload, each.summary, each.commit) for each in changes] == [
        ("data/cronjob/clean", "ConfigMap c: key PAYROLL changed", "abc"),
        *((f"raw/cronjob/step{hops}", "ConfigMap c changed", None) for hops in range(2, 7)),
    ]
    assert len({each.id for each in changes}) == len(changes)


async def test_a_sync_and_a_commit_are_changes():
    fields = [{"manager": "kustomize-controller", "time": "2026-03-02T11:30:00Z"}]
    labels = {"kustomize.toolkit.fluxcd.io/name": "etl", names.COMMIT: "4f2a9c1"}
    case = bench(revision(pod()), revision(pod())).case
    workload = case.workload.adapter.read(manifest(pod(), labels=labels, managedFields=fields))
    changes = {each.kind: each for each in await what_changed(world(), replace(case, workload=workload))}
    assert (changes["Sync"].summary, changes["Commit"].commit) == ("Flux data/etl: synced", "4f2a9c1")


async def test_a_renewed_or_deleted_secret_is_a_change():
    live = revision(pod(envFrom=[{"secretRef": {"name": name}} for name in ("login", "gone")]))
    case = bench(live, live, failure_class="Credential").case
    ledger = Ledger(last_good=GOOD_RUN.model_copy(update={"secrets": {"login": "0", "gone": "0"}}))
    changes = await what_changed(world(), replace(case, ledger=ledger))
    assert [(each.summary, each.confidence) for each in changes] == [
        ("Secret login: has a new version", "High"),
        ("Secret gone: was deleted", "High"),
    ]


async def test_a_question_is_asked_once_but_a_failure_is_not_remembered():
    facts, answers = SharedFacts(seconds=60), [OSError(), 1, 2]

    async def ask():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    with pytest.raises(OSError):
        await facts.get("nodes", ask)
    assert set(await asyncio.gather(*(facts.get("nodes", ask) for _ in range(2000)))) == {1}


def test_a_number_in_the_error_counts_for_less_than_a_word_and_for_more_than_nothing():
    error = "404 Not Found for url: http://api/v3/prices?limit=300"
    url, size, other = (
        scored(replace(FRESH, words=words_of(text)), error=error) for text in ("v1 v3", "200 300", "eu")
    )
    assert url.score > size.score > other.score
