"""What a successful run's profile opens, and what it ends."""

import pytest

from tests.unit.detection.scene import DAY, at, cronjob, succeeded
from understudy.api.policy import Rules
from understudy.detect import data
from understudy.detect.detectors import DETECTORS
from understudy.evidence.profile import Profile
from understudy.evidence.reading import Reading
from understudy.workloads.ledger import GoodRun, Ledger

RULES = Rules.model_validate({"detect": {"volumeChangePercent": 60}})
PROFILES = {name: Profile.model_validate({"columns": {name: {}}}) for name in "ABC"} | {"0": Profile(records=0)}


def anomalies(records_by_day, schedule="@daily", rules=RULES):
    """The days after whose run a VolumeAnomaly is open."""
    workload, ledger, is_open, days = cronjob(schedule), Ledger(), False, []
    for day, records in records_by_day.items() if isinstance(records_by_day, dict) else enumerate(records_by_day):
        run, profile = succeeded(day * DAY, day * DAY + 9), Profile(records=records)
        volume = data.measure(workload, ledger, run, Reading(profile))
        delivery = data.Delivery(run, Reading(profile), volume, None, None, ["VolumeAnomaly"] * is_open)
        found = DETECTORS["VolumeAnomaly"].of_output(delivery, rules, ledger)
        is_open = bool(found.signal) or (is_open and not found.health)
        is_empty = data.proves_nothing(delivery, ledger)
        data.remember(ledger, delivery, None)
        if is_open:
            days.append(day)
        elif not is_empty:
            ledger.last_good = GoodRun(started_at=at(day * DAY), finished_at=run.ended_at)
    assert len(ledger.volumes) <= 48
    return days


@pytest.mark.parametrize(("records", "days"), [(0, [3]), (400, [3]), (401, []), (1599, []), (1600, [3])])
def test_a_volume_is_unusual_from_the_limit_on(records, days):
    assert anomalies([1000, 990, 1010, records, 1000]) == days


def test_two_earlier_runs_are_too_few_and_a_usual_volume_of_nothing_has_no_percentage():
    assert anomalies([1000, 1000, 5]) == anomalies([0, 0, 0, 5]) == []


def test_a_run_after_a_longer_gap_has_more_to_load():
    assert anomalies({0: 1000, 1: 1000, 2: 1000, 5: 3000, 6: 1000}) == []
    weekdays = {day: 3000 if day % 7 == 0 else 1000 for day in range(1, 60) if day % 7 < 5}
    assert anomalies(weekdays, "0 0 * * 1-5") == []


def test_quiet_weekends_are_learned_within_three_weeks():
    assert max(anomalies([100 if day % 7 > 4 else 1000 for day in range(70)])) < 21


def test_an_empty_load_does_not_become_usual_while_its_incident_is_open():
    assert anomalies([1000] * 3 + [0] * 60 + [1000]) == list(range(3, 63))


@pytest.mark.parametrize(
    ("runs", "open_after"),
    [("AAB", "..x"), ("ABBCAA", ".xxx.."), ("Ab", ".."), ("AbBBA", "..xx."), ("ABaA", ".x.."), ("A0B0A", "..xx.")],
)
def test_drift(runs, open_after):
    """Each letter is a set of columns, small if the run was by hand. A run with no records has none."""
    ledger, is_open, story = Ledger(), False, ""
    for letter in runs:
        run, name = succeeded(0, 9, by_cron=not letter.islower()), letter.upper()
        earlier = PROFILES.get(ledger.last_profile), PROFILES.get(ledger.before_drift)
        delivery = data.Delivery(run, Reading(PROFILES[name]), None, *earlier, ["SchemaDrift"] * is_open)
        found = DETECTORS["SchemaDrift"].of_output(delivery, RULES, ledger)
        data.remember(ledger, delivery, name)
        is_open = bool(found.signal) or (is_open and not found.health)
        story += "x" if is_open else "."
    assert story == open_after
