"""Building transactions from their cells, and reshaping them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, offsets_of
from rulebase._core.errors import InputError, notices
from rulebase.data.items import codes_in
from rulebase.data.transactions import Source, Transactions, used_labels


def from_pairs(n: int, rows: Indices, codes: Indices, labels: pl.Series) -> Transactions:
    """From the row and the position in `labels` of each item held, in any order."""
    order = np.argsort(rows, kind="stable")
    return Transactions.from_codes(offsets_of(np.bincount(rows, minlength=n)), codes[order], labels)


def relabelled(transactions: Transactions, labels: pl.Series) -> Transactions:
    """With a new label for each old one. Items that get a null or empty one go."""
    new = Transactions.from_codes(*transactions.rows, labels)
    renamed = dict(zip(transactions.labels, labels, strict=True)) if transactions.names else {}
    names = {renamed[label]: name for label, name in transactions.names.items() if renamed.get(label) is not None}
    return replace(transactions, labels=new.labels, rows=new.rows, names=names)


def with_only(transactions: Transactions, kept: Flags) -> Transactions:
    """With only the items whose labels are marked."""
    if kept.all():
        return transactions
    return relabelled(transactions, transactions.labels.clone().scatter(np.flatnonzero(~kept), None))


def without_markers(transactions: Transactions, missing: Sequence[str]) -> Transactions:
    if not missing:
        return transactions
    return with_only(transactions, ~transactions.labels.cast(pl.String).is_in(missing).to_numpy())


def without_unused_labels(transactions: Transactions) -> Transactions:
    return with_only(transactions, used_labels(transactions.labels, transactions.rows, transactions.declared))


def without_large(transactions: Transactions, max_items: int | None) -> Transactions:
    if max_items is None or (small := transactions.rows.lengths <= max_items).all():
        return transactions
    notices.warning(
        f"Left out {transactions.n - small.sum():,} of {transactions.n:,} transactions for having more than "
        f"{max_items:,} items."
    )
    return without_unused_labels(_kept(transactions, np.flatnonzero(small)))


def one_row_per_id(transactions: Transactions, unite: bool) -> Transactions:
    """Rows with one id become one, where the first stood. Unless they may `unite`, they must be equal."""
    ids = transactions.ids
    if ids is None or (is_first := ids.is_first_distinct()).all():
        return transactions
    firsts = _kept(transactions, np.flatnonzero(is_first.to_numpy()))
    owners, lengths = codes_in(ids.filter(is_first), ids), transactions.rows.lengths
    united = from_pairs(firsts.n, np.repeat(owners, lengths), transactions.rows.values, transactions.labels)
    if not unite and (differ := np.flatnonzero(united.rows.lengths[owners] != lengths)).size:
        raise InputError(
            f"The id {ids[int(differ[0])]!r} stands on rows with different items. If each row holds one item "
            "of a transaction, name its column with --item."
        )
    return replace(firsts, rows=united.rows)


def _kept(transactions: Transactions, positions: Indices) -> Transactions:
    """The transactions at rising positions, with each file's count of them."""
    sources = transactions.sources
    counts = np.diff(np.searchsorted(positions, offsets_of(np.array([each.n_rows for each in sources], np.int64))))
    return replace(
        transactions.take(positions),
        sources=tuple(Source(each.name, int(count)) for each, count in zip(sources, counts, strict=True)),
    )
