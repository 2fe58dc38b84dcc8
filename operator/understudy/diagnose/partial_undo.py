"""Undoing less than one difference: a single line of a script or a settings file, or a single argument."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from understudy.diagnose.differences import Difference
from understudy.diagnose.line_diff import Hunk, hunks
from understudy.diagnose.mentions import ErrorWords, changed_words

_MOST_HUNKS = 200


def line_by_line(difference: Difference, error: ErrorWords) -> list[tuple[float, Difference]]:
    """Of a script, a settings file or a list of arguments that changed in several places: each place alone.

    With each comes how much the error speaks of it.
    """
    edit = difference.undo[0]
    live, good = edit.before, edit.after
    if len(difference.undo) > 1 or type(live) is not type(good) or not _is_text(live) or not _is_text(good):
        return []
    if isinstance(live, list) and len(live) == len(good) and live[:-1] == good[:-1]:  # an inline script
        parts = _texts_with_one_line_undone(live[-1], good[-1], error)
        options: list[tuple[float, int, Any]] = [(mention, at, [*live[:-1], text]) for mention, at, text in parts]
        unit = "line"
    elif isinstance(live, list):
        options, unit = list(_with_one_undone(live, good, error)), "word"
    else:
        options, unit = list(_texts_with_one_line_undone(live, good, error)), "line"
    return [
        (mention, replace(difference, part=f"{unit} {at + 1}", undo=(edit.model_copy(update={"after": value}),)))
        for mention, at, value in options
    ]


def _is_text(value: object) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)
    )


def _texts_with_one_line_undone(live: str, good: str, error: ErrorWords) -> Iterator[tuple[float, int, str]]:
    for mention, at, lines in _with_one_undone(live.split("\n"), good.split("\n"), error):
        yield mention, at, "\n".join(lines)


def _with_one_undone(live: list[str], good: list[str], error: ErrorWords) -> Iterator[tuple[float, int, list[str]]]:
    places = list(islice((single for hunk in hunks(live, good) for single in _singles(hunk)), _MOST_HUNKS + 1))
    if not 1 < len(places) <= _MOST_HUNKS:
        return
    weighed = []
    for place in places:
        now, was = live[place.start : place.end], good[place.new_start : place.new_end]
        # In `port: 80`, an error may speak of the name that stayed as well as of the value that changed.
        mention = error.mention(changed_words(now, was)) + error.mention(changed_words(now, None)) / 2
        weighed.append((mention, place))
    for mention, place in sorted(weighed, key=lambda each: each[0], reverse=True)[:10]:
        yield mention, place.start, [*live[: place.start], *good[place.new_start : place.new_end], *live[place.end :]]


def _singles(hunk: Hunk) -> Iterator[Hunk]:
    if hunk.end - hunk.start != hunk.new_end - hunk.new_start:
        yield hunk
        return
    for at, new_at in zip(range(hunk.start, hunk.end), range(hunk.new_start, hunk.new_end), strict=True):
        yield Hunk(at, at + 1, new_at, new_at + 1)
