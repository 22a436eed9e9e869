"""Known figures for public files, through the command."""

import shlex

import pytest
from support.cli import command, info, mined

INVOICES = "--transaction InvoiceNo --item StockCode"


@pytest.mark.parametrize(
    ("file", "reading", "transactions", "items", "min_count", "concepts", "generators"),
    [
        ("groceries.csv", "", 9835, 169, 10, 13465, 13465),
        ("Market_Basket_Optimisation_padded.csv", "", 7501, 119, 10, 4846, 4846),
        ("BreadBasket_DMS.csv", "--transaction Transaction --item Item", 9531, 95, 10, 538, 538),
        ("online_retail_by_day", INVOICES, 2025, 2822, 33, 682, 682),
        ("online_retail_by_day", f"{INVOICES} --where 'Quantity > 0'", 1629, 2805, 33, 668, 668),
        ("basket_analysis.csv", "", 999, 16, 10, 12212, 12212),
        ("Coursetopics.csv.gz", "", 365, 8, 1, 129, 146),
        ("mushrooms.csv", "", 8124, 119, 812, 4897, 7631),
        ("supermarket.arff", "", 4627, 124, 694, 2074, 2074),
        ("foodmart_utility.txt", "", 4141, 1559, 2, 2968, 3488),
        ("spmf_contextPasquierWithNames.txt", "", 5, 5, 1, 7, 10),
    ],
)
def test_files(public_data, file, reading, transactions, items, min_count, concepts, generators):
    out = command(
        "mine", public_data / "files" / file, *shlex.split(reading), "--min-count", min_count, "--basis", "generic"
    ).out
    assert out.splitlines()[:2] == [
        f"{transactions:,} transactions with {items:,} items.",
        f"{concepts:,} concepts and {generators:,} generators at min count {min_count}.",
    ]


@pytest.mark.parametrize(
    ("file", "concepts", "implications"),
    [
        ("livingbeings_en.cxt", 19, [10, 7]),
        ("tealady.cxt", 65, [23, 20]),
        ("music_en.cxt", 163, [19, 17]),
        ("seasoningplanner_de.cxt", 532, [553, 438]),
        ("par10.cxt", 42, [62, 62]),
        ("Diagnosis.ctx", 88, [43, 39]),
        ("eu_countries_burmeister.cxt", 6, [8, 6]),
        ("bob-ross.cxt", 3463, []),
    ],
)
def test_contexts(public_data, tmp_path, file, concepts, implications):
    model = mined(tmp_path, public_data / "contexts" / file)
    assert info(model)["concepts"] == concepts
    for min_count, expected in enumerate(implications):
        command("threshold", model, "--min-count", min_count)
        assert len(command("rules", model, "--basis", "duquenne-guigues", "-o", "-").out.splitlines()) == 1 + expected


def test_days_added_one_by_one_equal_all_at_once(public_data, tmp_path):
    first, *later = days = sorted((public_data / "files" / "online_retail_by_day").iterdir())
    options = (*INVOICES.split(), "--min-count", 33)
    nightly, at_once = mined(tmp_path, first, *options), mined(tmp_path, *days, *options, name="at_once.rb")
    for day in [*later[:7], later[3], *later[7:]]:
        command("add", nightly, day)
    assert info(nightly) == info(at_once)
    for name in ("concepts", "rules", "transactions"):
        assert command(name, nightly, "-o", "-").out == command(name, at_once, "-o", "-").out
