"""Generators with one item more.

A set is a generator if each subset with one item less is one, and has a closure that lacks the item left out.
Nothing here knows the count of the larger set: it is a generator provided that it is frequent.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, joined, offsets_of
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import position_of, with_item, without
from rulebase._core.jit import inline, kernel
from rulebase._core.table import ABSENT, SetTable, expect, find, hash_of, key_of
from rulebase._core.threads import in_even_pieces

# About a millisecond of work, which is worth a thread.
_CANDIDATES_A_PIECE = 1 << 15


class Generators(NamedTuple):
    table: SetTable
    concept_of: Codes  # ABSENT for a set in the table that is not frequent
    intents: Ragged


class Tails(NamedTuple):
    """The candidates that are generator `bases[i]` and one item of its tail, `items[starts[i] : stops[i]]`."""

    bases: Ints
    starts: Ints
    stops: Ints
    items: Codes


class Extensions(NamedTuple):
    sets: Ragged
    origins: Codes  # for each, its place among the bases


def tails_of(bases: Ints, items: Ragged) -> Tails:
    return Tails(bases, items.offsets[:-1], items.offsets[1:], items.values)


@inline
def _is_minimal(known: Generators, items: Codes, hashed: np.uint64, added: int, subset: Codes) -> bool:
    """Tests the subsets that keep the added item."""
    for j in range(len(items)):
        if items[j] != added:
            without(items, j, subset)
            number = find(known.table, subset, hashed - key_of(items[j]))
            if number == ABSENT or known.concept_of[number] == ABSENT:
                return False
            closure = member(known.intents, known.concept_of[number])
            if len(closure) > len(subset) and position_of(closure, items[j]) >= 0:
                return False
    return True


@kernel
def _extend(known: Generators, tails: Tails, only_new: bool, out: Extensions, subset: Codes) -> int:
    n = 0
    for i in range(len(tails.bases)):
        base, items = tails.bases[i], tails.items[tails.starts[i] : tails.stops[i]]
        generator, closure = member(known.table.sets, base), member(known.intents, known.concept_of[base])
        hashed, size = hash_of(generator), len(generator)
        first_asked = hashed if only_new or size == 0 else hashed - key_of(generator[0])
        for item in items:
            expect(known.table, first_asked + key_of(item))
        for item in items:
            if position_of(closure, item) >= 0:
                continue
            end = out.sets.offsets[n + 1] = out.sets.offsets[n] + size + 1
            extended, out.origins[n] = out.sets.values[end - size - 1 : end], i
            with_item(generator, item, extended)
            if not (only_new and find(known.table, extended, hashed + key_of(item)) != ABSENT):
                n += _is_minimal(known, extended, hashed + key_of(item), item, subset[:size])
    return n


def extensions(known: Generators, tails: Tails, only_new: bool) -> Extensions:
    """The candidates that are generators if they are frequent; with `only_new`, less those in the table."""
    ends = offsets_of(tails.stops - tails.starts)
    longest = int(known.table.sets.lengths_at(tails.bases).max(initial=0))

    def piece(start: int, stop: int) -> Extensions:
        most = ends[stop] - ends[start]
        sets = Ragged(np.zeros(most + 1, np.int64), np.empty(most * (longest + 1), np.int32))
        out = Extensions(sets, np.empty(most, np.int32))
        these = Tails(tails.bases[start:stop], tails.starts[start:stop], tails.stops[start:stop], tails.items)
        n = _extend(known, these, only_new, out, np.empty(longest, np.int32))
        offsets, values = sets.between(0, n)
        return Extensions(Ragged(offsets.copy(), values.copy()), out.origins[:n] + np.int32(start))

    return joined(in_even_pieces(piece, ends, _CANDIDATES_A_PIECE))
