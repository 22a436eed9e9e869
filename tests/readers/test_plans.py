"""What a plan remembers, and the columns that hold no items: weights, times, names and groups."""

import pickle
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import polars as pl
import pytest
from support.reading import baskets, sets

from rulebase._core.messages import InputError
from rulebase.readers import Plan, check_alike, read, read_table

LINES = {"transaction": "Inv", "item": "Code"}
SALES = "Inv,Code,Q,C\n1,a,1,UK\n2,b,-1,UK\n3,c,1,FR\n"


def test_a_plan_needs_no_heavy_library():
    code = "import sys, rulebase.readers as r; r.Plan().to_json(); assert not {'polars', 'numba'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_option_of_a_later_reading_holds_for_that_one(load):
    plan = load(SALES, **LINES, where="Q > 0").plan
    transactions, after, *_ = load(SALES, plan, where="C = UK", max_items=5)
    assert (baskets(transactions), after) == (sets("a"), plan)
    assert load(SALES, plan, layout="baskets", columns="Code").plan == plan
    assert baskets(load(SALES, plan.updated(where="C = UK")).transactions) == sets("a/b")
    assert baskets(load(SALES, plan.updated(where=[])).transactions) == sets("a/b/c")


@pytest.mark.parametrize(
    ("text", "options"), [(SALES, LINES), ("0,a,b\n1,c,\n", {}), ("n,sky\n1,sun\n2,fog\n5,sun\n", {"bins": 2})]
)
def test_a_plan_can_be_sent_to_a_worker(load, text, options):
    plan = load(text, **options).plan
    assert pickle.loads(pickle.dumps(plan)) == plan


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ({"layout": "baskets", "seen_separator": ",", "seen_row_labels": ["Unnamed: 0"]}, "7,a,b\n", "a,b"),
        ({"layout": "lines", "transaction": ["Inv"], "item": "Code", "where": ["Q > 0"]}, SALES, "a/c"),
        ({"layout": "categorical", "bins": ["n=3.0"], "seen_columns": ["n"]}, "N\n9\n", [{"n=[3, inf)"}]),
        ({"layout": "categorical", "header": False}, "x,y\n", "1=x,2=y"),
        ({"layout": "baskets", "item_separator": ","}, '"a,b"\n', "a,b"),
    ],
)
def test_a_recipe_of_format_1_reads_as_it_did(load, recipe, text, expected):
    plan = Plan.from_json(recipe | {"seen_integers": False})
    assert baskets(load(text, plan).transactions) == (sets(expected) if isinstance(expected, str) else expected)


def test_bins_are_cut_once(load):
    plan = load("n,sky\n2,a\n1,a\n3,b\n4,b\n", bins=2).plan
    assert baskets(load("n,sky\n50,a\n60,a\n70,a\n", plan, bins=2).transactions) == [{"n=[3, inf)", "sky=a"}] * 3
    assert load("n,sky\n50,a\n", plan, bins="n=3.0").plan == plan
    for other in ({"bins": "n=9.0"}, {"scale": "n=3.0"}, {"bins": "sky=2"}):
        with pytest.raises(InputError, match="would overlap"):
            load("n,sky\n50,a\n", plan, **other)


def test_a_column_with_few_or_no_numbers_at_first_is_binned_later(load):
    transactions, plan, *_ = load("few,none\n1,\n2,\n", bins=2)
    assert baskets(transactions) == sets("few=1/few=2")
    transactions, plan, *_ = load("few,none\n2,1\n1.5,2\n7,3\n8,4\n", plan)
    assert [min(row) for row in baskets(transactions)] == ["few=2", "few=(1, 2)", "few=(2, inf)", "few=(2, inf)"]
    assert baskets(load("few,none\n,99\n", plan).transactions) == [{"none=[3, inf)"}]


def test_scales(load):
    transactions, plan, *_ = reading = load("age,sex\n9,f\n18,m\n70,f\n,m\n", scale={"age": [18, 65]})
    assert baskets(transactions) == sets("sex=f/age ≥ 18,sex=m/age ≥ 18,age ≥ 65,sex=f/sex=m")
    assert (plan.columns_of(["age ≥ 65", "sex=f", "tea"]), plan.scaled) == (["age", "sex", None], {"age"})
    assert reading.vocabulary.find("age >= 65") == 1
    assert baskets(load("n\n1\n2\n3\n4\n", scale=2).transactions) == sets("//n ≥ 3/n ≥ 3")


def test_plans_that_would_split_an_item_are_not_alike(load):
    def table(text, **options):
        return load("n,m\n" + text, layout="categorical", **options).plan

    by_code, by_country = (load(SALES, transaction="Inv", item=item).plan for item in ("Code", "C"))
    for plans, cause in [
        ([table("2,a\n1,a\n3,a\n", bins=2), table("7,a\n8,a\n9,a\n", bins=2)], "same edges"),
        ([table("1,a\n", bins="n=2.0"), table("1,a\n")], "same edges"),
        ([table("1,0\n"), load("n,m\n1,0\n").plan], "one as categorical"),
        ([Plan(), by_code, by_country], "Models 2 and 3 .* from 'Code' and one from 'C'"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_alike(plans)
    assert check_alike([by_code, by_country], [["a", "b"], ["a", "b", "c"]]) == by_code
    assert check_alike([Plan(), by_code, load("a,b\n").plan]) == by_code


def test_a_key_that_starts_again_is_another_transaction(load):
    text = "Inv,Code,T\n1,a,2026-01-01 23:58\n1,b,2026-01-02 00:01\n2,c,2026-01-02 09:00\n2,d,\n1,x,2026-01-03\n"
    transactions, *_ = load(text, **LINES, time="T")
    assert baskets(transactions) == sets("a,b/c,d/x")
    assert transactions.ids.to_list() == ["1", "2", "1@2026-01-03"]
    assert baskets(load("Inv,Code,T\n1,a,2026-01-01\n1,x,2026-01-02\n", **LINES, time="T")[0]) == sets("a/x")


def test_a_date_in_a_condition_is_the_day_as_written(load):
    text = "Inv,Code,T\n1,a,2026-03-01T23:30-05:00\n2,b,2026-03-02T00:30:00+09:00\n"
    assert baskets(load(text, **LINES, where="T <= 2026-03-01").transactions) == sets("a")
    assert baskets(load(text, **LINES, where="T = 2026-03-02").transactions) == sets("b")
    assert baskets(load(text, **LINES, where="T < 2026-03-02T00:00Z").transactions) == sets("b")
    late = pl.Series([datetime(2026, 3, 1, 23, 30, tzinfo=timezone(timedelta(hours=-5)))])
    frame = pl.DataFrame({"Inv": 1, "Code": "a", "T": late.dt.convert_time_zone("America/New_York")})
    assert read(frame, Plan.from_options(**LINES, where="T <= 2026-03-01")).transactions.n == 1


@pytest.mark.parametrize(
    ("known", "later", "expected"),
    [
        (["1", "7"], "1.0,7.0\n", "1,7"),
        (["7.0", "n=2"], "7,n=2.0\n", "7.0,n=2"),
        (["007", "012"], "7,12,345\n", "007,012,345"),
        (["007", "12"], "7,08\n", "7,08"),
        (["cafe\u0301"], "caf\xe9,b\n", "cafe\u0301,b"),
        (["a"], "7,a\n7.0\n", "7,a/7"),
    ],
)
def test_items_get_the_spelling_that_is_known(tmp_path, known, later, expected):
    (tmp_path / "a.csv").write_text(later, encoding="utf-8")
    assert baskets(read(tmp_path / "a.csv", Plan(), known=pl.Series(known)).transactions) == sets(expected)


def test_spellings_across_formats_and_from_python(tmp_path):
    (tmp_path / "1.csv").write_text("Inv,Code\n1,007\n1,12\n")
    pl.DataFrame({"Inv": [2, 2], "Code": [7, 12]}).write_parquet(tmp_path / "2.parquet")
    assert baskets(read(tmp_path, Plan.from_options(**LINES)).transactions) == sets("007,12/007,12")
    assert baskets(read([["cafe\u0301"]], Plan(), known=pl.Series(["caf\xe9"])).transactions) == sets("caf\xe9")


@pytest.mark.parametrize("first", ["a,b\nc\n", "Item1,Item2\na,b\n"])
@pytest.mark.parametrize(
    "later", ["Inv,Code,Date\n1,a,2026-01-01\n", "Inv,Code\n1,a\n", "Beleg,Ware,Tag\n1,a,2026-01-01\n"]
)
def test_a_table_is_not_added_to_baskets(load, first, later):
    for options in ({}, {"layout": "baskets"}):
        with pytest.raises(InputError, match="earlier data had"):
            load(later, load(first, **options).plan)


def test_a_table_is_not_added_to_lists(tmp_path):
    (tmp_path / "a.csv").write_text("Inv,Code,Date\n1,a,2026-01-01\n")
    with pytest.raises(InputError, match="earlier data had one basket"):
        read(tmp_path / "a.csv", Plan(), known=pl.Series(["a"]))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('items,n\n"a,b",3\nc,0\nb,1\n', {}),
        ("a,b,c,n\n1,1,0,3\n0,0,1,0\n0,1,0,1.0\n", {}),
        ("Inv,Code,n\n1,a,3\n2,c,0\n3,b,1\n1,b,3\n", LINES),
        ("3,a,b\n0,c\n1,b\n", {"weight": 1}),
    ],
)
def test_weights(load, text, options):
    transactions, plan, *_ = load(text, **{"weight": "n"} | options)
    assert (baskets(transactions), transactions.weights.tolist()) == (sets("a,b/b"), [3, 1])
    assert load(text, plan).transactions.weights.tolist() == [3, 1]


def test_weights_cut_bins_as_repeated_rows_would(load):
    repeated = load("v\n1\n2\n" + "3\n" * 3 + "4\n" * 5, bins=2).plan.cuts
    assert load("v,n\n2,1\n1,1\n3,3\n4,5\n", bins=2, weight="n").plan.cuts == repeated


@pytest.mark.parametrize(
    ("cell", "message"), [("1.5", "'1.5'"), ("-1", "'-1'"), ("", "empty"), ("3", "different weights")]
)
def test_bad_weights(load, cell, message):
    with pytest.raises(InputError, match=message):
        load(f"Inv,Code,n\n1,a,2\n1,b,{cell}\n", **LINES, weight="n")


def test_groups_come_from_a_column_a_mapping_or_a_file(load, tmp_path):
    text = "Inv,Code,Name,Kind\n1,a,Tea,drink\n2,a,Tae,food\n3,a,Tea,drink\n3,b,Jam,food\n"
    (tmp_path / "groups.csv").write_text("item;group\na;drink\nJam;food\n")
    for group in ("Kind", {"a": "drink", "Jam": "food", "z": None}, str(tmp_path / "groups.csv")):
        reading = load(text, **LINES, name="Name", group=group)
        assert (reading.vocabulary.shown.to_list(), reading.vocabulary.groups) == (["Tea", "Jam"], ["drink", "food"])
        assert Plan.from_json(reading.plan.to_json()) == reading.plan
    assert read([[7]], Plan.from_options(group={7: "x"})).vocabulary.groups == ["x"]
    with pytest.raises(InputError, match="names no file"):
        load("a,b\nc\n", group="gone.csv")


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"Inv": [1, 1, 2], "Code": ["a", "b", "a"], "Town": ["N", "N", None]}, LINES, "a,b/a"),
        ({"a": [1, 1], "b": [1, 0], "Town": ["N", None]}, {}, "a,b/a"),
        ({"sky": ["sun", "fog"], "Town": ["N", None]}, {}, "sky=sun/sky=fog"),
    ],
)
def test_one_more_column(columns, options, expected):
    transactions, *_ = read(pl.DataFrame(columns), Plan.from_options(**options), extra="town")
    assert (baskets(transactions), transactions["extra"].to_list()) == (sets(expected), ["N", None])


def test_rows_that_lack_some_columns(load, tmp_path):
    plan = load("id,n,sky,w\n1,1,sun,2\n2,9,fog,1\n", transaction="id", bins="n=5.0", weight="w", where="sky != x").plan
    (tmp_path / "new.csv").write_text("n\n7\n")
    assert baskets(read(tmp_path / "new.csv", plan, partial=True).transactions) == [{"n=[5, inf)"}]
    with pytest.raises(InputError, match="Missing: n, sky"):
        read(pl.DataFrame({"other": [1]}), plan, partial=True)


def test_a_typed_table(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id;zip;kg;day;sky\n1;007;1,5;2026-01-02;sun\n2;120;NA;;?\n3;120;2;2026-01-03;fog\n")
    table = read_table(path, Plan.from_options(missing="?", where="id < 3"))
    assert table.rows() == [(1, "007", 1.5, datetime(2026, 1, 2), "sun"), (2, "120", None, None, None)]
    for text in ("a,b\nc\n", "order,item\n1,a\n1,b\n"):
        path.write_text(text)
        assert read_table(path, Plan()) is None
    assert read_table([["a"]], Plan()) is None


def added(load, tmp_path, first, later, **options):
    """The transactions of a later file, read with the plan and the items of the first."""
    transactions, plan, *_ = load(first, **options)
    (tmp_path / "later").write_text(later)
    return read(tmp_path / "later", plan, known=transactions.labels).transactions


NAMED = "".join(f"{a}{b},tea{',jam' * (a == 'a')}\n" for a in "abcde" for b in "vwxyz")
NUMBERED = "".join(f"{n},tea{',jam' * (n % 2)}\n" for n in range(9))


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (NAMED, "zoe,tea\nbob,jam,tea\n", "tea/jam,tea"),
        (NAMED, "tea,jam\n", "tea,jam"),
        ("2,a,b\n1,a\n3,a,b,c\n", "1,c\n1,a\n", "c/a"),
        ("".join(f"{n},7{',8' * (n % 2)}\n" for n in range(30)), "30,8\n", "8"),
        ("red wine,wine red\ntea\n", "red wine\nwine red\n", "red wine/wine red"),
        ("salt, fine;tea\ntea;jam\njam;tea;bun\n", "salt, fine\n", [{"salt, fine"}]),
        ("tea\njam,date,code\ntea,jam\n", "date,code\ntea,jam\n", "date,code/tea,jam"),
        ("NA,EU\nUS\n", "EU,NA\nUS,NA\n", "EU,NA/US,NA"),
        ("T1\ta,b\nT2\tb,c\nT3\tc,a\n", "T4\tc\n", "c"),
        ("tea,jam\nbun\n", "id\titems\n0\t{tea, jam}\n1\t{bun, tea}\n2\t{jam}\n", "tea,jam/bun,tea/jam"),
        ("tea,jam\nbun\n", NUMBERED, "/".join(["tea/tea,jam"] * 4) + "/tea"),
        ("tea,jam\nbun\n", '"tea,jam"\n"bun,tea"\n', "tea,jam/bun,tea"),
    ],
)
def test_later_baskets_keep_their_items(load, tmp_path, first, later, expected):
    assert baskets(added(load, tmp_path, first, later)) == (sets(expected) if isinstance(expected, str) else expected)


@pytest.mark.parametrize("later", [NUMBERED, "red wine\nwine red\n"])
def test_later_baskets_of_another_shape_and_other_items_are_refused(load, tmp_path, later):
    with pytest.raises(InputError, match="Read like the earlier data"):
        added(load, tmp_path, "a,b\nc\n", later)
    told = load(later, load("a,b\nc\n").plan, layout="baskets", header=False).transactions
    assert baskets(told) == sets("/".join(later.splitlines()))


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ("0.50 1.25", "0.5", "n=0.50"),
        ("0.5 1.25", "0.50 2.10", "n=0.5/n=2.10"),
        ("3.9 3.10", "3.1", "n=3.1"),
        ("3.1", "3.9 3.10", "n=3.9/n=3.10"),
    ],
)
def test_trailing_zeros_make_no_second_item_but_for_versions(load, tmp_path, first, later, expected):
    first, later = ("\n".join(["n", *each.split()]) for each in (first, later))
    assert baskets(added(load, tmp_path, first, later, layout="categorical", header=True)) == sets(expected)


def test_an_arff_number_is_the_item_that_format_1_spelt_as_written(tmp_path):
    (tmp_path / "a.arff").write_text("@relation r\n@attribute n numeric\n@data\n1.50\n2.1\n")
    plan, known = Plan.from_options(layout="categorical"), pl.Series(["n=1.50", "n=2.1"])
    assert baskets(read(tmp_path / "a.arff", plan, known=known).transactions) == sets("n=1.50/n=2.1")


def test_the_measurements_of_arff_are_binned_unasked(load):
    head = "@relation r\n@attribute kg numeric\n@attribute sky {sun,fog}\n@data\n"
    transactions, plan, *_ = load(head + "".join(f"{n * 7 % 40},sun\n" for n in range(40)), file="a.arff")
    assert len(transactions.labels) == 5
    assert baskets(load(head + "99,fog\n", plan, file="a.arff").transactions) == [{"kg=[30, inf)", "sky=fog"}]


@pytest.mark.parametrize(("first", "later"), [("1", "1.0"), ("1.0", "1"), ("1.0", "1.0")])
def test_an_id_keeps_the_spelling_of_the_first_file(load, first, later):
    plan = Plan.from_json(load(f"Inv,Code\n{first},a\n", **LINES).plan.to_json())
    assert load(f"Inv,Code\n{later},a\n", plan).transactions.ids.to_list() == [first]


def test_another_item_column_is_refused_beside_the_first(load, tmp_path):
    transactions, plan, *_ = load("Inv,Code,D\n1,7,tea\n2,8,jam\n", **LINES)
    with pytest.raises(InputError, match="has its items from 'Code'"):
        read(tmp_path / "data.csv", plan, {"item": "D"}, known=transactions.labels)
    (tmp_path / "data.csv").write_text("Inv,Sku\n3,7\n")
    assert read(tmp_path / "data.csv", plan, {"item": "Sku"}, known=transactions.labels).transactions.n == 1
