"""Itemsets of one length, each linked to its subsets, and the step to the next length (Agrawal and Srikant, 1994)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Indices, Ints, Ragged, offsets_of
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import position_of, sort_codes
from rulebase._core.jit import kernel

# Candidates are made, and counted in one pass over the rows, this many at a time.
_JOINS_AT_ONCE = 1 << 20


class Level(NamedTuple):
    """Itemsets in dictionary order. `parents[i, j]` is where itemset i, less its item j, stands one level up."""

    sets: Codes  # [itemset, item]
    parents: Codes  # [itemset, item]
    counts: Ints

    @property
    def n(self) -> int:
        return len(self.counts)

    @property
    def length(self) -> int:
        return int(self.sets.shape[1])

    def at(self, chosen: Indices | Flags) -> "Level":
        positions = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Level._make(column.take(positions, axis=0) for column in self)


@kernel
def _sort_each(sets: Ragged) -> None:
    for position in range(len(sets.offsets) - 1):
        sort_codes(member(sets, position))


def as_itemsets(rows: Indices) -> Ragged:
    """Each row of distinct codes as an itemset."""
    sets = Ragged(np.arange(len(rows) + 1) * rows.shape[1], rows.astype(np.int32, order="C").ravel())
    _sort_each(sets)
    return sets


def single_items(counts: Ints) -> Level:
    items = np.arange(len(counts), dtype=np.int32).reshape(-1, 1)
    return Level(items, np.zeros_like(items), counts)


@kernel
def _join(level: Level, endings: Ragged, start: int, stop: int, out: Level) -> int:
    """Join each itemset with the later ones that differ in the last item alone, where all other subsets are there too.

    `endings` has, for each itemset one level up, the items that extend it on this level. Returns the number written.
    """
    last, n = level.sets.shape[1] - 1, 0
    for first in range(start, stop):
        for second in range(first + 1, endings.offsets[level.parents[first, last] + 1]):
            item, most, found = endings.values[second], min(level.counts[first], level.counts[second]), 0
            for dropped in range(last):
                prefix = level.parents[first, dropped]
                found = position_of(member(endings, prefix), item)
                if found < 0:
                    break
                out.parents[n, dropped] = endings.offsets[prefix] + found
                most = min(most, level.counts[endings.offsets[prefix] + found])
            if found >= 0:
                for i in range(last + 1):
                    out.sets[n, i] = level.sets[first, i]
                out.sets[n, last + 1], out.counts[n] = item, most
                out.parents[n, last], out.parents[n, last + 1] = second, first
                n += 1
    return n


def joins_of(level: Level) -> Ints:
    """For each itemset, with how many others it will be joined."""
    prefixes = level.parents[:, -1]
    return np.asarray(np.cumsum(np.bincount(prefixes))[prefixes] - np.arange(1, level.n + 1))


def candidates(level: Level) -> Iterator[Level]:
    """In pieces, the itemsets one longer whose subsets are all in the level. Their counts are upper bounds."""
    sizes = np.bincount(level.parents[:, -1], minlength=level.parents.max(initial=0) + 1)
    endings, ends = Ragged(offsets_of(sizes), level.sets[:, -1].copy()), offsets_of(joins_of(level))
    start = 0
    while ends[start] < ends[-1]:
        stop = min(int(ends.searchsorted(ends[start] + _JOINS_AT_ONCE)), level.n)
        shape = ends[stop] - ends[start], level.length + 1
        out = Level(np.empty(shape, np.int32), np.empty(shape, np.int32), np.empty(shape[0], np.int64))
        n = _join(level, endings, start, stop, out)
        yield Level._make(column[:n] for column in out)
        start = stop
