"""Ids, files, windows and names: the bookkeeping around the lattice."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
from support.checks import PAPER, assert_matches
from support.cli import command, info, mined, refusal, written
from support.routes import always, routed

import rulebase
from rulebase.analysis.changes.comparison import reading
from rulebase.state.planning.edit import Turnover
from rulebase.state.policy import Route
from rulebase.state.storage.overwriting import lost_by_replacing

LINES = {"transaction": "Inv", "item": "Code", "min_count": 1}
DATED = LINES | {"time": "Date"}


def ids_of(model):
    return model.transactions()["id"].to_list()


def turnover(change):
    with reading(change._source) as comparison:
        return comparison.tally


def lines(*rows):
    return pl.DataFrame(rows, ["Inv", "Code", "Date"], orient="row")


def day(number, n=1, first_id=None):
    when = datetime(2020, 1, 1) + timedelta(days=number)
    return lines(*[((100 * number if first_id is None else first_id) + i, "a", when) for i in range(n)])


@pytest.fixture
def x1(tmp_path):
    return written(tmp_path / "x1.csv", "a,b\na,c\na,b\nb,c\n")


@pytest.fixture
def x2(tmp_path):
    return written(tmp_path / "x2.csv", "a,b\nb,c\n")


@pytest.mark.parametrize("route", Route)
def test_ids(route):
    model = routed(rulebase.mine([["a"], ["b"]], min_count=1), always(route))
    model.remove([1])
    model.add([["c"]])
    model.add([["d"]], ids=[10])
    model.add([["e"]])
    assert turnover(model.add([["d"], ["d"], ["a"]], ids=[10, 10, 0])) == Turnover(skipped=3)
    assert ids_of(model) == [0, 2, 10, 11]
    model.add([["f"]], ids=["12"])
    model.add([["g"]])
    model.remove([2])
    assert ids_of(model) == ["0", "10", "11", "12", "13"]


def test_receipt_numbers_may_start_again_each_day():
    days = [lines((1, item, datetime(2020, 1, number))) for number, item in enumerate("axa", 1)]
    model = rulebase.mine(days[0], **DATED)
    for data in [*days, *days]:
        model.add(data)
    assert ids_of(model) == ["1", "1@2020-01-02", "1@2020-01-03"]
    model.remove_data(days[0])
    assert turnover(model.add(days[2])) == Turnover(skipped=1)
    model.remove_data(days[2])
    assert model.transactions().rows() == [("1@2020-01-02", ["x"])]


def test_a_rerun_larger_than_the_window_changes_nothing(x1, x2):
    model = rulebase.mine(PAPER, ids=range(9), min_count=1, window=4)
    assert turnover(model.add(PAPER, ids=range(9))) == Turnover(too_old=5, skipped=4)
    assert_matches(model, PAPER[5:], 1)
    model = rulebase.mine([x1, x2], min_count=1, window=2)
    model.add([x1, x2])
    assert ids_of(model) == [4, 5]


def test_a_file_counts_once(tmp_path, caplog):
    monday = written(tmp_path / "monday.csv", "milk,bread\ntea\nbread,jam,tea\n")
    tuesday = written(tmp_path / "tuesday.csv", "tea\njam,milk\n")
    (tmp_path / "copy.csv").write_bytes(b"bread,milk\r\ntea\r\nbread,jam,tea\r\n")
    model = rulebase.mine([monday, tuesday, monday], min_count=1)
    assert turnover(model.add(tmp_path / "copy.csv")) == Turnover(skipped=3)
    assert "copy.csv" in caplog.text
    model.add(monday, again=True)
    model.remove_data(monday)
    assert ids_of(model) == [0, 1, 2, 3, 4]
    model.remove_data(tuesday)
    model.remove([0, 1, 2])
    model.add([tuesday, monday])
    assert model.n_transactions == 5


def test_a_file_that_has_expired_can_be_put_back(x1, x2):
    model = rulebase.mine(x2, min_count=1, window=4)
    assert turnover(model.add(x1)) == Turnover(added=4, expired=2)
    assert turnover(model.remove_data(x2)) == Turnover(absent=2)
    model.remove_data(x1)
    assert turnover(model.add(x2)) == Turnover(added=2)


@pytest.mark.parametrize("was_added", [True, False])
def test_removing_a_file_twice_changes_nothing(x1, x2, tmp_path, was_added):
    path = mined(tmp_path, x1, *[x2] * was_added, "--min-count", 1)
    for _ in range(2):
        command("remove", path, x2)
        assert info(path)["transactions"] == 2 + 2 * was_added
    model = rulebase.load(path)
    model.add([["a", "b"], ["b", "c"]])
    assert turnover(model.remove_data(x2, again=True)) == Turnover(removed=2)


def test_removing_by_content():
    model = rulebase.mine([["a"], ["b"], ["a"], ["a", "b"]], min_count=1)
    for wanted in ([["b"], ["b"]], [["b", "z"]]):
        with pytest.raises(rulebase.InputError, match="'b'"):
            model.remove_data(wanted)
    model.remove_data([["a"], ["b", "a"]])
    assert ids_of(model) == [1, 2]


def test_a_window_in_time():
    model = rulebase.mine(pl.concat([day(0), day(1)]), window="3d", **DATED)
    assert turnover(model.add(day(3))) == Turnover(added=1, expired=1)
    assert turnover(model.add(day(0, 2))) == Turnover(too_old=2)
    assert ids_of(model) == [100, 300]
    with pytest.raises(rulebase.InputError, match="time="):
        model.add([["a"]])


FUTURE = (date.today() - date(2020, 1, 1)).days + 400


@pytest.mark.parametrize(
    "data",
    [
        day(185),
        day(185, 50),
        day(FUTURE, 50),
        pl.concat([day(5, 9), day(FUTURE)]),
        pl.concat([day(5), day(370)]),
        pl.concat([day(5, 90), day(370, 8), day(740)]),
    ],
)
def test_a_jump_that_would_expire_most_of_a_window_needs_a_flag(data):
    history = pl.concat([day(number, 9) for number in range(5)])
    model = rulebase.mine(history, window="90d", **DATED)
    with pytest.raises(rulebase.InputError, match=r"45 of the window's 45 .* expire=True"):
        model.add(data)
    assert model.n_transactions == 45
    with pytest.raises(rulebase.InputError, match="expire=True"):
        rulebase.mine(pl.concat([history, data]), window="90d", **DATED)
    assert turnover(model.add(data, expire=True)).expired == 45
    assert ids_of(model) == ids_of(rulebase.mine(pl.concat([history, data]), window="90d", expire=True, **DATED))


def test_a_window_moves_on_without_a_flag():
    year = pl.concat([day(number, 3) for number in range(365)])
    model = rulebase.mine(year, window="90d", **DATED)
    assert turnover(model.add(day(364 + 40))) == Turnover(added=1, expired=120)
    short = rulebase.mine(day(0, 9), window="1d", **DATED)
    assert turnover(short.add(day(3))) == Turnover(added=1, expired=9)


@pytest.mark.parametrize("route", Route)
@pytest.mark.parametrize("on_disk", [False, True])
def test_a_window_of_so_many_keeps_the_latest(tmp_path, route, on_disk):
    model = rulebase.mine(
        pl.concat([day(2, 2), day(0, 2), day(4, 2)]), window=4, rows_in=tmp_path if on_disk else None, **DATED
    )
    routed(model, always(route))
    assert turnover(model.add(day(1, 3))) == Turnover(too_old=3)
    assert turnover(model.add(day(0, 2))) == Turnover(too_old=2)
    assert turnover(model.add(pl.concat([day(3), day(1)]))) == Turnover(added=1, expired=1, too_old=1)
    assert ids_of(model) == [201, 400, 401, 300]


def test_a_model_in_the_future_does_not_swallow_later_days():
    model = rulebase.mine(day(FUTURE), window="90d", **DATED)
    with pytest.raises(rulebase.InputError, match="Remove that transaction"):
        model.add(day(5))


def test_a_name_is_the_commonest_over_all_the_data(tmp_path):
    typo = written(tmp_path / "1.csv", "Inv,Code,Name\n1,a,Tae\n2,a,Tae\n")
    right = written(tmp_path / "2.csv", "Inv,Code,Name\n3,a,Tea\n4,a,Tea\n5,a,Tea\n")
    path = mined(tmp_path, typo, "--transaction", "Inv", "--item", "Code", "--name", "Name")
    for files in ([typo], [typo, right], [typo]):
        command("add", path, *files)
    model = rulebase.load(path)
    assert model.items()["item"].to_list() == ["Tea"]
    model.remove_data(right)
    assert model.items()["item"].to_list() == ["Tae"]


def test_options_of_an_add_hold_for_that_run(tmp_path):
    def night(number):
        rows = [f"{number}{i},a,{q},{c}" for i, (q, c) in enumerate([(1, "UK"), (0, "UK"), (1, "FR"), (0, "FR")])]
        return written(tmp_path / f"{number}.csv", "\n".join(["Inv,Code,Q,C", *rows, ""]))

    path = mined(tmp_path, night(1), "--transaction", "Inv", "--item", "Code", "--where", "Q > 0")
    command("add", path, night(2), "--where", "C = UK")
    command("add", path, night(3))
    command("reading", path, "--where", "C = FR")
    command("add", path, night(4))
    command("reading", path, "--forget", "where")
    command("add", path, night(5))
    assert [int(each) for each in ids_of(rulebase.load(path))] == [10, 12, 20, 30, 32, 42, 43, 50, 51, 52, 53]
    assert "where" in refusal("reading", path, "--forget", "were")


@pytest.mark.parametrize(("known", "later"), [("café", "cafe\u0301"), ("7", "7.0"), ("7.0", "7")])
def test_a_stream_knows_an_item_in_another_spelling(known, later):
    model = routed(rulebase.mine([[known]], min_count=1), always(Route.LIVE))
    for row in ([known], [later]):
        model.add([row])
    assert model.items()["count"].to_list() == [3]


def test_groups_follow_the_remembered_mapping():
    model = routed(rulebase.mine([["tea"]], group={"tea": "drink", "jam": "food"}), always(Route.LIVE))
    for item in ("tea", "jam"):
        model.add([[item]])
    assert model.items()["item", "group"].rows() == [("jam", "food"), ("tea", "drink")]
    model.add([["ham"]], group={"ham": "meat"})
    assert model.items()["group"].to_list() == ["meat", "food", "drink"]
    model.set_reading(group={"jam": "sweet"})
    assert model.items()["group"].to_list() == [None, "sweet", None]
    model.set_reading(forget="group")
    assert "group" not in model.items()


def test_what_replacing_a_model_would_lose(x1, x2):
    old = rulebase.mine(x1, min_count=1)

    def lost(*files):
        return lost_by_replacing(old._snapshot, rulebase.mine(list(files), min_count=2)._snapshot)

    assert lost(x2) == 0
    old.add(x2)
    assert (lost(x1), lost(x1, x2)) == (2, 0)
    old.add([["a"]])
    assert lost(x1, x2) == 1


def test_mining_over_a_merged_model_or_over_other_data_with_its_ids(x1, x2, tmp_path):
    north, south, both = mined(tmp_path, x1, name="north.rb"), mined(tmp_path, x2, name="south.rb"), tmp_path / "all.rb"
    for _ in range(2):
        command("merge", north, south, "--save", both)
    assert "would lose 2 transactions" in refusal("mine", x1, "--save", both)
    command("mine", x1, x2, "--save", both)

    days = [written(tmp_path / f"{number}.csv", f"Inv,Code\n{number},a\n{number},b\n") for number in (1, 2)]
    other, columns = written(tmp_path / "other.csv", "Inv,Code\n1,x\n2,y\n"), ("--transaction", "Inv", "--item", "Code")
    command("add", path := mined(tmp_path, days[0], *columns), days[1])
    assert "would lose 1 transaction" in refusal("mine", other, *columns, "--save", path)
    command("mine", written(other, "Inv,Code\n2,b\n2,a\n"), *columns, "--save", path)
