"""Empty cells are no link. Where two columns are filled in together, each value of one meets each of the other."""

from functools import partial

import numpy as np

from rulebase._core.arrays import Codes, Floats, Ints, Ragged, concatenate
from rulebase._core.itemsets import recode
from rulebase._core.unions import unite
from rulebase._engine import Counter, Rows, as_itemsets
from rulebase.stats.tails import log_fisher_tail


def _count_marked(mark_of: Codes, sets: Ragged, rows: Rows) -> Ints:
    marked = unite(rows.sets, recode(rows.sets, mark_of))
    return Rows(marked, int(mark_of.max()) + 1, rows.weights).count(sets)


class Gaps:
    """A column with empty cells gets a mark: a further item, held by the rows that have a value there.

    A column with a single value has none, since its empty cells mean "no".
    """

    def __init__(self, counter: Counter, column_of: Codes) -> None:
        items = np.flatnonzero((column_of >= 0) & (counter.item_counts > 0))
        columns = column_of[items]
        has_gaps = (np.bincount(columns) > 1) & (np.bincount(columns, counter.item_counts[items]) < counter.total)
        self._counter, self._mark_of = counter, np.full(counter.n_items, -1, np.int32)
        self._mark_of[items] = np.where(has_gaps[columns], counter.n_items + columns, -1)

    def log_p(self, lefts: Codes, right: Codes, both: Ints) -> Floats:
        """The weakest item on the left, by Fisher's test among the rows that have a value in all the rule's columns."""
        wholes, log_p = np.column_stack([lefts, right]), np.full(len(right), -np.inf)
        marked = (self._mark_of[wholes] >= 0).any(axis=1)
        if not marked.any():
            return log_p
        wholes, n_left = wholes[marked], lefts.shape[1]
        marks = recode(as_itemsets(wholes), self._mark_of)
        left_out = [[n_left], *([x] for x in range(n_left)), *([x, n_left] for x in range(n_left))]
        sets = concatenate([unite(as_itemsets(np.delete(wholes, each, axis=1)), marks) for each in left_out])
        counts = np.sum(list(self._counter.map(partial(_count_marked, self._mark_of, sets))), axis=0)
        left, others_and_right, others = np.split(counts.reshape(len(left_out), -1), [1, 1 + n_left])
        tests = [log_fisher_tail(both[marked], left[0], *cells) for cells in zip(others_and_right, others, strict=True)]
        log_p[marked] = np.max(tests, axis=0)
        return log_p
