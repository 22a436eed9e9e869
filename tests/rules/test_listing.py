import random

from hypothesis import given
from hypothesis import strategies as st
from support.checks import a_confidence, rules_of, some_rows
from support.naive import BASES, Naive

import rulebase
from rulebase.stats.measures import MEASURES

rarely_items = st.one_of(st.just(set()), st.just(set()), st.sets(st.sampled_from("abcdefg"), max_size=1))
EVERY_ITEM = [list("abcdefg")]


@given(some_rows, st.sampled_from(BASES), a_confidence, st.lists(rarely_items, min_size=6, max_size=6), st.data())
def test_filters(rows, basis, min_confidence, items, data):
    rows += EVERY_ITEM
    names = ["antecedent_has", "antecedent_lacks", "consequent_has", "consequent_lacks", "has", "lacks"]
    least, most = st.sampled_from([0, 0, 1, 2]), st.sampled_from([1, 2, 9, 9])
    lengths = data.draw(
        st.fixed_dictionaries(
            {"min_antecedent": least, "max_antecedent": most, "min_consequent": least, "max_consequent": most}
        )
    )
    min_lift = data.draw(st.sampled_from([None, 1, 1.2]))

    def wanted(left, right, lift):
        sides = (left, right, left | right)
        return (
            all(
                has <= side and not lacks & side
                for side, has, lacks in zip(sides, items[::2], items[1::2], strict=True)
            )
            and lengths["min_antecedent"] <= len(left) <= lengths["max_antecedent"]
            and lengths["min_consequent"] <= len(right) <= lengths["max_consequent"]
            and lift >= (min_lift or 0)
        )

    expected = {
        rule: figures
        for rule, figures in Naive(rows, 1).rules(basis, min_confidence).items()
        if wanted(*rule, figures[2])
    }
    filters = dict(zip(names, items, strict=True)) | lengths
    assert (
        rules_of(rulebase.mine(rows, min_count=1).rules(basis, min_confidence, min_lift=min_lift, **filters))
        == expected
    )


@given(some_rows, st.sampled_from(sorted(MEASURES)), st.integers(1, 12))
def test_top_is_the_head_of_the_sorted_listing(rows, measure, top):
    model = rulebase.mine(rows, min_count=1)
    whole = model.rules(by=measure)
    assert (
        whole[measure]
        .round(9)
        .equals(whole[measure].round(9).sort(descending=not measure.startswith("p_"), nulls_last=True))
    )
    assert model.rules(by=measure, top=top).equals(whole.head(top))


def test_highlights_put_a_real_pattern_before_flukes():
    rng = random.Random(4)
    rows = [rng.sample(range(100, 400), 6) for _ in range(2000)] + [[1, 2]] * 60 + [[1], [2]] * 40 + [[3, 4]] * 2
    model = rulebase.mine(rows, min_count=2)
    assert model.rules(by="lift")["count"][0] == 2
    first, second = model.highlights(2, "compact")["antecedent", "consequent"].rows()
    assert first == ([1], [2]) or first == ([2], [1])
    assert not {1, 2} & {*second[0], *second[1]}
