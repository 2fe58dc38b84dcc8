"""Diffs show all that changes, and no secret."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.diagnosis.stage import PASSWORD
from understudy.diagnose.diffs import LONGEST_DIFF, render_diff
from understudy.diagnose.line_diff import hunks
from understudy.diagnose.scrub import Scrubber
from understudy.workloads.fields import Edit


def diff(path, before, after):
    edit = Edit(kind="ConfigMap", name="settings", path=path, before=before, after=after)
    return render_diff([edit], Scrubber([PASSWORD.encode()]))


def test_a_multi_line_value_is_compared_line_by_line():
    old = "".join(f"line {number}\n" for number in range(1, 21))
    assert diff(["data", "run.sh"], old, old.replace("line 10\n", "ten\n")).splitlines() == [
        "--- a/configmap/settings",
        "+++ b/configmap/settings",
        "@@ -7,7 +7,7 @@ data.run.sh",
        *(" line 7", " line 8", " line 9", "-line 10", "+ten", " line 11", " line 12", " line 13"),
    ]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["data", "DB_PASSWORD"], "{}"),
        (["env", "[API_TOKEN]"], {"name": "API_TOKEN", "value": "{}"}),
        (["args"], ["--password", "{}"]),
        (["args"], ["--password={}"]),
        (["data", "url"], "postgres://app:{}@db/prices"),
        ([], {"data": {"secret-key": "{}"}}),
    ],
)
def test_a_literal_credential_is_hidden_but_its_change_is_not(path, value):
    def filled(value, word):
        if isinstance(value, dict):
            return {key: filled(each, word) for key, each in value.items()}
        return [filled(each, word) for each in value] if isinstance(value, list) else value.format(word)

    shown = diff(path, filled(value, "marmalade7"), filled(value, "gooseberry8"))
    assert "marmalade7" not in shown and "gooseberry8" not in shown
    assert [line[0] for line in shown.splitlines()[3:]] == ["-", "+"]


def test_a_secrets_value_is_hidden_under_any_name_and_in_context_lines():
    shown = diff(["data", "notes"], f"a {PASSWORD}\nb\n", f"a {PASSWORD}\nc\n")
    assert PASSWORD not in shown and "+c" in shown


def test_binary_data_is_named_and_not_shown():
    assert "+logo: [3 bytes of binary data]" in diff(["binaryData", "logo"], None, "AAEC")


def test_a_value_cannot_forge_a_line_of_the_diff_or_reach_the_terminal():
    lines = diff(["data", "x"], "a", "b\r--- a/other\n\x1b[2J@@ -1 +1 @@").splitlines()
    assert lines[3:] == ["-a", "+b", "+--- a/other", "+@@ -1 +1 @@"]


def test_two_far_apart_edits_in_a_megabyte_stay_two_small_hunks():
    lines = [f"row {number} of the seed" for number in range(50_000)]
    edited = ["first", *lines[1:-1], "last"]
    assert len(diff(["data", "seed"], "\n".join(lines), "\n".join(edited)).splitlines()) == 14


def test_a_diff_that_is_cut_says_so():
    shown = diff(["data", "seed"], "a\nb\n" * 100_000, "b\nc\n" * 100_000)
    assert len(shown) < LONGEST_DIFF + 100 and shown.endswith("the rest is not shown\n")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 400), st.integers(1, 500))
def test_the_hunks_turn_the_old_text_into_the_new(length, variety):
    chance = Random(length * variety)
    old, new = ([str(chance.randrange(variety)) for _ in range(length + extra)] for extra in (0, variety % 7))
    patched = list(old)
    for hunk in reversed(hunks(old, new)):
        patched[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
    assert patched == new
