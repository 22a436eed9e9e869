import math
import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.checks import a_confidence, rules_of, some_rows
from support.naive import BASES, Naive
from support.samples import baskets

import rulebase
from rulebase.rules.rules import PIECE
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


@given(
    some_rows, st.sampled_from(BASES), st.sets(st.sampled_from("abcdefg"), min_size=1, max_size=3), st.integers(0, 2)
)
def test_any_of_these_items(rows, basis, items, side):
    model, name = (
        rulebase.mine(rows + EVERY_ITEM, min_count=1),
        ["antecedent_has_any", "consequent_has_any", "has_any"][side],
    )
    wanted = {
        (left, right) for left, right in rules_of(model.rules(basis)) if items & (left, right, left | right)[side]
    }
    assert rules_of(model.rules(basis, **{name: items})).keys() == wanted


@given(some_rows, st.sampled_from(BASES))
def test_improvement_is_the_gain_over_the_best_shorter_rule(rows, basis):
    def confidence(left, right):
        return sum({*left, *right} <= set(row) for row in rows) / sum(set(left) <= set(row) for row in rows)

    rules = rulebase.mine(rows, min_count=1).rules(basis, measures="improvement", top=30)
    for left, right, gain in rules["antecedent", "consequent", "improvement"].rows():
        shorter = [confidence(part, right) for length in range(len(left)) for part in combinations(left, length)]
        assert gain == (pytest.approx(confidence(left, right) - max(shorter)) if left else None)


@pytest.mark.parametrize("measure", ["interest", "lift"])
def test_the_best_of_all_rules_survive_being_ranked_in_pieces(measure):
    model = rulebase.mine(baskets(0, n=400, n_items=12, level=1, skew=0.3), min_count=3)
    whole = model.rules("all", measures=measure)
    assert whole.height > PIECE
    best = whole.sort(measure, "count", "confidence", descending=True, maintain_order=True).head(25)
    assert model.rules("all", by=measure, top=25).equals(best)


def test_a_listing_is_refused_by_its_items_and_its_best_rules_are_not():
    model = rulebase.mine([list(range(2000)), [1, 2], [2, 3], [*range(1000, 1200), -1]], max_size=100_000)
    with pytest.raises(rulebase.TooLargeError, match=r"rules hold [\d,]+ items, and the limit is 1,000,000"):
        model.rules()
    whole = model.rules(by="lift", max_size=10**6)
    assert model.rules(by="lift", top=5).equals(whole.head(5))
    assert whole["lift"].is_sorted(descending=True)


def test_too_many_rules_are_refused_with_advice_that_works():
    model = rulebase.mine([list(range(20)), [0, 1], [1, 2], [1]], min_count=1, max_size=1000)
    with pytest.raises(rulebase.TooLargeError, match=r"limit of 1,000 rules.*a higher min_count"):
        model.rules("all")
    model.set_threshold(min_count=2)
    assert model.rules("all").height == 4


def test_highlights_put_a_real_pattern_before_flukes():
    rng = random.Random(4)
    rows = [rng.sample(range(100, 400), 6) for _ in range(2000)] + [[1, 2]] * 60 + [[1], [2]] * 40 + [[3, 4]] * 2
    model = rulebase.mine(rows, min_count=2)
    assert model.rules(by="lift")["count"][0] == 2
    first, second = model.highlights(2, "compact")["antecedent", "consequent"].rows()
    assert first == ([1], [2]) or first == ([2], [1])
    assert not {1, 2} & {*second[0], *second[1]}


@pytest.mark.parametrize(
    ("basis", "measure"),
    [("all", "p_value"), ("all", "p_adjusted"), ("findings", "p_adjusted"), ("findings", "p_chance")],
)
def test_p_values_that_underflow_keep_their_order(basis, measure):
    """The weak link has the higher count, which would win a tie."""
    weak = [["a", "b"]] * 6000 + [["a"], ["b"]] * 2000
    model = rulebase.mine(weak + [["x", "y"]] * 5000 + [[]] * 9000, min_count=1)
    tails = [stats.hypergeom.logpmf(both, 24_000, each, each) for both, each in ((5000, 5000), (6000, 8000))]
    assert tails[0] < tails[1] < math.log(math.ulp(0))
    for top in (None, 1):
        ranked = model.rules(basis, by=measure, top=top)
        assert ranked[measure].max() == 0
        assert ranked["count"][0] == 5000
