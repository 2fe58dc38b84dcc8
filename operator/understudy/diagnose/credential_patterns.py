"""Text that looks like a credential, whoever it belongs to.

A pattern that is always tried opens with a literal, which `re` finds far faster than an alternation. All
repeat possessively or within a bound, which keeps the search linear.
"""

import base64
import re
from collections.abc import Iterator

Span = tuple[int, int]

# Tokens that their issuers made recognisable. The group, if there is one, is the secret part.
_ISSUED = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:\s|\\+[nr])*+(?:(?:Proc-Type|DEK-Info|Version): [\w,. -]++|[A-Za-z0-9+/=]{16,}+"
        r"|[A-Za-z0-9+/=]++(?! )))*+"
        r"(?:(?:\s|\\+[nr]|[A-Za-z0-9+/=]){0,24}-----END [A-Z0-9 ]{0,40}-----)?",
        r"eyJ[\w-]{10,}+(?:\.[\w-]*+){0,4}",  # JWT, or other JSON in base64
        r"A(?<![A-Za-z0-9]A)(?:[KS]IA[A-Z0-9]{16}\b|Iza[\w-]{30,}+|GE-SECRET-KEY-1\w++|TATT3[\w=-]{20,}+)",
        r"g(?<![A-Za-z0-9]g)(?:h[pousr]_\w{20,}+|ithub_pat_\w{20,}+|l(?:pat|rt|dt|ptt)-[\w.-]{16,}+|lsa_\w{20,}+)",
        r"k(?<=[sr]k)(?<![A-Za-z0-9]..)(?:_(?:live|test)_\w{8,}+|-(?=[\w-]{0,60}[A-Z0-9])[\w-]{20,}+)",
        r"x(?:ox[a-z]|app)-[\w-]{10,}+",
        r"y(?:a29\.[\w.-]{20,}+|pi-AgE[\w-]{20,}+)",
        r"_(?:(?<=\bhf_)|(?<=\bnpm_)|(?<=\bwhsec_)|(?<=\bshpat_)|(?<=\bdop_v1_))[A-Za-z0-9]{24,}+",
        r"G(?:(?<=\bSG)\.[\w-]{16,}+\.[\w-]{16,}+|OCSPX-[\w-]{20,}+)",
        r"v(?<=\bhv)[sb]\.[\w-]{20,}+",
        r"_(?:(?<=\bdckr_pat_)|(?<=\blin_api_)|(?<=\bntn_))[\w-]{24,}+",
        r"xkeysib-[\w-]{24,}+",
        r"pat-(?:na|eu)\d-[\w-]{30,}+",
        r"1//0[\w-]{30,}+",  # Google's refresh tokens
        r"Q~(?<=\dQ~)[\w~.-]{30,}+",  # Microsoft Entra's client secrets
        r":(?<=\d{8}:)(AA[\w-]{30,}+)",  # Telegram's bots
        r"_KEY=((?=[A-Za-z+/]{0,40}\d)[A-Za-z\d+/]{16,}+=*+)(?![\w.-])",
        r"dapi[0-9a-f]{32}",
        r"hooks(?:\.slack\.com/\w++)?/((?:T|\d{17})\w*+/[\w/-]{16,}+)",
    )
]

# The patterns below run on the text in lower case.
_QUOTED = r"""\\++"(?P<escaped>[^"\n]*?)\\++"|b?"(?P<double>(?:[^"\\\n]|\\.)*+)"?|b?'(?P<single>(?:[^'\\\n]|\\.)*+)'?"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>[^\s"'](?:[^\s&;,"'\\]|[&;,](?![\w .-]{{1,40}}[=:]|\s|$|["'])|\\(?![n"]))*+))"""
_ASSIGNMENT = re.compile(
    rf"""(?:[_-]?(?:\d{{1,2}}|value|base64|b64|prod|hash))?(?P<sign>\\{{0,3}}["']?\]?[ \t]{{0,20}}(?:=>|:=|=(?!=)"""
    rf"""|:(?!:))[ \t]*+|[ ]|>){_VALUE}"""
)
_KEY_KINDS = (
    "api|access|secret|private|account|auth|app|client|license|signing|encryption|master|session|subscription"
    "|admin|service|ssh"
)
_KEY = "|".join(f"(?<={kind}key)|(?<={kind}[_. -]key)" for kind in _KEY_KINDS.split("|"))
_BASIC = re.compile(r"basic ([a-z0-9+/]{8,}+=*+)")
_LOGIN_START = re.compile(rb"[\w.@+\\-]*+(?::|$)")
_NAMES = [
    re.compile(name)
    for name in (
        r"pass(?:word|wd|phrase|code|(?<![a-z]pass)|(?<=dbpass)|(?<=sshpass))",
        r"pw(?:d(?<!oldpwd)|(?<=_pw))",
        r"secret",
        r"token",
        rf"key(?:{_KEY}|(?<=[?&]key)|(?<=-key)(?=-data))(?:[_-](?:id|data|base))?",
        r"credentials?",
        r"auth(?<![a-z]auth)",
        r"sig(?:(?<=[?&;]sig)|nature(?==))",
    )
]
# Credentials known by their place. A pattern is compiled and tried only if the text has the words before it.
_POSITIONAL = (
    # URLs and connection strings
    ("://", r"://[^\s:/\"]{0,128}+:(?!\d{1,5}(?:[/?,]|\s))((?:(?!://)[^\s\"]){1,256})@(?=[\w\[-])"),
    ("://", r"://([\w-]{20,256}+)@(?![\w-]{1,30}\.(?:dfs|blob)\.)"),
    ("@tcp(", r":(?<=\w:)([^\s:]{1,128})@tcp\("),
    (":thin:", r":thin:\w{1,64}/([^@\s]{1,128})@"),
    # HTTP
    (
        "authorization",
        r"authorization\\?[\"']?\]?[ \t]?[:=]>?[ \t]?\[?\\?b?[\"']?"
        r"(?:(?:bearer|basic|token|apikey|negotiate|ssws|splunk|bot|key) )?+"
        r"((?=[^\s\"']{0,40}[\d=])[^\s\"'\\]{6,}+|(?<=[a-z] )[^\s\"'\\]++|[^\s\"'\\]{20,}+)",
    ),
    ("bearer ", r"bearer ((?=[a-z._~+/-]{0,40}[\d=])[\w.~+/-]{8,}+=*+|[\w.~+/-]{24,}+=*+)"),
    ("cookie", r"cookie[\"']?: ?[\"']?([\w.-]{1,64}=[^\n\"']++)"),
    ("auth=(", r"auth=\([\"'][^\"'\n]{0,128}[\"'], ?[\"']([^\"'\n]++)"),
    ("', ", r"-(?:token|key)', b?'([^'\n]++)'\)"),  # a header as a Python tuple
    ("key provided: ", r"key provided: ((?=[a-z_*-]{0,40}\d)[\w*-]{8,}+)"),
    # Commands
    ("-u", r" -(?<!sort -)(?<!date -)(?:u ?|-user[ =])[\"']?[\w.@-]{1,64}:(?!\d{1,5}\b)([^\s\"']++)"),
    (" -p", r"m(?:ysql|ariadb)[^\n]{0,200}? -p(?!\d{1,5}\b)([^\s-]\S*+)"),
    ("redis-cli", r"redis-cli[^\n]{0,200}? -a (\S++)"),
    ("mongo", r"mongo(?:sh|dump|restore|export|import)? [^\n]{0,200}?(?<= )-p ([^\s-]\S*+)"),
    ("sqlcmd", r"sqlcmd[^\n]{0,200}? -p ?([^\s-]\S*+)"),
    ("sqlplus", r"sqlplus (?:-\w++ ){0,3}\w{1,64}/([^@\s]++)"),
    ("lftp", r"lftp [^\n]{0,100}?-u [\w.@-]{1,64},(\S++)"),
    ("mc alias", r"mc alias set \S{1,64} \S{1,200} \S{1,128} (\S++)"),
    ("sshpass", r"sshpass -p ?(\S++)"),
    ("login -", r"login(?: -u \S{1,64})? -p ?(\S++)"),
    # SQL
    (" identified ", r"(?:user|grant) [^\n]{1,100}? identified (?:with \w++ )?by '([^'\n]++)"),
)

# What follows "password:" in a sentence, or stands in for a value that is not there.
_PROSE = re.compile(
    r"(?:no|not|yes|none|null|nil|true|false|undefined|empty|missing|required|invalid|incorrect|wrong|expired|unbound"
    r"|parameter|variable|is|was|must|cannot|can|could|unable|failed|error|permission|access|authentication|the|an?"
    r"|field|or|and|to|for|flag|option|string|str|open|read|eof|unauthorized|forbidden|requires|argument|please"
    r"|command|inappropriate|input)"
    r"[.:)}\]]*|\*+|<\w+>|\$\{?[a-z_]+\}?|-.*|[{\[(|>]|[a-z]+(?:error|exception):?"
)
_PASSWORDS = ("password", "passwd", "passphrase", "pwd")
_READS_A_VARIABLE = ("os.environ", "os.getenv(", "process.env.")
_PLAIN_WORD = re.compile(r"(?:[a-z_]{1,19}|\d{1,3}|oauth2|x509|https?://.*|/.*)[.:)]*")


def credential_spans(text: str) -> Iterator[Span]:
    """Where the credentials are. Spans may overlap and come in no order."""
    for pattern in _ISSUED:
        for match in pattern.finditer(text):
            start, end = match.span(match.lastindex or 0)
            yield (start if match.lastindex else _start_of_prefix(text, start)), end
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    for words, place in _POSITIONAL:
        if words in lowered:
            yield from (match.span(1) for match in re.finditer(place, lowered))
    yield from (match.span(1) for match in _BASIC.finditer(lowered) if _is_a_login(text[match.start(1) : match.end()]))
    for pattern in _NAMES:
        yield from _assigned_values(pattern, lowered)


def _assigned_values(names: re.Pattern[str], text: str) -> Iterator[Span]:
    position = 0
    while name := names.search(text, position):
        if not (assignment := _ASSIGNMENT.match(text, name.end())):
            position = name.end()
        elif _is_a_credential(name, assignment):
            yield assignment.span(assignment.lastgroup or 0)
            position = assignment.end()
        else:  # "token: token=abc" has its credential inside what was just passed over
            position = max(assignment.end("sign"), assignment.end() - 64)


def _is_a_login(encoded: str) -> bool:
    """HTTP's Basic scheme sends user:password in base64, and "basic validation123" is no such thing."""
    unpadded = encoded.rstrip("=")
    start = base64.b64decode(unpadded[: len(unpadded) // 4 * 4])[:6]
    return unpadded != encoded or len(encoded) >= 24 or bool(_LOGIN_START.match(start))


def _start_of_prefix(text: str, start: int) -> int:
    """Some patterns open in the middle of a token's prefix, at its rarest letter."""
    earliest = max(0, start - 6)
    while start > earliest and text[start - 1].isalpha() and text[start - 2 : start - 1] != "\\":
        start -= 1
    return start


def _is_a_credential(name: re.Match[str], assignment: re.Match[str]) -> bool:
    """Tells `token: 3f9a` from `cannot fetch token: connection refused`."""
    text, sign, value = name.string, assignment["sign"], assignment[assignment.lastgroup or 0]
    before = text[max(0, name.start() - 40) : name.start()]
    is_quoted = assignment.lastgroup != "bare"
    if not value:
        return False
    if sign == ">":  # XML
        return "</" in value and not before.endswith("/")
    if sign == " " and before.rpartition(" ")[2].startswith("-"):  # a flag
        return is_quoted or not _PROSE.fullmatch(value)
    if sign == " ":
        return _is_mentioned_value(name[0], value, is_quoted=is_quoted)
    if is_quoted:
        return True
    is_a_count = name[0] == "pass" and value.isdigit() and before[-1:] in ("", " ")  # dbt's PASS=12
    is_a_path = (name[0] + sign + value).startswith("pwd=/") or (before.endswith("/") and sign == ": ")
    if is_a_count or is_a_path or value.startswith(_READS_A_VARIABLE):
        return False
    if sign == "=":
        return value not in ("none", "null", "true", "false")
    if _PROSE.fullmatch(value):
        return False
    in_a_sentence = (before[-1:] == " " and before[-2:-1].isalpha()) or text.startswith(" ", assignment.end())
    return name[0] in _PASSWORDS or not (in_a_sentence and _PLAIN_WORD.fullmatch(value))


def _is_mentioned_value(name: str, value: str, *, is_quoted: bool) -> bool:
    """After a mere space, as in `with password hunter22`, the value itself has to look like one."""
    if name.startswith(("secret", "auth", "credential")) or name == "pass":
        return False
    if name in _PASSWORDS and is_quoted:
        return True
    has_digit_and_letter = re.search(r"\d", value) and re.search(r"[a-z]", value)
    return bool(has_digit_and_letter) and len(value) >= (6 if name in _PASSWORDS else 16) and value[0] not in "/(["
