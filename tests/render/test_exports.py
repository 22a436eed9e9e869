import csv
import json
import math
import os

import openpyxl
import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from support.cli import BASKETS, EXAMPLES

import rulebase
from rulebase import export, export_context, to_mlxtend
from rulebase.render import exports

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "{=A1}", "<r>a&b</r>", "mailto:a", "007"]
AWKWARD = pl.DataFrame(
    {
        "items": [["a, b"], ["a", "b"], [], ['5" nail', "{}"]],
        "generators": pl.Series([[[]], [["a"], ["b; c"]], None, []], dtype=pl.List(pl.List(pl.String))),
        "count": [1, 2, 3, 4],
        "measure": [math.inf, -math.inf, None, -0.5],
    }
)
AWKWARD_ITEMS = ['{"a, b"}', "{a, b}", "{}", '{"5"" nail", "{}"}']


def read_rows(path):
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path).active.values]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def exported(frame, path):
    export(frame, path)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_lists_become_unambiguous_text(tmp_path, name):
    header, *rows = read_rows(exported(AWKWARD, tmp_path / name))
    items, generators, counts, measures = map(list, zip(*rows, strict=True))
    assert header == AWKWARD.columns
    assert items == AWKWARD_ITEMS
    assert generators[:2] == ["{}", '{a}; {"b; c"}']
    assert [float(each) if each else None for each in measures] == AWKWARD["measure"].to_list()
    assert counts == ([1, 2, 3, 4] if name == "a.xlsx" else ["1", "2", "3", "4"])


def test_lists_and_infinity_survive_in_parquet_and_json(tmp_path):
    assert pl.read_parquet(exported(AWKWARD, tmp_path / "a.parquet")).equals(AWKWARD)
    lines = exported(AWKWARD, tmp_path / "a.jsonl").read_text().splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    assert [row | {"measure": row["measure"] and float(row["measure"])} for row in rows] == AWKWARD.to_dicts()


def test_text_is_never_a_formula(tmp_path):
    frame = pl.DataFrame({"item": FORMULAS, "items": [[each] for each in FORMULAS], "lift": -1.5, "id": 2**60 + 1})
    for item, items, lift, _ in read_rows(exported(frame, tmp_path / "a.csv"))[1:]:
        assert item.removeprefix("'") in FORMULAS
        assert not any(cell.startswith(tuple("=+-@")) for cell in (item, items))
        assert lift == "-1.5"
    sheet = openpyxl.load_workbook(exported(frame, tmp_path / "a.xlsx")).active
    assert [cell.value for cell in sheet["A"][1:]] == FORMULAS
    assert {tuple(cell.data_type for cell in row) for row in sheet.iter_rows(min_row=2)} == {("s", "s", "n", "s")}
    assert sheet["D2"].value == str(2**60 + 1)


@pytest.mark.parametrize("suffix", exports.WRITERS)
@pytest.mark.parametrize("data", [[[1, 2], [1, 2, 3], [3]], [["a", "b"], ["a"]], []])
def test_every_frame_goes_into_every_format(tmp_path, suffix, data):
    model = rulebase.mine(data, min_count=1)
    frames = [model.rules(), model.concepts(), model.covers(), model.recommend([row[:1] for row in data])]
    change = model.add([row[1:] for row in data])
    for frame in [*frames, change.rules(), change.concepts()]:
        path = exported(frame, tmp_path / f"a{suffix}")
        if suffix == ".parquet":
            assert pl.read_parquet(path).equals(frame)
        elif "json" in suffix:
            assert [json.loads(line) for line in path.read_text().splitlines()] == frame.to_dicts()
        else:
            assert len(read_rows(path)) == 1 + frame.height


def test_pieces_join_without_a_seam(tmp_path):
    frame = pl.select(n=pl.int_range(300_000)).with_columns(items=pl.concat_list("n"))
    read = pl.read_csv(exported(frame, tmp_path / "a.csv"))
    assert read.equals(frame.with_columns(items="{" + pl.col("n").cast(pl.String) + "}"))
    assert pl.read_ndjson(exported(frame, tmp_path / "a.jsonl")).equals(frame)


def test_a_refusal_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_text("old")
    with pytest.raises(rulebase.TooLargeError, match="1,048,575 rows"):
        export(pl.select(n=pl.int_range(exports.MAX_ROWS + 1)), path)
    with pytest.raises(rulebase.TooLargeError, match="32,767 characters"):
        export(pl.DataFrame({"items": [["item"] * 9000]}), path)
    with pytest.raises(rulebase.TooLargeError, match="needs 40,000"):
        export(pl.DataFrame({"item": ["🍵" * 20_000]}), path)
    with pytest.raises(rulebase.InputError, match="parquet"):
        export(AWKWARD, tmp_path / "a.pdf")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("suffix", exports.WRITERS)
def test_a_full_disk_is_an_os_error(suffix):
    frame = pl.select(n=pl.int_range(20_000))
    with open("/dev/full", "wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        exports.WRITERS[suffix](frame, file)


@pytest.mark.parametrize("data", [EXAMPLES / "animals.cxt", [["b", "12"], [], ["X.", "é, ü"], ["b", "12"]], [[], []]])
def test_a_context_reads_back_to_the_same_model(tmp_path, data):
    model = rulebase.mine(data, min_count=0)
    export_context(model, tmp_path / "a.cxt")
    again = rulebase.mine(tmp_path / "a.cxt")
    assert again.concepts().equals(model.concepts())
    assert again.transactions().equals(model.transactions().cast({"id": pl.String}))


def test_a_context_refuses_a_name_that_it_cannot_hold(tmp_path):
    with pytest.raises(rulebase.InputError, match="two"):
        export_context(rulebase.mine([["two\nlines"]]), tmp_path / "a.cxt")


def test_a_context_of_too_many_cells_is_refused(tmp_path):
    model = rulebase.mine([[n % 25_000] for n in range(40_001)], min_count=9)
    with pytest.raises(rulebase.TooLargeError, match=r"40,001 transactions and 25,000 items.*the limit is 1 GB"):
        export_context(model, tmp_path / "a.cxt")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("in_every_row", [[], ["bag"]])
def test_the_frame_is_mlxtends(in_every_row):
    def in_order(frame):
        keys = [(sorted(left), sorted(right)) for left, right in zip(frame.antecedents, frame.consequents, strict=True)]
        return frame.iloc[sorted(range(len(keys)), key=keys.__getitem__)].reset_index(drop=True)

    baskets = [line.split(",") + in_every_row for line in BASKETS.read_text().splitlines()]
    table = pd.DataFrame([dict.fromkeys(basket, True) for basket in baskets]).notna()
    theirs = association_rules(apriori(table, 0.0299, use_colnames=True), min_threshold=0.3001)
    ours = to_mlxtend(rulebase.mine(baskets, min_count=12), min_confidence=0.3001)
    assert len(ours) > 100
    pd.testing.assert_frame_equal(in_order(ours), in_order(theirs), atol=1e-9)


def test_weights_are_not_dropped_from_a_context(tmp_path):
    def weighted(weights):
        lines = pl.DataFrame({"id": [1, 2], "item": ["tea", "jam"], "n": weights})
        return rulebase.mine(lines, transaction="id", item="item", weight="n", min_count=1)

    with pytest.raises(rulebase.InputError, match="no weights, so these 4 transactions would become 2"):
        rulebase.export_context(weighted([3, 1]), tmp_path / "shop.cxt")
    assert not list(tmp_path.iterdir())
    rulebase.export_context(weighted([1, 1]), tmp_path / "shop.cxt")
    assert rulebase.mine(tmp_path / "shop.cxt").n_transactions == 2
