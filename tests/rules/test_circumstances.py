"""Findings given customers, periods and places, and what follows from the make of a table."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from support.naive_findings import EveryBasket
from support.samples import SHOP, shop, shuffled

import rulebase
from rulebase._core.arrays import ragged
from rulebase.api.model import snapshot_of
from rulebase.rules.groups import null_model_of

EVERYWHERE = pl.lit(True)


def mined(lines, **options):
    return rulebase.mine(lines, max_size=2000, **SHOP | options)


def found_in(lines, **filters):
    frame = mined(lines).findings(max_size=10**7, **filters)
    return {frozenset(left + right) for left, right in frame["antecedent", "consequent"].rows()}


def baskets_of(lines):
    return lines.group_by("order", maintain_order=True).agg("item", pl.col("card", "day", "store").first())


NULLS = {
    "habits": {"habits": 1.5},
    "seasons": {"seasons": 1.2},
    "stores": {"stores": 1.2},
    "all at once": {"habits": 1.2, "seasons": 1, "stores": 1},
}


@pytest.mark.parametrize("kind", NULLS)
def test_habits_seasons_and_stores_seldom_give_a_finding(kind):
    assert sum(bool(found_in(shop(seed, **NULLS[kind]), max_antecedent=2)) for seed in range(20)) <= 1
    bare = rulebase.mine(baskets_of(shop(0, **NULLS[kind]))["item"].to_list(), max_size=2000)
    assert bare.findings(max_antecedent=1).height > 2


def test_links_of_many_customers_are_found_also_in_one_season_or_store():
    links = [([0], 1, EVERYWHERE), ([2], 3, pl.col("store") == 1), ([4], 5, pl.col("day").dt.month() == 2)]
    found = found_in(shop(0, n=8000, habits=0.7, seasons=0.5, stores=0.5, links=[*links, ([6, 7], 8, EVERYWHERE)]))
    planted = [{0, 1}, {2, 3}, {4, 5}, {6, 7, 8}]
    assert all(each in found for each in planted)
    assert all(any(each <= whole for whole in planted) for each in found)


def with_pair(lines, where):
    """Two further items, which are together in the baskets picked, and in no others."""
    picked = lines.unique("order", maintain_order=True).filter(where)
    return pl.concat([lines, *(picked.with_columns(item=pl.lit(item, pl.Int64)) for item in (100, 101))])


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        (pl.col("order") % 50 == 0, None),
        (pl.col("card") == 1, "customer"),
        (pl.col("store") == 2, "place"),
        (pl.col("card").is_null(), "place"),
        (pl.col("day").dt.week() == 5, "period"),
        (pl.col("order") == pl.col("order").min(), "rarity"),
    ],
)
def test_explain_says_what_explains_a_rule(where, cause):
    model = mined(with_pair(shop(0), where))
    rule, found = model.explain(100, 101).rule, model.findings(consequent_has=101, max_size=10**7)
    assert rule["explained_by"].item() == cause
    assert found.height == (cause is None) == (rule["p_chance"].item() <= 0.05)
    if cause is None:
        assert rule.select(found.columns).equals(found)


def test_explain_names_chance_size_and_a_shorter_rule():
    rng = np.random.default_rng(0)
    rows = [np.flatnonzero(rng.random(12) < share).tolist() for share in rng.choice([0.05, 0.6], 3000)]
    model = rulebase.mine([row + [12] * (0 in row) for row in rows], min_count=100)
    rules = {"size": (1, 2), "shorter": ([0, 1], 12), "form": (0, [1, 12]), None: (0, 12)}
    assert [model.explain(*rule).rule["explained_by"].item() for rule in rules.values()] == list(rules)
    assert rulebase.mine([[1, 2], [1, 3], [2, 4], [3, 4]] * 50).explain(1, 2).rule["explained_by"].item() == "chance"


def test_expected_counts_are_those_of_shuffles_within_each_week_and_channel():
    lines = shop(1, n=3000, n_items=25, seasons=1).with_columns(store=1)
    baskets, pairs, met = baskets_of(lines), list(combinations(range(8), 2)), Counter()
    rows, strata = baskets["item"].to_list(), 2 * baskets["day"].dt.week().cast(int) + baskets["card"].is_null()
    for seed in range(20):
        rows = shuffled(rows, seed, rounds=8, strata=strata.to_numpy())
        met.update(pair for row in rows for pair in combinations(sorted(row), 2))
    null, true = null_model_of(snapshot_of(mined(lines))), np.array([met[pair] / 20 for pair in pairs])
    by_size = null.by_size(np.array(pairs))
    assert np.abs(np.log(by_size / true)).max() > 0.4
    assert by_size * null.strata_factor(np.array(pairs)) == pytest.approx(true, rel=0.2, abs=1.5)
    assert (null.expected(ragged(pairs)) >= by_size).all()


def test_the_design_effect_is_that_of_its_definition():
    lines = shop(2, n_items=10, habits=1.5)
    baskets, pairs = baskets_of(lines), list(combinations(range(10), 2))
    held = np.array([[item in row for item in range(10)] for row in baskets["item"].to_list()])
    null, sizes = EveryBasket(held), held.sum(axis=1)
    spread = null_model_of(snapshot_of(mined(lines))).spread(np.array(pairs))
    for pair, customers, design_effect in zip(pairs, *spread, strict=True):
        chance = np.bincount(null.sizes, null.holding(pair)) / np.bincount(null.sizes, null.n).clip(1)
        rows = baskets.with_columns(o=held[:, pair].all(axis=1), e=chance[sizes])
        o, e = rows.drop_nulls("card").group_by("card").agg(pl.sum("o", "e"))["o", "e"].to_numpy().T
        squares = ((o - e * o.sum() / e.sum()) ** 2).sum() + rows["o"].sum() - o.sum()
        assert customers == np.count_nonzero(o)
        assert design_effect == pytest.approx(max(1, squares / rows["o"].sum()), rel=0.15)
    assert spread.design_effect.max() > 5


@pytest.mark.parametrize(("n", "days", "period"), [(4000, 20, "day"), (4000, 84, "week"), (400, 84, "month")])
def test_the_period_follows_from_the_data(n, days, period):
    day = pl.date(2026, 1, 5) + pl.duration(days=pl.col("order") * days // n)
    assert period in null_model_of(snapshot_of(mined(shop(0, n).with_columns(day=day)))).allowed_for


def linked_shop():
    return shop(3, habits=0.7, seasons=0.5, links=[([item], item + 1, EVERYWHERE) for item in range(0, 24, 2)])


def test_parts_and_the_order_of_rows_change_nothing(tmp_path):
    lines = linked_shop()
    grown = mined(lines.filter(pl.col("order") % 3 == 0), rows_in=tmp_path / "rows")
    for rest in (2, 1):
        grown.save(tmp_path / "model.rb")
        grown.add(lines.filter(pl.col("order") % 3 == rest))
    assert len(snapshot_of(grown).history.parts) > 1
    assert grown.findings(max_size=10**7).equals(mined(lines).findings(max_size=10**7))


def test_the_search_by_worth_equals_sorting_all_findings():
    model = mined(linked_shop())
    whole = model.findings(max_size=10**7)
    prices = 1 + whole["consequent"].list.first() % 7
    assert whole.height >= 12
    assert whole["worth"].to_list() == pytest.approx(((whole["count"] - whole["expected"]) * prices).to_list())
    for top in (1, 4, 9):
        assert model.findings(top=top, by="worth").equals(whole.sort("worth", descending=True).head(top))
    with pytest.raises(rulebase.InputError, match="For worth, mine the model with value"):
        rulebase.mine([[1, 2], [3]] * 50).findings(by="worth")


def test_our_own_cuts_are_no_finding_and_hide_none():
    age, income, noise = np.random.default_rng(0).normal(size=(3, 2000))
    assert rulebase.mine(pl.DataFrame({"age": age, "income": income}), scale=4).findings().is_empty()
    linked = rulebase.mine(pl.DataFrame({"age": age, "income": age / 2 + noise}), scale=4).findings(max_antecedent=1)
    sides = [{left[0].split()[0], right[0].split()[0]} for left, right in linked["antecedent", "consequent"].rows()]
    assert sides == [{"age", "income"}] * 9


def test_columns_that_restate_each_other_are_said_once():
    rng = np.random.default_rng(0)
    branch = rng.integers(0, 6, 3000)
    pays = np.where(rng.random(3000) < 0.4 + 0.4 * (branch == 0), "card", "cash")
    frame = pl.DataFrame({"branch": branch, "address": 10 * branch, "city": branch // 2, "pays": pays})
    model = rulebase.mine(frame, layout="categorical")
    found = model.findings()["antecedent", "consequent"].rows()
    columns = Counter(frozenset(item.split("=")[0] for item in left + right) for left, right in found)
    twin = "address" if any({"branch", "pays"} == each for each in columns) else "branch"
    source = ({"address", "branch"} - {twin}).pop()
    assert [n for each, n in columns.items() if twin in each] == [1]
    assert [n for each, n in columns.items() if {source, "city"} <= each] == [1]
    assert frozenset({source, "pays"}) in columns
    assert model.findings(consequent_has_column="city", antecedent_has_column="branch").height == 6
