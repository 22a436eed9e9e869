"""Building transactions from their cells, and leaving out some items."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, Ragged
from rulebase._core.messages import InputError
from rulebase._core.sorting import group_by
from rulebase.data.transactions import Transactions
from rulebase.readers.table import Finished


def from_pairs(n: int, rows: Indices, codes: Indices, labels: pl.Series) -> Transactions:
    """From the row and the position in `labels` of each item held, in any order."""
    offsets, order = group_by(rows.astype(np.int32), n)
    return Transactions.from_codes(offsets, codes[order], labels)


def with_only(transactions: Transactions, kept: Flags) -> Transactions:
    """With only the items whose labels are marked."""
    if kept.all():
        return transactions
    return transactions.relabelled(transactions.labels.clone().scatter(np.flatnonzero(~kept), None))


def without_markers(transactions: Transactions, missing: Sequence[str]) -> Transactions:
    if not missing:
        return transactions
    return with_only(transactions, ~transactions.labels.cast(pl.String).is_in(missing).to_numpy())


def from_context(kind: str, objects: list[str], attributes: list[str], rows: Ragged) -> Finished:
    """A formal context. `rows` holds, for each object, positions in `attributes`."""
    for name, count in Counter(attributes).items():
        if count > 1 or not name:
            raise InputError(f"Each attribute needs a name of its own, but {count} have the name {name!r}.")
    transactions = Transactions.from_codes(*rows, pl.Series(attributes, dtype=pl.String))
    ids = pl.Series(objects, dtype=pl.String) if len(set(objects) - {""}) == len(objects) else None
    return Finished(transactions.with_columns(id=ids), kind, "context")
