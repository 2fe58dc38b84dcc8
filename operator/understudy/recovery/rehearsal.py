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
from understudy.kube.queue import earliest
from understudy.kube.resources import Resource
from understudy.operations.run_gate import tick_for
from understudy.recovery import isolation, stand_in, trials
from understudy.recovery.attempt import Attempt
from understudy.recovery.figures import reference_fix
from understudy.recovery.isolation import Isolation
from understudy.recovery.judging import Judgement, Undecided, judge_failure, judge_readiness, judge_run
from understudy.recovery.scratch import Scratch
from understudy.recovery.stand_in import CannotRehearse, Stage, Supplies
from understudy.workloads import fields
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Run
from understudy.workloads.secrets import read_secrets
from understudy.workloads.world import World

_SERVICE_ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts")
_PATIENCE = timedelta(seconds=30)
_LONGEST_TRIAL = timedelta(days=1)
_NO_LANE = (
    "To have fixes rehearsed, add a lane to the policy, or `rehearsal: {}` if the workload needs no swap:\n"
    "  rehearsal:\n"
    "    env: [{name: DESTINATION, value: a-scratch-destination}]\n"
    "    secrets: [{name: a-secret-it-needs}]\n"
    "    egress: [{to: [{podSelector: {matchLabels: {app: what-it-may-reach}}}]}]"
)


def running_stages(incident: Incident) -> Iterator[str]:
    """The rehearsals that the stored status still wants."""
    recovery, evidence = incident.status.recovery, incident.status.evidence
    if incident.is_open and recovery and recovery.phase is RecoveryPhase.REHEARSING and evidence:
        yield from (trial.id for trial in trials.unfinished(evidence) if trial.id)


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
        trial = trials.unfinished(attempt.evidence)[0]
        try:
            outcome = await self._run(attempt, trial)
            if isinstance(outcome, Undecided):
                return outcome.look_again
            if await attempt.is_outdated():
                attempt.start_over("the workload, its ConfigMaps or its lane changed during the rehearsal")
            else:
                await trials.settle(attempt, trial, outcome)
        except CannotRehearse as obstacle:
            await trials.go_unrehearsed(attempt, trial, obstacle)
        return None

    async def _run(self, attempt: Attempt, current: Trial) -> Judgement | Undecided:
        world, workload, lane = attempt.world, attempt.workload, attempt.rules.rehearsal
        if lane is None:
            raise CannotRehearse("the policy has no rehearsal lane", _NO_LANE)
        if workload.launcher and not workload.launcher.self_contained:
            raise CannotRehearse(
                f"its pods report to {workload.launcher.name}, which would take a copy for the real one"
            )
        if problem := consent_problem(world, lane, workload.namespace):
            raise CannotRehearse(problem)
        unfinished = trials.unfinished(attempt.evidence)
        if current.id is None:
            _launch(attempt, unfinished if lane.parallel else [current])
            return Undecided()
        namespace = lane.namespace or world.settings.scratch.namespace
        stages = [(each, Stage(each.id, namespace, workload.key, workload.uid)) for each in unfinished if each.id]
        for trial, stage in stages:
            self._scratch.claim(stage)
            if not _job_of(world, stage) and self._is_ready(attempt, stage, lane):
                await self._start(attempt, stage, lane, trial)
        stage = stages[0][1]
        if not (run := _job_of(world, stage)) or run.deleting:
            return Undecided()
        outcome = await _judge(attempt, stage, run)
        return _tell_if_slow(attempt, run, outcome) if isinstance(outcome, Undecided) else outcome

    def _is_ready(self, attempt: Attempt, stage: Stage, lane: Lane) -> bool:
        known, problem = self._isolation.check(stage.namespace, attempt.workload.key)
        if problem:
            raise CannotRehearse(problem, isolation.ADVICE)
        return known and (lane.parallel or not self._scratch.is_clearing(attempt.workload.key))

    async def _start(self, attempt: Attempt, stage: Stage, lane: Lane, trial: Trial) -> None:
        index = trials.index_of(attempt.evidence, trial)
        candidate = None if index is None else (await attempt.candidates())[index]
        if trial is attempt.evidence.reference:
            candidate = await reference_fix(attempt)
        supplies = await _gather_supplies(attempt, lane, candidate)
        guess = attempt.run_timeout(None) if attempt.workload.rollout else _LONGEST_TRIAL
        timeout = attempt.rules.limits.run_timeout or guess
        manifests = stand_in.build(stage, lane, supplies, timeout, attempt.world.settings.scratch.cluster_domain)
        try:
            await self._scratch.set_up(stage, manifests)
        except Refused as refusal:
            _, scrubber = await attempt.inquiry.secrets()
            raise CannotRehearse(f"{stage.namespace} refused it: {scrubber.text(str(refusal))}") from None


def _launch(attempt: Attempt, wanted: list[Trial]) -> None:
    """Only on paper: the next step creates what the stored status asks for."""
    recovery = attempt.recovery
    for trial in (each for each in wanted if each.id is None):
        recovery.trials += 1
        trial.result, trial.id = (
            "Running",
            f"r{names.digest(attempt.incident.uid, recovery.attempt, 'trial', recovery.trials)[:12]}",
        )
    is_fix = trials.index_of(attempt.evidence, wanted[0]) is not None
    attempt.move(RecoveryPhase.REHEARSING, "Running", f"In scratch, it tries {'to ' * is_fix}{wanted[0].summary}.")


def _tell_if_slow(attempt: Attempt, run: Run, waiting: Undecided) -> Undecided:
    due = run.created_at + attempt.run_timeout(None)
    if attempt.now < due:
        return Undecided(earliest(waiting.look_again, due))
    attempt.tell_overdue(f"The rehearsal {run.namespace}/{run.name} is slow, and is left to work. `abandon` stops it.")
    return waiting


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
    tick = tick_for(attempt.status.run, workload, attempt.recovery.started_at)
    return Supplies(revision, job_spec, swapped, secrets.found, pull_secrets, tick)


async def _judge(attempt: Attempt, stage: Stage, run: Run) -> Judgement | Undecided:
    pods = attempt.world.pods_of(run)
    aliases = _aliases(attempt, stage, run, pods)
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


def _aliases(attempt: Attempt, stage: Stage, run: Run, pods: Sequence[Pod]) -> dict[str, str]:
    """What each thing in scratch was called in production, in the order to replace them. An error may name any."""
    failure, aliases = attempt.failure, dict[str, str]()
    if failure and failure.pod:
        aliases |= {pod.name: failure.pod.name for pod in pods}
    if failure and failure.run:
        aliases[run.name] = failure.run.name
    return aliases | {stage.copy_name(""): "", f"{stage.namespace}/": f"{attempt.workload.namespace}/"}
