"""The findings of the doctor's timer, kept in a ConfigMap: for the command, and so that a restart repeats no notice."""

from collections.abc import Callable, Sequence

import orjson

from understudy.api import names
from understudy.api.incident import Finding
from understudy.kube.resources import CONFIG_MAPS
from understudy.workloads.world import World

UNCHECKED = "Could not be checked"


class Report:
    def __init__(self, world: World, announce: Callable[[str, str], None]) -> None:
        self.errors: dict[str, Finding] = {}  # those that were announced, by check
        self._client, self._home = world.client, world.settings.namespace
        self._name = f"{world.settings.lease_name}-doctor"
        self._announce = announce
        self._stored: list[Finding] | None = None

    async def update(self, findings: Sequence[Finding]) -> None:
        if self._stored is None:
            self._stored = await self._read()
            self.errors = {each.check: each for each in self._stored if each.result == "error"}
        report = self._tell_changes({each.check: each for each in findings})
        if report != self._stored:
            await self._write(report)
            self._stored = report

    def _tell_changes(self, fresh: dict[str, Finding]) -> list[Finding]:
        """Returns what to report. A check that could not be made has not recovered: its last error stands."""
        unsure = any(each.result == "skip" and each.detail.startswith(UNCHECKED) for each in fresh.values())
        for check, finding in list(self.errors.items()):
            if unsure and (check not in fresh or fresh[check].result == "skip"):
                fresh[check] = finding
            elif check not in fresh or fresh[check].result != "error":
                self._announce("doctor_recovered", f"{check}: {fresh[check].detail if check in fresh else 'gone'}")
                del self.errors[check]
        for check, finding in fresh.items():
            if finding.result == "error" and check not in self.errors:
                self._announce("doctor_error", f"{check}: {finding.detail}. {finding.remedy or ''}".strip())
                self.errors[check] = finding
        return list(fresh.values())

    async def _read(self) -> list[Finding]:
        stored = await self._client.get(CONFIG_MAPS, self._home, self._name)
        try:
            return [Finding.model_validate(each) for each in orjson.loads(stored["data"]["findings"])] if stored else []
        except (ValueError, LookupError, TypeError):  # somebody edited it
            return []

    async def _write(self, findings: list[Finding]) -> None:
        data = {"findings": orjson.dumps([finding.to_json() for finding in findings]).decode()}
        metadata = {"namespace": self._home, "name": self._name, "labels": {names.DOCTOR: "report"}}
        stored = await self._client.create_or_get(CONFIG_MAPS, CONFIG_MAPS.manifest(metadata, data=data))
        if stored.get("data") != data:
            await self._client.patch(CONFIG_MAPS, self._home, self._name, {"data": data})
