"""Rules measured on other data."""

from typing import Any

import numpy as np
import polars as pl

from rulebase._core.errors import InputError
from rulebase._core.itemsets import recode
from rulebase._engine.counting.scan import count_with_help
from rulebase.data.items import Vocabulary, itemset_column
from rulebase.data.transactions import Transactions
from rulebase.readers.iterables import read_iterable
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import MEASURES, STANDARD, Counts, columns_of

_SIDES = ("antecedent", "consequent")


def score(snapshot: Snapshot, batch: Transactions, rules: Any) -> pl.DataFrame:
    rules, counter = _as_listing(rules), batch.counter
    known, other = snapshot.vocabulary, Vocabulary(batch.labels, {})
    sides = (pl.concat_list(_SIDES), *map(pl.col, _SIDES))
    counts = []
    for side in (Transactions.from_lists(rules.select(each).to_series()) for each in sides):
        # Rules show names, and the data has labels.
        codes, texts = known.find_all(side.labels), side.labels.cast(pl.String)
        labels = texts.scatter(np.flatnonzero(codes >= 0), known.labels.cast(pl.String)[codes[codes >= 0]])
        sets = recode(side.rows, other.find_all(labels))
        known_counts = np.where(sets.lengths == side.rows.lengths, -1, 0)
        counts.append(count_with_help(sets, known_counts, counter.count))
    sizes = rules.select(sides[0].list.len()).to_series().to_numpy()
    figures = Counts(counter.total, len(batch.labels), counts[0], counts[1], counts[2].copy, sizes)
    columns = columns_of(
        tuple(dict.fromkeys([*STANDARD, *(name for name in rules.columns if name in MEASURES)])), figures
    )
    # Data in which the antecedent never occurs says nothing about a rule.
    columns["confidence"] = columns["confidence"].scatter(np.flatnonzero(counts[1] == 0), None)
    return rules.with_columns(**{f"test_{name}": column for name, column in columns.items()})


def _as_listing(rules: Any) -> pl.DataFrame:
    """A frame of rules as rulebase lists them, also from pandas, where mlxtend names the sides in the plural."""
    if hasattr(rules, "iloc") and hasattr(rules, "columns"):
        rules = rules.rename(columns={f"{side}s": side for side in _SIDES})
        rules = pl.DataFrame({str(name): _converted(name, column) for name, column in rules.items()})
    if not isinstance(rules, pl.DataFrame) or any(rules.schema.get(side) != pl.List for side in _SIDES):
        raise InputError(
            "rules must be a frame with the list columns antecedent and consequent, or mlxtend's frame of rules."
        )
    return rules


def _converted(name: object, column: Any) -> pl.Series:
    if name not in _SIDES or any(isinstance(cell, str) for cell in column.head(1)):
        return pl.Series(column.to_numpy() if column.dtype.kind in "iufb" else column.astype(str).to_list())
    itemsets = read_iterable(column.to_list())
    return itemset_column(itemsets.rows, itemsets.labels)
