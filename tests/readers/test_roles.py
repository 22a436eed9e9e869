"""The customer, the time, the store and the value that rulebase takes by itself."""

import logging
import random
from datetime import date, timedelta

import polars as pl
import pytest
from support.reading import read_content

import rulebase
from rulebase.readers import Plan, read

KEYS = {"transaction": "No", "item": "Sku"}


def shop():
    """Columns of every kind, which the tests put under headings."""
    rng, lines = random.Random(0), []
    for order in range(80):
        day, who = date(2026, 1, 13) + timedelta(order // 10), rng.randrange(100, 140)
        about = {
            "No": order,
            "day": day,
            "who": who,
            "where": rng.choice("ABC"),
            "born": day.replace(1900 + who - 50, 1, 1),
        }
        about |= {"pan": f"4000 0000 0000 0{who}"}
        about |= {"sum": rng.randrange(900) / 4, "kind": rng.choice(["Trade", "Retail"])}
        for sku in rng.sample(range(9), rng.randrange(2, 5)):
            n, each = rng.randrange(1, 5), 1.25 + sku
            lines.append(about | {"Sku": sku, "n": n, "each": each, "all": n * each, "shelf": f"S{sku}"})
    fine = pl.when(pl.col("Sku") < 4).then("each")
    return pl.DataFrame(lines).with_columns(fine=fine, tenant=100, serial=pl.col("day").to_physical() + 25_569)


SHOP = shop()


def guessed(columns, **options):
    lines = SHOP.select("No", "Sku", **{heading: pl.col(kind) for heading, kind in columns.items()})
    shown = read(lines, Plan.from_options(**KEYS | options)).plan.shown()
    return {role: shown[role] for role in ("customer", "time", "within", "value") if role in shown}


@pytest.mark.parametrize(
    "headings",
    [
        "CustomerID,InvoiceDate,Store Name,Quantity,UnitPrice",
        "household_id,transaction_timestamp,store_id,qty,price",
        "Kunden-Nr.,Datum,Filiale,Menge,Einzelpreis (EUR)",
        "N° client,Date de commande,Magasin,Quantité,Prix unitaire HT",
        "Cliente,Fecha,Sucursal,Cantidad,Precio",
        "Клиент,Дата,Магазин,Количество,Цена",
        "客户编号,日期,门店,数量,单价",
    ],
)
def test_plain_columns_are_taken(headings):
    who, day, where, n, each = headings.split(",")
    assert guessed({who: "who", day: "day", where: "where", n: "n", each: "each"}) == {
        "customer": who,
        "time": day,
        "within": [where],
        "value": f"{n} * {each}",
    }


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Customer": "kind", "Location": "shelf", "Country": "where", "Cashier": "who"}, {}),
        ({"Customer ID": "shelf", "Store": "No", "Date": "who"}, {}),
        ({"Card No": "who"}, {"customer": "Card No"}),
        ({"Card No": "pan"}, {}),
        ({"Ship date": "day", "Ordered on": "day"}, {"time": "Ordered on"}),
        ({"Päivämäärä": "day"}, {"time": "Päivämäärä"}),
        ({"Syntymäpäivä": "born"}, {}),
        ({"Qty": "n", "Price": "each", "Total": "all"}, {"value": "Total"}),
        ({"Qty": "n", "Price": "each", "Total": "sum"}, {"value": "Qty * Price"}),
        ({"Qty": "n", "Price": "all"}, {"value": "Price"}),
        ({"Qty": "n", "Amount": "each"}, {"value": "Qty * Amount"}),
        ({"Price": "each"}, {"value": "Price"}),
        ({"Määrä": "n", "Price": "each"}, {}),
        ({"Amount": "n"}, {}),
        ({"Total": "sum"}, {}),
        ({"Amount": "fine"}, {}),
        ({"Client ID": "tenant", "User ID": "where"}, {}),
        ({"Date": "serial"}, {"time": "Date"}),
    ],
)
def test_the_cells_must_bear_out_the_heading(columns, expected):
    assert guessed(columns) == expected


def test_a_chance_repeat_does_not_make_a_total_a_price():
    rows = [(at // 2, at % 70, 1 + at % 3, 60 if at in (0, 70) else 7 * at + 1000) for at in range(200)]
    lines = pl.DataFrame(rows, ["No", "Sku", "Qty", "Total"], orient="row")
    assert read(lines, Plan.from_options(**KEYS)).plan.shown()["value"] == "Total"


def test_a_total_is_no_value_where_the_first_orders_have_one_line_each():
    lines = SHOP.unique("No", maintain_order=True).select("No", "Sku", Qty="n", Price="each", Subtotal="sum")
    assert read(lines, Plan.from_options(**KEYS)).plan.shown()["value"] == "Qty * Price"


def test_each_guess_can_be_turned_off_or_overruled(caplog):
    caplog.set_level(logging.INFO)
    columns = {"Customer": "who", "Date": "day", "Store": "where", "Total": "all", "Kind": "kind"}
    assert guessed(columns, within="Kind", time="none")["within"] == ["Kind"]
    assert "customers from Customer, within Kind, values from Total:" in caplog.text
    lines = SHOP.select("No", "Sku", **columns)
    off = read(lines, Plan.from_options(**KEYS, customer="none", time=False, within=["none"], value=False))
    assert off.transactions.columns.columns == ["id"]
    assert Plan.from_json(off.plan.to_json()) == off.plan
    forgetful = read(lines, Plan.from_options(**KEYS)).plan.without("customer", "time", "value")
    assert read(lines, forgetful).transactions.columns.columns == ["id", "within"]


def test_an_id_for_everybody_else_is_no_customer():
    lines = SHOP.select("No", "Sku", CustomerNo=pl.when(pl.col("No") % 2 == 0).then("who").otherwise(0))
    assert read(lines, Plan.from_options(**KEYS)).transactions["customer"].null_count() == 40
    assert read(lines, Plan.from_options(**KEYS, customer="CustomerNo")).transactions["customer"].null_count() == 0


HEADER = "No,Sku,Date,CustomerID,Store,Total\n"
FIRST = "1,a,2026-01-20,7,A,1.5\n1,b,2026-01-20,7,A,2.5\n2,a,2026-01-21,8,A,1.5\n2,c,2026-01-21,8,A,3\n"


@pytest.mark.parametrize(
    "later",
    [
        "No,Sku\n3,a\n3,b\n",
        HEADER + "3,a,2026-01-22,7,A,1\n3,b,2026-03-01,8,B,2\n",
        HEADER + "3,a,,,,\n3,b,soon,?,,free\n4,c,2026-01-22,7,A,1e999\n",
        HEADER + '3,a,01/02/2026,7,A,"1,234"\n',
        HEADER + "1,a,2026-02-01,9,B,1\n1,b,2026-02-01,9,B,2\n",
        HEADER + "3,a,2020-01-01,7,A,1\n4,a,2020-01-01,7,A,1\n",
    ],
)
@pytest.mark.parametrize("more", [{}, {"window": 3}, {"repeats": "different"}])
def test_a_guess_never_changes_the_transactions(later, more, tmp_path):
    files = [tmp_path / "first.csv", tmp_path / "later.csv"]
    for file, content in zip(files, (HEADER + FIRST, later), strict=True):
        file.write_text(content)
    held = []
    for off in ({}, dict.fromkeys(("customer", "time", "within", "value"), False)):
        options = KEYS | more | off | {"min_count": 1}
        added = rulebase.mine(files[0], **options)
        assert ("customer" in added._snapshot.history.whole.columns) == (not off)
        added.add(files[1])
        held.append([model.transactions()["id", "items"].rows() for model in (added, rulebase.mine(files, **options))])
    assert held[0] == held[1]


def test_what_one_line_says_holds_for_its_transaction(tmp_path):
    first = read_content(tmp_path, HEADER + FIRST, **KEYS)
    lines = HEADER + "3,a,,,,£1.50\n4,a,,,,n/a\n3,b,2026-01-22,7,B,(2.00)\n"
    later = read_content(tmp_path, lines, first.plan).transactions
    assert later["customer"].to_list() == [first.transactions["customer"][0], None]
    assert (later["time"].dt.day().to_list(), later["within"].to_list()) == ([22, None], ["B", None])
    assert later.line_values()[:2].tolist() == [1.5, -2]


def test_cells_that_a_guess_cannot_read_are_said(tmp_path, caplog):
    plan = read_content(tmp_path, HEADER + FIRST, **KEYS).plan
    later = read_content(tmp_path, HEADER + "3,a,01/02/2026,7,A,free\n4,a,01/02/2026,7,A,2\n", plan).transactions
    assert (later["time"].count(), later.line_values()[1]) == (0, 2)
    assert "may have the day or the month first" in caplog.text
    assert "Took 1 cell of 'Total' for unknown, such as 'free'" in caplog.text


def test_a_named_column_must_be_there_and_hold_numbers(tmp_path):
    with pytest.raises(rulebase.InputError, match="no column 'Card'"):
        read_content(tmp_path, HEADER + FIRST, **KEYS, customer="Card")
    with pytest.raises(rulebase.InputError, match="'free' in column 'Total' is not a number"):
        read_content(tmp_path, HEADER + FIRST + "3,a,,,,free\n", **KEYS, value="Total")
