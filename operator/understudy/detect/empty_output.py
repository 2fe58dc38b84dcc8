"""Whether a run that loaded no rows, or emptied a column, has lost data. It needs no setting, so it must be sure."""

from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from understudy.evidence.profile import Profile
from understudy.workloads.ledger import EmptyRuns, Ledger, Volume

_STEADY_RUNS = 3
_RUNS_COMPARED = 8
_STEADY_WITHIN = 1.5  # times the median
_FEW_RECORDS = 10  # a count that varies below this reaches 0 by chance
_OFTEN_WITHIN = 60  # runs
_NOTICEABLE_GAP = timedelta(minutes=10)
_TWO_WEEKS = timedelta(days=15)
_BY_CHANCE = 0.001
_COLUMNS_KEPT = 50
_MOSTLY = 0.5
_FADING_RUNS = 3
_NEVER_EMPTY_RUNS = 5


def usual_records(volume: Volume, ledger: Ledger) -> float | None:
    """What a run like this one loads, if that is steady, so that loading nothing is a loss."""
    history = _history(ledger, volume)
    loaded = [each for each in ledger.volumes if each.records]
    is_often_empty = _is_often_empty(volume, history)
    if loaded and (history.streak_since or (_has_stopped(volume, ledger) and not is_often_empty)):
        return median(each.records for each in loaded[-_RUNS_COMPARED:])
    if is_early(volume, ledger) or _may_be_quiet(volume.time, history) or is_often_empty:
        return None
    if history.unremarked and (volume.time - history.unremarked).total_seconds() <= _RUNS_COMPARED * volume.gap_seconds:
        return None
    alike = [each for each in loaded if not _is_weekend(each.time) or each.time.weekday() == volume.time.weekday()]
    counts = [each.records for each in (alike if len(alike) >= _STEADY_RUNS else loaded)[-_RUNS_COMPARED:]]
    if len(counts) < _STEADY_RUNS:
        return None
    usual = median(counts)
    outliers = sum(not usual / _STEADY_WITHIN <= count <= usual * _STEADY_WITHIN for count in counts)
    return usual if outliers <= len(counts) // 4 and (usual >= _FEW_RECORDS or len(set(counts)) == 1) else None


def is_early(volume: Volume, ledger: Ledger) -> bool:
    """It follows another run so closely that an incremental load may find nothing new."""
    times = [each.time for each in ledger.volumes[-_RUNS_COMPARED:]]
    if len(times) < 2:
        return False
    usual = timedelta(seconds=median((later - earlier).total_seconds() for earlier, later in pairwise(times)))
    return usual >= _NOTICEABLE_GAP and volume.time - times[-1] < usual / 2


def remember_volume(volume: Volume, ledger: Ledger) -> None:
    """Before the volume joins the ledger's."""
    is_loss = not volume.records and usual_records(volume, ledger) is not None
    history = ledger.empty_runs = _history(ledger, volume)
    if volume.records:
        history.lately, history.streak_since = [*history.lately, *filter(None, [history.streak_since])][-2:], None
        return
    if _is_weekend(volume.time) and all(day.date() != volume.time.date() for day in history.weekends):
        history.weekends = [*(day for day in history.weekends if volume.time - day < _TWO_WEEKS), volume.time]
    if is_loss:
        history.streak_since = history.streak_since or volume.time
    elif not is_early(volume, ledger) and not _is_quiet_weekend(volume, ledger):
        history.lately = [*history.lately, volume.time][-2:]
        history.unremarked = volume.time if any(each.records for each in ledger.volumes) else None


def emptied_columns(baseline: Profile | None, profile: Profile | None, ledger: Ledger) -> list[str]:
    """Those that were mostly filled, and are now all null in more rows than chance explains."""
    if not (baseline and baseline.columns and profile and profile.records != 0 and baseline.records != 0):
        return []
    unseen = 1 / ((baseline.records or 10**6) + 2)  # a rate of 0 in few rows is only a low one
    return [
        name
        for name in all_null(profile)
        if name not in ledger.optional_columns and name in baseline.columns
        if (rate := _MOSTLY if name in ledger.fading_columns else baseline.columns[name].null_rate) is not None
        if rate <= _MOSTLY
        if max(rate, unseen) ** (profile.records or 100) < _BY_CHANCE
    ]


def mostly_null(profile: Profile | None) -> list[str]:
    columns = (profile.columns if profile else None) or {}
    return [name for name, column in columns.items() if (column.null_rate or 0) > _MOSTLY]


def all_null(profile: Profile | None) -> list[str]:
    return [name for name, column in (profile.columns or {}).items() if column.null_rate == 1] if profile else []


def remember_columns(baseline: Profile | None, profile: Profile | None, ledger: Ledger) -> None:
    """A column that was empty from the start is one that may be."""
    ledger.emptied_columns = emptied_columns(baseline, profile, ledger)[:_COLUMNS_KEPT]
    if not profile or profile.records == 0:
        return
    if not (baseline and baseline.columns):
        _allow(all_null(profile), ledger)
        ledger.fading_columns = {}
        return
    # A change upstream rarely falls between two batches, so a column may take a few runs to empty.
    newly = {*(baseline.columns.keys() - mostly_null(baseline)), *ledger.emptied_columns}
    watched = {name: left - 1 for name, left in ledger.fading_columns.items() if left > 1}
    watched |= dict.fromkeys(newly, _FADING_RUNS)
    fading = [name for name in mostly_null(profile) if name in watched]
    ledger.fading_columns = {name: watched[name] for name in fading[:_COLUMNS_KEPT]}


def accept(ledger: Ledger) -> None:
    """A person has said that the output is as it should be, so it is the new normal."""
    _allow(ledger.emptied_columns, ledger)
    if ledger.empty_runs and ledger.empty_runs.streak_since:
        ledger.volumes, ledger.empty_runs.streak_since = ledger.volumes[-1:], None
        ledger.empty_runs.lately = [*ledger.empty_runs.lately, ledger.volumes[0].time][-2:]


def _allow(columns: list[str], ledger: Ledger) -> None:
    ledger.optional_columns = list(dict.fromkeys([*ledger.optional_columns, *columns]))[-_COLUMNS_KEPT:]


def _history(ledger: Ledger, volume: Volume) -> EmptyRuns:
    """The first release kept only the volumes."""
    empty = [each.time for each in ledger.volumes if not each.records]
    return ledger.empty_runs or EmptyRuns(
        counted_since=[*ledger.volumes, volume][0].time,
        lately=[time for time in empty if not _is_weekend(time)][-2:],
        weekends=[time for time in empty if _is_weekend(time)][-6:],
    )


def _is_weekend(time: datetime) -> bool:
    """Until Monday noon, since a run loads what came before it."""
    return time.weekday() >= 5 or (time.weekday() == 0 and time.hour < 12)


def _may_be_quiet(time: datetime, history: EmptyRuns) -> bool:
    """On a weekend: this day was quiet in one of the last two, or has not been seen yet."""
    days_since = [(time.date() - day.date()).days for day in history.weekends]
    is_new = 0 < (time.date() - history.counted_since.date()).days < 7
    return _is_weekend(time) and (is_new or 7 in days_since or 14 in days_since)


def _is_quiet_weekend(volume: Volume, ledger: Ledger) -> bool:
    """As opposed to a job that is empty on any day: a week ago, it had rows on this one."""
    ages = [(volume.time.date() - each.time.date()).days for each in ledger.volumes if each.records]
    return _is_weekend(volume.time) and any(ages) and 7 not in ages


def _has_stopped(volume: Volume, ledger: Ledger) -> bool:
    """However much its count varies: it was never near nothing on a working day, and now is empty twice running."""
    counts = [each.records for each in ledger.volumes if each.records or not _is_weekend(each.time)]
    if len(counts) <= _NEVER_EMPTY_RUNS or counts[-1] or _is_weekend(volume.time) or is_early(volume, ledger):
        return False
    return min(counts[:-1]) >= _FEW_RECORDS


def _is_often_empty(volume: Volume, history: EmptyRuns) -> bool:
    span = _OFTEN_WITHIN * volume.gap_seconds
    return len(history.lately) == 2 and (volume.time - history.lately[0]).total_seconds() <= span
