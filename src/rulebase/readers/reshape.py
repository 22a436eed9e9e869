"""Building transactions from their cells, and leaving out some items or transactions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, Ragged
from rulebase._core.messages import InputError, notices, spelt
from rulebase._core.sorting import group_by
from rulebase.data.transactions import Transactions
from rulebase.data.votes import vocabulary_of
from rulebase.readers.options import Options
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


def is_kept(transactions: Transactions, options: Options) -> Flags:
    """For each transaction, whether it passes the options that judge it as a whole."""
    kept = transactions.rows.lengths <= (options.max_items or np.inf)
    if options.drop_if_has:
        unwanted = vocabulary_of(transactions, options.catalogues).find_all(pl.Series(options.drop_if_has))
        kept[transactions.rows.owners()[np.isin(transactions.rows.values, unwanted)]] = False
    return kept


def sieved(transactions: Transactions, options: Options) -> Transactions:
    if not (options.max_items or options.drop_if_has):
        return transactions
    return transactions.take(np.flatnonzero(is_kept(transactions, options)))


def say_left_out(n_left_out: int, n: int, options: Options, is_first_data: bool = True) -> None:
    causes = [f"more than {options.max_items:,} items"] if options.max_items else []
    causes += map(repr, options.drop_if_has)
    if n_left_out:
        notices.warning(f"Left out {n_left_out:,} of {n:,} transactions for having {' or '.join(causes)}.")
    elif options.drop_if_has and is_first_data:
        notices.warning(f"{spelt('drop_if_has')} left nothing out: no transaction has {' or '.join(causes)}.")


def from_context(kind: str, objects: list[str], attributes: list[str], rows: Ragged) -> Finished:
    """A formal context. `rows` holds, for each object, positions in `attributes`."""
    for name, count in Counter(attributes).items():
        if count > 1 or not name:
            raise InputError(f"Each attribute needs a name of its own, but {count} have the name {name!r}.")
    transactions = Transactions.from_codes(*rows, pl.Series(attributes, dtype=pl.String))
    ids = pl.Series(objects, dtype=pl.String) if len(set(objects) - {""}) == len(objects) else None
    return Finished(transactions.with_columns(id=ids), kind, "context")
