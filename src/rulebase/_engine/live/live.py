"""A lattice that takes and gives up rows, one at a time."""

from typing import NamedTuple

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Ints, Ragged
from rulebase._core.jit import DONE
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import MAX_ROWS, Lattice
from rulebase._engine.live.arrays import LiveArrays
from rulebase._engine.live.links import BeforeAndAfter, ChangeScope, CoverLinks
from rulebase._engine.live.update import NEW_ROW, NO_ROW, NOT_STORED, change_row

# A row that needs a longer walk would hold Ctrl-C up, and mining again is about as quick.
_LONGEST_WALK = 8_000_000
_ROWS_A_REPORT = 32
_NO_CELLS = np.zeros(0, np.int32)


class Moved(NamedTuple):
    """The numbers of the rows that an update removed and added."""

    gone: Ints
    come: Ints


class Live(LiveArrays):
    """Rows have no weights, and are numbered as they were stored, whether they are still present or not.

    The caller numbers the updates, and only the last can be read or undone. One that would keep more than
    `max_growth` new itemsets stops short and returns False; it must then be undone, and no other may follow.

    `n_concepts` and `n_generators` count those shown, and `n_kept` the itemsets and rows that take up memory.
    Generators that have gone are not among those, since their records are used again.
    """

    def __init__(self, lattice: Lattice, rows: Ragged, n_items: int, floor: int) -> None:
        super().__init__(lattice, rows, n_items, floor)
        self._links = CoverLinks(self)
        self._read_sizes()

    def _read_sizes(self) -> None:
        store, totals = self.state.store, self.totals
        self.n_concepts, self.n_generators = int(totals["n_concepts"]), int(totals["n_generators"])
        self.n_kept = int(store.intents.size[0] + totals["n_entered"] + totals["n_stored"])

    def push(self, update: int, codes: list[int], n_items: int, window: int, max_growth: int) -> bool:
        """Add one row, and remove the oldest if more than `window` are present. Mostly this is one call of a kernel."""
        status, max_kept = NOT_STORED, self.n_kept + max_growth
        if n_items <= self.item_capacity:
            status, self.n_concepts, self.n_generators, self.n_kept = change_row(
                self.box, np.array(codes, np.int32), NEW_ROW, update, window
            )
        if status == NOT_STORED:
            self.reserve(1, len(codes), len(codes), n_items)
            return self.push(update, codes, n_items, window, max_growth)
        return status == DONE or self._change(NO_ROW, update, window, max_kept)

    def apply(self, update: int, removed: Ints, added: Rows, max_growth: int) -> bool:
        """Remove the rows with these numbers, and add others. Removing first keeps the lattice in between small."""
        numbers = np.append(removed, self.store_rows(added.sets, added.n_items)) if added.n else removed
        max_kept = self.n_kept + len(numbers) + max_growth
        for done, number in enumerate(numbers.tolist() or [NO_ROW]):
            if done % _ROWS_A_REPORT == _ROWS_A_REPORT - 1:
                progress.report("Updating", done / len(numbers))
            if not self._change(number, update, MAX_ROWS, max_kept):
                return False
        return True

    def _change(self, number: int, update: int, window: int, max_kept: int) -> bool:
        """`change_row`, with all the room that it needs."""
        while True:
            status, self.n_concepts, self.n_generators, self.n_kept = change_row(
                self.box, _NO_CELLS, number, update, window
            )
            if self.n_kept > max_kept or status == DONE:
                return self.n_kept <= max_kept
            walk = self.state.walk.sizes[0]
            if walk["n_nodes"] * walk["width"] + walk["n_queries"] > _LONGEST_WALK:
                return False
            self.grow()
            number = NO_ROW

    def undo(self, update: int) -> None:
        """Take this update back, if it has begun. Its rows stay stored, but not present."""
        if self.totals["update"] == update:
            self.rewind()
            self.totals["n_edits"] = 0
        self._read_sizes()

    def show_from(self, min_count: int) -> None:
        """Count as concepts those from this count up, which is at least the floor."""
        if min_count != self.totals["min_count"]:
            shown = np.flatnonzero(self.counts >= min_count)
            n_generators = self.state.store.concepts["n_generators"][shown].sum()
            self.totals["min_count"], self.totals["n_concepts"] = min_count, len(shown)
            self.totals["n_generators"] = n_generators
            self._read_sizes()

    def moved_rows(self) -> Moved:
        numbers = self.toggled_rows()
        return Moved(numbers[~self.present[numbers]], numbers[self.present[numbers]])

    def sides(self, wanted: ChangeScope) -> BeforeAndAfter | None:
        """The concepts that the last update touched, with the covers whose rules may differ, if any may."""
        return self._links.sides(wanted)
