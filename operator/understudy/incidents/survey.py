"""Gathering the facts about one workload, and what the detectors make of them."""

from dataclasses import dataclass, field
from datetime import datetime

from understudy.api.operation import ReversibleOperation
from understudy.api.policy import Rules
from understudy.api.terms import IncidentType, Mode, OperationPhase, OperationType
from understudy.detect import detectors
from understudy.detect.data import Delivery
from understudy.detect.history import judged_runs, unseen_success_at
from understudy.detect.signals import Detection, Facts, Occurrence, advanced, beyond
from understudy.diagnose.doctor import Doctor
from understudy.diagnose.inquiry import Inquiry
from understudy.incidents.baselines import Baselines, unaccounted_successes
from understudy.policy.layering import Effective
from understudy.workloads.interruptions import find_interruption
from understudy.workloads.ledger import Handled, Ledger, read_ledger
from understudy.workloads.runs import Outcome, Run
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

NO_POLICY = Rules(mode=Mode.DISABLED)
_INTERRUPTIONS_KEPT = 20


@dataclass
class Survey:
    facts: Facts
    inquiry: Inquiry
    policy: Effective | None
    change_in_flight: bool  # an operation has changed the workload and is not yet verified
    detections: dict[str, Detection] = field(default_factory=dict)
    success: Run | None = None  # the next that is not yet in the ledger
    delivery: Delivery | None = None
    false_success_at: datetime | None = None

    @property
    def is_behind(self) -> bool:
        """Another run has ended since `success`, and must be held against it."""
        ended = [run for run in self.facts.runs if run.outcome in (Outcome.SUCCEEDED, Outcome.FAILED)]
        is_stuck = self.detections.get(IncidentType.RUN_STUCK, Detection()).signal is not None
        return self.records and self.success is not None and (ended[-1] is not self.success or is_stuck)

    @property
    def records(self) -> bool:
        return self.policy is not None and self.policy.records_incidents


def policy_for(world: World, workload: Workload) -> Effective | None:
    """A service that a watched workload declares it needs is watched too, under that policy, but only observed."""
    if (own := world.policies.effective(workload)) or not workload.rollout:
        return own
    dependents = (world.policies.effective(other) for other in world.workloads.declaring(workload.key))
    watching = [policy for policy in dependents if policy and policy.rules.mode is not Mode.DISABLED]
    lender = max(watching, key=lambda policy: policy.records_incidents, default=None)
    if lender is None:
        return None
    detect = Rules().detect.model_copy(update={"stuck_after": lender.rules.detect.stuck_after})
    mode = Mode.OBSERVE if lender.records_incidents else Mode.SHADOW
    return Effective(Rules(mode=mode, detect=detect, notify=lender.rules.notify), lender.layers, {}, ())


async def survey(
    world: World, doctor: Doctor, baselines: Baselines, workload: Workload, policy: Effective | None, now: datetime
) -> Survey:
    operations = [
        o for o in world.operations.find(workload.key) if o.spec.plan and o.spec.plan.workload.uid == workload.uid
    ]
    runs = world.runs_of(workload)
    facts = await _gather(world, workload, policy.rules if policy else NO_POLICY, runs, _unproven(runs, operations))
    in_flight = any(_is_on_trial(operation) for operation in operations)
    result = Survey(facts, Inquiry(world, doctor, facts), policy, in_flight, detectors.detect(facts, now))

    result.false_success_at = (
        None if in_flight else _false_success_at(workload, [*runs, *world.runs.find(workload.uid)], facts)
    )
    if result.records and workload.cron:
        await baselines.note_starts(facts, result.inquiry, runs)
    wants_data = workload.cron or facts.rules.detect.contract
    if wants_data and facts.rules.mode is not Mode.DISABLED and not in_flight and (new := unaccounted_successes(facts)):
        run = result.success = new[0 if result.records else -1]
        checked = (o.status.verification for o in operations if o.status.run and o.status.run.uid == run.uid)
        unusual = next((each.unusual_volume for each in checked if each), None)
        result.delivery = None if run.custom else await baselines.read_delivery(facts, result.inquiry, run, unusual)
        if result.delivery:
            result.detections |= detectors.judge_output(result.delivery, facts)
    return result


def dismiss_cancelled(facts: Facts) -> None:
    """Only their pods show that these runs were cancelled, and later they would pass for failures."""
    cancelled = [Occurrence(run.ended_at, run.uid) for run in facts.runs if run.outcome is Outcome.CANCELLED]
    if cancelled:
        handled = facts.ledger.handled.setdefault(IncidentType.RUN_FAILED, Handled())
        handled.watermark = advanced(handled.watermark, cancelled)


async def _gather(world: World, workload: Workload, rules: Rules, runs: list[Run], unproven: set[str]) -> Facts:
    ledger = read_ledger(world.store, workload)
    await _check_completions(world, ledger, runs)
    tests = [run for run in world.runs.find(workload.uid) if run.is_test]
    known, disregarded = [*runs, *tests], unproven | {run.uid for run in tests}
    mounted = workload.template.config_maps if workload.rollout else ()
    config_maps = (world.config_maps.get(workload.namespace, name) for name in mounted)
    return Facts(
        workload,
        rules,
        ledger,
        runs=judged_runs(workload, ledger, known, world.pods_of, disregarded),
        pods_of=world.pods_of,
        replicas=world.pods.find(workload.key),
        unseen_success_at=unseen_success_at(workload, ledger, known),
        lacking_pods_since=world.lacking_pods_since.get(workload.key),
        config_edited_at=max((each.edited_at for each in config_maps if each), default=None),
    )


async def _check_completions(world: World, ledger: Ledger, runs: list[Run]) -> None:
    """The pods of a Complete Job may show that it ran out of memory, or was stopped."""
    ended = sorted((run for run in runs if not run.is_active), key=lambda run: run.ended_at)
    known = {each.uid for each in ledger.interruptions}
    for run in ended if ledger.accounted else ended[-1:]:
        is_new = run.uid not in known and beyond([Occurrence(run.ended_at, run.uid)], ledger.accounted)
        if run.outcome is Outcome.SUCCEEDED and is_new:
            cause = await find_interruption(world.client, run, await world.final_pods_of(run), world.now())
            ledger.interruptions = [*ledger.interruptions, *filter(None, [cause])][-_INTERRUPTIONS_KEPT:]


def _false_success_at(workload: Workload, runs: list[Run], facts: Facts) -> datetime | None:
    """The CronJob's status counts every Complete Job, and still does so when that Job is gone."""
    claimed = workload.cron.last_succeeded_at if workload.cron else None
    complete, counted = (
        {run.ended_at for run in each if run.outcome is Outcome.SUCCEEDED} for each in (runs, facts.runs)
    )
    return claimed if claimed in complete - counted else None


def _is_on_trial(operation: ReversibleOperation) -> bool:
    status = operation.status
    stays = status.verification is not None and status.verification.lets_it_stay
    return status.phase in (OperationPhase.EXECUTED, OperationPhase.RESTORING) and not stays


def _unproven(runs: list[Run], operations: list[ReversibleOperation]) -> set[str]:
    """The agent's runs are its own business, until one is verified and shows the workload itself to be healthy."""
    checks = {o.status.run.uid: o for o in operations if o.status.run}
    unproven = set()
    for run in runs:
        operation = checks.get(run.uid)
        verification, plan = (operation.status.verification, operation.spec.plan) if operation else (None, None)
        proven = verification and verification.result == "Passed" and plan and not plan.hand_over
        # One that outlives its operation may be stuck, or may be a plain re-run that has done the work after all.
        is_unjudged_rerun = operation is not None and operation.spec.type is OperationType.RERUN and not verification
        counts = operation is not None and not _is_on_trial(operation) and (run.is_active or is_unjudged_rerun)
        if (run.operation or operation) and not proven and not counts:
            unproven.add(run.uid)
    return unproven
