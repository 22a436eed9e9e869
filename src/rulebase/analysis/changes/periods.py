"""Which transactions a change is judged by."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from rulebase.analysis.changes.comparison import Comparison, WholeComparison, names_in
from rulebase.analysis.shifts.listing import Wanted
from rulebase.analysis.shifts.sides import Side, Sides
from rulebase.data.items import Vocabulary
from rulebase.data.transactions import Transactions, join
from rulebase.rules.groups import is_table
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot

# Default ids are unrelated where more than this share of a run of them stand for different items in the two models.
_MOST_CLASHES = 0.01


class Periods(NamedTuple):
    """For an add, the rows that came and all that were there. For a removal, those that stay and those that went.

    Of two models that both have rows of their own, only those count.
    """

    kind: Literal["add", "removal", "own"]
    sides: Sides


def wanted_of(comparison: Comparison, query: Query) -> Wanted:
    """Over the items of both states, in label order."""
    labels = WholeComparison(*comparison.snapshots()).labels
    return Wanted.of(Vocabulary(labels, names_in(comparison)), comparison.settings[1], query)


def periods_of(comparison: Comparison, labels: pl.Series) -> Periods:
    (old, new), (gone, come) = comparison.snapshots(), comparison.rows()

    def held(snapshot: Snapshot) -> Side:
        return Side.of(snapshot.history.coded_by(labels).counter, partial(snapshot.count_labelled, labels=labels))

    def moved(*parts: Transactions) -> Side:
        rows = join([Transactions(labels, part.coded_by(labels), weights=part.weights) for part in parts])
        return Side.of(rows.counter)

    if gone.n and not come.n:
        return Periods("removal", Sides(moved(gone), held(new), is_table(new)))
    if gone.n and comparison.tally is None:
        alike = _alike_by_luck(old, gone, come)
        return Periods("own", Sides(moved(gone, alike), moved(come, alike), is_table(new)))
    return Periods("add", Sides(held(old), moved(come), is_table(new), is_timeline=True))


def _alike_by_luck(old: Snapshot, gone: Transactions, come: Transactions) -> Transactions:
    """Unrelated models number their rows alike, so some seem shared. Without those, the rest would seem to differ."""
    assert gone.ids is not None and come.ids is not None
    clashes = gone.ids.filter(gone.ids.is_in(come.ids.implode())).cast(pl.Int64, strict=False).drop_nulls().to_numpy()
    ids = np.zeros(0, np.int64)
    if len(clashes) and len(clashes) > _MOST_CLASHES * np.ptp(clashes):
        ids = np.arange(clashes.min(), clashes.max())
    rows = np.setdiff1d(old.history.locate(pl.Series(ids)), np.append(old.history.locate(gone.ids), -1))
    block = old.history.take(rows)
    return block.take(np.flatnonzero(~block.ledger["given"].to_numpy())).transactions
