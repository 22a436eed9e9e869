"""All frequent itemsets, from the lattice alone.

A frequent set is a generator, or a smaller frequent set and one more item of its closure.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, offsets_of, with_capacity
from rulebase._core.errors import LimitExceededError
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import count_marked, subtract, take, with_item
from rulebase._core.jit import kernel
from rulebase._core.table import SetTable, intern_all, new_table
from rulebase._engine.lattice.lattice import Lattice

_PIECE = 1 << 18


@kernel
def _with_each(sets: Ragged, extras: Ragged, extended: Ragged) -> None:
    n = 0
    for position in range(len(sets.offsets) - 1):
        for item in member(extras, position):
            with_item(member(sets, position), item, extended.values[extended.offsets[n] :])
            n += 1


def _extensions(lattice: Lattice, sets: Ragged, concepts: Codes) -> Iterator[tuple[Ragged, Codes]]:
    """In pieces, each set with each other item of its closure."""
    step = max(_PIECE // int(lattice.intents.lengths.max() + 1), 1)
    for start in range(0, sets.n, step):
        these, owners = sets.between(start, start + step), concepts[start : start + step]
        extras = subtract(lattice.intents, owners, these, np.arange(these.n))
        offsets = offsets_of(np.repeat(these.lengths + 1, extras.lengths))
        extended = Ragged(offsets, np.empty(offsets[-1], np.int32))
        _with_each(these, extras, extended)
        yield extended, np.repeat(owners, extras.lengths)


def frequent_itemsets(lattice: Lattice, barred: Flags, max_size: int, limit: int) -> tuple[SetTable, Ints]:
    """The frequent sets up to a size and without barred items, smallest first, and their counts."""
    table, concept_of, level_start = new_table(), np.zeros(0, np.int32), 0
    for size in range(max_size + 1 if lattice.n else 0):
        smaller, concepts = (
            table.sets.between(level_start, table.size[0]),
            concept_of[level_start : table.size[0]],
        )
        level_start, own = int(table.size[0]), np.flatnonzero(lattice.generators.lengths == size)
        generators = take(lattice.generators, own), lattice.concept_of[own]
        for sets, owners in chain([generators], _extensions(lattice, smaller, concepts)):
            allowed = np.flatnonzero(count_marked(sets, barred) == 0)
            table, numbers = intern_all(table, take(sets, allowed))
            if table.size[0] > limit:
                raise LimitExceededError
            concept_of = with_capacity(concept_of, table.sets.n)
            concept_of[numbers] = owners[allowed]
        if level_start == table.size[0]:
            break
    return table, lattice.counts[concept_of[: table.size[0]]]
