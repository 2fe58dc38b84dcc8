"""Somebody who follows a page of the manual: pastes its commands in order, and answers yes to every question."""

import os
import pty
import re
import subprocess
from contextlib import contextmanager

import yaml

from hack.cluster.layout import CHECKOUT
from tests.cluster.harness import tether
from tests.cluster.harness.manual import SHELLS, blocks

_THE_MANUALS_NAMESPACE = re.compile(r"(-n |--namespace |NS=)data\b")
# Each block has a shell of its own, and hands on what it exported.
_SHELL = ["bash", "-e", "-o", "pipefail", "-c", 'trap "export -p >~/exported" EXIT; . ~/exported; eval "$0"']


class Reader:
    """Works in `ns`, which stands for the manual's namespace `data`, and in a folder that looks like the checkout.

    fill_in  {a placeholder in the page: what the reader types instead}
    env      the shell's variables
    printed  the output of the latest block
    """

    def __init__(self, page, ns, folder):
        self.ns, self.folder, self.unread = ns, folder, blocks(*SHELLS, page=page)
        self.fill_in, self.printed = {}, ""
        for name in ("charts", "manifests", ".cluster", ".venv"):
            (folder / name).symlink_to(CHECKOUT / name)
        (folder / "exported").touch()
        config = yaml.safe_load(ns.cluster.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = ns.name
        (folder / "kubeconfig").touch(mode=0o600)
        (folder / "kubeconfig").write_text(yaml.safe_dump(config))
        path = ns.cluster.environment()["PATH"]
        self.env = {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig"), "COLUMNS": "200"}

    def read_on(self, until=None):
        """Pastes blocks to the end of the page, or stops before the first that has the words `until`."""
        __tracebackhide__ = True
        while self.unread and not (until and until in self.unread[0].text):
            block = self.unread[0]
            with self.pasting() as shell:
                shell.wait()
            assert shell.returncode == 0, f"{block} ended with {shell.returncode}:\n{block.text}\n{self.printed}"
            assert not block.output or self.printed.splitlines() == block.output, f"{block} printed:\n{self.printed}"
        assert self.unread or not until, f"no block has {until!r}"

    @contextmanager
    def pasting(self):
        """The shell that runs the next block. It is ended on leaving."""
        script = _THE_MANUALS_NAMESPACE.sub(rf"\g<1>{self.ns.name}", self.unread.pop(0).script)
        for placeholder, value in self.fill_in.items():
            script = script.replace(placeholder, value)
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n" * 10)
        with (self.folder / "printed").open("w+") as log:
            streams = {"stdin": terminal, "stdout": log, "stderr": subprocess.STDOUT}
            shell = tether.spawn([*_SHELL, script], cwd=self.folder, env=self.env, **streams)
            try:
                yield shell
            finally:
                shell.terminate()
                shell.wait()
                os.close(keyboard)
                os.close(terminal)
                log.seek(0)
                self.printed = log.read()
                print(f"$ {script.strip()}\n{self.printed}")  # for the report of a failed test
