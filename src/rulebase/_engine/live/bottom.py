"""The bottom of the classical concept lattice: all items, even if no row holds them.

On sparse data its generators outnumber everything else, so they are never stored, only computed on demand.
"""

import numpy as np

from rulebase._core.arrays import Codes, Ragged, concatenate, ragged
from rulebase._core.itemsets import copy, take
from rulebase._core.jit import kernel
from rulebase._core.messages import LimitExceededError
from rulebase._core.sorting import group_sets
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.live.arrays import LiveArrays
from rulebase._engine.live.store import Store
from rulebase._engine.live.walk import Walk, new_walk, walk_inside, write_query


def lacks_bottom(lattice: Lattice, n_items: int) -> bool:
    return bool(lattice.intents.lengths.max(initial=-1) < n_items)


@kernel
def _write_border(store: Store, walk: Walk, row: Codes, border: Ragged) -> None:
    for query in range(walk.sizes[0]["n_queries"]):
        items = walk.items[: write_query(store, walk, row, query)]
        border.offsets[query + 1] = copy(items, border.values, border.offsets[query])


def _absent_sets(lattice: Lattice, n_items: int, limit: int) -> Ragged:
    """The minimal sets that no row holds: the border that a row of all items would meet."""
    store, row = LiveArrays(lattice, ragged([]), n_items, 1).state.store, np.arange(n_items, dtype=np.int32)
    room = lattice.generators.n + 1024
    while True:
        walk = new_walk(room, n_items, n_items)
        walk.place[:] = row + 1
        if walk_inside(store, walk, row, True):
            break
        if room > 4 * limit or walk.sizes[0]["n_queries"] > limit:
            raise LimitExceededError
        room *= 3
    if lattice.size + 1 + (n := walk.sizes[0]["n_queries"]) > limit:
        raise LimitExceededError
    longest = lattice.generators.lengths.max(initial=0) + 1
    border = Ragged(np.zeros(n + 1, np.int64), np.empty(n * longest, np.int32))
    _write_border(store, walk, row, border)
    return take(border, group_sets(border.between(0, n), np.zeros(n, np.int32), 1)[1])


class WithBottom(Lattice):
    """A whole lattice at count 1, and below it the bottom, whose generators are listed only given a `limit`."""

    def __init__(self, lattice: Lattice, n_items: int, limit: int | None) -> None:
        generators = ragged([]) if limit is None else _absent_sets(lattice, n_items, limit)
        super().__init__(
            np.append(lattice.counts, 0),
            concatenate([lattice.intents, ragged([range(n_items)])]),
            np.append(lattice.first_generator, lattice.generators.n + generators.n),
            concatenate([lattice.generators, generators]),
        )
        self._above = lattice

    def _find_parents(self) -> Ragged:
        parents = self._above.parents
        childless = np.flatnonzero(np.bincount(parents.values, minlength=self._above.n) == 0)
        return concatenate([parents, ragged([childless.tolist()])])
