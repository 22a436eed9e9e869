"""Files of products, and leaving out the transactions that hold an item."""

import polars as pl
import pytest
from support.cli import command, refusal
from support.routes import always, routed

import rulebase
from rulebase.state.policy import Route

PRODUCTS = pl.DataFrame(
    {
        "Aisle": ["drink", "drink", "food", "drink", None],
        "Sku": [1, 2, 3, 4, 5],
        "Kind": ["tea", "tea", "jam", "tea", "bag"],
        "Size": ["50 g", "1 kg", None, "50 g", None],
    }
)
LINES = pl.DataFrame({"Order": [1, 1, 2, 2, 3], "Sku": [1, 3, 2, 3, 9]})
KEYS = {"transaction": "Order", "item": "Sku", "min_count": 1}


def named(model):
    return {str(code): (item, group) for code, item, group in model.items()["code", "item", "group"].rows()}


@pytest.mark.parametrize("file", ["products.csv", "products.parquet"])
def test_names_and_groups_are_picked_from_a_wide_file(file, tmp_path):
    (PRODUCTS.write_csv if file.endswith("csv") else PRODUCTS.write_parquet)(path := tmp_path / file)
    LINES.write_csv(data := tmp_path / "lines.csv")
    options = "--transaction", "Order", "--item", "Sku", "--min-count", 1
    command(
        "mine", data, *options, "--name", f"{path}:kind,size", "--group", f"{path}:Aisle", "--save", tmp_path / "m.rb"
    )
    assert "The columns are: Aisle, Sku, Kind, Size." in refusal("mine", data, *options, "--name", path)
    assert "no column 'Title'" in refusal("mine", data, *options, "--name", f"{path}:Title")
    path.unlink()
    model = rulebase.load(tmp_path / "m.rb")
    assert named(model) == {
        "1": ("tea 50 g", "drink"),
        "2": ("tea 1 kg", "drink"),
        "3": ("jam", "food"),
        "9": ("9", None),
    }
    model.add(pl.DataFrame({"Order": [4, 4], "Sku": ["4", "5"]}))
    assert [named(model)[code][0] for code in "145"] == ["tea 50 g (1)", "tea 50 g (4)", "bag"]


def test_the_codes_of_a_wide_file_are_found_where_the_item_column_is_guessed(tmp_path):
    PRODUCTS.write_csv(path := tmp_path / "products.csv")
    lines = LINES.with_columns(Text=pl.col("Sku").replace_strict({1: "a b", 2: "c d", 3: "e f", 9: "g h"}))
    assert rulebase.mine(lines, name=f"{path}:Kind", min_count=1).count(["jam"]) == 2


def test_names_hold_through_one_add_a_merge_and_a_new_catalogue():
    groups = {"tea": "drink", "jam": "food"}
    one, other = rulebase.mine([[1]], name={1: "tea"}, group=groups), rulebase.mine([[2]], name={2: "jam"})
    one.add([[3]], name={3: "ham"})
    union = rulebase.merge(one, other)
    assert named(union) == {"1": ("tea", "drink"), "2": ("jam", "food"), "3": ("ham", None)}
    union.set_reading(name={2: "tea"})
    assert named(union) == {"1": ("1", None), "2": ("tea", "drink"), "3": ("3", None)}


def test_an_item_has_one_name(tmp_path):
    (tmp_path / "names.csv").write_text("1,tea\n1,tea\n2,jam\n2,ham\n")
    with pytest.raises(rulebase.InputError, match="has two names, 'jam' and 'ham'"):
        rulebase.mine(LINES, name=tmp_path / "names.csv", **KEYS)


@pytest.mark.parametrize("unwanted", [3, "jam"])
def test_transactions_that_hold_an_item_are_left_out(unwanted, caplog):
    lines = LINES.with_columns(Title=pl.col("Sku").replace_strict({3: "jam"}, default=None))
    options = KEYS | {"name": "Title", "drop_if_has": unwanted}
    for data in (lines, lines.iter_slices(1)):
        model = rulebase.mine(data, **options)
        assert model.transactions()["id"].to_list() == [3]
        assert f"Left out 2 of 3 transactions for having '{unwanted}'" in caplog.text
        caplog.clear()
    model.add(pl.DataFrame({"Order": [4, 5, 5], "Sku": [1, 1, 3], "Title": [None, None, "jam"]}))
    assert model.transactions()["id"].to_list() == [3, 4]


def test_a_stream_leaves_them_out_too(caplog):
    model = routed(rulebase.mine([["tea"]], min_count=1, drop_if_has="postage"), always(Route.LIVE))
    assert "no transaction has 'postage'" in caplog.text
    for row in (["jam"], ["tea", "postage"], ["tea", "jam"]):
        model.add([row])
    assert model.transactions()["items"].to_list() == [["tea"], ["jam"], ["jam", "tea"]]
