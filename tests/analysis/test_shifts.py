"""Shifts find what was planted, each once and as its own kind, and nothing in a random split."""

from itertools import combinations
from math import log

import numpy as np
import polars as pl
import pytest

import rulebase
from rulebase._core.arrays import ragged
from rulebase._engine import ContrastCutoffs, Rows, contrast_sets
from rulebase.analysis.shifts.testing import log_p_of_shares


def shop(rng, n, mean_size=4):
    """Baskets of skewed sizes over 60 items, with no links. Item 0 is the commonest."""
    keys = rng.exponential(size=(n, 60)) * np.arange(8, 68)
    sizes = np.minimum(rng.geometric(1 / mean_size, n), 50)
    return [{f"i{item}" for item in order[:size]} for order, size in zip(keys.argsort(axis=1), sizes, strict=True)]


def linked(rng, rows, left, right, share):
    return [row | {right} if set(left) <= row and rng.random() < share else row for row in rows]


def thinned(rng, rows, item, share):
    return [row - {item} if rng.random() < share else row for row in rows]


def shifts(before, after, **options):
    return rulebase.mine(before, min_support=0.3).add(after).shifts(**options)


def told(frame):
    rows = frame.select("kind", "antecedent", "consequent", "also").iter_rows()
    return {(kind, *sorted(left + right + also)) for kind, left, right, also in rows}


@pytest.fixture
def rng():
    return np.random.default_rng(14)


@pytest.mark.parametrize("n_after", [1500, 100])
def test_random_splits_give_shifts_in_at_most_one_run_of_twenty(rng, n_after):
    rows = linked(rng, linked(rng, shop(rng, 3000, 7), ["i9"], "i30", 0.9), ["i2", "i5"], "i40", 0.8)
    rows += [{f"i{item}" for item in range(60) if rng.random() < 0.9} for _ in range(15)]
    runs = (rulebase.contrast([rows[i] for i in rng.permutation(len(rows))], since=n_after) for _ in range(60))
    assert sum(frame.height > 0 for frame in runs) <= 3


def test_each_planted_shift_is_found_once_as_its_own_kind(rng):
    def steady(n):
        return linked(rng, linked(rng, shop(rng, n), ["i4"], "i20", 0.8), ["i6"], "i21", 0.8)

    before, after = steady(6000), steady(6000)
    before = linked(rng, linked(rng, before, ["i7"], "i22", 0.7), ["i8"], "i23", 0.3)
    after = linked(rng, linked(rng, after, ["i10"], "i24", 0.6), ["i8"], "i23", 0.9)
    before, after = linked(rng, before, ["i11"], "i25", 0.9), linked(rng, after, ["i11"], "i25", 0.3)
    after = thinned(rng, thinned(rng, thinned(rng, after, "i4", 0.7), "i21", 0.7), "i50", 1)
    after = linked(rng, linked(rng, after, [], "new", 0.02), [], "i40", 0.05)
    assert told(shifts(before, after)) == {
        ("link ended", "i22", "i7"),
        ("link appeared", "i10", "i24"),
        ("link strengthened", "i23", "i8"),
        ("link weakened", "i11", "i25"),
        ("less common", "i4"),
        ("less common", "i21"),
        ("more common", "i40"),
        ("vanished", "i50"),
        ("appeared", "new"),
    }


def test_a_link_is_found_while_its_items_own_rise_is_still_in_doubt():
    def side(n_both, n_jam_alone):
        return [{"tea", "jam"}] * n_both + [{"tea", "bun"}] * (70 - n_both) + [{"jam", "bun"}] * n_jam_alone + rest

    rest = [{f"i{row % 100}", f"j{row % 97}"} for row in range(900)]
    assert told(shifts(side(15, 45), side(50, 45), lacks="bun")) == {("link strengthened", "jam", "tea")}
    assert told(shifts(side(15, 45), side(50, 90), lacks="bun")) == {("more common", "jam")}


def test_the_figures_are_the_counts_of_the_two_sides(rng):
    before, after = shop(rng, 2000), linked(rng, shop(rng, 1000), ["i10"], "i2", 0.9)
    (row,) = shifts(before, after).to_dicts()
    assert (row["antecedent"], row["consequent"]) == (["i10"], ["i2"])
    for when, rows in (("before", before), ("after", after)):
        both, left, right = (sum(items <= each for each in rows) for items in ({"i10", "i2"}, {"i10"}, {"i2"}))
        figures = [row[f"{name}_{when}"] for name in ("count", "antecedent_count", "support", "confidence", "lift")]
        assert figures == pytest.approx([both, left, both / len(rows), both / left, both * len(rows) / left / right])
    assert row["expected"] < 0.7 * row["count_after"]
    assert row["p_chance"] <= 0.05


def test_a_triple_is_told_without_its_pairs(rng):
    before, after = shop(rng, 8000), linked(rng, shop(rng, 8000), ["i0", "i1"], "i45", 0.9)
    assert told(shifts(before, after)) == {("link appeared", "i0", "i1", "i45")}


def test_a_new_habit_of_many_items_is_one_line(rng):
    habit = {f"i{item}" for item in range(30, 35)}
    after = [row | habit if rng.random() < 0.08 else row for row in shop(rng, 4000)]
    assert told(shifts(shop(rng, 4000), after)) == {("link appeared", *sorted(habit))}


def test_of_too_many_links_the_surest_are_tested_and_a_filter_reaches_the_others(rng, monkeypatch):
    before, after = shop(rng, 4000), linked(rng, linked(rng, shop(rng, 4000), ["i0"], "i50", 0.9), ["i25"], "i30", 0.5)
    surest, other = ("link appeared", "i0", "i50"), ("link appeared", "i25", "i30")
    monkeypatch.setattr("rulebase.analysis.shifts.testing._HOLDERS_AT_ONCE", 100)
    assert told(shifts(before, after, min_antecedent=1)) == {surest, other}
    for limit in ("_MOST_LINKS", "_MOST_LINKS_EACH"):
        monkeypatch.setattr(f"rulebase.analysis.shifts.search.{limit}", 1)
    assert told(shifts(before, after, min_antecedent=1)) == {surest}
    assert told(shifts(before, after, has="i25")) == {other}


def test_larger_baskets_are_no_shift(rng):
    assert shifts(shop(rng, 6000, 3), shop(rng, 6000, 8)).is_empty()


def test_an_item_is_not_explained_by_the_size_that_it_adds():
    before, after = [{"tea"}] * 80 + [{"tea", "lemon"}] * 20, [{"tea"}] * 20 + [{"tea", "lemon"}] * 80
    assert told(shifts(before, after)) == {("more common", "lemon")}


def test_two_linked_items_that_fall_together_keep_their_link(rng):
    def grill(share):
        return [row | {"coal", "ribs"} if rng.random() < share else row for row in shop(rng, 5000)]

    assert told(shifts(grill(0.2), grill(0.05))) == {("less common", "coal"), ("less common", "ribs")}


def test_a_table_tells_mirror_images_once(rng):
    def table(share_of_yes, agreement):
        yes, noise = rng.random(3000) < share_of_yes, rng.integers(0, 3, (2, 3000))
        one = rng.random(3000) < 0.5
        other = one ^ (rng.random(3000) > agreement)
        columns = {"a": yes, "b": one, "c": other, "d": noise[0], "e": noise[1]}
        return pl.DataFrame({name: [f"v{int(each)}" for each in values] for name, values in columns.items()})

    frame = rulebase.mine(table(0.3, 0.5), layout="categorical", min_support=0.3).add(table(0.5, 0.8)).shifts()
    topics = {(kind, *(item[0] for item in items)) for kind, *items in told(frame)}
    assert topics == {("more common", "a"), ("link appeared", "b", "c")}
    assert frame.height == 2


def test_filters_leave_items_out_and_pick_the_side(rng):
    before, after = shop(rng, 2000), linked(rng, linked(rng, shop(rng, 2000), ["i10"], "i2", 0.9), [], "postage", 0.1)
    assert told(shifts(before, after, lacks="postage")) == {("link appeared", "i10", "i2")}
    assert told(shifts(before, after, has="postage")) == {("appeared", "postage")}
    assert shifts(before, after, consequent_has="i10")["antecedent"].to_list() == [["i2"]]


def test_a_removal_and_a_diff_compare_what_is_not_shared(rng):
    shared, old, new = shop(rng, 5000), shop(rng, 300), linked(rng, shop(rng, 300), [], "new", 0.15)
    one, other = (rulebase.mine(shared + own, min_support=0.3) for own in (old, new))
    (row,) = rulebase.diff(one, other).shifts().to_dicts()
    assert (row["kind"], row["count_after"]) == ("appeared", sum("new" in each for each in new))
    assert max(row["antecedent_count_before"], row["antecedent_count_after"]) <= 300
    assert rulebase.diff(one, one).shifts().is_empty()
    assert rulebase.diff(rulebase.mine(shared, min_support=0.3), other).shifts().equals(shifts(shared, new))
    assert told(other.remove(range(5000, 5300)).shifts()) == {("vanished", "new")}


def test_unrelated_models_share_no_rows_by_their_numbers(rng):
    def model(share):
        return rulebase.mine([["tea"] if luck < share else ["jam"] for luck in rng.random(600)], min_count=1)

    assert sum(rulebase.diff(model(0.8), model(0.8)).shifts().height > 0 for _ in range(100)) <= 5
    assert rulebase.diff(model(0.8), model(0.5)).shifts()["antecedent_count_after"].min() > 590


def test_weights_are_repeated_rows(rng):
    def counted(rows):
        return pl.DataFrame({"items": [sorted(row) for row in rows], "n": rng.integers(1, 4, len(rows))})

    before, after = counted(shop(rng, 1500)), counted(linked(rng, shop(rng, 1500), ["i0", "i1"], "i45", 0.9))
    repeated = ([row for row, n in side.iter_rows() for _ in range(n)] for side in (before, after))
    weighted = rulebase.mine(before, weight="n", min_support=0.3).add(after).shifts()
    assert any("i45" in each for each in told(weighted))
    assert weighted.equals(shifts(*repeated))


def test_an_add_reads_only_the_latest_rows_of_a_long_history(rng):
    before, odd = shop(rng, 5000) * 11, linked(rng, shop(rng, 600), ["i10"], "i20", 0.9)
    assert shifts(before, odd)["count_before"].to_list() == [sum({"i10", "i20"} <= row for row in before[-50_000:])]


def test_segments_are_compared_with_the_others(rng):
    groups = {name: shop(rng, 800) for name in "abcde"}
    groups["c"] = linked(rng, groups["c"], ["i10"], "i20", 0.9)
    rows = [(name, f"{name}{n}", item) for name, own in groups.items() for n, row in enumerate(own) for item in row]
    lines = pl.DataFrame(rows, ["Shop", "Receipt", "Item"], orient="row")
    frame = rulebase.contrast(lines, by="Shop", transaction="Receipt", item="Item")
    assert told(frame.filter(group="c")) == {("link appeared", "i10", "i20")}
    assert frame.row(0, named=True)["group"] == "c"
    others = [row for name in "abde" for row in groups[name]]
    assert frame["p_chance"][0] == pytest.approx(
        5 * shifts(others, groups["c"], alpha=0.01)["p_chance"][0], rel=1e-9, abs=0
    )
    assert frame.height <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "either"), ({"since": 5, "by": "x"}, "either"), ({"by": "x"}, "no columns"), ({"since": 50}, "Shorten")],
)
def test_contrast_refuses_what_it_cannot_compare(options, message):
    with pytest.raises(rulebase.InputError, match=message):
        rulebase.contrast(rulebase.mine([["a"]] * 10, min_count=1), **options)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_misses_no_set_that_passes_the_exact_tests(seed):
    rng = np.random.default_rng(seed)
    tables = [rng.random((rng.integers(40, 300), 9)) < rng.uniform(0.1, 0.9, 9) for _ in range(2)]
    tables[1][:, :3] = tables[1][:, 3:6] & tables[1][:, 6:]
    weights = [rng.integers(1, 4, len(table)) if seed % 2 else None for table in tables]
    rows = [Rows(ragged(map(np.flatnonzero, table)), 9, each) for table, each in zip(tables, weights, strict=True)]
    found = contrast_sets(*rows, ContrastCutoffs(np.full((3, 2), 4), np.full((3, 2), -log(0.01))))

    def counts(items):
        return np.array(
            [
                [np.dot(t[:, list(items)].all(axis=1), np.ones(len(t)) if w is None else w)]
                for t, w in zip(tables, weights, strict=True)
            ]
        )

    def passes(items, rises):
        rests = [(), *combinations(items, len(items) - 1)]
        is_rare = counts(items)[int(rises), 0] < 4
        return not is_rare and all(
            log_p_of_shares(counts(items), counts(rest), np.array([rises])) <= log(0.01) for rest in rests
        )

    candidates = [*combinations(range(9), 2), *combinations(range(9), 3)]
    naive = {items for items in candidates if passes(items, True) or passes(items, False)}
    assert naive
    assert naive <= {tuple(found.at(i)) for i in range(found.n)}
    assert found.n < len(candidates)


def test_segments_whose_p_values_underflow_keep_their_order():
    shares = {"a": 0.4, "b": 0.9, "c": 0.6}
    rows = [(shop, [shop] if row < 5000 * share else ["tea"]) for shop, share in shares.items() for row in range(5000)]
    frame = rulebase.contrast(pl.DataFrame(rows, ["shop", "items"], orient="row"), by="shop")
    own = frame.filter(kind="appeared")
    assert own["p_chance"].max() == 0
    assert own["group"].to_list() == ["b", "c", "a"]


def test_segments_take_filters_on_groups(rng):
    own = {"a": shop(rng, 800), "b": linked(rng, linked(rng, shop(rng, 800), ["i10"], "i20", 0.9), ["i5"], "i40", 0.9)}
    frame = pl.DataFrame([(name, sorted(row)) for name in own for row in own[name]], ["shop", "items"], orient="row")
    shifted = rulebase.contrast(frame, by="shop", group={"i20": "tea"}, has_group="tea").filter(group="b")
    assert told(shifted) == {("link appeared", "i10", "i20")}
