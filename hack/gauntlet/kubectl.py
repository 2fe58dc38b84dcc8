"""An owner who deploys with kubectl: each edit changes the manifests, and applies all of them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

from hack.gauntlet.scenario import Json
from tests.cluster.harness import Namespace, container_of
from tests.cluster.harness.builders import name_of


class KubectlDeployer:
    def __init__(self, ns: Namespace, manifests: list[Json]) -> None:
        self._ns, self._manifests = ns, manifests
        self.refusals: list[str] = []
        self._deploy()
        self.remember_as_good()

    def remember_as_good(self) -> None:
        self._good = deepcopy(self._manifests)

    @contextmanager
    def editing(self, name: str) -> Iterator[Json]:
        yield next(each for each in self._manifests if name_of(each) == name)
        self._deploy()

    def deploy_next(self) -> None:
        """A field conflicts only if its value changes. So this tries the manifests as they are, which differ from a
        fix, and the last good ones with every ConfigMap key edited, which differ from a fix that was reverted."""
        for manifests in (self._manifests, [*map(_with_keys_edited, self._good)]):
            self._try(manifests, "--dry-run=server")

    def _deploy(self) -> None:
        if not self._try(self._manifests):  # the owner insists, so that the scenario can go on
            self._ns.kubectl(*_command(self._manifests), "--force-conflicts", stdin=_as_list(self._manifests))

    def _try(self, manifests: list[Json], *flags: str) -> bool:
        done = self._ns.kubectl(*_command(manifests), *flags, stdin=_as_list(manifests), check=False)
        if done.returncode:
            self.refusals.append(" ".join(done.stderr.partition("Please review")[0].split()))
        return done.returncode == 0


def _command(manifests: list[Json]) -> list[str]:
    """Server-side apply refuses a variable that is listed twice, so its owner has to replace the objects."""
    lists = [[entry["name"] for entry in container_of(each)["env"]] for each in manifests if "spec" in each]
    has_repeats = any(len(names) > len(set(names)) for names in lists)
    return ["replace", "--filename=-"] if has_repeats else ["apply", "--server-side", "--filename=-"]


def _as_list(manifests: list[Json]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})


def _with_keys_edited(manifest: Json) -> Json:
    if manifest["kind"] != "ConfigMap":
        return manifest
    return manifest | {"data": {key: f"{value}\n" for key, value in manifest["data"].items()}}
