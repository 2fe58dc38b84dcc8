"""Failures get their class, and one signature for each cause."""

import json
import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.cli.classify import classify as command
from understudy.diagnose.class_rules import STRENGTHS, all_clues, all_rules
from understudy.diagnose.classify import classify
from understudy.diagnose.error_terms import sentence_of
from understudy.diagnose.phrases import Phrasebook, Sentence
from understudy.diagnose.scrub import Scrubber

DATA = Path(__file__).parents[1] / "data" / "failures"


def read(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text().splitlines()]


def diagnosed(log, exit_code=1, reason="Error"):
    return classify(Scrubber().text(log), exit_code, reason)


CASES = [case for name in ("sample", "written", "collected", "families") for case in read(name)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_class(case):
    assert diagnosed(case["log"], case["exitCode"], case["reason"]).failure_class == case["class"]


@pytest.mark.parametrize("case", read("missed"), ids=lambda case: case["id"])
def test_a_known_miss_is_no_reason_to_run_broken_code_or_a_refused_login_again(case):
    found = diagnosed(case["log"], case["exitCode"], case["reason"]).failure_class
    assert found != case["class"], "no longer a miss: move it to the other cases"
    assert (case["class"], found) not in {("Code", "Transient"), ("Credential", "Transient")}


@pytest.mark.parametrize("ending", json.loads((DATA / "endings.json").read_text()), ids=lambda ending: ending[:60])
@pytest.mark.parametrize(
    "error",
    [
        'psql: error: FATAL:  password authentication failed for user "etl"',
        "Traceback (most recent call last):\n  File \"/app/a.py\", line 3, in f\n    x = row['a']\nKeyError: 'a'",
        "2026-01-01 02:00:00 ERROR upload failed: No space left on device",
        'Exception in thread "main" java.net.SocketTimeoutException: Read timed out\n\tat a.B.c(B.java:1)',
    ],
    ids=["tool", "python", "logger", "jvm"],
)
def test_what_wrappers_print_after_the_error_changes_nothing(error, ending):
    alone, wrapped = diagnosed(error), diagnosed(f"{error}\n{ending}")
    assert (wrapped.failure_class, wrapped.signature) == (alone.failure_class, alone.signature)


@pytest.mark.parametrize(
    "echo",
    [
        "Picked up JAVA_TOOL_OPTIONS: -XX:MaxRAMPercentage=75 -XX:+ExitOnOutOfMemoryError",
        "NOTE: Picked up JDK_JAVA_OPTIONS: -XX:+HeapDumpOnOutOfMemoryError",
        '{"severity":"ERROR","textPayload":"Picked up _JAVA_OPTIONS: -XX:+CrashOnOutOfMemoryError"}',
        'SLF4J: Failed to load class "org.slf4j.impl.StaticLoggerBinder".',
        "+ /usr/bin/timeout 600 ./export",
        "+ '[' denied = ok ']'",
        "$ timeout 600 ./export",
        "Running command: timeout 600 ./export",
        "java -XX:+ExitOnOutOfMemoryError -Dread.timeout=long -jar export.jar",
        "> node export.js --unhandled-rejections=strict --fail --log-level error",
        "RETRY_ON=timeout",
        "export JAVA_OPTS='-Xmx1g -XX:+ExitOnOutOfMemoryError'",
        "Starting the export with options: retry=timeout,deadlock missing=skip",
        "Settings: {'retry': ['timeout', 'deadlock']}",
        "exporter 2.1 (on error: abort, log level: error)",
    ],
)
@pytest.mark.parametrize("error", ["Error: Unable to access jarfile /opt/a.jar", "Error: could not open the ledger"])
def test_an_echoed_command_or_setting_is_no_error(echo, error):
    alone, after_the_echo = diagnosed(error), diagnosed(f"{echo}\n{error}")
    assert (after_the_echo.failure_class, after_the_echo.signature) == (alone.failure_class, alone.signature)
    assert diagnosed(echo).failure_class == "Unknown"


@pytest.mark.parametrize(
    "error",
    [
        "ORA-01460: unimplemented or unreasonable conversion requested, SQLState=72000",
        "ProgrammingError: 000603 (XX000): SQL execution internal error: cannot_find_signature",
        "error: RPC failed; HTTP 403 curl 22 The requested URL returned error: 403",
        "error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413",
        "error: cannot lock ref 'refs/heads/a/b': 'refs/heads/a' exists; cannot create 'refs/heads/a/b'",
        "Error: Error acquiring the state lock: AccessDenied",
        "ERROR 1047 (HY000): Unknown command",
        "ResourceConflictException: Function already exist: export",
        "Error: the column is not a primary key",
        "Error: the table has rows, retry with --force",
        "Error: operation aborted",
    ],
)
def test_a_code_or_wording_that_lasting_faults_share_is_no_reason_to_run_again(error):
    assert diagnosed(error).failure_class != "Transient"


@pytest.mark.parametrize(
    ("log", "failure_class"),
    [
        ("Command '['java', '-XX:+ExitOnOutOfMemoryError']' returned non-zero exit status 1.", "Unknown"),
        ('curl: (22) The requested URL returned error: 503\n{"error":"the schema service is off"}', "Transient"),
        ('curl: (22) The requested URL returned error: 401\n{"error":"please try again"}', "Credential"),
        ("ERROR BATCH_SIZE=-5 must be positive", "Configuration"),
        ("Exception: Config is missing required keys: ['client_secret']", "Credential"),
        ("Exception: Config is missing required keys: ['token_url']", "Configuration"),
        ("OperationFailure: stopped, full error: {'code': 11600, 'codeName': 'InterruptedAtShutdown'}", "Transient"),
        ("Error: cannot parse /etc/config/source.yaml: unexpected character", "Configuration"),
        ("Error: cannot parse /data/source.json: unexpected character", "Code"),
    ],
)
def test_what_stands_beside_the_wording_can_settle_the_class(log, failure_class):
    assert diagnosed(log).failure_class == failure_class


@pytest.mark.parametrize(
    "template",
    [
        '{"level":"error","msg":"job failed","context":{"error":"%s"}}',
        '{"level":"ERROR","message":"Job failed","thrown":{"name":"java.lang.RuntimeException","message":"%s"}}',
        '{"LogLevel":"Error","Message":"Job failed","Exception":"System.Exception: %s"}',
        '{"severity":"ERROR","textPayload":"%s"}',
        "2026-03-01T02:00:01.123Z ERROR 1 --- [etl] [    main] c.e.auth.TokenRunner     : %s",
        "2026-03-01 02:00:01,123 ERROR etl.network.timeout: %s",
        "2026-03-01 02:00:01.123 | ERROR    | etl.timeout:login:41 - %s",
        "[2026-03-01T02:00:01.123+0000] {subprocess.py:93} INFO - %s\nERROR Task failed with exception",
        "[pod/a-123/main] %s\n[pod/a-123/main] exit status 1",
        "ERROR %s\nINFO 12 rows were loaded\nERROR could not finish the nightly export",
    ],
)
def test_the_format_of_a_log_says_nothing_of_the_class(template):
    assert diagnosed(template % "malformed price").failure_class == "Code"
    assert diagnosed(template % "the ledger is invalid").failure_class == "Unknown"


@pytest.mark.parametrize(
    ("phrase", "error", "is_found"),
    [
        ("token expired", "TOKEN_EXPIRED", True),
        ("token expired", "the tokens have expired", True),
        ("token expired", "token not expired", False),
        ("cannot open", "was unable to open", True),
        ("key ~ revoked", "key 1 2 3 revoked", True),
        ("key ~ revoked", "key 1 2 3 4 revoked", False),
        ("key ... revoked", "key 1 2 3 4 revoked", True),
        ("key ... revoked", "revoked key", False),
        ("{disk, volume} full", "VolumeFull", True),
        ("<secret> <refused>", "API key is no longer valid", True),
        ("^ killed", "was not killed", False),
    ],
)
def test_the_notation_of_phrases(phrase, error, is_found):
    assert bool(Phrasebook({"rule": phrase}).find(Sentence(error))) == is_found


@pytest.mark.parametrize("error", ["ErrInvalid: DB_HOST", "config_missing DB_HOST", "precheck DB_HOST failed"])
def test_a_bad_variable_is_seen_after_a_compound_word(error):
    assert "#bad-variable" in sentence_of(error).runs


def test_signatures_are_pinned_because_known_issue_rules_store_them():
    signatures = {case["id"]: diagnosed(case["log"], case["exitCode"], case["reason"]).signature for case in CASES}
    assert signatures == json.loads((DATA / "signatures-v1.json").read_text())


def test_no_signature_is_shared_by_two_classes():
    class_of = {}
    for case in CASES:
        signature = diagnosed(case["log"], case["exitCode"], case["reason"]).signature
        assert class_of.setdefault(signature, case["class"]) == case["class"], case["id"]


def test_each_group_has_one_signature_of_its_own():
    groups = [{diagnosed(log).signature for log in group["logs"]} for group in read("signatures")]
    assert all(len(group) == 1 for group in groups)
    assert len(set.union(*groups)) == len(groups)


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("wget: can't connect to remote host ({}): Connection refused", "10.0.0.1", "10.9.8.7"),
        ("503 Server Error: Service Unavailable for url: http://{}/prices", "db.data.svc:8080", "scratch-db"),
        ('psql: error: connection to server at "{}", port 5432 failed: Connection refused', "db", "scratch-db"),
        ('Error: pod "{}" not found', "prices-29012345-x7k2p", "rehearsal-ab12-q9zzt"),
        ("ValueError: invalid literal for int() with base 10: '{}'", "n/a", "none"),
        ("ERROR 2 tables failed: orders: permission denied{}", "", "; users: permission denied"),
        ("ERROR table a: permission denied{}", "", "\nERROR table b: permission denied"),
        ("{}KeyError: 'a'\nexit status 1", "", "WARN timed out, retrying\n"),
        ("ERROR row {}: bad price", "503", "12"),
        ("Error: lock is held by {}", "a-long-name-" * 4 + "n-29012345x7k2p", "a-long-name-" * 4 + "n-29012405bbqzt"),
        ("Error: lock is held by {}", "a-long-name-" * 4 + "of-reportsbcdfg", "a-long-name-" * 4 + "of-reportsqzzxt"),
        ("KeyError: 'a'\n{}", "", "INFO closing a connection\n" * 200),
    ],
)
def test_one_cause_has_one_signature(template, one, other):
    assert diagnosed(template.format(one)).signature == diagnosed(template.format(other)).signature


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("KeyError: '{}'", "a", "b"),
        ("KeyError: '{}'", "Price", "price"),
        ("ReferenceError: {} is not defined", "Price", "price"),
        ("Error: {} is not set", "DB1_HOST", "DB2_HOST"),
        ("ERROR API error {}", "E1001", "E2002"),
        ("ERROR upload: {}\nERROR no report for today", "access denied", "disk full"),
        ('ERROR: column "{}" does not exist', "Order Date", "order date"),
        ("KeyError: '{}'", "address1", "address2"),
        ("curl: (22) The requested URL returned error: {}\nbackup failed", "401", "503"),
        ("ERROR upstream answered {}", "401", "503"),
        ("ERROR GET /orders -> {}", "401", "503"),
        ('{{"level":"error","msg":"request failed","status":{}}}', "401", "503"),
        ("java.lang.RuntimeException: failed\n\tat a.B.c(B.java:1)\nCaused by: a.BException: {}", "full", "closed"),
        ("wget: bad address '{}'", "prices-apii", "warehous"),
        ("Error: {}\nEmitted 'error' event on Parser instance at:\n    at emit (node:a:1:1)", "bad quote", "bad date"),
    ],
)
def test_two_causes_have_two_signatures(template, one, other):
    assert diagnosed(template.format(one)).signature != diagnosed(template.format(other)).signature


@pytest.mark.parametrize("pair", read("pairs"), ids=lambda pair: pair["logs"][0][-50:])
def test_logs_that_look_alike_share_a_signature_only_if_they_share_a_cause(pair):
    one, other = (diagnosed(log).signature for log in pair["logs"])
    assert (one == other) == pair["same"]


def test_a_killed_run_is_signed_by_how_it_ended():
    assert classify("", 137, "OOMKilled").signature == classify("KeyError: 'a'", 137, "OOMKilled").signature
    assert len({classify("", *ending).signature for ending in [(1, "Error"), (2, "Error"), (137, "OOMKilled")]}) == 3


@pytest.mark.parametrize(
    ("log", "host"),
    [
        ("ReadTimeout: HTTPSConnectionPool(host='erp.example.com', port=443): Read timed out.", "erp.example.com"),
        ('Get "https://API.example.com:8443/v1": connection refused', "api.example.com"),
        ("Error: connect ECONNREFUSED 10.0.0.4:5432", "10.0.0.4"),
        ("main.go:41: deadlock detected", None),
    ],
)
def test_host(log, host):
    assert diagnosed(log).host == host


def test_a_pod_that_outgrew_its_own_storage_limit_was_not_disrupted():
    assert classify("The node was low on resource: memory.", 137, "Evicted").disrupted
    assert not classify("Pod ephemeral local storage usage exceeds the total limit", 137, "Evicted").disrupted


def test_rules_are_well_formed():
    ids = {rule.id for rule in all_rules()}
    assert all(rule.strength in STRENGTHS and ids.issuperset(rule.explains) for rule in all_rules())


def test_no_phrase_is_found_in_an_error_without_words():
    assert not Phrasebook(all_rules() | all_clues()).find(Sentence(""))


def steps_to_diagnose(log):
    """Lines of Python run. What happens inside one regular expression is left to the benchmark."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        diagnosed(log)
    finally:
        sys.settrace(previous)
    return steps


@pytest.mark.parametrize(
    "unit",
    ["\n", "{", "token: a ", "Error: x\n", "  at x\n", "WARN x failed, retrying\n", "table a: bad\n", "Caused by: a\n"],
)
def test_work_grows_no_faster_than_hostile_text(unit):
    diagnosed(unit * 100)  # reads the rules
    small, large = (steps_to_diagnose(unit * (size // len(unit))) for size in (8192, 4 * 8192))
    assert large <= 4.2 * small


LINES = [line for case in CASES for line in case["log"].split("\n")]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(LINES) | st.text() | st.just("error: x" * 900), max_size=12))
def test_any_text_gives_a_bounded_result(lines):
    result = diagnosed("\n".join(lines))
    assert re.fullmatch("v1-[0-9a-f]{16}", result.signature)
    assert len(result.error) <= 300
    assert "\n" not in result.error
    assert len(result.excerpt) <= 2000


@pytest.mark.parametrize("template", ['{"error":%s}', '{"error":{"code":%s}}', '{"level":%s,"msg":"a"}'])
def test_deeply_nested_json_is_read_like_any_other_line(template):
    assert diagnosed(template % ("[" * 1000 + "]" * 1000) + "\nKeyError: 'a'").failure_class == "Code"


def test_the_command_scrubs_and_takes_any_bytes():
    log = b"\xff\xfe\n" * 400_000 + b"Error: 401 Unauthorized for https://etl:swordfish@a.example.com\r\n"
    printed = CliRunner().invoke(command, ["--exit-code", "1", "-o", "json"], input=log).output
    assert json.loads(printed)["class"] == "Credential"
    assert "swordfish" not in printed
