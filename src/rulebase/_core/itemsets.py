"""Operations on itemsets, which are arrays of codes in rising order, one by one and in bulk."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Indices, Ints, Ragged, concatenate
from rulebase._core.intrinsics import member, prefetch
from rulebase._core.jit import inline, kernel, step
from rulebase._core.threads import in_pieces

ZERO, ONE = np.uint64(0), np.uint64(1)


@inline
def bit(position: int) -> np.uint64:
    """The bit of `position` within its word, which is word `position >> 6`."""
    return ONE << np.uint64(position & 63)


@inline
def copy(source: Codes, target: Codes, at: int) -> int:
    """Write `source` into `target` from `at` on. Returns where it ends."""
    for i in range(len(source)):
        target[np.uint64(at + i)] = source[i]  # Unsigned spares Numba's test for a negative index.
    return at + len(source)


@inline
def equal(left: Codes, right: Codes) -> bool:
    if len(left) != len(right):
        return False
    difference = 0
    for i in range(len(left)):
        difference |= left[i] ^ right[i]
    return difference == 0


@inline
def precedes(left: Codes, right: Codes) -> bool:
    """Dictionary order."""
    for i in range(min(len(left), len(right))):
        if left[i] != right[i]:
            return bool(left[i] < right[i])
    return len(left) < len(right)


@inline
def position_of(items: Codes, item: int) -> int:
    """Where `item` stands in the itemset, or -1."""
    low, size = 0, len(items)
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        low += half if items[low + half] <= item else 0
        size -= half
    return low if items[low] == item else -1


@inline
def intersect(items: Codes, other: Codes) -> int:
    """Keep at the front of `items` those that are in `other`. Returns their number."""
    kept = i = j = 0
    if len(other) > 8 * len(items):
        for item in items:
            items[kept] = item
            kept += position_of(other, item) >= 0
        return kept
    while i < len(items) and j < len(other):
        mine, theirs = items[i], other[j]
        if mine == theirs:
            items[kept] = mine
            kept += 1
        i += mine <= theirs
        j += theirs <= mine
    return kept


@inline
def without(items: Codes, skipped: int, target: Codes) -> None:
    """Write the itemset less its item at position `skipped` into `target`."""
    for i in range(len(items) - 1):
        target[i] = items[np.uint64(i + (i >= skipped))]


@inline
def with_item(items: Codes, item: int, target: Codes) -> None:
    """Write the itemset and one more item into `target`."""
    at = 0
    for i in range(len(items)):
        target[np.uint64(i + (items[i] > item))] = items[i]
        at += items[i] < item
    target[at] = item


@step
def sort_codes(items: Indices) -> None:
    """Shell sort, in place: most itemsets are short or in order already."""
    gap = 1
    while gap < len(items) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, len(items)):
            item, j = items[i], i
            while j >= gap and items[np.uint64(j - gap)] > item:
                items[np.uint64(j)] = items[np.uint64(j - gap)]
                j -= gap
            items[np.uint64(j)] = item
        gap //= 3


@step
def sort_distinct(items: Codes) -> int:
    """Make an itemset at the front of `items`, and return its size."""
    sort_codes(items)
    size = min(len(items), 1)
    for item in items[1:]:
        items[size] = item
        size += item != items[size - 1]
    return size


@kernel
def _recode(sets: Ragged, new_code: Codes, result: Ragged) -> None:
    end = 0
    for position in range(len(sets.offsets) - 1):
        start, last, rising = end, -1, True
        for item in member(sets, position):
            code = result.values[np.uint64(end)] = new_code[np.uint32(item)]
            rising &= (code < 0) | (last < code)
            last, end = max(last, code), end + (code >= 0)
        if not rising:
            end = start + sort_distinct(result.values[start:end])
        result.offsets[position + 1] = end


def recode(sets: Ragged, new_code: Indices) -> Ragged:
    """Itemsets from any lists of codes: each code is mapped, those mapped to -1 go, and repeats count once."""
    new_code, result = new_code.astype(np.int32), Ragged(sets.offsets, np.empty(len(sets.values), np.int32))

    def piece(start: int, stop: int) -> Ragged:
        """Written where the piece stood, so that nothing need move unless a list has shrunk."""
        own = Ragged(np.zeros(stop - start + 1, np.int64), result.values[sets.offsets[start] :])
        _recode(Ragged(sets.offsets[start : stop + 1], sets.values), new_code, own)
        return own.between(0, own.n)

    pieces = in_pieces(piece, sets.n, 1 + (sets.n << 17) // (len(sets.values) + 1))
    if sum(len(each.values) for each in pieces) == len(sets.values):
        return result
    return concatenate(pieces)


@kernel
def _take(sets: Ragged, positions: Ints, result: Ragged, start: int, stop: int) -> None:
    for i in range(start, stop):
        prefetch(sets.offsets, positions[min(i + 16, stop - 1)])
        prefetch(sets.values, sets.offsets[positions[min(i + 8, stop - 1)]])
        copy(member(sets, positions[i]), result.values, result.offsets[i])


@kernel
def _offsets_at(sets: Ragged, positions: Ints, offsets: Ints) -> None:
    offsets[0] = 0
    for i in range(len(positions)):
        offsets[i + 1] = offsets[i] + len(member(sets, positions[i]))


def take(sets: Ragged, positions: Indices) -> Ragged:
    """The lists at the given positions."""
    positions, offsets = np.ascontiguousarray(positions, np.int64), np.empty(len(positions) + 1, np.int64)
    _offsets_at(sets, positions, offsets)
    result = Ragged(offsets, np.empty(offsets[-1], np.int32))
    in_pieces(partial(_take, sets, positions, result), len(positions), 1 << 14)
    return result


class _Operation(NamedTuple):
    """A set operation, as which items it keeps."""

    only_left: bool
    both: bool
    only_right: bool


@kernel
def _combine(left: Ragged, left_at: Ints, right: Ragged, right_at: Ints, keeps: _Operation, result: Ragged) -> None:
    end = 0
    for position in range(len(left_at)):
        other, j = member(right, right_at[position]), 0
        for item in member(left, left_at[position]):
            while j < len(other) and other[np.uint64(j)] < item:
                result.values[np.uint64(end)] = other[np.uint64(j)]
                end, j = end + keeps.only_right, j + 1
            is_shared = j < len(other) and other[np.uint64(j)] == item
            result.values[np.uint64(end)] = item
            end, j = end + (keeps.both if is_shared else keeps.only_left), j + is_shared
        if keeps.only_right:
            end = copy(other[j:], result.values, end)
        result.offsets[position + 1] = end


def _combined(keeps: _Operation, left: Ragged, left_at: Indices, right: Ragged, right_at: Indices) -> Ragged:
    """For each i, the operation on the itemsets `left[left_at[i]]` and `right[right_at[i]]`."""
    left_at, right_at = np.ascontiguousarray(left_at, np.int64), np.ascontiguousarray(right_at, np.int64)
    most = left.lengths_at(left_at).sum() + (right.lengths_at(right_at).sum() if keeps.only_right else 0)
    result = Ragged(np.zeros(len(left_at) + 1, np.int64), np.empty(most + 1, np.int32))
    _combine(left, left_at, right, right_at, keeps, result)
    return result.between(0, result.n)


# Each is called with `left, left_at, right, right_at`.
subtract = partial(_combined, _Operation(only_left=True, both=False, only_right=False))
intersections = partial(_combined, _Operation(only_left=False, both=True, only_right=False))
unions = partial(_combined, _Operation(only_left=True, both=True, only_right=True))


@kernel
def _count_codes(codes: Codes, counts: Ints) -> None:
    for code in codes:
        counts[np.uint32(code)] += 1


def count_codes(codes: Codes, n_codes: int) -> Ints:
    """How often each code occurs. Unlike `np.bincount`, this makes no wider copy."""
    counts = np.zeros(n_codes, np.int64)
    _count_codes(codes, counts)
    return counts


def count_items(sets: Ragged, n_items: int) -> Ints:
    """For each item, the number of sets that hold it."""
    return count_codes(sets.values, n_items)


@kernel
def _count_marked(sets: Ragged, marked: Flags, counts: Codes) -> None:
    for position in range(len(counts)):
        count = 0
        for item in member(sets, position):
            count += marked[np.uint32(item)]
        counts[position] = count


def count_marked(sets: Ragged, marked: Flags) -> Codes:
    """For each set, how many of its items are marked."""
    counts = np.empty(sets.n, np.int32)
    _count_marked(sets, marked, counts)
    return counts


def hold_all(sets: Ragged, items: list[int], n_items: int) -> Flags:
    """Marks the sets that hold all of these items."""
    marked = np.zeros(n_items, np.bool_)
    marked[items] = True
    return np.asarray(count_marked(sets, marked) == marked.sum())


def singletons(items: Indices) -> Ragged:
    return Ragged(np.arange(len(items) + 1), items.astype(np.int32))


def unite(one: Ragged, other: Ragged) -> Ragged:
    """For each i, the union of `one[i]` and `other[i]`."""
    return unions(one, np.arange(one.n), other, np.arange(one.n))


def each_left_out(sets: Ragged) -> Ragged:
    """For each item of each set, the set without it."""
    return subtract(sets, sets.owners(), singletons(sets.values), np.arange(len(sets.values)))
