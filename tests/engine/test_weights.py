"""Weighted rows against the same rows repeated."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.lattices import N_ITEMS, assert_equal, assert_is_lattice_of, itemsets, rows_from

from rulebase import InputError
from rulebase._core.arrays import ragged
from rulebase._engine.mining import database
from rulebase._engine.mining.mine import mine_lattice

LIMIT = 10**7
weighted = st.lists(st.tuples(itemsets, st.sampled_from([1, 1, 2, 3, 4, 9, 70])), max_size=10)


def repeated(rows, weights):
    return [row for row, weight in zip(rows, weights, strict=True) for _ in range(weight)]


@given(weighted, st.sampled_from([1, 2, 4, 10, 72]))
def test_the_lattice_is_that_of_the_repeated_rows(pairs, min_count):
    rows, weights = [row for row, _ in pairs], [weight for _, weight in pairs]
    assert_is_lattice_of(mine_lattice(rows_from(rows, weights), min_count, LIMIT), repeated(rows, weights), min_count)


@pytest.mark.parametrize(("n_items", "longest", "min_count"), [(14, 12, 900), (300, 9, 20)])
def test_many_words_of_weighted_rows(n_items, longest, min_count, monkeypatch):
    monkeypatch.setattr(database, "_FEW_ROWS", 10**9)
    rng = random.Random(n_items)
    rows = [{int(n_items * rng.random() ** 2) for _ in range(rng.randrange(longest))} for _ in range(5000)]
    weights = [int(rng.paretovariate(1.2)) for _ in rows]
    short, long = rows_from(rows, weights, n_items), rows_from(repeated(rows, weights), None, n_items)
    lattice = mine_lattice(long, min_count, LIMIT)
    assert lattice.n > 100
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
