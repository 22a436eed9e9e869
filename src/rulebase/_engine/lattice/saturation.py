"""Forward chaining on many itemsets at once.

Each itemset is a lane: one bit in the words of every item. So one pass over the implications serves all lanes, and
premises that start alike share the work for their first items, as in a trie.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, Words, concatenate
from rulebase._core.intrinsics import bits_of, member, popcount, wide
from rulebase._core.itemsets import ZERO, bit, take
from rulebase._core.jit import inline, kernel
from rulebase._core.sorting import transposed
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice.lattice import dictionary_order

_WORDS = 32
_LANES = 64 * _WORDS


class Implications(NamedTuple):
    """Those of one concept lie together, and none applies to the sets of an earlier concept."""

    premises: Ragged
    conclusions: Ragged
    concepts: Codes


class _Trie(NamedTuple):
    premises: Ragged  # in dictionary order
    numbers: Ints  # of their implications
    shared: Codes  # for each, how many first items it has in common with the one before
    skips: Codes  # for each item of each, the next premise that does not start like it up to that item
    least: Codes  # and the lowest number among those that do


class _Lanes(NamedTuple):
    """Rows of `_WORDS` words. The first lane belongs to the implication `first`."""

    first: int
    holds: Words  # for each item, the lanes that hold it
    path: Words  # row d has the lanes that hold the first d items of a premise; row 0 those still at work
    alive: Words  # one row
    grown: Words  # one row: the lanes that this pass has added to


@kernel
def _link(trie: _Trie) -> None:
    offsets = trie.premises.offsets
    for i in range(len(trie.numbers) - 1, -1, -1):
        own, shared = member(trie.premises, i), 0
        if i + 1 < len(trie.numbers):
            following = member(trie.premises, i + 1)
            while shared < min(len(own), len(following)) and own[shared] == following[shared]:
                shared += 1
            trie.shared[i + 1] = shared
        for depth in range(len(own)):
            here, below = offsets[i] + depth, offsets[i + 1] + depth
            trie.skips[here] = trie.skips[below] if depth < shared else i + 1
            trie.least[here] = min(trie.least[below], trie.numbers[i]) if depth < shared else trie.numbers[i]


def _trie_of(premises: Ragged) -> _Trie:
    numbers = dictionary_order(premises)
    skips, least = np.empty((2, len(premises.values)), np.int32)
    trie = _Trie(take(premises, numbers), numbers, np.zeros(premises.n, np.int32), skips, least)
    _link(trie)
    return trie


@inline
def _at(row: int, word: int) -> np.uint64:
    return np.uint64(row * _WORDS + word)


@inline
def _narrow(lanes: _Lanes, depth: int, item: int) -> bool:
    """Take the path one item further. False if no lane holds it."""
    left = ZERO
    for word in range(_WORDS):
        both = lanes.path[_at(depth, word)] & lanes.holds[_at(item, word)]
        lanes.path[_at(depth + 1, word)] = both
        left |= both
    return bool(left != ZERO)


@inline
def _from_lane(lane: int, word: int) -> np.uint64:
    """One word of the mask of this lane and all later ones."""
    return ZERO if lane >= 64 * word + 64 else ~ZERO << np.uint64(max(lane - 64 * word, 0))


@inline
def _apply(lanes: _Lanes, depth: int, number: int, end: int, conclusion: Codes) -> None:
    """Of the lanes that hold the premise, the later ones of its own concept stop, and those from `end` on grow."""
    if end > lanes.first:
        for word in range(_WORDS):
            holding, beyond = lanes.path[_at(depth, word)], _from_lane(end - lanes.first, word)
            lanes.alive[word] &= ~(holding & _from_lane(number + 1 - lanes.first, word) & ~beyond)
            lanes.path[word] &= lanes.alive[word]
            lanes.path[_at(depth + 1, word)] = holding & beyond
        depth += 1
    for item in conclusion:
        for word in range(_WORDS):
            new = lanes.path[_at(depth, word)] & ~lanes.holds[_at(wide(item), word)]
            lanes.holds[_at(wide(item), word)] |= new
            lanes.grown[word] |= new


@inline
def _pass(trie: _Trie, conclusions: Ragged, ends: Ints, lanes: _Lanes) -> None:
    i = 0
    while i < len(trie.numbers):
        depth, start = wide(trie.shared[i]), trie.premises.offsets[i]
        size = trie.premises.offsets[i + 1] - start
        while (
            depth < size
            and trie.least[np.uint64(start + depth)] < lanes.first + _LANES
            and _narrow(lanes, depth, wide(trie.premises.values[np.uint64(start + depth)]))
        ):
            depth += 1
        if depth == size:
            _apply(lanes, depth, trie.numbers[i], ends[i], member(conclusions, i))
        i = i + 1 if depth == size else wide(trie.skips[np.uint64(start + depth)])


@kernel
def _saturate(trie: _Trie, conclusions: Ragged, ends: Ints, sets: Ragged, lanes: _Lanes) -> int:
    """Returns how many items the lanes that are alive hold at the end."""
    for lane in range(len(sets.offsets) - 1):
        lanes.alive[lane >> 6] |= bit(lane)
        lanes.grown[lane >> 6] |= bit(lane)
        for item in member(sets, lane):
            lanes.holds[_at(wide(item), lane >> 6)] |= bit(lane)
    while True:
        at_work = ZERO
        for word in range(_WORDS):
            lanes.path[word], lanes.grown[word] = lanes.grown[word] & lanes.alive[word], ZERO
            at_work |= lanes.path[word]
        if at_work == ZERO:
            break
        _pass(trie, conclusions, ends, lanes)
    n_held = 0
    for i in range(len(lanes.holds)):
        lanes.holds[i] &= lanes.alive[i % _WORDS]
        n_held += popcount(lanes.holds[i])
    return n_held


@kernel
def _list_lanes(holds: Words, holders: Ragged) -> None:
    end = 0
    for i in range(len(holds)):
        for position in bits_of(holds[i]):
            holders.values[end] = 64 * (i % _WORDS) + position
            end += 1
        holders.offsets[i // _WORDS + 1] = end


def _rows(n: int) -> Words:
    """Zeros that start with a cache line, so that no vector of them straddles two."""
    words = np.zeros(n * _WORDS + 8, np.uint64)
    return words[-words.ctypes.data % 64 // 8 :][: n * _WORDS]


def saturated(sets: Ragged, implications: Implications, n_items: int) -> tuple[Ragged, Flags]:
    """For each implication a set, grown by the implications of earlier concepts.

    The flags mark the sets that then hold no earlier premise of their own concept. The others are left empty.
    """
    trie, concepts = _trie_of(implications.premises), implications.concepts
    conclusions = take(implications.conclusions, trie.numbers)
    lasts = np.flatnonzero(np.diff(concepts, append=-1))
    ends = np.repeat(lasts + 1, np.diff(lasts, prepend=-1))[trie.numbers]
    n_rows = int(trie.premises.lengths.max(initial=0)) + 2

    def piece(start: int, stop: int) -> tuple[Ragged, Flags]:
        lanes = _Lanes(start, *map(_rows, (n_items, n_rows, 1, 1)))
        n_held = _saturate(trie, conclusions, ends, sets.between(start, stop), lanes)
        holders = Ragged(np.zeros(n_items + 1, np.int64), np.empty(n_held, np.int32))
        _list_lanes(lanes.holds, holders)
        alive = np.unpackbits(lanes.alive.view(np.uint8), count=stop - start, bitorder="little")
        return transposed(holders, stop - start), alive.view(np.bool_)

    grown, alive = zip(*in_pieces(piece, sets.n, _LANES, "Finding implications"), strict=True)
    return concatenate(grown), np.concatenate(alive)
