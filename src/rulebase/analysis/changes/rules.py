"""The rules that differ between two states of a model: counted, ranked and cut before any is built.

They are `Rules` with a column `status`, and counts [before or after, rule].
"""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Indices, Ints, Ragged, compacted, concatenate, offsets_of
from rulebase._core.itemsets import recode, take
from rulebase._core.sorting import dictionary_ranks
from rulebase._core.table import distinct_sets
from rulebase.analysis.changes.broken import Culprit, breakers_of, culprits_of
from rulebase.analysis.changes.comparison import Comparison, WholeComparison, has_names, vocabulary_of
from rulebase.analysis.changes.matching import NO_PARTNER, differing_parts, naming_for
from rulebase.data.items import codes_in, list_column
from rulebase.rules.bases import Basis
from rulebase.rules.conditions import Conditions
from rulebase.rules.figures import before_and_after, check_fits, compared_counts, compared_measures, short_pieces
from rulebase.rules.findings.search import all_findings
from rulebase.rules.listing import basis_rules
from rulebase.rules.query import Query
from rulebase.rules.ranking import Keys, Ranking, best_of_each, sorted_positions
from rulebase.rules.rules import Rules, joined
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import Counts, values_of

STATUSES = ("added", "removed", "moved")
_ADDED, _REMOVED, _MOVED = range(len(STATUSES))
# Ceasing to be exact counts for as much as this fall in confidence.
_BREAKING = 0.25
# Ranking builds consequents in pieces of at most about this many items.
_ITEMS_AT_ONCE = 1 << 21
# A listing may hold this many items for each rule that the size guard allows: about a gigabyte at the default limit.
_ITEMS_PER_RULE = 2
_NO_COUNTS = np.zeros((2, 0), np.int64)
_NO_CHANGE = replace(Rules.empty(), left_count=_NO_COUNTS, both_count=_NO_COUNTS).with_columns(status=_NO_COUNTS[0])
_EMPTY_FRAMES: dict[object, pl.DataFrame] = {}


class RuleDiff:
    """`rules` are those that a query lists in only one state, and with `moved` also those whose counts differ.

    The methods take any part of them.
    """

    def __init__(self, comparison: Comparison, query: Query, moved: bool = False) -> None:
        basis, (before, after) = query.basis, comparison.settings
        comparison = comparison.for_basis(basis) if basis else WholeComparison(*comparison.snapshots())
        roomier = before if before.max_size > after.max_size else after
        conditions = query.conditions(vocabulary_of(comparison, comparison.labels), roomier)
        self._comparison, self._moved, self._limit = comparison, moved, conditions.limit
        self.rules = self._of_basis(basis, conditions) if basis else self._of_findings(query, conditions)

    def _of_basis(self, basis: Basis, conditions: Conditions) -> Rules:
        if not (lattices := self._comparison.lattices(basis, conditions, self._moved)):
            return _NO_CHANGE
        can_be_narrowed = basis.local and isinstance(self._comparison, WholeComparison)
        parts = differing_parts(*lattices, basis, conditions, self._moved) if can_be_narrowed else lattices
        before, after = (basis_rules(basis, part, conditions) for part in parts)
        return self._differing(before, after)

    def _of_findings(self, query: Query, conditions: Conditions) -> Rules:
        """A filter may name an item that one state lacks, so filters come after the search."""
        unfiltered = Query.findings(min_confidence=conditions.min_confidence, alpha=query.alpha)

        def of_state(snapshot: Snapshot) -> Rules:
            rules = all_findings(snapshot, unfiltered, every_direction=True)
            rules = rules.recoded(codes_in(self._comparison.labels, snapshot.labels))
            rules = conditions.filtered(rules)
            return rules.at(best_of_each(distinct_sets(rules.itemsets())[1], rules.left_count))

        before, after = map(of_state, self._comparison.snapshots())
        # A finding may turn round between two states, and is still the same one.
        return self._differing(before, after, by_itemset=True)

    def _differing(self, before: Rules, after: Rules, by_itemset: bool = False) -> Rules:
        lefts, left = _numbered(before.lefts, before.left, after.lefts, after.left)
        wholes, whole = _numbered(before.wholes, before.whole, after.wholes, after.whole)
        old, new = np.split(whole if by_itemset else left << 32 | whole, [before.n])
        was = codes_in(pl.Series(old), pl.Series(new))
        stayed, gone = was != NO_PARTNER, np.ones(before.n, np.bool_)
        gone[was[stayed]] = False
        listed = np.append(gone, ~stayed)
        if self._moved:
            for counts, earlier in ((after.both_count, before.both_count), (after.left_count, before.left_count)):
                listed[before.n :][stayed] |= counts[stayed] != earlier[was[stayed]]
        if not listed.any():
            return _NO_CHANGE
        status = np.append(np.full(before.n, _REMOVED), np.where(stayed, _MOVED, _ADDED))[listed]
        left, whole = left[listed], whole[listed]
        return Rules(lefts, wholes, left, whole, *self._counts(lefts, left, wholes, whole), {"status": status})

    def _counts(self, lefts: Ragged, left: Indices, wholes: Ragged, whole: Indices) -> tuple[Ints, Ints]:
        """A set is counted once, however many rules share it."""
        (used_lefts, left), (used_wholes, whole) = compacted(left, lefts.n), compacted(whole, wholes.n)
        counts = np.array(self._comparison.counts(concatenate([take(lefts, used_lefts), take(wholes, used_wholes)])))
        return counts.take(left, axis=1), counts.take(len(used_lefts) + whole, axis=1)

    def _figures(self, rules: Rules, right_counts: Ints | tuple[Ints, Ints]) -> list[Counts]:
        return compared_counts(rules, self._comparison.n_transactions, len(self._comparison.labels), right_counts)

    def broken(self) -> Rules:
        return self.rules.at(are_broken(self.rules)) if self.rules.n else self.rules

    def culprits(self, broken: Rules, top: int) -> list[Culprit]:
        """The new transactions that broke the most."""
        _, come = self._comparison.rows()
        return culprits_of(come, broken, top)

    def best(self, rules: Rules, top: int) -> Rules:
        """The `top` most important of each status."""
        if rules.n <= top:
            return rules
        return joined([self._most_important(rules.at(rules["status"] == each), top) for each in range(len(STATUSES))])

    def _most_important(self, rules: Rules, top: int) -> Rules:
        """A rule matters most if its consequent occurs nowhere else. Few can reach the top even then."""
        if rules.n <= top:
            return rules
        ranking, bounds = Ranking(top, _by_counts_after), _importance(*self._figures(rules, rules.both_count))
        for piece in short_pieces(rules.with_columns(bound=bounds).at(np.argsort(-bounds)), _ITEMS_AT_ONCE):
            if ranking.n == top:
                piece = piece.at((-piece["bound"] <= ranking.bar) & (piece["bound"] > 0))
            if not piece.n:
                break
            ranking.offer(piece, -_importance(*self._figures(piece, self._comparison.counts(piece.consequents()))))
        return ranking.best_first()

    def frame(self, rules: Rules) -> pl.DataFrame:
        """The usual columns hold a removed rule's figures before the change, and any other's after it."""
        if rules.n:
            return self._frame(rules)
        # Most single adds change no rule, and building an empty frame takes longer than the add.
        kinds = self._comparison.labels.dtype, has_names(self._comparison), self._comparison.text_ids
        if kinds not in _EMPTY_FRAMES:
            _EMPTY_FRAMES[kinds] = self._frame(rules)
        return _EMPTY_FRAMES[kinds].clone()

    def _frame(self, rules: Rules) -> pl.DataFrame:
        check_fits(rules, self._limit, _ITEMS_PER_RULE)
        status, consequents = rules["status"], rules.consequents()
        sides = self._figures(rules, self._comparison.counts(consequents))
        importance = _importance(*sides)

        vocabulary, new_code = naming_for(self._comparison, rules.wholes)
        lefts, rights = recode(rules.antecedents(), new_code), recode(consequents, new_code)
        by_items = [dictionary_ranks(sets) for sets in (lefts, rights) if sets.n > 1]
        order = sorted_positions(status == _MOVED, -importance, *_by_counts_after(rules), *by_items)
        pairs = {name: pair.take(order, axis=1) for name, pair in compared_measures(sides).items()}
        usual = {name: np.where(status[order] == _REMOVED, *pair) for name, pair in pairs.items()}
        frame = {
            "status": pl.Series(STATUSES).gather(status[order]),
            "antecedent": vocabulary.column(take(lefts, order)),
            "consequent": vocabulary.column(take(rights, order)),
            **{name: pl.Series(values, nan_to_null=True) for name, values in usual.items()},
            **before_and_after(pairs),
            "importance": pl.Series(importance[order], nan_to_null=True),
            "broken_by": self._broken_by(rules.at(order)),
        }
        return pl.DataFrame(frame)

    def _broken_by(self, rules: Rules) -> pl.Series:
        if not (broken := are_broken(rules)).any():
            no_ids = pl.Series(dtype=pl.String if self._comparison.text_ids else pl.Int64)
            return list_column(offsets_of(broken), no_ids)
        _, come = self._comparison.rows()
        rows = breakers_of(come.counter, rules.at(broken))
        return list_column(rows.offsets[offsets_of(broken)], come["id"][rows.values])


def status_totals(rules: Rules) -> dict[str, int]:
    return dict(zip(STATUSES, np.bincount(rules["status"], minlength=len(STATUSES)).tolist(), strict=True))


def are_broken(rules: Rules) -> Flags:
    """Which were exact, and now have exceptions."""
    left, both = rules.left_count, rules.both_count
    return np.asarray((rules["status"] != _ADDED) & (both[0] == left[0]) & (both[1] < left[1]))


def _by_counts_after(rules: Rules) -> Keys:
    return [-rules.both_count[1], rules.left_count[1]]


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
