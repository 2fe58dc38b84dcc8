"""A name for a cause, which is the same for two runs only if they failed for the same reason.

Known-issue rules store signatures. Any change to what this module returns needs a new VERSION.
"""

import hashlib
import re

from understudy.diagnose.deciding_error import DecidingError
from understudy.diagnose.error_wording import names_a_known_reason
from understudy.diagnose.failing_host import failing_host
from understudy.diagnose.normal_form import normalise

VERSION = "v1"

# Errors that read the same wherever they happen, so that only the place tells two of them apart.
_SAYS_NOT_WHERE = re.compile(r"NoneType|nil pointer|NullPointerException$|index out of range|by zero|^[A-Z]\w++$")
_SAYS_ONLY_THE_VALUE = re.compile(r"ValueError: (?:invalid literal|could not convert)")
_NO_SUCH_HOST = re.compile(r"bad address|no such host|not known|ENOTFOUND|UnknownHost|not resolve host")


def signature_of_error(found: DecidingError) -> str:
    error = found.message
    parts = [normalise(error.summary)]
    # Python prints the root cause first; the JVM prints it last, so there it is the error itself.
    if found.chain and not error.head.startswith("Caused by"):
        parts.append(normalise(found.chain[-1].summary))
    if found.preceding and not (error.is_exception or names_a_known_reason(error.summary)):
        parts.append(normalise(found.preceding[0].summary))  # which may be the real reason
    if _SAYS_NOT_WHERE.search(error.head):
        parts.append(error.function)
    if _SAYS_ONLY_THE_VALUE.match(error.head):  # and values are left out
        parts.append(error.source)
    if _NO_SUCH_HOST.search(error.summary):  # here the name is the cause
        parts.append(failing_host(error.summary) or "")
    return _sign(*parts)


def signature_of_reason(reason: str, message: str) -> str:
    if reason in ("ErrImagePull", "ImagePullBackOff"):  # the kubelet alternates between the two for one fault
        reason, message = "ErrImagePull", message.rpartition("ErrImagePull: ")[2]
    if reason == "Evicted":  # the sentences after the first list whichever containers were largest
        message = message.partition(". ")[0]
    return signature_of_ending(reason, message)


def signature_of_ending(ending: str, last_words: str) -> str:
    return _sign(ending, normalise(last_words))


def _sign(*parts: str) -> str:
    """A valid label value that carries no text of the log."""
    digest = hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()
    return f"{VERSION}-{digest[:16]}"
