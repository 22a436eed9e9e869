"""For tests of the engine, which sees items as codes."""

import numpy as np
from hypothesis import strategies as st
from support.naive import Naive

from rulebase._core.arrays import ragged
from rulebase._engine.counting.rows import Rows

N_ITEMS = 7
itemsets = st.frozensets(st.integers(0, N_ITEMS - 1))


def rows_from(lists, weights=None, n_items=N_ITEMS):
    return Rows(ragged(map(sorted, lists)), n_items, None if weights is None else np.array(weights, np.int64))


def sets_of(sets):
    return [frozenset(sets.at(i).tolist()) for i in range(sets.n)]


def assert_is_lattice_of(lattice, rows, min_count):
    generators, first = sets_of(lattice.generators), lattice.first_generator
    found = {
        intent: (lattice.counts[i], set(generators[first[i] : first[i + 1]]))
        for i, intent in enumerate(sets_of(lattice.intents))
    }
    assert found == Naive(rows, min_count).concepts
    assert (len(found), len(set(generators))) == (lattice.n, len(generators))


def assert_equal(left, right):
    """The same arrays, and so the same order."""
    for one, other in zip(
        *([each.counts, each.first_generator, *each.intents, *each.generators] for each in (left, right)), strict=True
    ):
        assert one.dtype == other.dtype
        assert np.array_equal(one, other)
