"""The depth-first search for generators and their closures, in the branch of one root item.

Generators are closed under subsets, and a set is one if its count is below that of every subset with one
item less. Children are visited last to first, so those subsets are in the tree before they are needed.
The subset without the root lies in another branch; `mine` makes that last test.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Records, Words
from rulebase._core.intrinsics import lowest_bit, member, popcount, wide
from rulebase._core.itemsets import ONE, ZERO, position_of, with_item
from rulebase._core.jit import DONE, FULL, PAUSED, inline, kernel, step
from rulebase._core.table import ABSENT, SetTable, append, expect, has_room, hash_of, intern, key_of
from rulebase._engine.mining.projection import Database, Projection, project, weight_of

# A generator of k items has 2^k subsets that are generators too, so memory ends long before this.
MAX_DEPTH = 40
# About a twentieth of a second, in words and items read.
_BUDGET = 30_000_000

_FEW_WORDS = 15

NODE = np.dtype([("column", "i4"), ("count", "i4"), ("first_child", "i4"), ("child_stop", "i4")])
LEVEL = np.dtype([("node", "i8"), ("next_child", "i8"), ("n_words", "i8"), ("generator", "i8")])
# An extent of one word and its concept. Where generators far outnumber concepts, most closures are found here.
RECENT = np.dtype([("word", "u8"), ("word_at", "i4"), ("root", "i4"), ("concept", "i8")])
N_RECENT = 1024
CURSOR = np.dtype([("root", "i8"), ("depth", "i8"), ("n_nodes", "i8"), ("n_generators", "i8"), ("n_appended", "i8")])


class Path(NamedTuple):
    """The nodes from the root to the one in hand, one a level."""

    levels: Records
    subsets: Codes  # [depth, j]: the node of this generator less its j-th item after the root
    words: Words  # [depth, i]: the words of the extent, mostly those that are not zero
    word_at: Codes  # [depth, i]: where each stands in a column
    closed_by: Codes  # [depth, local item]: the generator, plus 1, whose closure last held the item


class Found(NamedTuple):
    concepts: SetTable
    counts: Ints
    generators: Ragged
    concept_of: Codes


class Search(NamedTuple):
    cursor: Records  # one CURSOR; its depth is -1 between roots
    tree: Records
    path: Path
    tally: Codes  # a cell for each local item
    closure: Codes
    recent: Records  # N_RECENT of them
    twins: Codes  # for each item, its concept plus 1, if an earlier root had the same rows and no extension


@inline
def _child(tree: Records, node: int, column: int) -> int:
    """The node's child by this column, or -1."""
    low, size = wide(tree[node]["first_child"]), tree[node]["child_stop"] - tree[node]["first_child"]
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        low += half if tree[np.uint64(low + half)]["column"] <= column else 0
        size -= half
    return int(low) if tree[np.uint64(low)]["column"] == column else -1


@inline
def _narrow_extent(path: Path, depth: int, column: Words) -> None:
    """An extent keeps all its words while half are in use, as loops over whole columns are vectorised."""
    words, word_at, n_above = path.words[depth], path.word_at[depth], path.levels[depth - 1]["n_words"]
    above, above_at, size = path.words[depth - 1], path.word_at[depth - 1], 0
    if n_above == len(column) > _FEW_WORDS:
        for i in range(n_above):
            words[i], word_at[i] = above[i] & column[i], i
            size += above[i] & column[i] != ZERO
        size = n_above if 2 * size > n_above else 0
    for i in range(0 if size else n_above):
        word = above[i] & column[np.uint32(above_at[i])]
        words[np.uint32(size)], word_at[np.uint32(size)] = word, above_at[i]
        size += word != ZERO
    path.levels[depth]["n_words"] = size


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
        rest = words[i]
        while rest != ZERO:
            row = member(rows, holders[64 * word_at[i] + lowest_bit(rest)])
            if position_of(row, projection.items[local]["item"]) < 0:
                return False
            rest &= rest - ONE
    return True


@inline
def _likely_items(projection: Projection, path: Path, depth: int, stand_in: int, likely: Codes) -> int:
    """The items of the node's first row that three words of its extent do not rule out. This needs no branch."""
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
def _confirm(rows: Ragged, holders: Codes, projection: Projection, search: Search, depth: int, likely: Codes) -> int:
    """Keep at the front of `likely` the items that all the node's rows hold. Those of its parent need no test."""
    path, doubtful, n_doubtful, kept = search.path, search.tally, 0, 0
    closed_above, parent = path.closed_by[depth - 1], path.levels[depth - 1]["generator"] + 1
    closed, own = path.closed_by[depth], path.levels[depth]["generator"] + 1
    column = search.tree[path.levels[depth]["node"]]["column"]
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
def _close(rows: Ragged, holders: Codes, projection: Projection, search: Search, depth: int) -> int:
    """Write the node's closure, and return its size: the items of its first row that all its rows hold."""
    level, closure, shape = search.path.levels[depth], search.closure, projection.shape[0]
    count = search.tree[level["node"]]["count"]
    rare_items_matter = count < shape["least_for_column"] and shape["n_local"] > shape["n_columns"]
    size = _likely_items(projection, search.path, depth, 0 if rare_items_matter else shape["n_columns"] + 1, closure)
    if count > 1 and (level["n_words"] > 3 or rare_items_matter):
        size = _confirm(rows, holders, projection, search, depth, closure[:size])
    for i in range(size):
        closure[i] = projection.items[np.uint32(closure[i])]["item"]
    return size


@inline
def _slot_of(path: Path, depth: int) -> int:
    return wide(key_of(path.words[depth, 0]) & np.uint64(N_RECENT - 1))


@inline
def _is_recent(recent: np.void, path: Path, depth: int) -> bool:
    same_word = (recent["word"] == path.words[depth, 0]) & (recent["word_at"] == path.word_at[depth, 0])
    return bool(same_word & (recent["root"] == path.levels[0]["generator"]) & (path.levels[depth]["n_words"] == 1))


@inline
def _remember(recent: np.void, path: Path, depth: int, concept: int) -> None:
    if path.levels[depth]["n_words"] == 1:
        recent["word"], recent["word_at"] = path.words[depth, 0], path.word_at[depth, 0]
        recent["root"], recent["concept"] = path.levels[0]["generator"], concept


@inline
def _record(found: Found, generator: int, parent: Codes, item: int, concept: int, count: int) -> None:
    start = found.generators.offsets[generator]
    with_item(parent, item, found.generators.values[start:])
    found.generators.offsets[generator + 1] = start + len(parent) + 1
    found.counts[concept], found.concept_of[generator] = count, concept


@inline
def _tally_rows(projection: Projection, path: Path, depth: int, column: int, tally: Codes) -> None:
    """Count the later extensions in the node's rows. Other items gather counts that nobody reads."""
    later = tally[column + 1 : projection.shape[0]["n_extensions"] + 1]
    for i in range(len(later)):
        later[i] = 0
    for i in range(path.levels[depth]["n_words"]):
        rest = path.words[depth, i]
        while rest != ZERO:
            row = 64 * path.word_at[depth, i] + lowest_bit(rest)
            weight = weight_of(projection, row)
            for other in member(projection.rows, row):
                tally[np.uint32(other)] += weight
            rest &= rest - ONE


@inline
def _count_by_bits(path: Path, depth: int, column: Words) -> int:
    words, word_at, count = path.words[depth], path.word_at[depth], 0
    if path.levels[depth]["n_words"] == len(column) > _FEW_WORDS:
        for i in range(len(column)):
            count += popcount(words[i] & column[i])
    else:
        for i in range(path.levels[depth]["n_words"]):
            count += popcount(words[i] & column[np.uint32(word_at[i])])
    return count


@step
def _surplus(projection: Projection, path: Path, depth: int, column: Words) -> int:
    """What the weights add to `_count_by_bits`."""
    words, word_at, surplus = path.words[depth], path.word_at[depth], 0
    for plane in range(projection.shape[0]["n_planes"]):
        marks, end = projection.planes[plane], projection.plane_ends[plane]
        for i in range(path.levels[depth]["n_words"]):
            at = np.uint32(word_at[i])
            if at >= end:
                break
            surplus += popcount(words[i] & column[at] & marks[at]) << plane
    return surplus


@inline
def _below_all_subsets(tree: Records, subsets: Codes, column: int, count: int) -> bool:
    for subset in subsets:
        extended = _child(tree, subset, column)
        if extended < 0 or tree[extended]["count"] == count:
            return False
    return True


@inline
def _add_node(tree: Records, node: np.uint64, column: int, count: int) -> None:
    tree[node]["column"], tree[node]["count"] = column, count
    tree[node]["first_child"] = tree[node]["child_stop"] = 0


@inline
def _count_siblings(projection: Projection, search: Search, depth: int, siblings: Records) -> int:
    """Tally the node's rows that hold each sibling's item, in the cheaper of two ways. Returns the work."""
    path, shape, tally = search.path, projection.shape[0], search.tally
    node, n_words = search.tree[path.levels[depth]["node"]], shape["n_words"]
    cost_by_bits, cost_by_rows = len(siblings) * (path.levels[depth]["n_words"] + 2), node["count"] * shape["row_cost"]
    if cost_by_rows < cost_by_bits:
        _tally_rows(projection, path, depth, node["column"], tally)
        return int(cost_by_rows)
    for sibling in siblings:
        other = np.uint32(sibling["column"])
        column = projection.bits[other * n_words : (other + 1) * n_words]
        tally[other] = _count_by_bits(path, depth, column)
        if shape["n_planes"]:
            tally[other] += _surplus(projection, path, depth, column)
    return int(cost_by_bits)


@inline
def _find_children(projection: Projection, search: Search, depth: int, min_count: int) -> int:
    """Extend the node by each later sibling's item, where that makes a frequent generator. Returns the work."""
    tree, path = search.tree, search.path
    node, parent = path.levels[depth]["node"], path.levels[depth - 1]["node"]
    siblings, own_count = tree[node + 1 : tree[parent]["child_stop"]], tree[node]["count"]
    work = _count_siblings(projection, search, depth, siblings)
    first = end = stop = search.cursor[0]["n_nodes"]
    for sibling in siblings:
        count = search.tally[np.uint32(sibling["column"])]
        _add_node(tree, np.uint64(stop), wide(sibling["column"]), wide(count))
        stop += (min_count <= count) & (count < min(own_count, sibling["count"]))
    for j in range(depth - 1 if stop > first else 0):
        path.subsets[depth, j] = _child(tree, path.subsets[depth - 1, j], tree[node]["column"])
    path.subsets[depth, depth - 1] = parent
    for child in tree[first:stop]:
        column, count = wide(child["column"]), wide(child["count"])
        _add_node(tree, np.uint64(end), column, count)
        end += _below_all_subsets(tree, path.subsets[depth, : depth - 1], column, count)
    tree[node]["first_child"] = first
    tree[node]["child_stop"] = search.cursor[0]["n_nodes"] = end
    return work


@step
def _enter_root(holders: Ragged, root: int, projection: Projection, search: Search, found: Found) -> None:
    shape, cursor, path, size = projection.shape[0], search.cursor[0], search.path, 0
    generator, n_rows = cursor["n_generators"], shape["n_rows"]
    for local in member(projection.rows, 0):
        if projection.items[local]["count"] == shape["count"]:
            search.closure[size], path.closed_by[0, local] = projection.items[local]["item"], generator + 1
            size += 1
    closure = search.closure[:size]
    concept = intern(found.concepts, closure, hash_of(closure))
    _record(found, generator, closure[:0], root, concept, shape["count"])
    # Without this, a very long row would be read again for each of its items.
    for item in closure if shape["n_extensions"] == 0 else closure[:0]:
        if len(member(holders, item)) == n_rows:
            search.twins[item] = concept + 1
    for i in range(shape["n_words"]):
        path.words[0, i], path.word_at[0, i] = ~ZERO >> np.uint64(max(0, 64 * (i + 1) - n_rows)), i
    for column in range(1, shape["n_extensions"] + 1):
        _add_node(search.tree, np.uint64(column), column, wide(projection.items[column]["count"]))
    search.tree[0]["first_child"], search.tree[0]["child_stop"] = 1, shape["n_extensions"] + 1
    top = path.levels[0]
    top["node"], top["next_child"] = 0, shape["n_extensions"]
    top["n_words"], top["generator"] = shape["n_words"], generator
    cursor["depth"], cursor["n_nodes"], cursor["n_generators"] = 0, shape["n_extensions"] + 1, generator + 1


@inline
def _enter_child(
    rows: Ragged, holders: Codes, min_count: int, projection: Projection, search: Search, found: Found
) -> int:
    """Go down to the next child, record it, and find its own children. Returns the work."""
    cursor, tree, path = search.cursor[0], search.tree, search.path
    depth, generator = cursor["depth"] + 1, cursor["n_generators"]
    above, level = path.levels[depth - 1], path.levels[depth]
    node = above["next_child"]
    above["next_child"] -= 1
    level["node"], level["generator"] = node, generator
    column, count = tree[node]["column"], wide(tree[node]["count"])
    item, n_words = wide(projection.items[column]["item"]), projection.shape[0]["n_words"]

    _narrow_extent(path, depth, projection.bits[column * n_words : (column + 1) * n_words])
    recent = search.recent[_slot_of(path, depth)]
    concept, closure, hashed = wide(recent["concept"]), search.closure[:0], ZERO
    if not _is_recent(recent, path, depth):
        concept, closure = ABSENT, search.closure[: _close(rows, holders, projection, search, depth)]
    # A closure that is its own generator has no other, and need not be looked up.
    if len(closure) > depth + 1:
        hashed = hash_of(closure)
        expect(found.concepts, hashed)
    work = 100 + len(closure) + above["n_words"]
    if count > min_count and node + 1 < tree[above["node"]]["child_stop"]:
        work += _find_children(projection, search, depth, min_count)
        level["next_child"], cursor["depth"] = tree[node]["child_stop"] - 1, depth
    if len(closure) > depth + 1:
        concept = intern(found.concepts, closure, hashed)
        _remember(recent, path, depth, concept)
    elif concept == ABSENT:
        concept = append(found.concepts, closure)
        cursor["n_appended"] += 1
    _record(found, generator, member(found.generators, above["generator"]), item, concept, count)
    cursor["n_generators"] += 1
    return int(work)


@kernel
def search_roots(
    database: Database, roots: Ints, min_count: int, projection: Projection, search: Search, found: Found
) -> int:
    """Search the branches from `roots[cursor.root]` on, until DONE, PAUSED by the budget, or FULL."""
    cursor, work = search.cursor[0], 0
    while cursor["root"] < len(roots):
        root = roots[cursor["root"]]
        holders = member(database.holders, root)
        while True:
            depth = cursor["depth"]
            if depth >= 0:
                level = search.path.levels[depth]
                if level["next_child"] < search.tree[level["node"]]["first_child"]:
                    cursor["depth"] -= 1
                    if depth == 0:
                        break
                    continue
            if work > _BUDGET:
                return PAUSED
            if not (
                cursor["n_nodes"] + len(database.rank) < len(search.tree)
                and 2 * (found.concepts.size[0] - cursor["n_appended"] + 1) < len(found.concepts.slots)
                and has_room(found.generators, cursor["n_generators"], 1, MAX_DEPTH)
                and has_room(found.concepts.sets, found.concepts.size[0], 1, len(search.closure))
            ):
                return FULL
            if depth >= 0:
                work += _enter_child(database.rows, holders, min_count, projection, search, found)
            elif search.twins[root]:
                concept = wide(search.twins[root]) - 1
                _record(found, cursor["n_generators"], holders[:0], root, concept, found.counts[concept])
                cursor["n_generators"] += 1
                break
            else:
                project(database, root, min_count, projection)
                _enter_root(database.holders, root, projection, search, found)
                work += 50 * len(holders) + projection.shape[0]["n_cells"]
        cursor["root"] += 1
    return DONE
