"""The rows as the search reads them: condensed, in a helpful order, and listed by item."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, concatenate
from rulebase._core.itemsets import recode, take
from rulebase._core.sorting import occurrences
from rulebase._core.table import distinct_sets
from rulebase._engine.counting.rows import Rows

# Fewer rows are searched in less time than it takes to look for equal ones.
_FEW_ROWS = 4096
# One row in so many is sampled. If the repeats among those make this share of the work, joining equal rows pays.
_SAMPLE_GAP, _LEAST_REPEATED = 16, 1 / 8
# So many items make at most 2^16 generators, which keeps their branch small enough to leave to one thread.
_MOST_SHARING = 16
# In the shared branch an item's extents are as wide as all rows. It must spare reading those this many times.
_LEAST_SUPPORT_TO_SHARE, _LEAST_READINGS_TO_SHARE = 1 / 4, 2


class Database(NamedTuple):
    """Each frequent item is the root of one branch of the search, which starts by reading that item's rows.

    In dense data the commonest items have the most rows to read and the smallest branches, so they share one branch.
    Its root is the empty set, which takes the code after the last item's. No row lists that code, every row counts as
    its holder, and it ranks just below the items that share it.
    """

    rows: Ragged  # less the infrequent items, if those are worth a copy
    weights: Codes  # falling; empty if all are 1
    holders: Ragged  # for each item, its rows
    rank: Codes  # for each item, its place by rising count
    cells: Ints  # for each item, the size of its rows, with one more cell to end each
    roots: Ints  # by rising rank, but the empty set first: a large branch there is the earliest sign of a large lattice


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


def _n_sharing(counts: Ints, total: int) -> int:
    """How many of the last roots, which have these rising counts, share one branch."""
    common = counts[-_MOST_SHARING:][counts[-_MOST_SHARING:] >= _LEAST_SUPPORT_TO_SHARE * total]
    return len(common) if common.sum() > _LEAST_READINGS_TO_SHARE * total else 0


def database_of(rows: Rows, min_count: int) -> Database:
    searched, empty_set = _condensed(rows, min_count), rows.n_items
    order = np.argsort(rows.item_counts)
    # An item in every row belongs to every closure and to no generator.
    first, stop = rows.item_counts[order].searchsorted([min_count, rows.total])
    n_sharing = _n_sharing(rows.item_counts[order[first:stop]], rows.total)
    order, rank = np.insert(order, stop - n_sharing, empty_set), np.empty(empty_set + 1, np.int32)
    rank[order] = np.arange(empty_set + 1)

    holders, cells = occurrences(searched.sets, empty_set + 1, np.arange(empty_set + 1))
    if n_sharing:
        every_row = Ragged(np.array([0, searched.n]), np.arange(searched.n, dtype=np.int32))
        holders, cells[empty_set] = concatenate([holders.between(0, empty_set), every_row]), len(searched.sets.values)
    weights = searched.kernel_weights.astype(np.int32)
    roots = np.roll(order[first : stop - n_sharing + 1], 1) if n_sharing else order[first:stop]
    return Database(searched.sets, weights, holders, rank, cells + holders.lengths, roots)
