"""The security page names a test for each promise, and those tests exist."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_each_promise_names_tests_that_exist():
    rows = re.findall(
        r"^\| (\d*) ?\| `(test_\w+\.py)` \|(.*)", (CHECKOUT / "docs/security.md").read_text(), re.MULTILINE
    )
    assert [int(promise) for promise, _, _ in rows if promise] == [*range(1, 10), 12, 13, 14, 16]
    for _, file, tests in rows:
        defined = re.findall(r"def (test_\w+)", (CHECKOUT / "tests/cluster" / file).read_text())
        assert set(re.findall(r"`(\w+)`", tests)) <= set(defined)
