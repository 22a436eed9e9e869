"""Which rules of an itemset could be significant, now or with more items (after Hämäläinen's Kingfisher, 2012).

In a rule, each item x on the left is tested against the right side y, among the transactions that hold the rest of the
left. Of the four cells of that table, call `both` the one with x and y, and `neither` the one without. More items only
shrink the cells, and no table with cells that small has a lower p-value than the one whose other two cells are empty.
"""

import math
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Floats, Ints
from rulebase._core.jit import inline, kernel
from rulebase._core.threads import in_pieces
from rulebase._engine.findings.levels import Level

# The roles that an itemset can still play are bits: as part of a left side, or with item i on the right.
ON_LEFT, FIRST_ON_RIGHT = 1, 2
# Larger factorials come from Stirling's formula.
_FACTORIALS = 1 << 16
# More than rounding can add to a log p-value.
_ROUNDING = 1e-3
_SETS_A_CALL = 1 << 16


class Subsets(NamedTuple):
    """For itemsets of one length: their subsets with one item less, and the counts of those with two less."""

    level: Level
    roles: Ints
    counts_above: Ints


class RuleBounds(NamedTuple):
    """For each itemset, a bound on the log p-value of its best rule, and its roles in longer rules."""

    best: Floats
    roles: Ints


@cache
def _log_factorials() -> Floats:
    return np.append(0.0, np.log(np.arange(1, _FACTORIALS)).cumsum())


@inline
def _log_factorial(table: Floats, n: int) -> float:
    if n < _FACTORIALS:
        return float(table[np.uint64(n)])
    return (n + 0.5) * math.log(n) - n + 0.5 * math.log(2 * math.pi)


@inline
def _log_binomial(table: Floats, one: int, other: int) -> float:
    """The log of the number of ways to split transactions into two groups of these sizes."""
    return _log_factorial(table, one + other) - _log_factorial(table, one) - _log_factorial(table, other)


@inline
def _log_point(table: Floats, both: int, only_x: int, only_y: int, neither: int) -> float:
    """The log of the probability of this very table, which is no more than Fisher's p-value."""
    if both * neither <= only_x * only_y:
        return 0.0
    ways = _log_binomial(table, both, only_x) + _log_binomial(table, only_y, neither)
    return ways - _log_binomial(table, both + only_y, only_x + neither)


@inline
def _inherited(subsets: Subsets, sets: Level, position: int) -> int:
    """An item can be on the right if it can in each subset that holds it, and the rest can be a left side."""
    roles = -1
    for dropped in range(sets.parents.shape[1]):
        theirs, own = subsets.roles[sets.parents[position, dropped]], FIRST_ON_RIGHT << dropped
        roles &= (theirs & (own - 1)) | (theirs & ON_LEFT) * own | (theirs & -own) << 1
    return roles


@kernel
def _bound(
    subsets: Subsets, sets: Level, cut: float, later_cut: float, table: Floats, out: RuleBounds, start: int, stop: int
) -> None:
    length, counts = sets.parents.shape[1], subsets.level.counts
    for position in range(start, stop):
        both, best = sets.counts[position], math.inf
        now = later = _inherited(subsets, sets, position)
        for y in range(length):
            without_y, weakest = sets.parents[position, y], -math.inf
            only_x, role = counts[without_y] - both, FIRST_ON_RIGHT << y
            # With more items, no p-value is below that of separating these two cells perfectly.
            if -_log_binomial(table, both, only_x) > later_cut:
                later &= ~(role | ON_LEFT)
            for x in range(length if now & role else 0):
                if x != y and (weakest <= cut or later & role):
                    only_y = counts[sets.parents[position, x]] - both
                    rest = subsets.counts_above[subsets.level.parents[without_y, x - (x > y)]]
                    neither = rest - both - only_x - only_y
                    if weakest <= cut:
                        weakest = max(weakest, _log_point(table, both, only_x, only_y, neither))
                    if later & role and -_log_binomial(table, both, neither) > later_cut:
                        later &= ~role
            if now & role and weakest <= cut:
                best = min(best, weakest)
        out.best[position], out.roles[position] = best - _ROUNDING, later


def bounds_of(subsets: Subsets, sets: Level, cut: float, later_cut: float) -> RuleBounds:
    """`best` is infinite where no rule can reach the log p-value `cut`. Longer rules must reach `later_cut`."""
    out = RuleBounds(np.empty(sets.n), np.empty(sets.n, np.int64))
    bound = partial(_bound, subsets, sets, cut + _ROUNDING, later_cut + _ROUNDING, _log_factorials(), out)
    in_pieces(bound, sets.n, _SETS_A_CALL)
    return out
