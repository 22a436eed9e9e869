import polars as pl
import pytest
from hypothesis import given
from support.checks import by_sides, some_rows
from support.naive import Naive

import rulebase


@given(some_rows, some_rows)
def test_score(rows, other):
    scored, naive = rulebase.mine(rows, min_count=1).score(other), Naive(other, 1)
    for (left, right), figures in by_sides(scored, "test_count", "test_confidence", "test_lift").items():
        count, confidence, lift = naive.figures(left, right)
        assert figures == (count, confidence if naive.count(left) else None, lift)


def test_the_rules_of_mlxtend():
    pd, patterns = pytest.importorskip("pandas"), pytest.importorskip("mlxtend.frequent_patterns")
    table = pd.DataFrame({"tea": [1, 1, 1, 0], "cup": [1, 1, 0, 0], "jam": [1, 0, 1, 1]}).astype(bool)
    rules = patterns.association_rules(patterns.apriori(table, 0.2, use_colnames=True), min_threshold=0)
    scored = rulebase.mine(table).score(table, rules)
    assert list(map(frozenset, scored["antecedent"].to_list())) == rules["antecedents"].to_list()
    for measure in ("support", "confidence", "lift", "leverage"):
        assert scored[f"test_{measure}"].to_list() == pytest.approx(rules[measure].to_list())
    assert rulebase.mine(table).score(table, rules.head(0)).is_empty()
    with pytest.raises(rulebase.InputError, match="list columns"):
        rulebase.mine(table).score(table, rules.astype(str))


def test_rules_about_a_lacking_column_are_not_tested():
    table = pl.DataFrame({"size": ["big", "small"] * 9, "price": ["high", "low"] * 9, "fits": ["no", "yes"] * 9})
    scored = rulebase.mine(table, layout="categorical").score(table.drop("fits"), basis="all")
    for rule in scored.iter_rows(named=True):
        is_about_fits = "fits=" in "".join(rule["antecedent"] + rule["consequent"])
        assert rule["test_confidence"] == (None if is_about_fits else 1)
    assert scored["test_confidence"].count() == 4
