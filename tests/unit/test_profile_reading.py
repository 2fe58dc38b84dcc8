import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.api.policy import ProfileSource
from understudy.evidence.profile import Profile
from understudy.evidence.reading import Reading, pattern_problem, read_profile, without_profile_lines
from understudy.workloads.output import Output

PRICES = {"records": 1200, "columns": {"price": {"type": "number", "nullRate": 0.01, "quantiles": [1.0, 2.5]}}}


def said(log="", message="", *, container="main", pod="p", truncated=False):
    return Output(pod, container, log, truncated, message)


def line(**profile):
    return f"understudy.profile {json.dumps(profile)}\n"


def read(*outputs, scrub=str, **source):
    return read_profile(outputs, ProfileSource(**source), scrub)


def metric(value, **tags):
    return "INFO METRIC: " + json.dumps({"type": "counter", "metric": "record_count", "value": value, "tags": tags})


@pytest.mark.parametrize(
    "output",
    [
        said(message=json.dumps(PRICES)),
        said(message="\ufeff" + json.dumps(PRICES, indent=2) + "\r\n"),
        said(message=line(**PRICES)),
        said(line(records=1) + line(**PRICES) + "bye\n"),
        said(line(**PRICES), "all done", truncated=True),
        said(f"12:00:01 INFO \x1b[32m{line(**PRICES).strip()}\x1b[0m\r\n"),
        said(json.dumps({"level": "info", "msg": line(**PRICES)})),
        said(line(**PRICES) + f"+ echo '{line(**PRICES).strip()}'\n"),
        said(line(records=1), json.dumps(PRICES)),
        said(line(**PRICES), json.dumps({"records": 1200, "columns": {"price": {}}, "cut": {"quantiles": True}})),
    ],
)
def test_a_profile_is_found_however_it_is_printed(output):
    reading = read(output)
    assert (reading.profile.to_json(), reading.container) == (PRICES, "main")


@pytest.mark.parametrize(
    "output",
    [
        said(),
        said("loaded 5 rows", "[ok] done"),
        said(message='{"status": "ok"}'),
        said('File "/app/understudy.profile.py", line 3'),
        said(json.dumps({"comment": line(records=5)})),
    ],
)
def test_other_output_is_no_profile_and_no_problem(output):
    assert read(output) == Reading()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"records": 12', "ProfileMalformed"),
        ("{'records': 12}", "ProfileMalformed"),
        ('{"records": 1, "records": 2}', "ProfileMalformed"),
        ('{"records": ' + "9" * 5000 + "}", "ProfileMalformed"),
        ('{"records": NaN}', "ProfileInvalid"),
        ('{"records": -1}', "ProfileInvalid"),
        ('{"records": 1.5}', "ProfileInvalid"),
        ('{"records": true}', "ProfileInvalid"),
        ('{"records": 1e999}', "ProfileInvalid"),
        ('{"records": "hunter2"}', "ProfileInvalid"),
        (r'{"columns": {"\ud800": {}}}', "ProfileInvalid"),
        ('{"qualityPassRate": 99}', "ProfileInvalid"),
        ('{"columns": ["hunter2"]}', "ProfileInvalid"),
        ('{"columns": {"hunter2": {"nullRate": "nan"}}}', "ProfileInvalid"),
        ('{"columns": {"hunter2": {"type": [[]]}}}', "ProfileInvalid"),
        ('{"columns": {"hunter2": {"quantiles": [1e999]}}}', "ProfileInvalid"),
        ('{"columns": {"' + "hunter2" * 100 + '": {}}}', "ProfileInvalid"),
        (json.dumps({"columns": {f"c{n}": {} for n in range(10_000)}}), "ProfileTooLarge"),
        ('{"records": 1, "x": "' + "hunter2" * 50_000 + '"}', "ProfileTooLarge"),
        ('{"records": 1, "x": ' + "[" * 30 + "]" * 30 + "}", "ProfileTooDeep"),
        ('{"x": ' + "[" * 100_000, "ProfileTooDeep"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_profile_has_a_named_reason_that_repeats_nothing(text, reason):
    for output in (said(message=text), said(f"{line(records=5)}understudy.profile {text}")):
        reading = read(output)
        assert reading.profile is None
        assert reading.problem.startswith(f"{reason}: ")
        assert "hunter2" not in reading.problem


def test_the_tail_of_a_profile_that_was_too_long_is_a_problem():
    wide = line(columns={f"column{n}": {"type": "number", "nullRate": 0} for n in range(20_000)})
    assert read(said(message=wide[-4096:])).problem.startswith("ProfileCut")
    assert read(said(wide[-512 * 1024 :], truncated=True)).problem.startswith("ProfileTooLarge")


KEYS = st.sampled_from(
    [
        *("records", "columns", "type", "nullRate", "quantiles", "qualityPassRate", "cut", "info", "msg"),
        *("properties", "anyOf", "format", "metric", "value", "tags", "metric_info"),
    ]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just("record_count"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(ANY_JSON)
def test_whatever_is_read_can_be_stored_and_read_back(value):
    logs = [
        f"understudy.profile {json.dumps(value)}",
        line(columns={"a": value}),
        metric(value),
        json.dumps(value),
        json.dumps({"type": "SCHEMA", "stream": "s", "schema": {"properties": {"a": value}}}),
        json.dumps({"type": "RECORD", "stream": "s", "record": value}),
    ]
    for log in logs:
        for reading in (read(said(log)), read(said(log), said(log, pod="q"))):
            assert not (reading.profile and reading.problem)
            if reading.profile:
                assert Profile.model_validate(reading.profile.to_json()) == reading.profile


def test_names_are_scrubbed_and_stay_distinct_and_printable():
    columns = {"a hunter2": {"type": "hunter2"}, "a hunter3": {"nullRate": 1}, "b\x1b[2J\n": {}}
    reading = read(said(line(columns=columns)), scrub=lambda text: text.replace("hunter2", "*").replace("hunter3", "*"))
    assert reading.profile.to_json() == {
        "columns": {"a *": {"type": "*"}, "a * (2)": {"nullRate": 1}, r"b\x1b[2J\n": {}}
    }


def test_without_values_drops_the_quantiles_alone():
    bare = Profile.model_validate(PRICES).without_values()
    assert bare.to_json() == {"records": 1200, "columns": {"price": {"type": "number", "nullRate": 0.01}}}


def test_only_the_named_container_counts():
    script, judge = said(line(records=1200), "{broken"), said(line(records=3), container="judge")
    assert read(script, judge, container="judge") == Reading(Profile(records=3), container="judge")
    assert read(said(line(records=1200)), said(container="judge"), container="judge") == Reading()
    assert read(script, container="judge").problem.startswith("ContainerMissing")


def test_containers_complete_each_other_and_are_never_added():
    extract = said(line(records=10), container="extract")
    assert read(extract, said(line(records=10, qualityPassRate=1))).profile == Profile(records=10, quality_pass_rate=1)
    assert "name one in profile.container" in read(extract, said(line(records=4))).problem


def test_the_pods_of_a_parallel_job_add_up():
    one = line(records=300, columns={"a": {"type": "integer", "nullRate": 0}, "b": {"nullRate": 0}})
    two = line(records=100, columns={"a": {"type": "DOUBLE", "nullRate": 0.4, "quantiles": [1]}})
    assert read(said(one), said(two, pod="q"), said(line(records=0), pod="r")).profile.to_json() == {
        "records": 400,
        "columns": {"a": {"type": "number", "nullRate": 0.1}, "b": {"nullRate": 0.25}},
    }


def test_a_silent_pod_never_gives_a_partial_total():
    assert read(said(line(records=3)), said(pod="q")).problem.startswith("ProfileIncomplete")
    assert read(said(line(records=3)), said(pod="q", truncated=True)) == Reading()


@pytest.mark.parametrize("count", ["1200", "1,200", "1 200", "1_200", "1'200", "1200.0"])
def test_records_pattern_takes_the_last_match(count):
    log = f"loaded 7 rows\r\nloaded {count} rows\r\nbye"
    assert read(said(log), records_pattern="^loaded (.+) rows$").profile == Profile(records=1200)


@pytest.mark.parametrize("count", ["1.200", "-4", "12k", "9" * 30])
def test_records_pattern_refuses_what_is_no_count(count):
    assert read(said(f"loaded {count}"), records_pattern="loaded (.+)").problem.startswith("ProfileInvalid")


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert read(said("1" * 500_000 + "x"), records_pattern=r"(\d+)+$") == Reading()


@pytest.mark.parametrize(
    ("pattern", "cause"), [("(", "missing )"), (r"\d+", "group"), (r"(?<=a)(\d)", "RE2"), (r"(\d{900})", "too complex")]
)
def test_an_unusable_pattern_says_why(pattern, cause):
    assert cause in pattern_problem(pattern)
    assert read(said("1"), records_pattern=pattern).problem.startswith("PatternUnusable")


def test_singer_counters_add_up_only_in_a_whole_log():
    log = "\n".join([metric(1000, endpoint="a"), metric(200, endpoint="a") + " name=tap", metric(5, endpoint="b")])
    assert read(said(log)).profile == Profile(records=1205)
    assert read(said(log, truncated=True)) == Reading()


def test_the_singer_targets_count_shows_rows_lost_on_the_way():
    log = "\n".join([metric(1200, stream="a", context={}, pid=1), metric(700, stream="a", pid=2)])
    assert read(said(f"tap-a v1.0, Meltano SDK v0.53.7\n{log}")).profile == Profile(records=700)
    assert read(said(log)) == Reading()


def test_dbt_is_read_only_from_a_whole_log():
    log = "1 of 9 OK created sql table model a ... [SELECT 12 in 0.1s]\nDone. PASS=8 WARN=2 ERROR=0 SKIP=0 TOTAL=10"
    whole = f"Running with dbt=1.11.0\n{log}"
    assert read(said(whole)).profile == Profile(records=12, quality_pass_rate=0.8)
    assert read(said(whole, truncated=True)) == read(said(log)) == Reading()


@pytest.mark.parametrize(
    ("second", "records"),
    [
        ("table model b ... [SUCCESS 1", None),
        ("table model b ... [SELECT 5", 17),
        ("view model b ... [CREATE VIEW", 12),
    ],
)
def test_dbt_gives_no_total_if_a_table_has_no_count(second, records):
    log = (
        "Running with dbt=1.11.0\n1 of 2 OK created sql incremental model a ... [INSERT 0 12 in 0.1s]\n"
        f"2 of 2 OK created sql {second} in 0.1s]\nDone. PASS=2 WARN=0 ERROR=0 SKIP=0 TOTAL=2"
    )
    assert read(said(log)).profile.records == records


SCHEMA = json.dumps({"type": "SCHEMA", "stream": "a", "schema": {"properties": {"id": {"type": "integer"}}}})
RECORD = json.dumps({"type": "RECORD", "stream": "a", "record": {"id": 1}})
BATCH = json.dumps({"type": "BATCH", "stream": "a", "manifest": ["file:///a.jsonl.gz"]})


@pytest.mark.parametrize(
    ("lines", "records"),
    [
        ([SCHEMA, RECORD, RECORD], 2),
        ([SCHEMA, RECORD, metric(1, endpoint="a"), RECORD], 2),
        ([SCHEMA, BATCH, metric(9, endpoint="a")], 9),
        ([SCHEMA, BATCH], None),
        ([RECORD, RECORD], None),
        ([RECORD, SCHEMA, RECORD], None),
        ([RECORD[-9:], SCHEMA, RECORD], None),
        ([SCHEMA, RECORD, RECORD[:-9]], None),
        ([metric(9, endpoint="b"), SCHEMA, RECORD, metric(1, endpoint="a")], None),
    ],
)
def test_singer_messages_give_a_total_only_if_none_is_seen_to_be_missing(lines, records):
    reading = read(said("\n".join(lines)))
    assert reading.problem is None
    assert (reading.profile and reading.profile.records) == records


def test_columns_of_several_singer_streams_carry_the_streams_name():
    schema = {"properties": {"id": {"anyOf": [{"type": "null"}, {"type": "string", "format": "date-time"}]}}}
    messages = [{"type": "SCHEMA", "stream": name, "schema": schema} for name in "ab"]
    messages += [{"type": "RECORD", "stream": "a", "record": record} for record in ({"id": "x"}, {})]
    assert read(said("\n".join(map(json.dumps, messages)))).profile.to_json() == {
        "records": 2,
        "columns": {"a.id": {"type": "timestamp", "nullRate": 0.5}, "b.id": {"type": "timestamp"}},
    }


def test_values_are_removed_from_a_log_and_errors_are_kept():
    row = json.dumps({"record": {"name": "Ada"}, "type": "RECORD"})
    log = f'Ada"}}}}\nstart\n{line(**PRICES)}{row}\nERROR cannot load {row}\n{json.dumps(PRICES)}\nend'
    assert without_profile_lines(log) == "start\nERROR cannot load\nend"
