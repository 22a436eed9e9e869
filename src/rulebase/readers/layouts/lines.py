"""One line per item, with a key that says which transaction it belongs to."""

import numpy as np
import polars as pl

from rulebase._core.errors import InputError, notices
from rulebase._core.spelling import spelt
from rulebase.data.items import factorize
from rulebase.data.transactions import FIRST, LAST, Transactions
from rulebase.data.votes import as_votes
from rulebase.readers.layouts.baskets import baskets_in
from rulebase.readers.layouts.prepare import Prepared
from rulebase.readers.reshape import without_markers
from rulebase.readers.values import as_text, is_list, whole_if_possible


def read(prepared: Prepared) -> Transactions:
    """One transaction for each run of lines with the same key and time. The runs of one key are united afterwards."""
    items = prepared.items.to_series()
    is_packed = is_list(items) or prepared.facts.packing is not None
    if is_packed and (prepared.names is not None or prepared.groups is not None):
        raise InputError(f"A column for {spelt('name')} or {spelt('group')} needs one item on each line.")
    if items.has_nulls() and not is_packed:
        notices.warning(f"{prepared.source}: No {items.name} on {items.null_count():,} of the lines.")
    is_start = np.logical_or.reduce([_changes(key).to_numpy() for key in prepared.keys])
    if prepared.times is not None:
        # A till may write the date on the first line only.
        is_start |= (_changes(prepared.times) & prepared.times.is_not_null()).to_numpy()
    if prepared.weights is not None:
        is_start |= _changes(prepared.weights).to_numpy()
    starts = np.flatnonzero(is_start)
    bounds = np.append(starts, len(items))
    if is_packed or prepared.items.width > 1:
        lines = without_markers(baskets_in(prepared), prepared.options.missing)
        transactions = Transactions.from_codes(lines.rows.offsets[bounds], lines.rows.values, lines.labels)
    else:
        transactions = Transactions.from_codes(bounds, *factorize(items))
    for kind, texts in (("names", prepared.names), ("groups", prepared.groups)):
        if texts is not None:
            labels = as_text(items) if transactions.labels.dtype == pl.String else whole_if_possible(items)
            transactions = transactions.with_columns(**{kind: as_votes(bounds, labels, as_text(texts))})
    if not prepared.table.in_memory and len(starts):
        edges = np.zeros(len(starts), np.int8)
        edges[0] |= FIRST
        edges[-1] |= LAST
        transactions = transactions.with_columns(edge=edges)
    return prepared.identified(transactions, starts)


def _changes(column: pl.Series) -> pl.Series:
    return column.ne_missing(column.shift())
