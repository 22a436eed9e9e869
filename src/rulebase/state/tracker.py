"""A model between two snapshots: a base, and the live lattice that has taken updates since."""

from typing import Any

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Flags, Ints, Ragged, ragged
from rulebase._core.itemsets import recode, take
from rulebase._engine.live.links import Links
from rulebase._engine.live.live import Live
from rulebase._engine.live.store import NEEDS_ROWS
from rulebase._engine.live.update import push_row
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions
from rulebase.state.guard import AUTO_CONCEPTS, AUTO_SIZE, AUTO_TOLERANCE
from rulebase.state.ledger import Ledger
from rulebase.state.snapshot import Settings, Snapshot, tidy_labels

# A tracker's `update`, `n`, `next_id` and `settings` just before an update. A named tuple would slow each add.
Mark = tuple[int, int, int, Settings]
# Compacting costs about as much as making this many itemsets, however small the model.
_LEAST_GARBAGE = 100_000


def floor_for(min_count: int) -> int:
    """A floor for a count that may fall: one search then lasts until 1/32 of the rows have gone."""
    return max(min_count - min_count // 32, 1)


def bounds_of(settings: Settings) -> tuple[int, int]:
    """The most concepts, and the most concepts and generators, that an update may leave."""
    if settings.threshold.kind != "auto":
        return settings.max_size, settings.max_size
    return int(AUTO_CONCEPTS * AUTO_TOLERANCE), min(int(AUTO_SIZE * AUTO_TOLERANCE), settings.max_size)


class _Codes(dict[Any, int]):
    """Gives a new label the next code. A cell that is not plainly a label is a KeyError."""

    def __init__(self, labels: pl.Series) -> None:
        super().__init__(zip(labels.to_list(), range(len(labels)), strict=True))
        self.kind = str if labels.dtype == pl.String else int
        self._labels, self._newer = labels, list[Label]()

    def __missing__(self, label: Any) -> int:
        if type(label) is not self.kind or label == "" or (isinstance(label, int) and abs(label) >= 2**63):
            raise KeyError(label)
        self._newer.append(label)
        code = self[label] = len(self)
        return code

    @property
    def labels(self) -> pl.Series:
        if self._newer:
            labels = pl.concat([self._labels, pl.Series(self._newer, dtype=self._labels.dtype)])
            self._labels, self._newer = labels.rechunk() if labels.n_chunks() > 16 else labels, []
        return self._labels


class Tracker:
    """Rows are numbered as stored: the base's, then every later one, present or not.

    The live lattice is built at the first update that needs it. `update` counts the updates, failed ones too.
    `n_concepts` and `n_generators` leave out a bottom that no row holds.
    """

    def __init__(self, base: Snapshot) -> None:
        self.base, self.floor, self.ledger = base, base.floor, Ledger(base.ledger)
        self._snapshot: tuple[int, Snapshot] | None = None
        self.update, self.failed, self.is_live = 0, False, False
        self.n_concepts, self.n_generators, self._n_kept = base.lattice().n, base.lattice().generators.n, 0
        self._least_kept = 1.5 * (base.kept.size + base.rows.n)
        self.settle(base.rows.n, base.next_id, base.settings)

    def settle(self, n: int, next_id: int, settings: Settings) -> None:
        """Take on the state at the end of an update."""
        self.n, self.next_id, self.settings = n, next_id, settings
        self.min_count, self.bounds = settings.threshold.count_for(n), bounds_of(settings)
        if self.is_live:
            self.live.show_from(max(self.min_count, 1))
            self.n_concepts, self.n_generators, self._n_kept = self.live.sizes()

    def go_live(self) -> None:
        if not self.is_live:
            base = self.base
            self.live, self.codes = Live(base.kept, base.rows, base.n_items, base.floor), _Codes(base.labels)
            self.live.show_from(max(base.min_count, 1))
            self.links, self.is_live = Links(self.live), True

    @property
    def labels(self) -> pl.Series:
        return self.codes.labels if self.is_live else self.base.labels

    @property
    def rows(self) -> Ragged:
        return self.live.rows if self.is_live else self.base.rows

    @property
    def present(self) -> Flags:
        return self.live.present if self.is_live else np.ones(self.n, np.bool_)

    def snapshot(self) -> Snapshot:
        if self.update == 0:
            return self.base
        self.live.replay()
        if self._snapshot is None or self._snapshot[0] != self.update:
            self._snapshot = self.update, self.freeze(self.settings)
        return self._snapshot[1]

    def freeze(self, settings: Settings) -> Snapshot:
        """The live lattice as it stands."""
        present = np.flatnonzero(self.live.present)
        stored = take(self.live.rows, present)
        labels, new_code, rows = tidy_labels(self.labels, stored, settings.declared, in_order=False)
        min_count = settings.threshold.count_for(rows.n)
        floor = max(self.floor, floor_for(min_count) if settings.threshold.kind == "support" else min_count)
        lattice = self.live.lattice(floor, new_code)
        return Snapshot(settings, labels, rows, self.ledger.frame[present], self.next_id, lattice, floor)

    def needs_compacting(self) -> bool:
        """Whether what is no longer in use outweighs what is, or the threshold has risen far above the floor."""
        in_use = self.n_concepts + self.n_generators + self.n
        wasteful = self._n_kept > 2 * in_use + _LEAST_GARBAGE and self._n_kept > self._least_kept
        return (
            self.failed or wasteful or (self.is_live and (self.live.rewound or 4 * self.floor + 4 < 3 * self.min_count))
        )

    def fits(self) -> bool:
        max_concepts, max_size = self.bounds
        return self.n_concepts <= max_concepts and self.n_concepts + self.n_generators <= max_size

    def encode(self, batch: Transactions) -> Ragged:
        return recode(batch.rows, np.array([self.codes[label] for label in batch.labels.to_list()], np.int32))

    def push(self, codes: list[int], window: int) -> bool:
        """Start an update with one row, mostly in one call of the engine. False if a rebuild would be better."""
        live, cells, status = self.live, np.array(codes, np.int32), NEEDS_ROWS
        self.update += 1
        if len(self.codes) <= live.item_capacity:
            status, self.n_concepts, self.n_generators, self._n_kept = push_row(live.box, cells, self.update, window)
        if not status:
            return True
        if status == NEEDS_ROWS:
            live.begin(self.update)
            live.store_rows(ragged([sorted(set(codes))]), len(self.codes))
        done = live.present[-1] or self.toggle(np.array([len(live.present) - 1]), np.inf)
        done = done and (live.totals["n_present"] <= window or self.toggle(np.array([live.totals["oldest"]]), np.inf))
        self.n_concepts, self.n_generators, self._n_kept = live.sizes()
        return bool(done)

    def toggle(self, numbers: Ints, max_work: float, n_later: int = 0) -> bool:
        """Add or remove stored rows. False if a rebuild would be cheaper, given that `n_later` more will follow."""
        live, done, before = self.live, 0, int(self.live.totals["work"])
        for done in live.toggle(numbers, max_work, self._n_kept + 2 * self.bounds[1]) if len(numbers) else ():
            if done < len(numbers):
                progress.report("Updating", done / len(numbers))
                if done > 16 and (live.totals["work"] - before) * (len(numbers) + n_later) / done > max_work:
                    break
        return done == len(numbers)

    def roll_back(self, mark: Mark) -> None:
        """Undo the update that began at the mark. Its rows stay stored, so compacting must come before the next."""
        self.failed = True
        if self.live.totals["update"] > mark[0]:
            self.live.rewind()
            self.live.begin(self.update)
        self._snapshot = None
        self.settle(*mark[1:])
