"""The live lattice on rows too many and too long for the naive reference, against mining again."""

import random

import numpy as np
import pytest
from support.lattices import assert_equal, rows_from

from rulebase._core.arrays import ragged
from rulebase._engine.lattice.lattice import empty_lattice
from rulebase._engine.live.live import Live
from rulebase._engine.mining.mine import mine_lattice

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
