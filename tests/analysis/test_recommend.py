import math
from collections import Counter
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from support.checks import some_rows

import rulebase
from rulebase._core.arrays import ragged
from rulebase._engine import strongest_links
from rulebase.analysis import recommend
from rulebase.api.model import snapshot_of
from rulebase.rules.query import Query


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
    """The method of `links.py`, pair by pair."""
    rows = [set(row) for row in rows]
    counts = Counter(item for row in rows for item in row)
    shares = {item: count / counts.total() for item, count in counts.items()}
    worth = [1 / math.sqrt(max(len(row) - 1, 1)) for row in rows]
    ordinary = 4 * sum(len(row) / each for row, each in zip(rows, worth, strict=True)) / max(counts.total(), 1)

    gains, odds = {}, {}
    for a, b in permutations(counts, 2):
        both = [each for row, each in zip(rows, worth, strict=True) if {a, b} <= row]
        company = sum(each * (len(row) - 1) for row, each in zip(rows, worth, strict=True) if a in row)
        excess = (sum(both) - company * shares[b]) / (company + ordinary)
        if excess > 1e-12 and len(both) * len(rows) >= counts[a] * counts[b]:
            z_squared = len(both) * (excess / (excess + shares[b])) ** 2
            rarity = sum(share**2 for share in shares.values()) / shares[b]
            gains[a, b] = 1.4 * excess * z_squared / (z_squared + 1) * rarity ** (1 / 8)
            by_chance = len(both) * company * shares[b] / sum(both)
            odds[a, b] = shares[b] * (len(both) / by_chance) ** len(both) * math.exp(by_chance - len(both))

    def real(rate):
        return {link: rate * each / (1 + rate * each) for link, each in odds.items()}

    n_sources = max(len({item for row in rows if len(row) > 1 for item in row}), 1)
    chances = real(brentq(lambda rate: 1 + sum(real(rate).values()) - rate * n_sources, 1e-9, 1e9))

    def gain(a, b):
        chance = chances.get((a, b), 0)
        return gains[a, b] * math.sqrt(min(chance / 0.1, 1)) if chance >= 0.001 else 0

    return {b: shares[b] + math.hypot(*(gain(a, b) for a in set(basket))) for b in counts if b not in basket}


@given(some_rows, some_rows, st.integers(1, 4))
def test_combined_evidence(rows, baskets, top):
    model = rulebase.mine(rows, min_count=3)
    found = model.recommend(baskets, top)
    for number, basket in enumerate(baskets):
        scores, offers = naive_scores(rows, basket), found.filter(basket=number)
        assert [scores[item] for item in offers["item"]] == pytest.approx(sorted(scores.values())[::-1][:top], 1e-3)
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


def test_links_from_a_sample_are_filtered_and_shown_by_the_counts_of_all_rows():
    model = rulebase.mine(shop(3000, planted=True))
    snapshot, count = snapshot_of(model), model.count([7])
    learned = strongest_links(recommend.rows_in_memory(snapshot.counter, most_cells=2000), 24)
    assert learned.total == pytest.approx(1000, rel=0.1)
    found, as_rules = recommend.by_links(snapshot, learned, ragged([[7]]), 1, Query.of(at_least={"count": count}))
    assert (found.items.tolist(), as_rules(found.reasons).both_count.tolist()) == ([107], [count])


KEEPING_ALL = [
    {"min_confidence": 0.0},
    {"min_lift": 0},
    {"min_lift": 1},
    {"min_lift": None},
    {"at_least": {"count": 1}, "at_most": {"support": 1}},
    {"max_antecedent": 9, "min_consequent": 1},
    {"has": [], "across_groups": False, "base_rates": True},
    {"consequent_has_any": range(200)},
    {"method": "links"},
]


@pytest.mark.parametrize("options", KEEPING_ALL)
def test_a_filter_that_keeps_everything_changes_nothing(options):
    model, baskets = rulebase.mine(shop(1000, planted=True) + shop(1000, planted=False)), shop(100, True, 1)
    assert model.recommend(baskets, **options).equals(model.recommend(baskets))
    assert model.hit_rate(**options) == model.hit_rate()
    assert model.hit_rate(baskets, **options) == model.hit_rate(baskets)


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"min_confidence": 0.3}, pl.col("confidence") >= 0.3),
        ({"min_lift": 20}, pl.col("lift") >= 20),
        ({"base_rates": False}, ~pl.col("popular")),
        ({"consequent_has_any": range(100, 150)}, pl.col("item").is_between(100, 149)),
    ],
)
def test_a_filter_takes_away_the_reasons_that_fail_it(options, holds):
    model, baskets = rulebase.mine(shop(1000, planted=True) + shop(1000, planted=False)), [[n] for n in range(100)]
    everything, filtered = model.recommend(baskets, 200), model.recommend(baskets, 200, **options)
    assert 0 < filtered.height < everything.height
    assert filtered.equals(everything.filter(holds))


def test_the_method_has_its_own_option():
    model, baskets = rulebase.mine(shop(500, planted=True), min_count=2), [[7], [8]]
    listed = model.recommend(baskets, method="rules")
    assert listed["item"].to_list() == [107, 108]
    for options in ({"by": "confidence_floor"}, {"basis": "compact"}, {"method": "rules", "min_confidence": 0}):
        assert model.recommend(baskets, **options).equals(listed)
    with pytest.raises(rulebase.InputError, match="is for listed rules"):
        model.recommend(baskets, method="links", by="lift")
    with pytest.raises(rulebase.InputError, match="'links'"):
        model.recommend(baskets, method="link")


def long_tail(n, seed):
    """Baskets of unequal size, drawn at random from 100,000 items of very unequal popularity."""
    random, popularity = np.random.default_rng(seed), 1 / np.arange(1, 100_001)
    ends = random.integers(2, 12, n).cumsum()
    items = random.choice(100_000, ends[-1], p=popularity / popularity.sum())
    return [basket.tolist() for basket in np.split(items, ends[:-1])]


def test_among_unlinked_items_recommendations_do_as_well_as_popularity():
    rate = rulebase.mine(long_tail(20_000, 0), min_support=1.0).hit_rate(long_tail(5000, 1))
    assert rate.rules >= 0.995 * rate.popularity > 0.2


def test_a_few_real_links_among_unlinked_items_are_followed():
    planted = [[200_000 + pair, 300_000 + pair, *rest] for pair in range(20) for rest in long_tail(4, pair)]
    model = rulebase.mine(long_tail(20_000, 0) + planted, min_support=1.0)
    offers = model.recommend([[200_000 + pair] for pair in range(20)], 1)
    assert offers["item"].to_list() == [300_000 + pair for pair in range(20)]
    rate = model.hit_rate(long_tail(5000, 1))
    assert rate.rules >= 0.99 * rate.popularity


def test_the_hit_rate_is_earned_on_unseen_baskets():
    planted, noise = (rulebase.mine(shop(3000, planted)) for planted in (True, False))
    for rate in (planted.hit_rate(), planted.hit_rate(shop(500, True, 1), by="lift")):
        assert rate.rules > 0.99
        assert rate.popularity < 0.1
    assert noise.hit_rate().rules < 0.15
    # Each pair comes once, so only links learned from the test baskets themselves would find any.
    pairs = [[first, -first] for first in range(1000, 1500)]
    once = rulebase.mine(shop(3000, True) + pairs)
    assert once.hit_rate().rules < 0.9 < 0.99 < once.hit_rate(pairs).rules


def test_a_filter_does_not_count_the_held_out_baskets():
    model = rulebase.mine([[first, -first] for first in range(1, 100)] * 10)
    assert model.hit_rate(top=1, at_least={"count": 2}).rules > 0.99
    assert model.hit_rate(top=1, at_least={"count": 10}).rules == 0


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


def test_an_item_or_a_list_of_items_is_one_basket(tmp_path):
    model, file = rulebase.mine(shop(500, planted=True)), tmp_path / "baskets.txt"
    file.write_text("7 8\n9 10\n")
    for asked, baskets in [(7, [[7]]), ("7", [[7]]), ([8, 7], [[7, 8]]), (str(file), [[7, 8], [9, 10]])]:
        assert model.recommend(asked).equals(model.recommend(baskets))
    with pytest.raises(rulebase.InputError, match="item or file '1077'"):
        model.recommend([7, "1077"])


def test_codes_stand_beside_names():
    lines = pl.DataFrame(
        {"id": np.arange(100) // 2, "sku": [1, 2, 3, 4] * 25, "title": ["tea", "cup", "jam", "bun"] * 25}
    )
    model = rulebase.mine(lines, transaction="id", item="sku", name="title")
    for item in ("tea", "1", 1):
        assert model.recommend(item, 1)["item", "code", "antecedent_codes"].rows() == [("cup", 2, [1])]
    renamed = rulebase.mine(
        lines.with_columns(title="new " + pl.col("title")), transaction="id", item="sku", name="title"
    )
    assert set(renamed.score(lines, model.rules(min_confidence=1))["test_count"]) == {25}
