"""Two states of a model side by side, in common codes: whole, or only where an update touched them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, Ragged
from rulebase._core.errors import StaleChangeError
from rulebase._core.table import common_numbers, distinct_sets
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.live.links import Wanted
from rulebase._engine.live.store import PRESENCE
from rulebase.data.items import Label, codes_in
from rulebase.data.transactions import Transactions, all_labels
from rulebase.rules.bases.rules import Basis, Conditions
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.tracker import Mark, Tracker


class Comparison(Protocol):
    """Pairs are (before, after)."""

    settings: tuple[Settings, Settings]
    n_transactions: tuple[int, int]
    text_ids: bool

    @property
    def labels(self) -> pl.Series: ...

    @property
    def n_ordered(self) -> int:
        """How many of the first labels are in label order."""

    def lattices(self, basis: Basis, conditions: Conditions, moved: bool) -> tuple[Lattice, Lattice] | None:
        """Enough of each lattice to hold every rule of the basis that differs, or None if none does."""

    def counts(self, sets: Ragged) -> tuple[Ints, Ints]: ...

    def rows(self) -> tuple[Transactions, Transactions]:
        """The transactions that went and those that came, with their ids."""

    def for_basis(self, basis: Basis) -> "Comparison":
        """A comparison that can show this basis."""


def names_in(comparison: Comparison) -> Mapping[Label, str]:
    before, after = (settings.names for settings in comparison.settings)
    return after if before is after else {**before, **after}


class WholeComparison:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._snapshots = before, after
        self.text_ids = pl.String in (before.ledger["id"].dtype, after.ledger["id"].dtype)
        self.settings, self.n_transactions = (before.settings, after.settings), (before.n, after.n)

    @cached_property
    def labels(self) -> pl.Series:
        return all_labels([snapshot.labels for snapshot in self._snapshots])

    @property
    def n_ordered(self) -> int:
        return len(self.labels)

    def for_basis(self, basis: Basis) -> Comparison:
        return self

    def lattices(self, basis: Basis, conditions: Conditions, moved: bool) -> tuple[Lattice, Lattice] | None:
        before, after = (
            each.lattice(basis.bottom).recoded(codes_in(self.labels, each.labels)) for each in self._snapshots
        )
        return before, after

    def counts(self, sets: Ragged) -> tuple[Ints, Ints]:
        distinct, numbers = distinct_sets(sets)
        before, after = (each.count_labelled(distinct, self.labels)[numbers] for each in self._snapshots)
        return before, after

    def rows(self) -> tuple[Transactions, Transactions]:
        """A transaction stays if its id and its items do."""
        sides = [Transactions(each.labels, each.rows).coded_by(self.labels) for each in self._snapshots]
        ids = [each.ledger["id"].cast(pl.String if self.text_ids else pl.Int64) for each in self._snapshots]
        keys = [pl.DataFrame({"id": id_, "set": sets}) for id_, sets in zip(ids, common_numbers(*sides), strict=True)]
        lone = [
            keys[i].with_row_index().join(keys[1 - i], on=["id", "set"], how="anti")["index"].sort() for i in (0, 1)
        ]
        gone, come = (
            Transactions(self.labels, sides[i], ids[i]).take(lone[i].to_numpy().astype(np.int64)) for i in (0, 1)
        )
        return gone, come


class LocalComparison:
    """Reads the journal of a tracker's last update, and so is good only until the next."""

    def __init__(self, tracker: Tracker, mark: Mark) -> None:
        update, n, _, settings = mark
        if tracker.update != update + 1 or tracker.failed:
            raise StaleChangeError(
                "The model was updated again after this change. Read a change before the next update, "
                "or keep model.copy() and use rulebase.diff(copy, model)."
            )
        self._tracker = tracker
        tracker.live.replay()
        self.settings, self.n_transactions = (settings, tracker.settings), (n, tracker.n)
        self._min_counts = settings.threshold.count_for(n), tracker.min_count
        self.text_ids, self.n_ordered = tracker.ledger.as_text, tracker.base.n_items

    @property
    def labels(self) -> pl.Series:
        return self._tracker.labels

    def for_basis(self, basis: Basis) -> Comparison:
        """The bottom at count 0 depends on every row, so it is never local."""
        if basis.local and min(self._min_counts) > 0:
            return self
        with self._tracker.live.as_before():
            before = self._tracker.freeze(self.settings[0])
        return WholeComparison(before, self._tracker.snapshot())

    def lattices(self, basis: Basis, conditions: Conditions, moved: bool) -> tuple[Lattice, Lattice] | None:
        wanted = Wanted(*self._min_counts, basis.uses_covers, float(conditions.min_confidence), moved)
        return self._tracker.links.sides(wanted)

    def _row_numbers(self) -> tuple[Ints, Ints]:
        live = self._tracker.live
        edits = live.state.store.journal[: live.totals["n_edits"]]
        numbers = edits["subject"][edits["kind"] == PRESENCE].astype(np.int64)
        return numbers[~live.present[numbers]], numbers[live.present[numbers]]

    def counts(self, sets: Ragged) -> tuple[Ints, Ints]:
        live = self._tracker.live
        gone, come = (
            Rows(live.rows, len(self.labels)).take(each).count(sets) if len(each) else 0 for each in self._row_numbers()
        )
        after = live.count(sets)
        return after + gone - come, after

    def rows(self) -> tuple[Transactions, Transactions]:
        stored = Transactions(self.labels, self._tracker.rows, self._tracker.ledger.frame["id"])
        gone, come = map(stored.take, self._row_numbers())
        return gone, come
