"""The concept of an itemset, without reading any row: that of a generator inside it whose closure holds it."""

import numpy as np

from rulebase._core.arrays import Codes, Ragged
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import copy, position_of, sort_codes
from rulebase._core.jit import inline, kernel
from rulebase._core.table import ABSENT, SetTable, find, hash_of
from rulebase._core.threads import in_pieces

_TRIES_PER_ITEM = 3


@inline
def _grow_generator(generators: SetTable, concept_of: Codes, intents: Ragged, items: Codes, chosen: Codes) -> int:
    """Take each item that the closure so far lacks. One that makes no generator moves to the front, for a new try."""
    generator = size = 0
    for i in range(len(items)):
        item = items[i]
        if position_of(member(intents, concept_of[generator]), item) < 0:
            chosen[size] = item
            size += 1
            sort_codes(chosen[:size])
            generator = find(generators, chosen[:size], hash_of(chosen[:size]))
            if generator == ABSENT:
                for j in range(i, 0, -1):
                    items[j] = items[j - 1]
                items[0] = item
                return ABSENT
    return generator


@kernel
def _locate(
    generators: SetTable, concept_of: Codes, intents: Ragged, sets: Ragged, found: Codes, items: Codes, chosen: Codes
) -> None:
    for position in range(len(found)):
        size = copy(member(sets, position), items, 0)
        for _ in range(1 + _TRIES_PER_ITEM * size):
            found[position] = _grow_generator(generators, concept_of, intents, items[:size], chosen)
            if found[position] != ABSENT:
                break


def locate(generators: SetTable, concept_of: Codes, intents: Ragged, sets: Ragged) -> Codes:
    """A generator of each itemset's concept, or ABSENT. The search is greedy: it can miss, but is never wrong."""
    found, longest = np.full(sets.n, ABSENT, np.int32), sets.lengths.max(initial=0)

    def piece(start: int, stop: int) -> None:
        these, (items, chosen) = Ragged(sets.offsets[start:], sets.values), np.empty((2, longest), np.int32)
        _locate(generators, concept_of, intents, these, found[start:stop], items, chosen)

    in_pieces(piece, sets.n if intents.n else 0, 1 << 14)
    return found
