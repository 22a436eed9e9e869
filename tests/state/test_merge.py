import math
import random
from fractions import Fraction
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.checks import PAPER, a_row, assert_matches, assert_same_model, concepts_of, words

import rulebase
from rulebase.state import merging

FIRST = [list(row) for row in ["abcdefgh", "abcef", "cdfgh", "efgh"]]
SECOND = [list(row) for row in ["g", "efh", "abcd", "bcd", "d"]]
a_threshold = st.one_of(
    st.builds(dict, min_count=st.integers(0, 5)), st.builds(dict, min_support=st.sampled_from(["0.1", "0.3", "0.6"]))
)
some_parts = st.lists(st.lists(a_row, max_size=7), min_size=2, max_size=5)


def merge_lattices(*models, **options):
    """Fails rather than fall back on mining the union."""
    with mock.patch.object(merging, "mined", side_effect=AssertionError):
        return rulebase.merge(*models, method="lattices", **options)


def count_for(threshold, n):
    return threshold.get("min_count", max(1, math.ceil(Fraction(threshold.get("min_support", 0)) * n)))


def test_the_merge_papers_example():
    first, second = rulebase.mine(FIRST, min_count=1), rulebase.mine(SECOND, min_count=1)
    merged = merge_lattices(first, second)
    sizes = [(model.n_concepts, model.n_generators, model.covers().height) for model in (first, second, merged)]
    assert sizes == [(8, 22, 12), (6, 9, 5), (19, 36, 32)]
    assert words(concepts_of(first)[frozenset("cdfgh")][1]) == {"d", "cg", "ch"}
    assert words(concepts_of(merged)[frozenset("cdfgh")][1]) == {"cg", "ch", "df", "dg", "dh"}


@given(some_parts, a_threshold, st.sampled_from([merge_lattices, rulebase.merge]))
def test_a_shared_threshold(parts, threshold, merge):
    rows, models = [row for part in parts for row in part], [rulebase.mine(part, **threshold) for part in parts]
    assert_matches(merge(*models), rows, count_for(threshold, len(rows)))
    for model, part in zip(models, parts, strict=True):
        assert_matches(model, part, count_for(threshold, len(part)), bases=[])


@given(some_parts, a_threshold, st.data())
def test_any_thresholds_and_later_updates(parts, threshold, data):
    rows = [row for part in parts for row in part]
    merged = merge_lattices(*(rulebase.mine(part, **data.draw(a_threshold)) for part in parts), **threshold)
    assert_same_model(merged, rulebase.mine(rows, **threshold))
    merged.add([list("abx")])
    merged.remove([0])
    rows = [*rows, list("abx")][1:]
    assert_matches(merged, rows, count_for(threshold, len(rows)), bases=["compact"])


@pytest.mark.parametrize("threshold", [{"min_count": 1}, {"min_count": 6}, {"min_support": 0.002}])
def test_parts_larger_than_one_piece(threshold):
    rng = random.Random(3)
    rows = [rng.sample(range(60), rng.randrange(14)) for _ in range(1500 if threshold.get("min_count") == 1 else 9000)]
    parts = [rulebase.mine(rows[i::2], **threshold) for i in range(2)]
    assert_same_model(merge_lattices(*parts), rulebase.mine(rows, **threshold))


def test_whole_lattices_need_no_rows():
    parts = rulebase.mine(FIRST, min_count=1), rulebase.mine(SECOND, min_count=1)
    with (
        mock.patch.object(merging.Rows, "close", side_effect=AssertionError),
        mock.patch.object(merging, "mine_lattice", side_effect=AssertionError),
    ):
        assert_same_model(merge_lattices(*parts, min_count=2), rulebase.mine(FIRST + SECOND, min_count=2))


def test_default_ids_are_renumbered_and_given_ones_kept():
    default, given_ids = rulebase.mine([["a"], ["b"]], min_count=1), rulebase.mine([["c"]], ids=[1], min_count=1)
    merged = rulebase.merge(default, given_ids, default)
    merged.add([["d"]])
    assert merged.transactions().rows() == [(2, ["a"]), (3, ["b"]), (1, ["c"]), (4, ["a"]), (5, ["b"]), (6, ["d"])]


def test_a_transaction_in_two_parts_counts_once():
    first = rulebase.mine(PAPER[:6], ids=list("abcdef"), min_count=1)
    second = rulebase.mine(PAPER[4:], ids=list("efghi"), min_count=1)
    assert_matches(rulebase.merge(first, second), PAPER, 1)


def test_a_shared_window_is_kept():
    merged = rulebase.merge(*(rulebase.mine(part, min_count=1, window=6) for part in (FIRST, SECOND)))
    assert_matches(merged, (FIRST + SECOND)[-6:], 1)


def test_refusals():
    model = rulebase.mine([["a"]], ids=["x"], min_count=1)
    for other, message in [
        (rulebase.mine([["a"]], min_count=2), "different thresholds.*--min-count"),
        (rulebase.mine([["b"]], ids=["x"], min_count=1), "id 'x'"),
        (rulebase.mine([[1]], min_count=1), "all text or all integers"),
        ("model.rb", "rulebase.load"),
    ]:
        with pytest.raises(rulebase.InputError, match=message):
            rulebase.merge(model, other)
    assert_matches(model, [["a"]], 1)
