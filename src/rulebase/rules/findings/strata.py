"""Strata within which a rule must hold too: transactions of like size, and rows that have the same cells filled."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rulebase._core.arrays import Codes, Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.itemsets import recode
from rulebase._core.table import distinct_sets
from rulebase._core.unions import unite
from rulebase._engine import Counter, Rows, as_itemsets
from rulebase.stats.chance import Chance
from rulebase.stats.tails import log_fisher_tail

# Sizes near s fall in classes of width 2√s / 3. They then vary far less than those of independent items would.
_CLASSES_PER_ROOT = 3


def _class_of(sizes: Indices) -> Ints:
    return (_CLASSES_PER_ROOT * np.sqrt(sizes)).astype(np.int64)


def _in_each_class(count: Callable[[Rows], Ints], rows: Rows) -> dict[int, Ints]:
    classes = _class_of(rows.sets.lengths)
    return {each: count(rows.take(np.flatnonzero(classes == each))) for each in np.unique(classes).tolist() if each}


def _item_counts(rows: Rows) -> Ints:
    return rows.item_counts


class SizeClasses:
    """The transactions that are not empty, by class of size, for sums as by Mantel and Haenszel (1959)."""

    def __init__(self, counter: Counter, null: Chance) -> None:
        self._counter, self._null = counter, null
        self._sizes = np.flatnonzero(counter.size_counts[1:]) + 1
        self._classes, self._starts = np.unique(_class_of(self._sizes), return_index=True)

    def _summed(self, count: Callable[[Rows], Ints], n_counts: int) -> Ints:
        """[class, count], in one pass."""
        counts = np.zeros((len(self._classes), n_counts), np.int64)
        for part in self._counter.map(partial(_in_each_class, count)):
            for each, found in part.items():
                counts[self._classes.searchsorted(each)] += found
        return counts

    @cached_property
    def _items(self) -> Ints:
        return self._summed(_item_counts, self._counter.n_items)

    def expected_within(self, lefts: Ragged, rights: Ragged, shared: Ragged) -> Floats:
        """How often each left and right would meet, were they independent where the items that they share are."""
        sets, numbers = distinct_sets(concatenate([lefts, rights, shared]))
        expected = np.zeros(lefts.n)
        for counts in self._summed(partial(Rows.count, sets=sets), sets.n):
            left, right, among = counts[numbers].reshape(3, -1)
            expected += left * right / np.maximum(among, 1)
        return expected

    def shape_factor(self, first: Indices, second: Indices) -> Floats:
        """How much more two items should meet than the null model expects, given the sizes that really hold them."""
        items, numbers = np.unique(np.append(first, second), return_inverse=True)
        transactions = self._counter.size_counts[self._sizes]
        held = self._null.held(items, self._sizes[:, None]) * transactions[:, None]
        totals = np.add.reduceat(transactions, self._starts)[:, None]

        def meetings(counts: Floats | Ints) -> Floats:
            one, other = np.split(counts[:, numbers], 2, axis=1)
            return np.asarray((one * other / totals).sum(axis=0))

        return meetings(self._items[:, items]) / meetings(np.add.reduceat(held, self._starts))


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
