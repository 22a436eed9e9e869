"""The counts and closures of given itemsets, frequent or not, read from the rows.

The rows pass in blocks, as bit columns for the items that are asked about.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Words, offsets_of, ragged, spans, with_capacity
from rulebase._core.intrinsics import lowest_bit, member, popcount
from rulebase._core.itemsets import ONE, ZERO, bit, count_items, intersect, take
from rulebase._core.jit import inline, kernel
from rulebase._core.table import distinct_sets
from rulebase._core.threads import in_pieces

_BLOCK = 64 * 64
_SETS_A_CALL = 1 << 16


class _Block(NamedTuple):
    column_of: Codes  # 0, a column that nobody reads, for items that nobody asks about
    bits: Words  # [column, word]
    filled: Words  # for each column, a bit for each word that is not zero
    planes: Words  # [plane, word]: the rows whose weight, less 1, has this bit


class _Answers(NamedTuple):
    """What a scan gathers. What is not wanted is empty."""

    counts: Ints
    closures: Ragged = ragged([])  # they shrink in place
    sizes: Ints = np.zeros(0, np.int64)  # of the closures
    holders: Codes = np.zeros(0, np.int32)  # each itemset's rows, from where its count starts


@kernel
def _load(rows: Ragged, block: _Block) -> None:
    for column in range(len(block.filled)):
        while block.filled[column] != ZERO:
            block.bits[column, lowest_bit(block.filled[column])] = ZERO
            block.filled[column] &= block.filled[column] - ONE
    for row in range(len(rows.offsets) - 1):
        for item in member(rows, row):
            column = block.column_of[np.uint32(item)]
            if column:
                block.bits[column, row >> 6] |= bit(row)
                block.filled[column] |= bit(row >> 6)


@inline
def _narrow(answers: _Answers, position: int, least: int, rows: Ragged, first_row: int, holders: np.uint64) -> None:
    start = answers.closures.offsets[position]
    while holders != ZERO and answers.sizes[position] > least:
        closure = answers.closures.values[start : start + answers.sizes[position]]
        answers.sizes[position] = intersect(closure, member(rows, first_row + lowest_bit(holders)))
        holders &= holders - ONE


@inline
def _list(listing: Codes, at: int, first_row: int, holders: np.uint64) -> None:
    while holders != ZERO:
        listing[at] = first_row + lowest_bit(holders)
        holders &= holders - ONE
        at += 1


@kernel
def _measure(
    rows: Ragged, first_row: int, block: _Block, sets: Ragged, answers: _Answers, start: int, stop: int
) -> None:
    n_rows = len(rows.offsets) - 1
    for position in range(start, stop):
        items, count = member(sets, position), answers.counts[position]
        words = ~ZERO >> np.uint64(63 - ((n_rows - 1) >> 6))
        for item in items:
            words &= block.filled[block.column_of[item]]
        while words != ZERO:
            word = lowest_bit(words)
            holders = ~ZERO >> np.uint64(max(0, 64 * (word + 1) - n_rows))
            for item in items:
                holders &= block.bits[np.uint32(block.column_of[np.uint32(item)]), word]
            if len(answers.sizes) > 0:
                _narrow(answers, position, len(items), rows, 64 * word, holders)
            if len(answers.holders) > 0:
                _list(answers.holders, count, first_row + 64 * word, holders)
            count += popcount(holders)
            for plane in range(len(block.planes)):
                count += popcount(holders & block.planes[plane, word]) << plane
            words &= words - ONE
        answers.counts[position] = count


def _planes_of(weights: Ints) -> Words:
    surplus = with_capacity(weights - 1, _BLOCK)
    marks = surplus >> np.arange(int(surplus.max()).bit_length())[:, np.newaxis] & 1
    return np.packbits(marks, axis=1, bitorder="little").view(np.uint64)


def _scan(rows: Ragged, n_items: int, sets: Ragged, answers: _Answers, weights: Ints | None = None) -> _Answers:
    asked = count_items(sets, n_items) > 0
    column_of, n_columns = (np.cumsum(asked) * asked).astype(np.int32), np.count_nonzero(asked) + 1
    bits, no_planes = np.zeros((n_columns, 64), np.uint64), np.zeros((0, 64), np.uint64)
    block = _Block(column_of, bits, np.zeros(n_columns, np.uint64), no_planes)
    for first in range(0, rows.n if sets.n else 0, _BLOCK):
        these = Ragged(rows.offsets[first : first + _BLOCK + 1], rows.values)
        _load(these, block)
        if weights is not None:
            block = block._replace(planes=_planes_of(weights[first : first + _BLOCK]))
        in_pieces(partial(_measure, these, first, block, sets, answers), sets.n, _SETS_A_CALL)
    return answers


def count_in(rows: Ragged, n_items: int, sets: Ragged, weights: Ints | None = None) -> Ints:
    """For each itemset, the number of rows that hold it."""
    return _scan(rows, n_items, sets, _Answers(np.zeros(sets.n, np.int64)), weights).counts


def close_in(
    rows: Ragged, n_items: int, sets: Ragged, bounds: Ragged, weights: Ints | None = None
) -> tuple[Ints, Ragged]:
    """For each itemset its count, and the items of its bound, a superset, that all its rows hold."""
    shrinking = Ragged(bounds.offsets, bounds.values.copy())
    counts, _, sizes, _ = _scan(
        rows, n_items, sets, _Answers(np.zeros(sets.n, np.int64), shrinking, bounds.lengths), weights
    )
    return counts, Ragged(offsets_of(sizes), shrinking.values[spans(bounds.offsets[:-1], sizes)])


def holders_in(rows: Ragged, n_items: int, sets: Ragged) -> Ragged:
    """For each itemset, the rows that hold it."""
    offsets = offsets_of(count_in(rows, n_items, sets))
    answers = _Answers(offsets[:-1].copy(), holders=np.empty(offsets[-1], np.int32))
    return Ragged(offsets, _scan(rows, n_items, sets, answers).holders)


def count_with_help(sets: Ragged, known: Ints, count_rest: Callable[[Ragged], Ints]) -> Ints:
    """Fill in the counts that `known` has as -1, counting equal itemsets once."""
    if len(unknown := np.flatnonzero(known < 0)):
        distinct, numbers = distinct_sets(take(sets, unknown))
        known[unknown] = count_rest(distinct)[numbers]
    return known
