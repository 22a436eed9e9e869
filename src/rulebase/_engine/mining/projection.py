"""The rows that hold one item, the root, as bit columns: the projected database of the root's branch."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Records, Words
from rulebase._core.intrinsics import bits_of, member, prefetch, wide
from rulebase._core.itemsets import ZERO, bit, sort_codes
from rulebase._core.jit import inline, step
from rulebase._engine.mining.database import Database

SHAPE = np.dtype(
    [
        ("count", "i8"),  # the root's: its rows with their weights
        ("n_rows", "i8"),
        ("n_words", "i8"),
        ("n_planes", "i8"),
        ("n_extensions", "i8"),
        ("n_columns", "i8"),
        ("least_for_column", "i8"),
        ("n_local", "i8"),
        ("n_cells", "i8"),
        ("row_cost", "f8"),  # of reading the rows of one transaction's worth, in words of a column
    ]
)
LOCAL = np.dtype([("item", "i4"), ("count", "i4")])
_END_OF_ROW = -1
# Few items have higher counts than this in one projection.
_N_BUCKETS = 512
# What it costs to find a row, and to read one of its items, in words of a column.
_ROW_COST, _CELL_COST = 12, 2


class Projection(NamedTuple):
    """The items that are frequent here have local numbers from 1 up.

    The first `n_extensions` may extend the root, and come by rising count. The others serve closures only. Those
    in under 1/64 of the rows get no column, so the columns never take much more memory than the rows do.
    Two more columns stand in for them: column 0 is all ones, and the one after the last is all zeros.

    Plane p marks the rows whose weight, less 1, has bit p. Heavy rows come first, so the planes end early.
    """

    shape: Records  # one SHAPE
    items: Records  # a LOCAL for each local number
    rows: Ragged  # in local numbers, but in the order of the items' codes
    bits: Words  # column after column, `n_words` each
    weights: Codes  # for each row, if there are planes
    planes: Words  # [plane, word]
    plane_ends: Ints  # in words
    tally: Codes  # for each item, and last for the end of a row: first its count here, then its local number
    seen: Codes
    order: Ints
    ends: Codes  # of the buckets that sort the items


def new_projection(database: Database) -> Projection:
    """Room for the projection on any root."""
    n_items, counts, cells = len(database.rank), database.holders.lengths, database.cells
    weighted, n_words = len(database.weights) > 0, (counts + 63) // 64
    mean_length = database.rows.lengths.max() if weighted else cells // np.maximum(counts, 1) + 1
    n_columns = 2 + np.minimum(n_items - database.rank + 64 * mean_length, n_items)
    n_planes = int(database.weights[0] - 1).bit_length() if weighted else 0
    return Projection(
        np.zeros(1, SHAPE),
        np.zeros(n_items + 1, LOCAL),
        Ragged(np.zeros(counts.max() + 1, np.int64), np.empty(cells.max() + 1, np.int32)),
        np.empty((n_columns * n_words).max(), np.uint64),
        np.empty(counts.max() * weighted, np.int32),
        np.empty((n_planes, n_words.max()), np.uint64),
        np.empty(n_planes, np.int64),
        np.zeros(n_items + 1, np.int32),
        np.zeros(n_items + 1, np.int32),
        np.empty(n_items, np.int64),
        np.empty(_N_BUCKETS, np.int32),
    )


@step
def _weigh_rows(weights: Codes, holders: Codes, projection: Projection) -> None:
    shape, n_planes = projection.shape[0], 0
    shape["count"] = len(holders)
    while len(weights) and (weights[holders[0]] - 1) >> n_planes:
        for word in range(shape["n_words"]):
            projection.planes[n_planes, word] = ZERO
        projection.plane_ends[n_planes] = 0
        n_planes += 1
    shape["n_planes"] = n_planes
    for row in range(len(holders) if n_planes else 0):
        weight = projection.weights[row] = weights[holders[row]]
        shape["count"] += weight - 1
        for plane in bits_of(np.uint64(weight - 1)):
            projection.planes[plane, row >> 6] |= bit(row)
            projection.plane_ends[plane] = (row >> 6) + 1


@inline
def weight_of(projection: Projection, row: int) -> int:
    return wide(projection.weights[row]) if projection.shape[0]["n_planes"] else 1


@step
def _gather_rows(rows: Ragged, holders: Codes, projection: Projection) -> int:
    """Copy the root's rows end to end, and tally their items. Returns the number of distinct ones."""
    tally, seen, cells, n_seen, end = projection.tally, projection.seen, projection.rows.values, 0, 0
    for i in range(len(holders)):
        prefetch(rows.offsets, holders[min(i + 8, len(holders) - 1)])
        prefetch(rows.values, rows.offsets[np.uint32(holders[min(i + 4, len(holders) - 1)])])
        weight = weight_of(projection, i)
        for signed in member(rows, holders[i]):
            item = np.uint32(signed)
            cells[np.uint64(end)] = seen[np.uint64(n_seen)] = item
            n_seen += tally[item] == 0
            tally[item] += weight
            end += 1
        cells[np.uint64(end)] = len(tally) - 1
        end += 1
    projection.shape[0]["n_cells"] = end
    return n_seen


@inline
def _bucket(database: Database, root: int, item: int, count: int, n_exact: int, projection: Projection) -> int:
    """The item's bucket in the counting sort.

    An extension's is its count, or `n_exact` if that is lower. The next bucket has the other items that get a column,
    and the last those that get none.
    """
    shape = projection.shape[0]
    extends = (count < shape["count"]) & (database.rank[item] > database.rank[root])
    return min(count, n_exact) if extends else n_exact + 1 + (count < shape["least_for_column"])


@step
def _number_items(database: Database, root: int, min_count: int, seen: Codes, projection: Projection) -> int:
    """Turn the tallies into local numbers, or 0, mostly by a counting sort. Returns how many there are."""
    shape, tally, order, ends, n_local = projection.shape[0], projection.tally, projection.order, projection.ends, 0
    for signed in seen:
        item = seen[np.uint64(n_local)] = np.uint32(signed)
        frequent = tally[item] >= min_count
        tally[item] *= frequent
        n_local += frequent
    n_exact = min(min_count + n_local, shape["count"], len(ends) - 4)
    for bucket in range(n_exact + 4):
        ends[bucket] = 0
    for item in seen[:n_local]:
        ends[_bucket(database, root, item, wide(tally[item]), n_exact, projection) + 1] += 1
    for bucket in range(1, n_exact + 3):
        ends[bucket] += ends[bucket - 1]
    for item in seen[:n_local]:
        bucket = _bucket(database, root, item, wide(tally[item]), n_exact, projection)
        order[ends[bucket]] = wide(tally[item]) << 32 | item
        ends[bucket] += 1
    sort_codes(order[ends[n_exact - 1] : ends[n_exact]])
    shape["n_extensions"], shape["n_columns"] = ends[n_exact], ends[n_exact + 1]
    for i in range(n_local):
        local = projection.items[i + 1]
        local["item"], local["count"] = order[i] & 0xFFFFFFFF, order[i] >> 32
        tally[local["item"]] = i + 1
    return n_local


@step
def _fill_columns(projection: Projection) -> None:
    """Flat loops without a branch for each cell: most cells hold items that are infrequent here."""
    shape, cells, bits, kept = projection.shape[0], projection.rows.values, projection.bits, 0
    n_words, n_columns, offsets = shape["n_words"], shape["n_columns"], projection.rows.offsets
    for i in range(shape["n_cells"]):
        local = projection.tally[np.uint32(cells[i])]
        cells[np.uint64(kept)] = local
        kept += local != 0
    for i in range((n_columns + 2) * n_words):
        bits[i] = ~ZERO if i < n_words else ZERO
    row = end = 0
    for i in range(kept):
        local = cells[np.uint64(end)] = cells[i]
        # What has no column goes to column 0, which is all ones anyway.
        column = local if np.uint32(local) <= n_columns else 0
        bits[np.uint64(column * n_words + (row >> 6))] |= bit(row)
        end += local != _END_OF_ROW
        offsets[np.uint64(row + 1)] = end
        row += local == _END_OF_ROW


@step
def project(database: Database, root: int, min_count: int, projection: Projection) -> None:
    holders, shape = member(database.holders, root), projection.shape[0]
    shape["n_rows"], shape["n_words"] = len(holders), (len(holders) + 63) >> 6
    _weigh_rows(database.weights, holders, projection)
    shape["least_for_column"] = (shape["count"] + 63) >> 6
    seen = projection.seen[: _gather_rows(database.rows, holders, projection)]
    # Once slack is given up, the root itself may be below `min_count`. Its closure must still be right.
    n_local = shape["n_local"] = _number_items(database, root, min(min_count, shape["count"]), seen, projection)
    projection.tally[-1] = _END_OF_ROW
    if shape["n_extensions"] == 0:
        shape["n_cells"] = len(member(database.rows, holders[0])) + 1  # The root's closure needs one row.
    _fill_columns(projection)
    n_kept = projection.rows.offsets[len(holders)]
    shape["row_cost"] = (_ROW_COST * len(holders) + _CELL_COST * n_kept) / shape["count"]
    for i in range(n_local):
        projection.tally[projection.items[i + 1]["item"]] = 0
