"""Kuznetsov's stability: the share of the subsets of a concept's extent that have exactly its intent in common.

Every subset of an extent has the intent of one concept at or below it, so a concept's stability is what the concepts
below it leave of 1.
"""

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Floats, Ints, Ragged
from rulebase._core.intrinsics import member
from rulebase._core.jit import kernel
from rulebase._engine.lattice.lattice import Lattice

# A concept this many transactions below another takes less than 2^-96 from it, which a float cannot show.
REACH = 96
_STEPS_A_CALL = 1 << 24


@kernel
def _take_from_ancestors(
    parents: Ragged, counts: Ints, halves: Floats, stability: Floats, seen: Codes, pending: Codes, concept: int
) -> int:
    """Goes up from `concept`, below which all is settled, and returns the next concept to start from."""
    steps = 0
    while concept >= 0 and steps < _STEPS_A_CALL:
        pending[0], n_pending = concept, 1
        while n_pending:
            n_pending -= 1
            for parent in member(parents, pending[n_pending]):
                steps += 1
                gap = counts[parent] - counts[concept]
                if seen[parent] != concept and gap < REACH:
                    stability[parent] -= stability[concept] * halves[gap]
                    seen[parent], pending[n_pending] = concept, parent
                    n_pending += 1
        concept -= 1
    return concept


def stabilities(lattice: Lattice, n_items: int) -> Floats:
    """They are exact for the concepts that have all concepts up to `REACH` transactions below them in the lattice."""
    stability = np.ones(lattice.n)
    if lattice.intents.lengths.max(initial=0) < n_items:
        stability -= 0.5**lattice.counts  # The empty subset has all items in common, and no concept here has those.
    seen, pending = np.full(lattice.n, -1, np.int32), np.empty(lattice.n, np.int32)
    halves, concept = np.ldexp(1.0, -np.arange(REACH)), lattice.n - 1
    while concept >= 0:
        concept = _take_from_ancestors(lattice.parents, lattice.counts, halves, stability, seen, pending, concept)
        progress.report("Measuring stability", 1 - (concept + 1) / lattice.n)
    return np.maximum(stability, 0)
