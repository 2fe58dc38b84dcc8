"""The words of the public interface. Standard library only, so that quick commands can import it."""

from enum import StrEnum


class Mode(StrEnum):
    """From the strictest to the most trusting."""

    DISABLED = "Disabled"
    SHADOW = "Shadow"
    OBSERVE = "Observe"
    PROPOSE = "Propose"
    AUTOPILOT = "Autopilot"


class Permission(StrEnum):
    """From the strictest to the most trusting."""

    DENY = "Deny"
    APPROVE = "Approve"
    AUTO = "Auto"


class IncidentType(StrEnum):
    """The types that Understudy knows, each with a module in detect/. Another system may use any other."""

    RUN_FAILED = "RunFailed"
    RUN_STUCK = "RunStuck"
    STALE = "Stale"
    UNAVAILABLE = "Unavailable"
    FRESHNESS_MISSED = "FreshnessMissed"
    VOLUME_ANOMALY = "VolumeAnomaly"
    SCHEMA_DRIFT = "SchemaDrift"
    CONTRACT_VIOLATED = "ContractViolated"
    DRILL = "Drill"


class FailureClass(StrEnum):
    CREDENTIAL = "Credential"
    PLATFORM = "Platform"
    TRANSIENT = "Transient"
    RESOURCES = "Resources"
    CONFIGURATION = "Configuration"
    CODE = "Code"
    UNKNOWN = "Unknown"


class State(StrEnum):
    TRIAGE = "Triage"
    ACTIVE = "Active"
    ACKNOWLEDGED = "Acknowledged"
    RESOLVED = "Resolved"
    DECLINED = "Declined"
    CLOSED = "Closed"
    EXPECTED = "Expected"

    @property
    def is_open(self) -> bool:
        return self in (State.TRIAGE, State.ACTIVE, State.ACKNOWLEDGED)


class RecoveryPhase(StrEnum):
    DIAGNOSING = "Diagnosing"
    REHEARSING = "Rehearsing"
    AWAITING_APPROVAL = "AwaitingApproval"
    EXECUTING = "Executing"
    VERIFYING = "Verifying"
    RECOVERED = "Recovered"
    MITIGATED = "Mitigated"
    TRIAGED = "Triaged"
    NEEDS_HUMAN = "NeedsHuman"
    FAILED = "Failed"
    ABANDONED = "Abandoned"

    @property
    def is_under_way(self) -> bool:
        return self in ("Diagnosing", "Rehearsing", "AwaitingApproval", "Executing", "Verifying")


class Severity(StrEnum):
    CRITICAL = "Critical"
    HIGH = "High"
    MEDIUM = "Medium"
    LOW = "Low"


class Tier(StrEnum):
    PAGE = "Page"
    TICKET = "Ticket"
    LOG = "Log"


class Verdict(StrEnum):
    FAIL = "Fail"
    INCONCLUSIVE = "Inconclusive"
    NEEDS_HUMAN = "NeedsHuman"
    PASS = "Pass"


class OperationType(StrEnum):
    RERUN = "Rerun"
    RESIZE = "Resize"
    ROLLBACK = "Rollback"
    EDIT_SCRIPT = "EditScript"
    DELETE = "Delete"
    PATCH = "Patch"
    SCALE = "Scale"
    SUSPEND = "Suspend"

    @property
    def is_agents(self) -> bool:
        return self in ("Rerun", "Resize", "Rollback", "EditScript")


class OperationPhase(StrEnum):
    PENDING_APPROVAL = "PendingApproval"
    EXECUTING = "Executing"
    EXECUTED = "Executed"
    RESTORING = "Restoring"
    RESTORED = "Restored"
    EXPIRED = "Expired"
    EXECUTE_FAILED = "ExecuteFailed"
    RESTORE_FAILED = "RestoreFailed"
    REJECTED = "Rejected"
    WITHDRAWN = "Withdrawn"


class OperationRequest(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    RESTORE = "restore"


class IncidentRequest(StrEnum):
    ACCEPT = "accept"
    DECLINE = "decline"
    ACKNOWLEDGE = "acknowledge"
    RESOLVE = "resolve"
    CLOSE = "close"
    REOPEN = "reopen"
    ABANDON = "abandon"
    RETRY = "retry"
    EXPECT = "expect"
    SNOOZE = "snooze"
    ASSIGN = "assign"
