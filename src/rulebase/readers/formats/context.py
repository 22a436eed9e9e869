"""What the formats of formal contexts share."""

from collections import Counter

import polars as pl

from rulebase._core.arrays import Ragged
from rulebase._core.errors import InputError
from rulebase.data.transactions import Transactions
from rulebase.readers.table import Finished


def context(kind: str, objects: list[str], attributes: list[str], rows: Ragged) -> Finished:
    """`rows` holds, for each object, positions in `attributes`."""
    for name, count in Counter(attributes).items():
        if count > 1 or not name:
            raise InputError(f"Each attribute needs a name of its own, but {count} have the name {name!r}.")
    transactions = Transactions.from_codes(*rows, pl.Series(attributes, dtype=pl.String))
    ids = pl.Series(objects, dtype=pl.String) if len(set(objects) - {""}) == len(objects) else None
    return Finished(transactions.with_columns(id=ids), kind, "context")
