"""A mistyped host or port looks just like an outage, except that an edit brought the very address that failed."""

import re
from functools import partial

from understudy.api.terms import IncidentType
from understudy.diagnose.case import Case
from understudy.diagnose.differences import Difference
from understudy.diagnose.diffs import as_lines
from understudy.diagnose.mentions import as_word, words_of
from understudy.diagnose.remedy.offer import Remedies
from understudy.diagnose.remedy.rollback import roll_back
from understudy.diagnose.workbench import Workbench
from understudy.workloads.world import World

_BETWEEN = r"""[\s"'=:>\[-]{1,40}+(?:value:[\s"']*+)?"""  # a name and its value, in any file, flag or variable
_HOST = r"(\w[\w.-]{0,252}+)(?![\w:]{0,99}@|://)"
_ADDRESSES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?://|@){_HOST}",
        rf"(?:(?:host(?:name)?|server|addr(?:ess)?|endpoint|broker|url|uri)s?|\s-h){_BETWEEN}{_HOST}",
        rf"(?<![\w.-]){_HOST}:(\d{{2,5}})\b",
        rf"(?:(?<!im)(?<!ex)(?<!re)port|\s-p){_BETWEEN}(\d{{2,5}})\b",
    )
]
_PORT_IN_AN_ERROR = re.compile(r"""(?:[\w\]]:|port\W{1,3}|['"], )(\d{2,5})\b""", re.IGNORECASE)


_UNRESOLVED = re.compile(
    r"(?i)resolve|translate host|no such host|bad address|unknown ?host|not known|ENOTFOUND|NXDOMAIN|name resolution"
)


async def offer(world: World, case: Case) -> Remedies:
    own = (change for change in case.status.changes if change.workload == str(case.workload.key))
    if case.type != IncidentType.RUN_FAILED or not any(change.kind in ("Template", "ConfigMap") for change in own):
        return Remedies()
    bench = await Workbench.gather(world, case)
    found = await roll_back(world, bench, only=partial(brought_the_address, case))
    # A new host that is only down would fail the same trials, and the old one may still answer.
    if case.status.host and any(
        _is_a_move(case, each) for each in bench.differences() if brought_the_address(case, each)
    ):
        for hunch in found.candidates:
            hunch.cautions.append("the new address may be meant, and only be down")
    return Remedies(hunches=found.candidates)


def _is_a_move(case: Case, difference: Difference) -> bool:
    """The host is another, and is no misspelling: its name resolves."""
    live = {address for edit in difference.undo for address in _addresses(difference.name, edit.before)}
    good = {address for edit in difference.undo for address in _addresses(difference.name, edit.after)}
    return any(not address.isdecimal() for address in live - good) and not _UNRESOLVED.search(case.status.error or "")


def brought_the_address(case: Case, difference: Difference) -> bool:
    """By the deciding error alone: the lines before it may name every address that worked."""
    live = {address for edit in difference.undo for address in _addresses(difference.name, edit.before)}
    good = {address for edit in difference.undo for address in _addresses(difference.name, edit.after)}
    error = f"{case.status.error or ''} {case.status.host or ''}"
    named = {word for word in words_of(error) if not word.isdecimal()} | set(_PORT_IN_AN_ERROR.findall(error))
    return difference.kind != "Image" and not (live - good).isdisjoint(named)


def _addresses(name: str, value: object) -> set[str]:
    """The hosts and ports in a setting."""
    text = " ".join([name, *as_lines(value)])
    found = (match for pattern in _ADDRESSES for match in pattern.finditer(text))
    return {as_word(part).rstrip(".") for match in found for part in match.groups()}
