"""The one place where secrets leave text, before it is cut, signed, stored or shown."""

import re
from collections.abc import Iterable, Iterator

from understudy.diagnose.credential_patterns import Span, credential_spans
from understudy.diagnose.row_values import mask_row_values
from understudy.diagnose.secret_forms import forms_of
from understudy.evidence.log_lines import ESCAPE_SEQUENCE

__all__ = ["REDACTED", "Scrubber", "mask_row_values"]

REDACTED = "[redacted]"

_COLOUR_IN_JSON = re.compile(r"\\u001[bB]\[[\d;]*+m")
# Controls, marks that are invisible or reverse the text around them, and halves of characters.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")

_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL_WORD = re.compile(
    r".*(?:password|passwd|passphrase|secret|credential|apikey|accesskey|privatekey).*|.*token|(?:db|ssh|pg)?pass"
    r"|pwd?|keys?|auth|authorization|bearer|creds?|cookie|salt|pin|pat|signature|webhook|netrc|rsa"
)
_NOT_THE_CREDENTIAL = re.compile(
    r".* (?:file|path|dir|name|ttl|timeout|type|method|mode|enabled|column|field|prefix|py|sh|sql|js)"
    r"|.*\b(?:token|auth) (?:url|uri|endpoint|host)"
    r"|.*\b(?:primary|foreign|sort|partition|unique|replication|merge|cursor|cache|object|public) keys?"
)


class Scrubber:
    """Removes the given Secret values, and anything that looks like a credential."""

    def __init__(self, secret_values: Iterable[bytes] = ()) -> None:
        forms = {_printable(form) for value in secret_values for form in forms_of(value)}
        # The mark is among them so that scrubbing twice cannot eat into it.
        self._forms = (forms | {REDACTED}) - {""}

    def text(self, text: str) -> str:
        text = _printable(text)
        # Everything is found before anything is replaced: one secret may overlap another.
        kept: list[str] = []
        position = 0
        for start, end in sorted([*self._value_spans(text), *credential_spans(text)]):
            if start > position or not kept:
                kept += [text[position:start], REDACTED]
            position = max(position, end)
        return "".join(kept) + text[position:]

    def literal(self, name: str, value: str) -> str:
        """The value of a variable, a flag or a ConfigMap key, as a diff may show it."""
        return REDACTED if value and _names_a_credential(name) else self.text(value)

    def _value_spans(self, text: str) -> Iterator[Span]:
        for form in self._forms:
            start, only_as_a_word = text.find(form), _could_be_part_of_a_word(form)
            while start >= 0:
                end = start + len(form)
                if not only_as_a_word or _stands_alone(text, start, end):
                    yield start, end
                start = text.find(form, end)


def _could_be_part_of_a_word(form: str) -> bool:
    """A user called "data" must not take a bite out of "database"."""
    in_one_case = form[1:] in (form[1:].lower(), form[1:].upper())
    return len(form) < 5 or (len(form) < 9 and in_one_case and (form.isalpha() or form.isdigit()))


def _stands_alone(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 3) : start]
    follows_an_escape = before[:1] == "%" or before[-2:] in ("\\n", "\\t", "-p")
    return (follows_an_escape or not before[-1:].isalnum()) and not text[end : end + 1].isalnum()


def _printable(text: str) -> str:
    text = _COLOUR_IN_JSON.sub("", ESCAPE_SEQUENCE.sub("", text))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("", text)


def _names_a_credential(name: str) -> bool:
    words = [word.lower() for word in _NAME_WORDS.findall(name[-256:])]
    return any(map(_CREDENTIAL_WORD.fullmatch, words)) and not _NOT_THE_CREDENTIAL.fullmatch(" ".join(words))
