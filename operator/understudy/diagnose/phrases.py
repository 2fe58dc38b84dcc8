"""The small language in which rules are written, and how a phrase is found in an error.

Both are reduced to the same plain words, so that `token expired` also finds TokenExpired, TOKEN_EXPIRED and
"the token has expired". docs/classes.md lists the notation.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

RULES = Path(__file__).with_name("rules")

Label = TypeVar("Label")

_LONGEST_TERM = 8  # words
_MOST_PLACES = 8  # of one term in one error
_GAPS = {"": 0, "~": 3, "...": 10_000}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?:'t\b)?|\d+")
_WORD_OR_NOTATION = re.compile(rf"{_WORD.pattern}|[<#][\w-]+>?|\.\.\.|[\^~{{}},|]")
_NOTATION = re.compile(r"[{<~.]")
_TERM = re.compile(r"(?:(~|\.\.\.) )?(?:\{ ([^}]+) \}|<([\w-]+)>|([^{<~. ][^{<~.]*))")


class Span(NamedTuple):
    """Where a phrase was found, counted in words."""

    start: int
    end: int
    has_gaps: bool = False

    def contains(self, other: "Span") -> bool:
        return not self.has_gaps and self.start <= other.start and other.end <= self.end and self[:2] != other[:2]


class Sentence:
    """An error, as every run of words that a term could be."""

    def __init__(self, text: str, tags: Iterable[str] = ()) -> None:
        words = ["^", *_plain(_WORD.findall(text)).split(), *tags]
        self._text = f" {' '.join(words)} "
        self.runs, runs = set(words), words
        for length in range(1, _LONGEST_TERM):
            runs = list(map(" ".join, zip(runs, words[length:], strict=False)))
            self.runs.update(runs)

    def places(self, run: str) -> Iterator[Span]:
        position = -1
        for _ in range(_MOST_PLACES):
            if (position := self._text.find(f" {run} ", position + 1)) < 0:
                return
            start = self._text.count(" ", 0, position)
            yield Span(start, start + run.count(" ") + 1)


class _Term(NamedTuple):
    choices: frozenset[str]
    gap: int  # how many other words may come before it


class Phrasebook(Generic[Label]):
    """Phrases under labels. A label's phrases are one text, separated by `|` or by lines."""

    def __init__(self, phrases: Mapping[Label, str]) -> None:
        # Each is filed under words that any error that matches it has.
        self._filed: dict[str, list[tuple[Label, str]]] = defaultdict(list)
        for label, text in phrases.items():
            for phrase in _split(text):
                is_composed = _NOTATION.search(phrase)
                for run in min((term.choices for term in _terms(phrase)), key=len) if is_composed else [phrase]:
                    self._filed[run].append((label, phrase))

    def find(self, sentence: Sentence) -> set[tuple[Label, Span]]:
        candidates = {each for run in self._filed.keys() & sentence.runs for each in self._filed[run]}
        return {(label, span) for label, phrase in candidates if (span := _find_in_order(_terms(phrase), sentence))}


@cache
def read_rules(name: str) -> dict[str, Any]:
    return tomllib.loads((RULES / f"{name}.toml").read_text(encoding="utf-8"))


def _find_in_order(terms: list[_Term], sentence: Sentence) -> Span | None:
    if any(sentence.runs.isdisjoint(term.choices) for term in terms):
        return None
    first, *others = ([span for run in term.choices & sentence.runs for span in sentence.places(run)] for term in terms)
    found = set(first)
    for term, places in zip(terms[1:], others, strict=True):
        found = {
            Span(before.start, span.end, before.has_gaps or span.start > before.end)
            for span in places
            for before in found
            if 0 <= span.start - before.end <= term.gap
        }
    return min(found, key=lambda span: (span.has_gaps, span), default=None)


@cache
def _terms(phrase: str) -> list[_Term]:
    return [_term(*parts) for parts in _TERM.findall(phrase)]


@cache
def _term(gap: str, choices: str, list_name: str, words: str) -> _Term:
    if list_name:
        return _Term(frozenset(_split(read_rules("vocabulary")["lists"][list_name])), _GAPS[gap])
    return _Term(frozenset((choices or words).strip().split(" , ")), _GAPS[gap])


def _split(phrases: str) -> list[str]:
    return _plain(_WORD_OR_NOTATION.findall(phrases.strip().replace("\n", "|"))).split(" | ")


def _plain(words: list[str]) -> str:
    stems = list(map(_stem, words))
    text, present = f" {' '.join(stems)} ", set(stems)
    for last_word, wording, usual in _replacements():
        if last_word in present:
            text = text.replace(wording, usual)
    return text.strip()


@cache
def _replacements() -> list[tuple[str, str, str]]:
    """Each wording's last word, which is quicker to look for, the wording, and what it is read as."""
    vocabulary = read_rules("vocabulary")
    pairs = [(wording, f" {usual} ") for usual, listed in vocabulary["same"].items() for wording in listed.split(" | ")]
    pairs += [(filler, " ") for filler in vocabulary["fillers"].split()]
    stemmed = ((list(map(_stem, wording.split())), usual) for wording, usual in pairs)
    return [(stems[-1], f" {' '.join(stems)} ", usual) for stems, usual in stemmed]


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    """In lower case, and without the s of a plural or a verb."""
    word = word.lower()
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] not in "siu" and word != "https" else word
