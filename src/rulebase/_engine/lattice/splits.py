"""The ways to split frequent itemsets into the two sides of a rule."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import without
from rulebase._core.jit import inline, kernel
from rulebase._core.messages import LimitExceededError
from rulebase._core.table import SetTable, find, hash_of

_RULES_A_CALL, _LOOKS_A_CALL = 1 << 18, 1 << 23
_UNKNOWN = -1


class Splits(NamedTuple):
    """Numbers of itemsets in the table."""

    whole: Codes
    left: Codes
    right: Codes


class SplitLimits(NamedTuple):
    """Which splits are wanted. `least_evidence()` is for each item of a rule, as the G statistic, and may rise."""

    wholes: Ints
    most_left: Ints  # for each whole, the highest count of a left side
    max_right: int
    least_evidence: Callable[[], float]
    max_looks: int


class _SubsetTable(NamedTuple):
    """A table that holds every subset of its sets, the empty one first."""

    table: SetTable
    counts: Ints
    smaller: Codes  # for each item of each set, the number of the set without it, once that was looked up
    items: Codes  # scratch


class _Masks(NamedTuple):
    """The splits of one itemset. A mask has a bit for each item on the right."""

    masks: Ints
    left_of: Codes  # by mask


@inline
def _less(subsets: _SubsetTable, number: int, position: int) -> int:
    """The number of the set without its item at this position."""
    at = subsets.table.sets.offsets[number] + position
    if subsets.smaller[at] == _UNKNOWN:
        items = member(subsets.table.sets, number)
        rest = subsets.items[: len(items) - 1]
        without(items, position, rest)
        subsets.smaller[at] = find(subsets.table, rest, hash_of(rest))
    return int(subsets.smaller[at])


@inline
def _list_sides(subsets: _SubsetTable, whole: int, length: int, most_left: int, max_right: int, sides: _Masks) -> int:
    """Move items to the right for as long as the left's count stays low enough. The first mask is the empty one."""
    sides.masks[0], sides.left_of[0], start, end = 0, whole, 0, 1
    for n_right in range(min(max_right, length - 1)):
        masks, start = sides.masks[start:end], end
        for mask in masks:
            for position in range(length - 1, -1, -1):
                if mask >> position:
                    break
                left = _less(subsets, sides.left_of[mask], position - n_right)
                if subsets.counts[left] <= most_left:
                    sides.masks[end], sides.left_of[mask | 1 << position] = mask | 1 << position, left
                    end += 1
    return end


@inline
def _right_of(subsets: _SubsetTable, whole: int, length: int, mask: int, sides: _Masks) -> int:
    """The number of the right side. Mostly it is known already, as the left side of the reverse rule."""
    right = int(sides.left_of[mask ^ ((1 << length) - 1)])
    if right == _UNKNOWN:
        right = whole
        for position in range(length - 1, -1, -1):
            if not (mask >> position) & 1:
                right = _less(subsets, right, position)
    return right


@inline
def _may_reach(evidence: float, both: float, left: float, right: float, n: float) -> bool:
    """The G statistic is at most twice Pearson's."""
    excess = n * both - left * right
    return evidence <= 0 or (excess > 0 and 2 * n * excess**2 >= evidence * left * right * (n - left) * (n - right))


@kernel
def _split(
    subsets: _SubsetTable, wholes: Ints, most_left: Ints, max_right: int, evidence: float, sides: _Masks, out: Splits
) -> tuple[int, int, int]:
    """Returns the numbers of itemsets done, of rules written and of rules looked at."""
    counts, end, looks = subsets.counts, 0, 0
    for done in range(len(wholes)):
        if end > _RULES_A_CALL or looks > _LOOKS_A_CALL:
            return done, end, looks
        whole = wholes[done]
        length = len(member(subsets.table.sets, whole))
        n_sides = _list_sides(subsets, whole, length, most_left[done], max_right, sides)
        for mask in sides.masks[1:n_sides]:
            left, right = sides.left_of[mask], _right_of(subsets, whole, length, mask, sides)
            if _may_reach(
                evidence * length, float(counts[whole]), float(counts[left]), float(counts[right]), float(counts[0])
            ):
                out.whole[end], out.left[end], out.right[end] = whole, left, right
                end += 1
        for mask in sides.masks[:n_sides]:
            sides.left_of[mask] = _UNKNOWN
        looks += n_sides
    return len(wholes), end, looks


def splits(table: SetTable, counts: Ints, wish: SplitLimits) -> Iterator[Splits]:
    """In pieces, the wanted rules with two sides that are not empty, and some that fall short in evidence."""
    sets = table.contents
    longest = int(sets.lengths.max(initial=0))
    subsets = _SubsetTable(table, counts, np.full(len(sets.values), _UNKNOWN, np.int32), np.empty(longest, np.int32))
    # There is a set in the table for each mask.
    sides = _Masks(np.empty(1 << longest, np.int64), np.full(1 << longest, _UNKNOWN, np.int32))
    start = n_looks = 0
    while start < len(wish.wholes):
        out = Splits(*np.empty((3, _RULES_A_CALL + (1 << longest)), np.int32))
        rest = wish.wholes[start:], wish.most_left[start:]
        done, n, looks = _split(subsets, *rest, wish.max_right, float(wish.least_evidence()), sides, out)
        start, n_looks = start + done, n_looks + looks
        if n_looks > wish.max_looks:
            raise LimitExceededError
        yield Splits(*(column[:n] for column in out))
