"""The live lattice on rows too many and too long for the naive reference, against mining again."""

import random

import numpy as np
import pytest
from support.lattices import assert_equal, rows_from
from support.routes import always, routed

import rulebase
from rulebase._core.arrays import ragged
from rulebase._engine.lattice.lattice import empty_lattice
from rulebase._engine.live.live import Live
from rulebase._engine.mining.mine import mine_lattice
from rulebase.state.policy import Route

LIMIT = 10**7


@pytest.mark.parametrize(
    ("n_items", "longest", "window", "floor"),
    [(12, 11, 150, 1), (14, 13, 1400, 40), (400, 9, 300, 2), (900, 140, 6, 1)],
)
def test_a_window_equals_mining_again(n_items, longest, window, floor):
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
