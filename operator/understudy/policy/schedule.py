"""Cron schedules, read as the CronJob controller reads them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import lru_cache
from itertools import count, islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_UNITS = {"h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6, "ns": 1}
_UNITS |= dict.fromkeys(("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 1000)
_GO_DURATION = re.compile(rf"(\d+(?:\.\d*)?|\.\d+)(ms|{'|'.join(_UNITS)})")


class ScheduleError(ValueError):
    pass


class _Search(CronSim):
    def advance_day(self) -> bool:
        if self.dt.tzinfo:  # cronsim steps to the next midnight, which daylight saving removes in some zones
            self.dt = self.dt.astimezone(UTC).astimezone(self.dt.tzinfo)
        return super().advance_day()


def time_zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (LookupError, ValueError, OSError):
        raise ScheduleError(f"{name!r} is not a time zone; use a name such as Europe/Paris") from None


@dataclass(frozen=True, slots=True)
class Schedule:
    expression: str
    zone: str | None = None

    def ticks(self, after: datetime, *, once_a_day: bool = False) -> Iterator[datetime]:
        """The times after `after`. Raises ScheduleError.

        The controller skips a time of day that daylight saving removes, and fires twice at one that it repeats.
        With `once_a_day` both come exactly once, as people expect of a maintenance window.
        """
        expression, zone = self.expression.strip(), self.zone
        if prefix := re.match(r"(?:CRON_)?TZ=(\S+)\s+", expression):
            expression, zone = expression[prefix.end() :], prefix[1]
        if expression.startswith("@every "):
            interval = self._interval(expression.removeprefix("@every ").strip())
            return (after.replace(microsecond=0) + interval * number for number in count(1))
        fields = [_plain(field) for field in _MACROS.get(expression, expression).split()]
        if len(fields) != 5:
            raise ScheduleError(f"{self.expression!r} needs five fields: minute, hour, day, month and weekday")
        minute, hour, day, month, weekday = fields
        # cronsim takes `*/2` for a star, and its weeks end on a second Sunday.
        day, weekday = day.replace("*/", "1-31/"), re.sub(r"(^|,)(\w+)/", r"\1\2-6/", weekday.replace("*/", "0/"))
        seconds = "" if once_a_day else "0"  # it adjusts for daylight saving unless it is given seconds
        try:
            times = _Search(f"{seconds} {minute} {hour} {day} {month} {weekday}", after.astimezone(time_zone(zone)))
        except CronSimError as error:
            raise ScheduleError(f"cannot read {self.expression!r}: {str(error).lower()}") from None
        times.day_and = "*" in day + weekday  # with no star, either may match
        return (tick for local in times if (tick := local.astimezone(UTC)) > after)

    def next_ticks(self, after: datetime, most: int) -> list[datetime]:
        """None at all if the schedule cannot be read."""
        return list(_next_ticks(self, after, most))

    def next_tick(self, after: datetime) -> datetime | None:
        return next(iter(self.next_ticks(after, 1)), None)

    def last_tick(self, until: datetime) -> datetime | None:
        """Within a year. It looks back further and further, since ticks can only be counted forwards."""
        for minutes in (2, 60, 24 * 60, 32 * 24 * 60, 367 * 24 * 60):
            if (first := self.next_tick(until - timedelta(minutes=minutes))) and first <= until:
                return max([first, *takewhile(lambda tick: tick <= until, self.ticks(first))])
        return None

    def _interval(self, text: str) -> timedelta:
        """Whole seconds, and at least one."""
        if not re.fullmatch(rf"[-+]?(0|({_GO_DURATION.pattern})+)", text):
            raise ScheduleError(f"cannot read the interval of {self.expression!r}")
        seconds = sum(Decimal(number) * _UNITS[unit] for number, unit in _GO_DURATION.findall(text)) // _UNITS["s"]
        return timedelta(seconds=1 if text.startswith("-") else max(1, int(seconds)))


@lru_cache(maxsize=1024)  # every look at a CronJob asks again
def _next_ticks(schedule: Schedule, after: datetime, most: int) -> tuple[datetime, ...]:
    try:
        return tuple(islice(schedule.ticks(after), most))
    except ScheduleError:
        return ()


def _plain(field: str) -> str:
    """Without the spellings that only the controller takes: `?`, `*-5`, `+5`, `*/1` and stray commas."""
    field = re.sub(r"[*?](-[^/,]*)?(/0*1(?!\d))?", "*", field.replace("+", ""))
    return ",".join(filter(None, field.split(",")))
