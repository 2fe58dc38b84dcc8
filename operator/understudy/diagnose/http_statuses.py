"""The HTTP statuses in an error, and not the row counts, line numbers and ports that look like them."""

import re

_LEADS_UP_TO_ONE = (
    r"\bhttp(?:/[\d.]++)?|status(?:[ _]?code)?|\bcode|error|exception|returned|responded|response|answered|replied"
    r"|\bgot|received|failed|too many|->|=>|\b(?:get|post|put|patch|delete) \S*/\S*+"
)
_GOES_ON_AS_A_NUMBER = r"[.,]\d|\. db::| (?:rows|records|results|bytes|items|files|columns|times|of|ms)\b"
_STATUS = re.compile(
    rf"(?:{_LEADS_UP_TO_ONE})(?: with| an?| of| was)?[\s:=\"'(\[-]{{1,5}}([45]\d\d)\b(?!{_GOES_ON_AS_A_NUMBER})"
    r"|(?<!\w)(?<!values |length )(?<!index |count |batch |range )(?<!rows |page |size |line )[(\[]([45]\d\d)[)\]]"
    r"|\b([45]\d\d):? (?:client error|server error|error|response|status|from|get|post|put)\b"
)
_COULD_BE_ONE = re.compile(r"[45]\d\d")  # far quicker to look for


def http_statuses(text: str) -> list[str]:
    if not _COULD_BE_ONE.search(text):
        return []
    return ["".join(groups) for groups in _STATUS.findall(text.lower())]
