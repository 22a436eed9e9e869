"""A lattice that takes and gives up rows, one at a time."""

from typing import NamedTuple

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Ints, Ragged, ragged
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.live.holder import Holder
from rulebase._engine.live.links import Links, Sides, Wanted
from rulebase._engine.live.store import NEEDS_ROWS, PRESENCE
from rulebase._engine.live.update import push_row
from rulebase._engine.live.update import toggle_rows as toggle_rows


class Moved(NamedTuple):
    """The numbers of the rows that an update removed and added."""

    gone: Ints
    come: Ints


class Live(Holder):
    """Rows have no weights, and are numbered as they were stored, whether they are still present or not.

    The caller numbers the updates, and only the last can be read or undone. One that would keep more than
    `max_growth` new itemsets stops short and returns False; it must then be undone.

    `n_concepts` and `n_generators` count those shown, and `n_kept` the itemsets and rows that take up memory.
    """

    def __init__(self, lattice: Lattice, rows: Ragged, n_items: int, floor: int) -> None:
        super().__init__(lattice, rows, n_items, floor)
        self._links = Links(self)
        self.n_concepts, self.n_generators, self.n_kept = self.sizes()

    def push(self, update: int, codes: list[int], n_items: int, window: int, max_growth: int) -> bool:
        """Add one row, and remove the oldest if more than `window` are present. Mostly this is one call of a kernel."""
        lacking, max_kept = NEEDS_ROWS, self.n_kept + max_growth
        if n_items <= self.item_capacity:
            cells = np.array(codes, np.int32)
            lacking, self.n_concepts, self.n_generators, self.n_kept = push_row(self.box, cells, update, window)
        if not lacking:
            return True
        if lacking == NEEDS_ROWS:
            self.begin(update)
            self.store_rows(ragged([sorted(set(codes))]), n_items)
        if not self.present[-1] and not self._toggle_all(np.array([len(self.present) - 1]), max_kept):
            return False
        return self.totals["n_present"] <= window or self._toggle_all(np.array([self.totals["oldest"]]), max_kept)

    def apply(self, update: int, removed: Ints, added: Rows, max_growth: int) -> bool:
        """Remove the rows with these numbers, and add others. Removing first keeps the lattice in between small."""
        self.begin(update)
        numbers = np.append(removed, self.store_rows(added.sets, added.n_items))
        return self._toggle_all(numbers, self.n_kept + max_growth)

    def _toggle_all(self, numbers: Ints, max_kept: int) -> bool:
        done = 0
        for done in self.toggle(numbers, np.inf, max_kept):
            if done < len(numbers):
                progress.report("Updating", done / len(numbers))
        self.n_concepts, self.n_generators, self.n_kept = self.sizes()
        return done == len(numbers)

    def undo(self, update: int) -> None:
        """Take this update back, if it has begun. Its rows stay stored, but not present."""
        if self.totals["update"] == update:
            self.rewind()
            self.begin(update)
        self.n_concepts, self.n_generators, self.n_kept = self.sizes()

    def show_from(self, min_count: int) -> None:
        super().show_from(min_count)
        self.n_concepts, self.n_generators, self.n_kept = self.sizes()

    def moved_rows(self) -> Moved:
        edits = self.state.store.journal[: self.totals["n_edits"]]
        numbers = edits["subject"][edits["kind"] == PRESENCE].astype(np.int64)
        return Moved(numbers[~self.present[numbers]], numbers[self.present[numbers]])

    def sides(self, wanted: Wanted) -> Sides | None:
        """The concepts that the last update touched, with the covers whose rules may differ, if any may."""
        return self._links.sides(wanted)
