"""Grouping, transposing and sorting numbers and itemsets."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Indices, Ints, Ragged, offsets_of
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import count_codes, precedes
from rulebase._core.jit import kernel, step
from rulebase._core.table import distinct_sets
from rulebase._core.threads import in_even_pieces


class Groups(NamedTuple):
    """The positions in group g are `members[offsets[g] : offsets[g + 1]]`."""

    offsets: Ints
    members: Ints


@kernel
def _group(groups: Codes, ends: Ints, members: Ints) -> None:
    for i in range(len(groups)):
        members[ends[groups[i]]] = i
        ends[groups[i]] += 1


def group_by(groups: Codes, n_groups: int) -> Groups:
    """Counting sort of positions by their group."""
    offsets = offsets_of(count_codes(groups, n_groups))
    members = np.empty(len(groups), np.int64)
    _group(groups, offsets.copy(), members)
    return Groups(offsets, members)


class Occurrences(NamedTuple):
    holders: Ragged  # for each item, the positions of the sets that hold it
    cells: Ints  # for each item, the total size of those sets


@kernel
def _transpose(sets: Ragged, list_of: Codes, ends: Ints, out: Occurrences) -> None:
    for position in range(len(sets.offsets) - 1):
        items = member(sets, position)
        for item in items:
            if list_of[np.uint32(item)] >= 0:
                own = np.uint32(list_of[np.uint32(item)])
                out.holders.values[np.uint64(ends[own])] = position
                ends[own] += 1
                out.cells[own] += len(items)


def occurrences(sets: Ragged, n_items: int, items: Indices) -> Occurrences:
    """Where each of these distinct items occurs."""
    offsets, list_of = offsets_of(count_codes(sets.values, n_items)[items]), np.full(n_items, -1, np.int32)
    list_of[items] = np.arange(len(items))
    out = Occurrences(Ragged(offsets, np.empty(offsets[-1], np.int32)), np.zeros(len(items), np.int64))
    _transpose(sets, list_of, offsets.copy(), out)
    return out


def transposed(sets: Ragged, n_items: int) -> Ragged:
    """For each item, the positions of the sets that hold it."""
    return occurrences(sets, n_items, np.arange(n_items)).holders


@step
def sort_by_items(numbers: Ints, keys: Ints, sets: Ragged) -> None:
    """Shell sort of set numbers by their keys, which move with them, and then into dictionary order."""
    gap = 1
    while gap < len(numbers) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, len(numbers)):
            number, key, j = numbers[i], keys[i], i
            while j >= gap:
                other = np.uint64(j - gap)
                if key > keys[other] or (
                    key == keys[other] and not precedes(member(sets, number), member(sets, numbers[other]))
                ):
                    break
                numbers[np.uint64(j)], keys[np.uint64(j)] = numbers[other], keys[other]
                j -= gap
            numbers[np.uint64(j)], keys[np.uint64(j)] = number, key
        gap //= 3


@kernel
def _sort_groups(offsets: Ints, members: Ints, sets: Ragged, item_bits: int, keys: Ints) -> None:
    """A set's key is as many of its first items as fit, which settles most comparisons without a cache miss."""
    n_packed = min(63 // item_bits, 8)
    for group in range(len(offsets) - 1):
        numbers = members[offsets[group] : offsets[group + 1]]
        if len(numbers) > 1:
            for i in range(len(numbers)):
                items, key = member(sets, numbers[i]), 0
                for j in range(min(n_packed, len(items))):
                    key |= (items[j] + 1) << item_bits * (n_packed - 1 - j)
                keys[i] = key
            sort_by_items(numbers, keys, sets)


def sort_groups(groups: Groups, sets: Ragged) -> None:
    """Put the members of each group, which are positions of itemsets, into the dictionary order of those."""
    offsets, members = groups
    item_bits = int(sets.values.max(initial=0) + 1).bit_length()

    def sort(start: int, stop: int) -> None:
        keys = np.empty(offsets[stop] - offsets[start], np.int64)
        _sort_groups(offsets[start : stop + 1], members, sets, item_bits, keys)

    in_even_pieces(sort, offsets, 1 << 14)


def group_sets(sets: Ragged, groups: Codes, n_groups: int) -> Groups:
    """`group_by` for itemsets, which come in dictionary order within each group."""
    grouped = group_by(groups, n_groups)
    sort_groups(grouped, sets)
    return grouped


def argsort(keys: Ints) -> Ints:
    """Sorting keys with their positions in the low bits is three times as fast as `np.argsort`."""
    position_bits, keys = len(keys).bit_length(), keys - keys.min(initial=np.iinfo(np.int64).max)
    lost_bits = max(int(keys.max(initial=0)).bit_length() + position_bits - 63, 0)
    packed = keys >> lost_bits << position_bits | np.arange(len(keys))
    packed.sort()
    order: Ints = packed & (1 << position_bits) - 1
    # A stable sort is nearly free on keys that are nearly in order.
    return order[np.argsort(keys[order], kind="stable")] if lost_bits else order


def dictionary_ranks(sets: Ragged) -> Ints:
    """For each set, its place in dictionary order. Equal sets get equal places."""
    distinct, numbers = distinct_sets(sets)
    # Grouping by the first two items leaves short runs to sort.
    padded, starts = np.append(distinct.values + 1, [0, 0]).astype(np.int64), distinct.offsets[:-1]
    first, second = (padded[starts + i] * (distinct.lengths > i) for i in (0, 1))
    prefixes, groups = np.unique(first << 32 | second, return_inverse=True)
    return np.argsort(group_sets(distinct, groups.astype(np.int32), len(prefixes)).members)[numbers]
