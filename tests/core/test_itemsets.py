"""The bulk operations on itemsets, against Python's sets."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.lattices import N_ITEMS, itemsets

from rulebase._core.arrays import offsets_of, ragged
from rulebase._core.itemsets import intersections, subtract, unions
from rulebase._core.sorting import occurrences
from rulebase._core.threads import in_even_pieces

some_sets = st.lists(itemsets, min_size=1, max_size=6)


def lists_of(sets):
    return [sets.at(i).tolist() for i in range(sets.n)]


@pytest.mark.parametrize(
    ("in_bulk", "plainly"), [(subtract, operator.sub), (intersections, operator.and_), (unions, operator.or_)]
)
@given(some_sets, some_sets)
def test_set_operations(in_bulk, plainly, left, right):
    left_at, right_at = np.divmod(np.arange(len(left) * len(right)), len(right))
    result = in_bulk(ragged(map(sorted, left)), left_at, ragged(map(sorted, right)), right_at)
    assert lists_of(result) == [sorted(plainly(one, other)) for one in left for other in right]


@given(some_sets, st.lists(st.integers(0, N_ITEMS - 1), unique=True))
def test_occurrences(sets, items):
    holders, cells = occurrences(ragged(map(sorted, sets)), N_ITEMS, np.array(items, np.int64))
    assert lists_of(holders) == [[i for i, each in enumerate(sets) if item in each] for item in items]
    assert cells.tolist() == [sum(len(each) for each in sets if item in each) for item in items]


@given(st.lists(st.sampled_from([0, 0, 1, 2, 20])), st.integers(1, 9))
def test_even_pieces_have_each_list_once(lengths, piece):
    pieces = in_even_pieces(range, offsets_of(np.array(lengths, np.int64)), piece)
    assert [position for each in pieces for position in each] == list(range(len(lengths)))
