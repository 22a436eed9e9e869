"""The live lattice on rows too many and too long for the naive reference, against mining again."""

import random
from itertools import combinations

import numpy as np
import pytest
from support.lattices import assert_equal, rows_from
from support.routes import always, routed

import rulebase
from rulebase._core.arrays import ragged
from rulebase._core.table import key_of
from rulebase._engine.lattice.lattice import empty_lattice
from rulebase._engine.live import store
from rulebase._engine.live.live import Live
from rulebase._engine.mining.mine import mine_lattice
from rulebase.state.policy import Route

LIMIT = 10**7


@pytest.mark.parametrize(
    ("n_items", "longest", "window", "floor"),
    [(12, 11, 150, 1), (14, 13, 1400, 40), (400, 9, 300, 2), (900, 140, 6, 1)],
)
def test_a_window_equals_mining_again(n_items, longest, window, floor, monkeypatch):
    """With so little spare room, updates often stop halfway and go on."""
    monkeypatch.setattr(store, "_LEAST_GROWTH", 4)
    rng = random.Random(window)
    rows = [{int(n_items * rng.random() ** 2) for _ in range(rng.randrange(longest))} for _ in range(2 * window)]
    live, same_codes = Live(empty_lattice(), ragged([]), n_items, floor), np.arange(n_items)
    for update, row in enumerate(rows, 1):
        assert live.push(update, list(row), n_items, window, LIMIT)
    lattice = mine_lattice(rows_from(rows[window:], None, n_items), floor, LIMIT)
    assert_equal(live.lattice(floor, same_codes), lattice)

    assert live.apply(update + 1, np.arange(window, window + 3), rows_from(rows[:2], None, n_items), LIMIT)
    gone, come = live.moved_rows()
    assert (gone.tolist(), come.tolist()) == ([window, window + 1, window + 2], [2 * window, 2 * window + 1])
    live.undo(update + 1)
    assert_equal(live.lattice(floor, same_codes), lattice)
    assert (live.n_concepts, live.n_generators) == (lattice.n, lattice.generators.n)


@pytest.mark.parametrize("floor", [1, 2])
def test_every_step_can_stop_for_room_and_go_on(floor, monkeypatch):
    """A fresh lattice has no spare room, so each update begins with one."""
    monkeypatch.setattr(store, "_LEAST_GROWTH", 4)
    rng, same_codes = random.Random(floor), np.arange(70)
    rows = [rng.sample(range(70), rng.choice([3, 20, 66])) for _ in range(30)]
    for start in range(20):
        held = rows_from(rows[start : start + 8], None, 70)
        live = Live(mine_lattice(held, floor, LIMIT), held.sets, 70, floor)
        assert live.push(1, rows[start + 8], 70, 8, LIMIT)
        expected = mine_lattice(rows_from(rows[start + 1 : start + 9], None, 70), floor, LIMIT)
        assert_equal(live.lattice(floor, same_codes), expected)


def test_generators_with_one_hash_stay_apart():
    keys, seen = key_of.py_func(np.arange(1000)).tolist(), {}
    pairs = ((seen.setdefault((keys[a] + keys[b]) % 2**32, (a, b)), (a, b)) for a, b in combinations(range(1000), 2))
    one, other = next((one, other) for one, other in pairs if not set(one) & set(other))
    rows = [*([item] for item in one + other), one, other, one + other, other, one]
    live = Live(empty_lattice(), ragged([]), 1000, 1)
    for update, row in enumerate(rows * 2, 1):
        assert live.push(update, list(row), 1000, 7, LIMIT)
        held = rows_from((rows * 2)[:update][-7:], None, 1000)
        assert_equal(live.lattice(1, np.arange(1000)), mine_lattice(held, 1, LIMIT))


def test_generators_that_have_gone_leave_their_room_to_others():
    live, kept = Live(empty_lattice(), ragged([]), 40, 1), []
    rows = [random.Random(seed).sample(range(40), 15) for seed in range(20)]
    for update, row in enumerate(rows * 5, 1):
        assert live.push(update, row, 40, 10, LIMIT)
        kept.append((live.n_kept - update, int(live.state.store.generators.use[0]["n_numbered"])))
    assert kept[-1] == kept[39]


def test_a_stream_goes_on_when_a_long_rows_generators_have_gone():
    model = routed(rulebase.mine([[item] for item in range(600)], min_count=1), always(Route.LIVE))
    model.add([list(range(600))], ids=[1000])
    stream = model._owner.now.history
    model.remove([1000])
    model.add([[5]])
    assert model._owner.now.history is stream
    assert (model.n_concepts, model.n_generators) == (601, 601)


def test_a_row_with_too_long_a_walk_is_mined(monkeypatch):
    monkeypatch.setattr("rulebase._engine.live.live._LONGEST_WALK", 1000)
    rows = [[item] for item in range(300)]
    model = routed(rulebase.mine(rows[:-1], min_count=1), always(Route.LIVE))
    model.add(rows[-1:])
    assert model._owner.now.is_live
    model.add([list(range(300))])
    assert not model._owner.now.is_live
    assert (model.n_concepts, model.n_generators) == (302, 301 + 300 * 299 // 2)


@pytest.mark.parametrize("min_confidence", [0.3, 0.5, 0.9])
@pytest.mark.parametrize("n_rows", [1, 3])
def test_the_links_of_a_change_hold_every_rule_that_differs(min_confidence, n_rows):
    """The counts are high enough for most links to be passed over."""
    rng = random.Random(n_rows)
    rows = [[item for item in range(9) if rng.random() < 0.9 - item / 12] for _ in range(400)]
    model, n_differing = routed(rulebase.mine(rows[:300], min_count=8, window=300), always(Route.LIVE)), 0
    for start in range(300, 300 + 25 * n_rows, n_rows):
        before = rulebase.mine(rows[start - 300 : start], min_count=8)
        local = model.add(rows[start : start + n_rows]).rules(min_confidence=min_confidence)
        after = rulebase.mine(rows[start + n_rows - 300 : start + n_rows], min_count=8)
        whole = rulebase.diff(before, after).rules(min_confidence=min_confidence)
        assert local.drop("broken_by").equals(whole.drop("broken_by"))
        n_differing += local.height
    assert n_differing > 25
