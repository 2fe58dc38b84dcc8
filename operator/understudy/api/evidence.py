"""The evidence for a fix: how its run compares with the last good one."""

from typing import Annotated, Literal

from pydantic import Field

from understudy.api.base import Line, Model, Page, at_most, first
from understudy.api.terms import OperationType, Verdict

Names = Annotated[list[Line], first(50), at_most(50)]


class Check(Model):
    name: Line = Field(description="What was checked.")
    result: Literal["Pass", "Fail", "Inconclusive", "NeedsHuman", "Skipped"] = Field(description="How it came out.")
    detail: Line = Field(description="The figures, and the limit.")


class Counts(Model):
    before: int | None = Field(None, description="In the last good run.")
    after: int | None = Field(None, description="In this run.")


class Rates(Model):
    before: float | None = Field(None, description="In the last good run.")
    after: float | None = Field(None, description="In this run.")


class NullRateMove(Rates):
    column: Line = Field(description="The column.")


class QuantileShift(Model):
    column: Line = Field(description="The column.")
    shift_percent: float = Field(description="The largest move of a quantile, relative to the column's spread.")
    before: Annotated[list[float], first(21), at_most(21)] | None = Field(None, description="Only with shareValues.")
    after: Annotated[list[float], first(21), at_most(21)] | None = Field(None, description="Only with shareValues.")


class Retyped(Model):
    column: Line = Field(description="The column.")
    before: Line = Field(description="Its type in the last good run.")
    after: Line = Field(description="Its type in this run.")


class Columns(Counts):
    added: Names = Field([], description="New columns.")
    removed: Names = Field([], description="Columns that are gone.")
    retyped: Annotated[list[Retyped], first(50), at_most(50)] = Field([], description="Columns of another type.")


class Comparison(Model):
    """One run, judged."""

    verdict: Verdict | None = Field(None, description="Set once the judgement is complete.")
    summary: Line = Field("", description="The judgement in one line.")
    checks: Annotated[list[Check], first(20), at_most(20)] = Field([], description="Each check and its result.")
    records: Counts | None = Field(None, description="The record count.")
    quality: Rates | None = Field(None, description="The share of quality tests that passed.")
    columns: Columns | None = Field(None, description="How many columns, and which changed.")
    null_rates: Annotated[list[NullRateMove], first(5), at_most(5)] = Field(
        [], description="The five largest moves. Every column is checked."
    )
    quantiles: Annotated[list[QuantileShift], first(5), at_most(5)] = Field([], description="The five largest shifts.")


class Trial(Model):
    """One rehearsal."""

    action: OperationType | None = Field(None, description="The kind of fix, if it is a candidate.")
    summary: Line = Field(description="What was tried.")
    result: Literal["Waiting", "Running", "Passed", "Failed", "Skipped"] = Field("Waiting", description="How it went.")
    detail: Line | None = Field(None, description="Why.")
    id: Line | None = Field(None, description="Its label in scratch, and its UNDERSTUDY_REHEARSAL.")
    signature: Line | None = Field(None, description="Of its failure.")
    lacked_something: bool | None = Field(None, description="It failed on something that the lane may simply not have.")
    output: Line | None = Field(None, description="The ControllerRevision that holds what it reported.")


class Evidence(Comparison):
    control: Trial | None = Field(None, description="The rehearsal of the unchanged workload.")
    candidates: Annotated[list[Trial], first(50), at_most(50)] = Field([], description="The fixes, smallest first.")
    reference: Trial | None = Field(None, description="The rehearsal of the last good revision.")
    repeat: Trial | None = Field(None, description="The fix again, to see whether the lane keeps state.")
    recheck: Trial | None = Field(None, description="The control again, after the fix had passed.")
    diff: Page | None = Field(None, description="The chosen fix as a unified diff, with credentials removed.")
    downstream: Names = Field([], description="The workloads that depend on this one.")
    real_run: Comparison | None = Field(None, description="The judgement of the real run.")

    @property
    def trials(self) -> list[Trial]:
        """In the order that they are judged."""
        return list(filter(None, (self.control, self.reference, self.repeat, *self.candidates, self.recheck)))
