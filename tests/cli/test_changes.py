import re

import polars as pl
import pytest
from support.cli import (
    BASKETS,
    EXAMPLES,
    INVOICE_OPTIONS,
    MORE_BASKETS,
    attempt,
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

MARCH, QUIET_DAY, BUSY_WEEK = (EXAMPLES / "cafe" / f"{name}.csv" for name in ("march", "april-1", "april-2-to-8"))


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
    status, out, err = attempt("remove", model, MORE_BASKETS, "--basis", "all", "--output", tmp_path / "c.csv")
    assert (status, "was updated and saved" in err, "480 → 400" in out) == (1, True, True)
    assert "undo it" in err
    assert info(model)["transactions"] == 400


@pytest.fixture
def cafe(tmp_path):
    return mined(tmp_path, MARCH, "--time", "Date", name="cafe.rb")


def test_an_ordinary_night_says_so(cafe):
    out = command("add", cafe, QUIET_DAY, "--exit-code").out
    assert out == "Transactions: 1,378 → 1,423 (45 added).\n\nNo change beyond chance.\n"


def test_the_report_is_plain_and_says_what_the_other_views_say(cafe, tmp_path):
    old = rulebase.load(cafe)
    status, out, _ = attempt("add", cafe, BUSY_WEEK, "--exit-code", "--shifts", tmp_path / "shifts.parquet")
    assert status == 3
    assert "New iced tea in 11.1% of transactions (40 of 361), and in none of 1,378 before" in rows(out)
    assert re.search(r"scone was in all \d+ transactions with clotted cream, but is not in transaction 11528", out)
    assert not re.search("genitor|concept|basis|n/a", out)
    change = rulebase.diff(old, rulebase.load(cafe))
    assert pl.read_parquet(tmp_path / "shifts.parquet").equals(change.shifts())
    verdict = out.splitlines()[2]
    assert verdict.startswith("4 shifts")
    assert verdict in repr(change)
    assert verdict in change._repr_html_()


def test_filters_reach_the_shifts_the_broken_rules_and_the_export(cafe, tmp_path):
    out = command("add", cafe, BUSY_WEEK, "--lacks", "iced tea", "--lacks", "scone", "-o", tmp_path / "c.csv").out
    assert "3 shifts" in out
    assert not re.search("iced tea|scone", out + (tmp_path / "c.csv").read_text())


def test_a_repeated_update_keeps_the_files_of_the_first(cafe, tmp_path):
    files = tmp_path / "changes.csv", tmp_path / "shifts.csv"
    job = ("add", cafe, BUSY_WEEK, "--output", files[0], "--shifts", files[1])
    command(*job)
    contents = [file.read_text() for file in files]
    _, out, err = command(*job)
    assert [file.read_text() for file in files] == contents
    assert min(content.count("\n") for content in contents) > 1
    assert "361 skipped" in out
    assert "left as it is" in err


def test_the_model_is_saved_before_anything_is_listed(cafe, monkeypatch):
    def out_of_memory(*_, **__):
        raise MemoryError

    monkeypatch.setattr("rulebase.render.changes.change_summary", out_of_memory)
    assert "updated and saved" in refusal("add", cafe, QUIET_DAY)
    assert info(cafe)["transactions"] == 1423


def test_a_window_counts_what_expired_and_what_came_too_old(tmp_path):
    model = mined(tmp_path, QUIET_DAY, "--time", "Date", "--window", "3d")
    out = command("add", model, BUSY_WEEK, "--expire").out
    assert re.search(r"\d+ added, 45 expired, \d+ too old for the window", out)
    assert "(1,378 too old for the window)" in command("add", model, MARCH).out
    assert "do not return" in command("remove", model, 11784).out


def test_one_transaction_that_broke_many_rules_is_one_line(tmp_path):
    pairs = "".join(f"left{n},right{n}\nright{n}\nother\n" for n in range(6)) * 20
    model = mined(
        tmp_path, written(tmp_path / "old.csv", pairs + "rare,too\n" * 3), "--layout", "baskets", "--no-header"
    )
    out = command("add", model, written(tmp_path / "new.csv", "left0,left1,left2,left3,rare\nleft5\n")).out
    assert rows(out)[-2:] == [
        "Transaction 363 (5 items) broke 4 rules, such as this one: right0 was in all 20 transactions with left0",
        "right5 was in all 20 transactions with left5, but is not in transaction 364",
    ]


def test_rules_of_a_few_huge_baskets_had_no_evidence(tmp_path):
    wares = [f"ware{n}" for n in range(150)]
    huge = "".join(",".join(["crate", *wares[n + 1 :]]) + "\n" for n in range(12))
    old = written(tmp_path / "old.csv", huge + "\n".join(wares * 5))
    model = mined(tmp_path, old, "--layout", "baskets", "--no-header", "--min-count", 12)
    assert rulebase.load(model).add([["crate"]]).broken().height
    assert "broke" not in command("add", model, written(tmp_path / "new.csv", "crate\n")).out


def test_an_item_that_stays_away_is_no_news(tmp_path):
    model = mined(tmp_path, written(tmp_path / "old.csv", "a,b\nc\n" * 500), "--layout", "baskets", "--no-header")
    night = written(tmp_path / "new.csv", "a\nc\n" * 40)
    assert rows(command("add", model, night).out)[3].startswith("Gone b in none of 80 transactions")
    assert rows(command("add", model, night, "--again").out)[3].startswith("Still down b in none")


def test_the_exact_change_comes_with_a_basis_or_a_threshold_and_for_a_context(cafe, tmp_path):
    out = command("add", cafe, BUSY_WEEK, "--basis", "findings").out
    assert re.search(r"Findings: \d+ added", out)
    assert "orange juice → croissant" in out
    assert "Rules of the compact basis" in command("threshold", cafe, "--min-count", 20).out
    context = mined(tmp_path, EXAMPLES / "animals.cxt", name="animals.rb")
    out = command("remove", context, "--id", rulebase.load(context).transactions()["id"][0]).out
    assert "Concepts: " in out
    assert "chance" not in out


def test_contrast_compares_segments_and_the_recent_stretch(cafe):
    assert attempt("contrast", MARCH, "--by", "Branch", "--exit-code").status == 3
    shifts = listed("contrast", MARCH, "--by", "Branch").filter(kind="more common")
    assert set(shifts["group", "consequent"].rows()) == {("Station", "{espresso}"), ("Park", "{lemonade}")}
    assert "More common  oat latte" in command("contrast", cafe, "--since", "10d").out
    assert "No change beyond chance" in command("contrast", cafe, "--since", "10d", "--lacks", "oat latte").out
    assert "no columns" in refusal("contrast", cafe, "--by", "Branch")
