"""ReversibleOperation: one change, with the means to undo it."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from understudy.api.base import (
    AGE,
    Column,
    CustomResource,
    Duration,
    Line,
    Model,
    Page,
    Short,
    Story,
    Target,
    Time,
    at_most,
    cel,
    first,
)
from understudy.api.evidence import Comparison
from understudy.api.terms import OperationPhase, OperationType

MOST_TARGETS = 10
_AGENTS = "self.type in ['Rerun', 'Resize', 'Rollback', 'EditScript']"


class Reason(StrEnum):
    """The words of `status.reason`."""

    # It waits.
    APPROVAL_REQUIRED = "ApprovalRequired"
    OPERATIONS_DISABLED = "OperationsDisabled"
    ADMISSION_NOT_IN_FORCE = "AdmissionNotInForce"
    IN_WINDOW = "InWindow"
    SUSPENDED = "Suspended"
    RUN_ACTIVE = "RunActive"
    AWAITING_TICK = "AwaitingTick"
    AWAITING_ACCEPTANCE = "AwaitingAcceptance"
    OVERDUE = "Overdue"
    JUDGING = "Judging"
    # It goes well.
    APPLYING = "Applying"
    APPLIED = "Applied"
    VERIFYING = "Verifying"
    VERIFIED = "Verified"
    UNVERIFIED = "Unverified"
    UNDO_EXPIRED = "UndoExpired"
    # It never started, or it is undone.
    REQUESTED = "Requested"
    APPROVAL_EXPIRED = "ApprovalExpired"
    VOID = "Void"
    SUPERSEDED = "Superseded"
    NOT_NEEDED = "NotNeeded"
    LAUNCHED = "Launched"
    OWN_TEMPLATE = "OwnTemplate"
    INPUTS_CHANGED = "InputsChanged"
    STALE = "Stale"
    REFUSED = "Refused"
    NO_RIGHTS = "NoRights"
    POLICY_CHANGED = "PolicyChanged"
    INCIDENT_ENDED = "IncidentEnded"
    WORKLOAD_GONE = "WorkloadGone"
    DELETED = "Deleted"
    DRAINED = "Drained"
    VERIFICATION_FAILED = "VerificationFailed"
    DEADLINE_PASSED = "DeadlinePassed"
    RUN_MISSING = "RunMissing"
    OVERWRITTEN = "Overwritten"
    # It cannot be undone.
    EDITED_SINCE = "EditedSince"
    ARTIFACT_MISSING = "ArtifactMissing"


class Risk(StrEnum):
    """Why a run could do harm. Only a person can take one."""

    NO_CONSENT = "NoConsent"
    FINISHED_SHARDS = "FinishedShards"
    LAUNCHED = "Launched"
    MAY_BE_DONE = "MayBeDone"
    OTHER_TEMPLATE = "OtherTemplate"


class Plan(Model):
    """What the agent wants to do. The exact values are in the artifact that `digest` names."""

    incident: Short = Field(description="The incident that it should end.")
    incident_uid: Short = Field(description="That incident's UID.")
    incident_namespace: Short | None = Field(None, description="That incident's namespace, if it is another.")
    workload: Target = Field(description="The workload whose run checks the fix.")
    digest: Short = Field(description="The digest of the undo artifact.")
    summary: Line = Field(description="The fix in one line.")
    diff: Page = Field("", description="The fix as a unified diff, with credentials removed.")
    approval_reasons: Annotated[list[Line], first(10), at_most(10)] = Field(
        [], description="Why a person must approve. None: it executes by itself."
    )
    hand_over: bool = Field(False, description="Leave the live objects to GitOps, and only run a fixed copy.")
    unverifiable: bool = Field(False, description="No run can check it, so an approved change stays.")
    scheduled_time: Time | None = Field(None, description="The failed run's scheduled time, for the real run.")
    failed_run: Line | None = Field(None, description="That run's name.")
    requested: bool = Field(False, description="A person asked for another attempt.")
    repeats: Target | None = Field(None, description="The Job to copy, if it had a template of its own.")
    risks: Annotated[list[Risk], at_most(len(Risk))] = Field([], description="What the approver accepts of the run.")
    inputs: Short | None = Field(None, description="A digest of all that the evidence depends on.")
    run_timeout: Duration = Field(description="How long the real run may take before a person is told.")
    approval_ttl: Duration = Field(alias="approvalTTL", description="How long the plan waits for approval.")
    undo_ttl: Duration = Field(alias="undoTTL", description="How long undo stays possible.")


class OperationSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            ("self == oldSelf", "an operation's spec cannot change; create another"),
            (f"({_AGENTS}) == has(self.plan)", "Rerun, Resize, Rollback and EditScript are planned by the agent alone"),
            ("(self.type == 'Patch') == has(self.patch)", "a Patch needs patch, and no other type takes it"),
            ("(self.type == 'Scale') == has(self.replicas)", "a Scale needs replicas, and no other type takes it"),
            ("self.type == 'Suspend' || !has(self.suspend)", "only a Suspend takes suspend"),
            (
                "self.targets.all(t, t.kind != 'StatefulSet')",
                "a StatefulSet can take its volumes with it, which cannot be undone",
            ),
            (
                "self.targets.all(t, t.kind in ['Job', 'CronJob', 'Deployment', 'ConfigMap', 'StatefulSet'])",
                "a target's kind must be Job, CronJob, Deployment or ConfigMap",
            ),
            (
                "self.targets.all(t, t.name.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))",
                "a target's name must be an object's name, with no kind or namespace before it",
            ),
            ("self.type != 'Scale' || self.targets.all(t, t.kind == 'Deployment')", "only a Deployment can be scaled"),
            (
                "self.type != 'Suspend' || self.targets.all(t, t.kind in ['Job', 'CronJob'])",
                "only a Job or a CronJob can be suspended",
            ),
        )
    )

    type: OperationType = Field(description="People's: Delete, Patch, Scale, Suspend. The rest are the agent's.")
    targets: list[Target] = Field(min_length=1, max_length=MOST_TARGETS, description="The objects to change.")
    requested_by: Short = Field(description="The username of whoever creates the operation.")
    reason: Line | None = Field(None, description="Why, for the approver and the record.")
    patch: dict[str, Any] | None = Field(None, description="For Patch: a patch as `kubectl patch` takes by default.")
    replicas: int | None = Field(None, ge=0, description="For Scale: the number of replicas.")
    suspend: bool | None = Field(None, description="For Suspend: false resumes. Default: true.")
    plan: Plan | None = Field(None, description="The agent's plan.")
    evidence: Comparison | None = Field(None, description="The evidence for the plan; the incident has the rest.")


class RealRun(Model):
    name: Short = Field(description="The Job.")
    state: Literal["Planned", "Started", "Missing"] = Field(description="Planned is written before it is created.")
    uid: Short | None = Field(None, description="The Job's UID.")
    started_at: Time | None = Field(None, description="When it started.")
    adopted: bool = Field(False, description="The schedule or a person started it.")


class Verification(Model):
    result: Literal["Passed", "Failed", "Unverified"] = Field(description="How the real run was judged.")
    time: Time = Field(description="When.")
    detail: Line = Field(description="Why.")
    unusual_volume: Line | None = Field(None, description="Set if the change stays although the run's count is off.")

    @property
    def lets_it_stay(self) -> bool:
        return self.result != "Failed"


class OperationStatus(Story):
    phase: OperationPhase | None = Field(None, description="Where the operation stands.")
    reason: Short | None = Field(None, description="Why, in one word.")
    message: Line | None = Field(None, description="Why, in a sentence.")
    next: Line | None = Field(None, description="What a person can do now.")
    artifact: Short | None = Field(None, description="The ControllerRevision that holds the undo record.")
    digest: Short | None = Field(None, description="That record's digest.")
    diff: Page | None = Field(None, description="What a person's operation changes, with credentials removed.")
    warnings: Annotated[list[Line], first(10), at_most(10)] = Field([], description="What undo will not bring back.")
    approved_by: Short | None = Field(None, description="Who approved it.")
    started_at: Time | None = Field(None, description="Written before the first change. Without it nothing changed.")
    executed_at: Time | None = Field(None, description="When the change was made.")
    deadline: Time | None = Field(None, description="When the change is reverted, unless it has been verified.")
    expires_at: Time | None = Field(None, description="When the wait for approval, or the time for undo, ends.")
    undo_ttl: Duration | None = Field(None, alias="undoTTL", description="For a person's: how long undo lasts.")
    run: RealRun | None = Field(None, description="The run that checks the agent's change.")
    doubt: Line | None = Field(None, description="Why a person must accept the completed run, or it is reverted.")
    restoring_since: Time | None = Field(None, description="When the revert was decided. It waits for a working run.")
    verification: Verification | None = Field(None, description="The judgement of that run.")


class ReversibleOperation(CustomResource):
    """A change to workloads or ConfigMaps whose undo record is stored first."""

    KIND: ClassVar[str] = "ReversibleOperation"
    PLURAL: ClassVar[str] = "reversibleoperations"
    SHORT_NAMES: ClassVar[list[str]] = ["rop"]
    COLUMNS: ClassVar[list[Column]] = [
        Column("Type", ".spec.type"),
        Column("Target", ".spec.targets[0].name"),
        Column("Phase", ".status.phase"),
        Column("Verified", ".status.verification.result"),
        AGE,
        Column("Requested by", ".spec.requestedBy", wide=True),
        Column("Approved by", ".status.approvedBy", wide=True),
        Column("Message", ".status.message", wide=True),
    ]

    spec: OperationSpec = Field(description="The change. It cannot be edited.")
    status: OperationStatus = Field(default_factory=OperationStatus, description="How far it has come.")
