"""The operator's view of the cluster, and its means to write: what every stage of the loop is given."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from datetime import UTC, datetime

from understudy.api.incident import Incident
from understudy.api.operation import ReversibleOperation
from understudy.api.settings import Settings
from understudy.kube import resources
from understudy.kube.cache import Cache
from understudy.kube.client import Client
from understudy.kube.events import Events
from understudy.kube.queue import Queue
from understudy.kube.resources import Key
from understudy.kube.status import Writer
from understudy.kube.store import Store
from understudy.policy.selection import Policies
from understudy.workloads.catalog import Catalog
from understudy.workloads.departed import Departed
from understudy.workloads.kinds import known_kind
from understudy.workloads.lineage import Lineage
from understudy.workloads.metadata import read_seen
from understudy.workloads.output import Logs
from understudy.workloads.pods import Pod, read_pod
from understudy.workloads.revisions import Revisions
from understudy.workloads.runs import Outcome, Run, read_run
from understudy.workloads.template import Template
from understudy.workloads.workload import Workload

_FORMER_TEMPLATES = 10


def subject_of(incident: Incident) -> Key:
    """The key under which an incident is reconciled: its workload's."""
    target = incident.spec.target
    return Key(known_kind(target.kind) or target.kind.lower(), incident.namespace, target.name)


def _run_tags(run: Run) -> set[Hashable]:
    """Found by its own UID, and by its rehearsal or else its workload's UID."""
    return {run.uid, ("rehearsal", run.rehearsal) if run.rehearsal else run.workload_uid}


def _operation_tags(operation: ReversibleOperation) -> list[Hashable]:
    """Found by the key of each target, and the agent's also by its workload's."""
    targets = [*operation.spec.targets, *([operation.spec.plan.workload] if operation.spec.plan else [])]
    return [Key(target.kind, operation.namespace, target.name) for target in targets]


class World:
    def __init__(self, client: Client, settings: Settings, username: str) -> None:
        self.client = client
        self.settings = settings
        self.username = username  # the operator's own
        self.now: Callable[[], datetime] = lambda: datetime.now(UTC)
        self.queue = Queue()
        self.events = Events(client)
        self.store = Store(client)
        self.logs = Logs(client)
        self.revisions = Revisions(client, self.store)

        self.policies = Policies(settings.namespace)
        self.workloads = Catalog()
        self.lineage = Lineage(self.workloads)
        self.runs = Cache(read_run, _run_tags)
        self.pods = Cache(read_pod, lambda pod: [pod.owner])
        self.config_maps = Cache(read_seen)
        self.incidents = Cache(Incident.model_validate, lambda incident: [subject_of(incident)])
        self.operations = Cache(ReversibleOperation.model_validate, _operation_tags)

        self.incident_writer = Writer(client, resources.INCIDENTS, self.incidents, self.events)
        self.operation_writer = Writer(client, resources.OPERATIONS, self.operations, self.events)
        self.policy_writer = Writer(client, resources.POLICIES, self.policies.cache, self.events)
        self.window_writer = Writer(client, resources.WINDOWS, self.policies.windows, self.events)

        self._departed_runs = Departed[Run](lambda run: run.workload_uid)
        self._departed_pods = Departed[Pod](lambda pod: pod.owner)
        self._expired_jobs = Departed[Workload](lambda job: job.key)
        self.runs.listeners.append(self._remember_run)
        self.pods.listeners.append(self._remember_pod)
        self.lacking_pods_since: dict[Key, datetime] = {}  # no status says since when a service has too few
        self._former_templates: dict[str, tuple[Template, ...]] = {}  # by the UID of a CronJob that was edited
        for cache in self.workloads.caches.values():
            cache.listeners += [self._note_lack_of_pods, self._remember_template, self._remember_expired_job]

    def watched(self, key: Key) -> Workload | None:
        """None if it is gone or going, unless a TTL has only just taken a Job that failed."""
        live = self.workloads.get(key)
        if live and not live.deleting:
            return live
        last = live or next(reversed(self._expired_jobs.find(key)), None)
        return (
            replace(last, deleting=False) if last and last.lingers_until and self.now() < last.lingers_until else None
        )

    def runs_of(self, workload: Workload) -> list[Run]:
        """Its runs, oldest first, with those that were just deleted. Never rehearsals or tests."""
        runs = [*self.runs.find(workload.uid), *self._departed_runs.find(workload.uid)]
        if workload.cron:
            usual = (workload.template, *self._former_templates.get(workload.uid, ()))
            runs = [
                run if run.by_cron or run.operation or run.template in usual else replace(run, custom=True)
                for run in runs
            ]
        return sorted((run for run in runs if not run.is_test), key=lambda run: (run.created_at, run.version))

    def pods_of(self, run: Run) -> list[Pod]:
        """Its pods, oldest first, with those that were just deleted."""
        pods = {pod.uid: pod for pod in (*self.pods.find(run.uid), *reversed(self._departed_pods.find(run.uid)))}
        return sorted(pods.values(), key=lambda pod: (pod.created_at, pod.version))

    async def final_pods_of(self, run: Run) -> list[Pod]:
        """The pods of a finished run. Their watch may lag behind that of the Jobs."""
        pods = self.pods_of(run)
        if run.had_pods and not (pods and all(pod.has_ended or pod.deleting for pod in pods)):
            return await self.fetch_pods_of(run)
        return pods

    async def fetch_pods_of(self, run: Run) -> list[Pod]:
        selector = f"batch.kubernetes.io/controller-uid={run.uid}"
        for manifest in await self.client.items(resources.PODS, run.namespace, labels=selector):
            self.pods.observe(manifest)
        return self.pods_of(run)

    def config_edited_at(self, namespace: str, template: Template) -> list[datetime]:
        """When each of its ConfigMaps was last edited. Our own edits leave no time in its managedFields."""
        times = [seen.edited_at for name in template.config_maps if (seen := self.config_maps.get(namespace, name))]
        for name in template.config_maps:
            for operation in self.operations.find(Key(resources.CONFIG_MAPS.kind, namespace, name)):
                times += (step.time for step in operation.status.steps if step.step in ("Executed", "Restored"))
        return times

    def _note_lack_of_pods(self, old: Workload | None, new: Workload | None) -> None:
        if new and new.rollout and new.rollout.lacks_pods:
            self.lacking_pods_since.setdefault(new.key, self.now())
        elif old and old.rollout:
            self.lacking_pods_since.pop(old.key, None)

    def _remember_template(self, old: Workload | None, new: Workload | None) -> None:
        if old and not new:
            self._former_templates.pop(old.uid, None)
        elif old and new and old.cron and old.template is not new.template:
            former = (old.template, *self._former_templates.get(old.uid, ()))
            self._former_templates[old.uid] = former[:_FORMER_TEMPLATES]

    def _remember_expired_job(self, old: Workload | None, new: Workload | None) -> None:
        if old and old.lingers_until and not new:
            self._expired_jobs.add(old)

    def _remember_run(self, old: Run | None, new: Run | None) -> None:
        if old and not new and not old.rehearsal:
            cancelled = old.is_active and not old.reason
            outcome = Outcome.CANCELLED if cancelled else Outcome.FAILED if old.is_active else old.outcome
            self._departed_runs.add(replace(old, outcome=outcome))

    def _remember_pod(self, old: Pod | None, new: Pod | None) -> None:
        if not old or not isinstance(old.owner, str):
            return
        if not new:
            self._departed_pods.add(old)
        elif new.deleting and not old.deleting and not old.has_started:
            # The kubelet is about to overwrite why the pod never started.
            self._departed_pods.add(replace(old, deleted_at=new.deleted_at))
        elif old.deleting and new.deleted_at != old.deleted_at:
            # The kubelet's final deletion overwrites the time of the first, which tells a shutdown from a crash.
            self._departed_pods.add(replace(new, deleted_at=old.deleted_at))
