"""Each parent to the rest of its child (Definition 5 of the incremental paper)."""

from collections.abc import Iterator

from rulebase._engine import Lattice
from rulebase.rules.bases.rules import Conditions, Rules, wanted_covers


def luxenburger(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    parent, child = wanted_covers(lattice, conditions)
    yield Rules(lattice.intents, lattice.intents, parent, child, lattice.counts[parent], lattice.counts[child])
