"""The rows that hold one item, the root, as bit columns: the ground of one branch of the search."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Records, Words, offsets_of
from rulebase._core.intrinsics import member, prefetch, wide
from rulebase._core.itemsets import ZERO, bit, recode, sort_codes
from rulebase._core.jit import kernel, step

SHAPE = np.dtype([(name, "i8") for name in ("n_rows", "n_words", "n_extensions", "n_columns", "n_local", "n_cells")])
LOCAL = np.dtype([("item", "i4"), ("count", "i4")])
_END_OF_ROW = -1


class Database(NamedTuple):
    rows: Ragged  # less the infrequent items, if those are worth a copy
    holders: Ragged  # for each item, its rows
    rank: Codes  # for each item, its place by rising count


class Projection(NamedTuple):
    """The items that are frequent here have local numbers from 1 up.

    The first `n_extensions` may extend the root, and come by rising count. The others serve closures only. Those
    in under 1/64 of the rows get no column, so the columns never take much more memory than the rows do.
    Two more columns stand in for them: column 0 is all ones, and the one after the last is all zeros.
    """

    shape: Records  # one SHAPE
    items: Records  # a LOCAL for each local number
    rows: Ragged  # in local numbers, but in the order of the items' codes
    bits: Words  # column after column, `n_words` each
    tally: Codes  # for each item, and last for the end of a row: first its count here, then its local number
    seen: Codes
    order: Ints


@kernel
def _list_holders(rows: Ragged, ends: Ints, holders: Codes, reach: Ints) -> None:
    for row in range(len(rows.offsets) - 1):
        items = member(rows, row)
        for signed in items:
            item = np.uint32(signed)
            holders[np.uint64(ends[item])] = row
            ends[item] += 1
            reach[item] += len(items) + 1


def database_of(rows: Ragged, item_counts: Ints, min_count: int) -> tuple[Database, Ints]:
    """The database, and for each item the room that its rows take."""
    frequent = item_counts >= min_count
    if item_counts[~frequent].sum() * 16 > len(rows.values):
        rows = recode(rows, np.where(frequent, np.arange(len(frequent)), -1))
        item_counts = item_counts * frequent
    offsets, reach = offsets_of(item_counts), np.zeros(len(frequent), np.int64)
    holders = Ragged(offsets, np.empty(len(rows.values), np.int32))
    _list_holders(rows, offsets.copy(), holders.values, reach)
    rank = np.empty(len(frequent), np.int32)
    rank[np.argsort(item_counts)] = np.arange(len(frequent))
    return Database(rows, holders, rank), reach


def new_projection(database: Database, reach: Ints) -> Projection:
    """Room for the projection on any root."""
    n_items, counts = len(database.rank), database.holders.lengths
    n_columns = 2 + np.minimum(n_items - database.rank + 64 * reach // np.maximum(counts, 1), n_items)
    return Projection(
        np.zeros(1, SHAPE),
        np.zeros(n_items + 1, LOCAL),
        Ragged(np.zeros(counts.max() + 1, np.int64), np.empty(reach.max() + 1, np.int32)),
        np.empty((n_columns * ((counts + 63) // 64)).max(), np.uint64),
        np.zeros(n_items + 1, np.int32),
        np.zeros(n_items + 1, np.int32),
        np.empty(n_items, np.int64),
    )


@step
def _gather_rows(rows: Ragged, holders: Codes, projection: Projection) -> int:
    """Copy the root's rows end to end, and tally their items. Returns the number of distinct ones."""
    tally, seen, cells, n_seen, end = projection.tally, projection.seen, projection.rows.values, 0, 0
    for i in range(len(holders)):
        prefetch(rows.offsets, holders[min(i + 8, len(holders) - 1)])
        prefetch(rows.values, rows.offsets[np.uint32(holders[min(i + 4, len(holders) - 1)])])
        for signed in member(rows, holders[i]):
            item = np.uint32(signed)
            cells[np.uint64(end)] = seen[np.uint64(n_seen)] = item
            n_seen += tally[item] == 0
            tally[item] += 1
            end += 1
        cells[np.uint64(end)] = len(tally) - 1
        end += 1
    projection.shape[0]["n_cells"] = end
    return n_seen


@step
def _number_items(rank: Codes, root: int, min_count: int, seen: Codes, projection: Projection) -> int:
    """Turn the tallies into local numbers, or 0. Returns how many there are."""
    shape, tally, order, n_local = projection.shape[0], projection.tally, projection.order, 0
    shape["n_extensions"] = shape["n_columns"] = 0
    for item in seen:
        count, tally[item] = wide(tally[item]), 0
        if count >= min_count:
            extends = count < shape["n_rows"] and rank[item] > rank[root]
            has_column = extends or count >= shape["n_words"]
            shape["n_extensions"] += extends
            shape["n_columns"] += has_column
            order[n_local] = wide(not has_column) << 62 | wide(not extends) << 61 | count << 30 | item
            n_local += 1
    sort_codes(order[:n_local])
    for i in range(n_local):
        local = projection.items[i + 1]
        local["item"], local["count"] = order[i] & (2**30 - 1), order[i] >> 30 & (2**31 - 1)
        tally[local["item"]] = i + 1
    return n_local


@step
def _fill_columns(projection: Projection) -> None:
    """Flat loops without a branch for each cell: most cells hold items that are infrequent here."""
    shape, cells, bits, kept = projection.shape[0], projection.rows.values, projection.bits, 0
    n_words, n_columns = shape["n_words"], shape["n_columns"]
    for i in range(shape["n_cells"]):
        local = projection.tally[np.uint32(cells[i])]
        cells[np.uint64(kept)] = local
        kept += local != 0
    for i in range((n_columns + 2) * n_words):
        bits[i] = ~ZERO if i < n_words else ZERO
    row = end = 0
    for i in range(kept):
        local = cells[np.uint64(end)] = cells[i]
        if local == _END_OF_ROW:
            row += 1
            projection.rows.offsets[row] = end
        else:
            end += 1
            if local <= n_columns:
                bits[np.uint64(local * n_words + (row >> 6))] |= bit(row)


@step
def project(database: Database, root: int, min_count: int, projection: Projection) -> None:
    holders, shape = member(database.holders, root), projection.shape[0]
    shape["n_rows"], shape["n_words"] = len(holders), (len(holders) + 63) >> 6
    seen = projection.seen[: _gather_rows(database.rows, holders, projection)]
    n_local = shape["n_local"] = _number_items(database.rank, root, min_count, seen, projection)
    projection.tally[-1] = _END_OF_ROW
    if shape["n_extensions"] == 0:
        shape["n_cells"] = len(member(database.rows, holders[0])) + 1  # The root's closure needs one row.
    _fill_columns(projection)
    for i in range(n_local):
        projection.tally[projection.items[i + 1]["item"]] = 0
