"""A shop's orders through the command: the first screen, the verdict on a rule, and its trend."""

import re

import numpy as np
import polars as pl
import pytest
from support.cli import EXAMPLES, command, listed, mined, refusal, rows

import rulebase
from rulebase.render.summary import _CAUSES

CAFE = EXAMPLES / "cafe" / "march.csv"
ITEM_CODES = pl.col("Item").rank("dense") + 1000


@pytest.fixture(scope="module")
def cafe(tmp_path_factory):
    return mined(tmp_path_factory.mktemp("cafe"), CAFE)


def shown_rules(screen):
    return re.findall(r"^\d+\. +(.*) → (.*)$", screen, re.MULTILINE)


def test_the_screen_says_what_was_allowed_for():
    screen = command("mine", CAFE).out
    assert screen.startswith("1,378 baskets with 22 different items, from 2026-03-01 to 2026-03-31.\n")
    assert "allowing for basket size, customers' habits, place, week and anonymous sales\n" in screen
    assert screen.count("no forecast") == 1
    bare = command(
        "mine", CAFE, *(word for role in ("customer", "time", "within", "value") for word in (f"--{role}", "none"))
    )
    assert "allowing for basket size\n" in bare.out
    assert not re.search("customer|worth|concept", bare.out)


def test_a_shop_with_bare_codes_is_told_how_to_get_names(tmp_path):
    lines = pl.read_csv(CAFE)
    lines.with_columns(ITEM_CODES).write_csv(tmp_path / "codes.csv")
    assert "mine with --name products.csv:HEADING" in command("mine", tmp_path / "codes.csv").out
    assert "only codes" not in command("mine", CAFE).out


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    """The café's lines and model with the items as whole numbers, and again with those as text."""
    shops = []
    for kind in (pl.Int64, pl.String):
        folder = tmp_path_factory.mktemp("coded")
        pl.read_csv(CAFE).with_columns(ITEM_CODES.cast(kind)).write_parquet(data := folder / "lines.parquet")
        shops.append({"DATA": data, "MODEL": mined(folder, data)})
    return shops


@pytest.mark.parametrize(
    "line",
    [
        "recommend MODEL 1005",
        "recommend MODEL 1005 1006 --method rules",
        "recommend MODEL 1005 --lacks 1006",
        "count MODEL 1005",
        "transactions MODEL 1005",
        "explain MODEL --if 1005 --then 1006",
        "trend MODEL 1005 1006",
        "rules MODEL --has 1005",
        "predictors DATA --target 1005",
        "mine DATA --drop-if-has 1005",
    ],
)
def test_a_typed_code_finds_an_item_that_is_a_number(coded, line):
    numbers, texts = (command(*(shop.get(word, word) for word in line.split())).out for shop in coded)
    assert numbers == texts != ""


@pytest.mark.parametrize("by", [None, "worth"])
def test_the_screen_is_the_highlights(cafe, by):
    best = rulebase.load(cafe).highlights(by=by)
    expected = [(left[0], right[0]) for left, right in best["antecedent", "consequent"].rows()]
    assert shown_rules(command("rules", cafe, *["--by", by] * bool(by)).out) == expected
    assert (expected[0] == ("crisps", "sandwich")) == bool(by)


def test_the_notebook_has_the_screens_sentences(cafe):
    sentences = re.findall(r"^ +(\d+ baskets of .*)$", command("rules", cafe).out, re.MULTILINE)
    assert len(sentences) == 4
    assert all(sentence in rulebase.load(cafe)._repr_html_() for sentence in sentences)


def test_explain_gives_its_verdict(cafe):
    finding = rows(command("explain", cafe, "--if", "jam", "--then", "toast").out)
    assert finding[1] == "This is a finding. It is in 66 baskets of 52 customers, where 7 would be expected."
    assert {"expected", "p_chance", "customers", "worth"} <= {line.split(" ")[0] for line in finding}
    assert f"no finding: {_CAUSES['chance']}." in command("explain", cafe, "--if", "tea", "--then", "coffee").out
    assert f"no finding: {_CAUSES['form']}.\n" in command("explain", cafe, "--then", "tea").out


def test_every_documented_cause_has_its_words():
    table = (EXAMPLES.parent / "docs" / "rules.md").read_text().split("| `explained_by` |")[1].split("\n\n")[0]
    assert {cause for line in table.splitlines()[2:] for cause in re.findall(r"`(\w+)`", line.split("|")[1])} == set(
        _CAUSES
    )


def test_trend_draws_and_writes_a_rule_or_an_item(cafe):
    screen = rows(command("trend", cafe, "jam", "toast", "--every", "week").out)
    assert screen[0] == "jam → toast, by week from 2026-02-23"
    assert re.fullmatch("count [_▁-█]{6}", screen[1])
    assert listed("trend", cafe, "jam", "toast")["count"].sum() == 66
    assert listed("trend", cafe, "jam")["count"].sum() == 91
    assert "A trend is of an item" in refusal("trend", cafe)


def test_columns_that_restate_others_are_said_once(tmp_path):
    branch = np.random.default_rng(0).integers(6, size=600)
    table = {"branch": [f"b{each}" for each in branch], "city": [f"c{each // 2}" for each in branch]}
    pl.DataFrame(table | {"town": table["city"]}).write_csv(tmp_path / "sales.csv")
    screen = command("mine", tmp_path / "sales.csv", "--layout", "categorical").out
    assert "city follows from branch. One rule shows that, and no other finding has both." in screen
    assert "town follows from city. One rule shows that, and town is in no other finding." in screen
    assert len(shown_rules(screen)) == 2
