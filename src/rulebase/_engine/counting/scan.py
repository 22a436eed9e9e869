"""The counts and closures of given itemsets, frequent or not, read from the rows.

The rows pass in blocks, as bit columns for the items that are asked about.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Words, concatenate, offsets_of, ragged, spans, with_capacity
from rulebase._core.intrinsics import lowest_bit, member, popcount
from rulebase._core.itemsets import ONE, ZERO, bit, count_items, take
from rulebase._core.jit import inline, kernel
from rulebase._core.table import distinct_sets
from rulebase._core.threads import in_pieces

# A block has as many words as a word has bits, so that one word tells which of them are in use.
_WORDS = 64
_BLOCK = 64 * _WORDS
# With more words than this in use, it is quicker to take them all, which is vectorised.
_FEW_WORDS = 6
# Each piece of the itemsets reads all rows again, so a piece is large.
_SETS_A_PIECE = 1 << 16


class Closures(NamedTuple):
    counts: Ints
    items: Ragged


class _Block(NamedTuple):
    column_of: Codes  # 0, a column that nobody reads, for items that nobody asks about
    bits: Words  # [column, word]
    filled: Words  # for each column, a bit for each word that is not zero
    planes: Words  # [plane, word]: the rows whose weight, less 1, has this bit
    held: Words  # for each word in use, the rows that hold the itemset in hand


class _Answers(NamedTuple):
    """What a scan gathers. What is not wanted is empty."""

    counts: Ints
    closures: Ragged = ragged([])  # they shrink in place
    sizes: Ints = np.zeros(0, np.int64)  # of the closures
    holders: Codes = np.zeros(0, np.int32)  # each itemset's rows, from where its count starts


@inline
def _load(rows: Ragged, block: _Block) -> None:
    for column in range(len(block.filled)):
        while block.filled[column] != ZERO:
            block.bits[column, lowest_bit(block.filled[column])] = ZERO
            block.filled[column] &= block.filled[column] - ONE
    for row in range(len(rows.offsets) - 1):
        for item in member(rows, row):
            own = np.uint32(block.column_of[np.uint32(item)])
            block.bits[own, row >> 6] |= bit(row)
            block.filled[own] |= bit(row >> 6)


@inline
def _hold_in_few(block: _Block, items: Codes, words: np.uint64) -> int:
    """Fill `block.held` at these words, and return the number of its rows."""
    n_rows = 0
    while words != ZERO:
        word, holders = lowest_bit(words), ~ZERO
        for item in items:
            holders &= block.bits[np.uint32(block.column_of[np.uint32(item)]), word]
        block.held[word] = holders
        n_rows += popcount(holders)
        words &= words - ONE
    return n_rows


@inline
def _hold_in_all(block: _Block, items: Codes, n_rows: int) -> int:
    held, n_holders = block.held, 0
    for word in range(_WORDS):
        held[word] = ~ZERO if word < n_rows >> 6 else ZERO
    if n_rows < _BLOCK:
        held[n_rows >> 6] = bit(n_rows) - ONE
    for item in items:
        column = block.bits[block.column_of[item]]
        for word in range(len(held)):
            held[word] &= column[word]
    for word in range(len(held)):
        n_holders += popcount(held[word])
    return n_holders


@inline
def _surplus(block: _Block, words: np.uint64) -> int:
    """What the weights add to the number of rows held."""
    surplus = 0
    while words != ZERO:
        for plane in range(len(block.planes)):
            surplus += popcount(block.held[lowest_bit(words)] & block.planes[plane, lowest_bit(words)]) << plane
        words &= words - ONE
    return surplus


@inline
def _narrow(block: _Block, words: np.uint64, closure: Codes) -> int:
    """Keep at the front of `closure` the items that all rows held have. Returns their number."""
    kept = 0
    for item in closure:
        column, rest = block.bits[block.column_of[item]], words
        while rest != ZERO and block.held[lowest_bit(rest)] & ~column[lowest_bit(rest)] == ZERO:
            rest &= rest - ONE
        closure[kept] = item
        kept += rest == ZERO
    return kept


@inline
def _list(block: _Block, words: np.uint64, first_row: int, listing: Codes) -> None:
    at = 0
    while words != ZERO:
        holders = block.held[lowest_bit(words)]
        while holders != ZERO:
            listing[at] = first_row + 64 * lowest_bit(words) + lowest_bit(holders)
            holders &= holders - ONE
            at += 1
        words &= words - ONE


@kernel
def _measure(rows: Ragged, first_row: int, block: _Block, sets: Ragged, answers: _Answers) -> None:
    _load(rows, block)
    n_rows = len(rows.offsets) - 1
    for position in range(len(answers.counts)):
        items, words = member(sets, position), ~ZERO >> np.uint64(63 - ((n_rows - 1) >> 6))
        for item in items:
            words &= block.filled[np.uint32(block.column_of[np.uint32(item)])]
        few = popcount(words) <= _FEW_WORDS and len(items) > 0
        count = _hold_in_few(block, items, words) if few else _hold_in_all(block, items, n_rows)
        if len(answers.sizes) > 0 and count > 0 and answers.sizes[position] > len(items):
            closure = member(answers.closures, position)[: answers.sizes[position]]
            answers.sizes[position] = _narrow(block, words, closure)
        if len(answers.holders) > 0:
            _list(block, words, first_row, answers.holders[answers.counts[position] :])
        if len(block.planes) > 0:
            count += _surplus(block, words)
        answers.counts[position] += count


def _planes_of(weights: Ints) -> Words:
    surplus = with_capacity(weights - 1, _BLOCK)
    marks = surplus >> np.arange(int(surplus.max()).bit_length())[:, np.newaxis] & 1
    return np.packbits(marks, axis=1, bitorder="little").view(np.uint64)


def _scan(rows: Ragged, weights: Ints | None, n_items: int, sets: Ragged, answers: _Answers) -> _Answers:
    asked = count_items(answers.closures if len(answers.sizes) else sets, n_items) > 0
    column_of, n_columns = (np.cumsum(asked) * asked).astype(np.int32), np.count_nonzero(asked) + 1
    bits, no_planes = np.zeros((n_columns, _WORDS), np.uint64), np.zeros((0, _WORDS), np.uint64)
    block = _Block(column_of, bits, np.zeros(n_columns, np.uint64), no_planes, np.zeros(_WORDS, np.uint64))
    for first in range(0, rows.n if sets.n else 0, _BLOCK):
        if weights is not None:
            block = block._replace(planes=_planes_of(weights[first : first + _BLOCK]))
        _measure(Ragged(rows.offsets[first : first + _BLOCK + 1], rows.values), first, block, sets, answers)
    return answers


def count_in(rows: Ragged, n_items: int, sets: Ragged, weights: Ints | None = None) -> Ints:
    """For each itemset, the number of transactions that hold it."""

    def piece(start: int, stop: int) -> Ints:
        answers = _Answers(np.zeros(stop - start, np.int64))
        return _scan(rows, weights, n_items, sets.between(start, stop), answers).counts

    return np.concatenate(in_pieces(piece, sets.n, _SETS_A_PIECE))


def close_in(rows: Ragged, n_items: int, sets: Ragged, bounds: Ragged, weights: Ints | None = None) -> Closures:
    """For each itemset its count, and the items of its bound, a superset, that all its rows hold."""

    def piece(start: int, stop: int) -> Closures:
        offsets, values = these = bounds.between(start, stop)
        answers = _Answers(np.zeros(stop - start, np.int64), Ragged(offsets, values.copy()), these.lengths)
        counts, closures, sizes, _ = _scan(rows, weights, n_items, sets.between(start, stop), answers)
        return Closures(counts, Ragged(offsets_of(sizes), closures.values[spans(offsets[:-1], sizes)]))

    counts, closures = zip(*in_pieces(piece, sets.n, _SETS_A_PIECE), strict=True)
    return Closures(np.concatenate(counts), concatenate(closures))


def holders_in(rows: Ragged, n_items: int, sets: Ragged) -> Ragged:
    """For each itemset, the rows that hold it."""
    offsets = offsets_of(count_in(rows, n_items, sets))
    answers = _Answers(offsets[:-1].copy(), holders=np.empty(offsets[-1], np.int32))
    return Ragged(offsets, _scan(rows, None, n_items, sets, answers).holders)


def count_with_help(sets: Ragged, known: Ints, count_rest: Callable[[Ragged], Ints]) -> Ints:
    """Fill in the counts that `known` has as -1, counting equal itemsets once."""
    if len(unknown := np.flatnonzero(known < 0)):
        distinct, numbers = distinct_sets(take(sets, unknown))
        known[unknown] = count_rest(distinct)[numbers]
    return known
