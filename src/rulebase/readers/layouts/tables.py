"""Tables whose columns name the items: one-hot and categorical ones."""

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes
from rulebase._core.messages import InputError, spelt
from rulebase.data.items import factorize
from rulebase.data.transactions import Transactions
from rulebase.readers.layouts.bins import cut_items
from rulebase.readers.layouts.prepare import Prepared
from rulebase.readers.options import fold
from rulebase.readers.reshape import from_pairs
from rulebase.readers.values import NO, YES, as_text, is_number


def read_one_hot(prepared: Prepared) -> Transactions:
    """One column per item, which says whether the row holds it."""
    frame = prepared.items
    holders = [_held(column).arg_true().to_numpy() for column in frame]
    codes = np.repeat(np.arange(frame.width, dtype=np.int32), [len(rows) for rows in holders])
    labels = pl.Series(frame.columns).cast(pl.Int64 if prepared.table.integer_names else pl.String)
    return prepared.identified(from_pairs(frame.height, np.concatenate(holders), codes, labels))


def _held(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric() and not (column < 0).any():
        return column > 0
    text = as_text(column)
    return text.is_in([cell for cell in text.drop_nulls().unique(maintain_order=True) if _says_yes(cell, column.name)])


def _says_yes(cell: str, column: str) -> bool:
    word = cell.strip().lower()
    if word in YES or word in NO:
        return word in YES
    if is_number(word) and not word.startswith("-"):
        return bool(word.partition("e")[0].strip("+0.,"))
    if fold(word) in (fold(column), fold(column.rpartition("=")[2])):
        return True
    raise InputError(
        f"{cell!r:.60} in column {column!r} is neither yes nor no, as a one-hot table needs. Name it with "
        f"{spelt('missing')} if it marks a missing value, or leave the column out with {spelt('ignore', column)}."
    )


def read_categorical(prepared: Prepared) -> Transactions:
    """One column per attribute. The items are `column=value`."""
    cuts, frame = {cut.column: cut for cut in prepared.facts.cuts}, prepared.items
    columns: list[tuple[Codes, pl.Series]] = []
    for column in frame:
        if column.name in cuts:
            columns += map(factorize, cut_items(column, cuts[column.name], prepared.options.decimal))
        else:
            own_codes, values = factorize(as_text(column))
            labels, (question, _, answer) = f"{column.name}=" + values, column.name.rpartition("=")
            # Below a header of two rows, a column that is ticked with its own answer has the name of its item.
            columns.append((own_codes, labels.replace(f"{column.name}={answer}", column.name) if question else labels))
    codes, labels = np.empty((frame.height, len(columns)), np.int32), pl.Series(dtype=pl.String)
    for position, (own_codes, values) in enumerate(columns):
        codes[:, position] = own_codes + len(labels)
        labels.append(values)
    offsets = np.arange(frame.height + 1) * len(columns)
    return prepared.identified(Transactions.from_codes(offsets, codes.ravel(), labels))
