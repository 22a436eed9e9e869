"""A file that is read in pieces gives the model that the whole file gives."""

import gzip
import json
import random

import polars as pl
import pytest

import rulebase
from rulebase.api.model import Model
from rulebase.readers import Plan
from rulebase.state.intake import pieces_of, taken_in
from rulebase.state.routes import mined
from rulebase.state.snapshot import Settings

ITEMS = ["tea", "milk", "jam", "bread", "crème", "eggs", "rice", "salt", "oil", "figs"]
BASKETS = [sorted(rng.sample(ITEMS, rng.randint(1, 5))) for rng in [random.Random(1)] for _ in range(150)]
LINES = [(1000 + number, item) for number, basket in enumerate(BASKETS) for item in basket]
KEY = {"transaction": "order", "item": "item"}


def in_pieces(data, size=700, **options):
    plan = Plan.from_options(**options)
    pieces = pieces_of(data, plan, size)
    each = list(pieces.each)
    assert len(each) > 2
    return Model(mined(taken_in(pieces._replace(each=each), Settings(plan=plan))))


def baskets_of(model):
    return model.transactions()["items"].to_list()


def text_of(rows, mark=",", end="\n"):
    return "".join(mark.join(map(str, row)) + end for row in rows)


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


PADDED = [[*basket, *["NA"] * (5 - len(basket))] for basket in BASKETS]
NOTES = ['"two\nlines, and\nmore"', '12" pizza', '"say ""hi""\n"', "none"]
FILES = {
    "baskets.csv": (text_of(BASKETS), {}),
    "no last line end.csv": (text_of(BASKETS).rstrip(), {}),
    "blank lines.csv": (text_of(BASKETS, end="\n\n") + "\n" * 2000, {}),
    "windows.csv": ("\ufeff" + text_of(BASKETS, ";", "\r\n"), {}),
    "mac.txt": (text_of(BASKETS, " ", "\r"), {}),
    "wide.csv": (text_of(BASKETS).encode("utf-16"), {"encoding": "utf-16"}),
    "padded.csv": (text_of(PADDED), {}),
    "headed.csv": ("Items\n" + text_of(BASKETS), {}),
    "labelled.csv": (text_of([f"T{at}", *basket] for at, basket in enumerate(BASKETS)), {}),
    "one-hot.csv": (text_of([ITEMS, *([int(item in basket) for item in ITEMS] for basket in BASKETS)]), {}),
    "guessed.csv": (text_of([("order", "item"), *LINES]), {}),
    "titled.csv": ("Sales in May\n\n" + text_of([("order", "item"), *LINES]), KEY),
    "notes.csv": (text_of([("order", "item", "note"), *((*x, NOTES[at % 4]) for at, x in enumerate(LINES))]), KEY),
    "lines.csv.gz": (gzip.compress(text_of([("order", "item"), *LINES]).encode()), KEY),
    "orders.jsonl": ("".join(json.dumps({"items": basket}) + "\n" for basket in BASKETS), {}),
}


@pytest.mark.parametrize("name", FILES)
def test_pieces_of_text_give_every_basket_once(tmp_path, name):
    content, options = FILES[name]
    assert baskets_of(in_pieces(saved(tmp_path / name, content), **options)) == BASKETS


def test_pieces_of_parquet_give_every_basket_once(tmp_path):
    pl.DataFrame(LINES, ["order", "item"], orient="row").write_parquet(tmp_path / "lines.parquet", row_group_size=100)
    assert baskets_of(in_pieces(tmp_path / "lines.parquet")) == BASKETS


def test_the_lines_of_an_order_may_lie_in_any_pieces(tmp_path):
    by_item = sorted(LINES, key=lambda line: line[1])
    early = saved(tmp_path / "early.csv", "order,item\n7,tea\n")
    model = in_pieces([early, saved(tmp_path / "sorted.csv", text_of([("order", "item"), *by_item]))], **KEY)
    expected = {"7": ["tea"]} | {str(1000 + at): basket for at, basket in enumerate(BASKETS)}
    assert {str(id_): items for id_, items in model.transactions().rows()} == expected


def test_a_guessed_key_that_starts_again_in_another_piece_is_refused(tmp_path):
    path = saved(tmp_path / "two.csv", text_of([("order", "item"), *((1000 + n % 100, item) for n, item in LINES)]))
    with pytest.raises(rulebase.InputError, match="If the ids start again"):
        in_pieces(path)


def test_two_files_in_pieces_may_not_share_an_id(tmp_path):
    other = [(number, item.upper()) for number, item in LINES]
    paths = [saved(tmp_path / f"{at}.csv", text_of([("order", "item"), *x])) for at, x in enumerate([LINES, other])]
    with pytest.raises(rulebase.InputError, match="stands for two transactions"):
        in_pieces(paths, **KEY)


def test_pieces_that_are_alike_are_no_repeats(tmp_path):
    path = saved(tmp_path / "same.csv", "tea,milk\njam,eggs,rice\n" * 100)
    assert in_pieces(path, size=230).n_transactions == 200


def test_a_file_that_came_in_pieces_is_known_again(tmp_path):
    path = saved(tmp_path / "baskets.csv", text_of(BASKETS[:140]))
    model = in_pieces([path, saved(tmp_path / "copy.csv", text_of(BASKETS[:140]))])
    assert baskets_of(model) == BASKETS[:140]
    model.add(path)
    model.add(saved(path, text_of(BASKETS)))
    assert baskets_of(model) == BASKETS
    model.remove_data(path)
    assert model.n_transactions == 0


@pytest.mark.parametrize(
    ("name", "last", "message"),
    [
        ("a.csv", b"9,caf\xe9\n", "Line 1202 is not utf-8"),
        ("a.csv", b'9,"tea\n', "Line 1202 has a quote"),
        ("a.csv", b"9,tea,milk\n", "Row 1202 has more"),
        ("a.jsonl", b"tea\n", "Line 1202 does not fit"),
    ],
)
def test_a_fault_is_named_by_its_line_in_the_whole_file(tmp_path, name, last, message):
    rows = [("order", "item"), *(LINES * 4)[:1200]]
    text = text_of(rows) if name == "a.csv" else '{"order": 1, "item": "tea"}\n' * 1201
    with pytest.raises(rulebase.InputError, match=f"{name}: {message}"):
        in_pieces(saved(tmp_path / name, text.encode() + last), size=3000, **KEY)
