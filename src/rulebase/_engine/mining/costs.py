"""What each way to a lattice would cost, guessed before any work is done.

The figures are seconds on one core, fitted to the benchmarks' data. Only their ratios matter.
"""

import math
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Flags, with_capacity
from rulebase._engine.counting.rows import Counter
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.mining.batch import LARGEST_STEP, Batch, next_floor

# Mining reads a row once, and once more for each of its frequent items.
_MINE_A_CELL, _MINE_A_PAIR, _MINE_A_SET = 20e-9, 1e-9, 150e-9
# The start of a bulk update is set above its true cost, so that a small model never compiles it.
_BULK_START = 2e-3
_ADD_A_SET, _REMOVE_A_SET, _NEW_GENERATOR = 130e-9, 90e-9, 3e-6
_EXTEND_A_GENERATOR, _BATCH_CELL, _BORDER_SET = 400e-9, 100e-9, 150e-9
# A pass over the old rows: for each of their items, and for each row and set asked about.
_READ_A_CELL, _ASK_A_ROW = 2e-9, 8e-12
_LIVE_START, _LIVE_A_SET, _LIVE_A_CELL = 5e-3, 50e-9, 4e-9
# A row of a live update: for each generator inside it, and for each item of the old rows that it reads.
_LIVE_ROW, _LIVE_STEP, _LIVE_READ = 3e-6, 150e-9, 6e-9
# Of thousands of sets, one strays from its expected count by about this many standard deviations.
_MOST_DEVIATIONS = 4


class Costs(NamedTuple):
    mining: float
    bulk: float
    row_by_row: float
    going_live: float  # to be paid once before rows can be added one by one


def _pairs_in(rows: Counter, frequent: Flags) -> float:
    """About how many pairs of frequent items the transactions hold, each in both orders."""
    kept_share = rows.item_counts[frequent[: rows.n_items]].sum() / max(rows.item_counts.sum(), 1)
    return float(rows.size_counts @ np.arange(len(rows.size_counts), dtype=np.float64) ** 2 * kept_share**2)


def _mining(lattice: Lattice, old: Counter, batch: Batch, frequent: Flags, min_count: int) -> float:
    (added, removed), n_old = batch, max(old.total, 1)
    n_after = old.total + added.total - removed.total
    shown = lattice.reaching(min_count * n_old // max(n_after, 1))
    rows = _MINE_A_CELL * old.item_counts.sum() + _MINE_A_PAIR * _pairs_in(old, frequent)
    return float(rows * n_after / n_old + _MINE_A_SET * shown.size)


def _border_size(lattice: Lattice, added: Counter, frequent: Flags, at_floor: float, least: int) -> float:
    """How many sets of the border the added rows hold `least` times, if they hold one at the floor `at_floor` times."""
    all_pairs, n_generators = np.count_nonzero(frequent) ** 2 / 2, lattice.generators.n
    if least <= 0:
        return float(all_pairs + lattice.size)
    # On sparse data most are pairs, and far fewer are held twice than once. But counts also follow a power law.
    n_pairs = min(all_pairs, _pairs_in(added, frequent) / 2 / (4 * least - 3))
    n_pairs = min(n_pairs, 2 * n_generators * ((at_floor + 1) / least) ** 1.5)
    return float(n_pairs + n_generators / 4 * min(at_floor / least, 1))


def _bulk(lattice: Lattice, floor: int, old: Counter, batch: Batch, frequent: Flags, min_count: int) -> float:
    (added, removed), n_old = batch, max(old.total, 1)
    cost = _BULK_START + (_REMOVE_A_SET * lattice.size + _READ_A_CELL * len(removed.sets.values)) * (removed.n > 0)
    if not added.n and min_count >= floor:
        return cost
    aim, gain, loss = next_floor(floor, old.total, added.total, min_count), added.total / n_old, removed.total / n_old
    border = _border_size(lattice, added, frequent, floor * gain, aim - floor + 1)
    if border > LARGEST_STEP / 4:
        return math.inf
    # Some sets reach the floor by chance, and more if it rises less than the data grows.
    n_new = (gain / 2 + max((1 + gain - loss) * floor / aim - 1, 0)) * lattice.generators.n
    n_extended = min(floor * gain / max(aim - floor + 1, 1), 1) * lattice.generators.n
    cost += _ADD_A_SET * lattice.size + _EXTEND_A_GENERATOR * n_extended + _NEW_GENERATOR * n_new + _BORDER_SET * border
    cost += _BATCH_CELL * len(added.sets.values)
    highest = floor * (1 + gain - loss) + _MOST_DEVIATIONS * math.sqrt(floor * (gain + loss))
    if floor > 1 and highest > min_count:
        cost += 3 * _READ_A_CELL * old.item_counts.sum() + _ASK_A_ROW * border * old.total
    return float(cost)


def _row_by_row(lattice: Lattice, floor: int, old: Counter, batch: Batch) -> float:
    n_rows, n_old = batch.added.n + batch.removed.n, max(old.total, 1)
    # A row that is not like the others still walks over its items and their pairs.
    n_steps = n_rows * lattice.n_occurrences / n_old + sum((rows.sets.lengths**2).sum() / 4 for rows in batch)
    # The rows are asked by a set's rarest item, which is seldom one of the very commonest.
    rows_of_item = np.minimum(with_capacity(old.item_counts, batch.added.n_items), max(n_old // 64, 4 * floor))
    n_read = rows_of_item[batch.removed.sets.values].sum() + rows_of_item[batch.added.sets.values].sum() * (floor > 1)
    return float(_LIVE_ROW * n_rows + _LIVE_STEP * n_steps + _LIVE_READ * n_read * old.item_counts.sum() / n_old)


def estimate(lattice: Lattice, floor: int, old: Counter, batch: Batch, min_count: int) -> Costs:
    """For the arguments of `update_lattice`. This makes no pass over the old rows."""
    frequent = with_capacity(old.item_counts, batch.added.n_items) + batch.added.item_counts >= min(floor, min_count)
    return Costs(
        _mining(lattice, old, batch, frequent, min_count),
        _bulk(lattice, floor, old, batch, frequent, min_count),
        _row_by_row(lattice, floor, old, batch) if min_count >= floor else math.inf,
        float(_LIVE_START + _LIVE_A_SET * lattice.size + _LIVE_A_CELL * old.item_counts.sum()),
    )
