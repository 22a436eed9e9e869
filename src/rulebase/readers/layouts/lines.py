"""One line per item, with a key that says which transaction it belongs to."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.errors import notices
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions, factorize
from rulebase.readers.layouts.baskets import baskets_in
from rulebase.readers.prepare import Prepared
from rulebase.readers.recipe import Recipe
from rulebase.readers.reshape import without_markers
from rulebase.readers.values import as_text, is_list, whole_if_possible


def read(prepared: Prepared, recipe: Recipe) -> tuple[Transactions, Recipe]:
    """One transaction for each run of lines with the same key. Runs are united once all files are read."""
    items = prepared.items.to_series()
    if is_list(items) or recipe.item_separator:
        return prepared.identified(without_markers(baskets_in(prepared, recipe), recipe.missing), recipe)
    assert prepared.keys is not None
    if items.has_nulls():
        notices.warning(f"{prepared.source}: No {recipe.item} on {items.null_count():,} of the lines.")
    starts = np.flatnonzero(np.logical_or.reduce([_changes(key).to_numpy() for key in prepared.keys]))
    codes, labels = factorize(items)
    transactions = Transactions.from_codes(np.append(starts, len(items)), codes, labels)
    if prepared.names is not None:
        transactions = replace(transactions, names=_most_frequent(whole_if_possible(items), prepared.names))
    return prepared.identified(transactions, recipe, starts)


def _changes(column: pl.Series) -> pl.Series:
    return column.ne_missing(column.shift())


def _most_frequent(items: pl.Series, names: pl.Series) -> dict[Label, str]:
    """Each item's most frequent name. A tie goes by the alphabet, so that the lines' order is of no account."""
    pairs = pl.LazyFrame({"item": items, "name": as_text(names)}).drop_nulls().group_by("item", "name").len()
    best = pairs.sort("len", "name", descending=[True, False]).unique("item", keep="first")
    return dict(best.select("item", "name").collect(engine="streaming").iter_rows())
