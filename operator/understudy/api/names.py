"""Labels, annotations and identities, and how an object's name derives from its cause."""

import hashlib
import re

GROUP = "understudy.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

FIELD_MANAGER = "understudy"
AGENT = "understudy:agent"
GUARD = "understudy:guard"
OPERATOR = "understudy"  # the actor of the steps that no person took

# Set by users.
DEPENDS_ON = f"{GROUP}/depends-on"
COMMIT = f"{GROUP}/commit"
TEST = f"{GROUP}/test"
SCRATCH_FOR = f"{GROUP}/scratch-for"
SNOOZE_FOR = f"{GROUP}/snooze-for"
ASSIGN_TO = f"{GROUP}/assign-to"

# Set by Understudy, on what it creates.
WORKLOAD = f"{GROUP}/workload"
TYPE = f"{GROUP}/type"
EPISODE = f"{GROUP}/episode"
INCIDENT = f"{GROUP}/incident"
OPERATION = f"{GROUP}/operation"
REHEARSAL = f"{GROUP}/rehearsal"
RUN_OF = f"{GROUP}/run-of"
RECORD = f"{GROUP}/record"
NOTE = f"{GROUP}/note"
NOTE_FOR = f"{GROUP}/note-for"
DOCTOR = f"{GROUP}/doctor"
ACTION = f"{GROUP}/action"
RESTARTED = f"{GROUP}/restarted"
FORMER_DEADLINE = f"{GROUP}/former-deadline"  # on a Job that was ended through its deadline
RESTORED = f"{GROUP}/restored"  # the spec.managedBy of a Job that undo brought back as a record
REPEATS = f"{GROUP}/repeats"  # on a real run that is a copy of a Job with a template of its own
TEMPLATE_DEADLINE = f"{GROUP}/template-deadline"  # on a real run whose deadline was set to the next tick
HISTORY_OF = f"{GROUP}/history-of"
DELETED_AT = f"{GROUP}/deleted-at"
FINALIZER = f"{GROUP}/verify-or-revert"

LONGEST_LABEL = 63


def request_key(verb: str) -> str:
    return f"{GROUP}/{verb}"


def digest(*parts: object) -> str:
    """A stable fingerprint of some strings, numbers or bytes."""
    return hashlib.sha256(b"\0".join(p if isinstance(p, bytes) else str(p).encode() for p in parts)).hexdigest()


def derive(stem: str, suffix: str, limit: int = LONGEST_LABEL) -> str:
    """`stem-suffix`, valid as a name and as a label value. Only the stem is cut, so the suffix must be unique."""
    stem = re.sub(r"[^a-z0-9]+", "-", stem.lower())[: limit - len(suffix) - 1].strip("-")
    return f"{stem}-{suffix}" if stem else suffix


def label_value(name: str) -> str:
    """An object's name may be longer than a label's value."""
    return name if len(name) <= LONGEST_LABEL else derive(name, digest(name)[:8])


def incident_name(workload: str, workload_uid: str, incident_type: str, episode: int) -> str:
    return derive(workload, f"{digest(workload_uid, incident_type)[:6]}-{episode}")


def request_command(resource: str, namespace: str, name: str, verb: str) -> str:
    """The command that makes a request with nothing but kubectl."""
    caller = "\"$(kubectl auth whoami -o jsonpath='{.status.userInfo.username}')\""
    return f"kubectl -n {namespace} annotate {resource} {name} {request_key(verb)}={caller}"
