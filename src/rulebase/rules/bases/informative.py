"""Each generator of a parent to the rest of its child (Definition 6 of the incremental paper)."""

from collections.abc import Iterator

from rulebase._engine import Lattice
from rulebase.rules.bases.rules import Conditions, Rules, from_generators, wanted_covers


def informative(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    return from_generators(lattice, *wanted_covers(lattice, conditions))
