"""The money of each item in each transaction: a list column whose entries stand in the order of the row's codes."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Floats, Indices, Ints, Ragged, joined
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


class Sales(NamedTuple):
    """How often each item was sold for each amount.

    A key has the item's code above the 32 bits of the amount. Those of a positive number rise with it, so the keys
    rise by item and then by amount.
    """

    keys: Ints
    counts: Ints


def sales_of(items: Codes, values: Floats | Money, weights: Ints | None) -> Sales:
    """A return or a gift is no sale."""
    keys, is_sale = items.astype(np.int64), (values > 0) & (values < np.inf)
    keys <<= 32
    keys |= values.astype(np.float32, copy=False).view(np.uint32)
    if weights is None:
        return Sales(*np.unique(keys[is_sale], return_counts=True))
    return _summed(Sales(keys[is_sale], weights[is_sale]))


def _summed(sales: Sales) -> Sales:
    keys, at = np.unique(sales.keys, return_inverse=True)
    return Sales(keys, np.bincount(at, sales.counts).astype(np.int64))


def medians(parts: Iterable[Sales], n_items: int) -> Floats | None:
    """Each item's median value in the sales of one part or more, or NaN. None if nothing was sold."""
    keys, counts = reduce(lambda some, more: _summed(joined([some, more])), parts)
    if not len(keys):
        return None
    totals = np.bincount(keys >> 32, counts, n_items).astype(np.int64)
    values, sold, reached = keys.astype(np.uint32).view(np.float32), np.flatnonzero(totals), np.cumsum(counts)
    before = (np.cumsum(totals) - totals)[sold]
    low, high = (values[reached.searchsorted(before + (totals[sold] + step) // 2)] for step in (1, 2))
    result = np.full(n_items, np.nan)
    # By way of text, the 32 bits of 2.55 give 2.55 and not 2.549999952.
    result[sold] = pl.Series(low / 2 + high / 2).cast(pl.String).cast(pl.Float64).to_numpy()
    return result
