"""The rehearsal: a control shows that the lane reproduces the fault, then candidates run until one passes."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from understudy.api import names
from understudy.api.evidence import Trial
from understudy.api.incident import Incident
from understudy.api.lane import Lane
from understudy.api.terms import RecoveryPhase
from understudy.detect import failures
from understudy.detect.failures import Failure
from understudy.detect.unavailable import STEADY, time_to_get_ready
from understudy.diagnose.candidate import Candidate
from understudy.kube.errors import Refused
from understudy.kube.resources import Resource
from understudy.recovery import isolation, stand_in
from understudy.recovery.attempt import Attempt
from understudy.recovery.isolation import Isolation
from understudy.recovery.judging import Judgement, Undecided, judge_failure, judge_readiness, judge_run
from understudy.recovery.scratch import Scratch
from understudy.recovery.stand_in import CannotRehearse, Stage, Supplies
from understudy.recovery.trials import go_unrehearsed, settle
from understudy.workloads import fields
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Run
from understudy.workloads.secrets import read_secrets
from understudy.workloads.world import World

_SERVICE_ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts")
_PATIENCE = timedelta(seconds=30)
_NO_LANE = (
    "To have fixes rehearsed, add a lane to the policy, or `rehearsal: {}` if the workload needs no swap:\n"
    "  rehearsal:\n"
    "    env: [{name: DESTINATION, value: a-scratch-destination}]\n"
    "    secrets: [{name: a-secret-it-needs}]\n"
    "    egress: [{to: [{podSelector: {matchLabels: {app: what-it-may-reach}}}]}]"
)


def stage_id(incident: Incident, attempt: int, trial: int) -> str:
    return f"r{names.digest(incident.uid, attempt, trial)[:12]}"


def running_stages(incident: Incident) -> Iterator[str]:
    """The rehearsals that the stored status still wants."""
    recovery, evidence = incident.status.recovery, incident.status.evidence
    if incident.is_open and recovery and recovery.phase is RecoveryPhase.REHEARSING and evidence:
        for number, trial in enumerate([evidence.control, *evidence.candidates]):
            if trial and trial.result == "Running":
                yield stage_id(incident, recovery.attempt, number)


def consent_problem(world: World, lane: Lane, source: str) -> str | None:
    if lane.namespace in (None, world.settings.scratch.namespace):
        return "the shared scratch namespace has no ServiceAccounts to lend" if lane.service_account_name else None
    if lane.namespace == source:
        return "rehearsal.namespace is the workload's own namespace"
    if world.policies.namespace_labels(lane.namespace or "").get(names.SCRATCH_FOR) != source:
        return (
            f"{lane.namespace} has not consented: kubectl label namespace {lane.namespace} {names.SCRATCH_FOR}={source}"
        )
    return None


class Rehearsal:
    def __init__(self, scratch: Scratch, isolation: Isolation) -> None:
        self._scratch = scratch
        self._isolation = isolation

    async def advance(self, attempt: Attempt) -> datetime | None:
        evidence = attempt.evidence
        trials = [evidence.control or Trial(summary=""), *evidence.candidates]  # the control is number 0
        current = next(number for number, trial in enumerate(trials) if trial.result in ("Waiting", "Running"))
        try:
            outcome = await self._run(attempt, trials, current)
            if isinstance(outcome, Undecided):
                return outcome.look_again
            await settle(attempt, trials, current, outcome)
        except CannotRehearse as obstacle:
            await go_unrehearsed(attempt, trials, current, obstacle)
        return None

    async def _run(self, attempt: Attempt, trials: list[Trial], current: int) -> Judgement | Undecided:
        world, workload, lane = attempt.world, attempt.workload, attempt.rules.rehearsal
        if lane is None:
            raise CannotRehearse("the policy has no rehearsal lane", _NO_LANE)
        if problem := consent_problem(world, lane, workload.namespace):
            raise CannotRehearse(problem)
        if trials[current].result == "Waiting":
            for trial in trials[current : None if lane.parallel else current + 1]:
                trial.result = "Running"
            what = f"to {trials[current].summary}" if current else trials[current].summary
            attempt.move(RecoveryPhase.REHEARSING, "Running", f"In scratch, it tries {what}.")
            return Undecided()

        namespace = lane.namespace or world.settings.scratch.namespace
        stages = {
            number: Stage(
                stage_id(attempt.incident, attempt.recovery.attempt, number), namespace, workload.key, workload.uid
            )
            for number, trial in enumerate(trials)
            if trial.result == "Running"
        }
        for number, stage in stages.items():
            self._scratch.claim(stage)
            if not _job_of(world, stage) and self._is_ready(attempt, stage, lane):
                await self._start(attempt, stage, lane, number)
        run = _job_of(world, stages[current])
        return await _judge(attempt, stages[current], run) if run and not run.deleting else Undecided()

    def _is_ready(self, attempt: Attempt, stage: Stage, lane: Lane) -> bool:
        known, problem = self._isolation.check(stage.namespace, attempt.workload.key)
        if problem:
            raise CannotRehearse(problem, isolation.ADVICE)
        return known and (lane.parallel or not self._scratch.is_clearing(attempt.workload.key))

    async def _start(self, attempt: Attempt, stage: Stage, lane: Lane, number: int) -> None:
        candidate = (await attempt.candidates())[number - 1] if number else None
        supplies = await _gather_supplies(attempt, lane, candidate)
        timeout = attempt.run_timeout(supplies.revision.template.deadline)
        manifests = stand_in.build(stage, lane, supplies, timeout, attempt.world.settings.scratch.cluster_domain)
        try:
            await self._scratch.set_up(stage, manifests)
        except Refused as refusal:
            _, scrubber = await attempt.inquiry.secrets()
            raise CannotRehearse(f"{stage.namespace} refused it: {scrubber.text(str(refusal))}") from None


def _job_of(world: World, stage: Stage) -> Run | None:
    return next((run for run in world.runs.find(("rehearsal", stage.id)) if run.namespace == stage.namespace), None)


async def _gather_supplies(attempt: Attempt, lane: Lane, candidate: Candidate | None) -> Supplies:
    world, workload = attempt.world, attempt.workload
    here, adapter = workload.namespace, workload.adapter
    try:
        revision = await world.revisions.edited(workload, candidate.edits if candidate else [])
    except LookupError:
        raise CannotRehearse("the workload was edited, and the fix no longer fits it") from None
    pod_spec = revision.template.pod_spec
    account = await world.client.get(_SERVICE_ACCOUNTS, here, pod_spec.get("serviceAccountName", "default")) or {}
    pull_secrets = tuple(entry["name"] for entry in account.get("imagePullSecrets", []))
    wanted = [swap.source or swap.name for swap in lane.secrets]
    wanted += [entry["name"] for entry in pod_spec.get("imagePullSecrets", [])] or pull_secrets
    secrets = await read_secrets(world.client, here, wanted)
    if not secrets.readable:
        raise CannotRehearse(f"Secrets in {here} may not be read", f"Add {here} to the chart's agent.namespaces.")
    manifest = await world.client.get(adapter.resource, here, workload.name) if adapter.job_spec_path else None
    swapped = await world.revisions.read_config_maps(here, {swap.source for swap in lane.config_maps if swap.source})
    job_spec = fields.get(manifest, adapter.job_spec_path or ()) or {}
    return Supplies(revision, job_spec, swapped, secrets.found, pull_secrets)


async def _judge(attempt: Attempt, stage: Stage, run: Run) -> Judgement | Undecided:
    pods = attempt.world.pods_of(run)
    aliases = _aliases(attempt, stage, pods)
    if attempt.workload.rollout and pods:
        pod = pods[-1]
        if stopped := next((c for c in pod.containers if c.exit and c.role == "main" and not pod.deleting), None):
            failure = failures.crash(pod) or Failure(None, pod, stopped, "Completed", 0)
            return await judge_failure(attempt, failure, aliases)
        if pod.ready_since and attempt.now >= pod.ready_since + STEADY:
            return await judge_readiness(attempt)
        if pod.ready_since:
            return Undecided(pod.ready_since + STEADY)
        if (main := failures.main_container(pod)) and main.running_since and not pod.deleting:
            # It must be judged before the Job's deadline ends it, which would pass for another failure.
            last_moment = run.created_at + attempt.run_timeout(None) - STEADY
            allowed = time_to_get_ready(attempt.workload.rollout, attempt.rules.detect.stuck_after)
            if attempt.now < (due := min(main.running_since + allowed, last_moment)):
                return Undecided(due)
            return await judge_failure(attempt, Failure(None, pod, main, "NotReady", started=False), aliases)
    return await judge_run(attempt, run, min(attempt.rules.detect.stuck_after, _PATIENCE), aliases)


def _aliases(attempt: Attempt, stage: Stage, pods: Sequence[Pod]) -> dict[str, str]:
    """What each thing in scratch was called in production, in the order to replace them. An error may name any."""
    failure, aliases = attempt.failure, dict[str, str]()
    if failure and failure.pod:
        aliases |= {pod.name: failure.pod.name for pod in pods}
    if failure and failure.run:
        aliases[stage.name] = failure.run.name
    return aliases | {stage.copy_name(""): "", f"{stage.namespace}/": f"{attempt.workload.namespace}/"}
