import json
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
    breakers = [n + 1 for n, items in enumerate(baskets(MORE_BASKETS)) if "parmesan" in items and "pasta" not in items]
    lines = rows(out)
    assert "Baskets: 400 → 480 (80 added)." in lines
    at = lines.index("28 → 29 100% → 93.5% 5.88 → 5.68 parmesan → pasta")
    assert re.fullmatch(
        r"broken by basket {} of its file \(.+\) and basket {} of its file \(.+\)".format(*breakers), lines[at + 1]
    )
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


def test_old_news_is_one_line_and_no_cause_for_the_exit_code(tmp_path):
    march = pl.read_csv(MARCH)
    for name, days in {"old": pl.col("Date") < "2026-03-31", "new": pl.col("Date") >= "2026-03-31"}.items():
        march.filter(days).write_csv(tmp_path / f"{name}.csv")
    model = mined(tmp_path, tmp_path / "old.csv")
    status, out, _ = attempt("add", model, tmp_path / "new.csv", "--exit-code")
    assert (status, rows(out)[3][:21]) == (3, "More common oat latte")
    out = command("add", model, QUIET_DAY, "--exit-code", "--shifts", tmp_path / "shifts.csv").out
    assert out == "Baskets: 1,378 → 1,423 (45 added).\n\nNothing new beyond chance.\nOngoing  oat latte\n"
    assert pl.read_csv(tmp_path / "shifts.csv").select("consequent", "ongoing").rows() == [("{oat latte}", True)]


def test_the_report_is_plain_and_says_what_the_other_views_say(cafe, tmp_path):
    old = rulebase.load(cafe)
    status, out, _ = attempt("add", cafe, BUSY_WEEK, "--exit-code", "--shifts", tmp_path / "shifts.parquet")
    assert status == 3
    iced_tea = (
        "New iced tea in 11.1% of baskets since 2 April (40 of 361, 29 known customers), and in none of 1,378 before"
    )
    assert f"{iced_tea}; worth 124 more" in rows(out)
    assert not re.search("genitor|concept|basis|n/a|broke", out)
    change = rulebase.diff(old, rulebase.load(cafe))
    assert pl.read_parquet(tmp_path / "shifts.parquet").equals(change.shifts())
    assert f"{change}\n" == out
    verdict = out.splitlines()[2]
    assert verdict.startswith("4 shifts")
    assert verdict in repr(change)
    assert verdict in change._repr_html_()


def test_json_holds_the_report_and_its_figures(cafe):
    report = str(rulebase.load(cafe).add(BUSY_WEEK))
    assert "standard output" in refusal("add", cafe, BUSY_WEEK, "--json", "--shifts", "-")
    status, out, _ = attempt("add", cafe, BUSY_WEEK, "--json", "--exit-code", "--broken")
    found = json.loads(out)
    assert (status, found["news"], found["transactions"]["added"]) == (3, 4, 361)
    assert found["text"].startswith(report)
    assert found["text"].endswith("scone was in all 89 baskets with clotted cream, but is not in basket 11528")
    assert [(rule["consequent"], rule["broken_by"]) for rule in found["broken"]] == [(["scone"], ["11528"])]
    assert ("appeared", ["iced tea"], "2026-04-02") in [
        (s["kind"], s["consequent"], s["since"]) for s in found["shifts"]
    ]
    assert json.loads(command("contrast", MARCH, "--by", "Branch=Park", "--json").out)["shifts"][0]["group"] == "Park"


def test_a_stock_out_is_told_in_days_and_money(cafe, tmp_path):
    pl.read_csv(BUSY_WEEK).filter(pl.col("Item") != "soup").write_csv(tmp_path / "week.csv")
    soup = pl.read_csv(MARCH).filter(Item="soup")["Price"].sum()
    out = command("add", cafe, tmp_path / "week.csv").out
    assert f"Gone soup: no sales for 7 days, usually {soup * 7 / 32:.0f} a week" in " ".join(rows(out))


def test_filters_reach_the_shifts_the_broken_rules_and_the_export(cafe, tmp_path):
    out = command(
        "add", cafe, BUSY_WEEK, "--lacks", "iced tea", "--lacks", "scone", "--broken", "-o", tmp_path / "c.csv"
    ).out
    assert "3 shifts" in out
    assert not re.search("iced tea|scone", out + (tmp_path / "c.csv").read_text())


def test_a_repeated_job_loses_no_news(cafe, tmp_path):
    files = tmp_path / "changes.csv", tmp_path / "shifts.csv"
    job = ("add", cafe, BUSY_WEEK, "--output", files[0], "--shifts", files[1])
    first = command(*job).out
    contents = [file.read_text() for file in files]
    files[1].write_text("The shifts of an earlier night")
    status, out, err = attempt(*job, "--exit-code")
    assert (status, rows(out)[2:]) == (
        3,
        ["Nothing changed. 4 shifts beyond chance in the last add.", *rows(first)[3:]],
    )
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
    out = command("add", model, written(tmp_path / "new.csv", "left0,left1,left2,left3,rare\nleft5\n"), "--broken").out
    assert rows(out)[-2:] == [
        "basket 1 of its file (rare + left0 + left1 + …) broke 4 of these rules, such as this one: "
        "right0 was in all 20 baskets with left0",
        "right5 was in all 20 baskets with left5, but is not in basket 2 of its file (left5)",
    ]


def test_rules_of_a_few_huge_baskets_had_no_evidence(tmp_path):
    wares = [f"ware{n}" for n in range(150)]
    huge = "".join(",".join(["crate", *wares[n + 1 :]]) + "\n" for n in range(12))
    old = written(tmp_path / "old.csv", huge + "\n".join(wares * 5))
    model = mined(tmp_path, old, "--layout", "baskets", "--no-header", "--min-count", 12)
    assert rulebase.load(model).add([["crate"]]).broken().height
    assert "broke" not in command("add", model, written(tmp_path / "new.csv", "crate\n"), "--broken").out


def test_a_table_shows_broken_rules_unasked(tmp_path):
    table = "town,county\n" + "Ely,Cambs\nBath,Somerset\n" * 30
    model = mined(tmp_path, written(tmp_path / "towns.csv", table), "--layout", "categorical")
    out = command("add", model, written(tmp_path / "new.csv", "town,county\nEly,Somerset\n")).out
    assert "county=Cambs was in all 30 rows with town=Ely, but is not in row 1 of its file" in out


def test_one_customer_makes_no_rule_that_can_break(tmp_path):
    lines = [f"{n},{'regular' if n < 40 else n},{item}" for n in range(200) for item in ("ab" if n < 40 else "cd")]
    old, new = "receipt,card,item\n" + "\n".join(lines), "receipt,card,item\n200,7,a\n200,7,d\n"
    for customer, broke in {"card": False, "none": True}.items():
        roles = "--transaction", "receipt", "--item", "item", "--customer", customer
        model = mined(tmp_path, written(tmp_path / "old.csv", old), *roles, name=f"{customer}.rb")
        assert ("b was in all 40" in command("add", model, written(tmp_path / "new.csv", new), "--broken").out) == broke


def test_an_item_that_stays_away_is_no_news(tmp_path):
    model = mined(tmp_path, written(tmp_path / "old.csv", "a,b\nc\n" * 500), "--layout", "baskets", "--no-header")
    night = written(tmp_path / "new.csv", "a\nc\n" * 40)
    assert rows(command("add", model, night).out)[3].startswith("Gone b in none of 80 baskets")
    assert rows(command("add", model, night, "--again").out)[2:] == ["Nothing new beyond chance.", "Ongoing b"]


def test_the_exact_change_comes_with_a_basis_or_a_threshold_and_for_a_context(cafe, tmp_path):
    out = command("add", cafe, BUSY_WEEK, "--basis", "findings").out
    assert re.search(r"Findings: \d+ added", out)
    assert "orange juice → croissant" in out
    out = command("threshold", cafe, "--min-count", 20).out
    assert re.match(r"Baskets: 1,739. Min count: \d+ → 20.\n", out)
    assert "Rules of the compact basis" in out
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
