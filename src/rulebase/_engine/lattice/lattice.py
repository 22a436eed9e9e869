"""A finished lattice as plain arrays, and its one canonical order."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Indices, Ints, Ragged, ragged
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import equal, recode, take
from rulebase._core.jit import kernel
from rulebase._core.sorting import argsort, group_sets, sort_by_items
from rulebase._core.table import ABSENT, SetTable, find_all, hash_of, table_over
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice.covers import parents_of
from rulebase._engine.lattice.locate import locate

MAX_ROWS = 2**31 - 1
# Every generator is shorter: one of k items has 2^k subsets that are generators too, and each has a 32-bit number.
LONGEST_GENERATOR = 32


class Lattice:
    """Concepts by falling count, so parents come before their children. Never changed once built.

    The generators of concept c are `generators[first_generator[c] : first_generator[c + 1]]`, in dictionary
    order. Equal lattices have equal arrays, however they came about.
    """

    def __init__(self, counts: Ints, intents: Ragged, first_generator: Ints, generators: Ragged) -> None:
        self.counts = counts
        self.intents = intents
        self.first_generator = first_generator
        self.generators = generators

    @property
    def n(self) -> int:
        return len(self.counts)

    @property
    def size(self) -> int:
        """What the size guard counts."""
        return self.n + self.generators.n

    @cached_property
    def parents(self) -> Ragged:
        """For each concept, its parents."""
        return self._find_parents()

    def _find_parents(self) -> Ragged:
        return self.parents_in(table_over(self.intents))

    def parents_in(self, concepts: SetTable) -> Ragged:
        """For each concept, the numbers that its parents have in a table that holds them all."""
        return parents_of(self.intents, self.first_generator, self.generators, concepts)

    @cached_property
    def generator_table(self) -> SetTable:
        return table_over(self.generators)

    @cached_property
    def n_generators_of(self) -> Ints:
        return np.diff(self.first_generator)

    @cached_property
    def n_occurrences(self) -> int:
        """The counts of all generators together."""
        return int(self.counts @ self.n_generators_of)

    @cached_property
    def concept_of(self) -> Codes:
        """For each generator, its concept."""
        return np.repeat(np.arange(self.n, dtype=np.int32), self.n_generators_of)

    def known_counts(self, sets: Ragged) -> Ints:
        """The count of each itemset that is a generator, and -1 for the others."""
        return self._counts_of(find_all(self.generator_table, sets))

    def located_counts(self, sets: Ragged) -> Ints:
        """The count of nearly every frequent itemset, and -1 for the others."""
        return self._counts_of(locate(self.generator_table, self.concept_of, self.intents, sets))

    def _counts_of(self, generators: Codes) -> Ints:
        return np.where(generators == ABSENT, -1, self.counts[self.concept_of[generators]] if self.n else -1)

    def reaching(self, min_count: int) -> "Lattice":
        """The concepts with at least this count."""
        if not self.n or self.counts[-1] >= min_count:
            return self
        n = int(np.count_nonzero(self.counts >= min_count))
        generators = self.generators.between(0, self.first_generator[n])
        return Lattice(self.counts[:n], self.intents.between(0, n), self.first_generator[: n + 1], generators)

    def recoded(self, new_code: Indices) -> "Lattice":
        """The same concepts at the same positions, in other codes that keep the items' order."""
        lattice = copy(self)
        lattice.intents, lattice.generators = recode(self.intents, new_code), recode(self.generators, new_code)
        vars(lattice).pop("generator_table", None)
        return lattice


class Kept(NamedTuple):
    """A lattice that is whole from its floor up."""

    lattice: Lattice
    floor: int


def empty_lattice() -> Lattice:
    return Lattice(np.zeros(0, np.int64), ragged([]), np.zeros(1, np.int64), ragged([]))


@kernel
def _sort_keys(counts: Ints, intents: Ragged, keys: Ints) -> None:
    """Falling count, then rising size, then a hash: far quicker to sort by than the items themselves."""
    for concept in range(len(counts)):
        items = member(intents, concept)
        scatter = wide(hash_of(items) >> np.uint64(40))
        keys[concept] = (MAX_ROWS - counts[concept]) << 32 | min(len(items), 255) << 24 | scatter


@kernel
def _settle_ties(order: Ints, keys: Ints, intents: Ragged, position: Codes) -> int:
    """Order equal keys by their items, and keep each intent once at the front of `order`."""
    kept = start = 0
    while start < len(order):
        stop = start + 1
        while stop < len(order) and keys[stop] == keys[start]:
            stop += 1
        if stop - start > 1:
            sort_by_items(order[start:stop], keys[start:stop], intents)
        for i in range(start, stop):
            concept = order[i]
            if i == start or not equal(member(intents, concept), member(intents, order[kept - 1])):
                order[kept] = concept
                kept += 1
            position[concept] = kept - 1
        start = stop
    return kept


def order_concepts(counts: Ints, intents: Ragged) -> tuple[Ints, Codes]:
    """The distinct concepts in canonical order, and where each given one stands in it."""
    keys, position = np.empty(len(counts), np.int64), np.empty(len(counts), np.int32)

    def piece(start: int, stop: int) -> None:
        _sort_keys(counts[start:stop], Ragged(intents.offsets[start:], intents.values), keys[start:stop])

    in_pieces(piece, len(counts), 1 << 15)
    order = argsort(keys)
    return order[: _settle_ties(order, keys[order], intents, position)], position


def dictionary_order(sets: Ragged) -> Ints:
    firsts = np.append(sets.values + 1, np.int32(0))[sets.offsets[:-1]] * (sets.lengths > 0)
    return group_sets(sets, firsts, firsts.max(initial=0) + 1).members


def canonical(counts: Ints, intents: Ragged, generators: Ragged, concept_of: Indices) -> Lattice:
    """The lattice of concepts given in any order and any number of times, and their distinct generators."""
    order, position = order_concepts(counts, intents)
    offsets, members = group_sets(generators, position[concept_of], len(order))
    return Lattice(counts[order], take(intents, order), offsets, take(generators, members))
