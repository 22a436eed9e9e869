"""The walk over the generators inside one row.

Only itemsets inside a row change their count when it comes or goes, and generators are closed under subsets.
So this walk, smallest sets first, meets every concept that the row modifies or splits, and no other.
Its nodes are the generators that are frequent without the row, and its border the minimal sets that are not.
Itemsets inside the row are bit masks over its positions, which run from its rarest item to its commonest.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Records
from rulebase._core.intrinsics import bits_of, member, popcount, prefetch, wide
from rulebase._core.itemsets import ONE, ZERO, bit, sort_codes
from rulebase._core.jit import inline, step
from rulebase._core.table import ABSENT
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR
from rulebase._engine.live.generators import NONE, expect, extension
from rulebase._engine.live.store import Store, ample

# How far ahead intents and candidates are prefetched.
_NODES_AHEAD, _CANDIDATES_AHEAD = 4, 256
NODE = np.dtype(
    [
        ("generator", "u4"),
        ("concept", "i4"),  # as the walk found it
        ("size", "i4"),
        ("last", "i4"),  # the position of its last item
        ("subsets", "u4"),  # where the generator less each item is listed; the last of those is its prefix
        ("first", "u4"),  # the first node of its concept. Only that one has the closure's mask and the fields below
        ("n_inside", "i4"),  # how many of the concept's items are in the row
        ("target", "i4"),  # the concept that the generators belong to after the update
        ("outside", "u4"),  # where the genitor's items outside the row are listed
        ("n_outside", "i4"),  # ABSENT until they are
        ("prefix", "i4"),  # the node that the first `n_extending` of them extend to a generator above the genitor
        ("n_extending", "i4"),
    ]
)
SUBSET = np.dtype([("node", "u4"), ("lacking", "u4")])  # a node, and the position that it lacks
# For a node and 64 positions: the later items that extend it to a node, the first such node, and its concept's items.
MASKS = np.dtype([("children", "u8"), ("first_child", "i8"), ("closure", "u8")])
# A node and one more item, either of which may be ABSENT. `generator` is the set's own if it is one, else the node's.
QUERY = np.dtype([("node", "i4"), ("item", "i4"), ("generator", "u4"), ("next", "i4")])
_USED = ("length", "width", "n_nodes", "n_subsets", "n_queries", "n_outside")
# The nodes that have their candidates, their children and their edits: where an update that ran out of room goes on.
_DONE = ("n_prepared", "n_expected", "n_extended", "n_edited")
SIZES = np.dtype([(name, "i8") for name in (*_USED, *_DONE)])


class Walk(NamedTuple):
    sizes: Records  # one SIZES
    nodes: Records
    subsets: Records
    masks: Records
    queries: Records  # the itemsets that the update has still to see to, at first the border
    outside: Codes
    row: Ints  # the item at each position
    place: Codes  # for each item, its position in the row plus 1, or 0


@inline
def _masks(walk: Walk, node: int, word: int) -> np.void:
    return walk.masks[np.uint64(node * walk.sizes[0]["width"] + word)]  # type: ignore[no-any-return]


@inline
def _child(walk: Walk, node: int, position: int) -> int:
    """The node that extends this one by the row's item at `position`."""
    masks = _masks(walk, node, position >> 6)
    return wide(np.uint32(masks["first_child"] + popcount(masks["children"] & (bit(position) - ONE))))


@inline
def add_query(walk: Walk, node: int, item: int, generator: int) -> None:
    query = walk.queries[np.uint64(walk.sizes[0]["n_queries"])]
    query["node"], query["item"], query["generator"] = node, item, generator
    walk.sizes[0]["n_queries"] += 1


@inline
def _add_node(store: Store, walk: Walk, generator: int, size: int, last: int) -> None:
    """Its subsets have just been listed."""
    sizes, concept = walk.sizes[0], store.generators.records[generator]["concept"]
    node = walk.nodes[np.uint64(sizes["n_nodes"])]
    node["generator"], node["size"], node["last"], node["subsets"] = generator, size, last, sizes["n_subsets"]
    node["concept"] = concept
    sizes["n_nodes"] += 1
    sizes["n_subsets"] += size
    prefetch(store.concepts, concept)
    prefetch(store.intents.sets.offsets, concept)


@inline
def _is_at_floor(store: Store, generator: int) -> bool:
    concept = np.uint32(store.generators.records[generator]["concept"])
    return bool(store.concepts[concept]["count"] == store.totals[0]["floor"])


@inline
def _meet_concept(store: Store, walk: Walk, number: int) -> None:
    """Point the node to the first one of its concept. If it is that one, mark the concept's items in the row."""
    node = walk.nodes[number]
    record = store.concepts[node["concept"]]
    if record["node"] < number and walk.nodes[record["node"]]["concept"] == node["concept"]:
        node["first"] = walk.nodes[record["node"]]["first"]
        return
    record["node"] = node["first"] = number
    node["target"], node["n_outside"], node["prefix"] = node["concept"], ABSENT, ABSENT
    for word in range(walk.sizes[0]["width"]):
        _masks(walk, number, word)["closure"] = ZERO
    start, n_inside = number * walk.sizes[0]["width"], 0
    for item in member(store.intents.sets, node["concept"]):
        place = wide(walk.place[np.uint32(item)])
        walk.masks[np.uint64(start + (max(place - 1, 0) >> 6))]["closure"] |= bit(place - 1) * np.uint64(place > 0)
        n_inside += place > 0
    node["n_inside"] = n_inside


@inline
def _candidates(walk: Walk, number: int, word: int) -> np.uint64:
    """The later items, outside the node's closure, that extend each of its subsets to a node."""
    node = walk.nodes[number]
    low, high = max(node["last"] + 1 - 64 * word, 0), walk.sizes[0]["length"] - 64 * word
    if low >= 64:
        return ZERO
    mask = (~ZERO << np.uint64(low)) & (~ZERO if high >= 64 else bit(high) - ONE)
    mask &= ~_masks(walk, wide(node["first"]), word)["closure"]
    for j in range(node["size"]):
        mask &= _masks(walk, wide(walk.subsets[node["subsets"] + j]["node"]), word)["children"]
    return np.uint64(mask)


@inline
def _is_redundant(walk: Walk, number: int, position: int) -> bool:
    """Whether, with the item at `position` added, one of the node's items follows from the others."""
    node = walk.nodes[number]
    for j in range(node["size"]):
        subset = walk.subsets[node["subsets"] + j]
        first, own = wide(walk.nodes[_child(walk, wide(subset["node"]), position)]["first"]), wide(subset["lacking"])
        if _masks(walk, first, own >> 6)["closure"] & bit(own) != ZERO:
            return True
    return False


@inline
def _prepare_level(store: Store, walk: Walk) -> None:
    """Give the nodes of one size their candidates as children. A loop of its own lets their cache misses overlap."""
    sizes, intents = walk.sizes[0], store.intents.sets
    stop = sizes["n_nodes"]
    for number in range(sizes["n_prepared"], stop):
        prefetch(intents.values, intents.offsets[walk.nodes[min(number + _NODES_AHEAD, stop - 1)]["concept"]])
        _meet_concept(store, walk, number)
        for word in range(sizes["width"]):
            _masks(walk, number, word)["children"] = _candidates(walk, number, word)
    sizes["n_prepared"] = stop


@inline
def _expect_candidates(store: Store, walk: Walk) -> None:
    """Prefetch the records of the next nodes' candidates, so that their cache misses overlap."""
    sizes, n_candidates = walk.sizes[0], 0
    while sizes["n_expected"] < sizes["n_prepared"] and n_candidates < _CANDIDATES_AHEAD:
        number = sizes["n_expected"]
        for word in range(sizes["width"]):
            for offset in bits_of(_masks(walk, number, word)["children"]):
                expect(store.generators, wide(walk.nodes[number]["generator"]), walk.row[64 * word + offset])
                n_candidates += 1
        sizes["n_expected"] = number + 1


@inline
def _add_child(store: Store, walk: Walk, number: int, position: int, generator: int) -> None:
    node, start = walk.nodes[number], wide(np.uint32(walk.sizes[0]["n_subsets"]))
    for j in range(node["size"]):
        own, subset = walk.subsets[node["subsets"] + j], walk.subsets[start + j]
        subset["node"], subset["lacking"] = _child(walk, wide(own["node"]), position), own["lacking"]
    prefix = walk.subsets[start + node["size"]]
    prefix["node"], prefix["lacking"] = number, position
    _add_node(store, walk, generator, node["size"] + 1, position)


@inline
def _extend(store: Store, walk: Walk, number: int, adding: bool) -> None:
    """Each of the node's candidates is a node, or in the border, or not minimal."""
    generator = wide(walk.nodes[number]["generator"])
    is_leaf = _is_at_floor(store, generator)
    for word in range(walk.sizes[0]["width"]):
        masks, children = _masks(walk, number, word), ZERO
        masks["first_child"] = walk.sizes[0]["n_nodes"]
        for offset in bits_of(masks["children"]):
            position = 64 * word + offset
            item = walk.row[position]
            extended = NONE if is_leaf else extension(store.generators, generator, item, ABSENT)
            if extended == NONE:
                if adding and not _is_redundant(walk, number, position):
                    add_query(walk, number, item, generator)
            elif not adding and _is_at_floor(store, extended):
                add_query(walk, number, item, extended)
            else:
                children |= bit(position)
                _add_child(store, walk, number, position, extended)
        masks["children"] = children


@step
def start_walk(store: Store, walk: Walk, row: Codes, item_counts: Ints, adding: bool) -> None:
    """Number the row's items, and begin at the empty set."""
    sizes = walk.sizes[0]
    for position in range(sizes["length"]):
        walk.place[walk.row[position]] = 0
    sizes["length"], sizes["width"] = len(row), (len(row) >> 6) + 1
    sizes["n_nodes"] = sizes["n_subsets"] = sizes["n_queries"] = sizes["n_outside"] = 0
    sizes["n_prepared"] = sizes["n_expected"] = sizes["n_extended"] = sizes["n_edited"] = 0
    for position in range(len(row)):
        walk.row[position] = item_counts[row[position]] << 32 | row[position]
    sort_codes(walk.row[: len(row)])
    for position in range(len(row)):
        walk.row[position] &= 0xFFFFFFFF
        walk.place[walk.row[position]] = position + 1
    empty = extension(store.generators, NONE, ABSENT, ABSENT)
    if empty != NONE and (adding or not _is_at_floor(store, empty)):
        _add_node(store, walk, empty, 0, ABSENT)
    elif adding or empty != NONE:
        add_query(walk, ABSENT, ABSENT, empty)


@inline
def _has_room(walk: Walk) -> bool:
    """For one node's children. Any node may later become a query."""
    sizes = walk.sizes[0]
    n_nodes = sizes["n_nodes"] + sizes["length"]
    return bool(
        n_nodes <= len(walk.nodes)
        and n_nodes * sizes["width"] <= len(walk.masks)
        and sizes["n_subsets"] + sizes["length"] * LONGEST_GENERATOR <= len(walk.subsets)
        and sizes["n_queries"] + n_nodes <= len(walk.queries)
    )


def walk_with_room(walk: Walk, longest: int) -> Walk:
    sizes = walk.sizes[0]
    n_nodes = sizes["n_nodes"] + sizes["length"]
    return walk._replace(
        nodes=ample(walk.nodes, n_nodes),
        masks=ample(walk.masks, n_nodes * sizes["width"] + longest),
        subsets=ample(walk.subsets, sizes["n_subsets"] + sizes["length"] * LONGEST_GENERATOR),
        queries=ample(walk.queries, sizes["n_queries"] + n_nodes),
        outside=ample(walk.outside, sizes["n_outside"] + longest),
    )


@step
def walk_on(store: Store, walk: Walk, adding: bool) -> bool:
    """List the nodes and the border. False if it needs room to go on."""
    sizes = walk.sizes[0]
    while sizes["n_extended"] < sizes["n_nodes"]:
        number = wide(np.uint32(sizes["n_extended"]))
        if not _has_room(walk):
            return False
        if number == sizes["n_prepared"]:
            _prepare_level(store, walk)
        if number == sizes["n_expected"]:
            _expect_candidates(store, walk)
        _extend(store, walk, number, adding)
        sizes["n_extended"] = number + 1
    return True


def new_walk() -> Walk:
    """One without any room."""
    kinds = NODE, SUBSET, MASKS, QUERY, np.int32, np.int64, np.int32
    return Walk(np.zeros(1, SIZES), *(np.zeros(0, kind) for kind in kinds))
