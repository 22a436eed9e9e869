"""The walk over the generators inside one row.

Only itemsets inside a row change their count when it comes or goes, and generators are closed under subsets.
So this walk, smallest sets first, meets every concept that the row modifies or splits, and no other.
Itemsets inside the row are bit masks over its positions.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Records, Words
from rulebase._core.intrinsics import bits_of, member, popcount, prefetch, wide
from rulebase._core.itemsets import ONE, ZERO, bit, copy
from rulebase._core.jit import inline, kernel
from rulebase._core.table import ABSENT, expect, find, key_of, only_match
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR
from rulebase._engine.live.store import Store

# Intents are prefetched this many nodes ahead.
_AHEAD = 4
# The records of fewer generators than this are mostly in the cache already.
_CACHED = 1 << 18
NODE = np.dtype(
    [
        ("hash", "u8"),
        ("generator", "i4"),
        ("concept", "i4"),  # as the walk found it
        ("first", "i4"),  # the first node of that concept; only that one has the closure's mask and the target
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
SIZES = np.dtype([("n_nodes", "i8"), ("n_subsets", "i8"), ("n_queries", "i8")])


class Walk(NamedTuple):
    sizes: Records  # one SIZES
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
    """The node that extends this one by the row's item at `position`."""
    before = popcount(walk.children[node * width + (position >> 6)] & (bit(position) - ONE))
    for word in range(position >> 6):
        before += popcount(walk.children[node * width + word])
    return int(walk.nodes[node]["first_child"] + before)


@inline
def _add_node(store: Store, walk: Walk, generator: int, hashed: np.uint64, size: int, last: int) -> None:
    node, concept = walk.nodes[walk.sizes[0]["n_nodes"]], store.generators[generator]["concept"]
    walk.sizes[0]["n_nodes"] += 1
    node["hash"], node["generator"], node["size"], node["last"] = hashed, generator, size, last
    node["concept"] = node["target"] = concept
    prefetch(store.concepts, concept)
    prefetch(store.intents.sets.offsets, concept)


@inline
def _meet_concept(store: Store, walk: Walk, number: int, width: int) -> None:
    """Point the node to the first one of its concept. If it is that one, mark the concept's items in the row."""
    node = walk.nodes[number]
    record = store.concepts[node["concept"]]
    if record["node"] < number and walk.nodes[record["node"]]["concept"] == node["concept"]:
        node["first"] = walk.nodes[record["node"]]["first"]
        return
    record["node"] = node["first"] = number
    intent, node["n_inside"] = member(store.intents.sets, node["concept"]), 0
    for word in range(width):
        walk.closures[number * width + word] = ZERO
    mask, word = ZERO, 0
    for item in intent:
        place = wide(walk.place[np.uint32(item)])
        if place > 64 * word + 64:
            walk.closures[number * width + word], mask, word = mask, ZERO, (place - 1) >> 6
        mask |= bit(place - 1) if place else ZERO
    walk.closures[number * width + word] = mask
    for word in range(width):
        node["n_inside"] += popcount(walk.closures[number * width + word])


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
def add_query(walk: Walk, node: int, extra: int) -> None:
    query = walk.queries[walk.sizes[0]["n_queries"]]
    query["node"], query["extra"] = node, extra
    walk.sizes[0]["n_queries"] += 1


@inline
def _prepare_level(store: Store, walk: Walk, row: Codes, start: int, stop: int) -> None:
    """Give the nodes of one size their candidates as children. A loop of its own lets their cache misses overlap."""
    intents, width = store.intents.sets, width_of(row)
    for number in range(start, stop):
        prefetch(intents.values, intents.offsets[walk.nodes[min(number + _AHEAD, stop - 1)]["concept"]])
        _meet_concept(store, walk, number, width)
        for word in range(width):
            candidates = walk.children[number * width + word] = _candidates(walk, number, word, len(row), width)
            for offset in bits_of(candidates):
                expect(store.generator_sets, walk.nodes[number]["hash"] + key_of(row[64 * word + offset]))


@inline
def _expect_generators(store: Store, walk: Walk, row: Codes, number: int) -> None:
    """Prefetch the records of a node's candidates among the first 64 items, which are all of most rows."""
    for position in bits_of(walk.children[number * width_of(row)]):
        hashed = walk.nodes[number]["hash"] + key_of(row[position])
        prefetch(store.generators, only_match(store.generator_sets, hashed))


@inline
def _generator_with(store: Store, prefix: int, item: int, hashed: np.uint64, items: Codes) -> int:
    """The number of the generator that is another one and a later item, or ABSENT."""
    generator = only_match(store.generator_sets, hashed)
    record = store.generators[max(generator, 0)]
    if generator == ABSENT or (generator >= 0 and record["concept"] == ABSENT):
        return ABSENT
    if generator >= 0 and record["prefix"] == prefix + 1 and record["last"] == item:
        return generator
    size = copy(member(store.generator_sets.sets, prefix), items, 0)
    items[size] = item
    generator = find(store.generator_sets, items[: size + 1], hashed)
    if generator == ABSENT or store.generators[generator]["concept"] == ABSENT:
        return ABSENT
    store.generators[generator]["prefix"], store.generators[generator]["last"] = prefix + 1, item
    return generator


@inline
def _extend(store: Store, walk: Walk, row: Codes, number: int, want_border: bool) -> None:
    """Keep those of the node's candidates that are generators, and make them nodes."""
    node, sizes, width = walk.nodes[number], walk.sizes[0], width_of(row)
    size, subsets = node["size"], walk.subsets[node["subsets"] : node["subsets"] + node["size"]]
    node["first_child"], prefix = sizes["n_nodes"], wide(node["generator"])
    for word in range(width):
        children = ZERO
        for offset in bits_of(walk.children[number * width + word]):
            position = 64 * word + offset
            hashed = node["hash"] + key_of(row[position])
            generator = _generator_with(store, prefix, wide(row[position]), hashed, walk.items)
            if generator != ABSENT:
                children |= bit(position)
                start = walk.nodes[sizes["n_nodes"]]["subsets"] = sizes["n_subsets"]
                for j in range(size):
                    walk.subsets[start + j] = _child(walk, subsets[j], position, width)
                walk.subsets[start + size] = number
                sizes["n_subsets"] += size + 1
                _add_node(store, walk, generator, hashed, size + 1, position)
            elif want_border and not _is_redundant(
                walk, member(store.generator_sets.sets, prefix), subsets, position, width
            ):
                add_query(walk, number, position)
        walk.children[number * width + word] = children


@inline
def _has_room(walk: Walk, row: Codes) -> bool:
    sizes, most = walk.sizes[0], len(row) + 1
    n_nodes = sizes["n_nodes"] + most
    return bool(
        n_nodes <= len(walk.nodes)
        and n_nodes * width_of(row) <= len(walk.children)
        and sizes["n_subsets"] + most * LONGEST_GENERATOR <= len(walk.subsets)
        and max(sizes["n_queries"] + most, n_nodes) <= len(walk.queries)
    )


@kernel
def walk_inside(store: Store, walk: Walk, row: Codes, want_border: bool) -> bool:
    """List the generators inside the row, whose items `walk.place` knows. False if there is no room.

    With `want_border`, the queries become the minimal infrequent sets inside the row.
    """
    sizes = walk.sizes[0]
    sizes["n_nodes"] = sizes["n_subsets"] = sizes["n_queries"] = 0
    if not _has_room(walk, row):
        return False
    empty = find(store.generator_sets, row[:0], ZERO)
    if empty != ABSENT and store.generators[empty]["concept"] != ABSENT:
        walk.nodes[0]["subsets"] = 0
        _add_node(store, walk, empty, ZERO, 0, -1)
    elif want_border:
        add_query(walk, ABSENT, ABSENT)
    start, stop = 0, sizes["n_nodes"]
    while start < stop:
        _prepare_level(store, walk, row, start, stop)
        for number in range(start, stop):
            if not _has_room(walk, row):
                return False
            if number + 2 * _AHEAD < stop and len(store.generators) > _CACHED:
                _expect_generators(store, walk, row, number + 2 * _AHEAD)
            _extend(store, walk, row, number, want_border)
        start, stop = stop, sizes["n_nodes"]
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
        np.zeros(1, SIZES),
        np.zeros(n_nodes, NODE),
        np.zeros(8 * n_nodes + (longest + 1) * LONGEST_GENERATOR, np.int32),
        np.zeros(2 * n_words, np.uint64),
        np.zeros(2 * n_words, np.uint64),
        np.zeros(2 * n_nodes, QUERY),
        np.zeros(n_items, np.int32),
        np.zeros(3 * LONGEST_GENERATOR + 3, np.int32),
        np.zeros(longest + 1, np.int32),
    )
