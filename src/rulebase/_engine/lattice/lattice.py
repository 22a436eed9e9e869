"""A finished lattice as plain arrays, and its one canonical order."""

from copy import copy
from functools import cached_property

import numpy as np

from rulebase._core.arrays import Codes, Indices, Ints, Ragged, offsets_of, ragged
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import count_codes, equal, precedes, recode, take
from rulebase._core.jit import kernel, step
from rulebase._core.table import ABSENT, SetTable, distinct_sets, find_all, hash_of, table_over
from rulebase._core.threads import in_even_pieces, in_pieces
from rulebase._engine.lattice.covers import parents_of
from rulebase._engine.lattice.locate import locate

MAX_ROWS = 2**31 - 1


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
        lattice.intents, lattice.generators = (
            recode(self.intents, new_code),
            recode(self.generators, new_code),
        )
        vars(lattice).pop("generator_table", None)
        return lattice


def empty_lattice() -> Lattice:
    return Lattice(np.zeros(0, np.int64), ragged([]), np.zeros(1, np.int64), ragged([]))


@kernel
def _sort_keys(counts: Ints, intents: Ragged, keys: Ints) -> None:
    """Falling count, then rising size, then a hash: far quicker to sort by than the items themselves."""
    for concept in range(len(counts)):
        items = member(intents, concept)
        scatter = wide(hash_of(items) >> np.uint64(40))
        keys[concept] = (MAX_ROWS - counts[concept]) << 32 | min(len(items), 255) << 24 | scatter


@step
def _sort_by_items(numbers: Ints, keys: Ints, sets: Ragged) -> None:
    """Shell sort of set numbers by their keys, which move with them, and then into dictionary order."""
    gap = 1
    while gap < len(numbers) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, len(numbers)):
            number, key, j = numbers[i], keys[i], i
            while j >= gap:
                other = np.uint64(j - gap)
                if key > keys[other] or (
                    key == keys[other] and not precedes(member(sets, number), member(sets, numbers[other]))
                ):
                    break
                numbers[np.uint64(j)], keys[np.uint64(j)] = numbers[other], keys[other]
                j -= gap
            numbers[np.uint64(j)], keys[np.uint64(j)] = number, key
        gap //= 3


@kernel
def _settle_ties(order: Ints, keys: Ints, intents: Ragged, position: Codes) -> int:
    """Order equal keys by their items, and keep each intent once at the front of `order`."""
    kept = start = 0
    while start < len(order):
        stop = start + 1
        while stop < len(order) and keys[stop] == keys[start]:
            stop += 1
        if stop - start > 1:
            _sort_by_items(order[start:stop], keys[start:stop], intents)
        for i in range(start, stop):
            concept = order[i]
            if i == start or not equal(member(intents, concept), member(intents, order[kept - 1])):
                order[kept] = concept
                kept += 1
            position[concept] = kept - 1
        start = stop
    return kept


@kernel
def _group(groups: Codes, ends: Ints, members: Ints) -> None:
    for i in range(len(groups)):
        members[ends[groups[i]]] = i
        ends[groups[i]] += 1


def group_by(groups: Codes, n_groups: int) -> tuple[Ints, Ints]:
    """Counting sort: the offsets of the groups, and the positions in each."""
    offsets = offsets_of(count_codes(groups, n_groups))
    members = np.empty(len(groups), np.int64)
    _group(groups, offsets.copy(), members)
    return offsets, members


@kernel
def _sort_groups(offsets: Ints, members: Ints, sets: Ragged, item_bits: int, keys: Ints) -> None:
    """A set's key is as many of its first items as fit, which settles most comparisons without a cache miss."""
    n_packed = min(63 // item_bits, 8)
    for group in range(len(offsets) - 1):
        numbers = members[offsets[group] : offsets[group + 1]]
        if len(numbers) > 1:
            for i in range(len(numbers)):
                items, key = member(sets, numbers[i]), 0
                for j in range(min(n_packed, len(items))):
                    key |= (items[j] + 1) << item_bits * (n_packed - 1 - j)
                keys[i] = key
            _sort_by_items(numbers, keys, sets)


def group_generators(generators: Ragged, concept_of: Codes, n_concepts: int) -> tuple[Ints, Ints]:
    """The offsets of each concept's generators, and their positions in dictionary order."""
    offsets, members = group_by(concept_of, n_concepts)
    item_bits = int(generators.values.max(initial=0) + 1).bit_length()

    def sort(start: int, stop: int) -> None:
        keys = np.empty(offsets[stop] - offsets[start], np.int64)
        _sort_groups(offsets[start : stop + 1], members, generators, item_bits, keys)

    in_even_pieces(sort, offsets, 1 << 14)
    return offsets, members


def _argsort(keys: Ints) -> Ints:
    """Sorting keys with their positions in the low bits is three times as fast as `np.argsort`."""
    position_bits, keys = len(keys).bit_length(), keys - keys.min(initial=np.iinfo(np.int64).max)
    lost_bits = max(int(keys.max(initial=0)).bit_length() + position_bits - 63, 0)
    packed = keys >> lost_bits << position_bits | np.arange(len(keys))
    packed.sort()
    order: Ints = packed & (1 << position_bits) - 1
    # A stable sort is nearly free on keys that are nearly in order.
    return order[np.argsort(keys[order], kind="stable")] if lost_bits else order


def order_concepts(counts: Ints, intents: Ragged) -> tuple[Ints, Codes]:
    """The distinct concepts in canonical order, and where each given one stands in it."""
    keys, position = np.empty(len(counts), np.int64), np.empty(len(counts), np.int32)

    def piece(start: int, stop: int) -> None:
        _sort_keys(counts[start:stop], Ragged(intents.offsets[start:], intents.values), keys[start:stop])

    in_pieces(piece, len(counts), 1 << 15)
    order = _argsort(keys)
    return order[: _settle_ties(order, keys[order], intents, position)], position


def canonical(counts: Ints, intents: Ragged, generators: Ragged, concept_of: Indices) -> Lattice:
    """The lattice of concepts given in any order and any number of times, and their distinct generators."""
    order, position = order_concepts(counts, intents)
    offsets, members = group_generators(generators, position[concept_of], len(order))
    return Lattice(counts[order], take(intents, order), offsets, take(generators, members))


def dictionary_ranks(sets: Ragged) -> Ints:
    """For each set, its place in dictionary order. Equal sets get equal places."""
    distinct, numbers = distinct_sets(sets)
    # Grouping by the first two items leaves short runs to sort.
    padded, starts = np.append(distinct.values + 1, [0, 0]).astype(np.int64), distinct.offsets[:-1]
    first, second = (padded[starts + i] * (distinct.lengths > i) for i in (0, 1))
    prefixes, groups = np.unique(first << 32 | second, return_inverse=True)
    return np.argsort(group_generators(distinct, groups.astype(np.int32), len(prefixes))[1])[numbers]
