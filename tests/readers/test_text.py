"""Delimited text: what is guessed, what is refused, and what later files get."""

import gzip
import io
import logging
import random
import sys

import pytest
from support.reading import baskets, sets

from rulebase._core.messages import InputError
from rulebase.readers import Plan, expand_paths, read

PEOPLE = 'Order,Code,Made in\n1,a,"Lee, A"\n2,b,Poe\n3,c,Rome (old)\n4,d,\n'
LINES = {"transaction": "Order", "item": "Code"}
INVOICES = "Order,Code,Name,Quantity,Day\n007,01,Tea,2,2024-01-05\n8,NA,Jam,-1,2024-01-06\n007,02,Bun,1,2024-01-05\n"
WEATHER = "sky,wind\n" + "sun,low\nrain,high\nsun,high\n" * 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b\nc\n", "a,b/c"),
        ("a,b\nc,d\n", "a,b/c,d"),
        ("a,b\nx,y\n", "a,b/x,y"),
        ("a,b", "a,b"),
        ("3,2\n0,1\n", "3,2/0,1"),
        ("I1,I2\nI2,jam,tea\n", "I1,I2/I2,jam,tea"),
        ("1 2\n2 3\n3 4\n", "1,2/2,3/3,4"),
        ("1,2,3\n2,3\n3,4\n", "1,2,3/2,3/3,4"),
        ("0 1 2\n3 4\n5\n", "0,1,2/3,4/5"),
        ("1 2\n1 2\n1 3\n2 3\n2 3\n", "1,2/1,2/1,3/2,3/2,3"),
        ("1  2\t3 \n 4\n", "1,2,3/4"),
        ("bread milk\nbread eggs\n", "bread,milk/bread,eggs"),
        ("bread,milk\nbread,eggs\nmilk,eggs\n", "bread,milk/bread,eggs/milk,eggs"),
        ("tea,jam\nbread,eggs\nmilk,bread\neggs,milk\n", "tea,jam/bread,eggs/milk,bread/eggs,milk"),
        ("tea\nbread,eggs\nbread,eggs,jam\n", "tea/bread,eggs/bread,eggs,jam"),
        ("bread\nmilk\nbread\n", "bread/milk/bread"),
        ("whole milk, rye bread\nwhole milk\n", "whole milk,rye bread/whole milk"),
        ("\ufeffa;b\r\n\r\n;\r\nNA;NONE;007\r\n\r\n", "a,b/NA,NONE,007"),
        ("a\tb c\rd\r", "a,b c/d"),
        ('12" pizza,cola\n"cola", "jam"\n', '12" pizza,cola/cola,jam'),
        ('"milk,bread"\n"tea,jam"\n"tea"\n', "milk,bread/tea,jam/tea"),
        ('"a b,c"\n"c,d"\n"d,a b"\n"c"\n', "a b,c/c,d/d,a b/c"),
        ("1,3,5\n2,3,6\n1,4,6\n" * 4, "/".join(["1,3,5/2,3,6/1,4,6"] * 4)),
        ('[{"items": ["a"], "tip": NaN}]', "a"),
        ("0,a,b\n1,c,\n2,,\n", "a,b/c/"),
        ("T100,a,b\nT200,b\nT300,c\n", "a,b/b/c"),
        ("I1,I2,I5\nI2,I4\nI3,I2\n", "I1,I2,I5/I2,I4/I2,I3"),
        ("Item 1,Item 2\na,b\nc,\n", "a,b/c"),
        (",0,1\n0,a,b\n1,c,\n", "a,b/c"),
        ("date,fig\nfig,kiwi\n", "date,fig/fig,kiwi"),
        ("a,b\nc,d\nc,d\nc,d\nc,e\n", "a,b/c,d/c,d/c,d/c,e"),
        ("cafe\u0301,a\xa0b\n\0caf\xe9\n", "caf\xe9,a b/caf\xe9"),
        (",a,b\n0,1,0\n1,0,1\n0,1,1\n", "a/b/a,b"),
        ("".join(f"{n % 15},a\n" for n in range(30)), "/".join("a" * 30)),
        ("items\na,b\nc\n", "a,b/c"),
        ("TID,Items\n1,a,b\n2,c\n", "a,b/c"),
        ('TID,Items\n1,"a, b"\n2,"c,a"\n', "a,b/a,c"),
        ("# my shop\na,b\nc\n", "a,b/c"),
        ("```csv\na,b\nc\n```\n", "a,b/c"),
        ("```\na,b\n1,0\n0,1\n```", "a/b"),
        ("sep=;\na;b\nc\n", "a,b/c"),
        ("a,b\n1,0\n0,0\n1,1\n", "a//a,b"),
        ("Sales report\n\nid;a;b\n7;TRUE;false\n;;\n9;True;true\n", "a/a,b"),
        (",a,b\nduck,x,\ndog,x,x\nowl,,x\n", "a/a,b/b"),
        ('"a" "b"\n"1" 1 0\n"2" 1 1\n', "a/a,b"),
        (WEATHER, "/".join(["sky=sun,wind=low/sky=rain,wind=high/sky=sun,wind=high"] * 3)),
        ("id,sky,wind\n1,sun,low\n2,rain,\n3,sun,low\n", "sky=sun,wind=low/sky=rain/sky=sun,wind=low"),
    ],
)
def test_reads_without_options_and_again_from_the_plan(load, text, expected):
    transactions, plan, *_ = load(text)
    assert baskets(transactions) == sets(expected)
    assert transactions.ids is None
    assert baskets(load(text, Plan.from_json(plan.to_json()))[0]) == sets(expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("whole milk\nrye bread\n", {"separator": "comma"}, "whole milk/rye bread"),
        ("a,?\n?\n", {"missing": "?"}, "a/"),
        ("a,b,c\nb\n", {"max_items": 2}, "b"),
        ("My shop 2024\n\na,b\nb\nc\n", {"skip_rows": 2}, "a,b/b/c"),
        ("1,0\n1,1\n", {"layout": "one-hot"}, "1/1,2"),
        ("a,b\n2,0\n0,3\n", {"layout": "one-hot"}, "a/b"),
        ("shop,a,b\nN,1,0\nS,1,1\nN,0,1\n", {"where": "shop = N"}, "a/b"),
        ("1,a\n1,b\n2,a\n", {"transaction": 1, "item": 2}, "a,b/a"),
        ("ann,a,b\nbob,c\n", {"layout": "baskets", "transaction": 1}, "a,b/c"),
        ("k,v\n1,a|b\n1,c\n", {"transaction": "k", "item": "v", "item_separator": "|"}, "a,b,c"),
        ("sky,wind\nsun,low\n", {"columns": "SKY"}, "sky=sun"),
        ("sky,wind\nsun,?\n", {"layout": "categorical", "missing": "?"}, "sky=sun"),
        (INVOICES, {**LINES, "where": "Quantity > 0"}, "01,02"),
        (INVOICES, {**LINES, "where": ["Day >= 2024-01-06", "Name != Tea"]}, "NA"),
        (INVOICES, {**LINES, "where": "Day = 2024-01-05"}, "01,02"),
        (INVOICES, {**LINES, "where": "Order = 007"}, "01,02"),
        (INVOICES, {**LINES, "where": "Quantity = 2.0"}, "01"),
        (INVOICES, {**LINES, "where": "Code in (01, NA)"}, "01/NA"),
        (INVOICES, {**LINES, "where": "Code NOT IN ('01','NA', POST)"}, "02"),
        (INVOICES, {**LINES, "where": "Day in [2024-01-06]"}, "NA"),
        (INVOICES, {**LINES, "where": "Quantity in (2.0,7,)"}, "01"),
        (PEOPLE, {**LINES, "where": 'Made in in ("Lee, A", Rome (old), "")'}, "a/c/d"),
        (PEOPLE, {**LINES, "where": "Made in not in (Poe, it's)"}, "a/c/d"),
        ("Order,Code\n1,a\nNULL,b\n2,c\nNULL,d\n", {}, "a/c"),
        ("Order,Code\nEU,a\nNA,b\nNA,c\n", LINES, "a/b,c"),
        (PEOPLE, {**LINES, "where": "Made in != Lee, A"}, "b/c/d"),
        (PEOPLE, {**LINES, "where": "Made in != 'Lee, B'"}, "a/b/c/d"),
        (PEOPLE, {**LINES, "where": "Made in != born in (Rome)"}, "a/b/c/d"),
        ("Order;Code;P\n1;a;2,5\n", {**LINES, "where": "P != 3,5"}, "a"),
        ("Order,Code,P\n1,a,NA\n2,b,£3\n", {**LINES, "where": "P > 0"}, "b"),
        ('Our 12" range\n' + INVOICES, LINES, "01,02/NA"),
        (INVOICES * 2, LINES, "01,02/NA"),
        ('Order,Code,Name\n1,a,12" pizza\n2,b,3" nail\n3,c,\n', LINES, "a/b/c"),
        ("Order;Code;P\n1;a;2,5\n2;b;1.234,5\n3;c;0,5\n", {**LINES, "where": "P >= 2,5"}, "a/b"),
        ("Order;Code;P\n1;a;1,234\n", {**LINES, "where": "P > 0"}, "a"),
        ("Order;Code;P\n1;a;1,234\n", {**LINES, "where": "P > 5", "decimal": "point"}, "a"),
        ("caf\xe9,b\n".encode("cp1252"), {"encoding": "cp1252"}, "caf\xe9,b"),
        (INVOICES.encode("utf-16"), {**LINES, "encoding": "utf-16"}, "01,02/NA"),
        (gzip.compress(b"a,b\nc\n"), {}, "a,b/c"),
    ],
)
def test_options(load, text, options, expected):
    transactions, plan, *_ = load(text, **options)
    assert baskets(transactions) == sets(expected)
    assert set(transactions.labels) == set().union(*sets(expected))
    assert baskets(load(text, plan)[0]) == sets(expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        (" \n\n", {}, "empty"),
        (INVOICES, {}, "--transaction Order --item Code"),
        ("Shop,Code\nN,a\nS,b\n", {"item": "Code"}, "needs --transaction"),
        (INVOICES, {"transaction": "Order"}, "--item Code"),
        (INVOICES, {**LINES, "item": "Sku"}, "no column 'Sku'. The columns are: Order, Code"),
        (INVOICES, {**LINES, "where": "Name > 0"}, "'Tea' in column 'Name'"),
        (INVOICES, {**LINES, "where": "Code != 01, NA"}, r"--where 'Code not in \(01, NA\)'"),
        (INVOICES, {**LINES, "where": "Name = Tea or Jam"}, r"Name in \(Tea, Jam\)"),
        (INVOICES, {**LINES, "where": "Name <> ['Tea', 'Jam']"}, "Name not in"),
        (INVOICES, {**LINES, "where": "Name = (Tea)"}, r"Name in \(Tea\)"),
        (INVOICES, {**LINES, "where": "Quantity != 1,2"}, r"Quantity not in \(1, 2\)"),
        (INVOICES, {**LINES, "where": "Code in ()"}, "not one condition"),
        (INVOICES, {**LINES, "where": "Code in (01,,02)"}, "not one condition"),
        (INVOICES, {**LINES, "where": "Code in 01, 02"}, "not one condition"),
        (INVOICES, {**LINES, "where": "Code in (01) or Name in (Jam)"}, "not one condition"),
        (INVOICES, {**LINES, "where": "Code in (01) and Quantity > 0"}, "no column"),
        (INVOICES, {**LINES, "where": "Code != 01 and Name in (Jam)"}, "not one condition"),
        (INVOICES + "9,03,Pie, small,1,2024-01-07\n", LINES, "Row 5 has more"),
        ("1,a\n1,b\n2,a\n2,c\n", {}, "--transaction 1 --item 2"),
        ("a,b,c,town\n1,0,1,Alby\n0,1,1,Brook\n0,1,1,Alby\n", {}, "--layout one-hot"),
        ("1,0,1\n0,1,1\n0,0,1\n", {}, "--layout one-hot"),
        ("a,b\n2,0\n0,3\n", {}, "--layout one-hot"),
        ("color,size\nred,S\nblue,M\nred,M\n", {}, "--layout categorical"),
        ("whole milk\nrye bread\neggs\n", {}, "--separator"),
        ("My shop 2024\na,b\nb\nc\n", {}, "--skip-rows 1"),
        ("a,b\n" + "".join(f"{n}.5,x{n % 2}\n" for n in range(9)), {}, "--bins"),
        ("a,b\n1,0\n0,perhaps\n", {"layout": "one-hot"}, "'perhaps' in column 'b'"),
        ('a,"b\nc,d\n', {}, "Line 1 has a quote"),
        (b"a\ncaf\xe9\n", {}, "Line 2 .* --encoding"),
        (gzip.compress(b"a,b\n")[:-6], {}, "cut short"),
        ("<!DOCTYPE html>\n<html>", {}, "web page"),
        ("Order;Code;P\n1;a;1,234\n", {**LINES, "where": "P > 5"}, "--decimal"),
        ("Order,Code,Day\n1,a,01/02/2024\n", {**LINES, "time": "Day"}, "--time-format %d/%m/%Y"),
        ("Order,Code,Day\n1,a,soon\n", {**LINES, "time": "Day"}, "'soon'"),
        ("Order,Code,Day\n1,a,\n", {**LINES, "time": "Day"}, "no date"),
    ],
)
def test_refusals_name_the_file_and_the_cause(load, text, options, message):
    with pytest.raises(InputError, match=f"(?s)data.csv: .*{message}"):
        load(text, **options)


@pytest.mark.parametrize(
    ("first", "options", "later", "expected"),
    [
        ("a,b\nc\n", {}, "whole milk\n", "whole milk"),
        ("a,b\nc\n", {}, "x;y\n", "x,y"),
        ("a,b\nc\n", {}, "1,a\n2,b\n", "1,a/2,b"),
        ("1 2\n3\n", {}, "4,5\n", "4,5"),
        ("0,a,b\n1,c,\n", {}, "0,d\n", "d"),
        ("0,a,b\n1,c,\n", {}, "d,e\n", "d,e"),
        ("Item1,Item2\na,b\n", {}, "item1,item2,item3\na,b,c\n", "a,b,c"),
        ("a,b\n1,0\n0,1\n", {}, "B;A\nyes;no\n", "b"),
        (WEATHER, {}, "WIND\tSky\n1\t0\n", "sky=0,wind=1"),
        (INVOICES, LINES, "Export\n\ncode;ORDER;new\n05;1;2,5\n", "05"),
    ],
)
def test_a_later_file_is_read_like_the_first(load, first, options, later, expected):
    assert baskets(load(later, load(first, **options)[1])[0]) == sets(expected)


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        (WEATHER, "sky,heat\nsun,high\n", "Missing: wind. New: heat."),
        ("a,b\n1,0\n0,1\n", "a,b,c\n1,0,1\n", "New: c"),
        ("a,b\nc\n", INVOICES, "one basket a line"),
    ],
)
def test_a_later_file_with_other_columns_is_refused(load, first, later, message):
    with pytest.raises(InputError, match=f"day2.csv: .*{message}"):
        load(later, load(first)[1], file="day2.csv")


def test_a_header_alone_or_a_filter_gives_no_transactions(load):
    assert load("Order,Code,Name,Day\n", **LINES, name="Name", time="Day")[0].n == 0
    assert load(INVOICES, **LINES, where="Quantity > 9", time="Day")[0].n == 0
    assert load("sky,wind\n", load(WEATHER)[1])[0].n == 0
    assert load("a,b\n", load("a,b\n1,0\n0,1\n")[1])[0].n == 0


def test_lines_are_grouped_across_files(tmp_path, caplog):
    (tmp_path / "1.csv").write_text(INVOICES)
    (tmp_path / "2.csv").write_text("Order,Code,Name,Day\n9,01,Chai,2024-02-01\n8,01,Chai,2024-01-06\n")
    plan = Plan.from_options(**LINES, name="Name", time="Day", repeats="same")
    with caplog.at_level(logging.INFO, "rulebase"):
        transactions, *_ = reading = read([tmp_path, tmp_path / "1.csv"], plan)
    assert baskets(transactions) == sets("01,02/NA,01/01")
    assert transactions.ids.to_list() == ["007", "8", "9"]
    assert transactions["time"].dt.day().to_list() == [5, 6, 1]
    assert reading.vocabulary.shown.to_list() == ["Chai", "Bun", "Jam"]
    assert [each.n for each in reading.by_file()] == [2, 1, 0]
    assert [message[:12] for message in caplog.messages if message.startswith("Read")] == ["Read 3 files"]


def test_keys_of_several_columns_do_not_collide(load):
    transactions, *_ = load("a,b,c\nx|y,z,1\nx,y|z,2\n", transaction=["a", "b"], item="c")
    assert transactions.ids.to_list() == [r"x\|y|z", r"x|y\|z"]


def test_lines_without_a_key_are_left_out_aloud(load, caplog):
    assert load("Order,Code\n1,a\n,b\n,\n", **LINES)[0].n == 1
    assert "Left out 1 " in caplog.text


def test_bins_are_kept(load):
    transactions, plan, *_ = load("age;sex\n1,5;f\n2;m\n3;f\n4;m\n", bins=2)
    assert [min(row) for row in baskets(transactions)] == ["age=(-inf, 3)"] * 2 + ["age=[3, inf)"] * 2
    assert baskets(load("age,sex\n90,f\n,m\n", plan)[0]) == [{"age=[3, inf)", "sex=f"}, {"sex=m"}]
    assert baskets(load("age\n18\n", bins={"age": [18, 65]})[0]) == [{"age=[18, 65)"}]


@pytest.mark.parametrize(
    "day",
    ["2024-02-13T15:04:00", "2024-02-13 16:04:00+01:00", "13.02.2024 15:04", "2/13/24 3:04 PM", "13 Feb 2024 15:04"],
)
def test_dates(load, day):
    assert str(load(f"Order,Code,Day\n1,a,{day}\n", **LINES, time="Day")[0]["time"][0]) == "2024-02-13 15:04:00"


def test_the_order_of_day_and_month_is_kept(load):
    _, plan, *_ = load("Order,Code,Day\n1,a,13/02/2024\n", **LINES, time="Day")
    assert load("Order,Code,Day\n2,a,01/03/2024\n", plan)[0]["time"][0].month == 3
    assert load("Order,Code,Day\n2,a,2024-03-01\n", plan)[0]["time"][0].month == 3
    with pytest.raises(InputError, match="%d/%m/%Y"):
        load("Order,Code,Day\n2,a,03/14/2024\n", plan)


def test_a_later_file_may_lack_a_value_with_a_comma(load):
    plan = load(PEOPLE, **LINES, where="Made in != Lee, A").plan
    assert baskets(load("Order,Code,Made in\n5,e,Poe\n", plan).transactions) == sets("e")
    with pytest.raises(InputError, match=r"not in \(Poe, Fry\)"):
        load(PEOPLE, plan, where="Made in != Poe, Fry")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\nc\n")))
    assert baskets(read("-", Plan())[0]) == sets("a,b/c")


def test_paths(tmp_path):
    for name in ("b.csv", "a.csv.gz", ".hidden.csv", "notes.pdf"):
        (tmp_path / name).touch()
    assert [path.name for path in expand_paths(str(tmp_path))] == ["a.csv.gz", "b.csv"]
    assert expand_paths([["a"]]) is None
    with pytest.raises(InputError, match="must be a collection"):
        read(["bread", "milk"], Plan())
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read(tmp_path / "gone.csv", Plan())


@pytest.mark.parametrize(
    "options",
    [{"layuot": "lines"}, {"layout": "wide"}, {"header": "yes"}, {"max_items": 0}, {"encoding": "nope"}, {"item": 1.5}],
)
def test_bad_options(options):
    for make in (lambda: Plan.from_options(**options), lambda: Plan.from_json(options)):
        with pytest.raises(InputError):
            make()


def test_a_file_longer_than_the_part_that_is_sampled(load):
    text = "Order,Code,Name\n" + "".join(f'{n // 2},c{n % 2} ,"a, \nb"\n' for n in range(70_000))
    transactions, *_ = load(text, **LINES)
    assert (transactions.n, transactions.labels.to_list()) == (35_000, ["c0", "c1"])
    with pytest.raises(InputError, match="--encoding"):
        load(text.encode() + b"1,caf\xe9,x\n", **LINES)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("separator", [" ", ","])
def test_a_basket_file_of_many_pieces(load, separator, repeats):
    rng = random.Random(0)
    names = [f"{'é' * (number % 11)}{number}" for number in range(70_000)]
    draw = rng.choices if repeats else rng.sample
    rows = [draw(names, k=rng.randint(1, 30)) for _ in range(20_000)]
    text = "\n".join(map(separator.join, rows))
    assert baskets(load(text, separator=separator, layout="baskets", header=False)[0]) == list(map(set, rows))


def test_skipped_rows_leave_no_items(load):
    plan = load(file="a.jsonl", content="[1, 2]\n[3]\n")[1]
    assert load("Sales\n1,2\n4\n", plan, skip_rows=1)[0].labels.to_list() == [1, 2, 4]
