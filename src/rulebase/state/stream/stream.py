"""The live lattice, and the rows that it has taken since a snapshot."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged
from rulebase._core.itemsets import take
from rulebase._engine import MAX_ROWS, Live, Rows, floor_with_slack, mine_lattice
from rulebase.data.ids import Id, next_id_past
from rulebase.data.items import codes_among
from rulebase.data.transactions import Transactions
from rulebase.readers.iterables import PLAIN_ROWS
from rulebase.state.guard import bounds_of
from rulebase.state.history import Cut, HeldRows, History, Summary, Totals, summed
from rulebase.state.planning.edit import Edit
from rulebase.state.routes import trimmed
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.stream.codes import GrowingCodes, keeps_lists_whole
from rulebase.state.stream.columns import GrowingColumns

# Starting afresh costs about as much as making this many itemsets, however small the model.
_LEAST_GARBAGE = 100_000
# A stream may always grow by this factor, since its base may hold much that is below the threshold.
_GROWTH_BEFORE_WASTE = 1.5


# These are made for every row, and take half as long to make as named tuples or frozen classes. Nothing changes them.
@dataclass(slots=True, eq=False)
class RowEdit:
    """The add of one plain row, planned without a column or an array."""

    codes: list[int]
    id: Id
    given: bool
    next_id: int


@dataclass(slots=True, eq=False)
class StreamState:
    """A stream after one of its updates. `Current` explains the methods."""

    history: "Stream"
    update: int
    settings: Settings
    next_id: int
    n: int
    min_count: int
    n_concepts: int
    n_generators: int
    n_stored: int  # rows that the stream has ever had
    n_cut: int  # rows that edits have cut

    is_live = True

    @property
    def is_stale(self) -> bool:
        return self.history.update != self.update or self.history.is_wasteful

    @property
    def base(self) -> Snapshot:
        return self.history.base

    @property
    def codes(self) -> GrowingCodes:
        return self.history.codes

    def snapshot(self) -> Snapshot:
        return self.history.snapshot(self)

    def recent_snapshot(self) -> Snapshot:
        last = self.history.last_snapshot
        pairs = (last.n, self.n), (last.lattice().size, self.n_concepts + self.n_generators)
        return last if all(max(pair) <= 2 * min(pair) for pair in pairs) else self.snapshot()

    def in_snapshot(self, cut: Cut) -> Cut:
        return Cut(np.cumsum(self.history.present_at(self))[cut.rows] - 1, cut.weights)

    def live(self, lock: AbstractContextManager[object]) -> Self:
        return self

    def plan_row(self, data: Any, ids: list[Id] | None) -> RowEdit | None:
        """The row must plainly need no reading, no check of its id and no time."""
        stream, next_id = self.history, self.next_id
        if type(data) is not list or len(data) != 1 or type(row := data[0]) not in PLAIN_ROWS or not stream.takes_rows:
            return None
        if self.n == MAX_ROWS or (codes := stream.codes.of_plain_row(row)) is None:
            return None
        columns = stream.columns
        if ids is None:
            return RowEdit(codes, str(next_id) if columns.text_ids else next_id, False, next_id + 1)
        if len(ids) != 1 or type(id_ := ids[0]) is not (str if columns.text_ids else int) or columns.row_of(id_) >= 0:
            return None
        return RowEdit(codes, id_, True, next_id_past(next_id, id_))


class Stream(HeldRows):
    """Rows are numbered as stored: the base's, then every later one, present or not.

    An update that does not end in a state which the owner adopts is taken back by `snapshot`, and ends the stream.
    """

    is_weighted, total = False, 0

    def __init__(self, base: Snapshot, lock: AbstractContextManager[object]) -> None:
        whole = base.history.whole
        self.base, self.lock, self.update, self.total = base, lock, 0, base.n
        self.live = Live(base.kept, whole.rows, base.n_items, base.floor)
        self.live.show_from(max(base.min_count, 1))
        self.is_wasteful = False
        self.codes, self.columns, self._cut = GrowingCodes(base.labels), GrowingColumns(whole.columns), list[int]()
        self.last_snapshot, self._snapshot_update = base, 0
        self._least_kept = int(_GROWTH_BEFORE_WASTE * (base.kept.size + base.n))
        self._listed = -1, pl.DataFrame()
        self._follow(base.settings)

    def _follow(self, settings: Settings) -> None:
        """Work out once what each single row would have to."""
        window = settings.window
        self._max_concepts, self._max_size = bounds_of(settings)
        self._max_growth = 2 * self._max_size
        self._window = window if isinstance(window, int) else MAX_ROWS
        self._fixed_count = None if settings.threshold.kind == "support" else settings.threshold.count_for(0)
        # A row that expires may have votes, which only a whole plan takes back.
        expires_plainly = window is None or not (isinstance(window, timedelta) or settings.votes)
        self.takes_rows = keeps_lists_whole(settings.plan) and expires_plainly

    def first_state(self) -> StreamState:
        base = self.base
        return StreamState(
            self, 0, base.settings, base.next_id, base.n, base.min_count, base.n_concepts, base.n_generators, base.n, 0
        )

    @property
    def labels(self) -> pl.Series:
        """The base's, then the later ones as they came."""
        return self.codes.labels

    @property
    def text_ids(self) -> bool:
        return self.columns.text_ids

    @property
    def summaries(self) -> list[Summary]:
        return [Summary(self._present)] if self.total else []

    def entries(self, chosen: Iterable[bool]) -> Iterator[pl.DataFrame]:
        if self.total and next(iter(chosen)):
            yield self._present

    @property
    def _present(self) -> pl.DataFrame:
        if self._listed[0] != self.update:
            self._listed = self.update, self.columns.frame.with_row_index("row").filter(self.live.present)
        return self._listed[1]

    def locate(self, ids: pl.Series | list[Id]) -> Ints:
        rows = map(self.columns.row_of, ids)
        present = self.live.present
        return np.array([row if row >= 0 and present[row] else -1 for row in rows], np.int64)

    def take(self, rows: Ints) -> Transactions:
        return Transactions(self.labels, take(self.live.rows, rows), self.columns.frame[rows])

    def count_in(self, rows: Ints, sets: Ragged) -> Ints | int:
        """The counts of itemsets among some stored rows."""
        return Rows(take(self.live.rows, rows), len(self.codes)).count(sets) if len(rows) else 0

    def advance(self, state: StreamState, edit: Edit | RowEdit) -> StreamState | None:
        """Take the edit row by row. None if the lattice outgrows its bounds on the way."""
        live, columns, settings, n = self.live, self.columns, state.settings, state.n
        if live.rewound:
            live.replay()
        self.update = update = state.update + 1
        if isinstance(edit, RowEdit):
            n += n < self._window
            done = live.push(update, edit.codes, len(self.codes), self._window, self._max_growth)
            columns.push(edit.id, edit.given)
        else:
            settings, n = edit.settings, edit.total_after(n)
            if settings is not state.settings:
                self._follow(settings)
            come = self._encoded(edit.come)
            done = live.apply(update, edit.cut.rows, Rows(come.rows, len(self.codes)), self._max_growth)
            self._cut += edit.cut.rows.tolist()
            if come.n:
                columns.extend(come.columns)
        min_count = self._fixed_count or settings.threshold.count_for(n)
        if min_count != state.min_count:
            live.show_from(max(min_count, 1))
            # A threshold far above the floor leaves most of the lattice unused.
            self.is_wasteful = 4 * self.base.floor + 4 < 3 * min_count
        n_concepts, n_generators = live.n_concepts, live.n_generators
        if not done or n_concepts > self._max_concepts or n_concepts + n_generators > self._max_size:
            return None
        if live.n_kept > self._least_kept and live.n_kept > 2 * (n_concepts + n_generators + n) + _LEAST_GARBAGE:
            self.is_wasteful = True
        self.total = n
        return StreamState(
            self, update, settings, edit.next_id, n, min_count, n_concepts, n_generators, columns.n, len(self._cut)
        )

    def _encoded(self, rows: Transactions) -> Transactions:
        if rows.labels is self.labels or (not rows.n and rows.labels.is_empty()):
            return rows
        codes = np.array([self.codes.code_of(label) for label in rows.labels.to_list()], np.int32)
        return rows.recoded(self.labels, codes)

    def present_at(self, state: StreamState) -> Flags:
        """The one-row path notes no removals, but it only ever drops the oldest row."""
        present = np.ones(state.n_stored, np.bool_)
        present[self._cut[: state.n_cut]] = False
        present[np.flatnonzero(present)[: present.sum() - state.n]] = False
        return present

    def snapshot(self, state: StreamState) -> Snapshot:
        """The model at the last state that was adopted."""
        self.live.replay()
        if self.update != state.update:
            self.live.undo(self.update)
        if self._snapshot_update != state.update:
            self.last_snapshot, self._snapshot_update = self._freeze(state), state.update
        return self.last_snapshot

    def earlier_snapshot(self, state: StreamState) -> Snapshot:
        """The model at any state. Only the last update can be rewound, so before that the rows are mined again."""
        if self._snapshot_update == state.update or not state.update:
            return self.last_snapshot if state.update else self.base
        if self.update == state.update:
            return self.snapshot(state)
        return self._freeze(state, by_mining=True)

    def rewound_snapshot(self, state: StreamState) -> Snapshot:
        """The model before the last update, which was adopted."""
        with self.live.as_before():
            return self._freeze(state)

    def _freeze(self, state: StreamState, by_mining: bool = False) -> Snapshot:
        stored = self.take(np.flatnonzero(self.present_at(state)))
        labels = summed([History().totals, Totals.of(stored)], state.settings.declared).labels
        new_code = codes_among(labels, stored.labels)
        history = History.of(stored.recoded(labels, new_code))
        data = Snapshot(state.settings, history, state.next_id)
        if by_mining:
            floor = max(state.min_count, 1)
            return data.with_lattice(mine_lattice(data.history.whole.counter, floor, MAX_ROWS), floor)
        floor = max(self.base.floor, floor_with_slack(history, data.min_count, may_fall=True))
        return trimmed(data.with_lattice(self.live.lattice(floor, new_code), floor))
