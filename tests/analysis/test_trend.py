"""Items and rules over time."""

from collections import defaultdict
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import rulebase

START = datetime(2026, 1, 1, 9)
LINKED_FROM = datetime(2026, 3, 1)


def sales(seed=0, n=3000):
    """Over 90 days, baskets grow. From March on, tea brings lemon and jam is off sale."""
    rng, rows = np.random.default_rng(seed), []
    names = ["tea", "lemon", "jam", *(f"item {number}" for number in range(20))]
    for day in np.sort(rng.uniform(0, 89, n)):
        time, items = START + timedelta(day), set(rng.choice(names, 2 + int(day // 20), replace=False).tolist())
        if time >= LINKED_FROM:
            items = (items | {"lemon"} if "tea" in items else items) - {"jam"}
        rows.append((time, sorted(items)))
    return pl.DataFrame(rows, ["time", "items"], orient="row")


@pytest.fixture(scope="module")
def model():
    return rulebase.mine(sales(), time="time", min_count=200)


STARTS = {
    "1d": datetime.date,
    "week": lambda time: time.date() - timedelta(time.weekday()),
    "1mo": lambda time: time.date().replace(day=1),
}


@pytest.mark.parametrize("every", STARTS)
def test_the_figures_are_those_of_each_period(model, every):
    periods = defaultdict(list)
    for time, items in sales().rows():
        periods[STARTS[every](time)].append(set(items))
    naive = []
    for start, rows in periods.items():
        both, left = sum({"jam", "tea"} <= row for row in rows), sum("jam" in row for row in rows)
        naive.append((start, len(rows), both, both / left if left else None))
    assert model.trend("jam", "tea", every=every).drop("expected").rows() == naive


def test_a_link_stands_out_only_once_it_is_planted(model):
    trend = model.trend("tea", "lemon", every="month")
    january, february, march = trend["count"] / trend["expected"]
    assert max(january, february) < 1.4
    assert march > 2
    unlinked = [model.trend(f"item {number}", f"item {number + 1}", every="1mo") for number in range(19)]
    sums = pl.concat(unlinked).group_by("period").agg(pl.sum("count", "expected"))
    assert np.allclose(sums["count"], sums["expected"], rtol=0.15)


def test_a_trend_allows_for_places_as_a_finding_does():
    rows = sales().with_columns(shop=pl.int_range(pl.len()) % 3)
    kept = (
        pl.when(pl.col("shop") == 0).then("items").otherwise(pl.col("items").list.set_difference(["item 1", "item 2"]))
    )
    model = rulebase.mine(rows.with_columns(items=kept), time="time", within="shop", min_count=200)
    count, expected = model.trend("item 1", "item 2")["count", "expected"].sum().row(0)
    assert expected == pytest.approx(model.explain("item 1", "item 2").rule["expected"].item(), rel=0.01)
    assert expected == pytest.approx(count, rel=0.35)


def test_an_item_is_expected_to_follow_the_sizes_of_baskets(model):
    steady, stopped = model.trend("item 3", every="1mo"), model.trend("jam", every="1mo")
    assert steady["support"][2] > 1.5 * steady["support"][0]
    assert np.allclose(steady["count"], steady["expected"], rtol=0.2)
    assert stopped["expected"].sum() == pytest.approx(model.count("jam"))
    assert stopped["count"][2] == 0 < 50 < stopped["expected"][2]


def test_the_default_period_suits_the_span(model):
    assert model.trend("tea").equals(model.trend("tea", every="1w"))
    assert rulebase.mine(sales().head(100), time="time").trend("tea")["period"][1] == date(2026, 1, 2)


def test_parts_and_weights_give_the_same_trend(tmp_path):
    rows = sales(n=400)
    parts = rulebase.mine(rows[:250], time="time", min_count=50, rows_in=tmp_path)
    parts.add(pl.concat([rows[250:], rows]))
    weighted = rulebase.mine(rows.with_columns(times=2), time="time", weight="times", min_count=50)
    assert parts.trend("tea", "lemon").equals(weighted.trend("tea", "lemon"))


def test_transactions_without_a_time_are_left_out_with_a_notice(model, caplog):
    (later := model.copy()).add([["tea", "lemon"]])
    assert later.trend("tea", "lemon")["count"].equals(model.trend("tea", "lemon")["count"])
    assert "have no time: 1 of 3,001" in caplog.text


def test_what_has_no_trend_is_refused(model):
    for arguments, every, message in [
        (["tae"], None, "Did you mean 'tea'"),
        (["tea", "tea"], None, "share no item"),
        ([[]], None, "A trend is of an item"),
        (["tea"], "2y", "Choose from: day, week, month"),
    ]:
        with pytest.raises(rulebase.InputError, match=message):
            model.trend(*arguments, every=every)
    with pytest.raises(rulebase.InputError, match="Mine it with time="):
        rulebase.mine([["tea"]]).trend("tea")
