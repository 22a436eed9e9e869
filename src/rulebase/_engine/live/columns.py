"""What an update must ask the rows: whether a set inside its row is now frequent, or no longer closed.

Each question goes to the rows of its rarest item. Those are read a word at a time, newest first and only as far
as needed, into one bit column for each item of the updating row.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Records, Words
from rulebase._core.intrinsics import bits_of, lowest_bit, member, popcount, wide
from rulebase._core.itemsets import ZERO, bit, copy, intersect
from rulebase._core.jit import inline, step
from rulebase._core.table import ABSENT
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR
from rulebase._engine.live.store import StoredRows, ample
from rulebase._engine.live.walk import Walk

# Reading all rows once is cheaper than reading those of each common item, unless many rows lack the item.
_OTHERS_PER_HOLDER, _MOST_OTHERS = 7, 1024
# A few rows answer most questions, so the first word takes only these. Each further one takes twice as many, up to 64.
_FIRST_ROWS, _SHORT_WORDS = 8, 3
READER = np.dtype([(name, "i8") for name in ("root", "next_row", "oldest", "n_words", "n_places")])


class Columns(NamedTuple):
    reader: Records  # one READER; its root is the place of an item of the updating row, or 0 for all rows
    bits: Words  # [word of rows, place]; a place is a position plus 1, and place 0 says "a row is here"
    rows: Codes
    outside: Words  # for each row read, a signature of its items outside the updating row
    first_query: Codes  # for each root, plus 1
    closure: Codes
    places: Codes  # those of one query's items


@inline
def write_query(walk: Walk, columns: Columns, number: int) -> int:
    """Write the places of a query's items, rarest first, and return how many there are."""
    query = walk.queries[number]
    size = 0 if query["node"] == ABSENT else wide(walk.nodes[query["node"]]["size"])
    for j in range(size):
        columns.places[j] = walk.subsets[walk.nodes[query["node"]]["subsets"] + j]["lacking"] + 1
    if query["item"] == ABSENT:
        return size
    columns.places[size] = walk.place[query["item"]]
    return size + 1


@inline
def chain_queries(totals: Records, rows: StoredRows, walk: Walk, columns: Columns) -> None:
    """Take the walk's queries, and chain each under its rarest item, or under all rows if that item is common."""
    for query in range(walk.sizes[0]["n_queries"]):
        root = columns.places[0] if write_query(walk, columns, query) else 0
        n_holders = rows.item_counts[walk.row[root - 1]] if root else 0
        if totals[0]["n_present"] - n_holders <= min(_OTHERS_PER_HOLDER * n_holders, _MOST_OTHERS):
            root = 0
        walk.queries[query]["next"], columns.first_query[root] = columns.first_query[root], query + 1
    walk.sizes[0]["n_queries"] = 0


@inline
def open_root(totals: Records, rows: StoredRows, walk: Walk, columns: Columns, root: int) -> None:
    reader = columns.reader[0]
    reader["root"], reader["n_words"], reader["n_places"] = root, 0, walk.sizes[0]["length"] + 1
    reader["next_row"] = (rows.latest[walk.row[root - 1]] if root else totals[0]["n_stored"]) - 1
    reader["oldest"] = totals[0]["oldest"]


@step
def _read_word(rows: StoredRows, place: Codes, columns: Columns) -> None:
    reader = columns.reader[0]
    word, root, row, oldest = reader["n_words"], reader["root"], reader["next_row"], reader["oldest"]
    bits = columns.bits[word * reader["n_places"] : (word + 1) * reader["n_places"]]
    for i in range(len(bits)):
        bits[i] = ZERO
    n_read, stop, present = 64 * word, 64 * word + (_FIRST_ROWS << min(word, _SHORT_WORDS)), ZERO
    while n_read < stop and row >= oldest:
        items, at_root, outside, own = member(rows.sets, row), 0, ZERO, bit(n_read) if rows.present[row] else ZERO
        for i in range(len(items)):
            here = np.uint32(place[np.uint32(items[i])])
            bits[here] |= own
            outside |= np.uint64(here == 0) << np.uint64(items[i] & 63)
            at_root += i * (here == root)
        columns.rows[n_read], columns.outside[n_read] = row, outside
        n_read, present = n_read + rows.present[row], present | own
        row = rows.earlier[rows.sets.offsets[row] + at_root] - 1 if root else row - 1
    bits[0], reader["n_words"], reader["next_row"] = present, word + 1, row


@inline
def _has_word(rows: StoredRows, place: Codes, columns: Columns, word: int) -> bool:
    """False once the rows have ended."""
    reader = columns.reader[0]
    if word == reader["n_words"] and reader["next_row"] >= reader["oldest"]:
        _read_word(rows, place, columns)
    return bool(word < reader["n_words"])


@inline
def _holders(columns: Columns, size: int, word: int) -> np.uint64:
    """The rows of one word that hold the query."""
    start = word * columns.reader[0]["n_places"]
    holders = columns.bits[np.uint64(start)]
    for j in range(size):
        holders &= columns.bits[np.uint64(start + columns.places[j])]
    return np.uint64(holders)


@inline
def count_of(rows: StoredRows, place: Codes, columns: Columns, size: int) -> int:
    count = word = 0
    while _has_word(rows, place, columns, word):
        count += popcount(_holders(columns, size, word))
        word += 1
    return count


@inline
def _shortest_row(rows: StoredRows, columns: Columns, word: int, holders: np.uint64) -> int:
    """Its bit. A closure that starts from a short row spares most of the work on the long ones."""
    read, shortest = columns.rows[64 * word :], lowest_bit(holders)
    for position in bits_of(holders):
        if len(member(rows.sets, read[position])) < len(member(rows.sets, read[shortest])):
            shortest = position
    return shortest


@step
def close_inside(place: Codes, columns: Columns, size: int, row: Codes) -> int:
    """Write the closure of a query that the updating row holds, and return its size. The query has been counted."""
    reader, closure, n_items = columns.reader[0], columns.closure, copy(row, columns.closure, 0)
    for word in range(reader["n_words"]):
        holders, start, n_left, n_items = _holders(columns, size, word), word * reader["n_places"], n_items, 0
        for item in closure[:n_left]:
            closure[np.uint64(n_items)] = item
            n_items += holders & ~columns.bits[np.uint64(start + place[np.uint32(item)])] == ZERO
        if n_items == size:
            break
    return n_items


@inline
def _confirm_outside(rows: StoredRows, place: Codes, columns: Columns, size: int, common: np.uint64) -> int:
    closure, n_items = columns.closure, -1
    for word in range(columns.reader[0]["n_words"]):
        holders = _holders(columns, size, word)
        if holders != ZERO and n_items < 0:
            shortest, n_items = _shortest_row(rows, columns, word, holders), 0
            holders &= ~bit(shortest)
            for item in member(rows.sets, columns.rows[64 * word + shortest]):
                closure[np.uint64(n_items)] = item
                n_items += (place[np.uint32(item)] == 0) & (common & bit(wide(item)) != ZERO)
        for position in bits_of(holders):
            n_items = intersect(closure[:n_items], member(rows.sets, columns.rows[64 * word + position]))
            if n_items == 0:
                return 0
    return n_items


@inline
def close_outside(rows: StoredRows, place: Codes, columns: Columns, size: int, count: int) -> int:
    """Write the items outside the updating row that all `count` rows of the query hold, and return how many there are.

    Mostly the signatures of a few rows show that there are none.
    """
    common, word = ~ZERO, 0
    while count and _has_word(rows, place, columns, word):
        for position in bits_of(_holders(columns, size, word)):
            common, count = common & columns.outside[64 * word + position], count - 1
            if common == ZERO:
                return 0
        word += 1
    return _confirm_outside(rows, place, columns, size, common)


@inline
def can_read_all(totals: Records, walk: Walk, columns: Columns) -> bool:
    n_words = totals[0]["n_present"] // 64 + _SHORT_WORDS + 2
    return bool(64 * n_words <= len(columns.rows) and n_words * (walk.sizes[0]["length"] + 1) <= len(columns.bits))


def columns_with_room(totals: Records, walk: Walk, columns: Columns) -> Columns:
    n_words = totals[0]["n_present"] // 64 + _SHORT_WORDS + 2
    bits = ample(columns.bits, n_words * (walk.sizes[0]["length"] + 1))
    return columns._replace(
        bits=bits, rows=ample(columns.rows, 64 * n_words), outside=ample(columns.outside, 64 * n_words)
    )


def new_columns(longest: int) -> Columns:
    """For updating rows up to this length, without room for the rows that are read."""
    words, codes = (
        np.zeros(0, np.uint64),
        [np.zeros(n, np.int32) for n in (longest + 1, longest, LONGEST_GENERATOR + 1)],
    )
    return Columns(np.zeros(1, READER), words, np.zeros(0, np.int32), words, *codes)
