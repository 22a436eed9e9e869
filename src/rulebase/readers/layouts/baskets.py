"""One transaction a row, whose cells are its items or hold them."""

import numpy as np
import polars as pl

from rulebase.data.transactions import Transactions
from rulebase.readers.layouts.literals import literal_column
from rulebase.readers.layouts.prepare import Prepared
from rulebase.readers.plan import LITERAL
from rulebase.readers.reshape import without_markers
from rulebase.readers.values import BLANKS, as_text, is_list, whole_if_possible


def read(prepared: Prepared) -> Transactions:
    transactions = prepared.identified(baskets_in(prepared))
    # Rows of empty cells are no transactions. They are cheaper to find here than in the text.
    if prepared.table.has_blanks and not (filled := transactions.rows.lengths > 0).all():
        transactions = transactions.take(np.flatnonzero(filled))
    return without_markers(transactions, prepared.options.missing)


def baskets_in(prepared: Prepared) -> Transactions:
    """The items of each row. Where `item` names several columns, the later ones give items like `weekday=Mon`."""
    packing, columns = prepared.facts.packing, prepared.items.get_columns()
    n_plain = 1 if prepared.facts.layout == "lines" or prepared.options.item else len(columns)
    columns = [_unpacked(each, packing) for each in columns[:n_plain]] + [
        f"{each.name}=" + as_text(each) for each in columns[n_plain:]
    ]
    columns = [column for column in columns if column.null_count() < len(column)]
    if not columns:
        return Transactions.from_cells(np.zeros(prepared.items.height, np.int64), pl.Series(dtype=pl.String))
    if any(column.dtype in (pl.String, pl.Categorical, pl.Enum) for column in columns):
        columns = [column.cast(pl.List(pl.String)) if is_list(column) else as_text(column) for column in columns]
    if len(columns) == 1 and is_list(columns[0]):
        rows = columns[0]
    else:
        rows = pl.select(pl.concat_list(each.fill_null([]) if is_list(each) else each for each in columns)).to_series()
    transactions = Transactions.from_lists(rows)
    if transactions.labels.dtype == pl.String and (packing or not prepared.table.in_memory):
        trimmed = transactions.labels.str.strip_chars(BLANKS)
        if not trimmed.equals(transactions.labels):
            return transactions.relabelled(trimmed)
    return transactions


def _unpacked(column: pl.Series, packing: str | None) -> pl.Series:
    if packing is None or (packing == LITERAL and is_list(column)):
        return column if is_list(column) else whole_if_possible(column)
    if packing == LITERAL:
        return literal_column(as_text(column))
    return (column.cast(pl.List(pl.String)).list.join(packing) if is_list(column) else as_text(column)).str.split(
        packing
    )
