"""The rows that hold one item, the root, as bit columns: the ground of one branch of the search."""

from typing import NamedTuple

import numpy as np

from rulebase._engine.intrinsics import member
from rulebase._engine.itemsets import ZERO, bit, recode, sort_codes
from rulebase._engine.jit import kernel, step
from rulebase.arrays import Codes, Ints, Ragged, Records, Words, offsets_of

# An item without a column of its own points at this one, which is all ones and so rules nothing out.
NO_COLUMN = 0
SHAPE = np.dtype([("n_rows", "i8"), ("n_words", "i8"), ("n_extensions", "i8"), ("n_seen", "i8")])


class Database(NamedTuple):
    rows: Ragged  # frequent items only
    holders: Ragged  # for each item, its rows
    rank: Codes  # for each item, its place by rising count


class Projection(NamedTuple):
    """Columns 1 to `n_extensions` are the items that may extend the root, by rising count here.

    Later columns serve closures only. Items in under 1/64 of the rows get none, so the columns never take
    much more memory than the rows they come from.
    """

    shape: Records  # one SHAPE
    tally: Codes  # for each item, its count here
    seen: Codes  # the items with a count
    column_of: Codes
    extensions: Ints  # for column c, at c - 1: the count in the upper half and the item in the lower
    bits: Words  # column after column, `n_words` each
    rows: Ragged  # for each row here, its extensions' columns


@kernel
def _list_holders(rows: Ragged, ends: Ints, holders: Codes, reach: Ints) -> None:
    for row in range(len(rows.offsets) - 1):
        items = member(rows, row)
        for item in items:
            holders[ends[item]] = row
            ends[item] += 1
            reach[item] += len(items)


def database_of(rows: Ragged, item_counts: Ints, min_count: int) -> tuple[Database, Ints]:
    """The database, and for each item the total length of its rows."""
    frequent = item_counts >= min_count
    if not frequent.all():
        rows = recode(rows, np.where(frequent, np.arange(len(frequent)), -1))
    offsets, reach = offsets_of(item_counts * frequent), np.zeros(len(frequent), np.int64)
    holders = Ragged(offsets, np.empty(len(rows.values), np.int32))
    _list_holders(rows, offsets.copy(), holders.values, reach)
    rank = np.argsort(np.argsort(item_counts, kind="stable")).astype(np.int32)
    return Database(rows, holders, rank), reach


def new_projection(database: Database, reach: Ints) -> Projection:
    """Room for the projection on any root."""
    n_items, counts = len(database.rank), database.holders.lengths
    n_columns = 1 + np.minimum(n_items - database.rank + 64 * reach // np.maximum(counts, 1), n_items)
    return Projection(
        np.zeros(1, SHAPE),
        np.zeros(n_items, np.int32),
        np.zeros(n_items + 1, np.int32),
        np.zeros(n_items, np.int32),
        np.empty(n_items, np.int64),
        np.empty((n_columns * ((counts + 63) // 64)).max(), np.uint64),
        Ragged(np.zeros(counts.max() + 1, np.int64), np.empty(reach.max() + 1, np.int32)),
    )


@step
def _count_items(rows: Ragged, holders: Codes, projection: Projection) -> None:
    tally, seen, n_seen = projection.tally, projection.seen, 0
    for item in seen[: projection.shape[0]["n_seen"]]:
        tally[item], projection.column_of[item] = 0, NO_COLUMN
    for row in holders:
        for signed in member(rows, row):
            item = np.uint32(signed)  # Spares Numba's test for a negative index.
            seen[np.uint32(n_seen)] = item
            n_seen += tally[item] == 0
            tally[item] += 1
    projection.shape[0]["n_seen"] = n_seen


@step
def _choose_columns(rank: Codes, root: int, min_count: int, projection: Projection) -> int:
    shape, n_extensions = projection.shape[0], 0
    seen = projection.seen[: shape["n_seen"]]
    for item in seen:
        if min_count <= projection.tally[item] < shape["n_rows"] and rank[item] > rank[root]:
            projection.extensions[n_extensions] = np.int64(projection.tally[item]) << 32 | item
            n_extensions += 1
    sort_codes(projection.extensions[:n_extensions])
    for i in range(n_extensions):
        projection.column_of[projection.extensions[i] & 0xFFFFFFFF] = i + 1
    shape["n_extensions"], n_columns = n_extensions, n_extensions + 1
    least = max(min_count, (shape["n_rows"] + 63) >> 6)
    for item in seen:
        if least <= projection.tally[item] < shape["n_rows"] and rank[item] < rank[root]:
            projection.column_of[item] = n_columns
            n_columns += 1
    return n_columns


@step
def _fill_columns(rows: Ragged, holders: Codes, n_columns: int, projection: Projection) -> None:
    n_words, n_extensions = projection.shape[0]["n_words"], projection.shape[0]["n_extensions"]
    bits, end = projection.bits, 0
    for i in range(n_columns * n_words):
        bits[i] = ~ZERO if i < n_words else ZERO
    for local in range(len(holders)):
        for item in member(rows, holders[local]):
            column = np.uint32(projection.column_of[np.uint32(item)])
            bits[np.uint64(column * n_words + (local >> 6))] |= bit(local)
            projection.rows.values[np.uint64(end)] = column
            end += (column != NO_COLUMN) & (column <= n_extensions)
        projection.rows.offsets[local + 1] = end


@step
def project(database: Database, root: int, min_count: int, projection: Projection) -> None:
    holders, shape = member(database.holders, root), projection.shape[0]
    shape["n_rows"], shape["n_words"] = len(holders), (len(holders) + 63) >> 6
    _count_items(database.rows, holders, projection)
    n_columns = _choose_columns(database.rank, root, min_count, projection)
    if shape["n_extensions"] > 0:
        _fill_columns(database.rows, holders, n_columns, projection)
