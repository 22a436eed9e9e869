"""Tables and baskets, as the two kinds of data in which findings about an outcome are sought."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged, Words, ragged
from rulebase._core.itemsets import recode
from rulebase._engine import Rows
from rulebase.analysis.predictors.candidates import Candidates, strengths
from rulebase.analysis.predictors.catalogue import Catalogue
from rulebase.analysis.predictors.conditions import Test, packed, rows_matching
from rulebase.data.items import Label, Vocabulary

# The search sees at most this many cases, and as many other rows. The list is then chosen and measured on all.
_MOST_OF_A_KIND = 30_000
_ROUNDS = 12
_MOST_ITEMS = 64
# Basket sizes within this factor count as alike. Up to ten items, that keeps all sizes apart.
_ALIKE = 1.1
_OTHERS_A_CASE = 2.0 ** np.arange(-4, 9)


class Finding(NamedTuple):
    conditions: list[Label]
    log_chance: float


class Source(Protocol):
    def findings(self, rows: Ints, is_case: Flags, alpha: float) -> list[Finding]:
        """From these rows alone, which come in random order. `is_case` is for all rows."""

    def matching(self, findings: Sequence[Finding]) -> Words:
        """For each finding, a bit for each row that meets its conditions."""


def _first_of_each_kind(rows: Ints, is_case: Flags) -> Ints:
    return rows[np.where(is_case[rows], is_case[rows].cumsum(), (~is_case[rows]).cumsum()) <= _MOST_OF_A_KIND]


@dataclass(frozen=True)
class TableSource:
    table: pl.DataFrame

    def findings(self, rows: Ints, is_case: Flags, alpha: float) -> list[Finding]:
        if not self.table.width:
            return []
        rows = np.sort(_first_of_each_kind(rows, is_case))
        catalogue = Catalogue(self.table[rows])
        found = Candidates(catalogue, is_case[rows], catalogue.n, alpha).found(_ROUNDS)
        return [Finding([str(catalogue.condition(each)) for each in rule], log) for rule, log in found.items()]

    def matching(self, findings: Sequence[Finding]) -> Words:
        return rows_matching([list(map(str, each.conditions)) for each in findings], self.table)


@dataclass(frozen=True)
class BasketSource:
    """The baskets are without the target item."""

    baskets: Rows
    vocabulary: Vocabulary

    def findings(self, rows: Ints, is_case: Flags, alpha: float) -> list[Finding]:
        rows = _first_of_each_kind(_matched_by_size(rows, is_case[rows], self.baskets.sets.lengths[rows]), is_case)
        baskets, is_case = self.baskets.take(rows), is_case[rows]
        cases = baskets.take(np.flatnonzero(is_case))
        scores = strengths(cases.item_counts, baskets.item_counts, cases.n, baskets.n)
        items = np.sort(np.argsort(-scores)[: min(_MOST_ITEMS, np.count_nonzero(scores > 0))])
        catalogue = Catalogue(_as_table(baskets, items), [Test.IS])
        found = Candidates(catalogue, is_case, int(np.count_nonzero(baskets.item_counts)), alpha).found(_ROUNDS)
        shown = self.vocabulary.shown
        return [
            Finding([shown[int(catalogue.condition(each).column)] for each in rule], log) for rule, log in found.items()
        ]

    def matching(self, findings: Sequence[Finding]) -> Words:
        holders = self.baskets.holders(ragged(self.vocabulary.codes(each.conditions) for each in findings))
        matches = np.zeros((holders.n, (self.baskets.n + 63) // 64), np.uint64)
        for number, bits in enumerate(matches):
            bits[:] = packed(np.bincount(holders.at(number), minlength=self.baskets.n) > 0)
        return matches


def _as_table(baskets: Rows, items: Ints) -> pl.DataFrame:
    """A column for each of these items, named by its code, with a value only where a basket holds it."""
    place_of = np.full(baskets.n_items, -1)
    place_of[items] = np.arange(len(items))
    held: Ragged = recode(baskets.sets, place_of)
    cells = np.full((len(items), baskets.n), np.nan)
    cells[held.values, held.owners()] = 1
    return pl.DataFrame(dict(zip(map(str, items), cells, strict=True)))


def _matched_by_size(rows: Ints, is_case: Flags, sizes: Ints) -> Ints:
    """Some of the rows, among which cases are equally common at every size.

    Big baskets hold everything, so without this every item would seem to foretell every other.
    """
    classes = (np.log1p(sizes) / np.log(_ALIKE)).astype(np.int64)
    groups, n_groups = 2 * classes + is_case, 2 * classes.max(initial=0) + 2
    others, cases = np.bincount(groups, minlength=n_groups).reshape(-1, 2).T
    # Of the possible numbers of other rows to a case, take the one that leaves the tests the most power.
    ratios = _OTHERS_A_CASE[:, np.newaxis]
    units = np.minimum(cases // np.maximum(1 / ratios, 1), others // np.maximum(ratios, 1))
    kept_cases, kept_others = units * np.maximum(1 / ratios, 1), units * np.maximum(ratios, 1)
    best = np.argmax(kept_others.sum(axis=1) / (1 + _OTHERS_A_CASE))
    quotas = np.column_stack([kept_others[best], kept_cases[best]]).ravel()
    return rows.compress(ranks_within(groups) < quotas[groups])


def ranks_within(groups: Ints) -> Ints:
    """For each position, how many earlier ones are of its group."""
    order, ranks = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
    return ranks
