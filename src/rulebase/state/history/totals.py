"""The totals of a history, which follow from those of its parts."""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, with_capacity
from rulebase.data.items import Label, continued, label_order
from rulebase.data.transactions import Transactions


class Totals(NamedTuple):
    """For each item and for each size, how many transactions have it."""

    labels: pl.Series
    item_counts: Ints
    size_counts: Ints

    @classmethod
    def of(cls, rows: Transactions) -> Self:
        return cls(rows.labels, rows.counter.item_counts, rows.counter.size_counts)

    def negated(self) -> "Totals":
        return Totals(self.labels, -self.item_counts, -self.size_counts)

    def plus(self, other: "Totals") -> "Totals":
        """The other's new labels follow these."""
        labels, codes = continued(self.labels, other.labels)
        items = with_capacity(self.item_counts, len(labels)).copy()
        sizes = with_capacity(self.size_counts, len(other.size_counts)).copy()
        items[codes] += other.item_counts
        sizes[: len(other.size_counts)] += other.size_counts
        return Totals(labels, items, sizes)

    def in_use(self, declared: Collection[Label], is_ordered: bool) -> Ints:
        """The codes of the items that occur or are declared, in label order. `is_ordered` spares the sorting."""
        order = np.arange(len(self.labels)) if is_ordered else label_order(self.labels)
        used = (self.item_counts > 0) | (self.labels.is_in(list(declared)).to_numpy() if declared else False)
        return order[used[order]]

    def of_items(self, codes: Ints) -> "Totals":
        is_all = np.array_equal(codes, np.arange(len(self.labels)))
        n_sizes = np.flatnonzero(self.size_counts).max(initial=-1) + 1
        labels = self.labels if is_all else self.labels[codes]
        return Totals(labels, self.item_counts[codes], self.size_counts[:n_sizes])


def summed(counts: Sequence[Totals], declared: Collection[Label] = ()) -> Totals:
    """The totals, for the items that occur or are declared. The first labels must be in label order."""
    totals = reduce(Totals.plus, counts)
    return totals.of_items(totals.in_use(declared, is_ordered=len(totals.labels) == len(counts[0].labels)))
