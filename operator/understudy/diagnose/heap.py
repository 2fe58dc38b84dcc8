"""A runtime that is given a heap size keeps to it, whatever the container's limit. With none it follows the limit."""

import re
from collections.abc import Iterable

from understudy.api.base import Json
from understudy.diagnose.diffs import as_lines

_JVM_HEAP = r"-Xmx|-XX:MaxHeapSize|--driver-memory|spark\.driver\.memory"
# What the error says, and the flags that fix that limit.
_LIMITS = {
    r"Java heap space|GC overhead limit exceeded": _JVM_HEAP,
    r"OutOfMemoryError: Metaspace": r"-XX:MaxMetaspaceSize",
    r"(?i)direct buffer memory": rf"-XX:MaxDirectMemorySize|{_JVM_HEAP}",
    r"JavaScript heap out of memory": r"--max[-_]old[-_]space[-_]size(?![-_])",
}


def flag_that_was_hit(error: str, settings: Iterable[Json | str]) -> str | None:
    """The flag among `settings` that sets the limit which the error speaks of."""
    flags = next((flags for words, flags in _LIMITS.items() if re.search(words, error)), None)
    if flags is None:
        return None
    lines = (line for setting in settings for line in as_lines(setting) if not line.lstrip().startswith("#"))
    return next((match[0] for line in lines if (match := re.search(flags, line))), None)
