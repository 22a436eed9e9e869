import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulebase._core.strings import number_strings

strings = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=12) | st.sampled_from(["a", "long" * 500])


@given(st.lists(st.lists(strings, max_size=5), max_size=8))
def test_the_numbers_spell_the_strings(lists):
    numbers, texts = number_strings(lists)
    assert [[texts.at(number).tobytes().decode() for number in numbers.at(i)] for i in range(numbers.n)] == lists


@pytest.mark.parametrize("odd", [["a", None], [1], [b"a"], ["a\0b"], ["\ud800"], ("a",), "ab", None])
@pytest.mark.parametrize("n_before", [0, 40_000])
def test_anything_else_is_left_to_python(odd, n_before):
    assert number_strings([*[["a", "b"]] * n_before, odd, ["c"]]) is None
