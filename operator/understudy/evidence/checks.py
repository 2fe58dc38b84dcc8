"""Each check of a run's profile against the last good one. A check with nothing to look at yields nothing."""

from collections.abc import Iterator
from enum import StrEnum
from fractions import Fraction

from understudy.api.evidence import Check, Columns, NullRateMove, QuantileShift
from understudy.api.policy import Contract, Verify
from understudy.evidence.findings import contract_violations, described, exceeds
from understudy.evidence.profile import ColumnProfile, Profile
from understudy.evidence.wording import counted, listed, percent

QUALITY_SLACK = 0.01


class Checked(StrEnum):
    COMPLETION = "Completion"
    CONTROL = "Control"
    REHEARSAL = "Rehearsal"
    REFERENCE = "Reference"
    LOG = "Log"
    PROFILE = "Profile"
    BASELINE = "Baseline"
    RECORDS = "Records"
    NULL_RATES = "NullRates"
    QUALITY = "Quality"
    CONTRACT = "Contract"
    REMOVED = "ColumnsRemoved"
    RETYPED = "ColumnsRetyped"
    COVERAGE = "Coverage"


def _held(name: Checked, holds: bool, detail: str) -> Check:
    return Check(name=name, result="Pass" if holds else "Fail", detail=detail)


def _shared(before: Profile, after: Profile) -> list[tuple[str, ColumnProfile, ColumnProfile]]:
    old, new = before.columns or {}, after.columns or {}
    if 0 in (before.records, after.records):
        return []
    return [(name, old[name], new[name]) for name in sorted(old.keys() & new.keys())]


def still_reports(before: Profile, after: Profile) -> Iterator[Check]:
    """A fix must not get past a check by leaving its figure out."""
    lost = {
        "its record count": before.records is not None and after.records is None,
        "its columns": bool(before.columns) and not after.columns and after.records != 0,
        "its quality pass rate": before.quality_pass_rate is not None and after.quality_pass_rate is None,
    }
    missing = [what for what, is_lost in lost.items() if is_lost]
    for name, old, new in _shared(before, after):
        if old.null_rate is not None and new.null_rate is None:
            missing.append(f"the null rate of {name}")
        if old.known_type and new.type is None and new.null_rate != 1:
            missing.append(f"the type of {name}")
    if missing:
        what = "a profile" if after.is_empty else listed(missing)
        yield _held(Checked.PROFILE, False, f"the run stopped reporting {what}")


def records(before: int | None, after: int | None, limit_percent: float, runs_missed: int) -> Iterator[Check]:
    if before is None or after is None:
        return
    if before == 0 and after > 0:
        detail = f"records 0 → {after:,}: the last good run had none to compare with"
        yield Check(name=Checked.BASELINE, result="NeedsHuman", detail=detail)
        return
    slack = Fraction(str(limit_percent)) / 100
    fewest, most = before * (1 - slack), before * (1 + slack) * (1 + runs_missed)
    limit = f"limit {limit_percent:g}%"
    if runs_missed and after > before:
        limit = f"limit {int(most):,} after {counted(runs_missed, 'missed run')}"
    move = ("+" if after > before else "") + percent(round((after - before) / (before or 1), 4))
    yield _held(Checked.RECORDS, fewest <= after <= most, f"records {before:,} → {after:,} ({move}, {limit})")


def null_rates(before: Profile, after: Profile, limit: float) -> Iterator[Check]:
    rates = _null_rates(before, after)
    over = [
        f"{name} {percent(old)} → {percent(new)}"
        for name, old, new in sorted(rates, key=lambda rate: rate[1] - rate[2])
        if exceeds(new - old, limit)
    ]
    points = f"{limit * 100:g} points"
    if over:
        yield _held(Checked.NULL_RATES, False, f"nulls rose over {points}: {listed(over)}")
    elif rates:
        yield _held(Checked.NULL_RATES, True, f"no null rate rose over {points} in {counted(len(rates), 'column')}")


def _null_rates(before: Profile, after: Profile) -> list[tuple[str, float, float]]:
    return [
        (name, old.null_rate, new.null_rate)
        for name, old, new in _shared(before, after)
        if old.null_rate is not None and new.null_rate is not None
    ]


def quality(before: float | None, after: float | None, lowest: float | None) -> Iterator[Check]:
    if lowest is None and before is not None:
        lowest = max(before - QUALITY_SLACK, 0)
    if after is not None and lowest is not None:
        move = percent(after) if before is None else f"{percent(before)} → {percent(after)}"
        yield _held(Checked.QUALITY, not exceeds(lowest, after), f"quality {move} (minimum {percent(lowest)})")


def contract(profile: Profile, terms: Contract | None) -> Iterator[Check]:
    if terms is None:
        return
    if profile.is_empty:
        yield Check(name=Checked.CONTRACT, result="Skipped", detail="there is no profile to hold to the contract")
    elif broken := contract_violations(profile, terms):
        yield _held(Checked.CONTRACT, False, f"the contract is broken: {listed(broken)}")
    else:
        yield _held(Checked.CONTRACT, True, "the contract holds")


def columns(changes: Columns, verify: Verify) -> Iterator[Check]:
    if not changes.before or not changes.after:
        return
    # Cut profiles do not name every column, but their counts still show a loss.
    unnamed = changes.before + len(changes.added) - len(changes.removed) - changes.after
    removed = [*changes.removed, *([f"{unnamed:,} not named in the cut profile"] if unnamed > 0 else [])]
    yield _schema_check(Checked.REMOVED, "removed", removed, verify.allow_column_removal)
    yield _schema_check(Checked.RETYPED, "retyped", described(changes.retyped), verify.allow_type_change)


def _schema_check(name: Checked, verb: str, found: list[str], allowed: bool) -> Check:
    if not found:
        return _held(name, True, f"no column was {verb}")
    if allowed:
        return _held(name, True, f"columns {verb}, as the policy allows: {listed(found)}")
    return Check(name=name, result="NeedsHuman", detail=f"columns {verb}: {listed(found)}")


def coverage(before: Profile, after: Profile) -> Iterator[Check]:
    if unchecked := max(before.columns_cut, after.columns_cut):
        detail = f"a cut profile left {counted(unchecked, 'column')} unchecked; `understudy profile -o log` holds more"
        yield Check(name=Checked.COVERAGE, result="NeedsHuman", detail=detail)


def largest_null_moves(before: Profile, after: Profile) -> list[NullRateMove]:
    moves = sorted(_null_rates(before, after), key=lambda rate: -abs(rate[2] - rate[1]))
    return [NullRateMove(column=name, before=old, after=new) for name, old, new in moves[:5] if old != new]


def largest_quantile_shifts(before: Profile, after: Profile, share_values: bool) -> list[QuantileShift]:
    shifts = [
        QuantileShift(
            column=name,
            shift_percent=_shift_percent(old.quantiles, new.quantiles),
            before=old.quantiles if share_values else None,
            after=new.quantiles if share_values else None,
        )
        for name, old, new in _shared(before, after)
        if old.quantiles and new.quantiles and len(old.quantiles) == len(new.quantiles)
    ]
    return sorted((shift for shift in shifts if shift.shift_percent), key=lambda shift: -shift.shift_percent)[:5]


def _shift_percent(before: list[float], after: list[float]) -> float:
    # Scaled first, since the difference of two finite floats can overflow.
    scale = max(map(abs, before + after)) or 1
    old, new = [value / scale for value in before], [value / scale for value in after]
    move = max(abs(a - b) for a, b in zip(old, new, strict=True))
    spread = (max(old) - min(old)) or move or 1
    return round(min(move / spread * 100, 1e6), 1)
