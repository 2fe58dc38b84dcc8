"""Everything that an incident's life depends on, apart from its own status. The pure decisions see nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from understudy.api.incident import Incident, Watermark
from understudy.api.policy import Rules
from understudy.api.terms import IncidentType
from understudy.api.window import MaintenanceWindow
from understudy.detect.signals import Detection, Health, Signal
from understudy.incidents.survey import NO_POLICY, Survey, policy_for
from understudy.kube.resources import Key
from understudy.policy.selection import Labelled
from understudy.workloads.ledger import Handled, Ledger, read_ledger
from understudy.workloads.runs import Run
from understudy.workloads.workload import Workload
from understudy.workloads.world import World, subject_of

FOLDING_HOPS = 4


@dataclass(frozen=True)
class Circumstances:
    type: str
    now: datetime
    rules: Rules
    workload: Workload | None = None  # None if it is gone, or if another system's incident is about something else
    workload_gone: bool = False
    ledger: Ledger = field(default_factory=Ledger)
    detections: Mapping[str, Detection] = field(default_factory=dict)
    windows: list[MaintenanceWindow] = field(default_factory=list)
    siblings: Sequence[Incident] = ()  # the workload's other incidents that have not ended
    upstream: dict[Key, int] = field(default_factory=dict)  # declared, nearest first, each with its distance
    upstream_unsteady: bool = False  # a service among them is not all there, and may be about to get an incident
    pending_operations: int = 0
    change_in_flight: bool = False
    runs: Sequence[Run] = ()  # as in Facts
    succeeded_at: datetime | None = None

    @property
    def signal(self) -> Signal | None:
        return self.signal_of(self.type)

    @property
    def health(self) -> Health | None:
        return self.detections.get(self.type, Detection()).health

    @property
    def handled(self) -> Watermark | None:
        """The failures that belong to earlier incidents."""
        return self.ledger.handled.get(self.type, Handled()).watermark

    @property
    def twins(self) -> list[Incident]:
        return [other for other in self.siblings if other.spec.type == self.type]

    def signal_of(self, incident_type: str) -> Signal | None:
        return self.detections.get(incident_type, Detection()).signal


def is_about(incident: Incident, workload: Workload) -> bool:
    """Not about an earlier workload of the same name."""
    return incident.spec.target.uid in (None, workload.uid)


def gather(world: World, incident: Incident, survey: Survey | None, pending_operations: int = 0) -> Circumstances:
    key, target = subject_of(incident), incident.spec.target
    workload = survey.facts.workload if survey else world.workloads.get(key)
    if workload and (workload.deleting or not is_about(incident, workload)):
        workload = None
    subject = workload or Labelled(*key, incident.metadata.labels)
    policy = survey.policy if survey else policy_for(world, workload) if workload else None
    if not policy and not incident.episode:
        policy = world.policies.effective(subject, any_kind=True)
    upstream = world.lineage.upstream(key, FOLDING_HOPS)
    rollouts = (found.rollout for found in map(world.workloads.get, upstream) if found and found.rollout)
    return Circumstances(
        type=incident.spec.type,
        now=world.now(),
        rules=policy.rules if policy else NO_POLICY,
        workload=workload,
        workload_gone=workload is None and (target.uid is not None or incident.spec.type == IncidentType.DRILL),
        ledger=survey.facts.ledger if survey else read_ledger(world.store, workload) if workload else Ledger(),
        detections=survey.detections if survey else {},
        windows=world.policies.windows_over(subject),
        siblings=[
            other
            for other in world.incidents.find(key)
            if other.uid != incident.uid and other.status.closed_at is None
            if workload is None or is_about(other, workload)
        ],
        upstream=upstream,
        upstream_unsteady=any(rollout.replicas and not rollout.complete for rollout in rollouts),
        pending_operations=pending_operations,
        change_in_flight=bool(survey and survey.change_in_flight),
        runs=survey.facts.runs if survey else (),
        succeeded_at=survey.facts.succeeded_at if survey else None,
    )
