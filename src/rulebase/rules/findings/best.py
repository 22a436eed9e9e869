"""The best findings. Once enough are known, the worst of them is the bar for the rest of the search."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Floats, concatenate, ragged
from rulebase._core.errors import LimitExceededError
from rulebase._core.itemsets import take
from rulebase._core.sorting import dictionary_ranks
from rulebase._engine import Counter, LengthOutOfReachError, Scope, Suspects, as_itemsets, suspects
from rulebase.rules.bases.rules import Conditions, Rules
from rulebase.rules.findings.gaps import Gaps
from rulebase.rules.findings.sizes import SizeClasses
from rulebase.rules.findings.testing import Tested, bound_on_pairs, bound_on_twins, passing
from rulebase.rules.improvement import best_shorter
from rulebase.stats.chance import Chance
from rulebase.stats.corrections import DEFAULT_ALPHA, log_correction
from rulebase.stats.tails import log_fisher_tail

DEFAULT_MAX_ANTECEDENT = 3
# One transaction alone is an anecdote, whatever its chance.
_LEAST_COUNT = 2
# Itemsets are tested best first, in batches that grow, since the first ones tighten the bar for the others.
_FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 1 << 9, 4, 1 << 15
# More than rounding can put between a log p-value and a bound that is equal to it.
_ROUNDING = 1e-3
# An itemset's roles are the bits of one word. No data has findings nearly that long.
_LONGEST = 60
# A small size limit is about the lattice or the listing. A search of this size does no harm.
_LEAST_ROOM = 200_000
# For each unit of room, the search may take this many steps, of about a nanosecond, on each length.
_STEPS_PER_ROOM = 5_000
# Keeping an itemset is worth this many steps, so that a quick search is a small one too.
_STEPS_TO_KEEP = 150


class Wanted(NamedTuple):
    """`keep` thins out rules by the filters, before each itemset's direction is chosen."""

    conditions: Conditions
    keep: Callable[[Rules], Rules] = lambda rules: rules
    max_antecedent: int = DEFAULT_MAX_ANTECEDENT
    min_count: int = 0
    alpha: float = DEFAULT_ALPHA
    top: int | None = None
    every_direction: bool = False
    max_steps: float = math.inf

    @property
    def room(self) -> int:
        """For findings, and for the itemsets that the search goes on from."""
        return max(self.conditions.limit, _LEAST_ROOM)


class Findings(NamedTuple):
    """Best first. If the search had to stop short, `searched_to` is the longest left side that it covered."""

    rules: Rules
    searched_to: int | None


class _Ranking:
    """The findings so far, and what a rule must reach to join them."""

    def __init__(self, counter: Counter, chance: Chance, gaps: Gaps, wanted: Wanted) -> None:
        self._counter, self._chance, self._wanted = counter, chance, wanted
        self._sizes, self._gaps = SizeClasses(counter, chance), gaps
        self._pieces, self._bar = [_no_rules()], math.log(wanted.alpha)
        counts, items, n_alike = np.unique(counter.item_counts, return_index=True, return_counts=True)
        usable = counts >= _LEAST_COUNT
        counts, n_from = counts[usable], n_alike[usable][::-1].cumsum()[::-1]
        best_pair = bound_on_twins(items[usable], chance)
        # Tarone's rule: items too rare ever to pass are not tested, so they need no share of the error rate.
        log_tests = np.log(np.maximum(n_from * (n_from - 1) / 2, 1)) + log_correction(2, 2)
        first = int(np.append(best_pair + log_tests <= math.log(DEFAULT_ALPHA), True).argmax())
        self.n_items = int(np.append(n_from, 0)[first])
        self._counts, self._best_pair = counts[first:], best_pair[first:]
        half = np.minimum(self._counts, counter.total // 2)
        self._best_longer = log_fisher_tail(half, half, half, counter.total)
        lengths = np.arange(min(self.n_items, wanted.max_antecedent + 1, _LONGEST) + 1)
        # A pair is one test, and a longer itemset one for each item that can be on the right.
        self._corrections = log_correction(self.n_items, lengths) + np.log(np.where(lengths > 2, lengths, 1))

    @property
    def longest(self) -> int:
        return len(self._corrections) - 1

    @property
    def least_item_count(self) -> int:
        return int(self._counts[0]) if len(self._counts) else 0

    def cut(self, length: int) -> float:
        """Pairs have a test of their own, and need only attract each other."""
        return -1e-2 if length == 2 else float(self._bar - self._corrections[length])

    def least_count(self) -> int:
        """A count between those of two items does no better than the higher of them."""
        hopeful = self._best_pair <= self._bar - self._corrections[2]
        hopeful |= self._best_longer <= self._bar - self._corrections[3:].min(initial=np.inf)
        first = int(np.append(hopeful, True).argmax())
        return max(int(self._counts[first - 1]) + 1 if first else _LEAST_COUNT, self._wanted.min_count)

    def consider(self, found: Suspects) -> None:
        length = found.sets.shape[1]
        best = (bound_on_pairs(found, self._chance) if length == 2 else found.best) + self._corrections[length]
        waiting = np.flatnonzero(best <= self._bar + _ROUNDING)
        waiting = waiting[self._wanted.conditions.possible_wholes(as_itemsets(found.sets[waiting]))]
        waiting, batch = waiting[best[waiting].argsort()], _FIRST_BATCH if self._wanted.top else _LARGEST_BATCH
        while len(waiting):
            cut = math.log(self._wanted.alpha) - float(self._corrections[length])
            self._admit(passing(found.at(waiting[:batch]), self._chance, self._sizes, self._gaps, cut))
            waiting = waiting[batch:][best[waiting[batch:]] <= self._bar + _ROUNDING]
            batch = min(batch * _GROWTH, _LARGEST_BATCH)

    def _admit(self, tested: Tested) -> None:
        wanted, n_left = self._wanted, tested.lefts.shape[1]
        lefts, wholes = as_itemsets(tested.lefts), as_itemsets(np.column_stack([tested.lefts, tested.right]))
        each, right = np.arange(lefts.n), self._counter.item_counts[tested.right]
        log_chance = tested.log_p + self._corrections[n_left + 1]
        rules = Rules(lefts, wholes, each, each, tested.left, tested.both, right, tested.expected, log_chance)
        rules = wanted.keep(
            wanted.conditions.applied(rules.at(tested.both * self._counter.total > tested.left * right))
        )
        if n_left > 2:
            # The tests compare with the left side less one item. A still shorter one may yet be as good.
            shorter = best_shorter(rules.antecedents(), rules.consequents(), self._counter.count, wanted.room)
            rules = rules.at(rules.both_count / rules.left_count > shorter)
        if not wanted.every_direction:
            order = np.lexsort((-tested.right[rules.left], rules.left_count, itemset := tested.itemset[rules.left]))
            rules = rules.at(order[np.diff(itemset[order], prepend=-1) > 0])
        self._pieces.append(rules.at(_log_chance(rules) <= self._bar))
        n_found = sum(piece.n for piece in self._pieces)
        if wanted.top is not None and n_found >= wanted.top:
            self._pieces = [self.best_first()]
            self._bar = float(_log_chance(self._pieces[0])[-1])
        elif n_found > wanted.room:
            raise LimitExceededError

    def best_first(self) -> Rules:
        """Ties go to the higher count, then the higher confidence, then the items' order."""
        lefts = concatenate([piece.antecedents() for piece in self._pieces])
        wholes = concatenate([take(piece.wholes, piece.whole) for piece in self._pieces])
        figures = map(np.concatenate, zip(*(piece[4:] for piece in self._pieces), strict=True))
        rules = Rules(lefts, wholes, np.arange(lefts.n), np.arange(lefts.n), *figures)
        keys = (
            dictionary_ranks(lefts),
            dictionary_ranks(wholes),
            rules.left_count,
            -rules.both_count,
            _log_chance(rules),
        )
        return rules.at(np.lexsort(keys)[: self._wanted.top])


def _log_chance(rules: Rules) -> Floats:
    assert rules.log_chance is not None
    return rules.log_chance


def _no_rules() -> Rules:
    none, whole, real = ragged([]), np.zeros(0, np.int64), np.zeros(0)
    return Rules(none, none, whole, whole, whole, whole, whole, real, real)


def findings(counter: Counter, column_of: Codes, chance: Chance, wanted: Wanted) -> Findings:
    """`column_of` numbers the column of a table that each item is a value of, or is -1."""
    ranking = _Ranking(counter, chance, Gaps(counter, column_of), wanted)
    if ranking.longest < 2:
        return Findings(_no_rules(), None)
    tested, conditions = counter.item_counts >= ranking.least_item_count, wanted.conditions
    left, right = tested & conditions.possible_on_left(), tested & conditions.possible_alone_on_right()
    steps = min(wanted.max_steps, _STEPS_PER_ROOM * wanted.room)
    scope = Scope(left, right, ranking.longest, min(wanted.room, int(steps / _STEPS_TO_KEEP)), steps)
    try:
        for found in suspects(counter, scope, ranking):
            ranking.consider(found)
    except LengthOutOfReachError as stop:
        return Findings(ranking.best_first(), stop.length - 1)
    return Findings(ranking.best_first(), None)
