"""What rulebase wrote beside the data is never read as data."""

import shutil

import pytest
from support.cli import EXAMPLES

import rulebase
from rulebase import InputError

BASKETS = EXAMPLES / "baskets.csv"


@pytest.fixture(scope="module")
def shop():
    return rulebase.mine(BASKETS, min_count=8)


@pytest.fixture(scope="module")
def results(shop):
    change = shop.copy().add(EXAMPLES / "more_baskets.csv")
    rules = shop.rules()
    return [
        rules,
        rules.clear(),
        shop.rules("findings"),
        shop.itemsets(),
        shop.concepts(),
        shop.items(),
        shop.recommend([["bread"]]),
        shop.score(BASKETS),
        rulebase.predictors(BASKETS, "bread"),
        change.rules(),
        change.shifts(),
        change.concepts(),
        rulebase.reduce(rulebase.mine(EXAMPLES / "animals.cxt"))[1],
    ]


@pytest.fixture
def folder(tmp_path):
    shutil.copy(BASKETS, tmp_path / "data.csv")
    return tmp_path


def assert_refused(shop, paths, name):
    model = shop.copy()
    for take in (rulebase.mine, model.add):
        with pytest.raises(InputError, match=name):
            take(paths)
    assert model.n_transactions == shop.n_transactions


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"])
@pytest.mark.parametrize("stem", ["before", "later"])
def test_results_in_a_folder(shop, results, folder, stem, suffix):
    for frame in results:
        rulebase.export(frame, folder / (stem + suffix))
        assert_refused(shop, folder, stem + suffix)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".jsonl", ".xlsx", ".cxt"])
@pytest.mark.parametrize("stem", ["before", "later"])
def test_exported_transactions_are_read_only_by_themselves(shop, folder, stem, suffix):
    path = folder / (stem + suffix)
    if suffix == ".cxt":
        rulebase.export_context(shop, path)
    else:
        rulebase.export(shop.transactions(), path)
    assert_refused(shop, folder, path.name)
    assert rulebase.mine(path, min_count=8).rules().equals(shop.rules())


@pytest.mark.parametrize("name", ["a.svg", "a.dot", "a.tex", "a.html", "a.rb"])
def test_other_output_in_a_glob(shop, folder, name):
    if name == "a.html":
        rulebase.report(shop, folder / name)
    else:
        (shop if name == "a.rb" else rulebase.diagram(shop, top=5)).save(folder / name)
    assert_refused(shop, sorted(folder.glob("*")), name)


@pytest.mark.parametrize("data", ["", [""], [str(BASKETS), ""]])
def test_an_empty_path_is_not_the_current_folder(shop, data):
    assert_refused(shop, data, "The path is empty")


@pytest.mark.parametrize("option", ["group", "time", "weight", "name"])
def test_an_empty_option_is_not_passed_over(option):
    with pytest.raises(InputError, match=f"{option}= is empty"):
        rulebase.mine(BASKETS, **{option: ""})
