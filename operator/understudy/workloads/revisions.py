"""A revision is what a run started with: its template, its ConfigMaps' content and its images' digests."""

import asyncio
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace

from understudy.api.base import Json
from understudy.kube.client import Client
from understudy.kube.resources import CONFIG_MAPS
from understudy.kube.store import Store
from understudy.workloads.fields import Edit
from understudy.workloads.template import Template
from understudy.workloads.workload import Workload

KEPT = 10


@dataclass(frozen=True)
class Revision:
    template: Template
    config_maps: Mapping[str, Json]  # data, binaryData and immutable of those that exist
    images: Mapping[str, str] = field(default_factory=dict)  # from a container's name to the runtime's image ID


def config_content(manifest: Json) -> Json:
    return {key: manifest[key] for key in ("data", "binaryData", "immutable") if manifest.get(key)}


class Revisions:
    def __init__(self, client: Client, store: Store) -> None:
        self._client = client
        self._store = store

    async def fetch_config_maps(self, namespace: str, wanted: Iterable[str]) -> dict[str, Json]:
        manifests = await asyncio.gather(*(self._client.get(CONFIG_MAPS, namespace, name) for name in wanted))
        return {manifest["metadata"]["name"]: manifest for manifest in manifests if manifest}

    async def read_config_maps(self, namespace: str, wanted: Iterable[str]) -> dict[str, Json]:
        return {name: config_content(each) for name, each in (await self.fetch_config_maps(namespace, wanted)).items()}

    async def live(self, namespace: str, template: Template) -> Revision:
        """What a run of this template would start with now."""
        return Revision(template, await self.read_config_maps(namespace, template.config_maps))

    async def edited(self, workload: Workload, edits: Iterable[Edit]) -> Revision:
        """What a run would start with after the edits. Raises LookupError if one no longer fits."""
        edits = list(edits)
        manifest = workload.adapter.outline(workload.template)
        for edit in edits:
            if edit.kind != CONFIG_MAPS.kind:
                deepcopy(edit).apply_to(manifest)
        revision = await self.live(workload.namespace, workload.adapter.template(manifest))
        config_maps = dict(revision.config_maps)
        for edit in edits:
            if edit.kind == CONFIG_MAPS.kind and edit.path:
                edit.apply_to(config_maps[edit.name])
            elif edit.kind == CONFIG_MAPS.kind:
                config_maps[edit.name] = deepcopy(edit.after)
        return replace(revision, config_maps=config_maps)

    async def save(self, workload: Workload, revision: Revision) -> str:
        """Store what is new of it. Each ConfigMap is a record of its own, as it can fill one."""
        config_maps = {
            name: await self._store.put(workload.history, "config", content)
            for name, content in revision.config_maps.items()
        }
        content = {"template": revision.template.to_json(), "configMaps": config_maps, "images": dict(revision.images)}
        return await self._store.put(workload.history, "revision", content)

    async def load(self, namespace: str, name: str | None) -> Revision | None:
        """None if it, or a part of it, is gone."""
        content = await self._store.get(namespace, name) if name else None
        if content is None:
            return None
        stored = await asyncio.gather(
            *(self._store.get(namespace, record) for record in content["configMaps"].values())
        )
        config_maps = {name: part for name, part in zip(content["configMaps"], stored, strict=True) if part is not None}
        if len(config_maps) < len(stored):
            return None
        return Revision(Template.from_json(content["template"]), config_maps, content["images"])

    async def prune(self, workload: Workload, keep: list[str]) -> None:
        """An operation's artifact holds its own values, so it needs no revision kept."""
        contents = await asyncio.gather(*(self._store.get(workload.namespace, name) for name in keep))
        parts = [record for content in contents if content for record in content["configMaps"].values()]
        await self._store.prune(workload.history, ("revision", "config"), {*keep, *parts})
