"""Contrast sets: the pairs and triples of items that one set of rows holds more often than another.

Each itemset is found from its rarest item, the anchor. One pass over the anchor's rows counts its partners. The
partners that are common enough then become bit columns over those rows alone, which count the triples: sparse data
gives short columns, and dense data full words.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Floats, Ints, Ragged, Words, offsets_of
from rulebase._core.intrinsics import bits_of, member, popcount, wide
from rulebase._core.itemsets import ZERO, bit, recode
from rulebase._core.jit import inline, kernel, step
from rulebase._core.sorting import transposed
from rulebase._core.threads import in_even_pieces
from rulebase._engine.counting.partners import Tally, new_tally, tally_partners
from rulebase._engine.counting.rows import Rows, stacked

# Triples grow with the square of an anchor's partners, so it keeps no more than so many of its commonest.
_MOST_PARTNERS = 200
# Each call of the kernel takes the anchors of about this many cells, and starts with room for this many itemsets.
_CELLS_A_CALL, _FIRST_ROOM = 1 << 16, 4096
# The kinds of test in a `ContrastCutoffs`.
_BEST_OF_PAIR, _EACH_OF_TRIPLE, _EACH_OF_PAIR = range(3)
_NO_ITEM = -1


class ContrastCutoffs(NamedTuple):
    """What an itemset needs to pass a test, as [kind of test, the side that holds it more often].

    The kinds are a pair's best direction, each test of a triple, and each test of a pair.
    """

    least_count: Ints
    least_chi_square: Floats


class _TwoSides(NamedTuple):
    rows: Ragged  # of both sides, in codes that rise with the count of the item
    weights: Ints  # empty if all are 1
    holders: Ragged  # for item i and side s, list 2i + s
    item_counts: Ints  # [item, side]
    totals: Ints


class _Anchored(NamedTuple):
    """What is known about the partners of one anchor."""

    together: Ints  # [item, side]
    tally: Tally
    partners: Codes
    column_of: Codes  # from 1 up, and 0 for an item that is no partner
    bits: Words
    found: Codes  # [itemset, 3]


@inline
def _differs(screen: ContrastCutoffs, kind: int, first: int, second: int, among_first: int, among_second: int) -> bool:
    """Whether two shares differ by enough, in Pearson's statistic."""
    total, held = float(among_first + among_second), float(first + second)
    excess = float(second) * among_first - float(first) * among_second
    side = int(excess > 0)
    spread = held * (total - held) * among_first * among_second
    return bool(
        excess != 0
        and (second if side else first) >= screen.least_count[kind, side]
        and total * excess * excess >= screen.least_chi_square[kind, side] * spread
    )


@inline
def _record(found: Codes, n_found: int, anchor: int, second: int, third: int) -> int:
    if n_found < len(found):
        found[n_found, 0], found[n_found, 1], found[n_found, 2] = anchor, second, third
    return n_found + 1


@step
def _count_partners(data: _TwoSides, anchor: int, work: _Anchored) -> int:
    """Fill `work.together` for the items after the anchor. Returns the number of those that it meets."""
    n_met = 0
    for side in range(2):
        n_met = tally_partners(data.rows, data.weights, data.holders, 2 * anchor + side, anchor + 1, work.tally, n_met)
        for item in work.tally.met[:n_met]:
            work.together[np.uint32(item), side] = work.tally.counts[np.uint32(item)]
    for item in work.tally.met[:n_met]:
        work.together[np.uint32(item), 1] -= work.together[np.uint32(item), 0]
        work.tally.counts[np.uint32(item)] = 0
    return n_met


@step
def _choose_partners(screen: ContrastCutoffs, n_met: int, work: _Anchored) -> int:
    """A triple can only differ beyond its pairs if both sides hold them. Returns the number of partners."""
    strictness = 1.0
    while True:
        n_partners = 0
        for item in work.tally.met[:n_met]:
            first, second = work.together[item, 0], work.together[item, 1]
            common = max(
                first / screen.least_count[_EACH_OF_TRIPLE, 0], second / screen.least_count[_EACH_OF_TRIPLE, 1]
            )
            work.partners[n_partners] = item
            n_partners += min(first, second) > 0 and common >= strictness
        if n_partners <= _MOST_PARTNERS:
            return n_partners
        strictness *= 1.1


@step
def _load_columns(data: _TwoSides, anchor: int, first_words: int, n_words: int, work: _Anchored) -> None:
    """The second side's bits start at a word of their own."""
    for side in range(2):
        position = 64 * first_words * side
        for row in member(data.holders, 2 * anchor + side):
            at = data.rows.offsets[row + 1] - 1
            while data.rows.values[at] > anchor:
                column = work.column_of[np.uint32(data.rows.values[at])]
                work.bits[np.uint64(column * n_words + (position >> 6))] |= bit(position)
                at -= 1
            position += 1


@inline
def _count_shared(bits: Words, one: int, other: int, rows: Codes, weights: Ints) -> int:
    """The weight of the rows whose bits are set both from word `one` on and from word `other` on."""
    count = 0
    if len(weights) == 0:
        for word in range((len(rows) + 63) >> 6):
            count += popcount(bits[np.uint64(one + word)] & bits[np.uint64(other + word)])
        return count
    for word in range((len(rows) + 63) >> 6):
        for position in bits_of(bits[one + word] & bits[other + word]):
            count += weights[rows[64 * word + position]]
    return count


@step
def _search_triples(
    data: _TwoSides, screen: ContrastCutoffs, anchor: int, n_partners: int, work: _Anchored, n_found: int
) -> int:
    first_rows, second_rows = member(data.holders, 2 * anchor), member(data.holders, 2 * anchor + 1)
    first_words = (len(first_rows) + 63) >> 6
    n_words = first_words + ((len(second_rows) + 63) >> 6)
    for word in range((n_partners + 1) * n_words):
        work.bits[word] = ZERO
    for i in range(n_partners):
        work.column_of[work.partners[i]] = i + 1
    _load_columns(data, anchor, first_words, n_words, work)
    for i in range(n_partners):
        one, start = wide(work.partners[i]), (i + 1) * n_words
        work.column_of[one] = 0
        for j in range(i):
            other, others_start = wide(work.partners[j]), (j + 1) * n_words
            first = _count_shared(work.bits, start, others_start, first_rows, data.weights)
            second = _count_shared(
                work.bits, start + first_words, others_start + first_words, second_rows, data.weights
            )
            if (
                _differs(screen, _EACH_OF_TRIPLE, first, second, data.totals[0], data.totals[1])
                and _differs(screen, _EACH_OF_TRIPLE, first, second, work.together[one, 0], work.together[one, 1])
                and _differs(screen, _EACH_OF_TRIPLE, first, second, work.together[other, 0], work.together[other, 1])
            ):
                n_found = _record(work.found, n_found, anchor, one, other)
    return n_found


@inline
def _pair_differs(data: _TwoSides, screen: ContrastCutoffs, anchor: int, item: int, first: int, second: int) -> bool:
    """Its share must differ among all rows and among those of each item, and by more among those of one."""
    counts = data.item_counts
    return (
        _differs(screen, _EACH_OF_PAIR, first, second, data.totals[0], data.totals[1])
        and _differs(screen, _EACH_OF_PAIR, first, second, counts[anchor, 0], counts[anchor, 1])
        and _differs(screen, _EACH_OF_PAIR, first, second, counts[item, 0], counts[item, 1])
    ) and (
        _differs(screen, _BEST_OF_PAIR, first, second, counts[anchor, 0], counts[anchor, 1])
        or _differs(screen, _BEST_OF_PAIR, first, second, counts[item, 0], counts[item, 1])
    )


@kernel
def _search(data: _TwoSides, screen: ContrastCutoffs, work: _Anchored, start: int, stop: int) -> int:
    """Returns the number of itemsets found, of which `work.found` holds as many as fit."""
    n_found = 0
    for anchor in range(start, stop):
        n_met = _count_partners(data, anchor, work)
        n_partners = _choose_partners(screen, n_met, work)
        if n_partners > 1:
            n_found = _search_triples(data, screen, anchor, n_partners, work, n_found)
        for item in work.tally.met[:n_met]:
            if _pair_differs(data, screen, anchor, wide(item), work.together[item, 0], work.together[item, 1]):
                n_found = _record(work.found, n_found, anchor, wide(item), _NO_ITEM)
            work.together[item, 0] = work.together[item, 1] = 0
    return n_found


def _laid_out(first: Rows, second: Rows, items: Ints) -> _TwoSides:
    """Both sides in the codes that are positions among `items`."""
    new_code = np.full(first.n_items, -1)
    new_code[items] = np.arange(len(items))
    both = stacked(
        [Rows(recode(side.sets, new_code), len(items), side.weights) for side in (first, second)], len(items)
    )
    offsets, values = both.sets
    with_side = 2 * values
    with_side[offsets[first.n] :] += 1
    holders = transposed(Ragged(offsets, with_side), 2 * len(items))
    item_counts = np.column_stack([first.item_counts[items], second.item_counts[items]])
    return _TwoSides(both.sets, both.kernel_weights, holders, item_counts, np.array([first.total, second.total]))


def contrast_sets(first: Rows, second: Rows, screen: ContrastCutoffs) -> Ragged:
    """The pairs and triples whose share passes the screen, among all rows and among those with the rest of the set.

    Of a triple's three pairs, only the two with its anchor are tried.
    """
    one, other, least = first.item_counts, second.item_counts, screen.least_count.min(axis=0)
    items = np.flatnonzero(((one >= least[0]) | (other >= least[1])) & (one > 0) & (other > 0))
    # Ties go by code, so weighted rows give the anchors of the same rows repeated.
    items = items[np.argsort(one[items] + other[items], kind="stable")]
    data, n = _laid_out(first, second, items), len(items)

    def piece(start: int, stop: int) -> NDArray[np.int32]:
        most_rows = data.holders.lengths[2 * start : 2 * stop].max(initial=0)
        bits = np.empty((min(n, _MOST_PARTNERS) + 1) * 2 * (most_rows // 64 + 1), np.uint64)
        together, (partners, column_of) = np.zeros((n, 2), np.int64), np.zeros((2, n + 1), np.int32)
        work = _Anchored(together, new_tally(n), partners, column_of, bits, np.empty((_FIRST_ROOM, 3), np.int32))
        while (n_found := _search(data, screen, work, start, stop)) > len(work.found):
            work = work._replace(found=np.empty((n_found, 3), np.int32))
        return work.found[:n_found]

    found = np.concatenate(in_even_pieces(piece, data.holders.offsets[::2], _CELLS_A_CALL, "Looking for shifts"))
    return recode(Ragged(offsets_of((found != _NO_ITEM).sum(axis=1)), found[found != _NO_ITEM]), items)
