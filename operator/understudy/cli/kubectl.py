"""The cluster, reached through the user's own kubectl: its flags, contexts and auth plugins, and a quick start."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import orjson

from understudy.api.names import GROUP
from understudy.cli.errors import Conflict, Exit, Failure, Forbidden, NotFound
from understudy.cli.safe_text import visible

Json: TypeAlias = dict[str, Any]

# In full, since other projects have an Incident too.
INCIDENTS = f"incidents.{GROUP}"
OPERATIONS = f"reversibleoperations.{GROUP}"
POLICIES = f"recoverypolicies.{GROUP}"
WINDOWS = f"maintenancewindows.{GROUP}"

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def checked_name(name: str) -> str:
    """No name that passes can be taken for an option, a path or a selector."""
    if not _NAME.fullmatch(name):
        raise Failure(f"{name!r} is not an object's name: lower-case letters, digits, '-' and '.'")
    return name


class Kubectl:
    """Methods work in the caller's namespace unless given another, and raise a Failure that says what to do."""

    def __init__(self, flags: Sequence[str] = (), namespace: str | None = None, patience: int | None = None) -> None:
        self.flags = list(flags)  # all but the namespace
        self.named_namespace = namespace
        self.patience = patience  # seconds for one call; a person can press Ctrl-C instead

    @cached_property
    def namespace(self) -> str:
        if self.named_namespace:
            return checked_name(self.named_namespace)
        view = self.run("config", "view", "--minify", "--output=jsonpath={..namespace}", check=False)
        return view.decode() or _pods_namespace() or "default"

    @cached_property
    def username(self) -> str:
        name: str = self.json("auth", "whoami")["status"]["userInfo"]["username"]
        return name

    def command(self, *arguments: str, namespace: str | None = None) -> list[str]:
        namespace = namespace or self.named_namespace
        return ["kubectl", *self.flags, *([f"--namespace={namespace}"] if namespace else []), *arguments]

    def run(self, *arguments: str, namespace: str | None = None, body: object = None, check: bool = True) -> bytes:
        """What kubectl prints. `body` goes to its standard input as JSON."""
        with self.started(*arguments, namespace=namespace, stdin=None if body is None else subprocess.PIPE) as process:
            printed, said = self._finish(process, None if body is None else orjson.dumps(body))
        if check and process.returncode:
            raise explain(said.decode(errors="replace"))
        return printed

    @contextmanager
    def started(
        self, *arguments: str, namespace: str | None = None, stdin: int | None = None
    ) -> Iterator["subprocess.Popen[bytes]"]:
        command = self.command(*arguments, namespace=namespace)
        env = {"GOGC": "400", **os.environ}  # by default kubectl spends a sixth of its start on collecting garbage
        try:
            process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env)
        except FileNotFoundError:
            raise Failure("kubectl is not on the PATH", "See https://kubernetes.io/docs/tasks/tools/") from None
        with process:
            try:
                yield process
            finally:
                process.kill()

    def _finish(self, process: "subprocess.Popen[bytes]", body: bytes | None) -> tuple[bytes, bytes]:
        """A kubectl that speaks and goes on waiting is asking for a login, so its words are passed on."""
        passed_on = 0
        for seconds in count(1):
            try:
                return process.communicate(body if seconds == 1 else None, timeout=1)
            except subprocess.TimeoutExpired as waiting:
                said = waiting.stderr or b""
            print(visible(said[passed_on:].decode(errors="replace")), end="", file=sys.stderr, flush=True)
            passed_on = len(said)
            if self.patience and seconds >= self.patience:
                break
        raise Failure(f"the cluster did not answer within {self.patience} s")

    @property
    def cluster_flags(self) -> str:
        """What keeps a command that a person copies to the cluster that this one went to."""
        return shlex.join(flag for flag in self.flags if flag.startswith(("--context=", "--kubeconfig=", "--cluster=")))

    def suggest(self, *words: str, namespace: str | None = None) -> str:
        command = shlex.join(["kubectl", "understudy", *words, *(["-n", namespace] if namespace else [])])
        return f"{command} {self.cluster_flags}".rstrip()

    def json(self, *arguments: str, namespace: str | None = None, body: object = None) -> Json:
        answer: Json = orjson.loads(self.run(*arguments, "--output=json", namespace=namespace, body=body) or b"{}")
        return answer

    def raw(self, path: str) -> Json:
        answer: Json = orjson.loads(self.run("get", f"--raw={path}"))
        return answer

    def get(self, resource: str, name: str, *options: str, namespace: str | None = None) -> Json | None:
        arguments = ("get", resource, checked_name(name), "--ignore-not-found", *options)
        return self.json(*arguments, namespace=namespace) or None

    def items(self, resource: str, *options: str, namespace: str | None = None, everywhere: bool = False) -> list[Json]:
        """`options` are kubectl's, such as `--selector=a=b`."""
        scope = ["--all-namespaces"] if everywhere else []
        found: list[Json] = self.json("get", resource, *scope, *options, namespace=namespace)["items"]
        return found

    def create(self, manifest: Json, *options: str, namespace: str | None = None) -> Json:
        return self.json("create", "--filename=-", "--validate=false", *options, namespace=namespace, body=manifest)

    def mark(self, resource: str, seen: Json, **changes: object) -> Json:
        """Change the metadata of the very object that was seen: the API server refuses if another has its name."""
        metadata = seen["metadata"]
        patch = json.dumps({"metadata": {"uid": metadata["uid"], **changes}})
        arguments = ("patch", resource, checked_name(metadata["name"]), "--type=merge", f"--patch={patch}")
        return self.json(*arguments, namespace=metadata["namespace"])


def _pods_namespace() -> str | None:
    mounted = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
    return mounted.read_text().strip() if mounted.exists() else None


def explain(stderr: str) -> Failure:
    """kubectl's own words, without its log lines, and what to do about them."""
    said = "\n".join(line for line in stderr.splitlines() if not re.match(r"[EWI]\d{4} |Warning: ", line))
    message = re.sub(r"^(error: |Error from server( \(\w+\))?: )(error when creating \"STDIN\": )?", "", said.strip())
    if denial := re.search(r"ValidatingAdmissionPolicy .* denied request: (.*)", message, re.DOTALL):
        return Forbidden(denial[1])
    if invalid := re.search(r'is invalid: spec\S*: Invalid value: "(?:object|string|array)": (.*)', message):
        return Failure(invalid[1], code=Exit.USAGE)
    if re.search("doesn't have a resource type|no matches for kind|could not find the requested resource", message):
        return Failure(
            "Understudy is not installed in this cluster",
            "Check the context with `kubectl config current-context`, or install the chart.",
        )
    if "(Forbidden)" in said:
        return Forbidden(message, "`kubectl auth can-i --list` shows your rights in a namespace.")
    if "(NotFound)" in said:
        return NotFound(message)
    if "(Conflict)" in said or "metadata.uid" in said:
        return Conflict(message)
    return Failure(message or "kubectl failed and said nothing")
