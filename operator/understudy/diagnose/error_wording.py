"""How programs word a failure, whatever its class: enough to tell the error that says why from the lines around it.

A change here can change which line decides, and so a signature. The pinned signatures in the tests guard that.
"""

import re

from understudy.diagnose.http_statuses import http_statuses
from understudy.diagnose.line_shapes import DBT_ERROR, ECHO, EXCEPTION, TOOL_PREFIX, any_of

# A last line that cannot be the program's complaint.
ORDINARY = any_of(r"(?i:\w+ing\b|.{0,80}\b(?:info|debug|warn|retry))", ECHO.pattern)
# A line after an exception that is no part of its message.
PROGRESS = re.compile(r"(?i)(?:\w+ing|\w+ed|done|retry|attempt|ok|success\w*+)\b(?<!failed)(?<!expected)(?<!missing)")
# What a program still does after its error, which is no sign that it got over it.
SHUTDOWN = re.compile(
    r"(?i)\b(?:shut|stopp|clos|clean|exiting|quit|roll(?:ing|ed) back|releas|delet|remov|flush|notif|alert|terminat"
    r"|sleeping|waiting \d|rollback|disconnect|summary|elapsed|recap|marking)"
)
RETRYING = re.compile(
    r"(?i)\b(?:retrying(?! may)|will retry|retry(?: \d| in | after \d+ ?(?:s|ms))|backing off|trying again|reconnecting"
    r"|ignoring|(?<!commands )ignored|skipping|continuing|falling back|non-fatal)(?<!not retrying)"
)
# Of the errors that were got over or tried again, those that were tried again.
ATTEMPT = re.compile(r"(?i)\b(?:retr(?:y|ying)|attempt \d|trying again|backing off)")
RECOVERED = re.compile(
    r"(?i)\b(?:(?:retry|attempt)\b.{0,20}\b(?:succe|ok\b)|succe\w++ (?:after|on)\b|recovered\b|reconnected"
    r"|token refreshed)"
)
GAVE_UP = re.compile(
    r"(?i)from versions: none|g[ai]v(?:e|ing) up|(?:retries|attempts) (?:exceeded|exhausted|failed|reached|left)"
    r"|after \d+ (?:att|retr|tries)|failed \d+ times|max\w* (?:retries|attempts)"
)

# The patterns below run on the start of a message, in lower case.
_START = 400

_FAILED = (
    r"errors?|exception|fail(?:ed|ure)?|cannot|can't|could not|couldn't|unable|abort\w*+|g[ai]v\w++ up|unsuccessful"
)
_STOPPED_SHORT = r"not (?:complete|finish|succeed|successful)\w*+|rolled back|cancell?ed|attempts left"
_COMPLAINS = (
    r"err|errno|fails|failing|fatal|[a-z]+(?:error|exception)|exit(?:ed|ing)? (?:with|status|code)|non-zero|did not"
    r"|problem|(?:please|need to) (?:set|specify|provide)|no \w++ (?:matching|found|specified|given)"
)
_REASONS = (
    # Not allowed
    r"denied|refused|reject(?:ed|s)|forbidden|unauthori[sz]ed|unauthenticated|not (?:authori[sz]ed|permitted|allowed)"
    r"|auth\w*+ (?:fail|error|required)\w*+|log[io]n failed|expired|revoked|wrongpass|noauth|certificate|read-only"
    # Wrong
    r"|invalid|illegal|incorrect|wrong|bad|malformed|corrupt\w*+|unknown|unrecogni[sz]ed|unsupported|unexpected\w*+"
    r"|must|mismatch|violat\w++|duplicate|already|doesn't|syntax|overflow|division|expected an?|not look like"
    r"|not (?:valid|supported|match|a )\w*+"
    r"|(?:to|not) (?:authenticate|log ?in|connect|resolve|parse|decode|allocate|find)"
    # Absent
    r"|undefined|unbound|missing|required|requires|empty|not (?:found|set|defined|exist|available|provided|known)\w*+"
    r"|no (?:such|space|route|module|host)|name resolution|unavailable|unreachable"
    # Too much, or too late
    r"|exceed\w++|exhausted|too (?:many|long|large|low)|out of|insufficient|low on|is full|quota|wrote only|oom\w*+"
    r"|timed? ?out(?![=:] ?\d)|rate.limit\w*+|throttl\w++|deadlock|locked|reset by|hang up|killed|evicted"
    # Codes
    r"|segmentation fault|e(?:conn|noent|acces|nospc|timedout|ai_|notfound)\w*+|(?:ora|sqlstate)[-\[ ]\w++"
    r"|(?:http(?:/[\d.]++)?|status|code|error|returned|response)\W{1,3}[45]\d\d|internal server error"
)
_SAYS_FAILURE = re.compile(rf"\b(?:{_FAILED}|{_COMPLAINS})\b")
_SAYS_ONLY_THAT = re.compile(rf"\b(?:{_FAILED}|{_STOPPED_SHORT})\b")
_SAYS_REASON = re.compile(rf"\b(?:{_REASONS})\b")
_PRECISE_TYPE = re.compile(r"(?:Key|Type|Attribute|Name|Index|Import|Reference|Value)Error|panic: ")
_HARMLESS = any_of(
    # Flags, settings and lists of them
    r"(?<![^ \"'\[(=])--?[a-z][\w.-]*+(?:[=:]\S++| (?:error|fatal|fail|abort)\b(?!:| to))?",
    r"\b(?:on[_ -]?(?:error|failure)|log[_. -]?level)(?:=|: )\w++",
    r"\b(?:options|flags|args|arguments|settings|config|configuration|parameters):? "
    r"(?:\[[^\]]*+\]|\{[^}]*+\}|namespace\([^)]*+\)|(?:(?!err(?:or)?=)[\w.-]++=\S*+ ?)++)",
    # Counts of nothing, and names
    r"\b(?:0|no|without) (?:\w++ )?(?:errors?|fail\w++|invalid|missing|duplicates?|rejected)",
    r"\b\w++(?:=|: )(?:0|false|none|null)\b",
    r"(?<![\w-])[a-z\d-]*+[/_][\w/.-]*+",  # a path or a name
)

_CLOSING = any_of(
    # An exit code
    r"^(?:\S++ ){0,6}(?:exit(?:ed|ing)?|returned|terminated|finished|failed|ended)(?: with)?"
    r"(?: an?| non-zero| error| exit| return)*+[ :(]++(?:status|code|value|rc)[ :=]++-?\d{1,3}(?<![45]\d\d)\W*+$",
    r": exit status \d++$|returned non-zero exit status|command failed with \w++ \d|child returned status",
    # "The job failed"
    r"^(?:\w++: )?(?:the )?(?:\S++ )?"
    r"(?:extractor|loader|job|task|step|run|sync|backup|script|command|pipeline|process|build|export)(?: \S++)? "
    r"(?:has )?failed\W*+(?:(?:exiting|aborting|see \w++|after [\d.]+ ?[ms]\w*+)[\w ]*+\W*+)?$",
    r"^(?:fatal|error|failed|failure|aborted|aborting|exiting|terminated)\W*+$|exiting (?:now|with failure|due to)",
    r"^error:? (?:command failed|process completed)|see (?:the )?(?:logs?|errors?|output) above|see previous errors",
    # A tally
    r"^(?:completed|finished|done) with \d* ?(?:error|fail)|^\d++ of \d++ (?:error|fail|skip)|^errors: +\d",
    r"^\d++ (?:of \d++ )?\w++ failed(?:\W*+|: [\w, .]++)$",
    r"^failed (?:tables|tasks|steps|streams|models|jobs): [\w, .]++$",
    # dbt, Meltano, Airbyte, Dagster, Ansible
    r"^done\. pass=|^encountered an error:?$|^block run completed|^run invocation could not be completed",
    r"^need help fixing|streams did not sync successfully|steps failed: \[|\bok=\d++ .*\bfailed=\d",
    # make, npm, pip, Gradle
    r"^make(?:\[\d++\])?: \*\*\*|^npm (?:err!|error) (?:lifecycle|exit status|\S+@)|elifecycle",
    r"^no matching distribution found|^could not find a version that satisfies .*\(from versions: none\)",
    r"^(?:failure: )?build failed|^execution failed for task",
    # tar, rsync, rclone
    r"error is not recoverable|^rsync error: (?:some files|syntax or usage|error in |unexplained)",
    r"not deleting \w++ as there were|^sent \w++ (?:alert|notif)",
)
# What one failure does to the code that comes after it.
_AFTERMATH = any_of(
    # A connection or a pipe is gone
    r"broken ?pipe|epipe|connection (?:already closed|to server was lost|is closed)|server closed the connection",
    r"could not read from remote|connection (?:unexpectedly )?closed|lost connection$|brokers are down",
    r"write after end|premature close",
    # The input is cut short, or is an error page
    r"unexpected end of (?:file|input)|unexpected eof|short read|invalid (?:tar )?magic|not in gzip format",
    r"(?:can't|cannot) (?:open|stat)",
    r"\b(?:dump|backup|archive|output)\b.{0,40}(?:is empty|too small|only \d++ bytes|verification failed)",
    r"line 1 column 1 \(char 0\)|'<' looking for beginning of value|unexpected token '?<|end of json input",
    # The work was called off
    r"current transaction is aborted|event loop is closed|sparkcontext (?:was|has been) shut",
    r"context canceled|cancellederror|^sp2-\d",
)
# Work that is done on the way out, whose own failure ends no run.
_SIDE_WORK = any_of(
    r"\b(?:send|push|post|report|flush|emit|publish|export)\w*+ (?:\w++ ){0,2}(?:notification|alert|metrics|telemetry)",
    r"\b(?:notify|clean ?up|roll ?back) (?:\w++ )?(?:failed|error)|(?:to|not|during) (?:notify|clean ?up|roll ?back)",
    r"^(?:rm|rmdir|kill|umount): |^unclosed |^task was destroyed",
    r"quitquitquit|\b150[02]0\b.{0,40}refused",  # telling Istio's sidecar to stop
)


def sounds_like_an_error(text: str) -> bool:
    text = text[:_START].lower()
    if _complains(text) and _complains(_HARMLESS.sub(" ", text)):
        return True
    if TOOL_PREFIX.match(text) and (_AFTERMATH.search(text) or ": (" in text):
        return True
    return text.endswith(("connection unexpectedly", "was lost", ": eof"))


def is_closing(text: str) -> bool:
    """A wrapper's last word, such as `exit status 1`, which would read the same after any failure."""
    return len(text) < _START and bool(_CLOSING.search(text.lower()))


def is_vague(text: str) -> bool:
    """It says that something failed, and an error just before it may say why."""
    return bool(_AFTERMATH.search(text[:_START].lower())) or is_side_work(text) or _says_only_that_it_failed(text)


def is_side_work(text: str) -> bool:
    return bool(_SIDE_WORK.search(text[:_START].lower()))


def stands_alone(head: str) -> bool:
    """If not, the lines that continue it hold the reason."""
    announces_more = head.endswith((":", "{")) or DBT_ERROR.match(head) or "validation error" in head
    return not (announces_more or _says_only_that_it_failed(head))


def names_a_known_reason(text: str) -> bool:
    text = text[:_START]
    return bool(_SAYS_REASON.search(text.lower()) or _PRECISE_TYPE.match(text) or http_statuses(text))


def _complains(lowered: str) -> bool:
    return bool(_SAYS_FAILURE.search(lowered) or _SAYS_REASON.search(lowered))


def _says_only_that_it_failed(text: str) -> bool:
    if len(text) > _START or DBT_ERROR.match(text):
        return False
    if EXCEPTION.match(text) and ": " not in text:
        return text.endswith((" Error", "RuntimeError"))
    # In "export failed: disk on fire" the last part is the reason, in whatever words.
    last_part = text.lower().rpartition(": ")[2]
    return bool(_SAYS_ONLY_THAT.search(last_part)) and not names_a_known_reason(text)
