"""A model's concepts as a table, with what formal concept analysis adds to them: extents and stability."""

from functools import partial

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats, Ints, Ragged
from rulebase._core.errors import LimitExceededError, TooLargeError
from rulebase._core.spelling import spelt
from rulebase._engine import ITEMS_PER_SET, REACH, Lattice, stabilities
from rulebase.data.items import list_column
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
from rulebase.rules.frames import concepts_frame
from rulebase.state.guard import mine_history
from rulebase.state.snapshot import Snapshot


def concepts_table(
    snapshot: Snapshot, *, generators: bool, extents: bool, stability: bool, top: int | None
) -> pl.DataFrame:
    # The bottom at count 0 comes last, and its generators can cost more than all the rest.
    is_cut = top is not None and whole_number("top", top, 1) <= snapshot.lattice().n
    lattice = snapshot.lattice("none" if is_cut else "generators" if generators else "concept")
    n = top if top and is_cut else lattice.n
    frame = concepts_frame(lattice, n, snapshot.vocabulary, snapshot.n, generators)
    if extents:
        frame = frame.with_columns(extent=_extents(snapshot, lattice, n))
    if stability:
        frame = frame.with_columns(stability=_stabilities(snapshot, lattice.counts[:n]))
    return frame


def _extents(snapshot: Snapshot, lattice: Lattice, n: int) -> pl.Series:
    size, limit = int(lattice.counts[:n].sum()), ITEMS_PER_SET * snapshot.settings.max_size
    if size > limit:
        raise TooLargeError(
            f"The extents hold {size:,} ids, and the limit is {limit:,}. Ask for fewer concepts with {spelt('top')}."
        )
    first, *others = snapshot.history.map_parts(partial(_ids_holding, lattice.intents.between(0, n)))
    return pl.select(pl.concat_list(first, *others)).to_series() if others else first


def _ids_holding(sets: Ragged, part: Transactions) -> pl.Series:
    holders = part.counter.holders(sets)
    return list_column(holders.offsets, part["id"].gather(holders.values))


def _stabilities(snapshot: Snapshot, counts: Ints) -> Floats:
    """Those of the first concepts, which have these counts. Concepts below the threshold bear on them too."""
    floor, lattice = max(int(counts.min(initial=snapshot.n)) - REACH, 1), snapshot.lattice()
    if floor < snapshot.min_count:
        try:
            lattice = mine_history(snapshot.history, floor, snapshot.settings.max_size)
        except LimitExceededError:
            raise TooLargeError(
                f"Exact stability needs the concepts down to count {floor:,}, and those pass the size limit. "
                f"Ask for fewer concepts with {spelt('top')}, or raise the limit with {spelt('max_size')}."
            ) from None
    bottom = 1.0  # Its extent, if no object has all attributes, has just one subset.
    return np.append(stabilities(lattice.reaching(floor), snapshot.n_items), bottom)[: len(counts)]
