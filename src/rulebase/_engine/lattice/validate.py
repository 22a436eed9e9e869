"""Checks that make arrays from a file safe to give to the other kernels."""

import numpy as np

from rulebase._core.arrays import Ints, Ragged
from rulebase._core.intrinsics import member
from rulebase._core.jit import kernel
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR, Lattice


def are_itemsets(sets: Ragged, n_items: int) -> bool:
    """Whether the offsets are sound and each list rises within the codes. The kernel runs on sound offsets only."""
    sound = sets.offsets[-1] == len(sets.values) and sets.lengths.min(initial=0) >= 0
    return bool(sound) and _rise(sets, n_items)


@kernel
def _rise(sets: Ragged, n_items: int) -> bool:
    rising = True
    for position in range(len(sets.offsets) - 1):
        last = -1
        for item in member(sets, position):
            rising &= item > last
            last = item
        rising &= last < n_items
    return rising


@kernel
def _inside_intents(intents: Ragged, first_generator: Ints, generators: Ragged, last_held_by: Ints) -> bool:
    inside = True
    for concept in range(len(first_generator) - 1):
        for item in member(intents, concept):
            last_held_by[np.uint32(item)] = concept
        start, stop = generators.offsets[first_generator[concept]], generators.offsets[first_generator[concept + 1]]
        for item in generators.values[start:stop]:
            inside &= last_held_by[np.uint32(item)] == concept
    return inside


def has_sound_shape(lattice: Lattice, size_counts: Ints, n_items: int, floor: int) -> bool:
    """Whether the lattice has the shape of one mined from rows of these sizes. It is not mined again to compare."""
    counts, total = lattice.counts, size_counts.sum()
    return bool(
        all(are_itemsets(sets, n_items) for sets in (lattice.intents, lattice.generators))
        and lattice.n == lattice.intents.n == len(lattice.n_generators_of)
        and lattice.first_generator[-1] == lattice.generators.n
        and lattice.n_generators_of.min(initial=1) >= 1
        and lattice.generators.lengths.max(initial=0) < LONGEST_GENERATOR
        and lattice.intents.lengths.max(initial=0) <= max(len(size_counts) - 1, 0)
        and (counts[0] == total and counts[-1] >= floor if lattice.n else total < floor)
        and (counts[:-1] >= counts[1:]).all()
        and _inside_intents(lattice.intents, lattice.first_generator, lattice.generators, np.full(n_items, -1))
    )
