"""The walk over the generators inside one row.

Only itemsets inside a row change their count when it comes or goes, and generators are closed under subsets.
So this walk, smallest sets first, meets every concept that the row modifies or splits, and no other.
Itemsets inside the row are bit masks over its positions.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Records, Words
from rulebase._core.intrinsics import lowest_bit, member, popcount, wide
from rulebase._core.itemsets import ONE, ZERO, bit, copy
from rulebase._core.jit import inline, kernel
from rulebase._core.table import ABSENT, expect, find, key_of
from rulebase._engine.live.store import LONGEST_GENERATOR, Store

NODE = np.dtype(
    [
        ("hash", "u8"),
        ("generator", "i4"),
        ("concept", "i4"),  # as the walk found it
        ("first", "i4"),  # the first node of that concept, which holds its closure mask and its target
        ("n_inside", "i4"),  # how many of the concept's items are in the row
        ("target", "i4"),  # the concept that the generator belongs to after the update
        ("size", "i4"),
        ("last", "i4"),  # the position of its last item
        ("first_child", "i4"),
        ("subsets", "i8"),  # where the nodes of the generator less each item are listed
    ]
)
# A node's generator, and one more item unless `extra` is ABSENT. The empty set is (ABSENT, ABSENT).
QUERY = np.dtype([("node", "i4"), ("extra", "i4"), ("next", "i4")])
EXTENT = np.dtype([("n_nodes", "i8"), ("n_subsets", "i8"), ("n_queries", "i8")])


class Walk(NamedTuple):
    extent: Records  # one EXTENT
    nodes: Records
    subsets: Codes
    children: Words  # for each node, the later items that extend it to a generator
    closures: Words  # for each first node, its concept's items
    queries: Records  # the itemsets that the update must look up in the rows
    place: Codes  # for each item, its position in the row plus 1, or 0
    items: Codes  # room for three generators
    outside: Codes  # room for one row


@inline
def width_of(row: Codes) -> int:
    return (len(row) >> 6) + 1


@inline
def _child(walk: Walk, node: int, position: int, width: int) -> int:
    before = popcount(walk.children[node * width + (position >> 6)] & (bit(position) - ONE))
    for word in range(position >> 6):
        before += popcount(walk.children[node * width + word])
    return int(walk.nodes[node]["first_child"] + before)


@inline
def _add_node(store: Store, walk: Walk, generator: int, hashed: np.uint64, size: int, last: int, width: int) -> None:
    number = walk.extent[0]["n_nodes"]
    walk.extent[0]["n_nodes"] += 1
    node, concept = walk.nodes[number], store.generators[generator]["concept"]
    node["hash"], node["generator"], node["size"], node["last"] = hashed, generator, size, last
    node["concept"] = node["target"] = concept
    first = store.concepts[concept]["node"]
    if first < number and walk.nodes[first]["concept"] == concept:
        node["first"] = walk.nodes[first]["first"]
        return
    store.concepts[concept]["node"] = node["first"] = number
    for word in range(width):
        walk.closures[number * width + word] = ZERO
    n_inside = 0
    for item in member(store.intents.sets, concept):
        place = wide(walk.place[np.uint32(item)])
        walk.closures[np.uint64(number * width + (max(place - 1, 0) >> 6))] |= bit(place - 1) if place else ZERO
        n_inside += place > 0
    node["n_inside"] = n_inside


@inline
def _candidates(walk: Walk, number: int, word: int, n_positions: int, width: int) -> np.uint64:
    """The later items, outside the node's closure, that extend each of its subsets to a generator."""
    node = walk.nodes[number]
    low, high = max(node["last"] + 1 - 64 * word, 0), n_positions - 64 * word
    if low >= 64:
        return ZERO
    mask = (~ZERO << np.uint64(low)) & (~ZERO if high >= 64 else bit(high) - ONE)
    mask &= ~walk.closures[node["first"] * width + word]
    for subset in walk.subsets[node["subsets"] : node["subsets"] + node["size"]]:
        mask &= walk.children[np.uint64(subset * width + word)]
    return np.uint64(mask)


@inline
def _is_redundant(walk: Walk, items: Codes, subsets: Codes, position: int, width: int) -> bool:
    """Whether, with the item at `position` added, one of `items` follows from the others."""
    for j in range(len(items)):
        first, own = walk.nodes[_child(walk, subsets[j], position, width)]["first"], walk.place[items[j]] - 1
        if walk.closures[first * width + (own >> 6)] & bit(own) != ZERO:
            return True
    return False


@inline
def ask(walk: Walk, node: int, extra: int) -> None:
    query = walk.queries[walk.extent[0]["n_queries"]]
    query["node"], query["extra"] = node, extra
    walk.extent[0]["n_queries"] += 1


@inline
def _expect_all(store: Store, hashed: np.uint64, items: Codes, chosen: np.uint64) -> None:
    while chosen != ZERO:
        expect(store.generator_sets, hashed + key_of(items[lowest_bit(chosen)]))
        chosen &= chosen - ONE


@inline
def _extend(store: Store, walk: Walk, row: Codes, number: int, want_border: bool) -> None:
    node, extent, width = walk.nodes[number], walk.extent[0], width_of(row)
    size, subsets = node["size"], walk.subsets[node["subsets"] : node["subsets"] + node["size"]]
    node["first_child"], loaded = extent["n_nodes"], False
    for word in range(width):
        rest, children = _candidates(walk, number, word, len(row), width), ZERO
        _expect_all(store, node["hash"], row[64 * word :], rest)
        while rest != ZERO:
            position = 64 * word + lowest_bit(rest)
            rest &= rest - ONE
            if not loaded:
                loaded = True
                copy(member(store.generator_sets.sets, node["generator"]), walk.items, 0)
            walk.items[size] = row[position]
            hashed = node["hash"] + key_of(row[position])
            generator = find(store.generator_sets, walk.items[: size + 1], hashed)
            if generator != ABSENT and store.generators[generator]["concept"] != ABSENT:
                children |= bit(position)
                start = walk.nodes[extent["n_nodes"]]["subsets"] = extent["n_subsets"]
                for j in range(size):
                    walk.subsets[start + j] = _child(walk, subsets[j], position, width)
                walk.subsets[start + size] = number
                extent["n_subsets"] += size + 1
                _add_node(store, walk, generator, hashed, size + 1, position, width)
            elif want_border and not _is_redundant(walk, walk.items[:size], subsets, position, width):
                ask(walk, number, position)
        walk.children[number * width + word] = children


@inline
def _has_room(walk: Walk, row: Codes) -> bool:
    extent, most = walk.extent[0], len(row) + 1
    n_nodes = extent["n_nodes"] + most
    return bool(
        n_nodes <= len(walk.nodes)
        and n_nodes * width_of(row) <= len(walk.children)
        and extent["n_subsets"] + most * LONGEST_GENERATOR <= len(walk.subsets)
        and max(extent["n_queries"] + most, n_nodes) <= len(walk.queries)
    )


@kernel
def walk_inside(store: Store, walk: Walk, row: Codes, want_border: bool) -> bool:
    """List the generators inside the row, whose items `walk.place` knows. False if there is no room.

    With `want_border`, the queries become the minimal infrequent sets inside the row.
    """
    extent = walk.extent[0]
    extent["n_nodes"] = extent["n_subsets"] = extent["n_queries"] = 0
    if not _has_room(walk, row):
        return False
    empty = find(store.generator_sets, row[:0], ZERO)
    if empty != ABSENT and store.generators[empty]["concept"] != ABSENT:
        walk.nodes[0]["subsets"] = 0
        _add_node(store, walk, empty, ZERO, 0, -1, width_of(row))
    elif want_border:
        ask(walk, ABSENT, ABSENT)
    number = 0
    while number < extent["n_nodes"]:
        if not _has_room(walk, row):
            return False
        _extend(store, walk, row, number, want_border)
        number += 1
    return True


@inline
def write_query(store: Store, walk: Walk, row: Codes, query: int) -> int:
    """Write a query's itemset into `walk.items`, and return its size."""
    node, extra, size = walk.queries[query]["node"], walk.queries[query]["extra"], 0
    if node != ABSENT:
        size = copy(member(store.generator_sets.sets, walk.nodes[node]["generator"]), walk.items, 0)
    if extra != ABSENT:
        walk.items[size] = row[extra]
        size += 1
    return size


def new_walk(n_nodes: int, longest: int, n_items: int) -> Walk:
    """Room for about this many nodes in rows up to this length."""
    n_nodes += 2 * longest + 2
    n_words = n_nodes + (2 * longest + 2) * (longest // 64)
    return Walk(
        np.zeros(1, EXTENT),
        np.zeros(n_nodes, NODE),
        np.zeros(8 * n_nodes + (longest + 1) * LONGEST_GENERATOR, np.int32),
        np.zeros(2 * n_words, np.uint64),
        np.zeros(2 * n_words, np.uint64),
        np.zeros(2 * n_nodes, QUERY),
        np.zeros(n_items, np.int32),
        np.zeros(3 * LONGEST_GENERATOR + 3, np.int32),
        np.zeros(longest + 1, np.int32),
    )
