"""Reading what a workload says it depends on, and which Service a host name means."""

import re
from functools import lru_cache
from typing import NamedTuple

from understudy.kube.resources import Key
from understudy.workloads.kinds import KINDS_IN_WORDS, known_kind

EXTERNAL = "External"
MOST_DEPENDENCIES = 200


class Dependencies(NamedTuple):
    keys: tuple[Key, ...]  # something outside the cluster has the kind EXTERNAL and no namespace
    problems: tuple[str, ...]


@lru_cache(maxsize=4096)
def parse_dependencies(annotation: str, namespace: str) -> Dependencies:
    """Entries are `kind/name`, `namespace/kind/name` or `external/name`, between commas or white space."""
    entries = re.findall(r"[^\s,;\[\]\"']+", re.sub(r"\s*/\s*", "/", " ".join(annotation.lower().split())))
    entries = [entry for entry in entries if entry != "-"]  # a YAML list inside the string
    keys, problems = [], []
    if len(entries) > MOST_DEPENDENCIES:
        problems.append(f"only the first {MOST_DEPENDENCIES} of {len(entries)} dependencies are read")
    for entry in entries[:MOST_DEPENDENCIES]:
        match entry.split("/"):
            case ["external", name] if name:
                keys.append(Key(EXTERNAL, "", name))
            case [*home, spelling, name] if name and len(home) <= 1 and (kind := known_kind(spelling)):
                keys.append(Key(kind, home[0] if home else namespace, name))
            case _:
                problems.append(f"{entry[:80]!r} is not kind/name with a kind of {KINDS_IN_WORDS}")
    return Dependencies(tuple(dict.fromkeys(keys)), tuple(problems))


def service_named(host: str, namespace: str) -> tuple[str, str] | None:
    """The namespace and name of the Service that a pod in `namespace` would mean by `host`, if it can mean one."""
    match host.lower().rstrip(".").split("."):
        case [name] if name != "localhost":
            return namespace, name
        case [name, home] | [name, home, "svc", *_] | [_, name, home, "svc", *_]:
            return home, name
    return None
