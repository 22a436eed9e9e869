"""Two states of a model side by side, in common codes: whole, or only where an update touched them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged
from rulebase._core.itemsets import take
from rulebase._core.table import distinct_sets
from rulebase._engine import ChangeScope, Lattice
from rulebase.data.items import Vocabulary, all_labels, codes_in
from rulebase.data.sources import equal_rows
from rulebase.data.transactions import Transactions, join
from rulebase.rules.bases import Basis
from rulebase.rules.conditions import Conditions
from rulebase.state.owner import Update
from rulebase.state.planning.edit import Transition, Turnover
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.stream import Step

# Ids that stand for other items in the other model are taken for corrections, unless they are so many in a stretch.
_LEAST_CLASHES, _MOST_CORRECTED = 10, 0.01


class WholeComparison:
    """Of any two snapshots. Pairs are (before, after). `tally` is None for two models that no one update connects."""

    def __init__(
        self,
        before: Snapshot,
        after: Snapshot,
        moved: tuple[Transactions, Transactions] | None = None,
        tally: Turnover | None = None,
    ) -> None:
        self._snapshots, self._given, self.tally = (before, after), moved, tally
        self.text_ids = before.history.text_ids or after.history.text_ids
        self.settings, self.n_transactions = (before.settings, after.settings), (before.n, after.n)

    @classmethod
    def of(cls, transition: Transition) -> "WholeComparison":
        return cls(transition.before, transition.after, (transition.gone, transition.come), transition.turnover)

    @cached_property
    def labels(self) -> pl.Series:
        before, after = (snapshot.labels for snapshot in self._snapshots)
        return after if before is after else all_labels([before, after])

    @property
    def n_ordered(self) -> int:
        """How many of the first labels are in label order."""
        return len(self.labels)

    def snapshots(self) -> tuple[Snapshot, Snapshot]:
        """The whole models, each in its own codes."""
        return self._snapshots

    def for_basis(self, basis: Basis) -> "Comparison":
        """A comparison that can show this basis."""
        return self

    def lattices(self, basis: Basis, conditions: Conditions, moved: bool) -> tuple[Lattice, Lattice]:
        before, after = (
            each.lattice(basis.bottom)
            if each.n_items == len(self.labels)
            else each.lattice(basis.bottom).recoded(codes_in(self.labels, each.labels))
            for each in self._snapshots
        )
        return before, after

    def counts(self, sets: Ragged) -> tuple[Ints, Ints]:
        distinct, numbers = distinct_sets(sets)
        if self._given is None:
            before, after = (each.count_labelled(distinct, self.labels) for each in self._snapshots)
            return before[numbers], after[numbers]
        # One side's count and the rows that moved give the other's, so the old rows are seldom asked.
        before, after = (each.known_counts(distinct, self.labels) for each in self._snapshots)
        neither = np.flatnonzero((before < 0) & (after < 0))
        after[neither] = self._snapshots[1].count_labelled(take(distinct, neither), self.labels)
        one = np.flatnonzero((before < 0) | (after < 0))
        lost, gained = (side.counter.count(take(distinct, one)) for side in self._moved)
        before[one] = np.where(before[one] < 0, after[one] + lost - gained, before[one])
        after[one] = before[one] - lost + gained
        return before[numbers], after[numbers]

    @cached_property
    def _moved(self) -> tuple[Transactions, Transactions]:
        sides = [side.coded_by(self.labels) for side in self._given or self._unshared()]
        kind = pl.String if self.text_ids else pl.Int64
        gone, come = (side.with_columns(id=side["id"].cast(kind)) for side in sides)
        return (gone, come) if self._given else _particular(gone, come, self.settings)

    def _unshared(self) -> list[Transactions]:
        """The rows of the parts that only one side has."""
        sides = [each.history.parts for each in self._snapshots]
        shared = set(sides[0]).intersection(sides[1])
        return [join([part.read() for part in side if part not in shared], self.labels) for side in sides]

    def rows(self) -> tuple[Transactions, Transactions]:
        """The transactions that went and those that came, with their ids."""
        return self._moved


def _particular(
    old: Transactions, new: Transactions, settings: tuple[Settings, Settings]
) -> tuple[Transactions, Transactions]:
    """What each side has beyond the other: by id, items and time, and for the rest by file, items and time."""
    by_id = equal_rows(old, new, new.weights, ("id", "time"))
    is_luck = _alike_by_luck(old["id"], by_id.earlier > 0, new["id"].filter(by_id.later == 0))
    lucky_ids = old["id"].filter(is_luck & (by_id.earlier > 0)).implode()
    rests = (
        old.weighing(old.weights - by_id.earlier * ~is_luck),
        new.weighing(new.weights - by_id.later * ~new["id"].is_in(lucky_ids).to_numpy()),
    )
    # A row from no file gets a name that no row of the other side has.
    digests = (pl.Series([source.digest for source in each.sources], dtype=pl.String) for each in settings)
    old, new = (
        rest.with_columns(file=own.gather(rest["source"]).fill_null(side))
        for rest, own, side in zip(rests, digests, "<>", strict=True)
    )
    by_file = equal_rows(old, new, new.weights, ("file", "time"))
    return old.weighing(old.weights - by_file.earlier), new.weighing(new.weights - by_file.later)


def _alike_by_luck(ids: pl.Series, is_alike: Flags, others: pl.Series) -> Flags:
    """Marks the stretch of rows where many ids stand for `others`, so that each model must have numbered its own."""
    clashes, stretch = np.flatnonzero(~is_alike & ids.is_in(others.implode()).to_numpy()), np.zeros(len(ids), np.bool_)
    if len(clashes) >= _LEAST_CLASHES and len(clashes) > _MOST_CORRECTED * np.ptp(clashes):
        # Alike rows at either end are luck too, if they are no more than lie between two clashes.
        reach = np.diff(clashes).max()
        is_rest_alike = is_alike[clashes[-1] :].sum() < reach
        stretch[clashes[0] * (clashes[0] >= reach) : len(ids) if is_rest_alike else clashes[-1]] = True
    return stretch


class LocalComparison:
    """Gives the same answers from the live lattice after a stream's last step, so only while the stream waits."""

    def __init__(self, step: Step) -> None:
        before, after = step.before, step.after
        self._step, self._stream = step, after.history
        self._stream.live.replay()
        self.settings, self.n_transactions = (before.settings, after.settings), (before.n, after.n)
        self._min_counts = before.min_count, after.min_count
        self.text_ids, self.n_ordered = self._stream.text_ids, self._stream.base.n_items
        self.tally: Turnover | None = step.turnover

    @property
    def labels(self) -> pl.Series:
        return self._stream.labels

    def snapshots(self) -> tuple[Snapshot, Snapshot]:
        transition = self._step.transition()
        return transition.before, transition.after

    def for_basis(self, basis: Basis) -> "Comparison":
        """The bottom at count 0 depends on every row, so it is never local."""
        return self if basis.local and min(self._min_counts) > 0 else WholeComparison.of(self._step.transition())

    def lattices(self, basis: Basis, conditions: Conditions, moved: bool) -> tuple[Lattice, Lattice] | None:
        """Enough of each lattice to hold every rule of the basis that differs, or None if none does."""
        wanted = ChangeScope(*self._min_counts, basis.uses_covers, float(conditions.min_confidence), moved)
        return self._stream.live.sides(wanted)

    def counts(self, sets: Ragged) -> tuple[Ints, Ints]:
        lost, gained = (self._stream.count_in(rows, sets) for rows in self._stream.live.moved_rows())
        after = self._stream.live.count(sets)
        return after + lost - gained, after

    def rows(self) -> tuple[Transactions, Transactions]:
        gone, come = map(self._stream.take, self._step.moved_rows())
        return gone, come


Comparison = WholeComparison | LocalComparison


@contextmanager
def reading(source: Update | Comparison) -> Iterator[Comparison]:
    """The comparison that shows an update. A stream waits while its last step is read."""
    if isinstance(source, Step):
        with source.after.history.lock:
            yield LocalComparison(source) if source.is_latest else WholeComparison.of(source.transition())
    else:
        yield WholeComparison.of(source) if isinstance(source, Transition) else source


def has_names(comparison: Comparison) -> bool:
    return any(settings.names for settings in comparison.settings)


def vocabulary_of(comparison: Comparison, labels: pl.Series) -> Vocabulary:
    """An item that is gone keeps the name that it had."""
    before, after = comparison.settings
    return after.vocabulary(labels, after.names if before.names is after.names else {**before.names, **after.names})
