"""The state of a lattice that changes, and the three edits that change it.

Itemsets keep their numbers when they stop being concepts or generators. Every edit goes into a journal, which
can be played backwards and forwards: that undoes a failed update, and shows what an update changed.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, Records
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import position_of
from rulebase._core.jit import inline, kernel, step
from rulebase._core.table import ABSENT, SetTable, find, has_room, hash_of, intern, only_match
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR

# What an update returns when it stops for want of room.
NEEDS_TABLES, NEEDS_JOURNAL, NEEDS_WALK, NEEDS_COLUMNS, NEEDS_ROWS = 2, 3, 4, 5, 6
# The kinds of edit.
COUNT, ASSIGN, PRESENCE = 0, 1, 2

CONCEPT = np.dtype(
    [
        ("count", "i4"),  # 0: not a concept now
        ("n_generators", "i4"),
        ("first_generator", "i4"),
        ("node", "i4"),  # its first node in the current walk; stale unless that node has this concept
        ("reshaped", "i4"),  # 1: its generators changed since its covers were listed
    ]
)
GENERATOR = np.dtype(
    [
        ("concept", "i4"),
        ("previous", "i4"),  # among the generators of its concept
        ("next", "i4"),
        ("prefix", "i4"),  # 0, or 1 + the number of the set less its last item, once a walk has met it
        ("last", "i4"),  # and that item
    ]
)
EDIT = np.dtype([("kind", "i4"), ("subject", "i4"), ("other_value", "i4")])  # the value that is not in force
TOTALS = np.dtype(
    [
        ("floor", "i8"),  # concepts are kept from this count up
        ("min_count", "i8"),  # and shown from this one
        ("n_concepts", "i8"),  # those shown
        ("n_generators", "i8"),
        ("n_edits", "i8"),
        ("n_applied", "i8"),  # less than n_edits while the journal is played back
        ("n_reshaped", "i8"),
        ("n_stored", "i8"),  # rows, present or not
        ("n_present", "i8"),
        ("oldest", "i8"),  # no row before it is present
        ("longest", "i8"),  # no row is longer
        ("update", "i8"),  # the update that the journal belongs to
    ]
)


class StoredRows(NamedTuple):
    sets: Ragged
    present: Flags
    item_counts: Ints
    latest: Codes  # for each item, the last row that holds it, plus 1
    earlier: Codes  # beside each stored item, the row before that holds it, plus 1


class Store(NamedTuple):
    totals: Records  # one TOTALS
    intents: SetTable
    concepts: Records
    generator_sets: SetTable
    generators: Records
    journal: Records
    reshaped: Codes


@inline
def _set_count(store: Store, concept: int, count: int) -> None:
    totals, record = store.totals[0], store.concepts[concept]
    shown = int(count >= totals["min_count"]) - int(record["count"] >= totals["min_count"])
    totals["n_concepts"] += shown
    totals["n_generators"] += shown * record["n_generators"]
    record["count"] = count


@inline
def _assign(totals: Records, concepts: Records, generators: Records, generator: int, concept: int) -> None:
    """Move a generator from one concept's list to another's. Either may be ABSENT."""
    record = generators[generator]
    if record["concept"] != ABSENT:
        owner = concepts[record["concept"]]
        if record["previous"] == ABSENT:
            owner["first_generator"] = record["next"]
        else:
            generators[record["previous"]]["next"] = record["next"]
        if record["next"] != ABSENT:
            generators[record["next"]]["previous"] = record["previous"]
        owner["n_generators"] -= 1
        totals[0]["n_generators"] -= owner["count"] >= totals[0]["min_count"]
    record["concept"] = concept
    if concept != ABSENT:
        owner = concepts[concept]
        record["previous"], record["next"] = ABSENT, owner["first_generator"] if owner["n_generators"] else ABSENT
        if record["next"] != ABSENT:
            generators[record["next"]]["previous"] = generator
        owner["first_generator"] = generator
        owner["n_generators"] += 1
        totals[0]["n_generators"] += owner["count"] >= totals[0]["min_count"]


@step
def _set_presence(totals: Records, rows: StoredRows, row: int, present: int) -> None:
    rows.present[row], change = present, 2 * present - 1
    for item in member(rows.sets, row):
        rows.item_counts[item] += change
    totals[0]["n_present"] += change
    oldest = min(totals[0]["oldest"], row)
    while oldest < totals[0]["n_stored"] and not rows.present[oldest]:
        oldest += 1
    totals[0]["oldest"] = oldest


@inline
def _log(store: Store, kind: int, subject: int, old_value: int) -> None:
    totals = store.totals[0]
    edit = store.journal[totals["n_edits"]]
    edit["kind"], edit["subject"], edit["other_value"] = kind, subject, old_value
    totals["n_edits"] = totals["n_applied"] = totals["n_edits"] + 1


@inline
def _mark_reshaped(store: Store, concept: int) -> None:
    if concept != ABSENT and not store.concepts[concept]["reshaped"]:
        store.concepts[concept]["reshaped"] = 1
        store.reshaped[store.totals[0]["n_reshaped"]] = concept
        store.totals[0]["n_reshaped"] += 1


@inline
def set_count(store: Store, concept: int, count: int) -> None:
    _log(store, COUNT, concept, store.concepts[concept]["count"])
    _set_count(store, concept, count)


@inline
def assign(store: Store, generator: int, concept: int) -> None:
    old = wide(store.generators[generator]["concept"])
    _log(store, ASSIGN, generator, old)
    _mark_reshaped(store, old)
    _mark_reshaped(store, concept)
    _assign(store.totals, store.concepts, store.generators, generator, concept)


@inline
def set_presence(store: Store, rows: StoredRows, row: int, present: bool) -> None:
    _log(store, PRESENCE, row, not present)
    _set_presence(store.totals, rows, row, wide(present))


@kernel
def play_to(store: Store, rows: StoredRows, n_applied: int) -> None:
    """Undo or redo edits until the first `n_applied` are in force. Each trades its value with the store's."""
    totals = store.totals[0]
    while totals["n_applied"] != n_applied:
        backwards = totals["n_applied"] > n_applied
        edit = store.journal[totals["n_applied"] - backwards]
        totals["n_applied"] += -1 if backwards else 1
        subject, value = wide(edit["subject"]), wide(edit["other_value"])
        if edit["kind"] == COUNT:
            edit["other_value"] = store.concepts[subject]["count"]
            _set_count(store, subject, value)
        elif edit["kind"] == ASSIGN:
            edit["other_value"] = store.generators[subject]["concept"]
            _assign(store.totals, store.concepts, store.generators, subject, value)
        else:
            edit["other_value"] = 1 - value
            _set_presence(store.totals, rows, subject, value)


@inline
def likely_concept(store: Store, hashed: np.uint64) -> int:
    """The concept that the itemset with this hash generates, if it is a generator at all; or ABSENT, or SEVERAL.

    This compares no items, and so spares two cache misses wherever it is enough to rule an itemset out.
    """
    generator = only_match(store.generator_sets, hashed)
    return generator if generator < 0 else wide(store.generators[generator]["concept"])


@inline
def concept_of(store: Store, items: Codes, hashed: np.uint64) -> int:
    """The concept that this itemset generates, or ABSENT if it is no generator."""
    generator = find(store.generator_sets, items, hashed)
    return ABSENT if generator == ABSENT else wide(store.generators[generator]["concept"])


@inline
def add_generator(store: Store, items: Codes, hashed: np.uint64, concept: int) -> None:
    known = store.generator_sets.size[0]
    generator = intern(store.generator_sets, items, hashed)
    if generator == known:
        store.generators[generator]["concept"] = ABSENT
    assign(store, generator, concept)


@inline
def add_concept(store: Store, intent: Codes, count: int) -> int:
    concept = intern(store.intents, intent, hash_of(intent))
    set_count(store, concept, count)
    return concept


@inline
def shortage(store: Store) -> int:
    """What is too full for the edits that one generator can bring about, or 0."""
    most = store.totals[0]["longest"] + 1
    if store.totals[0]["n_edits"] + most + 2 >= len(store.journal):
        return NEEDS_JOURNAL
    roomy = has_room(store.intents.sets, store.intents.size[0], 1, most)
    roomy &= has_room(store.generator_sets.sets, store.generator_sets.size[0], most, most * LONGEST_GENERATOR)
    return 0 if roomy else NEEDS_TABLES


@kernel
def store_rows(totals: Records, rows: StoredRows, new: Ragged) -> None:
    """Append rows that are not yet present."""
    for position in range(len(new.offsets) - 1):
        store_row(totals, rows, member(new, position))


@step
def store_row(totals: Records, rows: StoredRows, items: Codes) -> None:
    row = totals[0]["n_stored"]
    at = rows.sets.offsets[row]
    for item in items:
        rows.sets.values[at], rows.earlier[at], rows.latest[item] = item, rows.latest[item], row + 1
        at += 1
    rows.sets.offsets[row + 1] = at
    totals[0]["n_stored"], totals[0]["longest"] = row + 1, max(totals[0]["longest"], len(items))


@kernel
def assign_all(store: Store, concepts: Codes) -> None:
    """Give the first generators their concepts, outside the journal."""
    for generator in range(len(concepts)):
        store.generators[generator]["concept"] = ABSENT
        _assign(store.totals, store.concepts, store.generators, generator, wide(concepts[generator]))


@kernel
def list_generators(store: Store, concepts: Ints, generators: Ints) -> None:
    """The generators of these concepts, end to end."""
    end = 0
    for concept in concepts:
        generator = store.concepts[concept]["first_generator"]
        for _ in range(store.concepts[concept]["n_generators"]):
            generators[end] = generator
            generator = store.generators[generator]["next"]
            end += 1


@kernel
def mark_rows_of_rarest(rows: StoredRows, sets: Ragged, read: Flags, wanted: Flags) -> None:
    """Mark the rows of each set's rarest item: no other row can hold the set."""
    for position in range(len(sets.offsets) - 1):
        rarest = ABSENT
        for item in member(sets, position):
            rarest = item if rarest == ABSENT or rows.item_counts[item] < rows.item_counts[rarest] else rarest
        if rarest == ABSENT:
            for row in range(len(wanted)):
                wanted[row] = True
        elif not read[rarest]:
            read[rarest], row = True, rows.latest[rarest] - 1
            while row >= 0:
                wanted[row] = True
                row = rows.earlier[rows.sets.offsets[row] + position_of(member(rows.sets, row), rarest)] - 1
