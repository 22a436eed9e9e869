"""What chance would give, in the one account that all tests share. `docs/rules.md` describes it in words.

Every transaction keeps its size, and every item its count (`sizes.py`). Where the rows have times or places, an item
also keeps its count in each period and in each place (`strata.py`). Where they have customers, one customer's
transactions are not taken for independent (`customers.py`).
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import combinations

import numpy as np

from rulebase._core.arrays import Floats, Indices, Ints, Ragged, ragged
from rulebase._engine import Counter, Rows
from rulebase.stats.circumstances import Circumstances, SizeClasses
from rulebase.stats.customers import Customers, Spread
from rulebase.stats.sizes import SizeFit, expected_pairs, expected_sets, fit_of_groups, fit_sizes
from rulebase.stats.strata import Strata

# Enough of the commonest items to tell a table from baskets.
_ITEMS_PROBED = 100
_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True, eq=False)
class NullModel:
    """Expected counts in transactions of given sizes, periods and places, and how those are spread over customers.

    In a table, values of one column exclude each other, so those of different columns do not compete for room. There
    no count is expected to be lower than that of independent items.

    >>> null = NullModel.fitted(np.array([50, 50, 50]), np.array([0, 50, 50]))
    >>> null.expected(ragged([[0], [0, 1]])).round(1).tolist()
    [50.0, 16.7]
    """

    item_counts: Ints
    size_counts: Ints
    is_table: bool
    _kind_of: Indices
    _fit: SizeFit | None  # None where sizes say nothing
    _grouping: SizeFit | None = None  # where the items are groups: no count is expected to be below what this gives
    circumstances: Circumstances = field(default_factory=Circumstances)
    _counter: Counter | None = None

    @classmethod
    def of(
        cls, counter: Counter, is_table: bool = False, circumstances: Circumstances | None = None, by_size: bool = True
    ) -> "NullModel":
        """Also recognises a table that came as plain baskets, which can take one pass over the rows."""
        null = cls.fitted(counter.item_counts, counter.size_counts, is_table or _acts_like_table(counter), by_size)
        return replace(null, circumstances=circumstances or Circumstances(), _counter=counter)

    @classmethod
    def fitted(cls, item_counts: Ints, size_counts: Ints, is_table: bool = False, by_size: bool = True) -> "NullModel":
        """From counts alone. Transactions of one size are taken for a table."""
        counts, kind_of, n_alike = np.unique(item_counts, return_inverse=True, return_counts=True)
        fit = fit_sizes(counts, n_alike, size_counts) if by_size and np.count_nonzero(size_counts) > 1 else None
        return cls(item_counts, size_counts, is_table or fit is None, kind_of, fit)

    def as_groups_of(self, items: "NullModel", group_of: Indices) -> "NullModel":
        """For a model whose items are groups of those of another."""
        fit = items._fit and fit_of_groups(items._fit, items._kind_of, group_of, self.item_counts)
        return replace(self, _grouping=fit)

    @cached_property
    def total(self) -> int:
        return int(self.size_counts.sum())

    @property
    def sizes_differ(self) -> bool:
        return self._fit is not None

    @property
    def allowed_for(self) -> tuple[str, ...]:
        """What cannot explain a count that stands out, as keys: `size`, and those of `Circumstances`."""
        return ("size",) * self.sizes_differ + self.circumstances.allowed_for

    def expected(self, sets: Ragged) -> Floats:
        """For each itemset, the number of transactions that would hold it."""
        expected, lengths = np.empty(sets.n), sets.lengths
        for length in np.unique(lengths):
            these = np.flatnonzero(lengths == length)
            alike = sets.values[sets.offsets[these, None] + np.arange(length)]
            expected[these] = self.by_size(alike) * np.maximum(self.strata_factor(alike), 1)
        return expected

    def by_size(self, sets: Indices) -> Floats:
        """The expected counts before periods and places. Here and below, itemsets are of one length, one a row."""
        own = self._by_own_size(sets)
        return own if self._grouping is None or sets.shape[1] < 2 else own.clip(expected_sets(self._grouping, sets))

    def shape_factor(self, sets: Indices) -> Floats:
        """How many times as often the items would meet, given the sizes of the transactions that really hold each.

        The size term has all items gain alike from a bigger basket, so two that gain more would look linked.
        """
        if self._fit is None or sets.shape[1] < 2:
            return np.ones(len(sets))
        sizes, (items, positions) = np.flatnonzero(self.size_counts[1:]) + 1, np.unique(sets, return_inverse=True)
        classes, starts = np.unique(_fine_class(sizes), return_index=True)
        totals = np.add.reduceat(self.size_counts[sizes], starts)
        modelled = np.add.reduceat(self.held(items[:, None], sizes) * self.size_counts[sizes], starts, axis=1)

        def meetings(counts: Floats | Ints) -> Floats:
            shares = reduce(np.multiply, ((counts / totals)[column] for column in positions.reshape(sets.shape).T))
            return np.asarray(np.einsum("sc,c->s", shares, totals))

        return meetings(self._counts_by_size[items][:, classes]) / meetings(modelled).clip(_TINY)

    def strata_factor(self, sets: Indices) -> Floats:
        """How many times as often the items would meet, for occurring in the same periods and places."""
        if sets.shape[1] < 2 or not len(sets) or self._strata is None:
            return np.ones(len(sets))
        return self._strata.factor(sets, self.by_size(sets))

    def spread(self, sets: Indices) -> Spread:
        """How the transactions that hold each itemset are spread over customers."""
        if self._customers is None:
            return Spread(np.zeros(len(sets), np.int64), np.ones(len(sets)))
        sizes = self._classes.mean_sizes
        return self._customers.spread(sets, np.prod([self.held(items[:, None], sizes) for items in sets.T], axis=0))

    def held(self, items: Indices, sizes: Indices) -> Floats:
        """The chance that a transaction of each size, from 1 up, holds the item beside it. The two broadcast."""
        if self._fit is None:
            return np.asarray(self.item_counts[items] / self.total + np.zeros(sizes.shape))
        position = np.interp(sizes, self._fit.sizes, np.arange(len(self._fit.sizes)))
        below, above = (self._fit.held[self._kind_of[items], end(position).astype(int)] for end in (np.floor, np.ceil))
        return np.asarray(below + position % 1 * (above - below))

    def expected_twins(self, items: Indices) -> Floats:
        """The expected count of each item with another as common. No commoner partner gives less."""
        return self._by_own_size(np.column_stack([items, items]))

    def _by_own_size(self, sets: Indices) -> Floats:
        independent = self.total * np.prod(self.item_counts[sets] / max(self.total, 1), axis=1)
        if self._fit is None or sets.shape[1] < 2:
            return np.asarray(independent)
        kinds = self._kind_of[sets]
        by_size = expected_pairs(self._fit, *kinds.T) if sets.shape[1] == 2 else expected_sets(self._fit, kinds)
        return np.maximum(by_size, independent if self.is_table else 0)

    @cached_property
    def _counts_by_size(self) -> Floats | Ints:
        assert self._counter is not None
        return reduce(np.add, self._counter.map(partial(_count_by_size, int(_fine_class(len(self.size_counts))) + 1)))

    @cached_property
    def _classes(self) -> SizeClasses:
        assert self._counter is not None
        return SizeClasses(self._counter, self.sizes_differ, self.is_table)

    @cached_property
    def _strata(self) -> Strata | None:
        return Strata(self._classes, self.circumstances, self.item_counts) if self.circumstances.has_strata else None

    @cached_property
    def _customers(self) -> Customers | None:
        return None if (of_row := self.circumstances.customers) is None else Customers(self._classes, of_row)


def _fine_class(sizes: Indices | int) -> Ints:
    """Sizes near s fall in classes of width 2√s / 3. They then vary far less than those of independent items would."""
    return np.asarray(3 * np.sqrt(sizes)).astype(np.int64)


def _count_by_size(n_classes: int, rows: Rows) -> Floats | Ints:
    """[item, class of size]"""
    lengths = rows.sets.lengths
    cells = rows.sets.values * np.int64(n_classes)
    cells += _fine_class(lengths).astype(np.int16).repeat(lengths)
    weights = None if rows.weights is None else rows.weights.repeat(lengths)
    return np.bincount(cells, weights, rows.n_items * n_classes).reshape(-1, n_classes)


def _acts_like_table(counter: Counter) -> bool:
    """Whether sizes vary less than those of independent items would, mostly because some items never meet."""
    if np.count_nonzero(counter.size_counts) < 2:
        return True
    shares, sizes = counter.item_counts / counter.total, np.arange(len(counter.size_counts))
    variance = np.average((sizes - shares.sum()) ** 2, weights=counter.size_counts)
    commonest = np.sort(np.argsort(-shares, kind="stable")[:_ITEMS_PROBED])
    # The commonest items answer for their part of the missing variance.
    shortfall = (shares @ (1 - shares) - variance) * (shares[commonest].sum() / shares.sum()) ** 2
    if shortfall <= 0:
        return False
    pairs = ragged(combinations(commonest.tolist(), 2))
    never_meet = pairs.values.reshape(-1, 2)[counter.count(pairs) == 0]
    return bool(2 * shares[never_meet].prod(axis=1).sum() > shortfall / 2)
