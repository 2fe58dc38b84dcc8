"""Whether an error speaks of a change: of its name, or of a word that it brought or took away."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from understudy.diagnose.case import Case
from understudy.diagnose.diffs import as_lines
from understudy.workloads.fields import Edit

_WORD = re.compile(r"\w++(?:[.-]\w++)*+")
_MOST_TEXT = 50_000
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "an and are as at be by can command code could do echo else error exit failed false fatal fi file for from has "
        "if in info invalid is it line main name no none not null of on or sh that the then this to true "
        "value was with",
    )
)


def as_word(text: str) -> str:
    return text.lower().replace("-", "_")


def words_of(text: str) -> frozenset[str]:
    """`--batch-size` and `BATCH_SIZE` are one word; `db.internal` is one, and so is each of its parts."""
    whole = set(map(as_word, _WORD.findall(text[:_MOST_TEXT])))
    parts = {part for word in whole if "." in word for part in word.split(".") if len(part) > 3}
    return frozenset(word for word in whole | parts if len(word) > 1) - _COMMON


def changed_words(before: Any, after: Any) -> frozenset[str]:
    old, new = (dict.fromkeys(as_lines(value)) if value is not None else {} for value in (before, after))
    gone, come = ("\n".join(line for line in one if line not in other) for one, other in ((old, new), (new, old)))
    return words_of(gone) ^ words_of(come)


def edited_words(edits: Iterable[Edit]) -> frozenset[str]:
    return frozenset().union(*(changed_words(edit.before, edit.after) for edit in edits))


@dataclass(frozen=True)
class ErrorWords:
    deciding: frozenset[str]
    nearby: frozenset[str]

    @classmethod
    def of(cls, case: Case) -> "ErrorWords":
        excerpt = case.status.excerpt or ""
        last_lines = "\n".join(excerpt.rstrip().split("\n")[-2:])
        return cls(words_of(case.status.error or last_lines), words_of(excerpt))

    def mention(self, words: frozenset[str]) -> float:
        """From 0 to 1. A log that merely prints its settings mentions all of them, so nearby lines count for less."""
        if hits := words & self.deciding:
            if all(map(str.isdecimal, hits)):  # a number is often there in passing: in a query string, or as a count
                return 0.6
            return 1.0 if len(hits) > 1 else 0.8
        return 0.25 if words & self.nearby else 0.0
