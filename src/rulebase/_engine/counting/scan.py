"""The counts and closures of given itemsets, frequent or not, read from the rows.

The rows pass in blocks, as bit columns for the items that are asked about.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Words, joined, offsets_of, ragged, spans, with_capacity
from rulebase._core.intrinsics import bits_of, member, popcount
from rulebase._core.itemsets import ONE, ZERO, bit, count_items, take
from rulebase._core.jit import inline, kernel
from rulebase._core.table import distinct_sets
from rulebase._core.threads import in_pieces

# A block has as many words as a word has bits, so that one word tells which of them are in use.
_WORDS = 64
BLOCK = 64 * _WORDS
# With more words than this in use, it is quicker to take them all, which is vectorised.
_FEW_WORDS = 6
# Each piece of the itemsets reads all rows again, so a piece is large.
_SETS_A_PIECE = 1 << 16


class Closures(NamedTuple):
    counts: Ints
    items: Ragged


class BitColumns(NamedTuple):
    """A block of rows, as a column of bits for each item that is asked about."""

    column_of: Codes  # all other items share column 0, which nobody reads
    bits: Words  # [column, word]
    filled: Words  # for each column, a bit for each word that is not zero

    def columns_of(self, sets: Ragged) -> Ragged:
        return Ragged(sets.offsets, self.column_of.take(sets.values))


class _Extent(NamedTuple):
    """The rows of a block that hold the itemset in hand."""

    held: Words  # only the words in use are valid
    planes: Words  # [plane, word]: the rows whose weight, less 1, has this bit


class _Answers(NamedTuple):
    """What a scan gathers. A field that nobody asked for is empty."""

    counts: Ints
    closures: Ragged = ragged([])  # they shrink in place
    sizes: Ints = np.zeros(0, np.int64)  # of the closures
    holders: Codes = np.zeros(0, np.int32)  # end to end; `counts` then starts at each itemset's offset here


def new_bit_columns(n_items: int, *asked: Ragged) -> BitColumns:
    is_asked = sum(count_items(sets, n_items) for sets in asked) > np.int64(0)
    column_of, n_columns = (np.cumsum(is_asked) * is_asked).astype(np.int32), np.count_nonzero(is_asked) + 1
    return BitColumns(column_of, np.zeros((n_columns, _WORDS), np.uint64), np.zeros(n_columns, np.uint64))


@inline
def load_block(rows: Ragged, block: BitColumns) -> np.uint64:
    """Put these rows in place of the last block. Returns a bit for each word that they take."""
    for column in range(len(block.filled)):
        for word in bits_of(block.filled[column]):
            block.bits[column, word] = ZERO
        block.filled[column] = ZERO
    for row in range(len(rows.offsets) - 1):
        for item in member(rows, row):
            own = np.uint32(block.column_of[np.uint32(item)])
            block.bits[own, row >> 6] |= bit(row)
            block.filled[own] |= bit(row >> 6)
    n_words = (len(rows.offsets) - 1 + 63) >> 6
    return ~ZERO if n_words == _WORDS else bit(n_words) - ONE


@inline
def words_with(block: BitColumns, columns: Codes, words: np.uint64) -> np.uint64:
    """Of the marked words, those that are not zero in any of the columns."""
    for column in columns:
        words &= block.filled[np.uint32(column)]
    return words


@inline
def rows_with(block: BitColumns, columns: Codes, word: int, rows: np.uint64) -> np.uint64:
    """Of the marked rows in this word, those that are in all of the columns."""
    for column in columns:
        rows &= block.bits[np.uint32(column), np.uint64(word)]
    return rows


@inline
def _hold_in_few(block: BitColumns, columns: Codes, words: np.uint64, held: Words) -> int:
    """Fill `held` at these words, and return the number of its rows."""
    n_holders = 0
    for word in bits_of(words):
        held[word] = rows_with(block, columns, word, ~ZERO)
        n_holders += popcount(held[word])
    return n_holders


@inline
def _hold_in_all(block: BitColumns, columns: Codes, n_rows: int, held: Words) -> int:
    for word in range(_WORDS):
        held[word] = ~ZERO if word < n_rows >> 6 else ZERO
    if n_rows < BLOCK:
        held[n_rows >> 6] = bit(n_rows) - ONE
    for number in columns:
        column = block.bits[np.uint32(number)]
        for word in range(len(held)):
            held[word] &= column[word]
    n_holders = 0
    for word in range(len(held)):
        n_holders += popcount(held[word])
    return n_holders


@inline
def _surplus(extent: _Extent, words: np.uint64) -> int:
    """What the weights add to the number of rows held."""
    surplus = 0
    for word in bits_of(words):
        for plane in range(len(extent.planes)):
            surplus += popcount(extent.held[word] & extent.planes[plane, word]) << plane
    return surplus


@inline
def _narrow(block: BitColumns, held: Words, words: np.uint64, closure: Codes) -> int:
    """Keep at the front of `closure` the items that all rows held have. Returns their number."""
    kept = 0
    for item in closure:
        column, closure[kept] = block.bits[block.column_of[item]], item
        for word in bits_of(words):
            if held[word] & ~column[word] != ZERO:
                break
        else:
            kept += 1
    return kept


@inline
def _list(held: Words, words: np.uint64, first_row: int, listing: Codes) -> None:
    at = 0
    for word in bits_of(words):
        for row in bits_of(held[word]):
            listing[at] = first_row + 64 * word + row
            at += 1


@kernel
def _scan_block(
    rows: Ragged, first_row: int, block: BitColumns, extent: _Extent, sets: Ragged, answers: _Answers
) -> None:
    all_words, n_rows, held = load_block(rows, block), len(rows.offsets) - 1, extent.held
    for position in range(len(answers.counts)):
        columns = member(sets, position)
        words = words_with(block, columns, all_words)
        few = popcount(words) <= _FEW_WORDS and len(columns) > 0
        count = _hold_in_few(block, columns, words, held) if few else _hold_in_all(block, columns, n_rows, held)
        if len(answers.sizes) > 0 and count > 0 and answers.sizes[position] > len(columns):
            closure = member(answers.closures, position)[: answers.sizes[position]]
            answers.sizes[position] = _narrow(block, held, words, closure)
        if len(answers.holders) > 0:
            _list(held, words, first_row, answers.holders[answers.counts[position] :])
        if len(extent.planes) > 0:
            count += _surplus(extent, words)
        answers.counts[position] += count


def _planes_of(weights: Ints) -> Words:
    surplus = with_capacity(weights - 1, BLOCK)
    marks = surplus >> np.arange(int(surplus.max()).bit_length())[:, np.newaxis] & 1
    return np.packbits(marks, axis=1, bitorder="little").view(np.uint64)


def _scan(rows: Ragged, weights: Ints | None, n_items: int, sets: Ragged, answers: _Answers) -> _Answers:
    block = new_bit_columns(n_items, answers.closures if len(answers.sizes) else sets)
    sets, extent = block.columns_of(sets), _Extent(np.zeros(_WORDS, np.uint64), np.zeros((0, _WORDS), np.uint64))
    for first in range(0, rows.n if sets.n else 0, BLOCK):
        if weights is not None:
            extent = extent._replace(planes=_planes_of(weights[first : first + BLOCK]))
        _scan_block(Ragged(rows.offsets[first : first + BLOCK + 1], rows.values), first, block, extent, sets, answers)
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

    return joined(in_pieces(piece, sets.n, _SETS_A_PIECE))


def holders_in(rows: Ragged, n_items: int, sets: Ragged) -> Ragged:
    """For each itemset, the rows that hold it."""
    offsets = offsets_of(count_in(rows, n_items, sets))
    answers = _Answers(offsets[:-1].copy(), holders=np.empty(offsets[-1], np.int32))
    return Ragged(offsets, _scan(rows, None, n_items, sets, answers).holders)


def completed_counts(sets: Ragged, known: Ints, count_rest: Callable[[Ragged], Ints]) -> Ints:
    """Fill in the counts that `known` has as -1, counting equal itemsets once."""
    if len(unknown := np.flatnonzero(known < 0)):
        distinct, numbers = distinct_sets(take(sets, unknown))
        known[unknown] = count_rest(distinct)[numbers]
    return known
