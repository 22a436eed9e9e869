"""Names and groups come and go with their transactions."""

from collections import Counter
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cli import command, mined, written
from support.routes import always, routed

import rulebase
from rulebase.state.policy import Route

NAMED = {"transaction": "No", "item": "Code", "name": "Name", "group": "Kind", "min_count": 1}
a_line = st.tuples(st.sampled_from("ab"), st.sampled_from(["X", "Y", "Z", None]), st.sampled_from(["p", "q", None]))
some_orders = st.lists(st.lists(a_line, min_size=1, max_size=3), min_size=2, max_size=9)


def frame_of(orders, first=0):
    lines = [
        (at, code, name and f"{code} {name}", kind)
        for at, order in enumerate(orders, first)
        for code, name, kind in order
    ]
    return pl.DataFrame(lines, {"No": int, "Code": str, "Name": str, "Kind": str}, orient="row")


def naive_items(orders):
    def commonest(code, at):
        votes = Counter(text for order in orders for text in {line[at] for line in order if line[0] == code} if text)
        return min(votes, key=lambda text: (-votes[text], text), default=None)

    codes = sorted({line[0] for order in orders for line in order})
    return [(f"{code} {commonest(code, 1)}" if commonest(code, 1) else code, commonest(code, 2)) for code in codes]


def items_of(model):
    return [(row["item"], row.get("group")) for row in model.items().iter_rows(named=True)]


@settings(max_examples=25)
@given(some_orders, st.sampled_from(Route), st.booleans())
def test_only_the_transactions_in_a_model_vote(tmp_path_factory, orders, route, on_disk):
    folder = tmp_path_factory.mktemp("votes")
    model = rulebase.mine(frame_of(orders[:-1]), window=4, rows_in=folder / "rows" if on_disk else None, **NAMED)
    model.save(folder / "model.rb")
    model = routed(rulebase.load(folder / "model.rb"), always(route))
    assert items_of(model) == naive_items(orders[:-1][-4:])
    model.add(frame_of(orders[-1:], len(orders) - 1))
    model.remove([len(orders) - 2])
    kept = [*orders[-4:-2], orders[-1]]
    assert items_of(model) == naive_items(kept)
    merged = rulebase.merge(model, rulebase.mine(frame_of(orders), **NAMED), window="none")
    assert items_of(merged) == naive_items(orders)
    for _ in range(4):
        model.add([["a"]])
    assert items_of(model) == [("a", None)]


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("how", ["by id", "by file", "by expiring"])
def test_nothing_of_a_transaction_remains(tmp_path, on_disk, how):
    def day(number, *lines):
        return written(
            tmp_path / f"{number}.csv",
            "\n".join(["No,Code,Name,Kind,Day", *(f"{each},{date(2026, 1, number)}" for each in lines)]),
        )

    (home := tmp_path / "home").mkdir()
    secret = day(1, "secret-id,01,Gift for secret,secret kind", "secret-id,secret-code,secret name,tea")
    columns = ["--transaction", "No", "--item", "Code", "--name", "Name", "--group", "Kind", "--time", "Day"]
    path = mined(
        home, secret, day(2, "2,01,Tea,tea"), *columns, "--window", "2d", *["--rows-in", home / "rows"] * on_disk
    )

    def stored():
        parts = [pl.read_parquet(each) for each in home.glob("rows/*.parquet")]
        files = [each.read_bytes() for each in home.rglob("*") if each.is_file()]
        return repr([(part.schema, part.rows()) for part in parts]).encode() + b"".join(files)

    assert b"Gift for secret" in stored()
    update = {
        "by id": ("remove", "secret-id"),
        "by file": ("remove", secret),
        "by expiring": ("add", day(3, "3,01,Tea,tea")),
    }
    command(update[how][0], path, update[how][1])
    if on_disk:
        command("prune", path)
    assert b"secret" not in stored()
    assert items_of(rulebase.load(path)) == [("Tea", "tea")]


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_model_loads_whatever_the_order_in_which_its_names_came(tmp_path, on_disk):
    days = [[("b", "X", "p")]], [[("a", "Y", "q"), ("b", "X", "p")]]
    first = rulebase.mine(frame_of(days[0]), rows_in=tmp_path / "rows" if on_disk else None, **NAMED)
    merged = rulebase.merge(first, rulebase.mine(frame_of(days[1], 1), **NAMED))
    first.add(frame_of(days[1], 1))
    for model in (first, merged):
        model.save(tmp_path / "model.rb")
        assert items_of(rulebase.load(tmp_path / "model.rb")) == naive_items(days[0] + days[1])
