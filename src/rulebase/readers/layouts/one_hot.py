"""One column per item, which says whether the row holds it."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.errors import InputError
from rulebase.data.transactions import Transactions
from rulebase.readers.prepare import Prepared
from rulebase.readers.recipe import Recipe
from rulebase.readers.reshape import from_pairs
from rulebase.readers.values import NO, YES, as_text, is_number


def read(prepared: Prepared, recipe: Recipe) -> tuple[Transactions, Recipe]:
    frame = prepared.items
    holders = [_held(column).arg_true().to_numpy() for column in frame]
    codes = np.repeat(np.arange(frame.width, dtype=np.int32), [len(rows) for rows in holders])
    labels = pl.Series(frame.columns).cast(pl.Int64 if prepared.table.integer_names else pl.String)
    transactions = from_pairs(frame.height, np.concatenate(holders), codes, labels)
    if recipe.is_context:
        transactions = replace(transactions, declared=frozenset(labels))
    return prepared.identified(transactions, recipe)


def _held(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric() and not (column < 0).any():
        return (column.fill_nan(None) if column.dtype.is_float() else column) > 0
    text = as_text(column)
    return text.is_in([cell for cell in text.drop_nulls().unique(maintain_order=True) if _says_yes(cell, column.name)])


def _says_yes(cell: str, column: str) -> bool:
    word = cell.strip().lower()
    if word in YES or word in NO:
        return word in YES
    if is_number(word) and not word.startswith("-"):
        return bool(word.partition("e")[0].strip("+0.,"))
    raise InputError(
        f"{cell!r:.60} in column {column!r} is neither yes nor no, as a one-hot table needs. Name it with "
        "--missing if it marks a missing value, or choose the item columns with --columns."
    )
