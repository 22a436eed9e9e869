"""Each generator to the rest of any concept that contains it: least antecedents, greatest consequents."""

from collections.abc import Iterator

import numpy as np

from rulebase._engine import Lattice, concepts_below
from rulebase.rules.bases.rules import Conditions, Rules, from_generators


def min_max(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    possible = conditions.possible_wholes(lattice.intents)
    tops = np.unique(lattice.concept_of[conditions.possible_lefts(lattice.generators)]).astype(np.int64)
    # Rounded down, so it cuts no confident rule. The exact test comes later.
    least = (lattice.counts[tops] * float(conditions.min_confidence)).astype(np.int64)
    yield from from_generators(lattice, tops[:0], tops[:0])
    for above, below in concepts_below(lattice, tops, least):
        yield from from_generators(lattice, above[possible[below]], below[possible[below]])
