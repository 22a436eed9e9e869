"""All frequent itemsets, and all their rules, from the lattice alone.

A frequent set is a generator, or a smaller frequent set and one more item of its closure.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, offsets_of, with_capacity
from rulebase._core.errors import LimitExceededError
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import count_marked, subtract, take, with_item
from rulebase._core.jit import inline, kernel
from rulebase._core.table import ABSENT, SetTable, find, hash_of, intern_all, new_table
from rulebase._engine.lattice.lattice import Lattice

_PIECE = 1 << 18


@kernel
def _with_each(sets: Ragged, extras: Ragged, extended: Ragged) -> None:
    n = 0
    for position in range(len(sets.offsets) - 1):
        for item in member(extras, position):
            with_item(member(sets, position), item, extended.values[extended.offsets[n] :])
            n += 1


def _extensions(lattice: Lattice, sets: Ragged, concepts: Codes) -> Iterator[tuple[Ragged, Codes]]:
    """In pieces, each set with each other item of its closure."""
    step = max(_PIECE // int(lattice.intents.lengths.max() + 1), 1)
    for start in range(0, sets.n, step):
        these, owners = sets.between(start, start + step), concepts[start : start + step]
        extras = subtract(lattice.intents, owners, these, np.arange(these.n))
        offsets = offsets_of(np.repeat(these.lengths + 1, extras.lengths))
        extended = Ragged(offsets, np.empty(offsets[-1], np.int32))
        _with_each(these, extras, extended)
        yield extended, np.repeat(owners, extras.lengths)


def frequent_itemsets(lattice: Lattice, barred: Flags, max_size: int, limit: int) -> tuple[SetTable, Ints]:
    """The frequent sets up to a size and without barred items, smallest first, and their counts."""
    table, concept_of, level_start = new_table(), np.zeros(0, np.int32), 0
    for size in range(max_size + 1 if lattice.n else 0):
        smaller, concepts = (
            table.sets.between(level_start, table.size[0]),
            concept_of[level_start : table.size[0]],
        )
        level_start, own = int(table.size[0]), np.flatnonzero(lattice.generators.lengths == size)
        generators = take(lattice.generators, own), lattice.concept_of[own]
        for sets, owners in chain([generators], _extensions(lattice, smaller, concepts)):
            allowed = np.flatnonzero(count_marked(sets, barred) == 0)
            table, numbers = intern_all(table, take(sets, allowed))
            if table.size[0] > limit:
                raise LimitExceededError
            concept_of = with_capacity(concept_of, table.sets.n)
            concept_of[numbers] = owners[allowed]
        if level_start == table.size[0]:
            break
    return table, lattice.counts[concept_of[: table.size[0]]]


class _Splits(NamedTuple):
    whole: Codes
    left: Codes


@inline
def _left_of(table: SetTable, items: Codes, right: int, left: Codes) -> int:
    size = 0
    for i in range(len(items)):
        left[size] = items[i]
        size += not (right >> i) & 1
    return find(table, left[:size], hash_of(left[:size]))


@kernel
def _split(
    table: SetTable,
    counts: Ints,
    wholes: Ints,
    most_left: Ints,
    max_right: int,
    scratch: Codes,
    rights: Ints,
    out: _Splits,
) -> tuple[int, int]:
    """Move items to the consequent, a bit mask, for as long as the antecedent's count stays low enough.

    Returns the numbers of itemsets done and of rules written.
    """
    end = 0
    for done in range(len(wholes)):
        items = member(table.sets, wholes[done])
        if end > _PIECE:
            return done, end
        at, right, next_item, size = end, 0, 0, 0
        while True:
            for i in range(next_item, len(items) if size < min(max_right, len(items) - 1) else 0):
                left = _left_of(table, items, right | 1 << i, scratch)
                if left != ABSENT and counts[left] <= most_left[done]:
                    out.whole[end], out.left[end], rights[end] = wholes[done], left, right | 1 << i
                    end += 1
            if at == end:
                break
            right, next_item, size = rights[at], 0, 0
            while right >> next_item:
                size += (right >> next_item) & 1
                next_item += 1
            at += 1
    return len(wholes), end


def splits(table: SetTable, counts: Ints, wholes: Ints, most_left: Ints, max_right: int) -> Iterator[_Splits]:
    """In pieces, the numbers of each rule's itemset and antecedent, whose count is at most `most_left`."""
    # Every antecedent of one itemset is another set of the table.
    room, scratch = _PIECE + len(counts) + 1, np.empty(table.contents.lengths.max(initial=0) + 1, np.int32)
    while len(wholes):
        out = _Splits(np.empty(room, np.int32), np.empty(room, np.int32))
        done, n = _split(table, counts, wholes, most_left, max_right, scratch, np.empty(room, np.int64), out)
        yield _Splits(out.whole[:n], out.left[:n])
        wholes, most_left = wholes[done:], most_left[done:]
