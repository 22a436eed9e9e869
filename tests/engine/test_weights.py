"""Weighted rows against the same rows repeated."""

import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.lattices import N_ITEMS, assert_equal, assert_is_lattice_of, itemsets, rows_from, sets_of

from rulebase import InputError
from rulebase._core.arrays import ragged
from rulebase._engine.mining import database
from rulebase._engine.mining.mine import mine_lattice

LIMIT = 10**7
weighted = st.lists(st.tuples(itemsets, st.sampled_from([1, 1, 2, 3, 4, 9, 70])), max_size=10)


def repeated(rows, weights):
    return [row for row, weight in zip(rows, weights, strict=True) for _ in range(weight)]


def concepts_by_extents(rows, min_count):
    """As `Naive.concepts`, but quick enough for many rows: an extent is an integer with a bit for each row."""
    columns = defaultdict(int)
    for position, row in enumerate(rows):
        for item in row:
            columns[item] |= 1 << position
    concepts, level = {}, {frozenset(): (1 << len(rows)) - 1}
    while level:
        larger = {}
        for generator, extent in level.items():
            shared = {item: extent & column for item, column in columns.items()}
            closure = frozenset(item for item in shared if shared[item] == extent)
            concepts.setdefault(closure, (extent.bit_count(), set()))[1].add(generator)
            larger |= {generator | {item}: own for item, own in shared.items() if own.bit_count() >= min_count}
        level = {
            items: extent
            for items, extent in larger.items()
            if items not in level and all(level.get(items - {item}, extent) != extent for item in items)
        }
    return concepts


@given(weighted, st.sampled_from([1, 2, 4, 10, 72]))
def test_the_lattice_is_that_of_the_repeated_rows(pairs, min_count):
    rows, weights = [row for row, _ in pairs], [weight for _, weight in pairs]
    assert_is_lattice_of(mine_lattice(rows_from(rows, weights), min_count, LIMIT), repeated(rows, weights), min_count)


@pytest.mark.parametrize(("n_items", "longest", "min_count"), [(14, 12, 900), (300, 9, 20)])
def test_many_words_of_weighted_rows(n_items, longest, min_count):
    rng = random.Random(n_items)
    rows = [{int(n_items * rng.random() ** 2) for _ in range(rng.randrange(longest))} for _ in range(5000)]
    weights = [int(rng.paretovariate(1.2)) for _ in rows]
    short, long = rows_from(rows, weights, n_items), rows_from(repeated(rows, weights), None, n_items)
    lattice = mine_lattice(long, min_count, LIMIT)
    assert lattice.n > 100
    generators, first = sets_of(lattice.generators), lattice.first_generator
    assert concepts_by_extents(repeated(rows, weights), min_count) == {
        intent: (lattice.counts[i], set(generators[first[i] : first[i + 1]]))
        for i, intent in enumerate(sets_of(lattice.intents))
    }
    assert_equal(mine_lattice(short, min_count, LIMIT), lattice)
    assert short.total == long.total
    assert np.array_equal(short.item_counts, long.item_counts)
    assert np.array_equal(short.size_counts, long.size_counts)
    assert np.array_equal(short.count(lattice.intents), lattice.counts)
    counts, closures = short.close(lattice.generators, ragged([range(n_items)] * lattice.generators.n))
    assert np.array_equal(counts, lattice.counts[lattice.concept_of])
    assert np.array_equal(closures.lengths, lattice.intents.lengths[lattice.concept_of])


def test_equal_rows_are_searched_once():
    rng = random.Random(0)
    rows = [rng.sample(range(N_ITEMS), rng.randrange(N_ITEMS)) for _ in range(40)]
    many = rows_from(rows * 200)
    assert database.database_of(many, 600).rows.n <= 40
    assert_is_lattice_of(mine_lattice(many, 600, LIMIT), rows * 200, 600)


def test_the_largest_total():
    lattice = mine_lattice(rows_from([[0, 1], [0], [1]], [2**31 - 4, 2, 1]), 1, LIMIT)
    assert lattice.counts.tolist() == [2**31 - 1, 2**31 - 2, 2**31 - 3, 2**31 - 4]
    with pytest.raises(InputError, match="at most 2,147,483,647"):
        mine_lattice(rows_from([[0, 1], [0]], [2**31 - 1, 1]), 1, LIMIT)
