import polars as pl
import pytest
from support.cli import BASKETS, EXAMPLES, MORE_BASKETS, command, listed, mined, refusal, rows

import rulebase


@pytest.fixture
def model(tmp_path):
    return mined(tmp_path, BASKETS, "--min-count", 4)


def test_recommend_and_score(model):
    assert "because flour → sugar" in rows(command("recommend", model, "flour").out)
    offers = listed("recommend", model, "--baskets", MORE_BASKETS, "--top", 1)
    assert offers["item"].equals(rulebase.load(model).recommend(MORE_BASKETS, 1)["item"])
    assert "48 → 8 100% 5.88 → 7.27 tomato sauce → pasta" in rows(command("score", model, MORE_BASKETS).out)
    assert listed("score", model, MORE_BASKETS).height == rulebase.load(model).rules().height


def test_popular_items_are_marked_and_the_hit_rate_is_shown(model):
    assert "popular, with no rule behind it" in rows(command("recommend", model, "flour", "--top", 30).out)
    rate = rulebase.load(model).hit_rate(top=3)
    shown = rows(command("recommend", model, "--hit-rate", "--top", 3).out)
    assert {f"{rate.rules:.1%} rules", f"{rate.popularity:.1%} popular items"} <= set(shown)


def test_only_the_method_or_what_implies_it_changes_the_method(model):
    def shown(*options):
        return command("recommend", model, "flour", "--top", 8, *options).out

    assert shown("--min-confidence", 0) == shown("--min-lift", 0) == shown("--method", "links") == shown()
    assert shown("--method", "rules") == shown("--by", "confidence_floor") != shown()
    assert "passes the filters" in shown("--min-lift", 1000)
    assert "--method rules" in refusal("recommend", model, "flour", "--method", "links", "--by", "lift")


def test_predictors(tmp_path):
    customers = EXAMPLES / "customers.csv"
    outcome = command("predictors", customers, "--target", "left=yes", "--output", tmp_path / "rules.parquet")
    assert "Left out 'customer'" in outcome.err
    assert "contract=monthly, months < 12" in outcome.out
    assert pl.read_parquet(tmp_path / "rules.parquet").equals(rulebase.predictors(customers, "left=yes"))
    assert "held out" not in command("predictors", customers, "--target", "left", "--holdout", 0).out.lower()
    assert "Nothing stands out" in command("predictors", customers, "--target", "region").out
    assert "cannot be compared" in refusal("predictors", customers, "--target", "region>=3")
    assert "--target customer=" in refusal("predictors", customers, "--target", "customer")
    assert "flour" in command("predictors", BASKETS, "--target", "sugar").out
