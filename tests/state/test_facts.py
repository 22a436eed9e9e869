"""Who, when, where and for how much: what a model keeps of each transaction besides its items."""

import hashlib
import logging
import math
import random
from collections import defaultdict
from datetime import datetime, timedelta
from statistics import median

import polars as pl
import pytest
from support.cli import command, refusal
from support.routes import always, routed

import rulebase
from rulebase.state.policy import Route

NAMED = {"transaction": "Order", "item": "Item", "customer": "Card", "within": ["Shop", "Till"], "value": "Qty * Each"}


def hash_of(customer):
    return None if customer is None else int.from_bytes(hashlib.sha256(customer.encode()).digest()[:8], signed=True)


def order_lines(orders, seed=0):
    """Later orders bring new items, some lines repeat an item, and some are returns."""
    rng, lines = random.Random(seed), []
    for order in orders:
        about = {
            "Order": order,
            "Date": datetime(2026, 1, 1) + timedelta(hours=order),
            "Card": rng.choice([None, *(f"card-{number}" for number in range(12))]),
            "Shop": rng.choice(["North", "Süd"]),
            "Till": rng.randrange(2),
        }
        for _ in range(rng.randrange(1, 6)):
            item = f"item{rng.randrange(4 + order // 5) * 7 % 31}"
            lines.append(about | {"Item": item, "Qty": rng.choice([-1, 0, 1, 1, 2, 3]), "Each": rng.randrange(40) / 4})
    return pl.DataFrame(lines)


def facts_in(lines):
    facts = {}
    for line in lines.iter_rows(named=True):
        about = hash_of(line["Card"]), f"{line['Shop']} / {line['Till']}", defaultdict(float)
        facts.setdefault(line["Order"], about)[2][line["Item"]] += line["Qty"] * line["Each"]
    return facts


def facts_of(model):
    whole, facts = model._snapshot.history.whole, {}
    values = whole.line_values()
    for row, (id_, customer, place) in enumerate(zip(whole["id"], whole["customer"], whole["within"], strict=True)):
        entries = range(*whole.rows.offsets[row : row + 2])
        money = {whole.labels[int(whole.rows.values[at])]: values[at] for at in entries}
        facts[id_] = customer, place, {item: None if math.isnan(value) else value for item, value in money.items()}
    return facts


def assert_holds(model, facts):
    assert facts_of(model) == facts
    snapshot = model._snapshot
    for item, value in zip(snapshot.labels, snapshot.item_values, strict=True):
        sales = [money[item] for *_, money in facts.values() if (money.get(item) or 0) > 0]
        assert value == median(sales) if sales else math.isnan(value)


@pytest.mark.parametrize(("route", "in_parts"), [(Route.LIVE, False), (Route.BULK, False), (Route.MINE, True)])
def test_facts_last_through_a_models_life(route, in_parts, tmp_path):
    lines = order_lines(range(100))
    facts, rows_in = facts_in(lines), tmp_path / "rows" if in_parts else None

    def between(start, stop):
        return lines.filter(pl.col("Order").is_between(start, stop - 1))

    model = rulebase.mine(
        between(0, 30).sample(fraction=1, shuffle=True, seed=1), min_count=3, rows_in=rows_in, **NAMED
    )
    routed(model, always(route))
    for start in (25, 40, 55):
        model.add(between(start, start + 15))
    model.add([["item0", "odd"]], ids=[500])
    model.remove([3, 44])
    model.remove(of_customer="card-5")
    kept = {id_: each for id_, each in facts.items() if id_ not in (3, 44) and each[0] != hash_of("card-5")}
    plain = {500: (None, None, {"item0": None, "odd": None})}
    assert_holds(model, {id_: each for id_, each in kept.items() if id_ < 70} | plain)

    model.save(tmp_path / "model.rb")
    later = rulebase.mine(between(60, 100), min_count=3, **NAMED)
    union = rulebase.merge(rulebase.load(tmp_path / "model.rb"), later)
    assert_holds(union, kept | {id_: each for id_, each in facts.items() if id_ >= 60} | plain)


@pytest.mark.parametrize("route", [Route.LIVE, Route.BULK])
def test_facts_leave_with_their_rows(route):
    lines = order_lines(range(60))
    model = routed(rulebase.mine(lines.filter(pl.col("Order") < 30), min_count=2, window=20, **NAMED), always(route))
    for _, batch in lines.filter(pl.col("Order") >= 30).group_by(pl.col("Order") // 6, maintain_order=True):
        model.add(batch)
    assert_holds(model, {id_: each for id_, each in facts_in(lines).items() if id_ >= 40})


def test_the_lines_of_chunks_add_up_and_a_file_that_comes_again_does_not(tmp_path):
    lines = order_lines(range(40))
    assert_holds(rulebase.mine(lines.iter_slices(7), min_count=2, **NAMED), facts_in(lines))
    lines.head(lines["Order"].index_of(20) + 1).write_csv(tmp_path / "early.csv")
    lines.write_csv(tmp_path / "late.csv")
    model = rulebase.mine([tmp_path / "early.csv", tmp_path / "late.csv"], min_count=2, **NAMED)
    model.add(tmp_path / "late.csv")
    assert facts_of(model)["21"] == facts_in(lines)[21]
    assert {int(id_): each[2].keys() for id_, each in facts_of(model).items()} == {
        id_: each[2].keys() for id_, each in facts_in(lines).items()
    }


def test_an_items_value_is_that_of_a_usual_sale():
    amounts = {"tea": [2.55, 2.55, 2.55, 168_470, -168_470, -2.55, 0, 0, None], "bag": [0, -1], "jam": [1, 2]}
    lines = pl.DataFrame(
        [(item, amount) for item, own in amounts.items() for amount in own], ["Item", "Sum"], orient="row"
    )
    options = {"transaction": "index", "item": "Item", "value": "Sum", "min_count": 1}
    bag, jam, tea = rulebase.mine(lines.with_row_index(), **options)._snapshot.item_values
    assert (math.isnan(bag), jam, tea) == (True, 1.5, 2.55)
    weighted = lines.with_row_index().with_columns(Times=pl.when(Sum=2).then(2).otherwise(1))
    assert rulebase.mine(weighted, weight="Times", **options)._snapshot.item_values[1] == 2
    assert rulebase.mine([["tea"]])._snapshot.item_values is None


@pytest.mark.parametrize("written", [17850, 17850.0, "17850", "17850.0", " 17850", "17850,00"])
def test_a_customer_is_the_same_however_the_id_is_written(written):
    visits = pl.DataFrame({"Card": [written, None], "Shop": [7.0, None], "Drink": ["tea", "coffee"]})
    model = rulebase.mine(visits, layout="categorical", customer="Card", within="Shop", min_count=1)
    whole = model._snapshot.history.whole
    assert whole.labels.to_list() == ["Drink=coffee", "Drink=tea"]
    assert (whole["customer"].to_list(), whole["within"].to_list()) == ([hash_of("17850"), None], ["7", None])
    assert model.remove(of_customer=written).transactions().height == 1


def test_baskets_may_name_their_customer(tmp_path):
    (tmp_path / "visits.csv").write_text('Who,Items\nann,"tea,jam"\nbob,"tea,ham"\nann,"jam,ham"\nNULL,"tea,egg"\n')
    model = rulebase.mine(tmp_path / "visits.csv", customer="Who", min_count=1)
    assert model._snapshot.history.whole["customer"].to_list() == [*map(hash_of, ["ann", "bob", "ann", None])]
    model.remove(of_customer="ann")
    assert model.transactions()["items"].to_list() == [["ham", "tea"], ["egg", "tea"]]
    with pytest.raises(rulebase.InputError, match="value= goes with the layout lines"):
        rulebase.mine(tmp_path / "visits.csv", value="Who")


@pytest.mark.parametrize("key", [["Order"], ["Card", "Date"]])
def test_nothing_shows_a_customers_id(key, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    lines = order_lines(range(60)).drop_nulls()
    lines.write_csv(data := tmp_path / "lines.csv")
    (kept := tmp_path / "kept").mkdir()
    options = [word for name in key for word in ("--transaction", name)] + ["--item", "Item", "--min-count", 2]
    said = [
        *command("mine", data, *options, "--save", kept / "a.rb")[1:],
        *command("mine", data, *options, "--save", kept / "b.rb", "--rows-in", tmp_path / "rows")[1:],
        *command("add", kept / "a.rb", data)[1:],
        *command("remove", kept / "a.rb", "--of-customer", "card-3")[1:],
        refusal("remove", kept / "a.rb", "--of-customer", "card-3"),
        str(rulebase.load(kept / "a.rb").transactions().rows()),
        *(str(pl.read_parquet(part).rows()) for part in (tmp_path / "rows").glob("*.parquet")),
        *(file.read_bytes().decode("latin-1") for file in kept.iterdir()),
    ]
    assert "card-" not in "".join(said) + caplog.text
    assert rulebase.load(kept / "a.rb").n_transactions == lines.filter(pl.col("Card") != "card-3")["Order"].n_unique()


@pytest.mark.parametrize("where", ["card != card-3", "Card = 'card-3'", "Card not in (card-3, card-11, '')"])
def test_a_remembered_condition_shows_no_customers_id(where, tmp_path, caplog):
    lines, path = order_lines(range(80)), tmp_path / "shop.rb"
    expected = rulebase.mine(lines, where=where, **NAMED | {"customer": "none"}).transactions()["id"].to_list()
    caplog.set_level(logging.INFO, "rulebase")
    caplog.clear()
    given, later = (rulebase.mine(lines.filter(pl.col("Order") < 40), where=where, **NAMED) for _ in range(2))
    later.set_reading(where=where)
    for model in (given, later):
        model.save(path)
        assert b"card-" not in path.read_bytes()
        (loaded := rulebase.load(path)).add(lines)
        assert loaded.transactions()["id"].to_list() == expected
    assert "card-" not in caplog.text


def test_ids_that_show_the_customer_never_mix_with_ids_that_hide_them():
    lines, options = order_lines(range(60)).drop_nulls(), {"transaction": ["Card", "Date"], "item": "Item"}
    showing, hiding = rulebase.mine(lines, customer=False, **options), rulebase.mine(lines, **options)
    assert showing.transactions()["id"].str.starts_with("card-").all()
    assert hiding.add(lines, customer=False).transactions().is_empty()
    with pytest.raises(rulebase.InputError, match="Mine all the data again"):
        showing.add(lines, customer="Card")
    with pytest.raises(rulebase.InputError, match="only one hides the customer"):
        rulebase.merge(showing, hiding)
    with pytest.raises(rulebase.InputError, match="no other job"):
        rulebase.mine(lines, transaction="Order", item=["Item", "Card"], customer="Card")


def test_removing_a_customer_says_what_is_wrong():
    with pytest.raises(rulebase.InputError, match="knows no customers"):
        rulebase.mine([["tea"]]).remove(of_customer=1)
    model = rulebase.mine(order_lines(range(30)), **NAMED)
    for customer in ("", "guest", math.nan, "card-99"):
        with pytest.raises(rulebase.InputError, match="Nothing was removed"):
            model.remove(of_customer=customer)
    with pytest.raises(rulebase.InputError, match="one customer's id"):
        model.remove(of_customer=["card-1"])
