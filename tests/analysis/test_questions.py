import logging
import math
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.checks import PAPER, a_row, rules_of, some_rows
from support.naive import Naive

import rulebase
from rulebase._core.arrays import ragged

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


def ratio(above, below):
    return above / below if below else None if not above else math.copysign(math.inf, above)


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


def test_names_stand_for_codes():
    lines = pl.DataFrame(
        {"order": [1, 1, 2, 2, 3], "code": ["01", "02", "01", "02", "03"], "text": ["tea", "cup", "tea", "cup", "cup"]}
    )
    model = rulebase.mine(lines, transaction="order", item="code", name="text", min_count=1)
    assert model.closure("01") == model.closure("tea") == ["tea", "cup (02)"]
    assert model.recommend([["01"]], 1)["item"].to_list() == ["cup (02)"]
    assert model.score([["01", "02"], ["01"]], antecedent_has="tea")["test_confidence"].to_list() == [0.5]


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
