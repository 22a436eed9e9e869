"""The depth-first search for generators and their closures, in the branch of one root item.

The branch holds the sets whose rarest item is the root. Generators are closed under subsets, and a set is one if its
count is below that of every subset with one item less. Children are visited last to first, so those subsets are in the
tree before they are needed. The subset without the root lies in another branch, and `minimal.py` tests it afterwards.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Records
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import ZERO, with_item
from rulebase._core.jit import DONE, FULL, PAUSED, inline, kernel, step
from rulebase._core.table import ABSENT, SetTable, append, expect, has_room, hash_of, intern
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR
from rulebase._engine.mining.closures import close, is_recent, remember, slot_of
from rulebase._engine.mining.database import Database
from rulebase._engine.mining.extents import Path, count_by_bits, narrow_extent, surplus_of, tally_rows
from rulebase._engine.mining.projection import Projection, project

# About a twentieth of a second, in words and items read.
_BUDGET = 30_000_000

NODE = np.dtype([("column", "i4"), ("count", "i4"), ("first_child", "i4"), ("child_stop", "i4")])
# `n_appended` counts the concepts that are their own generator. Nobody looks those up, so they take no hash slot.
CURSOR = np.dtype([(name, "i8") for name in ("root", "depth", "n_nodes", "n_generators", "n_appended")])


class SearchOutput(NamedTuple):
    concepts: SetTable
    counts: Ints
    generators: Ragged
    concept_of: Codes


class SearchState(NamedTuple):
    cursor: Records  # one CURSOR; its depth is -1 between roots
    tree: Records
    path: Path
    tally: Codes  # for each local item
    closure: Codes
    recent: Records  # N_RECENT of them
    equivalent: Codes  # for each item, its concept plus 1, if an earlier root had the same rows and no extension


@inline
def _child(tree: Records, node: int, column: int) -> int:
    """The node's child by this column, or -1. `position_of` on a view of that field would slow mining by a tenth."""
    low, size = wide(tree[node]["first_child"]), tree[node]["child_stop"] - tree[node]["first_child"]
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        low += half if tree[np.uint64(low + half)]["column"] <= column else 0
        size -= half
    return int(low) if tree[np.uint64(low)]["column"] == column else -1


@inline
def _record(found: SearchOutput, generator: int, parent: Codes, item: int, concept: int, count: int) -> None:
    """Write the generator that is its parent and one more item."""
    start = found.generators.offsets[generator]
    with_item(parent, item, found.generators.values[start:])
    found.generators.offsets[generator + 1] = start + len(parent) + 1
    found.counts[concept], found.concept_of[generator] = count, concept


@inline
def _below_all_subsets(tree: Records, subsets: Codes, column: int, count: int) -> bool:
    """Whether each subset with the column's item added is a generator, and has a higher count than this."""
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
def _count_siblings(projection: Projection, search: SearchState, depth: int, siblings: Records) -> int:
    """Tally the node's rows that hold each sibling's item, in the cheaper of two ways. Returns the work."""
    path, shape, tally = search.path, projection.shape[0], search.tally
    node, n_words = search.tree[path.levels[depth]["node"]], shape["n_words"]
    cost_by_bits, cost_by_rows = len(siblings) * (path.levels[depth]["n_words"] + 2), node["count"] * shape["row_cost"]
    if cost_by_rows < cost_by_bits:
        tally_rows(projection, path, depth, node["column"], tally)
        return int(cost_by_rows)
    for sibling in siblings:
        other = np.uint32(sibling["column"])
        column = projection.bits[other * n_words : (other + 1) * n_words]
        tally[other] = count_by_bits(path, depth, column)
        if shape["n_planes"]:
            tally[other] += surplus_of(projection, path, depth, column)
    return int(cost_by_bits)


@inline
def _find_children(projection: Projection, search: SearchState, depth: int, min_count: int) -> int:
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
def _enter_root(holders: Ragged, root: int, projection: Projection, search: SearchState, found: SearchOutput) -> None:
    """Record the root with its closure, which is the items in all its rows, and start the path at it."""
    shape, cursor, path, size = projection.shape[0], search.cursor[0], search.path, 0
    generator = cursor["n_generators"]
    for local in member(projection.rows, 0):
        if projection.items[local]["count"] == shape["count"]:
            search.closure[size], path.closed_by[0, local] = projection.items[local]["item"], generator + 1
            size += 1
    closure = search.closure[:size]
    concept = intern(found.concepts, closure, hash_of(closure))
    _record(found, generator, closure[:0], root, concept, shape["count"])
    if root == len(holders.offsets) - 2:
        found.generators.offsets[generator + 1] -= 1  # The last code stands for the empty set, which has no item.
    if shape["n_extensions"] == 0:
        # Without this, a very long row would be read again for each of its items.
        for item in closure:
            if len(member(holders, item)) == shape["n_rows"]:
                search.equivalent[item] = concept + 1

    for i in range(shape["n_words"]):
        path.words[0, i], path.word_at[0, i] = ~ZERO >> np.uint64(max(0, 64 * (i + 1) - shape["n_rows"])), i
    for column in range(1, shape["n_extensions"] + 1):
        _add_node(search.tree, np.uint64(column), column, wide(projection.items[column]["count"]))
    search.tree[0]["first_child"], search.tree[0]["child_stop"] = 1, shape["n_extensions"] + 1
    top = path.levels[0]
    top["node"], top["next_child"] = 0, shape["n_extensions"]
    top["n_words"], top["generator"] = shape["n_words"], generator
    cursor["depth"], cursor["n_nodes"], cursor["n_generators"] = 0, shape["n_extensions"] + 1, generator + 1


@inline
def _enter_child(
    rows: Ragged, holders: Codes, min_count: int, projection: Projection, search: SearchState, found: SearchOutput
) -> int:
    """Go down to the next child, record it, and find its own children. Returns the work."""
    cursor, tree, path = search.cursor[0], search.tree, search.path
    depth, generator = cursor["depth"] + 1, cursor["n_generators"]
    above, level = path.levels[depth - 1], path.levels[depth]
    node = above["next_child"]
    above["next_child"] -= 1
    column, count = tree[node]["column"], wide(tree[node]["count"])
    level["node"], level["column"], level["count"], level["generator"] = node, column, count, generator
    item, n_words = wide(projection.items[column]["item"]), projection.shape[0]["n_words"]

    narrow_extent(path, depth, projection.bits[column * n_words : (column + 1) * n_words])
    recent = search.recent[slot_of(path, depth)]
    concept, closure, hashed = wide(recent["concept"]), search.closure[:0], ZERO
    if not is_recent(recent, path, depth):
        concept, closure = ABSENT, search.closure[: close(rows, holders, projection, path, depth, search.closure)]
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
        remember(recent, path, depth, concept)
    elif concept == ABSENT:
        concept = append(found.concepts, closure)
        cursor["n_appended"] += 1
    _record(found, generator, member(found.generators, above["generator"]), item, concept, count)
    cursor["n_generators"] += 1
    return int(work)


@kernel
def search_roots(
    database: Database, roots: Ints, min_count: int, projection: Projection, search: SearchState, found: SearchOutput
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
                and has_room(found.generators, cursor["n_generators"], 1, LONGEST_GENERATOR)
                and has_room(found.concepts.sets, found.concepts.size[0], 1, len(search.closure))
            ):
                return FULL
            if depth >= 0:
                work += _enter_child(database.rows, holders, min_count, projection, search, found)
            elif search.equivalent[root]:
                concept = wide(search.equivalent[root]) - 1
                _record(found, cursor["n_generators"], holders[:0], root, concept, found.counts[concept])
                cursor["n_generators"] += 1
                break
            else:
                project(database, root, min_count, projection)
                _enter_root(database.holders, root, projection, search, found)
                work += 50 * len(holders) + projection.shape[0]["n_cells"]
        cursor["root"] += 1
    return DONE
