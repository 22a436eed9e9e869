"""Adding one row, and its inverse.

Algorithms 1 and 2 of the incremental paper, with the generators split by Proposition 1 of the merge paper.
Each function returns 0, or what it needs more of; the caller then undoes the row, makes room and tries again.
"""

from typing import Any, NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import ZERO, copy, sort_codes, sort_distinct, with_item, without
from rulebase._core.jit import boxed_kernel, inline, step
from rulebase._core.table import ABSENT, expect, find, has_room, hash_of, key_of
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR
from rulebase._engine.live.columns import (
    NO_ROOM,
    Columns,
    close_inside,
    close_outside,
    count_of,
    open_root,
    sort_queries,
)
from rulebase._engine.live.store import (
    NEEDS_COLUMNS,
    NEEDS_ROWS,
    NEEDS_WALK,
    Store,
    StoredRows,
    add_concept,
    add_generator,
    assign,
    concept_of,
    likely_concept,
    play_to,
    set_count,
    set_presence,
    shortage,
    store_row,
)
from rulebase._engine.live.walk import Walk, add_query, walk_inside, write_query

NEW_ROW = -1


class UpdateState(NamedTuple):
    store: Store
    rows: StoredRows
    walk: Walk
    columns: Columns


@inline
def _is_minimal(
    store: Store, generator: Codes, hashed: np.uint64, item: int, genitor: int, first: int, spare: Codes
) -> bool:
    """Whether the item and the generator less any one of its own make a generator above the genitor."""
    size = len(generator)
    rest, subset = spare[: size - 1], spare[size : 2 * size]
    for i in range(size):
        j = first + i - (size if first + i >= size else 0)
        concept = likely_concept(store, hashed - key_of(generator[j]))
        if concept == ABSENT or concept == genitor:  # noqa: SIM109 (Numba would build a tuple)
            return False
    # Nearly all that get this far are minimal, but only comparing the items can tell.
    expect(store.generator_sets, hashed)
    for j in range(size):
        without(generator, j, rest)
        with_item(rest, item, subset)
        concept = concept_of(store, subset, hashed - key_of(generator[j]))
        if concept == ABSENT or concept == genitor:  # noqa: SIM109
            return False
    return True


@inline
def _extending_items(store: Store, item_counts: Ints, walk: Walk, number: int, genitor: int) -> int:
    """List in `walk.outside` the genitor's items outside the row, less those that generate it by themselves."""
    node, n_items = walk.nodes[number], 0
    too_low = store.concepts[genitor]["count"] if node["size"] else -1
    for item in member(store.intents.sets, genitor):
        walk.outside[np.uint32(n_items)] = item
        n_items += (walk.place[np.uint32(item)] == 0) & (item_counts[np.uint32(item)] > too_low)
    return n_items


@inline
def _extend_genitor(store: Store, item_counts: Ints, walk: Walk, number: int, genitor: int) -> None:
    """Proposition 1: a generator that leaves for a new concept, and an item of the genitor that the row lacks,
    make a generator of the genitor where that is minimal."""
    node, commonest = walk.nodes[number], 0
    generator, extended = member(store.generator_sets.sets, node["generator"]), walk.items[: node["size"] + 1]
    items = walk.outside[: _extending_items(store, item_counts, walk, number, genitor)]
    # The subset without the commonest item is the likeliest to fail.
    for j in range(len(generator)):
        commonest = j if item_counts[generator[j]] > item_counts[generator[commonest]] else commonest
    first_asked = node["hash"] - (key_of(generator[commonest]) if len(generator) > 1 else ZERO)
    for item in items:
        expect(store.generator_sets, first_asked + key_of(item))
    for item in items:
        hashed, spare = node["hash"] + key_of(item), walk.items[LONGEST_GENERATOR + 1 :]
        if len(generator) <= 1 or _is_minimal(store, generator, hashed, item, genitor, commonest, spare):
            with_item(generator, item, extended)
            add_generator(store, extended, hashed, genitor)


@inline
def _retract_genitor(store: Store, item_counts: Ints, walk: Walk, number: int, genitor: int) -> None:
    """The inverse: when a generator comes back to the genitor, its extensions are no longer minimal."""
    node = walk.nodes[number]
    generator, extended = member(store.generator_sets.sets, node["generator"]), walk.items[: node["size"] + 1]
    items = walk.outside[: _extending_items(store, item_counts, walk, number, genitor)]
    for item in items:
        expect(store.generator_sets, node["hash"] + key_of(item))
    for item in items:
        if likely_concept(store, node["hash"] + key_of(item)) == ABSENT:
            continue
        with_item(generator, item, extended)
        known = find(store.generator_sets, extended, node["hash"] + key_of(item))
        if known != ABSENT and store.generators[known]["concept"] != ABSENT:
            assign(store, known, wide(ABSENT))


@step
def _modify_and_split(store: Store, item_counts: Ints, walk: Walk, intent: Codes) -> int:
    """A concept inside the row is modified. Any other is a genitor: its part inside the row is a new concept."""
    for number in range(walk.sizes[0]["n_nodes"]):
        if shortage(store):
            return shortage(store)
        node = walk.nodes[number]
        concept = wide(node["concept"])
        if node["first"] == number:
            count, items = store.concepts[concept]["count"] + 1, member(store.intents.sets, concept)
            if node["n_inside"] == len(items):
                set_count(store, concept, count)
            else:
                size = 0
                for item in items:
                    intent[size] = item
                    size += walk.place[item] > 0
                node["target"] = add_concept(store, intent[:size], count)
        target = wide(walk.nodes[node["first"]]["target"])
        if target != concept:
            assign(store, wide(node["generator"]), target)
            _extend_genitor(store, item_counts, walk, number, concept)
    return 0


@step
def _admit_row(store: Store, walk: Walk, row: Codes) -> int:
    """With a floor of 1, the sets that no row held before all generate the new row itself."""
    concept = ABSENT
    for query in range(walk.sizes[0]["n_queries"]):
        if shortage(store):
            return shortage(store)
        concept = add_concept(store, row, store.totals[0]["floor"]) if concept == ABSENT else concept
        items = walk.items[: write_query(store, walk, row, query)]
        add_generator(store, items, hash_of(items), concept)
    return 0


@inline
def _lift(store: Store, rows: StoredRows, walk: Walk, columns: Columns, items: Codes, row: Codes) -> int:
    """A minimal infrequent set that has just reached the floor is a generator."""
    count = rows.item_counts[items[0]] if len(items) else store.totals[0]["n_present"]
    if count >= store.totals[0]["floor"]:
        count = count_of(rows, walk.place, columns, items)
    if count == store.totals[0]["floor"]:
        size = close_inside(walk.place, columns, items, row)
        add_generator(store, items, hash_of(items), add_concept(store, columns.closure[:size], count))
    return NEEDS_COLUMNS if count == NO_ROOM else 0


@inline
def _find_genitor(store: Store, rows: StoredRows, walk: Walk, columns: Columns, items: Codes, number: int) -> int:
    """A concept that only the removed row kept closed goes back into the closure it has now."""
    node = walk.nodes[number]
    n_gained = close_outside(rows, walk.place, columns, items)
    if n_gained > 0:
        closure = columns.closure[: copy(member(store.intents.sets, node["concept"]), columns.closure, n_gained)]
        sort_codes(closure)
        node["target"] = find(store.intents, closure, hash_of(closure))
    return NEEDS_COLUMNS if n_gained == NO_ROOM else 0


@step
def _consult_rows(store: Store, rows: StoredRows, walk: Walk, columns: Columns, row: Codes, adding: bool) -> int:
    """Answer the walk's queries, grouped by the item whose rows they read."""
    sort_queries(store, rows, walk, columns, row)
    for root in range(len(row) + 1):
        open_root(store.totals, rows, columns, row, root)
        query = wide(columns.first_query[root])
        while query != ABSENT:
            items, lacking = walk.items[: write_query(store, walk, row, query)], shortage(store)
            if not lacking and adding:
                lacking = _lift(store, rows, walk, columns, items, row)
            elif not lacking:
                lacking = _find_genitor(store, rows, walk, columns, items, walk.queries[query]["node"])
            if lacking:
                return lacking
            query = wide(walk.queries[query]["next"])
    return 0


@inline
def _drop_or_ask(store: Store, walk: Walk) -> None:
    """A concept at the floor goes with the removed row. The rows must tell whether each other one is still closed."""
    for number in range(walk.sizes[0]["n_nodes"]):
        node = walk.nodes[number]
        if node["first"] == number:
            if store.concepts[node["concept"]]["count"] > store.totals[0]["floor"]:
                add_query(walk, number, ABSENT)
            else:
                node["target"] = ABSENT


@step
def _unmodify_and_join(store: Store, item_counts: Ints, walk: Walk) -> int:
    """The inverse of `_modify_and_split`: a concept loses the row from its count, or joins its genitor, or goes."""
    for number in range(walk.sizes[0]["n_nodes"]):
        if shortage(store):
            return shortage(store)
        node = walk.nodes[number]
        concept, target = wide(node["concept"]), wide(walk.nodes[node["first"]]["target"])
        if node["first"] == number:
            set_count(store, concept, store.concepts[concept]["count"] - 1 if target == concept else 0)
        if target != concept:
            assign(store, wide(node["generator"]), target)
            if target != ABSENT:
                _retract_genitor(store, item_counts, walk, number, target)
    return 0


@inline
def _update(store: Store, rows: StoredRows, walk: Walk, columns: Columns, row: Codes, adding: bool) -> int:
    if not walk_inside(store, walk, row, adding):
        return NEEDS_WALK
    if adding:
        lacking = _modify_and_split(store, rows.item_counts, walk, columns.closure)
        if lacking or store.totals[0]["floor"] == 1:
            return lacking if lacking else _admit_row(store, walk, row)
    else:
        _drop_or_ask(store, walk)
    lacking = _consult_rows(store, rows, walk, columns, row, adding)
    return lacking if lacking or adding else _unmodify_and_join(store, rows.item_counts, walk)


@step
def _toggle(state: UpdateState, number: int) -> int:
    """Add a stored row that is absent, or remove one that is present. Without room, nothing changes."""
    store, rows, walk, columns = state
    totals, row, adding = store.totals[0], member(rows.sets, number), not rows.present[number]
    before, lacking = totals["n_edits"], shortage(store)
    if lacking:
        return lacking
    set_presence(store, rows, number, adding)
    for position in range(len(row)):
        walk.place[row[position]] = position + 1
    lacking = _update(store, rows, walk, columns, row, adding)
    for item in row:
        walk.place[item] = 0
    if lacking:
        play_to(store, rows, before)
        totals["n_edits"] = before
    return lacking


@inline
def _change(state: UpdateState, cells: Codes, number: int, update: int, window: int) -> int:
    store, rows, totals = state.store, state.rows, state.store.totals[0]
    if number == NEW_ROW:
        items = cells[: sort_distinct(cells)]
        if len(items) >= len(state.columns.closure) or not has_room(rows.sets, totals["n_stored"], 1, len(items)):
            return NEEDS_ROWS
        totals["update"], totals["n_edits"], totals["n_applied"], number = update, 0, 0, totals["n_stored"]
        store_row(store.totals, rows, items)
    while True:
        lacking = _toggle(state, number)
        if lacking or totals["n_present"] <= window:
            return lacking
        number = totals["oldest"]


@boxed_kernel
def change_row(box: Any, cells: Codes, number: int, update: int, window: int) -> tuple[int, int, int, int]:
    """Add or remove the stored row with this number, and then remove the oldest if more than `window` are present.

    For NEW_ROW, first begin the update and store the cells as a row, unless it NEEDS_ROWS. So a stream takes one call
    a row. Returns 0 or what it needs, and the numbers of concepts, of generators, and of sets and rows kept.
    """
    state = box.state
    lacking, totals = _change(state, cells, number, update, window), state.store.totals[0]
    n_kept = state.store.intents.size[0] + state.store.generator_sets.size[0] + totals["n_stored"]
    return lacking, totals["n_concepts"], totals["n_generators"], n_kept
