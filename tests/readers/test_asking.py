"""Order lines are found by how their columns behave, and what is not sure is asked about."""

import io
import json
import random
import sys
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from support.cli import attempt, refusal
from support.reading import baskets, read_as_advised, sets

from rulebase._core.messages import AmbiguousError, InputError
from rulebase.readers import Plan, read, read_table

EXPORTS = Path(__file__).with_name("exports")
EXPECTED = {name: list(map(set, rows)) for name, rows in json.loads((EXPORTS / "expected.json").read_bytes()).items()}
CATALOGUE = [f"{kind} {size}" for kind in ("çay", "bal", "süt", "un", "tuz", "yağ") for size in ("küçük", "büyük")]


def shown(reading):
    """The baskets with each item's name, and a repeated heading without its number."""
    names = dict(zip(reading.transactions.labels, reading.vocabulary.shown, strict=True))
    return [{str(names[item]).replace(" (2)", "") for item in basket} for basket in baskets(reading.transactions)]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("shop_export.csv", {}),
        ("codes_with_position.csv", {}),
        ("survey_repeated_heading.csv", {}),
        ("customer_product_zh.csv", {"transaction": "会员号", "item": "货品"}),
        ("customer_product_zh_asks.csv", {"transaction": "会员号", "item": "货品"}),
        ("lines_one_row_per_unit.csv", {"transaction": "siparis_no", "item": "urun_adi"}),
        ("drugs_per_visit.csv", {"transaction": "HADM_ID", "item": "DRUG_CD", "name": "DRUG"}),
        ("pairs_no_header.csv", {"transaction": "1", "item": "2", "header": False}),
        ("quantity_columns.csv", {"layout": "one-hot"}),
        ("one_hot_repeated_heading.csv", {"layout": "one-hot"}),
        ("survey_two_header_rows.csv", {"header_rows": 2}),
        ("two_list_fields.json", {"item": "ingredients"}),
    ],
)
def test_exports_are_right_at_once_or_by_the_first_offer(name, advice):
    reading, given = read_as_advised(EXPORTS / name)
    assert (given, shown(reading)) == (advice, EXPECTED[name])
    assert shown(read(EXPORTS / name, reading.plan)) == EXPECTED[name]


def test_a_log_is_asked_about():
    path = EXPORTS / "access_log_padded.csv"
    advice = offers(path)[0]
    assert advice == {"transaction": "1", "item": "3", "header": False}
    assert shown(read(path, Plan.from_options(**advice, where="1 != rm:"))) == EXPECTED[path.name]


@pytest.mark.parametrize("mark", ["\t", "::"])
def test_a_log_of_numbers_is_asked_about(tmp_path, mark):
    rng = random.Random(0)
    rows = [(rng.randrange(40), rng.randrange(90), rng.randint(1, 5), 10**9 + rng.randrange(10**7)) for _ in range(300)]
    (tmp_path / "a.txt").write_text("\n".join(mark.join(map(str, row)) for row in rows))
    assert offers(tmp_path / "a.txt")[0] == {"transaction": "1", "item": "2", "header": False}


def test_a_second_row_of_headings_without_gaps_is_asked_about(tmp_path):
    rows = [f"{9000 - at},{'yes' if at % 3 else 'no'},{'NS'[at % 2]}\n" for at in range(30)]
    (tmp_path / "a.csv").write_text("PersonID,Do you camp?,Region\n,Response,Response\n" + "".join(rows))
    assert offers(tmp_path / "a.csv")[0]["header_rows"] == 2


def offers(data, **options):
    with pytest.raises(AmbiguousError) as question:
        read(data, Plan.from_options(**options))
    return [offer.options for offer in question.value.offers]


def order_lines(rng):
    """With headings that say nothing. 丙 is the code and 丁 its description."""
    prices = {item: rng.randint(11, 499) for item in CATALOGUE}
    return [
        {
            "甲": f"F{5000 + 3 * order}",
            "乙": position,
            "丙": f"U{CATALOGUE.index(item)}",
            "丁": item,
            "戊": (quantity := rng.choice([1, 1, 1, 2, 3])),
            "己": prices[item],
            "庚": prices[item] * quantity,
            "辛": rng.choice([0, 0, 5, 10, 15]),
            "壬": f"${prices[item] / 10}",
        }
        for order in range(80)
        for position, item in enumerate(rng.sample(CATALOGUE, rng.randint(1, 6)), 1)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_no_counter_price_or_discount_is_offered_as_the_item(seed):
    frame = pl.DataFrame(order_lines(random.Random(seed)))
    for options in ({}, {"layout": "lines"}):
        found = offers(frame, **options)
        assert found[0] == {"transaction": "甲", "item": "丙", "name": "丁"}
        assert {each["item"] for each in found if "item" in each} <= {"丙", "丁"}


def test_a_code_takes_its_description_as_its_name_in_later_data_too():
    frame = pl.DataFrame(order_lines(random.Random(0))).rename({"甲": "Invoice", "丙": "Sku"})
    first = read(frame.filter(pl.col("丁") != "un büyük"), Plan())
    assert set(first.vocabulary.shown) == set(CATALOGUE) - {"un büyük"}
    assert set(read(frame, first.plan).vocabulary.shown) == set(CATALOGUE)


def test_a_panel_and_a_sorted_table_are_no_order_lines():
    rng = random.Random(0)
    panel = [(town, f"Q{at}", rng.choice("ABC")) for town in CATALOGUE for at in range(1, 9)]
    assert read(pl.DataFrame(panel, ["town", "period", "mark"], orient="row"), Plan()).plan.layout == "categorical"


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("sky,wind\nsun,low\nrain,high\n", ["sky=sun,wind=low/sky=rain,wind=high", "sky,wind/sun,low/rain,high"]),
        ("groceries\ntea,jam\nbun\ntea\n", ["groceries/tea,jam/bun/tea", "tea,jam/bun/tea"]),
    ],
)
def test_a_tiny_table_and_a_title_without_a_sign_are_asked_about(load, tmp_path, text, answers):
    (tmp_path / "a.csv").write_text(text)
    assert [baskets(load(text, **each).transactions) for each in offers(tmp_path / "a.csv")] == list(map(sets, answers))


def test_a_later_file_may_start_with_a_new_item(load, tmp_path):
    transactions, plan, *_ = load("tea,jam\nbun\n")
    (tmp_path / "a.csv").write_text("caviar\ntea,jam\nbun\ntea\n")
    assert read(tmp_path / "a.csv", plan, known=transactions.labels).transactions.n == 4


@pytest.mark.parametrize(
    ("text", "options", "later", "expected"),
    [
        ("a,b,town\n1,0,X\n1,1,Y\n", {"ignore": "town"}, "a,b\n1,0\n1,1\n", "a/a,b"),
        ("sky,wind\nsun,low\nfog,low\n", {"ignore": "wind"}, "sky\nsun\nfog\n", "sky=sun/sky=fog"),
        ("ann,a,b\nbob,c\n", {"ignore": 1}, "cy,a,b\ndi,c\n", "a,b/c"),
    ],
)
def test_a_column_is_ignored_and_may_then_be_absent(load, text, options, later, expected):
    transactions, plan, *_ = load(text, **options)
    assert baskets(transactions) == baskets(load(later, plan).transactions) == sets(expected)


def test_a_header_of_two_rows_and_repeated_headings(load):
    text = "Rate,,Town\nfood,staff,Response\ngood,poor,Alby\npoor,poor,Brook\n"
    found = load(text, header_rows=2).transactions
    assert baskets(found)[0] == {"Rate: food=good", "Rate: staff=poor", "Town=Alby"}
    assert baskets(load("a,a,b\n1,0,1\n0,1,1\n" * 2).transactions) == sets("a,b/a (2),b/a,b/a (2),b")


class Keyboard(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_numbered_choice(monkeypatch):
    path = EXPORTS / "pairs_no_header.csv"
    for typed, options, result in (
        ("9\n\n", "--transaction 1 --item 2 --no-header", "4 "),
        ("2\n", "--layout", "8 "),
    ):
        monkeypatch.setattr(sys, "stdin", Keyboard(typed))
        status, out, err = attempt("mine", path, terminal=True)
        assert (status, out.startswith(result), f"Next time, pass {options}" in err) == (0, True, True)
        assert "1.  one line per item" in err
        assert "\n    tall, leafy\n    tall, evergreen\n" in err
    monkeypatch.setattr(sys, "stdin", Keyboard(""))
    assert attempt("mine", path, terminal=True).status == 1


def test_a_script_gets_one_offer_a_line():
    first, *lines = refusal("mine", EXPORTS / "pairs_no_header.csv").splitlines()
    assert first.endswith("Pass one of these:")
    assert lines[0] == "  --transaction 1 --item 2 --no-header for one line per item, starting with 'tall', 'leafy'"
    assert lines[-1].startswith("  --layout baskets for")


@pytest.mark.parametrize("stray", ["#DIV/0!", "unknown"])
def test_a_stray_cell_among_numbers_is_named(tmp_path, stray):
    path = tmp_path / "a.csv"
    path.write_text((EXPORTS / "error_cell_in_numbers.csv").read_text().replace("#DIV/0!", stray))
    assert offers(path, columns=["plan", "fee"])[0] == {"bins": 4}
    for reader, data in ((read, path), (read_table, path), (read_table, pl.read_csv(path))):
        with pytest.raises(InputError, match=f"'{stray}' in column 'fee'"):
            reader(data, Plan.from_options(bins=4))
    assert len(read(path, Plan.from_options(bins=4, missing=stray)).transactions.labels) == 10


def test_a_few_numbers_among_words_stay_text(load):
    assert "doors=5more" in load("doors,sky\n2,a\n3,a\n4,b\n5more,b\n", bins=2, header=True).transactions.labels


@pytest.mark.parametrize("name", ["context_named_objects.csv", "cross_table.txt"])
def test_the_objects_of_a_context_keep_their_names(name):
    transactions = read(EXPORTS / name, Plan.from_options(layout="context")).transactions
    assert (transactions.ids.to_list(), baskets(transactions)) == (["sparrow", "bat", "terrier"], EXPECTED[name])


@pytest.mark.parametrize("options", [{}, {"item": "products.id", "name": "products.title"}, {"transaction": "id"}])
def test_the_products_of_json_orders_have_names(options):
    path = EXPORTS / "carts_with_titles.json"
    reading = read(path, Plan.from_options(**options))
    carts = json.loads(path.read_text())
    assert shown(reading) == [{product["title"] for product in cart["products"]} for cart in carts]
    assert baskets(reading.transactions) == [set(map(int, basket)) for basket in EXPECTED[path.name]]


@pytest.mark.parametrize(
    ("cell", "time_format"),
    [
        ("2026/08/10 5:30:00 PM GMT+5:30", None),
        ("2026/08/10 5:30:00 PM GMT+5:30", "%Y/%m/%d"),
        ("2026/08/10 8:00:00 AM GMT-4", None),
        ("2026/08/10 12:00:00 PM EST", None),
        ("46244.5", None),
    ],
)
def test_the_times_of_forms_and_of_excel(load, cell, time_format):
    transactions, *_ = load(f"at,items\n{cell},a\n", item="items", layout="baskets", time="at", time_format=time_format)
    assert transactions["time"].to_list() == [datetime(2026, 8, 10, 12)]


def test_arff_dates_have_the_form_that_is_declared(load):
    text = (
        "@relation r\n@attribute at date \"MM/dd/yyyy 'at' HH:mm\"\n@attribute a {x}\n@data\n'01/02/2026 at 09:30',x\n"
    )
    assert load(text, file="a.arff", time="at").transactions["time"].to_list() == [datetime(2026, 1, 2, 9, 30)]


@pytest.mark.parametrize("head", ["", '@FILETYPE="Event sequence"\n'])
def test_the_times_of_spmf_are_no_items(load, head):
    assert baskets(load(head + "1 2 3 5|6\n2|7\n", file="a.txt").transactions) == sets("1,2,3,5/2")


def test_a_code_with_its_name_is_one_reading_whatever_the_names_hold():
    frame = pl.DataFrame(order_lines(random.Random(0))).select(id_venta="甲", código="丙", texto="丁")
    frame = frame.with_columns(pl.col("texto").replace("un büyük", "un; büyük"))
    assert read(frame, Plan()).plan.shown().items() >= {"item": "código", "name": "texto"}.items()


def test_the_description_is_the_item_where_some_lines_have_no_code():
    frame = pl.DataFrame(order_lines(random.Random(0)))
    frame = frame.select(Order="甲", Sku=pl.col("丙").replace("U3", None), Product="丁")
    assert set(read(frame, Plan()).transactions.labels) == set(CATALOGUE)


def test_the_number_of_a_line_is_not_the_first_offer():
    frame = pl.DataFrame(order_lines(random.Random(0))).select(order_id="甲", dish_id="丙")
    frame = frame.insert_column(0, pl.Series("entry_id", [3 * (at - at % 50 // 49) for at in range(frame.height)]))
    assert offers(frame)[0]["item"] == "dish_id"


def test_an_item_heading_above_mostly_empty_cells_does_not_decide():
    frame = pl.DataFrame(order_lines(random.Random(0)))
    log = frame.select(case_id="甲", article=pl.when(pl.col("乙") == 1).then(157), step="丁")
    assert offers(log)[0]["item"] == "step"


def test_a_stock_list_sorted_by_a_figure_is_not_taken_for_order_lines():
    stock = pl.DataFrame({"item": CATALOGUE, "to buy": [13, 6, 6, 4, 4, 2, 1, 1, 0, 0, 0, 0]})
    assert {"layout": "categorical"} in offers(stock)


def test_a_stray_cell_in_the_first_row_makes_no_header_of_it(load):
    rows = [f"{'#DIV/0!' if at == 0 else at % 5},{'NS'[at % 2]}\n" for at in range(30)]
    assert load("rooms,region\n" + "".join(rows)).transactions.n == 30


def test_the_columns_that_pandas_numbers_may_be_a_table(load):
    rows = [f"{at},{'NS'[at % 2]},{('sun', 'fog', 'rain')[at % 3]}\n" for at in range(30)]
    assert load(",0,1\n" + "".join(rows)).plan.layout == "categorical"


def test_an_offer_shows_the_items_that_it_gives():
    with pytest.raises(AmbiguousError) as question:
        read(EXPORTS / "survey_two_header_rows.csv", Plan())
    assert list(map(set, question.value.offers[0].transactions)) == EXPECTED["survey_two_header_rows.csv"]


def test_a_plain_key_does_not_make_any_column_that_varies_the_item():
    rng = random.Random(0)
    frame = pl.DataFrame(order_lines(rng)).select(order_id="甲", sum="庚")
    frame = frame.with_columns(paid_by=pl.Series(rng.choices(["cash", "card", "cheque", "voucher"], k=frame.height)))
    assert {"layout": "categorical"} in offers(frame)


@pytest.mark.parametrize("mark", ["|", ";", ", "])
def test_titles_that_hold_a_separator_are_items_of_order_lines(mark):
    frame = pl.DataFrame(order_lines(random.Random(0))).select(order_id="甲", product="丁", qty="戊")
    frame = frame.with_columns(pl.col("product").str.replace(" ", mark))
    assert set(read(frame, Plan()).transactions.labels) == set(frame["product"])


def test_a_key_whose_heading_runs_into_id_is_offered_first():
    rng = random.Random(0)
    rows = [(deck, "AB"[deck % 2], card) for deck in range(40) for card in rng.sample(range(100, 190), 20)]
    assert offers(pl.DataFrame(rows, ["deckid", "hero", "code"], orient="row"))[0]["transaction"] == "deckid"


def test_a_one_hot_table_passes_over_a_year_and_a_sex(load):
    rows = [f"{2006 + at % 4},{'FFM'[at % 3]},{at % 3},{at % 2}\n" for at in range(12)]
    assert set(load("year,sex,a,b\n" + "".join(rows), layout="one-hot").transactions.labels) == {"a", "b"}


def test_quantities_without_a_header_are_offered_as_one_hot(tmp_path):
    rng = random.Random(0)
    (tmp_path / "a.csv").write_text("\n".join(",".join(rng.choices("0000123", k=9)) for _ in range(40)))
    assert offers(tmp_path / "a.csv")[0] == {"layout": "one-hot", "header": False}


def test_a_question_with_a_digit_is_a_heading_above_codes(load):
    rows = [f"{9000 + 7 * at},Z{at % 3}{at % 2},{'NS'[at % 2]}\n" for at in range(30)]
    assert load("Respondent,Your 5-digit code?,Region\n" + "".join(rows)).transactions.n == 30


def test_cells_between_double_colons(load):
    genres = ["Drama", "Comedy|Drama", "War|Drama|Crime"]
    text = "".join(f"{at + 1}::Film {'ABCDEFGHIJKL'[at]}: Part 2 (1995)::{genres[at % 3]}\n" for at in range(12))
    transactions, plan, *_ = load(text)
    assert (
        baskets(transactions) == baskets(load(text, plan).transactions) == [set(each.split("|")) for each in genres] * 4
    )


def test_stays_that_overlap_are_offered_first():
    rng = random.Random(0)
    turns = [*range(16), 14, 15, 14]
    rows = [(7001 + 37 * stay, drug) for stay in turns for drug in rng.sample(CATALOGUE, rng.randint(3, 8))]
    frame = pl.DataFrame(rows, ["hadm_id", "drug"], orient="row").with_columns(ward=pl.lit("A"))
    assert offers(frame)[0] == {"transaction": "hadm_id", "item": "drug"}


def test_a_table_with_scores_in_several_columns_is_offered_with_bins():
    rng = random.Random(0)
    rows = [(rng.choice("FM"), rng.choice("ABC"), *rng.sample(range(30, 99), 3)) for _ in range(200)]
    assert offers(pl.DataFrame(rows, ["sex", "group", "maths", "reading", "writing"], orient="row"))[0] == {"bins": 4}


def test_an_id_that_occurs_twice_is_still_no_item():
    table = pl.DataFrame({"cardid": [7, *range(7, 400, 9)]}).with_columns(sky=pl.lit("sun"), wind=pl.lit("low"))
    assert set(read(table, Plan()).transactions.labels) == {"sky=sun", "wind=low"}


def test_coordinates_before_baskets_are_no_items(load):
    rng = random.Random(0)
    rows = [rng.sample(CATALOGUE, rng.randint(1, 5)) for _ in range(40)]
    text = "".join(f"{rng.uniform(33, 35):.4f},{rng.uniform(-119, -117):.4f},{','.join(row)}\n" for row in rows)
    assert baskets(load(text).transactions) == list(map(set, rows))


def test_a_list_of_single_items_is_still_a_rival():
    rows = [(CATALOGUE[at : at + 3], ["new"] * (at == 2)) for at in range(9)]
    assert offers(pl.DataFrame(rows, ["goods", "tags"], orient="row")) == [{"item": "goods"}, {"item": "tags"}]


def test_an_item_heading_above_row_numbers_is_passed_over():
    frame = pl.DataFrame(order_lines(random.Random(0))).select(order_id="甲", product_id="丙").with_row_index("item_id")
    assert read(frame, Plan()).plan.shown()["item"] == "product_id"


def test_orders_of_one_row_each_are_first_offered_as_a_table():
    frame = pl.DataFrame(order_lines(random.Random(0))).select(product="丁", weight="庚").with_row_index("order_id")
    assert offers(frame)[0] == {"bins": 4}


def test_the_times_of_a_log_are_not_offered_as_items(tmp_path):
    rng = random.Random(0)
    rows = [f"10.0.0.{rng.randrange(9)} [02/Jan/2026:09:{at // 2:02}:00] /p{rng.randrange(30)}" for at in range(90)]
    (tmp_path / "a.log").write_text("\n".join(rows))
    assert "2" not in [each.get("item") for each in offers(tmp_path / "a.log")]
    assert offers(tmp_path / "a.log")[0] == {"transaction": "1", "item": "3", "header": False}
