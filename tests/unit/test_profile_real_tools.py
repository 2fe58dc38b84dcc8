"""Profiles from a real Singer tap, a real Singer target and real dbt, which hack/test-tools.sh installs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from understudy.api.policy import ProfileSource
from understudy.evidence.files.document import profile_of
from understudy.evidence.files.options import Options
from understudy.evidence.files.sources import tallies
from understudy.evidence.profile import Profile
from understudy.evidence.reading import read_profile, without_profile_lines
from understudy.workloads.output import TAIL_LINES, Output

TOOLS = Path(__file__).parents[2] / ".cluster/test-tools/bin"
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
DBT_PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop}",
    "profiles.yml": "shop: {target: test, outputs: {test: {type: duckdb, path: shop.duckdb}}}",
    "models/prices.sql": "{{ config(materialized='table') }} select range id, nullif(range, 0) price from range(40)",
    "models/top.sql": "{{ config(materialized='table') }} select * from {{ ref('prices') }} where price > 37",
    "models/cheap.sql": "select * from {{ ref('prices') }} where price < 5",
    "models/tests.yml": """
        models:
          - name: prices
            columns:
              - {name: id, data_tests: [unique, not_null]}
              - {name: price, data_tests: [unique, {not_null: {config: {severity: warn}}}]}
    """,
}


def log_of(command, folder):
    assert TOOLS.exists(), "run hack/test-tools.sh"
    environment = {**os.environ, **NO_TELEMETRY, "PATH": f"{TOOLS}:{os.environ['PATH']}"}
    shell = ["bash", "-o", "pipefail", "-c", f"({command}) 2>&1"]
    run = subprocess.run(shell, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    assert run.returncode == 0, run.stdout
    return run.stdout


def profile_in(log):
    lines = log.splitlines()
    output = Output("pod", "main", "\n".join(lines[-TAIL_LINES:]), len(lines) > TAIL_LINES, "")
    reading = read_profile([output], ProfileSource(), str)
    assert reading.problem is None
    return reading.profile


def totals_in_parts(log):
    """The counts in what is left of a log that lost its start or its end, with nothing to say so."""
    lines = log.splitlines()
    parts = [part for cut in range(1, len(lines)) for part in (lines[cut:], lines[:cut])]
    return {profile.records for part in parts if (profile := profile_in("\n".join(part)))} - {None}


def tap(folder, rows):
    records = ({"id": n, "price": n + 0.5 if n % 4 else None, "buyer": "Ada Lovelace"} for n in range(rows))
    (folder / "prices.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "tap.json").write_text(json.dumps({"path": str(folder / "prices.jsonl"), "stream_name": "prices"}))
    return "tap-jsonl --config tap.json"


def test_a_tap_alone_gives_records_types_and_null_rates(tmp_path):
    log = log_of(tap(tmp_path, 120), tmp_path)
    profile = profile_in(log)
    assert profile.records == 120
    assert profile.columns["id"].to_json() == {"type": "integer", "nullRate": 0}
    assert profile.columns["price"].to_json() == {"type": "number", "nullRate": 0.25}
    assert totals_in_parts(log) == {120}
    assert "Lovelace" in log
    assert "Lovelace" not in without_profile_lines(log)


def test_a_tap_piped_to_a_target_counts_each_record_once(tmp_path):
    log = log_of(f"{tap(tmp_path, 5000)} | target-csv", tmp_path)
    assert profile_in(log) == Profile(records=5000)
    tail = Output("pod", "main", log[log.index("completed processing") :], True, "")
    closing_line = ProfileSource(records_pattern=r"(\d+) records, \d+ batch")
    assert read_profile([tail], closing_line, str).profile == Profile(records=5000)


def test_two_pipelines_that_lost_the_start_or_the_end_give_no_total(tmp_path):
    pipeline = f"{tap(tmp_path, 3)} | target-csv"
    log = log_of(f"{pipeline} && {pipeline}", tmp_path)
    assert profile_in(log) == Profile(records=6)
    assert profile_in(log[log.index("Beginning") :]) is None
    assert profile_in(log[log.index("METRIC") :]) is None
    assert profile_in(log[: log.rindex("completed processing")]) is None
    assert profile_in(log[: log.rindex("METRIC")]) is None


def test_a_saved_stream_has_the_profile_that_its_log_gives(tmp_path):
    from_log = profile_in(log_of(f"{tap(tmp_path, 120)} > saved && cat saved", tmp_path))
    from_file = Profile.model_validate(profile_of(tallies([tmp_path / "saved"], Options())))
    assert from_file.without_values() == from_log


def test_the_tail_of_a_taps_messages_gives_no_total(tmp_path):
    assert profile_in(log_of(tap(tmp_path, TAIL_LINES), tmp_path)) is None


@pytest.mark.parametrize("command", ["dbt build", "dbt --log-format json run && dbt --log-format json test"])
def test_dbt_gives_the_rows_of_its_tables_and_the_pass_rate_of_its_tests(tmp_path, command):
    (tmp_path / "models").mkdir()
    for name, text in DBT_PROJECT.items():
        (tmp_path / name).write_text(text)
    log = log_of(command, tmp_path)
    assert profile_in(log) == Profile(records=42, quality_pass_rate=0.75)
    assert totals_in_parts(log) <= {42}
