"""The profile in what dbt prints anyway: how many tests passed, and the rows that its models wrote."""

import re

from understudy.evidence.log_lines import json_object, plain_lines
from understudy.evidence.profile import Profile

_STARTED = "Running with dbt="
_PROGRESS = re.compile(r"\d of \d{1,9} (?:START|OK|PASS|WARN|FAIL|ERROR|SKIP)\b|Finished running .|Done\. PASS=")
# Not a hook or a source's freshness: `dbt source freshness` runs those and prints no totals.
_NODE = re.compile(r"\d of \d{1,9} (?:START|OK created) (?:\w{1,40} ){0,2}(?:model|test|unit_test|seed|snapshot) ")
_FINISHED = re.compile(r"Finished running .")
_TESTS = re.compile(r"\b(\d{1,9}) (?:data |unit )?tests?\b")
_DONE = re.compile(r"Done\. PASS=(\d{1,9}) WARN=(\d{1,9}) ERROR=(\d{1,9}) SKIP=(\d{1,9})")
_MODEL = re.compile(r"\d of \d{1,9} OK created (?:sql |python )?(\w{1,40}) model ")
# Snowflake's "SUCCESS 1" and BigQuery's "1.2k rows" are not counts.
_ROWS = re.compile(r"\[(?:OK|SELECT|MERGE|INSERT|INSERT 0) (\d{1,14}) in ")
_WRITES_ROWS = ("table", "incremental", "microbatch")


def from_dbt(lines: list[str]) -> Profile:
    """Every dbt command in the log counts, as in `dbt run && dbt test`."""
    messages = list(map(_message, lines))
    if not _is_whole(messages):
        return Profile()
    return Profile(records=_records(messages), quality_pass_rate=_pass_rate(messages))


def _is_whole(messages: list[str]) -> bool:
    """Whether the first command has its first line, and the last its totals. Nothing else says that text was lost."""
    if not any(_DONE.search(line) for line in messages):
        return False
    started = running = False
    for line in messages:
        if _STARTED in line:
            started = True
        elif not started and _PROGRESS.search(line):
            return False
        elif _NODE.search(line):
            running = True
        elif _DONE.search(line):
            running = False
    return not running


def _records(messages: list[str]) -> int | None:
    rows = []
    for line in messages:
        if model := _MODEL.search(line):
            if written := _ROWS.search(line):
                rows.append(int(written[1]))
            elif model[1] in _WRITES_ROWS:
                return None  # The others' rows are only a part of the total.
    return sum(rows) if rows else None


def _pass_rate(messages: list[str]) -> float | None:
    passed = tested = 0
    tests: int | None = None
    for line in messages:
        if _FINISHED.search(line):
            tests = sum(map(int, _TESTS.findall(line)))
        elif done := _DONE.search(line):
            # The totals include models and seeds, which would dilute the rate. In a good run only tests go wrong.
            good, *bad = map(int, done.groups())
            tests = good + sum(bad) if tests is None else tests
            passed, tested, tests = passed + max(tests - sum(bad), 0), tested + tests, None
    return passed / tested if tested else None


def _message(line: str) -> str:
    """The text of a line, also under `--log-format json`."""
    if (event := json_object(line)) is None:
        return line
    info = event.get("info")
    return plain_lines(str(info.get("msg")))[0] if isinstance(info, dict) else ""
