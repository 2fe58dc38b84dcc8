"""An owner who deploys with Helm: the code is in images, and a release is a new tag and a `helm upgrade`."""

import json
from collections import Counter
from pathlib import Path
from subprocess import CompletedProcess

from hack.gauntlet import image
from hack.gauntlet.scenario import Json, Workload
from tests.cluster.harness import Namespace

CHART = Path(__file__).with_name("chart")
_CRON_JOBS = ("orders", "marts")


class HelmDeployer:
    def __init__(self, ns: Namespace, scenario: str, database: Json, schedule: str) -> None:
        self._ns, self._scenario, self._versions = ns, scenario, Counter[str]()
        self._values = {"database": database, "schedule": schedule, "images": {"migration": image.IMAGE}}
        self.refusals: list[str] = []
        self._build_good_images()
        self._helm()

    def remember_as_good(self) -> None:
        """The good code is the one that is checked in."""

    def release(self, workload: str, files: dict[str, str]) -> None:
        self._build(workload, files)
        self._helm()

    def upgrade_fails(self, values: Json) -> None:
        self._values |= values
        assert self._helm(check=False).returncode, "the scenario says that the upgrade fails, but it did not"

    def deploy_next(self) -> None:
        """The corrected release has tags of its own, so it differs from a fix and from a fix that was reverted."""
        self._build_good_images()
        if (done := self._helm(check=False)).returncode:
            self.refusals.append(" ".join(done.stderr.rpartition("Error: ")[2].split()))

    def _build_good_images(self) -> None:
        for name in _CRON_JOBS:
            self._build(name, Workload.named(name).files)

    def _build(self, workload: str, files: dict[str, str]) -> None:
        version = f"1.{self._versions[workload]}.0"
        self._versions[workload] += 1
        tag = self._values["images"][workload] = f"localhost/{self._scenario}/{workload}:{version}"
        image.load(tag, app=files | {"VERSION": version})

    def _helm(self, *, check: bool = True) -> CompletedProcess[str]:
        upgrade = ["helm", "upgrade", "--install", "sales", str(CHART), f"--namespace={self._ns.name}", "--values=-"]
        return self._ns.cluster.program(*upgrade, stdin=json.dumps(self._values), check=check)
