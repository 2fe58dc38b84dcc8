"""The host that an error names, by which failures in many workloads are known for one outage."""

import re

_NAME = r"([A-Za-z0-9][\w.-]{0,252}+)"
# The surest first.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?i)(?:\bhost=|server (?:at|on) |\bhost(?: ?name)? (?=['\"])|bad address "
        rf"|resolve (?:host address )?(?=['\"]))['\"]?{_NAME}",
        rf"\b(?!file|s3|gs)[a-z][a-z\d+]{{1,20}}://(?:[^\s/@]{{1,200}}@)?{_NAME}",
        rf"(?:lookup|resolve host(?:name)?:?|ENOTFOUND|EAI_AGAIN|UnknownHostException:|connect to host"
        rf"|remote host \() ?{_NAME}",
        rf"(?i)(?:connect(?:ion|ing)? to) {_NAME}(?= port|:\d)",
        r"(?<![\w./:-])((?:\d{1,3}\.){3}\d{1,3}|[a-z][\w.-]{0,252}+(?<!\.py)(?<!\.go)(?<!\.js)(?<!\.rb)"
        r"(?<!\.sql)(?<!\.java)):\d{2,5}\b(?![:.]\d)",
        r"\"([a-z\d-]++(?:\.[a-z\d-]++)++)/[\w./-]++[:@]",  # an image's registry
    )
]


def failing_host(*errors: str) -> str | None:
    """From the first of the errors that names one."""
    searches = (pattern.search(error[:1000]) for error in errors for pattern in _PATTERNS)
    return next((found[1].lower().rstrip(".") for found in searches if found), None)
