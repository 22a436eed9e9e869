from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import BASKETS, command, mined, rows

import rulebase


@given(
    st.lists(st.frozensets(st.sampled_from("abcde")), max_size=8),
    st.integers(0, 3),
    st.integers(1, 3),
    st.none() | st.integers(1, 4),
    st.none() | st.integers(1, 6),
)
def test_itemsets_equal_their_definitions(baskets, min_count, least, most, top):
    sets = [each for size in range(1, 6) for each in combinations("abcde", size)]
    counts = {each: sum(basket >= set(each) for basket in baskets) for each in sets}
    frequent = [each for each in sets if counts[each] >= max(min_count, 1)]
    larger = {each: [other for other in frequent if set(other) > set(each)] for each in frequent}
    kinds = {
        "frequent": frequent,
        "closed": [each for each in frequent if all(counts[other] < counts[each] for other in larger[each])],
        "maximal": [each for each in frequent if not larger[each]],
    }
    model = rulebase.mine(baskets, min_count=min_count)
    for kind, members in kinds.items():
        wanted = sorted((each for each in members if least <= len(each) <= (most or 5)), key=lambda each: -counts[each])
        expected = [(list(each), counts[each], pytest.approx(counts[each] / len(baskets))) for each in wanted[:top]]
        assert model.itemsets(kind, min_length=least, max_length=most, top=top).rows() == expected


def test_a_limit_on_length_applies_before_anything_is_built():
    model = rulebase.mine([range(60)], min_count=1, max_size=10_000)
    assert model.itemsets(max_length=2).height == 60 + 60 * 59 // 2
    with pytest.raises(rulebase.TooLargeError, match="max_length="):
        model.itemsets()


def test_the_command(tmp_path):
    shown = command("itemsets", mined(tmp_path, BASKETS), "--min-length", 2, "--top", 40).out
    assert "48 12.0% pasta, tomato sauce" in rows(shown)
