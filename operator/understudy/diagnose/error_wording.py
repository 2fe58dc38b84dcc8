"""How programs word a failure, whatever its class: enough to tell an error from the lines around it.

A change here can change which line decides, and so a signature. The golden signatures in the tests guard that.
"""

import re


def _any_of(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(patterns), flags)


FRAME = _any_of(
    r"\s++(?:at (?!path \[)|\.\.\. \d|from \S+:\d|File \"|/\S+:\d|\d+: +0x)",
    r"at [\w.$/<>]++\(",
    r"goroutine \d|created by |\[signal |#\d+ ",
    r"[\w./-]++(?:\(\*?\w++\)[\w.]++)?\((?:[{0.][^ ]*+ ?)*+$",  # Go
    r"[\w./-]++(?:\(\*?\w++\)[\w.]++)?\(\)$",
)
PYTHON_FRAME = re.compile(r'File "[^"]*+", line \d++(?:, in (\S++))?')
FUNCTION = re.compile(r"(?:at (?:async )?)?(?!runtime\.|panic\()((?:[\w.$/<>-]|\(\*\w++\))++) ?\(")
EXCEPTION = _any_of(
    r"Exception in thread |Caused by:|panic: |fatal error: |Unhandled exception|thread '[^']*+'.{0,12} panicked|---> ",
    r"(?:Uncaught |: )?(?:[\w$]++(?:\.|::))*+(?:[\w$]++(?<=Error)|[\w$]++(?<=Exception))(?: \[\w++\])?(?::|$)",
    r"(?:[a-z_][a-z_\d]*+\.)++[A-Z]\w++: ",
    r"[\w./-]++:\d++:in [`']",  # Ruby
    r"terminate called after throwing",  # C++
)
CAUSED_BY = ("Caused by", "---> ")
TOOL_PREFIX = re.compile(r"(?:/[\w./-]++|[a-z][\w.-]++)(?:\[\d++\])?: (?!\d++$)")
DBT_ERROR = re.compile(r"(?:\w++ Error|Failure) in \w++ ")
PER_TABLE = re.compile(r"(?i)(?:^|error in |failure in |sync(?:ing)? |load(?:ing)? |for )(table|stream|model|test) \S")
USAGE = re.compile(r"(?i)usage(?: of [^\s:]++)?:|BusyBox v\d")
ENDS_USAGE = re.compile(r"(?i)(?:[\w./ -]{1,40}: )?(?:error|fatal)\b|\S++ (?:unknown|unrecognized|invalid) |missing |╭")
# Lines that advise, decorate or repeat.
ASIDE = _any_of(
    r"(?:HINT|[Hh]int|DETAIL|CONTEXT|STATEMENT|QUERY|LINE \d+|[Nn]ote|help|Suppressed):",
    r"[\w-]++: (?:detail: Command was|hint:|detail: Query was)",
    r"\(Background on this|\[SQL: |\[parameters: |For (?:further|more) (?:information|details|help)|More details here",
    r"[Cc]ompiled [Cc]ode at|Node\.js v\d",
    r"(?:\w++: try|Try|Run|See|Use) .{0,80}(?:help|-h\b)|Please (?:make sure|see|report)",
    r"and the repository exists|Is the server running|This probably means|before or while processing",
    r"curl failed to verify|establish a secure connection to it|how to fix it, please",
    r"npm (?:ERR!|error) (?:A complete log|This is probably|errno|path|command|Failed at| *+/)|npm notice",
    r"throw |triggerUncaught|Require stack|Stack trace:|stack backtrace|Driver stacktrace|\+{1,3} \w",
    r"[\W_]++$|Msg \d++, Level |\S+:\d++$|Exception ignored in|Disconnected from \S++ port",
    r"# (?:An error report file|If you would like to submit| *+(?:/|https?:))|If (?:this|the) \w++ persists",
    r"See (?:https?://|the (?:docs|doc\w++|runbook))|\* What went wrong|\* Try:|> Run with |client_session: ",
)
# Among the lines that continue an error, one that tells it from others with the same first line.
NAMES_THE_CAUSE = re.compile(
    r"\[cause\]|Failed validating |Error ?Code: ?\w|(?:data|body): \{ error: '|\"(?:internalM|m)essage\" ?:"
)
PROGRESS = re.compile(r"(?i)(?:\w+ing|\w+ed|done|retry|attempt|ok|success\w*+)\b(?<!failed)(?<!expected)(?<!missing)")
SHUTDOWN = re.compile(
    r"(?i)\b(?:shut|stopp|clos|clean|exiting|quit|roll(?:ing|ed) back|releas|delet|remov|flush|notif|alert|terminat"
    r"|disconnect|summary|elapsed|recap|marking)"
)
RETRYING = re.compile(
    r"(?i)\b(?:retrying|will retry|retry(?: \d| in | after \d+ ?(?:s|ms))|backing off|trying again|reconnecting"
    r"|ignoring|ignored|skipping|continuing|falling back|non-fatal)(?<!not retrying)"
)
RECOVERED = re.compile(
    r"(?i)\b(?:(?:retry|attempt)\b.{0,20}\b(?:succe|ok\b)|succe\w++ (?:after|on)\b|recovered\b|reconnected"
    r"|token refreshed)"
)
GAVE_UP = re.compile(
    r"(?i)from versions: none|g[ai]v(?:e|ing) up|(?:retries|attempts) (?:exceeded|exhausted|failed|reached)"
    r"|after \d+ (?:att|retr|tries)|failed \d+ times|max\w* (?:retries|attempts)"
)

_FAILURE = (
    r"errors?|err|errno|fail(?:ed|ure|s|ing)?|fatal|exception|cannot|can't|could not|couldn't|unable|abort(?:ed|ing)?"
    r"|giving up|gave up|exit(?:ed|ing)? (?:with|status|code)|non-zero|did not|problem|unsuccessful"
    r"|[a-z]+(?:error|exception)"
)
_REASON = (
    r"denied|refused|reject(?:ed|s)|forbidden|unauthori[sz]ed|unauthenticated|not (?:authori[sz]ed|permitted|allowed)"
    r"|auth\w*+ (?:fail|error|required)\w*+|log[io]n failed|(?:to|not) (?:authenticate|log ?in|connect|resolve"
    r"|parse|decode|allocate|find)"
    r"|invalid|illegal|incorrect|wrong|bad|malformed|corrupt\w*+|expired|revoked|unknown|unrecogni[sz]ed|unsupported"
    r"|unexpected\w*+|undefined|unbound|missing|required|requires|must|mismatch|violat\w++|duplicate|already|empty"
    r"|not (?:found|set|defined|exist|valid|supported|available|match|a )\w*+|no (?:such|space|route|module|host)"
    r"|doesn't"
    r"|timed? ?out(?![=:] ?\d)|exceed\w++|exhausted|too (?:many|long|large|low)|unavailable|unreachable|reset by"
    r"|rate.limit\w*+|throttl\w++|deadlock|out of|insufficient|read-only|syntax|killed|segmentation fault|oom\w*+"
    r"|locked|name resolution|not known|certificate|low on|evicted|is full|quota|overflow|division|hang up"
    r"|expected an?|wrote only|not look like|wrongpass|noauth|e(?:conn|noent|acces|nospc|timedout|ai_|notfound)\w*+"
    r"|(?:ora|sqlstate)[-\[ ]\w++"
    r"|(?:http(?:/[\d.]++)?|status|code|error|returned|response)\W{1,3}[45]\d\d|internal server error"
)
_SAYS_FAILURE = re.compile(rf"\b(?:{_FAILURE}|{_REASON})\b")
_SAYS_REASON = re.compile(rf"\b(?:{_REASON})\b")
_SAYS_ONLY_THAT = re.compile(
    r"\b(?:fail(?:ed|ure)|could not|couldn't|cannot|can't|unable|error|errors|exception|abort\w*+|g[ai]v\w++ up"
    r"|fail|unsuccessful|not (?:complete|finish|succeed|successful)\w*+|rolled back|cancell?ed)\b"
)
_HARMLESS = re.compile(
    r"\b(?:0|no|without) (?:\w++ )?(?:errors?|fail\w++|invalid|missing|duplicates?|rejected)|\b\w++(?:=|: )(?:0"
    r"|false|none|null)\b"
    r"|(?<![\w-])[a-z\d-]*+[/_][\w/.-]*+"
)
_CLOSING = _any_of(
    r"^(?:\S++ ){0,6}(?:exit(?:ed|ing)?|returned|terminated|finished|failed|ended)(?: with)?(?: an?| non-zero"
    r"| error| exit)*+"
    r"[ :(]++(?:status|code|value|rc)[ :=]++-?\d{1,3}(?<![45]\d\d)\W*+$",
    r": exit status \d++$",
    r"returned non-zero exit status|^make(?:\[\d++\])?: \*\*\*|^done\. pass=|^(?:completed|finished"
    r"|done) with \d* ?(?:error|fail)",
    r"^\d++ of \d++ (?:error|fail|skip)|^encountered an error:?$|^block run completed"
    r"|^run invocation could not be completed",
    r"^need help fixing|^npm (?:err!|error) (?:code elifecycle|lifecycle|exit status|\S+@)|^error command failed"
    r"|elifecycle",
    r"^(?:\w++: )?(?:the )?(?:\S++ )?(?:extractor|loader|job|task|step|run|sync|backup|script|command|pipeline"
    r"|process|build|export)"
    r"(?: \S++)? (?:has )?failed\W*+(?:(?:exiting|aborting|see \w++|after [\d.]+ ?[ms]\w*+)[\w ]*+\W*+)?$",
    r"^(?:fatal|error|failed|failure|aborted|aborting|exiting|terminated)\W*+$|exiting (?:now|with failure|due to)",
    r"^no matching distribution found|^could not find a version that satisfies .*\(from versions: none\)",
    r"child returned status|error is not recoverable|exiting with failure status"
    r"|^rsync error: (?:some files|syntax or usage|error in |unexplained)"
    r"|see (?:the )?(?:logs?|errors?|output) above|see previous errors",
    r"^\d++ (?:of \d++ )?\w++ failed\W*+$|not deleting \w++ as there were",
    r"^\d++ (?:of \d++ )?\w++ failed: [\w, .]++$|^failed (?:tables|tasks|steps|streams|models|jobs): [\w, .]++$",
    r"\bok=\d++ .*\bfailed=\d|steps failed: \[|^build failed|^failure: build failed",
    r"^execution failed for task|command failed with \w++ \d",
    r"^error: (?:command failed|process completed)|^sent \w++ (?:alert|notif)|^errors: +\d",
)
# What one failure does to the code that comes after it.
_AFTERMATH = _any_of(
    r"broken ?pipe|epipe|current transaction is aborted|connection (?:already closed|to server was lost|is closed)",
    r"server closed the connection|unexpected end of (?:file|input)|unexpected eof|short read|invalid (?:tar )?magic",
    r"not in gzip format|could not read from remote|connection (?:unexpectedly )?closed|lost connection$",
    r"(?:can't|cannot) (?:open|stat)|event loop is closed|sparkcontext (?:was|has been) shut",
    r"context canceled|cancellederror|^sp2-\d|brokers are down|write after end|premature close",
)
# Work that is done on the way out, whose own failure ends no run.
_SIDE_WORK = _any_of(
    r"\b(?:send|push|post|report|flush|emit|publish|export)\w*+ (?:\w++ ){0,2}(?:notification|alert|metrics|telemetry)",
    r"\b(?:notify|clean ?up|roll ?back) (?:\w++ )?(?:failed|error)|(?:to|not|during) (?:notify|clean ?up|roll ?back)",
    r"^(?:rm|rmdir|kill|umount): |^unclosed |^task was destroyed|quitquitquit|\b150[02]0\b.{0,40}refused",
)


_PRECISE = re.compile(r"(?:Key|Type|Attribute|Name|Index|Import|Reference|Value)Error|panic: ")
_STATUS = re.compile(
    r"(?:\bhttp(?:/[\d.]++)?|status(?:[ _]?code)?|\bcode|error|exception|returned|responded|response|answered|replied"
    r"|\bgot|received|failed|too many|->|=>|\b(?:get|post|put|patch|delete) \S*/\S*+)(?: with| an?| of| was)?"
    r"[\s:=\"'(\[-]{1,5}([45]\d\d)\b(?![.,]\d|\. db::"
    r"| (?:rows|records|results|bytes|items|files|columns|times|of|ms)\b)"
    r"|(?<!\w)(?<!values |length )(?<!range )(?<!index |count |batch )(?<!rows |page |size |line )[(\[]([45]\d\d)[)\]]"
    r"|\b([45]\d\d):? (?:client error|server error|error|response|status|from|get"
    r"|post|put)\b"
)


def http_statuses(text: str) -> list[str]:
    """Not the row counts, line numbers and ports that look like them."""
    return ["".join(groups) for groups in _STATUS.findall(text.lower())]


def sounds_like_an_error(text: str) -> bool:
    text = text[:400].lower()
    if _SAYS_FAILURE.search(text) and _SAYS_FAILURE.search(_HARMLESS.sub(" ", text)):
        return True
    if TOOL_PREFIX.match(text) and (_AFTERMATH.search(text) or ": (" in text):
        return True
    return text.endswith(("connection unexpectedly", "was lost", ": eof"))


def is_closing(text: str) -> bool:
    """A wrapper's last word, such as `exit status 1`, which would read the same after any failure."""
    return len(text) < 400 and bool(_CLOSING.search(text.lower()))


def gives_a_reason(text: str) -> bool:
    return not (
        text.endswith((":", "{")) or DBT_ERROR.match(text) or "validation error" in text or _lacks_a_reason(text)
    )


def is_vague(text: str) -> bool:
    """It says that something failed, and an error just before it may say why."""
    return bool(_AFTERMATH.search(text[:400].lower())) or is_side_work(text) or _lacks_a_reason(text)


def is_side_work(text: str) -> bool:
    return bool(_SIDE_WORK.search(text[:200].lower()))


def _lacks_a_reason(text: str) -> bool:
    if len(text) > 400:
        return False
    # In "export failed: disk on fire" the last part is the reason, in whatever words.
    last_part = text.lower().rpartition(": ")[2]
    if EXCEPTION.match(text) and ": " not in text:
        return text.endswith((" Error", "RuntimeError"))
    if not _SAYS_ONLY_THAT.search(last_part):
        return False
    return not (_SAYS_REASON.search(text.lower()) or _PRECISE.match(text) or http_statuses(text))
