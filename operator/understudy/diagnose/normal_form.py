"""An error without what differs between two runs that failed for the same reason: ids, times, addresses and counts.

Signatures are made of it, so any change here needs a new signature.VERSION.
"""

import re

from understudy.diagnose.http_statuses import http_statuses
from understudy.diagnose.row_values import mask_row_values

_LONGEST = 1300

_POD_LETTERS = "[bcdfghjklmnpqrstvwxz2456789]"  # the alphabet of the suffixes that Kubernetes generates
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|(?:sept?|nov|dec)(?:ember)?"
    "|oct(?:ober)?)"
)
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
# Ids such as cus_NffrFeUfNVxHib may have no digit: only their capitals tell them from names.
_PREFIXED_ID = re.compile(r"\b([a-z]{2,8}_)(?=(?:[a-z]*+[A-Z\d]){4})[A-Za-z\d]{10,}+\b")

# In order, on the error in lower case.
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:exception in thread \"[^\"]*+\"|caused by:|uncaught) ", ""),
        # A pod's name that was cut to 63 characters has no hyphen before its suffix.
        (rf"(?<![\w-])[a-z\d-]{{58}}{_POD_LETTERS}{{5}}(?:_[\w-]++)?(?![\w-])", "pod"),
        # Ids and times.
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "#"),
        (
            r"\b((?:request|trace|correlation|query|job|run|session|host|connection|span|ray"
            r"|activity)[ _-]?id\W{1,4})[\w+/=:.-]++",
            r"\1#",
        ),
        (r"(?<!\d)\d{4}[-/]\d\d[-/]\d\d(?:[t _]\d\d[:-]?\d\d(?:[:-]?\d\d)?(?:[.,]\d++)?(?:z|[+-]\d\d:?\d\d)?)?", "#"),
        (rf"\b(?:{_WEEKDAY},? )?(?:\d\d? {_MONTH}|{_MONTH} ++\d\d?)\b", "#"),
        (r"(?<![\w.:-])\d\d?:\d\d(?::\d\d)?(?:\.\d++)?(?: [ap]m)?(?: (?:utc|gmt|[a-z]{1,2}[sde]t))?\b(?!:\w)", "#"),
        (r"\b(cf-ray\W{1,4}|bqjob_|script_job_|cursor=)[\w=-]++", r"\1#"),
        # Addresses: a rehearsal talks to other hosts than production does.
        (r"\bserver localhost:8080 was refused", "no kubeconfig"),  # what kubectl falls back on
        (r"\?[\w%.$\[\]-]++=[^\s\"')]*+", ""),
        (r"\b(?:postgres(?:ql)?|mysql|mongodb|redis|amqp|sqlserver)[\w+]{0,12}://[^\s\"']++", "@"),
        (r"://[^\s/\"']++", "://@"),
        (
            r"(?<![\w./-])[\w.-]++/\d{1,3}(?:\.\d{1,3}){3}:\d++"  # the JVM's name/address
            r"|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d++)?|\[[0-9a-f]*+:[0-9a-f:]++\](?::\d++)?"
            r"|(?<![\w:])[0-9a-f:]{0,30}::[0-9a-f:]*+(?!\w)",
            "@",
        ),
        (r"(?<![\w.-])[\w.-]++(?<!\.py)(?<!\.go)(?<!\.js)(?<!code)(?<!status)(?<!error)(?<!http):\d{2,5}\b", "@"),
        (
            r"\b(host(?: name)?[=:]? ?|server (?:at|on) |address |lookup |resolve(?: host(?:name)?)?:? "
            r"|connect to |connection to )([\"'])[^\"']++\2",
            r"\1@",
        ),
        (
            r"\b(lookup|resolve host(?:name)?:?|connect to(?: host)?|connection to|enotfound|eai_again"
            r"|unknownhostexception:) (?!server\b)[\w.-]++",
            r"\1 @",
        ),
        (
            r"(?<![\w./-])(?:[a-z0-9-]++\.)+(?:com|net|org|io|dev|local|svc|internal|cloud|example"
            r"|test)\b(?!\.\w)|\blocalhost\b",
            "@",
        ),
        (r"@(?:[ ,]*+\(?@\)?)++", "@"),
        (r"\bport[ =]\d++", "port"),
        # Where it ran.
        (rf"(?<![\w.-])[\w.-]{{1,63}}-{_POD_LETTERS}{{5}}(?:_[\w-]++)?(?![\w-])", "pod"),
        (
            r"\b(namespace[ :=]++|node[ :=]++(?=\S*[\d-])|pods? (?=\")|(?:secret"
            r"|configmap) (?=[\w-]++/))\"?[\w.-]++\"?",
            r"\1",
        ),
        (rf"-{_POD_LETTERS}{{10}}\b", ""),
        (r"(/tmp/|/temp/)(?:tmp[\w.]{6,}+|[\w-]++\.(?=[a-z]*+\d)\w{6}\b)", r"\1#"),
        (r"(/(?:tmp|temp|scratch)/)[\w.-]++(?=/)", r"\1#"),
        (r"/tmp\w{8}\b", "/tmp#"),
        (r"\b0x[0-9a-f]++", "#"),
    )
]
# A number is kept where it is the cause: a status, an error code, an exit code.
_CODE = (
    r"(?:\bhttp(?:/[\d.]++)?|status(?:[ _]?code)?|\bcode|errno|error|exception|sqlstate|returned|responded(?: with)?"
    r"|\bgot|response|signal|\bmsg|curl|failed with|forbidden|received)"
    r"[\s:=\"'(\[-]{1,4}\d{1,6}\b(?![.,]\d| (?:rows|records|bytes|col|field|item))"
    r"|\b[45]\d\d(?<!tid ...)(?<!char ...)(?=:? (?:client|server|unauth|forbid|not found|bad (?:req|gate)|too many"
    r"|internal|service|gateway|error|response|from))"
    r"|(?:(?<=code )|(?<=error ))[a-z]{1,3}\d{3,5}\b|\b[a-z]\d{4,5}(?=: )"
    r"|\b(?:ora|tns|pls|sp2)-\d++|\baadsts\d++|\bsqlstate[ \[=:]++\w{5}|^\d{3,6}\b(?= \()"
)
_WITH_A_DIGIT = r"[a-z_]++\d{1,2}(?:_?[a-z][a-z_]*+)?"
_IDENTIFIER = (  # 'address2' is not 'address1', nor s3cmd bzip2
    rf"(?<=[\"'`]){_WITH_A_DIGIT}(?=[\"'`])|\b(?:column|field|name|variable):? (?:[a-z_]++\.)?{_WITH_A_DIGIT}\b"
    rf"|\b{_WITH_A_DIGIT}(?=: (?:command not|not found|unbound|parameter)| is not (?:set|defined)| must be set)"
)
_NUMBER = r"(?<![a-z0-9])(?=[a-z]*+\d)[a-z0-9]++(?:[.,:]\d[a-z0-9]*+)*+|\b[a-f]{8,}+\b"
_NUMBERS = re.compile(
    rf"(?P<kept>{_CODE}|{_IDENTIFIER}|\b(?:u?int|float|utf|sha|base|s|v|ipv)\d{{1,3}}\b(?![.:]\d))|{_NUMBER}"
)
_COUNTS = re.compile(
    r"-?#(?:[\s,:_/.-]*+#)*+(?:\.? ?(?:[kmgt]i?b|bytes?|ms|(?:second|sec|minute|min|hour|day)s?)\b)?"
    r"(?: (\w+?)(?:s|\(s\))?\b)?"
)
# "orders: denied; users: denied; ...": how many tables follow the first changes from run to run.
_FURTHER_TABLES = re.compile(
    r"(?:;| \||,) (?![\"']?(?:cause|reason|error|err|sqlstate|code|status|message|details?|response)\b)"
    r"(?:(?:table|stream) )?[\"']?[\w.]++[\"']?(?: failed)?(?::| \(| -) ?"
)
_OF_TABLES = re.compile(r"\b(?:table|stream|model|collection|object)(?:s|\(s\))?\b")
_QUOTED_NAME = re.compile(r"(?<=[\"'`])[\w .-]{1,64}+(?=[\"'`])|\b\w++(?= is not defined)")


def normalise(error: str) -> str:
    masked = _PREFIXED_ID.sub(r"\g<1>0", mask_row_values(error[:_LONGEST]))
    text = _first_reason(" ".join(masked.lower().split()))
    statuses = http_statuses(text)[:1]
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    text = _NUMBERS.sub(lambda match: match["kept"] or "#", text)
    text = _COUNTS.sub(r"#\1", text).rstrip(" .;,'\"}])")
    # The key 'Price' is not 'price'.
    capitalised = {name for name in _QUOTED_NAME.findall(masked) if name != name.lower() and name.lower() in text}
    # Where a long error was cut depends on the lengths of its ids, so its end is left out.
    return " ".join([text[: _LONGEST // 3] if len(error) >= _LONGEST else text, *statuses, *sorted(capitalised)])


def _first_reason(text: str) -> str:
    for further in _FURTHER_TABLES.finditer(text):
        first, reason = text[: further.start()], text[further.end() :][:12].partition(";")[0]
        is_a_list = _OF_TABLES.search(first) and (further[0][0] != "," or further[0][2] in "'\"")
        if ":" in first and (is_a_list or (len(reason) >= 6 and reason in first)):
            return first
    return text
