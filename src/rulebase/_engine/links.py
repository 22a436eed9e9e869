"""The covers of a live lattice, and the part of it that an update touched.

These are the NEW-LINK and DROP-LINK steps of the incremental paper (Algorithms 3 and 4). Only a concept whose
generators changed has new parents, so links are redone for those alone, and only when somebody asks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulebase._engine.itemsets import take
from rulebase._engine.jit import kernel
from rulebase._engine.lattice import Lattice, group_by, group_generators
from rulebase._engine.live import Live
from rulebase._engine.store import ASSIGN, COUNT
from rulebase.arrays import Flags, Indices, Ints, Ragged, Records, spans, with_capacity

# Link 0 stands for none. A link is current if it is among its child's latest.
LINK = np.dtype([("parent", "i4"), ("child", "i4"), ("sibling", "i4")])
ENDS = np.dtype([("first_up", "i4"), ("n_up", "i4"), ("last_down", "i4"), ("n_down", "i4")])

Passes = Callable[[Indices, Indices], Flags]


class Covers(NamedTuple):
    parent: Indices
    child: Indices

    def where(self, wanted: Flags) -> "Covers":
        return Covers(self.parent[wanted], self.child[wanted])


@kernel
def _link(links: Records, ends: Records, n_links: int, children: Ints, parents: Ragged) -> None:
    for i in range(len(children)):
        ends[children[i]]["first_up"], ends[children[i]]["n_up"] = (
            n_links,
            parents.offsets[i + 1] - parents.offsets[i],
        )
        for parent in parents.values[parents.offsets[i] : parents.offsets[i + 1]]:
            link = links[n_links]
            link["parent"], link["child"], link["sibling"] = parent, children[i], ends[parent]["last_down"]
            ends[parent]["last_down"] = n_links
            ends[parent]["n_down"] += 1
            n_links += 1


@kernel
def _links_down(links: Records, ends: Records, parents: Ints, found: Ints) -> int:
    """List the current links below these concepts, and drop the others from their chains."""
    n_found = 0
    for parent in parents:
        link, later = ends[parent]["last_down"], 0
        while link:
            if link >= ends[links[link]["child"]]["first_up"]:
                found[n_found], later = link, link
                n_found += 1
            else:
                ends[parent]["n_down"] -= 1
                if later:
                    links[later]["sibling"] = links[link]["sibling"]
                else:
                    ends[parent]["last_down"] = links[link]["sibling"]
            link = links[link]["sibling"]
    return n_found


class Links:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._links, self._ends, self._n_links = np.zeros(1, LINK), np.zeros(0, ENDS), 1

    def _parents(self, concepts: Ints) -> Ragged:
        """The parents of concepts as the live lattice stands; none for those that are no concepts now."""
        alive = self._live.counts[concepts] > 0
        parents = self._sublattice(concepts[alive]).parents_in(self._live.state.store.intents)
        return Ragged(parents.offsets[np.append(0, np.cumsum(alive))], parents.values)

    def _sublattice(self, concepts: Ints) -> Lattice:
        counts, intents, generators, owners = self._live.parts_of(concepts)
        offsets, members = group_generators(generators, owners.astype(np.int32), len(concepts))
        return Lattice(counts, intents, offsets, take(generators, members))

    def _catch_up(self) -> None:
        store, totals = self._live.state.store, self._live.totals
        children = store.reshaped[: totals["n_reshaped"]].astype(np.int64)
        parents, first = self._parents(children), self._n_links
        self._n_links += len(parents.values)
        if self._n_links > len(self._links):
            self._links = with_capacity(self._links, 2 * self._n_links)
        self._ends = with_capacity(self._ends, len(store.concepts))
        _link(self._links, self._ends, first, children, parents)
        store.concepts["reshaped"][children], totals["n_reshaped"] = 0, 0

    def _around(self, concepts: Ints) -> Covers:
        """The current covers with an end among these sorted concepts."""
        ends = self._ends[concepts]
        down = np.empty(ends["n_down"].sum(), np.int64)
        down = down[: _links_down(self._links, self._ends, concepts, down)]
        down = down[~_among(self._links["child"][down], concepts)]
        numbers = np.concatenate([spans(ends["first_up"], ends["n_up"]), down])
        return Covers(self._links["parent"][numbers], self._links["child"][numbers])

    def _touched(self, min_counts: tuple[int, int]) -> tuple[Ints, Ints]:
        """The concepts that the update touched, and those of them whose generators or existence changed."""
        live, store = self._live, self._live.state.store
        edits = store.journal[: live.totals["n_edits"]]
        moves = edits[edits["kind"] == ASSIGN]
        reshaped = [moves["other_value"], store.generators["concept"][moves["subject"]]]
        if min_counts[0] != min_counts[1]:
            reshaped.append(np.flatnonzero((live.counts >= min(min_counts)) & (live.counts < max(min_counts))))
        changed = _distinct(*reshaped)
        return _distinct(changed, edits["subject"][edits["kind"] == COUNT]), changed

    def sides(self, min_counts: tuple[int, int], passes: Passes | None, moved: bool) -> tuple[Lattice, Lattice]:
        """The touched concepts before and after the update, with the covers whose rules may differ.

        `passes(count, parent's count)` says which covers give rules; with None, no covers are wanted.
        """
        live, (touched, reshaped) = self._live, self._touched(min_counts)
        steady = new = old = Covers(touched[:0], touched[:0])
        if passes:
            self._catch_up()
            around = self._around(touched)
            redone = _among(around.child, reshaped)
            steady, new = around.where(~redone), around.where(redone)
            after = _gives_rules(live, steady, min_counts[1], passes)
        with live.as_before():
            if passes:
                before = _gives_rules(live, steady, min_counts[0], passes)
                steady = steady.where((before != after) | before & (moved | _among(steady.parent, reshaped)))
                parents = self._parents(reshaped)
                old = Covers(parents.values, reshaped[parents.owners()])
            concepts = _distinct(touched, *steady, *new, *old)
            earlier = self._side(concepts, min_counts[0], steady, old)
        return earlier, self._side(concepts, min_counts[1], steady, new)

    def _side(self, concepts: Ints, min_count: int, *parts: Covers) -> Lattice:
        concepts = concepts[self._live.counts[concepts] >= min_count]
        covers = Covers(*map(np.concatenate, zip(*parts, strict=True)))
        covers = covers.where(self._live.counts[covers.child] >= min_count)
        offsets, order = group_by(np.searchsorted(concepts, covers.child).astype(np.int32), len(concepts))
        lattice = self._sublattice(concepts)
        lattice.parents = Ragged(offsets, np.searchsorted(concepts, covers.parent[order]).astype(np.int32))
        return lattice


def _gives_rules(live: Live, covers: Covers, min_count: int, passes: Passes) -> Flags:
    counts = live.counts[covers.child]
    return (counts >= min_count) & passes(counts, live.counts[covers.parent])


def _distinct(*parts: Indices) -> Ints:
    """The concept numbers in these arrays, sorted, less ABSENT."""
    numbers = np.sort(np.concatenate([[-1], *parts]))
    return numbers[1:][numbers[1:] != numbers[:-1]]


def _among(numbers: Indices, known: Ints) -> Flags:
    return np.asarray(np.append(known, -1)[np.searchsorted(known, numbers)] == numbers)
