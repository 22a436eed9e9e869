"""Rows in memory, and the questions that rows answer wherever they lie.

Over a union of rows, an itemset's count is the sum of its counts in the parts, and its closure is the intersection
of its closures there. So whatever is asked of a `Counter` can be asked of its parts, one at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Protocol, TypeVar

import numpy as np

from rulebase._core.arrays import Indices, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import count_items, intersections, take
from rulebase._core.table import distinct_sets
from rulebase._core.threads import in_pieces, n_threads
from rulebase._engine.counting.scan import Closures as Closures
from rulebase._engine.counting.scan import close_in, count_in, holders_in

_Result = TypeVar("_Result")
# Fewer are read in less time than it takes to wake a thread.
_CELLS_A_THREAD = 200_000


def united(left: Closures, right: Closures) -> Closures:
    """The answers of two sets of rows to one question, as the answer of their union."""
    each = np.arange(left.items.n)
    return Closures(left.counts + right.counts, intersections(left.items, each, right.items, each))


class Counter(Protocol):
    """Transactions in memory, on disk or on workers, all in the same item codes."""

    @property
    def n_items(self) -> int: ...

    @property
    def total(self) -> int:
        """The number of transactions."""

    @property
    def item_counts(self) -> Ints: ...

    @property
    def size_counts(self) -> Ints:
        """For each size from 0 up, the number of transactions with that many items."""

    def count(self, sets: Ragged) -> Ints:
        """For each itemset, the number of transactions that hold it."""

    def close(self, sets: Ragged, bounds: Ragged) -> Closures:
        """For each itemset its count, and the items of its bound, a superset, that all its transactions hold."""

    def latest(self, n: int) -> "Rows":
        """The last n rows, or all if there are fewer."""

    def map(self, work: Callable[["Rows"], _Result]) -> Iterable[_Result]:
        """`work` on each part, oldest first. It may run in another process, so it must pickle and return little."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Itemsets of codes below `n_items`. Each stands for as many transactions as its weight, from 1 up, or for one."""

    sets: Ragged
    n_items: int
    weights: Ints | None = None

    @property
    def n(self) -> int:
        return self.sets.n

    @property
    def all_weights(self) -> Ints:
        return np.ones(self.n, np.int64) if self.weights is None else self.weights

    @property
    def kernel_weights(self) -> Ints:
        """The weights as kernels take them: empty if there are none."""
        return np.zeros(0, np.int64) if self.weights is None else self.weights

    @cached_property
    def total(self) -> int:
        return self.n if self.weights is None else int(self.weights.sum())

    @cached_property
    def item_counts(self) -> Ints:
        if self.weights is None:
            return count_items(self.sets, self.n_items)
        return np.bincount(self.sets.values, self.weights.repeat(self.sets.lengths), self.n_items).astype(np.int64)

    @cached_property
    def size_counts(self) -> Ints:
        return np.bincount(self.sets.lengths, self.weights).astype(np.int64)

    def take(self, positions: Indices) -> "Rows":
        return Rows(take(self.sets, positions), self.n_items, None if self.weights is None else self.weights[positions])

    def latest(self, n: int) -> "Rows":
        return self if n >= self.n else self.between(self.n - n, self.n)

    def between(self, start: int, stop: int) -> "Rows":
        weights = None if self.weights is None else self.weights[start:stop]
        return Rows(self.sets.between(start, stop), self.n_items, weights)

    def distinct(self) -> "Rows":
        """The same transactions, with equal rows joined into one."""
        sets, numbers = distinct_sets(self.sets)
        return Rows(sets, self.n_items, np.bincount(numbers, self.weights).astype(np.int64))

    def count(self, sets: Ragged) -> Ints:
        shares = self._in_shares(lambda rows: count_in(rows.sets, rows.n_items, sets, rows.weights), sets)
        return sum(shares[1:], shares[0])

    def close(self, sets: Ragged, bounds: Ragged) -> Closures:
        shares = self._in_shares(lambda rows: close_in(rows.sets, rows.n_items, sets, bounds, rows.weights), sets)
        return reduce(united, shares)

    def _in_shares(self, work: Callable[["Rows"], _Result], sets: Ragged) -> list[_Result]:
        """Threads share the rows if reading those is the larger task. Otherwise the scan shares out the sets."""
        tall = len(self.sets.values) > max(_CELLS_A_THREAD, len(sets.values))
        if not tall or not sets.n:
            return [work(self)]
        return in_pieces(lambda start, stop: work(self.between(start, stop)), self.n, -(-self.n // n_threads()))

    def holders(self, sets: Ragged) -> Ragged:
        """For each itemset, the positions of the rows that hold it."""
        return holders_in(self.sets, self.n_items, sets)

    def map(self, work: Callable[["Rows"], _Result]) -> Iterable[_Result]:
        return [work(self)]


def stacked(parts: Sequence[Rows], n_items: int) -> Rows:
    sets = concatenate([ragged([]), *(part.sets for part in parts)])
    if all(part.weights is None for part in parts):
        return Rows(sets, n_items)
    return Rows(sets, n_items, np.concatenate([part.all_weights for part in parts]))
