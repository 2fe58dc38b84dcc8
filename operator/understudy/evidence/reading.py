"""One profile for a run, from whatever its containers wrote. What they wrote is not trusted."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from understudy.api.base import shorten
from understudy.api.policy import ProfileSource
from understudy.evidence import reported
from understudy.evidence.combining import across_containers, across_pods, filled
from understudy.evidence.dbt import from_dbt
from understudy.evidence.log_lines import is_json_tail, plain_lines
from understudy.evidence.profile import ColumnProfile, Profile, ProfileProblem
from understudy.evidence.records_pattern import from_pattern, pattern_problem
from understudy.evidence.singer import from_singer
from understudy.evidence.wire import LONGEST_NAME, MARKER
from understudy.workloads.output import Output

__all__ = ["Reading", "pattern_problem", "read_profile", "without_profile_lines"]

_PROFILE_TEXT = re.compile(rf"{re.escape(MARKER)}:?\s*\{{|quantiles\\?[\"']\s*:")
_QUANTILES = re.compile(r"(quantiles\\?[\"']\s*:)\s*\[[-+.,\deE\s]*")  # indented JSON gives each its own line
_SINGER_DATA = re.compile(r"type\\?[\"']\s*:\s*\\?[\"'](?:RECORD|STATE)\\?[\"']|\{\"bookmarks\":")


@dataclass(frozen=True)
class Reading:
    profile: Profile | None = None
    problem: str | None = None
    """`Reason: sentence`, if what was reported cannot be used. It repeats nothing that the run wrote."""
    container: str | None = None
    """Who reported; the first of them, if several did."""
    incomplete: bool = False
    """A log was lost or cut, so a figure that is missing may have been reported."""


def read_profile(outputs: Sequence[Output], source: ProfileSource, scrub: Callable[[str], str]) -> Reading:
    by_container: dict[str, list[Output]] = defaultdict(list)
    for output in outputs:
        if source.container in (None, output.container):
            by_container[output.container].append(output)
    if outputs and not by_container:
        return Reading(problem=f"ContainerMissing: profile.container is {source.container}, which is not in this run")
    profiles: dict[str, Profile] = {}
    try:
        for container, pods in by_container.items():
            profile = across_pods([_read(output, source) for output in pods], any(pod.truncated for pod in pods))
            if not profile.is_empty:
                profiles[container] = profile
        if not profiles:
            return Reading()
        return Reading(_scrubbed(across_containers(profiles), scrub), container=next(iter(profiles)))
    except ProfileProblem as problem:
        return Reading(problem=str(problem), container=container)


def without_profile_lines(log: str) -> str:
    """The log without the lines that are known to hold column values."""
    lines = _QUANTILES.sub(r"\1", log).split("\n")
    if is_json_tail(lines[0]):
        del lines[0]
    kept = []
    for line in lines:
        if _PROFILE_TEXT.search(line):
            continue
        if not _SINGER_DATA.search(line):
            kept.append(line)
        elif words := line.partition("{")[0].rstrip():  # An error that quotes a row is still the error.
            kept.append(words)
    return "\n".join(kept)


def _read(output: Output, source: ProfileSource) -> Profile:
    lines = plain_lines(f"{output.fragment}\n{output.log}" if output.fragment else output.log)
    message, line = reported.from_message(output.message), reported.from_log(lines, output.truncated)
    profile = filled([line, message] if message and message.cut else [message, line])
    if profile.records is None:
        profile = filled([profile, from_pattern(lines, source.records_pattern)])
    if output.truncated:  # The other sources add up what the log says, so its tail alone would give a wrong total.
        return profile
    if profile.records is None:
        profile = filled([profile, from_singer(lines)])
    return filled([profile, from_dbt(lines)])


def _scrubbed(profile: Profile, scrub: Callable[[str], str]) -> Profile:
    def clean(text: str) -> str:
        printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in scrub(text))
        return shorten(printable, LONGEST_NAME)

    columns: dict[str, ColumnProfile] = {}
    uses: dict[str, int] = defaultdict(int)
    for name, column in (profile.columns or {}).items():
        label = cleaned = clean(name)
        while label in columns:  # Two names can be scrubbed to the same text, and both columns must be checked.
            uses[cleaned] += 1
            label = f"{shorten(cleaned, LONGEST_NAME - 8)} ({uses[cleaned] + 1})"
        columns[label] = column.model_copy(update={"type": column.type and clean(column.type)})
    return profile.model_copy(update={"columns": columns or None})
