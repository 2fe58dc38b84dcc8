"""Running other programs and waiting for them, with failures that say what went wrong."""

import fcntl
import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hack.cluster.layout import BIN, CHECKOUT, DEV, Layout


class SetupError(Exception):
    """Shown as a plain message, with no traceback."""


def run(*command: str | Path, stdin: str = "", env: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, input=stdin, capture_output=True, text=True, cwd=CHECKOUT, env={**os.environ, **(env or {})}
    )
    if done.returncode:
        raise SetupError(f"`{shlex.join(words)}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def succeeds(*command: str | Path) -> bool:
    try:
        run(*command)
    except (SetupError, FileNotFoundError):
        return False
    return True


def kubectl(*words: str | Path, stdin: str = "", layout: Layout = DEV) -> str:
    return run(BIN / "kubectl", "--kubeconfig", layout.kubeconfig, *words, stdin=stdin)


def api_serves(layout: Layout, path: str) -> bool:
    return succeeds(BIN / "kubectl", "--kubeconfig", layout.kubeconfig, "--request-timeout=30s", "get", "--raw", path)


def wait_for(what: str, condition: Callable[[], object], seconds: float = 120, pause: float = 0.25) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SetupError(f"Waited {seconds:.0f} s for {what}.")
        time.sleep(pause)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def say(message: str) -> None:
    print(f"==> {message}", flush=True)
