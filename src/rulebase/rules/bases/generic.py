"""Exact rules from each generator to the rest of its closure (Definition 4 of the incremental paper)."""

from collections.abc import Iterator

import numpy as np

from rulebase._engine import Lattice
from rulebase.rules.bases.rules import Conditions, Rules, from_generators


def generic(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    concepts = np.flatnonzero(conditions.possible_wholes(lattice.intents))
    return from_generators(lattice, concepts, concepts)
