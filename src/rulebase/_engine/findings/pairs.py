"""The counts of all pairs of items that meet, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, joined, spans
from rulebase._core.sorting import occurrences
from rulebase._engine.counting.partners import partners
from rulebase._engine.counting.rows import Counter, Rows
from rulebase._engine.findings.levels import Level, as_itemsets

# The pairs of the commonest items come first, and few of them, since what they show may spare counting the others.
_FIRST_PAIRS, _GROWTH, _MOST_PAIRS = 1 << 15, 8, 1 << 22
# A table of this many counts takes less memory than sorting the most pairs does.
_MOST_CELLS = 1 << 24
# Counting one pair by itself costs about as much as this many steps, and one more for each 64 rows.
_STEPS_A_PAIR = 30


class _PairCounts(NamedTuple):
    """A pair's key is its first rank times the number of ranks, plus its second."""

    keys: Ints
    counts: Ints


class _PairRange(NamedTuple):
    """The pairs whose rarer item has a rank from `start` up to `stop`, and which reach a count."""

    items: Codes  # by rank
    start: int
    stop: int
    least: int
    total: int


def _count_in_part(wanted: _PairRange, rows: Rows) -> _PairCounts:
    ranks, rank_of = np.arange(len(wanted.items), dtype=np.int32), np.full(rows.n_items, -1, np.int32)
    rank_of[wanted.items], own = ranks, slice(wanted.start, wanted.stop)
    # A pair may fall short here by as much as all other parts could add.
    least = wanted.least - (wanted.total - rows.total)
    found = partners(rows, occurrences(rows.sets, rows.n_items, wanted.items[own]), rank_of, ranks[own], least)
    first_keys = np.arange(wanted.start, wanted.stop) * len(ranks)
    return _PairCounts(first_keys.repeat(found.items.lengths) + rank_of[found.items.values], found.counts)


def _summed(pieces: list[_PairCounts]) -> _PairCounts:
    """Each key once, in order."""
    keys, counts = joined(pieces)
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys := keys[order], prepend=-1))
    return _PairCounts(keys[starts], np.add.reduceat(counts[order], starts))


def _in_a_table(pieces: Iterable[_PairCounts], wanted: _PairRange) -> _PairCounts:
    """Like `_summed`, with a cell for each key. Many parts meet the same pairs, which a table need not sort."""
    first_key = wanted.start * len(wanted.items)
    table = np.zeros(wanted.stop * len(wanted.items) - first_key, np.int64)
    for keys, counts in pieces:
        table[keys - first_key] += counts
    cells = np.flatnonzero(table >= wanted.least)
    return _PairCounts(cells + first_key, table[cells])


def _by_reading_rows(counter: Counter, wanted: _PairRange) -> _PairCounts:
    if not isinstance(counter, Rows) and (wanted.stop - wanted.start) * len(wanted.items) <= _MOST_CELLS:
        return _in_a_table(counter.map(partial(_count_in_part, wanted)), wanted)
    pieces = [_PairCounts(*np.zeros((2, 0), np.int64))]
    for piece in counter.map(partial(_count_in_part, wanted)):
        pieces.append(piece)
        if sum(len(each.keys) for each in pieces[1:]) > _MOST_PAIRS:
            pieces = [_summed(pieces)]
    return _summed(pieces)


def _by_counting_each(counter: Counter, wanted: _PairRange) -> _PairCounts:
    ranks, n_ranks = np.arange(wanted.start, wanted.stop), len(wanted.items)
    first, second = ranks.repeat(n_ranks - 1 - ranks), spans(ranks + 1, n_ranks - 1 - ranks)
    return _PairCounts(
        first * n_ranks + second, counter.count(as_itemsets(wanted.items[np.column_stack([first, second])]))
    )


def pairs(counter: Counter, items: Codes, least_count: Callable[[], int]) -> Iterator[Level]:
    """The pairs of `items`, which come rarest first, as ranks in that list. The pieces come last first.

    Pairs below `least_count()` are left out. It may rise from one piece to the next.
    """
    counts, sizes = counter.item_counts[items], np.arange(len(counter.size_counts), dtype=np.float64)
    # The mean size of a transaction, over all occurrences of items.
    typical_size = float(counter.size_counts @ sizes**2) / max(float(counter.size_counts @ sizes), 1)
    n_commoner, steps = np.arange(len(items))[::-1], counts * typical_size
    pairs_from = np.append(np.minimum(n_commoner, steps)[::-1].cumsum()[::-1], 0)
    stop, budget = len(items) - 1, _FIRST_PAIRS
    while stop > (rarest := int(counts.searchsorted(least := least_count()))):
        start = max(min(int(np.count_nonzero(pairs_from > pairs_from[stop] + budget)), stop - 1), rarest)
        is_dense = n_commoner[start:stop].sum() * (_STEPS_A_PAIR + counter.total / 64) < steps[start:stop].sum()
        route = _by_counting_each if is_dense else _by_reading_rows
        keys, found = route(counter, _PairRange(items, start, stop, least, counter.total))
        sets = np.column_stack(np.divmod(keys[found >= least], len(items))).astype(np.int32)
        yield Level(sets, sets[:, ::-1].copy(), found[found >= least])
        stop, budget = start, min(budget * _GROWTH, _MOST_PAIRS)
