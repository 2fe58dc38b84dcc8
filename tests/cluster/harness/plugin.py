"""`kubectl understudy` as a person runs it: to its end, or in a terminal while other things happen."""

import json
import os
import pty
from contextlib import contextmanager, suppress

from tests.cluster.harness import tether
from tests.cluster.harness.waiting import eventually


class Plugin:
    def __init__(self, ns, user=None):
        self._cluster, self._flags = ns.cluster, ["--namespace", ns.name, *([f"--as={user}"] if user else [])]

    def __call__(self, *words, code=0):
        """Both its output and its errors, once it has ended with that exit code."""
        done = self._run(*words, code=code)
        return done.stdout + done.stderr

    def data(self, *words, code=0):
        return json.loads(self._run(*words, "-o", "json", code=code).stdout)

    def _run(self, *words, code):
        __tracebackhide__ = True
        done = self._cluster.program("kubectl", "understudy", *words, *self._flags, stdin="", check=False)
        assert done.returncode == code, f"{words} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    @contextmanager
    def terminal(self, *words, **env):
        ours, theirs = pty.openpty()
        os.set_blocking(ours, False)
        env = {**self._cluster.environment(), "TERM": "xterm", "COLUMNS": "120", "LINES": "50", "NO_COLOR": ""} | env
        command = ["kubectl", "understudy", *words, *self._flags]
        with tether.spawn(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
            try:
                yield Terminal(process, ours)
            finally:
                process.terminate()
                os.close(ours)
                os.close(theirs)


class Terminal:
    def __init__(self, process, descriptor):
        self._process, self._descriptor, self._received = process, descriptor, b""

    @property
    def screen(self):
        with suppress(BlockingIOError):
            while True:
                self._received += os.read(self._descriptor, 65536)
        return self._received.decode(errors="replace")

    def shows(self, words):
        def is_shown():
            assert words in (screen := self.screen), screen
            return True

        eventually(is_shown, f"the terminal to show {words!r}")

    def type(self, line):
        os.write(self._descriptor, f"{line}\n".encode())

    def exit_code(self):
        eventually(lambda: self.screen is not None and self._process.poll() is not None, "the command to end")
        return self._process.returncode
