"""Which transactions a change is judged by."""

from functools import partial
from typing import Literal, NamedTuple

import polars as pl

from rulebase.analysis.changes.comparison import Comparison, WholeComparison, vocabulary_of
from rulebase.analysis.shifts.listing import Wanted
from rulebase.analysis.shifts.sides import Side, Sides
from rulebase.data.transactions import Transactions
from rulebase.rules.groups import is_table
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot


class Periods(NamedTuple):
    """For an add, the rows that came and all that were there. For a removal, those that stay and those that went.

    Of two models that both have rows of their own, only those count.
    """

    kind: Literal["add", "removal", "own"]
    sides: Sides


def wanted_of(comparison: Comparison, query: Query) -> Wanted:
    """Over the items of both states, in label order."""
    labels = WholeComparison(*comparison.snapshots()).labels
    return Wanted.of(vocabulary_of(comparison, labels), comparison.settings[1], query)


def periods_of(comparison: Comparison, labels: pl.Series) -> Periods:
    (old, new), (gone, come) = comparison.snapshots(), comparison.rows()

    def held(snapshot: Snapshot) -> Side:
        return Side.of(snapshot.history.coded_by(labels).counter, partial(snapshot.count_labelled, labels=labels))

    def moved(rows: Transactions) -> Side:
        return Side.of(rows.coded_by(labels).counter)

    if gone.n and not come.n:
        return Periods("removal", Sides(moved(gone), held(new), is_table(new)))
    if gone.n and comparison.tally is None:
        return Periods("own", Sides(moved(gone), moved(come), is_table(new)))
    return Periods("add", Sides(held(old), moved(come), is_table(new), is_timeline=True))
