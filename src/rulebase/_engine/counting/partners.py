"""The partners of an itemset: the items that occur with it, and how often.

One pass over the itemset's rows counts them all, as in the occurrence deliver of LCM (Uno, Kiyomi and Arimura, 2004).
"""

import math
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, joined, offsets_of
from rulebase._core.intrinsics import member, prefetch
from rulebase._core.jit import inline, kernel
from rulebase._core.messages import LimitExceededError
from rulebase._core.sorting import Occurrences
from rulebase._core.threads import in_even_pieces
from rulebase._engine.counting.rows import Rows

_CELLS_A_CALL = 1 << 19
# Rows are fetched this many ahead, so that their cache misses overlap.
_AHEAD = 8


class Partners(NamedTuple):
    items: Ragged  # for each itemset, in no particular order
    counts: Ints  # beside each of those items


class Tally(NamedTuple):
    counts: Ints  # for each item; whoever reads a count sets it back to 0
    met: Codes  # the items whose count is not 0


def new_tally(n_items: int) -> Tally:
    return Tally(np.zeros(n_items, np.int64), np.empty(n_items + 1, np.int32))


@inline
def tally_partners(
    rows: Ragged, weights: Ints, holders: Ragged, position: int, first_item: int, tally: Tally, n_met: int
) -> int:
    """Count the items from `first_item` up in the rows `holders[position]`. Returns the new number of items met.

    `weights` is empty if all are 1.
    """
    numbers, last = holders.values, len(holders.values) - 1
    for at in range(holders.offsets[position], holders.offsets[position + 1]):
        prefetch(rows.offsets, numbers[np.uint64(min(at + 2 * _AHEAD, last))])
        prefetch(rows.values, rows.offsets[np.uint32(numbers[np.uint64(min(at + _AHEAD, last))] + 1)] - 1)
        row = np.uint32(numbers[np.uint64(at)])
        items, weight = member(rows, row), weights[row] if len(weights) else 1
        for i in range(len(items) - 1, -1, -1):
            item = np.uint32(items[np.uint64(i)])
            if item < first_item:
                break
            tally.met[np.uint64(n_met)] = item
            n_met += tally.counts[item] == 0
            tally.counts[item] += weight
    return n_met


@kernel
def _list_partners(
    rows: Ragged, weights: Ints, holders: Ragged, rank: Codes, above: Codes, least: int, tally: Tally, out: Partners
) -> None:
    end = 0
    for position in range(len(above)):
        for signed in tally.met[: tally_partners(rows, weights, holders, position, 0, tally, 0)]:
            item = np.uint32(signed)
            if rank[item] > above[position] and tally.counts[item] >= least:
                out.items.values[end], out.counts[end] = item, tally.counts[item]
                end += 1
            tally.counts[item] = 0
        out.items.offsets[position + 1] = end


def partners(rows: Rows, held: Occurrences, rank: Codes, above: Codes, least: int, limit: float = math.inf) -> Partners:
    """For each list of rows, the items ranked higher than its `above` that at least `least` of its transactions hold.

    Raises LimitExceededError if there are more than `limit` in all.
    """
    n_found: list[int] = []

    def piece(start: int, stop: int) -> Partners:
        these, room = held.holders.between(start, stop), np.minimum(held.cells[start:stop], rows.n_items).sum()
        out = Partners(Ragged(np.zeros(these.n + 1, np.int64), np.empty(room, np.int32)), np.empty(room, np.int64))
        _list_partners(rows.sets, rows.kernel_weights, these, rank, above[start:stop], least, new_tally(len(rank)), out)
        n_found.append(n := out.items.offsets[-1])
        if sum(n_found) > limit:
            raise LimitExceededError
        return Partners(Ragged(out.items.offsets, out.items.values[:n].copy()), out.counts[:n].copy())

    return joined(in_even_pieces(piece, offsets_of(held.cells), _CELLS_A_CALL))
