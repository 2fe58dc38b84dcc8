"""Reads the rules in rules/, and judges an error by those that it matches."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from understudy.api.terms import FailureClass
from understudy.diagnose.phrases import RULES, Phrasebook, Sentence, read_rules

# A rule decides alone; if several match, the strongest does.
STRENGTHS = ("overriding", "specific", "general")
# Between equals. Transient comes after the others: running a broken job again helps nobody.
_PRECEDENCE = ("Platform", "Resources", "Credential", "Configuration", "Code", "Transient")
# Clues only add points to their class.
_POINTS = {"weak": 6, "faint": 3, "hint": 1, "none": 0}
_ENOUGH_POINTS = 3
_ENOUGH_FOR_TRANSIENT = 6


class Rule(NamedTuple):
    id: str
    failure_class: FailureClass
    strength: str = "specific"
    explains: tuple[str, ...] = ()  # the rules that give way when a linked error matches this rule


def sure_rule(error: Sentence) -> Rule | None:
    return min(
        _matches(error, all_rules),
        key=lambda rule: (STRENGTHS.index(rule.strength), _PRECEDENCE.index(rule.failure_class), rule.id),
        default=None,
    )


def weigh_clues(error: Sentence, linked: list[Sentence]) -> Rule | None:
    """The class that most points to, if enough does. Linked errors count half."""
    points: dict[str, float] = defaultdict(float)
    for sentence, weight in ((error, 1.0), *((other, 0.5) for other in linked)):
        for clue in _matches(sentence, all_clues):
            points[clue.failure_class] += weight * _POINTS[clue.strength]
    likeliest = FailureClass(max(_PRECEDENCE, key=points.__getitem__))
    enough = _ENOUGH_FOR_TRANSIENT if likeliest == FailureClass.TRANSIENT else _ENOUGH_POINTS
    return Rule("clues", likeliest, "weak") if points[likeliest] >= enough else None


def all_rules() -> dict[Rule, str]:
    """With their phrases."""
    by_wording = {
        Rule(name, FailureClass(failure_class), rule["strength"], (*rule.get("explains", ()),)): rule["phrases"]
        for failure_class in _PRECEDENCE
        for name, rule in read_rules(failure_class.lower()).items()
    }
    by_tool = {
        Rule(tool, FailureClass(failure_class)): phrases
        for catalogue in (RULES / "catalogues").glob("*.toml")
        for tool, classes in read_rules(f"catalogues/{catalogue.stem}").items()
        for failure_class, phrases in classes.items()
    }
    return by_wording | by_tool


def all_clues() -> dict[Rule, str]:
    return {
        Rule("clues", FailureClass(failure_class), strength): phrases
        for failure_class, strengths in read_rules("clues").items()
        for strength, phrases in strengths.items()
    }


@cache
def _phrasebook(read: Callable[[], dict[Rule, str]]) -> Phrasebook[Rule]:
    return Phrasebook(read())


def _matches(error: Sentence, rules: Callable[[], dict[Rule, str]]) -> list[Rule]:
    """A rule for each place where one matches, unless that is only a part of a longer phrase."""
    found = _phrasebook(rules).find(error)
    return [rule for rule, span in found if not any(longer.contains(span) for _, longer in found)]
