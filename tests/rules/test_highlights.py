"""The first screen of a shop: links between different products, sets in brief, and codes beside names."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import rulebase
from rulebase.render.summary import model_summary

KINDS = ["teacup", "lantern", "cushion", "umbrella", "notebook", "doormat", "apron", "candle"]
DESIGNS = ["floral", "striped", "dotted", "tartan", "rustic", "nordic", "golden", "marble"]
LINKS = [("spade", "bucket"), ("pencils", "sharpener"), ("torch", "batteries"), ("kite", "string")]
OTHERS = [f"{first}{second}" for first, second in product("abcdef", "uvwxyz")]


def baskets(n=4000):
    """Each kind's variants go together more surely than any of the links."""
    rng = np.random.default_rng(0)
    rows = [rng.choice(OTHERS, 3, replace=False).tolist() for _ in range(n)]
    for row in rows:
        if (draw := rng.integers(32)) < 16:
            row += [f"{KINDS[draw // 2]} {number}" for number in range(3)]
        elif draw < 20:
            row += LINKS[draw - 16][: 1 + (rng.random() < 0.7)]
    return rows


def pairs(frame):
    return {frozenset(left + right) for left, right in frame["antecedent", "consequent"].rows()}


@pytest.fixture(scope="module")
def model():
    return rulebase.mine(baskets(), min_count=20)


def test_links_between_different_products_come_first(model):
    planted = set(map(frozenset, LINKS))
    assert not pairs(model.findings(top=20)) & planted
    best = model.highlights(6)
    assert best["variants"].to_list() == [False] * 4 + [True] * 2
    assert pairs(best.head(4)) == planted
    assert [model.highlights(n)["variants"].sum() for n in (1, 2, 3, 20)] == [0, 0, 1, len(KINDS)]


def test_groups_tell_variants_where_names_do_not():
    grouped = rulebase.mine(baskets(), min_count=20, group={"spade": "beach", "bucket": "beach"})
    assert pairs(grouped.highlights().filter(~pl.col("variants"))) == set(map(frozenset, LINKS[1:]))


def test_one_link_stands_for_those_of_its_variants():
    rows = baskets()
    for row, design in zip([row for row in rows if len(row) == 3][:800], DESIGNS * 100, strict=True):
        row += [f"{design} flowerpot", "compost"]
    best = pairs(rulebase.mine(rows, min_count=20).highlights(7).head(5))
    assert [next(iter(each - {"compost"})).split()[1] for each in best if "compost" in each] == ["flowerpot"]


def test_postage_does_not_fill_the_list():
    rows = baskets() + [[f"{first}{second}", "postage"] for first, second in product("ghijk", "lmnop")] * 150
    model = rulebase.mine(rows, min_count=20)
    assert model.findings(has="postage").height == 25
    assert pairs(model.highlights(6).head(4)) == set(map(frozenset, LINKS))
    assert sum("postage" in pair for pair in pairs(model.highlights())) <= 2
    assert model.highlights(has="postage").height == 20


def order_lines(rows, **columns):
    """Every item sells for 2, and each of 400 customers comes in turn."""
    lines = pl.DataFrame({"item": rows}).with_row_index("order").explode("item")
    return lines.with_columns(**{"customer": pl.col("order") % 400, "paid": 2.0} | columns)


def shop(lines):
    return rulebase.mine(lines, transaction="order", item="item", customer="customer", value="paid", min_count=20)


@pytest.mark.parametrize("column", ["paid", "customer"])
def test_a_link_that_brings_no_money_or_no_known_customer_comes_last(column):
    rows = baskets() + [["coupon", "voucher"]] * 400 + [[each] for each in OTHERS] * 20
    lines = order_lines(rows)
    assert shop(lines).highlights(8).row(0)[:2] == (["coupon"], ["voucher"])
    model = shop(lines.with_columns(pl.when(pl.col("order") < 4000).then(column)))
    assert pairs(model.highlights(8).filter(~pl.col("variants"))) == set(map(frozenset, LINKS))
    links = model.highlights(20).filter(~pl.col("variants"))
    assert pairs(links.tail(1)) == {frozenset({"coupon", "voucher"})}
    opening = {"paid": "400 baskets of 400 customers,", "customer": "400 baskets with 0 known customers,"}[column]
    assert model_summary(model, 20).sections[0].entries[-1].sentence.startswith(opening)


def test_a_mistyped_price_and_returns_leave_the_ranking_by_worth():
    price = pl.col("item").replace_strict({"bucket": 9, "batteries": 5, "string": 1}, default=2.0)
    lines = order_lines(baskets(), paid=price)
    best = shop(lines).highlights(6, by="worth")
    assert best["worth"].head(4).is_sorted(descending=True)
    mistyped = lines.with_columns(paid=pl.when(pl.col("item").is_first_distinct()).then(1e6).otherwise("paid"))
    assert shop(mistyped).highlights(6, by="worth").equals(best)
    returns = lines.filter(pl.col("item").is_in(["spade", "kite"])).with_columns(
        pl.col("order") + 4000, -pl.col("paid")
    )
    with_returns = shop(pl.concat([lines, returns])).highlights(6, by="worth")
    assert with_returns["worth"].min() > 0
    assert pairs(with_returns.head(4)) == pairs(best.head(4))


def test_the_summary_gives_sets_in_brief(model):
    links, sets = model_summary(model, 6).sections
    assert (links.heading, sets.heading) == ("Links between different products", "Sets of like products")
    first, kind = sets.entries[0], sets.entries[0].family[0].split()[0]
    assert sorted(first.family) == [f"{kind} {number}" for number in range(3)]
    assert first.sentence.startswith(f"{model.count(first.family[:2])} baskets hold the first 2, where ")
    assert not first.shows_rule
    assert all(entry.shows_rule for entry in links.entries)


def test_an_empty_summary_names_the_least_confidence():
    model = rulebase.mine([["tea", "milk"]] * 70 + [["tea"], ["milk"]] * 30 + [["jam"]] * 300)
    assert model_summary(model, 5, "70%").entries
    assert model_summary(model, 5, "99.5%").notes == [
        "Nothing stands out from chance among the rules with a confidence of 99.5% or more."
    ]


def test_results_give_codes_where_items_have_names(model):
    lines = pl.DataFrame({"name": baskets(600)}).with_row_index("order").explode("name")
    lines = lines.with_columns(sku=pl.col("name").rank("dense").cast(pl.Int64) + 1000)
    named, code_of = (
        rulebase.mine(lines, transaction="order", item="sku", name="name"),
        dict(lines["name", "sku"].rows()),
    )
    assert dict(named.items()["item", "code"].rows()) == code_of
    sides = {"antecedent": "antecedent_codes", "consequent": "consequent_codes"}
    for frame, columns in [
        (named.rules(top=50), sides),
        (named.findings(), sides),
        (named.explain("spade", "bucket").rule, sides),
        (named.highlights(), sides | {"family": "family_codes"}),
        (named.itemsets(top=50), {"items": "codes"}),
        (named.concepts(top=50), {"items": "codes"}),
    ]:
        assert frame.height
        for names, codes in columns.items():
            assert frame[codes].to_list() == [[code_of[name] for name in items] for items in frame[names]]
    assert "antecedent_codes" not in model.findings(top=1)
