"""Finds the error that ended a run: the last one that says why, not a wrapper's closing line or a retry that passed.

Signatures are made from what this module finds, so it knows nothing of the class rules.
"""

from dataclasses import dataclass
from itertools import takewhile

from understudy.diagnose import error_wording as wording
from understudy.diagnose import line_shapes as shapes
from understudy.diagnose.log_formats import LONGEST_LINE, Line, unwrap
from understudy.diagnose.log_messages import Message, messages_of

_TAIL = 256 * 1024
_WINDOW = 70  # ordinary lines that are read closely
_FRAME_COST, _INDENTED_COST = 0.02, 0.4  # in ordinary lines
_MOST_LINES_BETWEEN = 2
_SHOUTS = ("Traceback (most", "FATAL", "CRITICAL", "ERROR", "panic:", "Exception in", "rror: ", '"error"', "=error")
_KILLED_BY_SIGNAL = (137, 139, 143)


@dataclass(frozen=True, slots=True)
class DecidingError:
    message: Message
    chain: list[Message]  # the exceptions chained to it, nearest first
    neighbours: list[Message]  # the vaguer errors after it, then what the same tool printed just before
    preceding: list[Message]  # any errors just before it, nearest first
    lines: list[str]  # the log, which `line_number` indexes

    @property
    def linked(self) -> list[Message]:
        return [*self.chain[:4], *self.neighbours]


def find_deciding_error(log: str, exit_code: int | None = None) -> DecidingError | None:
    lines = log[-_TAIL:].rstrip().split("\n")
    killed = exit_code in _KILLED_BY_SIGNAL
    messages, first = _read_window(lines, len(lines))
    found = _decide(messages, lines, killed)
    if first and not killed and (found is None or found.message.is_closing):
        # A long shutdown may have pushed the error out of the window.
        earlier = "\n".join(lines[:first])
        if (shout := max(map(earlier.rfind, _SHOUTS))) >= 0:
            around, _ = _read_window(lines, min(earlier.count("\n", 0, shout) + 1 + _WINDOW // 2, first))
            found = _decide(around + messages, lines, killed) or found
    return found


def _read_window(lines: list[str], end: int) -> tuple[list[Message], int]:
    """The messages in the window that closes at `end`, and the window's first line."""
    numbered: list[tuple[int, Line]] = []
    first, budget, was_a_frame = end, float(_WINDOW), False
    while first and budget > 0:
        first -= 1
        raw = lines[first]
        if is_a_frame := bool(shapes.FRAME.match(raw)):
            budget -= _FRAME_COST
            if raw.startswith("  File"):
                numbered.append((first, Line(raw[:300])))
        else:
            if was_a_frame:  # outside Python, only a stack's first frame matters: it names the function
                numbered.append((first + 1, Line(lines[first + 1][:300])))
            unwrapped = unwrap(raw)
            budget -= len(unwrapped) * (_INDENTED_COST if raw.startswith("  ") else 1)
            budget -= min(len(raw), LONGEST_LINE) // 300
            numbered += [(first, line) for line in reversed(unwrapped)]
        was_a_frame = is_a_frame and not raw.startswith("  File")
    return messages_of(reversed(numbered)), first


def _decide(messages: list[Message], lines: list[str], killed: bool) -> DecidingError | None:
    """Walks back from the end of the log, past the errors that do not say why."""
    vague: list[int] = []
    moved_on = False  # the program logged ordinary work after the message in hand
    for index in reversed(range(len(messages))):
        message = messages[index]
        only_closing_lines = all(messages[later].is_closing for later in vague[-3:])
        if not message.is_error:
            if message.level == "warning" or wording.SHUTDOWN.search(message.head):
                continue
            if killed or wording.RECOVERED.search(message.head):
                break
            if not (only_closing_lines or _may_be_explained_earlier(messages[vague[-1]], vague[-1] - index)):
                break  # the vague error is all there is: what came before this line is another story
            moved_on = True
        elif _may_have_passed(message, is_last=not moved_on and not killed and only_closing_lines):
            gave_up = any(wording.GAVE_UP.search(messages[later].head) for later in vague)
            if moved_on and message.is_retried and message.level != "warning" and not gave_up:
                break
            has_others = vague or any(map(_is_a_lasting_error, messages[:index]))
            is_last_word = not (moved_on or killed or has_others)
            was_last_attempt = vague and not moved_on and wording.ATTEMPT.search(message.head)
            if (gave_up or is_last_word or was_last_attempt) and wording.stands_alone(message.summary):
                return _decided(messages, index, vague, lines)
        elif message.says_why:
            return _decided(messages, _first_of_its_kind(messages, index), vague, lines)
        else:
            vague.append(index)
    if not vague:
        return None
    telling = [index for index in vague if not messages[index].is_closing] or vague
    # However little the last exception says, it says more than what wraps or announces it.
    chosen = next((index for index in telling if messages[index].is_exception), telling[-1])
    return _decided(messages, chosen, [index for index in vague if index != chosen], lines)


def _may_be_explained_earlier(vague: Message, lines_before: int) -> bool:
    """As `could not finish the export` may be, by an error a few lines of progress back."""
    return lines_before <= _MOST_LINES_BETWEEN and not (vague.is_exception or vague.details or ": " in vague.head)


def _may_have_passed(message: Message, *, is_last: bool) -> bool:
    """A warning, or an error that was retried. An exception that nothing follows was fatal, whatever preceded it."""
    return not (message.is_exception and is_last) and (message.level == "warning" or message.is_retried)


def _first_of_its_kind(messages: list[Message], index: int) -> int:
    """Of one error for each table or model, the first: how many follow changes from run to run."""
    while index and _of_one_kind(before := messages[index - 1], messages[index]):
        if before.is_retried or not (before.is_error and before.says_why):
            break
        index -= 1
    return index


def _of_one_kind(one: Message, other: Message) -> bool:
    """Both name a table, or they differ only in one name that comes before the reason."""
    if one.level != other.level:
        return False
    kind, other_kind = (shapes.PER_TABLE.search(message.head[:120]) for message in (one, other))
    if kind and other_kind:
        return kind[1] == other_kind[1]
    (subject, _, reason), (other_subject, _, other_reason) = one.head.partition(": "), other.head.partition(": ")
    if one.is_exception or other.is_exception or not reason or reason != other_reason:
        return False
    words, other_words = subject.split(), other_subject.split()
    return len(words) == len(other_words) and len(set(words) - set(other_words)) == 1


def _decided(messages: list[Message], index: int, vague: list[int], lines: list[str]) -> DecidingError:
    start = index
    while start and messages[start].chained:
        start -= 1
    before = messages[max(0, start - 3) : start][::-1]
    chatter = list(takewhile(_shows_no_progress, before))
    preceding = [message for message in chatter if message.is_error]
    if messages[index].is_closing and not preceding:  # the program's last words, though none of them says "error"
        preceding = [message for message in chatter[:1] if not wording.ORDINARY.match(message.head)]
    neighbours = [messages[later] for later in reversed(vague) if not wording.is_side_work(messages[later].head)][:3]
    if _is_a_tools_own(messages[index]):
        neighbours += takewhile(_is_a_tools_own, before[:2])
    return DecidingError(messages[index], messages[start:index][::-1], neighbours, preceding, lines)


def _is_a_lasting_error(message: Message) -> bool:
    return message.is_error and message.level != "warning" and not message.is_retried


def _shows_no_progress(message: Message) -> bool:
    """A script's commands print unlogged lines whether the ones before them failed or not."""
    is_chatter = message.level is None and not (message.is_retried or wording.RECOVERED.search(message.head))
    return is_chatter or _is_a_lasting_error(message)


def _is_a_tools_own(message: Message) -> bool:
    """As in `pg_dump: error: …`."""
    is_plain = message.level is None and not message.is_exception and _is_a_lasting_error(message)
    return is_plain and bool(shapes.TOOL_PREFIX.match(message.head))
