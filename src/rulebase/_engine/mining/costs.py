"""What each way to a lattice would cost, guessed before any work is done.

The figures are seconds on one core, fitted to the benchmarks' data. Only their ratios matter.
"""

import math
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import with_capacity
from rulebase._engine.counting.rows import Counter
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.mining.batch import MOST_OFFERS, Batch, next_floor
from rulebase._engine.mining.slack import floor_with_slack as floor_with_slack

_MINE_A_CELL, _MINE_A_SET = 25e-9, 160e-9
# The start of a bulk update is set above its true cost, so that a small model never compiles it.
_BULK_START = 2e-3
_ADD_A_SET, _REMOVE_A_SET, _NEW_GENERATOR = 170e-9, 100e-9, 4e-6
_BATCH_CELL, _BORDER_SET = 100e-9, 150e-9
# A pass over the old rows: for each of their items, and for each row and set asked about.
_READ_A_CELL, _ASK_A_ROW = 2e-9, 8e-12
_LIVE_START, _LIVE_A_SET, _LIVE_A_CELL = 5e-3, 50e-9, 4e-9
# A row of a live update: for each generator inside it, and for each item of the old rows that it reads.
_LIVE_ROW, _LIVE_STEP, _LIVE_READ = 3e-6, 150e-9, 6e-9


class Costs(NamedTuple):
    mining: float
    bulk: float
    row_by_row: float
    going_live: float  # to be paid once before rows can be added one by one


def _border_size(lattice: Lattice, old: Counter, batch: Batch, floor: int, least: int) -> float:
    """How many sets of the border the added rows hold at least `least` times. On sparse data most are pairs."""
    added = batch.added
    frequent = with_capacity(old.item_counts, added.n_items) + added.item_counts >= floor
    n_pairs = np.count_nonzero(frequent) ** 2 / 2
    if least <= 0:
        return float(n_pairs + lattice.size)
    kept_share = added.item_counts[frequent].sum() / max(added.item_counts.sum(), 1)
    pairs_held = (added.sets.lengths**2).sum() / 2 * kept_share**2
    held_at_floor = floor * added.total / max(old.total, 1)
    larger = lattice.generators.n / 4 * min(held_at_floor / least, 1)
    return float(min(pairs_held / (4 * least - 3), n_pairs) + larger)


def _bulk(lattice: Lattice, floor: int, old: Counter, batch: Batch, min_count: int) -> float:
    added, removed = batch
    cost = _BULK_START + (_REMOVE_A_SET * lattice.size + _READ_A_CELL * len(removed.sets.values)) * (removed.n > 0)
    if not added.n and min_count >= floor:
        return cost
    aim = next_floor(floor, old.total, added.total, min_count)
    border = _border_size(lattice, old, batch, aim, aim - floor + 1)
    if border > MOST_OFFERS / 4:
        return math.inf
    # Rows that replace others bring new generators too, unless the floor rises.
    growth = max((1 + added.total / max(old.total, 1)) * floor / aim - 1, 0)
    cost += _ADD_A_SET * lattice.size + _NEW_GENERATOR * growth * max(lattice.generators.n, border)
    cost += _BATCH_CELL * len(added.sets.values) + _BORDER_SET * border
    if floor > 1:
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
    n_cells = int(old.item_counts.sum())
    n_cells_after = n_cells + int(batch.added.item_counts.sum() - batch.removed.item_counts.sum())
    n_concepts = int(np.searchsorted(-lattice.counts, -min_count, "right")) if min_count > floor else lattice.n
    size = n_concepts + int(lattice.first_generator[n_concepts])
    return Costs(
        _MINE_A_CELL * n_cells_after + _MINE_A_SET * size * n_cells_after / max(n_cells, 1),
        _bulk(lattice, floor, old, batch, min_count),
        _row_by_row(lattice, floor, old, batch) if min_count >= floor else math.inf,
        _LIVE_START + _LIVE_A_SET * lattice.size + _LIVE_A_CELL * n_cells,
    )
