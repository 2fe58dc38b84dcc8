"""Reads the rules in rules/, and judges an error by those that it matches."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from understudy.api.terms import FailureClass
from understudy.diagnose.error_terms import sentence_of
from understudy.diagnose.phrases import RULES, Phrases, read_rules

# A rule decides alone; if several match, the strongest does.
STRENGTHS = ("overriding", "specific", "general")
# Between equals. Transient comes after the others: running a broken job again helps nobody.
_PRECEDENCE = ("Platform", "Resources", "Credential", "Configuration", "Code", "Transient")
# Clues only add points to their class.
_POINTS = {"weak": 6, "faint": 3, "hint": 1, "none": 0}
_ENOUGH_POINTS = 3
_ENOUGH_FOR_TRANSIENT = 6


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    failure_class: FailureClass
    strength: str = "specific"
    explains: tuple[str, ...] = ()  # the rules that give way when a linked error matches this rule


def sure_rule(error: str) -> Rule | None:
    return min(
        _matches(error, all_rules()),
        key=lambda rule: (STRENGTHS.index(rule.strength), _PRECEDENCE.index(rule.failure_class), rule.id),
        default=None,
    )


def weigh_clues(error: str, related: Iterable[str]) -> Rule | None:
    """The class that most points to, if enough does. The errors around this one count half."""
    points: dict[str, float] = defaultdict(float)
    for text, weight in ((error, 1.0), *((text, 0.5) for text in related)):
        for clue in _matches(text, all_clues()):
            points[clue.failure_class] += weight * _POINTS[clue.strength]
    likeliest = FailureClass(max(_PRECEDENCE, key=points.__getitem__))
    enough = _ENOUGH_FOR_TRANSIENT if likeliest == FailureClass.TRANSIENT else _ENOUGH_POINTS
    return Rule("clues", likeliest, "weak") if points[likeliest] >= enough else None


@cache
def all_rules() -> dict[Rule, Phrases]:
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
    return {rule: Phrases(phrases) for rule, phrases in (by_wording | by_tool).items()}


@cache
def all_clues() -> dict[Rule, Phrases]:
    return {
        Rule("clues", FailureClass(failure_class), strength): Phrases(phrases)
        for failure_class, strengths in read_rules("clues").items()
        for strength, phrases in strengths.items()
    }


def _matches(error: str, rules: dict[Rule, Phrases]) -> list[Rule]:
    """A rule for each place where one matches, unless that is only a part of a longer phrase."""
    sentence = sentence_of(error)
    found = {(rule, span) for rule, phrases in rules.items() for span in phrases.find(sentence)}
    return [rule for rule, span in found if not any(longer.contains(span) for _, longer in found)]
