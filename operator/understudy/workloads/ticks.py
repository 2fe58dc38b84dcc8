"""A run's logical time, and the three places where a program may look for it."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from understudy.api.base import Json, timestamp
from understudy.policy.schedule import ScheduleError, time_zone
from understudy.workloads.template import containers

SCHEDULED_AT = "batch.kubernetes.io/cronjob-scheduled-timestamp"
VARIABLE = "UNDERSTUDY_SCHEDULED_TIME"
_DATED_NAME = re.compile(r"-(\d{6,14}|\d{4}(?:-\d\d){2,4})$")
_MINUTES_FROM_CREATION = timedelta(days=5 * 365)  # 20270105 as minutes is in 2008, and so no tick


class Tick(NamedTuple):
    time: datetime | None  # None for a bare Job
    zone: str | None = None  # the CronJob's
    failed_name: str = ""  # of the Job that the run stands in for

    @property
    def text(self) -> str | None:
        """As the CronJob controller writes it: in the CronJob's time zone."""
        if self.time is None:
            return None
        try:
            local = self.time.astimezone(time_zone(self.zone))
        except ScheduleError:
            local = self.time
        return local.isoformat(timespec="seconds") if local.utcoffset() else timestamp(local)

    @property
    def suffix(self) -> str:
        """For the Job's name. A date that a person put there is that run's argument, and stays."""
        if dated := _DATED_NAME.search(self.failed_name):
            return dated[0]
        return f"-{int(self.time.timestamp()) // 60}" if self.time else ""

    def stamp(self, job: Json) -> None:
        if not (text := self.text):
            return
        job["metadata"].setdefault("annotations", {})[SCHEDULED_AT] = text
        entry = {"name": VARIABLE, "value": text}
        for container in containers(job["spec"]["template"]["spec"]):
            # First, for a $(VAR) to see it. A default in the template would win over that, so it is also last.
            own = container.get("env", [])
            container["env"] = [entry, *own, *([entry] if any(each["name"] == VARIABLE for each in own) else [])]


NO_TICK = Tick(None)


def unstamped(pod_template: Json, text: str | None) -> Json:
    """The template that a real run was made from. It must not pass for an edit of the workload."""

    def without_tick(container: Json) -> Json:
        env = [entry for entry in container.get("env", ()) if entry != {"name": VARIABLE, "value": text}]
        return {key: value for key, value in (container | {"env": env}).items() if key != "env" or env}

    spec = pod_template["spec"]
    groups = {key: [*map(without_tick, spec[key])] for key in ("containers", "initContainers") if key in spec}
    return pod_template | {"spec": spec | groups}


def tick_of(name: str, scheduled_at: datetime | None, created_at: datetime) -> datetime:
    """A run by hand has the minutes in its name, if it has any, or else the minute of its creation."""
    if scheduled_at:
        return scheduled_at
    if minutes := re.search(r"-(\d{8})$", name):
        named = datetime.fromtimestamp(int(minutes[1]) * 60, UTC)
        if abs(named - created_at) < _MINUTES_FROM_CREATION:
            return named
    return created_at.replace(second=0, microsecond=0)
