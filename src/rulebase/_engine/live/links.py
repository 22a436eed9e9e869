"""The covers of a live lattice, and the part of it that an update touched.

These are the NEW-LINK and DROP-LINK steps of the incremental paper (Algorithms 3 and 4). Only a concept whose
generators changed has new parents, so links are redone for those alone, and only when somebody asks.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Indices, Ints, Ragged, Records, offsets_of, with_capacity
from rulebase._core.intrinsics import member, prefetch, wide
from rulebase._core.itemsets import take
from rulebase._core.jit import inline, kernel
from rulebase._core.sorting import group_by, group_sets
from rulebase._core.table import ABSENT
from rulebase._engine.lattice.lattice import MAX_ROWS, Lattice
from rulebase._engine.live.arrays import LiveArrays
from rulebase._engine.live.store import ASSIGN, COUNT

# A link is one cover, and `sibling` is its parent's previous one. Link 0 is none, and an outdated link has no parent.
LINK = np.dtype([("parent", "i4"), ("child", "i4"), ("sibling", "i4")])
# For each concept: its links to parents, which are consecutive, and the chain of its links to children.
ENDS = np.dtype(
    [
        ("first_up", "i4"),
        ("n_up", "i4"),
        ("last_down", "i4"),
        ("n_down", "i4"),
        ("reading", "i4"),  # the last pass over a journal that found the concept touched, which set these two:
        ("count_before", "i4"),
        ("redone", "i4"),  # 1: its generators changed, or it came or went
    ]
)
# A walk down a concept's links: how far it has come, the last current link that it passed, and the counts between which
# a child may have crossed the least confidence.
_CHAIN = np.dtype([(name, "i4") for name in ("parent", "link", "later", "low", "high")])
_FAILS, _PASSES, _TOO_CLOSE = 0, 1, 2
# Loops prefetch this many steps ahead.
_AHEAD = 12


class ChangeScope(NamedTuple):
    """Which part of a change is asked for."""

    min_count_before: int
    min_count: int
    covers: bool
    min_confidence: float
    moved: bool  # also what differs in its counts alone


class BeforeAndAfter(NamedTuple):
    before: Lattice
    after: Lattice


class _JournalPass(NamedTuple):
    """One pass over the journal of an update, and what it needs."""

    links: Records
    ends: Records
    concepts: Records
    number: int
    n_rows: int  # that the update added or removed


class _Covers(NamedTuple):
    parent: Indices
    child: Indices


@kernel
def _link(links: Records, ends: Records, n_links: int, children: Ints, parents: Ragged) -> None:
    for i in range(len(children)):
        end = ends[children[i]]
        for outdated in range(end["first_up"], end["first_up"] + end["n_up"]):
            links[outdated]["parent"] = ABSENT
        end["first_up"], end["n_up"] = n_links, len(member(parents, i))
        for parent in member(parents, i):
            link = links[n_links]
            link["parent"], link["child"], link["sibling"] = parent, children[i], ends[parent]["last_down"]
            ends[parent]["last_down"] = n_links
            ends[parent]["n_down"] += 1
            n_links += 1


@inline
def _touch(ends: Records, concepts: Records, reading: int, concept: int, touched: Ints, n_touched: int) -> int:
    if concept == ABSENT or ends[concept]["reading"] == reading:
        return n_touched
    end, touched[n_touched] = ends[concept], concept
    end["reading"], end["count_before"], end["redone"] = reading, concepts[concept]["count"], 0
    return n_touched + 1


@kernel
def _read_journal(
    journal: Records, concepts: Records, generators: Records, crossers: Ints, ends: Records, reading: int, touched: Ints
) -> int:
    """List the concepts in the journal, and those that the threshold crossed. Returns their number."""
    n = 0
    for concept in crossers:
        n = _touch(ends, concepts, reading, concept, touched, n)
    for at in range(len(journal) - 1, -1, -1):
        edit = journal[at]
        prefetch(ends, min(journal[max(at - _AHEAD, 0)]["subject"], len(ends) - 1))
        if edit["kind"] == COUNT:
            n = _touch(ends, concepts, reading, wide(edit["subject"]), touched, n)
            ends[edit["subject"]]["count_before"] = edit["other_value"]
        elif edit["kind"] == ASSIGN:
            for concept in (wide(edit["other_value"]), wide(generators[edit["subject"]]["concept"])):
                if concept != ABSENT:
                    n = _touch(ends, concepts, reading, concept, touched, n)
                    ends[concept]["redone"] = 1
    return n


@inline
def _verdict(count: int, parents_count: int, min_count: int, min_confidence: float) -> int:
    """Whether a cover gives rules. Floats settle only the clear cases; the basis makes the exact test."""
    margin = count - min_confidence * parents_count
    if count < min_count or margin < -1e-3:
        return _FAILS
    return _PASSES if margin > 1e-3 else _TOO_CLOSE


@inline
def _may_differ(parent: int, child: int, concepts: Records, ends: Records, reading: int, wanted: ChangeScope) -> bool:
    above, below, upper, lower = concepts[parent]["count"], concepts[child]["count"], ends[parent], ends[child]
    now = _verdict(below, above, wanted.min_count, wanted.min_confidence)
    if lower["reading"] == reading:
        if lower["redone"]:
            return now != _FAILS
        below = lower["count_before"]
    above = upper["count_before"] if upper["reading"] == reading else above
    before = _verdict(below, above, wanted.min_count_before, wanted.min_confidence)
    if now == before == _PASSES:
        return bool(wanted.moved or (upper["reading"] == reading and upper["redone"] == 1))
    return now != _FAILS or before != _FAILS


@inline
def _open_chain(chain: np.void, concept: int, count: int, end: np.void, n_rows: int, wanted: ChangeScope) -> bool:
    """Start the walk down a concept's links. False if no child can matter.

    A child needs the count `line` for the least confidence, and each row moves its distance from that by at most 1.
    """
    chain["parent"], chain["link"], chain["later"] = concept, end["last_down"], 0
    line, all_differ = int(wanted.min_confidence * count), wanted.moved or end["redone"] == 1
    chain["low"] = 0 if all_differ else line - n_rows - 1
    chain["high"] = MAX_ROWS if all_differ else min(line + n_rows + 1, MAX_ROWS)
    return bool(end["last_down"] != 0 and chain["high"] >= min(wanted.min_count, wanted.min_count_before))


@inline
def _leave_chain(links: Records, end: np.void, chain: np.void) -> None:
    end["n_down"] -= 1
    if chain["later"]:
        links[chain["later"]]["sibling"] = links[chain["link"]]["sibling"]
    else:
        end["last_down"] = links[chain["link"]]["sibling"]


@inline
def _go_down(reading: _JournalPass, wanted: ChangeScope, chains: Records, found: Ints, n: int) -> int:
    """The chains advance side by side, a link at a time, so that their cache misses overlap."""
    links, ends, concepts, number, _ = reading
    n_going = len(chains)
    while n_going:
        last, n_going = n_going - 1, 0
        for i in range(last + 1):
            prefetch(links, chains[min(i + 2 * _AHEAD, last)]["link"])
            prefetch(concepts, links[chains[min(i + _AHEAD, last)]["link"]]["child"])
            chain = chains[i]
            link = links[chain["link"]]
            parent, child = wide(link["parent"]), wide(link["child"])
            if parent == ABSENT:
                _leave_chain(links, ends[chain["parent"]], chain)
            else:
                found[n] = chain["later"] = chain["link"]
                if chain["low"] <= concepts[child]["count"] <= chain["high"]:
                    is_redone = ends[child]["reading"] == number and ends[child]["redone"] == 1
                    n += not is_redone and _may_differ(parent, child, concepts, ends, number, wanted)
            chain["link"] = link["sibling"]
            chains[n_going] = chain
            n_going += link["sibling"] != 0
    return n


@kernel
def _links_that_differ(reading: _JournalPass, touched: Ints, wanted: ChangeScope, chains: Records, found: Ints) -> int:
    """The current links at touched concepts whose rules may differ. Outdated links leave their chains.

    A row that touches a concept touches its parents, so a link is found from above unless its child was redone.
    """
    links, ends, concepts, number, n_rows = reading
    n = n_chains = 0
    for concept in touched:
        end = ends[concept]
        for link in range(end["first_up"], end["first_up"] + end["n_up"] * end["redone"]):
            found[n] = link
            n += _may_differ(wide(links[link]["parent"]), concept, concepts, ends, number, wanted)
        n_chains += _open_chain(chains[n_chains], concept, wide(concepts[concept]["count"]), end, n_rows, wanted)
    return _go_down(reading, wanted, chains[:n_chains], found, n)


class CoverLinks:
    def __init__(self, live: LiveArrays) -> None:
        self._live, self._reading = live, 0
        self._links, self._ends, self._n_links = np.zeros(1, LINK), np.zeros(0, ENDS), 1

    def _parents(self, concepts: Ints) -> Ragged:
        """The parents of concepts as the live lattice stands; none for those that are no concepts now."""
        alive = self._live.counts[concepts] > 0
        parents = self._sublattice(concepts[alive]).parents_in(self._live.state.store.intents)
        return Ragged(parents.offsets[offsets_of(alive)], parents.values)

    def _sublattice(self, concepts: Ints) -> Lattice:
        counts, intents, generators, owners = self._live.parts_of(concepts)
        offsets, members = group_sets(generators, owners, len(concepts))
        return Lattice(counts, intents, offsets, take(generators, members))

    def _catch_up(self) -> None:
        store, totals = self._live.state.store, self._live.totals
        children = store.reshaped[: totals["n_reshaped"]].astype(np.int64)
        parents, first = self._parents(children), self._n_links
        self._n_links += len(parents.values)
        if self._n_links > len(self._links):
            self._links = with_capacity(self._links, 2 * self._n_links)
        _link(self._links, self._ends, first, children, parents)
        store.concepts["reshaped"][children], totals["n_reshaped"] = 0, 0

    def _touched(self, wanted: ChangeScope) -> Ints:
        live, store, (low, high) = (
            self._live,
            self._live.state.store,
            sorted((wanted.min_count_before, wanted.min_count)),
        )
        crossers = np.flatnonzero((live.counts >= low) & (live.counts < high) if low < high else ())
        journal = store.journal[: live.totals["n_edits"]]
        touched = np.empty(2 * len(journal) + len(crossers), np.int64)
        self._ends, self._reading = with_capacity(self._ends, len(store.concepts)), self._reading + 1
        generators = store.generators.records
        n = _read_journal(journal, store.concepts, generators, crossers, self._ends, self._reading, touched)
        touched = touched[:n]
        was_shown = self._ends["count_before"][touched] >= wanted.min_count_before
        self._ends["redone"][touched[was_shown != (live.counts[touched] >= wanted.min_count)]] = 1
        return touched

    def _covers(self, touched: Ints, wanted: ChangeScope) -> _Covers:
        if self._live.totals["n_reshaped"]:
            self._catch_up()
        ends, concepts, chains = self._ends, self._live.state.store.concepts, np.empty(len(touched), _CHAIN)
        found = np.empty(ends["n_up"][touched].sum() + ends["n_down"][touched].sum(), np.int64)
        reading = _JournalPass(self._links, ends, concepts, self._reading, len(self._live.toggled_rows()))
        n = _links_that_differ(reading, touched, wanted, chains, found)
        return _Covers(self._links["parent"][found[:n]], self._links["child"][found[:n]])

    def sides(self, wanted: ChangeScope) -> BeforeAndAfter | None:
        """The touched concepts before and after the update, with the covers whose rules may differ, if any may."""
        touched = self._touched(wanted)
        redone = touched[self._ends["redone"][touched] == 1]
        after = before = self._covers(touched, wanted) if wanted.covers else _Covers(touched[:0], touched[:0])
        listed = touched if wanted.moved else redone
        if not len(listed) and not len(after.child):
            return None
        with self._live.as_before():
            if wanted.covers and len(redone):
                ends, old = self._ends[after.child], self._parents(redone)
                steady = (ends["reading"] != self._reading) | (ends["redone"] == 0)
                parents = np.append(after.parent[steady], old.values)
                before = _Covers(parents, np.append(after.child[steady], redone[old.owners()]))
            concepts = np.sort(np.concatenate([listed, *before, *after]))
            concepts = concepts[np.diff(concepts, prepend=-1) > 0]
            earlier = self._side(concepts, wanted.min_count_before, before)
        return BeforeAndAfter(earlier, self._side(concepts, wanted.min_count, after))

    def _side(self, concepts: Ints, min_count: int, covers: _Covers) -> Lattice:
        counts = self._live.counts
        concepts, shown = concepts[counts[concepts] >= min_count], counts[covers.child] >= min_count
        parent, child = (concepts.searchsorted(end[shown]).astype(np.int32) for end in covers)
        offsets, order = group_by(child, len(concepts))
        lattice = self._sublattice(concepts)
        lattice.parents = Ragged(offsets, parent[order])
        return lattice
