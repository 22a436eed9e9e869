"""The pseudo-closed sets of Guigues and Duquenne, from the generators.

A generator, saturated under the implications of the concepts above its own, is either its whole concept or a
quasi-closed set. The minimal ones among those are the pseudo-closed sets.

Few generators need be tried. Call a concept's last generator in dictionary order *standard*, as for a Gröbner basis.
Putting it in place of another one inside any itemset keeps the closure and moves the itemset on in that order, so the
generators whose subsets are all standard imply the rest. Of those, each that its subsets' closures complete goes too.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ragged, joined
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import take, without
from rulebase._core.jit import inline, kernel
from rulebase._core.table import SEVERAL, find, hash_of, key_of, only_match
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice.bottom import absent_sets
from rulebase._engine.lattice.extensions import Generators
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR, Lattice
from rulebase._engine.lattice.saturation import Implications, saturated


class _Scratch(NamedTuple):
    subset: Codes
    above: Codes  # the concepts of a generator's subsets
    implied_for: Codes  # for each item, the last generator, plus 1, whose subsets implied it


@inline
def _may_be_needed(known: Generators, standard: Flags, items: Codes, size: int, scratch: _Scratch) -> bool:
    """False if a subset is not standard, or if its closure and the item left out reach the concept's `size`."""
    hashed = hash_of(items)
    for j in range(len(items)):
        subset = only_match(known.table, hashed - key_of(items[j]))
        if subset == SEVERAL:
            without(items, j, scratch.subset)
            subset = find(known.table, scratch.subset[: len(items) - 1], hashed - key_of(items[j]))
        scratch.above[j] = known.concept_of[subset]
        if not standard[subset] or len(member(known.intents, scratch.above[j])) + 1 == size:
            return False
    return True


@kernel
def _conclude(known: Generators, standard: Flags, start: int, scratch: _Scratch, conclusions: Ragged) -> None:
    """For the generators from `start` on that must be tried, the items that they imply and their subsets do not."""
    end = 0
    for number in range(start, start + len(conclusions.offsets) - 1):
        items, intent = member(known.table.sets, number), member(known.intents, known.concept_of[number])
        if len(items) < len(intent) and _may_be_needed(known, standard, items, len(intent), scratch):
            for item in items:
                scratch.implied_for[np.uint32(item)] = number + 1
            for concept in scratch.above[: len(items)]:
                for item in member(known.intents, concept):
                    scratch.implied_for[np.uint32(item)] = number + 1
            for item in intent:
                conclusions.values[np.uint64(end)] = item
                end += scratch.implied_for[np.uint32(item)] != number + 1
        conclusions.offsets[number - start + 1] = end


def _enough_implications(lattice: Lattice, n_items: int, limit: int) -> Implications:
    """Those from which all others follow."""
    standard = np.zeros(lattice.generators.n, np.bool_)
    standard[lattice.first_generator[1:][lattice.counts > 0] - 1] = True
    known, sizes = Generators(lattice.generator_table, lattice.concept_of, lattice.intents), lattice.intents.lengths

    def piece(start: int, stop: int) -> Implications:
        room = sizes[lattice.concept_of[start:stop]].sum() + 1
        conclusions = Ragged(np.zeros(stop - start + 1, np.int64), np.empty(room, np.int32))
        scratch = _Scratch(*(np.zeros(n, np.int32) for n in (LONGEST_GENERATOR, LONGEST_GENERATOR, n_items)))
        _conclude(known, standard, start, scratch, conclusions)
        kept = np.flatnonzero(conclusions.lengths)
        premises = take(lattice.generators, start + kept)
        return Implications(premises, take(conclusions, kept), lattice.concept_of[start + kept])

    pieces = in_pieces(piece, lattice.generators.n, 1 << 14)
    if lattice.n and not lattice.counts[-1]:
        absent = absent_sets(lattice, standard, lattice.intents.at(lattice.n - 1), limit)
        pieces.append(Implications(absent, _nothing(absent.n), np.full(absent.n, lattice.n - 1, np.int32)))
    return joined(pieces)


def _nothing(n: int) -> Ragged:
    return Ragged(np.zeros(n + 1, np.int64), np.zeros(0, np.int32))


def pseudo_closed_sets(lattice: Lattice, n_items: int, limit: int) -> tuple[Ragged, Codes]:
    """The pseudo-closed sets whose closures are in the lattice, and each one's concept.

    A bottom that no row holds comes without generators. Raises LimitExceededError if more than `limit` are needed.
    """
    premises, _, concepts = implications = _enough_implications(lattice, n_items, limit)
    sets, is_first = saturated(premises, implications, n_items)
    kept = np.flatnonzero(is_first & (sets.lengths < lattice.intents.lengths_at(concepts)))
    # A set is minimal if it holds no later premise of its concept either.
    backwards = kept[::-1]
    reverse = Implications(take(premises, backwards), _nothing(len(kept)), concepts[backwards])
    kept = kept[saturated(take(sets, backwards), reverse, n_items)[1][::-1]]
    return take(sets, kept), concepts[kept]
