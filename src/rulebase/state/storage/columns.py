"""Itemsets and columns as a model file's arrays of integers, and back."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Ints, Ragged, offsets_of
from rulebase._engine import are_itemsets
from rulebase.data.items import list_column, text_column
from rulebase.data.transactions import COLUMNS, VOTE_KINDS, Transactions
from rulebase.data.values import end_to_end
from rulebase.state.storage.container import Arrays, require

# A column is stored as runs of equal values if those are this long on average.
_LEAST_RUN = 16


def offsets_from(lengths: NDArray[Any]) -> Ints:
    require(lengths.min(initial=0) >= 0 and lengths.max(initial=0) < 2**31, "lengths")
    return offsets_of(lengths)


def sets_as_arrays(name: str, sets: Ragged) -> Arrays:
    return {f"{name}.lengths": sets.lengths, f"{name}.values": sets.values}


def sets_from(arrays: Arrays, name: str) -> Ragged:
    return Ragged(offsets_from(arrays[f"{name}.lengths"]), arrays[f"{name}.values"].astype(np.int32))


def table_as_arrays(table: Transactions) -> Arrays:
    arrays = sets_as_arrays("rows", table.rows)
    for column in table.columns:
        if column.name == "values":
            arrays["values"] = end_to_end(column, table.rows).view(np.int32)
        else:
            arrays |= column_as_arrays(column.name, column)
    return arrays


def table_from(arrays: Arrays, labels: pl.Series) -> Transactions:
    rows, stored = sets_from(arrays, "rows"), {name.partition(".")[0] for name in arrays if name != "values"}
    require(are_itemsets(rows, len(labels)), "transactions")
    columns = {name: column_from(arrays, name, rows.n, COLUMNS[name].dtype) for name in COLUMNS if name in stored}
    if "values" in arrays:
        require(len(arrays["values"]) == len(rows.values), "values")
        columns["values"] = list_column(rows.offsets, pl.Series(arrays["values"].astype(np.int32).view(np.float32)))
    return Transactions(labels, rows).with_columns(**columns)


def column_as_arrays(name: str, column: pl.Series) -> Arrays:
    if name == "within":
        places = column.drop_nulls().unique().sort()
        codes = column.cast(pl.Enum(places))
        return {**column_as_arrays(f"{name}.codes", codes), **column_as_arrays(f"{name}.labels", places)}
    if name in VOTE_KINDS:
        lists = Transactions.from_dictionary(column).without_unused()
        return {**sets_as_arrays(name, lists.rows), **column_as_arrays(f"{name}.labels", lists.labels)}
    if column.dtype == pl.String:
        text = np.frombuffer(column.str.join("").item().encode(), np.uint8)
        return {f"{name}.lengths": column.str.len_bytes().to_numpy(), f"{name}.text": text}
    column, arrays = column.to_physical(), {}
    starts = column.ne_missing(column.shift())
    if starts.sum() * _LEAST_RUN < len(column):
        first_rows = np.union1d([0], starts.arg_true().to_numpy())
        column, arrays = column[first_rows], {f"{name}.runs": np.diff(first_rows, append=len(column))}
    if column.has_nulls():
        arrays[f"{name}.known"] = np.packbits(column.is_not_null().to_numpy())
    return {name: column.drop_nulls().cast(pl.Int64).to_numpy(), **arrays}


def column_from(arrays: Arrays, name: str, n: int, kind: pl.DataType | None = None) -> pl.Series:
    """A column of `n` values. Integers are turned into `kind` before their runs are spread out."""
    if f"{name}.codes" in arrays:
        return column_from(arrays, f"{name}.labels", 0).gather(column_from(arrays, f"{name}.codes", n, pl.UInt32()))
    if f"{name}.values" in arrays:
        labels, lists = column_from(arrays, f"{name}.labels", 0), sets_from(arrays, name)
        require(labels.dtype == pl.String and are_itemsets(lists, len(labels)), f"{name} values")
        return Transactions(labels, lists).as_lists()
    if f"{name}.text" in arrays:
        offsets, text = offsets_from(arrays[f"{name}.lengths"]), arrays[f"{name}.text"].astype(np.uint8)
        require(offsets[-1] == len(text) and kind is None, f"{name} values")
        return text_column(offsets, text)
    column, runs = pl.Series(arrays[name].astype(np.int64)).cast(kind or pl.Int64), arrays.get(f"{name}.runs")
    if f"{name}.known" in arrays:
        known = np.flatnonzero(np.unpackbits(arrays[f"{name}.known"]))
        require(len(known) == len(column), f"{name} values")
        column = column.clear(n if runs is None else len(runs)).scatter(known, column)
    if runs is None:
        return column
    require(len(runs) == len(column) and offsets_from(runs)[-1] == n, f"{name} values")
    if len(runs) == 1:
        return column.new_from_index(0, n)
    return column.gather(pl.Series(np.arange(len(runs), dtype=np.uint32).repeat(runs)))
