"""What a scenario file and a workload file may say. docs/gauntlet.md explains each field."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from understudy.api.terms import FailureClass, IncidentType, OperationType, RecoveryPhase, Verdict

Json = dict[str, Any]
Ending = Literal["recovered", "mitigated", "person", "closed", "quiet"]
Step = Annotated[Json, Field(min_length=1, max_length=1)]

SCENARIOS = Path(__file__).with_name("scenarios")
WORKLOADS = Path(__file__).with_name("workloads")


class Strict(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class Named(Strict):
    name: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate({"name": path.stem, **yaml.safe_load(path.read_text())})


class Workload(Named):
    kind: Literal["CronJob", "Deployment", "Job"] = "CronJob"
    in_chart: bool = False  # the chart has its manifest, and its files are in its image
    script: str = ""
    config: dict[str, str] | None = None
    env: dict[str, str] = {}
    volume: dict[Literal["path", "size"], str] | None = None
    reads_prices: bool = False  # somebody else loads each day's prices, into production and scratch alike
    policy: Json = {}

    @classmethod
    def named(cls, name: str) -> Self:
        return cls.read(WORKLOADS / f"{name}.yaml")

    @property
    def files(self) -> dict[str, str]:
        folder = WORKLOADS / self.name
        paths = (path for path in folder.rglob("*.*") if path.suffix != ".pyc")
        return {str(path.relative_to(folder)): path.read_text() for path in paths}


class Cause(Strict):
    change: str | None = None  # a pattern for the change that must rank first
    says: str | None = None  # where no change is to blame, a pattern for what the incident must tell


class Expectation(Strict):
    ending: Ending
    type: IncidentType = IncidentType.RUN_FAILED
    failure_class: FailureClass | None = Field(None, alias="class")
    phase: RecoveryPhase | None = None
    verdict: Verdict | None = None
    reason: str | None = None
    cause: Cause | None = None
    fixed: list[str] = []  # a pattern for each field that the fix changes; no other may differ
    beside: IncidentType | None = None  # a second incident that the workload must get
    not_offered: OperationType | None = None
    own_runs: int | None = None  # how many Jobs Understudy starts in the workload's namespace
    rows: dict[str, int] = Field(min_length=1)


class Scenario(Named):
    story: str
    trap: str | None = None
    workload: str
    upstream: str | None = None
    downstream: str | None = None
    policy: Json = {}
    own_warehouse: bool = False
    needs_model: bool = False
    setup: list[Step] = []
    good_runs: int = 1
    fault: list[Step]
    person: list[Step] = []
    wait_seconds: int = 200
    expect: Expectation

    @property
    def is_recoverable(self) -> bool:
        """With no person and no model."""
        return self.expect.ending in ("recovered", "mitigated") and not self.person and not self.needs_model


def load_all() -> list[Scenario]:
    return [Scenario.read(path) for path in sorted(SCENARIOS.glob("*.yaml"))]
