"""Empty runs and emptied columns under a policy that sets nothing, on generated histories. Day 0 is a Monday."""

from random import Random

import pytest

from tests.unit.detection.test_data import anomalies
from understudy.api.policy import Rules
from understudy.detect.empty_output import emptied_columns
from understudy.evidence.profile import Profile
from understudy.workloads.ledger import Ledger

SEEDS = range(40)


def opened(history):
    return anomalies(history, rules=Rules())


def steady(random, days, quiet=()):
    """An incremental load that varies by a fifth, and finds nothing on its quiet weekdays."""
    usual = random.choice([40, 500, 2_000_000])
    return [0 if day % 7 in quiet else int(usual * random.uniform(0.8, 1.2)) for day in range(days)]


def test_three_steady_runs_are_enough_and_two_are_not():
    assert opened([500, 510, 490, 0, 505]) == [3]
    assert opened([500, 510, 0, 505]) == []
    assert opened({0: 500, 1: 0, 2: 510, 3: 490, 4: 0}) == []


def test_an_uneven_load_that_was_never_empty_opens_one_at_its_second_empty_run():
    uneven = [100, 400, 60, 250, 900, 120, 700, 30]
    assert opened([*uneven, 0, 300]) == []
    assert opened([*uneven, 0, 0, 0, 300]) == [9, 10]


def test_empty_runs_never_become_the_usual():
    assert opened([500] * 3 + [0] * 80 + [500]) == list(range(3, 83))


@pytest.mark.parametrize("quiet", [(), (5, 6), (6,), (6, 0)])
@pytest.mark.parametrize("first_day", range(7))
def test_quiet_weekends_open_nothing_whichever_day_the_history_begins(quiet, first_day):
    for seed in SEEDS[:8]:
        history = dict(enumerate(steady(Random(seed), 70, quiet)))
        assert opened({day: records for day, records in history.items() if day >= first_day}) == [], seed


@pytest.mark.parametrize("quiet", [(), (5, 6), (6, 0)])
def test_one_empty_working_day_is_found(quiet):
    for seed in SEEDS:
        random = Random(seed)
        history = steady(random, 70, quiet)
        lost = random.choice([day for day in range(8, 69) if day % 7 in (1, 2, 3)])
        history[lost] = 0
        assert opened(history) == [lost], seed


def test_a_job_that_is_often_empty_opens_none_once_that_has_shown():
    for seed in SEEDS:
        random = Random(seed)
        history = [records * (random.random() > 0.4) for records in steady(random, 120)]
        assert [day for day in opened(history) if day > 30] == [], seed


def test_a_count_that_varies_widely_opens_almost_none():
    def history(random):
        return [max(int(random.lognormvariate(3, 1.8)) - 2, 0) for _ in range(120)]

    assert sum(bool(opened(history(Random(seed)))) for seed in SEEDS) <= 2


@pytest.mark.parametrize(
    ("before", "after", "records", "is_emptied"),
    [(0, 1, 500, True), (0.3, 1, 500, True), (0.9, 1, 500, False), (0, 0.99, 500, False), (0.3, 1, 2, False)],
)
def test_a_column_is_emptied_if_it_was_mostly_filled_and_chance_does_not_explain_it(before, after, records, is_emptied):
    old, new = (
        Profile.model_validate({"records": records, "columns": {"a": {"nullRate": r}}}) for r in (before, after)
    )
    assert emptied_columns(old, new, Ledger()) == ["a"] * is_emptied
