"""The arrays that the update kernels work on: making them, growing them and reading them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rulebase._core.arrays import Codes, Flags, Indices, Ints, Ragged, offsets_of, ragged, with_capacity
from rulebase._core.itemsets import count_items, recode, take
from rulebase._core.jit import boxed
from rulebase._core.table import SetTable, find_all, roomy, table_over, with_room
from rulebase._engine.counting.scan import completed_counts, count_in
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR, Lattice, canonical
from rulebase._engine.live import store as kernels
from rulebase._engine.live.columns import new_columns
from rulebase._engine.live.store import CONCEPT, EDIT, GENERATOR, PRESENCE, TOTALS, Store, StoredRows
from rulebase._engine.live.update import UpdateState
from rulebase._engine.live.walk import new_walk


class LiveArrays:
    def __init__(self, lattice: Lattice, rows: Ragged, n_items: int, floor: int) -> None:
        concepts = np.zeros(lattice.n, CONCEPT)
        concepts["count"], concepts["reshaped"] = lattice.counts, 1
        store = Store(
            np.zeros(1, TOTALS),
            table_over(lattice.intents),
            concepts,
            table_over(lattice.generators),
            np.zeros(lattice.generators.n, GENERATOR),
            np.zeros(4096, EDIT),
            np.arange(lattice.n, dtype=np.int32),
        )
        self.totals = store.totals[0]
        self.totals["floor"] = self.totals["min_count"] = floor
        self.totals["n_concepts"] = self.totals["n_reshaped"] = lattice.n
        kernels.assign_all(store, lattice.concept_of)
        _note_prefixes(store)
        empty = np.zeros(0, np.int32)
        stored = StoredRows(ragged([]), np.ones(rows.n, np.bool_), count_items(rows, n_items), empty, empty)
        self.state = UpdateState(store, stored, new_walk(4096, 0, 0), new_columns(4096, 0))
        self.item_capacity, self.rewound = 0, False
        self.store_rows(rows, n_items)
        self.totals["n_present"] = rows.n
        self.grow(kernels.NEEDS_TABLES)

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

    def _install(self, state: UpdateState) -> None:
        self.state, self.box = state, boxed(state)
        self.item_capacity = len(state.walk.place)

    def reserve(self, n_rows: int, n_cells: int, longest: int, n_items: int) -> None:
        """Make room for more rows, up to this length and with codes below `n_items`."""
        store, rows, walk, columns = self.state
        sets = roomy(rows.sets, self.totals["n_stored"], n_rows, n_cells)
        if longest >= len(columns.closure) or n_items > self.item_capacity:
            longest, n_items = max(2 * longest, len(columns.closure) - 1), max(2 * n_items, self.item_capacity)
            walk, columns = new_walk(4096, longest, n_items), new_columns(4096, longest)
        elif sets.offsets is rows.sets.offsets and sets.values is rows.sets.values and self.item_capacity:
            return
        counts, latest = with_capacity(rows.item_counts, n_items), with_capacity(rows.latest, n_items)
        present, earlier = with_capacity(rows.present, sets.n), with_capacity(rows.earlier, len(sets.values))
        self._install(UpdateState(store, StoredRows(sets, present, counts, latest, earlier), walk, columns))

    def grow(self, lacking: int) -> None:
        store, rows, walk, columns = self.state
        longest = len(columns.closure) - 1
        if lacking == kernels.NEEDS_WALK:
            walk = new_walk(3 * len(walk.nodes), longest, self.item_capacity)
        elif lacking == kernels.NEEDS_COLUMNS:
            columns = new_columns(4 * len(columns.rows), longest)
        elif lacking == kernels.NEEDS_JOURNAL:
            store = store._replace(journal=with_capacity(store.journal, 4 * len(store.journal)))
        else:
            intents = _with_spare(store.intents, 4096, 4096 * 16 + longest + 1)
            sets = _with_spare(store.generator_sets, 4096 + longest, (4096 + longest) * LONGEST_GENERATOR)
            concepts = with_capacity(store.concepts, intents.sets.n)
            reshaped = with_capacity(store.reshaped, intents.sets.n)
            generators = with_capacity(store.generators, sets.sets.n)
            store = Store(store.totals, intents, concepts, sets, generators, store.journal, reshaped)
        self._install(UpdateState(store, rows, walk, columns))

    def store_rows(self, rows: Ragged, n_items: int) -> Ints:
        """Append rows that are not yet present, and return their numbers."""
        self.reserve(rows.n + 1024, len(rows.values) + 16 * 1024, int(rows.lengths.max(initial=0)), n_items + 1)
        kernels.store_rows(self.state.store.totals, self.state.rows, rows)
        return np.arange(self.totals["n_stored"] - rows.n, self.totals["n_stored"])

    def begin(self, update: int) -> None:
        """Start the journal of another update."""
        self.totals["n_edits"] = self.totals["n_applied"] = 0
        self.totals["update"] = update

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
        kernels.list_generators(store, concepts, numbers)
        counts = records["count"].astype(np.int64)
        return counts, take(store.intents.sets, concepts), take(store.generator_sets.sets, numbers), owners

    def lattice(self, floor: int, new_code: Indices) -> Lattice:
        counts, intents, generators, owners = self.parts_of(np.flatnonzero(self.counts >= floor))
        return canonical(counts, recode(intents, new_code), recode(generators, new_code), owners)

    def count(self, sets: Ragged) -> Ints:
        """The counts of any itemsets. Only those that are no generators need rows: those of their rarest items."""
        store = self.state.store
        numbers = find_all(store.generator_sets, sets)
        concepts = np.where(numbers < 0, -1, store.generators["concept"][numbers])
        known = np.where(concepts < 0, -1, store.concepts["count"][concepts]).astype(np.int64)
        return completed_counts(sets, known, self._count_in_rows)

    def _count_in_rows(self, sets: Ragged) -> Ints:
        wanted, read = np.zeros(self.totals["n_stored"], np.bool_), np.zeros(self.item_capacity, np.bool_)
        kernels.mark_rows_of_rarest(self.state.rows, sets, read, wanted)
        return count_in(take(self.rows, np.flatnonzero(wanted & self.present)), self.item_capacity, sets)


def _note_prefixes(store: Store) -> None:
    """Note each generator's prefix and last item. A walk would find them too, but one cache miss at a time."""
    offsets, items = sets = store.generator_sets.sets
    last_at = offsets[1:][filled := sets.lengths > 0] - 1
    prefixes = Ragged(offsets - offsets_of(filled), np.delete(items, last_at))
    store.generators["prefix"][filled] = find_all(store.generator_sets, prefixes)[filled] + 1
    store.generators["last"][filled] = items[last_at]


def _with_spare(table: SetTable, n_sets: int, n_items: int) -> SetTable:
    """A table that is nearly full grows along with one that is, so that growing stays rare."""
    size = int(table.size[0])
    return with_room(table, n_sets + size // 4, n_items + int(table.sets.offsets[size]) // 4)
