"""The two sets of transactions that are compared, and the little that a comparison asks of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rulebase._core.arrays import Floats, Indices, Ints, Ragged, with_capacity
from rulebase._engine import Counter, Rows, completed_counts
from rulebase.stats.null_model import NullModel

# Links are looked for among the latest rows of a sample, so that an ordinary add costs the same however long the
# history is. At four rows to one, a share's standard error is within 12% of what any number of rows could give.
_ROWS_TO_ONE, _LEAST_ROWS = 4, 50_000
# From 100,000 rows on the tests have power to spare, so both samples give equally many, up to a million.
_PLENTY_OF_ROWS, _MOST_ROWS = 100_000, 1_000_000
# An item causes a change in mean size if all the others together move by less than this part of its own move.
_OTHERS_GROWTH = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    """`count` can be a pass over all rows, while `latest` reads only as many as it is asked for."""

    item_counts: Ints
    size_counts: Ints
    count: Callable[[Ragged], Ints]
    latest: Callable[[int], Rows]

    @classmethod
    def of(cls, counter: Counter, count: Callable[[Ragged], Ints] | None = None) -> Self:
        return cls(counter.item_counts, counter.size_counts, count or counter.count, counter.latest)

    @classmethod
    def of_others(cls, rows: Rows, own: Rows, positions: Ints) -> Self:
        """All rows less some `own`, without a copy. Of the `positions` of the others, the first count as the latest."""

        def count(sets: Ragged) -> Ints:
            return rows.count(sets) - own.count(sets)

        def latest(n: int) -> Rows:
            return rows.take(np.sort(positions[:n]))

        size_counts = rows.size_counts - with_capacity(own.size_counts, len(rows.size_counts))
        return cls(rows.item_counts - own.item_counts, size_counts, count, latest)

    @cached_property
    def total(self) -> int:
        return int(self.size_counts.sum())


@dataclass(frozen=True, eq=False)
class TwoSamples:
    """Both in the same item codes. Arrays are [before or after, ...].

    With `is_timeline`, the rows after follow on from the latest rows before.
    """

    before: Sample
    after: Sample
    is_table: bool = False
    is_timeline: bool = False

    @cached_property
    def totals(self) -> Ints:
        return np.array([self.before.total, self.after.total])

    @cached_property
    def item_counts(self) -> Ints:
        return np.array([self.before.item_counts, self.after.item_counts])

    @cached_property
    def size_counts(self) -> Ints:
        one, other = self.before.size_counts, self.after.size_counts
        return np.array([with_capacity(one, len(other)), with_capacity(other, len(one))])

    @cached_property
    def latest_rows(self) -> tuple[Rows, Rows]:
        smaller = int(self.totals.min())
        n_rows = min(max(_LEAST_ROWS, min(_ROWS_TO_ONE * smaller, _PLENTY_OF_ROWS), smaller), _MOST_ROWS)
        return self.before.latest(n_rows), self.after.latest(n_rows)

    @cached_property
    def recent(self) -> "TwoSamples":
        """The latest rows of both samples. Most samples are no longer than that."""
        before, after = map(Sample.of, self.latest_rows)
        is_whole = (before.total, after.total) == (self.before.total, self.after.total)
        return self if is_whole else TwoSamples(before, after, self.is_table)

    def count(self, sets: Ragged) -> Ints:
        counts, lengths = np.full((2, sets.n), -1), sets.lengths
        counts[:, lengths == 0] = self.totals[:, None]
        counts[:, lengths == 1] = self.item_counts[:, sets.values[sets.offsets[:-1][lengths == 1]]]
        for sample, known in zip((self.before, self.after), counts, strict=True):
            completed_counts(sets, known, sample.count)
        return counts

    def expected_items(self, items: Indices) -> Floats:
        """The counts that the sizes of each sample's transactions would give, if an item were as common in both.

        Sizes explain nothing of an item that is itself the cause of their change.
        """
        null = NullModel.fitted(self.item_counts.sum(axis=0), self.size_counts.sum(axis=0), self.is_table)
        by_size = np.array([null.expected_among(items, sizes) for sizes in self.size_counts])
        shares = self.item_counts / self.totals[:, None]
        growth, own_growth = (shares[1] - shares[0]).sum(), shares[1, items] - shares[0, items]
        is_cause = np.abs(growth - own_growth) < _OTHERS_GROWTH * np.abs(own_growth)
        alike = np.outer(self.totals, self.item_counts[:, items].sum(axis=0)) / self.totals.sum()
        return np.asarray(np.where(is_cause, alike, by_size))

    def expected(self, sets: Ragged) -> Floats:
        """The counts that each sample's own sizes and item counts would give, if no items were linked."""
        return np.array([null.expected(sets) for null in self._null_models])

    @cached_property
    def _null_models(self) -> list[NullModel]:
        return [
            NullModel.fitted(each.item_counts, each.size_counts, self.is_table) for each in (self.before, self.after)
        ]
