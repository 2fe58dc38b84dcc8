"""Groups a log's lines into messages, and drops stack frames, usage text and asides."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from understudy.diagnose import error_wording as wording
from understudy.diagnose import line_shapes as shapes
from understudy.diagnose.log_formats import Level, Line

_MOST_DETAILS = 12
_LONGEST_DETAIL = 400


@dataclass(slots=True)
class Message:
    """A line, with the lines that continue it."""

    head: str
    level: Level | None
    line_number: int
    is_exception: bool = False
    details: list[str] = field(default_factory=list)
    function: str = ""  # the innermost frame's
    source: str = ""  # the statement that raised it, as Python prints it
    chained: bool = False  # it caused the exception before it, or was caused by it
    raised_from: bool = False  # the exception before it is its stated cause, not just one that was being handled

    @property
    def summary(self) -> str:
        """The head, and as much of the rest as it takes to say what went wrong."""
        causes = [detail for detail in self.details if shapes.NAMES_THE_CAUSE.match(detail)]
        if causes or not self.details or wording.stands_alone(self.head):
            return " ".join([self.head, *causes[-1:]])
        is_a_list = self.details[0].startswith(("- ", "* "))  # one reason for each table
        return " ".join([self.head, *self.details[: 1 if is_a_list else 4]])

    @property
    def whole(self) -> str:
        return " ".join([self.head, *self.details])

    @property
    def is_error(self) -> bool:
        if shapes.ECHO.match(self.head):
            return False
        if self.level == "error" or self.is_exception:
            return True
        if self.level == "info" and not shapes.TOOL_PREFIX.match(self.head):
            return False
        return wording.sounds_like_an_error(self.head)

    @property
    def is_retried(self) -> bool:
        return bool(wording.RETRYING.search(self.head))

    @property
    def is_closing(self) -> bool:
        return wording.is_closing(self.summary)

    @property
    def says_why(self) -> bool:
        is_a_heading = shapes.DBT_ERROR.match(self.head) and not self.details and ": " not in self.head
        return not (is_a_heading or self.is_closing or wording.is_vague(self.summary))


def messages_of(lines: Iterable[tuple[int, Line]]) -> list[Message]:
    reader = _Reader()
    for number, line in lines:
        if text := line.text.strip(" \t|│"):
            reader.read(number, line, text)
    return reader.messages


class _Reader:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._traceback: Message | None = None  # gathers a Python traceback until its exception comes
        self._link = ""  # Python's sentence between two exceptions
        self._in_usage = False
        self._is_open = False  # the last message can take more lines

    def read(self, number: int, line: Line, text: str) -> None:
        last = self.messages[-1] if self.messages else None
        if "Traceback (most recent call last)" in text:
            # A traceback that a warning brought with it was caught.
            caught = line.level == "warning" or (last and last.level == "warning" and last.is_retried)
            self._traceback = Message("", "warning" if caught else None, number, is_exception=True)
        elif frame := shapes.PYTHON_FRAME.match(text):
            self._traceback = self._traceback or Message("", None, number, is_exception=True)
            self._traceback.function = frame[1] or ""
            if "<frozen" not in text:  # such a frame shows no source, so its caller's is kept
                self._traceback.source = ""
        elif self._traceback and line.text[0] in " │╭╰" and not shapes.EXCEPTION.match(text):
            self._traceback.source += text[:200] if text[0] not in "^~" else ""
        elif text.startswith(("The above exception was", "During handling of the above")):
            self._link = text
        elif shapes.FRAME.match(line.text):
            if last and not last.function and (function := shapes.FUNCTION.match(text)):
                last.function = function[1]
        elif shapes.USAGE.match(text):
            self._in_usage, self._is_open = True, False
            if not (last and last.is_error):
                self.messages.append(Message(text, "error", number))
        elif not self._in_usage or line.logged or shapes.ENDS_USAGE.match(line.text):
            self._in_usage = False
            if self._traceback or not self._is_taken_by(last, line, text):
                self._begin(number, line, text, last)

    def _is_taken_by(self, last: Message | None, line: Line, text: str) -> bool:
        """Adds the line to the last message if it belongs there. An aside is taken, and dropped."""
        # An error may be a bare number, of which only the detail has words.
        explains_a_number = last and text.startswith("DETAIL:") and last.whole.rpartition(" ")[2].isdecimal()
        if shapes.ASIDE.match(text) and not explains_a_number:
            return True
        if not (last and (explains_a_number or (self._is_open and _continues(last, line, text)))):
            return False
        if len(last.details) < _MOST_DETAILS or text.startswith("[cause]"):
            last.details.append(text[:_LONGEST_DETAIL])
        return True

    def _begin(self, number: int, line: Line, text: str, last: Message | None) -> None:
        message = self._traceback or Message("", line.level, number, bool(shapes.EXCEPTION.match(text)))
        message.head, message.line_number = text, number
        message.chained = bool(self._link) or text.startswith(shapes.CAUSED_BY)
        message.raised_from = self._link.startswith("The above")
        belongs_to_last = message.is_exception and (message.chained or not (line.logged or self._traceback))
        if last and last.level == "warning" and belongs_to_last:
            message.level = "warning"
        self.messages.append(message)
        self._traceback, self._link, self._is_open = None, "", True


def _continues(last: Message, line: Line, text: str) -> bool:
    if text.startswith("[cause]"):
        return True
    if text.startswith(shapes.CAUSED_BY) or shapes.DBT_ERROR.match(text):
        return False
    if line.logged:
        return line.text.startswith("   ") and line.level in (None, last.level) and last.is_error
    if shapes.EXCEPTION.match(text):
        return False
    if line.text[0] in " \t":
        return last.is_error or last.level == "warning"
    if wording.is_closing(text) or shapes.TOOL_PREFIX.match(text):
        return False
    if last.head.endswith((":", "{")):
        return last.is_error
    has_frames_below = "." in last.function  # as on the JVM, where they end the message
    return last.is_exception and not has_frames_below and not wording.PROGRESS.match(text)
