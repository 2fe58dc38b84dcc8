"""What a rehearsal's evidence depends on. It expires when any of that changes."""

from understudy.api.policy import Rules
from understudy.kube.store import content_digest
from understudy.workloads import fields
from understudy.workloads.secrets import read_secrets
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

JOB_SHAPE = ("completions", "parallelism", "completionMode", "successPolicy")


async def inputs_digest(world: World, workload: Workload, rules: Rules) -> str:
    """From the API server, since a cache can lag. A Secret counts by its version: a digest of it could be guessed."""
    adapter, lane, here = workload.adapter, rules.rehearsal, workload.namespace
    live = await world.client.get(adapter.resource, here, workload.name)
    template = adapter.template(live) if live else workload.template
    job_spec = (fields.get(live, adapter.job_spec_path) if adapter.job_spec_path else None) or {}
    swapped = [swap.source for swap in lane.config_maps if swap.source] if lane else []
    lent = [swap.source or swap.name for swap in lane.secrets] if lane else []
    inputs = {
        "template": template.digest,
        "shape": [job_spec.get(key) for key in JOB_SHAPE],
        "lane": lane.to_json() if lane else None,
        "configMaps": await world.revisions.read_config_maps(here, {*template.config_maps, *swapped}),
        "secrets": (await read_secrets(world.client, here, lent)).versions,
    }
    return content_digest(inputs)[:16]
