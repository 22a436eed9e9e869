"""The state of a lattice that changes, and the three edits that change it.

Every edit goes into a journal, which can be played backwards and forwards: that undoes a failed update, and shows what
an update changed. An intent keeps its number when it stops being a concept, and a generator until the next update.
"""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, Records, with_capacity
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import position_of
from rulebase._core.jit import inline, kernel, step
from rulebase._core.table import ABSENT, SetTable, has_room, hash_of, intern, with_room
from rulebase._engine.live.generators import NONE, Generators, enter, leave, new_record, number_of, release
from rulebase._engine.live.generators import with_room as generators_with_room

_Scalar = TypeVar("_Scalar", bound=np.generic)
# Arrays grow by at least this much, since each time costs as much as some hundred short rows.
_LEAST_GROWTH = 8192
# The kinds of edit.
COUNT, ASSIGN, PRESENCE = 0, 1, 2

CONCEPT = np.dtype(
    [
        ("count", "i4"),  # 0: not a concept now
        ("n_generators", "i4"),
        ("first_generator", "u4"),
        ("node", "u4"),  # its first node in the current walk; stale unless that node has this concept
        ("reshaped", "i4"),  # 1: its generators changed since its covers were listed
    ]
)
EDIT = np.dtype([("kind", "i4"), ("subject", "i4"), ("other_value", "i4")])  # the value that is not in force
TOTALS = np.dtype(
    [
        ("floor", "i8"),  # concepts are kept from this count up
        ("min_count", "i8"),  # and shown from this one
        ("n_concepts", "i8"),  # those shown
        ("n_generators", "i8"),
        ("n_entered", "i8"),  # generators, shown or not
        ("n_edits", "i8"),
        ("n_applied", "i8"),  # less than n_edits while the journal is played back
        ("n_reshaped", "i8"),
        ("n_stored", "i8"),  # rows, present or not
        ("n_present", "i8"),
        ("oldest", "i8"),  # no row before it is present
        ("longest", "i8"),  # no row is longer
        ("changing", "i8"),  # the row that is being added or removed, plus 1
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
    generators: Generators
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
def _assign(store: Store, generator: int, concept: int) -> None:
    """Move a generator from one concept's list to another's. Either may be ABSENT."""
    totals, generators = store.totals[0], store.generators.records
    record = generators[generator]
    if record["concept"] == ABSENT:
        enter(store.generators, generator)
        totals["n_entered"] += 1
    else:
        owner = store.concepts[np.uint32(record["concept"])]
        if record["previous"] == NONE:
            owner["first_generator"] = record["next"]
        generators[record["previous"]]["next"] = record["next"]
        generators[record["next"]]["previous"] = record["previous"]
        owner["n_generators"] -= 1
        totals["n_generators"] -= owner["count"] >= totals["min_count"]
    record["concept"] = concept
    if concept == ABSENT:
        leave(store.generators, generator)
        totals["n_entered"] -= 1
    else:
        owner = store.concepts[np.uint32(concept)]
        record["previous"], record["next"] = NONE, owner["first_generator"]
        generators[record["next"]]["previous"] = owner["first_generator"] = generator
        owner["n_generators"] += 1
        totals["n_generators"] += owner["count"] >= totals["min_count"]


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
    edit = store.journal[np.uint64(totals["n_edits"])]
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
    old = wide(store.generators.records[generator]["concept"])
    _log(store, ASSIGN, generator, old)
    _mark_reshaped(store, old)
    _mark_reshaped(store, concept)
    _assign(store, generator, concept)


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
            edit["other_value"] = store.generators.records[subject]["concept"]
            _assign(store, subject, value)
        else:
            edit["other_value"] = 1 - value
            _set_presence(store.totals, rows, subject, value)


@inline
def begin_update(store: Store, update: int) -> None:
    """Start another journal. Nothing can bring back the generators that went in the last one."""
    totals = store.totals[0]
    for edit in store.journal[: totals["n_edits"]]:
        if edit["kind"] == ASSIGN and edit["other_value"] != ABSENT:
            release(store.generators, wide(edit["subject"]))
    totals["update"], totals["n_edits"], totals["n_applied"] = update, 0, 0


@inline
def add_generator(store: Store, generator: int, item: int, concept: int) -> None:
    """Give the concept a new generator, which is another one and one more item."""
    assign(store, new_record(store.generators, generator, item), concept)


@inline
def add_concept(store: Store, intent: Codes, count: int) -> int:
    concept = intern(store.intents, intent, hash_of(intent))
    set_count(store, concept, count)
    return concept


@inline
def is_full(store: Store) -> bool:
    """Whether it may lack room for the edits that one generator can bring about, and for starting on another row."""
    most = store.totals[0]["longest"] + 4
    return bool(
        store.totals[0]["n_edits"] + most > len(store.journal)
        or store.generators.use[0]["n_numbered"] + most > len(store.generators.records)
        or not has_room(store.intents.sets, store.intents.size[0], 1, most)
    )


def ample(array: NDArray[_Scalar], needed: int) -> NDArray[_Scalar]:
    """An array that is half full grows along with one that is full, so that growing stays rare."""
    return array if 2 * needed < len(array) else with_capacity(array, 4 * needed + _LEAST_GROWTH)


def store_with_room(store: Store, more_generators: int = 0) -> Store:
    totals, n_intents = store.totals[0], int(store.intents.size[0])
    more, n_items = int(totals["longest"]) + _LEAST_GROWTH, int(store.intents.sets.offsets[n_intents])
    intents = with_room(store.intents, _LEAST_GROWTH + n_intents // 4, 8 * more + n_items // 4)
    return store._replace(
        intents=intents,
        concepts=with_capacity(store.concepts, intents.sets.n),
        generators=generators_with_room(store.generators, more + more_generators),
        journal=ample(store.journal, totals["n_edits"] + more),
        reshaped=with_capacity(store.reshaped, intents.sets.n),
    )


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
def assign_all(store: Store, generators: Ragged, concepts: Codes) -> None:
    """Give the first generators their concepts, outside the journal. Each comes after its subsets."""
    for position in range(len(concepts)):
        items = member(generators, position)
        subset, item = (number_of(store.generators, items[:-1]), wide(items[-1])) if len(items) else (NONE, ABSENT)
        _assign(store, new_record(store.generators, subset, item), wide(concepts[position]))


@kernel
def list_generators(concepts: Records, generators: Records, numbers: Ints) -> None:
    """The generators of these concepts, end to end."""
    end = 0
    for concept in concepts:
        generator = concept["first_generator"]
        while generator != NONE:
            numbers[end], generator = generator, generators[generator]["next"]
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
