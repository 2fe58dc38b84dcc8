"""One adapter per kind of workload. Each WorkloadKind has a module of its name here."""

from importlib import import_module
from typing import get_args

from understudy.api.policy import WorkloadKind
from understudy.workloads.workload import Adapter

ADAPTERS: dict[str, Adapter] = {
    kind: import_module(f"{__name__}.{kind.lower()}").ADAPTER for kind in get_args(WorkloadKind)
}
KINDS_IN_WORDS = " or ".join(", ".join(ADAPTERS).lower().rsplit(", ", 1))
_SPELLINGS = {
    word: kind for kind, each in ADAPTERS.items() for word in (kind.lower(), each.resource.plural, *each.short_names)
}


def known_kind(spelling: str) -> str | None:
    """The kind, from any spelling that kubectl takes."""
    return _SPELLINGS.get(spelling.lower().partition(".")[0])
