import logging
import math
import random
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from support.checks import PAPER, a_confidence, a_row, by_sides, rules_of, some_rows
from support.naive import BASES, Naive

import rulebase
from rulebase._core.arrays import ragged
from rulebase.stats.measures import MEASURES

few_items = st.sets(st.sampled_from("abcdefg"), max_size=2)
rarely_items = st.one_of(st.just(set()), st.just(set()), st.sets(st.sampled_from("abcdefg"), max_size=1))
EVERY_ITEM = [list("abcdefg")]


@given(some_rows, a_row, few_items, st.integers(1, 4))
def test_count_closure_and_transactions(rows, items, without, min_count):
    model, naive, items = rulebase.mine(rows, min_count=min_count), Naive(rows, min_count), frozenset(items)
    assert model.count(items) == naive.count(items)
    assert set(model.closure(items)) == naive.closure(items) | items
    expected = [id_ for id_, row in enumerate(naive.rows) if items <= row and not (without and without <= row)]
    assert model.transactions(items, without=without)["id"].to_list() == expected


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


def ratio(above, below):
    return above / below if below else None if not above else math.copysign(math.inf, above)


@given(some_rows)
def test_measures_follow_their_textbook_forms(rows):
    naive, n = Naive(rows, 1), len(rows)
    for rule in rulebase.mine(rows, min_count=1).rules(measures=MEASURES).head(25).iter_rows(named=True):
        left, right = frozenset(rule["antecedent"]), frozenset(rule["consequent"])
        a, b, ab = (Fraction(naive.count(side), n) for side in (left, right, left | right))
        table = [[int(n * ab), int(n * (a - ab))], [int(n * (b - ab)), int(n * (1 - a - b + ab))]]
        p = stats.fisher_exact(table, alternative="greater").pvalue
        k = len(left | right)
        g = stats.chi2_contingency(table, correction=False, lambda_=0).statistic if a < 1 and b < 1 else 0
        expected = {
            "leverage": ab - a * b,
            "conviction": ratio(1 - b, 1 - ab / a),
            "jaccard": ab / (a + b - ab),
            "kulczynski": (ab / a + ab / b) / 2,
            "zhang": ratio(ab - a * b, max(ab * (1 - a), a * (b - ab))),
            "odds_ratio": ratio(table[0][0] * table[1][1], table[0][1] * table[1][0]),
            "certainty": ratio(ab / a - b, 1 - b),
            "evidence": math.copysign(g, ab - a * b),
            "interest": math.copysign(g, ab - a * b) / k,
            "confidence_floor": stats.binomtest(table[0][0], int(n * a)).proportion_ci(method="wilson").low,
            "p_value": p,
            "p_adjusted": min(1, p * math.comb(len(naive.items), k) * (2 ** (k - 1) - 1) * 2 ** (k - 1)) if left else 1,
        }
        assert {name: rule[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_fisher_on_large_counts():
    rng = random.Random(2)
    rows = [[item for item in "abcd" if rng.random() < 0.3] for _ in range(50_000)] + [["a", "b"]] * 900
    rules = rulebase.mine(rows, min_count=1).rules(
        "all", measures=["p_value", "antecedent_support", "consequent_support"]
    )
    left, right = ((rules[f"{side}_support"] * len(rows)).round().to_numpy() for side in ("antecedent", "consequent"))
    expected = stats.hypergeom.sf(rules["count"].to_numpy() - 1, len(rows), left, right)
    assert rules["p_value"].to_numpy() == pytest.approx(expected, rel=1e-6)


@given(some_rows, few_items, few_items, st.integers(0, 3))
def test_explain(rows, left, right, min_count):
    rows, left, right = rows + EVERY_ITEM, frozenset(left), frozenset(right - left)
    assume(right)
    naive = Naive(rows, min_count)
    rule, steps = rulebase.mine(rows, min_count=min_count).explain(left, right)
    assert rules_of(rule) == {(left, right): naive.figures(left, right)}
    assert steps.is_empty() == (naive.count(left | right) < min_count)
    assert rules_of(steps).items() <= naive.rules("compact").items()
    known = set(left)
    for antecedent, consequent in steps["antecedent", "consequent"].rows():
        assert known >= set(antecedent)
        known |= set(consequent)
    if steps.height:
        assert known >= right
        assert (steps["count"][-1], math.prod(steps["confidence"])) == pytest.approx(naive.figures(left, right)[:2])


@given(some_rows, some_rows, st.sampled_from(["compact", "luxenburger", "all"]), st.integers(1, 4))
def test_recommend(rows, baskets, basis, top):
    model, expected = rulebase.mine(rows, min_count=1), []
    rules = model.rules(basis, by="confidence", base_rates=False, min_lift=1)["antecedent", "consequent"].rows()
    for number, basket in enumerate(baskets):
        offers = {}
        for left, right in rules:
            for item in right if set(left) <= set(basket) else ():
                if item not in basket:
                    offers.setdefault(item, (number, item, left, right))
        expected += list(offers.values())[:top]
    found = model.recommend(baskets, top, basis=basis, by="confidence")
    assert found["basket", "item", "antecedent", "consequent"].rows() == expected


@given(some_rows, some_rows)
def test_score(rows, other):
    scored, naive = rulebase.mine(rows, min_count=1).score(other), Naive(other, 1)
    for (left, right), figures in by_sides(scored, "test_count", "test_confidence", "test_lift").items():
        count, confidence, lift = naive.figures(left, right)
        assert figures == (count, confidence if naive.count(left) else None, lift)


def test_names_stand_for_codes():
    lines = pl.DataFrame(
        {"order": [1, 1, 2, 2, 3], "code": ["01", "02", "01", "02", "03"], "text": ["tea", "cup", "tea", "cup", "cup"]}
    )
    model = rulebase.mine(lines, transaction="order", item="code", name="text", min_count=1)
    assert model.closure("01") == model.closure("tea") == ["tea", "cup (02)"]
    assert model.recommend([["01"]])["item"].to_list() == ["cup (02)"]
    assert model.score([["01", "02"], ["01"]], antecedent_has="tea")["test_confidence"].to_list() == [0.5]


def test_highlights_put_a_real_pattern_before_flukes():
    rng = random.Random(4)
    rows = [rng.sample(range(100, 400), 6) for _ in range(2000)] + [[1, 2]] * 60 + [[1], [2]] * 40 + [[3, 4]] * 2
    model = rulebase.mine(rows, min_count=2)
    assert model.rules(by="lift")["count"][0] == 2
    first, second = model.highlights(2)["antecedent", "consequent"].rows()
    assert first == ([1], [2]) or first == ([2], [1])
    assert not {1, 2} & {*second[0], *second[1]}


def test_unknown_names_get_the_nearest(caplog):
    model = rulebase.mine([["whole milk", "bread"]], min_count=1)
    for options, message in [
        ({"basis": "generik"}, "'generic'"),
        ({"by": "lfit"}, "'lift'"),
        ({"has": "Milk"}, "'whole milk'"),
        ({"min_confidense": 1}, "'min_confidence'"),
        ({"min_confidence": 80}, "80%"),
        ({"at_least": {"lift": "high"}}, "number"),
    ]:
        with pytest.raises(rulebase.InputError, match=message):
            model.rules(**options)
    with caplog.at_level(logging.WARNING):
        assert model.count("bred") == 0
    assert "'bread'" in caplog.text


def test_results_cannot_change_the_model():
    model = rulebase.mine(PAPER, min_count=1)
    for frame in (model.concepts(), model.covers(), model.rules("luxenburger")):
        frame[0, "parent" if "parent" in frame.columns else "count"] = 5
    assert model.concepts().equals(rulebase.mine(PAPER, min_count=1).concepts())
    assert model.covers().equals(rulebase.mine(PAPER, min_count=1).covers())


def test_counts_from_the_lattice_equal_those_from_the_rows():
    """Items that imply one another make the greedy search for a generator start again."""
    rng = random.Random(0)
    seeds = [set(rng.sample(range(10), 6)) for _ in range(14)]
    rows = [sorted(rng.choice(seeds)) for _ in range(1500)]
    snapshot = rulebase.mine(rows, min_count=200)._snapshot
    itemsets = [[item for item in range(10) if mask >> item & 1] for mask in range(1024)]
    expected = np.array([sum(set(itemset) <= set(row) for row in rows) for itemset in itemsets])
    assert snapshot.count(ragged(itemsets)).tolist() == expected.tolist()
    assert (snapshot.kept.located_counts(ragged(itemsets)) == np.where(expected >= 200, expected, -1)).all()
