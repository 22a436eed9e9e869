"""For each basket, the first few items that a ranked list of rules would add to it.

The rules pass in their order over a block of baskets, as bit columns. So one step tries a rule on 64 baskets, and the
first items that a basket gets are its best.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Indices, Ints, Ragged, Words, joined
from rulebase._core.intrinsics import bits_of, member, wide
from rulebase._core.itemsets import ZERO, bit
from rulebase._core.jit import inline, kernel
from rulebase._core.threads import in_pieces
from rulebase._engine.counting.scan import BLOCK, BitColumns, load_block, new_bit_columns, rows_with, words_with


class Choices(NamedTuple):
    """Items for baskets, basket by basket and best first, each with the number of the rule behind it."""

    baskets: Ints
    items: Indices
    reasons: Ints


class _Added(NamedTuple):
    """What the rules so far have added to a block of baskets."""

    bits: Words  # [column, word]
    has_room: Words  # the baskets that take more items
    sizes: Ints
    entries: Ints  # [basket, place]: a rule in the upper half and a column in the lower


@inline
def _add_item(added: _Added, rule: int, column: int, word: int, baskets: np.uint64) -> None:
    for position in bits_of(baskets):
        basket = 64 * word + position
        added.entries[basket, added.sizes[basket]] = rule << 32 | column
        added.sizes[basket] += 1
        if added.sizes[basket] == added.entries.shape[1]:
            added.has_room[word] &= ~bit(basket)


@kernel
def _apply_rules(antecedents: Ragged, consequents: Ragged, baskets: Ragged, block: BitColumns, added: _Added) -> None:
    open_words = load_block(baskets, block)
    for basket in range(len(added.sizes)):
        added.has_room[basket >> 6] |= bit(basket)
    for rule in range(len(antecedents.offsets) - 1):
        antecedent = member(antecedents, rule)
        for word in bits_of(words_with(block, antecedent, open_words)):
            matching = rows_with(block, antecedent, word, added.has_room[word])
            if matching != ZERO:
                for signed in member(consequents, rule):
                    column = np.uint32(signed)
                    lacking = matching & ~(block.bits[column, word] | added.bits[column, word])
                    if lacking != ZERO:
                        added.bits[column, word] |= lacking
                        _add_item(added, rule, wide(column), word, lacking & added.has_room[word])
                if added.has_room[word] == ZERO:
                    open_words &= ~bit(word)


def apply_rules(antecedents: Ragged, consequents: Ragged, baskets: Ragged, n_items: int, top: int) -> Choices:
    """Up to `top` items a basket, each by the earliest rule that adds it."""
    columns = new_bit_columns(n_items, antecedents, consequents)
    antecedents, consequents = columns.columns_of(antecedents), columns.columns_of(consequents)
    items, n_columns = np.flatnonzero(columns.column_of), len(columns.filled)
    top = max(min(top, len(items)), 1)

    def piece(start: int, stop: int) -> Choices:
        n_words = (stop - start + 63) // 64
        held, given = np.zeros((2, n_columns, n_words), np.uint64)
        block, entries = BitColumns(columns.column_of, held, columns.filled.copy()), np.full((stop - start, top), -1)
        added = _Added(given, np.zeros(n_words, np.uint64), np.zeros(stop - start, np.int64), entries)
        _apply_rules(antecedents, consequents, Ragged(baskets.offsets[start : stop + 1], baskets.values), block, added)
        used = entries[entries >= 0]
        return Choices(start + np.nonzero(entries >= 0)[0], items[(used & 0xFFFFFFFF) - 1], used >> 32)

    return joined(in_pieces(piece, baskets.n, BLOCK, "Recommending"))
