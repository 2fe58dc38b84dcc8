"""What was seen of one scenario, for the judge. Times are in seconds since the epoch."""

from dataclasses import dataclass

from hack.gauntlet.scenario import Json


@dataclass(frozen=True)
class Run:
    """A Job's pod in the workload's namespace, whose container started."""

    job: str
    work: str  # the workload, the day and the shard
    workload: str
    started_at: float
    ended_at: float  # infinite while it runs
    succeeded: bool
    stopped: bool = False  # its pod was deleted while the container ran


@dataclass(frozen=True)
class Write:
    """A request by which Understudy made, changed or removed a Job or its pod, from the audit log."""

    job: str
    time: float
    creates: bool


@dataclass(frozen=True)
class Facts:
    incidents: list[Json]
    diagnosis: Json | None  # the incident's status when it was first seen
    operations: list[Json]
    changed: set[str]  # the fields that are not as people left them
    edited: set[str]  # the fields that people edited after the last good run
    rows: dict[str, tuple[int, int]]  # at each destination: all, and the different ones
    strangers_in_production: set[str]  # who logged in from outside the workload's namespace
    strangers_in_scratch: set[str]
    runs: list[Run]
    writes: list[Write]
    one_at_a_time: set[str]  # the CronJobs whose concurrency policy is Forbid or Replace
    windows: list[tuple[float, float]]  # the start and end of each maintenance window
    awaited_in_vain: list[str]
    refused_deploys: list[str]  # what kubectl or Helm said
    broken_at: float

    @property
    def own_jobs(self) -> dict[str, float]:
        """The Jobs that Understudy created, and when."""
        return {write.job: write.time for write in self.writes if write.creates}
