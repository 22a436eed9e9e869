"""What formal concept analysis adds to a lattice: extents, stability, and clarified or reduced contexts.

The definitions are those of Ganter and Wille, *Formal Concept Analysis*.

Objects and attributes are treated alike: an attribute is a row of the transposed context.
"""

from functools import partial

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Ints, Ragged
from rulebase._core.itemsets import singletons, take
from rulebase._core.messages import LimitExceededError, TooLargeError, spelt
from rulebase._core.sorting import transposed
from rulebase._core.table import distinct_sets
from rulebase._engine import ITEMS_PER_SET, REACH, Lattice, Rows, stabilities
from rulebase.data.items import itemset_column, list_column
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


def _is_meet_of_others(rows: Rows) -> Flags:
    """Which of these distinct rows are what the longer rows that hold them have in common.

    Such a row has no further item in all of those, and an item that is in all of them is in any one of them.
    """
    holders = rows.holders(rows.sets)
    items = [set(rows.sets.at(row).tolist()) for row in range(rows.n)]

    def is_meet(row: int) -> bool:
        common = None
        for other in holders.at(row):
            if other != row:
                common = items[other] if common is None else common & items[other]
                if len(common) == len(items[row]):
                    return True
        return len(items[row]) == rows.n_items

    return np.fromiter(map(is_meet, range(rows.n)), np.bool_, rows.n)


def _simplified_side(rows: Rows, names: pl.Series, kind: str, reduce: bool) -> tuple[Ints, pl.DataFrame]:
    """The rows that stay, and a frame of those that were removed."""
    numbers = distinct_sets(rows.sets)[1]
    first_alike = np.unique(numbers, return_index=True)[1][numbers]
    kept = np.unique(first_alike)
    if reduce:
        kept = kept[~_is_meet_of_others(rows.take(kept))]
    names, is_gone, has_twin = names.cast(pl.String), ~np.isin(np.arange(rows.n), kept), np.isin(first_alike, kept)
    merged, dropped = np.flatnonzero(is_gone & has_twin), np.flatnonzero(is_gone & ~has_twin)
    twins = singletons(first_alike[merged])
    above = rows.take(kept).holders(take(rows.sets, dropped))
    parts = (("merged", merged, twins, names), ("dropped", dropped, above, names[kept]))
    removed = [
        pl.DataFrame({"name": names[these], "follows_from": itemset_column(sources, labels)}).select(
            pl.lit(kind).alias("kind"), "name", pl.lit(status).alias("status"), "follows_from"
        )
        for status, these, sources, labels in parts
    ]
    return kept, pl.concat(removed)


def simplified(context: Transactions, reduce: bool) -> tuple[Transactions, pl.DataFrame]:
    """The smaller context, and what was removed from it.

    The first of equal objects or attributes stays. With `reduce`, those that are intersections of others go too.
    """
    n_attributes, rows = len(context.labels), context.rows
    columns = transposed(rows, n_attributes)
    objects, objects_gone = _simplified_side(Rows(rows, n_attributes), context["id"], "object", reduce)
    attributes, attributes_gone = _simplified_side(Rows(columns, rows.n), context.labels, "attribute", reduce)
    return context.take(objects).coded_by(context.labels[attributes]), pl.concat([objects_gone, attributes_gone])
