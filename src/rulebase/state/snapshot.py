"""A model at one moment, as values that never change. Listings, files and merges are made from these."""

import collections
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats, Ints, Ragged
from rulebase._core.itemsets import recode
from rulebase._core.messages import LimitExceededError, TooLargeError, spelt
from rulebase._engine import Counter, Lattice, WithBottom, completed_counts, empty_lattice, lacks_bottom
from rulebase.data.items import Label, Vocabulary, codes_in
from rulebase.data.sources import Source
from rulebase.data.thresholds import AUTOMATIC, Threshold, Window
from rulebase.data.transactions import Transactions
from rulebase.data.values import Sales, end_to_end, medians, sales_of
from rulebase.data.votes import Election, Tally, tally_of
from rulebase.readers import Plan
from rulebase.state.history import History

# Concepts and generators in a model, or rules in a listing.
DEFAULT_MAX_SIZE = 10_000_000
# How much of the bottom concept at count 0 a reader needs.
Bottom = Literal["none", "concept", "generators"]


@dataclass(frozen=True)
class Settings:
    """All that a model remembers apart from its transactions and its lattice."""

    threshold: Threshold = AUTOMATIC
    window: Window | None = None
    max_size: int = DEFAULT_MAX_SIZE
    plan: Plan = field(default_factory=Plan)
    votes: Tally = field(default_factory=collections.Counter)  # those of all its transactions
    declared: frozenset[Label] = frozenset()
    sources: tuple[Source, ...] = ()  # every file seen, whether or not any of its rows are left
    is_merged: bool = False

    @cached_property
    def election(self) -> Election:
        return Election(self.votes, self.plan.options.catalogues)

    @property
    def names(self) -> Mapping[Label, str]:
        return self.election.names

    def vocabulary(self, labels: pl.Series, names: Mapping[Label, str] | None = None) -> Vocabulary:
        return Vocabulary(labels, self.election.names if names is None else names, self.election.group_of, self.plan)

    def recounted(self, come: Transactions, gone: Transactions) -> "Settings":
        """With the votes of the rows that come, and without those of the rows that go."""
        gained, lost = tally_of(come), tally_of(gone)
        if not (gained or lost):
            return self
        votes = self.votes.copy()
        votes.update(gained)
        for vote, count in lost.items():
            votes[vote] -= count
            if votes[vote] <= 0:
                del votes[vote]
        return replace(self, votes=votes)


def _sales_in(part: Transactions) -> Sales:
    weights = part.weights.repeat(part.rows.lengths) if part.is_weighted else None
    return sales_of(part.rows.values, end_to_end(part["values"], part.rows), weights)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`kept` is whole from `floor` up, which can be below the threshold.

    That slack lets a count fall a little without a new search, and lets a batch in without a look at the old rows.
    """

    settings: Settings = field(default_factory=Settings)
    history: History = field(default_factory=History)
    next_id: int = 0
    kept: Lattice = field(default_factory=empty_lattice)
    floor: int = 1

    @property
    def min_count(self) -> int:
        return self.settings.threshold.count_for(self.n)

    @property
    def n(self) -> int:
        """The number of transactions."""
        return self.history.total

    @property
    def counter(self) -> Counter:
        return self.history.counter

    @property
    def labels(self) -> pl.Series:
        return self.history.labels

    @property
    def n_items(self) -> int:
        return len(self.labels)

    @property
    def n_concepts(self) -> int:
        """Without a bottom concept that no row holds."""
        return self.lattice().n

    @property
    def n_generators(self) -> int:
        return self.lattice().generators.n

    def with_lattice(self, kept: Lattice, floor: int) -> "Snapshot":
        return replace(self, kept=kept, floor=floor)

    def at_automatic(self, count: int) -> "Snapshot":
        return replace(self, settings=replace(self.settings, threshold=Threshold("auto", Fraction(count))))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.settings.vocabulary(self.labels)

    @cached_property
    def item_values(self) -> Floats | None:
        """Each item's median value in the transactions that sold it, or NaN. None if the model has no values."""
        return medians(self.history.map_parts(_sales_in), self.n_items) if self.has_values else None

    @property
    def has_values(self) -> bool:
        return any(part.has_values for part in self.history.summaries)

    @cached_property
    def _views(self) -> dict[Bottom, Lattice]:
        return {"none": self.kept.reaching(self.min_count)}

    def lattice(self, bottom: Bottom = "none") -> Lattice:
        """The concepts that reach the threshold. `bottom` matters at count 0, if no row holds all items."""
        views, limit = self._views, self.settings.max_size
        if bottom == "none" or self.min_count > 0 or not lacks_bottom(views["none"], self.n_items):
            return views["none"]
        try:
            if bottom not in views:
                views[bottom] = WithBottom(views["none"], self.n_items, limit if bottom == "generators" else None)
        except LimitExceededError:
            raise TooLargeError(
                f"At min count 0 the generators of the bottom concept pass the limit of {limit:,}. "
                f"{spelt('min_count', 1)} leaves that concept out, and would fit. "
                f"Or raise the limit with {spelt('max_size')}."
            ) from None
        return views[bottom]

    def count(self, sets: Ragged) -> Ints:
        """The counts of any itemsets. They come from the lattice, unless the rows are fewer or it lacks them."""

        def count_rest(rest: Ragged) -> Ints:
            if rest.n > self.history.n_rows:
                return self.counter.count(rest)
            return completed_counts(rest, self.kept.located_counts(rest), self.counter.count)

        return completed_counts(sets, self.kept.known_counts(sets), count_rest)

    def known_counts(self, sets: Ragged, labels: pl.Series) -> Ints:
        """For itemsets in other codes, the counts that take no look at the rows, and -1 for the others."""
        own = recode(sets, codes_in(self.labels, labels))
        counts = completed_counts(own, self.kept.known_counts(own), self.kept.located_counts)
        return np.where(own.lengths == sets.lengths, counts, 0)

    def count_labelled(self, sets: Ragged, labels: pl.Series) -> Ints:
        """The counts of itemsets in other codes, whose items need not occur here."""
        own = recode(sets, codes_in(self.labels, labels))
        return np.where(own.lengths == sets.lengths, self.count(own), 0)
