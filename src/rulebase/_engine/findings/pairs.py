"""The counts of all pairs of items that meet, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, offsets_of, spans
from rulebase._core.intrinsics import member, prefetch
from rulebase._core.itemsets import count_items
from rulebase._core.jit import kernel
from rulebase._core.threads import in_even_pieces
from rulebase._engine.counting.rows import Counter, Rows
from rulebase._engine.findings.levels import Level, as_itemsets

# The pairs of the commonest items come first, and few of them, since what they show may spare counting the others.
_FIRST_PAIRS, _GROWTH, _MOST_PAIRS = 1 << 15, 8, 1 << 22
# A table of this many counts takes less memory than sorting the most pairs does.
_MOST_CELLS = 1 << 24
_STEPS_A_CALL = 1 << 22
# Rows are fetched this many ahead, so that their cache misses overlap.
_AHEAD = 8
# Asking for one pair's count costs about as much as this many steps, and one more for each 64 rows.
_STEPS_TO_ASK = 30


class _Tally(NamedTuple):
    """A pair's key is its first rank times the number of ranks, plus its second."""

    keys: Ints
    counts: Ints


class _Slab(NamedTuple):
    """The pairs whose rarer item has a rank from `start` up to `stop`, and which reach a count."""

    items: Codes  # by rank
    start: int
    stop: int
    least: int
    total: int


@kernel
def _list_holders(rows: Ragged, list_of: Codes, ends: Ints, holders: Codes) -> None:
    for row in range(len(rows.offsets) - 1):
        for item in member(rows, row):
            number = list_of[np.uint32(item)]
            if number >= 0:
                holders[ends[number]] = row
                ends[number] += 1


def _holders(rows: Rows, items: Codes) -> Ragged:
    """For each item, the rows that hold it."""
    list_of, offsets = np.full(rows.n_items, -1, np.int32), offsets_of(count_items(rows.sets, rows.n_items)[items])
    list_of[items] = np.arange(len(items))
    holders = Ragged(offsets, np.empty(offsets[-1], np.int32))
    _list_holders(rows.sets, list_of, offsets[:-1].copy(), holders.values)
    return holders


@kernel
def _tally(
    rows: Ragged,
    weights: Ints,
    holders: Ragged,
    rank_of: Codes,
    first: int,
    n_ranks: int,
    least: int,
    scratch: _Tally,
    out: _Tally,
) -> int:
    """Pair each rank from `first` on with the higher ranks in the rows that hold it. Returns the number written."""
    met, counts, n, last = scratch.keys, scratch.counts, 0, len(holders.values) - 1
    for position in range(len(holders.offsets) - 1):
        rank, n_met = first + position, 0
        for at in range(holders.offsets[position], holders.offsets[position + 1]):
            prefetch(rows.offsets, holders.values[min(at + 2 * _AHEAD, last)])
            prefetch(rows.values, rows.offsets[holders.values[min(at + _AHEAD, last)]])
            row = holders.values[at]
            weight = weights[row] if len(weights) else 1
            for item in member(rows, row):
                met[np.uint64(n_met)] = item
                n_met += counts[np.uint32(item)] == 0
                counts[np.uint32(item)] += weight
        for other in met[:n_met]:
            if rank_of[other] > rank and counts[other] >= least:
                out.keys[n], out.counts[n] = rank * n_ranks + rank_of[other], counts[other]
                n += 1
            counts[other] = 0
    return n


def _tally_part(slab: _Slab, rows: Rows) -> _Tally:
    n_ranks, rank_of = len(slab.items), np.full(rows.n_items, -1, np.int32)
    rank_of[slab.items] = np.arange(n_ranks)
    holders = _holders(rows, slab.items[slab.start : slab.stop])
    weights = np.zeros(0, np.int64) if rows.weights is None else rows.weights
    # A pair may fall short here by as much as all other parts could add.
    least, longest = slab.least - (slab.total - rows.total), int(rows.sets.lengths.max(initial=1))

    def piece(start: int, stop: int) -> _Tally:
        these, scratch = holders.between(start, stop), _Tally(*np.zeros((2, rows.n_items + 1), np.int64))
        out = _Tally(*np.empty((2, np.minimum(these.lengths * longest, n_ranks).sum()), np.int64))
        n = _tally(rows.sets, weights, these, rank_of, slab.start + start, n_ranks, least, scratch, out)
        return _Tally(out.keys[:n].copy(), out.counts[:n].copy())

    pieces = in_even_pieces(piece, holders.offsets, 1 + _STEPS_A_CALL // max(longest, 1))
    return _Tally(*map(np.concatenate, zip(*pieces, strict=True)))


def _summed(tallies: list[_Tally]) -> _Tally:
    """Each key once, in order."""
    keys, counts = map(np.concatenate, zip(*tallies, strict=True))
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys := keys[order], prepend=-1))
    return _Tally(keys[starts], np.add.reduceat(counts[order], starts))


def _in_a_table(tallies: Iterable[_Tally], slab: _Slab) -> _Tally:
    """Like `_summed`, with a cell for each key. Many parts meet the same pairs, which a table need not sort."""
    first_key = slab.start * len(slab.items)
    table = np.zeros(slab.stop * len(slab.items) - first_key, np.int64)
    for keys, counts in tallies:
        table[keys - first_key] += counts
    cells = np.flatnonzero(table >= slab.least)
    return _Tally(cells + first_key, table[cells])


def _by_reading_rows(counter: Counter, slab: _Slab) -> _Tally:
    if not isinstance(counter, Rows) and (slab.stop - slab.start) * len(slab.items) <= _MOST_CELLS:
        return _in_a_table(counter.map(partial(_tally_part, slab)), slab)
    tallies = [_Tally(*np.zeros((2, 0), np.int64))]
    for tally in counter.map(partial(_tally_part, slab)):
        tallies.append(tally)
        if sum(len(each.keys) for each in tallies[1:]) > _MOST_PAIRS:
            tallies = [_summed(tallies)]
    return _summed(tallies)


def _by_asking_for_each(counter: Counter, slab: _Slab) -> _Tally:
    ranks, n_ranks = np.arange(slab.start, slab.stop), len(slab.items)
    first, second = ranks.repeat(n_ranks - 1 - ranks), spans(ranks + 1, n_ranks - 1 - ranks)
    return _Tally(first * n_ranks + second, counter.count(as_itemsets(slab.items[np.column_stack([first, second])])))


def pairs(counter: Counter, items: Codes, least_count: Callable[[], int]) -> Iterator[Level]:
    """The pairs of `items`, which come rarest first, as ranks in that list. The pieces come last first.

    Pairs below `least_count()` are left out. It may rise from one piece to the next.
    """
    counts, sizes = counter.item_counts[items], np.arange(len(counter.size_counts), dtype=np.float64)
    # The size of the transaction that an item typically finds itself in.
    company = float(counter.size_counts @ sizes**2) / max(float(counter.size_counts @ sizes), 1)
    partners, steps = np.arange(len(items))[::-1], counts * company
    pairs_from = np.append(np.minimum(partners, steps)[::-1].cumsum()[::-1], 0)
    stop, budget = len(items) - 1, _FIRST_PAIRS
    while stop > (rarest := int(counts.searchsorted(least := least_count()))):
        start = max(min(int(np.count_nonzero(pairs_from > pairs_from[stop] + budget)), stop - 1), rarest)
        is_dense = partners[start:stop].sum() * (_STEPS_TO_ASK + counter.total / 64) < steps[start:stop].sum()
        route = _by_asking_for_each if is_dense else _by_reading_rows
        keys, found = route(counter, _Slab(items, start, stop, least, counter.total))
        sets = np.column_stack(np.divmod(keys[found >= least], len(items))).astype(np.int32)
        yield Level(sets, sets[:, ::-1].copy(), found[found >= least])
        stop, budget = start, min(budget * _GROWTH, _MOST_PAIRS)
