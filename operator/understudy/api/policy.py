"""RecoveryPolicy. The defaults here never reach the schema, so a layer holds only what its author wrote."""

from datetime import timedelta
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import ConfigDict, Field, WithJsonSchema

from understudy.api.base import (
    AGE,
    ONE_SELECTION,
    READY,
    READY_MESSAGE,
    Column,
    CustomResource,
    Duration,
    Line,
    Model,
    Name,
    Selection,
    Selector,
    Short,
    Status,
    at_most,
    cel,
    first,
)
from understudy.api.lane import Lane
from understudy.api.terms import Mode, Permission, Severity, Tier

# Each has a module in workloads/kinds. `make generate` lets the operator read it.
WorkloadKind = Literal["CronJob", "Job", "Deployment", "StatefulSet"]
Rate = Annotated[float, Field(ge=0, le=1)]
Quantity = Annotated[
    int | str,
    WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "maxLength": 32,
            **cel(("type(self) == int ? self > 0 : isQuantity(self)", "must be a quantity such as 512Mi or 4Gi")),
        }
    ),
]


class Section(Model):
    """A group of a policy's rules."""

    model_config = ConfigDict(frozen=True)


def _section(kind: type[Section], description: str) -> Any:
    """Most policies leave most sections out, and then share one copy of their defaults."""
    return Field(default_factory=cache(kind), description=description)


class Actions(Section):
    rerun: Permission = Field(Permission.AUTO, alias="Rerun", description="Run it again, unchanged.")
    resize: Permission = Field(Permission.AUTO, alias="Resize", description="Raise its memory or its deadline.")
    rollback: Permission = Field(Permission.APPROVE, alias="Rollback", description="Undo a recent change.")
    edit_script: Permission = Field(Permission.APPROVE, alias="EditScript", description="Let the model edit `script`.")

    def permission(self, action: str) -> Permission:
        return Permission(self.to_json()[action])


class Verify(Section):
    mode: Literal["ScratchFirst", "Real"] = Field("ScratchFirst", description="Real skips the rehearsal on purpose.")
    max_record_delta_percent: float = Field(25, ge=0, description="How far the record count may move.")
    max_null_rate_increase: Rate = Field(0.10, description="How far any column's null rate may rise.")
    min_quality_pass_rate: Rate | None = Field(None, description="The lowest pass rate. Default: the baseline - 0.01.")
    allow_column_removal: bool = Field(False, description="A removed column needs no person.")
    allow_type_change: bool = Field(False, description="A retyped column needs no person.")
    allow_schema_drift_actions: bool = Field(False, description="Autopilot may propose a fix for SchemaDrift.")
    downstream: bool = Field(False, description="Also require a good run of each direct dependent.")


class Freshness(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(("has(self.maxAge) != has(self.deadline)", "set maxAge or deadline, one of the two"))
    )

    max_age: Duration | None = Field(None, description="The longest time without a success.")
    deadline: str | None = Field(
        None,
        max_length=5,
        description="The time of day by which each day needs a success.",
        json_schema_extra=cel(
            ("self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')", 'must be a time of day such as "06:30"')
        ),
    )
    time_zone: Short | None = Field(None, description="The deadline's time zone. Default: the CronJob's, else UTC.")


class ContractColumn(Model):
    type: Short | None = Field(None, description="The type that the profile must report.")
    max_null_rate: Rate | None = Field(None, description="The highest share of nulls.")


class Contract(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "!has(self.minRecords) || !has(self.maxRecords) || self.minRecords <= self.maxRecords",
                "minRecords must not be above maxRecords",
            )
        )
    )

    columns: dict[str, ContractColumn] = Field({}, max_length=500, description="Columns that must exist, by name.")
    min_records: int | None = Field(None, ge=0, description="The fewest records.")
    max_records: int | None = Field(None, ge=0, description="The most records.")
    min_quality_pass_rate: Rate | None = Field(None, description="The lowest pass rate.")


class Detect(Section):
    stuck_after: Duration = Field(
        timedelta(minutes=5), description="How long a run may be unable to start; three times that for a node."
    )
    freshness: Freshness | None = Field(None, description="Opens FreshnessMissed.")
    volume_change_percent: float | None = Field(
        None, gt=0, description="Opens VolumeAnomaly for more than empty runs; 60 is usual."
    )
    contract: Contract | None = Field(None, description="Opens ContractViolated.")


class Limits(Section):
    cooldown: Duration = Field(timedelta(hours=6), description="The pause after a failed or abandoned attempt.")
    max_actions: int = Field(3, ge=0, le=100, description="Operations in one attempt.")
    max_model_calls: int = Field(12, ge=0, le=100, description="Requests to the model in one attempt.")
    max_runtime: Duration = Field(
        timedelta(minutes=15), description="The agent's own work in one attempt; waiting does not count."
    )
    run_timeout: Duration | None = Field(
        None, description="Ends a run of Understudy's own. Unset: a person is told of a slow run, and none is ended."
    )
    max_candidates: int = Field(3, ge=1, le=10, description="Fixes rehearsed in one round.")
    max_memory: Quantity | None = Field(None, description="The most that Resize gives. Default: 4 x the last good.")
    approval_ttl: Duration = Field(timedelta(hours=24), alias="approvalTTL", description="How long a plan waits.")
    undo_ttl: Duration = Field(timedelta(hours=72), alias="undoTTL", description="How long undo stays possible.")


class Notify(Section):
    receivers: list[Short] | None = Field(
        None, max_length=10, description="Receivers that the administrator set up. Default: the default ones."
    )
    runbook: str | None = Field(
        None,
        max_length=1024,
        description="A link to put in notifications.",
        json_schema_extra=cel(("self.matches('^https?://[^ ]+$')", "must be an http or https address")),
    )


class ProfileSource(Section):
    container: Name | None = Field(None, description="Only this container's word counts, and no fix may touch it.")
    records_pattern: str | None = Field(
        None, max_length=256, description="A regular expression whose first group is the record count in the log."
    )


class Script(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "has(self.configMap) == has(self.key) && has(self.configMap) != has(self.container)",
                "set configMap and key, or container",
            )
        )
    )

    config_map: Name | None = Field(None, description="The ConfigMap that holds the script.")
    key: Short | None = Field(None, description="Its key.")
    container: Name | None = Field(None, description="The container whose last argument is the script.")
    instruction: str | None = Field(None, max_length=2000, description="What the script is for.")


class PeoplesOperations(Section):
    require_approval: bool = Field(False, description="Every operation by a person needs a second one.")
    approval_above_targets: int | None = Field(
        None, ge=0, le=10, description="An operation on more targets than this needs a second person."
    )


class Rules(Model):
    """The part of a policy that layers."""

    mode: Mode = Field(Mode.OBSERVE, description="How far Understudy may go.")
    actions: Actions = _section(Actions, "What Autopilot may do. A Deny holds in any mode.")
    idempotent: bool = Field(False, description="Running the workload again is harmless.")
    rehearsal: Lane | None = Field(
        None,
        description="The scratch lane. Without it nothing is rehearsed; {} says that no swap is needed.",
        json_schema_extra=cel(
            ("!has(self.serviceAccountName) || has(self.__namespace__)", "serviceAccountName needs namespace")
        ),
    )
    verify: Verify = _section(Verify, "How a fix is judged.")
    detect: Detect = _section(Detect, "What opens an incident.")
    limits: Limits = _section(Limits, "Bounds on the agent.")
    notify: Notify = _section(Notify, "Who is told.")
    profile: ProfileSource = _section(ProfileSource, "Where a run's profile comes from.")
    script: Script | None = Field(None, description="The one script that EditScript may replace.")
    share_values: bool = Field(False, description="Column values may appear in evidence and reach the model.")
    gitops: Literal["HandOver", "Patch"] = Field("HandOver", description="What to do where Argo CD or Flux manages.")
    operations: PeoplesOperations = _section(PeoplesOperations, "The two-person rule.")
    severity: Severity | None = Field(None, description="Overrides the advised severity.")
    tier: Tier | None = Field(None, description="Overrides the advised tier.")


class PolicySpec(Rules, Selection):
    model_config = ConfigDict(json_schema_extra=cel(ONE_SELECTION))

    namespace_selector: Selector | None = Field(
        None, description="Makes a policy in the operator's namespace apply to these namespaces."
    )
    kinds: list[WorkloadKind] = Field(
        ["CronJob", "Job"], min_length=1, max_length=len(get_args(WorkloadKind)), description="The kinds to pick."
    )


class WouldOpen(Model):
    type: Line = Field(description="The incident's type.")
    workload: Line = Field(description="The workload, as namespace/kind/name.")
    detail: Line = Field(description="Why.")


class PolicyStatus(Status):
    mode: Mode | None = Field(None, description="The mode that this policy sets.")
    workloads: int = Field(0, description="How many workloads it selects.")
    warnings: Annotated[list[Line], first(20), at_most(20)] = Field(
        [], description="Faults in the selected workloads, such as a dependency that does not exist."
    )
    would_open: Annotated[list[WouldOpen], first(50), at_most(50)] = Field(
        [], description="In Shadow mode, the incidents that would be open."
    )


class RecoveryPolicy(CustomResource):
    """Says which workloads Understudy watches, and how far it may go to recover them."""

    KIND: ClassVar[str] = "RecoveryPolicy"
    PLURAL: ClassVar[str] = "recoverypolicies"
    SHORT_NAMES: ClassVar[list[str]] = ["rpol"]
    COLUMNS: ClassVar[list[Column]] = [
        Column("Mode", ".status.mode"),
        Column("Workloads", ".status.workloads", "integer"),
        READY,
        READY_MESSAGE,
        AGE,
    ]

    spec: PolicySpec = Field(default_factory=PolicySpec, description="What to watch, and the rules for it.")
    status: PolicyStatus = Field(default_factory=PolicyStatus, description="Whether the policy can work.")
