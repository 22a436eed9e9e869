"""The test that the search leaves out: a set is no generator if the same concept has that set less its root."""

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ragged, Words, offsets_of
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import ZERO, without
from rulebase._core.jit import inline, kernel
from rulebase._core.sorting import Groups
from rulebase._core.table import ABSENT, SetTable, enter, find, hash_of, key_of
from rulebase._core.threads import in_even_pieces
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR


@inline
def _root_of(items: Codes, rank: Codes) -> int:
    root = 0
    for j in range(len(items)):
        root = j if rank[np.uint32(items[j])] < rank[np.uint32(items[root])] else root
    return root


@kernel
def _mark_minimal(groups: Groups, table: SetTable, rank: Codes, hashes: Words, rest: Codes, minimal: Flags) -> None:
    """Each concept with sets of different sizes gets a small table of its own, which stays in the cache."""
    for concept in range(len(groups.offsets) - 1):
        first, stop = groups.offsets[concept], groups.offsets[concept + 1]
        numbers, shortest, longest, n_slots = groups.members[first:stop], LONGEST_GENERATOR, 0, 4
        for number in numbers if stop - first > 1 else numbers[:0]:
            size = len(member(table.sets, number))
            shortest, longest = min(shortest, size), max(longest, size)
        if shortest >= longest:
            continue
        while n_slots < 2 * len(numbers):
            n_slots *= 2
        own = SetTable(table.slots[:n_slots], table.sets, table.size)
        for i in range(n_slots):
            own.slots[i] = ZERO
        for i in range(len(numbers)):
            hashes[i] = hash_of(member(own.sets, numbers[i]))
            if len(member(own.sets, numbers[i])) < longest:
                enter(own, numbers[i], hashes[i])
        for i in range(len(numbers)):
            items = member(own.sets, numbers[i])
            if len(items) > shortest:
                root = _root_of(items, rank)
                without(items, root, rest)
                minimal[first + i] = find(own, rest[: len(items) - 1], hashes[i] - key_of(items[root])) == ABSENT


def only_minimal(groups: Groups, candidates: Ragged, rank: Codes) -> Groups:
    offsets, members = groups
    minimal = np.ones(len(members), np.bool_)

    def mark(start: int, stop: int) -> None:
        most = np.diff(offsets[start : stop + 1]).max(initial=0)
        table = SetTable(np.empty(4 * most, np.uint64), candidates, np.zeros(1, np.int64))
        hashes, rest = np.empty(most, np.uint64), np.empty(LONGEST_GENERATOR, np.int32)
        _mark_minimal(Groups(offsets[start : stop + 1], members), table, rank, hashes, rest, minimal)

    in_even_pieces(mark, offsets, 1 << 14)
    return groups if minimal.all() else Groups(offsets_of(minimal)[offsets], members[minimal])
