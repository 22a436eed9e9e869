"""The bulk update against the definitions, and against mining again."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.lattices import N_ITEMS, assert_equal, assert_is_lattice_of, itemsets, rows_from

from rulebase._core.messages import LimitExceededError
from rulebase._engine.mining.batch import Batch, update_lattice
from rulebase._engine.mining.mine import mine_lattice, mine_with_slack

LIMIT = 10**7
OLD_ITEMS = N_ITEMS - 2
old_rows = st.lists(st.frozensets(st.integers(0, OLD_ITEMS - 1)), max_size=14)


class Watched:
    """Old rows that count their passes, and refuse items that they do not know."""

    def __init__(self, rows):
        self.rows, self.n_passes = rows, 0
        self.n_items, self.total = rows.n_items, rows.total
        self.item_counts, self.size_counts = rows.item_counts, rows.size_counts

    def count(self, sets):
        return self.close(sets, sets).counts

    def close(self, sets, bounds):
        assert max(sets.values.max(initial=-1), bounds.values.max(initial=-1)) < self.n_items
        self.n_passes += 1
        return self.rows.close(sets, bounds)

    def map(self, work):
        self.n_passes += 1
        return [work(self.rows.between(0, 1)), work(self.rows.between(1, self.rows.n).distinct())]


def updated(old, added, removed, floor, min_count, n_items, n_old_items=None, new_code=None, limit=LIMIT):
    before = rows_from(old, None, n_old_items or n_items)
    batch = Batch(rows_from(added, None, n_items).distinct(), rows_from(removed, None, n_items))
    watched = Watched(before)
    result = update_lattice(mine_lattice(before, floor, LIMIT), floor, watched, batch, min_count, limit, new_code)
    assert 1 <= result.floor <= min_count
    return *result, watched.n_passes


def test_a_step_over_too_many_candidates_is_refused():
    old, long_row = (rows_from(rows, None, 30) for rows in ([{item} for item in range(30)], [set(range(30))] * 2))
    arguments = mine_lattice(old, 2, LIMIT), 2, old, Batch(long_row, rows_from([], None, 30)), 2, LIMIT
    assert update_lattice(*arguments).lattice.n == 32
    with pytest.raises(LimitExceededError):
        update_lattice(*arguments, largest_step=100)


@settings(max_examples=400)
@given(old_rows, st.lists(itemsets, max_size=8), st.integers(1, 4), st.integers(1, 7), st.data())
def test_equals_the_definitions(old, added, floor, min_count, data):
    union = old + added
    going = data.draw(st.sets(st.integers(0, len(union) - 1))) if union else set()
    new_code = np.array(data.draw(st.permutations(range(N_ITEMS))))
    removed = [union[i] for i in going]
    lattice, floor, _ = updated(old, added, removed, floor, min_count, N_ITEMS, OLD_ITEMS, new_code)
    rows = [new_code[list(row)].tolist() for i, row in enumerate(union) if i not in going]
    assert_is_lattice_of(lattice, rows, floor)
    assert_equal(lattice, mine_lattice(rows_from(rows), floor, LIMIT))


def baskets(n, n_items, longest, seed):
    """An odd item mostly brings the even one before it, so that closures are wide and a batch splits some."""
    rng = random.Random(seed)
    rows = [{int(n_items * rng.random() ** 2) for _ in range(rng.randrange(longest))} for _ in range(n)]
    return [row | {item & ~1 for item in row if rng.random() < 0.97} for row in rows]


@pytest.mark.parametrize(
    ("n_items", "longest", "floor", "min_count"),
    [(200, 7, 1, 1), (200, 8, 4, 4), (200, 8, 6, 14), (16, 12, 300, 330), (16, 12, 300, 250), (60, 6, 20, 17)],
)
@pytest.mark.parametrize(("n_added", "n_removed"), [(50, 0), (0, 500), (4500, 4500)])
def test_larger_batches_equal_mining_again(n_items, longest, floor, min_count, n_added, n_removed):
    old, added = baskets(5000, n_items, longest, 0), baskets(n_added, n_items, longest, 1)
    lattice, floor, _ = updated(old, added, old[:n_removed], floor, min_count, n_items)
    assert lattice.n > 100
    assert_equal(lattice, mine_lattice(rows_from(old[n_removed:] + added, None, n_items), floor, LIMIT))


def test_the_old_rows_are_asked_only_where_nothing_else_can_tell():
    old, added = baskets(20_000, 100, 8, 0), baskets(200, 100, 8, 1)
    assert updated(old, added, [], 200, 220, 100)[2] == 0
    assert updated(old, added, old[:200], 200, 220, 100)[2] == 0
    assert updated(old, [], old[:5000], 200, 200, 100)[2] == 0
    assert updated(old, [{100, 101, 102}] * 300, [], 200, 200, 103, 100)[2] == 0
    assert 1 <= updated(old, added, [], 200, 200, 100)[2] <= 2


def test_a_chain_of_rising_sets_takes_two_passes():
    """Every subset of seven rare items rises, one size a round."""
    rng = random.Random(0)
    old = [set(rng.sample(range(7), 5)) for _ in range(12)] + [{7}] * 3000
    added = [set(range(7)) - {item} for item in range(7)] * 20
    lattice, floor, n_passes = updated(old, added, [], 20, 20, 8)
    assert n_passes == 2
    assert_is_lattice_of(lattice, old + added, floor)


def test_the_limit_holds():
    all_but_one = [set(range(20)) - {item} for item in range(20)]
    with pytest.raises(LimitExceededError):
        updated([{0}], all_but_one, [], 1, 1, 20, limit=1000)


@pytest.mark.parametrize(("n_items", "longest", "min_count", "floor"), [(300, 8, 400, 350), (40, 20, 160, 160)])
def test_slack_is_kept_only_beside_a_small_lattice(n_items, longest, min_count, floor):
    rows = rows_from(baskets(50_000, n_items, longest, 0), None, n_items)
    kept = mine_with_slack(rows, min_count, LIMIT)
    assert kept.floor == floor
    assert_equal(kept.lattice, mine_lattice(rows, floor, LIMIT))


def test_items_below_the_count_leave_no_trace_when_slack_is_given_up():
    """Sixteen common items share a branch that is too large for slack. The last two lie between floor and count."""
    held = np.random.default_rng(0).random((20_000, 18)) < [0.8] * 16 + [0.19] * 2
    rows = rows_from([np.flatnonzero(row).tolist() for row in held], None, 18)
    kept = mine_with_slack(rows, 4000, LIMIT)
    assert kept.floor == 4000
    assert kept.lattice.counts[0] == 20_000
    assert_equal(kept.lattice, mine_lattice(rows, 4000, LIMIT))


def test_slack_never_passes_the_limit():
    rows = rows_from(baskets(50_000, 300, 8, 0), None, 300)
    lattice = mine_lattice(rows, 400, LIMIT)
    assert_equal(mine_with_slack(rows, 400, lattice.size).lattice, lattice)


@pytest.mark.parametrize(
    ("old", "added"),
    [
        ([range(30_000), [0]], [range(1, 30_000)]),
        ([[0]], [range(30_000)]),
        ([range(0, 30_000, 2), range(1, 30_000, 2)], [range(30_000)]),
        ([range(1000), []], [range(500), range(500, 1000)]),
    ],
)
def test_very_long_rows_are_left_to_mining_again(old, added):
    """Each of these would take gigabytes."""
    with pytest.raises(LimitExceededError):
        updated(old, added, [], 1, 1, 30_000)
