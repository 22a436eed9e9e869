"""Which rows are one transaction, and which transactions are the same, by every way into a model."""

import random
import shutil
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.cli import command, mined, refusal, written

import rulebase
from rulebase.data.sources import Source
from rulebase.data.transactions import Transactions
from rulebase.state.planning.versions import Versions

LINES = {"transaction": "No", "item": "Code", "min_count": 1}
TIMED = LINES | {"time": "Time"}


def held(model):
    return Counter(map(frozenset, model.transactions()["items"].to_list()))


def bag(*lists):
    return Counter(frozenset(row) for rows in lists for row in rows)


def baskets(seed, n, n_items=30):
    rng = random.Random(seed)
    return [[f"item{each}" for each in rng.sample(range(n_items), rng.randint(1, min(4, n_items)))] for _ in range(n)]


def order_lines(rows, first=1, start=datetime(2026, 1, 1, 9)):
    return [f"{at},{item},{start + timedelta(seconds=at)}\n" for at, row in enumerate(rows, first) for item in row]


def lines_file(path, lines):
    return written(path, "No,Code,Time\n" + "".join(lines))


def basket_file(path, rows):
    return written(path, "".join(",".join(row) + "\n" for row in rows))


def by_mining(files, tmp_path, **options):
    return rulebase.mine(files, **options)


def by_mining_into_parts(files, tmp_path, **options):
    return rulebase.mine(files, rows_in=tmp_path / "rows", **options)


def by_adding(files, tmp_path, **options):
    model = rulebase.mine(files[0], **options)
    for file in files[1:]:
        model.save(tmp_path / "model.rb")
        (model := rulebase.load(tmp_path / "model.rb")).add(file)
    return model


def by_adding_to_parts(files, tmp_path, **options):
    return by_adding(files, tmp_path, rows_in=tmp_path / "rows", **options)


def by_merging(files, tmp_path, repeats=None, **options):
    return rulebase.merge(*(rulebase.mine(file, **options) for file in files), repeats=repeats)


def by_merging_parts(files, tmp_path, **options):
    return by_merging(files, tmp_path, rows_in=tmp_path / "rows", **options)


@pytest.fixture(params=[by_mining, by_mining_into_parts, by_adding, by_adding_to_parts, by_merging, by_merging_parts])
def join(request, tmp_path):
    return lambda files, **options: request.param(files, tmp_path, **options)


@pytest.mark.parametrize("options", [LINES, TIMED])
def test_two_shops_that_number_from_1_are_asked_about(join, tmp_path, options):
    north, south = baskets(1, 60, 3), baskets(2, 50, 3)
    files = [lines_file(tmp_path / f"{at}.csv", order_lines(rows)) for at, rows in enumerate([north, south])]
    with pytest.raises(rulebase.InputError, match=r"different items.*repeats='different'.*repeats='same'"):
        join(files, **options)
    model = join([*files, files[0]], repeats="different", **options)
    assert held(model) == bag(north, south)
    assert model.transactions()["id"].n_unique() == 110
    united = [{*one, *other} for one, other in zip(north, south, strict=False)]
    assert held(join(files, repeats="same", **options)) == bag(united, north[50:])


def test_the_same_receipt_at_another_time_is_asked_about(join, tmp_path):
    files = [
        lines_file(tmp_path / f"{at}.csv", [f"1,tea,2026-01-01 {time}\n"]) for at, time in enumerate(["09:00", "11:30"])
    ]
    with pytest.raises(rulebase.InputError, match="different times"):
        join(files, **TIMED)
    assert [join(files, repeats=each, **TIMED).n_transactions for each in ("same", "different")] == [1, 2]


@settings(max_examples=12)
@given(st.data(), st.sampled_from([LINES, TIMED]))
@pytest.mark.parametrize("way", [by_mining, by_adding, by_adding_to_parts, by_merging])
def test_an_export_may_be_cut_anywhere_and_overlap(tmp_path_factory, way, data, options):
    rows, folder = baskets(3, 12), tmp_path_factory.mktemp("cut")
    lines = order_lines(rows)
    first, second = sorted(data.draw(st.sets(st.integers(1, len(lines) - 1), min_size=2, max_size=2)))
    pieces = lines[:first], lines[data.draw(st.integers(0, first)) : second], lines[second:]
    files = [lines_file(folder / f"{at}.csv", piece) for at, piece in enumerate(pieces)]
    model = way(files, folder, **options)
    assert sorted(model.transactions().rows()) == sorted((str(at), sorted(row)) for at, row in enumerate(rows, 1))
    assert model.add(files).transactions().is_empty()


def test_a_cut_order_whose_number_was_used_the_day_before(join, tmp_path):
    days = ["1,a,2026-01-01 09:00\n", "1,b,2026-01-02 09:00\n"], ["1,c,2026-01-02 09:01\n", "2,d,2026-01-02 09:30\n"]
    model = join([lines_file(tmp_path / f"{at}.csv", day) for at, day in enumerate(days)], **TIMED)
    assert model.transactions().rows() == [("1", ["a"]), ("1@2026-01-02T09:00:00", ["b", "c"]), ("2", ["d"])]


def test_a_completed_order_takes_no_more_room_and_is_removed_only_whole(tmp_path):
    first = lines_file(tmp_path / "1.csv", order_lines([["a"], ["b"], ["c"]]))
    second = lines_file(tmp_path / "2.csv", order_lines([["d"], ["e"]], 3))
    path = mined(tmp_path, first, "--transaction", "No", "--item", "Code", "--window", 3)
    assert "1 completed" in command("add", path, second).out
    assert rulebase.load(path).transactions().rows() == [("2", ["b"]), ("3", ["c", "d"]), ("4", ["e"])]
    assert "name its id" in refusal("remove", path, second)


def test_a_grown_file_whose_ids_now_come_from_other_columns(tmp_path):
    days = [order_lines(baskets(day, 20), start=datetime(2026, 1, day)) for day in (1, 2)]
    model = rulebase.mine(lines_file(path := tmp_path / "sold.csv", days[0]), **LINES)
    for _ in range(2):
        model.add(lines_file(path, days[0] + days[1]), transaction=["No", "Time"])
        assert held(model) == bag(baskets(1, 20), baskets(2, 20))


def test_a_split_by_time_is_counted_and_can_be_turned_off(tmp_path, caplog):
    stays = [f"{stay},drug{day},2026-01-0{day} 09:00\n" for stay in range(4) for day in range(1, 4)]
    file = lines_file(tmp_path / "stays.csv", stays)
    assert rulebase.mine(file, **TIMED).n_transactions == 12
    assert "Counted 8 transactions on their own" in caplog.text
    model = rulebase.mine(file, repeats="same", **TIMED)
    model.add(lines_file(tmp_path / "later.csv", ["1,drug9,2026-01-09 09:00\n", "2,drug9,2026-01-09 09:00\n"]))
    assert sorted(map(len, held(model).elements())) == [3, 3, 4, 4]


ROWS = baskets(4, 40)
VERSIONS = {
    "grown": (ROWS[:25], ROWS),
    "grown from three lines": (ROWS[:3], ROWS[:4]),
    "cut short": (ROWS, ROWS[:25]),
    "half copied": ([*ROWS[:25], [ROWS[25][0][:2]]], ROWS),
    "half copied later": (ROWS, [*ROWS[:25], [ROWS[25][0][:2]]]),
    "in another order": (ROWS, ROWS[::-1]),
    "grown at the top": (ROWS[15:], ROWS),
}


@pytest.mark.parametrize("case", VERSIONS)
@pytest.mark.parametrize("on_disk", [False, True])
def test_versions_of_a_file_without_ids_count_once(tmp_path, case, on_disk):
    options = {"min_count": 1, "layout": "baskets", "header": False, "rows_in": tmp_path / "rows" if on_disk else None}
    expected, (earlier, later) = bag(max(VERSIONS[case], key=len)), VERSIONS[case]
    first = rulebase.mine(basket_file(path := tmp_path / "log.csv", earlier), **options)
    second = rulebase.mine(basket_file(path, later), **options)
    assert held(rulebase.merge(first, second)) == held(rulebase.merge(second, first)) == expected
    for _ in range(2):
        first.add(path)
        assert held(first) == expected


@pytest.mark.parametrize("case", ["grown", "cut short", "half copied", "in another order", "grown at the top"])
def test_versions_under_other_names(join, tmp_path, case):
    files = [basket_file(tmp_path / f"{at}.csv", rows) for at, rows in enumerate(VERSIONS[case])]
    model = join(files, min_count=1, layout="baskets", header=False)
    assert held(model) == bag(ROWS)
    model.remove_data(basket_file(tmp_path / "whole.csv", ROWS))
    assert model.n_transactions == 0


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from([-30, 0, 1, 2, 40]), st.booleans(), st.booleans()), min_size=2, max_size=5))
def test_a_log_that_comes_in_any_of_its_states(tmp_path_factory, steps):
    """It has grown or is cut short, may be in another order, and may be a copy if it is not both."""
    # What is cut short shares only a part with lines that came in another order, and that needs ids.
    assume(
        all(growth >= 0 for growth, _, _ in steps)
        or not any(growth and is_shuffled for growth, is_shuffled, _ in steps)
    )
    folder, log, n_seen = tmp_path_factory.mktemp("log"), baskets(5, 300), 60
    model = rulebase.mine(basket_file(folder / "log.csv", log[:n_seen]), min_count=5)
    for number, (growth, is_shuffled, is_copy) in enumerate(steps):
        rows = log[: n_seen + growth]
        rows = random.Random(number).sample(rows, len(rows)) if is_shuffled else rows
        path = folder / (f"{number}.csv" if is_copy and not (is_shuffled and growth) else "log.csv")
        try:
            model.add(basket_file(path, rows))
            n_seen += max(growth, 0)
        except rulebase.InputError as error:
            assert "repeats=" in str(error) and any(is_shuffled for _, is_shuffled, _ in steps)
        assert held(model) == bag(log[:n_seen])


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_file_under_other_filters_counts_each_line_once(tmp_path, is_copy):
    rng = random.Random(0)
    rows = [(rng.choice("NS"), rng.choice(["tea", "jam", "jam|tea"])) for _ in range(60)]
    path = written(tmp_path / "sold.csv", "Shop,Items\n" + "".join(f"{shop},{items}\n" for shop, items in rows))
    again = shutil.copy(path, tmp_path / "copy.csv") if is_copy else path
    options = {"layout": "baskets", "item": "Items", "item_separator": "|", "min_count": 1}
    everything = bag(items.split("|") for _, items in rows)
    for first, second in [
        ({"where": "Shop = N"}, {"where": "Shop = S"}),
        ({"max_items": 1}, {}),
        ({}, {"where": "Shop = S"}),
    ]:
        model = rulebase.mine([], **options)
        model.add(path, **first)
        assert held(rulebase.merge(model, rulebase.mine(again, **options, **second))) == everything
        for filters in (second, {}):
            model.add(again, **filters)
            assert held(model) == everything


def test_a_growing_file_does_not_bring_back_what_was_removed_or_has_expired(tmp_path):
    model = rulebase.mine(basket_file(path := tmp_path / "log.csv", ROWS[:10]), min_count=1, window=20)
    model.remove([9])
    for stop in (12, 13, 28):
        model.add(basket_file(path, ROWS[:stop]))
    assert model.transactions()["items"].to_list() == [sorted(row) for row in [*ROWS[7:9], *ROWS[10:28]]]


@pytest.mark.parametrize(("n_rows", "n_items"), [(30, 3), (200, 6), (300, 12), (50, 200)])
def test_each_days_file_under_one_name_counts_whole(tmp_path, n_rows, n_items):
    """However few the items are, unrelated files are neither skipped nor asked about."""
    model, days = rulebase.mine([], layout="baskets", header=False, min_count=1), []
    for seed in range(25):
        days.append(baskets(seed, n_rows + seed % 7, n_items))
        model.add(basket_file(tmp_path / "today.csv", days[-1]))
    assert held(model) == bag(*days)


@pytest.mark.parametrize(
    ("earlier", "later", "same"),
    [
        (ROWS[:1], ROWS, ROWS),
        ([["tea"]] * 3, [["tea"]] * 5, [["tea"]] * 5),
        (ROWS, [*ROWS[:9], ["other"], *ROWS[10:]], [*ROWS, ["other"]]),
    ],
    ids=["one line", "no evidence", "edited"],
)
def test_a_doubtful_version_is_asked_about(tmp_path, earlier, later, same):
    model = rulebase.mine(
        basket_file(path := tmp_path / "log.csv", earlier), layout="baskets", header=False, min_count=1
    )
    with pytest.raises(rulebase.InputError, match=r"log\.csv.*repeats='same'.*repeats='different'"):
        model.add(basket_file(path, later))
    for answer, expected in [("same", bag(same)), ("different", bag(earlier, later))]:
        (copy := model.copy()).add(path, repeats=answer)
        assert held(copy) == expected


@pytest.mark.parametrize("prefix", ["", "R"])
def test_two_shops_differ_in_all_their_receipts_and_show_no_shift(prefix):
    def shop(seed):
        rng = random.Random(seed)
        rows = [rng.choices([["tea"], ["tea", "milk"], ["jam"], ["ham", "egg"]], [12, 3, 2, 1])[0] for _ in range(3000)]
        return rulebase.mine(rows, ids=[f"{prefix}{number}" for number in range(3000)], min_count=1)

    changes = [rulebase.diff(shop(seed), shop(seed + 100)) for seed in range(10)]
    assert not any(change.shifts(alpha=0.005).height for change in changes)
    assert {change.transactions().height for change in changes} == {6000}


def test_a_diff_knows_a_shared_file_and_a_corrected_transaction(tmp_path):
    files = [basket_file(tmp_path / f"{at}.csv", baskets(at, 10 + at, 1000)) for at in range(3)]
    change = rulebase.diff(rulebase.mine(files[:2]), rulebase.mine(files[1:]))
    assert Counter(change.transactions()["status"]) == {"removed": 10, "added": 12}
    model = rulebase.mine(ROWS, ids=range(40))
    (later := model.copy()).remove([3, 30])
    later.add([["x"], ["y"]], ids=[3, 30])
    assert rulebase.diff(model, later).transactions()["id"].to_list() == [3, 30, 3, 30]


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_iterable_of_frames_is_one_table(tmp_path, on_disk):
    pd = pytest.importorskip("pandas")
    frame = pl.DataFrame({"No": range(40), "Code": ROWS}).explode("Code").sample(fraction=1, shuffle=True, seed=0)
    whole, folder = rulebase.mine(frame, **LINES).transactions(), tmp_path / "rows" if on_disk else None
    frame.write_csv(path := tmp_path / "lines.csv")
    lazy = [each.lazy() for each in frame.iter_slices(30)]
    for chunks in (pd.read_csv(path, chunksize=7), list(frame.iter_slices(30)), frame.to_arrow().to_batches(9), lazy):
        assert rulebase.mine(chunks, rows_in=folder, **LINES).transactions().equals(whole)
    model = rulebase.mine([], **LINES)
    model.add(frame.iter_slices(11))
    assert model.transactions().equals(whole)
    table = pd.DataFrame({"a": [True, False], "b": [True, True]}, index=["x", "y"])
    assert rulebase.mine([table, table], rows_in=folder).transactions()["id"].to_list() == [0, 1, 2, 3]
    assert rulebase.mine(iter([table]), rows_in=folder, max_items=1).transactions().rows() == [("y", ["b"])]


@pytest.mark.parametrize("option", [{"item": "Code"}, {"where": "Code = a"}, {"time": "Code"}, {"name": "Code"}])
def test_a_column_option_that_cannot_apply_is_an_error(option):
    with pytest.raises(rulebase.InputError, match="no column 'Code'"):
        rulebase.mine([["a"]], **option)
    with pytest.raises(rulebase.InputError, match="no column 'Code'"):
        rulebase.mine([["a"]]).add([["a"]], **option)


def test_a_merge_of_shops_that_number_their_own_still_knows_their_files(tmp_path):
    north, south = baskets(1, 20), baskets(2, 20)
    files = [lines_file(tmp_path / f"{at}.csv", order_lines(rows, 1001)) for at, rows in enumerate([north, south])]
    model = by_merging(files, tmp_path, repeats="different", **LINES)
    model.add(files[0])
    assert held(model) == bag(north, south)


def test_a_short_file_that_has_grown_under_another_name(join, tmp_path):
    files = [basket_file(tmp_path / f"{n}.csv", ROWS[:n]) for n in (5, 30)]
    assert held(join(files, min_count=1, layout="baskets", header=False)) == bag(ROWS[:30])


def timed_baskets(path, rows, first_day=0):
    start = datetime(2026, 1, 1)
    lines = [f"{start + timedelta(at)},{'|'.join(row)}\n" for at, row in enumerate(rows, first_day)]
    return written(path, "Time,Items\n" + "".join(lines))


IN_20_DAYS = {"layout": "baskets", "item": "Items", "item_separator": "|", "time": "Time", "window": "20d"}


def test_a_growing_file_does_not_bring_back_what_was_removed_from_a_window_in_time(tmp_path):
    model = rulebase.mine(timed_baskets(path := tmp_path / "log.csv", ROWS[:10]), **IN_20_DAYS)
    model.remove([8])
    for stop in (12, 13, 25):
        model.add(timed_baskets(path, ROWS[:stop]))
    assert held(model) == bag(ROWS[5:8], ROWS[9:25])


def test_a_window_in_time_takes_files_back_once_a_wrong_date_is_removed(tmp_path):
    days, path = [(ROWS[:10], 0), (ROWS[10:20], 10)], tmp_path / "today.csv"
    model = rulebase.mine([], **IN_20_DAYS)
    for day in days:
        model.add(timed_baskets(path, *day))
    model.add(wrong := timed_baskets(tmp_path / "wrong.csv", [["tea"]], 35), expire=True)
    model.remove_data(wrong)
    for day in days:
        model.add(timed_baskets(path, *day))
    assert held(model) == bag(ROWS[:20])


def test_many_copies_of_a_file_are_each_compared_once():
    rows = Transactions.from_lists(pl.Series(ROWS)).with_columns(line=np.arange(40))
    sources, asked = [Source.of(Path("-"), rows)] * 50, []

    def rows_of(number):
        asked.append(number)
        return rows.with_columns(row=np.arange(40) + 40 * number)

    versions = Versions(sources, rows_of, str, None)
    assert versions.drop_repeats_among([number] for number in range(50)) == list(range(1, 50))
    assert versions.dropped.rows.tolist() == list(range(40, 2000))
    assert len(asked) <= 3 * 50
