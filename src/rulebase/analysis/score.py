"""Rules measured on other data."""

import numpy as np
import polars as pl

from rulebase._core.errors import InputError
from rulebase._core.itemsets import recode
from rulebase._engine.counting.scan import count_with_help
from rulebase.data.items import Vocabulary
from rulebase.data.transactions import Transactions
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import MEASURES, STANDARD, Counts, columns_of


def score(snapshot: Snapshot, batch: Transactions, rules: pl.DataFrame) -> pl.DataFrame:
    if not isinstance(rules, pl.DataFrame) or not {"antecedent", "consequent"} <= set(rules.columns):
        raise InputError("rules must be a Polars frame with the list columns antecedent and consequent.")
    known, other = snapshot.vocabulary, Vocabulary(batch.labels, {})
    sides = (pl.concat_list("antecedent", "consequent"), pl.col("antecedent"), pl.col("consequent"))
    counts = []
    for side in (Transactions.from_lists(rules.select(each).to_series()) for each in sides):
        # Rules show names, and the data has labels.
        codes, texts = known.find_all(side.labels), side.labels.cast(pl.String)
        labels = texts.scatter(np.flatnonzero(codes >= 0), known.labels.cast(pl.String)[codes[codes >= 0]])
        sets = recode(side.rows, other.find_all(labels))
        known_counts = np.where(sets.lengths == side.rows.lengths, -1, 0)
        counts.append(count_with_help(sets, known_counts, batch.counter.count))
    sizes = rules.select(sides[0].list.len()).to_series().to_numpy()
    figures = Counts(batch.n, len(batch.labels), counts[0], counts[1], counts[2].copy, sizes)
    columns = columns_of(
        tuple(dict.fromkeys([*STANDARD, *(name for name in rules.columns if name in MEASURES)])), figures
    )
    # Data in which the antecedent never occurs says nothing about a rule.
    columns["confidence"] = columns["confidence"].scatter(np.flatnonzero(counts[1] == 0), None)
    return rules.with_columns(**{f"test_{name}": column for name, column in columns.items()})
