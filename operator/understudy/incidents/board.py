"""The open incidents side by side: which folds under which, and which is the canary of an outage.

It is rebuilt from the incidents at start-up. A card that goes up moves all that it affects at once, before any of their
statuses is written, so the outcome does not depend on the order of arrival. Those that moved are woken, to write it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest

from understudy.incidents.card import Card, Ref
from understudy.incidents.index import Index
from understudy.incidents.voices import Voices
from understudy.kube.resources import Key

# A root is at most this many links up. Otherwise each change at the head of a long chain would rewrite all of it.
_ROOT_LINKS = 4


class Board:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self.voices = Voices(wake)
        self._wake = wake
        self._cards: dict[Ref, Card] = {}
        self._parents: dict[Ref, Ref] = {}
        self._roots: dict[Ref, Ref] = {}
        self._canaries: dict[str, Ref] = {}
        self._by_workload = Index[Key]()
        self._by_source = Index[Key]()
        self._by_parent = Index[Ref]()
        self._by_outage = Index[str]()
        self._volunteers = Index[tuple[str, bool]]()  # could be an outage's canary; by whether they re-run unaided
        self._consulting = Index[tuple[str, str | None]]()

    def restore(self, stored: Iterable[tuple[Card, Ref | None]]) -> None:
        """Start from the roots that the statuses name, so that a restart changes no canary and no cycle's root."""
        roots = dict(stored)
        explaining = {card.ref for card in roots if card.explains}
        for card, root in roots.items():
            self._file(replace(card, released=True) if root and root not in explaining else card)
            self._canaries |= dict.fromkeys(() if root else card.ongoing_outages, card.ref)
        # Grow each tree down from its top, so that everything hangs on an incident that really explains it.
        folded = {card.ref for card, root in roots.items() if root in explaining}
        order = [ref for ref in self._cards if ref not in folded]
        for parent in order:
            for child in filter(folded.__contains__, self._explained_by(self._cards[parent])):
                folded.remove(child)
                order.append(child)
                self._link(child, parent)
        self._arrange([*sorted(folded), *reversed(order)], ())

    def post(self, card: Card) -> Ref | None:
        """Put up or update a card, and return its root."""
        old = self._cards.get(card.ref)
        moved = [card.ref]
        if card != old:
            if old and old.explains and not card.explains:
                moved += self._release_under(card.ref)
            self._file(card)
            moved += [*self._by_source[card.workload], *self._by_parent[card.ref]]
        self._arrange(moved, old.outages if old else ())
        return self._roots.get(card.ref)

    def remove(self, ref: Ref) -> None:
        if (card := self._cards.get(ref)) is None:
            return
        moved = [*self._release_under(ref), *self._by_source[card.workload]]
        for child in list(self._by_parent[ref]):
            moved.append(child)
            self._link(child, None)
        self._link(ref, None)
        for index in (self._by_workload, self._by_source, self._by_outage, self._volunteers, self._consulting):
            index.file(ref, ())
        self.voices.remove(ref)
        del self._cards[ref]
        self._arrange([other for other in moved if other != ref], card.outages)

    def explains(self, ref: Ref) -> bool:
        return ref in self._cards and self._cards[ref].explains

    def is_canary(self, ref: Ref) -> bool:
        """Whether others wait on its re-runs to learn that an outage is over."""
        return bool(self._by_outage.keys_of(ref) and ref not in self._parents and self._by_parent[ref])

    def claim_model(self, ref: Ref) -> str | None:
        """One model diagnosis for a cluster: the name of the incident that has it, unless that is this one."""
        cluster = (ref.namespace, self._cards[ref].signature)
        holder = next(iter(self._consulting[cluster]), ref)
        if holder != ref:
            return holder.name
        self._consulting.file(ref, [cluster])
        return None

    def _file(self, card: Card) -> None:
        self._cards[card.ref] = card
        self._by_workload.file(card.ref, [card.workload])
        self._by_source.file(card.ref, card.sources)
        self._by_outage.file(card.ref, card.ongoing_outages)
        self.voices.place(card, self._roots.get(card.ref))

    def _release_under(self, root: Ref) -> list[Ref]:
        released = [ref for ref in self._descendants(root, _ROOT_LINKS) if self._roots.get(ref) == root]
        for ref in released:
            self._file(replace(self._cards[ref], released=True))
        return released

    def _arrange(self, refs: list[Ref], outages: Iterable[str]) -> None:
        """Elect the canaries that these incidents and outages bear on, then fold each where it belongs."""
        cards = [self._cards[ref] for ref in dict.fromkeys(refs)]
        for card in cards:
            # One that waits for something upstream can tell nobody when the outage is over.
            free = card.ongoing_outages if next(self._explainers(card), None) is None else ()
            self._volunteers.file(card.ref, ((outage, card.reruns_unaided) for outage in free))
        changed = [o for o in sorted({*outages, *(o for card in cards for o in card.outages)}) if self._elect(o)]
        canaries = [self._canaries[outage] for outage in changed if outage in self._canaries]
        followers = [ref for outage in changed for ref in self._by_outage[outage]]
        for ref in dict.fromkeys([*canaries, *refs, *followers]):
            self._link(ref, next(self._possible_parents(self._cards[ref]), None))

    def _elect(self, outage: str) -> bool:
        """Whether the canary changed. It stays while no volunteer is better."""
        before = self._canaries.get(outage)
        volunteers = self._volunteers[outage, True] or self._volunteers[outage, False]
        if before in volunteers or not (before or volunteers):
            return False
        if volunteers:
            # The newest: what unseats one canary, such as a window, tends to reach the others oldest first.
            self._canaries[outage] = next(reversed(volunteers))
        else:
            del self._canaries[outage]
        return True

    def _explainers(self, card: Card) -> Iterator[Ref]:
        for source in card.sources:
            if refs := self._by_workload[source]:
                others = sorted((self._cards[ref] for ref in refs), key=_precedence)
                yield from (other.ref for other in others if card.is_explained_by(other))

    def _explained_by(self, card: Card) -> Iterator[Ref]:
        yield from (ref for ref in self._by_source[card.workload] if self._cards[ref].is_explained_by(card))
        for outage in card.ongoing_outages:
            yield from self._by_outage[outage] if self._canaries.get(outage) == card.ref else ()

    def _possible_parents(self, card: Card) -> Iterator[Ref]:
        canaries = (self._canaries[outage] for outage in sorted(card.ongoing_outages) if outage in self._canaries)
        for others in (self._explainers(card), canaries):
            yield from (other for other in others if not self._would_loop(card.ref, other))

    def _would_loop(self, ref: Ref, parent: Ref) -> bool:
        if parent == ref or parent == self._parents.get(ref) or not self._by_parent[ref]:
            return parent == ref
        # Climb from both, and stop where the paths meet: a long chain is then not walked to its head each time.
        passed: set[Ref] = set()
        for theirs, ours in zip_longest(self._line(parent), self._line(self._parents.get(ref))):
            if theirs is None or theirs == ref:
                return theirs == ref
            if theirs in passed or ours in passed or theirs == ours:
                return False
            passed.update(filter(None, (theirs, ours)))
        return False

    def _link(self, ref: Ref, parent: Ref | None) -> None:
        if parent == self._parents.get(ref):
            return
        _assign(self._parents, ref, parent)
        self._by_parent.file(ref, [parent] if parent else [])
        for each in (ref, *self._descendants(ref, _ROOT_LINKS - 1)):
            *_, root = None, *islice(self._line(self._parents.get(each)), _ROOT_LINKS)
            if root != self._roots.get(each):
                _assign(self._roots, each, root)
                self.voices.place(self._cards[each], root)
                self._wake(self._cards[each].workload)

    def _line(self, ref: Ref | None) -> Iterator[Ref]:
        """An incident, its parent, and so on up."""
        while ref:
            yield ref
            ref = self._parents.get(ref)

    def _descendants(self, ref: Ref, links: int) -> Iterator[Ref]:
        generation = [ref]
        for _ in range(links):
            generation = [child for parent in generation for child in self._by_parent[parent]]
            yield from generation


def _precedence(card: Card) -> tuple[object, ...]:
    return not card.is_failure, card.opened_at, card.ref


def _assign(links: dict[Ref, Ref], ref: Ref, target: Ref | None) -> None:
    if target:
        links[ref] = target
    else:
        del links[ref]
