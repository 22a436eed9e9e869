"""Building transactions from their cells, and leaving some out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, offsets_of
from rulebase.data.transactions import Transactions


def from_pairs(n: int, rows: Indices, codes: Indices, labels: pl.Series) -> Transactions:
    """From the row and the position in `labels` of each item held, in any order."""
    order = np.argsort(rows, kind="stable")
    return Transactions.from_codes(offsets_of(np.bincount(rows, minlength=n)), codes[order], labels)


def with_only(transactions: Transactions, kept: Flags) -> Transactions:
    """With only the items whose labels are marked."""
    if kept.all():
        return transactions
    return transactions.relabelled(transactions.labels.clone().scatter(np.flatnonzero(~kept), None))


def without_markers(transactions: Transactions, missing: Sequence[str]) -> Transactions:
    if not missing:
        return transactions
    return with_only(transactions, ~transactions.labels.cast(pl.String).is_in(missing).to_numpy())
