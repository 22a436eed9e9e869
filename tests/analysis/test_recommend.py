import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.checks import some_rows

import rulebase
from rulebase.analysis import recommend


@given(some_rows, some_rows, st.sampled_from(["compact", "luxenburger", "all"]), st.integers(1, 4))
def test_by_the_best_listed_rule(rows, baskets, basis, top):
    model, expected, baskets = rulebase.mine(rows, min_count=1), [], baskets * 8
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


def naive_scores(rows, basket):
    """The method as the manual gives it."""
    rows = [set(row) for row in rows]
    counts = Counter(item for row in rows for item in row)
    shares = {item: count / counts.total() for item, count in counts.items()}
    worth = [1 / math.sqrt(max(len(row) - 1, 1)) for row in rows]
    ordinary = 4 * sum(len(row) / each for row, each in zip(rows, worth, strict=True)) / max(counts.total(), 1)

    def gain(a, b):
        both = [each for row, each in zip(rows, worth, strict=True) if {a, b} <= row]
        company = sum(each * (len(row) - 1) for row, each in zip(rows, worth, strict=True) if a in row)
        has_lift = len(both) * len(rows) >= counts[a] * counts[b]
        excess = max(sum(both) - company * shares[b], 0) / (company + ordinary) * has_lift
        z_squared = len(both) * (excess / (excess + shares[b])) ** 2
        rarity = sum(share**2 for share in shares.values()) / shares[b]
        return 1.4 * excess * z_squared / (z_squared + 1) * rarity ** (1 / 8)

    return {b: shares[b] + math.hypot(*(gain(a, b) for a in set(basket))) for b in counts if b not in basket}


@given(some_rows, some_rows, st.integers(1, 4))
def test_combined_evidence(rows, baskets, top):
    model = rulebase.mine(rows, min_count=3)
    found = model.recommend(baskets, top)
    for number, basket in enumerate(baskets):
        scores, offers = naive_scores(rows, basket), found.filter(basket=number)
        assert [scores[item] for item in offers["item"]] == pytest.approx(sorted(scores.values())[::-1][:top])
        for offer in offers.iter_rows(named=True):
            left = offer["antecedent"]
            assert set(left) <= set(basket)
            assert (offer["consequent"], offer["popular"]) == ([offer["item"]], not left)
            assert offer["count"] == model.count([*left, offer["item"]])
            assert offer["confidence"] == pytest.approx(offer["count"] / model.count(left))
            assert offer["lift"] >= 1


def shop(n, planted, seed=0):
    """Items 0 to 99 at random. If `planted`, an item brings the one a hundred above it."""
    random = np.random.default_rng(seed)
    first, second = random.integers(100, size=(2, n))
    return np.column_stack([first, 100 + (first if planted else second)]).tolist()


def test_the_threshold_does_not_matter():
    rows = shop(500, planted=True)
    offers = [rulebase.mine(rows, min_count=count).recommend([[7], [], [999]], 3) for count in (1, 400)]
    assert offers[0].equals(offers[1])
    assert offers[0]["item"][0] == 107
    assert offers[0]["popular"].to_list() == [False] + [True] * 8


def test_barred_items_are_neither_offered_nor_reasons():
    model = rulebase.mine(shop(500, planted=True))
    assert 107 not in model.recommend([[107], [7]], consequent_lacks=107)["item"]
    assert model.recommend([[107]], consequent_lacks=107)["item"][0] == 7
    assert model.recommend([[107]], lacks=107)["popular"].all()


def test_links_from_a_sample_show_the_counts_of_all_rows(monkeypatch):
    monkeypatch.setattr(recommend, "_MOST_CELLS", 2000)
    model = rulebase.mine(shop(3000, planted=True))
    assert model.recommend([[7]], 1)["item", "count"].row(0) == (107, model.count([7]))


def test_the_hit_rate_is_earned_on_unseen_baskets():
    planted, noise = (rulebase.mine(shop(3000, planted)) for planted in (True, False))
    for rate in (planted.hit_rate(), planted.hit_rate(shop(500, True, 1), by="lift")):
        assert rate.rules > 0.99
        assert rate.popularity < 0.1
    # Links learned from the test baskets themselves would find four in ten.
    assert noise.hit_rate().rules < 0.15 < 0.3 < noise.hit_rate(shop(3000, False)).rules


def test_a_hit_rate_that_would_mislead_is_refused():
    with pytest.raises(rulebase.InputError, match="seen all its baskets"):
        rulebase.mine(shop(50, True)).hit_rate(by="lift")
    with pytest.raises(rulebase.InputError, match="two items or more"):
        rulebase.mine([["tea"], ["jam"]]).hit_rate()


def test_a_row_of_a_table_is_offered_only_the_columns_that_it_lacks():
    table = pl.DataFrame({"size": ["big", "small", "tiny"] * 20, "fits": ["no", "yes", "yes"] * 20})
    offers = rulebase.mine(table, layout="categorical").recommend(table.drop("fits").head(2))
    assert offers["item"].to_list() == ["fits=no", "fits=yes", "fits=yes", "fits=no"]


def test_weights_count_as_repeated_rows():
    rows, times = shop(300, planted=False), np.random.default_rng(1).integers(1, 6, 300)
    table = pl.DataFrame({"items": rows, "times": times})
    weighted = rulebase.mine(table, item="items", weight="times")
    repeated = rulebase.mine([row for row, n in zip(rows, times, strict=True) for _ in range(n)])
    assert weighted.recommend(rows[:20], 3).equals(repeated.recommend(rows[:20], 3))
    assert weighted.hit_rate().baskets == pytest.approx(times.sum() / 5, rel=0.25)
    assert weighted.score(table)["test_lift"].equals(weighted.rules()["lift"])
