"""The itemsets that may hold a significant rule, shortest first."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, joined
from rulebase._core.messages import LimitExceededError
from rulebase._engine.counting.rows import Counter
from rulebase._engine.findings.bounds import FIRST_ON_RIGHT, ON_LEFT, Subsets, bounds_of
from rulebase._engine.findings.levels import Level, as_itemsets, candidates, joins_of, single_items
from rulebase._engine.findings.pairs import pairs

# Making a candidate costs about as much as this many steps of counting it, each of which reads 64 rows.
_STEPS_A_JOIN = 30
_ACTIVITY = "Searching for findings"


class Cutoffs(Protocol):
    """What a rule must reach. They may tighten as the search goes on."""

    def least_count(self) -> int: ...

    def cut(self, length: int) -> float:
        """The log p-value, by Fisher's test, for each item on the left of a rule of so many items."""

    def may_pass(self, sets: Codes, counts: Ints) -> Flags:
        """A quick first sieve, for itemsets that have their rarest item first."""


class Scope(NamedTuple):
    may_be_left: Flags
    may_be_right: Flags
    max_length: int
    max_kept: int  # itemsets of one length
    max_steps: float  # for one length


class CandidateSets(NamedTuple):
    """Itemsets of one length, each with its items in no particular order."""

    sets: Codes  # [itemset, item]
    best: Floats  # no rule of the itemset has a lower log p-value by Fisher's test
    counts: Ints
    without_one: Ints  # [itemset, item]
    without_two: Ints  # [itemset, item, item among the others]

    def at(self, chosen: Indices) -> "CandidateSets":
        return CandidateSets._make(column.take(chosen, axis=0) for column in self)


class LengthOutOfReachError(LimitExceededError):
    """All itemsets up to `length` were searched, and the longer ones are too many."""

    def __init__(self, length: int) -> None:
        super().__init__(length)
        self.length = length


def candidate_sets(counter: Counter, scope: Scope, cutoffs: Cutoffs) -> Iterator[CandidateSets]:
    """Every itemset with a rule that reaches the cutoffs, and some more."""
    roles = scope.may_be_left * ON_LEFT | scope.may_be_right * FIRST_ON_RIGHT
    items = np.flatnonzero((roles > 0) & (counter.item_counts >= cutoffs.least_count())).astype(np.int32)
    # With the rarest item first, few itemsets share a start, and so few are joined.
    items = items[counter.item_counts[items].argsort(kind="stable")]
    subsets = Subsets(single_items(counter.item_counts[items]), roles[items], np.array([counter.total]))
    longest = min(scope.max_length, len(items))
    for length in range(2, longest + 1):
        pieces = (
            pairs(counter, items, cutoffs.least_count)
            if length == 2
            else _longer(counter, items, subsets, cutoffs, length == longest)
        )
        kept: list[Level] = []
        n_kept = 0
        for number, piece in enumerate(pieces):
            progress.report(_ACTIVITY, (length - 2 + number / (number + 4)) / (longest - 1))
            best, roles = bounds_of(subsets, piece, cutoffs.cut(length), _later_cut(cutoffs, length, longest))
            promising = np.isfinite(best) & cutoffs.may_pass(items[piece.sets], piece.counts)
            yield _described(subsets, piece.at(promising), best[promising], items)
            if (n_kept := n_kept + int(np.count_nonzero(roles))) <= scope.max_kept:
                kept.append(piece.at(roles > 0))
        if not n_kept:
            return
        if n_kept > scope.max_kept:
            raise LengthOutOfReachError(length)
        level = joined(kept[::-1] if length == 2 else kept)
        # The cutoffs may have tightened since the first pieces were kept.
        roles = bounds_of(subsets, level, -math.inf, _later_cut(cutoffs, length, longest)).roles
        subsets = Subsets(level.at(roles > 0), roles[roles > 0], subsets.level.counts)
        if _steps_to_extend(subsets.level, counter.item_counts[items], counter.total) > scope.max_steps:
            raise LengthOutOfReachError(length)


def _later_cut(cutoffs: Cutoffs, length: int, longest: int) -> float:
    return max(map(cutoffs.cut, range(length + 1, longest + 1)), default=-math.inf)


def _steps_to_extend(level: Level, item_counts: Ints, total: int) -> float:
    return float(joins_of(level) @ (_STEPS_A_JOIN + np.minimum(item_counts[level.sets[:, 0]], total / 64)))


def _longer(counter: Counter, items: Codes, subsets: Subsets, cutoffs: Cutoffs, is_last: bool) -> Iterator[Level]:
    for piece in candidates(subsets.level):
        if is_last:
            # A higher count only makes a rule better, so what fails at its bound need not be counted.
            piece = piece.at(np.isfinite(bounds_of(subsets, piece, cutoffs.cut(piece.length), -math.inf).best))
        if piece.n:
            piece = piece._replace(counts=counter.count(as_itemsets(items.take(piece.sets))))
            yield piece.at(piece.counts >= cutoffs.least_count())


def _described(subsets: Subsets, sets: Level, best: Floats, items: Codes) -> CandidateSets:
    without_two = subsets.counts_above.take(subsets.level.parents.take(sets.parents, axis=0))
    return CandidateSets(items.take(sets.sets), best, sets.counts, subsets.level.counts.take(sets.parents), without_two)
