"""The rows as the search reads them: condensed, in a helpful order, and listed by item."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, offsets_of
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import count_items, recode, take
from rulebase._core.jit import kernel
from rulebase._core.table import distinct_sets
from rulebase._engine.counting.rows import Rows

# Fewer rows are searched in less time than it takes to look for equal ones.
_FEW_ROWS = 4096
# One row in so many is sampled. If the repeats among those make this share of the work, joining equal rows pays.
_SAMPLE_GAP, _LEAST_REPEATED = 16, 1 / 8


class Database(NamedTuple):
    rows: Ragged  # less the infrequent items, if those are worth a copy
    weights: Codes  # falling; empty if all are 1
    holders: Ragged  # for each item, its rows
    rank: Codes  # for each item, its place by rising count
    reach: Ints  # for each item, the room that its rows take


@kernel
def _list_holders(rows: Ragged, ends: Ints, holders: Codes, reach: Ints) -> None:
    for row in range(len(rows.offsets) - 1):
        items = member(rows, row)
        for signed in items:
            item = np.uint32(signed)
            holders[np.uint64(ends[item])] = row
            ends[item] += 1
            reach[item] += len(items) + 1


def _often_repeated(sets: Ragged) -> bool:
    if sets.n < _FEW_ROWS:
        return False
    chosen = np.random.default_rng(0).geometric(1 / _SAMPLE_GAP, sets.n // _SAMPLE_GAP).cumsum()
    sample = take(sets, chosen[chosen < sets.n])
    # A row is read once for each of its items.
    work, distinct_work = ((each.lengths**2).sum() for each in (sample, distinct_sets(sample)[0]))
    return bool(distinct_work < (1 - _LEAST_REPEATED) * work)


def _condensed(rows: Rows, min_count: int) -> Rows:
    """The rows, heaviest and shortest first. Infrequent items go and equal rows join, as far as that pays."""
    frequent = rows.item_counts >= min_count
    if rows.item_counts[~frequent].sum() * 16 > rows.item_counts.sum():
        rows = Rows(recode(rows.sets, np.where(frequent, np.arange(rows.n_items), -1)), rows.n_items, rows.weights)
    if _often_repeated(rows.sets):
        rows = rows.distinct()
    # A closure starts from the first of its rows, which had better be short. And large itemsets lie in long rows,
    # which take few words if they are together.
    order = np.argsort(np.minimum(rows.sets.lengths, 255).astype(np.uint8), kind="stable")
    return rows.take(order if rows.weights is None else order[np.argsort(-rows.weights[order], kind="stable")])


def database_of(rows: Rows, min_count: int) -> Database:
    searched = _condensed(rows, min_count)
    n_holders = count_items(searched.sets, rows.n_items)
    offsets, reach = offsets_of(n_holders), np.zeros(rows.n_items, np.int64)
    holders = Ragged(offsets, np.empty(offsets[-1], np.int32))
    _list_holders(searched.sets, offsets.copy(), holders.values, reach)
    rank = np.empty(rows.n_items, np.int32)
    rank[np.argsort(rows.item_counts)] = np.arange(rows.n_items)
    weights = np.array([] if searched.weights is None else searched.weights, np.int32)
    return Database(searched.sets, weights, holders, rank, reach)
