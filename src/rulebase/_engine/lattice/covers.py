"""Covers from generators.

A concept's faces, itself less each parent, are the minimal transversals of its generators (Pfaltz and Taylor;
JEN, as the merge paper cites them). The transversals are built one generator at a time, by Berge's method.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged, Words, concatenate, with_capacity
from rulebase._core.intrinsics import bits_of, member, popcount, wide
from rulebase._core.itemsets import ZERO, bit
from rulebase._core.jit import inline, kernel
from rulebase._core.messages import ModelFileError
from rulebase._core.table import ABSENT, SetTable, expect, find, hash_of, key_of, only_match
from rulebase._core.threads import in_even_pieces

_NO_ROOM = -1
# So many concepts ahead, the table is told which parents will be looked up.
_AHEAD = 8
NOT_A_LATTICE = "This model's concepts do not form a lattice. Mine it again from its data."


class _Scratch(NamedTuple):
    """Bit masks over the positions in one intent, each as wide as it needs."""

    faces: Words
    generator: Words
    hashes: Words
    parent: Codes
    place: Codes  # for each item of the intent, its position there
    expected: Words  # for each of the next few concepts, the hashes of its parents if it has one generator


@inline
def _move(faces: Words, source: int, target: int, width: int) -> None:
    for word in range(width):
        faces[np.uint64(target * width + word)] = faces[np.uint64(source * width + word)]


@inline
def _mask_of(items: Codes, place: Codes, mask: Words, width: int) -> None:
    for word in range(width):
        mask[word] = ZERO
    for item in items:
        position = wide(place[np.uint32(item)])
        mask[np.uint64(position >> 6)] |= bit(position)


@inline
def _misses(faces: Words, face: int, generator: Words, width: int) -> bool:
    common = ZERO
    for word in range(width):
        common |= faces[np.uint64(face * width + word)] & generator[word]
    return bool(common == ZERO)


@inline
def _put_meeting_first(faces: Words, n_faces: int, generator: Words, width: int) -> int:
    """Few faces miss a generator, so those are counted in a vectorised loop, and only they are moved."""
    n_meeting = n_faces
    for face in range(n_faces):
        n_meeting -= _misses(faces, face, generator, width)
    early = 0
    for late in range(n_meeting, n_faces):
        if not _misses(faces, late, generator, width):
            while not _misses(faces, early, generator, width):
                early += 1
            for word in range(width):
                here, there = np.uint64(late * width + word), np.uint64(early * width + word)
                faces[here], faces[there] = faces[there], faces[here]
    return n_meeting


@inline
def _barred(faces: Words, face: int, n_meeting: int, word: int, width: int) -> np.uint64:
    """One word of the items with which `face` would contain a face that meets the generator already."""
    barred = ZERO
    for other in range(n_meeting):
        beyond = 0
        for each in range(width):
            beyond += popcount(faces[np.uint64(other * width + each)] & ~faces[np.uint64(face * width + each)])
        barred |= faces[np.uint64(other * width + word)] * np.uint64(beyond == 1)
    return barred


@inline
def _meet_generator(faces: Words, n_faces: int, generator: Words, width: int) -> int:
    """Berge's step: from the minimal transversals so far to those that also meet this generator."""
    n_meeting, end = _put_meeting_first(faces, n_faces, generator, width), n_faces
    for face in range(n_meeting, n_faces):
        for word in range(width):
            if generator[word] == ZERO:
                continue
            for position in bits_of(generator[word] & ~_barred(faces, face, n_meeting, word, width)):
                if (end + 1) * width > len(faces):
                    return _NO_ROOM
                _move(faces, face, end, width)
                faces[np.uint64(end * width + word)] |= bit(position)
                end += 1
    for new in range(end - n_faces):
        _move(faces, n_faces + new, n_meeting + new, width)
    return n_meeting + end - n_faces


@inline
def _find_faces(intent: Codes, generators: Ragged, first: int, stop: int, width: int, scratch: _Scratch) -> int:
    """Fill `scratch.faces`, and return their number.

    Backwards through dictionary order, the generators so far are those within the last items. Their
    transversals are traces of the final ones, so the steps between stay as small as the result.
    """
    for word in range(width):
        scratch.faces[word] = ZERO
    for i in range(len(intent)):
        scratch.place[np.uint32(intent[i])] = i
    n_faces = 1
    for position in range(stop - 1, first - 1, -1):
        _mask_of(member(generators, position), scratch.place, scratch.generator, width)
        n_faces = _meet_generator(scratch.faces, n_faces, scratch.generator, width)
        if n_faces == _NO_ROOM:
            break
    return n_faces


@inline
def _parents_by_faces(
    intent: Codes, n_faces: int, width: int, concepts: SetTable, scratch: _Scratch, parents: Codes
) -> None:
    whole = hash_of(intent)
    for face in range(n_faces):
        hashed = whole
        for word in range(width):
            for position in bits_of(scratch.faces[face * width + word]):
                hashed -= key_of(intent[64 * word + position])
        scratch.hashes[face] = hashed
        expect(concepts, hashed)
    for face in range(n_faces):
        parents[face] = only_match(concepts, scratch.hashes[face])
        if parents[face] < 0:
            size = 0
            for i in range(len(intent)):
                scratch.parent[size] = intent[i]
                size += scratch.faces[face * width + (i >> 6)] & bit(i) == ZERO
            parents[face] = find(concepts, scratch.parent[:size], scratch.hashes[face])


@inline
def _parents_by_generators(
    intent: Codes,
    generators: Ragged,
    first: int,
    stop: int,
    width: int,
    concepts: SetTable,
    scratch: _Scratch,
    parents: Codes,
) -> int:
    n_faces = _find_faces(intent, generators, first, stop, width, scratch)
    if n_faces == _NO_ROOM or n_faces > len(parents):
        return _NO_ROOM
    _parents_by_faces(intent, n_faces, width, concepts, scratch, parents)
    return n_faces


@inline
def _expect_parents(intent: Codes, generator: Codes, concepts: SetTable, hashes: Words) -> None:
    """In the common case of one generator, its items are the faces."""
    whole = hash_of(intent)
    for i in range(len(generator)):
        hashes[i] = whole - key_of(generator[i])
        expect(concepts, hashes[i])


@inline
def _parents_by_hashes(hashes: Words, concepts: SetTable, parents: Codes) -> bool:
    """False if some hash does not identify a single concept."""
    settled = True
    for i in range(len(hashes)):
        parents[i] = only_match(concepts, hashes[i])
        settled &= parents[i] >= 0
    return settled


@kernel
def _find_parents(
    intents: Ragged,
    first_generator: Ints,
    generators: Ragged,
    concepts: SetTable,
    scratch: _Scratch,
    parents: Ragged,
    start: int,
) -> int:
    """Fill `parents` from concept `start` on. Returns the first concept for which there was no room."""
    for concept in range(start - _AHEAD + 1, len(first_generator) - 1):
        ahead = concept + _AHEAD - 1
        if ahead < len(first_generator) - 1:
            generator = member(generators, first_generator[ahead])
            _expect_parents(member(intents, ahead), generator, concepts, scratch.expected[ahead % _AHEAD])
        if concept < start:
            continue
        intent, first, stop = member(intents, concept), first_generator[concept], first_generator[concept + 1]
        spare, generator = parents.values[parents.offsets[concept] :], member(generators, first)
        n_faces = len(generator)
        if n_faces > len(spare):
            return concept
        if stop - first > 1 or not _parents_by_hashes(scratch.expected[concept % _AHEAD, :n_faces], concepts, spare):
            width = (len(intent) + 63) >> 6
            # With a constant width, the compiler drops the loops over words from the common case.
            if width == 1:
                n_faces = _parents_by_generators(intent, generators, first, stop, wide(1), concepts, scratch, spare)
            else:
                n_faces = _parents_by_generators(intent, generators, first, stop, width, concepts, scratch, spare)
            if n_faces == _NO_ROOM:
                return concept
        parents.offsets[concept + 1] = parents.offsets[concept] + n_faces
    return len(first_generator) - 1


def parents_of(intents: Ragged, first_generator: Ints, generators: Ragged, concepts: SetTable) -> Ragged:
    """For each concept, the numbers of its parents in `concepts`."""
    longest = int(intents.lengths.max(initial=0))
    width, n_items = longest // 64 + 1, int(intents.values.max(initial=0)) + 1

    def piece(start: int, stop: int) -> Ragged:
        n, done = stop - start, 0
        room = 8 * min(int(first_generator[stop] - first_generator[start]), int(concepts.size[0])) + 64
        these = Ragged(intents.offsets[start : stop + 1], intents.values)
        parents = Ragged(np.zeros(n + 1, np.int64), np.empty(0, np.int32))
        parent, place = np.empty(longest, np.int32), np.zeros(n_items, np.int32)
        expected = np.empty((_AHEAD, longest), np.uint64)
        while done < n:
            if room > 4 * parents.offsets[done] + 1024 * concepts.size[0]:
                raise ModelFileError(NOT_A_LATTICE)
            faces, hashes = np.empty(room * width, np.uint64), np.empty(room, np.uint64)
            scratch = _Scratch(faces, np.empty(width, np.uint64), hashes, parent, place, expected)
            parents = Ragged(parents.offsets, with_capacity(parents.values, room))
            done = _find_parents(these, first_generator[start : stop + 1], generators, concepts, scratch, parents, done)
            room *= 2
        return parents.between(0, n)

    parents = concatenate(in_even_pieces(piece, first_generator, 8192, "Linking concepts"))
    if parents.values.min(initial=0) == ABSENT:
        raise ModelFileError(NOT_A_LATTICE)
    return parents
