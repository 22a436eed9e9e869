import random
import threading
from unittest import mock

import pytest
from support.checks import PAPER, assert_matches, assert_same_model, by_sides, concepts_of, words
from support.routes import always, routed, watched

import rulebase
from rulebase._engine.live.live import Live
from rulebase.state import routes
from rulebase.state.history import History
from rulebase.state.policy import Route
from rulebase.state.stream import stream
from rulebase.state.stream.columns import GrowingColumns


def random_rows(n, n_items=30, longest=9, seed=0):
    rng = random.Random(seed)
    return [rng.sample(range(n_items), rng.randrange(longest)) for _ in range(n)]


def roles(change):
    return {status: words(group["items"].to_list()) for (status,), group in change.concepts().group_by("status")}


@pytest.mark.parametrize(("min_count", "bottom"), [(1, set()), (0, {"abcdefgh"})])
@pytest.mark.parametrize("route", Route)
def test_transaction_9_of_the_paper(min_count, bottom, route):
    model = routed(rulebase.mine(PAPER[:8], min_count=min_count), always(route))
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


@pytest.mark.parametrize("route", Route)
def test_rows_of_very_many_items(route):
    rows = [list(range(300)), list(range(100, 500)), list(range(0, 600, 3)), [1, 2, 599]]
    model = routed(rulebase.mine([[0]], min_count=1), always(route))
    for row in rows:
        model.add([row])
    model.remove([0, 2])
    assert_same_model(model, rulebase.mine([rows[0], *rows[2:]], min_count=1))


def test_a_few_updates_never_build_the_live_lattice():
    model = rulebase.mine(PAPER, min_count=1)
    taken = watched(model)
    for row in PAPER[:4]:
        model.add([row])
    model.remove([0])
    assert taken == [Route.MINE] * 5


def test_a_stream_goes_live_and_then_needs_no_plan():
    rows = random_rows(3200)
    model = rulebase.mine(rows[:3000], min_count=5)
    taken = watched(model)
    for row in rows[3000:]:
        model.add([row])
    assert Route.LIVE in taken
    assert len(taken) < 20


def test_a_batch_into_many_rows_goes_in_bulk():
    rows = random_rows(101_000)
    model = rulebase.mine(rows[:100_000], min_support=0.005)
    taken = watched(model)
    model.add(rows[100_000:])
    model.remove(range(1000))
    assert taken == [Route.BULK] * 2
    assert_same_model(model, rulebase.mine(rows[1000:], min_support=0.005))


@pytest.mark.parametrize(
    ("n_rows", "threshold", "update"),
    [
        (50_000, {"min_support": 0.005}, lambda model: model.add(random_rows(40_000, seed=1))),
        (50_000, {"min_support": 0.005}, lambda model: model.remove(range(10_000))),
        (30_000, {"min_count": 300}, lambda model: model.add(random_rows(3000, seed=1))),
        (300_000, {"min_count": 15}, lambda model: model.add(random_rows(4000, seed=1))),
        (5000, {"min_count": 1}, lambda model: model.add(random_rows(500, seed=1))),
    ],
    ids=[
        "a huge batch",
        "a count below the floor",
        "beyond the slack",
        "many rare itemsets",
        "a lattice larger than the rows",
    ],
)
def test_mining_again_is_chosen_for(n_rows, threshold, update):
    model = rulebase.mine(random_rows(n_rows), **threshold)
    taken = watched(model)
    update(model)
    assert taken == [Route.MINE]


def test_slack_keeps_a_stream_of_removals_live_while_its_count_falls():
    rows = random_rows(2000)
    model = rulebase.mine(rows, min_support=0.05)
    taken = watched(model)
    for id_ in range(200):
        model.remove([id_])
    assert set(taken[5:]) == {Route.LIVE}
    assert_same_model(model, rulebase.mine(rows[200:], min_count=90))


def test_a_falling_count_gets_no_slack_that_would_multiply_the_lattice():
    rng = random.Random(0)
    model = rulebase.mine([rng.sample(range(20), 18) for _ in range(1000)], min_support=0.6)
    model.remove([0, 1])
    assert model._snapshot.floor == model.min_count == 599


def test_a_batch_gives_the_same_change_by_every_route():
    rows, changes = random_rows(400), []
    for route in Route:
        model = routed(rulebase.mine(rows[:380], min_count=2, window=390), always(route))
        change = model.add([*rows[380:], [-5, 99], [-5, 99, 3]])
        changes.append([change.concepts(), change.rules(moved=True), change.transactions()])
    assert all(one.height and one.equals(two) and one.equals(three) for one, two, three in zip(*changes, strict=True))


def test_a_window_keeps_memory_flat():
    """Each row brings an item of its own, and leaves dozens of intents behind when it expires."""
    model, kept = routed(rulebase.mine([[0]], min_count=1, window=50), always(Route.LIVE)), []
    for number, row in enumerate(random_rows(8000, longest=18)):
        model.add([[*row, 100 + number]])
        held = model._owner.now.history
        kept.append(held.live.n_kept + len(held.labels))
    assert max(kept[4000:]) < 1.2 * max(kept[:4000])


def test_a_concept_kept_below_the_threshold_comes_into_view():
    model = routed(rulebase.mine([["a", "b"], ["c"], ["c"]], min_count=1), always(Route.LIVE))
    model.add([["c"]])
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
@pytest.mark.parametrize("route", [Route.LIVE, Route.MINE])
def test_a_bad_update_changes_nothing(update, message, route):
    model = routed(rulebase.mine(PAPER[:8], min_count=1), always(route))
    model.add(PAPER[8:])
    with pytest.raises(rulebase.InputError, match=message):
        update(model)
    assert_matches(model, PAPER, 1, bases=["compact"])


def interrupted_after(function):
    def wrapper(*arguments, **options):
        function(*arguments, **options)
        raise KeyboardInterrupt

    return wrapper


@pytest.mark.parametrize(
    ("route", "n_rows", "owner", "name"),
    [
        (Route.LIVE, 1, Live, "push"),
        (Route.LIVE, 1, GrowingColumns, "push"),
        (Route.LIVE, 1, stream.Stream, "advance"),
        (Route.LIVE, 5, Live, "apply"),
        (Route.LIVE, 300, GrowingColumns, "extend"),
        (Route.LIVE, 5, stream.Stream, "advance"),
        (Route.BULK, 5, History, "edited"),
        (Route.BULK, 5, routes, "in_bulk"),
        (Route.MINE, 300, routes, "mined"),
    ],
)
def test_ctrl_c_changes_nothing(route, n_rows, owner, name):
    rows = random_rows(100 + n_rows, longest=12)
    model = routed(rulebase.mine(rows[:99], min_count=2, window=100), always(route))
    earlier = model.add(rows[99:100])
    with mock.patch.object(owner, name, interrupted_after(getattr(owner, name))), pytest.raises(KeyboardInterrupt):
        model.add(rows[100:])
    assert_same_model(model, rulebase.mine(rows[:100], min_count=2))
    assert earlier.transactions().rows() == [(99, "added")]
    model.add(rows[100:])
    assert_same_model(model, rulebase.mine(rows[-100:], min_count=2))
    assert model.transactions()["id"].to_list() == list(range(n_rows, 100 + n_rows))


@pytest.mark.parametrize("window", [None, 30])
def test_a_change_can_be_read_after_later_updates(window):
    def read(change):
        return change.concepts().drop("is_genitor"), change.rules(moved=True), change.transactions()

    model, changes = routed(rulebase.mine(random_rows(28), min_count=2, window=window), always(Route.LIVE)), []
    for number, row in enumerate(random_rows(12, seed=1)):
        change = model.remove([20 + number]) if number % 4 == 3 else model.add([row])
        changes.append((change, read(change)))
    for change, at_once in changes:
        assert all(late.equals(early) for late, early in zip(read(change), at_once, strict=True))


def test_a_change_outlives_reading_saving_and_compacting(tmp_path):
    model = routed(rulebase.mine(PAPER[:8], min_count=1), always(Route.LIVE))
    change = model.add(PAPER[8:])
    first = change.rules()
    model.save(tmp_path / "model.rb")
    change.rules("duquenne-guigues")
    assert change.rules().equals(first)


def test_threads_share_a_model():
    rows, model, errors = random_rows(400), rulebase.mine([], min_count=2), []

    def work(share):
        try:
            for id_ in range(share, len(rows), 4):
                change = model.add([rows[id_]], ids=[id_])
                assert change.transactions().rows() == [(id_, "added")]
                if id_ % 3 == 0:
                    model.remove([id_])
                if id_ % 50 == 0:
                    model.rules()
                    assert all(ids == [id_] for ids in change.broken()["broken_by"].to_list())
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=work, args=(share,)) for share in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not errors
    assert_same_model(model, rulebase.mine([row for id_, row in enumerate(rows) if id_ % 3], min_count=2))


@pytest.mark.parametrize("route", Route)
@pytest.mark.parametrize(
    ("old", "batch"),
    [
        ([], [["b", "10"], ["9", "b", "b"], []]),
        ([["7", "é"], ["m"]], [["7.0", "a"], ("e\u0301", "z"), {"m", "7"}]),
        ([["007"], ["010"]], [["7"], ["10", "11"]]),
        ([["m"]], [["z", None, "a"], ["", "m"]]),
        ([[5, 1]], [[9, -3, 9], [1.0, 5]]),
        ([[5, 1]], [[0, 1, 1], [1, 0, 0]]),
    ],
)
def test_a_short_list_is_read_as_any_other_data(old, batch, route):
    quick, read = (routed(rulebase.mine(old, min_count=1), always(route)) for _ in range(2))
    for _ in range(2):
        quick.add(batch)
        read.add(tuple(batch))
    assert quick.transactions().equals(read.transactions())
    assert quick.concepts().equals(read.concepts())
