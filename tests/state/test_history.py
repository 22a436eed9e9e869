"""Histories in parts: what they answer, and which parts they leave unread."""

import random
from unittest import mock

import polars as pl
import pytest
from support.checks import assert_same_model

import rulebase
from rulebase.state.storage.parts import StoredPart

LINES = {"transaction": "Inv", "item": "Code"}
A_NIGHT = 10_000


def night(number):
    """Invoices in two series, as a shop has that marks its cancellations."""
    rng, first = random.Random(number), 100_000 + number * A_NIGHT
    ids = [f"C{id_}" if id_ % 50 == 0 else str(id_) for id_ in range(first, first + A_NIGHT)]
    items = [[f"i{int(40 * rng.random() ** 2)}" for _ in range(6)] for _ in ids]
    return pl.DataFrame({"Inv": ids, "Code": items}).explode("Code", empty_as_null=False)


@pytest.fixture
def in_parts(tmp_path):
    model = rulebase.mine(night(0), min_support=0.05, rows_in=tmp_path / "rows", **LINES)
    for number in range(1, 6):
        model.add(night(number))
        model.save(tmp_path / "model.rb")
    model.set_threshold(min_support=0.02)
    model.save(tmp_path / "model.rb")
    return rulebase.load(tmp_path / "model.rb")


def parts_read(model, update):
    parts = list(model._snapshot.history.parts)
    with mock.patch.object(StoredPart, "stat", autospec=True, side_effect=StoredPart.stat) as stat:
        update()
    return {parts.index(part) for (part,), _ in stat.call_args_list if part in parts}


def test_an_update_reads_only_the_parts_that_it_must(in_parts):
    batch = night(6).head(3000)
    assert parts_read(in_parts, lambda: in_parts.add(batch).rules()) == set()
    assert parts_read(in_parts, lambda: in_parts.add(night(4))) == {4}
    assert parts_read(in_parts, lambda: in_parts.remove(["C120050", "120051"]).rules()) == {2}
    data = pl.concat([*map(night, range(6)), batch]).filter(~pl.col("Inv").is_in(["C120050", "120051"]))
    assert_same_model(in_parts, rulebase.mine(data, min_support=0.02, **LINES))


def test_ids_are_found_in_parts_of_either_kind(tmp_path):
    model = rulebase.mine([["a"], ["b"]], min_count=1, rows_in=tmp_path)
    model.add([["c"]], ids=["x"])
    assert model.add([["b"]], ids=["1"]).transactions().is_empty()
    model.remove([0, "x"])
    assert model.transactions()["items"].to_list() == [["b"]]


def test_weights_count_as_repeated_rows():
    counted = pl.DataFrame({"Items": [["a", "b"], ["a"], ["b", "c"]], "Times": [3, 2, 4]})
    model = rulebase.mine(counted, item="Items", weight="Times", min_count=1, window=8)
    assert_same_model(model, rulebase.mine([["a", "b"]] * 2 + [["a"]] * 2 + [["b", "c"]] * 4, min_count=1))
    model.remove_data([["b", "c"]] * 3)
    model.remove([1])
    model.add([["c"]])
    assert_same_model(model, rulebase.mine([["a", "b"]] * 2 + [["b", "c"], ["c"]], min_count=1))
