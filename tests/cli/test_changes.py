import polars as pl
import pytest
from support.cli import (
    BASKETS,
    EXAMPLES,
    INVOICE_OPTIONS,
    MORE_BASKETS,
    baskets,
    command,
    info,
    listed,
    mined,
    refusal,
    rows,
    written,
)

import rulebase


@pytest.fixture
def model(tmp_path):
    return mined(tmp_path, BASKETS, "--min-count", 4)


def test_add_shows_what_broke_and_exports_the_change(model, tmp_path):
    old = rulebase.load(model)
    out = command("add", model, MORE_BASKETS, "--output", tmp_path / "change.parquet", "--moved").out
    breakers = [
        400 + n for n, items in enumerate(baskets(MORE_BASKETS)) if "parmesan" in items and "pasta" not in items
    ]
    lines = rows(out)
    assert "Transactions: 400 → 480 (80 added)." in lines
    at = lines.index("28 → 29 100% → 93.5% 5.88 → 5.68 parmesan → pasta")
    assert lines[at + 1] == "broken by {} and {}".format(*breakers)
    assert "0 → 15 n/a → 88.2% n/a → 20.17 charcoal → sausages" in lines
    assert "Figures moved" in out
    expected = rulebase.diff(old, rulebase.load(model)).rules(moved=True)
    assert pl.read_parquet(tmp_path / "change.parquet").equals(expected)


def test_diff_shows_what_add_showed(model, tmp_path):
    later = mined(tmp_path, BASKETS, "--min-count", 4, name="later.rb")
    assert command("add", later, MORE_BASKETS).out == command("diff", model, later).out


def test_a_file_counts_once_unless_asked_again(model):
    _, out, err = command("add", model, BASKETS)
    assert "Nothing changed" in out
    assert "--again" in err
    command("add", model, BASKETS, "--again")
    assert info(model)["transactions"] == 800


@pytest.mark.parametrize("what", [[MORE_BASKETS], range(400, 480)])
def test_remove_undoes_add(model, what):
    before = listed("rules", model)
    command("add", model, MORE_BASKETS)
    assert "480 → 400 (80 removed)" in command("remove", model, *what).out
    assert listed("rules", model).equals(before)


def test_remove_asks_when_a_name_is_both_an_id_and_a_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "7", "milk,bread\n")
    assert "--id 7" in refusal("remove", model, 7)
    command("remove", model, "--id", 7)
    assert 7 not in listed("transactions", model)["id"]


def test_add_remembers_the_reading_and_options_override_it(tmp_path):
    first, second = sorted((EXAMPLES / "invoices").iterdir())
    model = mined(tmp_path, first, *INVOICE_OPTIONS, "--min-count", 2)
    renamed = written(tmp_path / "renamed.csv", second.read_text().replace("Code", "Article", 1))
    assert "Code" in refusal("add", model, renamed)
    command("add", model, renamed, "--item", "Article")
    assert listed("rules", model).equals(listed("mine", EXAMPLES / "invoices", *INVOICE_OPTIONS, "--min-count", 2))
    assert "--where 'Quantity > 0'" in command("info", model).out
    assert '"Saucer, blue"' in command("count", model, "00112").out


@pytest.mark.parametrize(
    "mistake",
    [
        ["--basis", "genric"],
        ["--min-confidence", "60"],
        ["--output", "change.pdf"],
        ["--output", "nowhere/change.csv"],
        ["--max-size", "10"],
        ["--lacks", "no such item"],
        ["--alpha", "5"],
        ["--shifts", "shifts.pdf"],
        ["--shifts", "same.csv", "--output", "same.csv"],
        ["missing.csv"],
    ],
)
def test_a_failed_update_saves_nothing(model, tmp_path, monkeypatch, mistake):
    monkeypatch.chdir(tmp_path)
    content = model.read_bytes()
    refusal("add", model, MORE_BASKETS, *mistake)
    assert model.read_bytes() == content


def test_a_change_too_large_to_list_still_lands(model, tmp_path):
    out = command("add", model, MORE_BASKETS, "--basis", "all", "--max-size", 1200).out
    assert "too large to list" in out
    assert "400 → 480" in out
    assert "was updated" in refusal("remove", model, MORE_BASKETS, "--basis", "all", "--output", tmp_path / "c.csv")
    assert info(model)["transactions"] == 400
