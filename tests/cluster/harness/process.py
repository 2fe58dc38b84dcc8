"""A server that a test runs as a local process, on a loopback port of its own."""

import socket
import subprocess

import httpx

from tests.cluster.harness import tether
from tests.cluster.harness.waiting import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class LocalServer:
    READY = "/-/ready"

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def command(self):
        raise NotImplementedError

    def environment(self):
        return None

    @property
    def log(self):
        """Of every start so far."""
        return (self.folder / "log").read_text(errors="replace") if self.process else ""

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def get(self, path, **params):
        return httpx.get(self.url + path, params=params, timeout=60, trust_env=False)

    def start(self, wait=True):
        assert not self.is_running, "it is already running"
        with (self.folder / "log").open("ab") as log:
            self.process = tether.spawn(
                self.command(), env=self.environment(), cwd=self.folder, stdout=log, stderr=subprocess.STDOUT
            )
        if wait:
            eventually(self.is_ready, f"{self.command()[0]} to become ready")
        return self

    def is_ready(self):
        if not self.is_running:
            raise RuntimeError(f"{self.command()[0]} exited with {self.process.returncode}:\n{self.log[-6000:]}")
        try:
            return self.get(self.READY).is_success
        except httpx.TransportError:
            return False

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
