"""Ends what a test started even if pytest is killed, which leaves it no time to tidy up.

A shell waits on a pipe that only this process holds, and so hears of its end, however that comes.
"""

import functools
import subprocess


def afterwards(script):
    """A process that runs `script` once this one has ended or, as a context manager, once the block has."""
    # In a group of its own, so that Ctrl-C spares it.
    return subprocess.Popen(["sh", "-c", f"read _; {script}"], stdin=subprocess.PIPE, process_group=0)


def spawn(command, **options):
    """Like Popen, but neither the process nor its children outlive this one."""
    return subprocess.Popen(command, process_group=_group_leader().pid, **options)


@functools.cache
def _group_leader():
    return afterwards("kill -s KILL -- -$$")
