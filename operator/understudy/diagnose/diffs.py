"""Edits as a unified diff that a person can judge, and carry over to Git. No secret value is in it."""

from collections.abc import Iterator, Sequence
from io import StringIO
from typing import Any

from understudy.diagnose.line_diff import Hunk, hunks
from understudy.diagnose.scrub import Scrubber
from understudy.workloads import fields
from understudy.workloads.fields import Edit, Path

LONGEST_DIFF = 32_000  # a little under what a status holds
_CONTEXT = 3
_NAMED_VALUES = ("data", "annotations", "labels")  # maps whose keys say what their values are


def render_diff(edits: Sequence[Edit], scrubber: Scrubber) -> str:
    text = StringIO()
    for line in _diff_lines(edits, scrubber):
        text.write(f"{line}\n")
        if text.tell() > LONGEST_DIFF:
            return f"{text.getvalue()[:LONGEST_DIFF]}\n\\ the rest is not shown\n"
    return text.getvalue()


def _diff_lines(edits: Sequence[Edit], scrubber: Scrubber) -> Iterator[str]:
    for kind, name in dict.fromkeys((edit.kind, edit.name) for edit in edits):
        own = [edit for edit in edits if (edit.kind, edit.name) == (kind, name)]
        whole = next((edit for edit in own if not edit.path), None)
        yield "--- /dev/null" if whole and whole.before is None else f"--- a/{kind.lower()}/{name}"
        yield "+++ /dev/null" if whole and whole.after is None else f"+++ b/{kind.lower()}/{name}"
        for edit in own:
            yield from _edit_lines(edit, scrubber)


def scrub_value(value: Any, path: Path, scrubber: Scrubber) -> Any:
    """A copy of the part of a manifest at `path`, as it may be shown."""
    if isinstance(value, dict):
        if isinstance(value.get("name"), str) and isinstance(value.get("value"), str):  # a variable or a header
            return value | {"value": scrubber.literal(value["name"], value["value"])}
        return {key: scrub_value(entry, [*path, key], scrubber) for key, entry in value.items()}
    if isinstance(value, list):
        return [
            scrubber.literal(flag, entry) if _is_value_of(flag, entry) else scrub_value(entry, path, scrubber)
            for flag, entry in zip(["", *value], value, strict=False)
        ]
    if not isinstance(value, str):
        return value
    holder, key = ["", "", *path][-2:]
    if holder == "binaryData":
        return f"[{len(value.rstrip('=')) * 3 // 4} bytes of binary data]"
    if holder in _NAMED_VALUES:
        return scrubber.literal(key, value)
    return scrubber.literal(holder.strip("[]"), value) if key == "value" else scrubber.text(value)


def _is_value_of(flag: object, word: object) -> bool:
    """As in `--password hunter2`."""
    return isinstance(flag, str) and isinstance(word, str) and flag[:1] == "-" and "=" not in flag and word[:2] != "--"


def as_lines(value: Any) -> list[str]:
    """In the manner of YAML, for reading only."""
    if isinstance(value, dict) and value:
        return [line for key, entry in sorted(value.items()) for line in _member(key, entry)]
    if isinstance(value, list) and value:
        return [f"{'  ' if at else '- '}{line}" for entry in value for at, line in enumerate(as_lines(entry))]
    if isinstance(value, str):
        return value.removesuffix("\n").split("\n") if value else ['""']
    return [str(value).lower()]


def _member(key: str, value: Any) -> list[str]:
    if value is None:
        return []
    lines = as_lines(value)
    is_text = isinstance(value, str) and "\n" in value
    if not is_text and not (isinstance(value, dict | list) and value):
        return [f"{key}: {lines[0]}"]
    return [f"{key}: |" if is_text else f"{key}:", *(f"  {line}" for line in lines)]


def _edit_lines(edit: Edit, scrubber: Scrubber) -> Iterator[str]:
    # Whole values are scrubbed before they are split: a private key spans many lines.
    sides = [scrub_value(value, edit.path, scrubber) for value in (edit.before, edit.after)]
    in_lines = any(isinstance(side, str) and "\n" in side for side in sides)
    old, new = (_lines_at(edit.path, side, in_lines) for side in sides)
    found = hunks(old, new)
    if not found:
        found = [Hunk(0, min(len(old), 1), 0, min(len(new), 1))]
        old, new = (
            [f"({when} hidden text or line ends)" for _ in side[:1]] for when, side in (("old", old), ("new", new))
        )
    for group in _grouped(found):
        yield from _group_lines(group, old, new, fields.show(edit.path))


def _lines_at(path: Path, value: Any, in_lines: bool) -> list[str]:
    if value is None:
        return []
    if in_lines or not path:
        return as_lines(value)
    return as_lines([value]) if path[-1].startswith("[") else _member(path[-1], value)


def _grouped(found: list[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    for hunk in found:
        if not groups or hunk.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    return groups


def _group_lines(group: list[Hunk], old: list[str], new: list[str], place: str) -> Iterator[str]:
    first, last = group[0], group[-1]
    above, below = min(_CONTEXT, first.start), min(_CONTEXT, len(old) - last.end)
    position = first.start - above
    was, now = _range(position, last.end + below), _range(first.new_start - above, last.new_end + below)
    yield f"@@ -{was} +{now} @@ {place}".rstrip()
    for hunk in group:
        yield from (f" {line}" for line in old[position : hunk.start])
        yield from (f"-{line}" for line in old[hunk.start : hunk.end])
        yield from (f"+{line}" for line in new[hunk.new_start : hunk.new_end])
        position = hunk.end
    yield from (f" {line}" for line in old[position : position + below])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
