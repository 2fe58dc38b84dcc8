"""The parts of a log that are known by their shape: stack frames, exceptions, usage text and asides.

A change here can change which line decides, and so a signature. The pinned signatures in the tests guard that.
"""

import re


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


FRAME = any_of(
    r"\s++(?:at (?!path \[)|\.\.\. \d|from \S+:\d|File \"|/\S+:\d|\d+: +0x)",
    r"at [\w.$/<>]++\(",
    r"goroutine \d|created by |\[signal |#\d+ ",
    r"[\w./-]++(?:\(\*?\w++\)[\w.]++)?\((?:\)|(?:[{0.][^ ]*+ ?)*+)$",  # Go
)
PYTHON_FRAME = re.compile(r'File "[^"]*+", line \d++(?! in)(?:, in (\S++))?')
FUNCTION = re.compile(r"(?:at (?:async )?)?(?!runtime\.|panic\()((?:[\w.$/<>-]|\(\*\w++\))++) ?\(")

EXCEPTION = any_of(
    r"Exception in thread |Caused by:|panic: |fatal error: |Unhandled exception|thread '[^']*+'.{0,12} panicked|---> ",
    r"(?:Uncaught |: )?(?:[\w$]++(?:\.|::))*+[\w$]++(?:(?<=Error)|(?<=Exception))(?: \[\w++\])?(?::|$)",
    r"(?:[a-z_][a-z_\d]*+\.)++[A-Z]\w++: ",
    r"[\w./-]++:\d++:in [`']",  # Ruby
    r"terminate called after throwing",  # C++
)
CAUSED_BY = ("Caused by", "---> ")
# Among the lines that continue an error, one that tells it from others with the same first line.
NAMES_THE_CAUSE = any_of(
    r"\[cause\]|Failed validating |Error ?Code: ?\w",
    r"(?:data|body): \{ error: '|\"(?:internalM|m)essage\" ?:",
)

TOOL_PREFIX = re.compile(r"(?:/[\w./-]++|[a-z][\w.-]++)(?:\[\d++\])?: (?!\d++$)")
DBT_ERROR = re.compile(r"(?:\w++ Error|Failure) in \w++ ")
PER_TABLE = re.compile(r"(?i)(?:^|error in |failure in |sync(?:ing)? |load(?:ing)? |for )(table|stream|model|test) \S")

USAGE = re.compile(r"(?i)usage(?: of [^\s:]++)?:|BusyBox v\d")
ENDS_USAGE = re.compile(r"(?i)(?:[\w./ -]{1,40}: )?(?:error|fatal)\b|\S++ (?:unknown|unrecognized|invalid) |missing |╭")

_TRACED_COMMAND = r"\+{1,3} [\w./'\[:]"  # set -x
# What a shell or a runtime prints before the work starts. It may name any error, and reports none.
ECHO = any_of(
    _TRACED_COMMAND,
    r"\$ [a-z./]",
    r"(?:Running|Executing|Launching)(?: command)?: |(?:Spark )?Command(?: [Ll]ine)?: (?:/|\S++ -)",
    r"(?:export |declare -x )?(?!\w*(?:ERROR|REASON|STATUS|RESULT|MESSAGE)=)[A-Z][A-Z\d]*+_\w++="
    r"(?:\S*+|\"[^\"]*+\"|'[^']*+'|(?:-\S++ ?)++)$",
    r"(?:NOTE: )?Picked up \w++: |SLF4J(?:\(\w\))?: ",
)

# Lines that advise, decorate or repeat.
ASIDE = any_of(
    # Any program
    _TRACED_COMMAND,
    r"[\W_]++$|\S+:\d++$|https?://\S++$|(?:[Hh]int|[Nn]ote|help):|Note that you can",
    r"For (?:further|more) (?:information|details|help)|Please (?:make sure|see|report)|If (?:this|the) \w++ persists",
    r"(?:\w++: try|Try|Run|See|Use) .{0,80}(?:help|-h\b)|See (?:https?://|the (?:doc\w++|runbook))",
    # PostgreSQL, SQLAlchemy, dbt, Airbyte
    r"(?:HINT|DETAIL|CONTEXT|STATEMENT|QUERY|LINE \d+):|[\w-]++: (?:detail: (?:Command|Query) was|hint:)",
    r"Is the server running|This probably means|before or while processing",
    r"\(Background on this|\[SQL: |\[parameters: |[Cc]ompiled [Cc]ode at|\"externalMessage\" ?: \"Something",
    # curl, git, ssh
    r"More details here|curl failed to verify|establish a secure connection to it|how to fix it, please",
    r"and the repository exists|Disconnected from \S++ port",
    # Python, Node, PHP, Rust
    r"Exception ignored in|(?:\S++ )?(?:Deprecation|Future|User|Resource)Warning: |client_session: ",
    r"npm (?:ERR!|error) (?:A complete log|This is probably|errno|path|command|Failed at| *+/)|npm notice",
    r"Node\.js v\d|throw |Emitted 'error' event|triggerUncaught|Require stack|Stack trace:|stack backtrace",
    # The JVM, whose crash report reads like a comment; Spark, Gradle, Maven
    r"Suppressed:|# (?!There is|A fatal|Native| SIG)|Driver stacktrace",
    r"\* What went wrong|\* Try:|> Run with |To see the full stack|Re-run Maven|\[Help \d",
)
