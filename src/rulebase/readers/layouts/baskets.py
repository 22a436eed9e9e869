"""One transaction a row, whose cells are its items."""

import numpy as np
import polars as pl

from rulebase.data.transactions import Transactions
from rulebase.readers.prepare import Prepared
from rulebase.readers.recipe import Recipe
from rulebase.readers.reshape import relabelled, without_markers
from rulebase.readers.values import as_text, is_list, whole_if_possible


def read(prepared: Prepared, recipe: Recipe) -> tuple[Transactions, Recipe]:
    transactions, recipe = prepared.identified(baskets_in(prepared, recipe), recipe)
    if prepared.table.from_grid and prepared.keys is None and not prepared.has_row_labels:
        # Only now is it cheap to tell a row of empty cells.
        filled = transactions.rows.lengths > 0
        transactions = transactions if filled.all() else transactions.take(np.flatnonzero(filled))
    return without_markers(transactions, recipe.missing), recipe


def baskets_in(prepared: Prepared, recipe: Recipe) -> Transactions:
    """The items of each row, from list columns and plain ones alike."""
    columns = [column if is_list(column) else whole_if_possible(column) for column in prepared.items]
    columns = [column for column in columns if column.null_count() < len(column)]
    if not columns:
        return Transactions.from_cells(np.zeros(prepared.items.height, np.int64), pl.Series(dtype=pl.String))
    if any(column.dtype in (pl.String, pl.Categorical, pl.Enum) for column in columns):
        columns = [column.cast(pl.List(pl.String)) if is_list(column) else as_text(column) for column in columns]
    lists = [column.arr.to_list() if column.dtype == pl.Array else column for column in columns]
    if len(lists) == 1 and is_list(lists[0]):
        rows = lists[0]
    else:
        rows = pl.select(pl.concat_list(each.fill_null([]) if is_list(each) else each for each in lists)).to_series()
    if recipe.item_separator:
        rows = rows.cast(pl.List(pl.String)).list.join(recipe.item_separator).str.split(recipe.item_separator)
    transactions = Transactions.from_lists(rows)
    if transactions.labels.dtype == pl.String and (recipe.item_separator or not prepared.table.in_memory):
        trimmed = transactions.labels.str.strip_chars()
        if not trimmed.equals(transactions.labels):
            return relabelled(transactions, trimmed)
    return transactions
