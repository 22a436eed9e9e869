"""For each basket, the best items that rules with an antecedent inside it would add.

The rules pass in their order over a block of baskets, which lies as a bit column for each item. So one step tries a
rule on 64 baskets, and the first offers that a basket gets are its best.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Ints, Ragged, Words
from rulebase._core.intrinsics import lowest_bit, member, wide
from rulebase._core.itemsets import ONE, ZERO, bit, count_items, recode
from rulebase._core.jit import inline, kernel
from rulebase._core.threads import in_pieces

# One word then marks the words of a column.
_BLOCK = 64 * 64


class RuleOffers(NamedTuple):
    """Items for baskets, basket by basket and best first, each with the position of its rule."""

    baskets: Ints
    items: Ints
    rules: Ints


class _Block(NamedTuple):
    holds: Words  # [item, word]
    filled: Words  # for each item, a bit for each word of `holds` that is not zero
    offered: Words  # [item, word]
    has_room: Words  # the baskets that take more offers
    n_offers: Ints
    offers: Ints  # [basket, place]: a rule in the upper half and an item in the lower


@inline
def _offer(block: _Block, rule: int, item: int, word: int, takers: np.uint64) -> None:
    block.offered[item, word] |= takers
    while takers != ZERO:
        basket = 64 * word + lowest_bit(takers)
        block.offers[basket, block.n_offers[basket]] = rule << 32 | item
        block.n_offers[basket] += 1
        if block.n_offers[basket] == block.offers.shape[1]:
            block.has_room[word] &= ~bit(basket)
        takers &= takers - ONE


@kernel
def _apply(antecedents: Ragged, consequents: Ragged, baskets: Ragged, block: _Block) -> None:
    open_words = ZERO
    for basket in range(len(block.offers)):
        block.has_room[basket >> 6] |= bit(basket)
        open_words |= bit(basket >> 6)
        for item in member(baskets, basket):
            block.holds[item, basket >> 6] |= bit(basket)
            block.filled[item] |= bit(basket >> 6)
    for rule in range(len(antecedents.offsets) - 1):
        conditions, words = member(antecedents, rule), open_words
        for item in conditions:
            words &= block.filled[np.uint32(item)]
        while words != ZERO:
            word = lowest_bit(words)
            meeting = block.has_room[word]
            for item in conditions:
                meeting &= block.holds[np.uint32(item), word]
            if meeting != ZERO:
                for item in member(consequents, rule):
                    lacking = ~(block.holds[np.uint32(item), word] | block.offered[np.uint32(item), word])
                    if meeting & lacking != ZERO:
                        _offer(block, rule, wide(item), word, meeting & lacking & block.has_room[word])
                if block.has_room[word] == ZERO:
                    open_words &= ~bit(word)
            words &= words - ONE


def best_offers(antecedents: Ragged, consequents: Ragged, baskets: Ragged, n_items: int, top: int) -> RuleOffers:
    """Up to `top` items a basket, each by the earliest rule that offers it."""
    in_rules = count_items(antecedents, n_items) + count_items(consequents, n_items) > 0
    items, new_code = np.flatnonzero(in_rules), np.where(in_rules, np.cumsum(in_rules) - 1, -1)
    antecedents, consequents, baskets = (recode(sets, new_code) for sets in (antecedents, consequents, baskets))
    top = max(min(top, len(items)), 1)

    def piece(start: int, stop: int) -> tuple[Ints, Ints]:
        n_words = (stop - start + 63) // 64
        holds, offered = np.zeros((2, len(items), n_words), np.uint64)
        filled, has_room = np.zeros(len(items), np.uint64), np.zeros(n_words, np.uint64)
        offers = np.full((stop - start, top), -1)
        block = _Block(holds, filled, offered, has_room, np.zeros(stop - start, np.int64), offers)
        _apply(antecedents, consequents, Ragged(baskets.offsets[start:], baskets.values), block)
        return start + np.nonzero(offers >= 0)[0], offers[offers >= 0]

    numbers, offers = map(np.concatenate, zip(*in_pieces(piece, baskets.n, _BLOCK, "Recommending"), strict=True))
    return RuleOffers(numbers, items[offers & 0xFFFFFFFF], offers >> 32)
