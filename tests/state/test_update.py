import contextlib
import logging
import random
import threading
from datetime import datetime, timedelta
from unittest import mock

import polars as pl
import pytest
from support.checks import PAPER, assert_matches, assert_same_model, by_sides, concepts_of, words

import rulebase
from rulebase._engine.live import live, store
from rulebase.state import tracker, updates
from rulebase.state.ledger import Ledger


def random_rows(n, n_items=30, longest=9, seed=0):
    rng = random.Random(seed)
    return [rng.sample(range(n_items), rng.randrange(longest)) for _ in range(n)]


def roles(change):
    return {status: words(group["items"].to_list()) for (status,), group in change.concepts().group_by("status")}


@pytest.mark.parametrize(("min_count", "bottom"), [(1, set()), (0, {"abcdefgh"})])
def test_transaction_9_of_the_paper(min_count, bottom):
    model = rulebase.mine(PAPER[:8], min_count=min_count)
    assert words(concepts_of(model)[frozenset("bcdgh")][1]) == {"bg", "bh", "cg", "ch"}
    assert roles(model.add([PAPER[8]])) == {
        "new": {"cd", "fh", "cdgh", "dfgh", "cdfgh"},
        "genitor": {"bcd", "efh", "bcdgh", "defgh"} | bottom,
        "modified": {"", "c", "d", "g", "h", "dgh"},
    }
    assert words(concepts_of(model)[frozenset("cdgh")][1]) == {"cg", "ch"}
    assert roles(model.remove([8]))["removed"] == {"cd", "fh", "cdgh", "dfgh", "cdfgh"}
    model.add([["a", "b"]])
    assert words(concepts_of(model)[frozenset("abcd")][1]) == {"abc", "ad"}


@pytest.mark.parametrize("threshold", [{"min_count": 1}, {"min_count": 4}, {"min_support": 0.01}, {"min_support": 0.1}])
@pytest.mark.parametrize("window", [None, 700])
def test_a_long_stream_equals_mining(threshold, window):
    """Long enough for every array to grow, for compactions, and for a floor below a min_support count."""
    rows, model = random_rows(4000), rulebase.mine([], window=window, **threshold)
    for number, row in enumerate(rows):
        change = model.add([row])
        if number % 331 == 0:
            held = rows[: number + 1][-(window or len(rows)) :]
            earlier = rulebase.mine(rows[:number][-(window or len(rows)) :], **threshold)
            whole = rulebase.diff(earlier, rulebase.mine(held, **threshold))
            assert (
                change.rules(min_confidence=0.2, moved=True)
                .drop("broken_by")
                .equals(whole.rules(min_confidence=0.2, moved=True).drop("broken_by"))
            )
    assert_same_model(model, rulebase.mine(rows[-(window or len(rows)) :], **threshold))
    for id_ in range(3300, 3900):
        model.remove([id_])
    assert_same_model(model, rulebase.mine(rows[-(window or len(rows)) : 3300] + rows[3900:], **threshold))


def test_rows_of_very_many_items():
    rows = [list(range(300)), list(range(100, 500)), list(range(0, 600, 3)), [1, 2, 599]]
    model = rulebase.mine([[0]], min_count=1)
    for row in rows:
        model.add([row])
    model.remove([0, 2])
    assert_same_model(model, rulebase.mine([rows[0], *rows[2:]], min_count=1))


def test_an_add_never_mines_again():
    rows = random_rows(3000)
    model = rulebase.mine(rows[:2900], min_support=0.002)
    with mock.patch.object(updates, "mined", side_effect=AssertionError):
        model.add(rows[2900:2950])
        for row in rows[2950:]:
            model.add([row])
        model.remove(range(2900, 2920))
    assert_same_model(model, rulebase.mine(rows[:2900] + rows[2920:], min_support=0.002))


def test_a_batch_gives_the_same_change_either_way():
    rows, changes = random_rows(400), []
    for way in (updates._suits_live, lambda *_: False):
        model = rulebase.mine(rows[:380], min_count=2, window=390)
        with mock.patch.object(updates, "_suits_live", way):
            change = model.add([*rows[380:], [-5, 99], [-5, 99, 3]])
        changes.append([change.concepts(), change.rules(moved=True), change.transactions()])
    assert all(left.equals(right) and left.height for left, right in zip(*changes, strict=True))


def test_a_window_keeps_memory_flat(monkeypatch):
    monkeypatch.setattr(tracker, "_LEAST_GARBAGE", 2000)
    model, kept = rulebase.mine([], min_count=1, window=50), []
    for number, row in enumerate(random_rows(8000)):
        model.add([[*row, 100 + number]])
        kept.append(model._tracker.is_live and model._tracker.live.n_kept + len(model._tracker.codes))
    assert max(kept[2000:]) < 1.2 * max(kept[:2000])


def test_a_concept_kept_below_the_threshold_comes_into_view():
    model = rulebase.mine([["a", "b"], ["c"], ["c"]], min_count=1)
    model.set_threshold(min_count=2)
    assert by_sides(model.add([["a", "b"]]).rules("generic"), "status") == {
        (frozenset("a"), frozenset("b")): ("added",),
        (frozenset("b"), frozenset("a")): ("added",),
    }


def test_broken_rules_name_the_transactions():
    model = rulebase.mine([["a", "b"]] * 3 + [["c"]], min_count=1)
    change = model.add([["a"], ["a", "b"], ["a", "c"]], ids=["x", "y", "z"])
    assert by_sides(change.broken(), "broken_by", "confidence_after") == {
        (frozenset("a"), frozenset("b")): (["x", "z"], 4 / 6)
    }


def test_ids():
    model = rulebase.mine([["a"], ["b"]], min_count=1)
    model.remove([1])
    model.add([["c"]])
    model.add([["d"]], ids=[10])
    model.add([["e"]])
    assert model.add([["d"], ["d"], ["a"]], ids=[10, 10, 0]).transactions().is_empty()
    assert model.transactions()["id"].to_list() == [0, 2, 10, 11]
    model.add([["f"]], ids=["12"])
    model.add([["g"]])
    model.remove([2])
    assert model.transactions()["id"].to_list() == ["0", "10", "11", "12", "13"]


def test_a_rerun_larger_than_the_window_changes_nothing():
    model = rulebase.mine(PAPER, ids=range(9), min_count=1, window=4)
    model.add(PAPER, ids=range(9))
    assert_matches(model, PAPER[5:], 1)


def test_a_file_counts_once(tmp_path, caplog):
    monday, copy, tuesday = (tmp_path / name for name in ("monday.csv", "copy.csv", "tuesday.csv"))
    monday.write_text("milk,bread\ntea\nbread,jam,tea\n")
    copy.write_bytes(b"bread,milk\r\ntea\r\nbread,jam,tea\r\n")
    tuesday.write_text("tea\njam,milk\n")
    model = rulebase.mine([monday, tuesday], min_count=1)
    with caplog.at_level(logging.WARNING):
        model.add(copy)
    assert model.n_transactions == 5
    assert "copy.csv" in caplog.text
    model.add(monday, again=True)
    model.remove_data(monday)
    assert model.transactions()["id"].to_list() == [0, 1, 2, 3, 4]
    model.remove_data(tuesday)
    model.remove([0, 1, 2])
    model.add([tuesday, monday])
    assert model.n_transactions == 5


def test_removing_by_content():
    model = rulebase.mine([["a"], ["b"], ["a"], ["a", "b"]], min_count=1)
    with pytest.raises(rulebase.InputError, match="'b'"):
        model.remove_data([["b"], ["b"]])
    model.remove_data([["a"], ["b", "a"]])
    assert model.transactions()["id"].to_list() == [1, 2]


def test_a_window_in_time():
    def day(number, *items):
        return pl.DataFrame({"order": number, "item": items, "when": datetime(2026, 1, 1) + timedelta(days=number)})

    model = rulebase.mine(
        pl.concat([day(0, "a"), day(1, "b")]), transaction="order", item="item", time="when", window="3d"
    )
    model.add(day(3, "c", "d"))
    model.add(day(0, "a"))
    assert model.transactions()["id"].to_list() == [1, 3]
    with pytest.raises(rulebase.InputError, match="--time"):
        model.add([["a"]])


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda model: model.add([["a"], "bc"]), "collection of items"),
        (lambda model: model.add([["new", 1.5]]), "whole number"),
        (lambda model: model.add([[1]]), "all text or all integers"),
        (lambda model: model.add([["x"], ["y"]], ids=[20, 3]), "id 3"),
        (lambda model: model.add([["x"]], ids=[3]), "id 3"),
        (lambda model: model.add([["x"], ["y"]], ids=[20, 20]), "id 20"),
        (lambda model: model.remove([1, 77]), "id 77"),
        (lambda model: model.remove("12"), "collection"),
        (lambda model: model.set_threshold(min_support=2), "share"),
    ],
)
def test_a_bad_update_changes_nothing(update, message):
    model = rulebase.mine(PAPER[:8], min_count=1)
    model.add(PAPER[8:])
    with pytest.raises(rulebase.InputError, match=message):
        update(model)
    assert_matches(model, PAPER, 1, bases=["compact"])


def interrupted_after(function):
    def wrapper(*arguments, **options):
        function(*arguments, **options)
        raise KeyboardInterrupt

    return wrapper


@pytest.mark.parametrize("n_rows", [1, 5, 300])
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (live, "toggle_rows"),
        (store, "store_rows"),
        (tracker, "push_row"),
        (Ledger, "push"),
        (Ledger, "extend"),
        (updates, "mined"),
    ],
)
def test_ctrl_c_changes_nothing(owner, name, n_rows):
    rows = random_rows(100 + n_rows, longest=12)
    model = rulebase.mine(rows[:99], min_count=2, window=100)
    model.add(rows[99:100])
    try:
        with mock.patch.object(owner, name, interrupted_after(getattr(owner, name))):
            model.add(rows[100:])
    except KeyboardInterrupt:
        assert_same_model(model, rulebase.mine(rows[:100], min_count=2))
        model.add(rows[100:])
    assert_same_model(model, rulebase.mine(rows[-100:], min_count=2))
    assert model.transactions()["id"].to_list() == list(range(n_rows, 100 + n_rows))


def test_a_change_read_too_late_raises():
    model = rulebase.mine(PAPER, min_count=1)
    change = model.add([["a"]])
    model.add([["b"]])
    for read in (change.concepts, change.rules, change.transactions):
        with pytest.raises(rulebase.StaleChangeError):
            read()


def test_a_change_outlives_reading_saving_and_compacting(tmp_path):
    model = rulebase.mine(PAPER[:8], min_count=1)
    change = model.add(PAPER[8:])
    first = change.rules()
    model.save(tmp_path / "model.rb")
    change.rules("duquenne-guigues")
    assert change.rules().equals(first)


def test_threads_share_a_model():
    rows, model, errors = random_rows(1200), rulebase.mine([], min_count=2), []

    def work(share):
        try:
            for id_ in range(share, len(rows), 4):
                change = model.add([rows[id_]], ids=[id_])
                if id_ % 3 == 0:
                    model.remove([id_])
                if id_ % 50 == 0:
                    model.rules()
                    with contextlib.suppress(rulebase.StaleChangeError):
                        change.rules()
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=work, args=(share,)) for share in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not errors
    assert_same_model(model, rulebase.mine([row for id_, row in enumerate(rows) if id_ % 3], min_count=2))
