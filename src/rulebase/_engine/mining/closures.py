"""The closure of a node in the search: the items of its first row that all its rows hold."""

import numpy as np

from rulebase._core.arrays import Codes, Ragged
from rulebase._core.intrinsics import bits_of, lowest_bit, member, wide
from rulebase._core.itemsets import ZERO, position_of
from rulebase._core.jit import inline
from rulebase._core.table import key_of
from rulebase._engine.mining.extents import Path
from rulebase._engine.mining.projection import Projection

# A cache from extents of one word to their concepts. Where generators far outnumber concepts, it has most closures.
RECENT = np.dtype([("word", "u8"), ("word_at", "i4"), ("root", "i4"), ("concept", "i8")])
N_RECENT = 1024


@inline
def _in_every_row(local: int, rows: Ragged, holders: Codes, projection: Projection, path: Path, depth: int) -> bool:
    words, word_at, shape = path.words[depth], path.word_at[depth], projection.shape[0]
    if local <= shape["n_columns"]:
        start = local * shape["n_words"]
        for i in range(path.levels[depth]["n_words"]):
            if words[i] & ~projection.bits[np.uint64(start + word_at[i])] != ZERO:
                return False
        return True
    for i in range(path.levels[depth]["n_words"]):
        for position in bits_of(words[i]):
            row = member(rows, holders[64 * word_at[i] + position])
            if position_of(row, projection.items[local]["item"]) < 0:
                return False
    return True


@inline
def _likely_items(projection: Projection, path: Path, depth: int, stand_in: int, likely: Codes) -> int:
    """List the items of the node's first row that the first, middle and last words of its extent do not rule out.

    Items without a column are tested in the column `stand_in`, which keeps them all or none.
    """
    words, word_at, bits, first = path.words[depth], path.word_at[depth], projection.bits, 0
    while words[first] == ZERO:
        first += 1
    last = path.levels[depth]["n_words"] - 1
    middle, n_words, n_columns = (first + last) >> 1, projection.shape[0]["n_words"], projection.shape[0]["n_columns"]
    first_word, middle_word, last_word = words[first], words[middle], words[last]
    first_at, middle_at, last_at = word_at[first], word_at[middle], word_at[last]
    n_likely = 0
    for local in member(projection.rows, 64 * first_at + lowest_bit(first_word)):
        start = (local if local <= n_columns else stand_in) * n_words
        missing = first_word & ~bits[np.uint64(start + first_at)] | last_word & ~bits[np.uint64(start + last_at)]
        likely[np.uint64(n_likely)] = local
        n_likely += missing | middle_word & ~bits[np.uint64(start + middle_at)] == ZERO
    return n_likely


@inline
def _confirm(rows: Ragged, holders: Codes, projection: Projection, path: Path, depth: int, likely: Codes) -> int:
    """Keep at the front of `likely` the items that all the node's rows hold. Those of its parent need no test."""
    closed_above, parent = path.closed_by[depth - 1], path.levels[depth - 1]["generator"] + 1
    closed, own = path.closed_by[depth], path.levels[depth]["generator"] + 1
    column, doubtful, n_doubtful, kept = path.levels[depth]["column"], path.doubtful, 0, 0
    for local in likely:
        closed[np.uint32(local)], doubtful[np.uint64(n_doubtful)] = own, local
        n_doubtful += (closed_above[np.uint32(local)] != parent) & (local != column)
    if n_doubtful == 0:
        return len(likely)
    for local in doubtful[:n_doubtful]:
        closed[np.uint32(local)] = own * _in_every_row(wide(local), rows, holders, projection, path, depth)
    for local in likely:
        likely[np.uint64(kept)] = local
        kept += closed[np.uint32(local)] == own
    return kept


@inline
def close(rows: Ragged, holders: Codes, projection: Projection, path: Path, depth: int, closure: Codes) -> int:
    """Write the node's closure, and return its size."""
    level, shape = path.levels[depth], projection.shape[0]
    rare_items_matter = level["count"] < shape["least_for_column"] and shape["n_local"] > shape["n_columns"]
    size = _likely_items(projection, path, depth, 0 if rare_items_matter else shape["n_columns"] + 1, closure)
    if level["count"] > 1 and (level["n_words"] > 3 or rare_items_matter):
        size = _confirm(rows, holders, projection, path, depth, closure[:size])
    for i in range(size):
        closure[i] = projection.items[np.uint32(closure[i])]["item"]
    return size


@inline
def slot_of(path: Path, depth: int) -> int:
    return wide(key_of(path.words[depth, 0]) & np.uint64(N_RECENT - 1))


@inline
def is_recent(recent: np.void, path: Path, depth: int) -> bool:
    same_word = (recent["word"] == path.words[depth, 0]) & (recent["word_at"] == path.word_at[depth, 0])
    return bool(same_word & (recent["root"] == path.levels[0]["generator"]) & (path.levels[depth]["n_words"] == 1))


@inline
def remember(recent: np.void, path: Path, depth: int, concept: int) -> None:
    if path.levels[depth]["n_words"] == 1:
        recent["word"], recent["word_at"] = path.words[depth, 0], path.word_at[depth, 0]
        recent["root"], recent["concept"] = path.levels[0]["generator"], concept
