"""All frequent itemsets, from the lattice alone.

A frequent set is a generator, or a smaller frequent set and one more item of its closure.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, with_capacity
from rulebase._core.itemsets import count_marked, recode, singletons, subtract, take, unions
from rulebase._core.messages import LimitExceededError
from rulebase._core.table import SetTable, intern_all, new_table
from rulebase._engine.lattice.lattice import Lattice

_PIECE = 1 << 18


def _extensions(intents: Ragged, sets: Ragged, concepts: Codes) -> Iterator[tuple[Ragged, Codes]]:
    """In pieces, each set with each other item of its concept's intent, and that concept."""
    step = max(_PIECE // int(intents.lengths.max() + 1), 1)
    for start in range(0, sets.n, step):
        these, owners = sets.between(start, start + step), concepts[start : start + step]
        extras = subtract(intents, owners, these, np.arange(these.n))
        extended = unions(these, extras.owners(), singletons(extras.values), np.arange(len(extras.values)))
        yield extended, owners.repeat(extras.lengths)


def frequent_itemsets(lattice: Lattice, barred: Flags, max_size: int, limit: int) -> tuple[SetTable, Ints]:
    """The frequent sets up to a size and without barred items, smallest first, and their counts."""
    intents = recode(lattice.intents, np.where(barred, -1, np.arange(len(barred)))) if barred.any() else lattice.intents
    allowed = count_marked(lattice.generators, barred) == 0
    table, concept_of, level_start = new_table(), np.zeros(0, np.int32), 0
    for size in range(max_size + 1 if lattice.n else 0):
        smaller, concepts = table.sets.between(level_start, table.size[0]), concept_of[level_start : table.size[0]]
        level_start, own = int(table.size[0]), np.flatnonzero(allowed & (lattice.generators.lengths == size))
        generators = take(lattice.generators, own), lattice.concept_of[own]
        for sets, owners in chain([generators], _extensions(intents, smaller, concepts)):
            table, numbers = intern_all(table, sets)
            if table.size[0] > limit:
                raise LimitExceededError
            concept_of = with_capacity(concept_of, table.sets.n)
            concept_of[numbers] = owners
        if level_start == table.size[0]:
            break
    return table, lattice.counts[concept_of[: table.size[0]]]
