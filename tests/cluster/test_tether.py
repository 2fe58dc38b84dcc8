"""What a test started ends with pytest, even when pytest is killed."""

import subprocess
import sys

from hack.cluster.layout import CHECKOUT

STARTS_AND_WAITS = """
import sys
from tests.cluster.harness import tether
remover = tether.afterwards("echo tidied")
tether.spawn(["sh", "-c", "sleep 100 & echo started; wait"])
sys.stdin.read()
"""


def test_a_killed_process_leaves_nothing_behind():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STARTS_AND_WAITS], cwd=CHECKOUT, **pipes) as parent:
        assert parent.stdout.readline() == "started\n"
        parent.kill()

        # The output ends only once the last process that shares it has.
        assert parent.communicate(timeout=60)[0] == "tidied\n"
