"""The arrays that the update kernels work on: making them, growing them and reading them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rulebase._core.arrays import Codes, Flags, Indices, Ints, Ragged, ragged, with_capacity
from rulebase._core.itemsets import count_items, recode, take
from rulebase._core.jit import boxed
from rulebase._core.table import roomy, table_over
from rulebase._engine.counting.scan import completed_counts, count_in
from rulebase._engine.lattice.lattice import Lattice, canonical
from rulebase._engine.live import store as kernels
from rulebase._engine.live.columns import columns_with_room, new_columns
from rulebase._engine.live.generators import no_generators, sets_of, write_concepts
from rulebase._engine.live.store import CONCEPT, EDIT, PRESENCE, TOTALS, Store, StoredRows, ample, store_with_room
from rulebase._engine.live.update import UpdateState
from rulebase._engine.live.walk import new_walk, walk_with_room


class LiveArrays:
    def __init__(self, lattice: Lattice, rows: Ragged, n_items: int, floor: int) -> None:
        totals, concepts = np.zeros(1, TOTALS), np.zeros(lattice.n, CONCEPT)
        concepts["count"], concepts["reshaped"] = lattice.counts, 1
        reshaped = np.arange(lattice.n, dtype=np.int32)
        store = Store(totals, table_over(lattice.intents), concepts, no_generators(), np.zeros(0, EDIT), reshaped)
        self.totals, self.rewound, store = totals[0], False, store_with_room(store, lattice.generators.n)
        self.totals["floor"] = self.totals["min_count"] = floor
        self.totals["n_concepts"] = self.totals["n_reshaped"] = lattice.n
        self.totals["n_present"] = rows.n
        kernels.assign_all(store, lattice.generators, lattice.concept_of)
        empty = np.zeros(0, np.int32)
        stored = StoredRows(ragged([]), np.ones(rows.n, np.bool_), count_items(rows, n_items), empty, empty)
        self.state, self.item_capacity = UpdateState(store, stored, new_walk(), new_columns(0)), 0
        self.store_rows(rows, n_items)

    @property
    def rows(self) -> Ragged:
        """All stored rows, present or not."""
        return self.state.rows.sets.between(0, self.totals["n_stored"])

    @property
    def present(self) -> Flags:
        return self.state.rows.present[: self.totals["n_stored"]]

    @property
    def counts(self) -> Indices:
        """For each numbered intent its count, or 0 if it is not a concept now."""
        return self.state.store.concepts["count"][: self.state.store.intents.size[0]]

    def reserve(self, n_rows: int, n_cells: int, longest: int, n_items: int) -> None:
        """Make room for more rows, up to this length and with codes below `n_items`."""
        store, rows, walk, columns = self.state
        sets = roomy(rows.sets, self.totals["n_stored"], n_rows + 1024, n_cells + 16 * 1024)
        if longest >= len(walk.row) or n_items > self.item_capacity:
            row, place = ample(walk.row, longest), ample(walk.place, n_items)
            walk, columns = walk._replace(row=row, place=place), new_columns(len(row))
        elif sets.offsets is rows.sets.offsets and sets.values is rows.sets.values:
            return
        counts, latest = with_capacity(rows.item_counts, len(walk.place)), with_capacity(rows.latest, len(walk.place))
        present, earlier = with_capacity(rows.present, sets.n), with_capacity(rows.earlier, len(sets.values))
        self.state = UpdateState(store, StoredRows(sets, present, counts, latest, earlier), walk, columns)
        self.grow()

    def grow(self) -> None:
        """Make room for an update to go on."""
        store, rows, walk, columns = self.state
        columns = columns_with_room(store.totals, walk, columns)
        self.state = UpdateState(store_with_room(store), rows, walk_with_room(walk, len(walk.row)), columns)
        self.box, self.item_capacity = boxed(self.state), len(walk.place)

    def store_rows(self, rows: Ragged, n_items: int) -> Ints:
        """Append rows that are not yet present, and return their numbers."""
        self.reserve(rows.n, len(rows.values), int(rows.lengths.max(initial=0)), n_items)
        kernels.store_rows(self.state.store.totals, self.state.rows, rows)
        return np.arange(self.totals["n_stored"] - rows.n, self.totals["n_stored"])

    def toggled_rows(self) -> Ints:
        """The numbers of the rows that the last update added or removed."""
        edits = self.state.store.journal[: self.totals["n_edits"]]
        return np.asarray(edits["subject"][edits["kind"] == PRESENCE], np.int64)

    def rewind(self) -> None:
        kernels.play_to(self.state.store, self.state.rows, 0)

    def replay(self) -> None:
        if self.rewound:
            kernels.play_to(self.state.store, self.state.rows, int(self.totals["n_edits"]))
            self.rewound = False

    @contextmanager
    def as_before(self) -> Iterator[None]:
        """The state before the last update, for as long as the block lasts."""
        try:
            self.rewound = True  # Ctrl-C can strike before the replay, which the next use then makes up for.
            self.rewind()
            yield
        finally:
            self.replay()

    def parts_of(self, concepts: Ints) -> tuple[Ints, Ragged, Ragged, Codes]:
        """Counts, intents, generators and each generator's position among `concepts`."""
        store = self.state.store
        records = store.concepts[concepts]
        owners = np.arange(len(concepts), dtype=np.int32).repeat(records["n_generators"])
        numbers = np.empty(len(owners), np.int64)
        kernels.list_generators(records, store.generators.records, numbers)
        counts = records["count"].astype(np.int64)
        return counts, take(store.intents.sets, concepts), sets_of(store.generators, numbers), owners

    def lattice(self, floor: int, new_code: Indices) -> Lattice:
        counts, intents, generators, owners = self.parts_of(np.flatnonzero(self.counts >= floor))
        return canonical(counts, recode(intents, new_code), recode(generators, new_code), owners)

    def count(self, sets: Ragged) -> Ints:
        """The counts of any itemsets. Only those that are no generators need rows: those of their rarest items."""
        store, concepts = self.state.store, np.empty(sets.n, np.int32)
        write_concepts(store.generators, sets, concepts)
        known = np.where(concepts < 0, -1, store.concepts["count"][concepts]).astype(np.int64)
        return completed_counts(sets, known, self._count_in_rows)

    def _count_in_rows(self, sets: Ragged) -> Ints:
        wanted, read = np.zeros(self.totals["n_stored"], np.bool_), np.zeros(self.item_capacity, np.bool_)
        kernels.mark_rows_of_rarest(self.state.rows, sets, read, wanted)
        return count_in(take(self.rows, np.flatnonzero(wanted & self.present)), self.item_capacity, sets)
