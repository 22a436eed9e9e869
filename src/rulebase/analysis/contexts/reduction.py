"""Clarifying and reducing a context (Ganter and Wille, *Formal Concept Analysis*). Neither changes its lattice's shape.

Objects and attributes are treated alike: an attribute is a row of the transposed context.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._core.itemsets import take
from rulebase._core.sorting import transposed
from rulebase._core.table import distinct_sets
from rulebase._core.unions import singletons
from rulebase._engine import Rows
from rulebase.data.items import itemset_column
from rulebase.data.transactions import Transactions


class Simplified(NamedTuple):
    context: Transactions
    removed: pl.DataFrame


class _Side(NamedTuple):
    kept: Ints
    removed: pl.DataFrame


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


def _simplified_side(rows: Rows, names: pl.Series, kind: str, reduce: bool) -> _Side:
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
    return _Side(kept, pl.concat(removed))


def simplified(context: Transactions, reduce: bool) -> Simplified:
    """The first of equal objects or attributes stays. With `reduce`, those that are intersections of others go too."""
    assert context.ids is not None
    n_attributes, rows = len(context.labels), context.rows
    columns = transposed(rows, n_attributes)
    objects = _simplified_side(Rows(rows, n_attributes), context.ids, "object", reduce)
    attributes = _simplified_side(Rows(columns, rows.n), context.labels, "attribute", reduce)
    new_code = np.full(n_attributes, -1)
    new_code[attributes.kept] = np.arange(len(attributes.kept))
    labels, staying = context.labels[attributes.kept], context.take(objects.kept)
    smaller = staying.recoded(labels, new_code)
    return Simplified(smaller, pl.concat([objects.removed, attributes.removed]))
