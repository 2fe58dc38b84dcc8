"""Many network plugins ignore NetworkPolicy, so a canary proves that scratch is fenced in before it is used."""

import asyncio
import logging
import time
import uuid
from dataclasses import dataclass, field

from understudy.api.base import Json
from understudy.api.incident import Finding
from understudy.diagnose.checks.findings import ok, skip, warn
from understudy.kube.errors import ApiError
from understudy.kube.resources import JOBS, NETWORK_POLICIES, Key
from understudy.recovery.scratch import Scratch
from understudy.recovery.stand_in import Stage
from understudy.workloads.world import World

log = logging.getLogger(__name__)
CANARY = "Canary"
_CHECK = "scratch isolation"
_BLOCKED = 42  # no crash exits with this, so a broken probe cannot pass for isolation
_PROBE = f"""
import socket, sys, time
for _ in range(int(sys.argv[3])):
    try:
        socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=1)
        sys.exit(0)
    except OSError:
        time.sleep(0.2)
sys.exit({_BLOCKED})
"""
_TIMEOUT = 180
_PROOF_HOLDS = 6 * 3600
_PROBLEM_HOLDS = 60
ADVICE = (
    "Use a network plugin that enforces egress NetworkPolicy or, if scratch is isolated by other means, "
    "set the chart's scratch.assumeIsolated."
)


@dataclass
class _Proof:
    task: asyncio.Task[str | None]
    started: float = field(default_factory=time.monotonic)

    @property
    def is_stale(self) -> bool:
        lifetime = _PROBLEM_HOLDS if self.task.done() and self.task.result() else _PROOF_HOLDS
        return self.task.done() and time.monotonic() > self.started + lifetime


class Isolation:
    def __init__(self, world: World, scratch: Scratch) -> None:
        self._world = world
        self._scratch = scratch
        self._proofs: dict[str, _Proof] = {}
        self._flying: set[str] = set()

    def check(self, namespace: str, waiting: Key) -> tuple[bool, str | None]:
        """Whether the answer is known and, if so, what is wrong. `waiting` is woken when it becomes known."""
        if self._world.settings.scratch.assume_isolated:
            return True, None
        proof = self._proofs.get(namespace)
        if proof is None or proof.is_stale:
            proof = self._proofs[namespace] = _Proof(asyncio.create_task(self._prove(namespace)))
        if proof.task.done():
            return True, proof.task.result()
        proof.task.add_done_callback(lambda _: self._world.queue.add(waiting))
        return False, None

    async def finding(self) -> Finding:
        """For the doctor. It starts no canary."""
        settings = self._world.settings.scratch
        proof = self._proofs.get(settings.namespace)
        if settings.assume_isolated:
            return skip(_CHECK, "scratch.assumeIsolated is set")
        if not proof or not proof.task.done():
            return skip(_CHECK, "it is proved before the first rehearsal")
        if problem := proof.task.result():
            return warn(_CHECK, problem, ADVICE)
        return ok(_CHECK, "a canary got out only when a rule allowed it")

    async def reconcile(self, key: Key) -> None:
        self._scratch.keep_only(key, self._flying)

    async def _prove(self, namespace: str) -> str | None:
        settings = self._world.settings
        if not settings.image or not settings.pod_ip:
            return "the operator runs outside the cluster, where no canary can prove that scratch is isolated"
        operator = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": settings.namespace}}}
        allowed = [{"to": [operator], "ports": [{"protocol": "TCP", "port": settings.port}]}]
        with_rule, without = await asyncio.gather(self._fly(namespace, allowed, 30), self._fly(namespace, [], 3))
        self._proofs[namespace].started = time.monotonic()
        if without == 0:
            return f"{namespace} is not isolated: a canary reached the operator with no rule that allows it"
        if with_rule == _BLOCKED:
            return "the canary could not reach the operator even with a rule, so its silence without one proves nothing"
        if (with_rule, without) != (0, _BLOCKED):
            return f"the isolation canary could not run in {namespace}"
        return None

    async def _fly(self, namespace: str, egress: list[Json], tries: int) -> int | None:
        """The exit code of one canary."""
        world, settings = self._world, self._world.settings
        key = Key(CANARY, settings.namespace, settings.lease_name)
        stage = Stage(f"c{uuid.uuid4().hex[:12]}", namespace, key, "none")
        container = {
            "name": "canary",
            "image": settings.image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["python", "-I", "-S", "-c", _PROBE, settings.pod_ip, str(settings.port), str(tries)],
            "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "64Mi"}},
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        pod_spec = {
            "containers": [container],
            "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
            "securityContext": {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
        }
        self._flying.add(stage.id)
        try:
            manifests = [(NETWORK_POLICIES, stage.network_policy(egress)), (JOBS, stage.job(pod_spec, _TIMEOUT))]
            await self._scratch.set_up(stage, manifests)
            async with asyncio.timeout(_TIMEOUT):
                while (code := self._exit_code(stage)) is None:
                    await asyncio.sleep(0.1)
            return code
        except (ApiError, TimeoutError) as error:
            log.warning("The isolation canary did not run: %s", error or "timed out")
            return None
        finally:
            self._flying.remove(stage.id)
            world.queue.add(key)

    def _exit_code(self, stage: Stage) -> int | None:
        pods = [pod for run in self._world.runs.find(("rehearsal", stage.id)) for pod in self._world.pods_of(run)]
        return next((container.exit.code for pod in pods for container in pod.containers if container.exit), None)
