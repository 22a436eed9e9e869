"""A model between two snapshots: a base, and the live lattice that has taken updates since."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from rulebase import progress
from rulebase._engine.itemsets import recode, take
from rulebase._engine.links import Links
from rulebase._engine.live import Live
from rulebase._engine.store import NEEDS_ROWS
from rulebase._engine.update import push_row
from rulebase.arrays import Flags, Ints, Ragged
from rulebase.guard import AUTO_CONCEPTS, AUTO_SIZE, AUTO_TOLERANCE
from rulebase.items import Label
from rulebase.ledger import Ledger
from rulebase.snapshot import Settings, Snapshot, tidy_labels
from rulebase.transactions import Transactions

# Compacting costs about as much as making this many itemsets, however small the model.
_LEAST_GARBAGE = 100_000


def floor_for(min_count: int) -> int:
    """A floor for a count that may fall: one search then lasts until 1/32 of the rows have gone."""
    return max(min_count - min_count // 32, 1)


class _Codes(dict[Any, int]):
    """Gives a new label the next code. A cell that is not plainly a label is a KeyError."""

    def __init__(self, labels: pl.Series) -> None:
        super().__init__(zip(labels.to_list(), range(len(labels)), strict=True))
        self.kind = str if labels.dtype == pl.String else int
        self._labels, self._newer = labels, list[Label]()

    def __missing__(self, label: Any) -> int:
        if type(label) is not self.kind or label == "" or (self.kind is int and abs(label) >= 2**63):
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
    """

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._snapshot: tuple[int, Snapshot] | None = None
        self.settings, self.next_id, self.n = base.settings, base.next_id, base.rows.n
        self.ledger = Ledger(base.ledger)
        self.update, self.failed = 0, False
        self.is_live = False

    def go_live(self) -> None:
        if not self.is_live:
            base = self._base
            self.live, self.codes = Live(base.kept, base.rows, base.n_items, base.floor), _Codes(base.labels)
            self.live.show_from(max(base.min_count, 1))
            self.links, self._review_at = Links(self.live), 0
            self.is_live = True

    @property
    def min_count(self) -> int:
        return self.settings.threshold.count_for(self.n)

    @property
    def floor(self) -> int:
        return self._base.floor

    @property
    def labels(self) -> pl.Series:
        return self.codes.labels if self.is_live else self._base.labels

    @property
    def rows(self) -> Ragged:
        return self.live.rows if self.is_live else self._base.rows

    @property
    def present(self) -> Flags:
        return self.live.present if self.is_live else np.ones(self.n, np.bool_)

    def sizes(self) -> tuple[int, int]:
        """The numbers of concepts and generators, without a bottom that no row holds."""
        if self.is_live:
            return int(self.live.totals["n_concepts"]), int(self.live.totals["n_generators"])
        lattice = self._base.lattice()
        return lattice.n, lattice.generators.n

    def snapshot(self) -> Snapshot:
        if self.update == 0:
            return self._base
        if self._snapshot is None or self._snapshot[0] != self.update:
            self._snapshot = self.update, self.freeze(self.settings)
        return self._snapshot[1]

    def freeze(self, settings: Settings) -> Snapshot:
        """The live lattice as it stands."""
        present = np.flatnonzero(self.live.present)
        labels, new_code, rows = tidy_labels(self.labels, take(self.live.rows, present), settings.declared)
        min_count = settings.threshold.count_for(rows.n)
        floor = max(self.floor, floor_for(min_count) if settings.threshold.kind == "support" else min_count)
        lattice = self.live.lattice(floor, new_code)
        return Snapshot(settings, labels, rows, self.ledger.frame[present], self.next_id, lattice, floor)

    def needs_compacting(self) -> bool:
        """Whether what is no longer in use takes about as much room as what is."""
        if self.failed or not self.is_live or self.update < self._review_at:
            return self.failed
        in_use = sum(self.sizes()) + self.n
        garbage = self.live.n_kept - in_use
        # A small model in a stream of short rows would spend most of its time looking.
        self._review_at = self.update + (16 if self.live.totals["work"] < 2000 else 1)
        if garbage > in_use + _LEAST_GARBAGE and self.live.n_kept > 1.5 * self.live.size_at_start:
            return True
        return self.floor + 1 < 0.75 * self.min_count

    def size_limit(self, settings: Settings) -> float:
        automatic = settings.threshold.kind == "auto"
        return min(settings.max_size, AUTO_SIZE * AUTO_TOLERANCE) if automatic else settings.max_size

    def fits(self, settings: Settings) -> bool:
        n_concepts, n_generators = self.sizes()
        outgrown = settings.threshold.kind == "auto" and n_concepts > AUTO_CONCEPTS * AUTO_TOLERANCE
        return not outgrown and n_concepts + n_generators <= self.size_limit(settings)

    def encode(self, batch: Transactions) -> Ragged:
        return recode(batch.rows, np.array([self.codes[label] for label in batch.labels.to_list()], np.int32))

    def push(self, row: Iterable[Any], window: int) -> int | None:
        """Start an update with one row, in one call of the engine. Returns what `push_row` does.

        None means that the row is not plain, and nothing has happened.
        """
        try:
            distinct = set(map(self.codes.__getitem__, row))
        except (KeyError, TypeError):
            return None
        items, live = np.fromiter(distinct, np.int32, len(distinct)), self.live
        self.update += 1
        if len(self.codes) <= live.item_capacity:
            outcome = push_row(live.box, items, self.update, window)
            if outcome != -NEEDS_ROWS:
                return outcome
        live.reserve(1024, 16 * 1024 + len(items), len(items), len(self.codes) + 1)
        return push_row(live.box, items, self.update, window)

    def toggle(self, numbers: Ints, settings: Settings, max_work: float, n_later: int = 0) -> bool:
        """Add or remove stored rows. False if a rebuild would be cheaper, given that `n_later` more will follow."""
        live, done = self.live, 0
        before, max_kept = int(live.totals["work"]), live.n_kept + int(2 * self.size_limit(settings))
        for done in live.toggle(numbers, max_work, max_kept):
            if done < len(numbers):
                progress.report("Updating", done / len(numbers))
                if done > 16 and (live.totals["work"] - before) * (len(numbers) + n_later) / done > max_work:
                    break
        return done == len(numbers)

    def roll_back(self, update: int, n: int, next_id: int, settings: Settings) -> None:
        """Undo what came after this update. Its rows stay stored, so the tracker must be compacted before the next."""
        self.failed = True
        if self.live.totals["update"] > update:
            self.live.rewind()
            self.live.begin(self.update)
        self.n, self.next_id, self.settings, self._snapshot = n, next_id, settings, None
        self.live.show_from(max(self.min_count, 1))
