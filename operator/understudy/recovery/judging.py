"""How a run went. A rehearsal and a real run are judged by the same code."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from understudy.api.evidence import Comparison
from understudy.api.terms import IncidentType, Verdict
from understudy.detect import failures
from understudy.detect.failures import Failure
from understudy.detect.history import judged
from understudy.detect.run_stuck import cannot_start
from understudy.diagnose.examination import Examination, examine, read_output
from understudy.evidence.findings import column_drift
from understudy.evidence.profile import Profile
from understudy.evidence.reading import Reading
from understudy.evidence.verdict import Observed, compare
from understudy.recovery.attempt import Attempt
from understudy.workloads.interruptions import find_interruption
from understudy.workloads.runs import Outcome, Run

_WAITING_FOR_ROOM = (None, "Unschedulable", "FailedCreate", "FailedScheduling")
_LOOK_AGAIN = timedelta(seconds=10)


@dataclass(frozen=True)
class Judgement:
    comparison: Comparison
    examination: Examination | None = None  # if the run failed
    failure: str | None = None  # and then how, in a line
    drifted: bool = False  # it shows the drift that the incident is about
    observed: Observed | None = None  # if the run completed

    @property
    def passed(self) -> bool:
        return self.comparison.verdict is not Verdict.FAIL

    @property
    def account(self) -> str:
        """Ends a sentence about the run."""
        if self.passed:
            return f"passed ({self.comparison.summary})"
        return f"failed: {self.failure}" if self.failure else f"did not pass: {self.comparison.summary}"


@dataclass(frozen=True)
class Undecided:
    look_again: datetime | None = None


async def judge_run(
    attempt: Attempt, run: Run, patience: timedelta, aliases: Mapping[str, str] | None = None
) -> Judgement | Undecided:
    """`patience` is how long a pod may be kept from starting by a fault of its own."""
    world = attempt.world
    if run.is_active:
        waiting = None if run.reason else cannot_start(run, world.pods_of(run))
        if waiting is None:
            return Undecided()
        since, failure = waiting
        if attempt.now < since + patience:
            return Undecided(since + patience)
        judgement = await judge_failure(attempt, failure, aliases)
        reason = judgement.examination.failure.reason if judgement.examination else None
        # With no reason it may be pulling a large image, and the run's own deadline bounds that.
        if reason is None or (reason in _WAITING_FOR_ROOM and attempt.now < since + attempt.rules.detect.stuck_after):
            return Undecided(attempt.now + _LOOK_AGAIN)
        return judgement

    pods = await world.final_pods_of(run)
    known = attempt.facts.ledger.interruptions
    if run.rehearsal and run.outcome is Outcome.SUCCEEDED:
        known = list(filter(None, [await find_interruption(world.client, run, pods, attempt.now)]))
    run = judged(run, pods, attempt.workload, known)
    if run.outcome is not Outcome.SUCCEEDED:
        return await judge_failure(attempt, failures.blame(run, pods), aliases)
    _, scrubber = await attempt.inquiry.secrets()
    return await _judge_success(
        attempt, await read_output(world, run, attempt.rules, scrubber) or Reading(incomplete=True)
    )


async def judge_failure(attempt: Attempt, failure: Failure, aliases: Mapping[str, str] | None = None) -> Judgement:
    secrets, scrubber = await attempt.inquiry.secrets()
    examination = await examine(attempt.world, failure, scrubber, aliases)
    observed = Observed(examination.describe(secrets), Reading(), has_good_run=True, baseline=None, runs_missed=0)
    return Judgement(compare(observed, attempt.rules), examination, observed.failure)


async def judge_readiness(attempt: Attempt) -> Judgement:
    """A service has no output to compare."""
    judgement = await _judge_success(attempt, Reading())
    if judgement.comparison.verdict is Verdict.PASS:
        judgement.comparison.summary = "only readiness was checked: the pods became ready and stayed so"
    return judgement


async def _judge_success(attempt: Attempt, reading: Reading) -> Judgement:
    good = attempt.facts.ledger.last_good
    stored = await attempt.world.store.get(attempt.workload.namespace, good.profile) if good and good.profile else None
    baseline = Profile.model_validate(stored) if stored else None
    drift = None
    if attempt.incident.spec.type == IncidentType.SCHEMA_DRIFT and baseline and reading.profile:
        drift = column_drift(baseline, reading.profile)
    observed = Observed(drift, reading, good is not None, baseline, attempt.runs_missed)
    return Judgement(compare(observed, attempt.rules), drifted=drift is not None, observed=observed)
