"""Files in the shapes that people really use: each is read right, or refused with advice that reads it right."""

import csv
import io
import json
import logging
import random
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from support.reading import baskets, read_as_advised, sets

from rulebase._core.messages import InputError
from rulebase.readers import Plan, read
from rulebase.readers.formats.delimited import _is_regular

AWKWARD = Path(__file__).with_name("awkward")
EXPECTED = json.loads((AWKWARD / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_awkward_files(name):
    (transactions, plan, *_), advice = read_as_advised(AWKWARD / name)
    assert baskets(transactions) == list(map(set, EXPECTED[name]))
    assert bool(advice) == name.startswith(("lines_no_header", "date_id_item", "quest"))
    stored = Plan.from_json(json.loads(json.dumps(plan.to_json())))
    assert stored == plan
    assert baskets(read(AWKWARD / name, stored).transactions) == baskets(transactions)


def day(at):
    return f"2026-03-{at // 20 + 1:02}"


def padded(rows, filler):
    return [row + [filler] * (max(map(len, rows)) - len(row)) for row in rows]


def flags(rows, yes, no):
    items = sorted({item for row in rows for item in row})
    return [items, *([(yes or item) if item in row else no for item in items] for row in rows)]


def places(rows, stem):
    return [f"{stem}{at + 1}" for at in range(max(map(len, rows)))]


SHAPES = {
    "baskets": lambda rows: rows,
    "padded": lambda rows: padded(rows, ""),
    "places": lambda rows: [places(rows, "Item "), *padded(rows, "")],
    "r": lambda rows: [places(rows, "V"), *padded(rows, "NA")],
    "dated": lambda rows: [[day(at), *row] for at, row in enumerate(rows)],
    "numbered": lambda rows: [[at, *row] for at, row in enumerate(rows)],
    "counted": lambda rows: [[len(row), *row] for row in rows],
    "titled": lambda rows: [["Sales: March 2026"], [], *rows],
    "one-hot": lambda rows: flags(rows, "1", "0"),
    "crosses": lambda rows: flags(rows, "x", ""),
    "echoes": lambda rows: flags(rows, None, ""),
    "literal": lambda rows: [["who", "bought"], *([f"N{at % 7}", row] for at, row in enumerate(rows))],
    "numpy": lambda rows: [["id", "bought"], *([at, np.array(row)] for at, row in enumerate(rows))],
    "piped": lambda rows: [
        ["no", "town", "kinds"],
        *([at, "AB"[at % 2], "|".join(row)] for at, row in enumerate(rows)),
    ],
    "joined": lambda rows: [[f"T{at}", ", ".join(row)] for at, row in enumerate(rows)],
    "lines": lambda rows: [["Beleg", "Ware"], *([at, item] for at, row in enumerate(rows) for item in row)],
    "bare lines": lambda rows: [[day(at), 1000 + at, item] for at, row in enumerate(rows) for item in row],
}
CATALOGUES = {
    "words": ["tea", "jam", "bun", "egg", "whole milk", "rye bread", "fig", "ham", "oat", "red wine"],
    "codes": [f"P{number}" for number in range(100, 160)],
}


@pytest.mark.parametrize("catalogue", CATALOGUES)
@pytest.mark.parametrize("shape", SHAPES)
def test_random_baskets_in_every_shape(tmp_path, shape, catalogue):
    rng = random.Random(shape + catalogue)
    for n, separator in ((25, ","), (60, ";"), (300, "\t")):
        rows = [rng.sample(CATALOGUES[catalogue], rng.choice([1, 2, 2, 3, 5])) for _ in range(n)]
        with open(tmp_path / "data.csv", "w", newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows(SHAPES[shape](rows))
        (transactions, *_), advice = read_as_advised(tmp_path / "data.csv")
        assert baskets(transactions) == list(map(set, rows)), (n, advice)
        assert not advice or "lines" in shape


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nx,x\n,\n,\nx,\n,x\nx,x\n", "a,b///a/b/a,b"),
        ("a,b\nx,x\n\nx,\n,x\n\n", "a,b/a/b"),
        ("a,b,c,note\n1,0,1,\n0,1,1,paid late\n1,1,0,\n", "a,c/b,c/a,b"),
        ('"a","NA",NA\n"b",NA,NA\n"a","b","c"\n', "a,NA/b/a,b,c"),
        ("id,area\n1,NA\n2,EU\n3,NA\n", "area=NA/area=EU/area=NA"),
        ("['a', 'b, c']\n['a']\n[]\n", [{"a", "b, c"}, {"a"}, set()]),
        ('id,items\n1,"[""it\'s"", \'b\']"\n2,set()\n3,"frozenset({\'b\'})"\n', "it's,b//b"),
        ('id,items\n1,"{a,b}"\n2,"{b}"\n', "a,b/b"),
        ('id,items\n1,"21,22,5"\n2,"5"\n', "21,22,5/5"),
        ("T1\t1 2\nT2\t2 3\nT3\t3\n", "1,2/2,3/3"),
        ("x^2,y\n1,0\n1,1\n", "x^2/x^2,y"),
        ("order_id,product\n1,a\n2,b\n", "a/b"),
        ("order_id,product,qty\n,,(pcs)\n1,a,2\n1,b,1\n2,a,1\nTotal,,4\n", "a,b/a"),
        ("a,b\n1,0\n1,1\n0,1\nTotal,2\n", "a/a,b/b"),
        (
            "who,sky\n" + "".join(f"{name},sun\n" for name in map("".join, product("abcdefgh", repeat=2))),
            "/".join(["sky=sun"] * 64),
        ),
        (
            "id,boss,sky\n" + '1,"Lee, A",sun\n2,"Poe, B",fog\n',
            [{"boss=Lee, A", "sky=sun"}, {"boss=Poe, B", "sky=fog"}],
        ),
    ],
)
def test_text_without_options(load, text, expected):
    transactions, plan, *_ = load(text)
    assert baskets(transactions) == (sets(expected) if isinstance(expected, str) else expected)
    assert baskets(load(text, plan).transactions) == baskets(transactions)


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("id,cast,genres\n1,x|y,a|b\n2,y|x,b|a\n", {"item": "cast"}, "x,y/x,y"),
        ("whole milk\nrye bread\neggs\n", {"separator": "comma"}, "whole milk/rye bread/eggs"),
        ("Sales 2024\na,b\nb\nc\n", {"skip_rows": 1}, "a,b/b/c"),
        ("a,b\n2,0\n0,3\n", {"layout": "one-hot"}, "a/b"),
        ("1,0,1\n0,1,1\n0,0,1\n", {"layout": "one-hot", "header": False}, "1,3/2,3/3"),
        ("first,second\n" + "a,b\nb,c\nc,a\n" * 9, {"layout": "baskets"}, "/".join(["a,b/b,c/c,a"] * 9)),
        ("Order,Code,Name\n1,a,Tea\n1,b,Jam\n2,a,Tea\n", {"transaction": "Order", "item": "Code"}, "a,b/a"),
    ],
)
def test_the_first_advice_is_right(tmp_path, text, advice, expected):
    (tmp_path / "a.csv").write_text(text)
    (transactions, *_), given = read_as_advised(tmp_path / "a.csv")
    assert (given, baskets(transactions)) == (advice, sets(expected))


@pytest.mark.parametrize("other", [["x", "y"], ["jam"], ["jam", ""]])
def test_a_first_basket_that_recurs_is_no_header(load, other):
    rng = random.Random(0)
    for n_first in (2, 10, 50):
        rows = [["tea", "milk"], *rng.sample([["tea", "milk"]] * (n_first - 1) + [other] * 50, n_first + 49)]
        text = "\n".join(map(",".join, rows))
        assert load(text, layout="baskets").transactions.n == len(rows)
        if n_first > 2:
            assert load(text).transactions.n == len(rows)


def test_a_table_of_whole_numbers_without_a_header_is_no_file_of_baskets(load):
    text = "".join(f"{30 + n * 7 % 40},{n % 9},{n % 2 + 1}\n" for n in range(90))
    with pytest.raises(InputError, match="--no-header for a categorical table"):
        load(text)


def test_a_literal_is_never_run(load, tmp_path):
    cells = ["['a']"] * 20 + [f"[open('{tmp_path}/ran', 'w')]"]
    with pytest.raises(InputError, match="not a list of items"):
        load("items\n" + "".join(f'"{cell}"\n' for cell in cells))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"count": 2, "orders": [{"line_items": [{"sku": "a", "qty": 1}]}, {"line_items": []}]}, "a/"),
        ({"T1": ["a", "b"], "T2": ["b"]}, "a,b/b"),
        ([{"items": [{"product": {"id": 1, "name": "a"}, "price": 2.5}]}] * 2, None),
    ],
)
def test_json_of_shops(tmp_path, document, expected):
    (tmp_path / "a.json").write_text(json.dumps(document))
    found = baskets(read_as_advised(tmp_path / "a.json")[0].transactions)
    assert found == sets(expected) if expected else found in ([{"a"}] * 2, [{1}] * 2)


def test_one_float_does_not_merge_large_json_ids(load):
    lines = [{"order": 2**60, "code": "a"}, {"order": 2**60 + 1, "code": "b"}, {"order": 1.0, "code": "c"}]
    transactions, *_ = load("\n".join(map(json.dumps, lines)), file="a.jsonl", transaction="order", item="code")
    assert transactions.ids.to_list() == [str(2**60), str(2**60 + 1), "1"]


def test_the_suffix_promises_spmf(load):
    with pytest.raises(InputError, match="Line 2 is not a list of item numbers"):
        load("1 2\nbread milk\n", file="a.spmf")


def test_a_workbook_keeps_the_zeros_that_it_shows(load):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Read me").write(0, 0, "Made by the till")
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, [7, 12], book.add_format({"num_format": "000"}))
        sheet.write_row(2, 1, [8, "a"])
    assert baskets(load(content.getvalue(), file="a.xlsx").transactions) == sets("007,012/8,a")


def test_a_workbook_keeps_the_digits_of_its_numbers(load):
    cells = {
        1e-10: "0.0000000001",
        -2e-10: "-0.0000000002",
        5.0000000001: "5.0000000001",
        1 / 3: "0.333333333333333",
        2.5500000000000007: "2.55",
        2**53: str(2**53),
        98765432.17: "98765432.17",
        -123456789.1: "-123456789.1",
        "123456789012345.678": "123456789012345.678",
        "0.50": "0.50",
        "1e-12": "1e-12",
        True: "true",
    }
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet().write_column(1, 1, ["dose", *cells])
    found = load(content.getvalue(), file="a.xlsx", layout="categorical", header=True).transactions
    assert baskets(found) == [{f"dose={text}"} for text in cells.values()]


def test_faults_beyond_the_first_megabyte(load):
    text = "Order,Code,Name\n" + "".join(f"{n},c,a long name of a product\n" for n in range(40_000))
    lines = {"transaction": "Order", "item": "Code"}
    assert baskets(load(text + '7, "d",x\n', **lines).transactions)[7] == {"c", "d"}
    with pytest.raises(InputError, match="Row 40002 has more"):
        load(text + "7,d,x,,,,surplus\n", **lines)


def test_regular_text_is_what_the_standard_library_reads_alike():
    rng = random.Random(0)
    for _ in range(2000):
        cells = ["", "", "a", "a long cell", '"a,\nb"', '"""a"', ' "a"', '3" nail']
        rows = [rng.choices(cells, [9, 9, 9, 9, 3, 3, 0.3, 0.3], k=rng.choice([1, 3, 3, 3, 3, 5])) for _ in range(4)]
        text = np.frombuffer("\n".join(map(",".join, rows)).encode(), np.uint8)
        is_regular = not any(any(row[3:]) or set(row) & set(cells[-2:]) for row in rows)
        assert _is_regular(text, text[: len(text) & ~7].view("<u8"), ord(","), 3) == is_regular


def test_the_reading_is_shown(load, caplog):
    with caplog.at_level(logging.INFO, "rulebase"):
        load("tea,jam\nbun\n")
    assert caplog.messages[0].endswith("one basket a line: 3 items; the first transaction has 'jam', 'tea'.")


def test_the_values_of_a_one_hot_frame():
    for rows in ([[1, 0, 1], [0, 0, 1]], [[True, False, True], [False, False, True]]):
        assert baskets(read(rows, Plan()).transactions) == [{0, 2}, {2}]
    assert baskets(read([[0, 1], [1, 0]], Plan()).transactions) == [{0, 1}] * 2
    assert baskets(read([[1, 1], [0, 0]], Plan.from_options(layout="baskets")).transactions) == [{1}, {0}]
    with pytest.raises(InputError, match="not True"):
        read([[5, True]], Plan())


def test_a_pandas_index_of_names_gives_the_ids():
    frame = pd.DataFrame({"flies": [True, False], "barks": [False, True]}, index=["duck", "dog"])
    for data in (frame, frame.astype(pd.SparseDtype(bool, False)), pd.Series([["a"], ["b"]], frame.index)):
        assert read(data, Plan()).transactions.ids.to_list() == ["duck", "dog"]
    assert read(frame.set_axis([5, 3]), Plan()).transactions.ids is None


def test_lines_with_a_second_item_column():
    lines = pl.DataFrame({"order": [1, 1, 2], "product": [7, 8, 7], "day": ["Mon", "Mon", None]})
    transactions, plan, *_ = read(lines, Plan.from_options(transaction="order", item=["product", "day"]))
    assert baskets(transactions) == sets("7,8,day=Mon/7")
    assert plan.columns_of(transactions.labels) == [None, None, "day"]


@pytest.mark.parametrize("title", ["Groceries\n", "Groceries\n\n"])
@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_a_title_of_one_word(tmp_path, title, catalogue):
    rng = random.Random(0)
    for n in (12, 300):
        rows = [rng.sample(CATALOGUES[catalogue], rng.choice([1, 2, 2, 3, 5])) for _ in range(n)]
        (tmp_path / "a.csv").write_text(title + "\n".join(map(",".join, rows)))
        (transactions, *_), advice = read_as_advised(tmp_path / "a.csv")
        assert baskets(transactions) == list(map(set, rows))
        assert not advice or n == 12


@pytest.mark.parametrize(
    ("cells", "is_item"),
    [
        ([f"2026-0{at % 3 + 1}-01" for at in range(30)], True),
        ([f"2026-01-{at + 1:02}" for at in range(30)], False),
        (list("abcdefghij"), True),
        (list("abcdefghijklmnopqrstuvwxyz"), False),
    ],
)
def test_a_column_is_left_out_only_as_a_label_and_aloud(load, caplog, cells, is_item):
    text = "sky,other\n" + "".join(f"{'sun' if at % 4 else 'fog'},{cell}\n" for at, cell in enumerate(cells))
    with caplog.at_level(logging.INFO, "rulebase"):
        transactions, *_ = load(text, header=True)
    assert (f"other={cells[0]}" in transactions.labels) == is_item
    assert ("without other" in caplog.text) != is_item


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("day,a,b,c\n2026-01-02,1,0,1\n2026-01-01,0,1,1\n2026-01-02,1,1,0\n", "a,c/b,c/a,b"),
        ("day,sky\n2026-01-01,sun\n2026-01-01,sun\n2026-01-02,fog\n", "sky=sun/sky=sun/sky=fog"),
        ("tax,aid\ny,n\nNA,y\nn,n\n", "tax=y,aid=n/tax=NA,aid=y/tax=n,aid=n"),
        ("tax,aid\ny,NA\nn,y\nn,NA\n", "tax=y,aid=NA/tax=n,aid=y/tax=n,aid=NA"),
        ("V1,V2,V3\na,b,c\nd,NA,NA\ne,f,NA\n", "a,b,c/d/e,f"),
        ("no,town,kinds\n0,A,a|b\n1,B,c\n2,A,d|e|f\n", "a,b/c/d,e,f"),
        ("2,a,b\n1,c\n3,a,c,d\n", "a,b/c/a,c,d"),
    ],
)
def test_short_files_whose_items_hardly_recur(load, text, expected):
    assert baskets(load(text).transactions) == sets(expected)


def test_a_header_above_cells_that_all_differ(load):
    text = "Name,RGB\n" + "".join(f'{name},"rgb({at},0,{at})"\n' for at, name in enumerate("abcdefghij"))
    assert load(text).transactions.n == 10


def test_text_among_lists_is_named(load):
    with pytest.raises(InputError, match="'jam' in column 'items' is not a list"):
        load("id,items\n1,\"['a', 'b']\"\n2,jam\n3,['a']\n")


def test_a_row_of_empty_cells_is_skipped_where_na_says_no(load):
    assert baskets(load("a,b,c\n1,NA,NA\nNA,1,1\n,,\n1,1,NA\nNA,NA,NA\n").transactions) == sets("a/b,c/a,b/")
