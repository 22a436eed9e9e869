"""Which transactions a change is judged by."""

from functools import partial
from typing import Literal, NamedTuple

import polars as pl

from rulebase.analysis.changes.comparison import Comparison, WholeComparison, vocabulary_of
from rulebase.analysis.shifts.listing import ShiftSearch
from rulebase.analysis.shifts.samples import Sample, TwoSamples
from rulebase.data.transactions import Transactions
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot


class ComparedPeriods(NamedTuple):
    """For an add, the rows that came and all that were there. For a removal, those that stay and those that went.

    Of two models that both have rows of their own, only those count.
    """

    kind: Literal["add", "removal", "own"]
    samples: TwoSamples


def search_in(comparison: Comparison, query: Query) -> ShiftSearch:
    """Over the items of both states, in label order."""
    labels = WholeComparison(*comparison.snapshots()).labels
    return ShiftSearch(vocabulary_of(comparison, labels), comparison.settings[1], query)


def periods_of(comparison: Comparison, labels: pl.Series) -> ComparedPeriods:
    (old, new), (gone, come) = comparison.snapshots(), comparison.rows()

    def held(snapshot: Snapshot) -> Sample:
        return Sample.of(snapshot.history.coded_by(labels).counter, partial(snapshot.count_labelled, labels=labels))

    def moved(rows: Transactions) -> Sample:
        return Sample.of(rows.coded_by(labels).counter)

    if gone.n and not come.n:
        return ComparedPeriods("removal", TwoSamples(moved(gone), held(new), new.vocabulary.is_table))
    if gone.n and comparison.tally is None:
        return ComparedPeriods("own", TwoSamples(moved(gone), moved(come), new.vocabulary.is_table))
    return ComparedPeriods("add", TwoSamples(held(old), moved(come), new.vocabulary.is_table, is_timeline=True))
