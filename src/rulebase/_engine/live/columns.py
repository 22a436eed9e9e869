"""What an update must ask the rows: whether a set inside its row is now frequent, or no longer closed.

Each question goes to the rows of its rarest item. Those are read 64 at a time, newest first and only as far
as needed, into one bit column for each item of the updating row.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Records, Words
from rulebase._core.intrinsics import bits_of, lowest_bit, member, popcount, wide
from rulebase._core.itemsets import ZERO, bit, copy, intersect
from rulebase._core.jit import inline, step
from rulebase._core.table import ABSENT
from rulebase._engine.live.store import Store, StoredRows
from rulebase._engine.live.walk import Walk, write_query

NO_ROOM = -1
# Reading all rows once is cheaper than reading those of each common item, unless many rows lack the item.
_OTHERS_PER_HOLDER, _MOST_OTHERS = 7, 1024
READER = np.dtype([(name, "i8") for name in ("root", "next_row", "oldest", "n_read", "n_positions")])


class Columns(NamedTuple):
    reader: Records  # one READER; its root is a position in the updating row, or that row's length for all rows
    bits: Words  # [word of 64 rows, place]; a place is a position plus 1, and place 0 says "a row is here"
    rows: Codes
    outside: Words  # for each row read, a signature of its items outside the updating row
    first_query: Codes  # for each root
    closure: Codes


@step
def sort_queries(store: Store, rows: StoredRows, walk: Walk, columns: Columns, row: Codes) -> None:
    """Chain the queries by their rarest item, or under all rows if that item is common."""
    for root in range(len(row) + 1):
        columns.first_query[root] = ABSENT
    for query in range(walk.sizes[0]["n_queries"]):
        root = len(row)
        for item in walk.items[: write_query(store, walk, row, query)]:
            if root == len(row) or rows.item_counts[item] < rows.item_counts[row[root]]:
                root = walk.place[item] - 1
        n_holders = rows.item_counts[row[root]] if root < len(row) else 0
        if store.totals[0]["n_present"] - n_holders <= min(_OTHERS_PER_HOLDER * n_holders, _MOST_OTHERS):
            root = len(row)
        walk.queries[query]["next"], columns.first_query[root] = columns.first_query[root], query


@inline
def open_root(totals: Records, rows: StoredRows, columns: Columns, row: Codes, root: int) -> None:
    reader = columns.reader[0]
    reader["root"], reader["n_read"], reader["n_positions"] = root, 0, len(row) + 1
    reader["next_row"] = (totals[0]["n_stored"] if root == len(row) else rows.latest[row[root]]) - 1
    reader["oldest"] = totals[0]["oldest"]


@step
def _read_word(rows: StoredRows, place: Codes, columns: Columns) -> bool:
    """Read up to 64 more rows. False if there is no room."""
    reader = columns.reader[0]
    n_read, n_positions, row = reader["n_read"], reader["n_positions"], reader["next_row"]
    start, stop = (n_read >> 6) * n_positions, n_read + 64
    if start + n_positions > len(columns.bits) or stop > len(columns.rows):
        return False
    bits = columns.bits[start : start + n_positions]
    for i in range(n_positions):
        bits[i] = ZERO
    root, oldest = reader["root"] + 1, reader["oldest"]
    while n_read < stop and row >= oldest:
        earlier, outside, own = row - 1, ZERO, bit(n_read) if rows.present[row] else ZERO
        items, at = member(rows.sets, row), rows.sets.offsets[row]
        for i in range(len(items)):
            here = np.uint32(place[np.uint32(items[i])])
            if here:
                bits[here] |= own
                earlier = rows.earlier[at + i] - 1 if here == root else earlier
            else:
                outside |= bit(wide(items[i]))
        bits[0] |= own
        columns.rows[n_read], columns.outside[n_read] = row, outside
        n_read += rows.present[row]
        row = earlier
    reader["n_read"], reader["next_row"] = stop, row
    return True


@inline
def _all_read(columns: Columns) -> bool:
    return bool(columns.reader[0]["next_row"] < columns.reader[0]["oldest"])


@inline
def _has_word(rows: StoredRows, place: Codes, columns: Columns, word: int) -> bool:
    """False once the rows have ended, or the room has."""
    return 64 * word < columns.reader[0]["n_read"] or (not _all_read(columns) and _read_word(rows, place, columns))


@inline
def _holders(place: Codes, columns: Columns, items: Codes, word: int) -> np.uint64:
    start = word * columns.reader[0]["n_positions"]
    holders = columns.bits[start]
    for item in items:
        holders &= columns.bits[np.uint64(start + place[np.uint32(item)])]
    return np.uint64(holders)


@inline
def count_of(rows: StoredRows, place: Codes, columns: Columns, items: Codes) -> int:
    """The itemset's count, or NO_ROOM."""
    count = word = 0
    while _has_word(rows, place, columns, word):
        count += popcount(_holders(place, columns, items, word))
        word += 1
    return count if _all_read(columns) else NO_ROOM


@inline
def _shortest_row(rows: StoredRows, columns: Columns, word: int, holders: np.uint64) -> int:
    """A closure that starts from a short row spares most of the work on the long ones."""
    shortest = wide(columns.rows[64 * word + lowest_bit(holders)])
    for position in bits_of(holders):
        row = wide(columns.rows[64 * word + position])
        shortest = row if len(member(rows.sets, row)) < len(member(rows.sets, shortest)) else shortest
    return shortest


@step
def close_inside(place: Codes, columns: Columns, items: Codes, row: Codes) -> int:
    """Write the closure of an itemset that the updating row holds, and return its size. It has been counted."""
    reader, closure, size = columns.reader[0], columns.closure, copy(row, columns.closure, 0)
    for word in range(reader["n_read"] >> 6):
        holders, start, n_left, size = _holders(place, columns, items, word), word * reader["n_positions"], size, 0
        for item in closure[:n_left]:
            closure[np.uint64(size)] = item
            size += holders & ~columns.bits[np.uint64(start + place[np.uint32(item)])] == ZERO
        if size == len(items):
            break
    return size


@step
def _confirm_outside(rows: StoredRows, place: Codes, columns: Columns, items: Codes, common: np.uint64) -> int:
    closure, size = columns.closure, -1
    for word in range(columns.reader[0]["n_read"] >> 6):
        holders = _holders(place, columns, items, word)
        if holders != ZERO and size < 0:
            size = 0
            for item in member(rows.sets, _shortest_row(rows, columns, word, holders)):
                closure[size] = item
                size += (place[np.uint32(item)] == 0) & (common & bit(wide(item)) != ZERO)
        for position in bits_of(holders):
            size = intersect(closure[:size], member(rows.sets, columns.rows[64 * word + position]))
            if size == 0:
                return 0
    return max(size, 0)


@inline
def close_outside(rows: StoredRows, place: Codes, columns: Columns, items: Codes) -> int:
    """Write the items outside the updating row that all of the itemset's rows hold. Returns how many, or NO_ROOM.

    Mostly the signatures of a few rows show that there are none.
    """
    common, word = ~ZERO, 0
    while _has_word(rows, place, columns, word):
        for position in bits_of(_holders(place, columns, items, word)):
            common &= columns.outside[64 * word + position]
            if common == ZERO:
                return 0
        word += 1
    return _confirm_outside(rows, place, columns, items, common) if _all_read(columns) else NO_ROOM


def new_columns(n_rows: int, longest: int) -> Columns:
    return Columns(
        np.zeros(1, READER),
        np.zeros(n_rows + longest + 1, np.uint64),
        np.zeros(n_rows + 64, np.int32),
        np.zeros(n_rows + 64, np.uint64),
        np.zeros(longest + 1, np.int32),
        np.zeros(longest + 1, np.int32),
    )
