"""The rules of a basis that differ between two states of a model: counted, ranked and cut before any is built."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Indices, Ints, Ragged, concatenate, offsets_of, ragged
from rulebase._core.errors import TooLargeError
from rulebase._core.itemsets import recode, subtract, take
from rulebase._core.sorting import dictionary_ranks
from rulebase._core.spelling import spelt
from rulebase._core.table import distinct_sets
from rulebase.analysis.changes.breakers import Culprit, breakers_of, culprits_of
from rulebase.analysis.changes.comparison import Comparison, WholeComparison, names_in
from rulebase.analysis.changes.matching import NO_PARTNER, differing_parts, naming_for, partners
from rulebase.data.items import Vocabulary, codes_in, list_column
from rulebase.data.thresholds import Share, exact_share
from rulebase.rules.bases.names import FINDINGS, basis_named
from rulebase.rules.bases.rules import Conditions, Rules
from rulebase.rules.listing import basis_rules, select
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import STANDARD, Counts, values_of

STATUSES = ("added", "removed", "moved")
_ADDED, _REMOVED, _MOVED = range(len(STATUSES))
# Ceasing to be exact counts for as much as this fall in confidence.
_BREAKING = 0.25
# Ranking builds consequents in pieces of at most about this many items.
_ITEMS_AT_ONCE = 1 << 21
# A listing may hold this many items for each rule that the size guard allows: about a gigabyte at the default limit.
_ITEMS_PER_RULE, _ITEMS_THAT_FIT = 2, 1_000_000
_NO_POSITIONS, _NO_SETS = np.zeros(0, np.int64), ragged([])
_EMPTY_FRAMES: dict[object, pl.DataFrame] = {}


class Asked(NamedTuple):
    """Which rules are compared. `filters` are item filters, and `alpha` for findings."""

    basis: str
    min_confidence: Share
    filters: Mapping[str, Any]
    moved: bool = False

    def conditions(self, comparison: Comparison, limit: int) -> Conditions:
        """A stream asks after every row, and a whole query would take longer than its add."""
        if not self.filters:
            return Conditions(len(comparison.labels), limit, exact_share("min_confidence", self.min_confidence))
        query = Query.of(min_confidence=self.min_confidence, max_size=limit, **self.filters)
        return query.conditions(Vocabulary(comparison.labels, names_in(comparison)), comparison.settings[1])


class ChangedRules:
    """Rule i leads from `lefts[left[i]]` to the rest of `wholes[whole[i]]`. Counts are [before or after, rule]."""

    def __init__(self, comparison: Comparison, asked: Asked) -> None:
        self._status = self._left = self._whole = _NO_POSITIONS
        self._lefts = self._wholes = _NO_SETS
        self._limit = max(settings.max_size for settings in comparison.settings)
        basis = None if asked.basis == FINDINGS else basis_named(asked.basis)
        self._comparison = comparison = (
            comparison.for_basis(basis) if basis else WholeComparison(*comparison.snapshots())
        )
        conditions, moved = asked.conditions(comparison, self._limit), asked.moved
        if basis is None:
            before, after = (_findings(each, asked, comparison.labels, conditions) for each in comparison.snapshots())
            # A finding may turn round between two states, and is still the same one.
            self._match(before, after, moved, by_itemset=True)
        elif lattices := comparison.lattices(basis, conditions, moved):
            is_wasteful = basis.local and isinstance(comparison, WholeComparison)
            parts = differing_parts(*lattices, basis, conditions, moved) if is_wasteful else lattices
            before, after = (basis_rules(basis, part, conditions) for part in parts)
            self._match(before, after, moved)

    def _match(self, before: Rules, after: Rules, moved: bool, by_itemset: bool = False) -> None:
        self._lefts, left = _numbered(before.lefts, before.left, after.lefts, after.left)
        self._wholes, whole = _numbered(before.wholes, before.whole, after.wholes, after.whole)
        old, new = np.split(whole if by_itemset else left << 32 | whole, [before.n])
        was = partners(new, old)
        stayed, gone = was != NO_PARTNER, np.ones(before.n, np.bool_)
        gone[was[stayed]] = False
        listed = np.append(gone, ~stayed)
        if moved:
            for counts, earlier in ((after.both_count, before.both_count), (after.left_count, before.left_count)):
                listed[before.n :][stayed] |= counts[stayed] != earlier[was[stayed]]
        self._status = np.append(np.full(before.n, _REMOVED), np.where(stayed, _MOVED, _ADDED))[listed]
        self._left, self._whole = left[listed], whole[listed]

    @property
    def n(self) -> int:
        return len(self._status)

    @property
    def totals(self) -> dict[str, int]:
        return dict(zip(STATUSES, np.bincount(self._status, minlength=len(STATUSES)).tolist(), strict=True))

    @cached_property
    def _counts(self) -> Ints:
        """As [left or whole, before or after, rule]. A set is counted once, however many rules share it."""
        (lefts, left), (wholes, whole) = (np.unique(each, return_inverse=True) for each in (self._left, self._whole))
        counts = np.array(self._comparison.counts(concatenate([take(self._lefts, lefts), take(self._wholes, wholes)])))
        return np.array([counts[:, left], counts[:, len(lefts) + whole]])

    def _at(self, chosen: Indices | Flags) -> Self:
        part = copy(self)
        part._status, part._left, part._whole = self._status[chosen], self._left[chosen], self._whole[chosen]
        part._counts = self._counts[..., chosen]
        return part

    def _are_broken(self) -> Flags:
        left, both = self._counts
        return np.asarray((self._status != _ADDED) & (both[0] == left[0]) & (both[1] < left[1]))

    def broken(self) -> Self:
        """Those that were exact, and now have exceptions."""
        return self._at(self._are_broken()) if self.n else self

    def unbroken(self) -> Self:
        return self._at(~self._are_broken()) if self.n else self

    def culprits(self, top: int) -> list[Culprit]:
        """Of broken rules: the new transactions that broke the most."""
        _, come = self._comparison.rows()
        return culprits_of(come, self._lefts, self._left, self._wholes, self._whole, top)

    def _consequents(self) -> Ragged:
        return subtract(self._wholes, self._whole, self._lefts, self._left)

    def _figures(self, right_counts: Ints) -> list[Counts]:
        sizes, n_items = self._wholes.lengths_at(self._whole), len(self._comparison.labels)
        sides = zip(self._comparison.n_transactions, *self._counts, right_counts, strict=True)
        return [Counts(n, n_items, both, left, right.copy, sizes) for n, left, both, right in sides]

    def _importance(self) -> Floats:
        return _importance(*self._figures(np.array(self._comparison.counts(self._consequents()))))

    def best(self, top: int) -> Self:
        """The `top` most important of each status."""
        if self.n <= top:
            return self
        groups = (np.flatnonzero(self._status == status) for status in range(len(STATUSES)))
        return self._at(np.concatenate([group[self._at(group)._best_positions(top)] for group in groups]))

    def _best_positions(self, top: int) -> Ints:
        """A rule matters most if its consequent occurs nowhere else. Few can reach the top even then."""
        if self.n <= top:
            return np.arange(self.n)
        left, both = self._counts
        bounds = _importance(*self._figures(both))
        waiting, best, values = np.argsort(-bounds), np.zeros(0, np.int64), np.zeros(0)
        while len(waiting):
            n_next = offsets_of(self._wholes.lengths_at(self._whole[waiting[:_ITEMS_AT_ONCE]])).searchsorted(
                _ITEMS_AT_ONCE
            )
            these, waiting = waiting[:n_next], waiting[n_next:]
            best, values = np.append(best, these), np.append(values, self._at(these)._importance())
            order = np.lexsort((left[1, best], -both[1, best], -values))[:top]
            best, values = best[order], values[order]
            if len(best) == top:
                waiting = waiting[(bounds[waiting] >= values[-1]) & (bounds[waiting] > 0)]
        return best

    def frame(self) -> pl.DataFrame:
        """The usual columns hold a removed rule's figures before the change, and any other's after it."""
        if self.n:
            self._check_size()
            return self._frame()
        # Most single adds change no rule, and building an empty frame takes longer than the add.
        kinds = self._comparison.labels.dtype, bool(names_in(self._comparison)), self._comparison.text_ids
        if kinds not in _EMPTY_FRAMES:
            _EMPTY_FRAMES[kinds] = self._frame()
        return _EMPTY_FRAMES[kinds].clone()

    def _check_size(self) -> None:
        n_items, limit = int(self._wholes.lengths_at(self._whole).sum()), _ITEMS_PER_RULE * self._limit
        if n_items > max(limit, _ITEMS_THAT_FIT):
            raise TooLargeError(
                f"The {self.n:,} changed rules hold {n_items:,} items, and the limit is {limit:,}. "
                f"A filter such as {spelt('max_consequent', 10)} leaves out the long ones. "
                f"Or raise the limit with {spelt('max_size', -(-n_items // _ITEMS_PER_RULE))}."
            )

    def _frame(self) -> pl.DataFrame:
        comparison, status, consequents = self._comparison, self._status, self._consequents()
        before, after = sides = self._figures(np.array(comparison.counts(consequents)))
        pairs = {name: [side.both if name == "count" else values_of(name, side) for side in sides] for name in STANDARD}
        columns = {name: np.where(status == _REMOVED, *pair) for name, pair in pairs.items()}
        for name, (earlier, later) in pairs.items():
            columns |= {f"{name}_before": earlier, f"{name}_after": later}
        columns["importance"] = _importance(before, after)

        vocabulary, new_code = naming_for(comparison, self._wholes)
        lefts, rights = recode(take(self._lefts, self._left), new_code), recode(consequents, new_code)
        by_items = [dictionary_ranks(sets) for sets in (rights, lefts) if sets.n > 1]
        order = np.lexsort((*by_items, after.left, -after.both, -columns["importance"], status == _MOVED))
        frame = {
            "status": pl.Series(STATUSES).gather(status[order]),
            "antecedent": vocabulary.column(take(lefts, order)),
            "consequent": vocabulary.column(take(rights, order)),
            **{name: pl.Series(name, values[order], nan_to_null=True) for name, values in columns.items()},
            "broken_by": self._at(order)._broken_by(),
        }
        return pl.DataFrame(frame)

    def _broken_by(self) -> pl.Series:
        broken = self._are_broken()
        if not broken.any():
            return list_column(
                offsets_of(broken), pl.Series(dtype=pl.String if self._comparison.text_ids else pl.Int64)
            )
        _, come = self._comparison.rows()
        assert come.ids is not None
        rows = breakers_of(come.counter, take(self._lefts, self._left[broken]), take(self._wholes, self._whole[broken]))
        return list_column(rows.offsets[offsets_of(broken)], come.ids[rows.values])


def _findings(snapshot: Snapshot, asked: Asked, labels: pl.Series, conditions: Conditions) -> Rules:
    """In the codes of `labels`. A filter may name an item that this state lacks, so filters come after the search."""
    rules = select(
        snapshot, Query(FINDINGS, asked.min_confidence, alpha=asked.filters.get("alpha"), every_direction=True)
    )
    new_code = codes_in(labels, snapshot.labels)
    rules = rules._replace(lefts=recode(rules.lefts, new_code), wholes=recode(rules.wholes, new_code))
    rules = rules.at(conditions.allow_rules(rules.antecedents(), rules.consequents()))
    rules = rules.at(np.argsort(rules.left_count, kind="stable"))
    _, itemsets = distinct_sets(take(rules.wholes, rules.whole))
    return rules.at(np.unique(itemsets, return_index=True)[1])


def _numbered(old_sets: Ragged, old: Indices, new_sets: Ragged, new: Indices) -> tuple[Ragged, Ints]:
    """The distinct sets of both states, and the number among them of each old and then each new position."""
    sets, numbers = distinct_sets(concatenate([old_sets, new_sets]))
    return sets, np.append(numbers[old], numbers[old_sets.n :][new]).astype(np.int64)


def _importance(before: Counts, after: Counts) -> Floats:
    """A rule's interest, weighted by how far its confidence or count moved.

    A strong rule that only gave way to another in the basis then ranks below one that the data changed.
    """
    old, new = values_of("confidence", before), values_of("confidence", after)
    growth = np.abs(after.both - before.both) / np.maximum(np.maximum(after.both, before.both), 1)
    # The confidence of a rule whose antecedent never occurs is no figure to move from.
    shift = (np.abs(new - old) + _BREAKING * ((old == 1) & (new < 1))) * (np.minimum(before.left, after.left) > 0)
    interest = np.maximum(values_of("interest", before), values_of("interest", after))
    return np.asarray(np.maximum(interest, 0) * np.maximum(shift, growth / 2))
