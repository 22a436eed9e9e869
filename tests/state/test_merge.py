import math
import random
from datetime import date
from fractions import Fraction
from functools import partial
from unittest import mock

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.checks import PAPER, a_row, assert_matches, assert_same_model, concepts_of, words

import rulebase
from rulebase._engine.counting.rows import Rows
from rulebase.state import guard, routes

FIRST = [list(row) for row in ["abcdefgh", "abcef", "cdfgh", "efgh"]]
SECOND = [list(row) for row in ["g", "efh", "abcd", "bcd", "d"]]
a_threshold = st.one_of(
    st.builds(dict, min_count=st.integers(0, 5)), st.builds(dict, min_support=st.sampled_from(["0.1", "0.3", "0.6"]))
)
some_parts = st.lists(st.lists(a_row, max_size=7), min_size=2, max_size=5)


def merge_without_mining(*models, **options):
    """Fails rather than fall back on mining the union."""
    with mock.patch.object(routes, "mined", side_effect=AssertionError):
        return rulebase.merge(*models, **options)


merge_lattices = partial(merge_without_mining, method="lattices")


def count_for(threshold, n):
    return threshold.get("min_count", max(1, math.ceil(Fraction(threshold.get("min_support", 0)) * n)))


def test_the_merge_papers_example():
    first, second = rulebase.mine(FIRST, min_count=1), rulebase.mine(SECOND, min_count=1)
    merged = merge_lattices(first, second)
    sizes = [(model.n_concepts, model.n_generators, model.covers().height) for model in (first, second, merged)]
    assert sizes == [(8, 22, 12), (6, 9, 5), (19, 36, 32)]
    assert words(concepts_of(first)[frozenset("cdfgh")][1]) == {"d", "cg", "ch"}
    assert words(concepts_of(merged)[frozenset("cdfgh")][1]) == {"cg", "ch", "df", "dg", "dh"}


@given(some_parts, a_threshold, st.sampled_from([merge_lattices, rulebase.merge]))
def test_a_shared_threshold(parts, threshold, merge):
    rows, models = [row for part in parts for row in part], [rulebase.mine(part, **threshold) for part in parts]
    assert_matches(merge(*models), rows, count_for(threshold, len(rows)))
    for model, part in zip(models, parts, strict=True):
        assert_matches(model, part, count_for(threshold, len(part)), bases=[])


@given(some_parts, a_threshold, st.data())
def test_any_thresholds_and_later_updates(parts, threshold, data):
    rows = [row for part in parts for row in part]
    merged = merge_lattices(*(rulebase.mine(part, **data.draw(a_threshold)) for part in parts), **threshold)
    assert_same_model(merged, rulebase.mine(rows, **threshold))
    merged.add([list("abx")])
    merged.remove([0])
    rows = [*rows, list("abx")][1:]
    assert_matches(merged, rows, count_for(threshold, len(rows)), bases=["compact"])


@pytest.mark.parametrize("threshold", [{"min_count": 1}, {"min_count": 6}, {"min_support": 0.002}])
def test_parts_larger_than_one_piece(threshold):
    rng = random.Random(3)
    rows = [rng.sample(range(60), rng.randrange(14)) for _ in range(1500 if threshold.get("min_count") == 1 else 9000)]
    parts = [rulebase.mine(rows[i::2], **threshold) for i in range(2)]
    assert_same_model(merge_lattices(*parts), rulebase.mine(rows, **threshold))


def test_whole_lattices_need_no_rows():
    parts = rulebase.mine(FIRST, min_count=1), rulebase.mine(SECOND, min_count=1)
    with (
        mock.patch.object(Rows, "close", side_effect=AssertionError),
        mock.patch.object(guard, "mine_history", side_effect=AssertionError),
    ):
        merged = merge_lattices(*parts, min_count=2)
    assert_same_model(merged, rulebase.mine(FIRST + SECOND, min_count=2))


def test_default_ids_are_renumbered_and_given_ones_kept():
    default, given_ids = rulebase.mine([["a"], ["b"]], min_count=1), rulebase.mine([["c"]], ids=[1], min_count=1)
    merged = rulebase.merge(default, given_ids, default)
    merged.add([["d"]])
    assert merged.transactions().rows() == [(2, ["a"]), (3, ["b"]), (1, ["c"]), (4, ["a"]), (5, ["b"]), (6, ["d"])]


def test_a_transaction_in_two_parts_counts_once():
    first = rulebase.mine(PAPER[:6], ids=list("abcdef"), min_count=1)
    second = rulebase.mine(PAPER[4:], ids=list("efghi"), min_count=1)
    assert_matches(rulebase.merge(first, second), PAPER, 1)


def written(path, rows):
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    return path


X1, X2 = [list(row) for row in ["ab", "ac", "ab", "bc"]], [list(row) for row in ["ab", "bc"]]


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_file_in_several_models_counts_once(tmp_path, on_disk):
    x1, x2 = written(tmp_path / "x1.csv", X1), written(tmp_path / "x2.csv", X2)

    def mine(*files, **options):
        return rulebase.mine(files, min_count=1, rows_in=tmp_path / "rows" if on_disk else None, **options)

    for models in ([mine(x1), mine(x1, x2)], [mine(x2, x1), mine(x1), mine(x2)]):
        assert_matches(merged := rulebase.merge(*models), X1 + X2, 1, bases=[])
        merged.remove_data(x1)
        assert_matches(merged, X2, 1, bases=[])
    assert_matches(rulebase.merge(mine(x1), mine(x1, x2), again=True), X1 * 2 + X2, 1, bases=[])
    assert_matches(rulebase.merge(mine(x1), mine(x1, x1, again=True)), X1 * 2, 1, bases=[])
    first, second = mine(x1), mine(x1)
    first.remove([0, 1]), second.remove([0, 3])
    assert_matches(rulebase.merge(first, second), X1[1:], 1, bases=[])


def test_the_names_in_a_shared_file_count_once(tmp_path):
    header = ["id", "code", "name", "group"]
    typos = written(tmp_path / "typos.csv", [header, *([f"a{n}", "7", "tae", "drnik"] for n in range(3))])
    right = written(tmp_path / "right.csv", [header, *([f"b{n}", "7", "tea", "drink"] for n in range(5))])
    options = {"transaction": "id", "item": "code", "name": "name", "group": "group", "min_count": 1}
    few, rest, whole = (rulebase.mine(files, **options) for files in ([typos], [right], [typos, right]))
    for models in ([few, whole], [whole, few], [few, few, rest], [few, rest, whole]):
        merged = rulebase.merge(*models)
        assert merged.items()["item", "group"].rows() == [("tea", "drink")]
        merged.remove(["b0", "b1", "b2"])
        assert merged.items()["item", "group"].rows() == [("tae", "drnik")]


def test_a_window_of_so_many_drops_rows_only_on_request():
    models = [rulebase.mine(part, min_count=1, window=4) for part in (FIRST, SECOND[:4])]
    with pytest.raises(rulebase.InputError, match=r"would drop 4 of their 8.*window=8"):
        rulebase.merge(*models)
    for window, kept in [(6, 6), (8, 8), ("none", None)]:
        assert_matches(merged := rulebase.merge(*models, window=window), (FIRST + SECOND[:4])[-(kept or 8) :], 1)
        assert merged.window == kept
    assert rulebase.merge(*(rulebase.mine(part, min_count=1, window=9) for part in (FIRST, SECOND))).window == 9
    with pytest.raises(rulebase.InputError, match="different windows"):
        rulebase.merge(models[0], rulebase.mine(SECOND, min_count=1))


def on_days(shop, days, ids=None, **options):
    lines = {"id": ids or [f"{shop}{day}" for day in days], "item": shop, "day": [date(2026, 1, day) for day in days]}
    return rulebase.mine(pl.DataFrame(lines), transaction="id", item="item", time="day", min_count=1, **options)


@pytest.mark.parametrize("on_disk", [False, True])
def test_windows_go_by_time_where_there_is_one(tmp_path, on_disk):
    models = on_days("n", [1, 3, 5], window=3), on_days("s", [2, 4, 6], window=3)
    merged = rulebase.merge(*models, window=3, rows_in=tmp_path if on_disk else None)
    assert merged.transactions()["id"].to_list() == ["n5", "s4", "s6"]
    north = on_days("n", [1, 2, 3], window="3d")
    assert rulebase.merge(north, on_days("s", [2, 3, 4], window="3d")).n_transactions == 5
    with pytest.raises(rulebase.InputError, match="would drop 3"):
        rulebase.merge(north, on_days("s", [20, 21], window="3d"))


def test_receipt_numbers_that_recur_on_other_days():
    merged = rulebase.merge(on_days("a", [1, 1], ids=[1, 2]), on_days("a", [2, 1], ids=[1, 2]))
    assert merged.transactions()["id"].to_list() == ["1", "2", "1@2026-01-02"]


def test_models_that_were_read_differently():
    ages = [pl.DataFrame({"age": range(start, start + 40), "sex": ["f", "m"] * 20}) for start in (10, 30)]
    with pytest.raises(rulebase.InputError, match="same edges"):
        rulebase.merge(*(rulebase.mine(each, bins={"age": 2}, min_count=1) for each in ages))
    merged = rulebase.merge(*(rulebase.mine(each, bins={"age": [40]}, min_count=1) for each in ages))
    assert_same_model(merged, rulebase.mine(pl.concat(ages), bins={"age": [40]}, min_count=1))
    lines = pl.DataFrame({"id": [1, 2], "code": ["01", "02"], "name": ["tea", "jam"]})
    with pytest.raises(rulebase.InputError, match="read differently"):
        rulebase.merge(*(rulebase.mine(lines, transaction="id", item=item) for item in ("code", "name")))


@pytest.mark.parametrize("n_rows, min_count", [(60_000, 400), (30_000, 2000)], ids=["with slack", "without"])
def test_a_small_model_joins_a_large_one_at_a_shared_count_without_mining(n_rows, min_count):
    rng = random.Random(4)
    rows = [rng.sample(range(40), rng.randrange(10)) for _ in range(n_rows)]
    small, large = (rulebase.mine(part, min_count=min_count) for part in (rows[:300], rows[300:]))
    assert_same_model(merge_without_mining(small, large), rulebase.mine(rows, min_count=min_count))


def test_on_disk_only_the_models_above_their_share_are_mined_again(tmp_path):
    """The smaller model is too large a batch for a lattice of this size."""
    rng = random.Random(4)
    rows = [rng.sample(range(40), rng.randrange(12)) for _ in range(12_000)]
    large, small = rulebase.mine(rows[:8000], min_count=20), rulebase.mine(rows[8000:], min_count=30)
    merged = merge_without_mining(large, small, min_count=30, rows_in=tmp_path)
    assert_same_model(merged, rulebase.mine(rows, min_count=30))


def test_refusals():
    model = rulebase.mine([["a", "7", "café"]], ids=["x"], min_count=1)
    for other, message in [
        (rulebase.mine([["a"]], min_count=2), "different thresholds.*min_count="),
        (rulebase.mine([["b"]], ids=["x"], min_count=1), "id 'x'"),
        (rulebase.mine([["cafe\u0301"]], min_count=1), "spells the item"),
        (rulebase.mine([["7.0"]], min_count=1), "spells the item '7.0'"),
        (rulebase.mine([[1]], min_count=1), "all text or all integers"),
        ("model.rb", "rulebase.load"),
    ]:
        with pytest.raises(rulebase.InputError, match=message):
            rulebase.merge(model, other)
    assert_matches(model, [["a", "7", "café"]], 1)
