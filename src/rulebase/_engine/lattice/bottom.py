"""The bottom of the classical concept lattice: all items, even if no row holds them.

On sparse data its generators outnumber everything else, so they are never stored, only computed on demand.
"""

from itertools import pairwise

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Flags, Ints, Ragged, concatenate, offsets_of, ragged
from rulebase._core.itemsets import singletons, subtract, take
from rulebase._core.messages import LimitExceededError
from rulebase._core.sorting import argsort
from rulebase._core.table import ABSENT, find_all
from rulebase._engine.lattice.extensions import Generators, Tails, extensions, tails_of
from rulebase._engine.lattice.lattice import Lattice, dictionary_order

# The limit is checked after so many sets have been tried.
_TRIES_A_STEP = 1 << 21


def lacks_bottom(lattice: Lattice, n_items: int) -> bool:
    return bool(lattice.intents.lengths.max(initial=-1) < n_items)


def _sibling_pairs(lattice: Lattice, numbers: Ints) -> Tails:
    """Apriori's candidates: the pairs of these generators that differ only in their last item.

    Two that together count more rows than their prefix must share a row, and are left out.
    """
    lasts = lattice.generators.values[lattice.generators.offsets[numbers + 1] - 1]
    shortened = subtract(lattice.generators, numbers, singletons(lasts), np.arange(len(lasts)))
    prefixes, counts = find_all(lattice.generator_table, shortened), lattice.counts[lattice.concept_of]
    # In this order, siblings lie together by rising count.
    families = prefixes * (lattice.counts[0] + 1)
    order = argsort(keys := families + counts[numbers])
    highest = families + counts[prefixes] - counts[numbers]
    starts, stops = np.arange(len(order)) + 1, keys[order].searchsorted(highest[order], "right")
    return Tails(numbers[order], starts, np.maximum(starts, stops), lasts[order])


def absent_sets(lattice: Lattice, chosen: Flags, items: Codes, limit: int) -> Ragged:
    """In dictionary order, the sets of these items that no row holds, and whose subsets are all `chosen` generators.

    The lattice is whole at count 1, and every subset of a chosen generator is chosen. The first is the empty set.
    """
    if not lattice.generators.n:
        return ragged([[]])
    known = Generators(lattice.generator_table, np.where(chosen, lattice.concept_of, np.int32(ABSENT)), lattice.intents)
    found = [extensions(known, tails_of(np.zeros(1, np.int64), _one_set(items)), only_new=True).sets]
    bases, starts, stops, lasts = _sibling_pairs(lattice, np.flatnonzero(chosen)[1:])
    ends = offsets_of(stops - starts)
    for start, stop in pairwise([*ends.searchsorted(range(0, ends[-1] + 1, _TRIES_A_STEP)), len(bases)]):
        progress.report("Finding absent sets", ends[start] / (ends[-1] + 1))
        pairs = Tails(bases[start:stop], starts[start:stop], stops[start:stop], lasts)
        found.append(extensions(known, pairs, only_new=True).sets)
        if sum(each.n for each in found) > limit:
            raise LimitExceededError
    absent = concatenate(found)
    return take(absent, dictionary_order(absent))


def _one_set(items: Codes) -> Ragged:
    return Ragged(np.array([0, len(items)]), items)


class WithBottom(Lattice):
    """A whole lattice at count 1, and below it the bottom, whose generators are listed only given a `limit`."""

    def __init__(self, lattice: Lattice, n_items: int, limit: int | None) -> None:
        items, generators = np.arange(n_items, dtype=np.int32), ragged([])
        if limit is not None:
            generators = absent_sets(lattice, np.ones(lattice.generators.n, np.bool_), items, limit - lattice.size - 1)
        super().__init__(
            np.append(lattice.counts, 0),
            concatenate([lattice.intents, _one_set(items)]),
            np.append(lattice.first_generator, lattice.generators.n + generators.n),
            concatenate([lattice.generators, generators]),
        )
        self._above = lattice

    def _find_parents(self) -> Ragged:
        parents = self._above.parents
        childless = np.flatnonzero(np.bincount(parents.values, minlength=self._above.n) == 0)
        return concatenate([parents, ragged([childless.tolist()])])
