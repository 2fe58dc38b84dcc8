"""Incidents filed under keys, so that finding the members of a group costs no more than the group."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from understudy.incidents.card import Ref

K = TypeVar("K", bound=Hashable)


class Index(Generic[K]):
    def __init__(self) -> None:
        self._keys: dict[Ref, frozenset[K]] = {}
        self._members: dict[K, dict[Ref, None]] = {}

    def __getitem__(self, key: K) -> dict[Ref, None]:
        """An ordered set, oldest first. It is not to be changed."""
        return self._members.get(key, {})

    def keys_of(self, ref: Ref) -> frozenset[K]:
        return self._keys.get(ref, frozenset())

    def file(self, ref: Ref, keys: Iterable[K]) -> frozenset[K]:
        """File it under these keys and no others. Returns the ones that it left."""
        before, after = self._keys.pop(ref, frozenset()), frozenset(keys)
        if after:
            self._keys[ref] = after
        for key in after - before:
            self._members.setdefault(key, {})[ref] = None
        for key in before - after:
            del self._members[key][ref]
            if not self._members[key]:
                del self._members[key]
        return before - after
