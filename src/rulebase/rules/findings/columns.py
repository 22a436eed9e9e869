"""What follows from the make of a table, and so is no finding: its empty cells, and columns that restate others."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import recode, singletons, take, unite
from rulebase._engine import Counter, Rows, as_itemsets
from rulebase.rules.groups import Classification
from rulebase.stats.significance import log_fisher_tail


def _count_marked(mark_of: Codes, sets: Ragged, rows: Rows) -> Ints:
    marked = unite(rows.sets, recode(rows.sets, mark_of))
    return Rows(marked, int(mark_of.max()) + 1, rows.weights).count(sets)


class EmptyCells:
    """Where two columns are filled in together, each value of one meets each of the other, and that is no link.

    A column with empty cells gets a mark: a further item, held by the rows that have a value there. A column with a
    single value has none, since its empty cells mean "no".
    """

    def __init__(self, counter: Counter, column_of: Codes) -> None:
        items = np.flatnonzero((column_of >= 0) & (counter.item_counts > 0))
        columns = column_of[items]
        has_gaps = (np.bincount(columns) > 1) & (np.bincount(columns, counter.item_counts[items]) < counter.total)
        self._counter, self._mark_of = counter, np.full(counter.n_items, -1, np.int32)
        self._mark_of[items] = np.where(has_gaps[columns], counter.n_items + columns, -1)

    def log_p(self, lefts: Codes, right: Codes, both: Ints, design_effect: Floats) -> Floats:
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
        effective = np.vstack([both[marked], counts.reshape(len(left_out), -1)]) / design_effect[marked]
        shared, others_and_right, others = np.split(effective, [2, 2 + n_left])
        tests = [log_fisher_tail(shared[0], shared[1], *cells) for cells in zip(others_and_right, others, strict=True)]
        log_p[marked] = np.max(tests, axis=0)
        return log_p


class Restatement(NamedTuple):
    """Each value of `source` always has the same value of `column`. `example` is the surest such pair of items."""

    source: int
    column: int
    example: tuple[int, int]
    is_mutual: bool


def restatements(counter: Counter, columns: Classification, log_level: float) -> list[Restatement]:
    """Those whose example has at most this log p-value, since a column of ids fixes all others by chance."""
    counts, column_of = counter.item_counts, np.where(counter.item_counts > 0, columns.number_of, -1)
    values = [np.flatnonzero(column_of == column) for column in range(len(columns.names))]
    sources = [column for column, items in enumerate(values) if len(items) > 1]
    if len(sources) < 2:
        return []
    # One value of each column rules out most pairs of columns.
    probes = np.array([values[column][counts[values[column]].argmax()] for column in sources])
    possible = recode(_closures(counter, probes, ragged([np.flatnonzero(column_of >= 0).tolist()])), column_of)
    found: dict[tuple[int, int], Restatement] = {}
    for at, source in enumerate(sources):
        if not (others := [other for other in possible.at(at).tolist() if other != source and other in sources]):
            continue
        bound = ragged([np.flatnonzero(np.isin(column_of, [source, *others])).tolist()])
        closures = _closures(counter, values[source], bound)
        for column in others:
            implied = closures.values[column_of[closures.values] == column]
            if len(implied) == closures.n and len(np.unique(implied)) > 1:
                own = counts[values[source]]
                log_p = log_fisher_tail(own, own, counts[implied], int(own.sum()))
                if (column, source) in found:
                    found[column, source] = found[column, source]._replace(is_mutual=True)
                elif log_p[best := log_p.argmin()] <= log_level:
                    example = int(values[source][best]), int(implied[best])
                    found[source, column] = Restatement(source, column, example, is_mutual=False)
    # A column that is left out need not be spoken of again.
    first_source = {each.column: each.source for each in reversed(found.values()) if each.is_mutual}
    return [
        each
        for each in found.values()
        if each.source not in first_source and first_source.get(each.column, each.source) == each.source
    ]


def _closures(counter: Counter, items: Indices, bound: Ragged) -> Ragged:
    return counter.close(singletons(items), take(bound, np.zeros(len(items), np.int64))).items


def are_news(sets: Codes, column_of: Codes, restated: list[Restatement]) -> Flags:
    """Whether each itemset is more than our own cuts of one column, or a restatement other than its example.

    A column that is another under a second name is left out altogether, since its findings would all be twins.
    """
    columns = np.sort(column_of[sets], axis=1)
    is_news = ~((columns[:, 1:] == columns[:, :-1]) & (columns[:, 1:] >= 0)).any(axis=1)
    for source, column, example, is_mutual in restated:
        repeats = (columns == column).any(axis=1) & (is_mutual | (columns == source).any(axis=1))
        is_news &= ~repeats | np.isin(sets, example).all(axis=1)
    return np.asarray(is_news)
