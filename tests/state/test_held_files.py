"""An add of several files passes over those that the model holds, and gives the model that reading them would."""

import random
from unittest import mock

import pytest

import rulebase
from rulebase.state import owner

KEY = {"transaction": "order", "item": "item", "min_count": 1}


def write_day(folder, day, more="", has_ids=True):
    rng = random.Random(day)
    baskets = {10 * day + at: rng.sample("abcdefghij", 3) for at in range(4)}
    lines = "order,item,price\n" + "".join(f"{id_},{item},{id_ % 2}\n" for id_ in baskets for item in baskets[id_])
    text = lines if has_ids else "".join(",".join(basket) + "\n" for basket in baskets.values())
    (folder / f"{day}.csv").write_text(text + more)


@pytest.fixture
def days(tmp_path):
    (folder := tmp_path / "days").mkdir()
    for day in range(1, 5):
        write_day(folder, day)
    return folder


def files_read(model, data, **options):
    with mock.patch.object(owner, "read", wraps=owner.read) as read:
        model.add(data, **options)
    return [path.stem for path in owner.expand_paths(read.call_args.args[0])]


def receipts(model):
    return dict(model.transactions()["id", "items"].rows())


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize("has_ids", [False, True])
def test_only_new_files_and_the_last_held_one_are_read(days, tmp_path, has_ids, in_folder):
    for day in range(1, 5):
        write_day(days, day, has_ids=has_ids)
    options = KEY if has_ids else {"layout": "baskets"}
    rulebase.mine(days, rows_in=tmp_path / "rows" if in_folder else None, **options).save(tmp_path / "shop.rb")
    model = rulebase.load(tmp_path / "shop.rb")
    for day in (5, 6):
        write_day(days, day, has_ids=has_ids)
        assert files_read(model, days) == [str(day - 1), str(day)]
    assert receipts(model) == receipts(rulebase.mine(days, **options))
    assert "24 skipped" in str(model.add(days))


def test_a_file_is_read_if_it_has_changed_or_the_model_has_lost_some_of_it(days):
    model = rulebase.mine(days, **KEY)
    model.remove(["20"])
    write_day(days, 1, more="19,z,1\n")
    assert files_read(model, days) == ["1", "2", "4"]
    assert receipts(model) == receipts(rulebase.mine(days, **KEY))


def test_files_are_read_under_other_options(days):
    model = rulebase.mine(days, where="price > 0", **KEY)
    model.set_reading(forget=["where"])
    model.add(days)
    assert model.n_transactions == 16


def test_an_order_that_spans_two_files_comes_back_whole(days):
    write_day(days, 1, more="20,z,1\n")
    model = rulebase.mine(days, **KEY)
    before = receipts(model)
    model.remove(["20"])
    model.add(days)
    assert receipts(model) == before


def test_held_files_take_up_room_in_a_window(days):
    model = rulebase.mine(days, window=12, **KEY)
    before = receipts(model)
    model.add(days)
    assert receipts(model) == before
