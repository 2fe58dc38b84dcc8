"""What the class rules see of an error: its wording without names and data, then the codes that it carries."""

import re

from understudy.diagnose.http_statuses import http_statuses
from understudy.diagnose.phrases import Sentence
from understudy.diagnose.row_values import mask_row_values

_URL_PATH_OR_FLAG = re.compile(
    r"://[^\s\"']*+|(?<![\w/])\.?/[\w.~-][^\s\"':]*+|(?<![\w-])--?[a-z][\w-]*+|\b\w++=(?=\d)(?<!code=)(?<!status=)"
    r"|(?<![\w./-])(?:[\w.-]++/)++[\w-]++\.\w++|(?<![\w-])-(?:XX:|D[a-z])[^\s\"',]*+"
)
# An error's code is quoted too, as in {"error": "invalid_grant"} or (401, 'unauthorized').
_QUOTED_NAME = re.compile(
    r"""((?:(?<![A-Za-z])[Ee]rror|[Cc]ode(?:Name)?|[Rr]eason|[Ss]tatus|[Tt]ype|[Mm]essage|oauth2)"""
    r"""\\?["']? ?[:=] ?\\?|\d, |(?:Error|Exception): )?"""
    r"""(?<!\w)(["'`])(?!\w*(?i:error|code|codename|reason|status|type|message)\2 ?:)[\w.$-]++\2"""
)
_HOST = re.compile(r"(?<![\w.-])(?:[a-z\d-]++\.)+(?:com|net|org|io|svc|local|internal)\b(?!\.\w)")
_BARE_NAME = re.compile(
    r"\b(model|table|column|field|stream|relation|test|view|topic|job|task|queue|bucket|collection|database|tenant) "
    r"[a-z\d]++[_.-][\w.-]++"
)
# Without a word between them, "ValueError: argument" would read as "error argument".
_END_OF_TYPE = re.compile(r"(?<=[a-zA-Z])(Error|Exception): ")
_SQLSTATE = re.compile(
    r"(?:(?i:sql ?state)\W{1,4}|\d \(|\(['\"]|'C': '|code: '|ERROR \[|Exception[^:]{0,12}: )"
    r"((?:[0-5][\dA-F]|HY|IM|XX)[\dPST]\d[\dA-Z])\b"
)
# Where each engine's clients print its error number.
_ENGINE_CODES = {
    "MySQL": re.compile(r"(?:^(?=\d++ \()|ERROR |Error |Got error: |Error: \(?)([1-4]\d{3})(?: \(\w{5}\)|, ['\"]|: )"),
    "MSSQL": re.compile(r"(?:Msg |Error Number: ?|mssql.{0,30}: \(|SQL Server\].{0,400}?\. ?\()(\d{3,5})\b"),
    "Snowflake": re.compile(r"\b(\d{6})(?: \(\w{5}\))?: "),
    "ClickHouse": re.compile(r"Code: (\d{1,4})[.,]\s.{0,24}DB::"),
    "DB2": re.compile(r"(?:SQLCODE ?[=:] ?-|\bSQL0*+(?=\d++N))(\d{3,5})"),
}
_WRONG = r"(?i:invalid|missing|unknown|unsupported|unrecogni[sz]ed|illegal|bad)"
_CAPITALS = r"(?!(?:JSON|XML|CSV|SQL|UUID|HTTP|UTF|DATE|TIMESTAMP|NUMERIC|INTEGER|JWT|ID|ERROR)\b)[A-Z][A-Z\d_]{2,}+\b"
_BAD_VARIABLE = re.compile(
    r"(?<! to )\b[A-Z]{2,}+_[A-Z\d_]++(?:=\S*+)?[\"']?:? "
    r"(?:must|should|not|missing|required|is (?:not|empty|missing|invalid|required|unset))"
    rf"|(?:^|: ){_CAPITALS}(?:(?:=\S*+)? (?:must|should|has to) be|=\S*+ is (?:not|invalid))"
    r"|(?:parsing|parse|reading|check|env) [A-Z]{2,}+_[A-Z]"
    rf"|{_WRONG}(?: required)?:? [\"'$]?[A-Z]{{2,}}+_[A-Z]"
    rf"|(?:^|: ){_WRONG} {_CAPITALS}(?:$|[:=]| value| [\"']| \S++$)"
    rf"|(?:{_WRONG} value|not a valid)[^:]{{0,40}}? (?:for|in|of) (?:[a-z]++/|[\"'$])?{_CAPITALS}"
)
# Tags stand for a shape of text, which no list of words could name.
_TAGS = {
    "#bad-variable": _BAD_VARIABLE,
    "#variable": re.compile(r"\$\{?[A-Z]{2}|(?:^|\b(?:Error:|[Ss]et|[Cc]heck|variable) )[A-Z]{2,}+_[A-Z][A-Z_]++(?!:)"),
    "#secret-variable": re.compile(
        r"(?:PASSWORD|PASSWD|PASSPHRASE|(?<!PAGE)_TOKEN|_SECRET|(?:API|ACCESS|SECRET|PRIVATE)_KEY(?:_ID)?)\b"
    ),
    "#secret-setting": re.compile(
        r"""["'`]\w{0,30}(?:password|(?<!page_)token|secret|(?:api|access|private)_?key)["'`]"""
    ),
    "#secret-path": re.compile(
        r"/(?:secrets?|credentials?|creds)/|/[\w.-]{0,40}(?:password|token|credentials)[\w.]*+['\":]"
    ),
    "#grpc-refusal": re.compile("PERMISSION_DENIED"),  # in lower case it is as likely a file's
    "#flag": re.compile(r"(?:^|: |for |of )[\"']?(?:-\w/)?--[a-z]"),
    "#bad-argument": re.compile(r"error: argument [\w/-]++: "),  # argparse
    "#settings-file": re.compile(r"(?:conf(?:ig)?|settings)(?:/[\w.-]{1,60})?\.(?:json|ya?ml|toml|ini)\b"),
    "#nearly-full": re.compile(
        r"\b(?:9\d|100)(?:\.\d)?% (?:full|used)|\d ?[KMGT]i?B? (?:free|left|available) (?:on|in) /"
    ),
    "#sigkill": re.compile(r"(?:code|status|returned)(?: of)?[ :=]{1,2}-9\b"),  # as Python reports it
}


def sentence_of(error: str) -> Sentence:
    """Paths, hosts, flags, names (a column "token_expired") and the values of rows say nothing of the class."""
    error = mask_row_values(error[:2000])
    unnamed = _BARE_NAME.sub(r"\1 NAME", _HOST.sub(" ", _URL_PATH_OR_FLAG.sub(" ", error)))
    unnamed = _QUOTED_NAME.sub(lambda match: match[0] if match[1] else " NAME ", unnamed)
    terms = [_END_OF_TYPE.sub(r"\1 says ", unnamed)]
    terms += [f"http {status}" for status in http_statuses(error)]
    terms += [f"SQLSTATE {state} SQLSTATE class {state[:2]}" for state in _SQLSTATE.findall(error)]
    terms += [f"{engine} {code}" for engine, printed in _ENGINE_CODES.items() for code in printed.findall(error)]
    return Sentence(" ".join(terms), [tag for tag, shape in _TAGS.items() if shape.search(error)])
