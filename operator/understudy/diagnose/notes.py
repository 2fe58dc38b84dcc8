"""What the model learnt from a fix that worked. A note could carry planted text, so a person must accept it first.

A note is a ConfigMap in the operator's namespace, and accepting it is a change of its label there.
"""

from understudy.api import names
from understudy.api.base import shorten, timestamp
from understudy.diagnose.case import Case
from understudy.kube.resources import CONFIG_MAPS
from understudy.workloads.world import World

LONGEST_NOTE = 2000
MOST_IN_A_PROMPT = 5


async def save_note(world: World, case: Case, note: str) -> str:
    """Returns the ConfigMap's name. Saving the same note again changes nothing, not even its acceptance."""
    text = shorten(case.fit_to_share(note).strip(), LONGEST_NOTE)
    namespace, source = case.workload.namespace, source_of(case)
    metadata = {
        "namespace": world.settings.namespace,
        "name": f"note-{names.digest(namespace, source, text)[:12]}",
        "labels": {names.NOTE: "pending", names.NOTE_FOR: namespace},
    }
    data = {"note": text, "source": source, "workload": str(case.workload.key), "savedAt": timestamp(world.now())}
    # Immutable, so that the text that a person accepts is the text that they read.
    await world.client.create_or_get(CONFIG_MAPS, CONFIG_MAPS.manifest(metadata, data=data, immutable=True))
    return str(metadata["name"])


async def accepted_notes(world: World, case: Case) -> list[str]:
    """The newest that concern this namespace and a source of this workload."""
    labels = f"{names.NOTE}=accepted,{names.NOTE_FOR}={case.workload.namespace}"
    notes = [
        each.get("data", {}) for each in await world.client.items(CONFIG_MAPS, world.settings.namespace, labels=labels)
    ]
    sources = {source_of(case), *case.workload.template.hosts}
    fitting = [
        note for note in notes if note.get("source") in sources or note.get("workload") == str(case.workload.key)
    ]
    fitting.sort(key=lambda note: note.get("savedAt", ""), reverse=True)
    return [shorten(note.get("note", ""), LONGEST_NOTE) for note in fitting[:MOST_IN_A_PROMPT]]


def source_of(case: Case) -> str:
    """The host that failed. An error about a renamed field names none: then the only one that the template names."""
    hosts = [case.status.host] if case.status.host else case.workload.template.hosts
    known = len(hosts) == 1 and case.scrubber.text(hosts[0]) == hosts[0]
    return hosts[0] if known else str(case.workload.target)
