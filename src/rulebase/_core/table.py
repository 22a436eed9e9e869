"""A table that gives each distinct itemset a number that never changes.

An itemset's hash is the sum of its items' keys, so one item more or less costs one addition. Hashes only
find candidates; comparing the items decides.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Words, with_capacity
from rulebase._core.intrinsics import member, prefetch, wide
from rulebase._core.itemsets import ONE, ZERO, copy, equal
from rulebase._core.jit import inline, kernel

ABSENT, SEVERAL = -1, -2
_AHEAD = 8
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)
_SHARED = np.uint64(1 << 31)
_STIR, _STIR_AGAIN = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


class SetTable(NamedTuple):
    slots: Words  # at most half full: the upper half of a hash, a bit if another set has it too, and the number + 1
    sets: Ragged  # with spare room
    size: Ints  # one cell

    @property
    def contents(self) -> Ragged:
        return self.sets.between(0, self.size[0])


@inline
def key_of(item: int) -> np.uint64:
    key = (np.uint64(item) + ONE) * _STIR
    key = (key ^ (key >> _HALF)) * _STIR_AGAIN
    return key ^ (key >> _HALF)


@inline
def hash_of(items: Codes) -> np.uint64:
    total = ZERO
    for i in range(len(items)):
        total += key_of(items[i])
    return total


@inline
def _home(slots: Words, hashed: np.uint64) -> int:
    """The top bits pick the slot, so a table that grows is copied front to back."""
    return wide((hashed >> _HALF) * np.uint64(len(slots)) >> _HALF)


@inline
def expect(table: SetTable, hashed: np.uint64) -> None:
    """Prefetch the slot of a hash that will soon be looked up."""
    prefetch(table.slots, _home(table.slots, hashed))


@inline
def _number_in(slot: np.uint64) -> int:
    return wide(slot & (_SHARED - ONE)) - 1


@inline
def find(table: SetTable, items: Codes, hashed: np.uint64) -> int:
    """The itemset's number, or ABSENT."""
    at = _home(table.slots, hashed)
    while table.slots[np.uint64(at)] != ZERO:
        slot = table.slots[np.uint64(at)]
        if (slot ^ hashed) <= _LOW and equal(member(table.sets, _number_in(slot)), items):
            return _number_in(slot)
        at = (at + 1) & (len(table.slots) - 1)
    return ABSENT


@inline
def only_match(table: SetTable, hashed: np.uint64) -> int:
    """The number of the one set with this hash, or ABSENT, or SEVERAL.

    For an itemset known to be in the table, a sole match needs no comparison.
    """
    at = _home(table.slots, hashed)
    while (table.slots[np.uint64(at)] ^ hashed) > _LOW and table.slots[np.uint64(at)] != ZERO:
        at = (at + 1) & (len(table.slots) - 1)
    return SEVERAL if table.slots[np.uint64(at)] & _SHARED else _number_in(table.slots[np.uint64(at)])


@inline
def _place(slots: Words, slot: np.uint64) -> None:
    at = _home(slots, slot)
    while slots[np.uint64(at)] != ZERO:
        if (slots[np.uint64(at)] ^ slot) <= _LOW:
            slots[at] |= _SHARED
            slot |= _SHARED
        at = (at + 1) & (len(slots) - 1)
    slots[np.uint64(at)] = slot


@inline
def append(table: SetTable, items: Codes) -> int:
    """The next number, for an itemset that nobody will look up. The caller has checked for room."""
    number = table.size[0]
    table.sets.offsets[number + 1] = copy(items, table.sets.values, table.sets.offsets[number])
    table.size[0] = number + 1
    return int(number)


@inline
def enter(table: SetTable, number: int, hashed: np.uint64) -> None:
    """Let the table find the set that has this number."""
    _place(table.slots, (hashed & ~_LOW) | np.uint64(number + 1))


@inline
def intern(table: SetTable, items: Codes, hashed: np.uint64) -> int:
    """The itemset's number, which is the next one if it is new. The caller has checked for room."""
    number = find(table, items, hashed)
    if number == ABSENT:
        number = append(table, items)
        enter(table, number, hashed)
    return number


@inline
def has_room(sets: Ragged, size: int, n_sets: int, n_items: int) -> bool:
    return size + n_sets < len(sets.offsets) and bool(sets.offsets[size] + n_items <= len(sets.values))


@kernel
def _rehash(old: Words, new: Words) -> None:
    for slot in old:
        if slot != ZERO:
            _place(new, slot)


def _slots_for(n_sets: int) -> Words:
    return np.zeros(1 << int(2 * n_sets).bit_length(), np.uint64)


def new_table(n_sets: int = 0, n_items: int = 0) -> SetTable:
    sets = Ragged(np.zeros(n_sets + 1, np.int64), np.zeros(n_items, np.int32))
    return SetTable(_slots_for(n_sets), sets, np.zeros(1, np.int64))


def roomy(sets: Ragged, size: int, n_sets: int, n_items: int) -> Ragged:
    """`sets`, of which `size` are in use, with room for that many more. It grows in multiples."""
    offsets, values = sets
    if size + n_sets >= len(offsets):
        offsets = with_capacity(offsets, 2 * size + n_sets + 1)
    if offsets[size] + n_items > len(values):
        used, values = values[: offsets[size]], np.empty(3 * offsets[size] + n_items, values.dtype)
        values[: len(used)] = used
    return Ragged(offsets, values)


def grown_slots(slots: Words, n_entries: int) -> Words:
    """`slots` itself if it can take so many entries in all, else a larger copy."""
    if 2 * n_entries < len(slots):
        return slots
    grown = _slots_for(n_entries)
    _rehash(slots, grown)
    return grown


def with_room(table: SetTable, n_sets: int, n_items: int) -> SetTable:
    size = int(table.size[0])
    slots = grown_slots(table.slots, size + n_sets)
    sets = Ragged(with_capacity(table.sets.offsets, len(slots) // 2), table.sets.values)
    return SetTable(slots, roomy(sets, size, 0, n_items), table.size)


@inline
def _expect_ahead(table: SetTable, sets: Ragged, position: int, n: int, hashes: Words) -> np.uint64:
    """The hash of the set at `position`, in a loop over n sets. The slots of the next few are prefetched."""
    for ahead in range(position + _AHEAD - 1 if position else 0, min(position + _AHEAD, n)):
        hashes[ahead & (_AHEAD - 1)] = hash_of(member(sets, ahead))
        expect(table, hashes[ahead & (_AHEAD - 1)])
    return np.uint64(hashes[position & (_AHEAD - 1)])


@kernel
def _number(table: SetTable, sets: Ragged, numbers: Codes, add: bool, hashes: Words) -> None:
    for i in range(len(numbers)):
        items, hashed = member(sets, i), _expect_ahead(table, sets, i, len(numbers), hashes)
        numbers[i] = intern(table, items, hashed) if add else find(table, items, hashed)


def find_all(table: SetTable, sets: Ragged) -> Codes:
    numbers = np.empty(sets.n, np.int32)
    _number(table, sets, numbers, False, np.empty(_AHEAD, np.uint64))
    return numbers


def intern_all(table: SetTable, sets: Ragged) -> tuple[SetTable, Codes]:
    table = with_room(table, sets.n, len(sets.values))
    numbers = np.empty(sets.n, np.int32)
    _number(table, sets, numbers, True, np.empty(_AHEAD, np.uint64))
    return table, numbers


def distinct_sets(sets: Ragged) -> tuple[Ragged, Codes]:
    """Each set once, in order of first occurrence, and for each given set its position among those."""
    table, numbers = intern_all(new_table(), sets)
    return table.contents, numbers


@kernel
def _index(table: SetTable, hashes: Words) -> None:
    for number in range(table.size[0]):
        hashed = _expect_ahead(table, table.sets, number, table.size[0], hashes)
        enter(table, number, hashed)


def table_over(sets: Ragged) -> SetTable:
    """A table of distinct sets, numbered by position. It shares their arrays until it grows."""
    table = SetTable(_slots_for(sets.n), sets, np.array([sets.n], np.int64))
    _index(table, np.empty(_AHEAD, np.uint64))
    return table
