"""Which transactions a change sets against each other, and the shifts between them."""

from typing import Literal, NamedTuple

import polars as pl

from rulebase.analysis.changes.comparison import Comparison, WholeComparison, vocabulary_of
from rulebase.analysis.shifts.listing import ShiftSearch
from rulebase.analysis.shifts.timeline import latest_beside
from rulebase.rules.query import Query


class Evidence(NamedTuple):
    """The shifts of a change, and the numbers of transactions that it sets against each other.

    An add looks back over the model's transactions. A removal compares those that stay with those that went. Of two
    models that both have rows of their own, only those count. A repeated add has the shifts of the last add.
    """

    kind: Literal["add", "repeat", "removal", "own"]
    totals: tuple[int, int]
    shifts: pl.DataFrame


def search_in(comparison: Comparison, query: Query) -> ShiftSearch:
    """Over the items of both states, in label order."""
    labels = WholeComparison(*comparison.snapshots()).labels
    return ShiftSearch(vocabulary_of(comparison, labels), comparison.settings[1], query)


def evidence_of(comparison: Comparison, search: ShiftSearch) -> Evidence:
    (old, new), (gone, come) = comparison.snapshots(), comparison.rows()
    if gone.n and not come.n:
        stay = latest_beside(new.history, gone)
        return Evidence("removal", (gone.total, stay.total), search.between(gone, stay))
    if gone.n and comparison.tally is None:
        return Evidence("own", (gone.total, come.total), search.between(gone, come))
    if come.n and old.n:
        return Evidence("add", (old.n, come.total), search.of_add(old.history, come))
    if comparison.tally and comparison.tally.skipped and any(part.n_added for part in new.history.summaries):
        return Evidence("repeat", (old.n, 0), search.of_add(new.history, come))
    return Evidence("add", (old.n, come.total), search.between(gone, gone))
