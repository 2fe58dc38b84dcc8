"""The judgement of a run: plain code, from the checks to one verdict and one line."""

from dataclasses import dataclass

from understudy.api.base import shorten
from understudy.api.evidence import Check, Columns, Comparison, Counts, Rates
from understudy.api.policy import Rules
from understudy.api.terms import Verdict
from understudy.evidence import checks, column_types
from understudy.evidence.checks import Checked
from understudy.evidence.findings import column_changes, described
from understudy.evidence.profile import Profile
from understudy.evidence.reading import Reading
from understudy.evidence.wording import counted

_NAMES_IN_STATUS = 50


@dataclass(frozen=True)
class Observed:
    failure: str | None
    """Why the run failed, if it did."""
    reading: Reading
    has_good_run: bool
    baseline: Profile | None
    runs_missed: int
    """Scheduled runs whose data this one may bring besides its own: 0 when it only replaces the run that failed."""
    ignores_count: bool = False


def compare(observed: Observed, rules: Rules) -> Comparison:
    if observed.failure is not None:
        return _judged([Check(name=Checked.COMPLETION, result="Fail", detail=f"the run failed: {observed.failure}")])
    completed = Check(name=Checked.COMPLETION, result="Pass", detail="the run completed")
    if observed.reading.problem is not None:
        return _judged([completed, Check(name=Checked.PROFILE, result="Fail", detail=observed.reading.problem)])

    before, after, verify = observed.baseline or Profile(), observed.reading.profile or Profile(), rules.verify
    columns = column_changes(before, after, column_types.retyped)
    contract, usual = rules.detect.contract, None if observed.ignores_count else before.records
    if contract and observed.ignores_count:
        contract = contract.model_copy(update={"min_records": None, "max_records": None})
    lost = list(checks.still_reports(before, after))
    if lost and observed.reading.incomplete:
        detail = "its log was lost or cut, so only its completion is certain"
        lost, contract = [Check(name=Checked.LOG, result="NeedsHuman", detail=detail)], None
    found = [
        *lost,
        *checks.records(usual, after.records, verify.max_record_delta_percent, observed.runs_missed),
        *checks.null_rates(before, after, verify.max_null_rate_increase),
        *checks.quality(before.quality_pass_rate, after.quality_pass_rate, verify.min_quality_pass_rate),
        *checks.contract(after, contract),
        *checks.columns(columns, verify),
        *checks.coverage(before, after),
    ]
    if all(check.result == "Skipped" for check in found):
        why = "the run reports no profile" if after.is_empty else "there are no earlier figures to compare with"
        found.insert(0, Check(name=Checked.PROFILE, result="Skipped", detail=f"only completion was checked: {why}"))
    if not observed.has_good_run:
        found.append(Check(name=Checked.BASELINE, result="NeedsHuman", detail="there is no good run to compare with"))

    comparison = _judged([completed, *found], columns)
    if before.records is not None or after.records is not None:
        comparison.records = Counts(before=before.records, after=after.records)
    if before.quality_pass_rate is not None or after.quality_pass_rate is not None:
        comparison.quality = Rates(before=before.quality_pass_rate, after=after.quality_pass_rate)
    comparison.null_rates = checks.largest_null_moves(before, after)
    comparison.quantiles = checks.largest_quantile_shifts(before, after, rules.share_values)
    return comparison


def failed_checks(comparison: Comparison) -> set[str]:
    return {check.name for check in comparison.checks if check.result == "Fail"}


def excused(comparison: Comparison, why: str) -> Comparison:
    """Its figures are off, but the fix is not shown to be the cause. A person decides."""
    found = [
        check.model_copy(update={"result": "NeedsHuman"}) if check.result == "Fail" else check
        for check in comparison.checks
    ]
    return _judged_again(comparison, [*found, Check(name=Checked.REFERENCE, result="NeedsHuman", detail=why)])


def unproved(comparison: Comparison, why: str) -> Comparison:
    return _judged_again(
        comparison, [Check(name=Checked.CONTROL, result="Inconclusive", detail=why), *comparison.checks]
    )


def _judged_again(comparison: Comparison, found: list[Check]) -> Comparison:
    judged = _judged(found, comparison.columns)
    return comparison.model_copy(update={"verdict": judged.verdict, "summary": judged.summary, "checks": found})


def inconclusive(why: str) -> Comparison:
    return _judged([Check(name=Checked.CONTROL, result="Inconclusive", detail=why)])


def not_rehearsed(why: str) -> Comparison:
    return _judged([Check(name=Checked.REHEARSAL, result="NeedsHuman", detail=why)])


def _judged(found: list[Check], columns: Columns | None = None) -> Comparison:
    if columns and not (columns.before or columns.after):
        columns = None
    # Verdict lists its members from the worst to the best.
    verdict = next(verdict for verdict in Verdict if any(check.result == verdict for check in found))
    reasons = [] if verdict is Verdict.PASS else [check.detail for check in found if check.result == verdict.value]
    if verdict is not Verdict.FAIL:
        reasons += _figures(found, columns)
    summary = " ".join("; ".join(reasons or [found[-1].detail]).split())
    return Comparison(verdict=verdict, summary=shorten(summary, 1024), checks=found, columns=columns)


def _figures(found: list[Check], columns: Columns | None) -> list[str]:
    """What went well, for the summary."""
    telling = (Checked.PROFILE, Checked.RECORDS, Checked.QUALITY, Checked.CONTRACT)
    figures = [check.detail for check in found if check.name in telling and check.result != "NeedsHuman"]
    if columns and columns.before and columns.after:
        kinds = {"added": len(columns.added), "removed": len(columns.removed), "retyped": len(columns.retyped)}
        changes = ", ".join(f"{count:,} {verb}" for verb, count in kinds.items() if count)
        if changes or columns.before != columns.after:
            figures.append(f"columns {columns.before:,} → {columns.after:,}" + (f" ({changes})" if changes else ""))
        else:
            figures.append(f"the same {counted(columns.after, 'column')}")
    return figures


def beyond_approval(real: Comparison, approved: Comparison | None) -> str | None:
    """Why the real run fails, given the evidence that a person accepted; None if it passes."""
    if real.verdict not in (Verdict.PASS, Verdict.NEEDS_HUMAN):
        return real.summary or "the run was not judged"
    # These say what could not be compared, which is no fault of the run.
    gaps = (Checked.BASELINE, Checked.COVERAGE, Checked.LOG)
    unseen = [
        check.detail
        for check in real.checks
        if check.result == "NeedsHuman" and check.name not in gaps and not _was_seen(check, real, approved)
    ]
    return f"nobody approved this: {'; '.join(unseen)}" if unseen else None


def _was_seen(finding: Check, real: Comparison, approved: Comparison | None) -> bool:
    if approved is None:
        return False
    if finding in approved.checks:
        return True
    # Part of what was accepted is accepted too, if the names are all there to tell.
    names = _named(finding, real)
    return 0 < len(names) < _NAMES_IN_STATUS and names <= _named(finding, approved) and not _was_cut(real)


def _named(finding: Check, comparison: Comparison) -> set[str]:
    columns = comparison.columns or Columns()
    return set(columns.removed if finding.name == Checked.REMOVED else described(columns.retyped))


def _was_cut(comparison: Comparison) -> bool:
    return any(check.name == Checked.COVERAGE for check in comparison.checks)
