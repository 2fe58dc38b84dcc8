"""Incident: one broken workload, with a state for people and a phase for the agent."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field

from understudy.api import names
from understudy.api.base import (
    AGE,
    Column,
    CustomResource,
    Line,
    Model,
    Paragraph,
    Story,
    Target,
    Time,
    at_most,
    cel,
    first,
)
from understudy.api.evidence import Evidence, Names
from understudy.api.terms import FailureClass, RecoveryPhase, Severity, State, Tier

Cue = Literal["Retry", "RootClosed", "SecretRenewed", "Edited"]
NoticeEvent = Literal["open", "awaiting_approval", "resolved", "failed", "abandoned", "nudge"]


class IncidentSpec(Model):
    model_config = ConfigDict(json_schema_extra=cel(("self == oldSelf", "an incident's spec cannot change")))

    type: str = Field(
        max_length=63,
        description="What is wrong. Drill tries a lane; another system may use a type of its own.",
        json_schema_extra=cel(("self.matches('^[A-Za-z][A-Za-z0-9]*$')", "must be one word, such as BudgetExceeded")),
    )
    target: Target = Field(description="The workload.")
    detail: Line | None = Field(None, description="For another system: what it found.")


class Term(Model):
    name: Line = Field(description="What counted.")
    value: float = Field(description="How much.")


Terms = Annotated[list[Term], first(10), at_most(10)]


class Change(Model):
    id: Line = Field(description="Ties the change to the fixes that undo it.")
    kind: Literal["Template", "Image", "ConfigMap", "Secret", "Policy", "Commit", "Sync"] = Field(
        description="What sort of thing changed."
    )
    workload: Line = Field(description="Whose change it is, as namespace/kind/name.")
    summary: Line = Field(description="The change in one line.")
    time: Time | None = Field(None, description="When, if known.")
    score: float = Field(description="From 0 to 1: how likely it is the cause.")
    confidence: Literal["High", "Medium", "Low"] = Field(description="High from 0.65, Medium from 0.40.")
    terms: Terms = Field([], description="What the score is made of.")
    commit: Line | None = Field(None, description="The deployed commit.")
    confirmed: bool = Field(False, description="A rehearsal showed that undoing it fixes the failure.")


class Finding(Model):
    check: Line = Field(description="What the doctor looked at.")
    result: Literal["ok", "warn", "error", "skip"] = Field(description="What it found.")
    detail: Line = Field(description="The facts.")
    remedy: Line | None = Field(None, description="What to do.")


class Watermark(Model):
    """The newest failures that have been counted. Times are in whole seconds, so ids settle a tie."""

    time: Time = Field(description="When the newest happened.")
    ids: Annotated[list[Line], first(100), at_most(100)] = Field([], description="The ones of that second.")

    def covers(self, time: datetime, identity: str) -> bool:
        return time < self.time or (time == self.time and identity in self.ids)


class FailedRun(Model):
    name: Line = Field(description="The Job, or for a service the pod.")
    uid: Line = Field(description="Its UID.")
    container: Line | None = Field(None, description="The container that failed.")
    reason: Line | None = Field(None, description="The reason that Kubernetes gave.")
    exit_code: int | None = Field(None, description="The container's exit code.")
    scheduled_time: Time | None = Field(None, description="The time that the run was scheduled for.")
    disrupted: bool = Field(False, description="The pod was evicted, preempted or lost with its node.")
    work_done: bool = Field(False, description="The main container succeeded, so the work must not be repeated.")
    started: bool = Field(True, description="Whether any container started.")
    images: dict[str, str] = Field({}, description="The image that each container resolved, by digest.")
    created_at: Time | None = Field(None, description="When the Job was created.")
    template: Line | None = Field(None, description="A digest of the pod template that it ran.")
    by_hand: bool = Field(False, description="The CronJob's schedule did not start it.")
    custom: bool = Field(False, description="It was started by hand with a template that the CronJob never had.")
    launcher: Line | None = Field(None, description="The controller, hook or orchestrator that launched it.")
    retried: bool = Field(False, description="Kubernetes itself ran it again, as a whole.")
    finished_shards: int = Field(0, description="How many of its several pods had succeeded.")


class EarlierRun(Model):
    name: Line = Field(description="The Job.")
    scheduled_time: Time | None = Field(None, description="The time that it was scheduled for.")
    started: bool = Field(True, description="Whether any container started.")
    custom: bool = Field(False, description="It had a template of its own.")


class Recovery(Model):
    phase: RecoveryPhase = Field(description="Where the agent stands.")
    reason: Line | None = Field(None, description="Why, in one word.")
    message: Line | None = Field(None, description="Why, in a sentence.")
    advice: Paragraph | None = Field(None, description="What the agent asks of a person.")
    attempt: int = Field(1, description="The number of this attempt.")
    started_at: Time = Field(description="When it began.")
    failure_count: int = Field(1, description="The incident's failures that it answers.")
    signature: Line | None = Field(None, description="The failure that it answers.")
    cue: Cue | None = Field(None, description="What began it, if not a failure.")
    operation: Line | None = Field(None, description="Its latest ReversibleOperation.")
    candidates: Line | None = Field(None, description="The ControllerRevision that holds its candidate fixes.")
    chosen: int | None = Field(None, description="The index of the candidate that went to the gate.")
    actions: int = Field(0, description="Operations in this attempt.")
    trials: int = Field(0, description="Rehearsals started in this attempt.")
    inputs: Line | None = Field(None, description="A digest of all that its evidence depends on.")
    unconfirmed: int | None = Field(None, description="A candidate that passed, and waits for a re-run to fail.")
    overdue: Line | None = Field(None, description="The slow run that people were last told of.")
    consulted: int = Field(0, description="Rounds in which the model was asked.")
    model_calls: int = Field(0, description="Requests to the model in this attempt.")
    work_seconds: float = Field(0, description="The agent's own working time.")
    not_before: Time | None = Field(None, description="When the next re-run is due.")
    last_run_at: Time | None = Field(None, description="When the agent's own last run started.")
    secret_versions: Line | None = Field(None, description="A digest of the Secrets' versions, to see a renewal.")


class GitOpsOwner(Model):
    tool: Literal["ArgoCD", "Flux"] = Field(description="Who manages the workload.")
    application: Line = Field(description="The Application, Kustomization or HelmRelease.")
    commit: Line | None = Field(None, description="The deployed commit, if the workload names it.")


class Notice(Model):
    """A notification that is not yet delivered."""

    id: Line = Field(description="The same on every delivery, to deduplicate by.")
    event: NoticeEvent = Field(description="What happened.")
    time: Time = Field(description="When.")
    detail: Line = Field(description="What to say.")
    receivers: Annotated[list[Line], first(20), at_most(20)] = Field(description="Who has yet to get it.")


class IncidentStatus(Story):
    state: State | None = Field(None, description="Where it stands for people.")
    reason: Line | None = Field(None, description="Why, in one word.")
    summary: Line | None = Field(None, description="What happened, in one line with no text from a log.")
    next: Paragraph | None = Field(None, description="What a person should do now.")

    failure_class: FailureClass | None = Field(None, alias="class", description="The kind of cause.")
    signature: Line | None = Field(None, description="The same for every failure with this cause.")
    excerpt: Paragraph | None = Field(None, description="The log around the error, with credentials removed.")
    error: Line | None = Field(None, description="The deciding error. Only where the workload's Secrets were read.")
    host: Line | None = Field(None, description="The host that failed; a digest of it where no error is shown.")
    host_is_outside: bool = Field(False, description="That host is not in the cluster.")
    run: FailedRun | None = Field(None, description="The latest failure.")
    failure_count: int = Field(0, description="How often it has failed since it opened.")
    failed_runs: Annotated[list[EarlierRun], first(20), at_most(20)] = Field([], description="The last 20 that failed.")
    last_success_at: Time | None = Field(None, description="When a run last succeeded before it opened.")
    watermark: Watermark | None = Field(None, description="The newest failures that have been counted.")
    predates_policy: bool = Field(False, description="It failed before a policy applied, so it is only recorded.")
    changes: Annotated[list[Change], first(20), at_most(20)] = Field([], description="What changed, likeliest first.")
    doctor: Annotated[list[Finding], first(20), at_most(20)] = Field(
        [], description="The doctor's warnings and errors."
    )

    severity: Severity | None = Field(None, description="Advised once, at opening.")
    tier: Tier | None = Field(None, description="How loudly to tell.")
    severity_terms: Terms = Field([], description="What the severity is made of.")
    team: Line | None = Field(None, description="The workload's team label.")
    assignee: Line | None = Field(None, description="Who is on it.")
    affected: Names = Field([], description="The workloads downstream, nearest first.")
    recurrences: int = Field(0, description="Earlier incidents of this type on this workload in 7 days.")
    root_incident: Line | None = Field(None, description="The incident that explains this one; ns/name if elsewhere.")
    released_at: Time | None = Field(None, description="When that incident closed.")

    attempts: int = Field(0, description="How many attempts the agent has begun.")
    cue: Cue | None = Field(None, description="A reason for another attempt, which has not yet begun.")
    recovery: Recovery | None = Field(None, description="The agent's attempt.")
    cooldown_until: Time | None = Field(None, description="No attempt answers the same failure before then.")
    evidence: Evidence | None = Field(None, description="The evidence for its fix.")
    gitops: GitOpsOwner | None = Field(None, description="Set if Argo CD or Flux manages the workload.")

    opened_at: Time | None = Field(None, description="When it opened.")
    accepted_at: Time | None = Field(None, description="When a person or the agent took it up: the clock starts.")
    acknowledged_at: Time | None = Field(None, description="When a person acknowledged it.")
    closed_at: Time | None = Field(None, description="When it ended.")
    seconds_to_acknowledge: int | None = Field(None, description="From acceptance, less time in windows.")
    seconds_to_resolve: int | None = Field(None, description="From acceptance, less time in windows.")
    snoozed_until: Time | None = Field(None, description="It is quiet until then.")
    window: Line | None = Field(None, description="The MaintenanceWindow that made it Expected.")

    receivers: Annotated[list[Line], first(20), at_most(20)] = Field([], description="Who hears of it.")
    runbook: Line | None = Field(None, description="The policy's runbook.")
    announced: bool = Field(False, description="Its opening was told; false while another speaks for its group.")
    nudges: int = Field(0, description="Reminders sent.")
    nudged_at: Time | None = Field(None, description="When the last was sent.")
    overdue: bool = Field(False, description="It has been open for over 14 days.")
    outbox: Annotated[list[Notice], first(20), at_most(20)] = Field([], description="Undelivered notifications.")


class Incident(CustomResource):
    """One thing wrong with one workload: its cause, the attempt to fix it, and what a person should do next."""

    KIND: ClassVar[str] = "Incident"
    PLURAL: ClassVar[str] = "incidents"
    SHORT_NAMES: ClassVar[list[str]] = ["inc"]
    SELECTABLE: ClassVar[list[str]] = [".spec.target.name", ".status.rootIncident", ".status.state"]
    COLUMNS: ClassVar[list[Column]] = [
        Column("Workload", ".spec.target.name"),
        Column("Type", ".spec.type"),
        Column("Class", ".status.class"),
        Column("Severity", ".status.severity"),
        Column("State", ".status.state"),
        Column("Recovery", ".status.recovery.phase"),
        Column("Verdict", ".status.evidence.verdict"),
        Column("Failures", ".status.failureCount", "integer"),
        AGE,
        Column("Root", ".status.rootIncident", wide=True),
        Column("Next", ".status.next", wide=True),
    ]

    spec: IncidentSpec = Field(description="What is wrong, and with what.")
    status: IncidentStatus = Field(default_factory=IncidentStatus, description="The story so far.")

    @property
    def is_open(self) -> bool:
        return self.status.state is None or self.status.state.is_open

    @property
    def episode(self) -> int:
        """Counts this workload's incidents of this type; 0 for one that somebody else created."""
        label = self.metadata.labels.get(names.EPISODE, "")
        return int(label) if label.isdecimal() else 0
