"""Adding one row, and its inverse.

Algorithms 1 and 2 of the incremental paper, with the generators split by Proposition 1 of the merge paper.
A step that runs out of room returns False. The caller makes room and calls again, and the step goes on where it was.
"""

from typing import Any, NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import copy, sort_codes, sort_distinct
from rulebase._core.jit import DONE, FULL, boxed_kernel, inline, step
from rulebase._core.table import ABSENT, find, has_room, hash_of
from rulebase._engine.live.columns import (
    Columns,
    can_read_all,
    chain_queries,
    close_inside,
    close_outside,
    count_of,
    open_root,
    write_query,
)
from rulebase._engine.live.generators import NONE, expect, extension
from rulebase._engine.live.store import (
    Store,
    StoredRows,
    add_concept,
    add_generator,
    assign,
    begin_update,
    is_full,
    set_count,
    set_presence,
    store_row,
)
from rulebase._engine.live.walk import Walk, add_query, start_walk, walk_on

# In place of the number of a stored row.
NO_ROW, NEW_ROW = -1, -2
# Beside DONE and FULL: there was no room to store a new row, so nothing has happened.
NOT_STORED = -1


class UpdateState(NamedTuple):
    store: Store
    rows: StoredRows
    walk: Walk
    columns: Columns


@inline
def _list_outside(store: Store, item_counts: Ints, walk: Walk, first: np.void, genitor: int) -> None:
    """The genitor's items outside the row, less those that generate it by themselves."""
    start = end = walk.sizes[0]["n_outside"]
    too_low = store.concepts[genitor]["count"] if first["size"] else -1
    for item in member(store.intents.sets, genitor):
        walk.outside[np.uint64(end)] = item
        end += (walk.place[np.uint32(item)] == 0) & (item_counts[np.uint32(item)] > too_low)
    first["outside"], first["n_outside"], walk.sizes[0]["n_outside"] = start, end - start, end


@inline
def _extending_items(store: Store, item_counts: Ints, walk: Walk, node: np.void, genitor: int) -> tuple[int, int]:
    """Where in `walk.outside` the genitor's items are that may extend the node: those that extend its prefix.

    The prefix has the node's rarest items, so few pass. Nodes with one prefix follow each other, and share the answer.
    """
    first = walk.nodes[node["first"]]
    if first["n_outside"] == ABSENT:
        _list_outside(store, item_counts, walk, first, genitor)
    start, stop = wide(first["outside"]), first["outside"] + first["n_outside"]
    if node["size"] <= 1:
        return start, stop
    prefix = wide(walk.subsets[node["subsets"] + node["size"] - 1]["node"])
    if first["prefix"] != prefix:
        items, generator, n = walk.outside[start:stop], wide(walk.nodes[prefix]["generator"]), 0
        for item in items:
            expect(store.generators, generator, wide(item))
        for i in range(len(items)):
            if extension(store.generators, generator, wide(items[i]), genitor) != NONE:
                items[n], items[i] = items[i], items[n]
                n += 1
        first["prefix"], first["n_extending"] = prefix, n
    return start, start + first["n_extending"]


@inline
def _is_minimal(store: Store, walk: Walk, node: np.void, item: int, genitor: int) -> bool:
    """Whether the item extends the node's other subsets, as it does its prefix, to generators above the genitor."""
    for j in range(node["size"] - 2, -1, -1):
        subset = walk.nodes[walk.subsets[node["subsets"] + j]["node"]]
        if extension(store.generators, wide(subset["generator"]), item, genitor) == NONE:
            return False
    return True


@inline
def _extend_genitor(store: Store, item_counts: Ints, walk: Walk, node: np.void, genitor: int) -> None:
    """Proposition 1: a generator that leaves for a new concept, and an item of the genitor that the row lacks,
    make a generator of the genitor where that is minimal."""
    start, stop = _extending_items(store, item_counts, walk, node, genitor)
    for item in walk.outside[start:stop]:
        if _is_minimal(store, walk, node, wide(item), genitor):
            add_generator(store, wide(node["generator"]), wide(item), genitor)


@inline
def _retract_genitor(store: Store, item_counts: Ints, walk: Walk, node: np.void, genitor: int) -> None:
    """The inverse: when a generator comes back to the genitor, its extensions are no longer minimal."""
    start, stop = _extending_items(store, item_counts, walk, node, genitor)
    for item in walk.outside[start:stop]:
        extended = extension(store.generators, wide(node["generator"]), wide(item), ABSENT)
        if extended != NONE:
            assign(store, extended, ABSENT)


@inline
def _lacks_room(store: Store, walk: Walk) -> bool:
    return is_full(store) or walk.sizes[0]["n_outside"] + store.totals[0]["longest"] > len(walk.outside)


@step
def _modify_and_split(store: Store, item_counts: Ints, walk: Walk, intent: Codes) -> bool:
    """A concept inside the row is modified. Any other is a genitor: its part inside the row is a new concept."""
    sizes = walk.sizes[0]
    for number in range(sizes["n_edited"], sizes["n_nodes"]):
        if _lacks_room(store, walk):
            return False
        node, sizes["n_edited"] = walk.nodes[number], number + 1
        concept = wide(node["concept"])
        if node["first"] == number:
            count, items = store.concepts[concept]["count"] + 1, member(store.intents.sets, concept)
            if node["n_inside"] == len(items):
                set_count(store, concept, count)
            else:
                size = 0
                for item in items:
                    intent[np.uint64(size)] = item
                    size += walk.place[np.uint32(item)] > 0
                node["target"] = add_concept(store, intent[:size], count)
        target = wide(walk.nodes[node["first"]]["target"])
        if target != concept:
            assign(store, wide(node["generator"]), target)
            _extend_genitor(store, item_counts, walk, node, concept)
    return True


@step
def _admit_row(store: Store, walk: Walk, row: Codes) -> bool:
    """With a floor of 1, no row held the sets of the border before. So they all generate the new row itself."""
    sizes, concept = walk.sizes[0], ABSENT
    while sizes["n_queries"]:
        if is_full(store):
            return False
        concept = add_concept(store, row, 1) if concept == ABSENT else concept
        sizes["n_queries"] -= 1
        query = walk.queries[sizes["n_queries"]]
        add_generator(store, wide(query["generator"]), wide(query["item"]), concept)
    return True


@inline
def _lift(store: Store, rows: StoredRows, walk: Walk, columns: Columns, number: int, row: Codes) -> None:
    """A set of the border that has just reached the floor is a generator."""
    query, size, floor = walk.queries[number], write_query(walk, columns, number), store.totals[0]["floor"]
    most = rows.item_counts[query["item"]] if size else store.totals[0]["n_present"]
    if most >= floor and count_of(rows, walk.place, columns, size) == floor:
        concept = add_concept(store, columns.closure[: close_inside(walk.place, columns, size, row)], floor)
        add_generator(store, wide(query["generator"]), wide(query["item"]), concept)


@inline
def _find_genitor(store: Store, rows: StoredRows, walk: Walk, columns: Columns, number: int) -> None:
    """A concept that only the removed row kept closed goes back into the closure it has now."""
    node, size = walk.nodes[walk.queries[number]["node"]], write_query(walk, columns, number)
    n_gained = close_outside(rows, walk.place, columns, size, store.concepts[node["concept"]]["count"] - 1)
    if n_gained:
        closure = columns.closure[: copy(member(store.intents.sets, node["concept"]), columns.closure, n_gained)]
        sort_codes(closure)
        node["target"] = find(store.intents, closure, hash_of(closure))


@step
def _consult_rows(store: Store, rows: StoredRows, walk: Walk, columns: Columns, row: Codes, adding: bool) -> bool:
    """Answer the walk's queries, grouped by the item whose rows they read."""
    chain_queries(store.totals, rows, walk, columns)
    for root in range(len(row) + 1):
        open_root(store.totals, rows, walk, columns, root)
        while columns.first_query[root]:
            query = columns.first_query[root] - 1
            if not adding:
                _find_genitor(store, rows, walk, columns, query)
            elif is_full(store):
                return False
            else:
                _lift(store, rows, walk, columns, query, row)
            columns.first_query[root] = walk.queries[query]["next"]
    return True


@step
def _drop_border(store: Store, walk: Walk) -> bool:
    """The concepts at the floor go with the removed row."""
    sizes = walk.sizes[0]
    while sizes["n_queries"]:
        if is_full(store):
            return False
        sizes["n_queries"] -= 1
        generator = wide(walk.queries[sizes["n_queries"]]["generator"])
        concept = wide(store.generators.records[generator]["concept"])
        if store.concepts[concept]["count"]:
            set_count(store, concept, 0)
        assign(store, generator, ABSENT)
    return True


@step
def _unmodify_and_join(store: Store, item_counts: Ints, walk: Walk) -> bool:
    """The inverse of `_modify_and_split`, so largest sets first: a concept loses the row, or joins its genitor."""
    sizes = walk.sizes[0]
    for number in range(sizes["n_nodes"] - sizes["n_edited"] - 1, -1, -1):
        if _lacks_room(store, walk):
            return False
        node, sizes["n_edited"] = walk.nodes[number], sizes["n_nodes"] - number
        concept, target = wide(node["concept"]), wide(walk.nodes[node["first"]]["target"])
        if node["first"] == number:
            set_count(store, concept, store.concepts[concept]["count"] - 1 if target == concept else 0)
        if target != concept:
            assign(store, wide(node["generator"]), target)
            _retract_genitor(store, item_counts, walk, node, target)
    return True


@inline
def _add(store: Store, rows: StoredRows, walk: Walk, columns: Columns, row: Codes) -> bool:
    if not _modify_and_split(store, rows.item_counts, walk, columns.closure):
        return False
    if store.totals[0]["floor"] == 1:
        return _admit_row(store, walk, row)
    return can_read_all(store.totals, walk, columns) and _consult_rows(store, rows, walk, columns, row, True)


@inline
def _remove(store: Store, rows: StoredRows, walk: Walk, columns: Columns, row: Codes) -> bool:
    if not (_drop_border(store, walk) and can_read_all(store.totals, walk, columns)):
        return False
    if not walk.sizes[0]["n_edited"]:
        # The rows must tell whether each concept that stays is still closed.
        for number in range(walk.sizes[0]["n_nodes"]):
            if walk.nodes[number]["first"] == number:
                add_query(walk, number, ABSENT, NONE)
        _consult_rows(store, rows, walk, columns, row, False)
    return _unmodify_and_join(store, rows.item_counts, walk)


@step
def _toggle(state: UpdateState, number: int) -> bool:
    """Add a stored row that is absent, or remove one that is present. If it has been begun, go on with it."""
    store, rows, walk, columns = state
    totals, row = store.totals[0], member(rows.sets, number)
    if not totals["changing"]:
        totals["changing"] = number + 1
        set_presence(store, rows, number, not rows.present[number])
        start_walk(store, walk, row, rows.item_counts, rows.present[number])
    adding = rows.present[number]
    if is_full(store) or not walk_on(store, walk, adding):
        return False
    if not (_add(store, rows, walk, columns, row) if adding else _remove(store, rows, walk, columns, row)):
        return False
    totals["changing"] = 0
    return True


@inline
def _change(state: UpdateState, cells: Codes, number: int, update: int, window: int) -> int:
    store, rows, totals = state.store, state.rows, state.store.totals[0]
    if update != totals["update"]:
        begin_update(store, update)
    if number == NEW_ROW:
        items = cells[: sort_distinct(cells)]
        if len(items) > len(state.walk.row) or not has_room(rows.sets, totals["n_stored"], 1, len(items)):
            return NOT_STORED
        number = totals["n_stored"]
        store_row(store.totals, rows, items)
    elif number == NO_ROW:
        number = totals["changing"] - 1
    while number != NO_ROW:
        if not _toggle(state, number):
            return FULL
        number = totals["oldest"] if totals["n_present"] > window else NO_ROW
    return DONE


@boxed_kernel
def change_row(box: Any, cells: Codes, number: int, update: int, window: int) -> tuple[int, int, int, int]:
    """Add or remove the stored row with this number, and then remove the oldest if more than `window` are present.

    NEW_ROW first stores the cells as a row, so a stream takes one call a row. NO_ROW goes on after FULL.
    Returns the status, and the numbers of concepts, of generators, and of sets and rows kept.
    """
    state = box.state
    status, store, totals = _change(state, cells, number, update, window), state.store, state.store.totals[0]
    n_kept = store.intents.size[0] + totals["n_entered"] + totals["n_stored"]
    return status, totals["n_concepts"], totals["n_generators"], n_kept
