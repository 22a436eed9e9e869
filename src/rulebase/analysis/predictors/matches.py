"""Which rows meet which rules."""

from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import Indices
from rulebase._core.errors import InputError
from rulebase._core.itemsets import take
from rulebase.analysis.predictors.conditions import positions, rows_matching
from rulebase.analysis.score import coded_for
from rulebase.data.items import Vocabulary
from rulebase.data.transactions import Transactions


def sides_of(rules: Any) -> pl.Series:
    """What a row must meet: a rule's antecedent, or an itemset's items."""
    for name in ("antecedent", "items") if isinstance(rules, pl.DataFrame) else ():
        if rules.schema.get(name) == pl.List:
            side: pl.Series = rules[name]
            return side
    raise InputError("rules must be a Polars frame with a list column antecedent or items.")


def in_table(sides: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    rows = [positions(bits) for bits in rows_matching(sides.cast(pl.List(pl.String)).to_list(), table)]
    rules = np.arange(len(rows)).repeat([len(each) for each in rows])
    return _pairs(np.concatenate([rules[:0], *rows]), rules)


def in_baskets(sides: pl.Series, batch: Transactions, vocabulary: Vocabulary) -> pl.DataFrame:
    sets, occur = coded_for(batch, sides, vocabulary)
    holders = batch.counter.holders(take(sets, np.flatnonzero(occur)))
    return _pairs(holders.values, np.flatnonzero(occur)[holders.owners()])


def _pairs(rows: Indices, rules: Indices) -> pl.DataFrame:
    return pl.DataFrame({"row": rows, "rule": rules}, {"row": pl.Int64, "rule": pl.Int64})
