"""Each pseudo-closed set to the rest of its closure: the fewest exact rules from which all others follow."""

from collections.abc import Iterator

import numpy as np

from rulebase._engine import Lattice, pseudo_closed_sets
from rulebase.rules.bases.rules import Conditions, Rules


def duquenne_guigues(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    premises, concepts = pseudo_closed_sets(lattice, conditions.n_items)
    counts = lattice.counts[concepts]
    rules = Rules(premises, lattice.intents, np.arange(premises.n), concepts, counts, counts)
    yield rules.at(conditions.possible_wholes(lattice.intents)[concepts])
