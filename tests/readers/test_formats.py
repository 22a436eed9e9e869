"""Formats other than delimited text, tables in memory, damaged files and the public files."""

import contextlib
import io
import os
import random
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xlsxwriter
from support.reading import baskets, sets

from rulebase._core.messages import InputError
from rulebase.readers import Plan, read, read_table

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 200))
LINES = {"transaction": "order", "item": "code"}
ARFF = """% a comment
@RELATION r
@attribute 'the sky' {sun, 'it\\'s, wet'} % another
@attribute n NUMERIC
@data
sun, 1
'it\\'s, wet',? % and one here

{1 2}
{}
"""
SPARSE_ARFF = "@relation r\n@attribute a {0,1}\n@attribute b numeric\n@data\n{0 1, 1 1}\n{}\n{1 1}, {3}\n"
CXT = "B\n\n2\n3\n\nduck\ndog\nflies\nbarks\nsings\nX..\n.x.\n"
CONEXP = """<?xml version="1.0"?><ConceptualSystem><Contexts><Context><Attributes>
<Attribute Identifier="4"><Name>a</Name></Attribute><Attribute Identifier="0"><Name>b</Name></Attribute>
</Attributes><Objects><Object><Name>o</Name><Intent><HasAttribute AttributeIdentifier="0"/></Intent></Object>
</Objects></Context></Contexts></ConceptualSystem>"""
SPMF = "@CONVERTED_FROM_TEXT\n@ITEM=1=red apple\n@ITEM=2=fig\n1 2\n2 3\n"
JSONL = '{"order": 1, "code": "a"}\n\n{"code": "b", "order": 1}\n{"order": 2, "code": "a"}\n'


def parquet(columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    ("file", "content", "options", "expected"),
    [
        ("a.arff", SPARSE_ARFF, {}, "a,b//b"),
        ("a.arff", SPARSE_ARFF, {"columns": "a"}, "a//"),
        ("a.cxt", CXT, {}, "flies/barks"),
        ("a.txt", CXT.replace("B\n\n", "B\n7\n"), {}, "flies/barks"),
        ("a.cxt", CONEXP, {}, "b"),
        ("a.txt", SPMF, {}, "red apple,fig/fig,3"),
        ("a.txt", "1 2:9:4 5\n3:1:1\n", {}, "1,2/3"),
        ("a.txt", "% note\n1 -1 2 3 -1 -2\n", {}, "1,2,3"),
        ("a.jsonl", JSONL, LINES, "a,b/a"),
        ("a.jsonl", '["a", "b"]\n[]\n["c", null]\n', {}, "a,b//c"),
        ("a.jsonl", '{"id": 1, "items": ["a", "b"]}\n{"id": 2, "items": null}\n', {}, "a,b/"),
        ("a.parquet", parquet({"a": [True, None], "b": [1, 1]}), {}, "a,b/b"),
        ("a.xlsx", workbook(empty=[], data=[["a", 7], [], ["a"]]), {}, "a,7/a"),
        ("a.xlsx", workbook(data=[["a", "b"], [True, False], [1, 1]]), {}, "a/a,b"),
        ("a.xlsx", workbook(notes=[["hi"]], data=[["order", "code"], [1, "a"]]), LINES, "a"),
        ("a.xlsx", workbook(one=[["a"]], two=[["b"]]), {"sheet": "TWO"}, "b"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_formats(load, file, content, options, expected):
    transactions, plan, *_ = load(content, file=file, **options)
    assert baskets(transactions) == sets(expected)
    assert baskets(load(content, plan, file=file)[0]) == sets(expected)


def test_arff_quotes_comments_and_omitted_values(load):
    assert baskets(load(ARFF, file="a.arff")[0]) == [
        {"the sky=sun", "n=1"},
        {"the sky=it's, wet"},
        {"the sky=sun", "n=2"},
        {"the sky=sun", "n=0"},
    ]


WEIGHTED_ARFF = """@relation r
@attribute sky {sun,fog}
@attribute n numeric
@data
sun,1,{3}
fog,5,{0}
fog,2
{1 4},{2.0}
"""


@pytest.mark.parametrize(
    ("content", "options", "expected", "weights"),
    [
        (SPARSE_ARFF, {}, "a,b//b", [1, 1, 3]),
        (SPARSE_ARFF, {"columns": "a"}, "a//", [1, 1, 3]),
        (WEIGHTED_ARFF, {}, "sky=sun,n=1/sky=fog,n=2/sky=sun,n=4", [3, 1, 2]),
        (WEIGHTED_ARFF, {"where": "n > 1", "columns": "sky", "missing": "2"}, "sky=sun", [2]),
        (WEIGHTED_ARFF, {"weight": "n", "layout": "categorical"}, "sky=sun/sky=fog/sky=sun", [3, 2, 8]),
    ],
)
def test_arff_rows_have_their_weights(load, content, options, expected, weights):
    transactions = load(content, file="a.arff", **options).transactions
    assert (baskets(transactions), transactions.weights.tolist()) == (sets(expected), weights)


def test_a_typed_table_has_each_arff_row_as_often_as_it_occurred(tmp_path):
    (tmp_path / "a.arff").write_text(WEIGHTED_ARFF)
    assert read_table(tmp_path / "a.arff", Plan()).rows() == [("sun", 1)] * 3 + [("fog", 2)] + [("sun", 4)] * 2


@pytest.mark.parametrize("weight", ["0.5", "-1", "x", "NaN", "1e30"])
def test_an_arff_weight_that_is_no_count_is_refused(load, weight):
    with pytest.raises(InputError, match=r"Line 9 has a weight that is no whole number.*Multiply"):
        load(f"{WEIGHTED_ARFF}sun,1,{{{weight}}}\n", file="a.arff")


def test_a_context_declares_its_attributes(load):
    transactions, plan, *_ = reading = load(CXT, file="a.cxt")
    assert plan.is_context
    assert reading.declared == set(transactions.labels) == {"flies", "barks", "sings"}
    assert transactions.ids.to_list() == ["duck", "dog"]
    later, same, *_ = load("flies,swims\n", plan)
    assert (baskets(later), same) == (sets("flies,swims"), plan)
    assert load(CXT.replace("dog", "duck"), file="a.cxt")[0].ids is None


def test_a_sheet_with_a_title_numbers_and_dates(load):
    day = datetime(2024, 2, 1, 8, 30)
    content = workbook(data=[["Sales"], [], ["Order", "Code", "Day"], [1, "007", day], [1, 71053, day]])
    transactions, *_ = load(content, file="a.xlsx", **LINES, time="day")
    assert baskets(transactions) == sets("007,71053")
    assert (transactions.ids.to_list(), transactions["time"].to_list()) == (["1"], [day])


def test_items_keep_their_kind_from_file_to_file(load):
    text, typed = "order,code\n1,7\n", parquet({"CODE": [7], "order": [2]})
    assert baskets(load(typed, load(text, **LINES)[1], file="a.parquet")[0]) == [{"7"}]
    assert baskets(load(text, load(typed, file="a.parquet", **LINES)[1])[0]) == [{7}]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.parquet", "a,b\n", "name says .parquet"),
        ("a.xlsx", b"\xff\xfe\x00", "name says .xlsx"),
        ("a.csv.gz", "a,b\n", "not compressed"),
        ("a.csv", parquet({"a": [1]}), "--format parquet"),
        ("a.parquet", parquet({"a": [1]})[:-9], "damaged"),
        ("a.xlsx", workbook(a=[["a"]])[:-99], "no readable workbook"),
        ("a.xlsx", workbook(one=[["a"]], two=[["b"], ["c"]]), "\n  --sheet two for 2 rows.*\n  --sheet one for 1 row"),
        ("a.jsonl", JSONL + '{"order": 3', "Line 5"),
        ("a.cxt", CXT[:-4], "need 7 lines"),
        ("a.cxt", CXT.replace("X..", "X?."), "row of 'duck'"),
        ("a.cxt", CONEXP[:-9], "XML is damaged"),
        ("a.arff", ARFF + "sun\n", "Line 11 does not have 2 values"),
        ("a.arff", ARFF + "{2 1}\n", "Line 11 is not like"),
        ("a.arff", ARFF + "fog,1\n", "does not declare the value 'fog'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_bad_files(load, file, content, message):
    with pytest.raises(InputError, match=f"{file}: .*{message}"):
        load(content, file=file)


FLAGS = np.array([[1, 0, 1], [0, 0, 0], [0, 0, 1]])
PAIRS = {"order": [5, 6, 5], "code": [10, 10, 20]}


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (FLAGS, {}, [{0, 2}, set(), {2}]),
        (FLAGS.astype(bool), {"columns": ["a", "b", "c"]}, sets("a,c//c")),
        (scipy.sparse.coo_array(FLAGS), {}, [{0, 2}, set(), {2}]),
        (scipy.sparse.csr_matrix(FLAGS), {"columns": ["a", "b", "c"]}, sets("a,c//c")),
        (pd.DataFrame(FLAGS), {}, [{0, 2}, set(), {2}]),
        (pd.DataFrame(FLAGS > 0, columns=list("abc")).astype(pd.SparseDtype(bool, False)), {}, sets("a,c//c")),
        (np.array([["a", "b"], ["b", ""]]), {}, sets("a,b/b")),
        (np.array([[1, 2], [2, 3]]), {}, [{1, 2}, {2, 3}]),
        (pd.DataFrame([["a", "b"], ["c", None], [None, None]]), {}, sets("a,b/c/")),
        (pd.DataFrame([[1, 2], [3, None]]), {}, [{1, 2}, {3}]),
        (pd.Series([["a"], {"b", "c"}]), {}, sets("a/b,c")),
        (pd.DataFrame({"id": [1, 2], "basket": [{"a"}, ["b", "c"]]}), {}, sets("a/b,c")),
        (pd.DataFrame(PAIRS).set_index("order"), LINES, [{10, 20}, {10}]),
        (pd.DataFrame({"order": [1, 1], "code": [7, "7A"]}), LINES, sets("7,7A")),
        (pd.DataFrame({"sky": pd.Categorical(["sun", None])}), {}, sets("sky=sun/")),
        (pl.Series([[1, 2], None, []]), {}, [{1, 2}, set(), set()]),
        (pl.DataFrame({"basket": [[1, 2], [3]], "shop": ["N", "S"]}), {"where": "shop = S"}, [{3}]),
        (pl.DataFrame({"sky": ["sun", "fog"], "n": [1.0, 2.5]}), {}, sets("sky=sun,n=1/sky=fog,n=2.5")),
        (pl.DataFrame({"a": [1], "*": [1]}), {}, sets("a,*")),
        (pl.LazyFrame(PAIRS), LINES, [{10, 20}, {10}]),
        (pa.table(PAIRS), {**LINES, "max_items": 1}, [{10}]),
        (pa.array([["a"], ["b"]]), {}, sets("a/b")),
        (iter([["a", "?"], ["a", "b", "c"]]), {"missing": "?", "max_items": 2}, sets("a")),
    ],
)
def test_python_data(data, options, expected):
    assert baskets(read(data, Plan.from_options(**options))[0]) == expected


def test_times_in_a_zone_of_half_hours(tmp_path):
    times = pd.to_datetime(["2026-01-01 03:00+05:30"])
    frame = pd.DataFrame({"order": 1, "code": "a", "at": times})
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, pa.table(frame), tmp_path / "a.parquet"):
        transactions = read(data, Plan.from_options(**LINES, time="at", where="at = 2026-01-01")).transactions
        assert transactions["time"].to_list() == [datetime(2025, 12, 31, 21, 30)]


def test_a_list_is_accepted_whatever_the_plan():
    transactions, plan, *_ = read(pl.DataFrame(PAIRS), Plan.from_options(**LINES))
    assert transactions.ids.to_list() == [5, 6]
    assert read([[10]], plan, known=pl.Series([7])).plan == plan


def test_an_id_with_two_baskets_is_refused():
    frame = pl.DataFrame({"id": [1, 1], "basket": [["a"], ["b"]]})
    with pytest.raises(InputError, match="The id 1"):
        read(frame, Plan.from_options(transaction="id"))


SEEDS = [
    (ARFF, {}),
    (SPARSE_ARFF, {}),
    (CXT, {}),
    (CONEXP, {}),
    (SPMF, {}),
    (JSONL, LINES),
    ('["a", "b"]\n[]\n["c"]\n', {}),
    ('0,a,"b c"\n1,a,\n2,d,e\n', {}),
    ("1 2 3\n2 3\n4\n", {}),
    ("id,a,b\n1,1,0\n2,0,1\n3,1,1\n", {}),
    ("Item1,Item2\na,b\nc,\n", {}),
    ("age;sex\n1,5;f\n2;m\n3;f\n", {"bins": 2}),
    ("order,code,n,day\n1,a,2,13/02/2024\n1,b,0.5,2024-02-13\n", {**LINES, "where": "n>0", "time": "day", "name": "n"}),
]


def mutated(text, rng):
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        inserted = rng.choice([*"\n\n,,;\t \"'{}[]%@:?-01x*^$²é\r\0", "", "", text[other : other + 12]])
        text = text[:at] + inserted + text[at + rng.choice([0, 0, 1, 3, 12, 999]) :]
    return text


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_damaged_text_gives_a_result_or_a_message(load, seed):
    (text, options), rng = SEEDS[seed], random.Random(seed)
    settled = load(text, file="a.txt", **options)[1]
    for _ in range(FUZZ_ROUNDS // 10):
        with contextlib.suppress(InputError):
            load(mutated(text, rng), rng.choice([settled, Plan.from_options(**options)]), file="a.txt")


@pytest.mark.parametrize("file", ["a.parquet", "a.xlsx"])
def test_damaged_bytes_give_a_result_or_a_message(load, file):
    content = parquet(PAIRS) if file == "a.parquet" else workbook(data=[list(PAIRS), [5, 10]])
    rng = random.Random(0)
    for _ in range(FUZZ_ROUNDS // 6):
        damaged = bytearray(content)
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        with contextlib.suppress(InputError):
            load(bytes(damaged), file=file, **LINES)


@pytest.mark.parametrize(
    ("name", "options", "n", "n_items"),
    [
        ("files/groceries.csv", {}, 9835, 169),
        ("files/Market_Basket_Optimisation_padded.csv", {}, 7501, 119),
        ("files/BreadBasket_DMS.csv", {}, 9531, 95),
        ("files/online_retail_by_day", {"transaction": "InvoiceNo", "item": "StockCode"}, 2025, 2822),
        (
            "files/online_retail_by_day",
            {"transaction": "InvoiceNo", "item": "StockCode", "where": "Quantity > 0"},
            1629,
            2805,
        ),
        ("files/basket_analysis.csv", {}, 999, 16),
        ("files/Coursetopics.csv.gz", {}, 365, 8),
        ("files/mushrooms.csv", {}, 8124, 119),
        ("files/supermarket.arff", {}, 4627, 124),
        ("files/foodmart_utility.txt", {}, 4141, 1559),
        ("files/spmf_contextPasquierWithNames.txt", {}, 5, 5),
        ("fimi/chess.dat", {}, 3196, 75),
        ("fimi/retail.dat", {}, 88162, 16470),
        ("contexts/Diagnosis.ctx", {}, 120, 17),
        ("contexts/my.cxt", {}, 18, 18),
    ],
)
def test_public_files(public_data, name, options, n, n_items):
    transactions, *_ = read(public_data / name, Plan.from_options(**options))
    assert (transactions.n, len(transactions.labels)) == (n, n_items)


def test_json_lines_may_hold_the_nan_that_python_writes(load):
    text = '{"items": ["a", "b"], "tip": NaN}\n\n{"items": ["b"], "tip": 1.5}\n'
    assert baskets(load(text, file="a.jsonl").transactions) == sets("a,b/b")
