"""What wakes what: every watch feeds the one queue."""

from understudy.api.incident import Incident
from understudy.api.operation import ReversibleOperation
from understudy.api.policy import RecoveryPolicy
from understudy.api.terms import IncidentRequest, Mode
from understudy.api.window import MaintenanceWindow
from understudy.incidents.survey import policy_for
from understudy.kube.resources import OPERATIONS, POLICIES, WINDOWS, Key
from understudy.kube.status import requests_on
from understudy.policy.selection import Namespace
from understudy.recovery.scratch import Scratch
from understudy.recovery.stand_in import Stage
from understudy.workloads.dependencies import EXTERNAL, parse_dependencies
from understudy.workloads.metadata import Seen
from understudy.workloads.pods import Pod
from understudy.workloads.runs import Run
from understudy.workloads.workload import Workload
from understudy.workloads.world import World, subject_of


class Wakeups:
    def __init__(self, world: World, scratch: Scratch) -> None:
        self._world = world
        self._scratch = scratch
        self._add = world.queue.add

    def start(self) -> None:
        """Listen from now on, and look at everything once: operations first, since a revert may be due."""
        world = self._world
        for cache in world.workloads.caches.values():
            cache.listeners.append(self._on_workload)
        world.runs.listeners.append(self._on_run)
        world.pods.listeners.append(self._on_pod)
        world.config_maps.listeners.append(self._on_config_map)
        world.incidents.listeners.append(self._on_incident)
        world.operations.listeners.append(self._on_operation)
        world.policies.cache.listeners.append(self._on_policy)
        world.policies.windows.listeners.append(self._on_window)
        world.policies.namespaces.listeners.append(self._on_namespace)

        keys = [Key(OPERATIONS.kind, o.namespace, o.name) for o in world.operations]
        keys += [*map(subject_of, world.incidents), *(workload.key for workload in world.workloads)]
        keys += [Key(own.KIND, own.namespace, own.name) for own in (*world.policies.windows, *world.policies.cache)]
        keys += {stored.history_of for stored in world.store.cache if stored.history_of}  # its workload may be gone
        for key in keys:
            self._add(key)

    def _on_workload(self, old: Workload | None, new: Workload | None) -> None:
        workload = new or old
        if workload is None:
            return
        self._add(workload.key)
        if old and new and (old.labels, old.depends_on, old.generation) == (new.labels, new.depends_on, new.generation):
            return
        for version in filter(None, (old, new)):
            for key in parse_dependencies(version.depends_on, version.namespace).keys:
                if key.kind != EXTERNAL:
                    self._add(key)  # a service is watched while something depends on it
        for affected in (*filter(None, (old, new)), *self._world.workloads.declaring(workload.key)):
            if policy := self._world.policies.effective(affected):
                for layer in policy.layers:
                    self._add(Key(POLICIES.kind, layer.namespace, layer.name))

    def _on_run(self, old: Run | None, new: Run | None) -> None:
        run, settings = new or old, self._world.settings
        if run is None or not settings.reads(run.workload.namespace):
            return
        if run.rehearsal and not old and not run.deleting and settings.watches(run.workload.namespace):
            self._scratch.claim(Stage(run.rehearsal, run.namespace, run.workload, run.workload_uid))
        self._add(run.workload)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        if pod is None:
            return
        if isinstance(pod.owner, Key):
            self._add(pod.owner)
        elif runs := self._world.runs.find(pod.owner):
            self._add(runs[0].workload)
            if new and self._is_watched(runs[0].workload):
                self._save_logs(old, new)

    def _on_config_map(self, old: Seen | None, new: Seen | None) -> None:
        if seen := new or old:
            for workload in self._world.workloads.using_config_map(seen.namespace, seen.name):
                if self._world.incidents.find(workload.key):
                    self._add(workload.key)

    def _is_watched(self, key: Key) -> bool:
        workload = self._world.workloads.get(key)
        policy = policy_for(self._world, workload) if workload else None
        return policy is not None and policy.rules.mode is not Mode.DISABLED

    def _save_logs(self, old: Pod | None, new: Pod) -> None:
        """Now, as the pod may be gone by the time that its Job ends."""
        ended_before = {c.name: (c.exit, c.previous_exit) for c in old.containers} if old else {}
        being_stopped = new.deleting and not (old and old.deleting)
        for container in new.containers:
            ends = (container.exit, container.previous_exit)
            if (any(ends) and ends != ended_before.get(container.name)) or (being_stopped and container.running_since):
                self._world.logs.save(new, container)

    def _on_incident(self, old: Incident | None, new: Incident | None) -> None:
        if incident := new or old:
            self._add(subject_of(incident), urgent=bool(new and requests_on(new, IncidentRequest)))

    def _on_operation(self, old: ReversibleOperation | None, new: ReversibleOperation | None) -> None:
        if (operation := new or old) and (plan := operation.spec.plan):
            self._add(Key(plan.workload.kind, operation.namespace, plan.workload.name), urgent=True)

    def _on_policy(self, old: RecoveryPolicy | None, new: RecoveryPolicy | None) -> None:
        if old and new and old.metadata.generation == new.metadata.generation:
            return
        world = self._world
        for policy in filter(None, (old, new)):
            near = policy.spec.namespace_selector is None
            for workload in world.workloads.within(policy.namespace) if near else world.workloads:
                if world.policies.selects(policy, workload):
                    self._on_workload(None, workload)
            self._add(Key(POLICIES.kind, policy.namespace, policy.name))

    def _on_window(self, old: MaintenanceWindow | None, new: MaintenanceWindow | None) -> None:
        window = new or old
        if window is None or (old and new and old.metadata.generation == new.metadata.generation):
            return
        self._add(Key(WINDOWS.kind, window.namespace, window.name))
        for key in self._keys_within(window.namespace):
            self._add(key)

    def _on_namespace(self, old: Namespace | None, new: Namespace | None) -> None:
        if new is None or (old and (old.labels, old.terminating) == (new.labels, new.terminating)):
            return
        for key in self._keys_within(new.name):
            self._add(key)
        for policy in self._world.policies.cache:
            lane = policy.spec.rehearsal
            if policy.spec.namespace_selector is not None or (lane and lane.namespace == new.name):
                self._add(Key(POLICIES.kind, policy.namespace, policy.name))

    def _keys_within(self, namespace: str) -> list[Key]:
        world = self._world
        return [
            *(w.key for w in world.workloads.within(namespace)),
            *map(subject_of, world.incidents.within(namespace)),
        ]
