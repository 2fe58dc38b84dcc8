"""A proposed fix. Whoever proposes it, rules or a model, it takes the same road through rehearsal and the gate."""

from understudy.api.base import Model
from understudy.api.terms import OperationType
from understudy.kube.store import content_digest
from understudy.workloads.fields import Edit


class Candidate(Model):
    action: OperationType
    summary: str  # scrubbed
    # The exact values, never shown. Paths start at the root of the workload's or the ConfigMap's manifest.
    # An empty path recreates a ConfigMap: `after` is its content.
    edits: list[Edit] = []
    diff: str = ""  # the edits as a scrubbed unified diff
    undoes: list[str] = []  # ids in the incident's `changes`
    cautions: list[str] = []  # why it needs approval whatever the policy says
    partial: bool = False  # it undoes only a part of its one change
    is_reference: bool = False  # in the lane, it is the last good revision
    note: str | None = None  # what the model learnt, saved if the fix is verified

    @property
    def digest(self) -> str:
        return content_digest(self.model_dump(mode="json", include={"action", "edits"}, exclude_none=True))[:16]


RERUN = Candidate(action=OperationType.RERUN, summary="run it again, unchanged")
