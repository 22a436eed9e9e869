"""The money of each item in each transaction: a list column whose entries stand in the order of the row's codes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Floats, Indices, Ints, Ragged
from rulebase.data.items import list_column

# Seven digits are plenty for a price, and take half the room.
Money = NDArray[np.float32]


def as_values(rows: Ragged, lines: Ragged, amounts: NDArray[Any], add_up: bool = True) -> pl.Series:
    """The column for `rows`, from the item code and the amount of each of their lines. The code -1 is no item.

    The lines of one item add up, or else the largest counts. An item that has no line gets NaN.
    """
    keys, is_item = _keys(lines), lines.values >= 0
    if not is_item.all():
        keys, amounts = keys[is_item], amounts[is_item]
    entries = _keys(rows).searchsorted(keys)
    values = np.full(len(rows.values), np.nan, amounts.dtype)
    if add_up:
        values[entries] = 0
    (np.add if add_up else np.fmax).at(values, entries, amounts)
    return list_column(rows.offsets, pl.Series(values).cast(pl.Float32))


def _keys(rows: Ragged) -> Ints:
    """A number for each entry, which rises with its row and then with its code."""
    keys = (np.arange(rows.n, dtype=np.int64) << 32).repeat(rows.lengths)
    keys += rows.values
    return keys


def end_to_end(values: pl.Series, rows: Ragged) -> Money:
    """The value of each entry of `rows.values`. Those of a row that has none are NaN."""
    known: Money = values.explode(empty_as_null=False, keep_nulls=False).to_numpy()
    if not values.has_nulls():
        return known
    entries = np.full(len(rows.values), np.nan, np.float32)
    entries[values.is_not_null().to_numpy().repeat(rows.lengths)] = known
    return entries


def recoded_values(values: pl.Series, old: Ragged, new: Ragged, new_code: Indices) -> pl.Series:
    """The column for rows whose codes were mapped. It stands as it is if no item has moved or gone."""
    if len(new.values) == len(old.values) and (np.diff(new_code[new_code >= 0]) > 0).all():
        return values
    return as_values(new, Ragged(old.offsets, new_code[old.values]), end_to_end(values, old))


def sales_of(items: Codes, values: Floats, weights: Ints | None) -> pl.DataFrame:
    """How often each item was sold for each amount. A return or a gift is no sale."""
    sales = pl.DataFrame({"item": items, "value": values}).with_columns(n=1 if weights is None else weights)
    return _summed(sales.filter(pl.col("value").is_between(0, np.inf, closed="none")))


def _summed(sales: pl.DataFrame) -> pl.DataFrame:
    return sales.group_by("item", "value").agg(pl.col("n").cast(pl.Int64).sum())


def medians(parts: Iterable[pl.DataFrame], n_items: int) -> Floats | None:
    """Each item's median value in the `sales_of` some parts, or NaN. None if nothing was sold."""
    sales = None
    for part in parts:
        sales = part if sales is None else _summed(pl.concat([sales, part]))
    if sales is None or sales.is_empty():
        return None
    items, values, counts = (column.to_numpy() for column in sales.sort("item", "value"))
    totals = np.bincount(items, counts, n_items).astype(np.int64)
    sold, reached = np.flatnonzero(totals), np.cumsum(counts)
    before = (np.cumsum(totals) - totals)[sold]
    low, high = (values[reached.searchsorted(before + (totals[sold] + step) // 2)] for step in (1, 2))
    result = np.full(n_items, np.nan)
    # By way of text, the 32 bits of 2.55 give 2.55 and not 2.549999952.
    result[sold] = pl.Series((low + high) / 2).cast(pl.Float32).cast(pl.String).cast(pl.Float64).to_numpy()
    return result
