"""Transactions in consecutive periods, and the counts on the two sides of any stretch of those.

A period is a day, a batch or a segment. A stretch is four period numbers `first, start, stop, last`: the periods from
`start` up to `stop` are *after*, and the others from `first` up to `last` are *before*. Stretches are arrays
[4, stretch], and their counts [before or after, stretch].
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Flags, Floats, Indices, Ints, Ragged, offsets_of, spans
from rulebase._core.sorting import group_by
from rulebase._core.table import distinct_sets
from rulebase._core.threads import in_pieces
from rulebase.data.transactions import Transactions
from rulebase.stats.null_model import NullModel

# So many of the latest rows of a side have power to spare, and keep the cost the same however long the history is.
MOST_ROWS = 1_000_000
# Smaller places are taken together, since an item's count in each would mostly be noise.
_LEAST_SHARE_OF_A_PLACE = 0.05
_SETS_AT_ONCE = 4096


def sides(sums: NDArray[Any]) -> NDArray[Any]:
    """The sums before and after, from running sums at a stretch's four bounds."""
    first, start, stop, last = sums
    return np.array([start - first + last - stop, stop - start])


def distinct_stretches(stretches: Ints) -> tuple[Ints, Ints]:
    """Those that differ, and the number of each given one among them."""
    keys = np.ravel_multi_index(tuple(stretches), (stretches.max(initial=0) + 1,) * 4)
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return stretches[:, firsts], numbers


def fair_share(rows: Ints, most: int) -> Ints:
    """At most so many of these rising positions, drawn at random but the same each time."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def numbered(*columns: pl.Series) -> Ints:
    """A number from 0 up for each combination of values, of which null is one."""
    return pl.DataFrame(columns).to_struct().rank("dense").to_numpy().astype(np.int64) - 1


@dataclass(frozen=True, eq=False)
class Sample:
    """Period p has the rows from `cuts[p]` up to `cuts[p + 1]`. A row is compared with those of its stratum."""

    rows: Transactions
    cuts: Ints
    strata: Ints | None = None
    is_table: bool = False
    by_size: bool = True

    @property
    def n_periods(self) -> int:
        return len(self.cuts) - 1

    @cached_property
    def period_of(self) -> Ints:
        return np.arange(self.n_periods).repeat(np.diff(self.cuts))

    @cached_property
    def weights(self) -> Ints:
        return self.rows.weights

    @cached_property
    def running_total(self) -> Ints:
        """The number of transactions before each period."""
        return offsets_of(self.weights)[self.cuts]

    def totals(self, stretches: Ints) -> Ints:
        return sides(self.running_total[stretches])

    def _running(self, rows: Indices | slice, kinds: Indices, n_kinds: int) -> Indices:
        """As [period, kind], how many of these transactions of each kind come before each period."""
        counts = np.zeros((len(self.cuts), n_kinds), np.int32)
        np.add.at(counts.ravel(), (self.period_of[rows] + 1) * n_kinds + kinds, self.weights[rows].astype(np.int32))
        for earlier, later in pairwise(counts):
            later += earlier
        return counts

    @cached_property
    def null(self) -> NullModel:
        return NullModel.fitted(
            self.rows.counter.item_counts, self.rows.counter.size_counts, self.is_table, self.by_size
        )

    @cached_property
    def _sizes(self) -> tuple[Ints, Floats]:
        sizes, kinds = np.unique(self.rows.rows.lengths, return_inverse=True)
        return sizes, self._running(np.s_[:], kinds, len(sizes)).astype(np.float64)

    def mean_sizes(self, stretches: Ints) -> Floats:
        sizes, running = self._sizes
        return np.asarray(sides(np.einsum("ps,s->p", running, sizes)[stretches]) / self.totals(stretches))

    def expected(self, sets: Ragged, stretches: Ints) -> Floats:
        """The counts that each side's sizes would give, if every item were as common throughout and none linked."""
        (sizes, running), (distinct, numbers) = self._sizes, distinct_sets(sets)
        # Each item takes one of the slots that the items before it have left.
        slots = np.arange(len(distinct.values)) - distinct.offsets[distinct.owners()]
        keys, which = np.unique(slots * len(self.rows.labels) + distinct.values, return_inverse=True)
        slots, items = np.divmod(keys[:, None], len(self.rows.labels))
        held = self.null.held(items, sizes - slots) * (sizes > slots)
        by_key = Ragged(distinct.offsets, which.astype(np.int32))

        def piece(start: int, stop: int) -> Floats:
            offsets, these = by_key.between(start, stop)
            return np.asarray(np.einsum("ps,is->ip", running, np.multiply.reduceat(held[these], offsets[:-1])))

        return sides(np.concatenate(in_pieces(piece, distinct.n, _SETS_AT_ONCE))[numbers, stretches])

    @cached_property
    def running_strata(self) -> Indices | None:
        if self.strata is None or not self.strata.any():
            return None
        return self._running(np.s_[:], self.strata, self.strata.max() + 1)

    @cached_property
    def places(self) -> list["Sample"]:
        """Its rows by store and channel, in the same periods. Those without a customer are a channel of their own."""
        stores = numbered(self.rows["within"])
        is_small = np.bincount(stores, self.weights) < _LEAST_SHARE_OF_A_PLACE * self.rows.total
        places = 2 * (stores + 1) * ~is_small[stores] + (self.customers == 0)
        if len(parts := [np.flatnonzero(places == place) for place in np.unique(places)]) == 1:
            return [self]
        return [replace(self, rows=self.rows.take(own), cuts=own.searchsorted(self.cuts), strata=None) for own in parts]

    @cached_property
    def customers(self) -> Ints:
        """Each row's customer as a number from 1 up, or 0 if unknown."""
        return self.rows["customer"].rank("dense").fill_null(0).to_numpy().astype(np.int64)

    @cached_property
    def _n_customers(self) -> int:
        return int(self.customers.max())

    def clusters(self, rows: Indices, stretch: Ints) -> Ints:
        """The same number for those of a stretch's rows that are one customer's, or 0 if the customer is unknown.

        Where time goes on, what matters is how a customer's purchases cluster within as long as the time after. So
        the time before is cut into such lengths.
        """
        (_, start, stop, last), customers = stretch, self.customers[rows]
        runs = (start - 1 - np.arange(self.n_periods)).clip(0) // (stop - start) * (stop == last)
        return np.where(customers > 0, customers + (runs * self._n_customers)[self.period_of[rows]], 0)

    def rows_on(self, stretch: Ints, is_after: bool) -> Ints:
        """The positions of the rows on one side of one stretch."""
        first, start, stop, last = self.cuts[stretch]
        return np.arange(start, stop) if is_after else np.r_[first:start, stop:last]

    def count(self, sets: Ragged, stretches: Ints) -> Ints:
        """Each itemset in its own stretch."""
        return Holders(self, sets).counts(stretches)

    def running_counts(self, sets: Ragged) -> Indices:
        """As [period, itemset], the counts before each period."""
        distinct, numbers = distinct_sets(sets)
        held = self.rows.counter.holders(distinct)
        return self._running(held.values, held.owners(), distinct.n).take(numbers, axis=1)


class Holders:
    """The rows that hold each of some itemsets. The last axis of an argument runs over those itemsets."""

    def __init__(self, sample: Sample, sets: Ragged) -> None:
        distinct, numbers = distinct_sets(sets)
        held, step = sample.rows.counter.holders(distinct), np.int64(sample.n_periods)
        self._rows, self._sums = held.values, offsets_of(sample.weights[held.values])
        self._keys, self._first_keys = held.owners() * step + sample.period_of[held.values], numbers * step

    def counts(self, stretches: Ints) -> Ints:
        return sides(self._sums[self._keys.searchsorted(self._first_keys + stretches)])

    def rows(self, stretches: Ints, before: Flags | bool = True, after: Flags | bool = True) -> Ragged:
        """For each itemset, its rows on the sides that are asked for."""
        bounds = self._keys.searchsorted(self._first_keys + stretches)
        lengths = np.diff(bounds, axis=0) * np.array(np.broadcast_arrays(before, after, before, bounds[0])[:3])
        return Ragged(offsets_of(lengths.sum(axis=0)), self._rows[spans(bounds[:-1].T.ravel(), lengths.T.ravel())])


def each_side(stretches: Ints, is_after: Flags) -> Iterator[tuple[Ints, bool, Ints]]:
    """Each distinct side of a stretch that is asked for, and the positions that ask for it."""
    distinct, numbers = distinct_stretches(stretches)
    offsets, members = group_by((2 * numbers + is_after).astype(np.int32), 2 * distinct.shape[1])
    for side in np.flatnonzero(np.diff(offsets)):
        yield distinct[:, side // 2], bool(side % 2), members[offsets[side] : offsets[side + 1]]
