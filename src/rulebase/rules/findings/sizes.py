"""Expected counts among transactions of like size, summed over classes of size as by Mantel and Haenszel (1959)."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rulebase._core.arrays import Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.table import distinct_sets
from rulebase._engine import Counter, Rows
from rulebase.stats.chance import Chance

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
    """The transactions that are not empty, by class of size."""

    def __init__(self, counter: Counter, chance: Chance) -> None:
        self._counter, self._chance = counter, chance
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
        """How much more two items should meet than chance expects, for being in the sizes that they really are in."""
        items, numbers = np.unique(np.append(first, second), return_inverse=True)
        transactions = self._counter.size_counts[self._sizes]
        held = self._chance.held(items, self._sizes[:, None]) * transactions[:, None]
        totals = np.add.reduceat(transactions, self._starts)[:, None]

        def meetings(counts: Floats | Ints) -> Floats:
            one, other = np.split(counts[:, numbers], 2, axis=1)
            return np.asarray((one * other / totals).sum(axis=0))

        return meetings(self._items[:, items]) / meetings(np.add.reduceat(held, self._starts))
