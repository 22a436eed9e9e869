import pytest
from support.cli import BASKETS, MORE_BASKETS, command, listed, mined, rows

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
